// The SQL*Plus script that prepares a database for being mirrored. It needs no login to write.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace redomirror::source {

// The agent cannot work without these.
inline constexpr std::array<std::string_view, 9> needed_views{
    "V$DATABASE",       "V$DATABASE_INCARNATION", "V$PARAMETER", "V$LOGFILE",  "V$ARCHIVE_DEST",
    "V$TIMEZONE_NAMES", "GV$TRANSACTION",         "DBA_EXTENTS", "DBA_OBJECTS"};

// What stands between GRANT and TO.
std::string grant_on_view(std::string_view view);

struct SetupFacts {
  std::string user;  // As Oracle stores it.
  bool user_exists = false;
  std::string container;      // Empty if the database is known to have none.
  std::string target_scheme;  // Such as "kafka".
  std::string log_advice;     // Why the logs cannot be read, if that is known.
};

// It holds no password, but asks for one. Throws UsageError for a name that SQL*Plus would misread.
std::string setup_script(const SetupFacts& facts);

}  // namespace redomirror::source
