#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

using sim::Value;

std::string text_of_length(std::size_t characters) {
  std::string text;
  for (std::size_t at = 0; at < characters; ++at) text += at % 7 == 0 ? "订" : "x";
  return text;
}

TEST_P(Conformance, EveryTypeArrivesAtItsLimitsAndFindsItsRowAgain) {
  const std::string nines(38, '9');
  const std::vector<std::pair<sim::Column, sim::Values>> cases{
      {sim::number("V"),
       {0, 1, -1, 100, 10'000, "0.5", "0.05", "-0.001", "123.45", nines, "-0." + nines, "9223372036854775807",
        "9223372036854775808", "0." + std::string(129, '0') + "1", nines + std::string(88, '0')}},
      {sim::number("V", 4), {9999, -9999}},
      {sim::number("V", 18), {std::string(18, '9')}},
      {sim::number("V", 9, 2), {"9999999.99", "0.1", 7}},
      {sim::number("V", 5, -3), {12'345'000}},
      {sim::binary_float("V"), {"2.1", "1e-45", "NaN", "-Infinity"}},
      {sim::binary_double("V"), {"0.1", "5e-324", "1.7976931348623157e+308", "NaN", "Infinity", 3}},
      {sim::date("V"),
       {"-4712-01-01T00:00:00", "-0001-12-31T23:59:59", "1582-10-04T12:00:00", "9999-12-31T23:59:59"}},
      {sim::timestamp("V"), {"1999-12-31T23:59:59.999999", "1969-12-31T23:59:59.000001"}},
      {sim::timestamp("V", 9), {"2026-03-07T01:44:37.123456789"}},
      {sim::timestamp_tz("V"), {"2021-07-18T08:05:15+08:00", "2021-07-18T08:05:15.5-03:30"}},
      {sim::timestamp_ltz("V"), {"2021-07-18T08:05:15.25"}},
      {sim::interval_ym("V"), {"P999999999Y11M", "-P0Y5M"}},
      {sim::interval_ds("V"), {"P999999999DT23H59M59.999999999S", "-PT0.5S"}},
      {sim::varchar2("V", 4000), {std::string(4000, 'x'), "trailing  ", "007", "line\nbreak\t\\N", "😀订单"}},
      {sim::fixed_char("V", 5), {"ab", " "}},
      {sim::nvarchar2("V", 10), {"😀订单"}},
      {sim::raw("V", 4), {Value::hex("00ff0027")}},
      {sim::boolean("V"), {"true", "false"}},
      {sim::rowid("V"), {"AAARwWAAYAAAAAOAAA"}},
  };
  // With no key and no rowids, each value has to equal itself on the target.
  options.keep_rowids = false;
  std::vector<const sim::Table*> tables;
  tables.reserve(cases.size());
  for (const auto& [column, values] : cases) {
    tables.push_back(
        &source.create_table({"APP.T" + std::to_string(tables.size()), {column, sim::number("SEEN")}}));
  }
  // A target may send a few rows one by one, and more of them as arrays.
  for (const std::size_t least_rows : {1, 8}) {
    std::vector<sim::RowRef> rows;
    sim::Transaction inserts = source.begin();
    for (std::size_t index = 0; index < cases.size(); ++index) {
      for (const std::size_t end = rows.size() + least_rows; rows.size() < end;) {
        rows.push_back(inserts.insert(*tables[index], {sim::null, 0}));
        for (const Value& value : cases[index].second)
          rows.push_back(inserts.insert(*tables[index], {value, 0}));
      }
    }
    inserts.commit();
    ASSERT_EQ(catch_up(), "");

    for (const sim::RowRef row : rows) update(row, {{"SEEN", 1}});
    EXPECT_EQ(catch_up(), "");
    EXPECT_FALSE(total_cost().scans) << total_cost().plan;
  }
}

