#include "transactions/row_builder.h"

#include <algorithm>

#include "oracle/rows/row_format.h"

namespace redomirror {
namespace {

std::uint8_t told_bit(PieceSection section) {
  return static_cast<std::uint8_t>(1U << static_cast<unsigned>(section));
}

}  // namespace

IncompleteRow::IncompleteRow(const std::string& problem)
    : Error("", problem, "reload the table, and send us what 'redomirror report' writes for that log") {}

RowBuilder::RowBuilder() : values_(max_stored_columns + 1), told_(max_stored_columns + 1) {}

bool RowBuilder::build_plain(std::uint16_t width, const StoredPiece& piece, ColumnValue*& values,
                             RowChange& row) {
  const bool inserted = row.operation == RowOperation::insert;
  PieceColumnReader reader(piece.body);
  if (!reader.next_section() || reader.section() != (inserted ? PieceSection::after : PieceSection::before))
    return false;
  ColumnValue* const image = values;
  std::uint16_t index = 0;
  for (PieceColumn column; reader.next_column(column); ++index) {
    if (index == width || column.position != index + 1 || column.fragment != 0) return false;
    image[index] = {column.data, column.size, index};
  }
  if (!reader.at_end()) return false;
  for (; index < width; ++index) image[index] = {nullptr, 0, index};
  (inserted ? row.after : row.before) = {image, width};
  values += width;
  return true;
}

void RowBuilder::reset() {
  std::fill_n(told_.begin(), highest_ + 1, 0);
  highest_ = 0;
  after_end_ = 0;
  logged_end_ = 0;
  sets_values_ = false;
  compressed_ = false;
  fragments_.clear();
}

void RowBuilder::release_joined() {
  joined_.clear();
  joined_size_ = 0;
}

inline void RowBuilder::set(PieceSection section, std::uint32_t position, Value value) {
  value_at(section, position) = value;
  told_[position] |= told_bit(section);
  highest_ = std::max(highest_, position);
}

// It works on copies of the members, which stores to `told` could alias.
void RowBuilder::add(const StoredPiece& piece) {
  std::uint8_t* const told = told_.data();
  std::array<Value, 3>* const values = values_.data();
  std::uint32_t highest = highest_;
  compressed_ |= piece.header.has(PieceHeader::compressed);
  for (PieceColumnReader reader(piece.body); reader.next_section();) {
    const PieceSection section = reader.section();
    if (reader.end_position() != 0)
      (section == PieceSection::after ? after_end_ : logged_end_) = reader.end_position();
    sets_values_ |= section != PieceSection::logged;
    const std::uint8_t bit = told_bit(section);
    // A piece changed twice in one operation: the first old value and the last new one hold.
    const std::uint8_t first_holds = section == PieceSection::after ? 0 : bit;
    for (PieceColumn column; reader.next_column(column);) {
      if (column.fragment != 0) [[unlikely]] {
        fragments_.push_back({section, {column.data, column.size, column.position, column.fragment}});
      } else if ((told[column.position] & first_holds) == 0) {
        values[column.position][static_cast<std::size_t>(section)] = {column.data, column.size};
        told[column.position] |= bit;
        highest_ = highest = std::max<std::uint32_t>(highest, column.position);
      }
    }
  }
}

// An insert logs its pieces tail first and a delete head first; the ends tell which way the middles run.
bool RowBuilder::join_value(PieceSection section, std::uint16_t position, ByteBuffer& joined) const {
  std::vector<PieceColumn> parts;
  for (const Fragment& fragment : fragments_) {
    if (fragment.section == section && fragment.column.position == position) parts.push_back(fragment.column);
  }
  const auto find_part = [&](std::uint8_t kind) {
    return std::find_if(parts.begin(), parts.end(),
                        [&](const PieceColumn& part) { return part.fragment == kind; });
  };
  const auto count_parts = [&](std::uint8_t kind) {
    return std::count_if(parts.begin(), parts.end(),
                         [&](const PieceColumn& part) { return part.fragment == kind; });
  };
  const bool complete =
      count_parts(PieceColumn::continues) == 1 && count_parts(PieceColumn::continuation) == 1;
  if (complete && find_part(PieceColumn::continuation) < find_part(PieceColumn::continues)) {
    std::reverse(parts.begin(), parts.end());
  }
  constexpr std::uint8_t middle = PieceColumn::continues | PieceColumn::continuation;
  for (const std::uint8_t kind : {PieceColumn::continues, middle, PieceColumn::continuation}) {
    for (const PieceColumn& part : parts) {
      if (part.fragment == kind) joined.append(Bytes(part.data, part.size));
    }
  }
  if (joined.size() > INT32_MAX) throw IncompleteRow("a value is longer than 2 GB");
  return complete;
}

void RowBuilder::join_fragments(const TableDef& table, RowOperation operation) {
  std::vector<std::uint16_t> positions;
  positions.reserve(fragments_.size());
  for (const Fragment& fragment : fragments_) positions.push_back(fragment.column.position);
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());

