// What a running agent and a running server have in common.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/operation.h"
#include "journal/journal.h"
#include "link/stats.h"
#include "monitor/alarms.h"
#include "monitor/rate.h"

namespace redomirror::control {

class Service {
 public:
  virtual ~Service() = default;
  // For the control socket, on any thread, once start() has returned. Both sides have "status".
  virtual api::Json call(const std::string& name, const api::Json& params) = 0;
  virtual void start() = 0;
  virtual void tick() = 0;  // Housekeeping, about once a second.
  // Finishes what is under way. False if some part stands stopped on a fault.
  virtual bool stop() = 0;
  // Asked after each tick. If so, it is stopped and made anew.
  virtual bool wants_restart() const { return false; }
};

// Makes the service, serves the control socket and keeps the saved status fresh, until SIGTERM or SIGINT
// comes. A second signal ends the process at once. Call it before any thread starts. Gives the exit status.
int serve(const std::function<std::unique_ptr<Service>()>& make_service, const Path& state_dir);

// The running process's status, or else the one that it saved, with `running` to tell which.
nlohmann::json fetch_status(const Path& state_dir, bool& running);

// The answer of the service, if one runs or is starting. Otherwise that of `work`, for which a service that
// starts meanwhile waits.
api::Json call_or_work_alone(const Path& state_dir, std::string_view method, const api::Json& params,
                             const std::function<api::Json()>& work);

monitor::ProcessStatus process_status(const Path& state_dir, WallTime started);
monitor::JournalStatus journal_status(const journal::JournalStats& stats, std::uint64_t quota);

// Watches one end of a link and its journal, and raises the alarms of both. Not thread-safe.
class LinkWatch {
 public:
  // `full_remedy` says what empties the journal.
  LinkWatch(std::string subject, std::string full_remedy);

  void tick(const link::LinkStats& link, const journal::Journal& journal);
  monitor::LinkStatus status(const link::LinkStats& link) const;
  const monitor::Alarms& alarms() const { return alarms_; }

 private:
  std::string full_remedy_;
  monitor::Alarms alarms_;
  monitor::Rate bytes_;
  SteadyTime last_connected_ = real_clock().steady();
  SteadyTime last_roomy_ = last_connected_;
  journal::BatchNumber appended_ = 0;
};

}  // namespace redomirror::control
