#include "oracle/rows/row_format.h"

namespace redomirror {
namespace {

constexpr std::uint8_t packed_null = 0xFF;
constexpr std::uint8_t packed_long = 0xFE;

namespace supplement {
constexpr std::uint32_t short_size = 20;
constexpr std::uint32_t size_with_address = 26;
constexpr std::uint32_t long_size = 28;
constexpr Field<std::uint8_t> operation{0, "logical operation"};
constexpr Field<std::uint8_t> flags{1, "supplemental flags"};
constexpr Field<std::uint16_t> count{2, "supplemental column count"};
constexpr Field<std::uint16_t> undo_start{6, "first undo column"};
constexpr Field<std::uint16_t> redo_start{8, "first redo column"};
constexpr Field<std::uint16_t> row_kind{12, "supplemental row flags"};
constexpr std::uint16_t compressed = 0x0800;
constexpr Field<std::uint32_t> head_block{20, "head block"};
constexpr Field<std::uint16_t> head_slot{24, "head slot"};
constexpr std::uint8_t first_pair = 0x08;
constexpr std::uint8_t last_pair = 0x04;
constexpr std::uint8_t past_row_end = 0x40;
constexpr std::uint16_t null_length = 0xFFFF;
enum Operation : std::uint8_t { update = 1, insert = 2, erase = 4, cluster_key = 8, lock = 16 };
}  // namespace supplement

PieceOperation logical_operation(std::uint8_t code) {
  switch (code) {
    case supplement::update: return PieceOperation::update;
    case supplement::insert: return PieceOperation::insert;
    case supplement::erase: return PieceOperation::erase;
    case supplement::cluster_key:
    case supplement::lock: return PieceOperation::none;
    default: throw_unknown_operation("logical operation " + std::to_string(code));
  }
}

void read_logged_columns(FieldCursor fields, std::uint32_t count, std::uint8_t flags, RowPiece& piece) {
  const ByteView numbers = fields.next("supplemental column numbers");
  const ByteView lengths = fields.next("supplemental column lengths");
  if (numbers.size < 2 * count || lengths.size < 2 * count) throw_short_field("supplemental columns");
  const std::size_t already = piece.logged.size();
  PieceColumn* const added = add_columns(piece.logged, count);
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint16_t position = load<std::uint16_t>(numbers.data + 2 * i, numbers.order);
    const bool null = load<std::uint16_t>(lengths.data + 2 * i, lengths.order) == supplement::null_length;
    check_position(position);
    if (null && fields.left() == 0) {
      fill_column(added[i], nullptr, 0, position);
      continue;
    }
    const ByteView value = fields.next("supplemental value");
    fill_column(added[i], value.data, null ? 0 : value.size, position);
  }
  const PieceColumn& last = piece.logged.back();
  if ((flags & supplement::past_row_end) != 0 && last.size == 0) piece.logged_end = last.position;
  // These two flags mean for the list what the row flags of the same value mean for a piece.
  mark_fragments(std::span(piece.logged).subspan(already), flags, piece.logged[already].position,
                 last.position);
}

// With ROWDEPENDENCIES an SCN comes first, also where the row operation does not announce it.
ByteView take_supplemental_header(FieldCursor& fields) {
  constexpr std::uint32_t largest_scn = 8;
  ByteView header;
  while (header.size <= largest_scn && fields.left() > 0) header = fields.next("supplemental header");
  return header;
}

}  // namespace

void throw_compressed_without_columns() {
  throw UndecodableRow(
      "a compressed row was logged without all of its columns in plain form",
      "run ALTER TABLE ... ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS on the source, or move the "
      "table with NOCOMPRESS; then reload it. Or give the agent source.url, so that it fetches such rows");
}

void throw_without_supplemental_logging() {
  throw UndecodableRow("a change was logged without supplemental data, so its row cannot be put together",
                       "run ALTER DATABASE ADD SUPPLEMENTAL LOG DATA on the source, then reload the table");
}

void throw_unknown_operation(const std::string& operation) {
  throw UndecodableRow(
      "a change uses " + operation + ", which redomirror cannot decode",
      "reload the table or leave it out of the mirror; docs/support.md lists what is decoded");
}

ByteView read_packed_columns(ByteView packed, std::uint32_t count, std::uint32_t first_position,
                             std::vector<PieceColumn>& columns) {
  PieceColumn* const added = add_columns(columns, count);
  std::uint32_t at = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    std::uint32_t size = packed.read(Field<std::uint8_t>{at++, "column length"});
    if (size == packed_null) {
      size = 0;
    } else if (size == packed_long) {
      size = packed.read(Field<std::uint16_t>{at, "column length"});
      at += 2;
    }
    if (size > packed.size - at) throw_malformed("a column passes the end of its row");
    fill_column(added[i], packed.data + at, size, first_position + i);
    at += size;
  }
  return packed.from(at, "row");
}

void read_listed_columns(FieldCursor& fields, std::uint32_t given, ByteView null_bits, std::uint32_t shift,
                         std::vector<PieceColumn>& columns) {
  const ByteView list = fields.next("column list");
  const std::uint32_t count = list.size / 2;
  if (given > count || null_bits.size * 8 < given)
    throw_malformed("an update lists fewer columns than it changes");
  PieceColumn* const added = add_columns(columns, count);
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t position = load<std::uint16_t>(list.data + 2 * i, list.order) + shift;
    if (i < given && (null_bits.data[i / 8] >> i % 8 & 1) == 0) {
      const ByteView value = fields.next("column value");
      fill_column(added[i], value.data, value.size, position);
    } else {
      if (fields.left() > 0 && fields.peek("column value").empty()) fields.next("column value");
      fill_column(added[i], nullptr, 0, position);
    }
  }
}

void mark_fragments(std::span<PieceColumn> columns, std::uint8_t flags, std::uint32_t first_position,
                    std::uint32_t last_position) {
  if ((flags & (row_flag::from_previous | row_flag::into_next)) == 0) return;
  for (PieceColumn& column : columns) {
    if ((flags & row_flag::from_previous) != 0 && column.position == first_position) {
      column.fragment |= PieceColumn::continuation;
    }
    if ((flags & row_flag::into_next) != 0 && column.position == last_position) {
      column.fragment |= PieceColumn::continues;
    }
  }
}

bool at_supplement(FieldCursor fields) {
  const std::uint32_t size = take_supplemental_header(fields).size;
  return size == supplement::short_size || size == supplement::long_size;
}

bool supplement_tells_of_compression(FieldCursor fields) {
  return at_supplement(fields) &&
         (take_supplemental_header(fields).read(supplement::row_kind) & supplement::compressed) != 0;
}

[[gnu::flatten]] std::optional<Supplement> read_supplement(FieldCursor fields, RowPiece& piece) {
  const ByteView header = take_supplemental_header(fields);
  if (header.size < supplement::short_size) return std::nullopt;

  const Supplement found{logical_operation(header.read(supplement::operation)),
                         header.read(supplement::undo_start), header.read(supplement::redo_start)};
  const std::uint8_t flags = header.read(supplement::flags);
  piece.header.operation = found.operation;
  if ((flags & supplement::first_pair) != 0) piece.header.flags |= PieceHeader::first;
  if ((flags & supplement::last_pair) != 0) piece.header.flags |= PieceHeader::last;
  if (header.size >= supplement::size_with_address) {
    piece.header.head = {header.read(supplement::head_block), header.read(supplement::head_slot)};
  }
  const std::uint16_t count = header.read(supplement::count);
  if (count > 0) read_logged_columns(fields, count, flags, piece);
  return found;
}

}  // namespace redomirror
