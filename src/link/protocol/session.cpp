#include "link/protocol/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace redomirror::link {
namespace {

constexpr unsigned max_requests_in_hand = 64;
// Calls get one frame in so many, so that a backlog of redo cannot lock the operator out.
constexpr unsigned call_share = 8;
constexpr char goodbye_refusal = 'R';
constexpr char goodbye_leaving = 'L';

std::optional<Lane> pick_lane(const FrameEncoder& encoder, unsigned frames) {
  if (!encoder.idle(Lane::calls) && frames % call_share == 0) return Lane::calls;
  if (!encoder.idle(Lane::status) && frames % call_share == 1) return Lane::status;
  for (const Lane lane : {Lane::redo, Lane::status, Lane::calls}) {
    if (!encoder.idle(lane)) return lane;
  }
  return std::nullopt;
}

}  // namespace

Session::Session(Network& network, Clock& clock, const Timing& timing, Log log)
    : network_(network), clock_(clock), timing_(timing), log_(std::move(log)) {}

void Session::call(Request request, Duration timeout, CallCompletion completion) {
  const auto quietest = std::ranges::min_element(
      channels_, {}, [](const auto& entry) { return std::pair(entry.second.retiring, entry.second.calls); });
  if (quietest == channels_.end()) {
    completion(CallEnd::unreachable, stats_.problem);
    return;
  }
  request.id = ++last_call_id_;
  ++quietest->second.calls;
  quietest->second.encoder.queue(MessageType::request, encode(request));
  calls_.emplace(request.id, PendingCall{quietest->first, clock_.steady() + timeout, std::move(completion)});
}

void Session::reply(ConnectionId channel, const Reply& reply) {
  --requests_in_hand_;
  const auto found = channels_.find(channel);
  if (found == channels_.end()) return;
  --found->second.calls;
  found->second.encoder.queue(MessageType::reply, encode(reply));
}

void Session::take_request(ConnectionId id, Channel& channel, Request request) {
  ++channel.calls;
  if (++requests_in_hand_ > max_requests_in_hand || !request_sink_) {
    reply(id, {request.id, true, "the other side is too busy to take the call"});
  } else {
    request_sink_(id, std::move(request));
  }
}

void Session::end_call(std::uint64_t id, CallEnd end, std::string payload) {
  auto call = calls_.extract(id);
  if (call.empty()) return;  // The answer to a call that has timed out.
  const auto channel = channels_.find(call.mapped().channel);
  if (channel != channels_.end()) --channel->second.calls;
  call.mapped().completion(end, std::move(payload));
}

void Session::set_status(std::string status) {
  status_ = std::make_shared<const std::string>(std::move(status));
  status_due_ = true;
}

LinkStats Session::stats() const {
  LinkStats stats = stats_;
  const SteadyTime now = clock_.steady();
  stats.channels = static_cast<unsigned>(channels_.size());
  stats.holdup = channels_.empty() ? Holdup::disconnected : Holdup::none;
  if (heard_at_) stats.silent_for = now - *heard_at_;
  if (peer_status_at_) stats.peer_status_age = now - *peer_status_at_;
  if (const auto sample = skew_.best()) {
    stats.round_trip = sample->round_trip;
    stats.clock_skew = sample->skew;
  }
  return stats;
}

void Session::report(const std::string& problem, bool refusal) {
  if (problem != stats_.problem && !problem.empty() && log_) log_(problem);
  stats_.problem = problem;
  stats_.refused = refusal;
}

void Session::add_channel(ConnectionId id, const std::string& peer_address) {
  if (channels_.empty()) {
    ++stats_.connects;
    stats_.peer_address = peer_address;
    report("");
    if (log_) log_("the link to " + peer_address + " is up");
  }
  Channel& channel = channels_[id];
  channel.decoder.trust();
  channel.heard_at = channel.heartbeat_at = clock_.steady();
  heard_at_ = channel.heard_at;
  status_due_ = true;
}

void Session::drop_channel(ConnectionId id, const std::string& reason, bool refusal) {
  if (channels_.erase(id) == 0) return;
  network_.close(id);
  status_due_ = true;  // It may have been on its way there.
  if (channels_.empty()) report(refusal ? reason : "the link is down: " + reason, refusal);
  std::vector<std::uint64_t> lost;
  for (const auto& [call_id, call] : calls_) {
    if (call.channel == id) lost.push_back(call_id);
  }
  for (const std::uint64_t call_id : lost) end_call(call_id, CallEnd::unreachable, reason);
  channel_lost(id);
}

void Session::hang_up(const std::string& reason, bool refusal) {
  const std::string goodbye = (refusal ? goodbye_refusal : goodbye_leaving) + reason;
  while (!channels_.empty()) {
    const ConnectionId id = channels_.begin()->first;
    network_.send(id, framed(MessageType::goodbye, goodbye.substr(0, max_control_bytes)));
    drop_channel(id, reason, refusal);
  }
}

void Session::feed(ConnectionId id, std::string_view bytes) {
  stats_.bytes_received += bytes.size();
  try {
    while (!bytes.empty()) {
      const auto found = channels_.find(id);
      if (found == channels_.end()) return;
      Channel& channel = found->second;
      heard_at_ = channel.heard_at = clock_.steady();
      if (auto message = channel.decoder.next(bytes)) dispatch(id, channel, std::move(*message));
    }
  } catch (const ProtocolError& error) {
    const std::string reason = fmt::format("a channel broke the protocol: {}", error.what());
    if (log_ && channels_.size() > 1) log_(reason);
    drop_channel(id, reason);
  }
}

