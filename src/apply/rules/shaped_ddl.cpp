#include "apply/rules/shaped_ddl.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/structure_change.h"
#include "oracle/dictionary/sql_literals.h"

namespace redomirror {
namespace {

std::optional<std::uint16_t> place_in(const TableDef& table, std::uint16_t source_column) {
  return table.shape ? table.shape->places[source_column] : source_column;
}

// Oracle gives the old values another meaning, or other bytes, and logs none of them.
bool is_redefined(const ColumnDef& before, const ColumnDef& after) {
  return before.type != after.type || (before.type == ColumnType::character && before.length != after.length);
}

}  // namespace

void note_former_names(const SchemaChange& change, const TableDef& before, FormerNames& names) {
  if (change.before->name != change.after->name) {
    names.note_table(change.before->qualified_name());
    names.note_table(change.after->qualified_name());
  }
  for (const ColumnChange& column : change.columns) {
    if (!column.before || (column.after && !column.renamed)) continue;
    const std::string& name = change.before->columns[*column.before].name;
    if (before.shape->named_columns.contains(name))
      names.note_column(name, column.after ? change.after->columns[*column.after].name : name);
  }
}

SchemaChange shape_change(const SchemaChange& change, TablePtr before, TablePtr after) {
  SchemaChange shaped = change;
  shaped.before = std::move(before);
  shaped.after = std::move(after);
  shaped.text = dictionary::hide_literals(change.text);
  shaped.password_masked = true;
  shaped.columns.clear();
  if (!shaped.before || !shaped.after || !shaped.before->undecodable.empty() ||
      !shaped.after->undecodable.empty())
    return shaped;
  const ColumnChanges columns = compare_columns(change);
  for (const std::uint16_t dropped : columns.dropped) {
    if (const auto place = place_in(*shaped.before, dropped)) shaped.columns.emplace_back().before = place;
  }
  for (const ColumnPair& pair : columns.kept) {
    ColumnChange column;
    column.before = place_in(*shaped.before, pair.before);
    column.after = place_in(*shaped.after, pair.after);
    if (!column.before || !column.after) continue;
    const auto listed = std::ranges::find(change.columns, pair.after, &ColumnChange::after);
    column.renamed = shaped.before->columns[*column.before].name != shaped.after->columns[*column.after].name;
    column.modified = listed != change.columns.end() && listed->modified;
    if (column.renamed || column.modified) shaped.columns.push_back(column);
  }
  for (const std::uint16_t added : columns.added) {
    if (const auto place = place_in(*shaped.after, added)) shaped.columns.emplace_back().after = place;
  }
  return shaped;
}

bool changes_rules(const SchemaChange& change, const TableDef& before, const TableDef& after) {
  if (!before.undecodable.empty() || !after.undecodable.empty()) return false;
  if (!before.shape != !after.shape || (before.shape && before.shape->settings != after.shape->settings))
    return true;
  std::vector<std::optional<std::uint16_t>> heirs(change.before->columns.size());
  for (const ColumnPair& pair : compare_columns(change).kept) {
    heirs[pair.before] = pair.after;
    const ColumnDef& old = change.before->columns[pair.before];
    const ColumnDef& column = change.after->columns[pair.after];
    const auto was = place_in(before, pair.before);
    const auto is = place_in(after, pair.after);
    if (was.has_value() != is.has_value()) return true;
    if (!is) continue;
    const std::string& mask = after.columns[*is].mask;
    if (old.mask != column.mask || before.columns[*was].mask != mask) return true;
    // A shared table's column cannot change for one source alone.
    if (is_redefined(old, column) && (!mask.empty() || !share_of(after).empty())) return true;
  }
  return before.shape &&
         !std::ranges::equal(before.shape->tested, after.shape->tested, [&](auto was, auto is) {
           return heirs[was] == is && !is_redefined(change.before->columns[was], change.after->columns[is]);
         });
}

std::string rules_text(const TableDef& table) {
  const TableDef& source = table.shape ? *table.shape->source : table;
  std::string text = table.shape ? "shaped;" + table.shape->settings : "";
  if (!table.undecodable.empty()) return text;
  for (std::size_t at = 0; at < source.columns.size(); ++at) {
    const ColumnDef& column = source.columns[at];
    const auto place = place_in(table, static_cast<std::uint16_t>(at));
    if (!place) continue;
    const ColumnDef& shown = table.columns[*place];
    if (shown.name != column.name || !shown.mask.empty())
      text += fmt::format("{} {} {};", shown.name, column.mask, shown.mask);
  }
  return text;
}

}  // namespace redomirror
