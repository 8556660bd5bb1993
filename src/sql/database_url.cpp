#include "sql/database_url.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/typed_text.h"

namespace redomirror {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// In either case.
bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (text.size() < prefix.size() || ::strncasecmp(text.data(), prefix.data(), prefix.size()) != 0)
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Removes KEY=VALUE from the options after the '?', and gives the value.
std::string take_option(std::string& place, const std::string& key) {
  const std::size_t start = std::min(place.find('?' + key + '='), place.find('&' + key + '='));
  if (start == nowhere) return {};
  const std::size_t end = std::min(place.find('&', start + 1), place.size());
  std::string value = place.substr(start + key.size() + 2, end - start - key.size() - 2);
  place.erase(end == place.size() ? start : start + 1, end - start);
  return value;
}

// [USER[/PASSWORD]@][//]PLACE
std::string from_connect_string(std::string_view text) {
  const std::size_t at = text.substr(0, std::min(text.find("?user="), text.find("?password="))).rfind('@');
  const std::string_view login = at == nowhere ? "" : text.substr(0, at);
  std::string_view rest = text.substr(at + 1);
  take_prefix(rest, "//");
  std::string place = with_ascii_punctuation(rest.substr(0, rest.find('?')));
  place += rest.substr(std::min(rest.find('?'), rest.size()));
  std::string user(login.substr(0, login.find('/')));
  std::string password(login.substr(std::min(user.size() + 1, login.size())));
  if (password.size() > 1 && password.starts_with('"') && password.ends_with('"'))
    password = password.substr(1, password.size() - 2);
  if (user.empty()) user = take_option(place, "user");
  if (password.empty()) password = take_option(place, "password");
  return fmt::format("oracle://{}{}{}@{}", url_escaped(user), password.empty() ? "" : ":",
                     url_escaped(password), place);
}

// What stands between the scheme and the host; empty if nothing does.
std::string_view login_in(std::string_view url) {
  const bool is_oracle = take_prefix(url, "oracle://");
  if (!is_oracle && !take_prefix(url, "postgresql://") && !take_prefix(url, "postgres://")) return {};
  const std::size_t at = (is_oracle ? url : url.substr(0, url.find('/'))).rfind('@');
  return at == nowhere ? "" : url.substr(0, at);
}

}  // namespace

std::string url_escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (special.find(letter) == nowhere) {
      escaped += letter;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<int>(letter));
    }
  }
  return escaped;
}

std::string standard_url(std::string_view typed) {
  std::string_view text = without_blanks(typed);
  for (const char* prefix : {"jdbc:oracle:thin:", "jdbc:oracle:oci:", "jdbc:oracle:oci8:"}) {
    if (take_prefix(text, prefix)) return from_connect_string(text);
  }
  for (const char* scheme : {"postgresql:", "sqlite:"}) {
    if (take_prefix(text, std::string("jdbc:") + scheme)) return std::string(scheme).append(text);
  }
  const std::string_view user = text.substr(0, text.find_first_of("/@"));
  // On PostgreSQL's port, it is more likely a URL whose scheme was forgotten.
  const bool is_connect_string = text.find('@') != nowhere && !user.empty() &&
                                 user.find_first_of(":= ") == nowhere && text.find(":5432/") == nowhere;
  return is_connect_string ? from_connect_string(text) : std::string(text);
}

std::string standard_source_url(std::string_view typed) {
  std::string url = standard_url(typed);
  const bool has_scheme = url.starts_with("oracle:") || url.starts_with("odbc:") ||
                          url.starts_with("jdbc:") || url.starts_with("sqlite:") ||
                          (url.find("://") != nowhere && !url.starts_with("tcp"));
  if (url.empty() || has_scheme) return url;
  const std::string start = url.substr(0, url.find('/'));
  if (start != url && !start.empty() && start != "localhost" && url.find('@') == nowhere &&
      with_ascii_punctuation(start).find_first_of(".:(") == nowhere) {
    throw UsageError("", "it could be a host and a service, or a user and a password",
                     "write USER@HOST/SERVICE, without the password");
  }
  const bool is_sid = url.find_first_of("@:/(. ") == nowhere;
  return from_connect_string(is_sid ? "localhost:1521:" + url : url);
}

bool lacks_user(std::string_view url) {
  const bool takes_one =
      url.starts_with("oracle://") || url.starts_with("postgresql://") || url.starts_with("postgres://");
  return takes_one && user_in(url).empty() && url.find("?user=") == nowhere && url.find("&user=") == nowhere;
}

std::string with_user(std::string url, std::string_view user) {
  if (!lacks_user(url)) return url;
  const std::size_t start = url.find("://") + 3;
  const bool has_mark = !login_in(url).empty() || url[start] == '@';
  return url.insert(start, url_escaped(user) + (has_mark ? "" : "@"));
}

std::string user_in(std::string_view url) {
  const std::string_view login = login_in(url);
  return std::string(login.substr(0, login.find(':')));
}

bool holds_password(std::string_view url) {
  std::string text(url);
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (!text.starts_with("odbc:"))
    return login_in(url).find(':') != nowhere || text.find("password=") != nowhere;
  // Oracle also takes UID=user/password, and people write DBQ=user/password@place.
  const std::size_t user = text.find("uid");
  return text.find("pwd") != nowhere || text.find("password") != nowhere || text.find('@') != nowhere ||
         (user != nowhere && text.find('/', user) < text.find(';', user));
}

}  // namespace redomirror
