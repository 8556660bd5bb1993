#include "apply/progress.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "apply/mirror_table.h"
#include "base/log.h"

namespace redomirror {
namespace {

constexpr std::size_t most_kept_statements = 2000;

// Only the costliest statements are ever shown, and those that scan.
void prune_statements(std::map<std::string, TableStatistics>& tables) {
  std::vector<Duration> times;
  for (const auto& [name, table] : tables) {
    for (const auto& [text, cost] : table.statements) times.push_back(cost.time);
  }
  if (times.size() <= most_kept_statements) return;
  std::ranges::nth_element(times, times.end() - most_kept_statements);
  const Duration least = *(times.end() - most_kept_statements);
  for (auto& [name, table] : tables) {
    if (!table.missing_index.empty()) continue;
    std::erase_if(table.statements,
                  [&](const auto& one) { return one.second.time < least && !one.second.scans; });
  }
}

void note_plan(const Batch& batch, StatementCost& cost) {
  const auto known = batch.table->plans.find(batch.access());
  if (known == batch.table->plans.end()) return;
  cost.plan = known->second.text;
  cost.scans = known->second.scans;
}

}  // namespace

ApplyProgress::Activity::Activity(ApplyProgress& progress, std::string action, std::string table)
    : progress_(progress), since_(progress.clock_.steady()) {
  progress_.update([&](ApplyStatistics& statistics) {
    outer_ = std::exchange(statistics.activity, ApplyActivity{std::move(action), std::move(table), since_});
  });
}

ApplyProgress::Activity::~Activity() {
  progress_.update([&](ApplyStatistics& statistics) {
    if (!outer_) statistics.busy_time += elapsed();
    statistics.activity = std::move(outer_);
  });
}

ApplyStatistics ApplyProgress::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

void ApplyProgress::add_costs(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    if (batch.statement.empty()) continue;
    update(*batch.table->source, [&](TableStatistics& table) {
      const bool listed =
          table.statements.size() < most_statements || table.statements.contains(batch.statement);
      StatementCost& cost = table.statements[listed ? batch.statement : "other statements"];
      if (listed && cost.batches == 0) note_plan(batch, cost);
      ++cost.batches;
      cost.rows += batch.rows.size();
      cost.time += batch.time;
      table.time += batch.time;
    });
  }
  update([&](ApplyStatistics& statistics) {
    batches_since_pruning_ += batches.size();
    if (batches_since_pruning_ < std::max(most_kept_statements, statistics.tables.size() / 4)) return;
    batches_since_pruning_ = 0;
    prune_statements(statistics.tables);
  });
}

void ApplyProgress::add_helper(const TableDef& table, const std::string& description) {
  log_info("table " + table.qualified_name() + ": added " + description);
  update(table, [&](TableStatistics& statistics) {
    if (std::ranges::count(statistics.helpers, description) == 0) statistics.helpers.push_back(description);
  });
}

void ApplyProgress::count_transactions(std::size_t count) {
  update([&](ApplyStatistics& statistics) { statistics.transactions += count; });
}

void ApplyProgress::count_ddl(Scn scn, const TableDef* table, const std::string& text) {
  constexpr std::size_t longest_text = 1000;
  update([&](ApplyStatistics& statistics) {
    ++statistics.schema_changes;
    if (table == nullptr || text.empty()) return;
    std::vector<AppliedDdl>& recent = statistics.recent_ddl;
    if (recent.size() == ApplyStatistics::most_recent_ddl) recent.erase(recent.begin());
    recent.push_back({scn, clock_.wall(), table->qualified_name(), text.substr(0, longest_text)});
  });
}

void ApplyProgress::stopped_at(const TransactionInfo& transaction, std::optional<Scn> ddl_scn) {
  update([&](ApplyStatistics& statistics) {
    statistics.stopped_at = {transaction.xid, transaction.position, ddl_scn};
  });
}

void ApplyProgress::count_rows(std::span<const PendingRow* const> rows) {
  std::unordered_map<const MirrorTable*, RowCounts> counts;
  const MirrorTable* table = nullptr;
  RowCounts* current = nullptr;
  for (const PendingRow* row : rows) {
    if (current == nullptr || table != row->mirror) current = &counts[table = row->mirror];
    ++(row->operation == RowOperation::insert   ? current->inserts
       : row->operation == RowOperation::update ? current->updates
                                                : current->deletes);
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): a sum is the same in any order.
  for (const auto& [counted, count] : counts) uncommitted_[counted->source->qualified_name()].rows += count;
}

void ApplyProgress::count_conflict(const TableDef& table) {
  ++uncommitted_[table.qualified_name()].conflicts;
}

void ApplyProgress::committed() {
  update([&](ApplyStatistics& statistics) {
    for (const auto& [name, counts] : uncommitted_) {
      statistics.rows += counts.rows;
      statistics.conflicts += counts.conflicts;
      statistics.tables[name].rows += counts.rows;
      statistics.tables[name].conflicts += counts.conflicts;
    }
    ++statistics.target_commits;
    statistics.streamed_rows = 0;
  });
  uncommitted_.clear();
}

void ApplyProgress::rolled_back() {
  uncommitted_.clear();
  update([](ApplyStatistics& statistics) { statistics.streamed_rows = 0; });
}

}  // namespace redomirror
