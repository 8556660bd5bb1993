// An ODBC driver that lets Oracle's SQL read the file that sim::Flashback keeps. It rewrites statements and
// adds functions; every other call resolves to the SQLite driver that it is linked with.
#include <dlfcn.h>
#include <sql.h>
#include <sqlext.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "sim/odbc_driver/log_service.h"

namespace {

constexpr std::string_view rowid_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// To count its memory, SQLite would take one lock for all sessions at each allocation.
[[gnu::constructor]] void let_sessions_run_side_by_side() { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

struct Session {
  sqlite3* database = nullptr;
  std::string login;  // "CONNECT " and the connection string, for a fault to match.
  redomirror::sim::LogService logs;
};

// By the handle of each connection and statement, since a connection may pass from thread to thread.
struct Sessions {
  std::mutex mutex;
  std::map<SQLHANDLE, std::shared_ptr<Session>> by_handle;
};

// Never destroyed: a thread that waits for a silent source can outlive main().
Sessions& sessions() {
  static auto* const all = new Sessions;
  return *all;
}

std::shared_ptr<Session> session_of(SQLHANDLE handle) {
  const std::lock_guard lock(sessions().mutex);
  return sessions().by_handle.at(handle);
}

void note_session(SQLHANDLE handle, std::shared_ptr<Session> of_handle) {
  const std::lock_guard lock(sessions().mutex);
  sessions().by_handle[handle] = std::move(of_handle);
}

thread_local bool is_connecting = false;
thread_local Session* session = nullptr;                          // Of the call under way.
thread_local std::vector<redomirror::sim::BoundParameter> bound;  // Of the latest statement that had any.

template <class Function>
Function* of_sqlite_driver(const char* name) {
  static void* const driver = dlopen(SQLITE_ODBC_DRIVER, RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(driver, name));
}

std::string bytes_of(sqlite3_value* value) {
  const auto* data = static_cast<const char*>(sqlite3_value_blob(value));
  return data == nullptr ? "" : std::string(data, static_cast<std::size_t>(sqlite3_value_bytes(value)));
}

// As in Oracle, empty is NULL.
void give(sqlite3_context* context, const std::string& value, bool binary = false) {
  if (value.empty()) return sqlite3_result_null(context);
  const int size = static_cast<int>(value.size());
  binary ? sqlite3_result_blob(context, value.data(), size, SQLITE_TRANSIENT)
         : sqlite3_result_text(context, value.data(), size, SQLITE_TRANSIENT);
}

std::string first_value(sqlite3* database, const char* query, const std::vector<std::string>& parameters) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(database, query, -1, &statement, nullptr);
  int number = 0;
  for (const std::string& parameter : parameters)
    sqlite3_bind_text(statement, ++number, parameter.c_str(), -1, nullptr);
  std::string value =
      sqlite3_step(statement) == SQLITE_ROW ? bytes_of(sqlite3_column_value(statement, 0)) : "";
  sqlite3_finalize(statement);
  return value;
}

void raw_to_hex(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  constexpr std::size_t most_bytes = 2000;
  const std::string bytes = bytes_of(values[0]);
  if (bytes.size() > most_bytes)
    return sqlite3_result_error(context, "ORA-06502: raw variable length too long", -1);
  std::string hex(2 * bytes.size(), '0');
  char* digit = hex.data();
  for (const char byte : bytes) {
    *digit++ = "0123456789ABCDEF"[static_cast<unsigned char>(byte) >> 4U];
    *digit++ = "0123456789ABCDEF"[static_cast<unsigned char>(byte) & 0xFU];
  }
  give(context, hex);
}

void hex_to_raw(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::string hex = bytes_of(values[0]);
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(std::strtol(hex.substr(at, 2).c_str(), nullptr, 16));
  give(context, bytes, true);
}

// A rowid is stored with one byte a digit, so that it sorts as Oracle's does.
void char_to_rowid(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  std::string rowid = bytes_of(values[0]);
  for (char& digit : rowid) digit = static_cast<char>(rowid_digits.find(digit));
  give(context, rowid, true);
}

void rowid_to_char(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  std::string rowid = bytes_of(values[0]);
  for (char& digit : rowid) digit = rowid_digits[static_cast<unsigned char>(digit) % rowid_digits.size()];
  give(context, rowid);
}

void look_up(sqlite3_context* context, int count, sqlite3_value** values) {
  const std::string value = first_value(sqlite3_context_db_handle(context),
                                        "SELECT value FROM _answers WHERE kind = ? AND name = ?",
                                        {bytes_of(values[0]), count > 1 ? bytes_of(values[1]) : ""});
  if (value.empty()) return sqlite3_result_error(context, "ORA-31603: object not found", -1);
  give(context, value);
}

// A CLOB is a blob where it is stored with one byte a character, and otherwise counts in UTF-16.
void lob_length(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const int type = sqlite3_value_type(values[0]);
  if (type == SQLITE_NULL) return sqlite3_result_null(context);
  sqlite3_result_int(
      context, type == SQLITE_TEXT ? sqlite3_value_bytes16(values[0]) / 2 : sqlite3_value_bytes(values[0]));
}

void lob_substring(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::string bytes = bytes_of(values[0]);
  const auto offset = static_cast<std::size_t>(sqlite3_value_int64(values[2]) - 1);
  give(context, bytes.substr(std::min(offset, bytes.size()), sqlite3_value_int64(values[1])), true);
}

// In bytes, from the start.
void lob_search(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::string text = bytes_of(values[0]);
  std::size_t end = 0;
  for (int left = sqlite3_value_int(values[3]); left > 0; --left) {
    end = text.find(bytes_of(values[1]), end) + 1;
    if (end == 0) break;
  }
  sqlite3_result_int64(context, static_cast<sqlite3_int64>(end));
}

void as_stored(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const std::string given = bytes_of(values[0]);
  const std::string stored =
      first_value(sqlite3_context_db_handle(context),
                  "SELECT value FROM _answers WHERE kind = 'STORED' AND name = ?", {given});
  give(context, stored.empty() ? given : stored);
}

// See Flashback::add_row() for the marks.
void replace_mark(sqlite3_context* context, sqlite3_value* value, char mark, const char* replacement) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return sqlite3_result_null(context);
  const std::string marked = bytes_of(value);
  if (!marked.starts_with(mark))
    return sqlite3_result_error(context, "ORA-00932: inconsistent datatypes", -1);
  give(context, replacement + marked.substr(1), type == SQLITE_BLOB);
}

