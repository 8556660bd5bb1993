#include "journal/compression.h"

#include <lz4.h>
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

#include "base/byte_buffer.h"

namespace redomirror::journal {
namespace {

constexpr int zstd_level = 1;
constexpr std::size_t largest_kept_scratch = std::size_t{3} << 20;  // The first batch describes every table.

// Returns 0 if the result does not fit.
std::size_t compress_into(Compression method, Bytes plain, MutableBytes room) {
  if (method == Compression::lz4) {
    return static_cast<std::size_t>(
        LZ4_compress_default(as_text(plain).data(), reinterpret_cast<char*>(room.data()),
                             static_cast<int>(plain.size()), static_cast<int>(room.size())));
  }
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  &ZSTD_freeCCtx);
  if (!context) return 0;
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), room.data(), room.size(), plain.data(), plain.size(), zstd_level);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace

Compression compress(Compression wanted, Bytes plain, std::string& out) {
  if (wanted != Compression::none && !plain.empty()) {
    // Room for the worst case lets both libraries skip their bounds checks.
    thread_local ByteBuffer scratch;
    scratch.clear();
    scratch.resize(std::max<std::size_t>(ZSTD_compressBound(plain.size()), LZ4_COMPRESSBOUND(plain.size())));
    scratch.resize(compress_into(wanted, plain, {scratch.data(), scratch.size()}));
    const bool saves = !scratch.empty() && scratch.size() < plain.size();
    if (saves) out.append(scratch.text());
    if (scratch.capacity() > largest_kept_scratch) scratch = {};
    if (saves) return wanted;
  }
  out.append(as_text(plain));
  return Compression::none;
}

bool decompress(Compression method, Bytes packed, MutableBytes plain) {
  switch (method) {
    case Compression::none:
      if (packed.size() != plain.size()) return false;
      std::ranges::copy(packed, plain.begin());
      return true;
    case Compression::lz4:
      return !plain.empty() &&
             LZ4_decompress_safe(as_text(packed).data(), reinterpret_cast<char*>(plain.data()),
                                 static_cast<int>(packed.size()),
                                 static_cast<int>(plain.size())) == static_cast<int>(plain.size());
    case Compression::zstd: {
      thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                      &ZSTD_freeDCtx);
      return context && ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), packed.data(),
                                            packed.size()) == plain.size();
    }
  }
  return false;
}

std::uint64_t checksum(Bytes bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace redomirror::journal
