#include "apply/parallel_planner.h"

#include <algorithm>
#include <deque>
#include <map>

#include "apply/net_effect.h"
#include "base/parallel.h"

namespace redomirror {
namespace {

using LanePlan = std::optional<std::vector<Batch>>;

bool is_one_net_effect(RowList lane, PlanOptions options) {
  const MirrorTable& table = *lane.front()->mirror;
  return !table.on_target.order_matters && table.parked_rows == 0 && !options.park_key_changes;
}

LanePlan join_ranges(std::span<LanePlan> ranges) {
  if (ranges.size() == 1) return std::move(ranges.front());
  std::vector<Batch> joined;
  std::map<Shape, std::size_t> batch_of_shape;
  for (const RowAction action : {RowAction::erase, RowAction::update, RowAction::insert}) {
    for (const LanePlan& range : ranges) {
      if (!range) return std::nullopt;
      for (const Batch& batch : *range) {
        if (batch.shape.action != action) continue;
        const auto [entry, is_new] = batch_of_shape.try_emplace(batch.shape, joined.size());
        if (is_new) joined.push_back({.table = batch.table, .shape = batch.shape, .independent = true});
        std::vector<const PendingRow*>& rows = joined[entry->second].rows;
        rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
      }
    }
  }
  return joined;
}

}  // namespace

std::vector<LanePlan> ParallelPlanner::plan(std::span<const Lane> lanes, PlanOptions options) {
  std::size_t all_rows = 0;
  for (const Lane& lane : lanes) all_rows += lane.size();
  const std::size_t threads = std::clamp<std::size_t>(all_rows / fewest_rows_a_thread, 1, arenas_.size());

  std::deque<Lane> ranges;
  std::vector<RowList> tasks;
  std::vector<std::size_t> first_task{0};  // By lane, and one more.
  for (const Lane& lane : lanes) {
    const std::size_t share = (lane.size() * threads + all_rows / 2) / all_rows;
    if (share > 1 && is_one_net_effect(lane, options)) {
      for (Lane& range : cut_into_ranges(lane, share))
        tasks.emplace_back(ranges.emplace_back(std::move(range)));
    } else {
      tasks.emplace_back(lane);
    }
    first_task.push_back(tasks.size());
  }

  std::vector<LanePlan> done(tasks.size());
  run_in_parallel(tasks.size(), threads, [&](std::size_t task, std::size_t worker) {
    done[task] = plan_lane(tasks[task], options, arenas_[worker]);
  });
  std::vector<LanePlan> plans;
  plans.reserve(lanes.size());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    plans.push_back(
        join_ranges(std::span(done).subspan(first_task[lane], first_task[lane + 1] - first_task[lane])));
  return plans;
}

void ParallelPlanner::forget_plans() {
  // Any thread may get the largest task, so arenas that kept their blocks would all grow to its size.
  constexpr std::size_t most_kept_bytes = std::size_t{1} << 20;
  for (Arena& arena : arenas_) {
    if (arena.used() > most_kept_bytes) arena = {};
    arena.clear();
  }
}

}  // namespace redomirror
