#include "apply/lane_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <deque>

#include "apply/row_identity.h"
#include "base/log.h"

namespace redomirror {
namespace {

// Measures how long a thread has not been running.
class WaitMeter {
 public:
  Duration waited() const { return std::max(Duration(), idle_time() - began_); }

 private:
  static Duration idle_time() {
    timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return real_clock().steady().time_since_epoch() - std::chrono::seconds(used.tv_sec) -
           std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(used.tv_nsec));
  }

  Duration began_ = idle_time();
};

}  // namespace

// One lane's part of a write().
struct LaneWriter::Work {
  std::vector<Batch> batches;
  std::deque<MirrorTable> twins;  // A connection keeps its statements for a table in the table.
  Duration waited{};
};

LaneWriter::LaneWriter(TableSet& tables, PositionKeeper& keeper, GroupWriter& writer)
    : tables_(tables),
      keeper_(keeper),
      writer_(writer),
      progress_(tables.progress()),
      options_(tables.options().lanes),
      store_(lanes_of(tables.target())),
      runner_(tables.target(), progress_),
      planner_(tables.options().threads) {
  require_room_for_connections(tables.target(), options_.connections);
  if (options_.connections > 1) pool_.emplace(*store_, options_);
}

// The record of an earlier attempt, even of an earlier process, keeps these transactions on one connection.
bool LaneWriter::should_spread(std::size_t rows, CommitPosition last) {
  if (!pool_ || rows == 0 || rows < options_.fewest_rows || keeper_.lane_record() ||
      keeper_.has_applied(last))
    return false;
  if (groups_to_sit_out_ == 0) return true;
  --groups_to_sit_out_;
  return false;
}

// Work that keeps failing in lanes would be done twice each time.
void LaneWriter::back_off() {
  constexpr std::size_t longest = 63;
  groups_to_sit_out_ = std::exchange(next_back_off_, std::min(longest, 2 * next_back_off_ + 1));
}

void LaneWriter::begin(std::size_t rows, CommitPosition last) {
  if (!should_spread(rows, last)) return keeper_.begin();
  const ApplyProgress::Activity announcing(progress_, "writing");
  ticket_ = keeper_.announce_lanes(pool_->size(), last);
  keeper_.begin();
  try {
    const ApplyProgress::Activity activity(progress_, "connecting");
    pool_->begin();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    log_warning(fmt::format("{}: cannot open {} more connections, so one applies for now: {}",
                            tables_.target().description(), pool_->size(), error.problem()));
    pool_->disconnect();
    back_off();
    if (recovery_of(error) == Recovery::stop) groups_to_sit_out_ = SIZE_MAX;  // As for a refused login.
    return;
  }
  router_.emplace(pool_->size());
  kept_.clear();
  is_streamed_ = rows == streamed;
  rows_in_lanes_ = 0;
}

void LaneWriter::write(RowList rows, bool ends_transaction) {
  if (!router_) return write_alone(rows, ends_transaction);
  try {
    spread(rows, ends_transaction);
  } catch (const Error& error) {
    abandon(error);
  }
}

void LaneWriter::write_alone(RowList rows, bool ends_transaction) {
  if (keeper_.is_uneven()) {
    CommittedRows committed(*keeper_.lane_record());
    Lane done;
    Lane missing;
    for (const PendingRow* row : rows) {
      const std::optional<bool> is_done = committed.contains(*row);
      if (!is_done && !tables_.passes_over(*row->mirror->source))
        tables_.lack(*row->mirror->source, "its key was changed while only some connections had committed");
      if (is_done) (*is_done ? done : missing).push_back(row);
    }
    writer_.write(missing, ends_transaction);
    return progress_.count_rows(done);
  }
  if (store_ == nullptr || pool_ || rows.empty() || rows.size() < options_.fewest_rows)
    return writer_.write(rows, ends_transaction);
  const WaitMeter meter;
  writer_.write(rows, ends_transaction);
  // Over many groups, one row of each is a fair sample of what lanes could not take.
  if (!rows[rows.size() / 2]->mirror->on_target.order_matters)
    progress_.update([&](ApplyStatistics& statistics) { statistics.row_wait += meter.waited(); });
}

