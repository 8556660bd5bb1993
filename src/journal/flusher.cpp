#include "journal/flusher.h"

#include <chrono>
#include <utility>

#include "base/log.h"

namespace redomirror::journal {
namespace {

constexpr std::chrono::milliseconds sync_retry_interval{250};

// Half of what a journal queues. The writer then fills the other half while the disk takes this one.
bool has_gathered_enough(const Journal& journal) {
  constexpr std::uint64_t enough_bytes = std::uint64_t{4} << 20;
  return journal.stats().unsynced_bytes >= enough_bytes;
}

}  // namespace

Flusher::Flusher(Journal& journal, Duration gathering_time)
    : journal_(journal),
      gathering_time_(gathering_time),
      subscription_(journal.subscribe_to_appends([this] {
        {
          const std::lock_guard lock(mutex_);
          if (std::exchange(due_, true) && !(gathering_ && has_gathered_enough(journal_))) return;
        }
        wake_.notify_one();
      })),
      thread_([this] { run(); }) {}

Flusher::~Flusher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Flusher::gather(bool on) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(gathering_, on) && !on) wake_.notify_one();
}

bool Flusher::try_sync() {
  const bool failed_before = !journal_.write_problem().empty();
  try {
    journal_.sync();
    if (failed_before) log_info("the journal can be written again");
    return true;
  } catch (const IoError& error) {
    if (!failed_before) log_warning(error.what());
    return false;
  }
}

void Flusher::run() {
  std::unique_lock lock(mutex_);
  for (bool last_round = false; !last_round;) {
    wake_.wait(lock, [&] { return due_ || stopping_; });
    wake_.wait_for(lock, gathering_time_,
                   [&] { return !gathering_ || stopping_ || has_gathered_enough(journal_); });
    due_ = false;
    last_round = stopping_;
    lock.unlock();
    const bool synced = try_sync();
    lock.lock();
    if (synced) continue;
    due_ = true;
    wake_.wait_for(lock, sync_retry_interval, [&] { return stopping_; });
  }
}

}  // namespace redomirror::journal
