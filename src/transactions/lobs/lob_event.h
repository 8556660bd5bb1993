// The body of a piece whose operation is `lob`.
#pragma once

#include <variant>

#include "base/codec.h"
#include "oracle/lobs/block_change.h"
#include "oracle/lobs/marker.h"

namespace redomirror {

// A page whose first `units` two-byte units lack their high byte, which is zero: see narrow_text.h. Its piece
// is marked as `compressed`.
struct NarrowedPage {
  LobBlockChange page;  // Its `data` is those low bytes, and then the rest as it was.
  std::uint16_t units = 0;
  std::endian order = std::endian::big;
};

// Its bytes are views. The order of the alternatives is stored.
using LobEvent = std::variant<LobBlockChange, LobMarker, LobMarkerRow, NarrowedPage>;

struct EncodedLobEvent {
  Bytes rest;  // Of a page. These must follow the body: they are large, so they are not copied here.
  bool is_narrowed = false;
};

// Narrows a page wherever that is worth it.
[[nodiscard]] EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobBlockChange& change);
[[nodiscard]] EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobMarker& marker);
[[nodiscard]] EncodedLobEvent encode_lob_event(ByteBuffer& body, const LobMarkerRow& row);
LobEvent decode_lob_event(Bytes body);

}  // namespace redomirror
