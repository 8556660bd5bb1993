#include "link/join.h"

#include <fmt/format.h>
#include <openssl/rand.h>

#include <array>
#include <cctype>

#include "base/bytes.h"
#include "base/error.h"
#include "journal/compression.h"
#include "link/agent_link.h"

namespace redomirror::link {
namespace {

constexpr std::string_view token_prefix = "rm1-";
constexpr std::size_t key_digits = 32;
constexpr std::size_t check_digits = 6;

// A slip in copying must not send the agent to another address.
std::string check_digits_of(std::string_view digits) {
  return fmt::format("{:016x}", journal::checksum(as_bytes(digits))).substr(0, check_digits);
}

}  // namespace

std::string new_join_key() {
  std::array<std::uint8_t, key_digits / 2> random{};
  if (RAND_bytes(random.data(), random.size()) != 1)
    throw Error("", "the system gave no random bytes", "check OpenSSL's configuration");
  return to_hex(random);
}

std::string to_string(const JoinToken& token) {
  const std::string digits = token.key + to_hex(as_bytes(to_string(token.server)));
  return fmt::format("{}{}{}", token_prefix, digits, check_digits_of(digits));
}

JoinToken parse_join_token(std::string_view text) {
  std::string word;
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) != 0 || letter == '-') word += static_cast<char>(std::tolower(letter));
  }
  if (word.starts_with(token_prefix) && word.size() > token_prefix.size() + key_digits + check_digits) {
    const std::string digits =
        word.substr(token_prefix.size(), word.size() - token_prefix.size() - check_digits);
    if (word.ends_with(check_digits_of(digits))) {
      if (const auto server = parse_address(as_text(from_hex(digits.substr(key_digits)))))
        return {*server, digits.substr(0, key_digits)};
    }
  }
  throw UsageError(
      "the token", "it is incomplete or mistyped",
      "copy the whole word that begins with rm1-; on the mirror host, `redomirror invite` prints "
      "a new one");
}

std::string fetch_invitation(const JoinToken& token, const TlsFiles& tls, const std::string& claim) {
  using Outcome = ProbeResult::Outcome;
  SenderOptions nameless;
  nameless.secret = token.key;
  nameless.identity = claim;
  const ProbeResult result = probe(token.server, tls, nameless);
  if (result.outcome == Outcome::accepted) return result.invitation;
  const std::string server = to_string(token.server);
  if (result.outcome == Outcome::refused) throw Error(server, result.problem, "");
  if (result.outcome == Outcome::wrong_secret) {
    throw Error(server, "what answers there does not know this token",
                "use the newest token, or get a new one with `redomirror invite` on the mirror host; a proxy "
                "that opens TLS also causes this");
  }
  throw Error("", result.problem,
              fmt::format("start the server, open {} in any firewall, and run this command again; if that "
                          "address is wrong, `redomirror invite --server HOST` on the mirror host prints "
                          "another token",
                          server));
}

}  // namespace redomirror::link
