#include "agent/capture_thread.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "agent/logs/source_store.h"
#include "agent/look_back.h"
#include "agent/source_access.h"
#include "base/backoff.h"
#include "base/heap.h"
#include "journal/checkpoint_file.h"

namespace redomirror::agent {
namespace {

using namespace std::chrono_literals;
namespace alarm_kind = monitor::alarm_kind;

constexpr Duration longest_nap = 200ms;
constexpr Duration publish_interval = 20ms;
constexpr Duration work_that_means_backlog = 20ms;
constexpr Duration follower_status_interval = 1s;
constexpr Duration first_retry = 1s;
constexpr Duration longest_retry = 30s;
constexpr Duration stalled_after = 5s;
constexpr Duration longest_preview = 10s;
constexpr std::array following_names{"reading",         "caught_up",   "awaiting_archive",
                                     "awaiting_thread", "missing_log", "retrying"};

const char* state_name(Core::Step step, bool journal_full, FollowStatus::State following) {
  if (step == Core::Step::no_room && journal_full) return "paused";
  if (step != Core::Step::idle) return "capturing";
  const bool held_up = following == FollowStatus::State::missing_log ||
                       following == FollowStatus::State::retrying ||
                       following == FollowStatus::State::awaiting_thread;
  return held_up ? "waiting" : "idle";
}

// A little that is being read will have been sent before anyone could be told of it.
bool leaves_redo_unread(Core::Step step, const FollowStatus& following) {
  constexpr std::uint64_t read_in_no_time = std::uint64_t{4} << 20U;
  const bool is_held_up = step == Core::Step::no_room ||
                          following.state == FollowStatus::State::missing_log ||
                          following.state == FollowStatus::State::retrying;
  return following.bytes_behind > (is_held_up ? 0 : read_in_no_time) ||
         following.state == FollowStatus::State::awaiting_thread;
}

}  // namespace

CaptureThread::CaptureThread(Config config, journal::Journal& journal, journal::Flusher& flusher,
                             SourceTimeline& timeline, std::function<journal::BatchNumber()> acknowledged)
    : config_(std::move(config)),
      journal_(journal),
      flusher_(flusher),
      timeline_(timeline),
      acknowledged_(std::move(acknowledged)),
      alarms_("agent " + config_.name, real_clock()),
      room_subscription_(journal.subscribe([this] { doorbell_.ring(); })) {
  if (!config_.source.capture) {
    status_.state = "off";
    return;
  }
  try {
    open_core();
    database_ = core_->database();
    core_->describe(status_);
  } catch (const journal::DamagedFile& damage) {
    note_fault(damage);
    const Path file = first_dictionary(real_disk(), config_);
    if (real_disk().exists(file)) database_ = Catalog::load(file, config_.filter)->database();
  }
}

void CaptureThread::start() {
  if (config_.source.capture) thread_ = std::thread([this] { run(); });
}

void CaptureThread::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  doorbell_.ring();
  if (const std::lock_guard lock(mutex_); follower_ != nullptr) follower_->interrupt();
  thread_.join();
}

void CaptureThread::open_core() {
  LogFollower* follower = nullptr;
  const auto note_access = [this](const monitor::LogAccess& access) {
    const std::lock_guard lock(mutex_);
    status_.log_access = access;
  };
  const auto open_source = [&](const FollowOptions& options) {
    auto opened = follow_logs(telling_access(options, config_.source, note_access), real_clock());
    follower = opened.get();
    return opened;
  };
  Core::Parts parts{real_disk(), real_clock(), journal_, open_source, journal::random_stream_id()};
  parts.look_back = look_back;
  parts.timeline = &timeline_;
  parts.acknowledged = acknowledged_;
  if (!config_.source.url.empty())
    parts.fetch_source = source::oracle_fetch_source([this] { return source_address(config_.source); });
  core_ = std::make_unique<Core>(config_, parts);
  release_freed_memory();
  counted_ = core_->counters();
  const std::lock_guard lock(mutex_);
  follower_ = follower;
  listed_schemas_ = core_->catalog().dictionary().schemas;
}

void CaptureThread::close_core() {
  schema_adder_.start_over();
  filter_checked_in_.reset();
  const std::lock_guard lock(mutex_);
  follower_ = nullptr;
  core_.reset();
}

void CaptureThread::run() {
  for (Backoff backoff(first_retry, longest_retry); !stopping_;) {
    try {
      take_wanted_filter();
      if (!core_) open_core();
      follow();
    } catch (const std::exception& fault) {
      note_fault(fault);
      close_core();
      const SteadyTime retry_at = real_clock().steady() + backoff.next();
      while (!stopping_ && real_clock().steady() < retry_at && !take_wanted_filter())
        doorbell_.wait(longest_nap);
    }
  }
}

void CaptureThread::follow() {
  SteadyTime published_at{};
  SteadyTime idle_at = real_clock().steady();
  Core::Step step = Core::Step::worked;  // Stopping before the first step shows no fault to be over.
  while (!stopping_) {
    step = core_->step();
    const SteadyTime now = real_clock().steady();
    flusher_.gather(step == Core::Step::worked && now - idle_at >= work_that_means_backlog);
    const bool publishing = now - published_at >= publish_interval;
    if (publishing) {
      published_at = now;
      take_wanted_filter();
      schema_adder_.tend(*core_, config_);
      publish(step);
      answer_previews();
    }
    const Duration nap = publishing ? longest_nap : publish_interval;
    if (step == Core::Step::idle) {
      core_->announce_while_idle();
      follower_->wait(nap);
      idle_at = real_clock().steady();
    }
    if (step == Core::Step::no_room) doorbell_.wait(nap);
  }
  core_->checkpoint();
  publish(step);
}

