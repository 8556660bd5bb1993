#include "link/server_link.h"

#include <utility>

#include "journal/flusher.h"
#include "link/edge/handlers.h"
#include "link/edge/tls_network.h"
#include "link/protocol/listener.h"

namespace redomirror::link {

struct ServerLink::Parts {
  Parts(const Address& listen, const TlsFiles& tls, const Timing& timing, Log log)
      : network(TlsNetwork::create(Role::server, listen, tls, timing.handshake)),
        listener(*network, real_clock(), timing, std::move(log)) {}

  std::unique_ptr<TlsNetwork> network;
  Listener listener;
  Handlers
      joins;  // They write to the disk, which the network's thread must not. They end before the network.
};

ServerLink::ServerLink(const Address& listen, const TlsFiles& tls, const Timing& timing, Log log)
    : parts_(std::make_unique<Parts>(listen, tls, timing, std::move(log))) {}

ServerLink::~ServerLink() { parts_->network->stop(); }

void ServerLink::start() { parts_->network->start(parts_->listener); }

std::uint16_t ServerLink::port() const { return parts_->network->port(); }

void ServerLink::accept_joins(std::vector<std::string> keys, JoinHandler handler) {
  constexpr const char* method = "join";
  parts_->joins.add(method, [handler = std::move(handler)](std::string_view request) {
    const std::size_t blank = request.find(' ');
    return handler(std::string(request.substr(0, blank)), std::string(request.substr(blank + 1)));
  });
  const auto ask = [&parts = *parts_](ConnectionId connection, const std::string& key,
                                      const std::string& claim) {
    parts.joins.submit({0, method, pack_payload(key + ' ' + claim)}, [&parts,
                                                                      connection](const Reply& reply) {
      Welcome welcome;
      if (reply.failed) {
        welcome.refusal = reply.payload;
      } else {
        welcome.invitation = unpack_payload(reply.payload);
      }
      parts.network->post([&parts, connection, welcome] { parts.listener.answer_join(connection, welcome); });
    });
  };
  parts_->network->execute([&] { parts_->listener.accept_joins(std::move(keys), ask); });
}

struct MirrorLink::Parts {
  Parts(ServerLink::Parts& server, ReceiverOptions options, journal::Journal& journal)
      : network(*server.network),
        listener(server.listener),
        flusher(journal),
        receiver(network, real_clock(), journal, std::move(options), journal::random_stream_id()),
        peer(network, receiver, journal) {}

  TlsNetwork& network;
  Listener& listener;
  journal::Flusher flusher;
  Receiver receiver;
  Peer peer;
};

MirrorLink::MirrorLink(ServerLink& server, ReceiverOptions options, journal::Journal& journal)
    : parts_(std::make_unique<Parts>(*server.parts_, std::move(options), journal)) {}

MirrorLink::~MirrorLink() {
  parts_->network.execute([&] {
    parts_->listener.remove(parts_->receiver);
    parts_->receiver.stop();
  });
}

void MirrorLink::start() {
  parts_->network.execute([&] {
    if (parts_->listener.add(parts_->receiver)) return;
    throw UsageError("mirror " + parts_->receiver.options().name, "the name is taken",
                     "give each agent its own name");
  });
}

Peer& MirrorLink::peer() { return parts_->peer; }

void MirrorLink::set_secrets(const std::string& first, const std::string& second) {
  parts_->network.execute([&] { parts_->receiver.set_secrets(first, second); });
}

void MirrorLink::refuse(const std::string& reason) {
  parts_->network.execute([&] { parts_->receiver.refuse(reason); });
}

}  // namespace redomirror::link
