// How an Applier gathers rows into groups, or streams a large transaction.
#include <fmt/format.h>

#include <algorithm>

#include "apply/applier_engine.h"
#include "apply/rules/rule_checks.h"
#include "model/lob.h"

namespace redomirror {

bool Applier::Engine::begin(const TransactionInfo& transaction) {
  if (transaction.position <= received_) return false;
  if (!behind_.busy() && keeper_.has_applied(transaction.position)) return false;
  if (!is_reconciled_) reconcile();
  if (group_.whole_transactions() == 0) group_began_ = now();
  group_.begin(transaction);
  show_gathering({{transaction, 0, options_.clock->wall()}});
  skipping_ = options_.skip_transactions.contains(transaction.xid);
  if (skipping_) begin_streaming();
  return true;
}

void Applier::Engine::change_rows(std::span<const RowChange> rows) {
  if (interrupted_) throw Interrupted();
  if (skipping_) {
    for (const RowChange& row : rows) skip_change_of(*row.table);
  } else if (tables_.has_rules()) {
    for (const RowChange& row : rows) add_by_rules(row);
  } else {
    for (const RowChange& row : rows) add(row);
  }
  progress_.update([&](ApplyStatistics& statistics) {
    if (statistics.gathering) statistics.gathering->rows += rows.size();
  });
}

void Applier::Engine::table_fault(const TableFault& fault) {
  behind_.finish();
  if (skipping_) return skip_change_of(*fault.table);
  if (tables_.passes_over(*fault.table)) return;
  stream(false);
  blameless_ = fault.loose;
  tables_.put_out_of_step(*fault.table, fault.error(), fault.reload_mends);
  blameless_ = false;
}

void Applier::Engine::commit() {
  const TransactionInfo transaction = group_.open_transaction();
  received_ = transaction.position;
  if (streaming_) {
    behind_.finish();
    write_open_rows(group_, true);
    if (skipping_) record_skip(transaction);
    lanes_.commit(transaction.position, transaction.commit_time);
    streaming_ = false;
    group_.forget_open_transaction();
    progress_.count_transactions(std::exchange(skipping_, false) ? 0 : 1);
    return show_gathering({});
  }
  group_.end();
  show_gathering({});
  if (level_at_ && received_ >= *level_at_) {
    level_at_.reset();
    commit_group();
  } else if (group_.row_count() >= row_limit_ || group_.bytes() >= most_group_bytes_ ||
             now() - group_began_ >= options_.group.age) {
    commit_backlog();
  }
}

void Applier::Engine::abort() {
  // A transaction that is to be skipped and cannot even be read may have changed any table.
  if (skipping_ && !interrupted_) {
    for (const auto& [object, table] : tables_.definitions()) skip_change_of(*table);
    return guarded([&] { commit(); });
  }
  if (std::exchange(streaming_, false)) {
    behind_.discard();
    writer_.take_failed_transaction();  // A part's failure goes with its transaction.
    lanes_.rollback();
  }
  group_.forget_open_transaction();
}

void Applier::Engine::flush() {
  if (streaming_) return;
  // Otherwise this is only a checkpoint in the middle of a backlog.
  if (!behind_.busy()) row_limit_ = options_.group.first_rows;
  behind_.finish();
  reconcile_if_level();
  if (group_.whole_transactions() > 0) {
    commit_group();
  } else if (keeper_.durable() && !keeper_.has_applied(received_) &&
             (idle_save_is_due() || keeper_.is_uneven())) {
    committer_.commit_position_alone(received_);
  }
  if (is_reconciled_) complete_schemas();
}

bool Applier::Engine::idle_save_is_due() const {
  const std::optional<SteadyTime> last = committer_.last_commit();
  return !last || now() >= *last + options_.idle_save_interval;
}

void Applier::Engine::show_gathering(const std::optional<TransactionProgress>& transaction) {
  progress_.update([&](ApplyStatistics& statistics) { statistics.gathering = transaction; });
}

void Applier::Engine::add(const RowChange& row, RowMarks marks) {
  if (!takes(row) || !has_all_lobs(row)) return;
  group_.add(table_of(row), row, marks);
  // A transaction that is known to be too large gains nothing from filling a whole group first.
  const bool is_large = group_.open_transaction().size > options_.group.bytes;
  if (group_.open_bytes() >= options_.group.bytes / (is_large ? 6 : 1)) stream_part();
}

void Applier::Engine::add_by_rules(const RowChange& row) {
  auto& [source, table] = shaped_[row.table->object];
  if (source.get() != row.table) {
    behind_.finish();
    source = row.table->shared_from_this();
    table = tables_.shaped(source);
  }
  if (!table->shape) return add(row);
  if (is_left_out(*table) || !takes(row)) return;
  if (!table->undecodable.empty())
    return table_fault({source, row.scn, "", table->undecodable, table->undecodable_remedy});
  std::span<const PendingRow> changes;
  try {
    changes = shaper_.change(*table, row, group_.open_transaction());
    if (!changes.empty() && changes.front().marks.may_miss && target_.row_store() == nullptr)
      throw UnappliableChange("", "redo does not tell whether the row meets the condition of its rule",
                              "reload the table");
  } catch (const UnappliableChange& error) {
    return table_fault(
        {source, row.scn, "rowid " + to_string(row.rowid), error.problem(), error.remedy(), false, true});
  }
  for (const PendingRow& change : changes) add(change, change.marks);
}

bool Applier::Engine::takes(const RowChange& row) {
  if (!behind_.busy()) row_filters_ = tables_.ledger().row_filters();
  if (row_filters_->empty()) return true;
  const auto filter = row_filters_->find(row.table->object);
  if (filter == row_filters_->end()) return true;
  if (row.rowid.known() || filter->second.empty() || filter->second.has_all())
    return filter->second.contains(row.rowid);
  table_fault({row.table->shared_from_this(), row.scn, "",
               "a change has no rowid, so it belongs to no part of the load", "reload the table"});
  return false;
}

MirrorTable& Applier::Engine::table_of(const RowChange& row) {
  if (MirrorTable* known = tables_.find_known(*row.table)) return *known;
  behind_.finish();
  if (MirrorTable* table = tables_.find(*row.table)) return *table;
  stream(true);
  return tables_.define(row.table->shared_from_this());
}

bool Applier::Engine::has_all_lobs(const RowChange& row) {
  const auto missing = std::ranges::find_if(row.after, [](const ColumnValue& value) {
    return value.is_lob && value.lob().form == LobValue::Form::unavailable;
  });
  if (missing == row.after.end()) return true;
  table_fault(
      {row.table->shared_from_this(), row.scn,
       fmt::format("column {}, rowid {}", row.table->columns[missing->column].name, to_string(row.rowid)),
       "redo does not hold the LOB's value: " + missing->lob().reason,
       "fix that on the source, then reload the table; with source.url and baseline = true, the mirror "
       "reloads it by itself",
       false, true});
  return false;
}

// Gives the open transaction a target transaction of its own.
void Applier::Engine::begin_streaming(bool may_spread) {
  behind_.finish();
  if (streaming_) return;
  commit_group();
  lanes_.begin(may_spread ? LaneWriter::streamed : 0, group_.open_transaction().position);
  streaming_ = true;
}

// Writes what there is of the open transaction, before something that only the main connection can do.
void Applier::Engine::stream(bool leave_none_parked) {
  begin_streaming();
  lanes_.require_one_connection();
  write_open_rows(group_, leave_none_parked);
}

void Applier::Engine::stream_part() {
  begin_streaming(true);
  write_behind([this](PendingGroup& group) { write_open_rows(group, false); });
}

void Applier::Engine::write_open_rows(PendingGroup& group, bool leave_none_parked) {
  const RowList rows = group.open_rows();
  lanes_.write(rows, leave_none_parked);
  progress_.update([&](ApplyStatistics& statistics) { statistics.streamed_rows += rows.size(); });
  group.forget_open_rows();
}

void Applier::Engine::commit_group() {
  behind_.finish();
  committer_.commit(group_, received_);
}

// Groups grow while they are quick, so that a slow target still shows progress.
void Applier::Engine::commit_backlog() {
  behind_.finish();
  const std::size_t largest = group_.largest_transaction();
  const std::size_t rows = group_.rows_of(largest + 1).size() - group_.rows_of(largest).size();
  progress_.update([&](ApplyStatistics& statistics) {
    statistics.writing = {group_.transaction(largest), rows, options_.clock->wall()};
  });
  write_behind([this, position = received_](PendingGroup& group) {
    const SteadyTime began = now();
    committer_.commit(group, position);
    target_is_quick_ = now() - began < options_.group.age;
    progress_.update([](ApplyStatistics& statistics) { statistics.writing.reset(); });
  });
  const std::size_t growth =
      target_.row_store() == nullptr ? 4 : 2;  // A log's commit costs as much as many rows.
  row_limit_ = std::clamp(target_is_quick_ ? growth * row_limit_ : row_limit_ / 2, options_.group.first_rows,
                          std::max(options_.group.first_rows, options_.group.most_rows));
}

void Applier::Engine::write_behind(std::function<void(PendingGroup&)> write) {
  if (options_.threads == 1) return write(group_);
  row_filters_ = tables_.ledger().row_filters();
  behind_.start(group_, std::move(write));
}

}  // namespace redomirror
