#include "oracle/values/unicode.h"

#include <unicode/utf16.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace redomirror {
namespace {

constexpr std::size_t cesu8_surrogate_size = 3;

bool is_continuation(std::uint8_t byte) { return (byte & 0xC0) == 0x80; }

// The size of the well-formed character above U+007F that starts `text`, or 0 (Unicode table 3-7).
std::size_t utf8_sequence_size(Bytes text) {
  const std::uint8_t lead = text[0];
  if (text.size() < 2 || lead < 0xC2 || !is_continuation(text[1])) return 0;
  if (lead < 0xE0) return 2;
  if (text.size() < 3 || !is_continuation(text[2])) return 0;
  const unsigned first_two = unsigned{lead} << 8 | text[1];
  if (lead < 0xF0) return first_two < 0xE0A0 || (lead == 0xED && text[1] >= 0xA0) ? 0 : 3;
  if (text.size() < 4 || !is_continuation(text[3])) return 0;
  return first_two >= 0xF090 && first_two < 0xF490 ? 4 : 0;
}

// The surrogate that starts `text`, or something that is none.
char32_t cesu8_surrogate(Bytes text) {
  if (text[0] != 0xED || !is_continuation(text[1]) || !is_continuation(text[2])) return 0;
  return 0xD000U | (text[1] & 0x3FU) << 6 | (text[2] & 0x3FU);
}

bool is_lead_surrogate(char32_t unit) { return U16_IS_LEAD(unit); }
bool is_trail_surrogate(char32_t unit) { return U16_IS_TRAIL(unit); }

char32_t join_surrogates(char32_t lead, char32_t trail) {
  return 0x10000 + ((lead & 0x3FF) << 10 | (trail & 0x3FF));
}

// Narrows leading ASCII sixteen characters at a time, and then eight; returns the number of bytes taken.
std::size_t narrow_ascii_utf16([[maybe_unused]] Bytes stored, [[maybe_unused]] char* out,
                               [[maybe_unused]] bool little_endian) {
  std::size_t at = 0;
#ifdef __SSE2__
  const __m128i not_ascii = _mm_set1_epi16(static_cast<std::int16_t>(little_endian ? 0xFF80 : 0x80FF));
  const __m128i shift = _mm_cvtsi32_si128(little_endian ? 0 : 8);
  for (; stored.size() - at >= 2 * sizeof(__m128i); at += 2 * sizeof(__m128i)) {
    __m128i first;
    __m128i second;
    std::memcpy(&first, &stored[at], sizeof first);
    std::memcpy(&second, &stored[at + sizeof first], sizeof second);
    const __m128i others = _mm_and_si128(_mm_or_si128(first, second), not_ascii);
    if (_mm_movemask_epi8(_mm_cmpeq_epi8(others, _mm_setzero_si128())) != 0xFFFF) break;
    const __m128i narrow = _mm_packus_epi16(_mm_srl_epi16(first, shift), _mm_srl_epi16(second, shift));
    std::memcpy(out + at / 2, &narrow, sizeof narrow);
  }
  for (; stored.size() - at >= sizeof(__m128i); at += sizeof(__m128i)) {
    __m128i units;
    std::memcpy(&units, &stored[at], sizeof units);
    if (!little_endian) units = _mm_or_si128(_mm_srli_epi16(units, 8), _mm_slli_epi16(units, 8));
    const __m128i ascii = _mm_cmpeq_epi16(_mm_srli_epi16(units, 7), _mm_setzero_si128());
    if (_mm_movemask_epi8(ascii) != 0xFFFF) break;
    const __m128i narrow = _mm_packus_epi16(units, units);
    std::memcpy(out + at / 2, &narrow, sizeof narrow / 2);
  }
#endif
  return at;
}

}  // namespace

std::size_t ascii_prefix(Bytes text) {
  constexpr std::uint64_t top_bits = 0x8080'8080'8080'8080;
  std::size_t at = 0;
  for (; text.size() - at >= sizeof top_bits; at += sizeof top_bits) {
    const std::uint64_t high = load_little<std::uint64_t>(&text[at]) & top_bits;
    if (high != 0) return at + static_cast<std::size_t>(std::countr_zero(high)) / 8;
  }
  while (at < text.size() && text[at] < 0x80) ++at;
  return at;
}

std::size_t valid_utf8_prefix(Bytes text) {
  std::size_t at = 0;
  while (at < text.size()) {
    const Bytes rest = text.subspan(at);
    const std::size_t size = rest[0] < 0x80 ? ascii_prefix(rest) : utf8_sequence_size(rest);
    if (size == 0) break;
    at += size;
  }
  return at;
}

char* write_utf8(char* out, char32_t code_point) {
  const auto put = [&out](char32_t bits) { *out++ = static_cast<char>(bits); };
  if (code_point < 0x80) {
    put(code_point);
    return out;
  }
  if (code_point < 0x800) {
    put(0xC0 | code_point >> 6);
  } else if (code_point < 0x10000) {
    put(0xE0 | code_point >> 12);
    put(0x80 | (code_point >> 6 & 0x3F));
  } else {
    put(0xF0 | code_point >> 18);
    put(0x80 | (code_point >> 12 & 0x3F));
    put(0x80 | (code_point >> 6 & 0x3F));
  }
  put(0x80 | (code_point & 0x3F));
  return out;
}

Charset::Progress copy_valid_utf8(Bytes stored, char* out) {
  const std::size_t size = valid_utf8_prefix(stored);
  return {size, std::copy_n(as_text(stored).data(), size, out)};
}

Charset::Progress convert_cesu8(Bytes stored, char* out) {
  std::size_t at = 0;
  while (true) {
    const Charset::Progress plain = copy_valid_utf8(stored.subspan(at), out);
    at += plain.consumed;
    out = plain.end;
    if (stored.size() - at < 2 * cesu8_surrogate_size) return {at, out};
    const char32_t lead = cesu8_surrogate(stored.subspan(at));
    const char32_t trail = cesu8_surrogate(stored.subspan(at + cesu8_surrogate_size));
    if (!is_lead_surrogate(lead) || !is_trail_surrogate(trail)) return {at, out};
    out = write_utf8(out, join_surrogates(lead, trail));
    at += 2 * cesu8_surrogate_size;
  }
}

Charset::Progress convert_utf16(Bytes stored, char* out, bool little_endian) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return little_endian ? load_little<std::uint16_t>(&stored[at]) : load_big<std::uint16_t>(&stored[at]);
  };
  constexpr std::size_t bytes_between_ascii_tries = 32;
  std::size_t at = 0;
  std::size_t next_ascii_try = 0;
  while (stored.size() - at >= 2) {
    if (at >= next_ascii_try) {
      const std::size_t narrowed = narrow_ascii_utf16(stored.subspan(at), out, little_endian);
      at += narrowed;
      out += narrowed / 2;
      next_ascii_try = at + bytes_between_ascii_tries;
      continue;
    }
    char32_t code_point = unit_at(at);
    if (is_trail_surrogate(code_point)) break;
    if (is_lead_surrogate(code_point)) {
      if (stored.size() - at < 4 || !is_trail_surrogate(unit_at(at + 2))) break;
      at += 2;
      code_point = join_surrogates(code_point, unit_at(at));
    }
    at += 2;
    out = write_utf8(out, code_point);
  }
  return {at, out};
}

}  // namespace redomirror
