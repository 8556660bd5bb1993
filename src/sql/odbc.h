// Thin owners of ODBC handles. One thread uses a connection and its statements at a time.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/odbc_parameter.h"

namespace redomirror {

// sql/oracle_errors.h says what to do about one.
class OdbcError : public std::runtime_error {
 public:
  OdbcError(std::string sqlstate, int native_code, const std::string& message)
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)), native_code_(native_code) {}
  const std::string& sqlstate() const { return sqlstate_; }
  int native_code() const { return native_code_; }

 private:
  std::string sqlstate_;
  int native_code_;
};

using OdbcRows = std::vector<std::vector<std::optional<std::string>>>;

struct OdbcLink;
struct OdbcRowArray;

// It keeps its connection open for as long as it lives.
class OdbcStatement {
 public:
  // Runs once for each row that the parameters have; with a stream among them, that is one row.
  // Returns how many rows changed in all. After a failure, some of the runs may have taken effect.
  std::uint64_t execute(std::span<OdbcParameter> parameters = {});
  std::uint64_t execute_with_text(const std::vector<std::string>& parameters);

  // The result of a query. Columns count from 0, and each is read once at most, from left to right.
  std::size_t column_count() const { return column_count_; }
  bool fetch();
  // False for NULL. `binary` gives bytes; otherwise UTF-8, in pieces that may cut a character.
  bool read(std::size_t column, bool binary, const OdbcPieceSink& take_piece);
  std::optional<std::string> text(std::size_t column);
  // Fetches to the end.
  OdbcRows rows();

  // Before execute(), for a query of short ASCII text: one call to the driver then brings up to 1,000 rows.
  // `widths` has the most bytes of each column. Its columns are read by array_text() alone.
  void fetch_in_arrays(std::span<const std::size_t> widths);
  bool fetches_arrays() const { return array_ != nullptr; }
  // Valid until the next fetch(). Empty for NULL, and nothing if the value is beyond its width.
  std::optional<std::string_view> array_text(std::size_t column) const;

 private:
  friend class OdbcConnection;
  struct Freer {
    std::shared_ptr<OdbcLink> link;
    void operator()(void* statement) const;
  };

  OdbcStatement(const std::shared_ptr<OdbcLink>& link, std::string text, bool prepared);
  void bind(std::span<OdbcParameter> parameters);
  short send_streams();
  std::uint64_t count_changed_rows();
  bool fetch_array();
  short check(short status) const;

  std::shared_ptr<OdbcRowArray> array_;  // The driver points into it, so it outlasts the handle.
  std::unique_ptr<void, Freer> handle_;
  std::string text_;
  bool prepared_;
  bool described_ = false;
  std::size_t column_count_ = 0;
  std::size_t array_size_ = 1;
  bool has_cursor_ = false;
  std::string piece_;
};

// Always inside a transaction: nothing commits but commit() and, on Oracle, DDL.
class OdbcConnection {
 public:
  // A statement that takes longer than `statement_timeout` fails; zero lets it wait for ever.
  explicit OdbcConnection(const std::string& connection_string, std::chrono::seconds statement_timeout = {});

  OdbcStatement prepare(std::string text);
  // For a statement that runs once.
  OdbcStatement direct(std::string text);
  // Parameters and results are text.
  std::uint64_t execute(std::string text, const std::vector<std::string>& parameters = {});
  OdbcRows query(std::string text, const std::vector<std::string>& parameters = {});

  void commit();
  void rollback();
  // Makes the running statement and all later ones fail. Any thread may call it.
  void interrupt();

 private:
  std::shared_ptr<OdbcLink> link_;
};

// The names in odbcinst.ini.
std::vector<std::string> installed_odbc_drivers();

}  // namespace redomirror
