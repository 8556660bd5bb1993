#include "agent/agent.h"

#include <fmt/format.h>

#include <condition_variable>
#include <nlohmann/json.hpp>
#include <utility>

#include "agent/database_tie.h"
#include "api/operations.h"
#include "base/backoff.h"
#include "base/log.h"
#include "control/new_stream.h"
#include "journal/checkpoint_file.h"
#include "monitor/status_json.h"

namespace redomirror::agent {
namespace {

Path prepared_journal_folder(const Path& state_dir, ConsoleSettings& settings) {
  discard_stream_if_ordered(state_dir);
  if (!real_disk().exists(state_dir / "journal")) settings.await_server();
  return state_dir / "journal";
}

}  // namespace

Agent::Agent(Config config)
    : config_(std::move(config)),
      secret_(config_.link.secret_file),
      lock_(config_.state_dir),
      folder_(real_disk(), config_.state_dir, "agent"),
      journal_(real_disk(), prepared_journal_folder(config_.state_dir, settings_),
               {.quota_bytes = config_.journal.quota}),
      flusher_(journal_),
      source_(
          config_, journal_.stats().appended > 0, [this] { return settings_.confirmed_filter(); },
          [this] { return readable_schemas(); }),
      timeline_(real_clock(), journal_,
                monitor::agent_status_from(monitor::load_status(real_disk(), config_.state_dir)),
                !config_.source.url.empty()),
      capture_(settings_.in_effect(), journal_, flusher_, timeline_, [this] { return acknowledged_.load(); }),
      link_(config_.link.server, config_.link.tls, sender_options(), journal_),
      watch_("agent " + config_.name,
             "bring the link and the server up, or raise journal.quota; keep the archived logs meanwhile") {
  if (config_.source.capture) refuse_other_database(config_, capture_.database());
  if (!config_.link.compression) link_.compress_if_slow();
  peer().handle(source::reader_method, [this](std::string_view request) { return source_.answer(request); });
  peer().handle(control::settings_method, [this](std::string_view request) {
    return settings_.take(request, journal_.stats().stream);
  });
  peer().handle(control::filter_copies_method,
                [this](std::string_view request) { return settings_.compare_copies(request); });
  peer().handle(control::filter_preview_method, [this](std::string_view request) {
    return config::json_text(config::write_json(capture_.preview(settings_.filter_for(request))));
  });
  handlers_.add(api::agent_status, [this](api::Nothing) { return report_of(status()); });
}

link::SenderOptions Agent::sender_options() {
  link::SenderOptions options;
  options.name = config_.name;
  const config::Secrets secrets = secret_.read();
  options.secret = secrets.first;
  options.second_secret = secrets.second;
  if (config_.source.capture) options.identity = control::Incarnation::of(capture_.database()).text();
  options.channels = link_in_effect_.channels;
  options.bytes_per_second = link_in_effect_.bytes_per_second;
  options.log = [](const std::string& line) { log_info(line); };
  options.may_send = [this] { return settings_.is_confirmed(); };
  options.on_acknowledged = [this](journal::BatchNumber number) {
    acknowledged_ = number;
    if (journal_.stats().bytes > config_.journal.quota / 2) trim_doorbell_.ring();
  };
  return options;
}

void Agent::start() {
  log_info(
      fmt::format("agent {} captures {} for {}", config_.name,
                  config_.source.capture ? identity_of(capture_.database()) : "no redo, and takes snapshots",
                  to_string(config_.link.server)));
  link_.start();
  capture_.start();
  trimmer_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { trim_doorbell_.ring(); });
    for (; !stop.stop_requested(); trim_doorbell_.wait(std::chrono::seconds(1))) trim();
  });
  if (config_.source.capture) marker_ = std::jthread(std::bind_front(&Agent::send_marks, this));
}

// More often than the status, since the server's figures are as old as the last marks.
void Agent::send_marks(const std::stop_token& stop) {
  Backoff between_marks(std::chrono::milliseconds(10), std::chrono::milliseconds(250));
  std::optional<SourcePoll> poll;
  if (!config_.source.url.empty()) poll.emplace(config_.source);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (std::condition_variable_any stopped; !stop.stop_requested();
       stopped.wait_for(lock, stop, between_marks.next(), [] { return false; })) {
    if (poll) {
      for (SourceTimeline::Answer& answer : poll->take_answers()) timeline_.note_answer(std::move(answer));
    }
    link_.set_marks(timeline_.marks(link_.acknowledged()));
  }
}

void Agent::trim() {
  try {
    journal_.trim(link_.acknowledged(), real_clock().wall() - config_.journal.keep);
  } catch (const Error& error) {
    log_warning(error.what());
  }
}

