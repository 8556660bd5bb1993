#include "journal/events.h"

#include <array>

#include "base/field_codec.h"
#include "journal/piece_columns.h"
#include "model/schema_codec.h"

namespace redomirror {
namespace {

// A run has the oldest version that can hold it, so that a server need not be upgraded before its agents.
constexpr std::uint32_t event_format_version = 4;

// A piece's first byte has the top bit set; any other event's is its kind.
namespace piece_tag {
constexpr std::uint8_t marker = 0x80;
constexpr std::uint8_t operation_mask = 0x07;
constexpr std::uint8_t new_object = 0x08;
constexpr std::uint8_t new_scn = 0x10;
constexpr std::uint8_t unusual_flags = 0x20;
}  // namespace piece_tag

constexpr std::uint16_t whole_row_flags = PieceHeader::first | PieceHeader::last | PieceHeader::is_head;
constexpr std::size_t most_for_piece_header = 80;
constexpr std::uint64_t reload_mark = std::uint64_t{1} << 32;

std::uint64_t zigzag_difference(std::uint64_t value, std::uint64_t previous) {
  const auto difference = static_cast<std::int64_t>(value - previous);
  return static_cast<std::uint64_t>(difference) << 1 ^ static_cast<std::uint64_t>(difference >> 63);
}

// The size goes in front of bytes that are already written, so its width is fixed beforehand.
void put_padded_varint(std::uint8_t* at, std::size_t width, std::uint64_t value) {
  for (; width > 1; --width, value >>= 7) *at++ = static_cast<std::uint8_t>(value | 0x80);
  *at = static_cast<std::uint8_t>(value);
}

std::size_t varint_width(std::uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

}  // namespace

template <class Codec, Is<BeginEvent> T>
void fields(Codec& codec, T& event) {
  codec(event.xid, event.container_id, event.scn, event.begin_seen);
}

template <class Codec, Is<CommitEvent> T>
void fields(Codec& codec, T& event) {
  codec(event.position, event.unix_time, event.log_position);
}

template <class Codec, Is<FetchEvent::Row> T>
void fields(Codec& codec, T& row) {
  codec(row.rowid.data_object, row.rowid.block, row.rowid.slot, row.before, row.after);
}

template <class Codec, Is<PieceUndo> T>
void fields(Codec& codec, T& event) {
  codec(event.scn, event.object, event.address.block, event.address.slot, event.undo_link, event.split_undo,
        event.may_be_unmatched);
}

void encode(Encoder& out, const BeginEvent& event) { write_fields(out, event); }
void encode(Encoder& out, const CommitEvent& event) { write_fields(out, event); }
void encode(Encoder& out, const FetchEvent& event) { write_fields(out, event.object, event.rows); }
void encode(Encoder& out, const PieceUndo& event) { write_fields(out, event); }
void decode(Decoder& in, BeginEvent& event) { read_fields(in, event); }
void decode(Decoder& in, CommitEvent& event) { read_fields(in, event); }
void decode(Decoder& in, FetchEvent& event) { read_fields(in, event.object, event.rows); }
void decode(Decoder& in, PieceUndo& event) { read_fields(in, event); }

// The mark stands above the object's 32 bits, where earlier releases refuse it.
void encode(Encoder& out, const FaultEvent& event) {
  write_fields(out, event.object | (event.reload_mends ? reload_mark : 0), event.scn, event.where,
               event.problem, event.remedy);
}

void decode(Decoder& in, FaultEvent& event) {
  const std::uint64_t head = in.number();
  if (head >= 2 * reload_mark) in.fail("a later release wrote this fault");
  event.object = static_cast<std::uint32_t>(head);
  event.reload_mends = head >= reload_mark;
  read_fields(in, event.scn, event.where, event.problem, event.remedy);
}

void encode(Encoder& out, const TablesEvent& event) {
  write_fields(out, event.database, event.as_of, event.anonymous);
  out.number(event.tables.size());
  for (const TablePtr& table : event.tables) encode(out, *table);
}

void decode(Decoder& in, TablesEvent& event) {
  read_fields(in, event.database, event.as_of, event.anonymous, event.tables);
}

void EventWriter::open_run(std::uint32_t version) {
  Encoder out(*out_);
  out.choice(EventKind::run);
  out.number(version);
  context_ = {};
  run_version_ = version;
}

void EventWriter::event(EventKind kind, TransactionHandle handle, Bytes body) {
  const std::uint32_t version = kind >= EventKind::fetch ? 3 : kind >= EventKind::merge ? 2 : 1;
  if (run_version_ < version) open_run(version);
  Encoder out(*out_);
  out.choice(kind);
  out.number(handle);
  out.bytes(body);
  if (kind == EventKind::tables) body_ = {};  // No other body comes near its size.
}

void EventWriter::begin(TransactionHandle handle, const BeginEvent& begin) {
  body_.clear();
  Encoder out(body_);
  encode(out, begin);
  body_.append(begin.origin);
  event(EventKind::begin, handle, body_.bytes());
}

BeginEvent Event::read_begin() const {
  Decoder in(body, "event");
  BeginEvent begin;
  decode(in, begin);
  begin.origin = as_text(in.raw(in.remaining()));
  return begin;
}

std::uint8_t* EventWriter::put_header(std::uint8_t* at, TransactionHandle handle, const PieceHeader& header) {
  std::uint8_t* const tag_at = at++;
  auto tag = static_cast<std::uint8_t>(piece_tag::marker | static_cast<std::uint8_t>(header.operation));
  at = put_varint(at, handle);
  if (header.object != context_.object || header.data_object != context_.data_object) {
    tag |= piece_tag::new_object;
    at = put_varint(at, zigzag_difference(header.object, context_.object));
    at = put_varint(at, zigzag_difference(header.data_object, header.object));
  }
  if (header.scn != context_.scn) {
    tag |= piece_tag::new_scn;
    at = put_varint(at, zigzag_difference(header.scn, context_.scn));
  }
  if (header.flags != whole_row_flags) {
    tag |= piece_tag::unusual_flags;
    at = put_varint(at, header.flags);
  }
  at = put_varint(at, zigzag_difference(header.address.block, context_.block));
  at = put_varint(at, header.address.slot);
  if (header.has(PieceHeader::has_head)) {
    at = put_varint(at, zigzag_difference(header.head.block, header.address.block));
    at = put_varint(at, header.head.slot);
  }
  *at++ = header.undo_link;
  *tag_at = tag;
  context_ = {header.scn, header.object, header.data_object, header.address.block};
  return at;
}

void EventWriter::piece(TransactionHandle handle, const RowPiece& piece) {
  const std::uint32_t version = piece.header.has(PieceHeader::unreadable)   ? 3
                                : piece.header.has(PieceHeader::compressed) ? 2
                                                                            : 1;
  if (run_version_ < version) open_run(version);
  const std::size_t most = most_bytes_for_columns(piece);
  std::uint8_t* const size_at = put_header(out_->prepare(most_for_piece_header + most), handle, piece.header);
  const std::size_t width = varint_width(most);
  std::uint8_t* const end = put_columns(size_at + width, piece);
  put_padded_varint(size_at, width, static_cast<std::size_t>(end - size_at) - width);
  out_->commit(end);
}

void EventWriter::fault_piece(TransactionHandle handle, PieceHeader header, const FaultEvent& fault) {
  header.operation = PieceOperation::fault;
  body_.clear();
  Encoder body(body_);
  encode(body, fault);
  piece(handle, header, body_.bytes());
}

void EventWriter::piece(TransactionHandle handle, const PieceHeader& header, Bytes body, Bytes rest_of_body) {
  const bool is_narrowed_page =
      header.operation == PieceOperation::lob && header.has(PieceHeader::compressed);
  if (const std::uint32_t version = is_narrowed_page ? 4 : 1; run_version_ < version) open_run(version);
  out_->commit(put_header(out_->prepare(most_for_piece_header), handle, header));
  Encoder(*out_).number(body.size() + rest_of_body.size());
  out_->append(body);
  out_->append(rest_of_body);
}

void EventWriter::turn(TransactionHandle handle, std::uint64_t number) {
  PieceHeader header{context_.scn, context_.object, context_.data_object, {context_.block, 0}};
  header.flags = PieceHeader::no_undo;
  std::array<std::uint8_t, max_varint_size> body{};
  piece(handle, header, Bytes(body.data(), put_varint(body.data(), number)));
}

bool EventReader::next(Event& event) {
  while (!in_.done()) {
    const std::uint8_t tag = in_.raw(1)[0];
    if ((tag & piece_tag::marker) != 0) {
      read_piece(tag, event);
      return true;
    }
    if (tag > static_cast<std::uint8_t>(EventKind::fetch) ||
        tag == static_cast<std::uint8_t>(EventKind::piece)) {
      in_.fail("it holds an unknown kind of event");
    }
    event.kind = static_cast<EventKind>(tag);
    if (event.kind != EventKind::run) {
      event.handle = in_.number<TransactionHandle>();
      event.body = in_.bytes();
      return true;
    }
    in_.version(event_format_version);
    context_ = {};
  }
  return false;
}

void EventReader::read_piece(std::uint8_t tag, Event& event) {
  const auto moved = [this](auto from) {
    return static_cast<decltype(from)>(from + static_cast<std::uint64_t>(in_.signed_number()));
  };
  PieceHeader& header = event.piece;
  event.kind = EventKind::piece;
  event.handle = in_.number<TransactionHandle>();
  header.operation = static_cast<PieceOperation>(tag & piece_tag::operation_mask);
  if (header.operation > PieceOperation::lob) in_.fail("it holds an unknown row operation");
  if ((tag & piece_tag::new_object) != 0) {
    context_.object = moved(context_.object);
    context_.data_object = moved(context_.object);
  }
  if ((tag & piece_tag::new_scn) != 0) context_.scn = moved(context_.scn);
  header.flags = (tag & piece_tag::unusual_flags) != 0 ? in_.number<std::uint16_t>() : whole_row_flags;
  context_.block = moved(context_.block);
  header.scn = context_.scn;
  header.object = context_.object;
  header.data_object = context_.data_object;
  header.address = {context_.block, in_.number<std::uint16_t>()};
  header.head = {};
  if (header.has(PieceHeader::has_head)) header.head = {moved(context_.block), in_.number<std::uint16_t>()};
  header.undo_link = in_.raw(1)[0];
  event.body = in_.bytes();
}

}  // namespace redomirror