TEST_P(Conformance, KeysThatDifferInTheirLastOfThirtyEightDigitsStayApart) {
  const auto& table =
      source.create_table({"APP.WIDE", {sim::number("ID").primary_key(), sim::varchar2("NOTE", 9)}});
  const std::string stem(37, '7');
  insert(table, {stem + "1", "one"});
  const auto second = insert(table, {stem + "2", "two"});
  const auto fraction = insert(table, {"0." + stem + "1", "small"});
  insert(table, {"0." + stem + "2", "smaller"});
  ASSERT_EQ(catch_up(), "");
  update(second, {{"NOTE", "changed"}});
  remove(fraction);
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, QuotesAndSqlInNamesAndValuesStayText) {
  const std::string name = "x'); DROP TABLE t; -- $1 ? %s {}";
  const std::string column = "a'b, c) ; /* $2 ? {0}";
  const auto& keyed = source.create_table(
      {"My Own'er." + name, {sim::varchar2(column, 60).primary_key(), sim::number("SELECT")}});
  const auto& keyless =
      source.create_table({"My Own'er.订单 " + name, {sim::varchar2(column, 60), sim::number("SELECT")}});
  const auto first = insert(keyed, {"'; DELETE FROM t; --", 1});
  const auto second = insert(keyless, {R"(\'"; $1)", 1});
  ASSERT_EQ(catch_up(), "");
  update(first, {{column, "\\"}});
  update(second, {{"SELECT", 2}});
  source.ddl().rename_column(keyless, column, "?'");
  source.ddl().rename(keyless, "it's");
  remove(second);
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, NullEmptyUntouchedAndLargeLobsStayDistinct) {
  const auto& table = source.create_table(
      {"APP.DOCS",
       {sim::number("ID").primary_key(), sim::clob("TEXT"), sim::blob("DATA"), sim::number("SEEN")}});
  const auto nothing = insert(table, {1, sim::null, sim::null});
  insert(table, {2, Value::empty_lob(), Value::empty_lob()});
  const auto small = insert(table, {3, "short", Value::hex("0001")});
  const auto large = insert(table, {4, text_of_length(700'000), Value::generated_lob(1'200'000)});
  ASSERT_EQ(catch_up(), "");
  update(large, {{"SEEN", 1}});
  update(small, {{"TEXT", Value::empty_lob()}, {"DATA", sim::null}});
  update(nothing, {{"DATA", Value::generated_lob(300'000)}});
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, LargeBlobsArriveInTablesThatKeepRowids) {
  const auto& mixed =
      source.create_table({"APP.MIXED", {sim::blob("DATA"), sim::number("GONE"), sim::number("N")}});
  const auto& bare = source.create_table({"APP.BARE", {sim::blob("DATA")}});
  const auto row = insert(mixed, {Value::generated_lob(300'000), 1, 1});
  insert(bare, {Value::generated_lob(300'000)});
  source.ddl().drop_column(mixed, "GONE");
  update(row, {{"DATA", Value::generated_lob(310'000)}});
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, PatchesCountInOraclesCharactersAndNeedNoWordFromTheSource) {
  const auto& table = source.create_table(
      {"APP.DOCS", {sim::number("ID").primary_key(), sim::clob("TEXT"), sim::blob("DATA")}});
  const auto row = insert(table, {1, "😀😀" + text_of_length(30'000), Value::generated_lob(1'100'000)});
  ASSERT_EQ(catch_up(), "");
  sim::Transaction edit = source.begin();
  edit.write_lob(row, "TEXT", 5, "written😀");
  edit.erase_lob(row, "TEXT", 100, 50);
  edit.trim_lob(row, "TEXT", 25'000);
  edit.append_lob(row, "TEXT", "end");
  edit.write_lob(row, "DATA", 1'099'999, Value::hex("aabbcc"));
  edit.erase_lob(row, "DATA", 7, 9'000);
  edit.commit();
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, InvalidTextStopsTheMirrorAtItsRowUntilARuleExplainsIt) {
  const auto& table = orders();
  insert(table, {1, "fine"});
  insert(table, {2, Value::hex("b6a9b5a5")});
  EXPECT_THAT(replay(), AllOf(HasSubstr("APP.ORDERS"), HasSubstr("ID=2"), HasSubstr("column NOTE")));
  EXPECT_EQ(target->query("SELECT note FROM {APP.ORDERS}"), (Rows{{"fine"}}));

  options.text_rules = {"APP.ORDERS.NOTE=ZHS16GBK"};
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT note FROM {APP.ORDERS} WHERE id = 2"), "订单");
}

}  // namespace
}  // namespace redomirror::test
