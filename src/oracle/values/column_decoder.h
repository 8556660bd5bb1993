// A column's values as text, in the forms of docs/types.md. For binary binds, switch on kind() and call the
// decoder of number.h, floats.h, date_time.h or interval.h. LOBs are read through oracle/lobs/lob_text.h.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/byte_buffer.h"
#include "model/change.h"
#include "oracle/values/date_time.h"
#include "oracle/values/number.h"
#include "oracle/values/text_decoder.h"
#include "oracle/values/text_rule.h"
#include "oracle/values/time_zone.h"
#include "oracle/values/value_error.h"

namespace redomirror {

// What decoding needs to know besides the column. Immutable; share one among all tables and threads.
struct ValueContext {
  explicit ValueContext(const DatabaseInfo& database = {}, std::vector<TextRule> rules = {});

  std::uint32_t character_set;  // These two serve a column that names none.
  std::uint32_t national_character_set;
  std::optional<TimeZone> database_zone;
  ZoneRegions regions;
  std::vector<TextRule> text_rules;
};

using ValueContextPtr = std::shared_ptr<const ValueContext>;

enum class ValueKind : std::uint8_t {
  number,
  text,
  binary,  // Also text under the rule `hex`.
  date_time,
  zoned,        // WITH TIME ZONE.
  local_zoned,  // WITH LOCAL TIME ZONE; `date_time` instead when the database's zone is not known.
  binary_float,
  binary_double,
  year_month,
  day_second,
  rowid,
  urowid,
  boolean,
  json,
  vector,
  unsupported,  // Its type or character set: every value throws.
};

constexpr std::size_t max_text_size(std::size_t stored_size) {
  return max_utf8_size(stored_size) + max_number_text;
}

// Safe to share between threads. Values are not NULL; bad ones throw ValueError: see in_column().
class ColumnDecoder {
 public:
  ColumnDecoder(ValueContextPtr context, const TableDef& table, const ColumnDef& column);

  ValueKind kind() const { return kind_; }

  // `out` has room for max_text_size(stored.size()) bytes.
  char* write_text(char* out, Bytes stored) const;
  void append_text(ByteBuffer& out, Bytes stored) const;
  // A view of `stored` itself where that is the text already; otherwise of `scratch`, which is cleared.
  std::string_view text(Bytes stored, ByteBuffer& scratch) const;

  // A date that no calendar has, or a time in a region that we do not know. Such a value has a text, but no
  // target can store it as it is. `value` may be NULL, and of any kind.
  bool is_invalid_date(const ColumnValue& value) const {
    const bool is_date =
        kind_ == ValueKind::date_time || kind_ == ValueKind::zoned || kind_ == ValueKind::local_zoned;
    return is_date && !value.is_lob &&
           (redomirror::is_invalid_date(value.bytes()) || has_unknown_region(value.bytes()));
  }
  bool has_unknown_region(Bytes stored) const {
    return kind_ == ValueKind::zoned && region_of(stored) && region(stored) == nullptr;
  }
  const TimeZone* region(Bytes stored) const;  // Null for a plain offset too.
  std::string nearest_valid_date(Bytes stored) const;
  // If the table has, or had, a column of the kind `local_zoned`.
  const TimeZone& database_zone() const { return *context_->database_zone; }
  // For the kinds `zoned` and `local_zoned`.
  ZonedDateTime zoned(Bytes stored) const;
  // For the kind `text`: of the column, and of a LOB of it that is stored in `character_set`.
  const TextDecoder& text_decoder() const { return text_; }
  TextDecoder lob_text_decoder(std::uint32_t character_set) const;

 private:
  void choose_text_decoder(const TableDef& table, const ColumnDef& column);

  ValueContextPtr context_;
  ValueKind kind_;
  TextDecoder text_;
  std::string unsupported_;
};

// One for each of TableDef::columns.
std::vector<ColumnDecoder> column_decoders(const ValueContextPtr& context, const TableDef& table);

bool decode_boolean(Bytes stored);

// The error with table, column, row and SCN in front.
Error in_column(const Error& error, const RowChange& change, std::uint16_t column);

}  // namespace redomirror
