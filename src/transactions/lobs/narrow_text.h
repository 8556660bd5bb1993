// Most databases store a CLOB in UTF-16, where every other byte of Latin text is zero. Such a page travels
// and waits without those bytes. It is only a form of the bytes: any page may take it, and comes back the
// same.
#pragma once

#include <bit>

#include "transactions/lobs/sparse_lob.h"

namespace redomirror {

// Appends the low bytes of the leading two-byte units whose high byte is zero. Returns their number.
std::size_t append_narrowed(ByteBuffer& out, Bytes wide, std::endian order);

// Each byte of `narrow` as a two-byte unit, so that offsets are twice as large.
ByteSourcePtr widened_bytes(ByteSourcePtr narrow, std::endian order);

}  // namespace redomirror
