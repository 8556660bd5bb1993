#include "apply/mirror_table.h"

#include <fnmatch.h>

#include <algorithm>
#include <tuple>

#include "apply/rules/table_shape.h"
#include "oracle/dictionary/sql_tokens.h"

namespace redomirror {
namespace {

std::vector<std::uint16_t> named_key(const TableDef& table, const std::vector<std::string>& names) {
  std::vector<std::uint16_t> key;
  for (const std::string& name : names) {
    auto column = std::ranges::find(table.columns, name, &ColumnDef::name);
    if (column == table.columns.end())
      column = std::ranges::find(table.columns, dictionary::ascii_upper(name), &ColumnDef::name);
    if (column == table.columns.end() || !has_bounded_size(*column)) {
      throw UsageError("table " + table.qualified_name(),
                       "the key column " + name + " is missing, or is a LOB or LONG",
                       "name the key columns as the source spells them");
    }
    key.push_back(static_cast<std::uint16_t>(column - table.columns.begin()));
  }
  return key;
}

// Where a key is not strictly enforced, Oracle may log another one than we chose.
bool always_logs_key(const TableDef& table) {
  if (table.logging != SupplementalLogging::key) return table.logging == SupplementalLogging::all;
  return table.unenforced_keys.empty() &&
         (table.keys.size() < 2 || std::ranges::none_of(table.keys, &KeyDef::deferrable));
}

RowidPolicy rowid_policy(const TableDef& table, bool has_key, const TableRule& rule,
                         const ApplyOptions& options) {
  if (table.index_organized || !rule.keep_rowids.value_or(options.keep_rowids)) return RowidPolicy::never;
  // Dropping a partition logs no rows: they are known by their rowids alone.
  const bool needed = !has_key || !always_logs_key(table) || table.partitioned;
  return needed || rule.keep_rowids ? RowidPolicy::always : RowidPolicy::if_present;
}

}  // namespace

std::string target_owner_of(const std::string& owner, const ApplyOptions& options) {
  const auto mapped = options.owners.find(owner);
  return mapped != options.owners.end() ? mapped->second : owner;
}

bool TableRule::matches(const std::string& qualified_name) const {
  return fnmatch(pattern.c_str(), qualified_name.c_str(), FNM_NOESCAPE | FNM_CASEFOLD) == 0;
}

TableRule rule_for(const std::string& table, const ApplyOptions& options) {
  TableRule merged;
  for (const TableRule& rule : options.tables) {
    if (!rule.matches(table)) continue;
    if (merged.target_table.empty()) merged.target_table = rule.target_table;
    if (merged.key_columns.empty()) merged.key_columns = rule.key_columns;
    if (!merged.on_conflict) merged.on_conflict = rule.on_conflict;
    if (!merged.on_unfit_value) merged.on_unfit_value = rule.on_unfit_value;
    if (!merged.automatic_indexes) merged.automatic_indexes = rule.automatic_indexes;
    if (!merged.keep_rowids) merged.keep_rowids = rule.keep_rowids;
  }
  return merged;
}

TargetName target_name_of(const std::string& owner, const std::string& table, const ApplyOptions& options) {
  const std::string renamed = rule_for(owner + '.' + table, options).target_table;
  const std::size_t dot = renamed.find('.');
  if (dot != std::string::npos) return {renamed.substr(0, dot), renamed.substr(dot + 1)};
  return {target_owner_of(owner, options), renamed.empty() ? table : renamed};
}

bool is_plain_name(std::string_view name) {
  return std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

bool has_bounded_size(const ColumnDef& column) {
  return !column.stored_as_lob && column.type != ColumnType::long_text && column.type != ColumnType::long_raw;
}

// Oracle chooses alike when it decides which columns to log.
const KeyDef* declared_key(const TableDef& table) {
  const auto rank = [&](const KeyDef& key) {
    std::uint64_t bytes = 0;
    for (const std::uint16_t column : key.columns) bytes += table.columns[column].length;
    return std::tuple(!key.primary, bytes, key.columns.size());
  };
  const KeyDef* best = nullptr;
  for (const KeyDef& key : table.keys) {
    const bool usable = std::ranges::all_of(key.columns, [&](std::uint16_t index) {
      return has_bounded_size(table.columns[index]) && (key.primary || !table.columns[index].nullable);
    });
    if (usable && (best == nullptr || rank(key) < rank(*best))) best = &key;
  }
  return best;
}

std::vector<std::uint16_t> key_named_by_rule(const TableDef& table, const ApplyOptions& options) {
  return table.shape ? table.shape->named_key
                     : named_key(table, rule_for(table.qualified_name(), options).key_columns);
}

MirrorTable::MirrorTable(TablePtr definition, const ValueContextPtr& values, const ApplyOptions& options)
    : TargetName(target_name_of(definition->owner, definition->name, options)),
      source(std::move(definition)),
      decoders(shaped_decoders(values, *source)) {
  const TableRule rule = rule_for(source->qualified_name(), options);
  key = key_named_by_rule(*source, options);
  if (const KeyDef* declared = declared_key(*source); declared != nullptr && key.empty()) {
    key = declared->columns;
    key_is_deferrable = declared->deferrable;
  }
  for (std::size_t index = 0; index < source->columns.size(); ++index) {
    if (has_bounded_size(source->columns[index]) && !is_stamp(*source, static_cast<std::uint16_t>(index)))
      bounded_columns.push_back(static_cast<std::uint16_t>(index));
  }
  if (source->shape) {
    share = source->shape->share;
    end_column = source->shape->end_column;
  }
  rowids = has_scope() ? RowidPolicy::always : rowid_policy(*source, !key.empty(), rule, options);
  on_conflict = rule.on_conflict.value_or(options.on_conflict);
  on_unfit_value = rule.on_unfit_value.value_or(options.on_unfit_value);
  on_table_fault = options.on_table_fault;
  automatic_indexes = rule.automatic_indexes.value_or(options.automatic_indexes);
}

const std::string& MirrorTable::target_column(std::uint16_t index) const {
  const auto renamed = renamed_columns.find(column(index).name);
  return renamed != renamed_columns.end() ? renamed->second : column(index).name;
}

void MirrorTable::close() {
  on_target = {};
  is_open = false;
  prepared_lookups.clear();
  plans.clear();
  has_rows_without_rowid.reset();
  clear_parking();
}

}  // namespace redomirror
