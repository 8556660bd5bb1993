#include "targets/sql/table_structure.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/log.h"
#include "targets/sql/column_conversion.h"
#include "targets/sql/shared_table.h"

namespace redomirror {
namespace {

using NameSet = std::set<std::string>;

NameSet indexed_names(const ExistingIndex& index) { return {index.columns.begin(), index.columns.end()}; }

bool is_value_index(const ExistingIndex& index) {
  return index.name.starts_with("_rm_") && index.name.ends_with("_values");
}

void create_sql_table(SqlSession& session, const MirrorTable& table) {
  const Dialect& dialect = session.dialect();
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < table.source->columns.size(); ++index) {
    const auto column = static_cast<std::uint16_t>(index);
    const bool not_null = dialect.declares_not_null() && !table.column(column).nullable;
    std::vector<std::string> words{dialect.column_name(table, column), dialect.column_type(table, column),
                                   not_null ? "NOT NULL" : ""};
    std::erase(words, "");
    parts.push_back(join_sql(words, " "));
  }
  std::vector<const KeyDef*> later_keys;
  for (const KeyDef& key : table.source->keys) {
    if (key.primary && key.columns.size() <= most_index_columns) {
      parts.push_back("PRIMARY KEY (" + dialect.column_names(table, key.columns) + ")");
    } else {
      later_keys.push_back(&key);
    }
  }
  session.make_room_for_columns(table,
                                table.source->columns.size() + (table.rowids == RowidPolicy::always ? 1 : 0));
  session.create_schema(&table);
  session.define(fmt::format("CREATE TABLE {} ({})", dialect.table_name(table), join_sql(parts)));
  for (const KeyDef* key : later_keys) session.add_key(table, *key);
}

void require_fit(const SqlSession& session, const MirrorTable& table, const ExistingTable& existing) {
  const Dialect& dialect = session.dialect();
  const std::string where = session.description() + ", table " + dialect.table_name(table);
  if (!existing.side_effect.empty()) {
    throw TargetError(
        Recovery::stop, where, existing.side_effect + " would repeat effects that the redo holds already",
        existing.side_effect_fires_on_replicas
            ? "disable it, or enable it without ALWAYS or REPLICA, which make it fire although the mirror "
              "switches triggers off"
            : "disable it, or give our user the right to switch triggers off: see docs/targets.md");
  }
  for (std::size_t column = 0; column < table.source->columns.size(); ++column) {
    const std::string name = dialect.column_identifier(table, static_cast<std::uint16_t>(column));
    const ExistingColumn* present = existing.column(name);
    if (present == nullptr) throw missing_column(where, quote_name(name));
    if (!present->generated) continue;
    throw UnappliableChange(
        where, "its column " + quote_name(name) + " is generated, so it cannot take the source's values",
        "make it an ordinary column, or exclude it from the mirror to have the target compute it");
  }
}

ExistingTable inspect_existing(SqlSession& session, const MirrorTable& table) {
  std::optional<ExistingTable> existing = session.inspect(table);
  if (!existing)
    throw Error(session.description(), "the table " + session.dialect().table_name(table) + " vanished",
                "start again");
  return std::move(*existing);
}

void drop_sql_index(SqlSession& session, const MirrorTable& table, const ExistingIndex& index) {
  index.is_constraint ? session.drop_constraint(table, index)
                      : session.define(session.dialect().drop_index(table, index.name));
}

void clear_column(SqlSession& session, const MirrorTable& table, const ExistingColumn& column) {
  const Dialect& dialect = session.dialect();
  const std::string name = quote_name(column.name);
  if (column.generated) return;
  if (dialect.declares_not_null()) session.define(dialect.set_nullable(table, name, true));
  session.execute(
      fmt::format("UPDATE {0} SET {1} = NULL WHERE {1} IS NOT NULL", dialect.table_name(table), name));
}

// One ALTER TABLE of the source, after any rename of the table itself.
class Alteration {
 public:
  Alteration(SqlSession& session, const StructureChange& change)
      : session_(session),
        dialect_(session.dialect()),
        before_(*change.before),
        after_(*change.after),
        columns_(change.columns),
        existing_(inspect_existing(session, after_)) {}

