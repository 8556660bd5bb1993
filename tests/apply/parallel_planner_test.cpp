#include "apply/parallel_planner.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "apply/mirror_table.h"
#include "apply/net_effect.h"
#include "sim/schema/number.h"
#include "tests/support/columns.h"

namespace redomirror::test {
namespace {

constexpr int rows_for_four_threads = 5 * ParallelPlanner::fewest_rows_a_thread;

// Each change that a batch holds, as its operation, its first SCN and its new values.
std::vector<std::string> describe_plan(const std::optional<std::vector<Batch>>& plan) {
  if (!plan) return {"row by row"};
  std::vector<std::string> lines;
  for (const Batch& batch : *plan) {
    lines.push_back(fmt::format("batch {} {}", static_cast<int>(batch.shape.action), batch.independent));
    for (const PendingRow* row : batch.rows) {
      lines.push_back(fmt::format("{} {}", static_cast<int>(row->operation), row->scn));
      for (const ColumnValue& value : row->after) lines.back() += as_text(value.bytes());
    }
  }
  return lines;
}

class ParallelPlanning : public testing::Test {
 protected:
  ParallelPlanning() { group.begin({}); }

  MirrorTable& add_table(bool keyed) {
    const auto notes = notes_table({column_of("ID", ColumnType::number), column_of("A", ColumnType::number),
                                    column_of("B", ColumnType::number)});
    if (keyed) notes->keys = {{"PK", true, {0}}};
    MirrorTable& table =
        tables.emplace_back(notes, std::make_shared<ValueContext>(DatabaseInfo()), ApplyOptions());
    table.on_target.has_rowids = !keyed;
    return table;
  }

  // An update sets one of the two other columns, so that updates have several shapes.
  void add(MirrorTable& table, RowOperation operation, int id, std::optional<int> new_id = std::nullopt) {
    const std::array numbers{sim::encode_integer(id), sim::encode_integer(new_id.value_or(id)),
                             sim::encode_integer(static_cast<int>(++scn))};
    const auto value = [&](std::size_t number, std::uint16_t column) {
      return ColumnValue{numbers[number].data(), static_cast<std::uint32_t>(numbers[number].size()), column};
    };
    const std::vector before{value(0, 0)};
    std::vector after{value(1, 0), value(2, 1), value(2, 2)};
    if (operation == RowOperation::update) after.erase(after.begin() + (random() % 2 == 0 ? 1 : 2));
    RowChange row{table.source.get(), operation, 0, {1, static_cast<std::uint32_t>(id + 1), 0}, scn, {}, {}};
    if (operation != RowOperation::insert) row.before = before;
    if (operation != RowOperation::erase) row.after = after;
    group.add(table, row);
  }

  // The even ids exist at first.
  void add_random_changes(MirrorTable& table, int count, int ids) {
    std::map<int, bool> exists;
    for (int made = 0; made < count; ++made) {
      const int id = static_cast<int>(random() % static_cast<unsigned>(ids));
      bool& there = exists.try_emplace(id, id % 2 == 0).first->second;
      const bool erases = there && random() % 3 == 0;
      add(table, !there ? RowOperation::insert : erases ? RowOperation::erase : RowOperation::update, id);
      there = !erases;
    }
  }

  void expect_the_plans_of_one_thread() {
    const std::vector<Lane> lanes = split_into_lanes(group.open_rows());
    ParallelPlanner planner(4);
    const auto plans = planner.plan(lanes, {});
    ASSERT_EQ(plans.size(), lanes.size());
    Arena arena;
    for (std::size_t at = 0; at < lanes.size(); ++at)
      EXPECT_TRUE(describe_plan(plans[at]) == describe_plan(plan_lane(lanes[at], {}, arena)))
          << "lane " << at;
  }

  std::deque<MirrorTable> tables;
  PendingGroup group;
  std::mt19937 random{1};
  Scn scn = 0;
};

TEST_F(ParallelPlanning, OneKeyedTableIsCutIntoEvenRanges) {
  add_random_changes(add_table(true), rows_for_four_threads, 3'000);
  EXPECT_THAT(cut_into_ranges(group.open_rows(), 4),
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::SizeIs(testing::Gt(1'500U)))));
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, AKeylessTableIsCutByRowid) {
  add_random_changes(add_table(false), rows_for_four_threads, 3'000);
  EXPECT_THAT(cut_into_ranges(group.open_rows(), 4), testing::SizeIs(4));
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, AHotRowStaysInOneRange) {
  add_random_changes(add_table(true), rows_for_four_threads, 2);
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, LargeAndSmallTablesKeepTheirOrder) {
  for (const int rows : {3, rows_for_four_threads, 500, rows_for_four_threads, 1})
    add_random_changes(add_table(rows != 500), rows, 1'000);
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, ATableIsNotCutWhereOrderAcrossRowsCounts) {
  MirrorTable& moving = add_table(true);
  add(moving, RowOperation::erase, 0);
  add(moving, RowOperation::update, 90'000, 0);
  add_random_changes(moving, rows_for_four_threads, 3'000);
  MirrorTable& referenced = add_table(true);
  referenced.on_target.order_matters = true;
  add_random_changes(referenced, rows_for_four_threads, 3'000);
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, InsertsIntoAKeylessTableKeepTheSourcesOrder) {
  MirrorTable& table = add_table(false);
  for (int made = 0; made < rows_for_four_threads; ++made)
    add(table, RowOperation::insert, made * 7 % 10'007);
  expect_the_plans_of_one_thread();
}

TEST_F(ParallelPlanning, ARangeThatCannotBePlannedSendsItsWholeTableRowByRow) {
  MirrorTable& table = add_table(true);
  add_random_changes(table, rows_for_four_threads, 3'000);
  for (int twice = 0; twice < 2; ++twice) add(table, RowOperation::insert, 90'000);
  EXPECT_FALSE(ParallelPlanner(4).plan(split_into_lanes(group.open_rows()), {}).at(0));
}

}  // namespace
}  // namespace redomirror::test
