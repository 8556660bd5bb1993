#include "capture/logs/log_follower.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "capture/logs/live_catalog.h"
#include "capture/logs/thread_merger.h"

namespace redomirror {
namespace {

using FollowState = FollowStatus::State;

constexpr Duration folder_poll_interval = std::chrono::seconds(1);
constexpr Duration shortest_log_poll = std::chrono::milliseconds(1);
constexpr Duration longest_log_poll = std::chrono::milliseconds(50);
constexpr Duration archive_poll = std::chrono::milliseconds(250);
// Each look at logs that are read through the database is a call to it.
constexpr Duration shortest_remote_poll = std::chrono::milliseconds(10);
constexpr Duration longest_remote_poll = std::chrono::milliseconds(300);

void explain_wait(FollowStatus& status, FollowState state, const Error& error) {
  status.state = state;
  status.reason = error.where() + ": " + error.problem();
  status.remedy = error.remedy();
}

Duration time_since_write(const Path& file) {
  std::error_code unknown;
  const auto written = std::filesystem::last_write_time(file, unknown);
  if (unknown) return {};
  return std::max(Duration(), std::chrono::floor<Duration>(std::chrono::file_clock::now() - written));
}

class Follower final : public LogFollower {
 public:
  Follower(FollowOptions options, Clock& clock)
      : options_(std::move(options)),
        clock_(clock),
        logs_(options_, clock),
        next_poll_(clock.steady()),
        last_move_(clock.steady()) {}

  bool next(RecordBatch& batch) override {
    has_looked_ = !is_resting();
    if (!has_looked_) return false;
    refresh();
    reading_ = merger_ && merger_->next(batch);
    if (!reading_) {
      note_obstacles();
      return false;
    }
    last_move_ = clock_.steady();
    if (written_at_) written_at_ = last_move_;
    if (std::ranges::any_of(batch.records, &Record::holds_changes)) last_change_ = real_clock().steady();
    return true;
  }

  ReadPosition position() const override { return merger_ ? merger_->position() : options_.position; }

  std::optional<Duration> quiet_at_live_end() override {
    if (reading_ || !has_looked_ || !merger_ || !logs_.has_online_log() || withholds() ||
        unrelated_incarnation() || logs_.catalog().successor(merger_->resetlogs_id()) != nullptr)
      return std::nullopt;
    const ThreadReader* open = nullptr;
    for (const auto& [thread, reader] : merger_->readers()) {
      if (reader->closed()) continue;
      // Only an online log shows what has been written: an open one among the archives is somebody's copy.
      if (reader->obstacle().kind > Obstacle::Kind::caught_up || !logs_.is_online(reader->file()))
        return std::nullopt;
      open = reader.get();
    }
    if (open == nullptr) return merger_->readers().empty() ? std::nullopt : std::optional(Duration());
    if (!written_at_) written_at_ = clock_.steady() - time_since_write(open->file());
    return clock_.steady() - *written_at_;
  }

  std::uint32_t time_reached() const override {
    std::optional<std::uint32_t> earliest;
    if (!merger_) return 0;
    for (const auto& [thread, reader] : merger_->readers()) {
      if (!reader->closed()) earliest = std::min(earliest.value_or(UINT32_MAX), reader->time_reached());
    }
    return earliest.value_or(0);
  }

  // Polls fast while the database is busy, and backs off as it stays quiet.
  void wait(Duration longest) override {
    const Duration quiet = real_clock().steady() - last_change_;
    if (store().is_remote()) {
      const SteadyTime now = real_clock().steady();
      if (has_looked_) rest_until_ = now + std::clamp(quiet / 8, shortest_remote_poll, longest_remote_poll);
      return store().wait(std::min(longest, rest_until_ - now));
    }
    const bool at_tail = merger_ && std::ranges::any_of(merger_->readers(), [](const auto& entry) {
                           return !entry.second->between_logs();
                         });
    const Duration interval =
        !logs_.knows_online_logs()
            ? archive_poll
            : std::clamp(quiet / 8, shortest_log_poll, at_tail ? longest_log_poll : archive_poll);
    store().wait(std::min(longest, interval));
  }

  void interrupt() override { store().interrupt(); }

  FollowStatus status() override {
    // A caller that has no room does not call next().
    if (clock_.steady() >= next_poll_ && !is_resting()) refresh();
    FollowStatus status;
    if (merger_) {
      for (const auto& [thread, reader] : merger_->readers()) {
        const ThreadPosition at = reader->position();
        status.threads.push_back(
            {at.resetlogs_id, at.log_write, at.horizon, reader->file(), at.closed, reader->bytes_ahead()});
        status.bytes_behind += status.threads.back().bytes_behind;
      }
    }
    if (!reading_) explain(status);
    return status;
  }

 private:
  struct Stall {
    LogPosition at;
    std::string error;
    SteadyTime since;
  };

