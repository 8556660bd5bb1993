#include "link/protocol/receiver.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "journal/reader.h"
#include "link/protocol/window.h"

namespace redomirror::link {

Receiver::Receiver(Network& network, Clock& clock, journal::Journal& journal, ReceiverOptions options,
                   std::uint64_t instance)
    : Session(network, clock, options.timing, options.log),
      journal_(journal),
      options_(std::move(options)),
      session_(instance) {}

std::string Receiver::objection(const Hello& hello) const {
  if (hello.oldest > newest_version || hello.newest < oldest_version) {
    return fmt::format(
        "the agent speaks link versions {} to {} and the server {} to {}; upgrade the older one",
        hello.oldest, hello.newest, oldest_version, newest_version);
  }
  if (!refusal_.empty()) return refusal_;
  const Greeting& agent = hello.greeting;
  if (options_.admit) {
    if (auto reason = options_.admit(agent)) return std::move(*reason);
  }
  if (hello.instance == agent_instance_ && channels().size() >= std::size_t{2} * max_channels) {
    return "the agent has too many channels open";
  }
  return {};
}

std::pair<Fit, std::string> Receiver::misfit(const Hello& hello) const {
  const Greeting& agent = hello.greeting;
  const journal::JournalStats ours = journal_.stats();
  if (ours.stream != 0 && agent.stream != 0 && agent.stream != ours.stream) {
    return {
        agent.first == 1 ? Fit::new_stream : Fit::unusable,
        fmt::format("the agent sends stream {:016x} but the server holds stream {:016x}: the agent's state "
                    "folder is new, or two agents share a name",
                    agent.stream, ours.stream)};
  }
  if (agent.probe) return {};
  // The last batch of an agent that is already sending may have been overtaken since its greeting.
  if (agent.last < ours.appended && hello.instance != agent_instance_) {
    return {Fit::unusable, fmt::format("the server has batch {} but the agent has written only {}: the "
                                       "agent's state folder is an old copy",
                                       ours.appended, agent.last)};
  }
  if (agent.first > ours.appended + 1) {
    return {Fit::unusable, fmt::format("the server needs batch {} but the agent's oldest is {}: the server's "
                                       "state folder is new or an old copy",
                                       ours.appended + 1, agent.first)};
  }
  return {};
}

void Receiver::judge(const Hello& hello, Welcome& welcome) const {
  welcome.refusal = objection(hello);
  if (!welcome.refusal.empty()) return;
  const auto [fit, problem] = misfit(hello);
  const bool is_taken = fit != Fit::continues && !channels().empty();
  const Advice advice = options_.advise && !is_taken ? options_.advise(hello.greeting, fit) : Advice();
  welcome.takes_new_stream = advice.takes_new_stream;
  welcome.wants_new_stream = advice.takes_new_stream && fit == Fit::unusable;
  if (fit != Fit::continues)
    welcome.refusal = problem + "; " + (advice.remedy.empty() ? rejoin_remedy : advice.remedy);
}

// The agent compares it with its own, so that two cuts of one stream are never joined.
std::optional<journal::Batch> Receiver::newest_intact_batch() const {
  constexpr journal::BatchNumber most_tried = 64;
  const journal::JournalStats ours = journal_.stats();
  for (journal::BatchNumber back = 0; back < most_tried && ours.first + back <= ours.appended; ++back) {
    try {
      return back == 0 ? journal_.last_batch() : journal::Reader(journal_, ours.appended - back).next();
    } catch (const Error&) {
      // The agent is needed all the more, to fetch it again.
    }
  }
  return std::nullopt;
}

Welcome Receiver::greet(const Hello& hello) {
  Welcome welcome;
  welcome.version = std::min(hello.newest, newest_version);
  judge(hello, welcome);
  welcome.refusal.resize(std::min(welcome.refusal.size(), max_control_bytes / 2));
  if (!hello.greeting.probe && !welcome.refusal.empty()) {
    if (channels().empty()) report("the agent is refused: " + welcome.refusal, true);
  } else if (!hello.greeting.probe && hello.instance != agent_instance_) {
    hang_up("another run of the agent has connected");
    start_session();
    agent_instance_ = hello.instance;
    agent_stream_ = hello.greeting.stream;
    agent_durable_ = hello.greeting.last;
  }
  const journal::JournalStats ours = journal_.stats();
  welcome.session = session_;
  welcome.stream = ours.stream;
  welcome.durable = ours.durable;
  if (const auto newest = newest_intact_batch()) {
    welcome.newest = newest->number();
    welcome.newest_checksum = newest->checksum();
  }
  welcome.window_bytes = options_.window_bytes;
  welcome.takes_packed_batches = true;
  welcome.wall_us = to_microseconds(clock().wall());
  return welcome;
}

void Receiver::start_session() {
  ++session_;
  agent_instance_.reset();
  marks_ = {};
  if (options_.on_session) options_.on_session();
  held_.clear();
  held_bytes_ = 0;
}

void Receiver::refuse(const std::string& reason) {
  refusal_ = reason;
  if (reason.empty()) return;
  hang_up(reason, true);
  start_session();
}

void Receiver::stop() {
  hang_up("the server was stopped");
  start_session();
}

void Receiver::take_batch(ConnectionId /*channel*/, std::string bytes) {
  std::optional<journal::Batch> batch = journal::Batch::parse(std::move(bytes));
  if (!batch) throw ProtocolError("a batch is damaged, or of a newer format");
  if (batch->stream() != agent_stream_) throw ProtocolError("a batch is of another stream");
  const journal::BatchNumber number = batch->number();
  agent_durable_ = std::max(agent_durable_, number);
  if (number <= journal_.stats().appended || held_.contains(number)) return;
  if (held_bytes_ > options_.window_bytes + journal::max_batch_bytes) {
    throw ProtocolError("the agent has overrun its window");
  }
  held_bytes_ += window_cost(*batch);
  held_.emplace(number, std::move(*batch));
  store_held();
}

void Receiver::store_held() {
  while (!held_.empty() && held_.begin()->first == journal_.stats().appended + 1 && journal_.has_room()) {
    journal::Batch batch = std::move(held_.extract(held_.begin()).mapped());
    held_bytes_ -= window_cost(batch);
    journal_.append(std::move(batch));
  }
}

void Receiver::take_progress(const Heartbeat& heartbeat) {
  agent_durable_ = std::max(agent_durable_, heartbeat.durable);
  if (const auto marks = marks_.translate(heartbeat, clock().steady()); marks && options_.on_marks)
    options_.on_marks(*marks);
}

void Receiver::fill_progress(Heartbeat& heartbeat) const {
  heartbeat.durable = announced_;
  heartbeat.full = full_;
}

SteadyTime Receiver::poll() {
  store_held();
  const journal::JournalStats ours = journal_.stats();
  if (ours.durable != announced_ || ours.full != full_) {
    announced_ = ours.durable;
    full_ = ours.full;
    announce_progress();
  }
  return pump();
}

LinkStats Receiver::stats() const {
  LinkStats stats = Session::stats();
  const journal::JournalStats ours = journal_.stats();
  stats.agent_durable = std::max(agent_durable_, ours.durable);
  stats.acknowledged = ours.durable;
  stats.bytes_in_flight = held_bytes_ + ours.unsynced_bytes;
  if (stats.channels > 0 && ours.full) stats.holdup = Holdup::server_full;
  return stats;
}

}  // namespace redomirror::link
