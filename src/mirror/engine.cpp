#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/rules/table_shape.h"
#include "apply/target_taken.h"
#include "base/log.h"
#include "mirror/baseline.h"
#include "mirror/format_1.h"
#include "mirror/session.h"
#include "model/schema_codec.h"

namespace redomirror::mirror {
namespace {

using namespace std::chrono_literals;
namespace alarm_kind = monitor::alarm_kind;

constexpr Duration longest_nap = 500ms;
constexpr Duration first_retry = 200ms;
constexpr Duration longest_retry = 10s;
constexpr Duration mend_retry = 2s;
constexpr Duration check_interval = 1s;
constexpr int work_per_check = 50;  // With thousands of tables, a check takes a while.

}  // namespace

Engine::Engine(std::string name, Parts parts)
    : name_(std::move(name)),
      parts_(std::move(parts)),
      loads_{name_,
             parts_.folder,
             parts_.store,
             &parts_.source,
             parts_.read_limits,
             &parts_.clock,
             [this] { check_halt(); },
             [this](const LoadProgress& progress) {
               const std::lock_guard lock(mutex_);
               view_.load = progress;
             },
             parts_.make_target},
      progress_(parts_.clock),
      alarms_("mirror " + name_, parts_.clock) {
  try {
    read_folder();
  } catch (const Error& fault) {
    note_fault(fault);
  }
}

Engine::~Engine() = default;

void Engine::read_settings() {
  settings_ = parts_.read_settings();
  std::shared_ptr<const ApplyOptions> rules;
  if (settings_.apply.has_row_rules()) {
    settings_.apply.former_names = load_former_names(parts_.disk, parts_.folder);
    rules = std::make_shared<const ApplyOptions>(settings_.apply);
  }
  const std::lock_guard lock(mutex_);
  view_.rules = std::move(rules);
}

void Engine::read_folder() {
  parts_.disk.create_directories(parts_.folder);
  const std::optional<Promotion> promotion = load_promotion(parts_.disk, parts_.folder);
  read_settings();
  orders_ = load_orders(parts_.disk, parts_.folder);
  const Checkpoint saved = load_checkpoint(parts_.disk, parts_.folder, parts_.journal.stats().stream);
  first_needed_ = saved.next_batch;
  has_read_folder_ = true;
  const std::lock_guard lock(mutex_);
  if (promotion) {
    view_.state = promotion->finished ? State::promoted : State::promoting;
    view_.settled = {promotion->position, promotion->commit_time};
    view_.settled_if = {};
    view_.open_transactions = 0;
    view_.oldest_open.clear();
    view_.load = {};
    for (const monitor::Alarm& alarm : std::vector(alarms_.active())) alarms_.clear(alarm.kind);
    return;
  }
  view_.delay = delay();
  view_.fed = view_.settled_batch = saved.next_batch - 1;
  view_.settled = saved.watermark;
  view_.settled_if = saved.applied.value_or(CommitPosition());
  if (orders_.paused) view_.state = State::paused;
}

Duration Engine::step() {
  if (interrupted_.exchange(false)) close_session(false);
  obey_commands();
  Duration nap{};
  try {
    if (owes_pause_ && is_paused() && !has_taken_over(state())) restart();
    const State now = state();
    if (has_taken_over(now)) {
      nap = longest_nap;
    } else if (is_paused() || (now == State::stopped && !tries_again_)) {
      nap = rest();
    } else if (parts_.clock.steady() < retry_at_) {
      nap = std::min(longest_nap, retry_at_ - parts_.clock.steady());
    } else {
      nap = run();
    }
  } catch (const std::exception& fault) {
    note_fault(fault);
  }
  if (orders_.paused && !draining_ && !is_paused()) {
    owes_pause_ = true;
    const std::lock_guard lock(mutex_);
    if (view_.state == State::paused) view_.state = State::starting;
  }
  answer_waiting_commands();
  return nap;
}

// A paused or stopped mirror keeps no connection, so that its target can be mended or replaced meanwhile.
Duration Engine::rest() {
  if (!has_read_folder_) return longest_nap;
  if (wants_look_ && parts_.clock.steady() >= look_at_) {
    look_at_ = parts_.clock.steady() + longest_retry;
    look_at_target();
  }
  if (!is_paused() && has_filter_changed()) tries_again_ = true;
  return tries_again_ ? Duration() : longest_nap;
}

// In a session of its own. Whether the target has lost a table, has gone back, or could not be asked.
bool Engine::look_at_target() {
  const ApplyStatistics before = progress_.snapshot();
  // A backup from the same position shows only in its ledger.
  const auto is_same = [](const auto& one, const auto& other) {
    return one.second.state == other.second.state && one.second.loaded == other.second.loaded;
  };
  bool has_news = false;
  try {
    open_session();
    has_news = check_target() || session_->applier->position().value_or(CommitPosition()) < before.position ||
               !std::ranges::equal(before.ledger, progress_.snapshot().ledger, is_same);
  } catch (const std::exception& fault) {
    log_debug(fault.what());
    has_news = recovery_of(fault) != Recovery::stop;
  }
  close_session(false);
  return has_news;
}

// The operator may have excluded the table that stopped the mirror. That lies beyond the fault in the stream.
bool Engine::has_filter_changed() {
  bool changed = false;
  try {
    if (!ahead_) ahead_.emplace(parts_.journal, first_needed_);
    visit_events(parts_.journal, *ahead_, [&](const Event& event) {
      check_halt();
      if (event.kind != EventKind::schema_change) return;
      const auto change = event.read<SchemaChange>();
      if (!change.filter_changed || !change.before) return;
      // With other columns it may load, where it did not before.
      const bool is_new = change.after || excluded_later_.insert(change.before->object).second;
      changed = changed || is_new;
    });
  } catch (const Error& error) {
    log_debug(error.what());
    ahead_.reset();
  }
  return changed;
}

void Engine::open_session() {
  if (session_) return;
  if (!has_read_folder_) read_folder();
  ApplyOptions options = settings_.apply;
  options.writer = {Writer::Kind::mirror, name_, settings_.baseline};
  options.start_scn = settings_.start_scn;
  options.loads_by_itself = settings_.baseline;
  options.skip_transactions.insert(orders_.skipped_transactions.begin(), orders_.skipped_transactions.end());
  options.ddl_replacements = orders_.ddl_replacements;
  options.excluded_later = excluded_later_;
  options.clock = &parts_.clock;

  auto session = std::make_unique<Session>(Session{parts_.make_target()});
  std::unique_lock lock(mutex_);
  session_ = std::move(session);
  lock.unlock();
  auto applier = std::make_unique<Applier>(*session_->target, std::move(options), &progress_);
  lock.lock();
  session_->applier = std::move(applier);
  lock.unlock();
  migrate_format_1(*session_->applier, loads_, parts_.journal);
  session_->loader.emplace(*session_->applier, watch_, loads_);
  session_->barrier.emplace(
      *session_->applier, watch_, [this](Scn scn) { at_level(scn); }, &objects_,
      [this](const SchemaChange& change) { note_untold_rows(parts_.disk, parts_.folder, change); });
}

void Engine::close_session(bool with_checkpoint) {
  if (!session_) return;
  try {
    if (with_checkpoint && session_->stream && !interrupted_) {
      session_->stream->settle(true);
      keep_former_names();
      publish(true);
    }
  } catch (const std::exception& fault) {
    log_debug(fault.what());  // The next session meets it again.
  }
  // Rolling back may wait for a silent target, so it stays within the reach of interrupt().
  session_->stream.reset();
  std::unique_lock lock(mutex_);
  std::unique_ptr<Applier> applier = std::move(session_->applier);
  if (view_.load.stage == LoadProgress::Stage::loading_baseline) view_.load = {};
  lock.unlock();
  applier.reset();
  lock.lock();
  const std::unique_ptr<Session> closing = std::move(session_);
  lock.unlock();
}

void Engine::keep_former_names() {
  const TableSet& tables = session_->applier->tables();
  if (!tables.has_rules()) return;
  std::map<std::uint32_t, std::string> names = settings_.apply.former_names;
  for (const auto& [object, entry] : tables.ledger().entries()) {
    if (!entry.former_names.empty())
      names[object] = former_names_of(object, entry.former_names, settings_.apply).text();
  }
  if (names == settings_.apply.former_names) return;
  save_former_names(parts_.disk, parts_.folder, names);
  settings_.apply.former_names = std::move(names);
}

bool Engine::check_target() {
  const SteadyTime began = parts_.clock.steady();
  const bool has_lost_table = session_->applier->check_target();
  keep_former_names();
  const SteadyTime now = parts_.clock.steady();
  session_->check_at = now + std::clamp((now - began) * work_per_check, check_interval, longest_retry);
  const std::optional<AppliedPosition> held = session_->applier->applied();
  const std::lock_guard lock(mutex_);
  view_.source.reset();
  if (held) view_.source = {held->database_name, held->container_name, held->dbid, held->resetlogs_id};
  view_.has_read_ledger = true;
  view_.is_target_in_doubt = false;
  wants_look_ = false;
  look_at_ = {};
  alarms_.clear(alarm_kind::target_silent);
  return has_lost_table;
}

Duration Engine::run() {
  if (!session_) {
    progress_.update([](ApplyStatistics& statistics) {
      statistics.gathering.reset();
      statistics.stopped_at.reset();
      statistics.table_at_fault.reset();
      statistics.failed_as_a_group = false;
    });
    open_session();
    check_target();
  }
  Applier& applier = *session_->applier;
  if (!session_->stream) parts_.join_journal();
  if (settings_.baseline && !applier.position()) {
    try {
      note_start(parts_.disk, parts_.folder, parts_.journal, false);
      begin_baseline(applier, loads_, parts_.on_baseline_read);
    } catch (const source::SourceError& error) {
      // The agent may start later than the server, or go away for a while.
      if (error.kind() != source::SourceError::Kind::unreachable) throw;
      check_halt();
      loads_.show(waiting_for_source(error));
      note_progress(State::starting, true);
      retry_at_ = parts_.clock.steady() + between_tries_of_source;
      return {};
    }
  }
  if (!session_->stream && parts_.journal.stats().durable > 0) {
    const auto keep = [this](journal::BatchNumber first) {
      if (first_needed_.exchange(first) < first) parts_.journal_freed();
    };
    session_->stream.emplace(
        Stream::Parts{parts_.disk, parts_.clock, parts_.journal, parts_.folder, settings_.transaction_memory,
                      parts_.checkpoint_interval, parts_.checkpoint_bytes},
        applier, *session_->barrier, keep);
  }
  if (session_->stream) return follow();
  if (parts_.clock.steady() >= session_->check_at || !drains_.empty()) check_target();
  note_progress(State::idle, true);
  return longest_nap;
}

// The delay counts from the arrival, which is the one time that no other host's clock can change.
Duration Engine::time_to_hold(journal::BatchNumber batch) const {
  if (delay() == Duration()) return {};
  if (orders_.paused && !progress_.is_uneven()) return longest_nap;
  return parts_.arrivals.arrival_of(batch) + delay() - parts_.clock.steady();
}

Duration Engine::follow() {
  Stream& stream = *session_->stream;
  std::optional<Watermark> next;
  try {
    next = stream.peek();
  } catch (const journal::DamagedBatch& damage) {
    stream.settle(false);
    publish(true);
    try {
      parts_.fetch_again(damage.number());
      log_warning(fmt::format("mirror {}: {}: {}; it has been fetched again from the agent", name_,
                              damage.where(), damage.problem()));
    } catch (const Error& failure) {
      retry_at_ = parts_.clock.steady() + mend_retry;
      const std::lock_guard lock(mutex_);
      view_.state = State::retrying;
      alarms_.raise(
          alarm_kind::journal_damaged,
          Error(damage.where(), damage.problem() + ", and fetching it again failed: " + failure.problem(),
                damage.remedy()));
      view_.fault = {"", damage.where(), damage.problem(), damage.remedy()};
    }
    return {};
  }
  const Duration held = next ? time_to_hold(stream.fed() + 1) : Duration();
  const bool feeds = next && held <= Duration();
  if (feeds) stream.feed();
  const bool is_drained = !feeds || stream.fed() >= parts_.journal.stats().durable;
  const journal::BatchNumber needed_before = first_needed_;
  // An alarm waits for a checkpoint to clear it, so then a backlog does not put that off.
  const bool settles =
      is_drained || stream.is_checkpoint_overdue() || (stream.is_checkpoint_due() && has_alarm());
  if (settles) stream.settle(false);
  if (settles && (parts_.clock.steady() >= session_->check_at || (!feeds && !drains_.empty())))
    check_target();
  publish(settles);
  if (is_drained) session_->loader->allow_source_read();
  session_->barrier->offer();
  const bool has_worked = session_->loader->take_has_loaded() || feeds;
  note_progress(has_worked ? State::applying
                : next     ? State::delaying
                           : State::idle,
                !has_worked || first_needed_ > needed_before);
  return has_worked ? Duration() : next ? std::min(held, longest_nap) : longest_nap;
}

bool Engine::has_alarm() const {
  const std::lock_guard lock(mutex_);
  return !alarms_.active().empty();
}

// A fault counts as over only once the mirror has got past it: caught up, or through its next checkpoint.
void Engine::note_progress(State state, bool is_past_fault) {
  const std::lock_guard lock(mutex_);
  alarms_.clear(alarm_kind::target_silent);
  if (is_past_fault) {
    for (const auto kind : {alarm_kind::target_down, alarm_kind::disk_failed, alarm_kind::journal_damaged,
                            alarm_kind::apply_stopped})
      alarms_.clear(kind);
    tries_again_ = has_begun_anew_ = false;
    retry_pause_ = {};
    ahead_.reset();
  } else if (view_.state == State::retrying || view_.state == State::stopped) {
    return;
  }
  view_.state = state;
  sound_at_ = parts_.clock.steady();
}

// A commit may have been under way, or the target may have been replaced.
void Engine::doubt_target() {
  wants_look_ = true;
  const std::lock_guard lock(mutex_);
  view_.is_target_in_doubt = true;
}

void Engine::note_fault(const std::exception& fault) {
  const bool was_asked = interrupted_.exchange(false) ||
                         dynamic_cast<const Interrupted*>(&fault) != nullptr ||
                         dynamic_cast<const LanesAbandoned*>(&fault) != nullptr;
  const bool had_session = session_ && session_->barrier &&
                           dynamic_cast<const source::SourceError*>(&fault) == nullptr &&
                           dynamic_cast<const TargetTaken*>(&fault) == nullptr;
  doubt_target();  // At once, since closing may wait for the target.
  close_session(false);
  if (was_asked) return;
  const bool of_disk = dynamic_cast<const IoError*>(&fault) != nullptr;
  const bool passing = of_disk || recovery_of(fault) != Recovery::stop;
  retry_pause_ = passing ? std::clamp(retry_pause_ * 2, first_retry, longest_retry) : Duration();
  retry_at_ = parts_.clock.steady() + retry_pause_;
  tries_again_ = false;
  // A table that someone dropped is no reason to hold up the others.
  if (!passing && had_session && look_at_target()) return;
  // With no position to lose, a target that was emptied under the session shows only by such a fault.
  const bool was_empty = had_session && progress_.snapshot().position == CommitPosition();
  if (!passing && was_empty && !std::exchange(has_begun_anew_, true)) return;
  const std::lock_guard lock(mutex_);
  view_.state = passing ? State::retrying : State::stopped;
  alarms_.clear(alarm_kind::target_silent);
  alarms_.clear(passing ? alarm_kind::apply_stopped : alarm_kind::target_down);
  alarms_.raise(of_disk   ? alarm_kind::disk_failed
                : passing ? alarm_kind::target_down
                          : alarm_kind::apply_stopped,
                monitor::as_error(fault));
  const Error error = monitor::as_error(fault);
  view_.fault = {"", error.where(), error.problem(), error.remedy()};
}

void Engine::restart() {
  close_session(true);
  retry_at_ = {};
  retry_pause_ = {};
  tries_again_ = false;
  sound_at_ = parts_.clock.steady();
  owes_pause_ = orders_.paused && !is_paused();
  const std::lock_guard lock(mutex_);
  view_.state = is_paused() ? State::paused : State::starting;
  view_.delay = delay();
  if (!is_paused()) alarms_.clear(alarm_kind::apply_stopped);
}

void Engine::check_halt() const {
  if (is_halting()) throw Interrupted();
}

void Engine::interrupt() {
  const std::lock_guard lock(mutex_);
  if (!session_) return;
  interrupted_ = true;
  session_->applier ? session_->applier->interrupt() : session_->target->interrupt();
}

}  // namespace redomirror::mirror