  void run(const SchemaChange& source, bool adds_keys) {
    for (const ColumnPair& pair : columns_.kept) {
      if (!exists(before_, pair.before) && !exists(after_, pair.after))
        throw missing_column(session_.description() + ", table " + dialect_.table_name(after_),
                             dialect_.column_name(before_, pair.before));
    }
    if (source.rows == SchemaChange::Rows::emptied) empty_table();
    drop_indexes();
    for (const std::uint16_t column : columns_.dropped) {
      if (!exists(before_, column)) continue;
      const std::string name = dialect_.column_name(before_, column);
      // A column that only left the filter stays, for the views that may use it.
      source.filter_changed
          ? clear_column(session_, after_, *existing_.column(dialect_.column_identifier(before_, column)))
          : session_.define_all(dialect_.drop_column(after_, name, existing_.has_rowids));
    }
    for (const ColumnPair& pair : columns_.kept) redefine_column(pair);
    add_columns();
    for (const ColumnPair& pair : columns_.kept) {
      const bool nullable = after_.column(pair.after).nullable;
      if (before_.column(pair.before).nullable != nullable)
        set_nullable(dialect_.column_name(after_, pair.after), nullable);
    }
    if (!adds_keys) return;
    for (const KeyDef& key : after_.source->keys) {
      const auto is_same = [&](const KeyDef& old) { return same_key(old, key); };
      // A column that has joined the filter has no values until the table is loaded, which builds its keys.
      if (source.filter_changed &&
          std::ranges::find_first_of(key.columns, columns_.added) != key.columns.end())
        continue;
      if (std::ranges::none_of(before_.source->keys, is_same) && !has_constraint(key))
        session_.add_key(after_, key);
    }
  }

  // After run(): why the rows that were there may now differ from the source's; empty if they cannot.
  const std::string& unconverted() const { return unconverted_; }

 private:
  void alter(const std::string& clause) {
    session_.define("ALTER TABLE " + dialect_.table_name(after_) + " " + clause);
  }

  bool exists(const MirrorTable& table, std::uint16_t column) const {
    return existing_.column(dialect_.column_identifier(table, column)) != nullptr;
  }

  bool same_key(const KeyDef& old, const KeyDef& key) const {
    return old.primary == key.primary &&
           std::ranges::equal(old.columns, key.columns, [&](std::uint16_t before, std::uint16_t after) {
             return std::ranges::any_of(columns_.kept, [&](const ColumnPair& pair) {
               return pair.before == before && pair.after == after;
             });
           });
  }

  bool has_constraint(const KeyDef& key) const {
    return std::ranges::any_of(existing_.indexes, [&](const ExistingIndex& index) {
      const bool stands_for_key =
          index.of_digests ? index.unique : index.is_constraint && index.primary == key.primary;
      return stands_for_key && !is_obsolete(index) &&
             indexed_names(index) == target_names(dialect_, after_, key.columns);
    });
  }

  void empty_table() {
    if (existing_.has_rowids && !dialect_.has_rowid_column(after_))
      session_.execute("DELETE FROM " + dialect_.rowid_table(after_));
    session_.execute(existing_.refuses_truncate ? "DELETE FROM " + dialect_.table_name(after_)
                                                : dialect_.truncate(after_));
  }

  bool is_obsolete(const ExistingIndex& index) const {
    // These are built again at the next lookup.
    if (index.name.starts_with(helper_name(before_, "unenforced")))
      return before_.source->unenforced_keys != after_.source->unenforced_keys;
    if (is_value_index(index)) return before_.source->columns != after_.source->columns;
    const NameSet dropped = target_names(dialect_, before_, columns_.dropped);
    if (std::ranges::any_of(index.columns, [&](const std::string& name) { return dropped.contains(name); }))
      return true;
    const auto leaves = [&](const std::vector<KeyDef>& before, const std::vector<KeyDef>& after) {
      return std::ranges::any_of(before, [&](const KeyDef& old) {
        const auto is_same = [&](const KeyDef& key) { return same_key(old, key); };
        return target_names(dialect_, before_, old.columns) == indexed_names(index) &&
               std::ranges::none_of(after, is_same);
      });
    };
    return index.unique && (leaves(before_.source->keys, after_.source->keys) ||
                            leaves(before_.source->unenforced_keys, after_.source->unenforced_keys));
  }

