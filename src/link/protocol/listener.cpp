#include "link/protocol/listener.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

#include "link/protocol/proof.h"

namespace redomirror::link {
namespace {

constexpr std::size_t max_strangers = 256;
constexpr std::chrono::seconds complaint_interval{10};

}  // namespace

Listener::Listener(Network& network, Clock& clock, const Timing& timing, Log log)
    : network_(network), clock_(clock), timing_(timing), log_(std::move(log)) {}

bool Listener::add(Receiver& receiver) {
  return receivers_.emplace(receiver.options().name, &receiver).second;
}

void Listener::remove(const Receiver& receiver) {
  std::erase_if(receivers_, [&](const auto& entry) { return entry.second == &receiver; });
}

Receiver* Listener::owner(ConnectionId connection) const {
  for (const auto& [name, receiver] : receivers_) {
    if (receiver->owns(connection)) return receiver;
  }
  return nullptr;
}

void Listener::opened(ConnectionId connection, const ConnectionFacts& facts) {
  // The oldest goes, since a true agent needs only a moment.
  if (strangers_.size() >= max_strangers) {
    turn_away(strangers_.begin()->first, "too many connections are waiting");
  }
  strangers_.emplace(connection, Stranger{facts, clock_.steady() + timing_.handshake, {}});
}

void Listener::received(ConnectionId connection, std::string_view bytes) {
  if (const auto stranger = strangers_.find(connection); stranger != strangers_.end()) {
    if (!stranger->second.join_key.empty()) return;
    try {
      if (const auto message = stranger->second.decoder.next(bytes)) {
        answer(connection, stranger->second, *message);
        if (stranger->second.join_key.empty()) strangers_.erase(connection);
      }
    } catch (const ProtocolError& error) {
      turn_away(connection, error.what());
    }
  }
  if (Receiver* const receiver = owner(connection)) receiver->feed(connection, bytes);
}

void Listener::accept_joins(std::vector<std::string> keys, AskToJoin ask) {
  join_keys_ = std::move(keys);
  ask_to_join_ = std::move(ask);
}

void Listener::begin_join(ConnectionId connection, Stranger& stranger, const Message& message,
                          const Hello& hello) {
  for (const std::string& key : join_keys_) {
    if (key.empty() || !Prover{key, stranger.facts.binding}.verify(Role::agent, message.bytes)) continue;
    stranger.join_key = key;
    return ask_to_join_(connection, key, hello.greeting.identity);
  }
  network_.send(connection, framed(MessageType::denied, ""));
  throw ProtocolError("it asked to join with a token that is not known");
}

void Listener::answer_join(ConnectionId connection, const Welcome& welcome) {
  const auto stranger = strangers_.extract(connection);
  if (stranger.empty()) return;
  const Prover prover{stranger.mapped().join_key, stranger.mapped().facts.binding};
  network_.send(connection, framed(MessageType::welcome, prover.sign(Role::server, encode(welcome))));
  network_.close(connection);
  if (log_) {
    log_(fmt::format("{} asked to join, and {}", stranger.mapped().facts.peer_address,
                     welcome.refusal.empty()
                         ? "was sent its settings"
                         : "was refused: " + welcome.refusal.substr(0, welcome.refusal.find('\n'))));
  }
}

void Listener::answer(ConnectionId connection, Stranger& stranger, const Message& message) {
  if (message.type != MessageType::hello) throw ProtocolError("it sent no hello");
  const Hello hello = decode_hello(signed_body(message.bytes));
  if (hello.name.empty()) return begin_join(connection, stranger, message, hello);
  const ConnectionFacts& facts = stranger.facts;
  const auto found = receivers_.find(hello.name);
  const bool known = found != receivers_.end();
  // An unknown name costs the same work and gets the same answer as a wrong secret.
  const std::string_view secret = known ? std::string_view(found->second->options().secret) : "unknown";
  const std::string_view other = known ? std::string_view(found->second->options().second_secret) : "";
  const Prover first{secret, facts.binding};
  const Prover second{other.empty() ? secret : other, facts.binding};
  const Prover& prover = first.verify(Role::agent, message.bytes) ? first : second;
  if (!prover.verify(Role::agent, message.bytes) || !known) {
    network_.send(connection, framed(MessageType::denied, ""));
    throw ProtocolError(known ? fmt::format("its secret for \"{}\" is wrong", hello.name)
                              : fmt::format("there is no mirror {:?}", hello.name));
  }
  Receiver& receiver = *found->second;
  const Welcome welcome = receiver.greet(hello);
  network_.send(connection, framed(MessageType::welcome, prover.sign(Role::server, encode(welcome))));
  if (welcome.refusal.empty() && !hello.greeting.probe) {
    receiver.add_channel(connection, facts.peer_address);
  } else {
    network_.close(connection);
  }
}

void Listener::turn_away(ConnectionId connection, std::string_view reason) {
  const auto stranger = strangers_.extract(connection);
  network_.close(connection);
  const SteadyTime now = clock_.steady();
  if (!log_ || now < quiet_until_) return;  // Strangers must not be able to fill the log.
  quiet_until_ = now + complaint_interval;
  log_(fmt::format("turned away {}: {}", stranger.mapped().facts.peer_address, reason));
}

void Listener::closed(ConnectionId connection, const std::string& reason) {
  strangers_.erase(connection);
  if (Receiver* const receiver = owner(connection)) receiver->drop_channel(connection, reason);
}

SteadyTime Listener::poll() {
  const SteadyTime now = clock_.steady();
  SteadyTime next = never;
  for (auto entry = strangers_.begin(); entry != strangers_.end();) {
    const auto& [connection, stranger] = *entry++;
    if (now >= stranger.deadline) {
      turn_away(connection, "it did not finish the handshake in time");
    } else {
      next = std::min(next, stranger.deadline);
    }
  }
  for (const auto& [name, receiver] : receivers_) next = std::min(next, receiver->poll());
  return next;
}

}  // namespace redomirror::link
