#include "oracle/values/column_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/warn_once.h"
#include "oracle/values/digits.h"
#include "oracle/values/floats.h"
#include "oracle/values/hex.h"
#include "oracle/values/interval.h"
#include "oracle/values/rowid_value.h"

namespace redomirror {
namespace {

ValueKind value_kind_of(ColumnType type, const ValueContext& context) {
  switch (type) {
    case ColumnType::number: return ValueKind::number;
    case ColumnType::varchar:
    case ColumnType::character:
    case ColumnType::long_text:
    case ColumnType::clob: return ValueKind::text;
    case ColumnType::raw:
    case ColumnType::long_raw:
    case ColumnType::blob: return ValueKind::binary;
    case ColumnType::date:
    case ColumnType::timestamp: return ValueKind::date_time;
    case ColumnType::timestamp_zone: return ValueKind::zoned;
    case ColumnType::timestamp_local_zone:
      return context.database_zone ? ValueKind::local_zoned : ValueKind::date_time;
    case ColumnType::binary_float: return ValueKind::binary_float;
    case ColumnType::binary_double: return ValueKind::binary_double;
    case ColumnType::interval_year_month: return ValueKind::year_month;
    case ColumnType::interval_day_second: return ValueKind::day_second;
    case ColumnType::rowid: return ValueKind::rowid;
    case ColumnType::urowid: return ValueKind::urowid;
    case ColumnType::boolean: return ValueKind::boolean;
    case ColumnType::json: return ValueKind::json;
    case ColumnType::vector: return ValueKind::vector;
  }
  return ValueKind::unsupported;
}

std::function<void()> warn_once_of_replacing(const std::string& column) {
  return [column, warned = std::make_shared<std::once_flag>()] {
    std::call_once(*warned, [&] {
      warn_once(column + " replaced",
                column + " holds invalid text: such bytes become U+FFFD, as its text rule orders");
    });
  };
}

}  // namespace

ValueContext::ValueContext(const DatabaseInfo& database, std::vector<TextRule> rules)
    : character_set(database.character_set != 0 ? database.character_set : charset_id::al32utf8),
      national_character_set(database.national_character_set != 0 ? database.national_character_set
                                                                  : charset_id::al16utf16),
      regions(database.zone_regions),
      text_rules(std::move(rules)) {
  if (!database.time_zone.empty()) database_zone.emplace(database.time_zone);
}

ColumnDecoder::ColumnDecoder(ValueContextPtr context, const TableDef& table, const ColumnDef& column)
    : context_(std::move(context)),
      kind_(value_kind_of(column.type, *context_)),
      text_(Charset::get(charset_id::al32utf8)),
      unsupported_(fmt::format("type {}", static_cast<unsigned>(column.type))) {
  if (kind_ == ValueKind::text) choose_text_decoder(table, column);
}

void ColumnDecoder::choose_text_decoder(const TableDef& table, const ColumnDef& column) {
  const std::string name = table.qualified_name() + '.' + column.name;
  const auto& rules = context_->text_rules;
  const auto found = std::ranges::find_if(rules, [&](const TextRule& rule) { return rule.matches(name); });
  const TextRule rule = found == rules.end() ? TextRule{} : *found;
  std::uint32_t id = rule.character_set != 0 ? rule.character_set : column.character_set;
  if (id == 0) id = column.national ? context_->national_character_set : context_->character_set;
  if (rule.hex) {
    kind_ = ValueKind::binary;
  } else if (const Charset* charset = Charset::find(id)) {
    text_ = TextDecoder(*charset, rule.replace ? warn_once_of_replacing(name) : nullptr);
  } else {
    kind_ = ValueKind::unsupported;
    unsupported_ = fmt::format("character set {}", id);
  }
}

char* ColumnDecoder::write_text(char* out, Bytes stored) const {
  switch (kind_) {
    case ValueKind::number: return write_number(out, stored);
    case ValueKind::text: return text_.write(out, stored);
    case ValueKind::binary: return write_hex(out, stored);
    case ValueKind::date_time: return write_stored_date_time(out, stored);
    case ValueKind::zoned:
    case ValueKind::local_zoned:
      return redomirror::is_invalid_date(stored) ? write_invalid_date(out, stored)
                                                 : write_zoned(out, zoned(stored));
    case ValueKind::binary_float: return write_float(out, decode_float(stored));
    case ValueKind::binary_double: return write_float(out, decode_double(stored));
    case ValueKind::year_month: return write_interval(out, decode_year_month(stored));
    case ValueKind::day_second: return write_interval(out, decode_day_second(stored));
    case ValueKind::rowid: redomirror::write_text(decode_rowid(stored), out); return out + RowId::text_size;
    case ValueKind::urowid: return write_urowid(out, stored);
    case ValueKind::boolean: return write_literal(out, decode_boolean(stored) ? "true" : "false");
    case ValueKind::json:
    case ValueKind::vector: throw_bad_value("JSON or VECTOR column", stored, "it should hold a LOB");
    case ValueKind::unsupported: break;
  }
  throw ValueError(unsupported_ + " is not supported",
                   "exclude the column or, if it is text, give it a text rule; see docs/types.md");
}

void ColumnDecoder::append_text(ByteBuffer& out, Bytes stored) const {
  out.commit(write_text(out.prepare_text(max_text_size(stored.size())), stored));
}

std::string_view ColumnDecoder::text(Bytes stored, ByteBuffer& scratch) const {
  if (kind_ == ValueKind::text) return text_.view(stored, scratch);
  scratch.clear();
  append_text(scratch, stored);
  return scratch.text();
}

ZonedDateTime ColumnDecoder::zoned(Bytes stored) const {
  if (kind_ != ValueKind::local_zoned) return decode_zoned(stored, context_->regions);
  const DateTime wall = decode_date_time(stored);
  const int offset = context_->database_zone->offset_at_wall_time(wall);
  return {.utc = add_minutes(wall, -offset), .offset_minutes = offset};
}

const TimeZone* ColumnDecoder::region(Bytes stored) const {
  const std::optional<std::uint16_t> number = region_of(stored);
  return number ? context_->regions.find(*number) : nullptr;
}

std::string ColumnDecoder::nearest_valid_date(Bytes stored) const {
  const std::string nearest = redomirror::is_invalid_date(stored) ? redomirror::nearest_valid_date(stored)
                                                                  : std::string(as_text(stored));
  return has_unknown_region(stored) ? in_utc(nearest) : nearest;
}

TextDecoder ColumnDecoder::lob_text_decoder(std::uint32_t character_set) const {
  // Oracle itself converted what it stores as UTF-16, so no rule about the column's bytes applies to that.
  const Charset* stored = Charset::find(character_set);
  return stored != nullptr && stored->is_utf16() ? text_.with_charset(*stored) : text_;
}

std::vector<ColumnDecoder> column_decoders(const ValueContextPtr& context, const TableDef& table) {
  std::vector<ColumnDecoder> decoders;
  decoders.reserve(table.columns.size());
  for (const ColumnDef& column : table.columns) decoders.emplace_back(context, table, column);
  return decoders;
}

bool decode_boolean(Bytes stored) {
  if (stored.size() != 1 || stored[0] > 1) throw_bad_value("BOOLEAN", stored, "it is neither 00 nor 01");
  return stored[0] == 1;
}

Error in_column(const Error& error, const RowChange& change, std::uint16_t column) {
  const TableDef& table = *change.table;
  const std::string row = change.rowid.known() ? ", row " + to_string(change.rowid) : "";
  return error.within(
      fmt::format("table {}, column {}{}, SCN {}", table.qualified_name(),
                  column < table.columns.size() ? table.columns[column].name : std::to_string(column + 1),
                  row, change.scn));
}

}  // namespace redomirror
