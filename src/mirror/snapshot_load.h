// Loads a snapshot by itself, without a stream of changes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "apply/applier.h"
#include "snapshots/store.h"

namespace redomirror::mirror {

struct SnapshotLoadOptions {
  ApplyOptions apply{};
  std::vector<std::string> tables{};                  // Patterns as in the filter; none means all.
  bool replace = false;                               // Otherwise a table that has rows is refused.
  std::function<void(std::uint64_t rows)> on_rows{};  // After each block; it may throw to give up.
  // Those of them that the snapshot lacks are dropped from the target.
  std::vector<TablePtr> earlier_tables{};
};

// Puts a native and consistent snapshot into a target that no mirror writes to. One target transaction
// creates the tables, fills them, builds their keys and sets the position. Returns the number of rows.
std::uint64_t load_snapshot(const snapshots::Snapshot& snapshot, Target& target, SnapshotLoadOptions options);

}  // namespace redomirror::mirror
