#include "source/session_pool.h"

#include "base/log.h"

namespace redomirror::source {
namespace {

constexpr Duration longest_idle_session = std::chrono::seconds(10);

}  // namespace

void SessionPool::use(const Work& prepare, const Work& work) {
  std::optional<Session> session = take_prepared(prepare);
  if (!session) prepare(session.emplace(address_));
  work(*session);
  session->end_transaction();
  const std::lock_guard lock(mutex_);
  idle_.push_back({std::move(*session), real_clock().steady()});
  if (!ending_.joinable()) ending_ = std::jthread(std::bind_front(&SessionPool::end_idle_sessions, this));
  if (idle_.size() == 1) changed_.notify_one();
}

std::optional<Session> SessionPool::take_prepared(const Work& prepare) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) return std::nullopt;
  Session session = std::move(idle_.back().session);
  idle_.pop_back();
  lock.unlock();
  try {
    prepare(session);
    return session;
  } catch (const SourceError& error) {
    log_debug(error.what());
    return std::nullopt;
  }
}

void SessionPool::end_idle_sessions(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !idle_.empty(); }) && !stop.stop_requested()) {
    const Duration left = idle_.front().since + longest_idle_session - real_clock().steady();
    if (left > Duration()) {
      changed_.wait_for(lock, stop, left, [] { return false; });
      continue;
    }
    std::optional<Session> ending(std::move(idle_.front().session));
    idle_.pop_front();
    lock.unlock();  // Logging off may wait for a silent source.
    ending.reset();
    lock.lock();
  }
}

}  // namespace redomirror::source
