#include "server/mirror.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/cores.h"
#include "base/log.h"
#include "monitor/diagnosis.h"
#include "server/failover/promotion.h"
#include "server/mirror_settings.h"
#include "server/stream_joins.h"
#include "sql/oracle_connection.h"

namespace redomirror::server {
namespace {

using namespace std::chrono_literals;
namespace alarm_kind = monitor::alarm_kind;

constexpr Duration longest_nap = 500ms;
constexpr Duration first_retry = 200ms;
constexpr Duration longest_retry = 10s;
constexpr Duration mend_retry = 2s;
// A transaction gets this long to end before a pause or a shutdown rolls it back.
constexpr Duration halt_patience = 3s;
constexpr std::uint64_t checkpoints_per_quota = 4;

monitor::MirrorStatus without_counts(monitor::MirrorStatus status) {
  status.transactions = status.rows = {};
  status.current_transaction.reset();
  for (monitor::TableStatus& table : status.tables)
    table.inserts = table.updates = table.deletes = table.conflicts = 0;
  return status;
}

std::optional<Error> out_of_step_error(const std::vector<monitor::TableStatus>& tables) {
  const auto first = std::ranges::find(tables, "out_of_step", &monitor::TableStatus::state);
  if (first == tables.end()) return std::nullopt;
  const auto others = std::ranges::count(tables, "out_of_step", &monitor::TableStatus::state) - 1;
  return Error(first->owner + '.' + first->name + (others == 0 ? "" : fmt::format(" and {} more", others)),
               first->reason, "its changes are passed over: load the table again, or exclude it");
}

}  // namespace

monitor::MirrorStatus resting_status(const MirrorConfig& config, monitor::MirrorStatus last_known) {
  last_known.name = config.name;
  last_known.agent = config.agent;
  last_known.target = make_target(config.target, config.target_options)->description();
  last_known.delay_ms = std::chrono::floor<std::chrono::milliseconds>(config.delay).count();
  return last_known;
}

Mirror::Mirror(const MirrorConfig& config, Path folder, Source source, monitor::MirrorStatus last_known)
    : config_(config),
      folder_(std::move(folder)),
      source_(std::move(source)),
      subscription_(source_.journal.subscribe([this] { doorbell_.ring(); })),
      loads_{.mirror = config.name,
             .folder = folder_,
             .apply = config.apply,
             .source = *reader_,
             .store = source_.store,
             .board = load_board_,
             .limits = source_.read_limits,
             .wants_baseline = config.baseline,
             .start_scn = config.start_scn,
             .copies_schema = is_oracle_url(config.target),
             .check_halt = [this] { check_halt(); },
             .before_baseline =
                 [this] {
                   join_trimmed_journal(folder_, source_.journal, source_.store,
                                        snapshots::baseline_origin(config_.name));
                 },
             .on_baseline_read =
                 [this](snapshots::Snapshot& baseline) {
                   SnapshotJoin join(source_.feed_folder, [this] { check_halt(); });
                   join.start_at_mirror(folder_);
                   join.attach_to(baseline);
                 }},
      earlier_(without_counts(resting_status(config, std::move(last_known)))),
      alarms_("mirror " + config.name, real_clock()) {
  earlier_.state = "starting";
  earlier_.applied_batch = 0;
  load_board_.update([&](snapshots::LoadStatus& loads) { loads.baseline = earlier_.baseline; });
}

void Mirror::start() {
  const std::lock_guard lock(control_mutex_);
  started_ = true;
  launch();
}

void Mirror::stop() {
  const std::lock_guard lock(control_mutex_);
  started_ = false;
  halt();
}

void Mirror::ask_to_stop() {
  halting_ = true;
  doorbell_.ring();
}

void Mirror::while_halted(const std::function<void(Orders&)>& action) {
  const std::lock_guard lock(control_mutex_);
  if (is_promoted()) {
    throw Error("mirror " + config_.name, "it was promoted, and its target is no longer ours to change",
                "see docs/failover.md for the way back");
  }
  halt();
  meetings_->disturb();
  try {
    Orders orders = load_orders(real_disk(), folder_);
    action(orders);
    save_orders(real_disk(), folder_, orders);
  } catch (...) {
    launch();
    throw;
  }
  launch();
}

bool Mirror::is_promoted() const { return has_promotion(folder_); }

void Mirror::set_pace(Pace pace) {
  const std::lock_guard lock(control_mutex_);
  halt();
  pace_ = pace;
  launch();
}

void Mirror::show_promotion() {
  const Promotion promotion = load_promotion(folder_).value_or(Promotion());
  const std::lock_guard lock(mutex_);
  earlier_.state = promotion.finished ? "promoted" : "promoting";
  earlier_.applied.scn = earlier_.target_scn = promotion.position.scn;
  earlier_.applied.source_time_ms = monitor::unix_ms(promotion.commit_time);
  earlier_.applied_batch = source_.journal.stats().durable;
  earlier_.current_transaction.reset();
  earlier_.open_transactions = 0;
  earlier_.oldest_open_transactions.clear();
  for (const monitor::Alarm& alarm : std::vector(alarms_.active())) alarms_.clear(alarm.kind);
}

void Mirror::launch() {
  if (!started_) return;
  try {
    real_disk().create_directories(folder_);
    if (is_promoted()) return show_promotion();
    const bool paused = load_orders(real_disk(), folder_).paused && pace_ == Pace::as_ordered;
    first_needed_ = load_mirror_checkpoint(real_disk(), folder_, source_.journal.stats().stream).next_batch;
    in_effect_ = with_saved_settings(config_, folder_);
    in_effect_.apply.threads = usable_cores();
    if (pace_ == Pace::at_once) in_effect_.delay = {};
    const std::lock_guard lock(mutex_);
    earlier_.delay_ms = std::chrono::floor<std::chrono::milliseconds>(in_effect_.delay).count();
    earlier_.applied_batch = first_needed_ - 1;
    earlier_.state = paused ? "paused" : "starting";
    if (paused) return;
    alarms_.clear(alarm_kind::apply_stopped);
  } catch (const Error& fault) {
    const std::lock_guard lock(mutex_);
    earlier_.state = "stopped";
    alarms_.raise(alarm_kind::apply_stopped, fault);
    return;
  }
  halting_ = false;
  thread_ = std::async(std::launch::async, [this] { run(); });
}

void Mirror::halt() {
  if (!thread_.valid()) return;
  ask_to_stop();
  for (Duration patience = halt_patience; thread_.wait_for(patience) != std::future_status::ready;
       patience = first_retry) {
    const std::lock_guard lock(mutex_);
    if (core_) {
      core_->interrupt();
    } else if (target_) {
      target_->interrupt();
    }
  }
  thread_.get();
}

void Mirror::run() {
  for (Duration pause = first_retry; !halting_; pause = std::min(pause * 2, longest_retry)) {
    const journal::BatchNumber needed_before = first_needed_;
    try {
      follow();
      close_core();
    } catch (const std::exception& fault) {
      close_core();
      if (halting_ || !note_fault(fault)) return;
      if (first_needed_ != needed_before) pause = first_retry;
      rest(pause);
    }
  }
}

void Mirror::follow() {
  auto target = make_target_of(config_);
  std::unique_lock lock(mutex_);
  target_ = std::move(target);
  lock.unlock();
  begin_baseline();
  MirrorCore::Parts parts{real_disk(), real_clock(), source_.journal, *target_, folder_};
  parts.loads = &loads_;
  parts.meetings = &meeting_parts_;
  parts.checkpoint_bytes = std::min(parts.checkpoint_bytes, source_.journal_quota / checkpoints_per_quota);
  auto core = std::make_unique<MirrorCore>(in_effect_, parts);
  lock.lock();
  core_ = std::move(core);
  lock.unlock();

  while (!halting_) {
    const MirrorCore::Step step = step_mending_damage();
    note_step(step);
    if (step == MirrorCore::Step::idle) doorbell_.wait(longest_nap);
    if (step == MirrorCore::Step::delaying)
      doorbell_.wait(std::min(longest_nap, core_->due_at() - real_clock().wall()));
  }
  core_->checkpoint();
}

void Mirror::check_halt() const {
  if (halting_) throw Error("", "the load was interrupted", "");
}

// The agent may start later than the server, or go away for a while.
void Mirror::begin_baseline() {
  for (;; rest(first_retry * 5)) {
    try {
      return snapshots::begin_baseline(*target_, loads_);
    } catch (const source::SourceError& error) {
      if (halting_ || error.kind() != source::SourceError::Kind::unreachable) throw;
      load_board_.update([&](snapshots::LoadStatus& loads) {
        loads.progress = fmt::format("waiting for {}: {}", error.where(), error.problem());
      });
    }
  }
}

void Mirror::reload(const std::vector<TablePtr>& tables) {
  while_halted([&](Orders& orders) {
    snapshots::LoadOrders loads = snapshots::load_load_orders(real_disk(), folder_);
    for (const TablePtr& table : tables) {
      loads.reloads[table->object].clear();
      orders.diverged_tables.erase(table->qualified_name());
    }
    save_load_orders(real_disk(), folder_, loads);
    load_board_.update([&](snapshots::LoadStatus& status) {
      for (const TablePtr& table : tables) status.tables.insert(table->qualified_name());
    });
    const std::lock_guard lock(mutex_);
    for (monitor::TableStatus& shown : earlier_.tables) {
      const auto is_shown = [&](const TablePtr& table) {
        return table->owner == shown.owner && table->name == shown.name;
      };
      if (std::ranges::any_of(tables, is_shown)) shown.conflicts = 0;
    }
  });
}

void Mirror::require_comparable() const {
  const std::string place = "mirror " + config_.name;
  const std::string baseline = load_board_.status().baseline;
  const std::lock_guard lock(mutex_);
  if (earlier_.state == "paused") throw Error(place, "it is paused", "let it go on with `redomirror resume`");
  if (monitor::has_taken_over(earlier_))
    throw Error(place, "it was promoted, and no longer follows the source",
                "verify the reverse mirror instead");
  if (baseline == "reading" || baseline == "loading" || baseline == "not_yet_consistent")
    throw Error(place, "its baseline is not finished",
                "wait for that; `redomirror status` shows how far it is");
}

void Mirror::summon(bool& restarted) {
  require_comparable();
  doorbell_.ring();
  std::unique_lock lock(mutex_);
  if (earlier_.state != "stopped") return;
  lock.unlock();
  if (std::exchange(restarted, true)) {
    throw Error("mirror " + config_.name,
                "it has stopped at a point where the target equals no SCN of the source",
                "get it going first: see `redomirror status`");
  }
  const std::lock_guard controlling(control_mutex_);
  halt();
  launch();
}

std::map<std::string, std::uint64_t> Mirror::divergences() const {
  const Orders orders = load_orders(real_disk(), folder_);
  const auto skips = static_cast<std::uint64_t>(
      std::ranges::count_if(orders.skipped_transactions, [](const auto& skip) { return skip.second; }));
  std::map<std::string, std::uint64_t> counts;
  for (const monitor::TableStatus& table : status().tables) {
    const std::string name = table.owner + '.' + table.name;
    if (table.conflicts > 0 || orders.diverged_tables.contains(name)) counts[name] = table.conflicts + skips;
  }
  return counts;
}

void Mirror::mark_in_step(const std::map<std::string, std::uint64_t>& proven) {
  while_halted([&](Orders& orders) {
    const std::map<std::string, std::uint64_t> now = divergences();
    const std::lock_guard lock(mutex_);
    for (monitor::TableStatus& table : earlier_.tables) {
      const std::string name = table.owner + '.' + table.name;
      if (!proven.contains(name) || !now.contains(name) || now.at(name) != proven.at(name)) continue;
      orders.diverged_tables.erase(name);
      table.conflicts = 0;
      if (table.state != "diverged") continue;
      table.state = "in_step";
      table.reason.clear();
    }
  });
}

void Mirror::add_loads(monitor::MirrorStatus& status) const {
  const snapshots::LoadStatus loads = load_board_.status();
  status.baseline = loads.baseline;
  status.load_progress = loads.progress;
  if (loads.start_scn != 0) status.start_scn = loads.start_scn;
  const bool running = status.state == "starting" || status.state == "applying" || status.state == "idle";
  if (running && (loads.baseline == "reading" || loads.baseline == "loading")) status.state = "loading";
  for (monitor::TableStatus& table : status.tables) {
    if (!loads.tables.contains(table.owner + '.' + table.name)) continue;
    table.state = "loading";
    table.reason = "it has only some of its rows so far";
  }
}

MirrorCore::Step Mirror::step_mending_damage() {
  while (!halting_) {
    try {
      return core_->step();
    } catch (const journal::DamagedBatch& damage) {
      try {
        source_.fetch_again(damage.number());
        log_warning(fmt::format("mirror {}: {}: {}; it has been fetched again from the agent", config_.name,
                                damage.where(), damage.problem()));
      } catch (const Error& failure) {
        std::unique_lock lock(mutex_);
        earlier_.state = "retrying";
        alarms_.raise(
            alarm_kind::journal_damaged,
            Error(damage.where(), damage.problem() + ", and fetching it again failed: " + failure.problem(),
                  damage.remedy()));
        lock.unlock();
        rest(mend_retry);
      }
    }
  }
  return MirrorCore::Step::worked;
}

// A fault counts as over only once the mirror has got past it: caught up, or through its next checkpoint.
void Mirror::note_step(MirrorCore::Step step) {
  if (halting_) return;
  const bool freed = first_needed_.exchange(core_->first_needed()) < core_->first_needed();
  if (freed) source_.journal_freed();
  const std::lock_guard lock(mutex_);
  if (freed || step != MirrorCore::Step::worked) {
    for (const auto kind : {alarm_kind::target_down, alarm_kind::disk_failed, alarm_kind::journal_damaged})
      alarms_.clear(kind);
  } else if (earlier_.state == "retrying") {
    return;
  }
  earlier_.state = step == MirrorCore::Step::worked ? "applying"
                   : step == MirrorCore::Step::idle ? "idle"
                                                    : "delaying";
}

// Whether trying again may help.
bool Mirror::note_fault(const std::exception& fault) {
  const bool of_disk = dynamic_cast<const IoError*>(&fault) != nullptr;
  const bool passing = of_disk || recovery_of(fault) != Recovery::stop;
  const std::lock_guard lock(mutex_);
  earlier_.state = passing ? "retrying" : "stopped";
  if (!passing) alarms_.clear(alarm_kind::target_down);
  alarms_.raise(of_disk   ? alarm_kind::disk_failed
                : passing ? alarm_kind::target_down
                          : alarm_kind::apply_stopped,
                monitor::as_error(fault));
  return passing;
}

// Rolling back may take long, so it is done outside the lock.
void Mirror::close_core() {
  std::unique_lock lock(mutex_);
  if (core_) {
    MirrorView last = core_->view();
    last.apply.writing.reset();  // Else `skip` would take it for the transaction at fault.
    add_to_status(last, earlier_);
  }
  const auto target = std::move(target_);
  const auto core = std::move(core_);
  lock.unlock();
}

void Mirror::rest(Duration time) {
  const SteadyTime end = real_clock().steady() + time;
  while (!halting_ && real_clock().steady() < end) doorbell_.wait(end - real_clock().steady());
}

void Mirror::tick() {
  const monitor::MirrorStatus now = status();
  const std::lock_guard lock(mutex_);
  transaction_rate_.sample(now.transactions.total, real_clock().steady());
  row_rate_.sample(now.rows.total, real_clock().steady());
  if (!monitor::has_taken_over(now))
    alarms_.set(alarm_kind::table_out_of_step, out_of_step_error(now.tables));
}

monitor::MirrorStatus Mirror::status() const {
  std::unique_lock lock(mutex_);
  monitor::MirrorStatus status = earlier_;
  if (core_) add_to_status(core_->view(), status);
  status.transactions.per_second = transaction_rate_.per_second();
  status.rows.per_second = row_rate_.per_second();
  status.alarms = alarms_.active();
  status.last_error = alarms_.newest();
  lock.unlock();

  add_loads(status);
  const journal::BatchNumber durable = source_.journal.stats().durable;
  status.backlog_batches = durable - std::min(durable, status.applied_batch);
  status.lag_ms = status.backlog_batches == 0 ? 0 : lag_ms(status.applied_batch + 1);
  if (status.state == "idle" && status.current_transaction) status.state = "applying";
  return status;
}

std::int64_t Mirror::lag_ms(journal::BatchNumber oldest_waiting) const {
  try {
    const auto batch = journal::Reader(source_.journal, oldest_waiting).next();
    return batch ? std::max<std::int64_t>(0, monitor::unix_ms(real_clock().wall()) -
                                                 monitor::unix_ms(batch->watermark().read_at))
                 : 0;
  } catch (const Error&) {
    return 0;  // Applied and trimmed meanwhile, or damaged, which has an alarm of its own.
  }
}

std::optional<MirrorView> Mirror::view() const {
  const std::lock_guard lock(mutex_);
  return core_ ? std::optional(core_->view()) : std::nullopt;
}

}  // namespace redomirror::server
