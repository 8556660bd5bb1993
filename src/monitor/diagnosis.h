// From what the stages report to the cause of a lag, with its evidence and its remedy.
#pragma once

#include <map>

#include "monitor/status.h"

namespace redomirror::monitor {

// What a look into apply and into the target adds to the status.
struct ApplyFacts {
  struct Table {
    std::int64_t recent_ms = 0;  // Spent on it in the last while.
    std::string missing_index;
  };

  std::string action;  // What apply is doing, on which table, and for how long.
  std::string action_table;
  std::int64_t action_ms = 0;
  std::map<std::string, Table> tables;
  std::int64_t window_ms = 0;  // The last while, and how much of it went on the target and on its commits.
  std::int64_t busy_ms = 0;
  std::int64_t commit_ms = 0;
  std::int64_t unanswered_ms = 0;  // How long a second connection has waited for the target.
  std::string wait;                // What the target says that our session waits for.
  std::string blocker;             // Who holds the lock, if it is one.
  std::string blocker_remedy;
  std::int64_t oldest_open_ms = 0;  // How long the oldest open transaction has been seen.
  std::int64_t row_wait_ms = 0;     // Of the last while: idle, over rows that more connections could share.
};

struct Thresholds {
  std::int64_t lagging_ms = 2'000;     // Less needs no explanation.
  std::int64_t most_lag_ms = 600'000;  // Beyond any delay that is set.
  std::int64_t long_transaction_ms = 3'600'000;
  std::uint64_t least_free_disk = std::uint64_t{512} << 20;
};

// The mirror's diagnosis has its lag and statements already.
std::vector<Finding> mirror_findings(const ProcessStatus& server, const FeedStatus& feed,
                                     const MirrorStatus& mirror, const ApplyFacts& apply,
                                     const Thresholds& thresholds);
std::vector<Finding> agent_findings(const AgentStatus& agent, const Thresholds& thresholds);

bool has_taken_over(const MirrorStatus& mirror);  // Promoted, though perhaps not to the end.
Finding promotion_finding(const MirrorStatus& mirror);
Finding not_running_finding(const std::string& side);  // "agent" or "server".
// One of them says that the source may be far ahead, or that nobody can tell.
bool is_source_in_doubt(const std::vector<Finding>& findings);
bool needs_attention(const std::vector<Finding>& findings);

}  // namespace redomirror::monitor
