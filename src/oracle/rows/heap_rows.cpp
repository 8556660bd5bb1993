#include "oracle/rows/heap_rows.h"

#include <algorithm>

namespace redomirror {
namespace {

namespace kdo {
constexpr Field<std::uint32_t> block{0, "row's block"};
constexpr Field<std::uint8_t> operation{10, "row operation"};
constexpr Field<std::uint8_t> mode{11, "row operation's mode"};
constexpr std::uint8_t operation_mask = 0x1F;
constexpr std::uint8_t row_dependencies = 0x40;  // In `operation`.
constexpr std::uint8_t compressed_rows = 0x08;   // In `mode`.
constexpr std::uint8_t packed_update = 0x80;     // In `mode`.
constexpr Field<std::uint8_t> row_flags{16, "row flags"};

enum Operation : std::uint8_t {
  insert_piece = 2,
  delete_piece = 3,
  lock_row = 4,
  update_piece = 5,
  overwrite_piece = 6,
  change_forward_address = 8,
  cluster_key_index = 9,
  set_key_links = 10,
  insert_many = 11,
  delete_many = 12,
  drop_column = 14,
  log_columns = 16,
  update_many = 19,
  shrink = 20,
  update_one_of_many = 21,
  compress = 22,
  delete_unit = 23,
  mark = 24,
  first_unit_variant = 26,
  last_unit_variant = 29,
};

constexpr Field<std::uint8_t> image_columns{18, "column count"};
constexpr Field<std::uint16_t> image_size{40, "row size"};
constexpr Field<std::uint16_t> image_slot{42, "row slot"};
constexpr std::uint32_t image_null_bits = 45;
constexpr Field<std::uint16_t> update_slot{20, "row slot"};
constexpr Field<std::uint8_t> update_columns{22, "column count"};
constexpr Field<std::uint8_t> update_given{23, "changed column count"};
constexpr std::uint32_t update_null_bits = 26;
constexpr Field<std::uint16_t> plain_slot{16, "row slot"};
constexpr Field<std::uint16_t> forward_slot{24, "row slot"};
constexpr Field<std::uint8_t> many_count{18, "row count"};
constexpr std::uint32_t many_slots = 20;
}  // namespace kdo

// One half of a pair. Its columns are numbered from 0 until the supplemental header tells where they start.
struct Half {
  std::uint8_t operation = 0;
  std::uint8_t row_flags = 0;
  bool compressed = false;
  bool updates_compressed = false;  // Its columns are numbered in an order that only the block knows.
  std::uint32_t piece_columns = 0;
  PieceAddress address;

