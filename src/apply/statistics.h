// What apply has done, what that cost, and what it is doing now.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "apply/ledger.h"
#include "base/clock.h"
#include "model/change.h"

namespace redomirror {

// Source changes that are committed on the target.
struct RowCounts {
  std::uint64_t inserts = 0;
  std::uint64_t updates = 0;
  std::uint64_t deletes = 0;

  std::uint64_t total() const { return inserts + updates + deletes; }
  RowCounts& operator+=(const RowCounts& other) {
    inserts += other.inserts;
    updates += other.updates;
    deletes += other.deletes;
    return *this;
  }
};

struct StatementCost {
  std::uint64_t batches = 0;
  std::uint64_t rows = 0;
  Duration time{};
  std::string plan;    // As the target explained it at the first use; empty for an insert.
  bool scans = false;  // By that plan, it reads the whole table to find a row.
};

struct TableStatistics {
  RowCounts rows;
  std::uint64_t conflicts = 0;  // Skipped or overwritten.
  Duration time{};
  std::map<std::string, StatementCost> statements;  // By SQL text; the rarest share one entry.
  std::vector<std::string> helpers;                 // What was added to the target in this run.
  std::string missing_index;  // The CREATE INDEX that was not run, as automatic indexes are off.
};

struct ApplyActivity {
  // "writing", "building an index", "changing the schema", "committing", "connecting" or "checking".
  std::string action;
  std::string table;  // Empty when it concerns several.
  SteadyTime since{};
};

// The transaction that apply stopped at.
struct StoppedTransaction {
  Xid xid;
  CommitPosition position;
  std::optional<Scn> ddl_scn;  // If it was a DDL that failed.
};

struct TransactionProgress {
  TransactionInfo info;
  std::uint64_t rows = 0;
  WallTime since{};
  std::uint32_t redefined_object = 0;  // If it is a DDL on a table.
};

struct AppliedDdl {
  Scn scn = 0;  // Of its commit.
  WallTime applied{};
  std::string table;
  std::string text;  // Its beginning, if it is long.
};

// All that does not grow with the number of tables.
struct ApplySummary {
  static constexpr std::size_t most_recent_ddl = 20;

  // These five are durable on the target, and change together with the ledger.
  CommitPosition position;
  WallTime commit_time{};  // Of the newest transaction applied, by the source's clock.
  Origin origin = Origin::empty;
  Scn start_scn = 0;
  bool vouches_for_tables = false;

  // After a failure between the commits of lanes: the objects that may have changes beyond the position.
  std::set<std::uint32_t> uneven_tables;

  RowCounts rows;
  std::uint64_t transactions = 0;
  std::uint64_t skipped_transactions = 0;
  std::uint64_t schema_changes = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t target_commits = 0;
  std::uint64_t rows_replayed_singly = 0;
  std::uint64_t reconnects = 0;
  std::uint64_t rows_in_lanes = 0;
  std::uint64_t lanes_abandoned = 0;
  std::uint64_t streamed_rows = 0;  // Written so far of a large transaction that is under way.
  Duration busy_time{};             // Spent waiting for the target.
  Duration commit_duration{};       // The part of it spent in commits.
  Duration row_wait{};              // The part in which we were idle, over rows that more lanes could share.
  std::optional<ApplyActivity> activity;
  std::optional<TransactionProgress> gathering;
  // The largest transaction of a backlog's group, while that is written.
  std::optional<TransactionProgress> writing;
  std::vector<AppliedDdl> recent_ddl;  // On tables, oldest first.
  std::vector<SetAside> set_aside;
  std::optional<StoppedTransaction> stopped_at;
  std::optional<LedgerEntry> table_at_fault;  // As the ledger would list it, had apply gone on.
  bool failed_as_a_group = false;  // No one transaction is known to be at fault, least of all a later one.
};

struct ApplyStatistics : ApplySummary {
  LedgerEntries ledger;
  std::map<std::string, TableStatistics> tables;  // By OWNER.TABLE at the source.
};

}  // namespace redomirror
