// Where readers have met batches in their segments, so that a search need not scan each from its start.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "journal/segment.h"

namespace redomirror::journal {

// Any thread may call it.
class Landmarks {
 public:
  static constexpr std::uint64_t spacing = std::uint64_t{128} << 10;

  void add(BatchNumber number, std::uint64_t offset) {
    const std::lock_guard lock(mutex_);
    if (offsets_.size() >= most_kept) offsets_.clear();
    offsets_.emplace(number, offset);
  }

  // Of that batch of the segment, or of an earlier one.
  std::uint64_t offset_before(const Segment& segment, BatchNumber number) const {
    const std::lock_guard lock(mutex_);
    const auto found = offsets_.lower_bound(number);
    return found == offsets_.end() || found->first < segment.first ? 0 : found->second;
  }

 private:
  static constexpr std::size_t most_kept = 8192;

  mutable std::mutex mutex_;
  std::map<BatchNumber, std::uint64_t, std::greater<>> offsets_;
};

}  // namespace redomirror::journal
