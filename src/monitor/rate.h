#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>

#include "base/clock.h"

namespace redomirror::monitor {

// The rate of a rising count over the last few seconds.
class Rate {
 public:
  // Call it about once a second.
  void sample(std::uint64_t total, SteadyTime now) {
    if (samples_.empty()) samples_.push_back({0, now});  // All of it came since the start.
    samples_.push_back({total, now});
    while (samples_.size() > 2 && now - samples_[1].time >= window) samples_.pop_front();
  }

  // Up to the present total, so that a count which has risen since the last sample is not taken for still.
  double per_second(std::uint64_t total, SteadyTime now) const {
    const Sample first = samples_.empty() ? Sample{0, now} : samples_.front();
    if (total <= first.total) return 0;
    return static_cast<double>(total - first.total) /
           std::max(1.0, std::chrono::duration<double>(now - first.time).count());
  }

 private:
  static constexpr std::chrono::seconds window{5};

  struct Sample {
    std::uint64_t total;
    SteadyTime time;
  };
  std::deque<Sample> samples_;
};

}  // namespace redomirror::monitor