  void drop_indexes() {
    for (const ExistingIndex& index : existing_.indexes) {
      if (is_obsolete(index)) drop_sql_index(session_, after_, index);
    }
  }

  void redefine_column(const ColumnPair& pair) {
    const std::string old_name = dialect_.column_name(before_, pair.before);
    const std::string name = dialect_.column_name(after_, pair.after);
    if (old_name != name && exists(before_, pair.before)) alter("RENAME COLUMN " + old_name + " TO " + name);
    const ExistingColumn* present = existing_.column(dialect_.column_identifier(before_, pair.before));
    if (present == nullptr) present = existing_.column(dialect_.column_identifier(after_, pair.after));
    if (auto why = convert_column(session_, before_, after_, pair, present->type))
      unconverted_ = std::move(*why);
  }

  void add_columns() {
    const auto is_missing = [&](std::uint16_t added) { return !exists(after_, added); };
    if (const auto missing = std::ranges::count_if(columns_.added, is_missing); missing > 0)
      session_.make_room_for_columns(after_, static_cast<std::size_t>(missing));
    for (const std::uint16_t added : columns_.added) {
      if (!exists(after_, added))
        alter("ADD " + dialect_.column_name(after_, added) + " " + dialect_.column_type(after_, added));
    }
    if (const std::vector<ColumnValue> defaults = defaults_of(after_, columns_.added); !defaults.empty()) {
      open_sql_table(session_, after_);
      assign_where(session_, after_, defaults, {.action = RowAction::update});
    }
    for (const std::uint16_t added : columns_.added) {
      const ColumnDef& column = after_.column(added);
      if (column.nullable || !dialect_.declares_not_null()) continue;
      // Values that the source writes row by row, or that only a reload can give, are not there yet.
      const std::string name = dialect_.column_name(after_, added);
      const std::string nulls =
          fmt::format("SELECT 1 FROM {} WHERE {} IS NULL", dialect_.table_name(after_), name);
      if (session_.query(dialect_.first_rows(nulls, 1), {}).rows.empty()) set_nullable(name, false);
    }
  }

  void set_nullable(const std::string& column, bool nullable) {
    if (dialect_.declares_not_null()) session_.define(dialect_.set_nullable(after_, column, nullable));
  }

  SqlSession& session_;
  const Dialect& dialect_;
  const MirrorTable& before_;
  MirrorTable& after_;
  const ColumnChanges& columns_;
  ExistingTable existing_;
  std::string unconverted_;
};

}  // namespace

UnappliableChange missing_column(const std::string& where, const std::string& column) {
  return {where, "it has no column " + column,
          "add the column, exclude it from the mirror, or drop the table to have it created"};
}

NameSet target_names(const Dialect& dialect, const MirrorTable& table,
                     const std::vector<std::uint16_t>& columns) {
  NameSet names;
  for (const std::uint16_t column : columns) names.insert(dialect.column_identifier(table, column));
  return names;
}

std::vector<ColumnValue> defaults_of(const MirrorTable& table, const std::vector<std::uint16_t>& added) {
  std::vector<ColumnValue> defaults;
  for (const std::uint16_t column : added) {
    const std::optional<std::string>& value = table.column(column).fast_default;
    if (value && !value->empty())
      defaults.push_back({value->data(), static_cast<std::uint32_t>(value->size()), column});
  }
  return defaults;
}

void assign_where(SqlSession& session, MirrorTable& table, RowImage values, Shape shape) {
  PendingRow row;
  row.after = values;
  Batch batch{.table = &table, .shape = std::move(shape), .rows = {&row}};
  for (std::size_t index = 0; index < values.size(); ++index)
    batch.shape.assigned.push_back({values[index].column, static_cast<std::uint16_t>(index)});
  session.run({&batch, 1});
}

