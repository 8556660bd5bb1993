#include "targets/oracle/oracle_binds.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "model/lob.h"
#include "oracle/lobs/lob_text.h"
#include "oracle/lobs/vector_text.h"
#include "oracle/values/floats.h"
#include "oracle/values/interval.h"
#include "targets/oracle/oracle_dialect.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

// Forms of an assigned value.
constexpr std::size_t form_in_array = 0;
constexpr std::size_t form_empty_lob = 1;  // An empty bind would be NULL.
constexpr std::size_t form_streamed = 2;
constexpr std::size_t form_with_region = 3;

// Beyond these, Oracle takes a bind for a LONG, which no array may hold.
constexpr std::size_t longest_text_bind = 4000;
constexpr std::size_t longest_other_bind = 2000;
constexpr std::size_t compared_piece_bytes = 1000;

std::string oracle_time_text(const DateTime& time, bool with_fraction) {
  return fmt::format("{}{:04}-{:02}-{:02} {:02}:{:02}:{:02}{}", time.year < 0 ? "-" : "", std::abs(time.year),
                     time.month, time.day, time.hour, time.minute, time.second,
                     with_fraction ? fmt::format(".{:09}", time.nanosecond) : "");
}

std::string oracle_zoned_text(const ZonedDateTime& time) {
  const int minutes = std::abs(time.offset_minutes);
  return fmt::format("{} {}{:02}:{:02}", oracle_time_text(time.local(), true),
                     time.offset_minutes < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::string oracle_interval_text(const YearMonthInterval& span) {
  return fmt::format("{}{}-{}", span.negative() ? "-" : "", std::abs(span.years), std::abs(span.months));
}

std::string oracle_interval_text(const DaySecondInterval& span) {
  return fmt::format("{}{} {:02}:{:02}:{:02}.{:09}", span.negative() ? "-" : "", std::abs(span.days),
                     std::abs(span.hours), std::abs(span.minutes), std::abs(span.seconds),
                     std::abs(span.nanoseconds));
}

OdbcType long_type_of(OdbcType type) {
  if (type == OdbcType::binary) return OdbcType::long_binary;
  return type == OdbcType::national_text ? OdbcType::long_national_text : OdbcType::long_text;
}

// VARCHAR2 and RAW of up to 32,767 bytes are stored as LOBs, but bound and compared as any other.
bool is_extended_string(const ColumnDef& column) {
  return column.type == ColumnType::varchar || column.type == ColumnType::raw;
}

}  // namespace

OracleBinds::OracleBinds(const Dialect& dialect, const MirrorTable& table, Shape shape)
    : dialect_(dialect),
      table_(table),
      cache_(static_cast<OracleTableCache&>(sql_cache(table))),
      shape_(std::move(shape)) {
  // ORA-24816: no long bind may follow a LOB's.
  std::stable_partition(shape_.assigned.begin(), shape_.assigned.end(), [&](const Slot& slot) {
    return has_bounded_size(table.column(slot.column)) || is_extended_string(table.column(slot.column));
  });
  RowSql sql(dialect, table, shape_,
             [](const Parameter& /*parameter*/, std::size_t /*number*/) { return "?"; });
  sql.statement({});
  parameters_ = sql.parameters();
  forms_.resize(parameters_.size());
}

RowSql OracleBinds::row_sql() const {
  return {dialect_, table_, shape_, [this](const Parameter& parameter, std::size_t number) {
            return marker(parameter, forms_[number - 1]);
          }};
}

std::string OracleBinds::statement() const { return row_sql().statement(cache_.all_columns); }

std::string OracleBinds::select(const std::string& expressions, std::size_t limit) const {
  return row_sql().select(expressions, limit);
}

std::string OracleBinds::marker(const Parameter& parameter, const Form& form) const {
  if (parameter.from == Parameter::From::rowid) return "?";
  const std::uint16_t column = parameter.slot.column;
  const ValueKind kind = table_.decoders[column].kind();
  if (is_lob_type(table_.column(column)) && parameter.from == Parameter::From::before) {
    const std::string name = dialect_.column_name(table_, column);
    std::string comparison = fmt::format("DBMS_LOB.GETLENGTH({}) = ?", name);
    for (std::size_t piece = 0; piece < form.way; ++piece)
      comparison += fmt::format(" AND DBMS_LOB.SUBSTR({}, ?, ?) = ?", name);
    return comparison;
  }
  if (form.way == form_empty_lob) return kind == ValueKind::binary ? "EMPTY_BLOB()" : "EMPTY_CLOB()";
  // A column that takes any format would store bare text as FLOAT32.
  if (!form.vector_format.empty()) return fmt::format("TO_VECTOR(?, *, {})", form.vector_format);
  // A DATE that is compared with a TIMESTAMP cannot use its index.
  if (table_.column(column).type == ColumnType::date) return "TO_DATE(?, 'SYYYY-MM-DD HH24:MI:SS')";
  if (kind == ValueKind::date_time) return "TO_TIMESTAMP(?, 'SYYYY-MM-DD HH24:MI:SS.FF9')";
  if (kind != ValueKind::zoned && kind != ValueKind::local_zoned) return "?";
  // The offset fixes the instant, also in the hour that a region's clocks show twice.
  const std::string instant = "TO_TIMESTAMP_TZ(?, 'SYYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')";
  return form.way == form_with_region ? "(" + instant + " AT TIME ZONE CAST(? AS VARCHAR2(64)))" : instant;
}

OdbcType OracleBinds::short_type(std::uint16_t column) const {
  switch (table_.decoders[column].kind()) {
    case ValueKind::binary: return OdbcType::binary;
    case ValueKind::binary_float: return OdbcType::binary_float;
    case ValueKind::binary_double: return OdbcType::binary_double;
    default: return table_.column(column).national ? OdbcType::national_text : OdbcType::text;
  }
}

void OracleBinds::load(const PendingRow& row) {
  values_.clear();
  short_lobs_.clear();
  streams_ = false;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const Parameter& parameter = parameters_[index];
    forms_[index] = {form_in_array};
    if (parameter.from == Parameter::From::rowid) {
      values_.push_back({.is_null = !row.rowid.known(), .bytes = to_string(row.rowid)});
      continue;
    }
    const ColumnValue& value = parameter.value_in(row);
    const ColumnDef& column = table_.column(value.column);
    try {
      if (value.is_null() || has_bounded_size(column)) {
        const ColumnValue& valid = cache_.unfit[value.column].with_valid_date(value);
        add_plain(valid);
        if (column.type == ColumnType::timestamp_zone) forms_[index].way = add_region(valid);
      } else if (parameter.from == Parameter::From::before && !is_extended_string(column)) {
        forms_[index].way = add_lob_comparison(value);
      } else {
        forms_[index] = {add_unbounded(value), vector_format_of(value)};
        if (forms_[index].way == form_in_array && is_lob_type(column))
          short_lobs_.emplace_back(index, values_.size() - 1);
      }
    } catch (const ValueError& error) {
      throw cache_.unfit[value.column].in_column(error);
    }
  }
  if (streams_) stream_other_lobs();
}

