#include "source/table_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "source/column_reader.h"

namespace redomirror::source {
namespace {

std::string key_literal(const ColumnDef& column, const std::string& stored) {
  std::string raw = fmt::format("HEXTORAW('{}')", to_hex(as_bytes(stored)));
  if (column.type == ColumnType::number) return fmt::format("UTL_RAW.CAST_TO_NUMBER({})", raw);
  if (column.type == ColumnType::varchar && !column.national)
    return fmt::format("UTL_RAW.CAST_TO_VARCHAR2({})", raw);
  if (column.type == ColumnType::raw) return raw;
  throw SourceError(SourceError::Kind::refused, "column " + column.name, "its type has no ranges of keys",
                    "");
}

std::string has_one_of(const ColumnDef& key, std::span<const std::string> stored_values) {
  // No function turns stored bytes into a date, say, so the index is then scanned instead of searched.
  const bool has_literals = key.type == ColumnType::number || key.type == ColumnType::raw ||
                            (key.type == ColumnType::varchar && !key.national);
  std::vector<std::string> values;
  values.reserve(stored_values.size());
  for (const std::string& stored : stored_values) {
    values.push_back(has_literals ? key_literal(key, stored)
                                  : fmt::format("UPPER('{}')", to_hex(as_bytes(stored))));
  }
  const std::string name = sql_name(key.name);
  return fmt::format("{} IN ({})", has_literals ? name : "RAWTOHEX(" + name + ")", fmt::join(values, ", "));
}

std::string picked_condition(const TableDef& table, const PickedRows& picked) {
  if (picked.rowids.empty()) return has_one_of(table.columns.at(picking_column(table).value()), picked.keys);
  std::vector<std::string> values;
  values.reserve(picked.rowids.size());
  for (const RowId& rowid : picked.rowids)
    values.push_back(fmt::format("CHARTOROWID('{}')", to_string(rowid)));
  return fmt::format("ROWID IN ({})", fmt::join(values, ", "));
}

std::vector<std::string> range_conditions(const RowQuery& query) {
  std::vector<std::string> conditions;
  if (!query.picked.empty()) conditions.push_back(picked_condition(*query.table, query.picked));
  if (query.rowids.first)
    conditions.push_back(fmt::format("ROWID >= CHARTOROWID('{}')", to_string(*query.rowids.first)));
  if (query.rowids.end)
    conditions.push_back(fmt::format("ROWID < CHARTOROWID('{}')", to_string(*query.rowids.end)));
  if (!query.keys) return conditions;
  const ColumnDef& key = query.table->columns.at(query.keys->column);
  if (query.keys->first)
    conditions.push_back(sql_name(key.name) + " >= " + key_literal(key, *query.keys->first));
  if (query.keys->end) conditions.push_back(sql_name(key.name) + " < " + key_literal(key, *query.keys->end));
  return conditions;
}

std::string table_as_of(const RowQuery& query) {
  return fmt::format("{}.{} AS OF SCN {}", sql_name(query.table->owner), sql_name(query.table->name),
                     query.scn);
}

// A long value may take further queries. Without a rowid they go by these, which are selected first.
std::span<const std::uint16_t> addressing_key(const TableDef& table) {
  const auto key = std::ranges::find(table.keys, true, &KeyDef::primary);
  if (!table.index_organized || key == table.keys.end() ||
      std::ranges::none_of(table.columns, &ColumnDef::stored_as_lob))
    return {};
  return key->columns;
}

// Of the expressions of select_statement(). None if the rows have to be fetched one by one.
std::vector<std::size_t> array_widths(const TableDef& table) {
  std::vector<std::size_t> widths;
  if (!table.index_organized) widths.push_back(RowId::text_size);
  for (const ColumnDef& column : table.columns) {
    if (!add_widths(column, !table.index_organized, widths)) return {};
  }
  return widths;
}

class RowReader {
 public:
  RowReader(Session& session, const RowQuery& query, const BlockSink& take)
      : query_(query),
        table_(*query.table),
        writer_(take),
        columns_(session, writer_, [this] { return table_as_of(query_) + " WHERE " + row_condition(); }) {}

  void read(OdbcStatement& row) {
    std::size_t next = 0;
    if (!table_.index_organized)
      row.fetches_arrays() ? read_rowid(row.array_text(next++).value_or(""))
                           : read_rowid(row.text(next++).value_or(""));
    key_.clear();
    for (std::size_t left = addressing_key(table_).size(); left > 0; --left)
      key_.emplace_back(as_text(from_hex(row.text(next++).value_or(""))));
    writer_.begin_row(rowid_);
    for (const ColumnDef& column : table_.columns) {
      try {
        columns_.read(column, row, next);
      } catch (const AlteredValue& error) {
        const std::string place = fmt::format("table {}, column {}", table_.qualified_name(), column.name);
        throw error.within(rowid_.known() ? place + ", row " + to_string(rowid_) : place);
      }
    }
    writer_.end_row();
  }

  void finish() { writer_.finish(); }

 private:
  void read_rowid(std::string_view text) {
    const std::optional<RowId> rowid = parse_rowid(text);
    if (!rowid) throw Error("table " + table_.qualified_name(), fmt::format("'{}' is not a rowid", text), "");
    rowid_ = *rowid;
  }

  std::string row_condition() const {
    if (!table_.index_organized) return picked_condition(table_, {.rowids = {rowid_}});
    std::vector<std::string> terms;
    terms.reserve(key_.size());
    for (const std::uint16_t column : addressing_key(table_))
      terms.push_back(has_one_of(table_.columns[column], {&key_[terms.size()], 1}));
    return fmt::format("{}", fmt::join(terms, " AND "));
  }