int add_functions(sqlite3* database, char** /*error*/, const void* /*api*/) {
  using Function = void (*)(sqlite3_context*, int, sqlite3_value**);
  if (!is_connecting) return SQLITE_OK;
  session->database = database;
  const auto add = [&](const char* name, Function function) {
    sqlite3_create_function(database, name, -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr, function,
                            nullptr, nullptr);
  };
  const Function same = [](sqlite3_context* context, int, sqlite3_value** values) {
    sqlite3_result_value(context, values[0]);
  };
  add("RAWTOHEX", raw_to_hex);
  add("HEXTORAW", hex_to_raw);
  add("CHARTOROWID", char_to_rowid);
  add("ROWIDTOCHAR", rowid_to_char);
  add("CAST_TO_NUMBER", same);
  add("CAST_TO_VARCHAR2", same);
  add("GETLENGTH", lob_length);
  add("LOB_SUBSTR", lob_substring);
  add("LOB_INSTR", lob_search);
  add("TO_NCLOB", as_stored);
  add("JSON_QUERY", same);
  add("FROM_VECTOR", same);
  add("XMLFORMAT", same);
  add("VECTOR_DIMENSION_FORMAT", [](sqlite3_context* context, int, sqlite3_value** values) {
    give(context, sqlite3_value_type(values[0]) == SQLITE_NULL ? "" : "FLOAT32");
  });
  add("SYS_XMLGEN", [](sqlite3_context* context, int, sqlite3_value** values) {
    replace_mark(context, values[0], 'o', "x");
  });
  add("XMLSERIALIZE", [](sqlite3_context* context, int, sqlite3_value** values) {
    replace_mark(context, values[0], 'x', "");
  });
  add("BITAND", [](sqlite3_context* context, int, sqlite3_value** values) {
    sqlite3_result_int64(context, sqlite3_value_int64(values[0]) & sqlite3_value_int64(values[1]));
  });
  add("SYS_CONTEXT", look_up);
  add("GET_DDL", look_up);
  add("TO_CHAR",
      [](sqlite3_context* context, int, sqlite3_value** values) { give(context, bytes_of(values[0])); });
  add("RAISE_ERROR", [](sqlite3_context* context, int, sqlite3_value** values) {
    sqlite3_result_error(context, bytes_of(values[0]).c_str(), -1);
  });
  return SQLITE_OK;
}

