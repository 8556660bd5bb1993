#include "source/inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "oracle/dictionary/sys_tables.h"
#include "source/advice.h"
#include "source/log_places.h"
#include "source/schema_objects.h"
#include "source/setup_script.h"

namespace redomirror::source {
namespace {

// Virtual Private Database, Label Security and Data Redaction, each with the privilege that lifts it.
constexpr std::array<std::pair<const char*, const char*>, 3> row_policies{
    {{"SELECT OBJECT_OWNER, OBJECT_NAME FROM ALL_POLICIES WHERE ENABLE = 'YES' AND SEL = 'YES'",
      "EXEMPT ACCESS POLICY"},
     {"SELECT SCHEMA_NAME, TABLE_NAME FROM ALL_SA_TABLE_POLICIES WHERE STATUS = 'ENABLED'",
      "EXEMPT ACCESS POLICY"},
     {"SELECT OBJECT_OWNER, OBJECT_NAME FROM REDACTION_POLICIES WHERE ENABLE = 'YES'",
      "EXEMPT REDACTION POLICY"}}};

constexpr const char* users_view = "SYS.REDOMIRROR_USERS";

bool may_run(Session& session, const std::string& query) {
  try {
    session.query(query);
    return true;
  } catch (const SourceError& error) {
    if (error.kind() == SourceError::Kind::unreachable) throw;
    return error.kind() != SourceError::Kind::refused;
  }
}

std::string demand_grants(Session& session, const std::vector<std::string>& missing, const std::string& all,
                          const std::string& alternative = {}) {
  if (missing.empty()) return all + " can be read";
  throw Error(
      "", fmt::format("{} of {} cannot be read", missing.size(), all),
      grant_statements(session, missing) +
          (alternative.empty() ? ""
                               : "\nor, for later tables too, " + grant_statements(session, {alternative})));
}

std::vector<std::string> missing_sys_grants(Session& session, const std::string& as_of, bool schema_only) {
  std::vector<std::string> missing;
  const bool sees_objects = may_run(session, "SELECT 1 FROM SYS.OBJ$ WHERE 1 = 0");
  for (const dictionary::SysTableSpec& table : dictionary::sys_tables()) {
    const std::string name(table.name);
    const std::string read =
        table.id == dictionary::SysTable::user && !schema_only ? users_table(session) : "SYS." + name;
    if (table.id == dictionary::SysTable::enc || dictionary::is_schema_only(table.id) != schema_only ||
        may_run(session, fmt::format("SELECT 1 FROM {}{} WHERE 1 = 0", read, as_of)))
      continue;
    const bool release_lacks_it =
        sees_objects && session.query("SELECT 1 FROM SYS.OBJ$ WHERE OWNER# = 0 AND NAME = ?", {name}).empty();
    if (!release_lacks_it) missing.push_back("SELECT, FLASHBACK ON SYS." + name);
  }
  return missing;
}

std::string check_dictionary_grants(Session& session) {
  std::vector<std::string> missing;
  for (const std::string_view view : needed_views) {
    if (!may_run(session, fmt::format("SELECT 1 FROM {} WHERE 1 = 0", view)))
      missing.push_back(grant_on_view(view));
  }
  const bool knows_scn = missing.empty() || !missing.front().ends_with("$DATABASE");
  const std::string as_of = knows_scn ? fmt::format(" AS OF SCN {}", session.current_scn()) : "";
  for (std::string& grant : missing_sys_grants(session, as_of, false)) missing.push_back(std::move(grant));
  try {
    return demand_grants(session, missing, "the dictionary's tables and views");
  } catch (const Error& lack) {
    const bool lacks_users =
        std::ranges::any_of(missing, [](const std::string& grant) { return grant.ends_with(".USER$"); });
    if (!lacks_users || is_on_amazon_rds(session)) throw;
    throw Error(lack.where(), lack.problem(),
                fmt::format("{0}\nSYS.USER$ holds password hashes. In place of its grant, you can run:\n"
                            "  CREATE VIEW {1} AS SELECT USER#, NAME, TYPE#, SPARE1 FROM SYS.USER$;\n"
                            "  GRANT SELECT, FLASHBACK ON {1} TO {2};",
                            lack.remedy(), users_view, sql_name(session.value("SELECT USER FROM DUAL"))));
  }
}

std::string check_archiving(Session& session) {
  if (session.value("SELECT LOG_MODE FROM V$DATABASE") == "ARCHIVELOG")
    return "the database archives its logs";
  throw Error(
      "", "the database is not in ARCHIVELOG mode",
      is_on_amazon_rds(session)
          ? "turn on the instance's automated backups"
          : "this takes the database down, and its archives must be purged from then on; as SYS, in the root "
            "of a multitenant database, run:\n"
            "  SHUTDOWN IMMEDIATE\n  STARTUP MOUNT\n  ALTER DATABASE ARCHIVELOG;\n  ALTER DATABASE OPEN;");
}

std::string check_supplemental_logging(Session& session) {
  if (session.value("SELECT SUPPLEMENTAL_LOG_DATA_MIN FROM V$DATABASE") == "NO") {
    throw Error(
        "", "supplemental logging is off",
        std::string("this waits for open transactions and invalidates cursors, so choose a quiet time; ") +
            (is_on_amazon_rds(session)
                 ? "as the master user, run:\n  EXEC "
                   "rdsadmin.rdsadmin_util.alter_supplemental_logging('ADD');\n"
                   "  EXEC rdsadmin.rdsadmin_util.alter_supplemental_logging('ADD', 'PRIMARY KEY');"
                 : "as SYS on the primary, in the root of a multitenant database, run:\n"
                   "  ALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS;"));
  }
  if (session.value("SELECT FORCE_LOGGING FROM V$DATABASE") != "NO") return "it is on, and logging is forced";
  return "it is on; ALTER DATABASE FORCE LOGGING would also keep NOLOGGING loads from needing a reload";
}

std::string check_threads(Session& session) {
  refuse_snapshot_standby(session);
  const std::size_t count = find_threads(session).size();
  return count > 1 ? fmt::format("the source has {}, and the logs of each are needed", count)
                   : "the source is a single instance";
}

std::string check_log_ends(Session& session) {
  if (!find_log_ends(session).empty()) return "the source tells where its logs end";
  if (may_run(session, "SELECT 1 FROM V$THREAD WHERE 1 = 0"))
    return "V$THREAD does not tell it, so online logs are taken to be the live ones while they are written";
  return fmt::format(
      "online logs are taken to be the live ones; after GRANT SELECT ON SYS.V_$THREAD TO {} that is checked",
      sql_name(session.value("SELECT USER FROM DUAL")));
}

}  // namespace

std::string missing_schema_grants(Session& session) {
  const std::vector<std::string> missing =
      missing_sys_grants(session, fmt::format(" AS OF SCN {}", session.current_scn()), true);
  return missing.empty() ? "" : grant_statements(session, missing);
}

std::string users_table(Session& session) {
  const auto may_read = [&](const char* name) {
    return may_run(session, fmt::format("SELECT 1 FROM {} WHERE 1 = 0", name));
  };
  return may_read("SYS.USER$") || !may_read(users_view) ? "SYS.USER$" : users_view;
}

std::string check_lifetimes(Session& session, const std::function<void(const std::string&)>& warn) {
  constexpr std::uint64_t least_undo_seconds = 3600;
  const auto first_value = [&](const char* query) {
    const TextRows rows = rows_if_allowed(session, query).value_or(TextRows());
    return rows.empty() ? "" : rows[0][0];
  };
  const std::string undo = first_value("SELECT VALUE FROM V$PARAMETER WHERE NAME = 'undo_retention'");
  if (!undo.empty() && number_in(undo) < least_undo_seconds) {
    warn(fmt::format(
        "UNDO_RETENTION is {} seconds, so a longer snapshot or comparison may meet ORA-01555; raise it "
        "if the undo tablespace has the room",
        undo));
  }
  const std::string expiry = first_value("SELECT TO_CHAR(EXPIRY_DATE, 'YYYY-MM-DD') FROM USER_USERS");
  if (!expiry.empty()) {
    warn(fmt::format(
        "the password expires on {}; change it and source.password_file before then, or give the user a "
        "profile with PASSWORD_LIFE_TIME UNLIMITED",
        expiry));
  }
  return fmt::format("undo is kept for {}, and the password {}",
                     undo.empty() ? "an unknown time" : undo + " seconds",
                     expiry.empty() ? "shows no end" : "until " + expiry);
}

std::vector<Requirement> requirements(Session& session, bool captures) {
  std::vector<Requirement> all{{"grants", [&session] { return check_dictionary_grants(session); }}};
  if (!captures) return all;
  all.push_back({"DBMS_METADATA", [&session] {
                   const std::string grant = missing_catalog_role(session);
                   return grant.empty() ? "it shows other users' objects"
                                        : "only a baseline into Oracle needs it; for that, " + grant;
                 }});
  all.push_back({"archive mode", [&session] { return check_archiving(session); }});
  all.push_back({"supplemental logging", [&session] { return check_supplemental_logging(session); }});
  all.push_back({"redo threads", [&session] { return check_threads(session); }});
  all.push_back({"end of the logs", [&session] { return check_log_ends(session); }});
  return all;
}

std::string check_table_grants(Session& session, std::span<const TablePtr> tables) {
  const Scn scn = session.current_scn();
  std::vector<std::string> missing;
  for (const TablePtr& table : tables) {
    const std::string name = sql_name(table->owner) + '.' + sql_name(table->name);
    if (!may_run(session, fmt::format("SELECT 1 FROM {} AS OF SCN {} WHERE 1 = 0", name, scn)))
      missing.push_back("SELECT, FLASHBACK ON " + name);
  }
  const std::string found = demand_grants(session, missing, fmt::format("the {} tables", tables.size()),
                                          "SELECT ANY TABLE, FLASHBACK ANY TABLE");
  return require_unfiltered(session, tables)
             ? found
             : found + "; to be sure that none is redacted, grant SELECT ON SYS.REDACTION_POLICIES";
}

bool require_unfiltered(Session& session, std::span<const TablePtr> tables) {
  std::set<std::vector<std::string>> names;
  for (const TablePtr& table : tables) names.insert({table->owner, table->name});
  std::set<std::string> filtered;
  std::set<std::string> exemptions;
  bool saw_last_view = false;
  for (const auto& [query, exemption] : row_policies) {
    const std::optional<TextRows> policies = rows_if_allowed(session, query);
    saw_last_view = policies.has_value();
    std::set<std::string> ours;
    for (const std::vector<std::string>& table : policies.value_or(TextRows())) {
      if (names.contains(table)) ours.insert(table[0] + '.' + table[1]);
    }
    if (ours.empty() ||
        !session.query("SELECT 1 FROM SESSION_PRIVS WHERE PRIVILEGE = ?", {exemption}).empty())
      continue;
    filtered.merge(ours);
    exemptions.insert(exemption);
  }
  if (filtered.empty()) return saw_last_view;
  const bool is_one = filtered.size() == 1;
  throw SourceError(SourceError::Kind::refused,
                    fmt::format("{} {}", is_one ? "table" : "tables", fmt::join(filtered, ", ")),
                    fmt::format("a policy hides or masks some of {} from queries, though not from redo",
                                is_one ? "it" : "each"),
                    fmt::format("{} GRANT {} TO {}; or exclude the {}", as_administrator(session),
                                fmt::join(exemptions, ", "), sql_name(session.value("SELECT USER FROM DUAL")),
                                is_one ? "table" : "tables"));
}

void require_granted(Session& session, const TableDef& table) {
  const std::string name = sql_name(table.owner) + '.' + sql_name(table.name);
  if (may_run(session, fmt::format("SELECT 1 FROM {} WHERE 1 = 0", name)) ||
      session
          .query("SELECT 1 FROM DBA_OBJECTS WHERE OBJECT_TYPE = 'TABLE' AND OWNER = ? AND OBJECT_NAME = ?",
                 {table.owner, table.name})
          .empty())
    return;
  throw SourceError(
      SourceError::Kind::refused, "table " + table.qualified_name(),
      "it exists, but the agent's user may not read it",
      fmt::format("{} GRANT SELECT, FLASHBACK ON {} TO {}; SELECT ANY TABLE and FLASHBACK ANY "
                  "TABLE would cover later tables too",
                  as_administrator(session), name, sql_name(session.value("SELECT USER FROM DUAL"))));
}

}  // namespace redomirror::source
