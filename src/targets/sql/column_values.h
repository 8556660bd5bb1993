// What SQL targets share in turning Oracle's values into their own.
#pragma once

#include <string>

#include "apply/errors.h"
#include "apply/mirror_table.h"

namespace redomirror {

// Deals with the values that one column of an open table cannot hold.
class UnfitValues {
 public:
  UnfitValues(const MirrorTable& table, std::uint16_t column) : table_(&table), column_(column) {}

  // True to store the nearest value that fits, false to store NULL. Throws UnappliableChange if the
  // operator allows neither. Warns the first time.
  bool use_nearest(const std::string& problem, bool has_nearest = true);
  bool has_warned() const { return warned_; }

  // The value itself, or for an invalid date what the rule stores instead. Valid until the next call.
  const ColumnValue& with_valid_date(const ColumnValue&& temporary) = delete;
  const ColumnValue& with_valid_date(const ColumnValue& value) {
    return table_->decoders[column_].is_invalid_date(value) ? replace_date(value) : value;
  }

  // No rule helps with these.
  UnappliableChange too_large(std::uint64_t at_least_bytes, std::uint64_t limit_bytes) const;
  UnappliableChange in_column(const ValueError& error) const;

 private:
  const ColumnValue& replace_date(const ColumnValue& value);
  bool follow_rule(const std::string& problem);
  std::string place() const { return "column " + table_->column(column_).name; }

  const MirrorTable* table_;
  std::uint16_t column_;
  bool warned_ = false;
  std::string nearest_date_;
  ColumnValue replacement_{};
};

// A whole LOB as a SQL target stores it: bytes, or UTF-8 in pieces of whole characters.
void read_stored_lob(const ColumnDecoder& decoder, const LobValue& lob,
                     const std::function<void(Bytes)>& take_piece);
// What can be told of its size without reading it.
std::uint64_t least_stored_size(const ColumnDecoder& decoder, const LobValue& lob);

// For a NUMBER that holds only whole numbers: of how many digits at most.
std::optional<int> integer_digits(const ColumnDef& column);

}  // namespace redomirror
