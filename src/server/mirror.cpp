#include "server/mirror.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/cores.h"
#include "base/log.h"
#include "mirror/baseline.h"
#include "mirror/status.h"
#include "server/given_names.h"
#include "server/mirror_settings.h"
#include "server/stream_joins.h"
#include "source/remote.h"

namespace redomirror::server {
namespace {

using namespace std::chrono_literals;

// A transaction gets this long to end before a shutdown rolls it back.
constexpr Duration stop_patience = 3s;
constexpr Duration between_interrupts = 200ms;
constexpr std::uint64_t checkpoints_per_quota = 4;

mirror::Settings engine_settings(const MirrorConfig& config) {
  mirror::Settings settings{config.apply, config.delay, config.baseline, config.start_scn,
                            config.transaction_memory};
  settings.apply.threads = usable_cores();
  settings.apply.lanes.connections = config.connections;
  return settings;
}

}  // namespace

monitor::MirrorStatus resting_status(const MirrorConfig& config, monitor::MirrorStatus last_known) {
  last_known.name = config.name;
  last_known.agent = config.agent;
  last_known.connections = config.connections;
  last_known.target = make_target(config.target, config.target_options)->description();
  last_known.delay_ms = std::chrono::floor<std::chrono::milliseconds>(config.delay).count();
  return last_known;
}

Mirror::Mirror(const MirrorConfig& config, const Path& folder, Source source,
               monitor::MirrorStatus last_known)
    : config_(config),
      source_(std::move(source)),
      last_known_(resting_status(config, std::move(last_known))),
      reader_(source::remote_reader([this](std::string_view request) { return ask_source(request); })),
      engine_(config.name, engine_parts(folder)),
      subscription_(source_.journal.subscribe([this] { doorbell_.ring(); })) {}

mirror::Engine::Parts Mirror::engine_parts(const Path& folder) {
  mirror::Engine::Parts parts{
      real_disk(),
      real_clock(),
      source_.journal,
      source_.arrivals,
      folder,
      source_.store,
      [this, folder] { return engine_settings(with_saved_settings(config_, folder)); },
      [this] {
        password_tried_ = 0;  // In case the file cannot be read.
        password_tried_ = std::hash<std::string>()(target_password(config_));
        return make_target_of(config_);
      },
      *reader_,
      source_.read_limits};
  parts.checkpoint_bytes = std::min(parts.checkpoint_bytes, source_.journal_quota / checkpoints_per_quota);
  parts.fetch_again = source_.fetch_again;
  parts.journal_freed = source_.journal_freed;
  parts.join_journal = [this, folder] { join_trimmed_journal(folder, source_.journal); };
  parts.on_baseline_read = [this, folder](snapshots::Snapshot& baseline) {
    SnapshotJoin join(source_.feed_folder, [this] { engine_.check_halt(); });
    join.start_at_mirror(folder);
    join.attach_to(baseline);
  };
  parts.wake = [this] { doorbell_.ring(); };
  return parts;
}

// On a thread of its own, so that a silent agent cannot keep the engine from a command.
std::string Mirror::ask_source(std::string_view request) {
  engine_.check_halt();
  const std::stop_source stop;
  auto answer = std::async(std::launch::async, [&] { return source_.ask_source(request, stop.get_token()); });
  while (answer.wait_for(between_interrupts) != std::future_status::ready) {
    if (engine_.is_halting()) stop.request_stop();
  }
  return answer.get();
}

void Mirror::start() {
  const std::lock_guard lock(thread_mutex_);
  if (thread_.valid()) return;
  thread_ = std::async(std::launch::async, [this] {
    while (!engine_.is_ending()) {
      if (const Duration nap = engine_.step(); nap > Duration()) doorbell_.wait(nap);
    }
    engine_.finish();
  });
}

void Mirror::ask_to_stop() {
  engine_.end();
  doorbell_.ring();
}

void Mirror::stop() {
  ask_to_stop();
  const std::lock_guard lock(thread_mutex_);
  if (!thread_.valid()) return engine_.finish();
  for (Duration patience = stop_patience; thread_.wait_for(patience) != std::future_status::ready;
       patience = between_interrupts)
    engine_.interrupt();
}

void Mirror::change_settings(const std::function<nlohmann::json()>& change) {
  const std::lock_guard lock(settings_mutex_);
  if (!is_promoted()) save_mirror_settings(real_disk(), folder(), change());
  engine_.ask(mirror::Reconfigure());
}

void Mirror::require_comparable() const {
  const std::string place = "mirror " + config_.name;
  const mirror::View view = engine_.summary();
  if (view.state == mirror::State::paused)
    throw Error(place, "it is paused", "continue it with `redomirror resume`");
  if (has_taken_over(view.state))
    throw Error(place, "it was promoted, and no longer follows the source",
                "verify the reverse mirror instead");
  if (view.load.stage != mirror::LoadProgress::Stage::none ||
      view.apply.origin == Origin::unfinished_baseline)
    throw Error(place, "its baseline is not finished",
                "wait for that; `redomirror status` shows how far it is");
}

// A refused login stops a mirror, since more tries would lock the account. A new password is worth one.
void Mirror::retry_with_new_password() {
  try {
    const std::size_t password = std::hash<std::string>()(target_password(config_));
    if (password_tried_.exchange(password) == password) return;
    log_info(fmt::format("mirror {}: its password file has changed, so it tries again", config_.name));
    engine_.ask(mirror::Resume());
  } catch (const Error& error) {
    log_debug(error.what());
  }
}

void Mirror::tick() {
  const ApplySummary now = engine_.summary().apply;
  if (!config_.password_file.empty() && engine_.state() == mirror::State::stopped) retry_with_new_password();
  const ApplyOptions& apply = config_.apply;
  const bool names_tables = !apply.owners.empty() || !apply.tables.empty() || !apply.text_rules.empty();
  const std::optional<Error> unused =
      is_promoted() || !names_tables ? std::nullopt : unused_settings_of(config_, status().tables);
  const std::lock_guard lock(rate_mutex_);
  setting_alarms_.set(monitor::alarm_kind::setting_unused, unused);
  transaction_rate_.sample(now.transactions, real_clock().steady());
  row_rate_.sample(now.rows.total(), real_clock().steady());
}

monitor::MirrorStatus Mirror::status() const {
  monitor::MirrorStatus status = mirror::status_of(engine_, last_known_);
  const std::lock_guard lock(rate_mutex_);
  status.transactions.per_second =
      transaction_rate_.per_second(status.transactions.total, real_clock().steady());
  status.rows.per_second = row_rate_.per_second(status.rows.total, real_clock().steady());
  std::ranges::copy(setting_alarms_.active(), std::back_inserter(status.alarms));
  return status;
}

std::optional<Error> unused_settings_of(const MirrorConfig& config,
                                        const std::vector<monitor::TableStatus>& tables) {
  std::vector<TargetName> names;
  names.reserve(tables.size());
  for (const monitor::TableStatus& table : tables) names.push_back({table.owner, table.name});
  return unused_settings(config.apply, names, oracle_kind().takes(config.target));
}

}  // namespace redomirror::server
