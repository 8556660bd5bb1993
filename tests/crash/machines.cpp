#include "tests/crash/machines.h"

#include <fmt/format.h>
#include "base/log.h"
#include "mirror/status.h"
#include "monitor/lag_meter.h"
#include "tests/crash/rules.h"

#include <cerrno>
#include <utility>

namespace redomirror::crash {
namespace {

using std::chrono::milliseconds;

constexpr const char* mirror_name = "bank";
constexpr const char* link_secret = "0123456789abcdef0123456789abcdef";
constexpr link::Timing brisk{
    .silence = milliseconds(3000), .handshake = milliseconds(1000), .longest_retry = milliseconds(500)};
constexpr std::uint64_t plenty_of_bytes = std::uint64_t{1} << 30;

// Often so little that it binds.
std::uint64_t some_bytes(Dice& dice, std::uint64_t least, std::uint64_t most) {
  return one_in(dice, 3) ? plenty_of_bytes : roll(dice, least, most);
}

}  // namespace

Machine::Machine(World& world, test::FakeNetwork::Host& host, std::string name)
    : world_(world),
      host_(host),
      name_(std::move(name)),
      journal_options_{some_bytes(world.dice, 4'000, 60'000), roll(world.dice, 1'000, 20'000)},
      checkpoint_interval_(milliseconds(roll(world.dice, 50, 3000))),
      keep_journal_(milliseconds(one_in(world.dice, 3) ? 0 : roll(world.dice, 1'000, 30'000))) {}

void Machine::work() {
  attempt([this] { step_core(); }, true);
}

void Machine::sync() {
  attempt([this] { journal_->sync(); }, false);
}

void Machine::trim() {
  attempt([this] { journal_->trim(last_unneeded(), world_.clock.wall() - keep_journal_); }, false);
}

void Machine::stop_cleanly() {
  attempt([this] { checkpoint_core(); }, true);
  sync();
  go_down(false);
}

void Machine::raise_quota() {
  journal_options_.quota_bytes = plenty_of_bytes;
  stop_cleanly();
}

void Machine::kill() {
  const bool power_cut = !one_in(world_.dice, 3);
  if (journal_) ++world_.tally[name_ + (power_cut ? " power cuts" : " kills")];
  go_down(power_cut);
}

void Machine::replace_folder(bool by_nothing) {
  go_down(false);
  disk_.replace_files(by_nothing ? test::FaultyDisk::Files() : backup_);
  take_back_promises();
}

std::string Machine::describe() const {
  if (!journal_) return "the " + name_ + " is down";
  const journal::JournalStats stats = journal_->stats();
  return fmt::format("the {} holds batches {} to {} in {} of {} bytes, and needs none up to {}", name_,
                     stats.first, stats.appended, stats.bytes, quota(), last_unneeded());
}

void Machine::go_down(bool power_cut) {
  log_debug(describe() + (power_cut ? "; its power is cut" : "; it ends"));
  world_.has_marks = false;
  disk_.crash_now();
  host_.detach(power_cut);
  discard_core();
  discard_link();
  if (journal_) promise(journal_->stats().durable);
  journal_.reset();
  if (power_cut) {
    disk_.cut_power(world_.dice);
  } else {
    disk_.revive();
  }
  back_at_ = world_.clock.steady() + milliseconds(roll(world_.dice, 0, 300));
  if (one_in(world_.dice, 5)) disk_.crash_after(roll(world_.dice, 0, 6));  // During the recovery.
}

void Machine::start() {
  journal_.emplace(disk_, name_ + "/journal", journal_options_);
  if (const journal::BatchNumber found = journal_->stats().durable; found < promised_) {
    throw Violation{
        fmt::format("the {} came back with batch {}, but {} was durable", name_, found, promised_)};
  }
  start_link();
}

// Only the faults that the schedule causes are put up with, and in the way that the product's threads do.
void Machine::attempt(const std::function<void()>& action, bool in_core) {
  if (world_.clock.steady() < back_at_) return;
  const auto recover = [&] {
    disk_.revive();  // A destructor cannot be made to crash.
    if (in_core) discard_core();
  };
  try {
    if (!journal_) start();
    if (journal_->stats().full) ++world_.tally[name_ + " steps with a full journal"];
    action();
  } catch (const test::Crash&) {
    kill();
  } catch (const IoError& error) {
    if (!error.disk_full() && error.code() != EIO) throw;
    ++world_.tally[name_ + (error.disk_full() ? " writes to a full disk" : " failed syncs")];
    recover();
  } catch (const TargetError& error) {
    if (error.recovery() != Recovery::reconnect) throw;
    recover();
  }
}

AgentMachine::AgentMachine(World& world, Machine& server)
    : Machine(world, world.network.add_client(), "agent"),
      server_(server),
      asks_source_(one_in(world.dice, 2)) {
  world.logs.are_online = !one_in(world.dice, 4);
  if (one_in(world.dice, 2))
    world.source_clock.skew = std::chrono::minutes(roll(world.dice, 0, 240)) - std::chrono::hours(2);
  // Until the agent has confirmed the source's clock, the server takes its own if that is later.
  world.keeps_time = world.source_clock.skew >= Duration();
  if (one_in(world.dice, 3)) world.filter.include = {"BANK.*"};
  world.filter.fetches = world.history.fetches();
  config_.name = mirror_name;
  config_.state_dir = "agent";
  config_.source.dictionary = world.first_dictionary();
  if (const auto method = roll(world.dice, 0, 3); method <= 2)
    config_.link.compression = static_cast<journal::Compression>(method);
}

// The link needs the stream, which the core gives to a new journal.
void AgentMachine::start_link() {
  if (!timeline_) timeline_.emplace(world().source_clock, journal());
  if (sender_ || journal().stats().stream == 0) return;
  link::SenderOptions options{.name = mirror_name, .secret = link_secret, .timing = brisk};
  options.on_acknowledged = [this](journal::BatchNumber number) { server_.acknowledged(number); };
  host().attach(sender_.emplace(host(), world().source_clock, journal(), std::move(options), world().dice()));
  if (!config_.link.compression) sender_->compress_if_slow();
  change_link_settings();
}

void AgentMachine::discard_link() {
  sender_.reset();
  timeline_.reset();
  world().source_clock.uptime = std::chrono::minutes(roll(world().dice, 0, 100));
}

void AgentMachine::send_marks() {
  if (!sender_ || world().clock.steady() < marks_at_) return;
  marks_at_ = world().clock.steady() + milliseconds(250);
  attempt(
      [&] {
        const SteadyTime now = world().source_clock.steady();
        if (asks_source_ && !world().source_is_down) timeline_->note_answer({now, world().source_scn()});
        if (world().flaw == Flaw::archives_taken_for_live_logs) timeline_->note_live_end(now, {}, {});
        sender_->set_marks(timeline_->marks(sender_->acknowledged()));
      },
      false);
}

void AgentMachine::change_link_settings() {
  if (!sender_) return;
  sender_->set_channels(static_cast<unsigned>(roll(world().dice, 1, 4)));
  sender_->set_bandwidth_limit(one_in(world().dice, 4) ? roll(world().dice, 10'000, 100'000) : 0);
}

void AgentMachine::start_core() {
  const auto open_source = [this](const FollowOptions& options) {
    return world().history.open(options.position, world().logs, world().dice);
  };
  config_.filter = world().filter;
  core_.emplace(config_,
                agent::Core::Parts{
                    disk(),
                    world().source_clock,
                    journal(),
                    open_source,
                    world().dice() | 1,
                    checkpoint_interval(),
                    {},
                    &*timeline_,
                    world().filter.fetches ? std::make_shared<SourceConnection>(world(), [] {}) : nullptr});
  may_lack_schema_ = true;
  read_schemas_.reset();
  start_link();
}

void AgentMachine::step_core() {
  if (!core_) start_core();
  try {
    if (core_->step() == agent::Core::Step::idle) core_->announce_while_idle();
  } catch (const Error& fault) {
    if (!fault.problem().ends_with("have to be fetched: it is down")) throw;
    ++world().tally["fetches put off"];
    timeline_->note_unread_redo(true);
    return discard_core();
  }
  if (world().flaw != Flaw::added_schema_ignored) add_schemas();
}

// As SchemaAdder does, but for its thread. The dictionary has been exported anew, or else is rolled forward.
void AgentMachine::add_schemas() {
  if (read_schemas_ && core_->add_schemas(*read_schemas_->dictionary, read_schemas_->as_of)) {
    read_schemas_.reset();
    ++world().tally["schemas added"];
  }
  if (config_.filter.include.size() < 2 || !core_->has_adopted_filter() ||
      !std::exchange(may_lack_schema_, false))
    return;
  const agent::SchemaNeeds needs(config_, core_->catalog(), core_->captured(), core_->reading());
  if (needs.lacking.empty()) return;
  agent::Config exported = config_;
  exported.source.dictionary = world().history.later_dictionary();
  exported.source.archive_dirs = {world().history.archive_dir()};
  core_->catalog().expect_schemas();
  read_schemas_ = agent::read_added_schemas(exported, needs, true);
}

void AgentMachine::checkpoint_core() {
  if (core_) core_->checkpoint();
}

void AgentMachine::take_filter() {
  config_.filter = world().filter;
  if (core_) core_->reconsider_filter();
  may_lack_schema_ = true;
  read_schemas_.reset();
}

std::string AgentMachine::refusal() const {
  if (!sender_) return {};
  const link::LinkStats stats = sender_->stats();
  return stats.refused ? stats.problem : "";
}

ServerMachine::ServerMachine(World& world, std::function<void()> meanwhile)
    : Machine(world, world.network.server(), "server"),
      meanwhile_(std::move(meanwhile)),
      target_(world),
      source_(world,
              [this] {
                World& around = this->world();
                around.write_up_to(around.logs.written + roll(around.dice, 0, 12));
                if (one_in(around.dice, 12)) around.oldest_undo = around.source_scn();
              }),
      lag_check_(world) {
  settings_.baseline = one_in(world.dice, 2) || world.history.fetches();
  if (!settings_.baseline && one_in(world.dice, 4))
    settings_.delay = milliseconds(roll(world.dice, 300, 3000));
  settings_.transaction_memory = some_bytes(world.dice, 500, 20'000);
  settings_.apply.on_conflict = ConflictPolicy::skip;  // For what follows a skipped transaction.
  settings_.apply.group.bytes = some_bytes(world.dice, 2'000, 50'000);
  settings_.apply.group.first_rows = roll(world.dice, 10, 200);
  settings_.apply.idle_save_interval = milliseconds(roll(world.dice, 500, 3000));
  if (world.history.has_rules()) settings_.apply.tables = bank_rules(world.dice);
}

void ServerMachine::start_link() {
  arrivals_.emplace(disk(), world().clock, journal(), "server");
  link::ReceiverOptions options{mirror_name, link_secret, some_bytes(world().dice, 1'000, 30'000), brisk};
  options.on_marks = [this](const link::SourceMarks& marks) {
    arrivals_->take(marks);
    world().has_marks = true;
    lag_check_.note(marks, receiver_->stats().agent_durable);
  };
  options.on_session = [this] { arrivals_->forget_early_marks(); };
  receiver_.emplace(host(), world().clock, journal(), options, world().dice());
  listener_.emplace(host(), world().clock, brisk, nullptr).add(*receiver_);
  host().attach(*listener_);
}

void ServerMachine::start_core() {
  if (engine_) return;
  if (world().has_lanes) {
    Dice& dice = world().lane_dice;
    settings_.apply.lanes = {.connections = one_in(dice, 3) ? roll(dice, 1, 3) : 4,
                             .fewest_rows = roll(dice, 1, 20),
                             .take_turns = true};
  }
  mirror::Engine::Parts parts{disk(),
                              world().clock,
                              journal(),
                              *arrivals_,
                              "server/mirror",
                              {disk(), "server/snapshots"},
                              [this] { return settings_; },
                              [this] { return target_.connection(); },
                              source_,
                              {.parallel = 1},
                              checkpoint_interval(),
                              quota() / 4};
  parts.await = [this](const std::future<std::string>&) { await_engine(); };
  engine_.emplace(mirror_name, std::move(parts));
}

void ServerMachine::step_core() {
  start_core();
  engine_->step();
  const monitor::MirrorStatus now = mirror::status_of(*engine_, {});
  target_.note_step(now.state == "retrying");
  target_.check(now);
  check_lag(now);
  arrivals_->save(engine_->first_needed());
}

void ServerMachine::check_lag(monitor::MirrorStatus status) {
  monitor::FeedStatus feed;
  arrivals_->describe(feed);
  feed.link.connected = receiver_->stats().channels > 0;
  monitor::measure_lag(feed, status, 0);
  if (!target_.is_tampered_with()) lag_check_.check(status, journal());
}

void ServerMachine::await_engine() {
  constexpr int most_awaits = 5'000;
  if (++awaits_ > most_awaits) throw Violation{"a command is never answered"};
  step_core();
  try {
    journal().sync();
    journal().trim(last_unneeded(), world().clock.wall() - keep_journal());
  } catch (const IoError&) {
    disk().set_capacity();
  }
  meanwhile_();
}

void ServerMachine::with_engine(const std::function<void(mirror::Engine&)>& action) {
  awaits_ = 0;
  attempt(
      [&] {
        start_core();
        action(*engine_);
      },
      true);
}

std::optional<monitor::MirrorStatus> ServerMachine::status() const {
  return engine_ ? std::optional(mirror::status_of(*engine_, {})) : std::nullopt;
}

void ServerMachine::interrupt() {
  if (engine_) engine_->interrupt();
}

void ServerMachine::refuse_agent(const std::string& reason) {
  if (receiver_) receiver_->refuse(reason);
  if (!reason.empty()) journal().sync();
}

// As Feed::rejoin() does.
void ServerMachine::rejoin() {
  go_down(false);
  test::FaultyDisk::Files files = disk().files();
  std::erase_if(files, [](const auto& file) {
    return file.first.starts_with("server/journal/") || file.first == "server/mirror/checkpoint";
  });
  disk().replace_files(files);
  take_back_promises();
}

void ServerMachine::checkpoint_core() {
  if (!engine_) return;
  engine_->finish();
  arrivals_->save(engine_->first_needed(), true);
}

void ServerMachine::discard_link() {
  listener_.reset();
  receiver_.reset();
  arrivals_.reset();
}

}  // namespace redomirror::crash
