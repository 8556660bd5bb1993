#include "link/protocol/sender.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "journal/record_header.h"
#include "link/protocol/window.h"

namespace redomirror::link {

Sender::Sender(Network& network, Clock& clock, journal::Journal& journal, SenderOptions options,
               std::uint64_t instance)
    : Session(network, clock, options.timing, options.log),
      journal_(journal),
      options_(std::move(options)),
      instance_(instance),
      retry_(options_.timing.first_retry, options_.timing.longest_retry) {
  set_channels(options_.channels);
  set_bandwidth_limit(options_.bytes_per_second);
}

void Sender::set_channels(unsigned count) { options_.channels = std::clamp(count, 1U, max_channels); }

void Sender::stop() {
  hang_up("the agent was stopped");
  for (const auto& [connection, dial] : dials_) network().close(connection);
  dials_.clear();
  dial_at_ = never;
}

void Sender::opened(ConnectionId connection, const ConnectionFacts& facts) {
  const auto dial = dials_.find(connection);
  if (dial == dials_.end()) return;
  const journal::JournalStats ours = journal_.stats();
  Hello hello;
  hello.name = options_.name;
  hello.instance = instance_;
  hello.greeting = {ours.stream, ours.first, ours.durable, options_.identity, false};
  dial->second.uses_second_secret = first_secret_denied_ && !options_.second_secret.empty();
  const std::string& secret = dial->second.uses_second_secret ? options_.second_secret : options_.secret;
  network().send(connection, dial->second.handshake.start(hello, secret, facts));
}

void Sender::received(ConnectionId connection, std::string_view bytes) {
  if (const auto dial = dials_.find(connection); dial != dials_.end()) {
    try {
      if (const auto welcome = dial->second.handshake.finish(bytes)) {
        take_welcome(connection, *welcome);
      }
    } catch (const WrongSecret& error) {
      first_secret_denied_ = !dial->second.uses_second_secret && !options_.second_secret.empty();
      fail_dial(connection, first_secret_denied_ ? "" : error.what(), true);
    } catch (const ProtocolError& error) {
      fail_dial(connection, not_our_server(error));
    }
  }
  feed(connection, bytes);
}

void Sender::closed(ConnectionId connection, const std::string& reason) {
  if (dials_.contains(connection)) {
    fail_dial(connection, reason);
  } else {
    drop_channel(connection, reason);
  }
}

// With no problem, there is nothing to report yet.
void Sender::fail_dial(ConnectionId connection, const std::string& problem, bool refusal) {
  dials_.erase(connection);
  network().close(connection);
  if (channels().empty() && !problem.empty()) report(problem, refusal);
  back_off();
}

void Sender::back_off() {
  const SteadyTime now = clock().steady();
  if (dial_at_ > now) return;  // Channels that fail together count once.
  dial_at_ = now + retry_.next();
}

void Sender::take_welcome(ConnectionId connection, const Welcome& welcome) {
  needs_new_stream_ = welcome.wants_new_stream;
  if (!welcome.refusal.empty()) {
    fail_dial(connection, "the server refuses this agent: " + welcome.refusal, true);
    return;
  }
  if (welcome.session != session_) {
    // The next greeting tells the server what is left.
    if (welcome.durable + 1 < journal_.stats().first)
      return fail_dial(connection, "the server wants a batch that was trimmed since our greeting");
    hang_up("the server has restarted");
    if (!agrees_with(welcome)) {
      const std::string problem = fmt::format(
          "batch {} differs between agent and server, so one state folder is an old copy or two "
          "agents share a name; {}",
          welcome.newest,
          welcome.takes_new_stream ? "the agent begins a new stream by itself" : rejoin_remedy);
      needs_new_stream_ = welcome.takes_new_stream;
      add_channel(connection, dials_.extract(connection).mapped().handshake.peer_address());
      hang_up(problem, true);
      return;
    }
    resume(welcome);
  }
  add_channel(connection, dials_.extract(connection).mapped().handshake.peer_address());
  acknowledge(welcome.durable);
}

bool Sender::agrees_with(const Welcome& welcome) const {
  if (welcome.newest < journal_.stats().first) return true;  // Trimmed, so it was acknowledged.
  try {
    const auto ours = journal::Reader(journal_, welcome.newest).next();
    return ours && ours->checksum() == welcome.newest_checksum;
  } catch (const Error&) {
    return true;  // Our copy is damaged, but need never be sent again.
  }
}

void Sender::resume(const Welcome& welcome) {
  session_ = welcome.session;
  window_bytes_ = welcome.window_bytes;
  server_takes_packed_ = welcome.takes_packed_batches;
  flights_.clear();
  stranded_.clear();
  bytes_in_flight_ = 0;
  reread_at_.reset();
  reader_.emplace(journal_, welcome.durable + 1);
  // Lower than before if the server's folder was restored from a backup.
  acknowledged_ = welcome.durable;
  if (options_.on_acknowledged) options_.on_acknowledged(acknowledged_);
}

void Sender::acknowledge(journal::BatchNumber number) {
  if (number <= acknowledged_) return;
  acknowledged_ = number;
  while (!flights_.empty() && flights_.begin()->first <= number) {
    const Flight& flight = flights_.begin()->second;
    bytes_in_flight_ -= window_cost(flight.batch);
    if (const auto channel = channels().find(flight.channel); channel != channels().end()) {
      channel->second.unacknowledged_bytes -= window_cost(flight.batch);
    }
    stranded_.erase(flights_.begin()->first);
    flights_.erase(flights_.begin());
  }
  if (reader_ && reader_->position() <= number) reader_.emplace(journal_, number + 1);
  if (options_.on_acknowledged) options_.on_acknowledged(acknowledged_);
}

void Sender::take_batch(ConnectionId /*channel*/, std::string /*bytes*/) {
  throw ProtocolError("the server sent a batch");
}

void Sender::take_progress(const Heartbeat& heartbeat) {
  if (heartbeat.durable > journal_.stats().durable) {
    throw ProtocolError(fmt::format("batch {} is acknowledged, but unwritten", heartbeat.durable));
  }
  retry_.reset();
  if (heartbeat.durable >= acknowledged_) server_full_ = heartbeat.full;
  acknowledge(heartbeat.durable);
}

void Sender::fill_progress(Heartbeat& heartbeat) const {
  heartbeat.durable = journal_.stats().durable;
  heartbeat.marks = marks_;
}

void Sender::set_marks(const SourceMarks& marks) {
  marks_ = marks;
  announce_progress();
}

void Sender::channel_lost(ConnectionId channel) {
  for (const auto& [number, flight] : flights_) {
    if (flight.channel == channel) stranded_.insert(number);
  }
  back_off();
}

Sender::Flight* Sender::next_flight() {
  if (!stranded_.empty()) return &flights_.at(stranded_.extract(stranded_.begin()).value());
  if (!reader_ || bytes_in_flight_ >= window_bytes_) return nullptr;
  if (options_.may_send && !options_.may_send()) return nullptr;
  if (reread_at_ && clock().steady() < *reread_at_) return nullptr;
  try {
    std::optional<journal::Batch> batch = reader_->next();
    if (std::exchange(reread_at_, std::nullopt)) report("");
    if (!batch) return nullptr;
    bytes_in_flight_ += window_cost(*batch);
    const journal::BatchNumber number = batch->number();
    return &flights_.emplace(number, Flight{std::move(*batch)}).first->second;
  } catch (const Error& error) {
    report(error.what());
    has_met_damage_ = dynamic_cast<const journal::DamagedBatch*>(&error) != nullptr;
    reread_at_ = clock().steady() + options_.timing.longest_retry;
    return nullptr;
  }
}

// The least burdened free channel takes the next batch, so a slow one gets fewer.
void Sender::refill() {
  for (;;) {
    std::pair<const ConnectionId, Channel>* best = nullptr;
    for (auto& entry : channels()) {
      const Channel& channel = entry.second;
      const bool free =
          !channel.retiring && channel.encoder.idle(Lane::redo) && network().can_send(entry.first);
      if (free && (best == nullptr || channel.unacknowledged_bytes < best->second.unacknowledged_bytes)) {
        best = &entry;
      }
    }
    Flight* const flight = best == nullptr ? nullptr : next_flight();
    if (flight == nullptr) return;
    flight->channel = best->first;
    best->second.unacknowledged_bytes += window_cost(flight->batch);
    queue_batch(flight->batch, best->second.encoder);
  }
}

void Sender::queue_batch(const journal::Batch& batch, FrameEncoder& encoder) {
  if (waits_ && waits_->is_limit_for(batch.size()) && server_takes_packed_ && batch.events_size() > 0 &&
      journal::read_record_header(batch.bytes()).value().compression == journal::Compression::none) {
    std::string packed = pack_payload(*batch.shared_bytes());
    if (packed.size() < batch.size()) return encoder.queue(MessageType::packed_batch, std::move(packed));
  }
  encoder.queue(MessageType::batch, batch.shared_bytes());
}

bool Sender::has_batches_waiting() {
  return (reader_ && reader_->position() <= journal_.stats().durable) ||
         std::ranges::any_of(channels(),
                             [](const auto& entry) { return !entry.second.encoder.idle(Lane::redo); });
}

void Sender::retire_spare_channels() {
  unsigned rank = 0;
  for (auto entry = channels().begin(); entry != channels().end();) {
    auto& [id, channel] = *entry++;
    channel.retiring = ++rank > options_.channels;
    if (channel.retiring && channel.calls == 0 && channel.unacknowledged_bytes == 0 &&
        channel.encoder.idle(Lane::calls)) {
      drop_channel(ConnectionId{id}, "the channel is no longer wanted");
    }
  }
}

SteadyTime Sender::tend_dials(SteadyTime now) {
  for (auto entry = dials_.begin(); entry != dials_.end();) {
    const auto& [connection, dial] = *entry++;
    if (now < dial.deadline) continue;
    fail_dial(ConnectionId{connection}, mute_server);
  }
  // One channel finds out whether the server is there; the others follow it.
  const std::size_t wanted = channels().empty() ? 1 : options_.channels;
  while (now >= dial_at_ && channels().size() + dials_.size() < wanted) {
    dials_[network().dial()].deadline = now + 2 * options_.timing.handshake;
  }
  SteadyTime next = channels().size() + dials_.size() < wanted ? dial_at_ : never;
  for (const auto& [connection, dial] : dials_) next = std::min(next, dial.deadline);
  return next;
}

SteadyTime Sender::poll() {
  retire_spare_channels();
  if (waits_) waits_->set_waiting(false, clock().steady());
  const SteadyTime pump_at = pump();
  if (waits_) waits_->set_waiting(has_batches_waiting(), clock().steady());
  return std::min(pump_at, tend_dials(clock().steady()));
}

LinkStats Sender::stats() const {
  LinkStats stats = Session::stats();
  stats.agent_durable = journal_.stats().durable;
  stats.acknowledged = acknowledged_;
  stats.bytes_in_flight = bytes_in_flight_;
  stats.needs_new_stream = needs_new_stream_;
  if (stats.channels == 0) return stats;
  stats.is_at_damaged_batch = reread_at_ && has_met_damage_ && flights_.empty();
  if (server_full_) {
    stats.holdup = Holdup::server_full;
  } else if (throttled()) {
    stats.holdup = Holdup::bandwidth_limit;
  } else if (std::ranges::none_of(channels(),
                                  [&](const auto& entry) { return network().can_send(entry.first); })) {
    stats.holdup = Holdup::network;
  } else if (bytes_in_flight_ >= window_bytes_) {
    stats.holdup = Holdup::window;
  }
  return stats;
}

}  // namespace redomirror::link
