// Plans lanes side by side, and a large lane in several ranges of its rows' identity. The plans have the
// effect of one thread's, though rows that are independent may come in another order.
#pragma once

#include "apply/planner.h"

namespace redomirror {

class ParallelPlanner {
 public:
  // Less work than this does not pay for a thread.
  static constexpr std::size_t fewest_rows_a_thread = 2'000;

  explicit ParallelPlanner(std::size_t threads) : arenas_(threads) {}

  // What plan_lane() gives for each. The plans last until forget_plans().
  std::vector<std::optional<std::vector<Batch>>> plan(std::span<const Lane> lanes, PlanOptions options);
  void forget_plans();

 private:
  std::vector<Arena> arenas_;  // One a thread.
};

}  // namespace redomirror
