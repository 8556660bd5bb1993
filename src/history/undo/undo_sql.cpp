#include "history/undo/undo_sql.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "history/found_rows.h"
#include "oracle/values/unicode.h"
#include "render/sql_literal.h"
#include "targets/oracle/oracle_dialect.h"
#include "targets/postgresql/postgres_dialect.h"
#include "targets/sqlite/sqlite_dialect.h"
#include "transactions/origins.h"

namespace redomirror::history {
namespace {

constexpr const char* in_the_way_message = "rows do not hold what was expected, so nothing was undone";

std::string quoted_text(std::string_view text) {
  ByteBuffer out;
  append_sql_literal(out, ValueKind::text, text);
  return std::string(out.text());
}

bool is_printable(const std::string& text) { return printable(text) == text; }

bool is_time(ValueKind kind) {
  return kind == ValueKind::date_time || kind == ValueKind::zoned || kind == ValueKind::local_zoned;
}

bool has_no_literal(ValueKind kind, const std::string& text) {
  return (is_time(kind) && (text.starts_with("invalid") || text.ends_with("-00:00"))) ||
         (kind == ValueKind::number && text.ends_with("Infinity"));
}

std::string unless_clause(const std::string& unless) {
  return unless.empty() ? "" : "\n  WHERE NOT EXISTS (" + unless + ")";
}

// SQLite can read a decimal as the neighbouring double, but multiplies by powers of two exactly.
std::string exact_real(double value) {
  constexpr int mantissa_bits = 53;
  constexpr int widest_step = 62;
  if (std::isnan(value)) return "'NaN'";
  if (std::isinf(value)) return value < 0 ? "-9e999" : "9e999";
  if (value == std::trunc(value) && std::abs(value) < 1e15) return fmt::format("{:.1f}", value);
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), mantissa_bits));
  std::string text = fmt::format("(CAST({} AS REAL)", mantissa);
  for (exponent -= mantissa_bits; exponent != 0;) {
    const int step = std::clamp(exponent, -widest_step, widest_step);
    text += fmt::format(" {} {}", step < 0 ? '/' : '*', std::int64_t{1} << std::abs(step));
    exponent -= step;
  }
  return fmt::format("{} /* {} */)", text, value);
}

template <class Number>
std::optional<Number> number_in(const std::string& text) {
  Number number{};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(number)
                                                                         : std::nullopt;
}

class SqliteUndoSql final : public UndoSql {
 public:
  const Dialect& dialect() const override { return dialect_; }
  std::string opening() const override {
    return fmt::format(
        "BEGIN IMMEDIATE;\nCREATE TEMP TABLE in_the_way (name TEXT);\n"
        "CREATE TEMP TABLE verdict (found INTEGER CONSTRAINT \"{}\" CHECK (found = 0));\n",
        in_the_way_message);
  }
  std::string closing() const override {
    return "SELECT 'in the way: ' || name FROM in_the_way;\n"
           "INSERT OR ROLLBACK INTO verdict SELECT count(*) FROM in_the_way; -- the verdict\n"
           "DROP TABLE IF EXISTS temp.in_the_way;\nDROP TABLE IF EXISTS temp.verdict;\nCOMMIT;\n";
  }
  std::optional<std::string> literal(const MirrorTable& table, std::uint16_t column, const std::string& text,
                                     UndoStatement&) const override {
    const ValueKind kind = table.decoders[column].kind();
    if (is_time(kind) && has_no_literal(kind, text)) return std::nullopt;
    switch (kind) {
      case ValueKind::number: return number_in<std::int64_t>(text) ? text : quoted_text(text);
      case ValueKind::binary_float: return exact_real(std::strtof(text.c_str(), nullptr));
      case ValueKind::binary_double: return exact_real(std::strtod(text.c_str(), nullptr));
      case ValueKind::boolean: return text == "true" ? "1" : "0";
      case ValueKind::binary: return "X'" + text + "'";
      default:
        return is_printable(text) ? quoted_text(text) : "CAST(X'" + to_hex(as_bytes(text)) + "' AS TEXT)";
    }
  }
  // Its shell goes on after an error, so a violated constraint has to count as a row in the way.
  std::string insert(const std::string& into, const std::string& values, const std::string& unless,
                     const UndoStatement&) const override {
    return fmt::format("INSERT OR IGNORE INTO {}\n  SELECT {}{}", into, values, unless_clause(unless));
  }
  std::string update_verb() const override { return "UPDATE OR IGNORE"; }
  // A statement that cannot run leaves changes() as it was, so the empty DELETE sets that to 0.
  std::string checked(const UndoStatement& statement, const std::string& row) const override {
    return fmt::format(
        "INSERT INTO in_the_way VALUES ({});\nDELETE FROM verdict;\n{};\n"
        "DELETE FROM in_the_way WHERE changes() = 1 AND rowid = (SELECT max(rowid) FROM in_the_way);\n",
        quoted_text(row), statement.sql);
  }

 private:
  SqliteDialect dialect_;
};

