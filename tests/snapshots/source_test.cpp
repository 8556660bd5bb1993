#include <fmt/format.h>

#include <numeric>

#include "oracle/dictionary/dictionary.h"
#include "sim/workloads/workload.h"
#include "source/dictionary_export.h"
#include "source/inspection.h"
#include "source/session_pool.h"
#include "source/table_query.h"
#include "tests/snapshots/readable_source.h"
#include "tests/support/real_data.h"

namespace redomirror::test {
namespace {

class SourceTest : public testing::Test, public ReadableSource {
 protected:
  TablePtr only_table() { return reader->describe(reader->current_scn()).tables.at(0); }

  std::size_t count_rows(const source::RowQuery& query) {
    std::size_t count = 0;
    source::read_rows(*reader, query, folder.path(),
                      [&](std::span<const RowChange> rows) { count += rows.size(); });
    return count;
  }

  std::string lacks() {
    source::Session session(address());
    std::string text;
    for (const source::Requirement& requirement : source::requirements(session, true))
      text += failure_of(requirement.test);
    return text;
  }
};

TEST_F(SourceTest, RowsAreThoseOfTheScnWhateverHappensLater) {
  const sim::Table& orders = create_orders(100);
  open();
  const Scn before = reader->current_scn();
  auto later = database.begin();
  later.insert(orders, {101, "later"});
  EXPECT_EQ(count_rows({only_table(), reader->current_scn()}), 100U);
  const Scn commit = later.commit();
  EXPECT_EQ(count_rows({only_table(), before}), 100U);
  EXPECT_EQ(count_rows({only_table(), commit}), 101U);
}

TEST_F(SourceTest, RangesHoldEveryRowOnceAlsoThoseAddedAfterThePlan) {
  const sim::Table& orders = create_orders(300);
  open();
  const TablePtr table = only_table();
  const source::TablePlan plan = reader->plan({&table, 1}, 16 << 10).at(0);
  auto growing = database.begin();
  for (int id = 301; id <= 600; ++id) growing.insert(orders, {id, random.letters(400)});
  const Scn scn = growing.commit();
  std::vector<std::size_t> counts;
  counts.reserve(plan.ranges.size());
  for (const source::RowRange& range : plan.ranges) counts.push_back(count_rows({table, scn, range}));
  EXPECT_GT(std::ranges::count_if(counts, [](std::size_t count) { return count > 0; }), 3);
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), std::size_t{0}), 600U);
}

TEST_F(SourceTest, AValueThatIsLongerThanItsColumnIsReadWhole) {
  create_orders(3);
  open();
  const auto narrow = std::make_shared<TableDef>(*only_table());
  narrow->columns[1].length = 30;
  std::vector<std::size_t> sizes;
  source::read_rows(*reader, {narrow, reader->current_scn()}, folder.path(),
                    [&](std::span<const RowChange> rows) {
                      for (const RowChange& row : rows) sizes.push_back(row.after[1].size);
                    });
  EXPECT_THAT(sizes, ElementsAre(400, 400, 400));
}

TEST_F(SourceTest, ASessionIsKeptSeesLaterCommitsAndIsReplacedOnceItIsLost) {
  const sim::Table& orders = create_orders(3);
  open();
  const TablePtr table = only_table();
  EXPECT_EQ(count_rows({table, reader->current_scn()}), 3U);
  auto later = database.begin();
  later.insert(orders, {4, "later"});
  const Scn scn = later.commit();
  EXPECT_EQ(count_rows({table, scn}), 4U);

  // Each login has the next number, and the staged fault strikes the first session alone.
  int logins = 0;
  OracleAddress numbered = address();
  numbered.present_string = [&] { return fmt::format("{};Login={}", address().connection_string, ++logins); };
  source::SessionPool pool(numbered);
  const auto ask = [](source::Session& session) { session.current_scn(); };
  pool.use(ask, ask);
  std::jthread([&] { pool.use(ask, ask); }).join();
  EXPECT_EQ(logins, 1);
  flashback->fail("CONNECT %Login=1%", "ORA-03113: end-of-file on communication channel");
  pool.use(ask, ask);
  pool.use(ask, ask);
  EXPECT_EQ(logins, 2);
}

