#include "apply/group_committer.h"

#include <fmt/format.h>

#include "base/log.h"

namespace redomirror {

void GroupCommitter::commit(PendingGroup& group, CommitPosition position) {
  std::size_t count = group.whole_transactions();
  std::exception_ptr failure;
  while (count > 0) {
    try {
      commit_with_retries(group, count, failure ? group.transaction(count - 1).position : position);
      break;
    } catch (const Error&) {
      const TransactionInfo* culprit = writer_.take_failed_transaction();
      if (culprit == nullptr) {
        progress_.update([](ApplyStatistics& statistics) { statistics.failed_as_a_group = true; });
        throw;
      }
      failure = std::current_exception();
      progress_.stopped_at(*culprit, std::nullopt);
      keeper_.rollback();
      while (count > 0 && group.transaction(count - 1).position >= culprit->position) --count;
    }
  }
  if (failure) std::rethrow_exception(failure);
  group.forget_whole_transactions();
}

// Of the group's first `count` transactions.
void GroupCommitter::commit_with_retries(const PendingGroup& group, std::size_t count,
                                         CommitPosition position) {
  constexpr int most_attempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      keeper_.begin();
      writer_.write(group.rows_of(count), true);
      keeper_.commit(position,
                     count > 0 ? std::optional(group.transaction(count - 1).commit_time) : std::nullopt);
      break;
    } catch (const RestartTransaction&) {
      keeper_.rollback();
      --attempt;
    } catch (const TargetError& error) {
      if (error.recovery() == Recovery::stop || attempt == most_attempts) throw;
      log_warning(fmt::format("{}: {}; trying again", error.where(), error.problem()));
      if (error.recovery() == Recovery::retry) {
        keeper_.rollback();
      } else if (keeper_.reconnect()) {
        break;
      }
    }
  }
  progress_.count_transactions(count);
  last_commit_ = clock_.steady();
}

}  // namespace redomirror
