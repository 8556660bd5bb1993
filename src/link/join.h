// How a new agent fetches its secret and settings from the server, with a token in place of the secret.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "link/options.h"

namespace redomirror::link {

struct JoinToken {
  Address server;
  std::string key;  // 32 hexadecimal digits. Both sides prove it as they would a secret.
};

std::string new_join_key();
// One word that needs no quotes in a shell.
std::string to_string(const JoinToken& token);
// Takes it with blanks, line breaks or quotes from copying. Throws UsageError, which does not quote it.
JoinToken parse_join_token(std::string_view text);

// `claim` tells a host that asks again from another that has the same token. Gives the invitation, or throws
// to refuse. It runs on a thread of its own, and may block.
using JoinHandler = std::function<std::string(const std::string& key, const std::string& claim)>;
inline constexpr std::size_t max_invitation_bytes = 6000;

// Gives what the server's JoinHandler gave, once the server has proved the key. Throws Error.
std::string fetch_invitation(const JoinToken& token, const TlsFiles& tls, const std::string& claim);

}  // namespace redomirror::link
