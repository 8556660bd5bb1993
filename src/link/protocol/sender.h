#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/backoff.h"
#include "journal/compression_choice.h"
#include "journal/journal.h"
#include "journal/reader.h"
#include "link/protocol/handshake.h"
#include "link/protocol/session.h"

namespace redomirror::link {

// The agent's side: keeps its channels open and spreads the journal's durable batches over them.
// Every batch that is not yet acknowledged is on a live channel or waits for one.
class Sender final : public Session, public Endpoint {
 public:
  // `instance` must differ from that of any other run of this agent.
  Sender(Network& network, Clock& clock, journal::Journal& journal, SenderOptions options,
         std::uint64_t instance);

  void opened(ConnectionId connection, const ConnectionFacts& facts) override;
  void received(ConnectionId connection, std::string_view bytes) override;
  void closed(ConnectionId connection, const std::string& reason) override;
  SteadyTime poll() override;

  void set_channels(unsigned count);
  // Batches that the journal holds uncompressed are compressed on their way, until the link proves faster
  // than that. The server stores them as they were.
  void compress_if_slow() { waits_.emplace(journal::WaitBalance::Assume::slow); }
  void set_marks(const SourceMarks& marks);  // They leave at once, whatever the bandwidth limit.
  void set_secrets(const std::string& first, const std::string& second) {
    options_.secret = first;
    options_.second_secret = second;
  }
  void stop() override;
  journal::BatchNumber acknowledged() const { return acknowledged_; }
  LinkStats stats() const override;

 private:
  struct Dial {
    SteadyTime deadline;
    Handshake handshake;
    bool uses_second_secret = false;
  };
  struct Flight {
    journal::Batch batch;
    ConnectionId channel = 0;
  };

  void take_batch(ConnectionId channel, std::string bytes) override;
  void take_progress(const Heartbeat& heartbeat) override;
  void fill_progress(Heartbeat& heartbeat) const override;
  void channel_lost(ConnectionId channel) override;
  void refill() override;

  SteadyTime tend_dials(SteadyTime now);
  void retire_spare_channels();
  void fail_dial(ConnectionId connection, const std::string& problem, bool refusal = false);
  void back_off();
  void take_welcome(ConnectionId connection, const Welcome& welcome);
  bool agrees_with(const Welcome& welcome) const;
  void resume(const Welcome& welcome);
  void acknowledge(journal::BatchNumber number);
  Flight* next_flight();
  void queue_batch(const journal::Batch& batch, FrameEncoder& encoder);
  bool has_batches_waiting();

  journal::Journal& journal_;
  SenderOptions options_;
  std::uint64_t instance_;

  std::map<ConnectionId, Dial> dials_;
  SteadyTime dial_at_ = SteadyTime::min();
  Backoff retry_;
  bool first_secret_denied_ = false;

  std::optional<std::uint64_t> session_;
  std::size_t window_bytes_ = 0;
  bool server_takes_packed_ = false;
  std::optional<journal::WaitBalance> waits_;
  bool server_full_ = false;
  bool needs_new_stream_ = false;
  bool has_met_damage_ = false;                         // When a batch last could not be read.
  std::atomic<journal::BatchNumber> acknowledged_ = 0;  // Other threads may read it.
  std::optional<journal::Reader> reader_;
  std::optional<SteadyTime> reread_at_;  // Set while the journal cannot be read.
  std::map<journal::BatchNumber, Flight> flights_;
  std::set<journal::BatchNumber> stranded_;  // Flights whose channel was lost.
  std::size_t bytes_in_flight_ = 0;
  std::optional<SourceMarks> marks_;
};

}  // namespace redomirror::link
