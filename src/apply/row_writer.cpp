#include "apply/row_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/lob_patcher.h"
#include "apply/row_identity.h"
#include "apply/row_text.h"
#include "apply/rules/table_shape.h"
#include "base/confidential.h"

namespace redomirror {
namespace {

constexpr const char* no_such_row = "no row of this identity";

std::string logging_remedy(const MirrorTable& table) {
  return fmt::format(
      R"(reload the table. To prevent this, run on the source: ALTER TABLE "{}"."{}" ADD SUPPLEMENTAL LOG DATA ({}) COLUMNS)",
      table.source->owner, table.source->name, table.key.empty() ? "ALL" : "PRIMARY KEY");
}

// A row with a key goes by that alone.
bool can_go_by_values(const PendingRow& row) {
  return row.mirror->key.empty() && has_columns(row.before, row.mirror->bounded_columns);
}

// Finds the target's row of the same identity, whatever its other values.
std::optional<Shape> rival_lookup(const PendingRow& row) {
  const std::optional<Lookup> lookup = direct_lookup(row);
  if (!lookup) return std::nullopt;
  Shape shape = shape_of(row, *lookup);
  // Two sources may have the same rowid.
  const TableShape* rules = row.mirror->source->shape.get();
  if (lookup == Lookup::rowid)
    std::erase_if(shape.matched,
                  [&](const Slot& slot) { return rules == nullptr || slot.column != rules->share_column; });
  return shape;
}

std::string source_values(const PendingRow& row) {
  if (row.operation != RowOperation::update) return describe_values(*row.mirror, identifying_image(row));
  return describe_values(*row.mirror, row.before) + " -> " + describe_values(*row.mirror, row.after);
}

std::string operation_name(const PendingRow& row) {
  return row.operation == RowOperation::insert   ? "insert"
         : row.operation == RowOperation::update ? "update"
                                                 : "delete";
}

// A change that looks for the row which has the values of `row`, if that is an insert.
PendingRow seen_as_update(PendingRow row) {
  if (row.operation == RowOperation::insert) {
    row.operation = RowOperation::update;
    row.before = row.after;
  }
  return row;
}

Error conflict_error(const ApplyException& conflict, ConflictPolicy policy) {
  const std::string& found = conflict.target_values;
  return {
      "",
      fmt::format("{}\n  source: {}\n  target: {}", conflict.problem, confidential(conflict.source_values),
                  found == no_such_row ? found : confidential(found)),
      policy == ConflictPolicy::overwrite
          ? "overwriting needs every column in redo, and no other row in the way: fix the row on the "
            "target and start again, or skip the transaction"
          : "fix the row on the target and start again, reload the table, skip the transaction, or set "
            "the table's "
            "conflict policy to skip or overwrite"};
}

bool has_deferrable_key(const MirrorTable& table) {
  return std::ranges::any_of(table.source->keys, &KeyDef::deferrable);
}

}  // namespace

void RowWriter::write(const PendingRow& row, bool is_last) {
  is_last_ = is_last;
  if (row.operation == RowOperation::insert && has_lob_patches(row)) {
    throw UnappliableChange("", "redo holds only part of a LOB of this new row", "reload the table");
  }
  const Outcome outcome = row.operation == RowOperation::insert
                              ? run_or_park(row, shape_of(row, Lookup::none))
                              : find_and_change(row);
  if (outcome == Outcome::no_row && row.marks.may_miss) return;
  if (outcome != Outcome::done) resolve_conflict(row, outcome);
}

void RowWriter::unpark(MirrorTable& table) {
  if (table.parked_rows == 0) return;
  try {
    runner_.run_one(unpark_batch(table));
  } catch (const DuplicateKey& error) {
    throw Error("",
                "the transaction gives a row a key that another row on the target has: " + error.problem(),
                "remove that row from the target and start again, or skip the transaction");
  }
  table.clear_parking();
}

// A savepoint is paid for only where a unique key can break, or the other tables are to go on if the target
// refuses the row.
RowWriter::Outcome RowWriter::run_guarded(Batch batch) {
  const PendingRow& row = *batch.rows.front();
  const bool can_collide = !batch.shape.in_parking && !row.mirror->on_target.unique_columns.empty() &&
                           (row.operation == RowOperation::insert || changes_unique_value(row));
  const bool guarded = can_collide || (row.mirror->on_table_fault == TableFaultPolicy::go_on &&
                                       row.operation != RowOperation::erase);
  runner_.prepare({&batch, 1});
  if (guarded) store().savepoint();
  try {
    runner_.run({&batch, 1});
  } catch (const Error& error) {
    if (!guarded || recovery_of(error) != Recovery::stop) throw;
    store().undo_to_savepoint();
    if (!can_collide || dynamic_cast<const DuplicateKey*>(&error) == nullptr) throw;
    return Outcome::duplicate;
  }
  if (guarded) store().release_savepoint();
  if (batch.affected_rows > 1) {
    throw UnappliableChange("", fmt::format("{} rows on the target have this identity", batch.affected_rows),
                            "name key columns that are unique, and reload the table");
  }
  return batch.affected_rows == 1 ? Outcome::done : Outcome::no_row;
}

RowWriter::Outcome RowWriter::run_or_park(const PendingRow& row, const Shape& shape) {
  if (!shape.in_parking && (has_null_key(row) || has_unguarded_rival(row))) return park(row, shape);
  Outcome outcome = run_guarded(batch_of(row, shape));
  if (outcome == Outcome::duplicate && drop_unenforced_keys(*row.mirror))
    outcome = run_guarded(batch_of(row, shape));
  return outcome == Outcome::duplicate && may_park(row) ? park(row, shape) : outcome;
}

// A parked insert whose rival stays can only stop the mirror. So under another policy it is parked only if
// the source is known to allow it.
bool RowWriter::may_park(const PendingRow& row) const {
  if (!row.rowid.known()) return false;
  if (row.operation != RowOperation::insert) return true;
  return !is_last_ && (row.mirror->on_conflict == ConflictPolicy::stop || has_deferrable_key(*row.mirror));
}

// A deferred primary key may be NULL until the commit.
bool RowWriter::has_null_key(const PendingRow& row) {
  const TableDef& source = *row.mirror->source;
  if (!source.unenforced_keys.empty() && nulls_primary_key(row, source.unenforced_keys.front()))
    drop_unenforced_keys(*row.mirror);
  if (source.keys.empty() || !nulls_primary_key(row, source.keys.front())) return false;
  if (source.keys.front().deferrable && row.rowid.known()) return true;
  throw UnappliableChange(
      "", "its primary key is NULL, though the dictionary shows that key as enforced",
      "make the dictionary with scripts/export-dictionary.sql, which tells how a key is enforced");
}

// Where the target would let a second row have the key, we look for the first ourselves.
bool RowWriter::has_unguarded_rival(const PendingRow& row) {
  const MirrorTable& table = *row.mirror;
  const bool takes_key = row.operation == RowOperation::insert || changes_key(row);
  if (table.key.empty() || guards_key(table) || is_last_ || !takes_key || !row.rowid.known() ||
      !has_columns(row.after, table.key)) {
    return false;
  }
  PendingRow probe = row;
  probe.operation = RowOperation::erase;
  probe.before = row.after;
  return !find(probe, shape_of(probe, Lookup::key), 1).empty();
}

// They stay for as long as no row breaks them. Dropping one would cost the table its parked rows.
bool RowWriter::drop_unenforced_keys(MirrorTable& table) {
  if (table.parked_rows > 0 || !store().drop_unenforced_keys(table)) return false;
  table.prepared_lookups.clear();
  return true;
}

RowWriter::Outcome RowWriter::find_and_change(const PendingRow& row) {
  MirrorTable& table = *row.mirror;
  if (table.parked_rows > 0 && change(row, parked_shape(shape_of(row, Lookup::none))) == Outcome::done) {
    if (row.operation == RowOperation::erase && --table.parked_rows == 0) table.clear_parking();
    return Outcome::done;
  }
  if (const std::optional<Lookup> lookup = direct_lookup(row)) {
    const Outcome outcome = change(row, shape_of(row, *lookup));
    if (outcome != Outcome::no_row || lookup == Lookup::key) return outcome;
  }
  if (can_go_by_values(row)) return change_by_values(row);
  const std::vector<KeyDef>& unenforced = table.source->unenforced_keys;
  if (!unenforced.empty() && has_columns(row.before, unenforced.front().columns))
    return change_by_unenforced_key(row);
  require_identity(row);
  return Outcome::no_row;
}

// Among rows that agree in every column any will do. If a LOB's old value is unknown, there must be just one.
RowWriter::Outcome RowWriter::change_by_values(const PendingRow& row) {
  const MirrorTable& table = *row.mirror;
  const bool has_rowids = table.on_target.has_rowids;
  const Shape shape = shape_of(row, has_rowids ? Lookup::values_without_rowid : Lookup::values);
  const std::size_t stamps =
      table.source->shape ? std::ranges::count_if(table.source->shape->columns, &TableShape::Column::is_stamp)
                          : 0;
  const bool compares_all = shape.matched.size() + stamps == table.source->columns.size();
  if (!compares_all && find(row, shape, 2).size() > 1) {
    throw UnappliableChange(
        "", "several rows on the target agree with this one in all that redo tells, and may differ in a LOB",
        "reload the table with its source rowids, or name its key columns");
  }
  const Outcome outcome = change(row, shape);
  return outcome == Outcome::no_row && has_rowids && compares_all ? change(row, shape_of(row, Lookup::values))
                                                                  : outcome;
}

// The row is among those that have no rowid, so if just one of them agrees with redo, that is the one.
RowWriter::Outcome RowWriter::change_by_unenforced_key(const PendingRow& row) {
  const Shape shape = shape_of(row, Lookup::unenforced_key);
  if (find(row, shape, 2).size() > 1) {
    throw UnappliableChange("",
                            "the source does not enforce the key, and several rows on the target agree with "
                            "this one in all that redo tells",
                            logging_remedy(*row.mirror));
  }
  return change(row, shape);
}

// The row was not found by its rowid. That is a conflict only if it cannot be among the rows that have none.
void RowWriter::require_identity(const PendingRow& row) {
  MirrorTable& table = *row.mirror;
  if (has_usable_rowid(row)) {
    if (!table.has_rows_without_rowid) table.has_rows_without_rowid = store().has_rows_without_rowid(table);
    if (table.has_rows_without_rowid == false) return;
  }
  throw UnappliableChange("",
                          fmt::format("redo does not hold the columns that identify the row of this {}, and "
                                      "the target does not know the row by its rowid",
                                      operation_name(row)),
                          logging_remedy(table));
}

RowWriter::Outcome RowWriter::change(const PendingRow& row, const Shape& shape) {
  if (has_lob_patches(row)) return patch_and_change(row, shape);
  if (shape.action == RowAction::update && shape.assigned.empty()) {
    return find(row, shape, 1).empty() ? Outcome::no_row : Outcome::done;
  }
  return run_or_park(row, shape);
}

// The row that holds the key may yet give it up within this transaction.
RowWriter::Outcome RowWriter::park(const PendingRow& row, const Shape& shape) {
  MirrorTable& table = *row.mirror;
  if (row.operation != RowOperation::insert) {
    if (runner_.run_one(batch_of(row, park_shape(shape))) == 0) return Outcome::no_row;
    runner_.run_one(batch_of(row, erase_shape(shape)));
  } else if (!table.parked_conflict && !has_deferrable_key(table)) {
    std::optional<Shape> rival;
    table.parked_conflict =
        conflict_error(describe_conflict(row, Outcome::duplicate, rival), table.on_conflict)
            .within(describe_place(row));
  }
  runner_.run_one(batch_of(row, parked_shape(shape)));
  ++table.parked_rows;
  return Outcome::done;
}

RowWriter::Outcome RowWriter::patch_and_change(const PendingRow& row, const Shape& shape) {
  if (find(row, shape, 1).empty()) return Outcome::no_row;
  std::vector<ColumnValue> after(row.after.begin(), row.after.end());
  std::vector<std::shared_ptr<const LobValue>> whole_values;
  for (ColumnValue& value : after) {
    if (!value.is_lob || value.lob().form != LobValue::Form::patches) continue;
    whole_values.push_back(
        patch_lob(row.mirror->decoders[value.column], value.lob(), [&](const auto& take_piece) {
          if (store().read_lob(batch_of(row, shape), value.column, take_piece)) return;
          throw UnappliableChange("column " + row.mirror->column(value.column).name,
                                  "the source changed part of a LOB that is NULL on the target",
                                  "reload the table");
        }));
    value.data = whole_values.back().get();
  }
  PendingRow patched = row;
  patched.after = after;
  Shape patched_shape = shape;
  patched_shape.assigned = shape_of(patched, Lookup::none).assigned;
  return change(patched, patched_shape);
}

std::vector<RowStore::TextRow> RowWriter::find(const PendingRow& row, const Shape& shape, std::size_t limit) {
  const Batch probe = batch_of(row, shape);
  runner_.prepare({&probe, 1});
  return store().find(probe, limit);
}

// Sets `rival` to the lookup of the target's row of that identity, if there is such a row.
ApplyException RowWriter::describe_conflict(const PendingRow& row, Outcome outcome,
                                            std::optional<Shape>& rival) {
  const MirrorTable& table = *row.mirror;
  const PendingRow as_update = seen_as_update(row);
  rival = rival_lookup(as_update);
  const auto found = rival ? find(as_update, *rival, 1) : std::vector<RowStore::TextRow>{};
  if (found.empty()) rival.reset();
  return {.position = row.transaction->position,
          .xid = row.transaction->xid,
          .table = table.source->qualified_name(),
          .problem = "the " + operation_name(row) +
                     (outcome == Outcome::duplicate ? " collides with a row" : " finds no such row") +
                     " on the target",
          .action = table.on_conflict == ConflictPolicy::skip ? "skipped" : "overwritten",
          .row_key = show_confidential(describe_identity(row)),
          .source_values = source_values(row),
          .target_values = found.empty() ? no_such_row : describe_values(table, found.front())};
}

void RowWriter::resolve_conflict(const PendingRow& row, Outcome outcome) {
  const ConflictPolicy policy = row.mirror->on_conflict;
  std::optional<Shape> rival;
  const ApplyException conflict = describe_conflict(row, outcome, rival);
  if (policy == ConflictPolicy::stop ||
      (policy == ConflictPolicy::overwrite && !overwrite(row, seen_as_update(row), rival))) {
    const TableDef& table = *row.mirror->source;
    progress_.update([&](ApplyStatistics& statistics) {
      statistics.table_at_fault = {table.object, table.owner, table.name, LedgerEntry::State::diverged,
                                   "a conflict shows that it differs from the source"};
    });
    throw conflict_error(conflict, policy);
  }
  const ApplyProgress::Activity activity(progress_, "writing");
  target_.record_exception(conflict);
  progress_.count_conflict(*row.mirror->source);
  tables_.diverge(row.mirror->source->object, conflict.position.scn,
                  "it had conflicts: see the exceptions table");
}

// Leaves the row as the source has it, if redo tells enough for that.
bool RowWriter::overwrite(const PendingRow& row, const PendingRow& as_update,
                          const std::optional<Shape>& rival) {
  if (rival) {
    Shape shape = *rival;
    shape.stores_rowid = row.mirror->on_target.has_rowids && row.operation != RowOperation::erase;
    return change(as_update, shape) == Outcome::done;
  }
  if (row.operation != RowOperation::update) return row.operation == RowOperation::erase;
  if (row.after.size() != row.mirror->source->columns.size() || has_lob_patches(row)) return false;
  PendingRow insert = row;
  insert.operation = RowOperation::insert;
  return run_guarded(batch_of(insert, shape_of(insert, Lookup::none))) == Outcome::done;
}

}  // namespace redomirror