void Agent::follow_settings() {
  const Config wanted = settings_.in_effect();
  capture_.set_filter(wanted.filter);
  if (wanted.link.channels != link_in_effect_.channels) link_.set_channels(wanted.link.channels);
  if (wanted.link.bytes_per_second != link_in_effect_.bytes_per_second)
    link_.peer().set_bandwidth_limit(wanted.link.bytes_per_second);
  link_in_effect_ = wanted.link;
  const config::Secrets secrets = secret_.read();
  link_.set_secrets(secrets.first, secrets.second);
}

// With none, the filter's patterns decide.
std::vector<std::string> Agent::readable_schemas() const {
  const FilterRules rules = settings_.in_effect().filter;
  if (!config_.source.schemas.empty() || dictionary::Filter(rules.include).includes_tables_by_pattern())
    return config_.source.schemas;
  return capture_.listed_schemas();
}

void Agent::tend_stream(const monitor::AgentStatus& status, const link::LinkStats& link) {
  if (!config_.source.capture || settings_.has_outdated_stream()) return;
  try {
    wants_restart_ = new_stream_.tend(
        {settings_.in_effect(), capture_.database(), readable_schemas(), status, link, capture_.block()});
  } catch (const std::exception& fault) {
    log_warning(fmt::format("a new stream cannot begin yet: {}", fault.what()));
  }
}

void Agent::tick() {
  follow_settings();
  const monitor::AgentStatus now = status();
  const link::LinkStats link = link_.peer().stats();
  {
    const std::lock_guard lock(mutex_);
    watch_.tick(link, journal_);
    redo_rate_.sample(now.redo_bytes.total, real_clock().steady());
    commit_rate_.sample(now.commits.total, real_clock().steady());
  }
  unconfirmed_ticks_ = link.channels > 0 && !settings_.is_confirmed() ? unconfirmed_ticks_ + 1 : 0;
  const monitor::AgentStatus watched = status();
  link_.peer().set_status(monitor::json_text(status_json(watched)));
  alerter_.observe(watched);
  tend_stream(watched, link);
}

// What is captured gets a moment to reach the server, since the host may be about to go down.
bool Agent::stop() {
  constexpr Duration most_patience = std::chrono::seconds(3);
  capture_.stop();
  link_.set_marks(timeline_.marks(link_.acknowledged()));
  const SteadyTime deadline = real_clock().steady() + most_patience;
  while (!wants_restart() && link_.acknowledged() < journal_.stats().appended &&
         link_.peer().stats().channels > 0 && real_clock().steady() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return status().state != "stopped";
}

monitor::AgentStatus Agent::status() const {
  monitor::AgentStatus status;
  capture_.describe(status);
  status.name = config_.name;
  status.wallet = config_.source.wallet;
  status.process = control::process_status(config_.state_dir, started_);
  status.acknowledged_batch = link_.acknowledged();
  const journal::JournalStats journal = journal_.stats();
  status.journal = control::journal_status(journal, config_.journal.quota);
  status.backlog_batches =
      journal.appended - std::min(journal.appended, std::max(status.acknowledged_batch, journal.first - 1));
  const link::LinkStats link = link_.peer().stats();

  const std::lock_guard lock(mutex_);
  status.link = watch_.status(link);
  status.redo_bytes.per_second = redo_rate_.per_second(status.redo_bytes.total, real_clock().steady());
  status.commits.per_second = commit_rate_.per_second(status.commits.total, real_clock().steady());
  status.alarms.insert(status.alarms.end(), watch_.alarms().active().begin(), watch_.alarms().active().end());
  if (constexpr unsigned most_ticks = 15; unconfirmed_ticks_ > most_ticks) {
    status.alarms.push_back({"filter_unconfirmed", "",
                             "the server has not confirmed the filter, so nothing is sent",
                             "upgrade the server, or fix the error that its operation 'settings' shows",
                             monitor::unix_ms(started_)});
  }
  const auto& newest = watch_.alarms().newest();
  if (newest && (!status.last_error || newest->since_ms > status.last_error->since_ms))
    status.last_error = newest;
  status.findings = monitor::agent_findings(status, config_.alerts.thresholds);
  return status;
}

monitor::AgentStatus ask_status(const Config& config) {
  bool running = false;
  monitor::AgentStatus status = monitor::agent_status_from(control::fetch_status(config.state_dir, running));
  if (running) return status;
  status.name = config.name;
  status.journal.quota_bytes = config.journal.quota;
  ReadPosition saved;
  try {
    saved = CheckpointStore(real_disk(), config.state_dir).load().value_or(Checkpoint()).position;
  } catch (const journal::DamagedFile& damage) {
    status.last_error = {std::string(monitor::alarm_kind::capture_stopped), damage.where(), damage.problem(),
                         damage.remedy()};
  }
  status.logs = log_statuses(saved, saved);
  mark_not_running(status);
  return status;
}

}  // namespace redomirror::agent
