#include "targets/kafka/debezium_values.h"

#include <fmt/format.h>
#include <openssl/bn.h>
#include <openssl/evp.h>

#include <charconv>
#include <climits>
#include <nlohmann/json.hpp>

#include "apply/lob_patcher.h"
#include "base/confidential.h"
#include "oracle/lobs/lob_text.h"
#include "oracle/values/date_time.h"
#include "oracle/values/number.h"

namespace redomirror {
namespace {

constexpr int most_integer_digits = 18;

JsonForm json_form_of(const ColumnDef& column, ValueKind kind, bool decimals_as_text) {
  switch (kind) {
    case ValueKind::number:
      if (integer_digits(column).value_or(INT_MAX) <= most_integer_digits) return JsonForm::integer;
      if (decimals_as_text) return JsonForm::decimal_text;
      return column.scale ? JsonForm::fixed_decimal : JsonForm::variable_decimal;
    case ValueKind::date_time: {
      const int digits = column.type == ColumnType::date ? 0 : column.scale.value_or(6);
      return digits <= 3   ? JsonForm::milliseconds
             : digits <= 6 ? JsonForm::microseconds
                           : JsonForm::nanoseconds;
    }
    case ValueKind::binary: return JsonForm::bytes;
    case ValueKind::boolean: return JsonForm::boolean;
    case ValueKind::binary_float: return JsonForm::binary_float;
    case ValueKind::binary_double: return JsonForm::binary_double;
    default: return JsonForm::text;
  }
}

// 0 for a form that is no time.
std::int64_t units_a_second(JsonForm form) {
  if (form == JsonForm::milliseconds) return 1'000;
  if (form == JsonForm::microseconds) return 1'000'000;
  return form == JsonForm::nanoseconds ? 1'000'000'000 : 0;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 1, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<std::uint8_t*>(bytes.data()), as_bytes(text).data(),
                                   static_cast<int>(text.size()));
  bytes.resize(std::max(size - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0), 0));
  return bytes;
}

// The blanks that Oracle adds to each value of a CHAR that it widens; nothing if that depends on the value.
std::optional<std::size_t> added_blanks(const ColumnDef& old, const ColumnDef& widened) {
  if (old.type != ColumnType::character || (old.character_length == 0) != (widened.character_length == 0))
    return std::nullopt;
  const auto width = [](const ColumnDef& column) {
    return column.character_length != 0 ? column.character_length : column.length / (column.national ? 2 : 1);
  };
  return width(widened) >= width(old) ? std::optional(width(widened) - width(old)) : std::nullopt;
}

void append_base64(ByteBuffer& out, Bytes bytes) {
  out.push_back('"');
  std::uint8_t* at = out.prepare(bytes.size() / 3 * 4 + 5);
  out.commit(at + EVP_EncodeBlock(at, bytes.data(), static_cast<int>(bytes.size())));
  out.push_back('"');
}

// The number times 10^scale, as Java's BigInteger.toByteArray() gives it: the shortest two's complement.
void append_unscaled(ByteBuffer& out, const Decimal& number, int scale) {
  const std::string digits = "0" + std::string(number.digits()) +
                             std::string(number.digit_count == 0 ? 0 : number.exponent + scale, '0');
  BIGNUM* parsed = nullptr;
  if (BN_dec2bn(&parsed, digits.c_str()) == 0) throw std::bad_alloc();
  const std::unique_ptr<BIGNUM, void (*)(BIGNUM*)> magnitude(parsed, BN_free);
  if (number.negative) BN_sub_word(parsed, 1);
  std::vector<std::uint8_t> bytes(BN_num_bits(parsed) / 8 + 1);
  BN_bn2binpad(parsed, bytes.data(), static_cast<int>(bytes.size()));
  if (number.negative) {
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(~byte);
  }
  append_base64(out, bytes);
}

}  // namespace