  const RowQuery& query_;
  const TableDef& table_;
  RowBlockWriter writer_;
  ColumnReader columns_;
  RowId rowid_;
  std::vector<std::string> key_;
};

struct Extent {
  RowId start;
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;
};
using ExtentsByDataObject = std::map<std::uint32_t, std::vector<Extent>>;

// DBA_EXTENTS is slow to query, so it is asked once for a whole schema.
ExtentsByDataObject extents_of(Session& session, const std::string& owner) {
  constexpr std::uint64_t files_in_a_rowid =
      1024;  // A bigfile is numbered 1024, and uses every bit for blocks.
  constexpr unsigned block_bits = 22;
  constexpr std::array<std::size_t, 5> widths{40, 40, 40, 40, 40};
  ExtentsByDataObject extents;
  const auto add_extent = [&](OdbcStatement& row) {
    const auto number = [&](std::size_t at) { return number_in(std::string(row.array_text(at).value())); };
    const auto object = static_cast<std::uint32_t>(number(0));
    const auto block = static_cast<std::uint32_t>(number(1) % files_in_a_rowid << block_bits | number(2));
    extents[object].push_back({{object, block, 0}, number(3), number(4)});
  };
  try {
    session.stream(
        "the extents of " + owner,
        fmt::format("SELECT TO_CHAR(o.DATA_OBJECT_ID), TO_CHAR(e.RELATIVE_FNO), TO_CHAR(e.BLOCK_ID), "
                    "TO_CHAR(e.BLOCKS), TO_CHAR(e.BYTES) FROM DBA_EXTENTS e, DBA_OBJECTS o WHERE "
                    "e.OWNER = {} AND o.OWNER = e.OWNER AND o.OBJECT_NAME = e.SEGMENT_NAME AND "
                    "NVL(o.SUBOBJECT_NAME, ' ') = NVL(e.PARTITION_NAME, ' ') AND "
                    "(o.OBJECT_TYPE = e.SEGMENT_TYPE OR o.OBJECT_TYPE = 'LOB')",
                    sql_text(owner)),
        add_extent, widths);
  } catch (const SourceError& error) {
    // If one of these views is missing, that is for lack of a grant.
    if (error.kind() != SourceError::Kind::redefined) throw;
    throw SourceError(SourceError::Kind::refused, error.where(), error.problem(), error.remedy());
  }
  return extents;
}

// LOBs are taken to be spread evenly over the blocks of rows.
TablePlan plan_table(const TableDef& table, ExtentsByDataObject& extents, std::uint64_t part_bytes) {
  TablePlan plan;
  std::vector<Extent> of_rows;
  std::uint64_t blocks = 0;
  for (const Segment& segment : table.segments) {
    for (const Extent& extent : extents[segment.data_object]) {
      plan.bytes += extent.bytes;
      if (segment.kind != Segment::Kind::rows || table.index_organized) continue;
      of_rows.push_back(extent);
      blocks += extent.blocks;
    }
  }
  std::ranges::sort(of_rows, {}, &Extent::start);
  const std::uint64_t parts = std::max<std::uint64_t>(1, (plan.bytes + part_bytes - 1) / part_bytes);
  const std::uint64_t blocks_a_part = std::max<std::uint64_t>(1, (blocks + parts - 1) / parts);
  plan.ranges.emplace_back();
  std::uint64_t next_cut = blocks_a_part;  // Counted from the start of the extent at hand.
  for (const Extent& extent : of_rows) {
    for (; next_cut < extent.blocks; next_cut += blocks_a_part) {
      const RowId cut{extent.start.data_object, static_cast<std::uint32_t>(extent.start.block + next_cut), 0};
      // Ranges that overlapped would copy rows twice.
      if (plan.ranges.back().first >= cut) continue;
      plan.ranges.back().end = cut;
      plan.ranges.push_back({.first = cut});
    }
    next_cut -= extent.blocks;
  }
  return plan;
}

}  // namespace

void require_readable(const TableDef& table) {
  if (!table.undecodable.empty())
    throw Error("table " + table.qualified_name(), table.undecodable, "exclude the column or the table");
}

std::string select_statement(const RowQuery& query) {
  const TableDef& table = *query.table;
  std::vector<std::string> list;
  if (!table.index_organized) list.emplace_back("ROWIDTOCHAR(ROWID)");
  for (const std::uint16_t column : addressing_key(table))
    list.push_back(fmt::format("RAWTOHEX({})", sql_name(table.columns[column].name)));
  for (const ColumnDef& column : table.columns) add_expressions(column, list);
  const std::vector<std::string> conditions = range_conditions(query);
  return fmt::format("SELECT {} FROM {}{}{}", fmt::join(list, ", "), table_as_of(query),
                     conditions.empty() ? "" : " WHERE ", fmt::join(conditions, " AND "));
}

void read_table(Session& session, const RowQuery& query, const BlockSink& take) {
  require_readable(*query.table);
  prepare_session(session, *query.table);
  RowReader reader(session, query, take);
  session.stream(
      "table " + query.table->qualified_name(), select_statement(query),
      [&](OdbcStatement& row) { reader.read(row); }, array_widths(*query.table));
  reader.finish();
}

std::vector<TablePlan> plan_tables(Session& session, std::span<const TablePtr> tables,
                                   std::uint64_t part_bytes) {
  std::map<std::string, ExtentsByDataObject> by_owner;
  std::vector<TablePlan> plans;
  for (const TablePtr& table : tables) {
    const auto [extents, is_new] = by_owner.try_emplace(table->owner);
    if (is_new) extents->second = extents_of(session, table->owner);
    plans.push_back(plan_table(*table, extents->second, std::max<std::uint64_t>(1, part_bytes)));
  }
  return plans;
}

}  // namespace redomirror::source
