#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "link/protocol/receiver.h"

namespace redomirror::link {

// The server's door: holds each connection until it proves a mirror's secret, then hands it to
// that mirror's Receiver. A stranger gets little memory, little time and no information.
class Listener final : public Endpoint {
 public:
  Listener(Network& network, Clock& clock, const Timing& timing, Log log);

  // False if the name is taken. The receiver must live until it is removed.
  bool add(Receiver& receiver);
  void remove(const Receiver& receiver);

  // A host that proves one of these keys in place of a secret is passed to `ask`, and waits for
  // answer_join().
  using AskToJoin = std::function<void(ConnectionId, const std::string& key, const std::string& claim)>;
  void accept_joins(std::vector<std::string> keys, AskToJoin ask);
  void answer_join(ConnectionId connection, const Welcome& welcome);

  void opened(ConnectionId connection, const ConnectionFacts& facts) override;
  void received(ConnectionId connection, std::string_view bytes) override;
  void closed(ConnectionId connection, const std::string& reason) override;
  SteadyTime poll() override;

 private:
  struct Stranger {
    ConnectionFacts facts;
    SteadyTime deadline;
    FrameDecoder decoder;
    std::string join_key{};  // Once it has proved one.
  };

  Receiver* owner(ConnectionId connection) const;
  void answer(ConnectionId connection, Stranger& stranger, const Message& message);
  void begin_join(ConnectionId connection, Stranger& stranger, const Message& message, const Hello& hello);
  void turn_away(ConnectionId connection, std::string_view reason);

  Network& network_;
  Clock& clock_;
  Timing timing_;
  Log log_;
  SteadyTime quiet_until_ = SteadyTime::min();
  std::map<std::string, Receiver*, std::less<>> receivers_;
  std::map<ConnectionId, Stranger> strangers_;
  std::vector<std::string> join_keys_;
  AskToJoin ask_to_join_;
};

}  // namespace redomirror::link
