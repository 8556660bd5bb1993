// Diagnoses every mirror once a second, keeps the history, and raises the alerts.
#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "api/operations.h"
#include "apply/statistics.h"
#include "monitor/alerts/alerter.h"
#include "monitor/diagnosis.h"
#include "monitor/history.h"
#include "monitor/lag_meter.h"
#include "server/config.h"
#include "targets/target_factory.h"

namespace redomirror::server {

class Server;

// Turns apply's running totals into facts about the last while.
class ApplyWatch {
 public:
  // About once a second. It waits only a moment for the target: a later answer is used when it has come.
  monitor::ApplyFacts observe(const MirrorConfig& config, const monitor::MirrorStatus& status,
                              const ApplyStatistics& apply, const TargetSession& session);
  std::optional<SteadyTime> unanswered_since() const { return unanswered_since_; }

 private:
  struct Totals {
    SteadyTime time;
    Duration busy;
    Duration commits;
    std::map<std::string, Duration> tables;
    Duration row_wait;
  };

  void add_recent_costs(const ApplyStatistics& apply, SteadyTime now, monitor::ApplyFacts& facts);
  void ask_target(const MirrorConfig& config, const std::string& session, SteadyTime since, SteadyTime now,
                  monitor::ApplyFacts& facts);

  std::deque<Totals> totals_;
  std::map<std::string, SteadyTime> open_since_;  // By xid.
  std::future<TargetWait> question_;
  SteadyTime asked_about_{};  // The start of the activity that the question and the answer concern.
  SteadyTime asked_at_{};
  TargetWait answer_;
  std::optional<SteadyTime> unanswered_since_;
};

class Doctor {
 public:
  Doctor(const Server& server, const monitor::AlertConfig& alerts, const Path& state_dir);

  void add_operations(api::Handlers& handlers) const;
  void tick();  // From one thread.
  void save_history() const;
  void add_diagnoses(monitor::ServerStatus& status) const;

 private:
  struct Watches {
    monitor::LagTrend lag;
    ApplyWatch apply;
  };

  // What the last tick saw of a mirror.
  struct Sighting {
    monitor::ApplyFacts facts;
    std::vector<monitor::StatementStatus> statements;
    std::optional<std::int64_t> catch_up_ms;
  };

  Sighting look_at(const monitor::MirrorStatus& mirror);
  api::LagHistory history(const api::HistoryRequest& request) const;

  const Server& server_;
  const monitor::Thresholds thresholds_;
  const Path history_file_;
  monitor::Alerter alerter_;
  std::map<std::string, Watches> watches_;
  SteadyTime history_saved_ = real_clock().steady();

  mutable std::mutex mutex_;  // Guards the rest.
  std::map<std::string, Sighting> sightings_;
  monitor::History history_;
};

}  // namespace redomirror::server
