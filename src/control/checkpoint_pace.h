#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "base/clock.h"

namespace redomirror::control {

// When to take a checkpoint: often enough that a restart repeats little, and seldom enough to cost little.
class CheckpointPace {
 public:
  CheckpointPace(const Clock& clock, Duration interval, std::uint64_t most_bytes)
      : clock_(clock), interval_(interval), most_bytes_(most_bytes), due_at_(clock.steady() + interval) {}

  void advanced(std::uint64_t bytes) {
    advanced_ = true;
    bytes_ += bytes;
  }
  std::uint64_t bytes() const { return bytes_; }
  bool has_advanced() const { return advanced_; }
  bool due() const { return advanced_ && (bytes_ >= most_bytes_ || clock_.steady() >= due_at_); }

  // `settling` is how long work stood still before that. It may be a wait for a lock, so it has a limited
  // say.
  void taken(SteadyTime begun, Duration settling = {}) {
    const SteadyTime now = clock_.steady();
    const Duration cost = now - begun;
    const Duration wanted =
        std::clamp((settling + cost) * work_per_checkpoint, interval_, interval_ * longest_stretch);
    due_at_ = now + std::max(wanted, cost * least_work_per_checkpoint);
    advanced_ = false;
    bytes_ = 0;
  }

 private:
  static constexpr int work_per_checkpoint = 20;
  static constexpr int least_work_per_checkpoint = 4;
  static constexpr int longest_stretch = 10;

  const Clock& clock_;
  Duration interval_;
  std::uint64_t most_bytes_;
  SteadyTime due_at_;
  bool advanced_ = false;
  std::uint64_t bytes_ = 0;
};

}  // namespace redomirror::control
