// Change vectors and their fields: checked views into a record.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.h"
#include "oracle/redo/record.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace redomirror {

// Redo whose structure is impossible. The catcher adds the place.
class MalformedRedo : public Error {
 public:
  explicit MalformedRedo(const std::string& problem);
};

[[noreturn]] void throw_malformed(const char* problem);
[[noreturn]] void throw_short_field(const char* name);

// An offset is written once, with its width and its name.
template <std::unsigned_integral T>
struct Field {
  std::uint32_t offset;
  const char* name;
};

// Borrows its bytes. Short input throws MalformedRedo; it is never read past its end.
struct ByteView {
  const std::uint8_t* data = nullptr;
  std::uint32_t size = 0;
  std::endian order = std::endian::little;

  template <class T>
  T read(Field<T> field) const {
    if (std::uint64_t{field.offset} + sizeof(T) > size) throw_short_field(field.name);
    return load<T>(data + field.offset, order);
  }
  ByteView from(std::uint32_t offset, const char* name) const {
    if (offset > size) throw_short_field(name);
    return {data + offset, size - offset, order};
  }
  Bytes bytes() const { return {data, size}; }
  bool empty() const { return size == 0; }
};

inline Xid read_xid(ByteView view, std::uint32_t offset) {
  if (std::uint64_t{offset} + 8 > view.size) throw_short_field("transaction id");
  const std::uint8_t* at = view.data + offset;
  return {load<std::uint16_t>(at, view.order), load<std::uint16_t>(at + 2, view.order),
          load<std::uint32_t>(at + 4, view.order)};
}

// An 8-byte SCN in its plain or wide form; no_scn for "none".
Scn read_scn(ByteView view, std::uint32_t offset);

using Opcode = std::uint16_t;
constexpr Opcode opcode(unsigned layer, unsigned code) { return static_cast<Opcode>(layer << 8 | code); }
std::string opcode_text(Opcode code);  // 11.2

constexpr std::uint32_t padded_size(std::uint32_t size) { return (size + 3) & ~3U; }

// Steps through a vector's fields in order; copy it to look ahead.
class FieldCursor {
 public:
  FieldCursor() = default;
  FieldCursor(const std::uint8_t* lengths, std::uint32_t count, const std::uint8_t* data, std::endian order)
      : lengths_(lengths), data_(data), left_(count), order_(order) {}

  std::uint32_t left() const { return left_; }
  std::endian order() const { return order_; }
  ByteView next(const char* name) {
    if (left_ == 0) throw_short_field(name);
    const ByteView field{data_, load<std::uint16_t>(lengths_, order_), order_};
    lengths_ += 2;
    data_ += padded_size(field.size);
    --left_;
    return field;
  }
  ByteView peek(const char* name) const { return FieldCursor(*this).next(name); }
  void skip(std::uint32_t count, const char* name) {
    for (; count > 0; --count) next(name);
  }

 private:
  const std::uint8_t* lengths_ = nullptr;
  const std::uint8_t* data_ = nullptr;
  std::uint32_t left_ = 0;
  std::endian order_ = std::endian::little;
};

// Its header, length array and fields are known to lie inside the record.
class Vector {
 public:
  Vector() = default;

  Opcode opcode() const { return redomirror::opcode(header_[0], header_[1]); }
  std::uint8_t layer() const { return header_[0]; }
  std::uint8_t code() const { return header_[1]; }
  std::uint16_t block_class() const { return u16(2); }
  std::uint32_t data_object() const { return std::uint32_t{u16(6)} << 16 | u16(22); }
  std::uint32_t block() const { return load<std::uint32_t>(header_ + 8, order_); }
  std::uint8_t type() const { return header_[21]; }
  bool encrypted() const { return (type() & 0x80) != 0; }
  std::uint16_t container_id() const { return header_size_ > 24 ? u16(24) : 0; }

