#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

#include "base/scratch_directory.h"
#include "oracle/dictionary/table_builder.h"
#include "oracle/dictionary/table_difference.h"
#include "tests/oracle/dictionary/source_dictionary.h"
#include "tests/support/process.h"
#include "tests/support/real_data.h"

namespace redomirror::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

dictionary::Dictionary read_dictionary_text(const std::string& text) {
  std::istringstream input(text);
  return dictionary::read_dictionary(input, "d.txt");
}

std::string refusal_of(const std::string& text) {
  try {
    read_dictionary_text(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string with_replaced(std::string text, const std::string& old_part, const std::string& new_part) {
  for (std::size_t at = text.find(old_part); at != std::string::npos;
       at = text.find(old_part, at + new_part.size())) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

std::string sample_dictionary_text() {
  SourceDictionary source;
  source.add_table(500, "订单|a b", {"~X"});
  source.insert(SysTable::ecol, {{"TABOBJ#", 500}, {"COLNUM", 1}, {"BINARYDEFVAL", std::string("\0\n", 2)}});
  source.update(SysTable::col, {{"OBJ#", 500}}, {{"SCALE", -1}, {"PROPERTY", bit(63)}});
  source.dictionary().time_zone_regions[250] = "Asia/Shanghai";
  return dictionary_text(source.dictionary());
}

std::string sample_checkpoint() {
  std::string text = R"({"scn":77,"nls-character-set":"AL32UTF8","users":["APP"],"unknown":{"a":[1]},
    "sys-user":[{"row-id":"AAAAAKAAAAAAAABAAA","user":9,"name":"APP","spare1":[0,0]}],
    "sys-obj":[{"row-id":"AAAAASAAAAAAAABAAA","owner":9,"obj":50,"data-obj":50,"name":"T","type":2,"flags":[0,0]}],
    "sys-tab":[{"row-id":"AAAAACAAAAAAAABAAA","obj":50,"data-obj":50,"clu-cols":0,"flags":[0,0],"property":[0,64]}],
    "sys-col":[{"row-id":"AAAAACAAAAAAAABAAA","obj":50,"col":1,"seg-col":1,"int-col":1,"name":"X","type":2,"length":22,
                "precision":-1,"scale":-2,"charset-form":0,"charset-id":0,"null":0,"property":[0,0]}])";
  for (const dictionary::SysTableSpec& table :
       dictionary::sys_tables().subspan(static_cast<std::size_t>(SysTable::cdef))) {
    if (!table.checkpoint_key.empty()) text += fmt::format(",\"{}\":[]", table.checkpoint_key);
  }
  return text + "}";
}

TEST(DictionaryFileTest, AnOutlineHasAllButTheRowsAndRefusesAFileThatIsCutOff) {
  const ScratchDirectory folder;
  for (const std::string& text : {sample_dictionary_text(), sample_checkpoint()}) {
    write_text(folder / "file", text);
    const dictionary::Dictionary whole = dictionary::load_dictionary(folder / "file");
    const dictionary::Dictionary outline = dictionary::load_dictionary_outline(folder / "file");
    EXPECT_EQ(outline.database, whole.database);
    EXPECT_THAT(outline.schemas, testing::AllOf(testing::Not(testing::IsEmpty()), whole.schemas));
    EXPECT_EQ(outline.detailed_schemas, whole.detailed_schemas);
    EXPECT_EQ(outline.rows.size(SysTable::col), 0);
    write_text(folder / "file", text.substr(0, text.size() - 20));
    EXPECT_THROW(dictionary::load_dictionary_outline(folder / "file"), Error);
  }
}

TEST(DictionaryFileTest, TheRealCheckpointGivesItsTableAndTheLayoutOfTheSysTables) {
  SKIP_WITHOUT_REAL_DATA();
  const auto catalog = Catalog::load(real_dictionary(), {});
  EXPECT_THAT(catalog->warnings(), testing::IsEmpty());
  EXPECT_EQ(catalog->database().container_id, 3);
  ASSERT_EQ(catalog->mirrored_tables().size(), 1);
  const TablePtr table = catalog->mirrored_tables()[0];
  EXPECT_THAT(column_names(*table), ElementsAre("ID", "NAME"));
  EXPECT_THAT(table->keys, ElementsAre(KeyDef{"", true, {0}}));
  EXPECT_EQ(table->logging, SupplementalLogging::all);

  ASSERT_EQ(catalog->system_tables().size(), 15);
  const dictionary::Dictionary real = dictionary::load_dictionary(real_dictionary());
  for (const TablePtr& system : catalog->system_tables()) {
    const auto id = dictionary::sys_table_named(system->name).value_or(SysTable::seq);
    const std::vector<std::string> names = column_names(
        *dictionary::build_table(real, system->object, [](const std::string&) { return true; }).definition);
    for (const dictionary::SysColumnSpec& column : dictionary::spec_of(id).columns)
      EXPECT_THAT(names, testing::Contains(column.name)) << system->name;
    EXPECT_EQ(system->undecodable, "");
  }
}

TEST(DictionaryFileTest, TheRealCheckpointMeansTheSameAfterConversion) {
  SKIP_WITHOUT_REAL_DATA();
  const ScratchDirectory scratch;
  write_text(scratch / "d.txt", dictionary_text(dictionary::load_dictionary(real_dictionary())));
  const auto original = Catalog::load(real_dictionary(), {});
  const auto converted = Catalog::load(scratch / "d.txt", {});
  const auto same = [](const TablePtr& left, const TablePtr& right) {
    return dictionary::same_definition(*left, *right);
  };
  EXPECT_EQ(converted->database(), original->database());
  EXPECT_TRUE(std::ranges::equal(converted->mirrored_tables(), original->mirrored_tables(), same));
  EXPECT_TRUE(std::ranges::equal(converted->system_tables(), original->system_tables(), same));
}

TEST(DictionaryFileTest, ACheckpointTakesItsSchemaFromTheOneItRefersTo) {
  const ScratchDirectory scratch;
  write_text(scratch / "DB-chkpt-99.json",
             R"({"scn":99,"nls-character-set":"AL32UTF8","users":["APP"],"schema-ref-scn":77})");
  EXPECT_THAT([&] { Catalog::load(scratch / "DB-chkpt-99.json", {}); },
              testing::ThrowsMessage<Error>(HasSubstr("DB-chkpt-77.json")));
  write_text(scratch / "DB-chkpt-77.json", sample_checkpoint());
  const auto catalog = Catalog::load(scratch / "DB-chkpt-99.json", {});
  EXPECT_EQ(catalog->database().dictionary_scn, 99);
  const ColumnDef column = catalog->mirrored_tables().at(0)->columns.at(0);
  EXPECT_EQ(column.precision, std::nullopt);
  EXPECT_EQ(column.scale, -2);
}

TEST(DictionaryFileTest, ABadCheckpointIsRefusedWithThePlaceAndTheCause) {
  const std::string good = sample_checkpoint();
  EXPECT_EQ(refusal_of("\xEF\xBB\xBF \r\n" + good), "accepted");
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("dictionary d.txt: the file is empty"));
  EXPECT_THAT(refusal_of(with_replaced(good, "\"AL32UTF8\"", "null")),
              HasSubstr("does not give the database character set"));
  EXPECT_THAT(refusal_of("{}"), HasSubstr("lacks \"sys-user\""));
  EXPECT_THAT(refusal_of(good.substr(0, good.find("\"clu-cols"))), HasSubstr("cut off"));
  EXPECT_THAT(refusal_of(with_replaced(good, "\"seg-col\":1,", "")),
              HasSubstr("row 1 of \"sys-col\": \"seg-col\" is missing"));
  EXPECT_THAT(refusal_of(with_replaced(good, "\"length\":22", "\"length\":2.5")),
              HasSubstr("\"length\" cannot be '2.5"));
  EXPECT_THAT(refusal_of(with_replaced(good, "\"owner\":9", "\"owner\":8")),
              HasSubstr("owner of table 'T' is missing"));
  const std::string no_columns = with_replaced(good, R"("obj":50,"col")", R"("obj":51,"col")");
  EXPECT_THAT(refusal_of(no_columns), HasSubstr("table 'T' has no columns"));
  EXPECT_THAT(refusal_of("{\"a\":" + std::string(100000, '[')), HasSubstr("nested deeper"));
}

TEST(DictionaryFileTest, OurFormatIsAsciiAndKeepsEveryValue) {
  const std::string text = sample_dictionary_text();
  EXPECT_TRUE(std::ranges::all_of(
      text, [](char character) { return character == '\n' || (character > ' ' && character <= '~'); }));
  const dictionary::Dictionary read = read_dictionary_text(text);
  EXPECT_EQ(read.rows.object_name(500), "订单|a b");
  EXPECT_EQ(read.rows.first(SysTable::col, 500)->integer(dictionary::sys_col::scale), -1);
  EXPECT_EQ(dictionary_text(read), text);
}

TEST(DictionaryFileTest, WhatSqlPlusAndWindowsAddToASpoolChangesNothing) {
  const std::string text = sample_dictionary_text();
  const std::string spooled = "SQL> @export-dictionary\n\n" + with_replaced(text, "\n", "      \r\n\r\n") +
                              "PL/SQL procedure successfully completed.\n";
  EXPECT_EQ(dictionary_text(read_dictionary_text(spooled)), text);
}

TEST(DictionaryFileTest, AnIncompleteOrFailedExportIsRefused) {
  const std::string text = sample_dictionary_text();
  EXPECT_THAT(refusal_of(text.substr(0, text.rfind("end|"))), HasSubstr("cut off"));
  EXPECT_THAT(refusal_of(with_replaced(text, "schema|APP\n", "")), HasSubstr("some were lost"));
  EXPECT_THAT(refusal_of("DECLARE\n*\nERROR at line 1:\nORA-01031: insufficient privileges\n"),
              HasSubstr("line 4, 'ORA-01031"));
  EXPECT_THAT(refusal_of(with_replaced(text, "dictionary|1", "dictionary|2")),
              HasSubstr("needs a newer redomirror"));
  EXPECT_THAT(refusal_of(with_replaced(text, "|USERS|8192", "|USERS|8192|\n1")),
              HasSubstr("a row or the end of the table"));
  EXPECT_THAT(refusal_of(with_replaced(text, "|USERS|8192", "|USERS|8.1E+03")),
              HasSubstr("TS$.BLOCKSIZE is damaged"));
  EXPECT_THAT(refusal_of(with_replaced(text, "\n", "\r")), HasSubstr("CR alone"));
  EXPECT_THAT(refusal_of(with_replaced(text, "fact|threads|", "fact|threads|1:")),
              HasSubstr("does not suit"));
  EXPECT_THAT(refusal_of(text + text), HasSubstr("a second dictionary"));
  EXPECT_THAT(refusal_of(std::string(100000, 'x')), HasSubstr("too long"));
}

TEST(DictionaryFileTest, AFileWithoutTheTablespacesFlagsLosesNothingElse) {
  SourceDictionary source;
  source.dictionary().detailed_schemas = {"APP"};
  std::istringstream older(
      with_replaced(with_replaced(dictionary_text(source.dictionary()), "|BLOCKSIZE|FLAGS\n", "|BLOCKSIZE\n"),
                    "|USERS|8192|", "|USERS|8192"));
  ASSERT_THAT(older.str(), HasSubstr("|BLOCKSIZE\n"));
  EXPECT_EQ(dictionary::read_dictionary(older, "d.txt").detailed_schemas,
            source.dictionary().detailed_schemas);
}

TEST(ExportScriptTest, ItExportsExactlyWhatTheLoaderKeeps) {
  std::string script = read_text(source_directory() / "scripts" / "export-dictionary.sql");
  script = with_replaced(script, ",\n    '", ", '");
  std::string calls;
  std::vector<std::string> names;
  for (const dictionary::SysTableSpec& table : dictionary::sys_tables()) {
    std::vector<std::string> columns;
    std::string length;
    for (const dictionary::SysColumnSpec& column : table.columns) {
      // As hex, a comment can outgrow what SQL may return.
      if (column.name == "COMMENT$") length = ", 'LENGTH(COMMENT$)'";
      if (column.kind == dictionary::CellKind::long_text) length = fmt::format(", '{}'", columns.back());
      const bool is_text = column.kind == dictionary::CellKind::text;
      const bool is_blob = column.kind == dictionary::CellKind::blob;
      const bool is_raw = column.kind == dictionary::CellKind::raw;
      columns.push_back(fmt::format("{}{}", column.name,
                                    !length.empty() ? " long"
                                    : is_text       ? " text"
                                    : is_blob       ? " blob"
                                    : is_raw        ? " raw"
                                                    : ""));
    }
    const std::string call = fmt::format("  export_table('{}', '{}', '{}'{});\n", table.name,
                                         fmt::join(columns, ", "), table.scope, length);
    calls += table.id == SysTable::enc ? "  IF exports_keys THEN\n  " + call + "  END IF;\n" : call;
    names.push_back(fmt::format("'{}'", table.name));
  }
  EXPECT_THAT(script, HasSubstr("export_regions;\n" + calls + "  put('end|'"));
  EXPECT_THAT(script, HasSubstr(fmt::format("q'[{}]'", fmt::join(names, ","))));
  EXPECT_THAT(
      script,
      HasSubstr("put('" + sample_dictionary_text().substr(0, sample_dictionary_text().find('\n')) + "');"));
  const dictionary::DatabaseFacts facts;
  dictionary::for_each_fact(facts,
                            [&](std::string_view name, std::string_view /*key*/, const auto& /*fact*/) {
                              EXPECT_THAT(script, testing::AnyOf(HasSubstr(fmt::format("fact('{}',", name)),
                                                                 HasSubstr(fmt::format("'fact|{}|'", name))));
                            });
}

}  // namespace
}  // namespace redomirror::test
