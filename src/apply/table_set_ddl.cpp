// What a DDL, or a change of the filter, does to a table of the target and to its entry in the ledger.
#include <fmt/format.h>

#include <algorithm>

#include "apply/row_places.h"
#include "apply/row_removal.h"
#include "apply/rules/table_shape.h"
#include "apply/table_set.h"
#include "oracle/dictionary/sql_literals.h"

namespace redomirror {
namespace {

using EntryState = LedgerEntry::State;
using RowEffect = SchemaChange::Rows;

// A change to the values of existing rows that neither redo nor the dictionary spells out.
std::optional<std::string> untold_values(const StructureChange& change) {
  for (const std::uint16_t added : change.columns.added) {
    const ColumnDef& column = change.after->column(added);
    if (column.has_fast_default && !column.fast_default)
      return "the default of the new column " + column.name + " is not known";
  }
  for (const ColumnPair& pair : change.columns.kept) {
    const ColumnDef& column = change.after->column(pair.after);
    const ColumnDef& old = change.before->column(pair.before);
    if (column.type == ColumnType::character && old.type == ColumnType::varchar) {
      return "the column " + column.name + " became a CHAR, which pads its values";
    }
  }
  return std::nullopt;
}

std::string why_rows_are_untold(const SchemaChange& change) {
  if (!change.filter_changed)
    return "a DDL gave it rows that redo does not hold: " + dictionary::mark_literals(change.text);
  return change.before ? "columns have joined the filter, and its earlier rows lack their values"
                       : "it has joined the filter, and lacks its earlier rows";
}

}  // namespace

void TableSet::change(const SchemaChange& at_source, const TransactionInfo& transaction) {
  const ApplyProgress::Activity activity(progress_, "changing the schema",
                                         at_source.owner + "." + at_source.name);
  ran_ddl_ = ran_ddl_ || !at_source.filter_changed;
  const std::optional<SchemaChange> followed = follow_rules(at_source, &transaction);
  if (!followed) return;
  const SchemaChange& change = *followed;
  note(change);
  const StructureChange structure{&change, &transaction, nullptr, nullptr, {}, &options_};
  const TablePtr& table = change.after ? change.after : change.before;
  if (!table) {
    target_.change_structure(structure);
    return;
  }
  forget(table->object);
  if (!change.after) return change.filter_changed ? leave(table->object) : drop(structure);
  if (!table->undecodable.empty()) {
    if (ledger_.find(table->object) == nullptr || passes_over(*table) || !change.before)
      entry_of(*table).become(EntryState::undecodable, "it cannot be mirrored: " + table->undecodable);
    if (change.filter_changed && !change.before) return;
    return put_out_of_step(
        *table, TableFault{table, change.scn, "", table->undecodable, table->undecodable_remedy}.error());
  }
  try {
    change.before ? alter(structure) : create(structure);
  } catch (const UnappliableChange& error) {
    put_out_of_step(
        *table, error.within(fmt::format("table {}, DDL at SCN {}", table->qualified_name(), change.scn)));
  }
}

void TableSet::create(StructureChange change) {
  const SchemaChange& ddl = *change.source;
  if (ddl.filter_changed) return lack(*ddl.after, why_rows_are_untold(ddl));
  begin_empty(ddl.after, Adoption::if_empty, &change);
  if (ddl.rows == RowEffect::reload_required) need_reload(ddl, why_rows_are_untold(ddl));
}

void TableSet::drop(StructureChange change) {
  const TablePtr& table = change.source->before;
  const LedgerEntry* entry = ledger_.find(table->object);
  const bool is_log = target_.row_store() == nullptr;
  // Its past rows are wanted most of all now.
  if (entry != nullptr && entry->keeps_past() && still_holds(table->object)) {
    if (entry->takes_all_changes()) {
      MirrorTable kept = named(table);
      open_or_throw(kept);
      remove_rows(*target_.row_store(), kept, "1 = 1", *change.transaction, Removal::deleted);
    }
    return leave(table->object);
  }
  if (entry != nullptr && still_holds(table->object) && (is_log ? entry->is_named() : entry->is_held())) {
    MirrorTable before = named(table);
    change.before = &before;
    target_.change_structure(change);
  } else if (is_log) {
    target_.change_structure(change);
  }
  ledger_.erase(table->object);
}

void TableSet::alter(StructureChange change) {
  const SchemaChange& ddl = *change.source;
  const std::uint32_t object = ddl.after->object;
  const LedgerEntry& entry = entry_of(*ddl.after);
  if (!still_holds(object) || !entry.is_held() ||
      (!entry.takes_all_changes() && entry.digest != digest_of(*ddl.before)))
    return pass_by(change);

  // What was loaded may no longer fit, so the load starts over, and the DDL meets an empty table.
  SchemaChange emptying;
  const bool keeps_rows = ddl.rows == RowEffect::untouched && ddl.columns.empty();
  if (!keeps_rows && restart_load(object, "it was altered during its load")) {
    emptying = ddl;
    emptying.rows = RowEffect::emptied;
    change.source = &emptying;
  }
  // The target empties only whole tables.
  const bool empties_scope =
      ddl.after->shape && ddl.after->shape->has_scope() && change.source->rows == RowEffect::emptied;
  if (empties_scope) {
    emptying = ddl;
    emptying.rows = RowEffect::untouched;
    change.source = &emptying;
  }
  withdraw_schema(ddl);
  MirrorTable before = named(ddl.before);
  change.columns = compare_columns(ddl);
  rename(ddl, change.columns);
  change.before = &before;
  change.after = &define(ddl.after);
  const bool replayed = target_.change_structure(change);
  bind(*ddl.after);
  open_or_throw(*change.after);
  if (empties_scope) {
    remove_rows(*target_.row_store(), *change.after, "1 = 1", *change.transaction,
                ddl.rows == RowEffect::emptied ? Removal::deleted : Removal::replaced);
  }
  if (target_.row_store() == nullptr && !replayed && ddl.rows != RowEffect::reload_required) {
    return need_reload(
        ddl, ddl.rows == RowEffect::segments_gone
                 ? "a partition was dropped or truncated, and its messages do not tell which rows were in it"
                 : "a DDL gave its rows values or keys that their messages do not tell");
  }
  if (entry.state == EntryState::loading) return;
  // An empty table is whole, whatever it has missed.
  if (ddl.rows == RowEffect::emptied) return entry_of(*ddl.after).become(EntryState::whole);
  if (replayed) change.columns = {};
  if (!replayed || ddl.rows != RowEffect::segments_gone) follow_rows(change);
}

// Unless columns change, nothing is in the way, and SchemaQueue drops what is outdated without holding up
// apply.
void TableSet::withdraw_schema(const SchemaChange& change) {
  RowStore* store = target_.row_store();
  const LedgerEntry* entry = change.before ? ledger_.find(change.before->object) : nullptr;
  if (store == nullptr || entry == nullptr || !entry->is_held()) return;
  if (!change.after || change.after->columns == change.before->columns || !entry->share.empty()) return;
  const MirrorTable after = named(change.after);
  store->withdraw_schema(named(change.before), &after, options_);
}

// The target has no table that this DDL would fit. A load will make one.
void TableSet::pass_by(StructureChange change) {
  const SchemaChange& ddl = *change.source;
  const LedgerEntry& entry = *ledger_.find(ddl.after->object);
  const EntryState state = entry.state;
  if (target_.row_store() == nullptr) {
    // Its topic keeps the rows that it had, unless the table has lost them or moves to another.
    MirrorTable present = named(ddl.after);
    const bool is_renamed = ddl.before->name != ddl.after->name;
    if (entry.is_named() && (is_renamed || ddl.rows == RowEffect::emptied)) change.before = &present;
    if (!is_renamed) change.after = change.before;
    target_.change_structure(change);
  }
  if (state == EntryState::loading) return;
  if (ddl.rows == RowEffect::emptied && !entry.is_held()) {
    begin_empty(ddl.after, Adoption::if_empty);
    MirrorTable* table = find_known(*ddl.after);
    if (table != nullptr && table->is_open && target_.row_store() != nullptr)
      target_.row_store()->erase_where(*table, "1 = 1");  // One that was put in its place may have rows.
    if (table != nullptr && target_.row_store() == nullptr && change.before == nullptr) {
      const SchemaChange creation{.scn = ddl.scn, .after = ddl.after};
      target_.change_structure({.source = &creation, .transaction = change.transaction, .after = table});
    }
    return;
  }
  if (state == EntryState::undecodable)
    lack(*ddl.after, "it can be mirrored now, and lacks its earlier rows");
}

// Only the ledger changes: the target then follows from the names before and after.
void TableSet::rename(const SchemaChange& change, const ColumnChanges& columns) {
  LedgerEntry& entry = entry_of(*change.after);
  if (!names_.is_current(entry, *change.after)) names_.record(*change.after, names_.choose(*change.after));
  std::map<std::string, std::string> kept;
  for (const ColumnPair& pair : columns.kept) {
    const std::string& name = change.after->columns[pair.after].name;
    if (name != change.before->columns[pair.before].name) continue;
    kept[name] = entry.columns.contains(name) ? entry.columns.at(name) : name;
  }
  entry.columns = names_.choose_columns(*change.after, std::move(kept));
}

void TableSet::follow_rows(const StructureChange& change) {
  MirrorTable& table = *change.after;
  const SchemaChange& ddl = *change.source;
  const auto needs_reload = [&](const std::string& why) { need_reload(ddl, why); };
  if (ddl.rows == SchemaChange::Rows::reload_required) return needs_reload(why_rows_are_untold(ddl));
  RowStore* store = target_.row_store();
  if (store == nullptr && ddl.rows == SchemaChange::Rows::moved && table.key.empty()) {
    return needs_reload("its rows moved, and their old rowids are the keys of their messages");
  }
  if (store == nullptr || ddl.rows == SchemaChange::Rows::emptied) return;
  const bool has_rowids = table.on_target.has_rowids;
  if (ddl.rows == SchemaChange::Rows::segments_gone) {
    if (has_rowids ? !erase_gone_rows(*store, table, ddl, *change.transaction) : store->has_rows(table)) {
      return needs_reload(
          "a partition was dropped or truncated, and the target does not know which rows were in it");
    }
  } else if (ddl.rows == SchemaChange::Rows::moved && has_rowids) {
    follow_moved_rows(*store, table, ddl);
  }
  if (const auto why = untold_values(change); why && store->has_rows(table)) needs_reload(*why);
}

// The operator knows that a wider filter needs a load, so that stops no other table.
void TableSet::need_reload(const SchemaChange& change, const std::string& why) {
  if (restart_load(change.after->object, why) || passes_over(*change.after)) return;
  if (change.filter_changed || options_.loads_by_itself) {
    lack(*change.after, why);
  } else {
    put_out_of_step(*change.after, TableFault{change.after, change.scn, "", why, "reload the table"}.error());
  }
}

// One that the operator has had loaded is loaded again without being asked.
void TableSet::miss_changes(std::uint32_t object) {
  const std::string why = "a transaction that was open when it joined the filter has committed";
  const LedgerEntry* entry = ledger_.find(object);
  if (entry == nullptr || restart_load(object, why) || !entry->takes_all_changes()) return;
  LedgerEntry& edited = ledger_.edit(object);
  if (edited.loaded_at.scn != 0) edited.become(EntryState::loading);
  lack(edited, why);
}

void TableSet::overrule(const SchemaChange& at_source, const std::string& reason) {
  ran_ddl_ = true;
  awaits_overruled_ddl_ = false;
  const std::optional<SchemaChange> followed = follow_rules(at_source, nullptr);
  if (!followed) return;
  const SchemaChange& change = *followed;
  note(change);
  const TablePtr& table = change.after ? change.after : change.before;
  if (!table) return;
  forget(table->object);
  RowStore* store = target_.row_store();
  const auto exists = [&](const TargetName& name) { return store == nullptr || store->identity(name); };
  LedgerEntry& entry = entry_of(*table);
  if (change.after && !reason.empty()) withdraw_schema(change);
  if (!change.after)
    return entry.is_held() && exists(entry.target) ? leave(entry.object) : ledger_.erase(entry.object);
  if (!entry.is_held()) {
    if (!change.before && reason.empty() && adopt(table, Adoption::any))
      return entry.become(EntryState::whole);
    return lack(entry, reason.empty() ? "the SQL that replaced a DDL did not create it" : reason);
  }
  // Neither a skip nor the operator's SQL can make a table of other rules fit.
  if (!entry.takes_all_changes() && change.before && has_other_rules(entry, *change.before)) return;
  if (table->shape && !table->undecodable.empty())
    return entry.become(EntryState::out_of_step, table->undecodable);
  // Unless the replacement has renamed it, it stays where it is.
  const TargetName present = entry.target;
  if (change.before) rename(change, compare_columns(change));
  if (!exists(entry.target)) names_.record(*table, present);
  bind(*table);
  if (!reason.empty()) diverge(entry.object, change.scn, reason);
}

}  // namespace redomirror
