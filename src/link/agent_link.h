#pragma once

#include <memory>

#include "journal/journal.h"
#include "link/options.h"
#include "link/peer.h"
#include "link/stats.h"

namespace redomirror::link {

// Sends the durable batches of a journal to the server, from a thread of its own, and reconnects
// for ever. The journal must know its stream (Journal::begin) and outlive the link.
class AgentLink {
 public:
  // Throws if the TLS files are unusable. Nothing is sent before start().
  AgentLink(const Address& server, const TlsFiles& tls, SenderOptions options, journal::Journal& journal);
  ~AgentLink();
  AgentLink(const AgentLink&) = delete;
  AgentLink& operator=(const AgentLink&) = delete;

  void compress_if_slow();  // See Sender. Before start().
  void start();             // Register the handlers first.
  Peer& peer();

  // Batches up to this one are on the server's disk, so the agent may trim them. Never blocks.
  journal::BatchNumber acknowledged() const;
  void set_channels(unsigned channels);
  void set_marks(const SourceMarks& marks);                               // Never blocks.
  void set_secrets(const std::string& first, const std::string& second);  // For new channels.

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Connects once, proves the secret and hangs up, without disturbing an agent that is running.
// A stream other than 0 is compared with the server's.
ProbeResult probe(const Address& server, const TlsFiles& tls, const SenderOptions& options,
                  journal::StreamId stream = 0);

}  // namespace redomirror::link
