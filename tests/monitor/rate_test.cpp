#include "monitor/rate.h"

#include <gtest/gtest.h>

namespace redomirror::test {
namespace {

TEST(RateTest, ACountIsStillOnlyOnceItHasNotRisenForSeconds) {
  const auto at = [](int second) { return SteadyTime() + std::chrono::seconds(second); };
  monitor::Rate rate;
  EXPECT_EQ(rate.per_second(0, at(0)), 0);
  EXPECT_EQ(rate.per_second(7, at(0)), 7);
  rate.sample(7, at(0));
  EXPECT_EQ(rate.per_second(7, at(0)), 7);
  EXPECT_EQ(rate.per_second(40, at(2)), 20);
  for (int second = 2; second < 8; ++second) rate.sample(40, at(second));
  EXPECT_EQ(rate.per_second(40, at(8)), 0);
  EXPECT_GT(rate.per_second(41, at(8)), 0);
}

}  // namespace
}  // namespace redomirror::test
