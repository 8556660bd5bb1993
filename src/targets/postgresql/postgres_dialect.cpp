#include "targets/postgresql/postgres_dialect.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "oracle/values/unicode.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/postgresql/postgres_table.h"
#include "targets/sql/column_values.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

std::string postgres_number_type(const ColumnDef& column) {
  if (const std::optional<int> digits = integer_digits(column)) {
    return *digits <= 4    ? "smallint"
           : *digits <= 9  ? "integer"
           : *digits <= 18 ? "bigint"
                           : fmt::format("numeric({},0)", *digits);
  }
  const bool fixed = column.precision && column.scale && *column.scale <= *column.precision;
  return fixed ? fmt::format("numeric({},{})", *column.precision, *column.scale) : "numeric";
}

// An index entry holds at most 32 columns and about 2,700 bytes, so the index is on a hash of the row.
std::string row_hash(const std::string& values) {
  return fmt::format("hash_record_extended(ROW({}), 0)", values);
}

}  // namespace

std::string PostgresDialect::identifier(std::string_view source_name) const {
  constexpr std::size_t longest_name = 63;
  constexpr std::size_t hash_suffix_size = 9;
  std::string name(source_name);
  if (is_plain_name(name)) {
    for (char& letter : name) {
      if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  if (name.size() <= longest_name) return name;
  name.resize(valid_utf8_prefix(as_bytes(name).first(longest_name - hash_suffix_size)));
  return fmt::format("{}_{:08x}", name, XXH32(source_name.data(), source_name.size(), 0));
}

bool PostgresDialect::reserves_column(const std::string& name) const {
  constexpr std::array<std::string_view, 6> system_columns{"tableoid", "xmin", "cmin",
                                                           "xmax",     "cmax", "ctid"};
  return Dialect::reserves_column(name) || std::ranges::count(system_columns, name) > 0;
}

bool PostgresDialect::reserves_table(const TargetName& table) const {
  constexpr std::array<std::string_view, 8> ours{"lanes",   "position",   "tables",    "columns",
                                                 "writers", "exceptions", "set_aside", "parts"};
  return identifier(table.owner) == own_schema && std::ranges::count(ours, identifier(table.name)) > 0;
}

// PostgreSQL keeps neither nanoseconds nor a zone's offset. Text does, unless the operator accepts the loss.
std::string PostgresDialect::column_type(const MirrorTable& table, std::uint16_t column) const {
  constexpr int microsecond_digits = 6;
  constexpr int interval_year_digits = 8;
  const ColumnDef& source = table.column(column);
  const bool approximate = table.on_unfit_value == UnfitValuePolicy::nearest;
  const bool fraction_fits = approximate || source.scale.value_or(0) <= microsecond_digits;
  switch (table.decoders[column].kind()) {
    case ValueKind::number: return postgres_number_type(source);
    case ValueKind::binary: return "bytea";
    case ValueKind::binary_float: return "real";
    case ValueKind::binary_double: return "double precision";
    case ValueKind::boolean: return "boolean";
    case ValueKind::date_time: return fraction_fits ? "timestamp" : "text";
    case ValueKind::local_zoned: return fraction_fits ? "timestamptz" : "text";
    case ValueKind::zoned: return approximate ? "timestamptz" : "text";
    case ValueKind::year_month:
      return source.precision.value_or(0) <= interval_year_digits || approximate ? "interval" : "text";
    case ValueKind::day_second: return fraction_fits ? "interval" : "text";
    default: return "text";
  }
}

// With both conditions, the statement stays right and quick when a key's index gives way to one of digests.
std::string PostgresDialect::equals(const MirrorTable& table, std::uint16_t column,
                                    const std::string& value) const {
  std::string same = Dialect::equals(table, column, value);
  const auto& open = static_cast<const PostgresTable&>(sql_cache(table));
  if (!open.may_be_digested(column)) return same;
  return fmt::format("{} AND {} = {}", same,
                     digest_term(table, open.existing, column, column_name(table, column)),
                     digest_term(table, open.existing, column, value));
}

std::string PostgresDialect::key_index(const MirrorTable& table, std::string_view purpose,
                                       const std::vector<std::uint16_t>& columns) const {
  if (!may_overflow_index(table, columns)) return Dialect::key_index(table, purpose, columns);
  return create_digest_index(*this, table, sql_cache(table).existing, columns, false);
}

std::string PostgresDialect::text_of(const std::string& column, const std::string& type,
                                     ValueKind kind) const {
  const auto fraction = [](const std::string& time) {
    return fmt::format("replace('.' || to_char({}, 'US') || '000', '.000000000', '')", time);
  };
  if (type.starts_with("timestamp")) {  // Our sessions are in UTC.
    return fmt::format(
        R"((CASE WHEN {0} < '0001-01-01' THEN '-' ELSE '' END || to_char({0}, 'YYYY-MM-DD"T"HH24:MI:SS') || {1}))",
        column, fraction(column));
  }
  if (!type.starts_with("interval")) return column + "::text";
  const std::string size = fmt::format("greatest({0}, -{0})", column);
  return fmt::format(
      "(CASE WHEN {} < '0' THEN '-P' ELSE 'P' END || {})", column,
      kind == ValueKind::year_month
          ? fmt::format("extract(year FROM {0}) || 'Y' || extract(month FROM {0}) || 'M'", size)
          : fmt::format(R"(to_char({}, 'FMDD"DT"FMHH24"H"FMMI"M"FMSS') || {} || 'S')", size, fraction(size)));
}

std::string PostgresDialect::one_row(const MirrorTable& table, const std::string& condition) const {
  return fmt::format("(ctid, tableoid) = (SELECT ctid, tableoid FROM {} WHERE {} LIMIT 1)", table_name(table),
                     condition);
}

std::string PostgresDialect::preview(const MirrorTable& table, std::uint16_t column) const {
  const std::string name = column_name(table, column);
  const bool large_bytes =
      table.decoders[column].kind() == ValueKind::binary && !has_bounded_size(table.column(column));
  return fmt::format("left({}::text, 200)", large_bytes ? "substr(" + name + ", 1, 100)" : name);
}

std::string PostgresDialect::value_index_terms(const MirrorTable& table) const {
  return row_hash(column_names(table, table.bounded_columns));
}

std::string PostgresDialect::value_index_condition(
    const MirrorTable& table, const std::function<std::string(std::uint16_t)>& value_of) const {
  std::vector<std::string> values;
  for (const std::uint16_t column : table.bounded_columns) {
    const std::string value = value_of(column);
    values.push_back(value.empty() ? "NULL::integer" : value);  // NULLs of all types hash alike.
  }
  return value_index_terms(table) + " = " + row_hash(join_sql(values));
}

Statements PostgresDialect::rename_table(const TargetName& before, const TargetName& after) const {
  if (identifier(before.owner) == identifier(after.owner)) return Dialect::rename_table(before, after);
  const std::string schema = quote_name(identifier(after.owner));
  // By way of a name of ours, as either schema may have a table of the other name.
  return {
      fmt::format("ALTER TABLE {} RENAME TO _rm_moving", table_name(before)),
      fmt::format("ALTER TABLE {}._rm_moving SET SCHEMA {}", quote_name(identifier(before.owner)), schema),
      fmt::format("ALTER TABLE {}._rm_moving RENAME TO {}", schema, quote_name(identifier(after.name)))};
}

Statements PostgresDialect::create_parking(const MirrorTable& table, const std::string& columns) const {
  return {
      fmt::format(
          R"(CREATE TEMP TABLE IF NOT EXISTS {}{} AS SELECT ''::text COLLATE "C" AS {}, {} FROM {} WITH NO DATA)",
          parking_table(table), behind_pooler ? " ON COMMIT DROP" : "", quote_name(rowid_helper), columns,
          table_name(table)),
      fmt::format("CREATE UNIQUE INDEX IF NOT EXISTS {} ON {} ({})",
                  quote_name(helper_name(table, "parked_rowid")), parking_table(table),
                  quote_name(rowid_helper))};
}

}  // namespace redomirror
