// The statements of one open table, and their arguments.
#pragma once

#include <map>
#include <set>

#include "sql/postgres.h"
#include "targets/postgresql/postgres_column.h"
#include "targets/sql/row_sql.h"
#include "targets/sql/sql_session.h"

namespace redomirror {

// Large LOBs go to this temporary table in pieces, and the statement joins them up.
inline constexpr std::string_view lob_pieces_table = "pg_temp._rm_lob_pieces";

struct PostgresStatement {
  enum class Form : std::uint8_t {
    row,   // Run once for each row.
    set,   // Takes an array for each parameter.
    copy,  // COPY FROM STDIN.
  };

  Form form = Form::row;
  std::string text{};
  std::vector<Parameter> parameters{};
};

class PostgresTable final : public SqlTableCache {
 public:
  PostgresTable(const Dialect& dialect, const MirrorTable& table, const ExistingTable& found);
  PostgresTable(const PostgresTable&) = delete;
  PostgresTable& operator=(const PostgresTable&) = delete;
  ~PostgresTable() override { drop_columns(); }

  // If the process holds thousands of tables, frees what the next use can make again without the server.
  void shrink();

  // Valid until the next call.
  const PostgresStatement& statement_for(const Batch& batch);
  PostgresStatement select(const Shape& shape, const std::string& expressions, std::size_t limit);

  // The results are views of `buffer`. A streamed LOB's argument is the number under which it was staged.
  PostgresParameters row_arguments(const PostgresStatement& statement, const PendingRow& row,
                                   ByteBuffer& buffer);
  PostgresParameters set_arguments(const PostgresStatement& statement,
                                   std::span<const PendingRow* const> rows, ByteBuffer& buffer);
  void append_copy_row(ByteBuffer& out, const PostgresStatement& statement, const PendingRow& row);

  PostgresColumn& column(std::uint16_t index) {
    make_columns(existing);
    return columns_[index];
  }
  // The columns of each plain index whose entries could grow beyond PostgreSQL's limit.
  const std::vector<std::vector<std::uint16_t>>& long_indexes() const { return long_indexes_; }
  bool may_be_digested(std::uint16_t column) const { return digested_.contains(column); }

 private:
  void make_columns(const ExistingTable& found);
  void drop_columns();
  PostgresStatement::Form form_for(const Batch& batch) const;
  PostgresStatement make_statement(const Shape& shape, PostgresStatement::Form form) const;
  bool assigns_identity(const Shape& shape) const;
  std::string replacing_text(RowSql& sql, const Shape& shape) const;
  std::string set_text(RowSql& sql, const Shape& shape) const;
  std::string row_marker(const Parameter& parameter, std::size_t number) const;
  WireType wire_type(const Parameter& parameter) const;
  std::string cast(const Parameter& parameter) const;
  void append_argument(ByteBuffer& out, const Parameter& parameter, const PendingRow& row);

  const Dialect& dialect_;
  const MirrorTable& table_;
  std::vector<PostgresColumn> columns_;
  std::set<std::uint16_t> identities_;
  std::vector<std::vector<std::uint16_t>> long_indexes_;
  std::set<std::uint16_t> digested_;
  std::map<std::pair<Shape, PostgresStatement::Form>, PostgresStatement> statements_;
};

bool streams_lobs(const Shape& shape);

}  // namespace redomirror
