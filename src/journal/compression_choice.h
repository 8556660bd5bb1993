// When `link.compression = "auto"` compresses. On data that hardly shrinks, compressing takes longer than all
// the rest of capture, so such batches are compressed only for a disk or a link that is the limit.
#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "journal/batch.h"

namespace redomirror::journal {

// Tells whether a disk or link keeps its writer waiting for longer than compressing would take.
class WaitBalance {
 public:
  enum class Assume : std::uint8_t { fast, slow };

  explicit WaitBalance(Assume at_first);

  // The time from a call with `true` to the next call counts as waiting.
  void set_waiting(bool waiting, SteadyTime now);
  // Ask once for each batch.
  bool is_limit_for(std::size_t bytes);

 private:
  std::optional<SteadyTime> waiting_since_;
  std::int64_t bytes_;  // What could have been compressed in the waits, less what has been written.
};

// Encodes the batches of one journal: with LZ4 while that saves a third or the disk is the limit.
class AdaptiveEncoder {
 public:
  // Whether the journal has no room for now.
  void set_waiting(bool waiting, SteadyTime now) { disk_.set_waiting(waiting, now); }
  Batch encode(const BatchContent& content, bool is_short_of_room);

 private:
  WaitBalance disk_{WaitBalance::Assume::fast};
  // After each poor result in a row, twice as much is left plain before the next try.
  std::uint64_t plain_bytes_left_ = 0;
  std::uint64_t plain_per_try_ = 0;
};

}  // namespace redomirror::journal
