#include "source/session.h"

#include <fmt/format.h>

#include <charconv>

#include "sql/oracle_errors.h"

namespace redomirror::source {
namespace {

using Kind = SourceError::Kind;

namespace ora {
constexpr int no_such_column = 904;
constexpr int no_such_table = 942;
constexpr int invalid_rowid = 1410;
constexpr int definition_changed = 1466;
constexpr int snapshot_too_old = 1555;
constexpr int object_gone = 8103;
constexpr int no_snapshot_found = 8180;
constexpr int invalid_scn = 8181;
constexpr int lob_snapshot_too_old = 22924;
}  // namespace ora

constexpr const char* grants_remedy = "run `redomirror check` on the agent, which prints the missing grants";

SourceError source_error(const std::string& where, const OdbcError& error, bool reads_rows) {
  switch (oracle_code(error.what())) {
    case ora::snapshot_too_old:
    case ora::lob_snapshot_too_old:
    case ora::no_snapshot_found:
    case ora::invalid_scn:
      return {Kind::too_old, where, error.what(),
              "raise UNDO_RETENTION, and the RETENTION of LOB columns, or read when the source is quieter"};
    case ora::definition_changed:
    case ora::invalid_rowid:
    case ora::object_gone:
      return {Kind::redefined, where, error.what(),
              "try again once the DDL is over, and the mirror has applied it"};
    case ora::no_such_column:
    case ora::no_such_table:
      return {reads_rows ? Kind::redefined : Kind::refused, where, error.what(), grants_remedy};
    default: break;
  }
  const OracleFailure failure = sort_oracle_error(error);
  const bool passing = failure == OracleFailure::disconnected || failure == OracleFailure::transient;
  return {passing ? Kind::unreachable : Kind::refused, where, error.what(),
          failure == OracleFailure::no_privilege || failure == OracleFailure::other ? grants_remedy
                                                                                    : oracle_remedy(failure)};
}

OdbcConnection connect_to_source(const OracleAddress& address) {
  try {
    return connect_to_oracle(address);
  } catch (const OdbcError& error) {
    const SourceError sorted = source_error(address.description, error, false);
    throw SourceError(sorted.kind(), sorted.where(), sorted.problem(),
                      sort_oracle_error(error) == OracleFailure::no_driver
                          ? sorted.remedy()
                          : "check source.url and source.password_file, and that the database is open");
  }
}

std::string enclosed(std::string_view text, char mark) {
  std::string sql(1, mark);
  for (const char character : text) sql.append(character == mark ? 2 : 1, character);
  return sql + mark;
}

}  // namespace

Session::Session(const OracleAddress& address)
    : description_(address.description), connection_(connect_to_source(address)) {}

TextRows Session::query(const std::string& text, const std::vector<std::string>& parameters) {
  TextRows rows;
  for_each_row(text, parameters, [&](std::vector<std::string>& row) { rows.push_back(std::move(row)); });
  return rows;
}

void Session::for_each_row(const std::string& text, const std::vector<std::string>& parameters,
                           const std::function<void(std::vector<std::string>& row)>& take) {
  try {
    OdbcStatement statement = connection_.direct(text);
    statement.execute_with_text(parameters);
    while (statement.fetch()) {
      std::vector<std::string> row(statement.column_count());
      for (std::size_t at = 0; at < row.size(); ++at) row[at] = statement.text(at).value_or("");
      take(row);
    }
  } catch (const OdbcError& error) {
    throw source_error(description_, error, false);
  }
  end_transaction();
}

void Session::end_transaction() {
  try {
    connection_.rollback();
  } catch (const OdbcError& error) {
    throw source_error(description_, error, false);
  }
}

std::string Session::value(const std::string& text, const std::vector<std::string>& parameters) {
  const TextRows rows = query(text, parameters);
  return rows.empty() ? "" : rows.front().at(0);
}

Scn Session::current_scn() { return number_in(value("SELECT TO_CHAR(CURRENT_SCN) FROM V$DATABASE")); }

void Session::stream(const std::string& subject, const std::string& text,
                     const std::function<void(OdbcStatement&)>& take, std::span<const std::size_t> widths) {
  try {
    OdbcStatement statement = connection_.direct(text);
    if (!widths.empty()) statement.fetch_in_arrays(widths);
    statement.execute();
    while (statement.fetch()) take(statement);
  } catch (const OdbcError& error) {
    throw source_error(description_ + ", " + subject, error, true);
  }
}

void Session::call(const std::string& text, std::span<OdbcParameter> parameters) {
  try {
    connection_.direct(text).execute(parameters);
  } catch (const OdbcError& error) {
    throw source_error(description_, error, false);
  }
}

std::string sql_name(std::string_view name) { return enclosed(name, '"'); }

std::string sql_text(std::string_view text) { return enclosed(text, '\''); }

std::uint64_t number_in(const std::string& text) {
  std::uint64_t number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end)
    throw SourceError(Kind::refused, "the source", fmt::format("it gave '{}' for a number", text), "");
  return number;
}

}  // namespace redomirror::source
