#include "oracle/redo/vector.h"

#include <gtest/gtest.h>

#include <random>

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

}  // namespace
}  // namespace redomirror