void LaneWriter::require_one_connection() {
  if (router_) abandon(Error("", "a large transaction holds more than rows", ""));
}

void LaneWriter::abandon(const Error& cause) {
  log_info(fmt::format("{}: applying again on one connection: {}", tables_.target().description(),
                       cause.problem()));
  router_.reset();
  recovery_of(cause) == Recovery::stop ? pool_->rollback() : pool_->disconnect();
  writer_.take_failed_transaction();
  back_off();
  progress_.update([](ApplyStatistics& statistics) { ++statistics.lanes_abandoned; });
  throw LanesAbandoned(tables_.target().description(), cause.problem());
}

void LaneWriter::keep(const MirrorTable& table) {
  if (router_->has_written(table.source->object)) {
    throw Error(
        "", "later changes to " + table.source->qualified_name() + " depend on those of other connections",
        "");
  }
  kept_.insert(table.source->object);
}

// No other connection can see a table's DDL before the commit.
void LaneWriter::open_tables(const std::vector<Lane>& tables) {
  std::vector<MirrorTable*> closed;
  for (const Lane& rows : tables) {
    MirrorTable* table = rows.front()->mirror;
    if (!table->is_open && !tables_.passes_over(*table->source)) closed.push_back(table);
  }
  if (closed.empty()) return;
  const LanePool::Task open_all = [&] {
    for (MirrorTable* table : closed) tables_.open(*table);
  };
  std::vector<LanePool::Task> tasks(pool_->size());
  tasks.push_back(open_all);
  rows_in_lanes_ == 0 ? open_all() : pool_->run(tasks);
  for (const MirrorTable* table : closed) {
    if (table->on_target.was_altered) keep(*table);
  }
}

bool LaneWriter::fits_lane(const std::optional<std::vector<Batch>>& batches) {
  return batches && std::ranges::all_of(*batches, [&](const Batch& batch) {
           const Shape& shape = batch.shape;
           if (shape.in_parking || shape.action == RowAction::park || shape.action == RowAction::unpark)
             return false;
           std::set<Lookup>& prepared = batch.table->prepared_lookups;
           if (shape.lookup == Lookup::none || prepared.contains(shape.lookup)) return true;
           if (tables_.target().row_store()->missing_index(*batch.table, shape.lookup)) return false;
           prepared.insert(shape.lookup);
           return true;
         });
}

std::vector<LaneWriter::Work> LaneWriter::plan(std::vector<Lane> tables, std::size_t all_rows) {
  constexpr std::size_t whole_tables_a_lane = 4;
  std::ranges::stable_sort(tables, std::greater(), [](const Lane& rows) { return rows.size(); });
  std::vector<Lane> shares;
  std::vector<std::size_t> lanes;  // By share.
  for (const Lane& rows : tables) {
    const MirrorTable& table = *rows.front()->mirror;
    if (is_kept(table)) continue;
    // Changes of unique values may have to be tried in several ways, and a streamed part cannot be repeated.
    const bool needs_care =
        !table.is_open || table.on_target.order_matters || tables_.passes_over(*table.source) ||
        (is_streamed_ && !router_->has_written(table.source->object) &&
         std::ranges::any_of(rows, [](const PendingRow* row) { return changes_unique_value(*row); }));
    const bool is_large = is_streamed_ || rows.size() * whole_tables_a_lane * pool_->size() > all_rows;
    auto dealt = needs_care ? std::nullopt : router_->deal(rows, is_large);
    if (!dealt) {
      keep(table);
      continue;
    }
    for (LaneRouter::Share& share : *dealt) {
      lanes.push_back(share.lane);
      shares.push_back(std::move(share.rows));
    }
  }

  planner_.forget_plans();
  auto plans = planner_.plan(shares, {});
  for (std::size_t at = 0; at < shares.size(); ++at) {
    if (!fits_lane(plans[at])) keep(*shares[at].front()->mirror);
  }
  std::vector<Work> work(pool_->size());
  for (std::size_t at = 0; at < shares.size(); ++at) {
    const MirrorTable& table = *shares[at].front()->mirror;
    if (is_kept(table)) continue;
    Work& its = work[lanes[at]];
    MirrorTable& twin = its.twins.emplace_back(tables_.named(table.source));
    (*pool_)[lanes[at]].adopt(twin, table);
    for (Batch& batch : *plans[at]) {
      runner_.explain(batch);
      batch.table = &twin;
      its.batches.push_back(std::move(batch));
    }
    progress_.count_rows(shares[at]);
    rows_in_lanes_ += shares[at].size();
    router_->note_written(lanes[at], table);
  }
  return work;
}

