#pragma once

#include <span>

#include "base/disk.h"

namespace redomirror {

// Writes the parts end to end, for a caller that syncs the file next. A real file takes them without a copy,
// and its disk begins with the first megabyte while the others are still being handed over. For any other
// file, small parts are joined in `scratch`. Nothing is durable before File::sync().
void write_gathered(File& file, std::uint64_t offset, std::span<const Bytes> parts, ByteBuffer& scratch);

}  // namespace redomirror