bool is_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 ||
         std::string_view("_$#").find(character) != std::string_view::npos;
}

std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    if (text[at] == '"' || text[at] == '\'') {
      for (end = at; end < text.size() && text[end] == text[at];)
        end = std::min(text.find(text[at], end + 1), text.size() - 1) + 1;
    } else if (is_name_character(text[at])) {
      while (end < text.size() && is_name_character(text[end])) ++end;
    }
    tokens.emplace_back(text.substr(at, end - at));
  }
  return tokens;
}

std::string unquoted(const std::string& name) {
  return name.starts_with('"') ? name.substr(1, name.size() - 2) : name;
}

struct Rewritten {
  std::string text;
  std::vector<std::vector<std::string>> reads;  // A table and an SCN each.
};

std::string without_oracles_clauses(std::string text) {
  for (const auto& [clause, replacement] : {std::pair<std::string_view, std::string_view>("(CONTENT ", "("),
                                            {" AS CLOB NO INDENT)", ")"},
                                            {" AS CLOB)", ")"},
                                            {" RETURNING CLOB)", ")"},
                                            {" RETURNING BLOB FORMAT OSON ERROR ON ERROR)", ")"},
                                            {" AND ROWNUM <= 2)", ")"},
                                            {R"(UNISTR('\FFFD'))", "CHAR(65533)"}}) {
    for (std::size_t at = 0; (at = text.find(clause, at)) != std::string::npos;)
      text.replace(at, clause.size(), replacement);
  }
  return text;
}

Rewritten rewrite(std::string_view oracle) {
  if (oracle.starts_with("ALTER SESSION") || oracle.starts_with("BEGIN "))
    return {"SELECT 1 WHERE 1 = 0", {}};
  if (oracle.starts_with("SELECT UTL_RAW.CAST_TO_VARCHAR2("))
    return {"SELECT IFNULL((SELECT value FROM _answers WHERE kind = 'SUBSTITUTE'), CHAR(65533))", {}};
  const std::vector<std::string> tokens = tokens_of(without_oracles_clauses(std::string(oracle)));
  const auto token = [&](std::size_t at) { return at < tokens.size() ? tokens[at] : ""; };
  Rewritten result;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string& word = tokens[at];
    if (token(at + 1) == "." && (word.starts_with("DBMS_") || word == "UTL_RAW")) {
      ++at;
    } else if (token(at + 1) == "." && (word == "SYS" || word.starts_with('"'))) {
      const std::string table = unquoted(word) + '.' + unquoted(token(at + 2));
      const bool is_past = token(at + 4) == "AS" && token(at + 6) == "OF" && token(at + 8) == "SCN";
      const std::string scn = is_past ? token(at + 10) : "(SELECT CURRENT_SCN FROM V$DATABASE)";
      result.text.append("(SELECT * FROM \"").append(table).append("\" WHERE _since <= ").append(scn);
      result.text.append(" AND _until > ").append(scn).append(")");
      if (is_past) result.reads.push_back({table, scn});
      at += is_past ? 10 : 2;
    } else if (word == "NVL") {
      result.text += "IFNULL";
    } else if ((word == "SUBSTR" || word == "INSTR") && at > 1 && tokens[at - 2] == "DBMS_LOB") {
      result.text += "LOB_" + word;
    } else {
      result.text +=
          is_name_character(word.front()) && word.find('#') != std::string::npos ? '"' + word + '"' : word;
    }
  }
  return result;
}

