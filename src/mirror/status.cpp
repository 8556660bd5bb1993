#include "mirror/status.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "apply/rules/table_shape.h"
#include "journal/journal_search.h"
#include "monitor/health.h"

namespace redomirror::mirror {
namespace {

constexpr std::array state_names{"starting", "loading",  "applying", "idle",      "delaying",
                                 "paused",   "retrying", "stopped",  "promoting", "promoted"};

const char* baseline_stage(const View& view) {
  if (view.load.stage == LoadProgress::Stage::reading_baseline) return "reading";
  if (view.load.stage == LoadProgress::Stage::loading_baseline) return "loading";
  switch (view.apply.origin) {
    case Origin::given_scn: return "given_scn";
    case Origin::unfinished_baseline: return "not_yet_consistent";
    case Origin::baseline: return "done";
    default: return "none";
  }
}

const char* shown_state(LedgerEntry::State state) {
  switch (state) {
    case LedgerEntry::State::whole: return "in_step";
    case LedgerEntry::State::diverged: return "diverged";
    case LedgerEntry::State::loading: return "loading";
    case LedgerEntry::State::left_behind: return "left_behind";
    default: return "out_of_step";
  }
}

// For a moment after any commit, the target is ahead of the status. The commits of lanes get that moment too.
bool stays_uneven(const ApplyStatistics& apply, SteadyTime now) {
  constexpr std::chrono::seconds usual_commit(1);
  return !apply.activity || apply.activity->action != "committing" ||
         now - apply.activity->since >= usual_commit;
}

monitor::TableStatus table_status(const LedgerEntry& entry, const View& view, const ApplyStatistics& apply,
                                  SteadyTime now) {
  monitor::TableStatus table{entry.owner, entry.name, shown_state(entry.state), entry.reason};
  table.target_name = entry.spelled;
  for (const auto& [column, name] : entry.columns) table.renamed_columns.push_back({column, name});
  if (view.rules) {
    for (const TableRule* rule :
         row_rules_for(entry.qualified_name(), former_names_of(entry.object, entry.former_names, *view.rules),
                       *view.rules))
      std::ranges::copy(rule->rows.lines(), std::back_inserter(table.rules));
  }
  if (table.rules.empty() && entry.is_reshaped() && entry.takes_all_changes())
    table.rules.emplace_back("the agent masks some of its columns");
  if (table.state == "in_step" && !table.rules.empty() && !view.has_checked_rules &&
      !has_taken_over(view.state)) {
    table.state = "unknown";
    table.reason = "its rules may have changed, and the mirror has not applied since the server started";
  }
  if (entry.takes_all_changes() && view.is_changing(entry.object)) {
    table.state = "changing";
    table.reason = "a DDL on it has begun and not ended";
  }
  if (table.state == "in_step" && apply.uneven_tables.contains(entry.object) && stays_uneven(apply, now)) {
    table.state = "changing";
    table.reason = "only some connections have committed the last group, and the mirror has yet to finish it";
  }
  if (const auto counts = apply.tables.find(entry.qualified_name()); counts != apply.tables.end()) {
    table.inserts = counts->second.rows.inserts;
    table.updates = counts->second.rows.updates;
    table.deletes = counts->second.rows.deletes;
    table.conflicts = counts->second.conflicts;
  }
  return table;
}

void add_tables(const View& view, const ApplyStatistics& apply, SteadyTime now,
                monitor::MirrorStatus& status) {
  const std::optional<LedgerEntry>& at_fault = apply.table_at_fault;
  // Without the ledger, or with one that does not list the tables yet, only the bad news is known.
  const bool is_listed = view.has_read_ledger && !view.apply.vouches_for_tables;
  if (!is_listed && apply.ledger.empty() && !at_fault) {
    for (monitor::TableStatus& table : status.tables) {
      table.inserts = table.updates = table.deletes = table.conflicts = 0;
      if (table.state != "in_step" || has_taken_over(view.state)) continue;
      table.state = "unknown";
      table.reason = "the target has not been asked since the server started";
    }
    return;
  }
  status.tables.clear();
  status.tables.reserve(apply.ledger.size() + 1);
  for (const auto& [object, entry] : apply.ledger) {
    if (!at_fault || object != at_fault->object)
      status.tables.push_back(table_status(entry, view, apply, now));
  }
  if (!at_fault) return;
  LedgerEntry entry = apply.ledger.contains(at_fault->object) ? apply.ledger.at(at_fault->object) : *at_fault;
  entry.become(at_fault->state, at_fault->reason);
  status.tables.push_back(table_status(entry, view, apply, now));
}

std::optional<monitor::TransactionStatus> transaction_at_hand(const View& view) {
  const ApplyStatistics& apply = view.apply;
  std::optional<monitor::TransactionStatus> transaction;
  if (const auto& at_hand = apply.writing ? apply.writing : apply.gathering;
      at_hand && !apply.failed_as_a_group) {
    transaction = {.xid = to_string(at_hand->info.xid),
                   .scn = at_hand->info.position.scn,
                   .bytes = at_hand->info.size,
                   .rows = at_hand->rows,
                   .since_ms = monitor::unix_ms(at_hand->since)};
  }
  if (const auto& stopped = apply.stopped_at) {
    const std::string xid = to_string(stopped->xid);
    if (!transaction || transaction->xid != xid) transaction = {.xid = xid, .scn = stopped->position.scn};
    transaction->failed_ddl_scn = stopped->ddl_scn.value_or(0);
  }
  return transaction;
}

}  // namespace

monitor::MirrorStatus status_of(const Engine& engine, monitor::MirrorStatus status) {
  View view = engine.summary([&](const View& so_far, const ApplyStatistics& apply) {
    add_tables(so_far, apply, engine.parts().clock.steady(), status);
  });
  const bool has_ended = has_taken_over(view.state);
  status.state = state_names.at(static_cast<std::size_t>(view.state));
  status.delay_ms = std::chrono::floor<std::chrono::milliseconds>(view.delay).count();
  status.load_progress = view.load.text;
  if (view.has_read_ledger || has_ended) {
    status.applied = monitor::progress_of(view.applied());
    status.target_scn = has_ended ? status.applied.scn : view.apply.position.scn;
  }
  if (view.has_read_ledger) status.baseline = baseline_stage(view);
  if (const Scn start =
          std::max(view.apply.start_scn, view.apply.origin == Origin::empty ? view.dictionary_scn : 0);
      start != 0)
    status.start_scn = start;
  status.transactions.total = view.apply.transactions;
  status.rows.total = view.apply.rows.total();
  status.conflicts = view.apply.conflicts;
  status.current_transaction =
      has_ended || view.state == State::paused ? std::nullopt : transaction_at_hand(view);
  if (view.state == State::idle && status.current_transaction) status.state = "applying";
  status.open_transactions = view.open_transactions;
  status.oldest_open_transactions.clear();
  for (const OpenTransaction& open : view.oldest_open) {
    status.oldest_open_transactions.push_back(
        {.xid = to_string(open.xid), .scn = open.first_scn, .bytes = open.size, .spilled = open.spilled});
  }
  for (const AppliedDdl& ddl : view.apply.recent_ddl) {
    if (status.recent_ddl.size() >= ApplyStatistics::most_recent_ddl)
      status.recent_ddl.erase(status.recent_ddl.begin());
    status.recent_ddl.push_back({ddl.scn, monitor::unix_ms(ddl.applied), ddl.table, ddl.text});
  }
  if (view.has_read_ledger || !view.apply.set_aside.empty()) status.set_aside.clear();
  for (const SetAside& aside : view.apply.set_aside)
    status.set_aside.push_back({aside.table, aside.kind, aside.name, aside.reason, aside.saved_in});
  std::ranges::stable_sort(
      status.tables, {}, [](const monitor::TableStatus& table) { return std::tie(table.owner, table.name); });
  status.alarms = std::move(view.alarms);
  status.last_error = std::move(view.last_error);
  monitor::doubt_tables_if_target_is_away(status);
  if (view.is_target_in_doubt && !has_ended) monitor::doubt_tables(status, "the target cannot be asked");

  const journal::BatchNumber durable = engine.parts().journal.stats().durable;
  status.applied_batch = has_ended ? durable : view.fed;
  status.backlog_batches = durable - std::min(durable, status.applied_batch);
  status.lag_ms = has_ended ? std::nullopt : engine.lag_ms(view);
  return status;
}

std::optional<std::int64_t> Engine::lag_ms(const View& view) const {
  constexpr journal::BatchNumber most_passed_over = 16;
  // Until the target has been asked, the checkpoint tells what it had.
  const CommitPosition applied =
      view.has_read_ledger ? std::max(view.applied().complete, view.apply.position) : view.settled.complete;
  journal::BatchNumber from = view.settled_batch + 1;
  const bool went_back = applied < view.settled.complete;
  try {
    if (went_back || view.fed > from + most_passed_over) from = first_batch_beyond(parts_.journal, applied);
  } catch (const Error&) {
    if (went_back) return std::nullopt;
  }
  const journal::BatchNumber oldest = parts_.journal.stats().first;
  if (oldest > 1 && (went_back ? from <= oldest : from < oldest)) return std::nullopt;
  // What arrives in between must not be missed by both questions.
  const std::optional<std::int64_t> unreceived = parts_.arrivals.age_of_unreceived();
  const auto waiting = unapplied_.first_after(applied, from);
  if (!waiting) return unreceived;
  return waiting->follows_gap ? std::nullopt : parts_.arrivals.age_of_commit(waiting->batch, waiting->stamp);
}

}  // namespace redomirror::mirror
