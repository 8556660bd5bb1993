#include "control/service.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <future>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <thread>
#include <utility>

#include "base/confidential.h"
#include "base/heap.h"
#include "base/log.h"
#include "base/warn_once.h"
#include "config/units.h"
#include "control/socket.h"
#include "control/state_file.h"
#include "control/turn.h"
#include "monitor/status_json.h"

namespace redomirror::control {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_interval = 1s;
constexpr Duration longest_stop = 15s;
constexpr Duration link_down_after = 10s;
constexpr Duration journal_full_after = 2s;
constexpr int status_patience_seconds = 30;

// Returns for how many ticks the copy will do, since one of thousands of tables takes a while to write.
std::size_t save_status_of(Service& service, const Path& state_dir) {
  constexpr std::size_t tables_a_tick = 1000;
  std::size_t tables = 0;
  try {
    const nlohmann::json status = service.call("status", nlohmann::json::object());
    if (status.contains("mirrors")) {
      for (const nlohmann::json& mirror : status["mirrors"]) tables += mirror.at("tables").size();
    }
    monitor::save_status(real_disk(), state_dir, status);
  } catch (const IoError& error) {
    log_debug(error.what());  // The journal on the same disk raises the alarm.
  }
  if (tables >= tables_a_tick) release_freed_memory();
  return 1 + tables / tables_a_tick;
}

const char* holdup_name(link::Holdup holdup) {
  switch (holdup) {
    case link::Holdup::disconnected: return "disconnected";
    case link::Holdup::server_full: return "server_full";
    case link::Holdup::window: return "window";
    case link::Holdup::bandwidth_limit: return "bandwidth_limit";
    case link::Holdup::network: return "network";
    default: return "none";
  }
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

double milliseconds_in(Duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

}  // namespace

int serve(const std::function<std::unique_ptr<Service>()>& make_service, const Path& state_dir) {
  real_disk().create_directories(state_dir);
  std::optional<Turn> turn(state_dir);
  sigset_t stop_signals{};
  sigemptyset(&stop_signals);
  for (const int number : {SIGTERM, SIGINT}) sigaddset(&stop_signals, number);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  // A closed terminal, pipe or connection and a file size limit are errors to handle, not reasons to die.
  for (const int number : {SIGPIPE, SIGHUP, SIGXFSZ}) static_cast<void>(std::signal(number, SIG_IGN));

  std::shared_mutex replacing;
  auto service = make_service();
  std::optional<ControlSocket> socket;
  const auto open_socket = [&] {
    try {
      socket.emplace(state_dir, [&](const std::string& name, const api::Json& params) {
        const std::shared_lock lock(replacing);
        if (!service) throw Error("", "the process is stopping", "see its log");
        return service->call(name, params);
      });
    } catch (const IoError& error) {
      if (!error.disk_full()) throw;  // Sending or applying the journal is what makes room.
      warn_once("control socket", error.what());
    }
  };
  {
    // A command that comes this early waits: the service would refuse it, or not know its own lag yet.
    const std::lock_guard lock(replacing);
    open_socket();
    turn.reset();
    service->start();
  }
  // The signal is awaited on a thread of its own, so that a tick that hangs cannot keep it from being heard.
  std::promise<void> signalled;
  const std::future<void> stopping = signalled.get_future();
  std::thread([stop_signals, signalled = std::move(signalled)]() mutable {
    for (int number = 0; sigwait(&stop_signals, &number) != 0;) continue;
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);
    log_info("the process is stopping");
    signalled.set_value();
    std::this_thread::sleep_for(longest_stop);
    // A library may wait for a silent peer in a call that nothing interrupts. All that we store survives a
    // kill.
    log_warning("stopped without waiting any longer for work that does not end; nothing is lost");
    ::_exit(1);
  }).detach();
  std::size_t ticks_to_save = 1;
  do {
    if (!socket) open_socket();
    service->tick();
    if (service->wants_restart()) {
      service->stop();
      const std::lock_guard lock(replacing);
      service.reset();
      service = make_service();
      service->start();
    }
    if (--ticks_to_save == 0) ticks_to_save = save_status_of(*service, state_dir);
  } while (stopping.wait_for(tick_interval) != std::future_status::ready);
  const bool sound = service->stop();
  save_status_of(*service, state_dir);
  log_info(sound ? "the process has stopped" : "stopped, with a fault that is not fixed");
  return sound ? 0 : 1;
}

nlohmann::json fetch_status(const Path& state_dir, bool& running) {
  auto live = call(state_dir, "status", nlohmann::json::object(), status_patience_seconds);
  running = live.has_value();
  nlohmann::json status = running ? std::move(*live) : monitor::load_status(real_disk(), state_dir);
  rewrite_strings(status, show_confidential);
  return status;
}

api::Json call_or_work_alone(const Path& state_dir, std::string_view method, const api::Json& params,
                             const std::function<api::Json()>& work) {
  if (auto answer = call(state_dir, method, params)) return std::move(*answer);
  const Turn turn(state_dir);
  auto answer = call(state_dir, method, params);
  return answer ? std::move(*answer) : work();
}

monitor::ProcessStatus process_status(const Path& state_dir, WallTime started) {
  monitor::ProcessStatus status{true, ::getpid(), monitor::unix_ms(started),
                                monitor::unix_ms(real_clock().wall()), 0};
  try {
    status.disk_free_bytes = real_disk().free_bytes(state_dir);
  } catch (const IoError& error) {
    log_debug(error.what());
  }
  return status;
}

monitor::JournalStatus journal_status(const journal::JournalStats& stats, std::uint64_t quota) {
  return {stats.first, stats.durable, stats.bytes, quota};
}

LinkWatch::LinkWatch(std::string subject, std::string full_remedy)
    : full_remedy_(std::move(full_remedy)), alarms_(std::move(subject), real_clock()) {}

void LinkWatch::tick(const link::LinkStats& link, const journal::Journal& journal) {
  namespace kind = monitor::alarm_kind;
  const SteadyTime now = real_clock().steady();
  bytes_.sample(link.bytes_sent + link.bytes_received, now);

  if (link.channels > 0) last_connected_ = now;
  if (link.channels == 0 && (link.refused || now - last_connected_ >= link_down_after)) {
    alarms_.raise(kind::link_down,
                  Error("", link.problem.empty() ? "the other side has not connected" : link.problem,
                        "run `redomirror check` on both sides"));
  } else if (link.channels > 0) {
    alarms_.clear(kind::link_down);
  }

  // The only problem of a link that is up is a batch that cannot be read for sending.
  if (link.channels > 0 && !link.problem.empty()) {
    alarms_.raise(kind::journal_damaged, Error("", first_line(link.problem), lost_state_remedy));
  } else if (link.channels > 0) {
    alarms_.clear(kind::journal_damaged);
  }

  // A journal that is at its quota but moving is only holding a fast writer back.
  const journal::JournalStats stats = journal.stats();
  if (std::exchange(appended_, stats.appended) != stats.appended || !stats.full) last_roomy_ = now;
  const std::string write_problem = journal.write_problem();
  if (write_problem.empty()) {
    alarms_.clear(kind::disk_failed);
  } else {
    alarms_.raise(kind::disk_failed, Error("", first_line(write_problem),
                                           "free space on that disk or fix it; writing goes on by itself"));
  }
  if (write_problem.empty() && now - last_roomy_ >= journal_full_after) {
    alarms_.raise(kind::journal_full,
                  Error("", "the journal is at its quota and takes no more; nothing is lost", full_remedy_));
  } else {
    alarms_.clear(kind::journal_full);
  }
}

monitor::LinkStatus LinkWatch::status(const link::LinkStats& link) const {
  monitor::LinkStatus status;
  status.connected = link.channels > 0;
  status.peer = link.peer_address;
  status.channels = link.channels;
  status.bytes.total = link.bytes_sent + link.bytes_received;
  status.bytes.per_second = bytes_.per_second(status.bytes.total, real_clock().steady());
  status.holdup = holdup_name(link.holdup);
  status.round_trip_ms = milliseconds_in(link.round_trip.value_or(Duration()));
  status.clock_skew_ms = milliseconds_in(link.clock_skew.value_or(Duration()));
  status.last_error = link.problem;
  return status;
}

}  // namespace redomirror::control