  bool is_image() const { return operation == kdo::insert_piece || operation == kdo::overwrite_piece; }
};

ByteView take_operation(FieldCursor& fields) {
  fields.next("transaction slot data");
  return fields.next("row operation");
}

[[gnu::always_inline]] inline PieceAddress address_in(ByteView operation) {
  const std::uint32_t block = operation.read(kdo::block);
  switch (operation.read(kdo::operation) & kdo::operation_mask) {
    case kdo::insert_piece:
    case kdo::overwrite_piece: return {block, operation.read(kdo::image_slot)};
    case kdo::update_piece: return {block, operation.read(kdo::update_slot)};
    case kdo::delete_piece:
    case kdo::lock_row: return {block, operation.read(kdo::plain_slot)};
    case kdo::change_forward_address: return {block, operation.read(kdo::forward_slot)};
    default: return {block, PieceAddress::any_slot};
  }
}

void read_image(ByteView operation, FieldCursor& fields, Half& half, std::vector<PieceColumn>& columns) {
  half.row_flags = operation.read(kdo::row_flags);
  half.piece_columns = operation.read(kdo::image_columns);
  const std::uint32_t stored_size = operation.read(kdo::image_size);
  if (fields.left() > 0 && fields.peek("column value").size == stored_size &&
      (half.piece_columns > 0 || !at_supplement(fields))) {
    // A compressed block logs even a piece without columns whole, such as the stub of a migrated row.
    constexpr std::uint32_t header_size = 3, address_size = 6;
    const bool is_stub = (half.row_flags & (row_flag::first | row_flag::last)) == 0;
    const std::uint32_t empty_size =
        header_size + ((half.row_flags & row_flag::head) != 0 ? 0 : address_size);
    half.compressed = half.piece_columns > 0 || (!is_stub && stored_size > empty_size);
    fields.next("compressed row");
    return;
  }
  if (half.piece_columns == 0) return;
  const ByteView null_bits = operation.from(kdo::image_null_bits, "null bitmap");
  if (null_bits.size * 8 < half.piece_columns) throw_short_field("null bitmap");
  const std::uint32_t count = half.piece_columns;
  PieceColumn* const added = add_columns(columns, count);
  FieldCursor values = fields;
  for (std::uint32_t i = 0; i < count; ++i) {
    const ByteView value = values.next("column value");
    fill_column(added[i], value.data, value.size, i);
  }
  fields = values;
  for (std::uint32_t first = 0; first < count; first += 8) {
    for (unsigned nulls = null_bits.data[first / 8]; nulls != 0; nulls &= nulls - 1) {
      const std::uint32_t i = first + std::countr_zero(nulls);
      if (i < count && added[i].size != 0) throw_malformed("a column is marked NULL and yet has a value");
    }
  }
}

void read_update(ByteView operation, FieldCursor& fields, Half& half, std::vector<PieceColumn>& columns) {
  half.row_flags = operation.read(kdo::row_flags);
  half.piece_columns = operation.read(kdo::update_columns);
  const std::uint32_t given = operation.read(kdo::update_given);
  if ((operation.read(kdo::mode) & kdo::packed_update) != 0) {
    const std::uint16_t first = fields.next("column list").read(Field<std::uint16_t>{0, "column list"});
    if (!read_packed_columns(fields.next("packed columns"), given, first, columns).empty()) {
      throw_malformed("the packed columns of an update do not fill their field");
    }
  } else if (given > 0 || (fields.left() > 0 && fields.peek("column list").size % 2 == 0)) {
    read_listed_columns(fields, given, operation.from(kdo::update_null_bits, "null bitmap"), 0, columns);
  }
}

[[gnu::always_inline]] inline Half read_half(FieldCursor& fields, std::vector<PieceColumn>& columns) {
  const ByteView operation = take_operation(fields);
  Half half;
  half.operation = operation.read(kdo::operation) & kdo::operation_mask;
  half.address = address_in(operation);
  if (half.is_image()) {
    read_image(operation, fields, half, columns);
  } else if (half.operation == kdo::update_piece) {
    half.updates_compressed = (operation.read(kdo::mode) & kdo::compressed_rows) != 0;
    read_update(operation, fields, half, columns);
  }
  if ((operation.read(kdo::operation) & kdo::row_dependencies) != 0) {
    constexpr std::uint32_t largest_scn = 8;
    while (fields.left() > 0 && fields.peek("row dependency").size <= largest_scn)
      fields.next("row dependency");
  }
  return half;
}

// The start belongs to the first column given, not to the piece's first.
void number_columns(std::vector<PieceColumn>& columns, const Half& half, std::uint32_t start) {
  if (columns.empty()) return;
  if (start == 0) throw_malformed("the supplemental header does not say where a row piece's columns start");
  const std::uint32_t piece_start = start - columns.front().position;
  for (PieceColumn& column : columns) {
    const std::uint32_t position = piece_start + column.position;
    check_position(position);
    column.position = static_cast<std::uint16_t>(position);
  }
  mark_fragments(columns, half.row_flags, piece_start, piece_start + half.piece_columns - 1);
}

enum class Effect { values, none, bookkeeping };

Effect effect_of(std::uint8_t operation) {
  switch (operation) {
    case kdo::insert_piece:
    case kdo::delete_piece:
    case kdo::update_piece:
    case kdo::overwrite_piece: return Effect::values;
    case kdo::lock_row:
    case kdo::change_forward_address:
    case kdo::log_columns:
    case kdo::compress: return Effect::none;
    case kdo::cluster_key_index:
    case kdo::set_key_links:
    case kdo::drop_column:
    case kdo::shrink:
    case kdo::delete_unit:
    case kdo::mark: return Effect::bookkeeping;
    case kdo::update_many:
    case kdo::update_one_of_many:
      throw UndecodableRow(
          "an array update (11.19) was logged, which means that supplemental logging is off",
          "run ALTER DATABASE ADD SUPPLEMENTAL LOG DATA on the source, then reload the table");
    default: break;
  }
  const bool of_compression = operation >= kdo::first_unit_variant && operation <= kdo::last_unit_variant;
  throw_unknown_operation("row operation 11." + std::to_string(operation) +
                          (of_compression ? " (probably a form of table compression)" : ""));
}

// A compressed image means nothing outside its block; the supplemental columns must stand in for all of it.
bool logs_whole_row(const RowPiece& piece, const TableDef* table, bool is_new) {
  const auto is_told = [&](const ColumnDef& column) {
    if (column.stored_as_lob && !is_new) return true;
    if (piece.logged_end != 0 && column.stored_position >= piece.logged_end) return true;
    return std::any_of(piece.logged.begin(), piece.logged.end(),
                       [&](const PieceColumn& logged) { return logged.position == column.stored_position; });
  };
  return !piece.logged.empty() &&
         (table == nullptr || std::all_of(table->columns.begin(), table->columns.end(), is_told));
}

// False if the pair does not give its part of the row.
bool take_logged_as_image(const RowPair& pair, const Half& undo, const Half& redo, RowPiece& piece) {
  if (undo.compressed && redo.compressed) return false;
  if (undo.compressed && piece.header.operation == PieceOperation::erase) {
    piece.header.flags |= PieceHeader::compressed;  // Another pair of the delete may log the columns.
    return !pair.fetches || pair.table->logging == SupplementalLogging::all ||
           logs_whole_row(piece, pair.table, false);
  }
  if (!logs_whole_row(piece, pair.table, redo.compressed)) return false;
  (redo.compressed ? piece.after : piece.before).swap(piece.logged);
  piece.logged_end = 0;
  return true;
}

void settle_rowid(PieceHeader& header, const Half& redo) {
  if (header.operation == PieceOperation::insert) {
    // The supplemental address of an insert is that of the piece written first, which is the tail.
    header.head = {};
    if (redo.is_image() && (redo.row_flags & row_flag::head) != 0) header.flags |= PieceHeader::is_head;
  } else if (header.head.block != 0 && header.head != header.address) {
    header.flags |= PieceHeader::has_head;
  } else if (header.address.slot != PieceAddress::any_slot) {
    header.flags |= PieceHeader::is_head;
  }
}

void make_filler(RowPiece& piece) {
  piece.clear_columns();
  piece.header.operation = PieceOperation::none;
}

constexpr const char* compression_remedy =
    "run ALTER TABLE ... MOVE NOCOMPRESS on the source, then reload the table; or give the agent source.url, "
    "so that it fetches such rows";

[[noreturn]] void throw_unreadable(const Half& undo, const Half& redo) {
  if (undo.compressed != redo.compressed) throw_compressed_without_columns();
  throw UndecodableRow(undo.compressed ? "a compressed row was written over a compressed row"
                                       : "a change is an update in place of a compressed row",
                       compression_remedy);
}

[[noreturn]] void throw_compressed_array() {
  throw UndecodableRow(
      "an array insert or delete holds rows in the form of table compression, which cannot be decoded",
      compression_remedy);
}

// Tokens of a compressed row can pass for lengths, so this is strict: NULL is never written as length 0.
bool is_plain_row(ByteView packed, std::uint32_t count) {
  constexpr std::uint32_t longest_short = 250, long_mark = 0xFE, null_mark = 0xFF;
  std::uint32_t at = 0;
  for (; count > 0 && at < packed.size; --count) {
    const std::uint32_t size = packed.data[at++];
    if (size == long_mark && at + 2 <= packed.size) {
      at += 2 + packed.read(Field<std::uint16_t>{at, "column length"});
    } else if (size != 0 && size <= longest_short) {
      at += size;
    } else if (size != null_mark) {
      return false;
    }
  }
  return count == 0 && at == packed.size;
}

// A new row stores its columns at least up to the last that cannot be NULL.
std::uint32_t fewest_stored_columns(const TableDef& table) {
  std::uint32_t fewest = 0;
  for (const ColumnDef& column : table.columns) {
    if (!column.nullable && !column.has_fast_default)
      fewest = std::max<std::uint32_t>(fewest, column.stored_position);
  }
  return fewest;
}

}  // namespace

PieceAddress read_piece_address(FieldCursor fields) { return address_in(take_operation(fields)); }

[[gnu::flatten]] void read_row_pair(const RowPair& pair, RowPiece& piece) {
  piece.clear_columns();
  FieldCursor undo_fields = pair.undo;
  FieldCursor after_operation = pair.undo;
  const ByteView undo_operation = take_operation(after_operation);
  piece.header.address = address_in(undo_operation);
  const std::uint8_t code =
      pair.redo != nullptr ? pair.redo->code() : undo_operation.read(kdo::operation) & kdo::operation_mask;
  const Effect effect = effect_of(code);
  if (effect != Effect::values) piece.header.flags |= PieceHeader::inert;
  // The undo of a block's compression holds the block as it was, in which no row changes.
  if (effect == Effect::bookkeeping || (code == kdo::compress && !at_supplement(after_operation)))
    return make_filler(piece);

  const Half undo = read_half(undo_fields, piece.before);
  Half redo;
  if (effect == Effect::values) {
    if (pair.redo == nullptr) throw_unknown_operation("an undo record with no redo beside it");
    FieldCursor redo_fields = pair.redo->fields();
    redo = read_half(redo_fields, piece.after);
    if (redo.operation != pair.redo->code() || effect_of(undo.operation) != Effect::values) {
      throw_unknown_operation("row operation " + std::to_string(redo.operation) + " undone by operation " +
                              std::to_string(undo.operation));
    }
    if (redo.address != undo.address) throw_malformed("a row change and its undo name different rows");
  }
  if (((undo.row_flags | redo.row_flags) & row_flag::cluster_key) != 0) return make_filler(piece);

  const std::optional<Supplement> supplement = read_supplement(undo_fields, piece);
  if (!supplement && effect == Effect::values) throw_without_supplemental_logging();
  if (!supplement || supplement->operation == PieceOperation::none) return make_filler(piece);

  const bool updates_compressed = undo.updates_compressed || redo.updates_compressed;
  if (!updates_compressed) {
    number_columns(piece.before, undo, supplement->undo_start);
    number_columns(piece.after, redo, supplement->redo_start);
  }
  if (updates_compressed ||
      ((undo.compressed || redo.compressed) && !take_logged_as_image(pair, undo, redo, piece))) {
    if (!pair.fetches) throw_unreadable(undo, redo);
    piece.clear_columns();
    piece.header.flags |= PieceHeader::unreadable;
  } else if (supplement->operation == PieceOperation::update && redo.is_image() &&
             (redo.row_flags & row_flag::last) != 0) {
    piece.after_end = piece.after.empty() ? supplement->redo_start : piece.after.back().position + 1;
  }
  settle_rowid(piece.header, redo);
}

ManyRows::ManyRows(const RowPair& pair)
    : inserted_(pair.redo->code() == kdo::insert_many), fetches_(pair.fetches) {
  FieldCursor fields = inserted_ ? pair.redo->fields() : pair.undo;
  operation_ = take_operation(fields);
  const std::uint8_t code = operation_.read(kdo::operation);
  if ((code & kdo::operation_mask) != kdo::insert_many)
    throw_malformed("a multi-row change does not hold its rows");
  count_ = operation_.read(kdo::many_count);
  if ((code & kdo::row_dependencies) != 0) dependency_size_ = pair.wide_scns ? 8 : 6;
  lengths_ = fields.next("row lengths");
  rows_ = fields.next("rows");

  FieldCursor other = inserted_ ? pair.undo : pair.redo->fields();
  const unsigned modes = operation_.read(kdo::mode) | take_operation(other).read(kdo::mode);
  compressed_ =
      (modes & kdo::compressed_rows) != 0 || supplement_tells_of_compression(inserted_ ? other : fields);
  if (inserted_ && pair.table != nullptr) fewest_columns_ = fewest_stored_columns(*pair.table);
}

bool ManyRows::next(RowPiece& piece) {
  if (done_ == count_) return false;
  ByteView row = rows_;
  const std::uint16_t size = lengths_.read(Field<std::uint16_t>{2 * done_, "row length"});
  rows_ = rows_.from(size, "rows");
  row.size = size;
  if (!compressed_ && row.read(Field<std::uint8_t>{0, "row flags"}) != row_flag::whole) {
    throw_unknown_operation("a multi-row change of chained or clustered rows");
  }
  piece.clear_columns();
  const std::uint8_t columns = row.read(Field<std::uint8_t>{2, "column count"});
  const ByteView packed = row.from(3 + dependency_size_, "columns");
  compressed_ = compressed_ || columns < fewest_columns_ || !is_plain_row(packed, columns);
  if (compressed_ && !fetches_) throw_compressed_array();
  if (compressed_) {
    piece.header.flags |= PieceHeader::unreadable;
  } else {
    read_packed_columns(packed, columns, 1, inserted_ ? piece.after : piece.before);
  }
  piece.header.operation = inserted_ ? PieceOperation::insert : PieceOperation::erase;
  piece.header.address = {operation_.read(kdo::block),
                          operation_.read(Field<std::uint16_t>{kdo::many_slots + 2 * done_, "row slot"})};
  piece.header.flags |= PieceHeader::first | PieceHeader::last | PieceHeader::is_head;
  if (done_++ > 0) piece.header.flags |= PieceHeader::same_pair;
  return true;
}

}  // namespace redomirror
