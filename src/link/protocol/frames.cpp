#include "link/protocol/frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "journal/batch.h"
#include "link/options.h"

namespace redomirror::link {
namespace {

namespace frame_offset {
constexpr std::size_t size = 0;
constexpr std::size_t type = 4;
constexpr std::size_t last = 5;
}  // namespace frame_offset

Lane lane_of(MessageType type) {
  switch (type) {
    case MessageType::status: return Lane::status;
    case MessageType::batch:
    case MessageType::packed_batch: return Lane::redo;
    case MessageType::request:
    case MessageType::reply: return Lane::calls;
    default: return Lane::control;
  }
}

std::size_t lane_index(MessageType type) { return static_cast<std::size_t>(lane_of(type)); }

std::size_t message_limit(MessageType type) {
  switch (lane_of(type)) {
    case Lane::status: return max_status_bytes;
    case Lane::redo: return journal::max_batch_bytes;
    case Lane::calls: return max_call_bytes + max_control_bytes;
    default: return max_control_bytes;
  }
}

}  // namespace

void FrameDecoder::start_frame() {
  const std::uint8_t* const header = as_bytes(header_).data();
  missing_ = load_little<std::uint32_t>(header + frame_offset::size);
  type_ = static_cast<MessageType>(header[frame_offset::type]);
  ends_message_ = header[frame_offset::last] == 1;
  const MessageType last_allowed = trusted_ ? MessageType::packed_batch : MessageType::denied;
  if (type_ < MessageType::hello || type_ > last_allowed || header[frame_offset::last] > 1) {
    throw ProtocolError("it sent what is not a frame of this protocol");
  }
  std::optional<Message>& message = partial_[lane_index(type_)];
  if (!message) message = Message{type_, {}};
  if (message->type != type_) throw ProtocolError("a message began in the middle of another");
  if (missing_ > max_frame_bytes || message->bytes.size() + missing_ > message_limit(type_)) {
    throw ProtocolError(
        fmt::format("a message of {} bytes or more is too large", message->bytes.size() + missing_));
  }
}

std::optional<Message> FrameDecoder::next(std::string_view& input) {
  const auto take = [&](std::size_t most, std::string& into) {
    const std::size_t count = std::min(most, input.size());
    into.append(input.substr(0, count));
    input.remove_prefix(count);
    return count;
  };
  while (!input.empty()) {
    if (header_.size() < frame_header_bytes) {
      take(frame_header_bytes - header_.size(), header_);
      if (header_.size() < frame_header_bytes) break;
      start_frame();
    }
    std::optional<Message>& message = partial_[lane_index(type_)];
    missing_ -= take(missing_, message->bytes);
    if (missing_ > 0) break;
    header_.clear();
    if (ends_message_) return std::exchange(message, std::nullopt);
  }
  return std::nullopt;
}

void FrameEncoder::queue(MessageType type, std::shared_ptr<const std::string> bytes) {
  lanes_[lane_index(type)].push_back({type, std::move(bytes)});
}

void FrameEncoder::queue(MessageType type, std::string bytes) {
  queue(type, std::make_shared<const std::string>(std::move(bytes)));
}

bool FrameEncoder::idle(Lane lane) const { return lanes_[static_cast<std::size_t>(lane)].empty(); }

void FrameEncoder::write_frame(Lane lane, std::size_t most_bytes, std::string& out) {
  auto& queue = lanes_[static_cast<std::size_t>(lane)];
  Queued& message = queue.front();
  const std::string_view part = std::string_view(*message.bytes).substr(message.written, most_bytes);
  message.written += part.size();
  const bool last = message.written == message.bytes->size();
  append_frame(message.type, part, last, out);
  if (last) queue.pop_front();
}

void append_frame(MessageType type, std::string_view part, bool last, std::string& out) {
  std::array<std::uint8_t, frame_header_bytes> header{};
  store_little(&header[frame_offset::size], static_cast<std::uint32_t>(part.size()));
  header[frame_offset::type] = static_cast<std::uint8_t>(type);
  header[frame_offset::last] = last ? 1 : 0;
  out.append(as_text(header)).append(part);
}

std::string framed(MessageType type, std::string_view bytes) {
  std::string frame;
  append_frame(type, bytes, true, frame);
  return frame;
}

}  // namespace redomirror::link
