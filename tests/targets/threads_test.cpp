// Groups of a row or two, so that nearly every one is written while the next is gathered.
#include "sim/workloads/workload.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

TEST_P(Conformance, DdlAndLobsBetweenGroupsWrittenBehindEndEqualToTheSource) {
  const auto workload = sim::make_workload("evolving", source, {.lobs = true});
  workload->run(40);
  workload->commit_open_transactions();
  options.group.cap_rows(2);
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, NoLaterGroupOvertakesOneThatFailsBehind) {
  const auto& table = orders();
  ASSERT_EQ(catch_up(), "");
  target->query("INSERT INTO {APP.ORDERS} (id, note) VALUES (4, 'theirs')");
  std::vector<std::string> xids;
  for (int id = 1; id <= 9; ++id) {
    sim::Transaction transaction = source.begin();
    transaction.insert(table, {id, "ours"});
    transaction.commit();
    xids.push_back(transaction.xid());
  }
  options.group.cap_rows(2);

  EXPECT_THAT(replay(), HasSubstr("key ID=4"));
  EXPECT_EQ(to_string(statistics.stopped_at.value_or(StoppedTransaction{}).xid), xids[3]);
  EXPECT_EQ(target->query("SELECT id FROM {APP.ORDERS} WHERE note = 'ours' ORDER BY id"),
            (Rows{{"1"}, {"2"}, {"3"}}));
  target->query("DELETE FROM {APP.ORDERS} WHERE id = 4");
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, RowsGatheredWhileTheirTableFallsOutOfStepArePassedOver) {
  options.on_table_fault = TableFaultPolicy::go_on;
  options.group.cap_rows(1);
  const auto& table = orders();
  insert(table, {1, "before"});
  insert(table, {2, sim::Value::hex("ff")});
  for (int id = 3; id <= 5; ++id) insert(table, {id, "after"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->query("SELECT id FROM {APP.ORDERS}"), (Rows{{"1"}}));
}

}  // namespace
}  // namespace redomirror::test