// Asked after the query, since a table that was readable then was so throughout.
std::string refusal(const Rewritten& statement) {
  for (const std::vector<std::string>& read : statement.reads) {
    std::string error =
        first_value(session->database,
                    "SELECT CASE WHEN ?2 + 0 < (SELECT scn FROM _undo) THEN 'ORA-01555: snapshot too old' "
                    "WHEN NOT EXISTS (SELECT 1 FROM _tables WHERE name = ?1) THEN 'ORA-00942: table or view "
                    "does not exist' "
                    "WHEN ?2 + 0 < (SELECT scn FROM _tables WHERE name = ?1) "
                    "THEN 'ORA-01466: unable to read data - table definition has changed' END",
                    read);
    if (!error.empty()) return error;
  }
  return {};
}

// Each session numbers the files in the archive destinations as it first sees them.
void note_archives() {
  namespace fs = std::filesystem;
  first_value(session->database,
              "CREATE TEMP TABLE IF NOT EXISTS V$ARCHIVED_LOG (RECID INTEGER PRIMARY KEY, NAME UNIQUE, "
              "STATUS DEFAULT 'A', DELETED DEFAULT 'NO', STANDBY_DEST DEFAULT 'NO')",
              {});
  for (int index = 0;; ++index) {
    const std::string place = first_value(
        session->database, "SELECT DESTINATION FROM V$ARCHIVE_DEST WHERE STATUS = 'VALID' LIMIT 1 OFFSET ?",
        {std::to_string(index)});
    if (place.empty()) return;
    const std::string prefix = place.substr(0, place.find('/', 1));
    if (prefix != redomirror::sim::remote_host_prefix && prefix != redomirror::sim::disk_group_prefix)
      continue;
    std::error_code failure;
    for (fs::recursive_directory_iterator file(place.substr(prefix.size()), failure), end;
         !failure && file != end; file.increment(failure)) {
      if (std::error_code vanished; file->is_regular_file(vanished))
        first_value(session->database, "INSERT OR IGNORE INTO V$ARCHIVED_LOG (NAME) VALUES (?)",
                    {prefix + file->path().string()});
    }
  }
}

std::string staged_fault(const std::string& oracle) {
  return first_value(session->database, "SELECT message FROM _faults WHERE ? LIKE pattern OR ? LIKE pattern",
                     {oracle, session->login});
}

SQLRETURN run_as_oracle(SQLHSTMT statement, const std::string& oracle) {
  const auto run = [&](std::string sql) {
    return of_sqlite_driver<decltype(SQLExecDirect)>("SQLExecDirect")(
        statement, reinterpret_cast<SQLCHAR*>(sql.data()), SQL_NTS);
  };
  std::string lost = session->logs.refusal(oracle);
  const bool reads_logs = redomirror::sim::LogService::reads_logs(oracle);
  if (lost.empty() && reads_logs) lost = staged_fault(oracle);
  const bool serves = lost.empty() && reads_logs;
  const auto serve = [] {
    session->logs.serve(bound, [](const std::string& name) {
      return first_value(session->database,
                         "SELECT DIRECTORY_PATH FROM ALL_DIRECTORIES WHERE DIRECTORY_NAME = ?", {name});
    });
  };
  if (!(serves ? session->logs.make_round_trip(oracle, bound, serve) : session->logs.make_round_trip(oracle)))
    lost = "ORA-03113: end-of-file on communication channel";
  if (lost.empty() && serves) return SQL_SUCCESS;
  if (!lost.empty()) return run("SELECT RAISE_ERROR('" + lost + "')");
  if (oracle.find("V$ARCHIVED_LOG") != std::string::npos) note_archives();
  const Rewritten rewritten = rewrite(oracle);
  const SQLRETURN status = run(rewritten.text);
  std::string error = staged_fault(oracle);
  if (error.empty()) error = refusal(rewritten);
  return error.empty() ? status : run("SELECT RAISE_ERROR('" + error + "')");
}

