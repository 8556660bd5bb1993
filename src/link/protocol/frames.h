#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace redomirror::link {

// The peer broke the protocol. It costs that connection and nothing else.
struct ProtocolError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class MessageType : std::uint8_t {
  hello = 1,
  welcome = 2,
  denied = 3,
  goodbye = 4,
  heartbeat = 5,
  status = 6,
  batch = 7,
  request = 8,
  reply = 9,
  packed_batch = 10,  // Only to a server whose welcome takes it.
};

// Messages are cut into frames, and those of different lanes interleave, so that a large batch or
// call delays no acknowledgement.
enum class Lane : std::uint8_t { control, status, redo, calls };
inline constexpr std::size_t lane_count = 4;

inline constexpr std::size_t frame_header_bytes = 6;
inline constexpr std::size_t max_frame_bytes =
    (std::size_t{32} << 10U) - frame_header_bytes;  // Two TLS records.
inline constexpr std::size_t max_control_bytes = std::size_t{8} << 10U;
inline constexpr std::size_t max_status_bytes = std::size_t{4} << 20U;

struct Message {
  MessageType type;
  std::string bytes;
};

// Turns received bytes into whole messages, in bounded memory.
class FrameDecoder {
 public:
  // Consumes input up to the end of the next message, or all of it. Throws ProtocolError.
  std::optional<Message> next(std::string_view& input);
  // Until then only the small messages of the handshake are taken.
  void trust() { trusted_ = true; }

 private:
  void start_frame();

  bool trusted_ = false;
  std::string header_;
  MessageType type_ = MessageType::hello;
  bool ends_message_ = false;
  std::size_t missing_ = 0;
  std::array<std::optional<Message>, lane_count> partial_;
};

// Queues messages by lane and hands them out frame by frame.
class FrameEncoder {
 public:
  void queue(MessageType type, std::shared_ptr<const std::string> bytes);
  void queue(MessageType type, std::string bytes);
  bool idle(Lane lane) const;
  // Appends the next frame of a lane that is not idle.
  void write_frame(Lane lane, std::size_t most_bytes, std::string& out);

 private:
  struct Queued {
    MessageType type;
    std::shared_ptr<const std::string> bytes;
    std::size_t written = 0;
  };
  std::array<std::deque<Queued>, lane_count> lanes_;
};

void append_frame(MessageType type, std::string_view part, bool last, std::string& out);
// A whole message of the control lane, as one frame.
std::string framed(MessageType type, std::string_view bytes);

}  // namespace redomirror::link