// It means the same whatever standard_conforming_strings says.
std::string postgres_text(const std::string& text) {
  if (is_printable(text) && text.find('\\') == std::string::npos) return quoted_text(text);
  std::string escaped;
  for (const char byte : text) {
    const auto code = static_cast<std::uint8_t>(byte);
    escaped +=
        code < ' ' || code >= 0x7F || byte == '\\' ? fmt::format("\\x{:02x}", code) : std::string(1, byte);
  }
  return 'E' + quoted_text(escaped);
}

class PostgresUndoSql final : public UndoSql {
 public:
  const Dialect& dialect() const override { return dialect_; }
  std::string settings() const override { return "SET client_encoding = 'UTF8';\n"; }
  std::string opening() const override {
    return "BEGIN;\nCREATE TEMP TABLE in_the_way (name text) ON COMMIT DROP;\n";
  }
  std::string closing() const override {
    return fmt::format(
        "SELECT 'in the way: ' || name FROM pg_temp.in_the_way;\n"
        "DO $$ BEGIN IF EXISTS (SELECT FROM pg_temp.in_the_way) THEN RAISE '{}'; END IF; END $$; -- the "
        "verdict\n"
        "COMMIT;\n",
        in_the_way_message);
  }
  std::optional<std::string> literal(const MirrorTable& table, std::uint16_t column, const std::string& text,
                                     UndoStatement&) const override {
    const ValueKind kind = table.decoders[column].kind();
    if (has_no_literal(kind, text) || text.find('\0') != std::string::npos) return std::nullopt;
    if (kind == ValueKind::binary) return "decode('" + text + "', 'hex')";
    if (text.starts_with('-')) {
      const std::string type = dialect_.column_type(table, column);
      if (type == "interval") return "(- INTERVAL " + quoted_text(text.substr(1)) + ")";
      if (type.starts_with("timestamp")) return quoted_text(text.substr(1) + " BC");
    }
    return postgres_text(text);
  }
  std::string insert(const std::string& into, const std::string& values, const std::string& unless,
                     const UndoStatement&) const override {
    return fmt::format("INSERT INTO {}{}\n  SELECT {}{}", into, dialect_.insert_override(), values,
                       unless_clause(unless));
  }
  std::string checked(const UndoStatement& statement, const std::string& row) const override {
    return fmt::format(
        "WITH done AS ({} RETURNING 1)\n"
        "INSERT INTO pg_temp.in_the_way SELECT {} WHERE (SELECT count(*) FROM done) <> 1;\n",
        statement.sql, postgres_text(row));
  }

 private:
  PostgresDialect dialect_;
};

// All in ASCII, so that no client's character set can change it.
std::string oracle_text_piece(std::string_view text, bool is_national) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return quoted_text(text);
  std::string escaped;
  for (; !text.empty();
       text.remove_prefix(std::max(1, std::countl_one(static_cast<std::uint8_t>(text[0]))))) {
    const auto code = static_cast<std::uint32_t>(leading_code_point(text));
    if (code > 0xFFFF) {
      escaped += fmt::format("\\{:04X}\\{:04X}", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
    } else {
      escaped +=
          code < ' ' || code > '~' || code == '\\' ? fmt::format("\\{:04X}", code) : std::string(1, text[0]);
    }
  }
  const std::string national = "UNISTR(" + quoted_text(escaped) + ")";
  return is_national ? national : "TO_CHAR(" + national + ")";
}

// SQL*Plus takes lines of up to 2,499 characters.
std::vector<std::string> oracle_pieces(std::string_view text, bool is_binary, bool is_national) {
  const std::size_t most_bytes = is_binary ? 2000 : 400;
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::string_view piece =
        text.substr(0, std::max<std::size_t>(1, valid_utf8_prefix(as_bytes(text.substr(0, most_bytes)))));
    pieces.push_back(is_binary ? fmt::format("HEXTORAW('{}')", piece)
                               : oracle_text_piece(piece, is_national));
    text.remove_prefix(piece.size());
  }
  return pieces;
}

