#include "console/invitations.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "base/local_time.h"
#include "base/log.h"
#include "config/json_files.h"
#include "config/secret.h"
#include "console/secrets.h"
#include "control/link_settings.h"
#include "link/join.h"
#include "sql/database_url.h"
#include "sql/oracle_connection.h"

namespace redomirror::console {
namespace {

struct StoredToken {
  std::string key;
  monitor::UnixMs expires_ms = 0;
  std::string claim;  // Of the host that has used it.
  std::string server_address;
  std::string source;
  api::Texts schemas;
};
JSON_FIELDS(StoredToken, key, expires_ms, claim, server_address, source, schemas)

// What the configuration adds to a token.
struct Invited {
  Invitation invitation;
  Path secret_file;
};

config::JsonFile tokens_file(const Path& state_dir) {
  return config::JsonFile(config::console_folder(state_dir) / "invitations.json");
}

StoredToken token_of(const api::Json& tokens, const std::string& agent) {
  return tokens.contains(agent) ? config::read_json<StoredToken>(tokens.at(agent), "invitations.json")
                                : StoredToken();
}

// Another agent's address is known to be one that database hosts can reach.
std::string likely_address(const server::Config& config, const api::Json& tokens) {
  link::Address address = config.listen;
  if (address.host != "0.0.0.0" && address.host != "::") return to_string(address);
  if (!tokens.empty()) return token_of(tokens, tokens.begin().key()).server_address;
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  address.host = name.data();
  return to_string(address);
}

Invited invited_by(const server::Config& config, const server::FeedConfig& feed) {
  Invited invited{{.agent = feed.name}, feed.secret_file};
  for (const server::MirrorConfig& mirror : config.mirrors) {
    if (mirror.agent != feed.name) continue;
    invited.invitation.baseline = invited.invitation.baseline || mirror.baseline;
    // Kafka asks the most of the source's logging.
    if (invited.invitation.target_scheme != "kafka")
      invited.invitation.target_scheme = mirror.target.substr(0, mirror.target.find(':'));
  }
  return invited;
}

// The claim is durable before the secret leaves, so no crash lets a second host use the token.
std::string redeem(const Path& state_dir, const Invited& invited, const std::string& key,
                   const std::string& claim) {
  constexpr const char* remedy =
      "get a new one on the mirror host, with `redomirror invite` or with \"New token\" in the console";
  Invitation invitation = invited.invitation;
  // While the secret is being changed, the second is the new one.
  const config::Secrets secrets = config::read_secrets(invited.secret_file);
  invitation.secret = secrets.second.empty() ? secrets.first : secrets.second;
  tokens_file(state_dir).change([&](api::Json& tokens) {
    StoredToken token = token_of(tokens, invitation.agent);
    const std::string claimant = sha256_hex(claim);
    if (!same_secret(token.key, key)) throw Error("", "a newer token has replaced this one", remedy);
    if (!token.claim.empty() && !same_secret(token.claim, claimant))
      throw Error("", "the token has been used already", remedy);
    if (monitor::unix_ms(real_clock().wall()) >= token.expires_ms)
      throw Error("", "the token expired at " + iso_time(monitor::wall_time(token.expires_ms)), remedy);
    token.claim = claimant;
    tokens[invitation.agent] = config::write_json(token);
    invitation.source = token.source;
    invitation.schemas = token.schemas;
  });
  log_info(fmt::format("agent {}: its token has been used", invitation.agent));
  return config::json_text(config::write_json(invitation));
}

}  // namespace

api::InviteRequest checked_invitation(api::InviteRequest request) {
  if (!request.server_address.empty())
    request.server_address = to_string(control::address_from(request.server_address));
  request.source = with_user(standard_source_url(request.source), "mirror");
  if (!request.source.empty()) parse_oracle_url("source", request.source);
  if (holds_password(request.source)) {
    throw UsageError("source", "it holds a password, which belongs only on the database host",
                     "leave the password out; `redomirror join` asks for it");
  }
  if (config::json_text(config::write_json(request)).size() > link::max_invitation_bytes - 1000) {
    throw UsageError("schemas", "the list is too long for a token",
                     "leave it out, and give it to `redomirror join --schema`");
  }
  return request;
}

api::JoinToken invite_agent(const server::Config& config, const api::InviteRequest& request) {
  const api::InviteRequest given = checked_invitation(request);
  const std::string& agent = feed_named(config, given.agent).name;
  StoredToken token;
  tokens_file(config.state_dir).change([&](api::Json& tokens) {
    token = token_of(tokens, agent);
    token.key = link::new_join_key();
    token.expires_ms = monitor::unix_ms(real_clock().wall() + token_lifetime);
    token.claim.clear();
    if (!given.server_address.empty()) token.server_address = given.server_address;
    if (token.server_address.empty()) token.server_address = likely_address(config, tokens);
    if (!given.source.empty()) token.source = given.source;
    if (!given.schemas.empty()) token.schemas = given.schemas;
    tokens[agent] = config::write_json(token);
  });
  const server::ConsoleConfig listening{.listen = config.listen};
  return {.token = to_string(link::JoinToken{control::address_from(token.server_address), token.key}),
          .expires_ms = token.expires_ms,
          .server_address = token.server_address,
          .only_this_host = !listening.is_beyond_loopback(),
          .message = fmt::format("agent {}: it has a new token, and any earlier one no longer works", agent)};
}

void forget_invitation(const Path& state_dir, const std::string& agent) {
  const config::JsonFile file = tokens_file(state_dir);
  if (file.read().contains(agent)) file.change([&](api::Json& tokens) { tokens.erase(agent); });
}

void publish_invitations(server::Server& server) {
  const auto config = server.config();
  std::map<std::string, Invited> by_key;
  std::vector<std::string> keys;
  try {
    const api::Json tokens = tokens_file(config->state_dir).read();
    for (const server::FeedConfig& feed : config->feeds) {
      if (tokens.contains(feed.name))
        by_key[keys.emplace_back(token_of(tokens, feed.name).key)] = invited_by(*config, feed);
    }
  } catch (const Error& error) {
    log_error(error.what());  // Damaged tokens stop no mirror.
  }
  server.agents_port().accept_joins(
      keys, [by_key, state_dir = config->state_dir](const std::string& key, const std::string& claim) {
        if (!by_key.contains(key)) throw Error("", "the token has just been withdrawn", "");
        return redeem(state_dir, by_key.at(key), key, claim);
      });
}

}  // namespace redomirror::console
