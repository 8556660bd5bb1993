// The tokens with which database hosts join this server. Each agent has one at most, in the state folder.
#pragma once

#include <string>

#include "server/server.h"

namespace redomirror::console {

inline constexpr std::chrono::hours token_lifetime{24};

// What `join` is sent. It has no filter, since that is for the database host to decide.
struct Invitation {
  std::string agent;
  std::string secret;
  std::string source;  // This and the schemas are suggestions. It holds no password.
  api::Texts schemas;
  std::string target_scheme;
  bool baseline = false;
};
JSON_FIELDS(Invitation, agent, secret, source, schemas, target_scheme, baseline)

// The request with its address and source in our own form. Throws UsageError.
api::InviteRequest checked_invitation(api::InviteRequest request);
// Stores a new token in place of the agent's last, from which it takes what the request leaves out. A running
// server must then be told, by publish_invitations().
api::JoinToken invite_agent(const server::Config& config, const api::InviteRequest& request);
void forget_invitation(const Path& state_dir, const std::string& agent);
void publish_invitations(server::Server& server);

}  // namespace redomirror::console