void Session::dispatch(ConnectionId id, Channel& channel, Message message) {
  switch (message.type) {
    case MessageType::heartbeat: {
      const Heartbeat heartbeat = decode_heartbeat(message.bytes);
      channel.owes_heartbeat |= !channel.stopwatch.has_heard();  // For an early first estimate.
      if (const auto round_trip = channel.stopwatch.read(heartbeat, channel.heard_at)) {
        skew_.add(compare_clocks(heartbeat.wall_us, to_microseconds(clock_.wall()), *round_trip));
      }
      return take_progress(heartbeat);
    }
    case MessageType::status:
      stats_.peer_status = std::move(message.bytes);
      peer_status_at_ = channel.heard_at;
      return;
    case MessageType::batch: return take_batch(id, std::move(message.bytes));
    case MessageType::packed_batch: return take_batch(id, unpack_payload(message.bytes));
    case MessageType::request: return take_request(id, channel, decode_request(message.bytes));
    case MessageType::reply: {
      Reply reply = decode_reply(message.bytes);
      return end_call(reply.id, reply.failed ? CallEnd::failed : CallEnd::answered, std::move(reply.payload));
    }
    case MessageType::goodbye:
      if (message.bytes.empty()) throw ProtocolError("a goodbye is empty");
      return drop_channel(id, message.bytes.substr(1), message.bytes[0] == goodbye_refusal);
    default: throw ProtocolError("a handshake message came after the handshake");
  }
}

void Session::announce_progress() {
  const auto liveliest =
      std::ranges::max_element(channels_, {}, [](const auto& entry) { return entry.second.heard_at; });
  if (liveliest != channels_.end()) liveliest->second.owes_heartbeat = true;
}

SteadyTime Session::run_timers(SteadyTime now) {
  SteadyTime next = never;
  for (auto entry = channels_.begin(); entry != channels_.end();) {
    auto& [id, channel] = *entry++;
    if (now >= channel.heard_at + timing_.silence) {
      drop_channel(ConnectionId{id}, fmt::format("the other side was silent for {:g} s",
                                                 std::chrono::duration<double>(timing_.silence).count()));
      continue;
    }
    if (now >= channel.heartbeat_at) {
      channel.owes_heartbeat = true;
      channel.heartbeat_at = now + timing_.heartbeat;
    }
    next = std::min({next, channel.heartbeat_at, channel.heard_at + timing_.silence});
  }
  for (auto entry = calls_.begin(); entry != calls_.end();) {
    const auto& [id, call] = *entry++;
    if (now >= call.deadline) {
      end_call(id, CallEnd::timed_out, "");
    } else {
      next = std::min(next, call.deadline);
    }
  }
  return next;
}

// One at a time and always on the oldest channel, so that an old status never overtakes a new one.
void Session::queue_status() {
  if (!status_due_ || !status_ || channels_.empty()) return;
  FrameEncoder& encoder = channels_.begin()->second.encoder;
  if (!encoder.idle(Lane::status)) return;
  encoder.queue(MessageType::status, status_);
  status_due_ = false;
}

void Session::send_heartbeat(ConnectionId id, Channel& channel, SteadyTime now) {
  Heartbeat heartbeat;
  fill_progress(heartbeat);
  heartbeat.wall_us = to_microseconds(clock_.wall());
  channel.stopwatch.stamp(heartbeat, now);
  channel.owes_heartbeat = false;
  const std::string frame = framed(MessageType::heartbeat, encode(heartbeat));
  stats_.bytes_sent += frame.size();
  network_.send(id, frame);
}

bool Session::send_frame(ConnectionId id, Channel& channel, SteadyTime now) {
  if (!network_.can_send(id)) return false;
  if (channel.owes_heartbeat) send_heartbeat(id, channel, now);
  const std::optional<Lane> lane = pick_lane(channel.encoder, channel.frames);
  if (!lane) return false;
  if (now < limiter_.next_allowed()) {
    throttled_ = true;
    return false;
  }
  frame_.clear();
  channel.encoder.write_frame(*lane, limiter_.frame_bytes(), frame_);
  ++channel.frames;
  limiter_.spend(frame_.size(), now);
  stats_.bytes_sent += frame_.size();
  network_.send(id, frame_);
  return true;
}

// Offers each channel one frame, starting after the one served last.
bool Session::send_round(SteadyTime now) {
  bool sent = false;
  auto entry = channels_.upper_bound(last_served_);
  for (std::size_t turn = 0; turn < channels_.size(); ++turn, ++entry) {
    if (entry == channels_.end()) entry = channels_.begin();
    if (!send_frame(entry->first, entry->second, now)) continue;
    last_served_ = entry->first;
    sent = true;
  }
  return sent;
}

SteadyTime Session::pump() {
  const SteadyTime now = clock_.steady();
  const SteadyTime next = run_timers(now);
  throttled_ = false;
  for (bool sent = true; sent;) {
    refill();
    queue_status();
    sent = send_round(now);
  }
  return throttled_ ? std::min(next, limiter_.next_allowed()) : next;
}

}  // namespace redomirror::link