void CaptureThread::set_filter(const FilterRules& filter) {
  const std::lock_guard lock(mutex_);
  wanted_filter_ = filter;
}

api::FilterPreview CaptureThread::preview(const FilterRules& filter) {
  std::unique_lock lock(mutex_);
  if (follower_ != nullptr) {
    auto answer =
        previews_
            .emplace_back([this, filter] { return preview_filter(core_->catalog(), config_.filter, filter); })
            .get_future();
    lock.unlock();
    if (answer.wait_for(longest_preview) == std::future_status::ready) return answer.get();
  }
  throw Error("agent " + config_.name, "its capture is not running, so it cannot tell which tables match",
              "try again once it runs");
}

void CaptureThread::answer_previews() {
  std::unique_lock lock(mutex_);
  auto previews = std::exchange(previews_, {});
  lock.unlock();
  for (auto& task : previews) task();
}

bool CaptureThread::take_wanted_filter() {
  const std::lock_guard lock(mutex_);
  if (wanted_filter_ == config_.filter) return false;
  config_.filter = wanted_filter_;
  schema_adder_.start_over();
  filter_checked_in_.reset();
  if (core_) core_->reconsider_filter();
  return true;
}

void CaptureThread::publish(Core::Step step) {
  const SteadyTime now = real_clock().steady();
  // What is read within the interval must not be called unread afterwards.
  const bool is_outdated = step == Core::Step::idle && following_.state == FollowStatus::State::reading;
  if (is_outdated || now - follower_asked_at_ >= follower_status_interval) {
    follower_asked_at_ = now;
    following_ = follower_->status();
    timeline_.note_unread_redo(leaves_redo_unread(step, following_));
    fetched_ = core_->fetched_tables();
    if (core_->has_adopted_filter() && filter_checked_in_ != core_->catalog().revision()) {
      filter_checked_in_ = core_->catalog().revision();
      filter_problem_ = core_->catalog().filter_problem();
    }
  }
  const CaptureCounters counters = core_->counters();
  const std::lock_guard lock(mutex_);
  core_->describe(status_);
  status_.state = state_name(step, journal_.stats().full, following_.state);
  published_at_ = now;
  status_.following = following_names.at(static_cast<std::size_t>(following_.state));
  status_.waiting_for = step == Core::Step::idle ? following_.reason : "";
  status_.fetched = fetched_;
  status_.redo_bytes_behind = following_.bytes_behind;
  status_.redo_bytes.total += counters.redo_bytes - counted_.redo_bytes;
  status_.commits.total += counters.commits - counted_.commits;
  counted_ = counters;

  const bool missing = following_.state == FollowStatus::State::missing_log;
  // A first log that is missing while later ones exist is not about to be archived.
  const bool is_overdue =
      following_.alarm || (missing && core_->records_read() == 0 && !config_.source.url.empty());
  const auto cause =
      is_overdue ? std::optional(Error("", following_.reason, following_.remedy)) : std::nullopt;
  alarms_.set(alarm_kind::log_missing, missing ? cause : std::nullopt);
  alarms_.set(alarm_kind::log_unreadable, missing ? std::nullopt : cause);
  if (core_->records_read() > records_at_fault_ || status_.state == "idle")
    alarms_.clear(alarm_kind::capture_stopped);
  if (alarms_.raised(alarm_kind::capture_stopped)) {
    status_.state = "stopped";
  } else {
    block_ = missing && is_overdue ? CaptureBlock::missing_log : CaptureBlock::none;
  }
  alarms_.set(alarm_kind::schema_missing, schema_adder_.problem());
  alarms_.set(alarm_kind::filter_unmatched,
              alarms_.raised(alarm_kind::schema_missing) ? std::nullopt : filter_problem_);
  const std::set<std::string>& listed = core_->catalog().dictionary().schemas;
  if (listed.size() != listed_schemas_.size()) listed_schemas_ = listed;
}

void CaptureThread::note_fault(const std::exception& fault) {
  const std::lock_guard lock(mutex_);
  if (core_) {
    records_at_fault_ = std::max(records_at_fault_, core_->records_read());
    core_->describe(status_);
  }
  timeline_.note_unread_redo(true);
  status_.state = "stopped";
  alarms_.raise(alarm_kind::capture_stopped, monitor::as_error(fault));
  block_ = dynamic_cast<const journal::DamagedFile*>(&fault) != nullptr ? CaptureBlock::damaged_state
           : dynamic_cast<const IoError*>(&fault) != nullptr            ? CaptureBlock::none
                                                                        : CaptureBlock::fault;
}

CaptureBlock CaptureThread::block() const {
  const std::lock_guard lock(mutex_);
  return block_;
}

std::vector<std::string> CaptureThread::listed_schemas() const {
  const std::lock_guard lock(mutex_);
  return {listed_schemas_.begin(), listed_schemas_.end()};
}

void CaptureThread::describe(monitor::AgentStatus& status) const {
  const std::lock_guard lock(mutex_);
  status = status_;
  if (status.state != "off" && status.state != "stopped" &&
      real_clock().steady() - published_at_ > stalled_after)
    status.state = "stalled";
  timeline_.describe(status);
  status.alarms = alarms_.active();
  status.last_error = alarms_.newest();
}

}  // namespace redomirror::agent
