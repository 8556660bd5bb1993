#include <numeric>
#include <random>

#include "sim/workloads/workload.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

constexpr std::size_t a_few_rows_bytes = 2'000;

// One statement, whose rows pass through each other's values.
void set_each(sim::Transaction& transaction, const std::vector<sim::RowRef>& rows, const std::string& column,
              const std::vector<int>& values) {
  for (std::size_t index = 0; index < rows.size(); ++index)
    transaction.update(rows[index], {{column, values[index]}});
}

std::vector<int> numbers_from(int first, std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST_P(Conformance, AGroupIsReducedToItsNetEffect) {
  const auto& table = orders();
  const auto old = insert(table, {1, "old"});
  ASSERT_EQ(catch_up(), "");
  const auto busy = insert(table, {2, "new"});
  for (int round = 0; round < 20; ++round) update(busy, {{"NOTE", round}});
  remove(insert(table, {3, "passing"}));
  update(old, {{"NOTE", "doomed"}});
  remove(old);
  insert(table, {1, "reborn"});
  options.group.age = std::chrono::hours(1);

  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows.total(), 26U);
  EXPECT_EQ(statistics.target_commits, 1U);
  EXPECT_EQ(total_cost().rows, 3U);
}

TEST_P(Conformance, ABulkUpdateLargerThanTheGroupGoesInSetsWithinOneCommit) {
  const auto rows = insert_numbered(orders(), 600);
  ASSERT_EQ(catch_up(), "");
  sim::Transaction bulk = source.begin();
  set_each(bulk, rows, "NOTE", numbers_from(1000, rows.size()));
  bulk.commit();
  options.group.bytes = 20'000;
  options.idle_save_interval = std::chrono::hours(1);

  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_replayed_singly, 0U);
  EXPECT_THAT(total_cost().batches, AllOf(testing::Gt(1U), testing::Lt(60U)));
}

TEST_P(Conformance, AddingOneToEveryKeyIsDoneInSetsEvenAcrossParts) {
  const auto rows = insert_numbered(orders(), 200);
  ASSERT_EQ(catch_up(), "");
  sim::Transaction shift = source.begin();
  set_each(shift, rows, "ID", numbers_from(2, rows.size()));
  shift.update(rows[0], {{"NOTE", "after the shift"}});
  shift.commit();
  options.group.bytes = 10'000;

  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.rows_replayed_singly, 0U);
}

TEST_P(Conformance, TwoRowsSwapTheirKeysAndKeepTheirLobs) {
  const auto& table =
      source.create_table({"APP.DOCS", {sim::number("ID").primary_key(), sim::clob("TEXT").out_of_row()}});
  const std::vector rows{insert(table, {1, "first"}), insert(table, {2, "second"})};
  ASSERT_EQ(catch_up(), "");
  sim::Transaction swaps = source.begin();
  for (const std::vector<int>& keys : {std::vector{2, 1}, {1, 2}, {2, 1}}) set_each(swaps, rows, "ID", keys);
  swaps.append_lob(rows[0], "TEXT", " and more");
  swaps.commit();
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, RandomShufflesOfTwoUniqueKeysEndAsSerialApplyWould) {
  std::vector<const sim::Table*> tables;
  for (const sim::Logging logging : {sim::Logging::minimal, sim::Logging::primary_key, sim::Logging::all}) {
    const std::vector columns{sim::number("ID", 9).primary_key(), sim::number("PLACE"), sim::number("N")};
    tables.push_back(&source.create_table(
        sim::TableSpec("APP.T" + std::to_string(tables.size()), columns).unique({"PLACE"}).log(logging)));
  }
  std::map<const sim::Table*, std::vector<sim::RowRef>> rows_of;
  for (const sim::Table* table : tables) rows_of[table] = insert_numbered(*table, 6);
  std::mt19937 random(1);
  for (int round = 0; round < 6; ++round) {
    for (int transactions = 0; transactions < 6; ++transactions) {
      sim::Transaction transaction = source.begin();
      for (int statements = 0; statements < 4; ++statements) {
        const sim::Table* table = tables[random() % tables.size()];
        std::vector<sim::RowRef>& rows = rows_of[table];
        std::ranges::shuffle(rows, random);
        if (const std::size_t choice = random() % 4; choice < 3) {
          set_each(transaction, rows, table->user_columns()[choice]->name,
                   numbers_from(static_cast<int>(random() % 4), rows.size()));
          continue;
        }
        const sim::Values again{transaction.read(rows[0], "ID").value_or(""),
                                transaction.read(rows[0], "PLACE").value_or(""), round};
        transaction.remove(rows[0]);
        rows[0] = transaction.insert(*table, again);
      }
      transaction.commit();
    }
    options.group.bytes = round % 2 == 0 ? a_few_rows_bytes / 2 : GroupLimits().bytes;
    ASSERT_EQ(catch_up(), "") << "round " << round;
  }
}

TEST_P(Conformance, RandomTablesAndDdlEndEqualToTheSource) {
  const auto workload = sim::make_workload("evolving", source);
  workload->run(60);
  workload->commit_open_transactions();
  options.group.bytes = a_few_rows_bytes;
  EXPECT_EQ(catch_up(), "");
}

TEST_P(Conformance, RandomWorkOnLobsEndsEqualToTheSource) {
  const auto workload = sim::make_workload("lobs", source);
  workload->run(20);
  workload->commit_open_transactions();
  EXPECT_EQ(catch_up(), "");
}

}  // namespace
}  // namespace redomirror::test
