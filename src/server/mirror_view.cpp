#include "server/mirror_view.h"

#include <algorithm>
#include <utility>

namespace redomirror::server {
namespace {

using TableStatuses = std::map<std::string, monitor::TableStatus>;

// The tables that are mirrored now, with their earlier counts. A run that failed at once may know of them
// only by name.
TableStatuses known_tables(const MirrorView& view, const std::vector<monitor::TableStatus>& earlier) {
  TableStatuses before;
  for (const monitor::TableStatus& table : earlier) before[table.owner + '.' + table.name] = table;
  TableStatuses tables = view.begun ? TableStatuses() : before;
  for (const TablePtr& table : view.tables) {
    monitor::TableStatus& status = tables[table->qualified_name()] = before[table->qualified_name()];
    status.owner = table->owner;
    status.name = table->name;
    status.state = "in_step";
    status.reason.clear();
  }
  for (const auto& [name, statistics] : view.apply.tables) {
    if (view.begun || tables.contains(name)) continue;
    tables[name].owner = name.substr(0, name.find('.'));
    tables[name].name = name.substr(name.find('.') + 1);
  }
  return tables;
}

void mark(TableStatuses& tables, const std::string& name, const char* state, const std::string& reason) {
  const auto table = tables.find(name);
  if (table == tables.end()) return;
  table->second.state = state;
  table->second.reason = reason;
}

void add_tables(const MirrorView& view, monitor::MirrorStatus& status) {
  TableStatuses tables = known_tables(view, status.tables);
  for (const auto& [name, reason] : view.diverged_tables) mark(tables, name, "diverged", reason);
  if (view.current)
    mark(tables, view.current->redefined_table, "changing", "a DDL on it has begun and not ended");
  for (const auto& [name, statistics] : view.apply.tables) {
    const auto table = tables.find(name);
    if (table == tables.end()) continue;
    table->second.inserts += statistics.rows.inserts;
    table->second.updates += statistics.rows.updates;
    table->second.deletes += statistics.rows.deletes;
    table->second.conflicts += statistics.conflicts;
    if (!statistics.out_of_step.empty()) mark(tables, name, "out_of_step", statistics.out_of_step);
  }
  status.tables.clear();
  for (auto& [name, table] : tables) {
    if (table.conflicts > 0 && table.state == "in_step")
      mark(tables, name, "diverged", "it had conflicts: see the exceptions table");
    status.tables.push_back(std::move(table));
  }
}

void add_positions(const MirrorView& view, monitor::MirrorStatus& status) {
  status.start_scn = view.start_scn;
  status.applied = monitor::progress_of(view.settled);
  status.applied_batch = view.fed_batch;
  status.open_transactions = view.open_transactions;
  status.oldest_open_transactions.clear();
  for (const OpenTransaction& open : view.oldest_open) {
    status.oldest_open_transactions.push_back(
        {.xid = to_string(open.xid), .scn = open.first_scn, .bytes = open.size, .spilled = open.spilled});
  }
}

// A conflict may show only when its group is written, after later transactions have been read.
std::optional<monitor::TransactionStatus> transaction_at_hand(const MirrorView& view) {
  std::optional<monitor::TransactionStatus> transaction;
  if (view.current) transaction = view.current->transaction;
  if (const auto& writing = view.apply.writing) {
    transaction = {.xid = to_string(writing->info.xid),
                   .scn = writing->info.position.scn,
                   .bytes = writing->info.size,
                   .rows = writing->rows,
                   .since_ms = monitor::unix_ms(writing->since)};
  }
  if (view.apply.failed_as_a_group) transaction.reset();
  if (const auto& stopped = view.apply.stopped_at) {
    const std::string xid = to_string(stopped->xid);
    if (!transaction || transaction->xid != xid) transaction = {.xid = xid, .scn = stopped->position.scn};
    transaction->failed_ddl_scn = stopped->ddl_scn.value_or(0);
  }
  return transaction;
}

}  // namespace

void add_to_status(const MirrorView& view, monitor::MirrorStatus& status) {
  if (view.begun) add_positions(view, status);
  if (view.apply.position.scn > status.applied.scn) {
    status.applied.scn = view.apply.position.scn;
    status.applied.source_time_ms = monitor::unix_ms(view.apply.commit_time);
  }
  status.target_scn = view.apply.position.scn;
  status.transactions.total += view.apply.transactions;
  status.rows.total += view.apply.rows.total();
  status.current_transaction = transaction_at_hand(view);
  add_tables(view, status);
  for (const monitor::DdlStatus& ddl : view.recent_ddl) {
    if (status.recent_ddl.size() >= monitor::most_recent_ddl)
      status.recent_ddl.erase(status.recent_ddl.begin());
    status.recent_ddl.push_back(ddl);
  }
}

}  // namespace redomirror::server
