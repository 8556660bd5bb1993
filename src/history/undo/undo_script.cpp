#include "history/undo/undo_script.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/rules/table_shape.h"
#include "base/confidential.h"
#include "history/found_rows.h"
#include "oracle/dictionary/sql_tokens.h"
#include "transactions/origins.h"

namespace redomirror::history {
namespace {

constexpr std::size_t most_rows_in_answer = 100;

// Why a row is left as it is.
struct RowIsLeft {
  std::string reason;
};

// A definition does not tell an excluded column from one that was set unused.
int unmirrored_columns(const TableDef& table) {
  return table.stored_columns - (table.guard_position != 0 ? 1 : 0) -
         static_cast<int>(std::ranges::count_if(
             table.columns, [](const ColumnDef& column) { return column.stored_position != 0; }));
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// In groups, since SQLite limits the depth of an expression.
std::string conjunction(const std::vector<std::string>& terms) {
  constexpr std::ptrdiff_t most_in_group = 100;
  constexpr std::string_view separator = "\n    AND ";
  if (std::ssize(terms) <= most_in_group) return join_sql(terms, separator);
  std::vector<std::string> groups;
  for (auto first = terms.begin(); first != terms.end();) {
    const auto end = first + std::min(most_in_group, terms.end() - first);
    groups.push_back(fmt::format("({})", fmt::join(std::exchange(first, end), end, separator)));
  }
  return join_sql(groups, separator);
}

// A table as the destination has it now.
struct PresentTable {
  PresentTable(const UndoTable& of, const ValueContextPtr& values, const UndoDestination& destination)
      : undo(of), table(of.newest->table.source, values, destination.options) {
    table.key = of.newest->table.key;
    for (const LedgerEntry& entry : destination.ledger) {
      if (entry.object != table.source->object || !entry.is_named()) continue;
      static_cast<TargetName&>(table) = entry.target;
      table.renamed_columns = entry.columns;
    }
    for (const std::uint32_t id : of.newest->ids)
      columns.emplace(id, static_cast<std::uint16_t>(columns.size()));
  }

  const UndoTable& undo;
  MirrorTable table;
  int depth = 0;                                   // More than that of any table to which it refers.
  std::map<std::uint32_t, std::uint16_t> columns;  // By id. One that has been dropped is absent.
};

// Makes the statements of one row. It knows what the row holds after each, and guards the next by that.
class RowUndo {
 public:
  RowUndo(UndoCollector& collected, const UndoDestination& destination, const UndoSql& sql,
          const PresentTable& present, const UndoLog::Row& row)
      : collected_(collected),
        destination_(destination),
        sql_(sql),
        present_(present),
        table_(present.table),
        row_(row) {}

  // False if no earlier step needs one. Throws RowIsLeft.
  bool take_back(UndoStep& step) {
    std::erase_if(step.lacking, [&](std::uint32_t id) { return !present_.columns.contains(id); });
    for (TextValues* values : {&step.before, &step.after})
      std::erase_if(*values, [&](const auto& value) { return !present_.columns.contains(value.first); });
    holds_.merge(step.after);
    // A row that the chosen transactions made is deleted in the end, so its old values do not matter.
    if (row_.is_born && step.operation == RowOperation::erase && !step.lacking.empty()) return false;
    if (!row_.is_born && !step.lacking.empty()) restore_old_values(step);

    UndoStatement statement;
    if (step.operation == RowOperation::erase) {
      write_insert(step, statement);
    } else if (step.operation == RowOperation::insert) {
      statement.sql = fmt::format("DELETE FROM {}\n  WHERE {}", table_name(), condition(step, statement));
    } else if (!step.before.empty()) {
      write_update(step, statement);
    }
    if (!statement.sql.empty())
      collected_.log().add_statement(row_.number, step, present_.depth, sql_.checked(statement, row_.name));
    for (auto& [id, value] : step.before) {
      holds_[id] = std::move(value);
      unsure_.erase(id);
    }
    unsure_.insert(step.lacking.begin(), step.lacking.end());
    return true;
  }

 private:
  const Dialect& dialect() const { return sql_.dialect(); }
  std::string table_name() const { return safe(dialect().table_name(table_)); }
  std::string column_name(std::uint16_t column) const { return safe(dialect().column_name(table_, column)); }
  // A client could take a line of it for a command.
  static std::string safe(std::string name) {
    if (printable(name) != name) throw RowIsLeft{"a name in its table has control characters"};
    return name;
  }

  void restore_old_values(UndoStep& step) {
    const auto lack = [&](std::uint32_t id, const std::string& why) {
      return RowIsLeft{fmt::format("redo does not give the old value of {}, and {}",
                                   table_.column(present_.columns.at(id)).name, why)};
    };
    if (collected_.old_rows() == nullptr)
      throw lack(step.lacking.front(), "only `redomirror undo` on the server can restore it");
    const UndoStep first = collected_.log().first_step_in_transaction(row_.number, step);
    const TableVersion& version = collected_.version(first.version);
    TextValues known;
    for (std::uint32_t column = 0; column < version.ids.size(); ++column) {
      for (const TextValues* values : {&first.before, &first.after}) {
        if (const auto value = values->find(version.ids[column]); value != values->end())
          known.emplace(column, value->second);
      }
    }
    TextValues old;
    try {
      old = collected_.old_rows()->read_row(version.table, step.scn, known, first.rowid);
    } catch (const Error& error) {
      throw lack(step.lacking.front(), "its table cannot be restored: " + show_confidential(error.problem()));
    }
    for (const std::uint32_t id : std::exchange(step.lacking, {})) {
      const auto value =
          old.find(static_cast<std::uint32_t>(std::ranges::find(version.ids, id) - version.ids.begin()));
      if (value == old.end())
        throw lack(id, old.empty() ? "a restore lacks the row"
                                   : "it is too large for a script: use `redomirror restore`");
      step.before[id] = std::move(value->second);
    }
  }

  std::string literal(std::uint16_t column, const std::optional<std::string>& text,
                      UndoStatement& statement) const {
    const ColumnDef& definition = table_.column(column);
    if (const auto why = destination_.is_source ? why_not_as_at_source(definition) : std::nullopt)
      throw RowIsLeft{fmt::format("it needs the old value of {}, and {}", definition.name, *why)};
    if (!text) return "NULL";
    const std::string plain = without_region(column, *text);
    const std::optional<std::string> spelled = sql_.literal(table_, column, plain, statement);
    if (!spelled)
      throw RowIsLeft{fmt::format("the old value of {} cannot be written in SQL", definition.name)};
    const bool has_region = plain.size() < text->size();
    return has_region ? sql_.in_region(*spelled, text->substr(plain.size() + 1)) : *spelled;
  }

  std::string without_region(std::uint16_t column, const std::string& text) const {
    const bool may_have_one =
        table_.decoders[column].kind() == ValueKind::zoned && !text.starts_with("invalid");
    return may_have_one ? text.substr(0, text.find(region_separator)) : text;
  }

  std::optional<std::string> guard(std::uint16_t column, const std::optional<std::string>& text,
                                   UndoStatement& statement) const {
    if (destination_.is_source && why_not_as_at_source(table_.column(column))) return std::nullopt;
    const std::string name = column_name(column);
    return text ? sql_.equals(table_, column, without_region(column, *text), statement) : name + " IS NULL";
  }

  std::string condition(const UndoStep& step, UndoStatement& statement) const {
    std::vector<std::string> terms;
    std::set<std::uint16_t> guarded;
    for (const auto& [id, text] : holds_) {
      const std::uint16_t column = present_.columns.at(id);
      std::optional<std::string> term = unsure_.contains(id) ? std::nullopt : guard(column, text, statement);
      if (!term) continue;
      terms.push_back(std::move(*term));
      guarded.insert(column);
    }
    const auto has_all = [&](const std::vector<std::uint16_t>& columns) {
      return !columns.empty() &&
             std::ranges::all_of(columns, [&](std::uint16_t column) { return guarded.contains(column); });
    };
    if (has_all(table_.key)) return conjunction(terms);
    // Columns that were added since are the same in all rows that nobody has changed.
    std::vector<std::uint16_t> own_columns;
    for (const std::uint32_t id : collected_.version(step.version).ids) {
      const auto column = present_.columns.find(id);
      if (column != present_.columns.end() && has_bounded_size(table_.column(column->second)))
        own_columns.push_back(column->second);
    }
    const bool has_values = is_inserted_again_ || has_all(own_columns);
    const bool has_rowid = !is_inserted_again_ && step.rowid.known() && step.scn > present_.undo.moved_at;
    const bool target_keeps_rowids =
        !destination_.is_source && table_.rowids == RowidPolicy::always && !present_.undo.recreated;
    if (destination_.is_source && has_rowid) {
      terms.push_back(fmt::format("ROWID = '{}'", to_string(step.rowid)));
    } else if (target_keeps_rowids && has_rowid) {
      const std::string term = dialect().where_rowid(
          table_, fmt::format("{} = '{}'", quote_name(rowid_helper), to_string(step.rowid)));
      // A row that was loaded by other means has none.
      terms.push_back(has_values ? fmt::format("({} OR {})", term, dialect().without_rowid(table_)) : term);
    } else if (!has_values || terms.empty()) {
      throw RowIsLeft{"redo gives neither its key nor all its values, and its rowid is of no use there"};
    } else if (target_keeps_rowids && is_inserted_again_) {
      terms.push_back(dialect().without_rowid(table_));
    }
    return dialect().one_row(table_, conjunction(terms));
  }

  void write_update(const UndoStep& step, UndoStatement& statement) const {
    std::vector<std::string> assignments;
    for (const auto& [id, text] : step.before) {
      const std::uint16_t column = present_.columns.at(id);
      assignments.push_back(column_name(column) + " = " + literal(column, text, statement));
    }
    statement.sql = fmt::format("{} {}\n  SET {}\n  WHERE {}", sql_.update_verb(), table_name(),
                                join_sql(assignments, ",\n    "), condition(step, statement));
  }

  void write_insert(const UndoStep& step, UndoStatement& statement) {
    const int unknown = std::max(unmirrored_columns(*table_.source),
                                 unmirrored_columns(*collected_.version(step.version).table.source));
    if (destination_.is_source && !destination_.partial_rows && unknown > 0 && !row_.is_born) {
      throw RowIsLeft{
          fmt::format("its table has {} that the agent leaves out, as excluded or unused; --partial-rows "
                      "puts the row back without those values",
                      count_of(unknown, "column"))};
    }
    if (step.before.empty()) throw RowIsLeft{"all of its columns have been dropped"};
    std::vector<std::string> names;
    std::vector<std::string> values;
    std::vector<std::string> same_key;
    for (const auto& [id, text] : step.before) {
      const std::uint16_t column = present_.columns.at(id);
      names.push_back(column_name(column));
      values.push_back(literal(column, text, statement));
      if (std::ranges::count(table_.key, column) > 0)
        same_key.push_back(names.back() + " = " + values.back());
    }
    const std::string unless =
        same_key.empty() || same_key.size() < table_.key.size()
            ? ""
            : fmt::format("SELECT 1 FROM {} WHERE {}", table_name(), join_sql(same_key, "\n    AND "));
    statement.sql = sql_.insert(fmt::format("{} ({})", table_name(), join_sql(names, ",\n    ")),
                                join_sql(values, ",\n    "), unless, statement);
    is_inserted_again_ = true;
  }

  UndoCollector& collected_;
  const UndoDestination& destination_;
  const UndoSql& sql_;
  const PresentTable& present_;
  const MirrorTable& table_;
  const UndoLog::Row& row_;
  TextValues holds_;
  std::set<std::uint32_t> unsure_;
  bool is_inserted_again_ = false;  // Then it has another rowid.
};

// References that form a ring have no right order, so the rounds are limited.
void find_depths(std::map<std::uint32_t, PresentTable>& tables) {
  bool has_changed = true;
  for (std::size_t round = 0; round < tables.size() && std::exchange(has_changed, false); ++round) {
    for (auto& [object, child] : tables) {
      for (const ForeignKeyDef& key : child.table.source->foreign_keys) {
        const auto parent = tables.find(key.parent_object);
        if (parent == tables.end() || parent->first == object || parent->second.depth < child.depth) continue;
        child.depth = parent->second.depth + 1;
        has_changed = true;
      }
    }
  }
}

std::string creation_of(const MirrorTable& table, const Dialect& dialect) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < table.source->columns.size(); ++index) {
    const auto column = static_cast<std::uint16_t>(index);
    parts.push_back(printable(dialect.column_name(table, column)) + ' ' + dialect.column_type(table, column));
  }
  if (!table.key.empty())
    parts.push_back(fmt::format("PRIMARY KEY ({})", printable(dialect.column_names(table, table.key))));
  return fmt::format("CREATE TABLE {} (\n  {});\n", printable(dialect.table_name(table)),
                     join_sql(parts, ",\n  "));
}

// The journal has the source's values, which such a table must not get.
void refuse_if_reshaped(const TableDef& table, const UndoDestination& destination) {
  const FormerNames former = former_names_of(table.object, "", destination.options);
  const auto is_reshaped = [&](const LedgerEntry& entry) {
    return entry.object == table.object && (entry.is_reshaped() || entry.is_left_out());
  };
  if (row_rules_for(table.qualified_name(), former, destination.options).empty() &&
      std::ranges::none_of(destination.ledger, is_reshaped))
    return;
  throw UsageError("table " + table.qualified_name(),
                   "the mirror's rules give it other rows than the source has",
                   "undo on the source, and the mirror follows; or name the other tables with --table");
}

// Short enough for any client's line.
std::string comment_line(std::string_view text) { return "-- " + shortened(text, 1500) + '\n'; }

}  // namespace