TEST_F(SourceTest, EqualDefinitionsAreHeldOnceAndOthersApart) {
  create_orders(1);
  open();
  const TablePtr first = only_table();
  EXPECT_EQ(only_table(), first);
  open({.filter = {{}, {"SHOP.ORDERS.NOTE"}}});
  EXPECT_THAT(only_table()->columns, SizeIs(1));
  EXPECT_THAT(first->columns, SizeIs(2));
}

TEST_F(SourceTest, AKeyRangeTakesItsFirstValueAndNotItsEnd) {
  create_orders(50);
  open();
  EXPECT_EQ(
      count_rows({only_table(), reader->current_scn(), {}, source::KeyRange{0, "\xC1\x0B", "\xC1\x15"}}),
      10U);
}

TEST_F(SourceTest, TheQueryIsOraclesOwnSqlWithNamesQuoted) {
  auto table = std::make_shared<TableDef>();
  table->owner = "APP";
  table->name = "it's";
  table->columns.resize(2);
  table->columns[0].name = "ID";
  table->columns[1].name = "doc";
  table->columns[1].type = ColumnType::blob;
  table->columns[1].stored_as_lob = true;
  EXPECT_EQ(
      source::select_statement({table, 77, {.first = RowId{1, 2, 0}}}),
      R"(SELECT ROWIDTOCHAR(ROWID), RAWTOHEX("ID"), CASE WHEN "doc" IS NULL THEN NULL ELSE 'Y' END, "doc" )"
      R"(FROM "APP"."it's" AS OF SCN 77 WHERE ROWID >= CHARTOROWID('AAAAABAAAAAAAACAAA'))");
}

TEST_F(SourceTest, TheAgentReadsNothingOutsideItsFilter) {
  create_orders(1);
  open();
  const TablePtr whole = only_table();
  open({.filter = {{}, {"SHOP.ORDERS.NOTE"}}});
  EXPECT_THAT(only_table()->columns, SizeIs(1));
  EXPECT_THAT(failure_of([&] {
                count_rows({whole, reader->current_scn()});
              }),
              HasSubstr("outside what the agent may read"));
}

TEST_F(SourceTest, EachLackComesWithTheStatementThatMendsIt) {
  create_orders(1);
  open();
  EXPECT_EQ(lacks(), "");
  const TablePtr table = only_table();
  flashback->file().execute(
      "UPDATE V$DATABASE SET LOG_MODE = 'NOARCHIVELOG', SUPPLEMENTAL_LOG_DATA_MIN = 'NO'");
  flashback->fail("%V$LOGFILE%", "ORA-00942: table or view does not exist");
  flashback->fail("%SYS.COL$%", "ORA-01031: insufficient privileges");
  flashback->fail("%ORDERS%", "ORA-01031: insufficient privileges");
  EXPECT_THAT(lacks(), AllOf(HasSubstr("ALTER DATABASE ARCHIVELOG;"), HasSubstr("ADD SUPPLEMENTAL LOG DATA"),
                             HasSubstr(R"(GRANT SELECT ON SYS.V_$LOGFILE TO "MIRROR";)"),
                             HasSubstr(R"(GRANT SELECT, FLASHBACK ON SYS.COL$ TO "MIRROR";)"),
                             Not(HasSubstr("TAB$"))));
  source::Session session(address());
  EXPECT_THAT(failure_of([&] {
                source::check_table_grants(session, {&table, 1});
              }),
              HasSubstr(R"(GRANT SELECT, FLASHBACK ON "SHOP"."ORDERS" TO "MIRROR";)"));
}

TEST_F(SourceTest, TheDictionaryTellsTheThreadsAndTheLoggingOfItsContainer) {
  create_orders(1);
  open();
  flashback->file().execute(R"(
    INSERT INTO V$THREAD VALUES (2, 'CLOSED', NULL, NULL, 'PRIVATE', 4, 0), (3, 'CLOSED', NULL, NULL, 'DISABLED', 0, 0);
    CREATE TABLE DBA_SUPPLEMENTAL_LOGGING AS SELECT 'YES' AS PRIMARY_KEY, 'NO' AS ALL_COLUMN)");
  source::Session session(address());
  source::export_dictionary(session, {"SHOP"}, {}, folder / "exported");
  const dictionary::DatabaseFacts facts = dictionary::load_dictionary(folder / "exported").database;
  EXPECT_THAT(facts.threads, ElementsAre(1, 2));
  EXPECT_TRUE(facts.logs_primary_keys && !facts.logs_all_columns);
  EXPECT_NE(facts.start_scn, 0U);

  flashback->file().execute("UPDATE V$DATABASE SET DATABASE_ROLE = 'PHYSICAL STANDBY'");
  EXPECT_EQ(source::query_dictionary(session, {"SHOP"}, {}).database.start_scn, 0U);
}

TEST_F(SourceTest, AViewWithoutPasswordHashesServesForTheTableOfUsers) {
  create_orders(1);
  open({.filter = {{}, {"SHOP.ORDERS.NOTE"}}});
  flashback->fail("%SYS.USER$%", "ORA-00942: table or view does not exist");
  flashback->fail("%SYS.COL$%", "ORA-01031: insufficient privileges");
  flashback->file().execute(
      R"(INSERT INTO "SYS.OBJ$" (_since, _until, "OWNER#", NAME) VALUES (0, 1e18, 0, 'USER$'))");
  EXPECT_THAT(lacks(),
              AllOf(HasSubstr("as SYS in container SIMPDB, run:"),
                    HasSubstr("CREATE VIEW SYS.REDOMIRROR_USERS AS SELECT USER#, NAME, TYPE#, SPARE1 FROM")));
  flashback->file().execute(
      R"(DELETE FROM _faults WHERE pattern LIKE '%COL%'; DELETE FROM "SYS.OBJ$" WHERE _since = 0;
    INSERT INTO _tables VALUES ('SYS.REDOMIRROR_USERS', 0);
    CREATE VIEW "SYS.REDOMIRROR_USERS" AS SELECT _since, _until, "ROWID", "USER#", NAME, "TYPE#", SPARE1 FROM "SYS.USER$")");
  EXPECT_EQ(lacks(), "");
  EXPECT_EQ(count_rows({only_table(), reader->current_scn()}), 1U);
}

TEST_F(SourceTest, BriefUndoAndAPasswordThatExpiresAreWarnedOf) {
  open();
  source::Session session(address());
  std::vector<std::string> warnings;
  const auto check = [&] {
    source::check_lifetimes(session, [&](const std::string& text) { warnings.push_back(text); });
  };
  flashback->file().execute(
      "INSERT INTO V$PARAMETER VALUES ('undo_retention', '3600'); CREATE TABLE USER_USERS AS SELECT NULL AS "
      "EXPIRY_DATE");
  check();
  flashback->file().execute(
      "UPDATE V$PARAMETER SET VALUE = '900' WHERE NAME = 'undo_retention'; UPDATE USER_USERS SET EXPIRY_DATE "
      "= '2031-02-03'");
  check();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("900 seconds"), HasSubstr("expires on 2031-02-03")));
}

