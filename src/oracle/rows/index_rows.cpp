#include "oracle/rows/index_rows.h"

#include <algorithm>

namespace redomirror {
namespace {

namespace leaf {
enum Code : std::uint8_t {
  insert = 2,
  erase = 4,
  restore = 5,
  replace_data = 18,
  replace_columns = 30,
  update_columns = 35
};

constexpr Field<std::uint8_t> undo_flags{2, "index undo flags"};
constexpr std::uint8_t has_supplement = 0x80;
constexpr Field<std::uint8_t> undo_given{22, "changed column count"};
constexpr std::uint32_t undo_null_bits = 26;
constexpr Field<std::uint8_t> redo_flags{1, "index redo flags"};
constexpr std::uint8_t array_change = 0x20;
constexpr Field<std::uint16_t> redo_size{4, "size of the index entries"};
constexpr Field<std::uint16_t> array_count{8, "number of keys"};
constexpr std::uint32_t array_slots = 12;
constexpr std::uint32_t entry_overhead = 4;
constexpr std::uint32_t undo_header_size = 20;
constexpr std::uint32_t others_header_size = 3;
constexpr Field<std::uint8_t> redo_given{8, "changed column count"};
constexpr std::uint32_t redo_null_bits = 12;
constexpr std::uint8_t long_key_column = 0x80;
constexpr std::uint32_t overflow_address_size = 6;
}  // namespace leaf

// The headers of both halves, and the fields that follow them.
struct IndexPair {
  FieldCursor undo;
  FieldCursor redo;
  ByteView undo_header;
  ByteView redo_header;
};

IndexPair open_index_pair(const RowPair& pair) {
  IndexPair opened{pair.undo, pair.redo->fields(), {}, {}};
  opened.undo.next("transaction slot data");
  opened.redo.next("transaction slot data");
  opened.undo_header = opened.undo.next("index undo header");
  opened.redo_header = opened.redo.next("index redo header");
  return opened;
}

// Returns the position of the first column after the key. Unlike in a table's row, a length from 128 on takes
// two bytes, the first with its top bit set. Index blocks show that, but no sample of redo does.
std::uint32_t read_index_key(ByteView key, const TableDef* table, std::vector<PieceColumn>& columns) {
  std::uint32_t position = 1;
  for (std::uint32_t at = 0; at < key.size; ++position) {
    std::uint32_t size = key.data[at++];
    if (size >= leaf::long_key_column) {
      size = (size - leaf::long_key_column) << 8U | key.read(Field<std::uint8_t>{at++, "key column length"});
      if (size < leaf::long_key_column || size > key.size - at)
        throw_unknown_operation("an index key whose lengths do not fit it");
    }
    if (size > key.size - at) throw_malformed("a column passes the end of its index key");
    check_position(position);
    add_column(columns, key.data + at, size, position);
    at += size;
  }
  if (table == nullptr) return position;
  for (const KeyDef& declared : table->keys) {
    if (declared.primary && declared.columns.size() != position - 1)
      throw_unknown_operation("an index key that is compressed, or has other columns than the primary key");
  }
  return position;
}

// The supplemental header opens with a logical operation, which is never a row's flags.
bool at_other_columns(const FieldCursor& fields) {
  if (fields.left() == 0) return false;
  const ByteView field = fields.peek("non-key columns");
  return field.size >= 3 && (field.data[0] & row_flag::head) != 0;
}

// Returns the position after the row's last stored column, or 0 if the row goes on in the overflow segment.
std::uint16_t read_other_columns(FieldCursor& fields, std::uint32_t position,
                                 std::vector<PieceColumn>& columns) {
  const ByteView part = fields.next("non-key columns");
  const std::uint8_t flags = part.data[0];
  const std::uint8_t count = part.data[2];
  const bool overflows = (flags & row_flag::last) == 0;
  check_position(position + count);
  const ByteView packed = part.from(3 + (overflows ? leaf::overflow_address_size : 0), "non-key columns");
  if (!read_packed_columns(packed, count, position, columns).empty()) {
    throw_malformed("the non-key columns of an index-organized row do not fill their field");
  }
  mark_fragments(columns, flags & row_flag::into_next, position, position + count - 1);
  return overflows ? 0 : static_cast<std::uint16_t>(position + count);
}

void read_index_update(ByteView header, Field<std::uint8_t> given, std::uint32_t null_bits,
                       FieldCursor& fields, std::uint32_t position, std::vector<PieceColumn>& columns) {
  read_listed_columns(fields, header.read(given), header.from(null_bits, "null bitmap"), position, columns);
  for (const PieceColumn& column : columns) check_position(column.position);
}

void require_of_array(bool holds, const char* otherwise) {
  if (!holds) throw UndecodableRow(otherwise, "");
}

// Whether `joined` is exactly `count` parts. `measure` gives the size of the first, or 0 if it is malformed.
// Unless `sizes` is null, it must begin with a list of them.
template <class Measure>
bool divides_into(ByteView joined, std::uint32_t count, const Measure& measure, const ByteView* sizes) {
  if (sizes != nullptr && sizes->size < 2 * count) return false;
  for (std::uint32_t index = 0; index < count; ++index) {
    const std::uint32_t size = measure(joined);
    if (size == 0 || size > joined.size) return false;
    if (sizes != nullptr && sizes->read(Field<std::uint16_t>{2 * index, "entry size"}) != size) return false;
    joined = joined.from(size, "index entries");
  }
  return joined.empty();
}

// What the undo's bitmaps mean is not known, so they must say the same of every entry.
bool is_uniform_bitmap(ByteView field, std::uint32_t count) {
  if (field.size != (count + 7) / 8) return false;
  for (std::uint32_t index = 1; index < count; ++index) {
    if ((field.data[index / 8] >> index % 8 & 1) != (field.data[0] & 1)) return false;
  }
  return true;
}

}  // namespace

bool is_index_organized_change(FieldCursor undo) {
  if (undo.left() < 2) return false;
  undo.next("transaction slot data");
  const ByteView header = undo.next("index undo header");
  return header.size > leaf::undo_flags.offset && (header.read(leaf::undo_flags) & leaf::has_supplement) != 0;
}

void read_index_pair(const RowPair& pair, RowPiece& piece) {
  piece.clear_columns();
  if (!is_index_organized_change(pair.undo)) throw_without_supplemental_logging();
  if (pair.redo == nullptr) throw_unknown_operation("an index undo record with no redo beside it");
  auto [undo, redo, undo_header, redo_header] = open_index_pair(pair);
  const ByteView key = undo.next("index key");

  switch (pair.redo->code()) {
    case leaf::insert: {
      const std::uint32_t position = read_index_key(redo.next("index key"), pair.table, piece.after);
      if (at_other_columns(redo)) read_other_columns(redo, position, piece.after);
      if (at_other_columns(undo)) undo.next("non-key columns");
      break;
    }
    case leaf::restore: {
      // A key comes back over its deleted entry. Without new data, the entry keeps what redo does not tell.
      const std::uint32_t position = read_index_key(key, pair.table, piece.after);
      if (at_other_columns(redo)) {
        read_other_columns(redo, position, piece.after);
      } else if (pair.table == nullptr || pair.table->stored_columns >= position) {
        throw_unknown_operation("index operation 10.5 without the row's values");
      }
      if (at_other_columns(undo)) undo.next("non-key columns");
      break;
    }
    case leaf::erase: {
      const std::uint32_t position = read_index_key(key, pair.table, piece.before);
      if (at_other_columns(undo)) read_other_columns(undo, position, piece.before);
      break;
    }
    case leaf::replace_data:
    case leaf::replace_columns: {
      const std::uint32_t position = read_index_key(key, pair.table, piece.logged);
      if (at_other_columns(undo) != at_other_columns(redo)) {
        throw_unknown_operation("index operation " + opcode_text(pair.redo->opcode()) +
                                " with one row image");
      }
      if (!at_other_columns(redo)) break;
      read_other_columns(undo, position, piece.before);
      piece.after_end = read_other_columns(redo, position, piece.after);
      break;
    }
    case leaf::update_columns: {
      const std::uint32_t position = read_index_key(key, pair.table, piece.logged);
      read_index_update(undo_header, leaf::undo_given, leaf::undo_null_bits, undo, position, piece.before);
      read_index_update(redo_header, leaf::redo_given, leaf::redo_null_bits, redo, position, piece.after);
      break;
    }
    default: throw_unknown_operation("index operation " + opcode_text(pair.redo->opcode()));
  }
  if (!read_supplement(undo, piece)) throw_without_supplemental_logging();
  if (pair.redo->code() == leaf::restore && piece.header.operation != PieceOperation::insert)
    throw_unknown_operation("index operation 10.5 outside an insert");
  piece.header.head = {};
}

bool is_index_array(const Vector* redo) {
  constexpr std::uint8_t index_layer = 10;
  if (redo == nullptr || redo->layer() != index_layer || redo->field_count() < 2) return false;
  const auto known = {leaf::insert,       leaf::erase,           leaf::restore,
                      leaf::replace_data, leaf::replace_columns, leaf::update_columns};
  const ByteView header = redo->field(2, "index redo header");
  return std::ranges::count(known, redo->code()) != 0 && header.size > leaf::redo_flags.offset &&
         (header.read(leaf::redo_flags) & leaf::array_change) != 0;
}

IndexArrayRows::IndexArrayRows(const RowPair& pair) : inserted_(pair.redo->code() == leaf::insert) {
  require_of_array(inserted_ || pair.redo->code() == leaf::erase, "it is neither an insert nor a delete");
  require_of_array(pair.table != nullptr, "the table's key is not known");
  for (const KeyDef& declared : pair.table->keys) {
    if (declared.primary) key_columns_ = static_cast<std::uint32_t>(declared.columns.size());
  }
  other_columns_ =
      pair.table->stored_columns - std::min<std::uint32_t>(key_columns_, pair.table->stored_columns);

  auto [undo, redo, undo_header, redo_header] = open_index_pair(pair);
  count_ = redo_header.read(leaf::array_count);
  require_of_array(count_ > 0 && redo_header.size >= leaf::array_slots + 2 * count_,
                   "it lacks a slot for each key");

  // Only this tells a statement's change from Oracle's own work on the index.
  FieldCursor last = undo;
  last.skip(std::max(undo.left(), 2U) - 1, "index keys");
  RowPiece told;
  require_of_array(is_index_organized_change(pair.undo) && at_supplement(last) &&
                       read_supplement(last, told) &&
                       told.header.operation == (inserted_ ? PieceOperation::insert : PieceOperation::erase),
                   "its supplemental data does not say that a statement made it");
  if (!inserted_) {
    require_of_array(redo.left() == 0, "it has a field that is not known");
    read_entries(undo, undo.left() - 1, undo_header);
    return;
  }
  read_entries(redo, redo.left(), {});
  require_of_array(same_bytes(keys_.bytes(), undo.next("index keys").bytes()), "its undo has other keys");
  require_of_array(
      redo_header.read(leaf::redo_size) == keys_.size + others_.size + count_ * leaf::entry_overhead,
      "its entries do not have the size that it states");
}

// The keys come first. The other fields are known by their content, since no sample shows their order.
void IndexArrayRows::read_entries(FieldCursor fields, std::uint32_t field_count, ByteView undo_header) {
  const auto of_key = [this](ByteView rest) { return key_size(rest); };
  const auto of_others = [this](ByteView rest) { return others_size(rest); };
  keys_ = fields.next("index keys");
  FieldCursor ahead = fields;
  for (std::uint32_t left = field_count - 1; left > 0 && others_.empty(); --left) {
    const ByteView field = ahead.next("non-key columns");
    if (divides_into(field, count_, of_others, nullptr)) others_ = field;
  }
  require_of_array(!others_.empty() || other_columns_ == 0,
                   "no field holds the non-key columns of whole rows");

  bool has_key_sizes = false;
  for (const std::uint32_t at :
       {leaf::undo_header_size, leaf::undo_header_size + 2, leaf::undo_header_size + 4}) {
    const ByteView sizes = undo_header.from(std::min(at, undo_header.size), "key sizes");
    has_key_sizes = has_key_sizes || divides_into(keys_, count_, of_key, &sizes);
  }
  bool has_unknown_field = false;
  for (std::uint32_t left = field_count - 1; left > 0; --left) {
    const ByteView field = fields.next("key sizes");
    const bool may_be_sizes = field.size == 2 * count_;
    if (may_be_sizes && divides_into(keys_, count_, of_key, &field)) {
      has_key_sizes = true;
    } else if (!(field.data == others_.data && field.size == others_.size) &&
               !(may_be_sizes && divides_into(others_, count_, of_others, &field)) &&
               (inserted_ || !is_uniform_bitmap(field, count_))) {
      has_unknown_field = true;
    }
  }
  require_of_array(has_key_sizes,
                   "its keys do not divide into those of the table, with the sizes that it lists");
  require_of_array(!has_unknown_field, "it has a field that is not known");
}

std::uint32_t IndexArrayRows::key_size(ByteView keys) const {
  std::uint32_t at = 0;
  for (std::uint32_t column = 0; column < key_columns_; ++column) {
    if (at + 1 >= keys.size) return 0;
    std::uint32_t size = keys.data[at++];
    const bool is_long = size >= leaf::long_key_column;
    if (is_long) size = (size - leaf::long_key_column) << 8U | keys.data[at++];
    if (size < (is_long ? leaf::long_key_column : 1U)) return 0;
    at += size;
  }
  return at;
}

std::uint32_t IndexArrayRows::others_size(ByteView others) const {
  constexpr std::uint32_t longest_short = 250, long_mark = 0xFE, null_mark = 0xFF;
  if (others.size < leaf::others_header_size || others.data[0] != row_flag::whole ||
      others.data[2] > other_columns_)
    return 0;
  std::uint32_t at = leaf::others_header_size;
  for (std::uint32_t left = others.data[2]; left > 0; --left) {
    if (at >= others.size) return 0;
    const std::uint32_t size = others.data[at++];
    if (size == long_mark && at + 2 <= others.size) {
      at += 2 + others.read(Field<std::uint16_t>{at, "column length"});
    } else if (size != 0 && size <= longest_short) {
      at += size;
    } else if (size != null_mark) {
      return 0;
    }
  }
  return at;
}

bool IndexArrayRows::next(RowPiece& piece) {
  if (done_ == count_) return false;
  piece.clear_columns();
  std::vector<PieceColumn>& columns = inserted_ ? piece.after : piece.before;
  const ByteView key{keys_.data, key_size(keys_), keys_.order};
  keys_ = keys_.from(key.size, "index keys");
  const std::uint32_t position = read_index_key(key, nullptr, columns);
  if (!others_.empty()) {
    others_ = read_packed_columns(others_.from(leaf::others_header_size, "non-key columns"), others_.data[2],
                                  position, columns);
  }
  piece.header.operation = inserted_ ? PieceOperation::insert : PieceOperation::erase;
  piece.header.flags |= PieceHeader::first | PieceHeader::last;
  if (done_++ > 0) piece.header.flags |= PieceHeader::same_pair;
  return true;
}

}  // namespace redomirror
