#include "link/agent_link.h"

#include <future>
#include <optional>
#include <utility>

#include "link/edge/tls_network.h"
#include "link/protocol/probe.h"
#include "link/protocol/sender.h"

namespace redomirror::link {

struct AgentLink::Parts {
  Parts(const Address& server, const TlsFiles& tls, SenderOptions options, journal::Journal& journal)
      : network(TlsNetwork::create(Role::agent, server, tls, options.timing.handshake)),
        sender(*network, real_clock(), journal, std::move(options), journal::random_stream_id()),
        peer(std::in_place, *network, sender, journal) {}

  std::unique_ptr<TlsNetwork> network;
  Sender sender;
  std::optional<Peer> peer;
};

AgentLink::AgentLink(const Address& server, const TlsFiles& tls, SenderOptions options,
                     journal::Journal& journal)
    : parts_(std::make_unique<Parts>(server, tls, std::move(options), journal)) {}

AgentLink::~AgentLink() {
  parts_->peer.reset();
  parts_->network->stop();
}

void AgentLink::compress_if_slow() { parts_->sender.compress_if_slow(); }

void AgentLink::start() { parts_->network->start(parts_->sender); }

Peer& AgentLink::peer() { return *parts_->peer; }

journal::BatchNumber AgentLink::acknowledged() const { return parts_->sender.acknowledged(); }

void AgentLink::set_channels(unsigned channels) {
  parts_->network->execute([&] { parts_->sender.set_channels(channels); });
}

void AgentLink::set_marks(const SourceMarks& marks) {
  parts_->network->post([&sender = parts_->sender, marks] { sender.set_marks(marks); });
}

void AgentLink::set_secrets(const std::string& first, const std::string& second) {
  parts_->network->execute([&] { parts_->sender.set_secrets(first, second); });
}

ProbeResult probe(const Address& server, const TlsFiles& tls, const SenderOptions& options,
                  journal::StreamId stream) {
  const auto network = TlsNetwork::create(Role::agent, server, tls, options.timing.handshake);
  std::promise<ProbeResult> promise;
  std::future<ProbeResult> result = promise.get_future();
  Probe endpoint(*network, real_clock(), options, stream,
                 [&](const ProbeResult& found) { promise.set_value(found); });
  network->start(endpoint);
  result.wait();
  network->stop();
  return result.get();
}

}  // namespace redomirror::link
