#include "link/protocol/probe.h"

#include <utility>

#include "link/protocol/pacing.h"

namespace redomirror::link {

Probe::Probe(Network& network, Clock& clock, SenderOptions options, journal::StreamId stream,
             std::function<void(const ProbeResult&)> done)
    : network_(network),
      clock_(clock),
      options_(std::move(options)),
      stream_(stream),
      done_(std::move(done)) {}

void Probe::opened(ConnectionId connection, const ConnectionFacts& facts) {
  Hello hello;
  hello.name = options_.name;
  hello.greeting = {.stream = stream_, .identity = options_.identity, .probe = true};
  asked_at_ = clock_.steady();
  network_.send(connection, handshake_.start(hello, options_.secret, facts));
}

void Probe::received(ConnectionId /*connection*/, std::string_view bytes) {
  using Outcome = ProbeResult::Outcome;
  try {
    const std::optional<Welcome> welcome = handshake_.finish(bytes);
    if (!welcome) return;
    const ClockSample sample =
        compare_clocks(welcome->wall_us, to_microseconds(clock_.wall()), clock_.steady() - asked_at_.value());
    finish({welcome->refusal.empty() ? Outcome::accepted : Outcome::refused, welcome->refusal,
            welcome->stream, welcome->durable, sample.round_trip, sample.skew, welcome->takes_new_stream,
            welcome->invitation});
  } catch (const WrongSecret& error) {
    finish({Outcome::wrong_secret, error.what()});
  } catch (const ProtocolError& error) {
    finish({Outcome::unreachable, not_our_server(error)});
  }
}

void Probe::closed(ConnectionId /*connection*/, const std::string& reason) {
  finish({ProbeResult::Outcome::unreachable, reason});
}

SteadyTime Probe::poll() {
  if (!connection_) connection_ = network_.dial();
  if (!asked_at_ || !done_) return never;
  const SteadyTime deadline = *asked_at_ + options_.timing.handshake;
  if (clock_.steady() < deadline) return deadline;
  finish({ProbeResult::Outcome::unreachable, mute_server});
  return never;
}

void Probe::finish(const ProbeResult& result) {
  network_.close(connection_.value());
  if (done_) std::exchange(done_, nullptr)(result);
}

}  // namespace redomirror::link
