// A connection to the source whose failures are SourceErrors with their remedies.
#pragma once

#include <string>
#include <vector>

#include "source/reader.h"
#include "sql/oracle_connection.h"

namespace redomirror::source {

using TextRows = std::vector<std::vector<std::string>>;  // NULL is empty, as in Oracle.

class Session {
 public:
  explicit Session(const OracleAddress& address);

  const std::string& description() const { return description_; }
  TextRows query(const std::string& text, const std::vector<std::string>& parameters = {});
  // The same without holding the result, for one that can be large.
  void for_each_row(const std::string& text, const std::vector<std::string>& parameters,
                    const std::function<void(std::vector<std::string>& row)>& take);
  // The first value; empty if there is no row.
  std::string value(const std::string& text, const std::vector<std::string>& parameters = {});
  Scn current_scn();
  // Calls `take` for each row. A table or column that is missing counts as a DDL after the query's SCN.
  // With `widths`, the rows are fetched in arrays.
  void stream(const std::string& subject, const std::string& text,
              const std::function<void(OdbcStatement&)>& take, std::span<const std::size_t> widths = {});
  void end_transaction();  // After stream(), in a session that is kept.
  // Runs a PL/SQL block that changes nothing.
  void call(const std::string& text, std::span<OdbcParameter> parameters);

 private:
  std::string description_;
  OdbcConnection connection_;
};

std::string sql_name(std::string_view name);
std::string sql_text(std::string_view text);
std::uint64_t number_in(const std::string& text);  // NULL is zero.

}  // namespace redomirror::source