void open_sql_table(SqlSession& session, MirrorTable& table) {
  const Dialect& dialect = session.dialect();
  TableOnTarget& on_target = table.on_target;
  session.release(table);
  std::optional<ExistingTable> found = session.inspect(table);
  if (!table.share.empty() && (!found || !found->has_rowids)) {
    session.lock_shared_definitions();
    found = session.inspect(table);
  }
  if (!found) create_sql_table(session, table);
  on_target.was_altered = on_target.created = !found;
  ExistingTable existing = found ? std::move(*found) : inspect_existing(session, table);
  if (!table.share.empty() && add_missing_columns(session, table, existing)) {
    on_target.was_altered = true;
    existing = inspect_existing(session, table);
  }
  require_fit(session, table, existing);

  on_target.has_rowids =
      table.rowids == RowidPolicy::always || (table.rowids == RowidPolicy::if_present && existing.has_rowids);
  if (on_target.has_rowids != existing.has_rowids) {
    on_target.was_altered = true;
    if (found && on_target.has_rowids) session.make_room_for_columns(table, 1);
    session.define_all(on_target.has_rowids ? dialect.add_rowids(table) : dialect.drop_rowids(table));
    if (on_target.has_rowids) {
      on_target.added_helpers.push_back(fmt::format("the source rowid of each row, as {} in {}",
                                                    quote_name(rowid_helper), dialect.rowid_table(table)));
    }
    existing = inspect_existing(session, table);
  }
  on_target.order_matters = existing.enforces_foreign_keys;
  const NameSet key = target_names(dialect, table, table.key);
  on_target.enforces_key = std::ranges::any_of(existing.indexes, [&](const ExistingIndex& index) {
    return index.unique && !index.columns.empty() && std::ranges::includes(key, indexed_names(index));
  });
  on_target.has_second_key = std::ranges::any_of(existing.indexes, [&](const ExistingIndex& index) {
    return index.unique && (key.empty() || !std::ranges::includes(indexed_names(index), key));
  });
  on_target.unique_columns.clear();
  for (const ExistingIndex& index : existing.indexes) {
    for (std::size_t column = 0; index.unique && column < table.source->columns.size(); ++column) {
      if (index.columns.empty() ||
          std::ranges::count(index.columns,
                             dialect.column_identifier(table, static_cast<std::uint16_t>(column))) > 0) {
        on_target.unique_columns.insert(static_cast<std::uint16_t>(column));
      }
    }
  }
  std::unique_ptr<SqlTableCache> cache = session.adopt(table, existing);
  cache->all_columns = existing.column_list();
  cache->existing = std::move(existing);
  on_target.cache = std::move(cache);
}

void change_sql_table(SqlSession& session, const StructureChange& change, bool adds_keys) {
  const Dialect& dialect = session.dialect();
  const std::optional<ExistingTable> existing =
      change.before != nullptr ? session.inspect(*change.before) : std::nullopt;
  if (!existing) return;  // Opening it will create it.
  session.release(*change.before);
  if (!change.before->share.empty()) return change_shared_table(session, change, *existing);
  if (change.after == nullptr) return session.define_all(dialect.drop_table(*change.before));
  if (dialect.table_name(*change.before) != dialect.table_name(*change.after))
    session.rename(*change.before, *change.after);
  // A DDL that the table cannot follow must leave the transaction fit for the other tables.
  const bool undoes = session.can_undo_ddl();
  Alteration alteration(session, change);
  if (undoes) session.execute("SAVEPOINT rm_alteration");
  try {
    alteration.run(*change.source, adds_keys);
  } catch (const UnappliableChange&) {
    if (undoes) session.execute("ROLLBACK TO rm_alteration; RELEASE rm_alteration");
    throw;
  }
  if (undoes) session.execute("RELEASE rm_alteration");
  if (!alteration.unconverted().empty())
    throw UnappliableChange("", alteration.unconverted(), "reload the table");
}

