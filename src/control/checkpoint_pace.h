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
      : clock_(clock),
        interval_(interval),
        most_bytes_(most_bytes),
        taken_at_(clock.steady()),
        due_at_(taken_at_ + interval) {}

  void advanced(std::uint64_t bytes) {
    advanced_ = true;
    bytes_ += bytes;
  }
  std::uint64_t bytes() const { return bytes_; }
  bool has_advanced() const { return advanced_; }
  bool due() const { return advanced_ && (bytes_ >= most_bytes_ || clock_.steady() >= due_at_); }
  // For work that must come to a halt first, which costs more than the checkpoint does.
  bool is_overdue() const {
    return due() && (bytes_ >= most_bytes_ || clock_.steady() >= taken_at_ + interval_ * longest_stretch);
  }

  void taken(SteadyTime begun) {
    taken_at_ = clock_.steady();
    const Duration cost = taken_at_ - begun;
    const Duration wanted = std::clamp(cost * work_per_checkpoint, interval_, interval_ * longest_stretch);
    due_at_ = taken_at_ + std::max(wanted, cost * least_work_per_checkpoint);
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
  SteadyTime taken_at_;
  SteadyTime due_at_;
  bool advanced_ = false;
  std::uint64_t bytes_ = 0;
};

}  // namespace redomirror::control