TEST_F(SourceTest, EveryTableUnderAPolicyIsNamedAtOnce) {
  for (const char* name : {"SHOP.A", "SHOP.B", "SHOP.C", "SHOP.D"})
    database.create_table({name, {sim::number("ID")}});
  open();
  flashback->file().execute(
      "INSERT INTO ALL_POLICIES VALUES ('SHOP', 'A', 'YES', 'YES'), ('SHOP', 'B', 'YES', 'YES'), ('HR', 'C', "
      "'YES', "
      "'YES'); INSERT INTO REDACTION_POLICIES VALUES ('SHOP', 'B', 'YES'), ('SHOP', 'D', 'YES')");
  source::Session session(address());
  const std::vector<TablePtr> tables = reader->describe(reader->current_scn()).tables;
  EXPECT_THAT(failure_of([&] { source::check_table_grants(session, tables); }),
              AllOf(HasSubstr("tables SHOP.A, SHOP.B, SHOP.D:"),
                    HasSubstr("GRANT EXEMPT ACCESS POLICY, EXEMPT REDACTION POLICY TO \"MIRROR\";")));
}

TEST_F(SourceTest, RowsThatAPolicyHidesOrMasksAreNotRead) {
  create_orders(3);
  open();
  const source::RowQuery query{only_table(), reader->current_scn()};
  for (const auto& [policy, exemption] :
       {std::pair("ALL_POLICIES VALUES ('SHOP', 'ORDERS', 'YES', 'YES')", "EXEMPT ACCESS POLICY"),
        {"REDACTION_POLICIES VALUES ('SHOP', 'ORDERS', 'YES')", "EXEMPT REDACTION POLICY"}}) {
    flashback->file().execute(std::string("INSERT INTO ") + policy);
    const std::string grant = std::string("GRANT ") + exemption + " TO \"MIRROR\";";
    EXPECT_THAT(failure_of([&] { count_rows(query); }), HasSubstr(grant));
    source::Session session(address());
    EXPECT_THAT(failure_of([&] {
                  source::check_table_grants(session, {&query.table, 1});
                }),
                HasSubstr(grant));
    flashback->file().query("INSERT INTO SESSION_PRIVS VALUES (?)", {exemption});
    EXPECT_EQ(count_rows(query), 3U);
  }
}