  LogStore& store() const { return logs_.store(); }
  bool is_resting() const { return real_clock().steady() < rest_until_; }

  // Has the store read in one call what this look will need. True if that is only the tails of online logs.
  bool prefetch(bool polls) {
    if (!store().is_remote()) return false;
    std::vector<LogSpot> tails;
    bool is_between_logs = !merger_;
    bool is_at_tails = merger_ != nullptr;
    if (merger_) {
      for (const auto& [thread, reader] : merger_->readers()) {
        const std::vector<LogSpot> own = reader->tails();
        tails.insert(tails.end(), own.begin(), own.end());
        is_between_logs = is_between_logs || reader->between_logs();
        is_at_tails = is_at_tails && (reader->closed() || (!own.empty() && !reader->obstacle().error));
      }
    }
    store().prefetch(tails, polls || is_between_logs);
    return is_at_tails && !tails.empty();
  }

  void refresh() {
    const bool polls = clock_.steady() >= next_poll_;
    const bool is_at_tails = prefetch(polls);
    if (!polls) {
      merger_ && !merger_->readers().empty() ? logs_.take_notices() : logs_.look_again();
    } else {
      next_poll_ = clock_.steady() + folder_poll_interval;
      logs_.poll(!is_at_tails);
      if (merger_) {
        for (const auto& [thread, reader] : merger_->readers()) reader->distrust_copy();
      }
    }
    if (merger_) return;
    if (const auto resetlogs_id = logs_.first_resetlogs_id()) {
      MergePlan plan;
      plan.read.start_scn = options_.start_scn;
      plan.read.limits = options_.limits;
      plan.read.look_again = [this](std::uint32_t thread) { logs_.look_again(thread); };
      plan.read.store = &store();
      plan.threads = options_.threads;
      if (options_.resetlogs_id == 0 || options_.resetlogs_id == *resetlogs_id)
        plan.first_threads = options_.first_threads;
      merger_ =
          std::make_unique<ThreadMerger>(logs_.catalog(), std::move(plan), *resetlogs_id, options_.position);
    }
  }

  // A file that is still growing fails at a new place each time, and so never uses up our patience.
  void note_obstacles() {
    const SteadyTime now = clock_.steady();
    // Archives of ours may yet join those of another database, but online logs are the source's own.
    if (options_.position.empty() && (logs_.has_online_log() || now - last_move_ >= options_.give_up_after)) {
      if (const auto foreign = logs_.only_foreign_logs()) throw Error(*foreign);
    }
    if (!merger_) return;
    for (const auto& [thread, reader] : merger_->readers()) {
      const Obstacle& obstacle = reader->obstacle();
      const bool is_fault =
          obstacle.kind == Obstacle::Kind::fault && merger_->holds_back(*reader) && !store().outage();
      Stall current{reader->position().log_write, "", now};
      if (obstacle.error) current.error = is_fault ? obstacle.error->what() : "waiting";
      Stall& stall = stalls_.try_emplace(thread, current).first->second;
      if (stall.at != current.at || stall.error != current.error) stall = current;
      if (is_fault && now - stall.since >= options_.give_up_after) throw Error(*obstacle.error);
    }
  }

  // The thread that holds the others up; one with a fault comes first.
  const ThreadReader* slowest() const {
    if (!merger_) return nullptr;
    const auto rank = [](const ThreadReader& reader) {
      return std::tuple(reader.closed(), !reader.obstacle().error.has_value(), reader.horizon());
    };
    const ThreadReader* slowest = nullptr;
    for (const auto& [thread, reader] : merger_->readers()) {
      if (!reader->pending().empty() || !(reader->closed() || merger_->holds_back(*reader))) continue;
      if (slowest == nullptr || rank(*reader) < rank(*slowest)) slowest = reader.get();
    }
    return slowest;
  }

  void explain(FollowStatus& status) {
    const ThreadReader* reader = slowest();
    const auto stall = reader != nullptr ? stalls_.find(reader->thread()) : stalls_.end();
    status.waited = clock_.steady() - (stall != stalls_.end() ? stall->second.since : last_move_);
    const bool overdue = status.waited >= options_.alarm_after;
    const std::uint32_t sequence = reader != nullptr ? reader->position().log_write.sequence : 0;
    const bool is_caught_up = reader != nullptr && reader->obstacle().kind == Obstacle::Kind::caught_up;

    if (const auto outage = is_caught_up ? std::nullopt : store().outage()) {
      explain_wait(status, FollowState::retrying, *outage);
      status.alarm = overdue;
    } else if (reader != nullptr && reader->obstacle().error) {
      const bool missing = reader->obstacle().kind == Obstacle::Kind::missing;
      explain_wait(status, missing ? FollowState::missing_log : FollowState::retrying,
                   *reader->obstacle().error);
      if (const auto suspect = missing ? logs_.suspect_for(sequence) : std::nullopt) {
        status.reason += fmt::format("; it may be {}: {}", suspect->where(), suspect->problem());
      }
      status.alarm = overdue;
    } else if (is_caught_up) {
      explain_tail(status, *reader, overdue);
    } else if (const auto hindrance = hindrance_to(sequence)) {
      explain_wait(status, FollowState::missing_log, *hindrance);
      status.alarm = overdue;
    } else if (reader != nullptr && reader->has_no_log() && merger_->readers().size() > 1) {
      explain_wait(status, FollowState::awaiting_thread, thread_without_logs(reader->thread()));
      status.alarm = overdue;
    } else {
      status.state = withholds() ? FollowState::awaiting_thread : FollowState::awaiting_archive;
      status.reason =
          reader == nullptr ? "waiting for the first log"
          : sequence == 0
              ? fmt::format("waiting for the first log of redo thread {}", reader->thread())
              : fmt::format("waiting for redo thread {}, sequence {}", reader->thread(), sequence);
      status.remedy =
          "for less delay, make the online logs of every thread readable, or set ARCHIVE_LAG_TARGET";
    }
  }

