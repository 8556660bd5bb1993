// The address of a database as a DBA writes it. Each function takes any of the forms in
// docs/configuration.md.
#pragma once

#include <string>
#include <string_view>

namespace redomirror {

// Turns a JDBC URL, or SQL*Plus's USER@HOST:PORT/SERVICE, into our own form. Other text only loses the blanks
// around it.
std::string standard_url(std::string_view typed);
// The same where only Oracle can be meant, so the user may be left out too. A single word is then a SID on
// the agent's host.
std::string standard_source_url(std::string_view typed);

// These know the URLs of Oracle and PostgreSQL, in our own form.
bool lacks_user(std::string_view url);
std::string with_user(std::string url, std::string_view user);  // Only if it lacks one.
std::string user_in(std::string_view url);                      // Empty if there is none.
// Also true of an ODBC connection string that may hold one.
bool holds_password(std::string_view url);

// Writes each of the `special` characters as %XX.
std::string url_escaped(std::string_view text, std::string_view special = "%:/@?& ");

}  // namespace redomirror