bool clear_departed_sql_columns(SqlSession& session, const MirrorTable& table, std::size_t count) {
  const std::optional<ExistingTable> existing = session.inspect(table);
  if (!existing) return true;
  std::vector<ExistingColumn> others = existing->columns;
  for (std::size_t column = 0; column < table.source->columns.size(); ++column) {
    const ExistingColumn* mirrored =
        existing->column(session.dialect().column_identifier(table, static_cast<std::uint16_t>(column)));
    if (mirrored != nullptr)
      std::erase_if(others, [&](const ExistingColumn& other) { return other.name == mirrored->name; });
  }
  std::erase_if(others, [](const ExistingColumn& other) { return other.generated; });
  const auto is_in_key = [&](const ExistingColumn& column) {
    return std::ranges::any_of(existing->indexes, [&](const ExistingIndex& index) {
      return index.unique && indexed_names(index).contains(column.name);
    });
  };
  if (others.size() > count || std::ranges::any_of(others, is_in_key)) return false;
  for (const ExistingColumn& column : others) clear_column(session, table, column);
  return true;
}

SqlTableCache& sql_cache(const MirrorTable& table) {
  return static_cast<SqlTableCache&>(*table.on_target.cache);
}

bool drop_unenforced_sql_keys(SqlSession& session, MirrorTable& table) {
  std::vector<ExistingIndex> indexes = sql_cache(table).existing.indexes;
  std::erase_if(indexes, [&](const ExistingIndex& index) {
    return !index.unique || std::ranges::none_of(table.source->unenforced_keys, [&](const KeyDef& key) {
      return target_names(session.dialect(), table, key.columns) == indexed_names(index);
    });
  });
  if (indexes.empty()) return false;
  session.release(table);
  for (const ExistingIndex& index : indexes) {
    log_warning(fmt::format("table {}: dropping the target's key on ({}), which the source does not enforce",
                            table.source->qualified_name(), join_sql(index.columns)));
    drop_sql_index(session, table, index);
  }
  open_sql_table(session, table);
  return true;
}

const std::vector<std::uint16_t>& lookup_columns(const MirrorTable& table, Lookup lookup) {
  if (lookup == Lookup::unenforced_key) return table.source->unenforced_keys.front().columns;
  return lookup == Lookup::key ? table.key : table.bounded_columns;
}

std::optional<std::string> missing_sql_index(const Dialect& dialect, const MirrorTable& table,
                                             Lookup lookup) {
  const std::vector<ExistingIndex>& indexes = sql_cache(table).existing.indexes;
  const bool by_values = lookup == Lookup::values || lookup == Lookup::values_without_rowid;
  std::vector<std::uint16_t> columns = lookup_columns(table, lookup);
  if (!by_values) columns.resize(std::min(columns.size(), most_index_columns));
  const NameSet wanted =
      lookup == Lookup::rowid ? NameSet{std::string(rowid_helper)} : target_names(dialect, table, columns);
  const auto serves = [&](const ExistingIndex& index) {
    if (by_values && is_value_index(index)) return true;
    if (index.of_digests && (by_values || index.columns.size() > wanted.size())) return false;
    if (index.columns.size() >= wanted.size()) {
      return NameSet(index.columns.begin(),
                     index.columns.begin() + static_cast<std::ptrdiff_t>(wanted.size())) == wanted;
    }
    return !by_values && index.unique && !index.columns.empty() &&
           std::ranges::includes(wanted, indexed_names(index));
  };
  if (wanted.empty() || std::ranges::any_of(indexes, serves)) return std::nullopt;
  if (lookup == Lookup::rowid)
    return dialect.create_index(helper_name(table, "rowid"), dialect.rowid_table(table),
                                quote_name(rowid_helper));
  if (!by_values) return dialect.key_index(table, lookup == Lookup::key ? "key" : "unenforced", columns);
  return dialect.create_index(helper_name(table, "values"), dialect.table_name(table),
                              dialect.value_index_terms(table));
}

}  // namespace redomirror
