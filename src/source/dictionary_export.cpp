#include "source/dictionary_export.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <set>

#include "base/log.h"
#include "oracle/dictionary/dictionary.h"
#include "oracle/dictionary/encryption.h"
#include "oracle/dictionary/filter.h"
#include "source/advice.h"
#include "source/inspection.h"
#include "source/log_places.h"
#include "sql/oracle_errors.h"

namespace redomirror::source {
namespace {

using namespace dictionary;

constexpr int unknown_region_error = 1882;

std::string with_replaced(std::string text, std::string_view mark, const std::string& value) {
  if (const std::size_t at = text.find(mark); at != std::string::npos) text.replace(at, mark.size(), value);
  return text;
}

// Open transactions are looked at before the SCN is chosen, so that none slips between.
void choose_scn(Session& session, DatabaseFacts& facts) {
  facts.start_scn = session.current_scn();
  const Scn oldest =
      number_in(session.value("SELECT TO_CHAR(MIN(START_SCN)) FROM GV$TRANSACTION WHERE START_SCN > 0"));
  if (oldest != 0) facts.start_scn = std::min(facts.start_scn, oldest);
  if (is_standby(session)) {
    facts.start_scn = 0;
    log_warning(
        "a standby does not see the primary's open transactions, so a new stream looks for their begins in "
        "up "
        "to 2 GB of earlier logs; set source.read_from_scn if one is older");
  }
  facts.scn = session.current_scn();
}

void read_facts(Session& session, DatabaseFacts& facts) {
  const auto of_database = [&](const char* what) {
    return session.value(fmt::format("SELECT {} FROM V$DATABASE", what));
  };
  const auto nls = [&](const char* name) {
    return session.value("SELECT VALUE FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = ?", {name});
  };
  facts.name = of_database("NAME");
  facts.container_dbid = facts.dbid = number_in(of_database("TO_CHAR(DBID)"));
  // Only releases that have this parameter know of containers.
  if (session.value("SELECT VALUE FROM V$PARAMETER WHERE NAME = 'enable_pluggable_database'") == "TRUE") {
    facts.container_id = number_in(session.value("SELECT SYS_CONTEXT('USERENV', 'CON_ID') FROM DUAL"));
    facts.container_name = session.value("SELECT SYS_CONTEXT('USERENV', 'CON_NAME') FROM DUAL");
    facts.container_dbid = number_in(of_database("TO_CHAR(CON_DBID)"));
  }
  facts.resetlogs_id = number_in(
      session.value("SELECT TO_CHAR(RESETLOGS_ID) FROM V$DATABASE_INCARNATION WHERE STATUS = 'CURRENT'"));
  facts.activation_id = number_in(of_database("TO_CHAR(ACTIVATION#)"));
  facts.highest_object = number_in(session.value(fmt::format(
      "SELECT TO_CHAR(MAX(OBJ#)) FROM SYS.OBJ$ AS OF SCN {} WHERE OBJ# < 2147483648", facts.scn)));
  facts.time_zone = session.value("SELECT DBTIMEZONE FROM DUAL");
  facts.character_set = nls("NLS_CHARACTERSET");
  facts.national_character_set = nls("NLS_NCHAR_CHARACTERSET");
  // Logging that is set for one pluggable database shows only in a view of its own.
  const auto logs = [&](const char* in_database, const char* in_container) {
    return of_database(in_database) == "YES" ||
           (facts.container_id != 0 &&
            has_row(session,
                    fmt::format("SELECT 1 FROM DBA_SUPPLEMENTAL_LOGGING WHERE {} = 'YES'", in_container)));
  };
  facts.logs_primary_keys = logs("SUPPLEMENTAL_LOG_DATA_PK", "PRIMARY_KEY");
  facts.logs_all_columns = logs("SUPPLEMENTAL_LOG_DATA_ALL", "ALL_COLUMN");
  for (const auto& [thread, sequence] : find_threads(session)) facts.threads.push_back(thread);
}

// A region's number is in the last two bytes of a stored TIMESTAMP WITH TIME ZONE.
void read_regions(Session& session, Dictionary& dictionary) {
  constexpr std::size_t stored_size = 13;
  constexpr unsigned region_mark = 0x8000;
  for (const auto& zone : session.query("SELECT DISTINCT TZNAME FROM V$TIMEZONE_NAMES")) {
    try {
      const auto stored =
          from_hex(session.value("SELECT RAWTOHEX(CAST(FROM_TZ(TIMESTAMP '2020-01-15 12:00:00', ?) AS "
                                 "TIMESTAMP WITH TIME ZONE)) FROM DUAL",
                                 zone));
      if (stored.size() != stored_size) continue;
      const unsigned last = load_big<std::uint16_t>(&stored[stored_size - 2]);
      if (last >= region_mark)
        dictionary.time_zone_regions[static_cast<std::uint16_t>((last - region_mark) >> 2U)] = zone[0];
    } catch (const SourceError& error) {
      if (oracle_code(error.problem()) != unknown_region_error) throw;
    }
  }
}

bool is_text(const SysColumnSpec& column) {
  return column.kind == CellKind::text || column.kind == CellKind::long_text;
}

class SysExport {
 public:
  SysExport(Session& session, Dictionary& dictionary)
      : session_(session),
        dictionary_(dictionary),
        as_of_(fmt::format("AS OF SCN {}", dictionary.database.scn)) {}

