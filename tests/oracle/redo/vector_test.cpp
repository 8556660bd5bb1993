#include "oracle/redo/vector.h"

#include <gtest/gtest.h>

#include <random>

#include "oracle/redo/plain_pair.h"
#include "oracle/rows/undo.h"

namespace redomirror {
namespace {

// One vector of the oldest format, in a buffer with no byte to spare.
std::vector<std::uint8_t> vector_with_fields(const std::vector<std::uint16_t>& sizes, std::endian order) {
  constexpr std::uint32_t header_size = 24;
  const auto list_size = static_cast<std::uint16_t>(2 + 2 * sizes.size());
  std::uint32_t size = header_size + padded_size(list_size);
  for (const std::uint16_t field : sizes) size += padded_size(field);
  std::vector<std::uint8_t> bytes(size, 0xEE);
  store(&bytes[header_size], list_size, order);
  for (std::size_t i = 0; i < sizes.size(); ++i) store(&bytes[header_size + 2 + 2 * i], sizes[i], order);
  return bytes;
}

TEST(VectorWalkerTest, FindsTheEndOfAVectorWithAnyNumberAndSizeOfFields) {
  std::mt19937 random(1);
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    for (std::size_t count = 0; count < 100; ++count) {
      for (const unsigned least : {0U, 20U, 65'530U}) {
        std::vector<std::uint16_t> sizes(count);
        for (std::uint16_t& size : sizes) size = static_cast<std::uint16_t>(least + random() % 6);
        const std::vector<std::uint8_t> bytes = vector_with_fields(sizes, order);
        Record record{.vectors = bytes.data(), .size = static_cast<std::uint32_t>(bytes.size())};
        Vector vector;
        VectorWalker whole(record, {.order = order});
        ASSERT_TRUE(whole.next(vector));
        EXPECT_EQ(vector.field_count(), count);
        EXPECT_TRUE(whole.done()) << count << " fields from " << least;
        record.size -= 4;
        EXPECT_THROW(VectorWalker(record, {.order = order}).next(vector), MalformedRedo);
      }
    }
  }
}

// The object and the change, if the walker finds exactly a readable undo record and one more vector.
std::optional<std::pair<std::uint32_t, Opcode>> walked_pair(const Record& record) {
  try {
    VectorWalker walker(record, {});
    Vector undo;
    Vector redo;
    if (walker.next(undo) && walker.next(redo) && walker.done() && undo.opcode() == opcode(5, 1) &&
        !undo.encrypted() && !redo.encrypted())
      return std::pair(UndoRecord(undo).header.object, redo.opcode());
  } catch (const MalformedRedo&) {
    // Then it is no pair.
  }
  return std::nullopt;
}

TEST(PlainPairTest, RecognisesOnlyWhatTheWalkerAccepts) {
  std::mt19937 random(1);
  const auto any_vector = [&](Opcode code) {
    std::vector<std::uint16_t> sizes(random() % 70);
    for (std::uint16_t& size : sizes)
      size = static_cast<std::uint16_t>(random() % 500 == 0 ? 65'535 - random() % 8 : 18 + random() % 30);
    std::vector<std::uint8_t> bytes = vector_with_fields(sizes, std::endian::little);
    store(bytes.data(), code, std::endian::big);
    bytes[21] = random() % 10 == 0 ? 0x80 : 0;
    return bytes;
  };
  int recognised = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<std::uint8_t> bytes = any_vector(opcode(5, random() % 10 == 0 ? 2 : 1));
    const std::size_t second_at = bytes.size();
    for (int more = random() % 10 == 0 ? 2 : 1; more > 0; --more)
      std::ranges::copy(any_vector(opcode(10, 2)), std::back_inserter(bytes));
    if (round % 3 == 0)
      bytes[std::min(bytes.size() - 1, (round % 2 == 0 ? 0 : second_at) + 24 + random() % 8)] =
          static_cast<std::uint8_t>(random());
    if (round % 7 == 0) bytes.resize(random() % bytes.size());
    bytes.shrink_to_fit();
    const Record record{.vectors = bytes.data(), .size = static_cast<std::uint32_t>(bytes.size())};
    const auto object = object_of_leading_undo(record, {});
    const auto change = object ? change_beside_undo(record, {}) : std::nullopt;
    if (!change) continue;
    ++recognised;
    ASSERT_EQ(walked_pair(record), std::pair(*object, *change)) << round;
  }
#ifdef __SSE2__
  EXPECT_GT(recognised, 1000);
#endif
}

}  // namespace
}  // namespace redomirror
