#include "transactions/lobs/lob_event.h"

#include "base/field_codec.h"
#include "transactions/lobs/narrow_text.h"

namespace redomirror {

template <class Codec, Is<LobExtent> T>
void fields(Codec& codec, T& extent) {
  codec(extent.first_block, extent.blocks);
}

template <class Codec, Is<LobBlockChange> T>
void fields(Codec& codec, T& change) {
  codec(change.kind, change.block, change.position, change.size, change.extents);
}

template <class Codec, Is<LobMarker> T>
void fields(Codec& codec, T& marker) {
  codec(marker.cause, marker.column, marker.amount, marker.offset, marker.page_size);
}

namespace {

// The alternatives of LobEvent.
enum class LobEventKind : std::uint8_t { block_change, marker, marker_row, narrowed_page };

template <class Event>
void put_event_of_lob(Encoder& out, LobEventKind kind, const Event& event) {
  out.choice(kind);
  out.buffer().append(event.id);
  write_fields(out, event);
}

bool is_page(const LobBlockChange& change) {
  return change.kind == LobBlockChange::Kind::basic_page || change.kind == LobBlockChange::Kind::secure_page;
}

// Returns the bytes that it has taken of the page: none, with nothing written, if it would save little.
std::size_t put_narrowed_page(ByteBuffer& body, const LobBlockChange& page) {
  constexpr std::size_t fewest_units = 32;
  if (!is_page(page) || page.data.size() < 2 * fewest_units || (page.data[0] != 0 && page.data[1] != 0))
    return 0;
  const std::endian order = page.data[0] == 0 ? std::endian::big : std::endian::little;
  const std::size_t size_before = body.size();
  Encoder out(body);
  put_event_of_lob(out, LobEventKind::narrowed_page, page);
  out.flag(order == std::endian::little);
  const std::size_t count_at = body.size();
  body.extend(sizeof(std::uint16_t));
  const std::size_t units = append_narrowed(body, page.data, order);
  store_little(body.data() + count_at, static_cast<std::uint16_t>(units));
  if (units >= fewest_units) return 2 * units;
  body.resize(size_before);
  return 0;
}

template <class Event>
Event take_event_of_lob(Decoder& in) {
  Event event;
  event.id = to_lob_id(in.raw(sizeof(LobId)));
  read_fields(in, event);
  return event;
}

LobMarkerRow take_marker_row(Decoder& in) {
  LobMarkerRow row;
  RowId& rowid = row.rowid.emplace();
  read_fields(in, rowid.data_object, rowid.block, rowid.slot);
  for (std::size_t left = in.count(); left > 0; --left)
    row.columns.push_back({in.number<std::uint16_t>(), in.bytes()});
  return row;
}

NarrowedPage take_narrowed_page(Decoder& in) {
  NarrowedPage narrowed{take_event_of_lob<LobBlockChange>(in)};
  LobBlockChange& page = narrowed.page;
  narrowed.order = in.flag() ? std::endian::little : std::endian::big;
  narrowed.units = load_little<std::uint16_t>(in.raw(sizeof narrowed.units).data());
  page.data = in.raw(in.remaining());
  if (!is_page(page) || narrowed.units > page.data.size()) in.fail("it ends early");
  if (page.data.size() + narrowed.units > UINT16_MAX || page.size > UINT16_MAX)
    in.fail("a page is too large");
  return narrowed;
}

}  // namespace

EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobBlockChange& change) {
  if (const std::size_t taken = put_narrowed_page(body, change); taken != 0)
    return {change.data.subspan(taken), true};
  Encoder out(body);
  put_event_of_lob(out, LobEventKind::block_change, change);
  out.number(change.data.size());
  return {change.data};
}

EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobMarker& marker) {
  Encoder out(body);
  put_event_of_lob(out, LobEventKind::marker, marker);
  return {};
}

EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobMarkerRow& row) {
  Encoder out(body);
  out.choice(LobEventKind::marker_row);
  const RowId rowid = row.rowid.value_or(RowId{});
  write_fields(out, rowid.data_object, rowid.block, rowid.slot, row.columns.size());
  for (const LobMarkerRow::Column& column : row.columns) {
    out.number(column.number);
    out.bytes(column.value);
  }
  return {};
}

LobEvent decode_lob_event(Bytes body) {
  Decoder in(body, "LOB event");
  switch (in.choice(LobEventKind::narrowed_page)) {
    case LobEventKind::marker: return take_event_of_lob<LobMarker>(in);
    case LobEventKind::marker_row: return take_marker_row(in);
    case LobEventKind::narrowed_page: return take_narrowed_page(in);
    case LobEventKind::block_change: break;
  }
  auto change = take_event_of_lob<LobBlockChange>(in);
  change.data = in.bytes();
  if (change.data.size() > UINT16_MAX || change.size > UINT16_MAX) in.fail("a page is too large");
  return change;
}

}  // namespace redomirror
