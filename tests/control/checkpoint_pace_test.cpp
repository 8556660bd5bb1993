#include "control/checkpoint_pace.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace redomirror::test {
namespace {

using namespace std::chrono_literals;

class CheckpointPaceTest : public testing::Test {
 protected:
  FakeClock clock;
  control::CheckpointPace pace{clock, 1s, 1000};
};

TEST_F(CheckpointPaceTest, ABacklogIsHaltedForOneEveryTenIntervals) {
  for (int round = 0; round < 2; ++round) {
    pace.advanced(1);
    clock.advance(1s);
    EXPECT_TRUE(pace.due());
    clock.advance(8s);
    EXPECT_FALSE(pace.is_overdue());
    clock.advance(1s);
    EXPECT_TRUE(pace.is_overdue());
    pace.taken(clock.steady());
  }
  clock.advance(1h);
  EXPECT_FALSE(pace.is_overdue());
}

TEST_F(CheckpointPaceTest, EnoughBytesHaltABacklogAtOnce) {
  pace.advanced(999);
  EXPECT_FALSE(pace.is_overdue());
  pace.advanced(1);
  EXPECT_TRUE(pace.is_overdue());
}

}  // namespace
}  // namespace redomirror::test
