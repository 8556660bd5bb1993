#include "server/doctor.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/log.h"
#include "monitor/metrics.h"
#include "server/server.h"

namespace redomirror::server {
namespace {

constexpr Duration between_history_saves = std::chrono::minutes(1);
constexpr Duration cost_window = std::chrono::seconds(30);
constexpr Duration worth_asking_after = std::chrono::milliseconds(500);
constexpr Duration prompt_answer = std::chrono::milliseconds(100);
constexpr Duration between_questions = std::chrono::seconds(3);
constexpr std::size_t statements_listed = 20;

std::int64_t whole_ms(Duration time) { return std::chrono::floor<std::chrono::milliseconds>(time).count(); }

// `listed` gets the costs of their tables.
std::vector<monitor::StatementStatus> costliest_statements(const ApplyStatistics& apply,
                                                           ApplyStatistics& listed) {
  std::multimap<std::int64_t, monitor::StatementStatus, std::greater<>> by_weight;
  for (const auto& [name, table] : apply.tables) {
    for (const auto& [text, cost] : table.statements) {
      // One that is still in its first run has no time yet, and may be the very cause.
      const std::int64_t weight = cost.rows == 0 && cost.scans ? INT64_MAX : whole_ms(cost.time);
      if (by_weight.size() == statements_listed) {
        if (weight <= by_weight.rbegin()->first) continue;
        by_weight.erase(std::prev(by_weight.end()));
      }
      by_weight.insert({weight, {name, text, cost.rows, whole_ms(cost.time), cost.plan, cost.scans}});
    }
  }
  std::vector<monitor::StatementStatus> statements;
  for (auto& [weight, statement] : by_weight) {
    listed.tables.try_emplace(statement.table, apply.tables.at(statement.table));
    statements.push_back(std::move(statement));
  }
  return statements;
}

}  // namespace

monitor::ApplyFacts ApplyWatch::observe(const MirrorConfig& config, const monitor::MirrorStatus& status,
                                        const ApplyStatistics& apply, const TargetSession& session) {
  const SteadyTime now = real_clock().steady();
  monitor::ApplyFacts facts;
  if (apply.activity) {
    facts.action = apply.activity->action;
    facts.action_table = apply.activity->table;
    facts.action_ms = whole_ms(now - apply.activity->since);
    ask_target(config, session.name, apply.activity->since, now, facts);
  }
  if (session.waits_for_lock) {
    facts.wait = "the file's lock";
    facts.blocker = "another connection to the file";
    facts.blocker_remedy = "end its transaction; `fuser` on the file shows the programs that have it open";
  }
  add_recent_costs(apply, now, facts);

  std::map<std::string, SteadyTime> open;
  for (const monitor::TransactionStatus& transaction : status.oldest_open_transactions) {
    open[transaction.xid] = open_since_.try_emplace(transaction.xid, now).first->second;
  }
  open_since_ = std::move(open);
  if (!open_since_.empty())
    facts.oldest_open_ms = whole_ms(now - open_since_[status.oldest_open_transactions.front().xid]);
  return facts;
}

void ApplyWatch::add_recent_costs(const ApplyStatistics& apply, SteadyTime now, monitor::ApplyFacts& facts) {
  if (!totals_.empty() && apply.busy_time < totals_.back().busy) totals_.clear();  // Apply began anew.
  Totals& newest =
      totals_.emplace_back(Totals{now, apply.busy_time, apply.commit_duration, {}, apply.row_wait});
  for (const auto& [name, table] : apply.tables) newest.tables[name] = table.time;
  while (now - totals_.front().time > cost_window) totals_.pop_front();
  Totals& oldest = totals_.front();
  facts.window_ms = whole_ms(now - oldest.time);
  facts.busy_ms = whole_ms(apply.busy_time - oldest.busy);
  facts.commit_ms = whole_ms(apply.commit_duration - oldest.commits);
  facts.row_wait_ms = whole_ms(apply.row_wait - oldest.row_wait);
  for (const auto& [name, table] : apply.tables)
    facts.tables[name] = {whole_ms(table.time - oldest.tables[name]), table.missing_index};
}

void ApplyWatch::ask_target(const MirrorConfig& config, const std::string& session, SteadyTime since,
                            SteadyTime now, monitor::ApplyFacts& facts) {
  if (!question_.valid() && now - since >= worth_asking_after &&
      (since != asked_about_ || now - asked_at_ >= between_questions)) {
    if (since != asked_about_) answer_ = {};
    asked_about_ = since;
    asked_at_ = now;
    if (!unanswered_since_) unanswered_since_ = now;
    // Detached, since connecting to a dead host can outlast a shutdown.
    std::packaged_task<TargetWait()> ask(
        [config, session] { return ask_target_wait(config.target, target_password(config), session); });
    question_ = ask.get_future();
    std::thread(std::move(ask)).detach();
    question_.wait_for(prompt_answer);
  }
  if (question_.valid() && question_.wait_for(Duration()) == std::future_status::ready) {
    try {
      answer_ = question_.get();
      unanswered_since_.reset();
    } catch (const std::exception& error) {
      const std::string why = error.what();
      answer_ = {"something unknown (" + why.substr(0, why.find('\n')) + ")"};
    }
  }
  if (since != asked_about_) return;
  if (question_.valid()) facts.unanswered_ms = whole_ms(now - asked_at_);
  facts.wait = answer_.event;
  facts.blocker = answer_.blocker;
  facts.blocker_remedy = answer_.remedy;
}

Doctor::Doctor(const Server& server, const monitor::AlertConfig& alerts, const Path& state_dir)
    : server_(server),
      thresholds_(alerts.thresholds),
      history_file_(state_dir / "history"),
      alerter_(alerts, state_dir) {
  history_.load(real_disk(), history_file_);
}

void Doctor::add_operations(api::Handlers& handlers) const {
  handlers.add(api::diagnosis, [this](api::Nothing) { return diagnosis_of(server_.status()); });
  handlers.add(api::history, std::bind_front(&Doctor::history, this));
  handlers.add(api::metrics, [this](api::Nothing) { return api::Metrics{metrics_text(server_.status())}; });
}

Doctor::Sighting Doctor::look_at(const monitor::MirrorStatus& mirror) {
  if (monitor::has_taken_over(mirror)) return {};
  Watches& watches = watches_[mirror.name];
  Sighting seen{.catch_up_ms = watches.lag.time_to_catch_up(mirror, real_clock().steady())};
  try {
    const auto running = server_.mirror(mirror.name);
    const auto view = running->engine().summary([&](mirror::View& so_far, const ApplyStatistics& apply) {
      seen.statements = costliest_statements(apply, so_far.apply);
    });
    seen.facts = watches.apply.observe(running->config(), mirror, view.apply, view.target_session);
    running->engine().note_silence(watches.apply.unanswered_since(), !seen.facts.blocker.empty());
  } catch (const Error&) {
    // Its journal is not open, and the feed's alarm says why.
  }
  return seen;
}

void Doctor::tick() {
  monitor::ServerStatus status = server_.status();
  for (const monitor::MirrorStatus& mirror : status.mirrors) {
    Sighting seen = look_at(mirror);
    const monitor::FeedStatus feed = status_named(status.agents, mirror.agent);
    const std::lock_guard lock(mutex_);
    sightings_[mirror.name] = std::move(seen);
    history_.add(mirror.name,
                 {monitor::unix_ms(real_clock().wall()), mirror.lag_ms.value_or(monitor::unknown_lag),
                  std::llround(mirror.rows.per_second), std::llround(mirror.transactions.per_second),
                  std::llround(feed.link.bytes.per_second)});
  }
  add_diagnoses(status);
  alerter_.observe(status);
  if (real_clock().steady() - history_saved_ < between_history_saves) return;
  history_saved_ = real_clock().steady();
  save_history();
}

void Doctor::save_history() const {
  try {
    std::unique_lock lock(mutex_);
    const monitor::History copy = history_;
    lock.unlock();
    copy.save(real_disk(), history_file_);
  } catch (const IoError& error) {
    log_warning(error.what());
  }
}

// The findings are drawn anew each time, so that they never contradict the status that they come with.
void Doctor::add_diagnoses(monitor::ServerStatus& status) const {
  static const Sighting none;
  const monitor::UnixMs now = monitor::unix_ms(real_clock().wall());
  const std::lock_guard lock(mutex_);
  for (monitor::MirrorStatus& mirror : status.mirrors) {
    if (monitor::has_taken_over(mirror)) {
      mirror.diagnosis = {.findings = {monitor::promotion_finding(mirror)}};
      continue;
    }
    const auto found = sightings_.find(mirror.name);
    const Sighting& seen = found != sightings_.end() ? found->second : none;
    const monitor::FeedStatus feed = status_named(status.agents, mirror.agent);
    const monitor::UnixMs began = mirror.current_transaction ? mirror.current_transaction->since_ms : 0;
    mirror.diagnosis = {.catch_up_ms = seen.catch_up_ms, .statements = seen.statements};
    monitor::measure_lag(feed, mirror, std::max(seen.facts.action_ms, began != 0 ? now - began : 0));
    mirror.diagnosis.findings =
        monitor::mirror_findings(status.process, feed, mirror, seen.facts, thresholds_);
  }
}

api::LagHistory Doctor::history(const api::HistoryRequest& request) const {
  constexpr std::int64_t most_seconds = 366 * 86'400;
  const std::string name = mirror_config_named(*server_.config(), request.mirror).name;
  const std::int64_t seconds = std::clamp<std::int64_t>(request.seconds, 1, most_seconds);
  const monitor::UnixMs now = monitor::unix_ms(real_clock().wall());
  api::LagHistory columns;
  const std::lock_guard lock(mutex_);
  for (const monitor::HistoryPoint& point : history_.since(name, now - seconds * 1000, now)) {
    columns.time_ms.push_back(point.time_ms);
    columns.lag_ms.push_back(point.lag_ms == monitor::unknown_lag ? std::nullopt
                                                                  : std::optional(point.lag_ms));
    columns.rows_per_second.push_back(point.rows_per_second);
    columns.transactions_per_second.push_back(point.transactions_per_second);
    columns.link_bytes_per_second.push_back(point.link_bytes_per_second);
  }
  return columns;
}

}  // namespace redomirror::server
