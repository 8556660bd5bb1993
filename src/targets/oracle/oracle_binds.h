// Turns rows of one shape into statements and the values for their markers. No value depends on an NLS
// setting.
#pragma once

#include "sql/odbc_parameter.h"
#include "targets/sql/column_values.h"
#include "targets/sql/row_sql.h"
#include "targets/sql/sql_session.h"

namespace redomirror {

struct OracleTableCache : SqlTableCache {
  std::vector<UnfitValues> unfit;  // By column.
  std::vector<bool> pads;          // The target's column is a CHAR or NCHAR.
  std::vector<bool> is_vector;     // It is a VECTOR.
};

class OracleBinds {
 public:
  // Of a parameter. Rows that are alike in their forms share a statement.
  struct Form {
    std::size_t way = 0;  // In which it is written, or in how many pieces its LOB is compared.
    std::string vector_format{};

    auto operator<=>(const Form&) const = default;
  };
  using Forms = std::vector<Form>;

  OracleBinds(const Dialect& dialect, const MirrorTable& table, Shape shape);

  // The rest is about this row, which must outlive the statement's run.
  void load(const PendingRow& row);
  const Forms& forms() const { return forms_; }
  bool streams() const { return streams_; }
  std::string statement() const;
  std::string select(const std::string& expressions, std::size_t limit) const;
  // Adds a row to the arrays, which are made if there are none.
  void append_to(std::vector<OdbcParameter>& arrays) const;

 private:
  struct Value {
    OdbcType type = OdbcType::text;
    bool is_null = false;
    std::string bytes{};
    double real = 0;
    OdbcParameter::Stream stream{};
  };

  RowSql row_sql() const;
  std::string marker(const Parameter& parameter, const Form& form) const;
  std::string vector_format_of(const ColumnValue& value) const;
  OdbcType short_type(std::uint16_t column) const;
  void add_plain(const ColumnValue& value);
  std::size_t add_region(const ColumnValue& value);
  std::size_t add_unbounded(const ColumnValue& value);
  std::size_t add_lob_comparison(const ColumnValue& value);
  void read_whole(const ColumnValue& value, const OdbcPieceSink& take_piece) const;
  void stream_other_lobs();

  const Dialect& dialect_;
  const MirrorTable& table_;
  OracleTableCache& cache_;
  Shape shape_;
  std::vector<Parameter> parameters_;
  Forms forms_;
  std::vector<Value> values_;
  std::vector<std::pair<std::size_t, std::size_t>> short_lobs_;  // Indexes into `forms_` and `values_`.
  bool streams_ = false;
  ByteBuffer scratch_;
};

}  // namespace redomirror