  void explain_tail(FollowStatus& status, const ThreadReader& reader, bool overdue) {
    if (const auto stranger = unrelated_incarnation()) {
      explain_wait(status, FollowState::missing_log, *stranger);
      status.alarm = overdue;
    } else if (const Incarnation* successor = logs_.catalog().successor(merger_->resetlogs_id())) {
      explain_wait(status, FollowState::missing_log, gap_before(*successor));
      status.alarm = overdue;
    } else if (withholds()) {
      status.state = FollowState::awaiting_thread;
      status.reason =
          fmt::format("waiting for redo thread {} to write past SCN {}", reader.thread(), reader.horizon());
      status.remedy =
          "if its instance is down, start it or disable its thread (ALTER DATABASE DISABLE THREAD)";
      status.alarm = overdue;
    } else {
      status.state = FollowState::caught_up;
      status.reason = "all redo written so far has been read";
    }
  }

  // Why the next log may never come.
  std::optional<Error> hindrance_to(std::uint32_t sequence) {
    if (auto trouble = logs_.trouble()) return trouble;
    if (auto foreign = logs_.only_foreign_logs()) return foreign;
    if (merger_) {
      if (const Incarnation* successor = logs_.catalog().successor(merger_->resetlogs_id()))
        return gap_before(*successor);
      if (auto stranger = unrelated_incarnation()) return stranger;
    }
    return logs_.suspect_for(sequence);
  }

  static Error gap_before(const Incarnation& successor) {
    return {fmt::format("incarnation {}", successor.resetlogs_id),
            fmt::format("the redo that leads to its RESETLOGS at SCN {} is missing", successor.resetlogs_scn),
            "restore the last logs of the old incarnation, or take a new baseline and dictionary"};
  }

  std::optional<Error> unrelated_incarnation() {
    const auto& incarnations = logs_.catalog().incarnations();
    const std::uint32_t ours = merger_->resetlogs_id();
    if (incarnations.upper_bound(ours) == incarnations.end() || logs_.catalog().successor(ours) != nullptr)
      return {};
    return Error(
        fmt::format("incarnation {}", incarnations.rbegin()->first),
        fmt::format("it is newer than the mirror's incarnation ({}) and does not descend from it", ours),
        "if the source is now this incarnation, take a new baseline and dictionary; if not, move its logs "
        "away");
  }

  bool withholds() const {
    return merger_ && std::ranges::any_of(merger_->readers(), [](const auto& entry) {
             return std::ranges::any_of(entry.second->pending(), &Record::holds_changes);
           });
  }

  FollowOptions options_;
  Clock& clock_;
  LiveCatalog logs_;
  std::unique_ptr<ThreadMerger> merger_;
  std::map<std::uint32_t, Stall> stalls_;
  SteadyTime next_poll_;
  SteadyTime last_move_;
  SteadyTime last_change_{};              // In real time, which is what wait() sleeps in.
  std::optional<SteadyTime> written_at_;  // Known once the end of the online logs has been reached.
  SteadyTime
      rest_until_{};  // In real time too. However often it is called, next() does not look before then.
  bool has_looked_ = true;
  bool reading_ = true;
};

}  // namespace

Error thread_without_logs(std::uint32_t thread) {
  return {
      fmt::format("redo thread {}", thread),
      "it is enabled, but none of its logs can be read, and its transactions must not be lost",
      "let all instances keep their logs where the agent can read them; for one that is permanently gone, "
      "see 'RAC' in docs/reading-logs.md"};
}

std::unique_ptr<LogFollower> follow_logs(const FollowOptions& options, Clock& clock) {
  for (const Path& path : options.archive_dirs) refuse_asm_path(path);
  for (const Path& path : options.online_logs) refuse_asm_path(path);
  return std::make_unique<Follower>(options, clock);
}

}  // namespace redomirror