DebeziumColumn::DebeziumColumn(const MirrorTable& table, std::uint16_t column, bool decimals_as_text,
                               std::size_t largest_message)
    : column_(table.column(column)),
      decoder_(table.decoders[column]),
      unfit_(table, column),
      key_(json_quoted(column_.name) + ":"),
      form_(json_form_of(column_, decoder_.kind(), decimals_as_text)),
      largest_message_(largest_message) {}

void DebeziumColumn::append(ByteBuffer& out, const ColumnValue& given) {
  const ColumnValue& value = unfit_.with_valid_date(given);
  if (value.is_null()) return out.append("null");
  if (!value.is_lob) {
    try {
      return append_stored(out, value.bytes());
    } catch (const ValueError& error) {
      throw unfit_.in_column(error);
    }
  }
  append_lob_content(out, value.lob(), *value.lob().content);
}

std::string_view DebeziumColumn::placeholder() const {
  return form_ == JsonForm::bytes ? R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")"
                                  : R"("__debezium_unavailable_value")";
}

void DebeziumColumn::append_patched(ByteBuffer& out, const LobValue& patches, std::string_view sent) {
  const auto parsed = nlohmann::json::parse(sent, nullptr, false);
  if (!parsed.is_string()) {
    throw UnappliableChange("column " + column_.name, "the source changed part of a LOB that the topic lacks",
                            "reload the table");
  }
  const auto& text = parsed.get_ref<const std::string&>();
  const std::string value = form_ == JsonForm::bytes ? from_base64(text) : text;
  const auto whole = patch_lob(decoder_, patches, [&](const auto& take) { take(as_bytes(value)); });
  append_lob_content(out, *whole, *whole->content);
}

bool DebeziumColumn::has_values_of(const DebeziumColumn& old) const {
  if (form_ != old.form_ || decoder_.kind() != old.decoder_.kind()) return false;
  if (form_ == JsonForm::fixed_decimal) return column_.scale == old.column_.scale;
  if (column_.type == ColumnType::character) return added_blanks(old.column_, column_) == 0U;
  return column_.type != ColumnType::date || old.column_.type == ColumnType::date;  // A DATE drops fractions.
}

std::optional<std::string> DebeziumColumn::converted(const DebeziumColumn& old, std::string_view sent) const {
  if (sent == "null" || has_values_of(old)) return std::string(sent);
  if (old.form_ == JsonForm::integer && form_ == JsonForm::decimal_text) return fmt::format("\"{}\"", sent);
  if (column_.type == ColumnType::character && form_ == JsonForm::text && old.form_ == JsonForm::text) {
    const std::optional<std::size_t> blanks = added_blanks(old.column_, column_);
    if (blanks) return std::string(sent).insert(sent.size() - 1, *blanks, ' ');
  }
  const std::int64_t old_units = units_a_second(old.form_);
  std::int64_t count = 0;
  if (old_units == 0 || units_a_second(form_) <= old_units ||
      std::from_chars(sent.begin(), sent.end(), count).ec != std::errc() ||
      __builtin_mul_overflow(count, units_a_second(form_) / old_units, &count))
    return std::nullopt;
  return std::to_string(count);
}

void DebeziumColumn::append_lob_content(ByteBuffer& out, const LobValue& lob, const LobContent& content) {
  scratch_.clear();
  const auto take = [&](Bytes piece) {
    scratch_.append(piece);
    if (scratch_.size() <= largest_message_) return;
    const UnappliableChange error = unfit_.too_large(scratch_.size(), largest_message_);
    throw UnappliableChange(error.where(), error.problem(), std::string(larger_messages_remedy));
  };
  if (decoder_.kind() == ValueKind::binary) {
    content.read(take);
    return append_base64(out, scratch_.bytes());
  }
  try {
    read_lob_text(decoder_, lob, content, [&](std::string_view text) { take(as_bytes(text)); });
  } catch (const ValueError& error) {
    throw unfit_.in_column(error);
  }
  append_json_string(out, scratch_.text());
}

