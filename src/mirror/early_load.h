// Loads the parts of a baseline while others are still being read, side by side on several connections, and
// builds each table's keys and indexes as soon as it has its rows.
//
// The target has no position yet, so no change is applied and no table counts as whole. Only tables that are
// created for the purpose get rows, and only parts of the baseline's oldest SCN, at which the target will
// stand first. Each part commits together with its range in the table's entry, which the ledger calls early.
//
// So the target alone tells how far this has come. Whenever the reading begins or is planned anew, an early
// table that no longer fits the plan is dropped. Loader::order() takes over the rest, with the first
// position. Nothing depends on an early load getting anywhere: the Loader loads what is missing, and reports
// what fails.
#pragma once

#include "mirror/loader.h"

namespace redomirror::mirror {

bool takes_early_rows(Target& target);

// For TakeOptions::around_reading. First it checks that the target's tables are missing or empty.
void load_while_reading(Applier& applier, const LoadContext& context, const snapshots::Snapshot& draft,
                        const snapshots::ReadParts& read);

enum class EmptyTables : std::uint8_t { keep, drop };

// At the start of a transaction: puts the early tables that fit the manifest into the ledger, and drops the
// others.
void list_early_tables(TableSet& tables, const snapshots::Manifest& manifest, EmptyTables empty_ones);

}  // namespace redomirror::mirror
