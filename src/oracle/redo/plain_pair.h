// A quick look at the commonest record: an undo vector and one change. Most redo is such pairs, and most of
// them are of indexes or of tables that nobody wants.
//
// Both functions only recognise. Whatever they doubt is left to VectorWalker, which tells what is wrong with
// it.
#pragma once

#include <optional>

#include "oracle/redo/vector.h"

namespace redomirror {

#ifdef __SSE2__

namespace plain_pair {

inline constexpr std::uint32_t too_large = 0xFFFF;
inline constexpr std::uint32_t type_offset = 21;
inline constexpr std::uint8_t encrypted = 0x80;

// The size of a list of field lengths and of its fields, or at least `too_large`. It reads 16 * Steps bytes
// at a time whatever the list's size, since a loop's end would often be mispredicted.
template <std::uint32_t Steps>
[[gnu::always_inline]] inline std::uint32_t size_of_fields(const std::uint8_t* list, std::uint32_t room) {
  constexpr std::uint32_t stride = 16 * Steps;
  static constexpr auto masks = [] {
    std::array<std::uint16_t, stride> rounding_then_zeros{};
    std::fill_n(rounding_then_zeros.begin(), stride / 2, 0xFFFC);
    return rounding_then_zeros;
  }();
  const std::uint32_t list_size = load_little<std::uint16_t>(list);
  if (list_size < 2 || list_size % 2 != 0 || (list_size + stride - 1) / stride * stride > room)
    return too_large;
  __m128i sum = _mm_setzero_si128();
  std::uint32_t done = 0;
  do {
    const std::uint16_t* mask = &masks[(stride - std::min(stride, list_size - done)) / 2];
#pragma GCC unroll 4
    for (std::uint32_t step = 0; step < Steps; ++step) {
      __m128i sizes;
      __m128i kept;
      std::memcpy(&sizes, list + done + 16 * step, sizeof sizes);
      std::memcpy(&kept, mask + 8 * step, sizeof kept);
      sum = _mm_adds_epu16(sum, _mm_and_si128(_mm_adds_epu16(sizes, _mm_set1_epi16(3)), kept));
    }
    done += stride;
  } while (done < list_size);
  // Sums saturate. So does a size that rounds up to 65,536, which with the list's own then passes the limit.
  sum = _mm_adds_epu16(sum, _mm_srli_si128(sum, 8));
  sum = _mm_adds_epu16(sum, _mm_srli_si128(sum, 4));
  return static_cast<std::uint16_t>(_mm_cvtsi128_si32(_mm_adds_epu16(sum, _mm_srli_si128(sum, 2))));
}

}  // namespace plain_pair

// The object of the undo record that seems to open this record.
[[gnu::always_inline]] inline std::optional<std::uint32_t> object_of_leading_undo(const Record& record,
                                                                                  const LogFormat& format) {
  constexpr std::uint32_t least_list_size = 6, least_undo_header_size = 22;
  const std::uint32_t header_size = format.vector_header_size();
  const std::uint8_t* const undo = record.vectors;
  if (format.order != std::endian::little || record.size < header_size + least_list_size ||
      opcode(undo[0], undo[1]) != opcode(5, 1) ||
      (undo[plain_pair::type_offset] & plain_pair::encrypted) != 0)
    return std::nullopt;
  const std::uint32_t list_size = load_little<std::uint16_t>(undo + header_size);
  const std::uint32_t at =
      header_size + padded_size(list_size) + padded_size(load_little<std::uint16_t>(undo + header_size + 2));
  if (list_size < least_list_size ||
      load_little<std::uint16_t>(undo + header_size + 4) < least_undo_header_size ||
      at + least_undo_header_size > record.size)
    return std::nullopt;
  return load_little<std::uint32_t>(undo + at);
}

// For a record that has such an object: the opcode of its second vector, if that is not encrypted and the two
// are well formed and fill the record exactly.
[[gnu::always_inline]] inline std::optional<Opcode> change_beside_undo(const Record& record,
                                                                       const LogFormat& format) {
  using plain_pair::size_of_fields;
  using plain_pair::too_large;
  const std::uint32_t header_size = format.vector_header_size();
  if (record.size >= too_large) return std::nullopt;
  const std::uint32_t change_at =
      header_size + size_of_fields<4>(record.vectors + header_size, record.size - header_size);
  if (change_at + header_size + 2 > record.size) return std::nullopt;
  const std::uint8_t* const change = record.vectors + change_at;
  const std::uint32_t room = record.size - change_at - header_size;
  if (size_of_fields<2>(change + header_size, room) != room ||
      (change[plain_pair::type_offset] & plain_pair::encrypted) != 0)
    return std::nullopt;
  return opcode(change[0], change[1]);
}

#else

inline std::optional<std::uint32_t> object_of_leading_undo(const Record& /*record*/,
                                                           const LogFormat& /*format*/) {
  return std::nullopt;
}
inline std::optional<Opcode> change_beside_undo(const Record& /*record*/, const LogFormat& /*format*/) {
  return std::nullopt;
}

#endif

}  // namespace redomirror
