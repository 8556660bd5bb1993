#include <future>

#include "sim/workloads/workload.h"
#include "targets/postgresql/postgres_session.h"
#include "targets/sql/sql_target.h"
#include "targets/target_factory.h"
#include "tests/support/postgres_server.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

class PostgresStory : public TargetStory {
 protected:
  PostgresStory() : TargetStory(make_postgres_database()) { target->query("CREATE SCHEMA app"); }

  // One who owns the tables, but may not switch triggers off.
  void mirror_as_an_ordinary_user() {
    const std::string database = target->value("SELECT current_database()");
    static int users = 0;
    const std::string user = "user" + std::to_string(++users);
    target->query("CREATE USER " + user + "; GRANT ALL ON DATABASE " + database + " TO " + user +
                  "; GRANT ALL ON SCHEMA app TO " + user + "; SET ROLE " + user);
    target_url = PostgresServer::shared().url(database, user);
  }

  void create_audit_trigger() {
    target->query(
        "CREATE TABLE app.orders (id integer PRIMARY KEY, note text); CREATE TABLE app.audit (id integer); "
        "CREATE FUNCTION app.audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO app.audit VALUES "
        "(new.id); RETURN new; END'; "
        "CREATE TRIGGER audit AFTER INSERT ON app.orders FOR EACH ROW EXECUTE FUNCTION app.audit()");
  }

  const sim::Table& order_lines(const std::string& on_delete) {
    target->query(
        "CREATE TABLE app.orders (id integer PRIMARY KEY, note text); "
        "CREATE TABLE app.lines (id integer PRIMARY KEY, parent integer REFERENCES app.orders " +
        on_delete + ")");
    return source.create_table({"APP.LINES", {sim::number("ID", 9).primary_key(), sim::number("PARENT", 9)}});
  }

  Rows types_of(const std::string& table) {
    return target->query(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attnum > 0 AND attrelid = '" +
        table + "'::regclass ORDER BY attnum");
  }
};

TEST_F(PostgresStory, TypesAreMappedAsDocumented) {
  source.create_table({"APP.TYPES",
                       {sim::number("A", 4).primary_key(), sim::number("B", 9), sim::number("C", 18),
                        sim::number("D", 19), sim::number("E", 9, 2), sim::number("F"), sim::date("G"),
                        sim::timestamp("H", 9), sim::timestamp_tz("I"), sim::timestamp_ltz("J"),
                        sim::fixed_char("K", 2), sim::blob("L"), sim::binary_float("M")}});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(types_of("app.types"), (Rows{{"smallint"},
                                         {"integer"},
                                         {"bigint"},
                                         {"numeric(19,0)"},
                                         {"numeric(9,2)"},
                                         {"numeric"},
                                         {"timestamp without time zone"},
                                         {"text"},
                                         {"text"},
                                         {"timestamp with time zone"},
                                         {"text"},
                                         {"bytea"},
                                         {"real"}}));
}

TEST_F(PostgresStory, ManyInsertsGoByCopyAndOtherSetsAsArrays) {
  const auto rows = insert_numbered(orders(), 150);
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(statistics.tables["APP.ORDERS"].statements, ElementsAre(testing::Key(HasSubstr("COPY"))));
  sim::Transaction changes = source.begin();
  for (std::size_t index = 0; index < 20; ++index)
    index % 2 == 0 ? changes.remove(rows[index]) : changes.update(rows[index], {{"NOTE", sim::null}});
  changes.commit();
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(statistics.tables["APP.ORDERS"].statements,
              ElementsAre(testing::Key(HasSubstr("unnest")), testing::Key(HasSubstr("unnest"))));
  EXPECT_FALSE(total_cost().scans);
}

TEST_F(PostgresStory, AFewRowsGoByAPreparedStatement) {
  insert_numbered(orders(), 3);
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(statistics.tables["APP.ORDERS"].statements, ElementsAre(testing::Key(HasSubstr("VALUES ($1"))));
}

TEST_F(PostgresStory, TheRetailWorkloadKeepsItsBooksAndArrivesWhole) {
  sim::make_workload("retail", source, {.existing_rows = 500})->run(400);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.tables.size(), 6U);
  EXPECT_EQ(
      target->value("SELECT (SELECT sum(points) FROM retail.customers) - sum(amount) FROM retail.payments"),
      "0.00");
  EXPECT_EQ(
      target->value("SELECT (SELECT sum(parcels) FROM retail.depots) - count(shipped) FROM retail.orders"),
      "0");
  EXPECT_EQ(
      target->value(
          "SELECT count(*) FROM retail.order_lines WHERE order_id NOT IN (SELECT id FROM retail.orders)"),
      "0");
  EXPECT_GT(statistics.tables["RETAIL.ORDERS"].rows.deletes, 0U);
}

