#include "control/checkpoint_pace.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace redomirror::test {
namespace {

using namespace std::chrono_literals;

class CheckpointPaceTest : public testing::Test {
 protected:
  Duration time_to_the_next_after(Duration settling, Duration cost) {
    const SteadyTime begun = clock.steady();
    clock.advance(cost);
    pace.taken(begun, settling);
    pace.advanced(1);
    Duration waited{};
    for (; !pace.due(); waited += 100ms) clock.advance(100ms);
    return waited;
  }

  FakeClock clock;
  control::CheckpointPace pace{clock, 1s, 1000};
};

TEST_F(CheckpointPaceTest, CheckpointsThatHoldUpABacklogGrowRarer) {
  EXPECT_EQ(time_to_the_next_after(5ms, 5ms), 1s);
  EXPECT_EQ(time_to_the_next_after(195ms, 5ms), 4s);
}

TEST_F(CheckpointPaceTest, ALongWaitForTheTargetPutsOffTheNextByTenIntervalsAtMost) {
  EXPECT_EQ(time_to_the_next_after(1h, 5ms), 10s);
}

TEST_F(CheckpointPaceTest, EnoughBytesMakeOneDueWhateverTheLastHasCost) {
  pace.taken(clock.steady(), 1h);
  pace.advanced(999);
  EXPECT_FALSE(pace.due());
  pace.advanced(1);
  EXPECT_TRUE(pace.due());
}

}  // namespace
}  // namespace redomirror::test
