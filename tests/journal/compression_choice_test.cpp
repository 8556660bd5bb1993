#include "journal/compression_choice.h"

#include <gtest/gtest.h>

#include "tests/support/sample_batches.h"

namespace redomirror::journal {
namespace {

class AdaptiveEncoderTest : public testing::Test {
 protected:
  // How many of them are compressed. After each, the disk holds the writer up for `wait`.
  int compressed_of(int batches, const std::string& events, Duration wait = {}, bool short_of_room = false) {
    int compressed = 0;
    for (ByteBuffer scratch; batches > 0; --batches) {
      const Batch batch =
          encoder.encode({.stream = 1, .number = 1, .events = as_bytes(events)}, short_of_room);
      EXPECT_TRUE(same_bytes(batch.events(scratch), as_bytes(events)));
      compressed += batch.size() < events.size() ? 1 : 0;
      encoder.set_waiting(true, now);
      encoder.set_waiting(false, now += wait);
    }
    return compressed;
  }

  const std::string shrinks_by_a_quarter = test::noise(75'000, 1) + std::string(25'000, 'a');
  const std::string shrinks_by_half = test::noise(50'000, 1) + std::string(50'000, 'a');
  AdaptiveEncoder encoder;
  SteadyTime now;
};

TEST_F(AdaptiveEncoderTest, WhatShrinksWellIsCompressedAlsoBetweenPoorBatches) {
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(compressed_of(10, shrinks_by_half), 10);
    compressed_of(1, shrinks_by_a_quarter);
  }
}

TEST_F(AdaptiveEncoderTest, WhatHardlyShrinksIsOnlySampledUntilTheDataChanges) {
  EXPECT_LE(compressed_of(500, shrinks_by_a_quarter), 12);
  compressed_of(128, shrinks_by_half);
  EXPECT_EQ(compressed_of(10, shrinks_by_half), 10);
}

TEST_F(AdaptiveEncoderTest, AllIsCompressedWhileRoomIsShort) {
  compressed_of(20, shrinks_by_a_quarter);
  EXPECT_EQ(compressed_of(20, shrinks_by_a_quarter, {}, true), 20);
}

TEST_F(AdaptiveEncoderTest, AllIsCompressedOnlyWhileTheDiskIsSlow) {
  const Duration at_20_mb_a_second(5000);
  const Duration at_1_gb_a_second(100);
  compressed_of(10, shrinks_by_a_quarter, at_20_mb_a_second);
  EXPECT_EQ(compressed_of(100, shrinks_by_a_quarter, at_20_mb_a_second), 100);
  compressed_of(500, shrinks_by_a_quarter, at_1_gb_a_second);
  EXPECT_LE(compressed_of(100, shrinks_by_a_quarter, at_1_gb_a_second), 1);
}

}  // namespace
}  // namespace redomirror::journal
