#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "journal/batch.h"
#include "link/marks.h"
#include "link/options.h"

namespace redomirror::link {

inline constexpr std::uint16_t oldest_version = 1;
inline constexpr std::uint16_t newest_version = 1;

inline constexpr const char* rejoin_remedy =
    "stop the wrong agent, or rejoin the mirror as 'A lost state folder' in docs/operations.md says";

// The agent's first message on each channel.
struct Hello {
  std::uint16_t oldest = oldest_version;
  std::uint16_t newest = newest_version;
  std::string name;            // Empty from a host that joins with a token; its identity is then its claim.
  std::uint64_t instance = 0;  // Differs from one run of the agent to the next.
  Greeting greeting;
};

// The server's answer to a Hello that proved the secret.
struct Welcome {
  std::uint16_t version = newest_version;
  std::string refusal;        // Empty if the agent is let in.
  std::uint64_t session = 0;  // Changes whenever the server forgets what was not yet durable.
  journal::StreamId stream = 0;
  journal::BatchNumber durable = 0;
  journal::BatchNumber newest = 0;  // Stored, durably or not; 0 if none is.
  std::uint64_t newest_checksum = 0;
  std::uint64_t window_bytes = 0;
  std::int64_t wall_us = 0;
  bool takes_new_stream = false;  // The first release sends neither this nor the rest.
  bool wants_new_stream = false;  // The agent is refused, and no wait will make its stream fit.
  std::string invitation{};       // Only for a host that joins.
  bool takes_packed_batches = false;
};

// Sent by both sides at intervals, and by the server whenever it has more to acknowledge.
struct Heartbeat {
  journal::BatchNumber durable = 0;
  bool full = false;
  std::int64_t wall_us = 0;
  std::int64_t stamp_us = 0;  // Of a monotonic clock; the peer echoes it.
  std::int64_t echo_us = 0;
  std::int64_t held_us = -1;           // How long ago the echoed stamp came; negative if none has.
  std::optional<SourceMarks> marks{};  // From the agent. The first release sends none.
};

struct Request {
  std::uint64_t id = 0;
  std::string method;
  std::string payload;
};

struct Reply {
  std::uint64_t id = 0;
  bool failed = false;
  std::string payload;  // If it failed, the reason as plain text.
};

std::string encode(const Hello& hello);
std::string encode(const Welcome& welcome);
std::string encode(const Heartbeat& heartbeat);
std::string encode(const Request& request);
std::string encode(const Reply& reply);

// These throw ProtocolError. Bytes after the known fields are left for later versions.
Hello decode_hello(std::string_view bytes);
Welcome decode_welcome(std::string_view bytes);
Heartbeat decode_heartbeat(std::string_view bytes);
Request decode_request(std::string_view bytes);
Reply decode_reply(std::string_view bytes);

// The payloads of calls travel compressed. Callers and handlers do that work, not the network thread.
// That packs only batches, in time that it would spend waiting for a slow link.
std::string pack_payload(std::string_view plain);
std::string unpack_payload(std::string_view packed);

}  // namespace redomirror::link
