#include "server/snapshot_operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/local_time.h"
#include "base/log.h"
#include "mirror/snapshot_load.h"
#include "oracle/dictionary/filter.h"
#include "server/server.h"
#include "server/stream_joins.h"

namespace redomirror::server {
namespace {

constexpr const char* plan_operation = "plan";
constexpr std::size_t recalled_jobs = 500;

std::string snapshot_lane(const std::string& agent) { return "snapshot " + agent; }

std::vector<FeedConfig> feeds_asked(const Config& config, const std::string& agent) {
  return agent.empty() ? config.feeds : std::vector{feed_named(config, agent)};
}

api::Snapshot snapshot_entry(const std::string& agent, const Path& folder,
                             const snapshots::Listing& listing) {
  api::Snapshot entry{agent,           listing.name, snapshots::origin_of(listing.name), listing.is_good(),
                      listing.problem, folder};
  if (!listing.manifest || !listing.is_good()) return entry;
  const snapshots::Manifest& manifest = *listing.manifest;
  entry.engine = to_string(manifest.engine);
  entry.begun_ms = monitor::unix_ms(manifest.begun);
  entry.finished_ms = monitor::unix_ms(manifest.finished);
  entry.scn = manifest.scn;
  entry.newest_scn = manifest.newest_scn;
  entry.tables = manifest.tables.size();
  entry.rows = manifest.rows();
  entry.bytes = manifest.bytes();
  entry.import_command = import_command(manifest, folder);
  return entry;
}

// Removes what the retention of that origin lets go, and returns the names.
std::vector<std::string> prune_snapshots(const Config& config, const std::string& agent,
                                         const std::string& origin, bool dry_run) {
  const auto plan = std::ranges::find(config.plans, origin, &PlanConfig::name);
  const snapshots::Store store = store_of(config, agent);
  std::vector<std::string> names = store.expired(
      origin, plan == config.plans.end() ? config.snapshots.retention : plan->retention, real_clock().wall());
  if (!dry_run) {
    for (const std::string& name : names) store.remove(name);
  }
  return names;
}

// By its own snapshots, so that no table of another plan with the same target is among them.
std::vector<TablePtr> tables_taken_by(const PlanConfig& plan, const snapshots::Store& store) {
  const dictionary::Filter filter(plan.tables);
  std::vector<TablePtr> taken;
  for (const snapshots::Listing& listing : store.list()) {
    if (!listing.manifest || snapshots::origin_of(listing.name) != plan.name) continue;
    for (const snapshots::SnapshotTable& table : listing.manifest->tables) {
      if (filter.takes_table(table.definition->owner, table.definition->name))
        taken.push_back(table.definition);
    }
  }
  return taken;
}

std::uint64_t load_in_job(const snapshots::Snapshot& snapshot, Target& target,
                          mirror::SnapshotLoadOptions options, const jobs::Job& job) {
  job.check();
  const std::stop_callback interrupt(job.stop_token(), [&] { target.interrupt(); });
  options.on_rows = [&](std::uint64_t) { job.check(); };
  return mirror::load_snapshot(snapshot, target, options);
}

}  // namespace

api::SnapshotList list_snapshots(const Config& config, const api::AgentRequest& request) {
  api::SnapshotList list;
  for (const FeedConfig& feed : feeds_asked(config, request.agent)) {
    const snapshots::Store store = store_of(config, feed.name);
    for (const snapshots::Listing& listing : store.list())
      list.snapshots.push_back(snapshot_entry(feed.name, store.folder() / listing.name, listing));
  }
  return list;
}

api::Checked check_snapshots(const Config& config, const api::CheckRequest& request, const jobs::Job& job) {
  const snapshots::Store store = store_of(config, request.agent);
  std::vector<std::string> lines;
  bool good = true;
  const auto check = [&](const std::string& name) {
    job.check();
    const std::string damage = store.verify(name);
    good = good && damage.empty();
    lines.push_back(name + ": " + (damage.empty() ? "whole" : damage));
  };
  if (!request.name.empty()) {
    check(store.name_for(request.name));
  } else {
    for (const snapshots::Listing& listing : store.list()) {
      if (!listing.name.ends_with(snapshots::Store::draft_suffix)) check(listing.name);
    }
  }
  return {good, lines.empty() ? "there is no snapshot" : fmt::format("{}", fmt::join(lines, "\n"))};
}

api::Loaded load_stored(const Config& config, const api::LoadRequest& request, const jobs::Job& job) {
  const snapshots::Store store = store_of(config, request.agent);
  const snapshots::Snapshot snapshot = store.open(store.name_for(request.name.value));
  MirrorConfig into;
  into.target = request.target.value;
  into.password_file = request.password_file;
  into.target_options.base_directory =
      request.directory.empty() ? config.state_dir.parent_path() : Path(request.directory);
  const auto target = make_target_of(into);
  const std::uint64_t rows =
      load_in_job(snapshot, *target, {.tables = request.tables, .replace = request.replace}, job);
  return {rows, fmt::format("loaded {} rows as of SCN {} into {}", rows, snapshot.manifest().scn,
                            target->description())};
}

api::Pruned prune_stored(const Config& config, const api::PruneRequest& request) {
  std::vector<std::string> names;
  for (const FeedConfig& feed : feeds_asked(config, request.agent)) {
    std::set<std::string> origins;
    for (const snapshots::Listing& listing : store_of(config, feed.name).list())
      origins.insert(snapshots::origin_of(listing.name));
    for (const std::string& origin : origins)
      std::ranges::move(prune_snapshots(config, feed.name, origin, request.dry_run),
                        std::back_inserter(names));
  }
  if (names.empty()) return {names, "retention removes no snapshot"};
  return {names, fmt::format("{} {}", request.dry_run ? "would remove" : "removed", fmt::join(names, ", "))};
}

void SnapshotService::add_operations(api::Handlers& handlers) {
  handlers.add(api::snapshot_list,
               [this](const auto& request) { return list_snapshots(*server_.config(), request); });
  handlers.add(api::snapshot_verify, [this](const auto& request, jobs::Job& job) {
    return check_snapshots(*server_.config(), request, job);
  });
  handlers.add(api::snapshot_load, [this](const auto& request, jobs::Job& job) {
    return load_stored(*server_.config(), request, job);
  });
  handlers.add(api::snapshot_prune,
               [this](const auto& request) { return prune_stored(*server_.config(), request); });
  handlers.add(api::snapshot_take, std::bind_front(&SnapshotService::take_on_request, this));
  handlers.add(api::snapshot_plans, [this](api::Nothing) { return describe_plans(); });
}

// The last run is told by the plan's newest snapshot, or by a later job that failed.
SnapshotService::PlanState SnapshotService::recall(const PlanConfig& plan) const {
  PlanState state{plan.agent, monitor::Alarms("plan " + plan.name, real_clock())};
  try {
    for (const snapshots::Listing& listing : store_of(*server_.config(), plan.agent).list()) {
      if (!listing.manifest || !listing.is_good() || snapshots::origin_of(listing.name) != plan.name)
        continue;
      state.last_snapshot = listing.name;
      state.last_run_ms = monitor::unix_ms(listing.manifest->finished);
    }
    for (const jobs::JobRecord& job : server_.jobs().history(recalled_jobs)) {
      if (job.operation != plan_operation || job.subject != plan.name) continue;
      if (job.state == "failed" && job.ended_ms.value_or(0) >= state.last_run_ms) {
        state.last_run_ms = job.ended_ms.value_or(0);
        state.earlier_problem = job.message.value_or("");
      }
      break;
    }
  } catch (const Error& error) {
    log_warning(error.what());  // The plan runs all the same.
  }
  return state;
}

void SnapshotService::schedule(const PlanConfig& plan) {
  const std::string subject = "plan " + plan.name;
  unschedule(plan.name);
  PlanState recalled = recall(plan);
  std::unique_lock lock(mutex_);
  plans_.emplace(plan.name, std::move(recalled));
  lock.unlock();
  const auto raise_alarm = [this, subject, name = plan.name](const Error& error) {
    const std::lock_guard raising(mutex_);
    if (!plans_.contains(name)) return;
    plans_.at(name).alarms.raise(monitor::alarm_kind::snapshot_failed, error.within(subject));
    plans_.at(name).last_run_ms = monitor::unix_ms(real_clock().wall());
  };
  server_.jobs().schedule(
      {.job = {plan_operation, plan.name, "schedule", snapshot_lane(plan.agent)},
       .schedule = plan.schedule,
       .state_file = server_.config()->state_dir / "plans" / plan.name,
       .is_ready = [&feed = server_.feed(plan.agent)] { return feed.is_connected(); },
       .work = [this, plan](jobs::Job& job) { return "took snapshot " + run_plan(plan, job); },
       .on_failure = raise_alarm});
}

void SnapshotService::unschedule(const std::string& plan) {
  server_.jobs().unschedule(plan_operation, plan);
  const std::lock_guard lock(mutex_);
  plans_.erase(plan);
}

std::string SnapshotService::run_plan(const PlanConfig& plan, jobs::Job& job) {
  std::string name =
      take(plan.agent, {.origin = plan.name, .tables = plan.tables, .engine = plan.engine}, job);
  if (plan.load_into) {
    const auto target = make_target_of(*plan.load_into);
    const snapshots::Store store = store_of(*server_.config(), plan.agent);
    const std::uint64_t rows = load_in_job(
        store.open(name), *target,
        {.apply = plan.load_into->apply, .replace = true, .earlier_tables = tables_taken_by(plan, store)},
        job);
    log_info(fmt::format("plan {}: loaded {} rows into {}", plan.name, rows, target->description()));
  }
  const std::lock_guard lock(mutex_);
  if (const auto state = plans_.find(plan.name); state != plans_.end()) {
    state->second.alarms.clear(monitor::alarm_kind::snapshot_failed);
    state->second.last_snapshot = name;
    state->second.last_run_ms = monitor::unix_ms(real_clock().wall());
    state->second.earlier_problem.clear();
  }
  return name;
}

// Older snapshots go only once the new one is whole.
std::string SnapshotService::take(const std::string& agent, snapshots::TakeOptions options, jobs::Job& job) {
  server_.jobs().enter_lane(job, snapshot_lane(agent));
  const auto config = server_.config();
  options.limits = config->snapshots.limits;
  options.on_progress = [&](const std::string& progress) { job.report(progress); };
  SnapshotJoin join(config->state_dir / "agents" / agent, [&] { job.check(); });
  if (options.engine == snapshots::Engine::native &&
      std::ranges::count(config->mirrors, agent, &MirrorConfig::agent) > 0) {
    join.start_at_journal_end(config->state_dir / "mirrors");
    options.on_read = [&](snapshots::Snapshot& snapshot) { join.attach_to(snapshot); };
  }
  std::string name =
      take_snapshot(*server_.feed(agent).source(job.stop_token()), store_of(*config, agent), options);
  job.report("");
  for (const std::string& removed : prune_snapshots(*config, agent, options.origin, false))
    log_info(fmt::format("snapshot {} has expired, and is removed", removed));
  return name;
}

api::Taken SnapshotService::take_on_request(const api::TakeRequest& request, jobs::Job& job) {
  const auto config = server_.config();
  std::string name;
  if (!request.plan.empty()) {
    const auto plan = std::ranges::find(config->plans, request.plan, &PlanConfig::name);
    if (plan == config->plans.end())
      throw UsageError("", fmt::format("there is no plan '{}'", request.plan),
                       "name a [[plan]] of the configuration");
    if (!request.tables.empty() || !request.engine.empty() ||
        (!request.agent.empty() && request.agent != plan->agent))
      throw UsageError("", "a plan has its own agent, tables and engine", "leave out --plan, or the others");
    name = run_plan(*plan, job);
  } else {
    const auto engine = snapshots::engine_named(request.engine.empty() ? "native" : request.engine);
    if (!engine) throw UsageError("", "there is no such engine", "give native, exp or expdp");
    name = take(feed_named(*config, request.agent).name, {.tables = request.tables, .engine = *engine}, job);
  }
  return {name, "took snapshot " + name};
}

api::PlanRuns SnapshotService::describe_plans() const {
  const auto config = server_.config();
  const auto now = std::chrono::floor<std::chrono::seconds>(real_clock().wall());
  api::PlanRuns runs;
  runs.utc_offset_minutes =
      (local_time_of(now).time_since_epoch() - now.time_since_epoch()) / std::chrono::minutes(1);
  const std::vector<jobs::JobStatus> running = server_.jobs().running();
  for (const FeedConfig& feed : config->feeds) {
    const auto job = std::ranges::find(running, snapshot_lane(feed.name), &jobs::JobStatus::lane);
    runs.progress[feed.name] = job == running.end() ? "" : job->progress;
  }
  const std::lock_guard lock(mutex_);
  for (const PlanConfig& plan : config->plans) {
    if (!plans_.contains(plan.name)) continue;
    const PlanState& state = plans_.at(plan.name);
    const std::optional<WallTime> next = plan.schedule.start_after(now);
    runs.plans.push_back(
        {plan.name, plan.agent, to_string(plan.engine), plan.tables, state.last_snapshot,
         state.alarms.active().empty() ? state.earlier_problem : state.alarms.active().front().problem,
         state.last_run_ms, next ? monitor::unix_ms(*next) : 0});
  }
  return runs;
}

void SnapshotService::add_alarms(monitor::ServerStatus& status) const {
  const std::lock_guard lock(mutex_);
  for (monitor::FeedStatus& feed : status.agents) {
    for (const auto& [name, plan] : plans_) {
      if (plan.agent == feed.name) std::ranges::copy(plan.alarms.active(), std::back_inserter(feed.alarms));
    }
  }
}

}  // namespace redomirror::server
