#include "mirror/table_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/row_identity.h"
#include "apply/row_removal.h"

namespace redomirror::mirror {

TableWriter::TableWriter(TableSet& tables, const TablePtr& table, Scn scn, bool defer_keys)
    : tables_(tables),
      target_(tables.target()),
      definition_(tables.shaped(table)),
      table_(tables.named(definition_)) {
  tables.forget(table->object);  // What apply has prepared for it would not outlast this.
  transaction_.position = CommitPosition::through(scn);
  if (defer_keys && target_.row_store() != nullptr) hide_keys();
  target_.allow_early_commits();
  target_.open_table(table_);
  if (RowStore* store = target_.row_store()) store->drop_unenforced_keys(table_);
}

// Whether the table keeps rowids has been decided with the keys in view.
void TableWriter::hide_keys() {
  auto bare = std::make_shared<TableDef>(*definition_);
  bare->keys.clear();
  table_.source = std::move(bare);
}

bool TableWriter::has_rows() {
  return target_.row_store() != nullptr && target_.row_store()->has_rows(table_);
}

void TableWriter::require_empty() {
  if (!has_rows()) return;
  throw Error(place(), "it has rows, and a baseline needs empty tables",
              "empty it and run `redomirror resume`; for a restored copy, set start_scn instead of baseline");
}

void TableWriter::remove(const std::string& condition) {
  remove_rows(*target_.row_store(), table_, condition, transaction_, Removal::replaced);
}

void TableWriter::empty() {
  if (table_.has_scope()) return remove("1 = 1");
  restructure(&table_, SchemaChange::Rows::emptied);
  target_.open_table(table_);
}

void TableWriter::add_keys() {
  if (table_.on_target.unique_columns.empty()) add_missing_keys();
}

void TableWriter::add_missing_keys() {
  if (target_.row_store() == nullptr || definition_->keys.empty()) return;
  hide_keys();
  MirrorTable keyed = tables_.named(definition_);
  const ApplyProgress::Activity activity(tables_.progress(), "building an index",
                                         definition_->qualified_name());
  restructure(&keyed, SchemaChange::Rows::untouched);
  table_.source = definition_;
  target_.open_table(table_);
}

void TableWriter::drop() { restructure(nullptr, SchemaChange::Rows::untouched); }

void TableWriter::restructure(MirrorTable* after, SchemaChange::Rows rows) {
  SchemaChange change;
  change.scn = transaction_.position.scn;
  change.object_kind = "table";
  change.object = definition_->object;
  change.owner = definition_->owner;
  change.name = definition_->name;
  change.before = table_.source;
  if (after != nullptr) change.after = after->source;
  change.rows = rows;
  if (rows == SchemaChange::Rows::emptied) change.action = DdlAction::truncate;
  table_.close();
  target_.change_structure(
      {&change, &transaction_, &table_, after, after != nullptr ? compare_columns(change) : ColumnChanges()});
}

void TableWriter::insert(std::span<const RowChange> rows) {
  const bool has_lobs = std::ranges::any_of(definition_->columns, &ColumnDef::stored_as_lob);
  rows_.clear();
  for (const RowChange& row : shaped(rows)) {
    rows_.push_back(pending(row));
    rows_.back().scn = transaction_.position.scn;
  }
  std::vector<Batch> batches;
  Shape shape;
  for (const PendingRow& row : rows_) {
    // Only the size of a LOB can give an insert another shape.
    if (batches.empty() || has_lobs) {
      fill_shape(row, Lookup::none, shape);
      if (batches.empty() || batches.back().shape != shape)
        batches.push_back({.table = &table_, .shape = shape, .independent = true});
    }
    batches.back().rows.push_back(&row);
  }
  const ApplyProgress::Activity activity(tables_.progress(), "writing", definition_->qualified_name());
  target_.run(batches);
  for (const Batch& batch : batches) {
    if (target_.row_store() == nullptr || batch.affected_rows == batch.rows.size()) continue;
    throw Error(place(), fmt::format("it took {} of {} rows", batch.affected_rows, batch.rows.size()),
                "remove the rule or trigger that drops rows");
  }
}

}  // namespace redomirror::mirror
