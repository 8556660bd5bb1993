#include "targets/postgresql/postgres_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "apply/row_walk.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

constexpr std::size_t most_statement_texts = 256;
// COPY has round trips of its own and cannot be pipelined.
constexpr std::size_t fewest_rows_to_copy = 100;
constexpr std::uint32_t null_length = ~std::uint32_t{0};
constexpr std::size_t most_columns_in_memory = 20'000;  // With their statements, about 10 MB.
std::atomic<std::size_t> columns_in_memory = 0;

void append_word(ByteBuffer& out, std::size_t word) {
  store_big(out.extend(sizeof(std::uint32_t)), static_cast<std::uint32_t>(word));
}

// Of a buffer that holds values, each after its length.
PostgresParameters split_arguments(const ByteBuffer& buffer) {
  PostgresParameters arguments;
  for (std::size_t at = 0; at < buffer.size();) {
    const auto length = load_big<std::uint32_t>(buffer.data() + at);
    at += sizeof length;
    arguments.emplace_back();
    if (length == null_length) continue;
    arguments.back() = buffer.text().substr(at, length);
    at += length;
  }
  return arguments;
}

std::string element_name(std::size_t number) { return fmt::format("_rm_p{}", number); }

}  // namespace

bool streams_lobs(const Shape& shape) { return std::ranges::any_of(shape.assigned, &Slot::streamed); }

PostgresTable::PostgresTable(const Dialect& dialect, const MirrorTable& table, const ExistingTable& found)
    : dialect_(dialect), table_(table) {
  const auto note_digests = [&](const std::vector<std::uint16_t>& key) {
    for (const std::uint16_t column : key) {
      if (is_digested(table, found, column)) digested_.insert(column);
    }
  };
  if (may_overflow_index(table, table.key)) note_digests(table.key);
  for (const KeyDef& key : table.source->unenforced_keys) {
    if (may_overflow_index(table, key.columns)) note_digests(key.columns);
  }
  for (const ExistingIndex& index : found.indexes) {
    std::vector<std::uint16_t> key = indexed_columns(dialect, table, index);
    if (!index.of_digests && !may_overflow_index(table, key)) continue;
    note_digests(key);
    if (!index.of_digests) long_indexes_.push_back(std::move(key));
  }
  make_columns(found);
}

void PostgresTable::make_columns(const ExistingTable& found) {
  if (!columns_.empty()) return;
  std::vector<PostgresColumn> columns;
  columns.reserve(table_.source->columns.size());
  while (columns.size() < table_.source->columns.size()) {
    const auto number = static_cast<std::uint16_t>(columns.size());
    const std::string name = dialect_.column_identifier(table_, number);
    const ExistingColumn* present = found.column(name);
    if (present == nullptr) throw missing_column(dialect_.table_name(table_), quote_name(name));
    columns.emplace_back(table_, number, present->type);
    if (present->always_identity) identities_.insert(number);
  }
  columns_ = std::move(columns);
  columns_in_memory += columns_.size();
}

void PostgresTable::drop_columns() { columns_in_memory -= std::exchange(columns_, {}).size(); }

void PostgresTable::shrink() {
  if (columns_in_memory <= most_columns_in_memory) return;
  statements_.clear();
  // Made anew, it would warn again.
  if (std::ranges::none_of(columns_, &PostgresColumn::has_warned)) drop_columns();
}

bool PostgresTable::assigns_identity(const Shape& shape) const {
  return shape.action == RowAction::update && !shape.in_parking &&
         std::ranges::any_of(shape.assigned,
                             [&](const Slot& slot) { return identities_.contains(slot.column); });
}

PostgresStatement::Form PostgresTable::form_for(const Batch& batch) const {
  using Form = PostgresStatement::Form;
  // Each array of a set is an entry of a select list, which holds no more than a table does.
  const bool too_wide = batch.shape.assigned.size() + batch.shape.matched.size() > most_postgres_columns;
  if (!batch.is_set() || streams_lobs(batch.shape) || too_wide || assigns_identity(batch.shape))
    return Form::row;
  const bool copies = batch.shape.action == RowAction::insert && batch.rows.size() >= fewest_rows_to_copy &&
                      std::ranges::all_of(columns_, &PostgresColumn::can_copy);
  return copies ? Form::copy : Form::set;
}

const PostgresStatement& PostgresTable::statement_for(const Batch& batch) {
  make_columns(existing);
  const std::pair key(batch.shape, form_for(batch));
  if (const auto found = statements_.find(key); found != statements_.end()) return found->second;
  if (statements_.size() >= most_statement_texts) statements_.clear();
  return statements_.emplace(key, make_statement(key.first, key.second)).first->second;
}

WireType PostgresTable::wire_type(const Parameter& parameter) const {
  return parameter.from == Parameter::From::rowid ? WireType::text
                                                  : columns_[parameter.slot.column].wire_type();
}

std::string PostgresTable::cast(const Parameter& parameter) const {
  return parameter.from == Parameter::From::rowid ? "" : columns_[parameter.slot.column].cast();
}

std::string PostgresTable::row_marker(const Parameter& parameter, std::size_t number) const {
  if (!parameter.slot.streamed)
    return fmt::format("${}::{}{}", number, wire_type_name(wire_type(parameter)), cast(parameter));
  const std::string bytes =
      fmt::format("(SELECT string_agg(bytes, '' ORDER BY piece) FROM {} WHERE lob = ${}::integer)",
                  lob_pieces_table, number);
  return wire_type(parameter) == WireType::bytea
             ? bytes
             : fmt::format("convert_from({}, 'UTF8'){}", bytes, cast(parameter));
}

