// What several connections must do on every target that takes them.
#include "sim/workloads/workload.h"
#include "targets/target_factory.h"
#include "tests/lanes/lane_story.h"

namespace redomirror::test {
namespace {

using testing::HasSubstr;

class Lanes : public LaneStory, public testing::WithParamInterface<std::string> {
 protected:
  Lanes() : LaneStory(GetParam() == "Postgres" ? make_postgres_database() : make_oracle_stand_in()) {}

  // With no key, a row that is applied twice shows as an extra one. Few of its rows fit into a block.
  const sim::Table& log() {
    return source.create_table({"APP.LOG", {sim::number("N"), sim::varchar2("PAD", 3000)}});
  }
  std::vector<sim::RowRef> insert_padded(const sim::Table& table, int count) {
    sim::Transaction transaction = source.begin();
    std::vector<sim::RowRef> rows;
    rows.reserve(count);
    for (int row = 0; row < count; ++row)
      rows.push_back(transaction.insert(table, {7, std::string(3000, 'x')}));
    transaction.commit();
    return rows;
  }
  std::string lane_rows() { return target->value("SELECT count(*) FROM {lanes}"); }
};

TEST_P(Lanes, AWorkloadWithDdlLobsAndKeylessTablesEndsEqualToTheSource) {
  const auto workload = sim::make_workload("bank", source, {.lobs = true, .ddl_every = 60});
  workload->run(150);
  workload->commit_open_transactions();
  options.group.cap_rows(40);
  EXPECT_EQ(catch_up(), "");
  EXPECT_GT(statistics.rows_in_lanes, 0U);
  EXPECT_EQ(statistics.lanes_abandoned, 0U);
  EXPECT_EQ(lane_rows(), "0");
}

TEST_P(Lanes, AGroupOrALargeTransactionThatWasCutOffIsFinishedOnAnyNumberOfConnections) {
  const auto& keyed = orders();
  const auto& keyless = log();
  ASSERT_EQ(catch_up(), "");
  int first = 1;
  for (const auto& [connections, bytes] : {std::pair{1U, 1U << 20U}, {3U, 1U << 20U}, {4U, 2'000U}}) {
    options.group.bytes = bytes;
    options.lanes.connections = 4;
    insert_spread(keyed, 40, std::exchange(first, first + 40));
    insert_padded(keyless, 16);
    ASSERT_THAT(replay_until_uneven(), testing::AnyOf(HasSubstr("broke"), HasSubstr("failed to commit")));
    EXPECT_EQ(target->value("SELECT count(*) FROM {APP.ORDERS}"), std::to_string(first - 1 - 10));
    EXPECT_FALSE(statistics.uneven_tables.empty());
    EXPECT_LT(statistics.position.scn, source.last_commit_scn());

    options.lanes.connections = connections;
    options.group.cap_rows(1);
    EXPECT_EQ(catch_up(), "");
    EXPECT_TRUE(statistics.uneven_tables.empty());
    EXPECT_EQ(lane_rows(), "0");
    options.group = {};
  }
}

TEST_P(Lanes, AConnectionThatIsLostAtItsCommitCostsNoRowAndRepeatsNone) {
  const auto& keyless = log();
  ASSERT_EQ(catch_up(), "");
  std::atomic<bool> is_due = false;
  const auto lose_once = [&](const auto&...) {
    if (is_due.exchange(false)) throw lost_connection();
  };
  const auto refuse_once = [&] {
    if (is_due.exchange(false)) throw TargetError(Recovery::retry, "", "the disk is full", "");
  };
  for (const LaneHooks& hooks :
       {LaneHooks{.before_commit = lose_once}, LaneHooks{.after_commit = lose_once},
        LaneHooks{.before_position = lose_once}, LaneHooks{.before_position = refuse_once}}) {
    insert_padded(keyless, 16);
    is_due = true;
    ASSERT_EQ(replay(*make_hooked_target(target_url, hooks)), "");
    EXPECT_FALSE(is_due);
    EXPECT_EQ(differences(source.state()), "");
    EXPECT_EQ(statistics.rows.inserts, 16U);
  }
}

TEST_P(Lanes, ALaneCannotCommitOnceAnotherWriterHasLookedAtTheTarget) {
  const auto& keyless = log();
  ASSERT_EQ(catch_up(), "");
  insert_padded(keyless, 16);
  std::once_flag once;
  std::atomic<int> commits = 0;
  LaneHooks hooks;
  hooks.before_commit = [&](const LaneMark&) {
    std::call_once(once, [&] {
      const auto other = make_target(target_url);
      other->connect();
      other->row_store()->lane_store().settle();
    });
  };
  hooks.after_commit = [&](const LaneMark&) { ++commits; };
  ASSERT_EQ(replay(*make_hooked_target(target_url, hooks)), "");
  EXPECT_EQ(commits, 0);
  EXPECT_EQ(differences(source.state()), "");
}

TEST_P(Lanes, AUniqueValueThatPassesBetweenRowsKeepsItsTableInOneLane) {
  const auto& users = source.create_table(
      sim::TableSpec("APP.USERS", {sim::number("ID", 9).primary_key(), sim::number("BADGE", 9)})
          .unique({"BADGE"}));
  ASSERT_EQ(catch_up(), "");
  std::atomic<int> commits = 0;
  const LaneHooks hooks{.after_commit = [&](const LaneMark&) { ++commits; }};
  const std::vector<sim::RowRef> rows = insert_spread(users, 8);
  ASSERT_EQ(replay(*make_hooked_target(target_url, hooks)), "");
  EXPECT_EQ(commits.exchange(0), 4);

  for (int number = 1; number <= 8; ++number) {
    remove(rows[number - 1]);
    insert(users, {100 * (number + 9) + 1, 100 * number + 1});
  }
  ASSERT_EQ(replay(*make_hooked_target(target_url, hooks)), "");
  EXPECT_EQ(commits, 1);
  EXPECT_EQ(statistics.rows_in_lanes, 16U);
  EXPECT_EQ(differences(source.state()), "");
}

TEST_P(Lanes, ALargeTransactionIsSpreadUnlessItsLaterPartsDependOnOtherLanes) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  options.group.bytes = 2'000;
  const std::vector<sim::RowRef> rows = insert_spread(table, 100);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_in_lanes, 100U);

  sim::Transaction transaction = source.begin();
  for (const sim::RowRef& row : rows) transaction.update(row, {{"NOTE", "changed"}});
  transaction.update(rows.front(), {{"ID", 50'000}});
  transaction.commit();
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_in_lanes, 0U);
}

TEST_P(Lanes, AConflictStopsRightInFrontOfItsTransactionWithNothingOfLaterOnes) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  target->query("INSERT INTO {APP.ORDERS} (id, note) VALUES (401, 'theirs')");
  for (int id = 101; id < 1000; id += 100) insert(table, {id, "ours"});
  EXPECT_THAT(replay(), HasSubstr("key ID=401"));
  EXPECT_EQ(target->value("SELECT max(id) FROM {APP.ORDERS} WHERE note = 'ours'"), "301");
  target->query("DELETE FROM {APP.ORDERS} WHERE id = 401");
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Lanes, ATableWhoseKeyIsChosenAnewWhileTheTargetIsUnevenNeedsAReload) {
  const auto& table = orders(sim::Logging::all);
  ASSERT_EQ(catch_up(), "");
  insert_spread(table, 8);
  ASSERT_NE(replay_until_uneven(), "");
  options.tables = {{.pattern = "APP.ORDERS", .key_columns = {"NOTE"}}};
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, LedgerEntry::State::lacking);
}

INSTANTIATE_TEST_SUITE_P(Each, Lanes, testing::Values("Postgres", "OracleOnH2"),
                         [](const auto& tested) { return tested.param; });

TEST(LanesRefused, BySqliteAndKafka) {
  for (const auto& [url, why] : {std::pair{"sqlite:never-made.db", "one connection write at a time"},
                                 {"kafka://localhost:1/orders", "in one order"}}) {
    const auto target = make_target(url);
    EXPECT_THAT([&] { require_room_for_connections(*target, 2); },
                testing::ThrowsMessage<UsageError>(HasSubstr(why)));
    EXPECT_NO_THROW(require_room_for_connections(*target, 1));
  }
}

}  // namespace
}  // namespace redomirror::test