  for (const std::uint16_t position : positions) {
    std::array<Bytes, 3> partial;
    for (const PieceSection section : {PieceSection::before, PieceSection::after, PieceSection::logged}) {
      ByteBuffer& joined = joined_.emplace_back();
      if (join_value(section, position, joined)) {
        set(section, position, {joined.data(), static_cast<std::uint32_t>(joined.size())});
      } else {
        partial[static_cast<std::size_t>(section)] = joined.bytes();
      }
      joined_size_ += joined.size();
    }
    const auto [before, after, logged] = partial;
    // An update that rewrites one piece shows the same part of a value on both sides: it did not change.
    const bool unchanged = operation == RowOperation::update && same_bytes(before, after);
    if (!unchanged && !(before.empty() && after.empty())) {
      const auto column = std::ranges::find(table.columns, position, &ColumnDef::stored_position);
      if (!nulls_partial_longs_ || column == table.columns.end() || column->type != ColumnType::long_text) {
        throw IncompleteRow("only part of the value at stored position " + std::to_string(position) +
                            " was logged");
      }
      if (!after.empty()) set(PieceSection::after, position, {});
    }
    if (told_[position] == 0) told_[position] = unknown;
    highest_ = std::max<std::uint32_t>(highest_, position);
  }
}

// Gives every column that an update tells a value on both sides.
void RowBuilder::complete_update(const TableDef& table) {
  if (logged_end_ != 0 && !table.anonymous) {
    const auto log_null = [&](std::uint16_t position) {
      if (position >= logged_end_ && told_[position] == 0) set(PieceSection::logged, position, {});
    };
    log_null(table.guard_position);
    for (const ColumnDef& column : table.columns) {
      // An unstored column with a fast default is NULL or the default, as the guard says.
      const bool doubtful = column.guard_bit && told_[table.guard_position] == 0;
      if (!column.stored_as_lob && !doubtful) log_null(column.stored_position);
    }
  }
  std::uint8_t* const all_told = told_.data();
  std::array<Value, 3>* const values = values_.data();
  for (std::uint32_t position = 1, highest = highest_; position <= highest; ++position) {
    const std::uint8_t told = all_told[position];
    if ((told & (in_before | in_after | in_logged)) == 0) continue;
    auto& [before, after, logged] = values[position];
    if ((told & in_logged) == 0) logged = {};
    const bool was_null = (told & in_before) == 0 || before.size == 0;
    if ((told & in_after) == 0) {
      const bool cut_off = after_end_ != 0 && position >= after_end_;
      after = was_null && !cut_off ? logged : Value{};
    }
    if (was_null) before = logged;
    all_told[position] = told | in_before | in_after;
  }
}

inline RowBuilder::Value RowBuilder::value_or_logged(PieceSection side, std::uint32_t position) const {
  const std::uint8_t told = told_[position];
  const Value own = values_[position][static_cast<std::size_t>(side)];
  if ((told & told_bit(side)) != 0 && own.size != 0) return own;
  return (told & in_logged) != 0 ? values_[position][static_cast<std::size_t>(PieceSection::logged)]
                                 : Value{};
}

void RowBuilder::fill_fast_default(const TableDef& table, const ColumnDef& column, PieceSection side,
                                   bool whole_row) {
  const auto told_value = [&](std::uint32_t position) {
    return whole_row ? value_or_logged(side, position) : value_at(side, position);
  };
  const std::uint16_t position = column.stored_position;
  if (!whole_row && (told_[position] & told_bit(side)) == 0) return;
  if (told_value(position).size != 0) return;
  if (column.guard_bit) {
    // An update that stores the column for the first time also sets its guard bit, so one that leaves the
    // guard alone means its NULL.
    if (!whole_row && (told_[table.guard_position] & told_bit(side)) == 0) return;
    const Value guard = told_value(table.guard_position);
    const std::uint32_t byte = *column.guard_bit / 8;
    if (byte < guard.size && (guard.data[byte] >> *column.guard_bit % 8 & 1) != 0) return;
  } else if (column.nullable) {
    return;
  }
  if (column.fast_default) {
    set(side, position,
        {as_bytes(*column.fast_default).data(), static_cast<std::uint32_t>(column.fast_default->size())});
  } else if (!whole_row && (told_[position] & in_logged) != 0 &&
             value_at(PieceSection::logged, position).size != 0) {
    set(side, position, value_at(PieceSection::logged, position));
  } else if (side == PieceSection::after &&
             (whole_row || value_at(PieceSection::before, position).size != 0)) {
    throw IncompleteRow("column " + column.name +
                            " takes the default with which it was added, and the dictionary lacks that value",
                        "export the dictionary with scripts/export-dictionary.sql, which includes it");
  } else {
    // The row keeps a default that we cannot name: unknown, which is not NULL.
    told_[position] = static_cast<std::uint8_t>((told_[position] & ~told_bit(side)) | unknown);
    value_at(side, position) = {};
    highest_ = std::max<std::uint32_t>(highest_, position);
  }
}

