#include "sql/oracle_connection.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <regex>
#include <vector>

#include "base/error.h"
#include "sql/database_url.h"
#include "sql/oracle_driver.h"
#include "sql/oracle_errors.h"

namespace redomirror {
namespace {

constexpr std::string_view oracle_scheme = "oracle://";
constexpr std::string_view odbc_scheme = "odbc:";
// Writes and LOBs on; numbers and timestamps never narrowed; no failover but our own; timeouts on.
constexpr std::string_view oracle_driver_settings =
    "DBA=W;LOB=T;FWC=F;BNF=F;BTD=F;NUM=US;FEN=F;QTO=T;FBS=1048576";

// The URL may hold a password, so no message quotes it.
UsageError bad_oracle_url(const std::string& where, const std::string& problem) {
  return {where, problem,
          "write USER@HOST:1521/SERVICE, USER@HOST:1521:SID, a JDBC URL with its user, or odbc: and a whole "
          "ODBC connection string"};
}

std::string in_capitals(std::string_view text) {
  std::string capitals;
  for (const char character : text)
    capitals += static_cast<char>(std::toupper(static_cast<unsigned char>(character)));
  return capitals;
}

std::string without_escapes(const std::string& where, std::string_view text) {
  constexpr int hexadecimal = 16;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, hexadecimal).ptr;
      if (end - digits.data() != 2 || byte == 0)
        throw bad_oracle_url(where, "a % in the URL must be written %25");
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::string odbc_setting(std::string_view key, std::string_view value) {
  const bool plain = value.find_first_of(";{}") == std::string_view::npos && !value.starts_with(' ') &&
                     !value.ends_with(' ');
  std::string text;
  for (const char character : value) text.append(character == '}' ? 2 : 1, character);
  return std::string(key) + (plain && key != "DRIVER" ? "=" + text + ";" : "={" + text + "};");
}

// Each is KEY=VALUE as written. A value in braces may hold semicolons, and braces doubled.
std::vector<std::string_view> odbc_settings(const std::string& where, std::string_view text) {
  std::vector<std::string_view> settings;
  while (text.find_first_not_of("; ") != std::string_view::npos) {
    text.remove_prefix(text.find_first_not_of("; "));
    std::size_t end = text.find_first_of("=;");
    if (end == std::string_view::npos || text[end] != '=')
      throw bad_oracle_url(where, "a part of the connection string is not KEY=VALUE");
    if (text.substr(++end).starts_with('{')) {
      while ((end = text.find('}', end)) != std::string_view::npos && text.substr(end).starts_with("}}"))
        end += 2;
      if (end == std::string_view::npos)
        throw bad_oracle_url(where, "a brace in the connection string is not closed");
    }
    end = std::min(text.find(';', end), text.size());
    settings.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return settings;
}

OracleAddress from_connection_string(const std::string& where, std::string_view text,
                                     const std::string& password) {
  OracleAddress address{
      .connection_string = {}, .description = std::string(odbc_scheme), .names_driver = false};
  for (const std::string_view setting : odbc_settings(where, text)) {
    const std::string key = in_capitals(setting.substr(0, setting.find_first_of(" =")));
    if (!password.empty() && (key == "PWD" || key == "PASSWORD")) continue;
    address.connection_string.append(setting).append(";");
    address.names_driver = address.names_driver || key == "DRIVER" || key == "DSN" || key == "FILEDSN";
    const bool is_place =
        key == "DSN" || key == "DBQ" || key.starts_with("SERVER") || key == "PORT" || key == "DATABASE";
    if (!is_place && key != "UID") continue;
    if (address.description != odbc_scheme) address.description += ';';
    // Oracle also takes UID=user/password, and people write DBQ=user/password@place.
    const std::size_t slash = setting.find('/');
    const std::size_t at = setting.rfind('@');
    const bool has_login = key == "DBQ" && at != std::string_view::npos && slash < at;
    address.description.append(is_place && !has_login ? setting : setting.substr(0, slash));
    if (has_login) address.description.append(setting.substr(at));
  }
  if (address.connection_string.empty()) throw bad_oracle_url(where, "the connection string is empty");
  if (address.description == odbc_scheme) address.description += "...";
  if (!password.empty()) address.connection_string += odbc_setting("PWD", password);
  return address;
}

// The driver ignores ODBC's login timeout, and by default the client never notices that a host has died. Only
// a descriptor can set both for every release of the client. Richer forms of Easy Connect stay as they are.
std::string connect_descriptor(const std::string& place) {
  constexpr std::size_t longest_place = 1000;
  static const std::regex plain(
      R"((?:\[([0-9a-fA-F:.]+)\]|([-\w.]+))(?::(\d+))?(?:/([-\w.$#]+)|:([A-Za-z+][\w$#]*)))");
  if (place.starts_with('(') || place.starts_with("tcp://") || place.starts_with("tcps://")) return place;
  std::smatch part;
  if (place.size() > longest_place || !std::regex_match(place, part, plain)) return "//" + place;
  return "(DESCRIPTION=(ENABLE=BROKEN)(EXPIRE_TIME=1)(CONNECT_TIMEOUT=30)(ADDRESS=(PROTOCOL=TCP)(HOST=" +
         part.str(1) + part.str(2) + ")(PORT=" + (part[3].matched ? part.str(3) : "1521") +
         "))(CONNECT_DATA=(" + (part[5].matched ? "SID=" + part.str(5) : "SERVICE_NAME=" + part.str(4)) +
         ")))";
}

OracleAddress from_oracle_url(const std::string& where, std::string_view text, const std::string& password) {
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || at == 0 || text.front() == ':')
    throw bad_oracle_url(where, "the URL names no user");
  const std::string_view login = text.substr(0, at);
  const std::string_view user = login.substr(0, login.find(':'));
  if (user.find('/') != std::string_view::npos)
    throw bad_oracle_url(where, "a colon, not a slash, stands before a password");
  const std::string_view place = text.substr(at + 1, text.find('?', at) - at - 1);
  const std::string_view query = text.substr(at + 1 + place.size());
  const std::size_t slash = place.find('/');
  const bool is_alias = place.find_first_of(":/") == std::string_view::npos;
  if (place.empty() || place.find_first_of(":/") == 0) throw bad_oracle_url(where, "the URL names no host");
  const std::string plain_place = without_escapes(where, place);
  const std::string target = is_alias ? plain_place : connect_descriptor(plain_place);
  if (target.starts_with("//") && (slash == std::string_view::npos || slash + 1 == place.size()))
    throw bad_oracle_url(where, "the URL names no service");
  if (!plain_place.starts_with('(') && plain_place.find(' ') != std::string::npos)
    throw bad_oracle_url(where, "the address has a blank in it, and AS SYSDBA is not supported");
  if (std::smatch port; plain_place.size() < 1000 &&
                        std::regex_search(plain_place, port, std::regex(R"(:(\d+)(?:$|[/:]\w+$|/))")) &&
                        !plain_place.starts_with('[') &&
                        (port.length(1) > 5 || std::stoi(port.str(1)) > UINT16_MAX))
    throw bad_oracle_url(where, "the port is above 65535");
  constexpr std::string_view driver_option = "?driver=";
  if (!query.empty() && (!query.starts_with(driver_option) || query.find('&') != std::string_view::npos)) {
    throw bad_oracle_url(where, "the only option of the URL is ?driver=NAME");
  }
  const std::string own_password =
      without_escapes(where, login.substr(std::min(user.size() + 1, login.size())));
  return {.connection_string =
              (query.empty()
                   ? ""
                   : odbc_setting("DRIVER", without_escapes(where, query.substr(driver_option.size())))) +
              odbc_setting("DBQ", target) + odbc_setting("UID", without_escapes(where, user)) +
              odbc_setting("PWD", password.empty() ? own_password : password) +
              std::string(oracle_driver_settings),
          .description = std::string(oracle_scheme).append(user).append("@").append(place),
          .names_driver = !query.empty()};
}

// Narrow text travels in the character set that NLS_LANG names when the driver is loaded.
void set_oracle_environment() {
  static std::once_flag once;
  std::call_once(once, [] {
    ::setenv("NLS_LANG", "AMERICAN_AMERICA.AL32UTF8", 1);  // NOLINT(concurrency-mt-unsafe)
    ::setenv("ORA_SDTZ", "UTC", 1);                        // NOLINT(concurrency-mt-unsafe)
  });
}

// Empty unless the address begins by naming its driver as a file.
Path driver_file_of(const OracleAddress& address) {
  constexpr std::string_view opening = "DRIVER={";
  const std::string& text = address.connection_string;
  if (!text.starts_with("DRIVER={/")) return {};
  return text.substr(opening.size(), text.find('}') - opening.size());
}

std::string newest_oracle_driver() {
  std::string newest = registered_oracle_driver();
  if (newest.empty()) throw OdbcError("IM002", 0, "odbcinst.ini lists no driver with Oracle in its name");
  return newest;
}

// Oracle has a great many ways to say that it cannot be reached just now, and few that refuse a login for
// good.
OdbcConnection log_in(const std::string& connection_string, std::chrono::seconds statement_timeout) {
  try {
    return OdbcConnection(connection_string, statement_timeout);
  } catch (const OdbcError& error) {
    if (oracle_code(error.what()) == 0 || sort_oracle_error(error) != OracleFailure::other) throw;
    throw OdbcError("08001", error.native_code(), error.what());
  }
}

}  // namespace

bool is_oracle_url(std::string_view url) {
  const std::string standard = standard_url(url);
  return standard.starts_with("oracle:") || standard.starts_with(odbc_scheme);
}

OracleAddress parse_oracle_url(const std::string& where, std::string_view url, const std::string& password) {
  set_oracle_environment();
  const std::string standard = standard_url(url);
  if (standard.starts_with(odbc_scheme))
    return from_connection_string(where, standard.substr(odbc_scheme.size()), password);
  if (!standard.starts_with(oracle_scheme))
    throw bad_oracle_url(where, "it is not the address of an Oracle login");
  OracleAddress address = from_oracle_url(where, standard.substr(oracle_scheme.size()), password);
  // A driver finds its messages and character sets only in its own home. A process can have just one.
  if (const Path home = oracle_home_of(driver_file_of(address)); !home.empty()) {
    static std::once_flag once;
    std::call_once(once, [&] { ::setenv("ORACLE_HOME", home.c_str(), 1); });  // NOLINT(concurrency-mt-unsafe)
  }
  return address;
}

OracleAddress oracle_address(const std::string& where, const std::string& url,
                             const std::function<std::string()>& read_password) {
  OracleAddress address = parse_oracle_url(where, url, read_password());
  address.present_string = [=] { return parse_oracle_url(where, url, read_password()).connection_string; };
  return address;
}

OdbcConnection connect_to_oracle(const OracleAddress& address, std::chrono::seconds statement_timeout) {
  // If this fails, so does the login, with the reason.
  if (const Path file = driver_file_of(address); !file.empty()) load_oracle_driver(file);
  const std::string driver = address.names_driver ? "" : odbc_setting("DRIVER", newest_oracle_driver());
  OdbcConnection connection =
      log_in(driver + (address.present_string ? address.present_string() : address.connection_string),
             statement_timeout);
  if (address.is_asm) return connection;
  // A logon trigger can have changed any of these. The first two also reset the formats of dates.
  connection.execute("ALTER SESSION SET NLS_LANGUAGE = 'AMERICAN' NLS_TERRITORY = 'AMERICA'");
  connection.execute(
      "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' NLS_COMP = 'BINARY' "
      "NLS_SORT = 'BINARY' "
      "NLS_LENGTH_SEMANTICS = 'BYTE' NLS_NCHAR_CONV_EXCP = 'TRUE' TIME_ZONE = '+00:00'");
  connection.commit();
  return connection;
}

}  // namespace redomirror