  void run() {
    std::vector<std::string> names;
    for (const SysTableSpec& table : sys_tables()) names.push_back(sql_text(table.name));
    const std::string own = fmt::format("OWNER# = 0 AND TYPE# = 2 AND NAME IN ({})", fmt::join(names, ", "));
    owners_ = owner_numbers();
    objects_ = fmt::format("SELECT OBJ# FROM SYS.OBJ$ {} WHERE (OWNER# IN ({}) OR {})", as_of_, owners_, own);
    for (const auto& row : session_.query(
             fmt::format("SELECT o.NAME, c.NAME FROM (SELECT OBJ#, NAME FROM SYS.OBJ$ {0} WHERE {1}) o, "
                         "SYS.COL$ {0} c WHERE c.OBJ# = o.OBJ#",
                         as_of_, own))) {
      columns_[row[0]].insert(row[1]);
    }
    if (columns_.contains("COM$") && missing_schema_grants(session_).empty()) {
      try {
        dictionary_.detailed_schemas = dictionary_.schemas;
        return read_sys_tables();
      } catch (const SourceError& error) {
        // A driver may refuse a LONG, and rows are mirrored without those.
        if (error.kind() != SourceError::Kind::refused) throw;
        log_warning(fmt::format("{}: {}; reading the dictionary without the tables' schemas", error.where(),
                                error.problem()));
        dictionary_.detailed_schemas.clear();
      }
    }
    read_sys_tables();
  }

 private:
  bool is_detailed() const { return !dictionary_.detailed_schemas.empty(); }

  void read_sys_tables() {
    for (const SysTableSpec& table : sys_tables()) {
      if (columns_.contains(std::string(table.name)) && (is_detailed() || !is_schema_only(table.id)))
        table.id == SysTable::enc ? read_keys(table) : read_sys_table(table);
    }
  }

  // Only encrypted columns need this grant. Without it, their tables say what they lack.
  void read_keys(const SysTableSpec& table) {
    try {
      if (has_encrypted_columns(dictionary_.rows)) read_sys_table(table);
    } catch (const SourceError& error) {
      if (error.kind() != SourceError::Kind::refused) throw;
      log_debug(error.what());
    }
  }

  std::string owner_numbers() {
    std::vector<std::uint64_t> numbers;
    for (const std::string& schema : dictionary_.schemas) {
      const std::string number = session_.value(
          fmt::format("SELECT TO_CHAR(USER#) FROM {} {} WHERE TYPE# = 1 AND NAME = ?", users_, as_of_),
          {schema});
      if (!number.empty()) numbers.push_back(number_in(number));
    }
    return numbers.empty() ? "NULL" : fmt::format("{}", fmt::join(numbers, ", "));
  }

  // A column that this release lacks is NULL.
  std::string expression(const SysTableSpec& table, const SysColumnSpec& column) {
    if (!columns_[std::string(table.name)].contains(std::string(column.name))) return "NULL";
    if (column.schema_only && !is_detailed()) return "NULL";
    if (is_text(column)) return std::string(column.name);
    if (column.kind == CellKind::raw) return fmt::format("RAWTOHEX({})", column.name);
    if (column.kind == CellKind::blob) {
      return fmt::format(
          "CASE WHEN DBMS_LOB.GETLENGTH({0}) <= 2000 THEN RAWTOHEX(DBMS_LOB.SUBSTR({0}, 2000, 1)) END",
          column.name);
    }
    return fmt::format("TO_CHAR({})", column.name);
  }

  std::string cell_of(const SysTableSpec& table, const SysColumnSpec& column, const std::string& text) const {
    if (text.empty() || is_text(column)) return text;
    if (column.kind == CellKind::blob || column.kind == CellKind::raw)
      return std::string(as_text(from_hex(text)));
    const std::optional<std::string> integer = parse_integer_cell(text);
    if (!integer) refuse(table, fmt::format("{} is '{}', which is no whole number", column.name, text));
    return column.kind == CellKind::decimal ? text : *integer;
  }

