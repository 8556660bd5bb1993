// A mirror's runs, a file each. Not thread-safe.
#pragma once

#include <map>
#include <optional>

#include "base/disk.h"
#include "base/error.h"
#include "verify/run.h"

namespace redomirror::verify {

class History {
 public:
  // A file that cannot be read is passed over with a warning.
  History(Disk& disk, Path folder, std::vector<std::string> scheduled_tables = {});

  // All but the newest lack the tables that tell nothing new, which load() gives too.
  const std::map<std::uint64_t, Run>& runs() const { return runs_; }
  Run load(std::uint64_t id) const;
  Run* newest() { return runs_.empty() ? nullptr : &runs_.rbegin()->second; }
  // Gives it its number, stores it, and forgets the oldest. The result stays in place until the next call.
  Run& add(Run run);
  void save(const Run& run) const;

  // The newest comparison that got through all tables, or through those of the schedule; else null.
  const Run* last_complete() const;
  // Why the operator should look: the last run failed, or a table's last comparison did not end in equality.
  std::optional<Error> trouble() const;
  // By table, with the run that found it.
  std::map<std::string, std::pair<std::uint64_t, const TableResult*>> troubled_tables() const;

 private:
  void unload_newest();

  Disk& disk_;
  Path folder_;
  std::vector<std::string> scheduled_tables_;
  std::map<std::uint64_t, Run> runs_;
  std::uint64_t last_id_ = 0;
};

}  // namespace redomirror::verify
