#include "mirror/barrier.h"

#include <algorithm>

namespace redomirror::mirror {
namespace {

// Order 0 is a change of the filter alone, which comes before every commit at its SCN.
Scn lowest_level_after(CommitPosition position) {
  return position.order == 0 ? position.last_whole_scn() : position.scn;
}

}  // namespace

void Barrier::start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) {
  applier_.start(database, tables, as_of);
  complete_ = std::max(complete_, as_of);
  target_at_start_ = applier_.position().value_or(as_of);
  lowest_level_ = lowest_level_after(
      std::max({complete_, target_at_start_, applier_.uneven_through().value_or(CommitPosition())}));
}

bool Barrier::begin(const TransactionInfo& transaction) {
  if (transaction.position > target_at_start_) reach(transaction.position.scn - 1);
  if (transaction.position == target_at_start_) target_at_start_ = {};
  lowest_level_ = std::max(lowest_level_, lowest_level_after(transaction.position));
  return applier_.begin(transaction);
}

void Barrier::pass_over(const SchemaChange& change) {
  if (objects_ != nullptr) objects_->note(change);
  if (on_change_) on_change_(change);
  applier_.pass_over(change);
}

void Barrier::change_schema(const SchemaChange& change) {
  if (objects_ != nullptr) objects_->note(change);
  if (on_change_) on_change_(change);
  if (change.before) watch_.disturb(change.before->object);
  applier_.change_schema(change);
}

void Barrier::table_fault(const TableFault& fault) {
  if (on_change_ && fault.reload_mends)
    on_change_({.scn = fault.scn, .after = fault.table, .rows = SchemaChange::Rows::reload_required});
  applier_.table_fault(fault);
}

void Barrier::advance(CommitPosition complete) {
  complete_ = std::max(complete_, complete);
  offer();
  lowest_level_ = std::max(lowest_level_, lowest_level_after(complete_));
  applier_.advance(complete);
}

void Barrier::offer() {
  if (complete_ >= target_at_start_) reach(complete_.last_whole_scn());
}

void Barrier::reach(Scn scn) {
  if (scn < lowest_level_) return;
  if (!applier_.is_reconciled()) {
    applier_.advance(applier_.position().value_or(CommitPosition()));
    applier_.flush();
  }
  at_level_(scn);
}

}  // namespace redomirror::mirror
