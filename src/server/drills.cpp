#include "server/drills.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "failover/drill.h"
#include "server/failover_operations.h"
#include "server/mirror_settings.h"
#include "server/restore_job.h"
#include "server/server.h"

namespace redomirror::server {
namespace {

// Drills of several mirrors may share a target, so they take turns.
constexpr const char* drill_lane = "drill";

class DrillUnderWay : public Error {
 public:
  using Error::Error;
};

Path drill_file(const Config& config, const MirrorConfig& mirror) {
  return folder_of(config, mirror) / "drill.json";
}

std::optional<api::DrillReport> last_drill(const Config& config, const MirrorConfig& mirror) {
  const config::Json stored = config::JsonFile(drill_file(config, mirror)).read();
  return stored.empty() ? std::nullopt : std::optional(config::read_json<api::DrillReport>(stored, "drill"));
}

void record_drill(const Config& config, const MirrorConfig& mirror, const api::DrillReport& report) {
  const config::JsonFile file(drill_file(config, mirror));
  try {
    file.read();
  } catch (const Error&) {
    real_disk().remove(drill_file(config, mirror));  // It is about to be replaced anyway.
  }
  file.change([&](config::Json& stored) { stored = config::write_json(report); });
}

std::string description_of(const MirrorConfig& mirror) {
  return make_target(mirror.target, mirror.target_options)->description();
}

MirrorConfig drill_place(const Config& config, const MirrorConfig& mirror, const api::DrillRequest& request) {
  MirrorConfig into;
  const bool is_configured = request.target.empty();
  into.target = is_configured ? mirror.drill.target : request.target;
  if (into.target.empty())
    throw UsageError("", "a drill needs a target", "give --target URL, or set `target` in [mirror.drill]");
  into.password_file = is_configured && request.password_file.empty() ? mirror.drill.password_file
                                                                      : Path(request.password_file);
  into.target_options.position_name = failover::drill_position_name;
  into.target_options.base_directory = is_configured || request.directory.empty()
                                           ? std::filesystem::absolute(config.file).parent_path()
                                           : Path(request.directory);
  return into;
}

// The target itself refuses too, however its URL is spelt, but only once its owner has written to it.
void refuse_configured_targets(const Config& config, const MirrorConfig& into) {
  const auto place_of = [](const MirrorConfig& some) {
    const std::string place = description_of(some);
    constexpr std::string_view file = "sqlite:";
    return place.starts_with(file) ? std::filesystem::weakly_canonical(place.substr(file.size())).string()
                                   : place;
  };
  const auto refuse_if_same = [&](const MirrorConfig& other, const std::string& owner) {
    if (place_of(other) == place_of(into))
      throw UsageError(description_of(into), "it is the target of " + owner,
                       "give the drill a database of its own");
  };
  for (const MirrorConfig& mirror : config.mirrors) refuse_if_same(mirror, "mirror " + mirror.name);
  for (const PlanConfig& plan : config.plans) {
    if (plan.load_into) refuse_if_same(*plan.load_into, "plan " + plan.name);
  }
}

std::unique_ptr<journal::FolderLock> lock_drills(const Config& config) {
  try {
    return std::make_unique<journal::FolderLock>(config.state_dir / "drills");
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    throw DrillUnderWay("", "another drill is under way", "wait until it has ended");
  }
}

api::DrillReport failed_drill(const std::string& mirror, const std::string& target, const Error& error) {
  api::DrillReport report;
  report.mirror = mirror;
  report.target = target;
  report.state = "failed";
  report.started_ms = monitor::unix_ms(real_clock().wall());
  report.obstacles = {
      {error.where() + (error.where().empty() ? "" : ": ") + error.problem(), error.remedy()}};
  report.message = fmt::format("mirror {}: the drill failed", mirror);
  return report;
}

api::DrillReport finished_drill(const std::string& mirror, const std::string& target,
                                const failover::Drill& done) {
  const bool all_done = std::ranges::all_of(
      done.promotion.steps, [](const mirror::PromotionStep& step) { return step.failure.empty(); });
  const bool is_ready = all_done && done.obstacles.empty();
  api::DrillReport report{promotion_report(mirror, target, done.promotion, is_ready ? "ready" : "not_ready")};
  for (const Error& obstacle : done.obstacles)
    report.obstacles.push_back({obstacle.problem(), obstacle.remedy()});
  report.copy_ms = done.copy_time / std::chrono::milliseconds(1);
  report.promotion_ms = done.promotion_time / std::chrono::milliseconds(1);
  report.tables = done.tables;
  report.rows_loaded = done.copied.rows_loaded;
  report.transactions = done.copied.transactions;
  report.message = fmt::format("mirror {}: the drill's copy is {} for applications", mirror,
                               is_ready ? "ready" : "not ready");
  return report;
}

}  // namespace

api::DrillReport drill(const Config& config, const api::DrillRequest& request, const jobs::Job& job,
                       const std::function<void(const std::string&)>& on_progress) {
  const MirrorConfig& mirror = mirror_config_named(config, request.mirror);
  const MirrorConfig into = drill_place(config, mirror, request);
  if (!real_disk().exists(config.state_dir))
    throw Error(config.state_dir, "there is no such state folder", "run this on the host of the server");
  refuse_configured_targets(config, into);
  const auto lock = lock_drills(config);
  const std::unique_ptr<Target> target = make_target_of(into);
  const std::stop_callback interrupt(job.stop_token(), [&] { target->interrupt(); });
  const WallTime started = real_clock().wall();
  api::DrillReport report;
  try {
    const failover::Drill done =
        failover::run_drill({.feed_folder = config.state_dir / "agents" / mirror.agent,
                             .store = store_of(config, mirror.agent),
                             .mirror = start_of(config, mirror),
                             .exclude = request.exclude.empty() ? mirror.drill.exclude : request.exclude,
                             .on_progress = on_progress},
                            {with_saved_settings(mirror, folder_of(config, mirror)).apply,
                             mirror.transaction_memory, on_progress},
                            *target, {.keep_helpers = request.keep_helpers});
    report = finished_drill(mirror.name, target->description(), done);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    report = failed_drill(mirror.name, target->description(), error);
  }
  job.check();  // One that was stopped says nothing about the mirror.
  const auto kind_of = [](const std::string& place) { return place.substr(0, place.find(':')); };
  if (kind_of(report.target) != kind_of(description_of(mirror)))
    report.warnings.emplace_back(
        "the mirror's own target is another kind of database, so its steps and lacks may differ");
  report.started_ms = monitor::unix_ms(started);
  record_drill(config, mirror, report);
  return report;
}

void DrillService::add_operations(api::Handlers& handlers) {
  handlers.add(api::promote_drill, std::bind_front(&DrillService::run, this));
  handlers.add(api::drill_status, std::bind_front(&DrillService::describe, this));
}

api::DrillReport DrillService::run(const api::DrillRequest& request, jobs::Job& job) {
  const auto config = server_.config();
  const MirrorConfig& mirror = mirror_config_named(*config, request.mirror);
  job.describe(mirror.name, description_of(drill_place(*config, mirror, request)));
  server_.jobs().enter_lane(job, drill_lane);
  api::DrillReport report =
      drill(*config, request, job, [&](const std::string& progress) { job.report(progress); });
  std::string why = report.obstacles.empty() ? "" : ": " + report.obstacles.front().problem;
  for (const api::PromotionStep& step : report.steps) {
    if (why.empty() && !step.failure.empty())
      why = fmt::format(": it could not {}: {}", step.description, step.failure);
  }
  log(report.state == "ready" ? LogLevel::info : LogLevel::warning, report.message + why);
  return report;
}

api::DrillStatus DrillService::describe(const api::MirrorRequest& request) {
  const auto config = server_.config();
  const MirrorConfig& mirror = mirror_config_named(*config, request.mirror);
  api::DrillStatus status{last_drill(*config, mirror)};
  if (!mirror.drill.target.empty()) status.target = description_of(drill_place(*config, mirror, {}));
  status.is_scheduled = mirror.drill.schedule.has_value();
  for (const jobs::JobStatus& job : server_.jobs().running()) {
    if (job.operation == api::promote_drill.name && job.subject == mirror.name)
      status.running.push_back({job.id, job.target, job.progress});
  }
  return status;
}

// A drill is too heavy to be tried again every few minutes, so one that fails has still served its slot.
void DrillService::schedule(const MirrorConfig& mirror) {
  if (!mirror.drill.schedule) return;
  const auto work = [this, mirror](jobs::Job& job) {
    try {
      return run({.mirror = mirror.name}, job).message;
    } catch (const DrillUnderWay&) {
      throw;
    } catch (const Error& refusal) {
      job.check();
      const auto config = server_.config();
      const api::DrillReport report = failed_drill(mirror.name, job.status().target, refusal);
      log_warning(fmt::format("{}: {}", report.message, refusal.what()));
      record_drill(*config, mirror, report);
      return report.message;
    }
  };
  const auto has_something_to_copy = [this, name = mirror.name] {
    const monitor::MirrorStatus status = status_named(server_.status().mirrors, name);
    return !monitor::has_taken_over(status) && status.target_scn != 0 && status.baseline != "reading" &&
           status.baseline != "loading" && status.baseline != "not_yet_consistent";
  };
  server_.jobs().schedule(
      {.job = {api::promote_drill.name, mirror.name, "schedule", drill_lane},
       .schedule = *mirror.drill.schedule,
       .state_file = folder_of(*server_.config(), mirror) / "drill-schedule",
       .is_ready = has_something_to_copy,
       .work = work,
       .on_failure = [](const Error& error) { log_warning(error.within("drill").what()); }});
}

void DrillService::unschedule(const std::string& mirror) {
  server_.jobs().unschedule(api::promote_drill.name, mirror);
}

void DrillService::add_alarms(monitor::ServerStatus& status) const {
  const auto config = server_.config();
  const std::lock_guard lock(mutex_);
  for (monitor::MirrorStatus& shown : status.mirrors) {
    const auto mirror = std::ranges::find(config->mirrors, shown.name, &MirrorConfig::name);
    if (mirror == config->mirrors.end() || !mirror->drill.schedule || monitor::has_taken_over(shown))
      continue;
    std::error_code absent;
    const auto changed = std::filesystem::last_write_time(drill_file(*config, *mirror), absent);
    Known& known = known_[shown.name];
    if (std::exchange(known.changed, changed) != changed) {
      known.alarm.reset();
      try {
        if (const auto last = last_drill(*config, *mirror);
            last && last->state == "failed" && !last->obstacles.empty()) {
          known.alarm = {std::string(monitor::alarm_kind::drill_failed), "", last->obstacles.front().problem,
                         last->obstacles.front().remedy, last->started_ms};
        }
      } catch (const Error& error) {
        log_warning(error.what());
      }
    }
    if (known.alarm) shown.alarms.push_back(*known.alarm);
  }
}

}  // namespace redomirror::server
