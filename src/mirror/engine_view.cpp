// What an engine shows to other threads.
#include <fmt/format.h>

#include "mirror/session.h"

namespace redomirror::mirror {
namespace {

using namespace std::chrono_literals;
namespace alarm_kind = monitor::alarm_kind;

constexpr Duration silence_deadline = 10s;
constexpr Duration listing_interval = 500ms;
constexpr std::size_t open_transactions_listed = 10;

std::optional<Error> tables_alarm(const ApplyStatistics& apply, const LoadProgress& load) {
  std::vector<const LedgerEntry*> tables;
  if (apply.table_at_fault && !apply.table_at_fault->takes_all_changes())
    tables.push_back(&*apply.table_at_fault);
  for (const auto& [object, entry] : apply.ledger) {
    if (entry.state == LedgerEntry::State::lacking || entry.state == LedgerEntry::State::out_of_step ||
        entry.state == LedgerEntry::State::undecodable)
      tables.push_back(&entry);
  }
  if (tables.empty()) return load.hindrance;
  return Error(tables.front()->qualified_name() +
                   (tables.size() == 1 ? "" : fmt::format(" and {} more", tables.size() - 1)),
               tables.front()->reason, "its changes are skipped: load the table again, or exclude it");
}

// A statement may take long for good reasons, so there a second connection has to go unanswered too.
std::optional<Error> silence_alarm(const View& view, std::optional<SteadyTime> silent_since, bool is_locked,
                                   SteadyTime now) {
  const std::optional<ApplyActivity>& activity = view.apply.activity;
  if (view.target_session.waits_for_lock || !activity || now - activity->since < silence_deadline)
    return std::nullopt;
  const bool is_brief = !is_locked && (activity->action == "connecting" || activity->action == "checking");
  if (!is_brief && (!silent_since || now - *silent_since < silence_deadline / 2)) return std::nullopt;
  return Error(
      "the target", fmt::format("it has not answered for over {} seconds", silence_deadline / 1s),
      "check that its host and its server are running, and can be reached; nothing is lost meanwhile");
}

}  // namespace

Watermark View::applied() const {
  const bool holds = settled_if <= apply.position && apply.position.scn <= settled.complete.scn;
  return holds ? settled : Watermark{apply.position, apply.commit_time, settled.read_at};
}

// A conflict may show only when its group is written, after later transactions have been read.
std::optional<StoppedTransaction> View::transaction_at_fault() const {
  if (state != State::stopped) return std::nullopt;
  if (apply.stopped_at || apply.failed_as_a_group || !apply.gathering) return apply.stopped_at;
  return StoppedTransaction{apply.gathering->info.xid, apply.gathering->info.position, std::nullopt};
}

void Engine::publish(bool is_settled) {
  const Stream& stream = *session_->stream;
  const std::optional<CommitPosition> position = is_settled ? session_->applier->position() : std::nullopt;
  const SteadyTime now = parts_.clock.steady();
  const std::lock_guard lock(mutex_);
  view_.has_checked_rules = view_.has_checked_rules || session_->applier->is_reconciled();
  view_.fed = stream.fed();
  view_.dictionary_scn = stream.assembler().database().dictionary_scn;
  if (position) {
    view_.settled = stream.watermark();
    view_.settled_if = *position;
    view_.settled_batch = stream.fed();
  }
  view_.open_transactions = stream.assembler().open_count();
  if (view_.oldest_open.size() != std::min(view_.open_transactions, open_transactions_listed) ||
      now - listed_at_ >= listing_interval) {
    listed_at_ = now;
    view_.oldest_open = stream.assembler().oldest_open(open_transactions_listed);
  }
}

View Engine::view() const {
  return summary([](View& view, const ApplyStatistics& apply) { view.apply = apply; });
}

View Engine::summary(const std::function<void(View&, const ApplyStatistics&)>& look) const {
  std::unique_lock lock(mutex_);
  View view = view_;
  if (session_)
    view.target_session =
        session_->applier ? session_->applier->live_session() : session_->target->live_session();
  lock.unlock();
  std::optional<Error> out_of_step;
  progress_.read([&](const ApplyStatistics& apply) {
    static_cast<ApplySummary&>(view.apply) = apply;
    out_of_step = tables_alarm(apply, view.load);
    if (look) look(view, apply);
  });
  const bool is_running =
      view.state == State::starting || view.state == State::applying || view.state == State::idle;
  if (is_running && view.load.stage != LoadProgress::Stage::none) view.state = State::loading;
  lock.lock();
  if (!has_taken_over(view_.state)) {
    alarms_.set(alarm_kind::table_out_of_step, out_of_step);
    // Only an answer or another fault ends it, and not a pause that gives up the wait.
    // While the target is known to be down, each new try would raise it for a few seconds.
    const auto silence = silence_alarm(view, silent_since_, is_locked_, parts_.clock.steady());
    if (silence && !alarms_.raised(alarm_kind::target_down))
      alarms_.raise(alarm_kind::target_silent, *silence);
  }
  view.alarms = alarms_.active();
  view.last_error = alarms_.newest();
  return view;
}

State Engine::state() const {
  const std::lock_guard lock(mutex_);
  return view_.state;
}

void Engine::note_silence(std::optional<SteadyTime> since, bool is_locked) {
  const std::lock_guard lock(mutex_);
  if (silent_since_ && !since && parts_.clock.steady() - *silent_since_ >= silence_deadline / 2)
    alarms_.clear(alarm_kind::target_silent);
  silent_since_ = since;
  is_locked_ = is_locked;
}

}  // namespace redomirror::mirror
