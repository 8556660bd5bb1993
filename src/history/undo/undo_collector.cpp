#include "history/undo/undo_collector.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/confidential.h"
#include "history/found_rows.h"
#include "history/span.h"
#include "oracle/lobs/lob_text.h"
#include "transactions/origins.h"

namespace redomirror::history {
namespace {

constexpr std::size_t most_missing_notes = 1000;

// False if redo does not give it whole, or it has no text.
bool add_text(const TableVersion& version, const ColumnValue& value, TextValues& values) {
  const ColumnDecoder& decoder = version.table.decoders[value.column];
  std::optional<std::string> text;
  try {
    if (value.is_lob) {
      const LobValue& lob = value.lob();
      if (lob.form != LobValue::Form::whole || lob.content->size() > largest_undone_value) return false;
      text.emplace();
      read_lob_text(decoder, lob, *lob.content, [&](std::string_view piece) { *text += piece; });
    } else if (!value.is_null()) {
      ByteBuffer scratch;
      text = decoder.text(value.bytes(), scratch);
      const TimeZone* region = decoder.kind() == ValueKind::zoned ? decoder.region(value.bytes()) : nullptr;
      if (region != nullptr) *text += region_separator + region->name();
    }
  } catch (const ValueError&) {
    return false;
  }
  values[version.ids[value.column]] = std::move(text);
  return true;
}

UndoStep step_of(const TableVersion& version, const RowChange& row) {
  UndoStep step{.operation = row.operation, .rowid = row.rowid};
  const auto add_old = [&](std::uint16_t column) {
    const ColumnValue* old = find_column(row.before, column);
    if (old == nullptr || !add_text(version, *old, step.before)) step.lacking.push_back(version.ids[column]);
  };
  for (const ColumnValue& value : row.after) {
    add_text(version, value, step.after);
    if (row.operation != RowOperation::update) continue;
    const ColumnValue* old = find_column(row.before, value.column);
    if (old == nullptr || old->is_lob || value.is_lob || !same_bytes(old->bytes(), value.bytes()))
      add_old(value.column);
  }
  for (std::size_t column = 0; row.operation == RowOperation::erase && column < version.ids.size(); ++column)
    add_old(static_cast<std::uint16_t>(column));
  return step;
}

UndoLog::Mark mark_of(const std::string& text) {
  return static_cast<UndoLog::Mark>(std::hash<std::string>()(text));
}

// The tables of a cluster share their rowids.
UndoLog::Mark rowid_mark(const TableVersion& version, const RowId& rowid) {
  return mark_of(fmt::format("{}{}", to_string(rowid), version.table.source->object));
}

// Nothing if a column is unknown, or all are NULL.
std::optional<UndoLog::Mark> key_mark(const TableVersion& version, const std::vector<std::uint16_t>& key,
                                      const TextValues& values) {
  std::string text = std::to_string(version.table.source->object);
  bool has_value = false;
  for (const std::uint16_t column : key) {
    const auto value = values.find(version.ids[column]);
    if (value == values.end()) return std::nullopt;
    if (!value->second) continue;
    has_value = true;
    text += fmt::format(" {} {} {}", value->first, value->second->size(), *value->second);
  }
  return has_value ? std::optional(mark_of(text)) : std::nullopt;
}

std::string name_of_row(const TableVersion& version, const RowId& rowid, const TextValues& values) {
  std::vector<std::string> parts;
  for (const std::uint16_t column : version.table.key) {
    const auto value = values.find(version.ids[column]);
    if (value == values.end()) break;
    parts.push_back(version.table.column(column).name + '=' + shortened(value->second.value_or("NULL"), 100));
  }
  if (parts.empty() || parts.size() < version.table.key.size())
    parts = {rowid.known() ? "ROWID=" + to_string(rowid) : "a row"};
  return printable(version.table.source->qualified_name() + ' ' + join_sql(parts));
}

}  // namespace

UndoCollector::UndoCollector(const Selection& selection, const std::vector<TextRule>& text_rules,
                             OldRows* old_rows, const Path& folder)
    : selection_(selection),
      matcher_(selection, text_rules),
      old_rows_(old_rows),
      log_(folder / "undo.db"),
      values_(std::make_shared<ValueContext>(DatabaseInfo(), text_rules)) {}

void UndoCollector::start(const DatabaseInfo& database, std::span<const TablePtr>, CommitPosition) {
  matcher_.start(database);
  values_ = std::make_shared<ValueContext>(database, values_->text_rules);
}

bool UndoCollector::begin(const TransactionInfo& transaction) {
  transaction_ = transaction;
  logged_as_ = 0;
  is_in_cascade_ = false;
  just_deleted_.reset();
  const bool may_be_chosen = matcher_.begin(transaction);
  if (selection_.xids.contains(transaction.xid)) {
    if (!transaction.begin_seen) {
      throw Error("transaction " + to_string(transaction.xid), "its first changes are no longer kept",
                  "take it back from the archives, with `redomirror mine --format undo`");
    }
    met_.insert(transaction.xid);
  }
  return may_be_chosen || !tables_.empty();
}

std::string UndoCollector::by_this_transaction() const {
  return fmt::format("transaction {} of {}, committed at SCN {}", to_string(transaction_.xid),
                     transaction_.user().empty() ? "an unknown user" : transaction_.user(),
                     transaction_.position.scn);
}

void UndoCollector::note_missing(const std::string& sentence) {
  std::string shown =
      missing_.size() < most_missing_notes ? printable(show_confidential(sentence)) : "and more";
  if (std::ranges::count(missing_, shown) == 0) missing_.push_back(std::move(shown));
}

TableVersion& UndoCollector::add_version(const TablePtr& definition) {
  TableVersion& version = versions_.emplace_back(definition, values_);
  version.number = versions_.size() - 1;
  return version;
}

UndoTable& UndoCollector::table_for(const TableDef& definition) {
  UndoTable& table = tables_[definition.object];
  if (table.newest != nullptr) return table;
  TableVersion& version = add_version(definition.shared_from_this());
  while (version.ids.size() < definition.columns.size()) version.ids.push_back(table.next_id++);
  table.newest = &version;
  return table;
}

void UndoCollector::follow(UndoTable& table, const SchemaChange& change) {
  const TableVersion& old = *table.newest;
  const std::vector<ColumnDef>& old_columns = old.table.source->columns;
  TableVersion& version = add_version(change.after);
  for (std::size_t index = 0; index < change.after->columns.size(); ++index) {
    const auto told =
        std::ranges::find(change.columns, std::optional<std::uint16_t>(index), &ColumnChange::after);
    const auto same_name =
        std::ranges::find(old_columns, change.after->columns[index].name, &ColumnDef::name);
    const std::size_t was = told != change.columns.end()
                                ? told->before.value_or(UINT16_MAX)
                                : static_cast<std::size_t>(same_name - old_columns.begin());
    version.ids.push_back(was < old.ids.size() ? old.ids[was] : table.next_id++);
  }
  table.newest = &version;
  table.recreated = false;  // It has come back from the recycle bin.
  if (change.rows == SchemaChange::Rows::moved) table.moved_at = transaction_.position.scn;
}

void UndoCollector::change_schema(const SchemaChange& change) {
  const bool is_chosen = matcher_.takes(change) && is_listed(change);
  if (is_chosen && removes_rows(change)) {
    take_removed_rows(change);
  } else if (is_chosen) {
    note_missing("this DDL is not taken back: " + shortened(change.text));
  }
  if (!change.before && !change.after) return;
  const auto known = tables_.find((change.after ? change.after : change.before)->object);
  if (known == tables_.end()) return;
  const bool loses_track = !change.before || !change.after || removes_rows(change) ||
                           (change.rows == SchemaChange::Rows::reload_required && !change.filter_changed);
  if (loses_track && !(is_chosen && removes_rows(change))) {
    const bool in_part = change.rows == SchemaChange::Rows::segments_gone && known->second.moved_at == 0;
    log_.block_table(
        known->first, in_part ? change.gone_data_objects : std::vector<std::uint32_t>(),
        change.filter_changed
            ? "its table was out of the agent's filter for a while; `redomirror mine` reads the archives"
            : "the rows of its table were removed or replaced by " + by_this_transaction());
  }
  if (change.after) follow(known->second, change);
}

void UndoCollector::take_removed_rows(const SchemaChange& change) {
  UndoTable& table = table_for(*change.before);
  const TableVersion& version = *table.newest;
  const std::string name = change.before->qualified_name();
  const bool in_part = change.after && change.rows == SchemaChange::Rows::segments_gone;
  const auto take = [&](RowId rowid, TextValues values) {
    if (in_part && !rowid.known())
      throw Error("", "a restore does not tell which partition each row was in", "");
    if (in_part && std::ranges::count(change.gone_data_objects, rowid.data_object) == 0) return;
    UndoStep step{.operation = RowOperation::erase, .rowid = rowid};
    for (std::uint32_t column = 0; column < version.ids.size(); ++column) {
      const auto value = values.find(column);
      if (value == values.end()) {
        step.lacking.push_back(version.ids[column]);
      } else {
        step.before[version.ids[column]] = std::move(value->second);
      }
    }
    take_chosen(table, std::move(step));
  };
  try {
    if (old_rows_ == nullptr)
      throw Error("", "`redomirror undo` on the server takes them from a restore", "");
    if (const auto start = old_rows_->read_all(version.table, transaction_.position.scn, take))
      note_missing(
          fmt::format("any rows that {} had before SCN {}, since there is no snapshot to restore them from",
                      name, *start));
    just_deleted_.reset();
  } catch (const Error& error) {
    note_missing(fmt::format("the rows that {} removed from {}, which redo does not hold: {}",
                             by_this_transaction(), name, error.problem()));
    log_.block_table(change.before->object, {}, "its table's rows cannot be restored");
    return;
  }
  table.recreated = !change.after;
  if (table.recreated)
    note_missing(fmt::format(
        "the indexes, grants and other parts of {}, which is made again with its columns and key alone",
        name));
  if (change.action == DdlAction::drop_partition)
    note_missing(fmt::format("the dropped partition of {}: its rows go where the table puts them now", name));
}

void UndoCollector::change_rows(std::span<const RowChange> rows) {
  for (const RowChange& row : rows) {
    if (matcher_.takes(row)) {
      const UndoTable& table = table_for(*row.table);
      take_chosen(table, step_of(*table.newest, row));
    } else if (const auto table = tables_.find(row.table->object); table != tables_.end()) {
      take_other(table->second, row);
    }
  }
}

std::optional<UndoLog::RowNumber> UndoCollector::find_row(const UndoTable& table, const RowId& rowid,
                                                          const TextValues& before) {
  if (rowid.known()) {
    const auto row = log_.living_row_at(rowid_mark(*table.newest, rowid));
    if (row || table.moved_at == 0) return row;
  }
  const auto key = key_mark(*table.newest, table.newest->table.key, before);
  return key ? log_.living_row_at(*key) : std::nullopt;
}

void UndoCollector::take_chosen(const UndoTable& table, UndoStep step) {
  const TableVersion& version = *table.newest;
  const TableDef& definition = *version.table.source;
  const bool inserts = step.operation == RowOperation::insert;
  if (logged_as_ == 0)
    logged_as_ = log_.add_transaction(by_this_transaction() + ", " + iso_time(transaction_.commit_time));
  step.transaction = logged_as_;
  step.scn = transaction_.position.scn;
  step.version = version.number;
  // Oracle deletes a parent before it deletes its children, or sets their references to NULL.
  const bool may_cascade =
      step.operation == RowOperation::erase ||
      (!inserts && std::ranges::any_of(definition.foreign_keys, &ForeignKeyDef::acts_on_delete));
  if (!std::exchange(is_in_cascade_, may_cascade) || !may_cascade) ++group_;
  step.group = group_;

  TextValues before;
  if (!inserts) {
    before = step.before;
    before.insert(step.after.begin(), step.after.end());
  }
  std::optional<UndoLog::RowNumber> row = inserts ? std::nullopt : find_row(table, step.rowid, before);
  if (!row) {
    row = log_.add_row(definition.object, step.rowid.data_object,
                       name_of_row(version, step.rowid, inserts ? step.after : before), inserts);
  }
  log_.add_step(*row, step);
  for (const KeyDef& key : definition.keys) {
    const auto given_up = key_mark(version, key.columns, before);
    const auto taken = key_mark(version, key.columns, step.after);
    if (given_up && given_up != taken) log_.tie(*given_up, *row, true);
    if (taken && given_up != taken) log_.tie(*taken, *row, false);
  }
  // An update that moves a row to another partition, or to another place in its index, is logged so.
  const bool rows_can_move =
      definition.partitioned || definition.index_organized || definition.cluster_key_columns > 0;
  if (const auto deleted = std::exchange(just_deleted_, std::nullopt);
      inserts && rows_can_move && deleted && deleted->first == definition.object) {
    for (const UndoLog::RowNumber half : {deleted->second, *row})
      log_.tie(mark_of(std::to_string(*row)), half, false);
  }
  if (step.operation == RowOperation::erase) {
    just_deleted_.emplace(definition.object, *row);
    return log_.end_life(*row);
  }
  if (step.rowid.known()) log_.place(rowid_mark(version, step.rowid), *row);
  if (const auto key = key_mark(version, version.table.key, step.after)) log_.place(*key, *row);
}

void UndoCollector::take_other(const UndoTable& table, const RowChange& row) {
  const TableVersion& version = *table.newest;
  const std::vector<KeyDef>& keys = version.table.source->keys;
  TextValues before;
  TextValues after;
  for (const KeyDef& key : keys) {
    for (const std::uint16_t column : key.columns) {
      if (const ColumnValue* value = find_column(row.before, column)) add_text(version, *value, before);
      if (const ColumnValue* value = find_column(row.after, column)) add_text(version, *value, after);
    }
  }
  if (const auto changed =
          row.operation == RowOperation::insert ? std::nullopt : find_row(table, row.rowid, before)) {
    const bool deletes = row.operation == RowOperation::erase;
    log_.block(*changed,
               (deletes ? "it was deleted by " : "it was changed again by ") + by_this_transaction());
    if (deletes) log_.end_life(*changed);
  }
  for (const KeyDef& key : keys) {
    const auto taken = key_mark(version, key.columns, after);
    if (taken && taken != key_mark(version, key.columns, before))
      log_.block_those_that_gave_up(
          *taken, [&] { return "another row was given its key by " + by_this_transaction(); });
  }
}

void UndoCollector::table_fault(const TableFault& fault) {
  const bool is_chosen = matcher_.takes(fault);
  if (!is_chosen && (!transaction_.begin_seen || !tables_.contains(fault.table->object))) return;
  note_missing(fmt::format("what {} did to {} is not known: {}", by_this_transaction(),
                           fault.table->qualified_name(), fault.problem));
  log_.block_table(fault.table->object, {}, "redo of its table was not understood");
}

}  // namespace redomirror::history
