// Sessions on the source that are kept from one part or range to the next, and ended once they lie idle.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "source/session.h"

namespace redomirror::source {

class SessionPool {
 public:
  using Work = std::function<void(Session& session)>;

  explicit SessionPool(OracleAddress address) : address_(std::move(address)) {}

  // Runs both on one session; any thread may call it. If `prepare` fails on a kept session, which may have
  // been ended meanwhile or lack a new role, it is run again on a new one. No session is kept after a
  // failure.
  void use(const Work& prepare, const Work& work);

 private:
  struct Idle {
    Session session;
    SteadyTime since;
  };

  std::optional<Session> take_prepared(const Work& prepare);
  void end_idle_sessions(const std::stop_token& stop);

  const OracleAddress address_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Idle> idle_;  // Oldest first.
  std::jthread ending_;    // From the first use on. Last, so that it ends first.
};

}  // namespace redomirror::source