TEST_F(SourceTest, ATableWithoutItsGrantIsNotTakenForADropped) {
  create_orders(1);
  open();
  const source::RowQuery query{only_table(), reader->current_scn()};
  flashback->fail("%\"ORDERS\"%", "ORA-00942: table or view does not exist");
  EXPECT_THAT(failure_of([&] { count_rows(query); }), Not(HasSubstr("GRANT")));
  flashback->file().execute("INSERT INTO DBA_OBJECTS VALUES ('SHOP', 'ORDERS', NULL, 'TABLE', NULL, 'N')");
  EXPECT_THAT(
      failure_of([&] { count_rows(query); }),
      AllOf(HasSubstr(R"(GRANT SELECT, FLASHBACK ON "SHOP"."ORDERS")"), HasSubstr("SELECT ANY TABLE")));
}

TEST_F(SourceTest, WithoutTheCatalogRoleNoSchemaIsPassedOffAsEmpty) {
  create_orders(1);
  open();
  flashback->file().execute("DELETE FROM SESSION_ROLES");
  EXPECT_THAT(failure_of([&] { reader->schema_objects(std::vector<std::string>{"SHOP"}); }),
              HasSubstr(R"(GRANT SELECT_CATALOG_ROLE TO "MIRROR";)"));
}

TEST_F(SourceTest, TheTextOfTablesStaysOnTheHostWhereTheFilterKeepsSomethingBack) {
  create_orders(1);
  const auto gives_tables = [&] {
    return std::ranges::count(reader->schema_objects(std::vector<std::string>{"SHOP"}), "TABLE",
                              &source::SchemaObject::kind) > 0;
  };
  const std::string listing = "INSERT INTO DBA_TABLES VALUES ('SHOP', 'ORDERS', NULL)";
  open();
  flashback->file().execute(listing);
  EXPECT_TRUE(gives_tables());
  open({.filter = {{}, {"SHOP.ORDERS.NOTE"}}});
  flashback->file().execute(listing);
  EXPECT_FALSE(gives_tables());
}

TEST_F(SourceTest, NamesOutsideAsciiReachTheSource) {
  const sim::Table& table = database.create_table({"SHOP.订单", {sim::number("编号")}});
  auto filling = database.begin();
  filling.insert(table, {1});
  filling.commit();
  open();
  EXPECT_EQ(count_rows({only_table(), reader->current_scn()}), 1U);
}

TEST_F(SourceTest, TheExportNotesWhereTheOldestOpenTransactionBegan) {
  const sim::Table& orders = create_orders(1);
  open();
  auto old = database.begin();
  old.insert(orders, {2, "open"});
  const Scn first_change = database.scn();
  auto other = database.begin();
  other.insert(orders, {3, "committed"});
  const Scn commit = other.commit();
  source::Session session(address());
  source::export_dictionary(session, source::resolve_schemas(session, {"shop"}, {}), {}, folder / "exported");
  const dictionary::DatabaseFacts facts = dictionary::load_dictionary(folder / "exported").database;
  EXPECT_EQ(facts.scn, commit);
  EXPECT_LE(facts.start_scn, first_change);
  EXPECT_THAT(failure_of([&] { source::resolve_schemas(session, {"SHOPS"}, {}); }),
              HasSubstr("there is no schema SHOPS"));
}

