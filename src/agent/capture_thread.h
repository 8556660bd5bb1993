// Drives the agent's core on real logs. A fault raises an alarm and is tried again, while the link goes on
// sending.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/added_schemas.h"
#include "agent/core.h"
#include "agent/filter_preview.h"
#include "control/doorbell.h"
#include "journal/flusher.h"
#include "monitor/alarms.h"

namespace redomirror::agent {

// Why capture cannot go on unaided.
enum class CaptureBlock : std::uint8_t { none, damaged_state, missing_log, fault };

class CaptureThread {
 public:
  // Throws if the dictionary is unusable. A damaged state folder is an alarm, so that the journal is still
  // sent.
  CaptureThread(Config config, journal::Journal& journal, journal::Flusher& flusher, SourceTimeline& timeline,
                std::function<journal::BatchNumber()> acknowledged);
  ~CaptureThread() { stop(); }

  const DatabaseInfo& database() const { return database_; }
  void start();
  // Saves a checkpoint first.
  void stop();
  // Fills in the state, the positions, the totals and capture's alarms. Any thread may call it.
  void describe(monitor::AgentStatus& status) const;
  // Takes effect between two commits. Any thread may call it.
  void set_filter(const FilterRules& filter);
  // Waits for capture's thread, which owns the dictionary. Throws Error if that does not answer soon.
  api::FilterPreview preview(const FilterRules& filter);
  // Any thread may call these two.
  CaptureBlock block() const;
  std::vector<std::string> listed_schemas() const;  // What is mirrored if the filter includes no table.

 private:
  void open_core();
  void close_core();
  void run();
  void follow();
  bool take_wanted_filter();  // True if it is another.
  void answer_previews();
  void publish(Core::Step step);
  void note_fault(const std::exception& fault);

  Config config_;  // Only capture's thread changes its filter.
  journal::Journal& journal_;
  journal::Flusher& flusher_;
  SourceTimeline& timeline_;
  const std::function<journal::BatchNumber()> acknowledged_;
  DatabaseInfo database_;
  std::unique_ptr<Core> core_;
  CaptureCounters counted_;  // The core's counters when they were last added to the totals.
  std::uint64_t records_at_fault_ = 0;
  FollowStatus following_;
  std::vector<monitor::FetchedTable> fetched_;
  SteadyTime follower_asked_at_{};
  SchemaAdder schema_adder_;
  std::optional<Error> filter_problem_;
  std::optional<std::uint64_t> filter_checked_in_;  // A revision of the catalog.

  mutable std::mutex mutex_;         // Guards the next eight.
  LogFollower* follower_ = nullptr;  // Owned by the core.
  monitor::AgentStatus status_;
  SteadyTime published_at_ = real_clock().steady();
  monitor::Alarms alarms_;
  FilterRules wanted_filter_ = config_.filter;
  CaptureBlock block_ = CaptureBlock::none;
  std::set<std::string> listed_schemas_;
  std::vector<std::packaged_task<api::FilterPreview()>> previews_;

  std::atomic<bool> stopping_ = false;
  control::Doorbell doorbell_;
  journal::Subscription room_subscription_;
  std::thread thread_;
};

}  // namespace redomirror::agent
