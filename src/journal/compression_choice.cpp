#include "journal/compression_choice.h"

#include <algorithm>

namespace redomirror::journal {
namespace {

// About what either compressor takes in on data that hardly shrinks: 200 MB/s.
constexpr std::int64_t compressed_bytes_per_us = 200;
// These bound how long the past counts, once a disk or link has become faster or slower.
constexpr std::int64_t highest_balance = std::int64_t{32} << 20;
constexpr std::int64_t lowest_balance = -(std::int64_t{4} << 20);
constexpr std::uint64_t most_plain_per_try = 127;

}  // namespace

WaitBalance::WaitBalance(Assume at_first)
    : bytes_(at_first == Assume::slow ? highest_balance : lowest_balance) {}

void WaitBalance::set_waiting(bool waiting, SteadyTime now) {
  if (waiting_since_)
    bytes_ = std::min(highest_balance, bytes_ + (now - *waiting_since_).count() * compressed_bytes_per_us);
  waiting_since_ = waiting ? std::optional(now) : std::nullopt;
}

bool WaitBalance::is_limit_for(std::size_t bytes) {
  const bool is_limit = bytes_ > 0;
  bytes_ = std::max(lowest_balance, bytes_ - static_cast<std::int64_t>(bytes));
  return is_limit;
}

Batch AdaptiveEncoder::encode(const BatchContent& content, bool is_short_of_room) {
  const std::uint64_t size = content.events.size();
  if (!disk_.is_limit_for(size) && !is_short_of_room && plain_bytes_left_ > 0) {
    plain_bytes_left_ -= std::min(plain_bytes_left_, size);
    return Batch::encode(content, Compression::none);
  }
  Batch batch = Batch::encode(content, Compression::lz4);
  if (size == 0) return batch;
  const bool saves_a_third = 3 * batch.size() <= 2 * size;
  plain_bytes_left_ = saves_a_third ? 0 : plain_per_try_ * size;
  plain_per_try_ = saves_a_third ? 0 : std::min(2 * plain_per_try_ + 1, most_plain_per_try);
  return batch;
}

}  // namespace redomirror::journal