void fill_sys_table(SqliteDatabase& file, const dictionary::SysStore& rows,
                    const dictionary::SysTableSpec& table) {
  file.execute(fmt::format(R"(DROP TABLE IF EXISTS "SYS.{}")", table.name));
  std::string names;
  for (const auto& column : table.columns)
    names +=
        fmt::format(R"(, "{}" {})", column.name, column.kind == dictionary::CellKind::text ? "" : "INTEGER");
  file.execute(
      fmt::format(R"(CREATE TABLE "SYS.{}" (_since INTEGER, _until INTEGER, "ROWID"{}))", table.name, names));
  for (const std::uint32_t key : rows.keys(table.id)) {
    for (const dictionary::SysRow& row : rows.rows(table.id, key)) {
      constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
      std::string values = "0, 1e18, X'";
      for (const char digit : to_string(dictionary::rowid_at(row.address())))
        values += fmt::format("{:02x}", digits.find(digit));
      values += "'";
      for (std::size_t at = 0; at < table.columns.size(); ++at) {
        const bool is_text = table.columns[at].kind == dictionary::CellKind::text;
        values += ", " + (row.is_null(at) ? "NULL"
                          : is_text       ? source::sql_text(row.text(at))
                                          : std::to_string(row.integer(at)));
      }
      file.execute(fmt::format(R"(INSERT INTO "SYS.{}" VALUES ({}))", table.name, values));
    }
  }
}