  std::uint32_t field_count() const { return count_; }
  FieldCursor fields() const {
    const std::uint8_t* lengths = header_ + header_size_;
    return {lengths + 2, count_, lengths + padded_size(2 + 2 * count_), order_};
  }
  // Counts from 1, as Oracle's dumps do. It walks from the first field: use fields() for more than a few.
  ByteView field(std::uint32_t number, const char* name) const {
    FieldCursor cursor = fields();
    cursor.skip(number - 1, name);
    return cursor.next(name);
  }

 private:
  friend class VectorWalker;
  std::uint16_t u16(std::uint32_t offset) const { return load<std::uint16_t>(header_ + offset, order_); }

  const std::uint8_t* header_ = nullptr;
  std::uint16_t count_ = 0;
  std::uint16_t header_size_ = 0;
  std::endian order_ = std::endian::little;
};

class VectorWalker {
 public:
  VectorWalker(const Record& record, const LogFormat& format)
      : at_(record.vectors),
        left_(record.size),
        header_size_(format.vector_header_size()),
        order_(format.order) {}

  bool done() const { return left_ == 0; }
  // False after the last vector. Throws MalformedRedo unless the vectors fill the record exactly.
  [[gnu::always_inline]] bool next(Vector& vector) {
    if (left_ == 0) return false;
    if (left_ < header_size_ + 4) throw_malformed("a change vector's header passes the end of its record");
    const std::uint8_t* lengths = at_ + header_size_;
    const std::uint32_t array_size = load<std::uint16_t>(lengths, order_);
    if (array_size < 2 || array_size % 2 != 0 || header_size_ + padded_size(array_size) > left_) {
      throw_malformed("a change vector has an impossible list of field lengths");
    }
    const std::uint32_t size = header_size_ + padded_sum(lengths, array_size);
    if (size > left_) throw_malformed("a change vector's fields pass the end of its record");
    vector.header_ = at_;
    vector.count_ = static_cast<std::uint16_t>(array_size / 2 - 1);
    vector.header_size_ = static_cast<std::uint16_t>(header_size_);
    vector.order_ = order_;
    at_ += size;
    left_ -= size;
    return true;
  }

 private:
  // Of the list's own size, which opens it, and the fields' sizes.
  [[gnu::always_inline]] std::uint32_t padded_sum(const std::uint8_t* lengths,
                                                  std::uint32_t array_size) const {
#ifdef __SSE2__
    const std::uint32_t last = (array_size - 1) & ~15U;
    if (order_ == std::endian::little && header_size_ + last + 16 <= left_) {
      // Four steps whatever the list's size, since a loop's end would often be mispredicted.
      static constexpr auto weights = [] {
        std::array<std::uint16_t, 64> fours_then_zeros{};
        std::fill_n(fours_then_zeros.begin(), 32, 4);
        return fours_then_zeros;
      }();
      __m128i sum = _mm_setzero_si128();
      for (std::uint32_t done = 0; done < array_size; done += 64) {
        const std::uint16_t* weight = &weights[32 - std::min(32U, (array_size - done) / 2)];
#pragma GCC unroll 4
        for (std::uint32_t step = 0; step < 4; ++step) {
          __m128i sizes;
          __m128i factors;
          std::memcpy(&sizes, lengths + std::min(done + 16 * step, last), sizeof sizes);
          std::memcpy(&factors, weight + 8 * step, sizeof factors);
          // (size + 3) / 4, without overflow.
          const __m128i words = _mm_srli_epi16(_mm_avg_epu16(sizes, _mm_set1_epi16(2)), 1);
          sum = _mm_add_epi32(sum, _mm_madd_epi16(words, factors));
        }
      }
      sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
      return static_cast<std::uint32_t>(_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1))));
    }
#endif
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < array_size; i += 2)
      sum += padded_size(load<std::uint16_t>(lengths + i, order_));
    return sum;
  }

  const std::uint8_t* at_;
  std::uint32_t left_;
  std::uint32_t header_size_;
  std::endian order_;
};

}  // namespace redomirror