  void read_sys_table(const SysTableSpec& table) {
    std::string list = "ROWIDTOCHAR(ROWID)";
    for (const SysColumnSpec& column : table.columns) list += ", " + expression(table, column);
    std::string scope = with_replaced(std::string(table.scope), "{owners}", owners_);
    const std::string tables = objects_ + " AND TYPE# = 2";
    scope = with_replaced(with_replaced(scope, "{objects}", objects_), "{tables}", tables);
    scope = with_replaced(scope, "{indexes}",
                          fmt::format("SELECT OBJ# FROM SYS.IND$ {} WHERE BO# IN ({})", as_of_, tables));
    const std::string name = table.id == SysTable::user ? users_ : "SYS." + std::string(table.name);
    const std::string query = fmt::format("SELECT {} FROM {} {} WHERE {}", list, name, as_of_, scope);
    session_.for_each_row(query, {}, [&](const std::vector<std::string>& row) {
      const std::optional<SysRowAddress> address = parse_sys_row_address(row[0]);
      if (!address) refuse(table, fmt::format("'{}' is not a rowid", row[0]));
      SysCells cells;
      for (const SysColumnSpec& column : table.columns)
        cells.push_back(cell_of(table, column, row[cells.size() + 1]));
      dictionary_.rows.put(table.id, SysRow(*address, cells));
    });
  }

  [[noreturn]] void refuse(const SysTableSpec& table, const std::string& problem) const {
    throw SourceError(SourceError::Kind::refused,
                      fmt::format("{}, SYS.{}", session_.description(), table.name), problem,
                      "export the dictionary with scripts/export-dictionary.sql instead");
  }

  Session& session_;
  Dictionary& dictionary_;
  std::string as_of_;
  std::string users_ = users_table(session_);
  std::string owners_;
  std::string objects_;
  std::map<std::string, std::set<std::string>> columns_;
};

}  // namespace

std::vector<std::string> existing_schemas(Session& session, const std::vector<std::string>& named,
                                          const FilterRules& filter) {
  std::vector<std::string> users;
  for (const auto& row :
       session.query("SELECT NAME FROM " + users_table(session) + " WHERE TYPE# = 1 AND USER# <> 0"))
    users.push_back(row[0]);
  if (named.empty()) {
    const Filter patterns(filter);
    std::erase_if(users, [&](const std::string& user) {
      return !patterns.includes_tables_by_pattern() || !patterns.reaches_owner(user);
    });
    return users;
  }
  std::vector<std::string> schemas;
  for (const std::string& name : named) {
    auto found = std::ranges::find(users, name);
    if (found == users.end()) found = std::ranges::find(users, Pattern::parse(name + ".*").owner.text);
    if (found != users.end()) schemas.push_back(*found);
  }
  return schemas;
}

std::vector<std::string> resolve_schemas(Session& session, const std::vector<std::string>& named,
                                         const FilterRules& filter) {
  std::vector<std::string> schemas = existing_schemas(session, named, filter);
  for (const std::string& name : named) {
    if (schemas.size() == named.size() || !existing_schemas(session, {name}, filter).empty()) continue;
    throw UsageError(session.description(), fmt::format("there is no schema {}", name),
                     "spell it as in DBA_USERS; in a multitenant database, connect to the pluggable one");
  }
  if (!schemas.empty()) return schemas;
  throw UsageError(session.description(), "no schema is chosen",
                   R"(write a line like schemas = ["APP"] in the source section)");
}

Dictionary query_dictionary(Session& session, const std::vector<std::string>& schemas,
                            std::optional<Scn> scn) {
  Dictionary dictionary;
  dictionary.schemas = {schemas.begin(), schemas.end()};
  if (scn) {
    dictionary.database.scn = *scn;
  } else {
    choose_scn(session, dictionary.database);
  }
  read_facts(session, dictionary.database);
  read_regions(session, dictionary);
  SysExport(session, dictionary).run();
  return dictionary;
}

void export_dictionary(Session& session, const std::vector<std::string>& schemas, std::optional<Scn> scn,
                       const Path& file) {
  const Dictionary dictionary = query_dictionary(session, schemas, scn);
  // As replace_file_durably(), but the text of thousands of tables is never held whole.
  const Path draft = file.string() + ".new";
  const std::unique_ptr<File> written = real_disk().open(draft, OpenMode::replace);
  std::ofstream text(draft, std::ios::binary);
  write_dictionary(dictionary, text);
  text.close();
  if (!text) throw IoError(draft, "write it", errno);
  written->sync();
  real_disk().rename(draft, file);
  real_disk().sync_directory(file.parent_path());
}

}  // namespace redomirror::source