TEST_F(PostgresStory, AValueThatDoesNotFitIsReportedUntilTheOperatorChoosesARule) {
  const auto& table = source.create_table({"APP.ODD",
                                           {sim::number("ID").primary_key(), sim::varchar2("NOTE", 9),
                                            sim::date("DAY"), sim::timestamp("AT", 9), sim::number("N")}});
  target->query(
      "CREATE TABLE app.odd (id integer PRIMARY KEY, note text, day timestamp, at timestamp(3), n "
      "numeric(5,1))");
  const sim::Values odd{1, sim::Value::hex("610062"), "1500-02-29T00:00:00", "2026-01-01T00:00:00.123999999",
                        "1.26"};
  insert(table, odd);
  EXPECT_THAT(replay(), AllOf(HasSubstr("key ID=1"), HasSubstr("column NOTE"), HasSubstr("U+0000")));

  options.on_unfit_value = UnfitValuePolicy::nearest;
  ASSERT_EQ(replay(), "");
  options.on_unfit_value = UnfitValuePolicy::null;
  insert(table, {2, odd[1], odd[2], odd[3], odd[4]});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->query("SELECT * FROM app.odd ORDER BY id"),
            (Rows{{"1", "a\uFFFDb", "1500-03-01 00:00:00", "2026-01-01 00:00:00.124", "1.3"},
                  {"2", {}, {}, {}, {}}}));
}

TEST_F(PostgresStory, ColumnsMadeByHandKeepTheirTypesUnlessTheyWouldLoseSomething) {
  const auto& table = source.create_table(
      {"APP.HAND",
       {sim::fixed_char("CODE", 3).primary_key(), sim::interval_ym("AGE"), sim::interval_ds("SPAN"),
        sim::timestamp_tz("AT"), sim::json("DOC"), sim::date("DAY")}});
  target->query(
      "CREATE TABLE app.hand (code char(3) PRIMARY KEY, age interval, span interval, at timestamptz, doc "
      "jsonb, day date)");
  const auto row = insert(table, {"a", "-P2Y3M", "P4DT5H12M10.5S", "2021-07-18T08:05:15+08:00"});
  EXPECT_THAT(replay(), AllOf(HasSubstr("column DAY"), HasSubstr("could change the source's values")));

  target->query("ALTER TABLE app.hand ALTER day TYPE timestamp(0); SET timezone = 'UTC'");
  ASSERT_EQ(replay(), "");
  update(row, {{"DAY", "2026-03-07T01:44:37"}});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->query("SELECT * FROM app.hand"), (Rows{{"a  ",
                                                            "-2 years -3 mons",
                                                            "4 days 05:12:10.5",
                                                            "2021-07-18 00:05:15+00",
                                                            {},
                                                            "2026-03-07 01:44:37"}}));
}

TEST_F(PostgresStory, LongNamesThatDifferOnlyAtTheEndStayApart) {
  const std::string stem(100, 'X');
  insert(source.create_table({"APP." + stem, {sim::number(stem + "1"), sim::number(stem + "2")}}), {1, 2});
  EXPECT_EQ(catch_up(), "");
}