void LaneWriter::write_lane(std::size_t lane, Work& work, bool ends_transaction) {
  const WaitMeter meter;
  if (!work.batches.empty()) (*pool_)[lane].run(work.batches);
  for (const Batch& batch : work.batches) {
    if (batch.affected_rows != batch.rows.size())
      throw Error("", "a change to " + batch.table->source->qualified_name() + " did not find its one row",
                  "");
  }
  if (ends_transaction) (*pool_)[lane].check_deferred();
  work.waited = meter.waited();
}

void LaneWriter::spread(RowList rows, bool ends_transaction) {
  // Planning asks the target too, and can wait there for a lock.
  const ApplyProgress::Activity activity(progress_, "writing");
  std::vector<Lane> tables = split_by_table(rows);
  open_tables(tables);
  std::vector<Work> work = plan(std::move(tables), rows.size());
  Lane kept_rows;
  if (!kept_.empty()) {
    std::ranges::copy_if(rows, std::back_inserter(kept_rows),
                         [&](const PendingRow* row) { return is_kept(*row->mirror); });
  }
  if (rows_in_lanes_ == 0) return writer_.write(kept_rows, ends_transaction);

  std::vector<LanePool::Task> tasks(pool_->size() + 1);
  for (std::size_t lane = 0; lane < pool_->size(); ++lane) {
    if (!work[lane].batches.empty() || (ends_transaction && !router_->mark(lane).tables.empty()))
      tasks[lane] = [&, lane] { write_lane(lane, work[lane], ends_transaction); };
  }
  if (!kept_.empty()) {
    tasks.back() = [&] {
      writer_.write(kept_rows, ends_transaction);
      if (ends_transaction) store_->check_deferred();
    };
  }
  pool_->run(tasks);
  for (const Work& done : work) progress_.add_costs(done.batches);
  const Duration all_waited = std::ranges::min_element(work, {}, &Work::waited)->waited;
  progress_.update([&](ApplyStatistics& statistics) { statistics.row_wait += all_waited; });
}

void LaneWriter::commit_lanes() {
  const LaneRouter router = *std::exchange(router_, std::nullopt);
  const CommitPosition through = keeper_.lane_record()->through;
  std::vector<LaneMark> marks;
  std::vector<LanePool::Task> tasks(pool_->size() + 1);
  for (std::size_t lane = 0; lane < pool_->size(); ++lane) {
    if (router.mark(lane).tables.empty()) {
      (*pool_)[lane].rollback();
      continue;
    }
    marks.push_back(router.mark(lane));
    tasks[lane] = [&, lane] { (*pool_)[lane].commit(ticket_, through, router.mark(lane)); };
  }
  if (marks.empty()) return back_off();
  const ApplyProgress::Activity activity(progress_, "committing");
  keeper_.lanes_may_commit(std::move(marks));
  keeper_.show_lanes();
  try {
    pool_->run_to_end(tasks);
  } catch (const Error& error) {
    pool_->disconnect();
    back_off();
    throw TargetError(Recovery::reconnect, tables_.target().description(),
                      "one of its connections failed to commit: " + error.problem(),
                      "start again, which applies what that connection has missed");
  }
  keeper_.lanes_have_committed();
  next_back_off_ = 0;
  progress_.update([&](ApplyStatistics& statistics) {
    statistics.commit_duration += activity.elapsed();
    statistics.rows_in_lanes += rows_in_lanes_;
  });
}

void LaneWriter::commit(CommitPosition position, std::optional<WallTime> commit_time) {
  const ApplyProgress::Activity activity(progress_, "committing");
  if (router_) commit_lanes();
  keeper_.commit(position, commit_time);
}

void LaneWriter::rollback() {
  if (std::exchange(router_, std::nullopt)) pool_->rollback();
  keeper_.rollback();
}

void LaneWriter::interrupt() {
  if (pool_) pool_->interrupt();
}

}  // namespace redomirror