PostgresStatement PostgresTable::make_statement(const Shape& shape, PostgresStatement::Form form) const {
  using Form = PostgresStatement::Form;
  RowSql sql(dialect_, table_, shape, [&](const Parameter& parameter, std::size_t number) {
    return form == Form::row ? row_marker(parameter, number) : element_name(number) + cast(parameter);
  });
  PostgresStatement statement{.form = form};
  if (form == Form::copy) {
    sql.assigned_values();
    statement.text =
        fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", sql.table(), sql.assigned_columns());
  } else if (assigns_identity(shape)) {
    statement.text = replacing_text(sql, shape);
  } else {
    statement.text = form == Form::row ? sql.statement(all_columns) : set_text(sql, shape);
  }
  statement.parameters = sql.parameters();
  return statement;
}

// No UPDATE may assign a column that is GENERATED ALWAYS AS IDENTITY, but an INSERT may.
std::string PostgresTable::replacing_text(RowSql& sql, const Shape& shape) const {
  std::set<std::string> assigned;
  for (const Slot& slot : shape.assigned) assigned.insert(dialect_.column_name(table_, slot.column));
  std::string kept =
      table_.on_target.has_rowids && !shape.stores_rowid ? ", " + quote_name(rowid_helper) : "";
  for (const ExistingColumn& column : existing.columns) {
    if (!column.generated && !assigned.contains(quote_name(column.name)))
      kept += ", " + quote_name(column.name);
  }
  const std::string where = sql.where();
  return fmt::format(
      "WITH _rm_old AS (DELETE FROM {0}{1} RETURNING *) INSERT INTO {0} ({2}{3}){4} SELECT {5}{3} FROM "
      "_rm_old",
      sql.table(), where, sql.assigned_columns(), kept, dialect_.insert_override(), sql.assigned_values());
}

std::string PostgresTable::set_text(RowSql& sql, const Shape& shape) const {
  const std::string head =
      shape.action == RowAction::insert
          ? fmt::format("INSERT INTO {} ({}){} SELECT {} FROM", sql.table(), sql.assigned_columns(),
                        dialect_.insert_override(), sql.assigned_values())
      : shape.action == RowAction::update
          ? fmt::format("UPDATE {} SET {} FROM", sql.table(), sql.assignments())
      : shape.action == RowAction::erase ? fmt::format("DELETE FROM {} USING", sql.table())
                                         : sql.parking_insert(all_columns) + ",";
  const std::string where = sql.where();
  std::vector<std::string> elements;
  for (const Parameter& parameter : sql.parameters()) {
    const std::size_t number = elements.size() + 1;
    elements.push_back(fmt::format("unnest(${}::{}[]) AS {}", number, wire_type_name(wire_type(parameter)),
                                   element_name(number)));
  }
  // In a select list the arrays are walked side by side. In FROM, each would be copied to a table first.
  return fmt::format("{} (SELECT {}) AS _rm_changes{}", head, join_sql(elements), where);
}

PostgresStatement PostgresTable::select(const Shape& shape, const std::string& expressions,
                                        std::size_t limit) {
  make_columns(existing);
  RowSql sql(dialect_, table_, shape,
             [&](const Parameter& parameter, std::size_t number) { return row_marker(parameter, number); });
  std::string text = sql.select(expressions, limit);
  return {.text = std::move(text), .parameters = sql.parameters()};
}

void PostgresTable::append_argument(ByteBuffer& out, const Parameter& parameter, const PendingRow& row) {
  if (parameter.from == Parameter::From::rowid) {
    append_word(out, row.rowid.known() ? RowId::text_size : null_length);
    if (row.rowid.known()) write_text(row.rowid, reinterpret_cast<char*>(out.extend(RowId::text_size)));
  } else if (parameter.slot.streamed) {
    append_word(out, sizeof(std::uint32_t));
    append_word(out, parameter.slot.column);
  } else {
    columns_[parameter.slot.column].append(out, parameter.value_in(row));
  }
}

PostgresParameters PostgresTable::row_arguments(const PostgresStatement& statement, const PendingRow& row,
                                                ByteBuffer& buffer) {
  buffer.clear();
  for (const Parameter& parameter : statement.parameters) append_argument(buffer, parameter, row);
  return split_arguments(buffer);
}

PostgresParameters PostgresTable::set_arguments(const PostgresStatement& statement,
                                                std::span<const PendingRow* const> rows, ByteBuffer& buffer) {
  constexpr std::size_t dimensions = 1;
  constexpr std::size_t may_hold_nulls = 1;
  constexpr std::size_t first_index = 1;
  buffer.clear();
  for (const Parameter& parameter : statement.parameters) {
    append_word(buffer, 0);
    const std::size_t start = buffer.size();
    for (const std::size_t word : {dimensions, may_hold_nulls, static_cast<std::size_t>(wire_type(parameter)),
                                   rows.size(), first_index}) {
      append_word(buffer, word);
    }
    for (std::size_t at = 0; at < rows.size(); ++at) append_argument(buffer, parameter, walk_to(rows, at));
    store_big(buffer.data() + start - sizeof(std::uint32_t),
              static_cast<std::uint32_t>(buffer.size() - start));
  }
  return split_arguments(buffer);
}

void PostgresTable::append_copy_row(ByteBuffer& out, const PostgresStatement& statement,
                                    const PendingRow& row) {
  store_big(out.extend(sizeof(std::uint16_t)), static_cast<std::uint16_t>(statement.parameters.size()));
  for (const Parameter& parameter : statement.parameters) append_argument(out, parameter, row);
}

}  // namespace redomirror