TEST_F(SourceTest, ARealDictionaryComesThroughTheExportUnchanged) {
  SKIP_WITHOUT_REAL_DATA();
  open();
  const dictionary::Dictionary real = dictionary::load_dictionary(real_dictionary());
  flashback->file().execute("BEGIN");
  for (const dictionary::SysTableSpec& table : dictionary::sys_tables())
    fill_sys_table(flashback->file(), real.rows, table);
  flashback->file().execute(R"(UPDATE "SYS.USER$" SET "TYPE#" = 1; COMMIT)");  // A checkpoint omits it.
  source::Session session(address());
  source::export_dictionary(session, {real.schemas.begin(), real.schemas.end()}, {}, folder / "exported");

  const std::vector<TablePtr> expected = Catalog::load(real_dictionary(), {})->mirrored_tables();
  const std::vector<TablePtr> found = Catalog::load(folder / "exported", {})->mirrored_tables();
  ASSERT_THAT(expected, Not(IsEmpty()));
  ASSERT_THAT(found, SizeIs(expected.size()));
  for (std::size_t at = 0; at < found.size(); ++at) {
    EXPECT_EQ(found[at]->qualified_name(), expected[at]->qualified_name());
    EXPECT_EQ(found[at]->columns, expected[at]->columns);
    EXPECT_EQ(found[at]->keys, expected[at]->keys);
    EXPECT_EQ(found[at]->segments, expected[at]->segments);
  }
}

TEST_F(SourceTest, ObjectsComeInTheOrderOfCreationAndRefusalsAreListed) {
  create_orders(1);
  open();
  flashback->file().execute(R"(
    INSERT INTO DBA_OBJECTS VALUES ('SHOP', 'AUDITS', NULL, 'TRIGGER', NULL, 'N'), ('SHOP', 'LOST', NULL, 'VIEW', NULL, 'N');
    INSERT INTO DBA_CONSTRAINTS VALUES ('SHOP', 'FK', 'R');
    INSERT INTO DBA_TAB_PRIVS VALUES ('CLERK', 'SHOP', 'ORDERS', 'SELECT', 'YES'), ('MIRROR', 'SHOP', 'ORDERS', 'SELECT', 'NO');
    INSERT INTO DBA_TABLES VALUES ('SHOP', 'ORDERS', NULL);
    INSERT INTO DBA_ROLES VALUES ('CLERK', 'N'), ('CONNECT', 'Y'), ('STRANGER', 'N');
    INSERT INTO DBA_ROLE_PRIVS VALUES ('SHOP', 'CONNECT'), ('ANN', 'CLERK'), ('SYS', 'CLERK');
    INSERT INTO DBA_SYS_PRIVS VALUES ('CLERK', 'CREATE SESSION'), ('CONNECT', 'CREATE SESSION');
    INSERT INTO DBA_SYNONYMS VALUES ('PUBLIC', 'ORDERS', 'SHOP', 'ORDERS', NULL);
    INSERT INTO _answers VALUES ('ROLE', 'CLERK', 'CREATE ROLE "CLERK"'), ('TABLE', 'ORDERS', 'CREATE TABLE orders');
    INSERT INTO DBA_TS_QUOTAS VALUES ('SHOP', 'USERS', -1);
    INSERT INTO _answers VALUES ('USER', 'SHOP', ' CREATE USER "SHOP"'), ('REF_CONSTRAINT', 'FK', 'ALTER TABLE fk ENABLE'),
      ('TRIGGER', 'AUDITS', 'CREATE TRIGGER body END;' || char(10) || 'ALTER TRIGGER "SHOP"."AUDITS" ENABLE'))");
  std::vector<std::string> lines;
  for (const source::SchemaObject& object : reader->schema_objects(std::vector<std::string>{"SHOP"}))
    lines.push_back(object.problem.empty() ? object.statement : object.name + ": " + object.problem);
  EXPECT_THAT(lines, ElementsAre(R"(CREATE ROLE "CLERK")", R"(CREATE USER "SHOP")",
                                 R"(ALTER USER "SHOP" QUOTA UNLIMITED ON "USERS")",
                                 R"(GRANT "CONNECT" TO "SHOP")", "CREATE TABLE orders",
                                 "ALTER TABLE fk ENABLE", AllOf(HasSubstr("LOST"), HasSubstr("ORA-31603")),
                                 "CREATE TRIGGER body END;", R"(ALTER TRIGGER "SHOP"."AUDITS" ENABLE)",
                                 R"(CREATE PUBLIC SYNONYM "ORDERS" FOR "SHOP"."ORDERS")",
                                 R"(GRANT SELECT ON "SHOP"."ORDERS" TO "CLERK" WITH GRANT OPTION)",
                                 R"(GRANT CREATE SESSION TO "CLERK")", R"(GRANT "CLERK" TO "ANN")"));
}

TEST(SourceValuesTest, EveryTypeAndRowShapeIsCopiedExactly) {
  for (const char* name : {"random", "wide", "keyless-lob"}) {
    SCOPED_TRACE(name);
    ReadableSource source;
    const auto workload = sim::make_workload(name, source.database);
    workload->run(25);
    workload->commit_open_transactions();
    source.open();
    EXPECT_THAT(source.load_and_compare(source.take(), source.database.state()), IsEmpty());
  }
}

TEST(SourceValuesTest, LongTextsAndLobsKeepTheirCharactersInEveryKindOfCharacterSet) {
  for (const auto& [charset, sample] :
       {std::pair{sim::Charset::al32utf8, "é中😀"}, std::pair{sim::Charset::zhs16gbk, "中文"},
        std::pair{sim::Charset::we8mswin1252, "é€"}}) {
    SCOPED_TRACE(sample);
    sim::Options options;
    options.charset = charset;
    ReadableSource source(options);
    const sim::Table& documents =
        source.database.create_table({"APP.DOCUMENTS",
                                      {sim::varchar2("TITLE", 4000), sim::clob("BODY"), sim::nclob("NOTE"),
                                       sim::blob("SCAN"), sim::long_text("OLD")}});
    const auto repeated = [text = std::string(sample)](int times) {
      std::string whole;
      while (times-- > 0) whole += text;
      return whole;
    };
    auto writing = source.database.begin();
    writing.insert(documents,
                   {repeated(440), repeated(70'000), "😀", sim::Value::generated_lob(600'000), repeated(900)});
    writing.insert(documents,
                   {sim::null, sim::Value::empty_lob(), sim::null, sim::Value::empty_lob(), sim::null});
    writing.commit();
    source.open();
    EXPECT_THAT(source.load_and_compare(source.take(), source.database.state()), IsEmpty());
  }
}

}  // namespace
}  // namespace redomirror::test
