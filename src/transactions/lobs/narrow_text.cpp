#include "transactions/lobs/narrow_text.h"

#include <cstring>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace redomirror {
namespace {

constexpr std::size_t place_of_low_byte(std::endian order) { return order == std::endian::little ? 0 : 1; }

template <std::endian Order>
std::size_t narrow_units(const std::uint8_t* wide, std::size_t units, std::uint8_t* out) {
  constexpr std::size_t low = place_of_low_byte(Order);
  std::size_t at = 0;
#ifdef __SSE2__
  for (; units - at >= sizeof(__m128i); at += sizeof(__m128i)) {
    __m128i first;
    __m128i second;
    std::memcpy(&first, wide + 2 * at, sizeof first);
    std::memcpy(&second, wide + 2 * at + sizeof first, sizeof second);
    constexpr int high_bytes = low == 0 ? 0xAAAA : 0x5555;
    const int zeros = _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_or_si128(first, second), _mm_setzero_si128()));
    if ((zeros & high_bytes) != high_bytes) break;
    const __m128i narrow = _mm_packus_epi16(_mm_srli_epi16(first, 8 * low), _mm_srli_epi16(second, 8 * low));
    std::memcpy(out + at, &narrow, sizeof narrow);
  }
#endif
  for (; at < units && wide[2 * at + 1 - low] == 0; ++at) out[at] = wide[2 * at + low];
  return at;
}

template <std::endian Order>
void widen_units(Bytes narrow, std::uint8_t* out) {
  constexpr std::size_t low = place_of_low_byte(Order);
  std::size_t at = 0;
#ifdef __SSE2__
  for (; narrow.size() - at >= sizeof(__m128i); at += sizeof(__m128i)) {
    __m128i bytes;
    std::memcpy(&bytes, &narrow[at], sizeof bytes);
    const __m128i even = low == 0 ? bytes : _mm_setzero_si128();
    const __m128i odd = low == 0 ? _mm_setzero_si128() : bytes;
    const __m128i first = _mm_unpacklo_epi8(even, odd);
    const __m128i second = _mm_unpackhi_epi8(even, odd);
    std::memcpy(out + 2 * at, &first, sizeof first);
    std::memcpy(out + 2 * at + sizeof first, &second, sizeof second);
  }
#endif
  for (; at < narrow.size(); ++at) {
    out[2 * at + low] = narrow[at];
    out[2 * at + 1 - low] = 0;
  }
}

class WidenedBytes final : public ByteSource {
 public:
  WidenedBytes(ByteSourcePtr narrow, std::endian order) : narrow_(std::move(narrow)), order_(order) {}

  Bytes read(std::uint64_t offset, std::size_t size, ByteBuffer& scratch) const override {
    const std::size_t lead = offset % 2;
    thread_local ByteBuffer narrow_scratch;
    const Bytes narrow = narrow_->read(offset / 2, (lead + size + 1) / 2, narrow_scratch);
    scratch.resize(2 * narrow.size());
    (order_ == std::endian::little ? widen_units<std::endian::little>
                                   : widen_units<std::endian::big>)(narrow, scratch.data());
    return scratch.bytes().subspan(lead, size);
  }

 private:
  ByteSourcePtr narrow_;
  std::endian order_;
};

}  // namespace

std::size_t append_narrowed(ByteBuffer& out, Bytes wide, std::endian order) {
  std::uint8_t* const at = out.prepare(wide.size() / 2);
  const std::size_t units =
      (order == std::endian::little ? narrow_units<std::endian::little>
                                    : narrow_units<std::endian::big>)(wide.data(), wide.size() / 2, at);
  out.commit(at + units);
  return units;
}

ByteSourcePtr widened_bytes(ByteSourcePtr narrow, std::endian order) {
  return std::make_shared<WidenedBytes>(std::move(narrow), order);
}

}  // namespace redomirror
