#include "tests/crash/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "tests/crash/operator.h"

namespace redomirror::crash {
namespace {

constexpr std::uint64_t schedules_per_history = 25;
constexpr std::uint64_t stormy_steps = 700;
constexpr std::uint64_t steps_between_looks = 50;
constexpr std::uint64_t most_calm_steps = 50'000;

class Schedule {
 public:
  Schedule(std::uint64_t number, History& history, Tally& tally, const Schedules::SyncFilter& keeps_sync,
           Flaw flaw)
      : world_(number, history, tally, flaw),
        fault_odds_(roll(dice_, 8, 80)),
        sync_odds_(roll(dice_, 1, 8)),
        meddling_odds_(roll(dice_, 15, 120)) {
    agent_.disk().on_sync(keeps_sync);
    server_.disk().on_sync(keeps_sync);
  }
  ~Schedule() {
    agent_.disk().revive();
    server_.disk().revive();
  }

  void run() {
    // So that a baseline has rows to read.
    if (server_.settings().baseline) world_.write_up_to(roll(dice_, 0, world_.history.record_count() / 2));
    for (; steps_ < stormy_steps && !operator_.has_promoted(); step()) {
      const std::size_t due = world_.history.record_count() * (steps_ + 100) / stormy_steps;
      if (one_in(dice_, 10)) world_.write_up_to(due);
      if (server_.target().take_uneven()) operator_.meet_uneven_target();
      if (operator_.has_promoted()) break;
      if (one_in(dice_, fault_odds_)) cause_fault();
      if (one_in(dice_, meddling_odds_)) operator_.meddle();
      if (one_in(dice_, 25)) relent();
      if (one_in(dice_, 100)) mend();
    }
    if (operator_.has_promoted()) return;
    world_.write_up_to(world_.history.record_count());
    for (relent(); steps_ % steps_between_looks != 0 || !mend(); step()) {
      // A change of the filter at the last SCN needs a later one, which a real source always reaches.
      if (steps_ == most_calm_steps / 2) world_.logs.idle_scns = 2;
      // The exclusion of a table that a skip has spoilt cannot reach a server whose journal is full.
      if (steps_ == most_calm_steps / 4 && operator_.has_skipped()) server_.raise_quota();
      if (steps_ < most_calm_steps) continue;
      throw Violation{fmt::format("stuck after the faults have ended: {}; {}; {}", describe_mirror(),
                                  agent_.describe(), server_.describe())};
    }
  }

  std::uint64_t steps() const { return steps_; }

 private:
  Machine& either() { return one_in(dice_, 2) ? static_cast<Machine&>(agent_) : server_; }
  Duration up_to_ms(std::uint64_t most) { return std::chrono::milliseconds(roll(dice_, 0, most)); }

  // Whether nothing needs mending.
  bool mend() {
    const std::optional<monitor::MirrorStatus> status = server_.status();
    if (!status) return false;
    operator_.check(*status);
    if (world_.logs.written == world_.history.record_count() && !world_.source_is_down &&
        operator_.is_all_well(*status))
      return true;
    operator_.mend(*status);
    return false;
  }

  std::string describe_mirror() const {
    const monitor::MirrorStatus status = server_.status().value_or(monitor::MirrorStatus());
    std::string text = fmt::format("it is {} at SCN {} of {}", status.state, status.applied.scn,
                                   world_.history.last_commit_scn());
    for (const monitor::TableStatus& table : status.tables)
      text += fmt::format(", {} {} {}", table.name, table.state, table.reason);
    for (const monitor::Alarm& alarm : status.alarms)
      text += fmt::format(", {}: {}", alarm.where, alarm.problem);
    return text + ", " + status.load_progress;
  }

  void step() {
    ++steps_;
    if (one_in(dice_, 4)) server_.work();
    if (one_in(dice_, 2 * sync_odds_)) server_.sync();
    if (one_in(dice_, 10)) server_.trim();
    step_all_but_server();
    if (is_traced_) trace();
  }

  void trace() {
    std::string events;
    for (const auto& [what, times] : world_.tally) {
      if (std::exchange(traced_[what], times) != times && what != "tables compared") events += what + "; ";
    }
    const std::string state = describe_mirror();
    if (std::exchange(traced_state_, state) != state || !events.empty())
      std::cout << "step " << steps_ << ": " << events << state << '\n' << std::flush;
  }