std::string OracleBinds::vector_format_of(const ColumnValue& value) const {
  if (!cache_.is_vector[value.column] || table_.decoders[value.column].kind() != ValueKind::vector ||
      !value.is_lob)
    return {};
  ByteBuffer image;
  value.lob().content->read([&](Bytes piece) { image.append(piece); });
  return image.empty() ? "" : vector_format(image.bytes());
}

void OracleBinds::add_plain(const ColumnValue& value) {
  Value& bound = values_.emplace_back(Value{.type = short_type(value.column), .is_null = value.is_null()});
  if (bound.is_null) return;
  const ColumnDecoder& decoder = table_.decoders[value.column];
  const Bytes stored = value.bytes();
  switch (decoder.kind()) {
    case ValueKind::binary_float: bound.real = decode_float(stored); break;
    case ValueKind::binary_double: bound.real = decode_double(stored); break;
    case ValueKind::binary: bound.bytes = as_text(stored); break;
    case ValueKind::date_time:
      bound.bytes =
          oracle_time_text(decode_date_time(stored), table_.column(value.column).type != ColumnType::date);
      break;
    case ValueKind::zoned:
    case ValueKind::local_zoned: bound.bytes = oracle_zoned_text(decoder.zoned(stored)); break;
    case ValueKind::year_month: bound.bytes = oracle_interval_text(decode_year_month(stored)); break;
    case ValueKind::day_second: bound.bytes = oracle_interval_text(decode_day_second(stored)); break;
    default: bound.bytes = decoder.text(stored, scratch_);
  }
  if (decoder.kind() == ValueKind::number && bound.bytes.ends_with("Infinity")) {
    bound.is_null =
        !cache_.unfit[value.column].use_nearest("SQL has no way to write an infinite NUMBER", false);
  }
  // The target pads it again, and in UTF-8 may have room for fewer blanks. One stays, lest it become NULL.
  if (cache_.pads[value.column] && decoder.kind() == ValueKind::text)
    bound.bytes.resize(std::max<std::size_t>(bound.bytes.find_last_not_of(' ') + 1, 1));
}

