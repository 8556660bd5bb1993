// Writes one group on a thread of its own, so that its owner can gather the next meanwhile.
#pragma once

#include <functional>
#include <future>

#include "apply/pending_group.h"
#include "base/clock.h"

namespace redomirror {

class WriteBehind {
 public:
  // Takes all that `group` holds; an open transaction stays open there, without its rows. Not while busy().
  void start(PendingGroup& group, std::function<void(PendingGroup&)> write);
  // From start() until finish() or discard(). What `write` uses is not the owner's to touch meanwhile.
  bool busy() const { return writing_.valid(); }

  // Each waits for the write, if there is one.
  void finish();  // Throws its failure.
  void discard();
  void wait() const;  // Leaves its failure to finish().
  bool ends_within(Duration time) const;

 private:
  PendingGroup group_;
  std::future<void> writing_;
};

}  // namespace redomirror