SQLRETURN allocate(SQLSMALLINT kind, SQLHANDLE parent, SQLHANDLE* handle) {
  static auto* const inner = of_sqlite_driver<decltype(SQLAllocHandle)>("SQLAllocHandle");
  const SQLRETURN status = inner(kind, parent, handle);
  if (kind == SQL_HANDLE_STMT && SQL_SUCCEEDED(status)) note_session(*handle, session_of(parent));
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
SQLRETURN SQLDriverConnect(SQLHDBC connection, SQLHWND window, SQLCHAR* text, SQLSMALLINT size, SQLCHAR* out,
                           SQLSMALLINT room, SQLSMALLINT* out_size, SQLUSMALLINT completion) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(add_functions), &self);
  dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);  // SQLite keeps a pointer into this library.
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(add_functions));
  const auto* characters = reinterpret_cast<const char*>(text);
  const std::string login =
      "CONNECT " +
      std::string(characters, size == SQL_NTS ? std::strlen(characters) : static_cast<std::size_t>(size));
  note_session(connection,
               std::make_shared<Session>(Session{nullptr, login, redomirror::sim::LogService(login)}));
  session = session_of(connection).get();
  // A login that is meant for Oracle goes to the simulated database in the Oracle home.
  std::string in_home;
  const char* const home = std::getenv("ORACLE_HOME");  // NOLINT(concurrency-mt-unsafe)
  if (home != nullptr && login.find("DBQ=(DESCRIPTION=") != std::string::npos) {
    in_home = std::string("NoCreat=1;Database=") + home + "/source.db";
    text = reinterpret_cast<SQLCHAR*>(in_home.data());
    size = SQL_NTS;
  }
  is_connecting = true;
  const SQLRETURN status = of_sqlite_driver<decltype(SQLDriverConnect)>("SQLDriverConnect")(
      connection, window, text, size, out, room, out_size, completion);
  is_connecting = false;
  return status;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT kind, SQLHANDLE parent, SQLHANDLE* handle) {
  return allocate(kind, parent, handle);
}

// unixODBC may prefer this older function.
SQLRETURN SQLAllocStmt(SQLHDBC connection, SQLHSTMT* statement) {
  return allocate(SQL_HANDLE_STMT, connection, statement);
}

SQLRETURN SQLFreeHandle(SQLSMALLINT kind, SQLHANDLE handle) {
  static auto* const release = of_sqlite_driver<decltype(SQLFreeHandle)>("SQLFreeHandle");
  std::unique_lock lock(sessions().mutex);
  sessions().by_handle.erase(handle);
  lock.unlock();
  return release(kind, handle);
}

SQLRETURN SQLBindParameter(SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT direction,
                           SQLSMALLINT in_memory, SQLSMALLINT in_database, SQLULEN size, SQLSMALLINT digits,
                           SQLPOINTER data, SQLLEN room, SQLLEN* length) {
  bound.resize(number);
  bound.back() = {static_cast<char*>(data), room, length, direction == SQL_PARAM_OUTPUT};
  if (direction == SQL_PARAM_OUTPUT) return SQL_SUCCESS;
  static auto* const bind = of_sqlite_driver<decltype(SQLBindParameter)>("SQLBindParameter");
  return bind(statement, number, direction, in_memory, in_database, size, digits, data, room, length);
}

SQLRETURN SQLEndTran(SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT how) {
  session_of(handle)->logs.make_round_trip("COMMIT");  // The next statement meets a broken line.
  return of_sqlite_driver<decltype(SQLEndTran)>("SQLEndTran")(kind, handle, how);
}

// The product sends its statements by the wide function alone.
SQLRETURN SQLExecDirectW(SQLHSTMT statement, SQLWCHAR* text, SQLINTEGER size) {
  session = session_of(statement).get();
  // SQLite does the conversion from UTF-16.
  sqlite3_stmt* echo = nullptr;
  sqlite3_prepare_v2(session->database, "SELECT ?", -1, &echo, nullptr);
  sqlite3_bind_text16(echo, 1, text, size == SQL_NTS ? -1 : 2 * size, nullptr);
  std::string narrow = sqlite3_step(echo) == SQLITE_ROW ? bytes_of(sqlite3_column_value(echo, 0)) : "";
  sqlite3_finalize(echo);
  return run_as_oracle(statement, narrow);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
