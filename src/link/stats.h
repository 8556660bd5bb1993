#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "journal/batch.h"
#include "link/options.h"

namespace redomirror::link {

// Why batches that are ready are not on their way.
enum class Holdup : std::uint8_t {
  none,
  disconnected,
  server_full,      // The server's journal is at its quota, or its disk is full.
  window,           // Waiting for acknowledgements: a long link or a slow disk at the server.
  bandwidth_limit,  // The configured limit.
  network,          // Every channel is busy.
};

// One end's view of the link.
struct LinkStats {
  unsigned channels = 0;  // Established; 0 means that the link is down.
  std::string peer_address;
  std::string problem;   // Why it is down or stuck; empty while all is well.
  bool refused = false;  // The problem is a refusal, which waiting will not mend.
  // The agent's journal does not fit the server's, and the server would take a new stream in its place.
  bool needs_new_stream = false;
  bool is_at_damaged_batch = false;  // All before it have been acknowledged.
  Holdup holdup = Holdup::disconnected;

  journal::BatchNumber agent_durable = 0;  // The newest batch on the agent's disk.
  journal::BatchNumber acknowledged = 0;   // All up to this one are on the server's disk.
  std::uint64_t bytes_in_flight = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t connects = 0;  // How often the link has come up.

  std::optional<Duration> silent_for;  // Absent if the peer was never heard.
  std::optional<Duration> round_trip;
  std::optional<Duration> clock_skew;  // The peer's clock minus ours.

  std::string peer_status;  // The last that the peer gave to set_status(); outlives the link.
  std::optional<Duration> peer_status_age;
};

struct ProbeResult {
  enum class Outcome : std::uint8_t { accepted, unreachable, wrong_secret, refused };

  Outcome outcome = Outcome::unreachable;
  std::string problem;  // What went wrong and what to do; empty if accepted.
  // The rest is known once the secret is proved.
  journal::StreamId stream = 0;  // 0 if the server's journal is empty.
  journal::BatchNumber acknowledged = 0;
  Duration round_trip{};
  Duration clock_skew{};
  bool takes_new_stream = false;
  std::string invitation{};  // See link/join.h.
};

}  // namespace redomirror::link
