#include "oracle/values/hex.h"

#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace redomirror {

#ifdef __SSE2__
namespace {

constexpr std::size_t hex_step = sizeof(__m128i) / 2;

void write_hex_step(char* out, const std::uint8_t* bytes) {
  std::int64_t eight = 0;
  std::memcpy(&eight, bytes, hex_step);
  const __m128i word = _mm_set_epi64x(0, eight);
  const __m128i nibbles =
      _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi16(word, 4), word), _mm_set1_epi8(0x0F));
  const __m128i letters =
      _mm_and_si128(_mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)), _mm_set1_epi8('a' - '0' - 10));
  const __m128i text = _mm_adds_epu8(_mm_or_si128(nibbles, _mm_set1_epi8('0')), letters);
  std::memcpy(out, &text, sizeof text);
}

// Thirty-two bytes a step, for LOBs. Returns how many it has written.
[[gnu::target("avx2")]] std::size_t write_hex_avx2(char* out, Bytes bytes) {
  const __m256i digits = _mm256_broadcastsi128_si256(
      _mm_setr_epi8('0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'));
  const __m256i nibble = _mm256_set1_epi8(0x0F);
  std::size_t at = 0;
  for (; bytes.size() - at >= sizeof(__m256i); at += sizeof(__m256i)) {
    __m256i word;
    std::memcpy(&word, &bytes[at], sizeof word);
    word = _mm256_permute4x64_epi64(word, 0xD8);  // Unpacking works within each half.
    const __m256i high = _mm256_shuffle_epi8(digits, _mm256_and_si256(_mm256_srli_epi16(word, 4), nibble));
    const __m256i low = _mm256_shuffle_epi8(digits, _mm256_and_si256(word, nibble));
    const __m256i first = _mm256_unpacklo_epi8(high, low);
    const __m256i second = _mm256_unpackhi_epi8(high, low);
    std::memcpy(out + 2 * at, &first, sizeof first);
    std::memcpy(out + 2 * at + sizeof first, &second, sizeof second);
  }
  return at;
}

}  // namespace
#endif

char* write_hex(char* out, Bytes bytes) {
#ifdef __SSE2__
  if (bytes.size() >= 4 * sizeof(__m256i) && __builtin_cpu_supports("avx2")) {
    const std::size_t done = write_hex_avx2(out, bytes);
    out += 2 * done;
    bytes = bytes.subspan(done);
  }
  if (bytes.size() >= hex_step) {
    const std::size_t last = bytes.size() - hex_step;  // It may overlap the one before.
    write_hex_step(out, bytes.data());
    for (std::size_t at = hex_step; at < last; at += hex_step) write_hex_step(out + 2 * at, &bytes[at]);
    write_hex_step(out + 2 * last, &bytes[last]);
    return out + 2 * bytes.size();
  }
#endif
  constexpr std::string_view digits = "0123456789abcdef";
  for (const std::uint8_t byte : bytes) {
    *out++ = digits[byte >> 4];
    *out++ = digits[byte & 0x0FU];
  }
  return out;
}

}  // namespace redomirror
