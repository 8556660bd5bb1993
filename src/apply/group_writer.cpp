#include "apply/group_writer.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "apply/row_identity.h"
#include "apply/row_text.h"
#include "base/log.h"

namespace redomirror {

void GroupWriter::write(RowList rows, bool ends_transaction) {
  failed_transaction_ = nullptr;
  ends_transaction_ = ends_transaction;
  // A table can fall out of step while its later rows are being gathered, or turn out to be lost.
  const auto is_in_step = [&](const PendingRow* row) { return !tables_.passes_over(*row->mirror->source); };
  for (const PendingRow* row : rows) {
    if (!row->mirror->is_open && is_in_step(row)) tables_.open(*row->mirror);
  }
  Lane in_step;
  if (tables_.any_fell_out_of_step()) {
    std::ranges::copy_if(rows, std::back_inserter(in_step), is_in_step);
    rows = in_step;
  }
  if (target_.row_store() != nullptr) {
    write_lanes(rows);
  } else {
    write_log(rows);
  }
  if (ends_transaction && std::exchange(any_parked_, false)) {
    for (MirrorTable* table : tables_.with_parked_rows()) unpark(*table, nullptr);
  }
  progress_.count_rows(rows);
}

void GroupWriter::write_log(RowList rows) {
  for (std::vector<Batch> batches = plan_log(rows); !batches.empty();) {
    try {
      return runner_.run(batches);
    } catch (const TargetError&) {
      throw;  // It may concern any message sent so far.
    } catch (const Error& error) {
      const auto refused = std::ranges::find_if(
          batches, [](const Batch& batch) { return batch.affected_rows < batch.rows.size(); });
      if (refused == batches.end()) throw;
      failed_transaction_ = refused->rows[refused->affected_rows]->transaction;
      if (dynamic_cast<const UnappliableChange*>(&error) == nullptr) throw;
      const MirrorTable* table = refused->table;
      tables_.put_out_of_step(*table->source, error);
      failed_transaction_ = nullptr;
      batches.erase(batches.begin(), refused);
      std::erase_if(batches, [&](const Batch& batch) { return batch.table == table; });
    }
  }
}

void GroupWriter::write_lanes(RowList rows) {
  planner_.forget_plans();
  const std::vector<Lane> lanes = split_into_lanes(rows);
  std::vector<Batch> batches;
  std::vector<const Lane*> planned;
  std::vector<const Lane*> unplanned;
  const Lane* next_lane = lanes.data();
  for (auto& plan : planner_.plan(lanes, {.ends_transaction = ends_transaction_})) {
    (plan ? planned : unplanned).push_back(next_lane++);
    if (plan) std::ranges::move(*plan, std::back_inserter(batches));
  }
  if (!try_batches(batches)) {
    for (const Lane* lane : planned) {
      const bool may_collide =
          std::ranges::any_of(*lane, [](const PendingRow* row) { return changes_unique_value(*row); });
      if (planned.size() > 1 && try_plan(*lane, false)) continue;
      if (!may_collide || !try_plan(*lane, true)) write_singly(*lane);
    }
  }
  for (const Lane* lane : unplanned) write_singly(*lane);
}

bool GroupWriter::try_plan(const Lane& lane, bool park_key_changes) {
  auto plan = std::move(planner_.plan({&lane, 1}, {park_key_changes, ends_transaction_}).front());
  return plan && try_batches(*plan);
}

bool GroupWriter::try_batches(std::span<Batch> batches) {
  if (batches.empty()) return true;
  RowStore& store = *target_.row_store();
  // A target can also fall silent at a savepoint, and only a wait within an activity is noticed.
  const ApplyProgress::Activity activity(progress_, "writing");
  runner_.prepare(batches);
  store.savepoint();
  bool right = false;
  try {
    runner_.run(batches);
    right = std::ranges::all_of(batches, [](const Batch& batch) {
      return batch.shape.action == RowAction::unpark || batch.affected_rows == batch.rows.size();
    });
  } catch (const Error& error) {
    if (recovery_of(error) != Recovery::stop) throw;
    log_debug(std::string("a batch failed and will be replayed more carefully: ") + error.what());
  }
  if (!right) {
    store.undo_to_savepoint();
    return false;
  }
  store.release_savepoint();
  for (const Batch& batch : batches) {
    if (batch.shape.action == RowAction::park) batch.table->parked_rows += batch.rows.size();
    if (batch.shape.action == RowAction::unpark) batch.table->clear_parking();
    any_parked_ = any_parked_ || batch.table->parked_rows > 0;
  }
  return true;
}

void GroupWriter::write_singly(RowList lane) {
  std::set<MirrorTable*> parked;
  for (std::size_t at = 0; at < lane.size(); ++at) {
    const PendingRow& row = *lane[at];
    const bool ends = at + 1 < lane.size() ? lane[at + 1]->transaction != row.transaction : ends_transaction_;
    if (!tables_.passes_over(*row.mirror->source)) write_row(row, ends);
    if (row.mirror->parked_rows > 0) parked.insert(row.mirror);
    if (!ends) continue;
    for (MirrorTable* table : std::exchange(parked, {})) unpark(*table, row.transaction);
  }
  any_parked_ = any_parked_ || !parked.empty();
  progress_.update([&](ApplyStatistics& statistics) { statistics.rows_replayed_singly += lane.size(); });
}

void GroupWriter::write_row(const PendingRow& row, bool is_last) {
  try {
    singly_.write(row, is_last);
  } catch (const Error& error) {
    if (recovery_of(error) != Recovery::stop) throw;
    failed_transaction_ = row.transaction;
    const bool table_fault = dynamic_cast<const UnappliableChange*>(&error) != nullptr ||
                             dynamic_cast<const ValueError*>(&error) != nullptr;
    if (!table_fault) throw error.within(describe_place(row));
    tables_.put_out_of_step(*row.mirror->source, error.within(describe_place(row)));
    failed_transaction_ = nullptr;
  }
}

void GroupWriter::unpark(MirrorTable& table, const TransactionInfo* transaction) {
  try {
    singly_.unpark(table);
  } catch (const Error& error) {
    if (recovery_of(error) != Recovery::stop) throw;
    failed_transaction_ = transaction;
    if (table.parked_conflict) throw Error(*table.parked_conflict);
    throw error.within("table " + table.source->qualified_name() +
                       (transaction != nullptr ? ", " + describe(*transaction) : ""));
  }
}

}  // namespace redomirror