  void step_all_but_server() {
    world_.clock.advance(up_to_ms(40));
    if (one_in(dice_, 4)) agent_.work();
    if (one_in(dice_, 2 * sync_odds_)) agent_.sync();
    if (one_in(dice_, 10)) agent_.trim();
    if (one_in(dice_, 60)) world_.switch_log();
    agent_.send_marks();
    world_.network.step();
  }

  void cause_fault() {
    switch (roll(dice_, 0, 11)) {
      case 0: return either().kill();
      case 1:
      case 2: return crash_soon(either());
      case 3: return one_in(dice_, 4) ? either().disk().fail_next_sync() : fill(either().disk());
      case 4:
        return server_.target().spoil_next_commit(static_cast<WatchedTarget::Mishap>(roll(dice_, 1, 4)));
      case 5: return one_in(dice_, 2) ? either().stop_cleanly() : agent_.change_link_settings();
      case 6:
        return one_in(dice_, 3) ? world_.network.set_reachable(false)
                                : world_.network.set_delay(up_to_ms(100));
      case 7: world_.source_is_down = one_in(dice_, 2); return server_.interrupt();
      case 8: return disturb_time();
      default: return disturb_channel();
    }
  }

  void crash_soon(Machine& machine) { machine.disk().crash_after(roll(dice_, 0, 15)); }
  void fill(test::FaultyDisk& disk) { disk.set_capacity(disk.used_bytes() + roll(dice_, 0, 2000)); }

  void disturb_time() {
    if (one_in(dice_, 4)) {
      ++world_.tally["clocks set"];
      world_.keeps_time = false;
      const Duration step = up_to_ms(120'000) - std::chrono::minutes(1);
      world_.source_clock.skew += step;
      world_.set_back += std::max(Duration(), -step);
    } else if (one_in(dice_, 2)) {
      ++world_.tally["outages of both hosts"];
      if (!world_.has_marks) world_.keeps_time = false;  // It holds up the first round trip.
      world_.write_up_to(world_.logs.written + roll(dice_, 0, 30));
      world_.clock.advance(up_to_ms(20'000));
    }
  }

  void disturb_channel() {
    const std::vector<link::ConnectionId> channels = world_.network.connections();
    if (channels.empty()) return;
    const link::ConnectionId channel = channels[dice_() % channels.size()];
    const bool cuts = one_in(dice_, 2);
    ++world_.tally[cuts ? "channels cut" : "channels stalled"];
    if (cuts) return world_.network.cut(channel);
    const Duration stall = up_to_ms(one_in(dice_, 4) ? 10'000 : 500);
    if (stall > std::chrono::milliseconds(500)) world_.keeps_time = false;
    world_.network.stall(channel, stall);
  }

  void relent() {
    agent_.disk().set_capacity();
    server_.disk().set_capacity();
    world_.network.set_reachable(true);
    world_.source_is_down = false;
  }

  World world_;
  Dice& dice_ = world_.dice;
  ServerMachine server_{world_, [this] { step_all_but_server(); }};
  AgentMachine agent_{world_, server_};
  Operator operator_{world_, agent_, server_};
  std::uint64_t fault_odds_;
  std::uint64_t sync_odds_;
  std::uint64_t meddling_odds_;
  std::uint64_t steps_ = 0;
  const bool is_traced_ = std::getenv("REDOMIRROR_TRACE") != nullptr;
  Tally traced_;
  std::string traced_state_;
};

}  // namespace

std::string Schedules::run(std::uint64_t number) {
  const std::uint64_t seed = 1 + number / schedules_per_history;
  if (!history_ || history_->seed() != seed) history_.emplace(seed, fetches_, has_rules_);
  Schedule schedule(number, *history_, tally_, keeps_sync_, flaw_);
  try {
    schedule.run();
    tally_["steps"] += schedule.steps();
    return {};
  } catch (const Violation& violation) {
    return fmt::format("step {}: {}", schedule.steps(), violation.what);
  } catch (const std::exception& error) {
    return fmt::format("step {}: {}", schedule.steps(), error.what());
  }
}

}  // namespace redomirror::crash
