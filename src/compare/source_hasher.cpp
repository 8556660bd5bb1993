#include "compare/source_hasher.h"

#include <utility>

#include "oracle/lobs/lob_text.h"
#include "oracle/values/floats.h"
#include "oracle/values/interval.h"

namespace redomirror::compare {
namespace {

using Unfit = ColumnForm::Unfit;

// Nothing if it is stored as NULL.
std::optional<std::int64_t> kept_nanoseconds(const ColumnForm& form, std::int64_t nanoseconds) {
  constexpr std::uint16_t all_digits = 9;
  std::int64_t step = 1;
  for (auto digits = form.fraction_digits.value_or(all_digits); digits < all_digits; ++digits) step *= 10;
  if (form.unfit == Unfit::never_stored || nanoseconds % step == 0) return nanoseconds;
  if (form.unfit == Unfit::null) return std::nullopt;
  return (nanoseconds + (nanoseconds < 0 ? -step : step) / 2) / step * step;
}

// Cuts a plain decimal before `end`, in its fraction, and rounds halves away from zero.
std::string rounded_decimal(std::string_view text, std::size_t end) {
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  std::string kept(text.substr(0, end));
  kept.insert(sign, 1, '0');
  bool carry = text[end] >= '5';
  for (auto digit = kept.rbegin(); carry; ++digit) {
    if (*digit == '.') continue;
    carry = *digit == '9';
    *digit = carry ? '0' : static_cast<char>(*digit + 1);
  }
  return plain_decimal(kept);
}

bool fits_in_bits(std::int64_t value, unsigned bits) {
  const std::int64_t sign_and_above = value >> (std::min(bits, 64U) - 1);
  return sign_and_above == 0 || sign_and_above == -1;
}

}  // namespace

SourceHasher::SourceHasher(const TableDef& table, const ValueContextPtr& values, RowForm form)
    : decoders_(column_decoders(values, table)), hasher_(std::move(form)) {
  if (hasher_.form().columns.size() != decoders_.size())
    throw Error("table " + table.qualified_name(), "the form of its rows has other columns", "");
}

RowHasher& SourceHasher::load(const RowChange& row) {
  hasher_.begin_row();
  for (const ColumnValue& value : row.after) {
    const ColumnForm& form = hasher_.form().columns[value.column];
    spelled_.clear();
    try {
      if (!value.is_null() && form.is_large) {
        add_large(form, decoders_[value.column], value);
      } else if (!value.is_null() && (decoders_[value.column].is_invalid_date(value)
                                          ? spell_invalid_date(form, decoders_[value.column], value.bytes())
                                          : spell(form, decoders_[value.column], value.bytes()))) {
        hasher_.add_value(spelled_.text());
      } else {
        hasher_.add_null();
      }
    } catch (const ValueError& error) {
      throw in_column(error, row, value.column);
    }
  }
  return hasher_;
}

void SourceHasher::add_large(const ColumnForm& form, const ColumnDecoder& decoder, const ColumnValue& value) {
  bool present = true;
  const auto add_bytes = [&](Bytes piece) { hasher_.add_piece(as_text(piece)); };
  const auto add_text = [&](std::string_view piece) {
    // A document comes in one piece.
    if (form.kind == ColumnForm::Kind::document)
      return hasher_.add_piece(respell_numbers(piece, plain_decimal));
    spelled_.clear();
    present = present && spell_text(form, piece);
    hasher_.add_piece(spelled_.text());
  };
  hasher_.begin_large();
  if (form.kind == ColumnForm::Kind::bytes) {
    value.is_lob ? value.lob().content->read(add_bytes) : add_bytes(value.bytes());
  } else if (value.is_lob) {
    read_lob_text(decoder, value.lob(), *value.lob().content, add_text);
  } else {
    add_text(decoder.text(value.bytes(), scratch_));
  }
  present ? hasher_.end_large() : hasher_.add_null();
}

bool SourceHasher::spell(const ColumnForm& form, const ColumnDecoder& decoder, Bytes stored) {
  switch (form.kind) {
    case ColumnForm::Kind::bytes: spelled_.append(stored); return true;
    case ColumnForm::Kind::number: return spell_number(form, decoder, stored);
    case ColumnForm::Kind::real:
      append_real(spelled_, decoder.kind() == ValueKind::binary_float ? double{decode_float(stored)}
                                                                      : decode_double(stored));
      return true;
    case ColumnForm::Kind::instant:
      return spell_instant(form, decoder.kind() == ValueKind::date_time ? decode_date_time(stored)
                                                                        : decoder.zoned(stored).utc);
    case ColumnForm::Kind::span: return spell_span(form, decoder, stored);
    default: return spell_text(form, decoder.text(stored, scratch_));
  }
}

// Without a rule it equals nothing that a target can hold.
bool SourceHasher::spell_invalid_date(const ColumnForm& form, const ColumnDecoder& decoder, Bytes stored) {
  if (form.unfit == Unfit::nearest) return spell(form, decoder, as_bytes(decoder.nearest_valid_date(stored)));
  decoder.append_text(spelled_, stored);
  return form.unfit != Unfit::null;
}

bool SourceHasher::spell_text(const ColumnForm& form, std::string_view text) {
  const bool mends_nul = form.lacks_nul && form.unfit != Unfit::never_stored;
  for (std::size_t nul = 0; mends_nul && (nul = text.find('\0')) != std::string_view::npos;) {
    if (form.unfit == Unfit::null) return false;
    spelled_.append(text.substr(0, nul));
    spelled_.append("\uFFFD");
    text.remove_prefix(nul + 1);
  }
  spelled_.append(text);
  return true;
}

bool SourceHasher::spell_number(const ColumnForm& form, const ColumnDecoder& decoder, Bytes stored) {
  decoder.append_text(spelled_, stored);
  if (form.unfit == Unfit::never_stored) return true;
  const std::string_view text = spelled_.text();
  const std::optional<std::int64_t> integer = decode_integer(stored);
  if (form.integer_bits != 0) return integer && fits_in_bits(*integer, form.integer_bits);
  if (form.lacks_infinity && text.ends_with("Infinity")) return false;
  if (form.most_digits != 0) return integer || decode_number(stored).digit_count <= form.most_digits;
  const std::size_t point = text.find('.');
  if (!form.fraction_digits || point == std::string_view::npos) return true;
  const std::size_t end = point + 1 + *form.fraction_digits;
  if (end >= text.size()) return true;
  spelled_ = ByteBuffer(as_bytes(rounded_decimal(text, end)));
  return form.unfit == Unfit::nearest;
}

bool SourceHasher::spell_instant(const ColumnForm& form, const DateTime& time) {
  const std::optional<std::int64_t> nanoseconds = kept_nanoseconds(form, time.nanosecond);
  if (!nanoseconds || (form.unfit == Unfit::null && !exists_in_gregorian(time))) return false;
  append_instant(spelled_, gregorian_epoch_seconds(time), *nanoseconds);
  return true;
}

bool SourceHasher::spell_span(const ColumnForm& form, const ColumnDecoder& decoder, Bytes stored) {
  if (decoder.kind() == ValueKind::year_month) {
    const YearMonthInterval span = decode_year_month(stored);
    const std::int64_t months = std::int64_t{span.years} * 12 + span.months;
    append_span(spelled_, months, 0, 0);
    return form.unfit != Unfit::null || std::in_range<std::int32_t>(months);
  }
  const DaySecondInterval span = decode_day_second(stored);
  const std::optional<std::int64_t> nanoseconds = kept_nanoseconds(form, span.nanoseconds);
  if (!nanoseconds) return false;
  append_span(spelled_, 0,
              ((std::int64_t{span.days} * 24 + span.hours) * 60 + span.minutes) * 60 + span.seconds,
              *nanoseconds);
  return true;
}

}  // namespace redomirror::compare
