#include "server/mirror_verifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "oracle/dictionary/table_choice.h"
#include "server/server.h"
#include "source/remote.h"
#include "verify/verifier.h"

namespace redomirror::server {
namespace {

using verify::Run;
using verify::TableResult;

constexpr const char* verify_operation = "verify";
constexpr const char* listing_operation = "schema.list";
constexpr Duration between_run_saves = std::chrono::seconds(1);
constexpr std::string_view window_closed = "its window has closed; it goes on in the next one";

std::unique_ptr<verify::TargetScan> make_scan_of(const MirrorConfig& mirror) {
  return verify::make_target_scan(mirror.target, login_options_of(mirror));
}

void reopen(Run& run) {
  run.state = Run::State::running;
  run.finished_ms = 0;
  run.progress = run.problem = "";
  for (TableResult& table : run.tables) {
    if (table.state != TableResult::State::failed) continue;
    table.state = TableResult::State::pending;
    table.note.clear();
  }
}

}  // namespace

MirrorVerifier::MirrorVerifier(Server& server, MirrorConfig mirror, Path folder)
    : server_(server),
      mirror_(std::move(mirror)),
      folder_(std::move(folder)),
      history_(real_disk(), folder_ / "verify", mirror_.verify.tables),
      alarms_(subject(), real_clock()) {
  alarms_.set(monitor::alarm_kind::verify_failed, history_.trouble());
}

void MirrorVerifier::start() {
  std::unique_lock lock(mutex_);
  if (Run* run = history_.newest(); run != nullptr && run->state == Run::State::running) launch(*run);
  lock.unlock();
  const auto self = shared_from_this();
  server_.jobs().schedule(
      {.job = {.operation = listing_operation, .subject = mirror_.name, .lane = "list " + mirror_.name},
       .schedule = {.every = std::chrono::hours(1)},
       .state_file = folder_ / "objects-schedule",
       .is_ready = [self] { return !self->unlisted_owners().empty(); },
       .work = std::bind_front(&MirrorVerifier::list_objects, self),
       .on_failure = [](const Error& error) { log_debug(error.what()); }});
  if (!mirror_.verify.schedule) return;
  // The slot is served once its comparison is stored, so that a restart resumes that and begins no second
  // one.
  const auto begin = [self](jobs::Job&) {
    self->begin_scheduled();
    return std::string();
  };
  server_.jobs().schedule(
      {.job = {.operation = verify_operation, .subject = mirror_.name, .lane = "verify " + mirror_.name},
       .schedule = *mirror_.verify.schedule,
       .state_file = folder_ / "verify" / "schedule",
       .is_ready = std::bind_front(&MirrorVerifier::is_ready_for_schedule, self),
       .work = begin,
       .on_failure = std::bind_front(&MirrorVerifier::raise_alarm, self)});
}

void MirrorVerifier::stop() {
  server_.jobs().unschedule(verify_operation, mirror_.name);
  server_.jobs().unschedule(listing_operation, mirror_.name);
  std::unique_lock lock(mutex_);
  const std::uint64_t job = job_id_;
  lock.unlock();
  server_.jobs().cancel(job);
}

// None while the source cannot be asked, or is busy with a load.
std::vector<std::string> MirrorVerifier::unlisted_owners() const {
  try {
    const auto mirror = server_.mirror(mirror_.name);
    const mirror::Engine& engine = mirror->engine();
    const bool is_running = engine.state() == mirror::State::idle ||
                            engine.state() == mirror::State::delaying ||
                            engine.state() == mirror::State::applying;
    if (!is_running || !server_.feed(mirror_.agent).is_connected()) return {};
    std::set<std::string> owners;
    bool is_loading = false;
    engine.summary([&](const mirror::View&, const ApplyStatistics& apply) {
      for (const auto& [object, entry] : apply.ledger) {
        is_loading = is_loading || entry.state == LedgerEntry::State::loading;
        owners.insert(entry.owner);
      }
    });
    if (is_loading) return {};
    const journal::StreamId stream = engine.parts().journal.stats().stream;
    std::erase_if(owners,
                  [&](const std::string& owner) { return engine.objects().has_listed(owner, stream); });
    return {owners.begin(), owners.end()};
  } catch (const Error& error) {
    log_debug(error.what());
    return {};
  }
}

std::string MirrorVerifier::list_objects(const jobs::Job& job) {
  const std::vector<std::string> owners = unlisted_owners();
  if (owners.empty()) throw Error(subject(), "its source cannot be asked just now", "none is needed");
  std::vector<source::SchemaObject> listing;
  try {
    listing = server_.feed(mirror_.agent).source(job.stop_token())->schema_objects(owners);
  } catch (const source::SourceError& error) {
    if (error.kind() == source::SourceError::Kind::unreachable) throw;
    log_debug(error.what());  // A refusal lasts, so it is not asked again within the hour.
  }
  const auto mirror = server_.mirror(mirror_.name);
  mirror->engine().objects().take_listing(listing, mirror->engine().parts().journal.stats().stream);
  mirror->engine().objects().save();
  return {};
}

void MirrorVerifier::require_ready() const {
  make_scan_of(mirror_);
  server_.mirror(mirror_.name)->require_comparable();
}

// A mistyped name is no failure of the mirror, so it must not come to a run and its alarm.
void MirrorVerifier::require_match(const std::vector<std::string>& patterns) const {
  dictionary::TableChoice choice(patterns);
  const std::vector<monitor::TableStatus> tables = server_.mirror(mirror_.name)->status().tables;
  for (const monitor::TableStatus& table : tables) {
    if (table.state != "left_behind") choice.takes(table.owner, table.name);
  }
  choice.require_all_matched("mirrored table", "see `redomirror status --tables`");
  if (tables.empty())
    throw UsageError(subject(), "no mirrored table matches", "see `redomirror status --tables`");
}

const Run* MirrorVerifier::find(std::optional<std::uint64_t> id) const {
  const auto& runs = history_.runs();
  if (!id) return runs.empty() ? nullptr : &runs.rbegin()->second;
  if (!runs.contains(*id))
    throw UsageError(subject(), fmt::format("there is no comparison {}", *id),
                     "see `redomirror verify --history`");
  return &runs.at(*id);
}

void MirrorVerifier::require_idle() const {
  if (const Run* run = find({}); run != nullptr && run->state == Run::State::running) {
    throw Error(subject(), fmt::format("comparison {} is under way", run->id),
                "follow it with `redomirror verify --show`, or end it with --cancel");
  }
}

std::uint64_t MirrorVerifier::enqueue(Run run) {
  require_idle();
  run.begun_ms = monitor::unix_ms(real_clock().wall());
  return launch(history_.add(std::move(run)));
}

// While the server stops no job begins, and the run goes on after the next start.
std::uint64_t MirrorVerifier::launch(Run& run) {
  const auto work = [self = shared_from_this(), &run](jobs::Job& job) {
    try {
      self->execute(run, job);
    } catch (const std::exception& fault) {
      self->raise_alarm(monitor::as_error(fault));
    }
    return std::string();
  };
  job_id_ = server_.jobs().start({verify_operation, mirror_.name}, work).value_or(0);
  return run.id;
}

std::uint64_t MirrorVerifier::compare(std::vector<std::string> patterns, std::optional<std::uint64_t> rate) {
  require_ready();
  require_match(patterns);
  Run run{.patterns = std::move(patterns), .rate = rate.value_or(mirror_.verify.limits.rate)};
  const std::lock_guard lock(mutex_);
  return enqueue(std::move(run));
}

std::uint64_t MirrorVerifier::resume(std::optional<std::uint64_t> rate) {
  require_ready();
  const std::lock_guard lock(mutex_);
  require_idle();
  Run* run = history_.newest();
  if (run == nullptr || !run->can_resume())
    throw UsageError(subject(), "its last comparison was not broken off",
                     "start a new one, without --resume");
  reopen(*run);
  run->keeps_to_window = false;
  run->rate = rate.value_or(run->rate);
  return launch(*run);
}

std::uint64_t MirrorVerifier::repair(std::optional<std::uint64_t> of_run) {
  require_ready();
  const std::lock_guard lock(mutex_);
  require_idle();
  const Run* compared = find(of_run);
  if (compared == nullptr || repair_plan(*compared).empty())
    throw UsageError(subject(), "that comparison left nothing to repair", "run `redomirror verify` first");
  return enqueue(repair_of(*compared));
}

std::uint64_t MirrorVerifier::cancel() {
  std::unique_lock lock(mutex_);
  const Run* run = find({});
  if (run == nullptr || run->state != Run::State::running)
    throw UsageError(subject(), "no comparison is under way", "see `redomirror verify --history`");
  const std::uint64_t id = run->id;
  const std::uint64_t job = job_id_;
  lock.unlock();
  server_.jobs().cancel(job);
  return id;
}

void MirrorVerifier::with_run(std::optional<std::uint64_t> id,
                              const std::function<void(const Run&)>& look) const {
  const std::lock_guard lock(mutex_);
  if (const Run* run = find(id)) run->unloaded_tables == 0 ? look(*run) : look(history_.load(run->id));
}

void MirrorVerifier::with_history(const std::function<void(const verify::History&)>& look) const {
  const std::lock_guard lock(mutex_);
  look(history_);
}

void MirrorVerifier::add_status(monitor::MirrorStatus& status) const {
  // The last known status may bring one along.
  std::erase_if(status.alarms,
                [](const monitor::Alarm& alarm) { return alarm.kind == monitor::alarm_kind::verify_failed; });
  const std::lock_guard lock(mutex_);
  const Run* last = history_.last_complete();
  status.verified =
      last == nullptr ? monitor::CompletedRun() : monitor::CompletedRun{last->begun_ms, last->finished_ms};
  if (!monitor::has_taken_over(status))
    std::ranges::copy(alarms_.active(), std::back_inserter(status.alarms));
}

void MirrorVerifier::raise_alarm(const Error& error) {
  const std::lock_guard lock(mutex_);
  alarms_.raise(monitor::alarm_kind::verify_failed, error.within("verify"));
}

bool MirrorVerifier::is_ready_for_schedule() const {
  try {
    server_.mirror(mirror_.name)->require_comparable();
    if (!server_.feed(mirror_.agent).is_connected()) return false;
    const std::lock_guard lock(mutex_);
    require_idle();
    return true;
  } catch (const Error& error) {
    log_debug(error.what());
    return false;
  }
}

void MirrorVerifier::begin_scheduled() {
  Run run{.origin = Run::Origin::schedule,
          .keeps_to_window = true,
          .patterns = mirror_.verify.tables,
          .rate = mirror_.verify.limits.rate};
  const std::lock_guard lock(mutex_);
  Run* last = history_.newest();
  if (last != nullptr && last->state == Run::State::running) return;
  if (last == nullptr || last->progress != window_closed) {
    enqueue(std::move(run));
    return;
  }
  reopen(*last);
  launch(*last);
}

void MirrorVerifier::execute(Run& run, const jobs::Job& job) {
  Run::State state = Run::State::failed;
  std::string progress;
  std::string problem;
  try {
    carry_out(run, job);
    state = verdict_of(run);
  } catch (const verify::Stopped& reason) {
    state = Run::State::cancelled;
    progress = reason.what();
  } catch (const std::exception& fault) {
    const Error error = monitor::as_error(fault);
    problem = fmt::format("{}{}{}; {}", error.where(), error.where().empty() ? "" : ": ", error.problem(),
                          error.remedy());
  }
  const std::lock_guard lock(mutex_);
  const bool broken_off = state == Run::State::cancelled || state == Run::State::failed;
  if (broken_off && job.stop_token().stop_requested() && !job.is_cancelled()) return save(run);
  run.state = state;
  run.progress = progress;
  run.problem = problem;
  run.finished_ms = monitor::unix_ms(real_clock().wall());
  save(run);
  log_info(fmt::format("{}: {} {} is {}: {} rows, {} differences", subject(),
                       run.repairs() ? "repair" : "comparison", run.id, state_name(run),
                       run.total(&TableResult::rows), run.differences()));
  if (state == Run::State::different && run.origin == Run::Origin::schedule && mirror_.verify.repairs) {
    Run repair = repair_of(run);
    repair.keeps_to_window = run.keeps_to_window;
    enqueue(std::move(repair));
  }
  alarms_.set(monitor::alarm_kind::verify_failed, history_.trouble());
}

void MirrorVerifier::carry_out(Run& run, const jobs::Job& job) {
  const auto check_wanted = [&] {
    if (job.stop_token().stop_requested()) throw verify::Stopped("it was cancelled, and can be resumed");
    const auto& schedule = mirror_.verify.schedule;
    if (run.keeps_to_window && schedule && !schedule->is_open_at(real_clock().wall()))
      throw verify::Stopped(std::string(window_closed));
  };
  SteadyTime saved_at = real_clock().steady();
  const auto update = [&](const std::function<void(Run&)>& change) {
    std::unique_lock lock(mutex_);
    change(run);
    lock.unlock();
    if (real_clock().steady() - saved_at < between_run_saves) return;
    save(run);
    saved_at = real_clock().steady();
  };
  const Feed& feed = server_.feed(mirror_.agent);
  const auto open_source = [&](std::function<void()> check, std::function<void(std::size_t)> count) {
    const auto call = [&, count = std::move(count)](std::string_view request) {
      std::string answer = feed.ask_source(request, job.stop_token());
      count(request.size() + answer.size());
      return answer;
    };
    return source::remote_reader(call, std::move(check));
  };
  verify::carry_out(run, {server_.mirror(mirror_.name)->engine(), open_source, *make_scan_of(mirror_),
                          folder_, mirror_.verify.limits, check_wanted, update});
}

// A full disk costs only the means to resume.
void MirrorVerifier::save(const Run& run) const {
  try {
    history_.save(run);
  } catch (const IoError& error) {
    log_warning(error.what());
  }
}

}  // namespace redomirror::server