std::size_t OracleBinds::add_region(const ColumnValue& value) {
  const TimeZone* region = value.is_null() ? nullptr : table_.decoders[value.column].region(value.bytes());
  if (region == nullptr) return form_in_array;
  values_.push_back({.bytes = region->name()});
  return form_with_region;
}

void OracleBinds::read_whole(const ColumnValue& value, const OdbcPieceSink& take_piece) const {
  const ColumnDecoder& decoder = table_.decoders[value.column];
  ByteBuffer text;
  if (!value.is_lob)
    return take_piece(decoder.kind() == ValueKind::binary ? as_text(value.bytes())
                                                          : decoder.text(value.bytes(), text));
  read_stored_lob(decoder, value.lob(), [&](Bytes piece) { take_piece(as_text(piece)); });
}

std::size_t OracleBinds::add_unbounded(const ColumnValue& value) {
  const ColumnDef& column = table_.column(value.column);
  Value bound{.type = short_type(value.column)};
  const std::size_t limit = bound.type == OdbcType::text ? longest_text_bind : longest_other_bind;
  const std::uint64_t stored_size = value.is_lob ? value.lob().content->size() : value.size;
  const bool may_be_short = is_extended_string(column) || stored_size <= 2 * limit;
  if (may_be_short) read_whole(value, [&](std::string_view piece) { bound.bytes.append(piece); });
  if (may_be_short && bound.bytes.empty() && is_lob_type(column)) return form_empty_lob;
  if (may_be_short && (is_extended_string(column) || bound.bytes.size() <= limit)) {
    bound.is_null = bound.bytes.empty();
    values_.push_back(std::move(bound));
    return form_in_array;
  }
  values_.push_back({.type = long_type_of(bound.type), .stream = [this, &value](const OdbcPieceSink& send) {
                       try {
                         read_whole(value, send);
                       } catch (const ValueError& error) {
                         throw cache_.unfit[value.column].in_column(error);
                       }
                     }});
  streams_ = true;
  return form_streamed;
}

// ORA-24816 again: a short LOB that is bound as a string could follow the streamed one.
void OracleBinds::stream_other_lobs() {
  for (const auto& [parameter, index] : short_lobs_) {
    Value& value = values_[index];
    forms_[parameter].way = form_streamed;
    value.type = long_type_of(value.type);
    value.stream = [bytes = value.bytes](const OdbcPieceSink& send) { send(bytes); };
  }
}

// A condition can hold no long bind, so a LOB is compared by its length and in pieces.
std::size_t OracleBinds::add_lob_comparison(const ColumnValue& value) {
  if (!is_lob_type(table_.column(value.column))) {
    throw UnappliableChange("column " + table_.column(value.column).name,
                            "only its values can identify this row, and Oracle cannot compare this type",
                            "name the table's key columns, or reload it with its source rowids");
  }
  std::string whole;
  read_whole(value, [&](std::string_view piece) { whole.append(piece); });
  const OdbcType type = short_type(value.column);
  const auto length_of = [&](std::string_view part) {
    return type == OdbcType::binary ? part.size() : utf16_length(part);
  };
  values_.push_back({.bytes = std::to_string(length_of(whole))});
  std::size_t pieces = 0;
  std::uint64_t offset = 1;
  for (std::string_view rest = whole; !rest.empty(); ++pieces) {
    std::size_t size = std::min(rest.size(), compared_piece_bytes);
    while (type != OdbcType::binary && size < rest.size() &&
           (static_cast<unsigned char>(rest[size]) & 0xC0U) == 0x80)
      --size;
    const std::string_view piece = rest.substr(0, size);
    values_.push_back({.bytes = std::to_string(length_of(piece))});
    values_.push_back({.bytes = std::to_string(offset)});
    values_.push_back({.type = type, .bytes = std::string(piece)});
    offset += length_of(piece);
    rest.remove_prefix(size);
  }
  return pieces;
}

void OracleBinds::append_to(std::vector<OdbcParameter>& arrays) const {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const Value& value = values_[index];
    OdbcParameter& array = index < arrays.size() ? arrays[index] : arrays.emplace_back(value.type);
    if (value.is_null) {
      array.add_null();
    } else if (value.stream) {
      array.set_stream(value.stream);
    } else if (value.type == OdbcType::binary_float || value.type == OdbcType::binary_double) {
      array.add_real(value.real);
    } else {
      array.add(value.bytes);
    }
  }
}

}  // namespace redomirror
