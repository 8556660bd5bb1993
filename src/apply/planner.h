// Turns changes into batches whose result, if every row count is right, is that of serial apply.
//
// Plans are optimistic: one that reorders changes may hit a unique key that serial apply would not. It is
// then undone, and the changes go a more careful way.
#pragma once

#include <optional>
#include <vector>

#include "apply/pending_group.h"

namespace redomirror {

// Changes whose order does not matter to those of any other lane: of one table, or of all the tables that
// have enforced foreign keys.
using Lane = std::vector<const PendingRow*>;

std::vector<Lane> split_by_table(RowList rows);
// The tables are open.
std::vector<Lane> split_into_lanes(RowList rows);

struct PlanOptions {
  bool park_key_changes = false;  // Take rows out of the table while their unique values change.
  bool ends_transaction = true;   // No row may stay parked.
};

// Nothing if the lane has to go row by row.
std::optional<std::vector<Batch>> plan_lane(RowList lane, PlanOptions options, Arena& arena);

// Every change as it came, for a target that is a log.
std::vector<Batch> plan_log(RowList rows);

}  // namespace redomirror
