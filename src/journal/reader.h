#pragma once

#include <optional>

#include "journal/journal.h"

namespace redomirror::journal {

// Follows the durable batches of a journal, which must outlive it. One thread uses a reader; a journal
// may have many. A reader does not hold trim() back.
class Reader {
 public:
  Reader(const Journal& journal, BatchNumber from) : journal_(&journal), position_(from) {}

  // Nothing if the batch is not durable yet. Throws DamagedBatch, or Error if it has been trimmed;
  // it then stays where it is, and can be asked again.
  std::optional<Batch> next();
  BatchNumber position() const { return position_; }  // Of the batch that next() returns.

 private:
  std::optional<Batch> read_from(const Segment& segment);

  const Journal* journal_;
  BatchNumber position_;
  BatchNumber segment_first_ = 0;
  std::uint64_t marked_offset_ = 0;
  std::optional<SegmentScanner> scanner_;
};

}  // namespace redomirror::journal
