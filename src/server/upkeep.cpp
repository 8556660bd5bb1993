#include "server/upkeep.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "control/state_file.h"
#include "monitor/diagnosis.h"
#include "monitor/health.h"

namespace redomirror::server {
namespace {

constexpr std::uint32_t schedules_version = 1;

// A schedule that is changed counts as new, since it cannot have missed the starts that it did not have.
std::string schedule_key(const std::string& subject, const jobs::Schedule& schedule) {
  return fmt::format("{} {} {} {} {} {}", subject, schedule.weekdays.to_ulong(),
                     schedule.window_opens.count(), schedule.window_lasts.count(), schedule.every.count(),
                     schedule.first_day.value_or(std::chrono::local_days()).time_since_epoch().count());
}

std::optional<Error> overdue(std::optional<WallTime> missed, const std::string& place, std::string_view what,
                             const std::string& remedy) {
  if (!missed) return std::nullopt;
  return Error(place,
               fmt::format("the {} that was due at {} has not been completed", what, iso_time(*missed)),
               remedy);
}

std::optional<Error> closed_window(const MirrorConfig& config, const monitor::MirrorStatus& mirror) {
  // The baseline is the first snapshot, so there the window has yet to open.
  const bool awaits_baseline =
      monitor::awaits_baseline(mirror) || (config.baseline && mirror.applied.scn == 0);
  if (!config.restore_window || !mirror.restore.closed || awaits_baseline) return std::nullopt;
  return Error("", "the restore window is closed: a mistake made now could not be undone by `restore`",
               "run `redomirror snapshot take`, and have a [[plan]] take snapshots more often than "
               "keep_journal and journal_quota let the journal go; or set restore_window = false to do "
               "without restores");
}

bool has_only_promoted_mirrors(const monitor::ServerStatus& status, const std::string& agent) {
  bool has_mirror = false;
  for (const monitor::MirrorStatus& mirror : status.mirrors) {
    if (mirror.agent != agent) continue;
    if (!monitor::has_taken_over(mirror)) return false;
    has_mirror = true;
  }
  return has_mirror;
}

}  // namespace

Upkeep::Upkeep(Disk& disk, const Clock& clock, const Path& state_dir)
    : disk_(disk), clock_(clock), file_(state_dir / "schedules") {
  first_seen_ = control::state_in<decltype(first_seen_)>(
                    journal::read_checkpoint_if_intact(disk_, file_, schedules_version))
                    .value_or(first_seen_);
}

void Upkeep::note_schedules(const Config& config) {
  const std::lock_guard lock(mutex_);
  decltype(first_seen_) current;
  const auto note = [&](const std::string& key) {
    const std::uint64_t now = monitor::unix_ms(clock_.wall());
    current[key] = first_seen_.contains(key) ? std::min(now, first_seen_.at(key)) : now;
  };
  for (const PlanConfig& plan : config.plans) note(schedule_key("plan " + plan.name, plan.schedule));
  for (const MirrorConfig& mirror : config.mirrors) {
    if (mirror.verify.schedule) note(schedule_key("mirror " + mirror.name, *mirror.verify.schedule));
  }
  if (current == first_seen_) return;
  first_seen_ = std::move(current);
  try {
    control::save_state(disk_, file_, schedules_version, first_seen_);
  } catch (const IoError& error) {
    log_warning(error.what());  // A full disk must not keep the server from starting.
  }
}

std::optional<WallTime> Upkeep::missed_start(const std::string& subject, const jobs::Schedule& schedule,
                                             monitor::UnixMs last_finished_ms) const {
  const auto seen = first_seen_.find(schedule_key(subject, schedule));
  if (seen == first_seen_.end()) return std::nullopt;  // It is just being added or removed.
  const WallTime now = clock_.wall();
  // A run that is dated in the future, by a clock that was wrong, vouches for nothing.
  const monitor::UnixMs vouched =
      monitor::wall_time(last_finished_ms) > now + std::chrono::days(1) ? 0 : last_finished_ms;
  const std::optional<WallTime> start =
      schedule.start_after(monitor::wall_time(std::max<monitor::UnixMs>(seen->second, vouched)));
  return start && now >= *start + schedule.time_for_a_run() ? start : std::nullopt;
}

void Upkeep::set_alarm(const std::string& subject, std::string_view kind, const std::optional<Error>& cause,
                       std::vector<monitor::Alarm>& shown) const {
  monitor::Alarms& alarms = alarms_.try_emplace(subject, subject, clock_).first->second;
  alarms.set(kind, cause);
  if (cause) shown.push_back(*std::ranges::find(alarms.active(), kind, &monitor::Alarm::kind));
}

void Upkeep::add_alarms(const Config& config, monitor::ServerStatus& status) const {
  namespace kind = monitor::alarm_kind;
  const std::lock_guard lock(mutex_);
  for (monitor::MirrorStatus& mirror : status.mirrors) {
    // The last known status may bring them along.
    std::erase_if(mirror.alarms, [](const monitor::Alarm& alarm) {
      return alarm.kind == kind::verify_overdue || alarm.kind == kind::restore_window_closed;
    });
    if (monitor::has_taken_over(mirror)) continue;
    const MirrorConfig& settings = mirror_config_named(config, mirror.name);
    const std::string subject = "mirror " + mirror.name;
    const auto& schedule = settings.verify.schedule;
    const auto missed =
        schedule ? missed_start(subject, *schedule, mirror.verified.finished_ms) : std::nullopt;
    set_alarm(subject, kind::verify_overdue,
              overdue(missed, "", "comparison",
                      "run `redomirror verify`; if runs need more time, raise overdue_after"),
              mirror.alarms);
    set_alarm(subject, kind::restore_window_closed, closed_window(settings, mirror), mirror.alarms);
  }
  for (const PlanConfig& plan : config.plans) {
    const auto feed = std::ranges::find(status.agents, plan.agent, &monitor::FeedStatus::name);
    if (feed == status.agents.end() || has_only_promoted_mirrors(status, plan.agent)) continue;
    const std::string subject = "plan " + plan.name;
    const auto newest = feed->snapshots.find(plan.name);
    const auto missed = missed_start(subject, plan.schedule,
                                     newest == feed->snapshots.end() ? 0 : newest->second.finished_ms);
    set_alarm(
        subject, kind::snapshot_overdue,
        overdue(missed, subject, "snapshot",
                fmt::format(
                    "run `redomirror snapshot take --plan {}`; if runs need more time, raise overdue_after",
                    plan.name)),
        feed->alarms);
  }
}

}  // namespace redomirror::server
