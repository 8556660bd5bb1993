#include "sim/schema/datetime.h"
#include "tests/support/process.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

const sim::Value zero_date = sim::Value::bytes(std::string(7, '\0'));
const sim::Value year_zero = sim::unchecked_date({0, 1, 1});

TEST_P(Conformance, AnInvalidDateIsReportedUntilTheOperatorChoosesARule) {
  const auto& table = source.create_table({"APP.DAYS", {sim::number("ID").primary_key(), sim::date("MADE")}});
  insert(table, {1, year_zero});
  EXPECT_THAT(replay(), AllOf(HasSubstr("key ID=1"), HasSubstr("column MADE"),
                              HasSubstr("64640101010101 are an invalid date"), HasSubstr("on_unfit_value")));

  options.on_unfit_value = UnfitValuePolicy::nearest;
  insert(table, {2, sim::unchecked_date({2026, 2, 30, 24, 0, 0})});
  ASSERT_EQ(replay(), "");
  options.on_unfit_value = UnfitValuePolicy::null;
  insert(table, {3, zero_date});
  ASSERT_EQ(replay(), "");
  sim::State expected = source.state();
  expected.at("APP.DAYS").rows = {{"1", "0001-01-01T00:00:00"}, {"2", "2026-02-28T23:00:00"}, {"3", {}}};
  EXPECT_EQ(differences(expected), "");
}

TEST_P(Conformance, ATimeInAnUnknownRegionIsReportedUntilTheOperatorChoosesARule) {
  const auto& table =
      source.create_table({"APP.DAYS", {sim::number("ID").primary_key(), sim::timestamp_tz("SEEN")}});
  insert(table, {1, sim::Value::bytes(std::string(as_text(from_hex("787907010d0101000000008fa0"))))});
  EXPECT_THAT(replay(),
              AllOf(HasSubstr("column SEEN"), HasSubstr("region 1000"), HasSubstr("on_unfit_value")));

  options.on_unfit_value = UnfitValuePolicy::nearest;
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(target->value("SELECT seen FROM {APP.DAYS}"), HasSubstr("12:00:00"));
}

TEST_P(Conformance, ARowWithoutAKeyIsFoundByADateThatWasStoredAsNull) {
  options.on_unfit_value = UnfitValuePolicy::null;
  options.keep_rowids = false;
  const auto& table = source.create_table(
      sim::TableSpec("APP.DAYS", {sim::number("N"), sim::date("MADE")}).log(sim::Logging::all));
  const auto row = insert(table, {1, zero_date});
  ASSERT_EQ(replay(), "");
  update(row, {{"MADE", "2026-03-07"}});
  EXPECT_EQ(catch_up(), "");
}

// An Oracle target runs the source's own statement.
class ConvertedRows : public Conformance {
 protected:
  void set_database_zone(const std::string& zone) {
    source.switch_log();
    std::string dictionary = read_text(source.dictionary_file());
    write_text(source.dictionary_file(), dictionary.replace(dictionary.find("+00:00"), 6, zone));
  }
};

INSTANTIATE_TEST_SUITE_P(Each, ConvertedRows,
                         testing::Values(TargetKind{"Sqlite", make_sqlite_database},
                                         TargetKind{"Postgres", make_postgres_database}),
                         testing::PrintToStringParamName());

TEST_P(ConvertedRows, EqualNewOnesThroughEveryTypeOfTime) {
  const auto& table = source.create_table(
      {"APP.DAYS", {sim::number("ID").primary_key(), sim::date("A"), sim::date("B"), sim::date("C")}});
  set_database_zone("America/New_York");
  int id = 0;
  const auto insert_days = [&] {
    for (const char* day : {"-4712-01-02", "1800-01-01", "2026-03-08T01:59:59", "2026-03-08T03:00:00",
                            "2026-07-01", "2026-11-01T00:59:59", "2026-11-01T01:30:00", "9999-12-30"})
      insert(table, {++id, day, day, day});
  };
  insert_days();
  for (const std::vector<sim::Column>& step : std::vector<std::vector<sim::Column>>{
           {sim::timestamp_ltz("A"), sim::timestamp("B", 9), sim::timestamp_ltz("C")},
           {sim::date("A"), sim::timestamp_ltz("B", 9), sim::timestamp_ltz("C", 9)},
           {sim::timestamp_ltz("A", 9), sim::date("B")}}) {
    for (const sim::Column& column : step) source.ddl().modify_column(table, column);
    insert_days();
    ASSERT_EQ(replay(), "");
    EXPECT_EQ(target->value("SELECT count(*) FROM (SELECT DISTINCT a, b, c FROM {APP.DAYS}) days"), "8");
  }
  EXPECT_EQ(target->query("SELECT a, b FROM {APP.DAYS} WHERE id = 5"),
            (Rows{{"2026-07-01T00:00:00-04:00", "2026-07-01T00:00:00"}}));
}

TEST_P(ConvertedRows, NeedAReloadIfOracleRoundedThem) {
  const auto& table = source.create_table({"APP.DAYS", {sim::timestamp_ltz("A")}});
  insert(table, {"2026-03-07T01:44:37.5"});
  source.ddl().modify_column(table, sim::date("A"));
  EXPECT_THAT(replay(),
              AllOf(HasSubstr("table APP.DAYS"), HasSubstr("rounds its fractions"), HasSubstr("reload")));
}

TEST_P(ConvertedRows, AColumnThatMayNotBeNullTakesAnInvalidDateAsNull) {
  options.on_unfit_value = UnfitValuePolicy::null;
  insert(source.create_table({"APP.DAYS", {sim::date("MADE").not_null()}}), {zero_date});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT made FROM {APP.DAYS}"), "NULL");
}

}  // namespace
}  // namespace redomirror::test