TEST_F(PostgresStory, ASuperuserSetsOffNoTrigger) {
  create_audit_trigger();
  insert(orders(), {1, "once"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM app.audit"), "0");
}

TEST_F(PostgresStory, ATriggerThatFiresOnReplicasIsRefusedWithAHintThatHelps) {
  create_audit_trigger();
  insert(orders(), {1, "once"});
  for (const std::string mode : {"ALWAYS", "REPLICA"}) {
    target->query("ALTER TABLE app.orders ENABLE " + mode + " TRIGGER audit");
    EXPECT_THAT(replay(),
                AllOf(HasSubstr("the trigger audit"), HasSubstr("enable it without ALWAYS or REPLICA")));
  }
  target->query("ALTER TABLE app.orders ENABLE TRIGGER audit");
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM app.audit"), "0");
}

TEST_F(PostgresStory, ASuperuserSetsOffNoCascade) {
  const auto& lines = order_lines("ON DELETE CASCADE");
  const auto parent = insert(orders(), {1, "parent"});
  const auto child = insert(lines, {1, 1});
  ASSERT_EQ(catch_up(), "");
  sim::Transaction cascade = source.begin();
  cascade.remove(parent);
  cascade.remove(child);
  cascade.commit();
  EXPECT_EQ(catch_up(), "");
}

TEST_F(PostgresStory, AnOrdinaryUserIsRefusedATableWithATriggerAtTheStart) {
  mirror_as_an_ordinary_user();
  create_audit_trigger();
  orders();
  EXPECT_THAT(replay(), AllOf(HasSubstr("\"app\".\"orders\""), HasSubstr("the trigger audit")));
}

TEST_F(PostgresStory, AnOrdinaryUserIsRefusedACascadeAtTheStart) {
  mirror_as_an_ordinary_user();
  order_lines("ON DELETE SET NULL");
  orders();
  EXPECT_THAT(replay(), HasSubstr("the cascading foreign key"));
}

TEST_F(PostgresStory, EnforcedForeignKeysGetTheirChangesInTheSourcesOrder) {
  mirror_as_an_ordinary_user();
  const auto& lines = order_lines("");
  const auto& table = orders();
  const auto old_parent = insert(table, {1, "old"});
  const auto line = insert(lines, {1, 1});
  ASSERT_EQ(catch_up(), "");
  insert(table, {2, "new"});
  update(line, {{"PARENT", 2}});
  remove(old_parent);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_replayed_singly, 0U);
}

TEST_F(PostgresStory, ALockShowsInTheActivityAndAnInterruptEndsTheWait) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  target->query("BEGIN; INSERT INTO app.orders VALUES (1, 'undecided')");
  insert(table, {1, "waits"});
  const auto connection = make_target(target_url);
  Applier applier(*connection, options);
  auto outcome = std::async(std::launch::async, [&] { return replay(applier); });

  EXPECT_TRUE(eventually([&] {
    return target->value("SELECT cardinality(pg_blocking_pids(" + connection->live_session().name + "))") ==
           "1";
  }));
  EXPECT_EQ(applier.statistics().activity.value_or(ApplyActivity{}).table, "APP.ORDERS");
  connection->interrupt();
  EXPECT_THAT(outcome.get(), HasSubstr("interrupted"));
}

// A target that falls silent outside an activity would be called slow for ever.
TEST_F(PostgresStory, TheCallsAroundABatchShowInTheActivityToo) {
  struct WatchedTarget : SqlTarget {
    using SqlTarget::SqlTarget;
    void savepoint() override {
      watch();
      SqlTarget::savepoint();
    }
    void release_savepoint() override {
      watch();
      SqlTarget::release_savepoint();
    }
    std::function<void()> watch;
  };
  insert(orders(), {1, "watched"});
  WatchedTarget watched(make_postgres_session(target_url, [] { return std::string(); }), "default");
  Applier applier(watched, options);
  std::set<std::string> actions;
  watched.watch = [&] { actions.insert(applier.statistics().activity.value_or(ApplyActivity{}).action); };
  ASSERT_EQ(replay(applier), "");
  EXPECT_THAT(actions, ElementsAre("writing"));
}

TEST_F(PostgresStory, AServerThatRestartedWhileWeWereIdleIsReconnectedTo) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  const auto connection = make_target(target_url);
  Applier applier(*connection, options);
  target->crash();
  insert(table, {1, "after the restart"});
  ASSERT_EQ(replay(applier), "");
  EXPECT_EQ(statistics.reconnects, 1U);
  EXPECT_EQ(differences(source.state()), "");
}

TEST(PostgresUrl, NoMessageHoldsThePassword) {
  const std::string place = "@127.0.0.1:" + std::to_string(free_port()) + "/db";
  const auto target = make_target("postgresql://me:sesame" + place);
  EXPECT_EQ(target->description(), "postgresql://me" + place);
  const auto without_password = AllOf(HasSubstr("hint"), Not(HasSubstr("sesame")));
  EXPECT_THAT([&] { target->connect(); }, testing::ThrowsMessage<TargetError>(without_password));
  EXPECT_THAT([&] { make_target("postgresql://me:sesame%zz" + place); },
              testing::ThrowsMessage<UsageError>(without_password));
  EXPECT_THAT([&] { make_target("postgress://me:sesame" + place); },
              testing::ThrowsMessage<UsageError>(without_password));
}

}  // namespace
}  // namespace redomirror::test
