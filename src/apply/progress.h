// Collects the statistics, which other threads read while apply works.
#pragma once

#include <mutex>
#include <span>
#include <string>

#include "apply/batch.h"
#include "apply/statistics.h"

namespace redomirror {

class ApplyProgress {
 public:
  // Statements beyond this many a table share one entry.
  static constexpr std::size_t most_statements = 64;

  // Shows what apply is waiting for, and counts the time, for as long as it lives.
  class Activity {
   public:
    Activity(ApplyProgress& progress, std::string action, std::string table = {});
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity();
    Duration elapsed() const { return progress_.clock_.steady() - since_; }

   private:
    ApplyProgress& progress_;
    SteadyTime since_;
    std::optional<ApplyActivity> outer_;
  };

  explicit ApplyProgress(const Clock& clock) : clock_(clock) {}

  ApplyStatistics snapshot() const;
  bool is_uneven() const {
    const std::scoped_lock lock(mutex_);
    return !statistics_.uneven_tables.empty();
  }
  // Without that copy. Apply waits meanwhile.
  template <class Look>
  void read(const Look& look) const {
    const std::scoped_lock lock(mutex_);
    look(statistics_);
  }

  template <class Change>
  void update(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(statistics_);
  }
  template <class Change>
  void update(const TableDef& table, const Change& change) {
    update([&](ApplyStatistics& statistics) { change(statistics.tables[table.qualified_name()]); });
  }

  void add_costs(std::span<const Batch> batches);
  void add_helper(const TableDef& table, const std::string& description);

  void count_transactions(std::size_t count);
  void count_ddl(Scn scn, const TableDef* table, const std::string& text);
  void stopped_at(const TransactionInfo& transaction, std::optional<Scn> ddl_scn);

  // These count only once the target has committed.
  void count_rows(std::span<const PendingRow* const> rows);
  void count_conflict(const TableDef& table);
  void committed();
  void rolled_back();

 private:
  struct Uncommitted {
    RowCounts rows;
    std::uint64_t conflicts = 0;
  };

  const Clock& clock_;
  mutable std::mutex mutex_;
  ApplyStatistics statistics_;
  std::map<std::string, Uncommitted> uncommitted_;
  std::size_t batches_since_pruning_ = 0;
};

}  // namespace redomirror