void DebeziumColumn::append_stored(ByteBuffer& out, Bytes stored) {
  switch (form_) {
    case JsonForm::fixed_decimal:
    case JsonForm::variable_decimal: return append_precise(out, stored);
    case JsonForm::milliseconds:
    case JsonForm::microseconds:
    case JsonForm::nanoseconds: return append_epoch_time(out, stored);
    case JsonForm::bytes: return append_base64(out, stored);
    case JsonForm::boolean: return out.append(decode_boolean(stored) ? "true" : "false");
    case JsonForm::integer: {
      char* const first = out.prepare_text(max_text_size(0));
      char* const end = write_number(first, stored);
      if (!std::string_view(first, end).ends_with("Infinity")) return out.commit(end);
      use_nearest("its value is infinite, and its messages hold an integer", false);
      return out.append("null");
    }
    case JsonForm::binary_float:
    case JsonForm::binary_double: {
      const std::string_view text = decoder_.text(stored, scratch_);
      return text != "NaN" && !text.ends_with("Infinity") ? out.append(text) : append_json_string(out, text);
    }
    default: {
      char* at = out.prepare_text(max_json_value_size(stored.size()) + 2);
      *at = '"';
      at = write_json_value(at + 1, decoder_, stored, scratch_);
      *at = '"';
      return out.commit(at + 1);
    }
  }
}

// A topic has no column to which the operator could give another type.
bool DebeziumColumn::use_nearest(const std::string& problem, bool has_nearest) {
  try {
    return unfit_.use_nearest(problem, has_nearest);
  } catch (const UnappliableChange& error) {
    throw UnappliableChange(
        error.where(), error.problem(),
        fmt::format("set the table's on_unfit_value (--on-unfit-value) to {}, or exclude the column",
                    has_nearest ? "nearest or null" : "null"));
  }
}

void DebeziumColumn::append_precise(ByteBuffer& out, Bytes stored) {
  const Decimal number = decode_number(stored);
  const int needed_scale = number.digit_count == 0 ? 0 : -number.exponent;
  if (number.infinite || (column_.scale && number.digit_count > 0 && needed_scale > *column_.scale)) {
    use_nearest(
        number.infinite
            ? "its value is infinite, which decimals=precise cannot express"
            : "its value has more decimals than the column declares, and decimals=precise would lose them",
        false);
    return out.append("null");
  }
  if (column_.scale) return append_unscaled(out, number, *column_.scale);
  const int scale = std::max(needed_scale, 0);
  out.append("{\"scale\":" + std::to_string(scale) + ",\"value\":");
  append_unscaled(out, number, scale);
  out.push_back('}');
}

void DebeziumColumn::append_epoch_time(ByteBuffer& out, Bytes stored) {
  const DateTime time = decode_date_time(stored);
  const std::int64_t per_second = units_a_second(form_);
  const auto unit_ns = 1'000'000'000U / static_cast<std::uint32_t>(per_second);
  const std::int64_t seconds = gregorian_epoch_seconds(time);
  std::int64_t count = 0;
  const bool overflows = __builtin_mul_overflow(seconds, per_second, &count) ||
                         __builtin_add_overflow(count, time.nanosecond / unit_ns, &count);
  if (overflows || !exists_in_gregorian(time) || time.nanosecond % unit_ns != 0) {
    const char* why =
        overflows ? " is outside the years 1677 to 2262, which are all that a message's nanoseconds can hold"
        : !exists_in_gregorian(time)
            ? " is on a day that the Gregorian calendar lacks, by which messages count from 1970"
            : " has more decimals than the column declares, and a message would lose them";
    if (!use_nearest(confidential(decoder_.text(stored, scratch_)) + why, true)) return out.append("null");
    if (overflows) count = seconds < 0 ? INT64_MIN : INT64_MAX;
  }
  const fmt::format_int digits(count);
  out.append(std::string_view(digits.data(), digits.size()));
}

}  // namespace redomirror
