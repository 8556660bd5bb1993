// Locks, keys and limits that only a real server has.
#include <fmt/format.h>

#include <future>

#include "monitor/diagnosis.h"
#include "tests/lanes/lane_story.h"
#include "tests/support/paths.h"
#include "tests/support/postgres_server.h"

namespace redomirror::test {
namespace {

class PostgresLanes : public LaneStory {
 protected:
  PostgresLanes() : LaneStory(make_postgres_database()) { target->query("CREATE SCHEMA app"); }

  // One who owns the tables, and for whom foreign keys hold.
  void mirror_as(const std::string& user, const std::string& attributes = "") {
    const std::string database = target->value("SELECT current_database()");
    target->query("CREATE USER " + user + " " + attributes + "; GRANT ALL ON DATABASE " + database + " TO " +
                  user + "; GRANT ALL ON SCHEMA app TO " + user + "; SET ROLE " + user);
    target_url = PostgresServer::shared().url(database, user);
  }

  // False if `work` ends first.
  template <class Result>
  bool await_lock(const std::string& kind, const std::future<Result>& work) {
    while (target->value("SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = '" + kind + "'") ==
           "0") {
      if (work.wait_for(std::chrono::milliseconds(5)) == std::future_status::ready) return false;
    }
    return true;
  }
};

TEST_F(PostgresLanes, TablesWithAnEnforcedForeignKeyStayOnTheMainConnection) {
  mirror_as("keyed");
  target->query(
      "CREATE TABLE app.orders (id integer PRIMARY KEY, note text); "
      "CREATE TABLE app.lines (id integer PRIMARY KEY, parent integer REFERENCES app.orders)");
  const auto& parents = orders();
  const auto& lines =
      source.create_table({"APP.LINES", {sim::number("ID", 9).primary_key(), sim::number("PARENT", 9)}});
  const auto& other = source.create_table({"APP.OTHER", {sim::number("ID", 9).primary_key()}});
  ASSERT_EQ(catch_up(), "");
  for (const sim::Table* table : {&parents, &lines, &other}) insert_spread(*table, 20);
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_in_lanes, 20U);
  EXPECT_EQ(statistics.lanes_abandoned, 0U);
}

// The fixture is what replay_until_uneven() left of these rows. It also pins which lane gets which key.
TEST_F(PostgresLanes, AGroupThatWasCutOffInVersion1IsFinished) {
  const sim::Table& table = orders();
  ASSERT_EQ(catch_up(), "");
  insert_spread(table, 40);
  target->query(fmt::format(fmt::runtime(read_text(source_directory() / "tests/fixtures/lanes-1.sql")),
                            fmt::arg("scn", source.last_commit_scn()), fmt::arg("object", table.obj)));
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM {lanes}"), "0");
}

TEST_F(PostgresLanes, LanesThatWaitForEachOtherGiveWayToOneConnection) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  // Every row takes one lock, and keeps it until its transaction ends.
  target->query("ALTER TABLE app.orders ADD CHECK (pg_advisory_xact_lock(1)::text = '')");
  insert_spread(table, 8);
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.lanes_abandoned, 1U);
}

TEST_F(PostgresLanes, OneConnectionAppliesWhileTheServerRefusesMore) {
  mirror_as("limited", "CONNECTION LIMIT 3");
  const auto& table = orders();
  insert_spread(table, 8);
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_in_lanes, 0U);
}

TEST_F(PostgresLanes, WaitingForRowsIsMeasuredAndMakesTheDoctorAdviseMoreConnections) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  target->query("ALTER TABLE app.orders ADD CHECK (pg_sleep(0.02)::text = '')");
  insert_spread(table, 10);
  options.lanes.connections = 1;
  ASSERT_EQ(catch_up(), "");
  EXPECT_GE(statistics.row_wait, std::chrono::milliseconds(150));

  const auto advises = [](std::int64_t row_wait_ms) {
    monitor::ApplyFacts facts;
    facts.action_ms = 5'000;
    facts.window_ms = facts.busy_ms = 1'000;
    facts.row_wait_ms = row_wait_ms;
    monitor::MirrorStatus mirror;
    mirror.state = "applying";
    return std::ranges::count(monitor::mirror_findings({}, {}, mirror, facts, {}), "more_connections",
                              &monitor::Finding::cause) > 0;
  };
  EXPECT_TRUE(advises(900));
  EXPECT_FALSE(advises(100));
}

TEST_F(PostgresLanes, AHistoryAndASharedTableAreFinishedWithoutASecondCopyOfAnyRow) {
  const auto& table = orders(sim::Logging::all);
  const auto& shared = source.create_table(
      sim::TableSpec("APP.SHOPS", {sim::number("ID", 9).primary_key()}).log(sim::Logging::all));
  options.tables = {
      {.pattern = "APP.ORDERS", .rows = {.history = true}},
      {.pattern = "APP.SHOPS", .rows = {.source_column = AddedColumn::read("SOURCE", "'east'")}}};
  const std::vector<sim::RowRef> rows = insert_spread(table, 8);
  update(rows.front(), {{"NOTE", "builds the index"}});
  ASSERT_EQ(replay(), "");
  for (const char* note : {"second", "third"}) {
    for (const sim::RowRef& row : rows) update(row, {{"NOTE", note}});
  }
  insert_spread(shared, 8);
  ASSERT_NE(replay_until_uneven(), "");
  ASSERT_EQ(statistics.uneven_tables.size(), 2U);
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT count(*) || ' ' || count(_rm_rowid) FROM app.orders"), "25 8");
  EXPECT_EQ(target->value("SELECT count(*) FROM app.shops"), "8");
}

TEST_F(PostgresLanes, TwoMirrorsThatBothLackAnIndexOfASharedTableMakeItOnce) {
  const auto& table =
      source.create_table(sim::TableSpec("APP.LOG", {sim::number("N")}).log(sim::Logging::all));
  const sim::RowRef row = insert(table, {1});
  options.lanes = {};
  options.tables = {{.pattern = "APP.LOG", .rows = {.source_column = AddedColumn::read("SOURCE", "'east'")}}};
  ASSERT_EQ(replay(), "");
  update(row, {{"N", 2}});

  // The other mirror has made the index, and has not committed yet.
  const auto other = make_postgres_session(target_url, [] { return std::string(); });
  other->connect();
  other->begin();
  other->lock_shared_definitions();
  other->execute("CREATE INDEX _rm_" + std::to_string(entry("APP.LOG").object) +
                 "_rowid ON app.log (_rm_rowid)");
  auto ours = std::async(std::launch::async, [&] { return replay(); });
  EXPECT_TRUE(await_lock("advisory", ours));
  other->commit();
  EXPECT_EQ(ours.get(), "");
  EXPECT_EQ(
      target->value("SELECT count(*) FROM pg_indexes WHERE tablename = 'log' AND indexdef ~ '_rm_rowid'"),
      "1");
  EXPECT_EQ(target->value("SELECT n FROM app.log"), "2");
}

}  // namespace
}  // namespace redomirror::test
