#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "journal/journal.h"
#include "link/join.h"
#include "link/options.h"
#include "link/peer.h"

namespace redomirror::link {

// The server's port and its one network thread, which never touches a disk.
class ServerLink {
 public:
  // Binds at once, and throws if it cannot. Port 0 takes a free one.
  ServerLink(const Address& listen, const TlsFiles& tls, const Timing& timing = {}, Log log = {});
  ~ServerLink();
  ServerLink(const ServerLink&) = delete;
  ServerLink& operator=(const ServerLink&) = delete;

  // Start the first mirrors before this, or their agents are told that they are unknown.
  void start();
  std::uint16_t port() const;
  // Lets hosts join with these keys, in place of those given before.
  void accept_joins(std::vector<std::string> keys, JoinHandler handler);

 private:
  friend class MirrorLink;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Receives one agent's batches into a journal and syncs it, on a thread of its own, so that a slow
// or full disk holds up no other mirror. Mirrors may come and go while the server runs. The server
// and the journal must outlive it.
class MirrorLink {
 public:
  MirrorLink(ServerLink& server, ReceiverOptions options, journal::Journal& journal);
  ~MirrorLink();
  MirrorLink(const MirrorLink&) = delete;
  MirrorLink& operator=(const MirrorLink&) = delete;

  void start();  // Register the handlers first. Throws if the name is taken.
  Peer& peer();
  void set_secrets(const std::string& first, const std::string& second);  // For new channels.

  // Hangs up and tells the agent this reason from now on; an empty one lets it in again.
  // No batch enters the journal after this has returned. May be called before start().
  void refuse(const std::string& reason);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace redomirror::link
