#include "targets/sql/column_values.h"

#include <fmt/format.h>

#include "base/confidential.h"
#include "base/log.h"
#include "oracle/lobs/lob_text.h"

namespace redomirror {

bool UnfitValues::use_nearest(const std::string& problem, bool has_nearest) {
  const UnfitValuePolicy policy = table_->on_unfit_value;
  if (policy == UnfitValuePolicy::stop || (policy == UnfitValuePolicy::nearest && !has_nearest)) {
    throw UnappliableChange(place(), problem,
                            fmt::format("give the column a type on the target that holds it, or set the "
                                        "table's rule for unfit values to {}",
                                        has_nearest ? "nearest or null" : "null"));
  }
  return follow_rule(problem);
}

const ColumnValue& UnfitValues::replace_date(const ColumnValue& value) {
  const ColumnDecoder& decoder = table_->decoders[column_];
  const bool is_invalid = is_invalid_date(value.bytes());
  const std::string problem =
      is_invalid
          ? fmt::format("the bytes {} are an invalid date, which no calendar has",
                        confidential(to_hex(value.bytes())))
          : fmt::format("the local time is unknown, as the dictionary does not name the time zone region {}",
                        region_of(value.bytes()).value_or(0));
  if (table_->on_unfit_value == UnfitValuePolicy::stop) {
    throw UnappliableChange(place(), problem,
                            is_invalid
                                ? "set the table's rule for unfit values (on_unfit_value) to nearest or null"
                                : unknown_region_remedy);
  }
  nearest_date_ = follow_rule(problem) ? decoder.nearest_valid_date(value.bytes()) : "";
  replacement_ = {nearest_date_.data(), static_cast<std::uint32_t>(nearest_date_.size()), value.column};
  return replacement_;
}

bool UnfitValues::follow_rule(const std::string& problem) {
  const bool nearest = table_->on_unfit_value == UnfitValuePolicy::nearest;
  if (!std::exchange(warned_, true)) {
    log_warning(fmt::format("table {}, {}: {}; such values are stored as {}",
                            table_->source->qualified_name(), place(), problem,
                            nearest ? "the nearest that fits" : "NULL"));
  }
  return nearest;
}

UnappliableChange UnfitValues::too_large(std::uint64_t at_least_bytes, std::uint64_t limit_bytes) const {
  return {place(),
          fmt::format("a value of {} bytes or more is beyond the target's limit of {} bytes", at_least_bytes,
                      limit_bytes),
          "exclude the column, or mirror this table into a target that can hold it"};
}

UnappliableChange UnfitValues::in_column(const ValueError& error) const {
  return {place(), error.problem(), error.remedy()};
}

void read_stored_lob(const ColumnDecoder& decoder, const LobValue& lob,
                     const std::function<void(Bytes)>& take_piece) {
  if (decoder.kind() == ValueKind::binary) return lob.content->read(take_piece);
  read_lob_text(decoder, lob, *lob.content, [&](std::string_view text) { take_piece(as_bytes(text)); });
}

std::uint64_t least_stored_size(const ColumnDecoder& decoder, const LobValue& lob) {
  if (decoder.kind() == ValueKind::binary) return lob.content->size();
  return decoder.kind() == ValueKind::text ? lob.content->size() / 2 : 0;
}

std::optional<int> integer_digits(const ColumnDef& column) {
  if (!column.precision || !column.scale || *column.scale > 0) return std::nullopt;
  return *column.precision - *column.scale;
}

}  // namespace redomirror
