// Carries one target transaction from its beginning to its commit: on the main connection alone, or spread
// over lanes. A spread one goes in four steps.
//
// 1. The main connection commits a ticket for each lane. That moves the target's count of commits, so any
//    other writer fails at its next commit.
// 2. The lanes write their rows (LaneRouter, LanePool), and only as planned batches. The main connection
// writes
//    the tables that need more care: those with enforced foreign keys, and whatever goes row by row or needs
//    DDL. If anything fails, all is rolled back and done again on the main connection, which deals with it as
//    ever.
// 3. Each lane commits, and in doing so exchanges its ticket for a mark that tells which rows it has written.
// 4. The main connection commits the position and the ledger, and removes the marks.
//
// A target that was left between 3 and 4 is uneven. The next writer voids the unused tickets, and applies the
// same transactions on its main connection without the rows that the marks cover. That makes it level again.
#pragma once

#include <set>

#include "apply/group_writer.h"
#include "apply/lane_pool.h"
#include "apply/lane_router.h"
#include "apply/position_keeper.h"

namespace redomirror {

class LaneWriter {
 public:
  static constexpr std::size_t streamed = SIZE_MAX;

  // Throws UsageError if the options ask for more connections than the target takes.
  LaneWriter(TableSet& tables, PositionKeeper& keeper, GroupWriter& writer);

  // For that many rows, or `streamed`, of source transactions up to `last`.
  void begin(std::size_t rows, CommitPosition last);
  // As GroupWriter's. Throws LanesAbandoned, after which the same rows are not spread again.
  void write(RowList rows, bool ends_transaction);
  // Before anything but rows is written. It may throw the same.
  void require_one_connection();
  void commit(CommitPosition position, std::optional<WallTime> commit_time);
  void rollback();

  // Any thread may call these.
  void interrupt();
  std::string busy_session() const { return pool_ ? pool_->busy_session() : ""; }

 private:
  struct Work;

  bool should_spread(std::size_t rows, CommitPosition last);
  void write_alone(RowList rows, bool ends_transaction);
  void spread(RowList rows, bool ends_transaction);
  void open_tables(const std::vector<Lane>& tables);
  std::vector<Work> plan(std::vector<Lane> tables, std::size_t all_rows);
  bool fits_lane(const std::optional<std::vector<Batch>>& batches);
  void keep(const MirrorTable& table);
  bool is_kept(const MirrorTable& table) const { return kept_.contains(table.source->object); }
  void write_lane(std::size_t lane, Work& work, bool ends_transaction);
  void commit_lanes();
  [[noreturn]] void abandon(const Error& cause);
  void back_off();

  TableSet& tables_;
  PositionKeeper& keeper_;
  GroupWriter& writer_;
  ApplyProgress& progress_;
  const LaneOptions& options_;
  LaneStore* store_;  // Null if the target has no lanes.
  std::optional<LanePool> pool_;
  BatchRunner runner_;
  ParallelPlanner planner_;
  std::size_t groups_to_sit_out_ = 0;
  std::size_t next_back_off_ = 0;

  // Of the transaction under way.
  std::optional<LaneRouter> router_;  // If it is spread.
  std::set<std::uint32_t> kept_;      // The tables of the main connection.
  bool is_streamed_ = false;
  std::uint64_t ticket_ = 0;
  std::uint64_t rows_in_lanes_ = 0;
};

}  // namespace redomirror