void RowBuilder::fill_fast_defaults(const TableDef& table, RowOperation operation) {
  const bool whole_row = operation != RowOperation::update;
  for (const ColumnDef& column : table.columns) {
    if (!column.has_fast_default) continue;
    if (operation != RowOperation::insert) fill_fast_default(table, column, PieceSection::before, whole_row);
    if (operation != RowOperation::erase) fill_fast_default(table, column, PieceSection::after, whole_row);
  }
}

RowImage RowBuilder::write_whole(const TableDef& table, PieceSection side, ColumnValue*& values) const {
  const ColumnValue* const image = values;
  const std::size_t width = table.anonymous ? highest_ : table.columns.size();
  for (std::size_t index = 0; index < width; ++index) {
    const std::uint32_t position = table.anonymous ? index + 1 : table.columns[index].stored_position;
    if (position == 0 || (told_[position] & unknown) != 0) continue;
    if (position <= table.cluster_key_columns && told_[position] == 0) {
      if (side == PieceSection::before) continue;
      throw IncompleteRow("an insert into a clustered table was logged without its cluster key");
    }
    if (table.anonymous && told_[position] == 0) continue;
    const Value value = value_or_logged(side, position);
    *values++ = {value.data, value.size, static_cast<std::uint16_t>(index)};
  }
  return {image, values};
}

RowImage RowBuilder::write_update(const TableDef& table, PieceSection side, ColumnValue*& values) const {
  ColumnValue* const image = values;
  ColumnValue* next = image;
  const std::size_t width = table.anonymous ? highest_ : table.columns.size();
  for (std::size_t index = 0; index < width; ++index) {
    const std::uint32_t position = table.anonymous ? index + 1 : table.columns[index].stored_position;
    if ((told_[position] & told_bit(side)) == 0) continue;
    const Value value = values_[position][static_cast<std::size_t>(side)];
    *next++ = {value.data, value.size, static_cast<std::uint16_t>(index)};
  }
  values = next;
  return {image, next};
}

// What write_whole does, for a table that needs no look at its columns' definitions.
RowImage RowBuilder::write_plain_whole(std::size_t width, PieceSection side, ColumnValue*& values) const {
  ColumnValue* const image = values;
  for (std::size_t index = 0; index < width; ++index) {
    const Value value = value_or_logged(side, index + 1);
    image[index] = {value.data, value.size, static_cast<std::uint16_t>(index)};
  }
  values += width;
  return {image, width};
}

// And both sides of write_update, which after complete_update have the same columns.
void RowBuilder::write_plain_update(std::size_t width, ColumnValue*& values, RowChange& row) const {
  ColumnValue* const before = values;
  ColumnValue* const after = values + width;
  std::size_t count = 0;
  for (std::size_t index = 0; index < width; ++index) {
    if ((told_[index + 1] & in_before) == 0) continue;
    const auto& [old_value, new_value, logged] = values_[index + 1];
    before[count] = {old_value.data, old_value.size, static_cast<std::uint16_t>(index)};
    after[count++] = {new_value.data, new_value.size, static_cast<std::uint16_t>(index)};
  }
  row.before = {before, count};
  row.after = {after, count};
  values = after + count;
}

bool RowBuilder::tells_every_column(const TableDef& table) const {
  return highest_ != 0 && std::ranges::all_of(table.columns, [&](const ColumnDef& column) {
           return column.stored_as_lob || told_[column.stored_position] != 0 ||
                  (logged_end_ != 0 && column.stored_position >= logged_end_);
         });
}

bool RowBuilder::build(const TableLayout& layout, ColumnValue*& values, RowChange& row) {
  const TableDef& table = *layout.table;
  if (row.operation == RowOperation::update && !sets_values_) return false;
  if (!fragments_.empty()) join_fragments(table, row.operation);
  for (std::uint32_t position = highest_; position > layout.stored_columns; --position) {
    if ((told_[position] & (in_before | in_after)) == 0) continue;
    throw IncompleteRow(
        "the redo has a column at stored position " + std::to_string(position) +
            ", but the dictionary knows only " + std::to_string(table.stored_columns),
        "use a dictionary from before this redo, and every log since, so that no DDL is missed");
  }
  if (compressed_ && !tells_every_column(table)) throw_compressed_without_columns();
  if (row.operation == RowOperation::update) complete_update(table);
  if (layout.has_fast_defaults) fill_fast_defaults(table, row.operation);
  const bool plain = layout.plain && fragments_.empty();
  if (row.operation != RowOperation::update) {
    const bool inserted = row.operation == RowOperation::insert;
    const PieceSection side = inserted ? PieceSection::after : PieceSection::before;
    (inserted ? row.after : row.before) =
        plain ? write_plain_whole(layout.width, side, values) : write_whole(table, side, values);
    return true;
  }
  if (plain) {
    write_plain_update(layout.width, values, row);
  } else {
    row.before = write_update(table, PieceSection::before, values);
    row.after = write_update(table, PieceSection::after, values);
  }
  return !row.after.empty();
}

}  // namespace redomirror
