#include "apply/group_committer.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/log.h"

namespace redomirror {
namespace {

// Of the transactions from `first` to `end`: the end of those that change no more than `most` tables
// together. The first is among them in any case.
std::size_t end_of_part(const PendingGroup& group, std::size_t first, std::size_t end, std::size_t most) {
  const RowList rows = group.rows_of(end).subspan(group.rows_of(first).size());
  if (rows.size() <= most) return end;
  std::unordered_set<const MirrorTable*> tables;
  const MirrorTable* previous = nullptr;
  for (const PendingRow* row : rows) {
    if (std::exchange(previous, row->mirror) == row->mirror) continue;
    tables.insert(row->mirror);
    if (tables.size() <= most) continue;
    std::size_t part_end = first + 1;
    while (part_end < end && group.transaction(part_end).position < row->transaction->position) ++part_end;
    return part_end;
  }
  return end;
}

}  // namespace

// A group that changes more tables than the target has locks for is committed in parts.
void GroupCommitter::commit(PendingGroup& group, CommitPosition position) {
  std::size_t count = group.whole_transactions();
  std::size_t most_transactions = count;
  std::exception_ptr failure;
  for (std::size_t first = 0; first < count;) {
    const std::size_t end = end_of_part(group, first, std::min(count, first + most_transactions),
                                        writer_.most_tables_a_transaction());
    try {
      commit_with_retries(group, first, end,
                          failure || end < count ? group.transaction(end - 1).position : position);
      first = end;
    } catch (const Error& error) {
      // Other sessions, or the partitions of a table that was made by hand, can leave fewer locks than we
      // reckon.
      if (dynamic_cast<const TargetExhausted*>(&error) != nullptr && end - first > 1) {
        lanes_.rollback();
        most_transactions = (end - first) / 2;
        continue;
      }
      const TransactionInfo* culprit = writer_.take_failed_transaction();
      if (culprit == nullptr) {
        progress_.update([](ApplyStatistics& statistics) { statistics.failed_as_a_group = true; });
        throw;
      }
      failure = std::current_exception();
      progress_.stopped_at(*culprit, std::nullopt);
      lanes_.rollback();
      while (count > first && group.transaction(count - 1).position >= culprit->position) --count;
    }
  }
  if (failure) std::rethrow_exception(failure);
  group.forget_whole_transactions();
}

// Of the group's transactions from `first` up to `count`.
void GroupCommitter::commit_with_retries(const PendingGroup& group, std::size_t first, std::size_t count,
                                         CommitPosition position) {
  constexpr int most_attempts = 3;
  const RowList rows = group.rows_of(count).subspan(group.rows_of(first).size());
  for (int attempt = 1;; ++attempt) {
    try {
      lanes_.begin(rows.size(), rows.empty() ? position : rows.back()->transaction->position);
      lanes_.write(rows, true);
      lanes_.commit(position,
                    count > 0 ? std::optional(group.transaction(count - 1).commit_time) : std::nullopt);
      break;
    } catch (const RestartTransaction&) {
      lanes_.rollback();
      --attempt;
    } catch (const TargetExhausted&) {
      throw;
    } catch (const PositionChanged&) {
      throw;
    } catch (const TargetError& error) {
      if (error.recovery() == Recovery::stop || attempt == most_attempts) throw;
      log_warning(fmt::format("{}: {}; trying again", error.where(), error.problem()));
      if (error.recovery() == Recovery::retry) {
        lanes_.rollback();
      } else if (keeper_.reconnect() && keeper_.has_applied(position)) {
        break;  // Otherwise at most the lanes' tickets have been committed.
      }
    }
  }
  progress_.count_transactions(count - first);
  last_commit_ = clock_.steady();
}

}  // namespace redomirror
