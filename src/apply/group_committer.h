// Commits whole source transactions as one target transaction, and tries again after a passing fault.
#pragma once

#include "apply/lane_writer.h"

namespace redomirror {

class GroupCommitter {
 public:
  GroupCommitter(GroupWriter& writer, LaneWriter& lanes, PositionKeeper& keeper, ApplyProgress& progress,
                 const Clock& clock)
      : writer_(writer), lanes_(lanes), keeper_(keeper), progress_(progress), clock_(clock) {}

  // Commits the group's whole transactions, if it has any, with this position, and removes them from it. If
  // one cannot be applied, those before it are, so that the mirror stops right in front of it.
  void commit(PendingGroup& group, CommitPosition position);
  void commit_position_alone(CommitPosition position) { commit_with_retries({}, 0, 0, position); }

  std::optional<SteadyTime> last_commit() const { return last_commit_; }

 private:
  void commit_with_retries(const PendingGroup& group, std::size_t first, std::size_t count,
                           CommitPosition position);

  GroupWriter& writer_;
  LaneWriter& lanes_;
  PositionKeeper& keeper_;
  ApplyProgress& progress_;
  const Clock& clock_;
  std::optional<SteadyTime> last_commit_;
};

}  // namespace redomirror
