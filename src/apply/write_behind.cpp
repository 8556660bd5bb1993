#include "apply/write_behind.h"

namespace redomirror {

void WriteBehind::start(PendingGroup& group, std::function<void(PendingGroup&)> write) {
  group_.forget_open_transaction();
  group_.forget_whole_transactions();
  std::swap(group, group_);
  if (group_.has_open_transaction()) group.begin(group_.open_transaction());
  writing_ = std::async(std::launch::async, std::move(write), std::ref(group_));
}

void WriteBehind::finish() {
  if (busy()) writing_.get();
}

void WriteBehind::discard() {
  wait();
  writing_ = {};
}

void WriteBehind::wait() const {
  if (busy()) writing_.wait();
}

bool WriteBehind::ends_within(Duration time) const {
  return !busy() || writing_.wait_for(time) == std::future_status::ready;
}

}  // namespace redomirror
