#include "source/setup_script.h"

#include <fmt/format.h>

#include <sstream>

#include "oracle/dictionary/sys_tables.h"
#include "source/session.h"

namespace redomirror::source {
namespace {

// In SQL*Plus, & begins a variable and a line break can begin a command, even inside quotes.
std::string script_name(const std::string& name) {
  if (name.find_first_of("&\"\r\n") != std::string::npos) {
    throw UsageError("", fmt::format("{:?} cannot be a name in a SQL*Plus script", name),
                     "use letters, digits and '_' for the source's user and service");
  }
  return sql_name(name);
}

std::string logging_part(const SetupFacts& facts) {
  return fmt::format(R"(
-- 1. The database must archive its logs. If this query says NOARCHIVELOG, plan a stop of the database,
--    arrange for old archives to be deleted, and run the four lines below it.
SELECT LOG_MODE FROM V$DATABASE;
-- SHUTDOWN IMMEDIATE
-- STARTUP MOUNT
-- ALTER DATABASE ARCHIVELOG;
-- ALTER DATABASE OPEN;

-- 2. Redo must say which row was changed. This statement waits for open transactions and invalidates
--    cursors, so choose a quiet time.
ALTER DATABASE ADD SUPPLEMENTAL LOG DATA ({}) COLUMNS;

-- 3. This makes NOLOGGING loads write redo too, in the whole database. You may leave it out, but then a
--    table must be copied again after each such load.
ALTER DATABASE FORCE LOGGING;
)",
                     facts.target_scheme == "kafka" ? "ALL" : "PRIMARY KEY");
}

std::string user_part(const SetupFacts& facts, const std::string& user) {
  std::string text = "\n-- 4. The agent's user belongs in the database that holds the schemas.\n";
  if (!facts.container.empty()) {
    text += fmt::format(
        "--    Correct this name if your pluggable database has another. A database without containers\n"
        "--    answers with an error, which does no harm.\nALTER SESSION SET CONTAINER = {};\n",
        script_name(facts.container));
  }
  text += R"(--    The script stops here rather than give rights in the root of a multitenant database.
WHENEVER SQLERROR EXIT FAILURE
DECLARE
  container VARCHAR2(128);
BEGIN
  IF DBMS_DB_VERSION.VERSION >= 12 THEN
    EXECUTE IMMEDIATE 'SELECT SYS_CONTEXT(''USERENV'', ''CON_NAME'') FROM DUAL' INTO container;
  END IF;
  IF container = 'CDB$ROOT' THEN
    RAISE_APPLICATION_ERROR(-20001, 'This is the root. Put ALTER SESSION SET CONTAINER = your PDB into part 4 of this script, and its service into source.url of agent.toml');
  END IF;
END;
/
WHENEVER SQLERROR CONTINUE
)";
  // SQL*Plus shows the line of an error, so the password has a line of its own.
  if (!facts.user_exists) {
    text +=
        fmt::format(R"(--    If the user exists already, CREATE USER fails, and its password stays as it is.
ACCEPT agent_password CHAR PROMPT 'The password that you gave to redomirror for this user: ' HIDE
CREATE USER {}
  IDENTIFIED BY "&agent_password";
UNDEFINE agent_password
)",
                    user);
  }
  return text + fmt::format("GRANT CREATE SESSION TO {};\n", user);
}

std::string grants_part(const SetupFacts& facts, const std::string& user) {
  std::string text = "\n-- 5. The agent reads where the logs are, and which transactions are open.\n";
  const auto grant = [&](const std::string& what) { text += fmt::format("GRANT {} TO {};\n", what, user); };
  for (const std::string_view view : needed_views) grant(grant_on_view(view));
  for (const char* view : {"V$THREAD", "V$ARCHIVED_LOG"}) grant(grant_on_view(view));
  text +=
      "\n-- 6. It reads the definitions of the tables. An older release lacks some of these, which does no "
      "harm.\n"
      "--    SYS.USER$ also holds password hashes; docs/baseline.md has a view to grant in its place.\n";
  for (const dictionary::SysTableSpec& table : dictionary::sys_tables()) {
    if (table.id == dictionary::SysTable::enc) text += "-- Only if you mirror encrypted columns:\n-- ";
    grant(fmt::format("SELECT, FLASHBACK ON SYS.{}", table.name));
  }
  text +=
      "\n-- 7. It copies and compares rows, also of tables that are created later. To grant less, leave "
      "this\n"
      "--    out, and `redomirror check` prints a grant for each table.\n";
  grant("SELECT ANY TABLE, FLASHBACK ANY TABLE");
  if (facts.target_scheme == "oracle" || facts.target_scheme == "odbc") {
    text += "\n-- 8. An Oracle target also gets the schemas' other objects.\n";
    grant("SELECT_CATALOG_ROLE");
  }
  return text;
}

}  // namespace

// A V$ name is a synonym, which takes no grant.
std::string grant_on_view(std::string_view view) {
  std::string granted(view);
  if (const std::size_t mark = view.find('$'); mark != std::string::npos) granted.insert(mark, "_");
  return "SELECT ON SYS." + granted;
}

std::string setup_script(const SetupFacts& facts) {
  const std::string user = script_name(facts.user);
  std::string text =
      R"(-- Prepares this database for redomirror. Read it, and then run it as SYS on the primary, in the root of a
-- multitenant database:
--   sqlplus / as sysdba @prepare-source.sql
-- You can run it again: what is already done stays so. Afterwards, `redomirror check` names whatever is
-- still missing. On Amazon RDS, create only the user, and run the statements that `check` prints.
SET ECHO OFF VERIFY OFF DEFINE ON
WHENEVER SQLERROR CONTINUE
)" + logging_part(facts) +
      user_part(facts, user) + grants_part(facts, user);
  if (!facts.log_advice.empty())
    text += "\n-- The agent cannot read all logs yet. Choose one of these ways:\n";
  std::istringstream advice(facts.log_advice);
  for (std::string line; std::getline(advice, line);) text += "-- " + line + '\n';
  return text + "\nEXIT\n";
}

}  // namespace redomirror::source