UndoDestination destination_named(const std::string& name) {
  const std::string word = dictionary::ascii_upper(name);
  if (word == "SOURCE" || word == "ORACLE") return {};
  if (word == "POSTGRESQL" || word == "POSTGRES")
    return {.database = UndoDatabase::postgres, .is_source = false};
  if (word == "SQLITE") return {.database = UndoDatabase::sqlite, .is_source = false};
  throw UsageError("", fmt::format("an undo cannot be written for '{}'", name),
                   "write source, target, postgresql or sqlite");
}

std::vector<std::string> text_rules_for(const UndoDestination& destination) {
  return destination.is_source ? std::vector<std::string>() : destination.options.text_rules;
}

std::optional<std::string> why_not_as_at_source(const ColumnDef& column) {
  if (column.serialized != Serialized::no) return "only its XML text is mirrored";
  if (!column.mask.empty()) return "the agent masks it";
  return std::nullopt;
}

api::UndoScript write_undo_script(UndoCollector& collected, const UndoDestination& destination,
                                  const std::function<void(std::string_view)>& write) {
  const std::unique_ptr<UndoSql> sql = make_undo_sql(destination.database);
  UndoLog& log = collected.log();
  std::map<std::uint32_t, PresentTable> tables;
  for (const auto& [object, table] : collected.tables()) {
    const TableDef& definition =
        *tables.try_emplace(object, table, collected.values(), destination).first->second.table.source;
    if (!destination.is_source) refuse_if_reshaped(definition, destination);
    for (const ColumnDef& column : definition.columns) {
      // Its old value looks the same as its new one.
      if (destination.is_source && !keeps_identity(column)) {
        collected.note_missing(fmt::format("any update of {}.{}, which the agent masks",
                                           definition.qualified_name(), column.name));
      }
    }
    if (const int unknown = unmirrored_columns(definition); destination.is_source && unknown > 0) {
      collected.note_missing(
          fmt::format("any values of the {} of {} that the agent leaves out, as excluded or unused",
                      count_of(unknown, "column"), definition.qualified_name()));
    }
  }
  if (tables.empty() && collected.missing().empty())
    collected.note_missing("anything to take back, since no change of a row meets the selection");
  find_depths(tables);
  log.visit_free_rows([&](const UndoLog::Row& row) {
    RowUndo undo(collected, destination, *sql, tables.at(row.object), row);
    try {
      log.visit_steps(row.number, [&](UndoStep& step) { return undo.take_back(step); });
    } catch (const RowIsLeft& left) {
      log.block(row.number, printable(left.reason));
    }
  });
  log.block_tied_rows();

  api::UndoScript script;
  script.missing = collected.missing();
  write(
      "-- An undo by redomirror. Read it before you run it, and run it only once.\n"
      "-- If a row does not hold what a statement expects, it is named and nothing is committed.\n");
  for (const std::string& sentence : script.missing) write(comment_line("MISSING: " + sentence));
  log.visit_blocked_rows([&](std::string_view name, std::string_view reason) {
    const std::string line = fmt::format("{}: {}", name, reason);
    if (++script.rows_left <= most_rows_in_answer) script.left.push_back(line);
    write(comment_line("LEFT: " + line));
  });
  write(sql->settings());
  // Oracle's DDL would commit, and the others' belongs to the transaction.
  const bool creates_first = destination.database == UndoDatabase::oracle;
  if (!creates_first) write(sql->opening());
  for (const auto& [object, present] : tables) {
    if (present.undo.recreated) write(creation_of(present.table, sql->dialect()));
  }
  if (creates_first) write(sql->opening());
  std::string last_transaction;
  log.visit_statements([&](std::string_view transaction, std::string_view text) {
    if (transaction != last_transaction) write('\n' + comment_line(last_transaction = transaction));
    write(text);
    ++script.statements;
  });
  write('\n' + sql->closing());
  script.message = "the undo has " + count_of(script.statements, "statement");
  if (script.rows_left > 0)
    script.message += fmt::format(", and leaves {} as listed at its head", count_of(script.rows_left, "row"));
  if (!script.missing.empty()) script.message += "; its head says what is missing";
  return script;
}

}  // namespace redomirror::history