class OracleUndoSql final : public UndoSql {
 public:
  const Dialect& dialect() const override { return dialect_; }
  std::string settings() const override {
    return "WHENEVER SQLERROR EXIT FAILURE ROLLBACK\nSET DEFINE OFF\nSET AUTOCOMMIT OFF\nSET FEEDBACK OFF\n"
           "SET SERVEROUTPUT ON\nALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_COMP = 'BINARY';\n";
  }
  std::string opening() const override {
    return "VARIABLE in_the_way NUMBER\nBEGIN :in_the_way := 0; END;\n/\n";
  }
  std::string closing() const override {
    return fmt::format(
        "BEGIN\n  IF :in_the_way > 0 THEN RAISE_APPLICATION_ERROR(-20001, '{}'); END IF; -- the verdict\n"
        "  COMMIT;\nEND;\n/\n",
        in_the_way_message);
  }
  std::optional<std::string> literal(const MirrorTable& table, std::uint16_t column, const std::string& text,
                                     UndoStatement& statement) const override {
    const ValueKind kind = table.decoders[column].kind();
    if (has_no_literal(kind, text)) return std::nullopt;
    if (kind == ValueKind::text || kind == ValueKind::binary || kind == ValueKind::json ||
        kind == ValueKind::vector)
      return long_value(table.column(column), kind == ValueKind::binary, text, statement);
    if (kind == ValueKind::number) return text;
    if ((kind == ValueKind::binary_float || kind == ValueKind::binary_double) && text.ends_with("Infinity"))
      return (text.starts_with('-') ? "-" : "") + dialect_.column_type(table, column) + "_INFINITY";
    ByteBuffer out;
    append_sql_literal(out, kind, text);
    return std::string(out.text());
  }
  std::optional<std::string> equals(const MirrorTable& table, std::uint16_t column, const std::string& text,
                                    UndoStatement& statement) const override {
    const ColumnDef& definition = table.column(column);
    if (has_bounded_size(definition)) return UndoSql::equals(table, column, text, statement);
    if (!is_lob_type(definition)) return std::nullopt;
    const std::string name = dialect_.column_name(table, column);
    if (text.empty()) return fmt::format("DBMS_LOB.GETLENGTH({}) = 0", name);
    return fmt::format("DBMS_LOB.COMPARE({}, {}) = 0", name, *literal(table, column, text, statement));
  }
  std::string in_region(const std::string& time, const std::string& region) const override {
    ByteBuffer name;
    append_sql_literal(name, ValueKind::text, region);
    return fmt::format("({} AT TIME ZONE {})", time, name.text());
  }
  // A long variable cannot be selected. The key's own constraint is the guard then.
  std::string insert(const std::string& into, const std::string& values, const std::string& unless,
                     const UndoStatement& statement) const override {
    if (unless.empty() || statement.variables > 0)
      return fmt::format("INSERT INTO {}\n  VALUES ({})", into, values);
    return fmt::format("INSERT INTO {}\n  SELECT {} FROM DUAL{}", into, values, unless_clause(unless));
  }
  std::string checked(const UndoStatement& statement, const std::string& row) const override {
    return fmt::format(
        "{}BEGIN\n{}  {};\n  IF SQL%ROWCOUNT <> 1 THEN RAISE DUP_VAL_ON_INDEX; END IF;\n"
        "EXCEPTION WHEN DUP_VAL_ON_INDEX THEN\n  :in_the_way := :in_the_way + 1;\n"
        "  DBMS_OUTPUT.PUT_LINE({});\nEND;\n/\n",
        statement.variables > 0 ? "DECLARE\n" + statement.declarations : "", statement.preparations,
        statement.sql, oracle_text_piece("in the way: " + shortened(row, 380), false));
  }

 private:
  static std::optional<std::string> long_value(const ColumnDef& column, bool is_binary,
                                               const std::string& text, UndoStatement& statement) {
    constexpr std::size_t longest_in_sql = 2000;
    constexpr std::size_t longest_variable = 32'760;
    const bool is_lob =
        is_lob_type(column) || column.type == ColumnType::json || column.type == ColumnType::vector;
    if (text.empty()) return is_binary ? "EMPTY_BLOB()" : "EMPTY_CLOB()";
    if (!is_lob && text.size() / (is_binary ? 2 : 1) > longest_variable) return std::nullopt;
    const std::vector<std::string> pieces = oracle_pieces(text, is_binary, column.national);
    if (!is_lob && text.size() <= longest_in_sql) return join_sql(pieces, " ||\n    ");

    std::string name = fmt::format("rm$value_{}", ++statement.variables);
    const std::string_view national = column.national ? "N" : "";
    if (is_lob) {
      const std::string type = is_binary ? "BLOB" : fmt::format("{}CLOB", national);
      statement.declarations += fmt::format("  {} {};\n", name, type);
      statement.preparations += fmt::format("  DBMS_LOB.CREATETEMPORARY({}, TRUE, DBMS_LOB.CALL);\n", name);
      for (const std::string& piece : pieces)
        statement.preparations += fmt::format("  DBMS_LOB.APPEND({}, TO_{}({}));\n", name, type, piece);
      return name;
    }
    statement.declarations += is_binary ? fmt::format("  {} RAW(32767);\n", name)
                                        : fmt::format("  {} {}VARCHAR2(32767);\n", name, national);
    for (const std::string& piece : pieces) {
      statement.preparations += is_binary ? fmt::format("  {0} := UTL_RAW.CONCAT({0}, {1});\n", name, piece)
                                          : fmt::format("  {0} := {0} || {1};\n", name, piece);
    }
    return name;
  }

  OracleDialect dialect_;
};

}  // namespace

std::optional<std::string> UndoSql::equals(const MirrorTable& table, std::uint16_t column,
                                           const std::string& text, UndoStatement& statement) const {
  const std::optional<std::string> value = literal(table, column, text, statement);
  if (!value) return std::nullopt;
  return dialect().column_name(table, column) + " = " + *value;
}

std::unique_ptr<UndoSql> make_undo_sql(UndoDatabase database) {
  if (database == UndoDatabase::oracle) return std::make_unique<OracleUndoSql>();
  if (database == UndoDatabase::postgres) return std::make_unique<PostgresUndoSql>();
  return std::make_unique<SqliteUndoSql>();
}

}  // namespace redomirror::history
