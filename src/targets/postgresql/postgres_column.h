// Oracle's values in PostgreSQL's binary format, for the type that a column really has on the target.
#pragma once

#include <string>

#include "targets/sql/column_values.h"

namespace redomirror {

// One message to the server holds less than a gigabyte, and so does one value.
inline constexpr std::uint64_t largest_postgres_value = (std::uint64_t{1} << 30) - (std::uint64_t{1} << 20);

// What travels. The values are the type OIDs.
enum class WireType : std::uint32_t {
  boolean = 16,
  bytea = 17,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  text = 25,
  float4 = 700,
  float8 = 701,
  timestamp = 1114,
  timestamptz = 1184,
  interval = 1186,
  numeric = 1700,
};

std::string_view wire_type_name(WireType type);

class PostgresColumn {
 public:
  // `declared` is as format_type() gives it. Throws TargetError for a type that would change values
  // unnoticed.
  PostgresColumn(const MirrorTable& table, std::uint16_t column, const std::string& declared);

  WireType wire_type() const { return wire_; }
  // "::type", or empty if the column takes the wire type as it is.
  const std::string& cast() const { return cast_; }
  std::optional<int> fraction_digits() const { return fraction_digits_; }
  bool has_warned() const { return unfit_.has_warned(); }
  bool can_copy() const { return cast_.empty() || wire_ == WireType::numeric; }

  // A four-byte length, or -1 for NULL, and then the value: the form of array elements and of COPY fields.
  void append(ByteBuffer& out, const ColumnValue& given);
  // Without any length. False if it is to be stored as NULL.
  bool read_lob(const LobValue& lob, const std::function<void(Bytes)>& take_piece);

 private:
  // These return false for NULL.
  bool append_bare(ByteBuffer& out, const ColumnValue& value);
  template <class Integer>
  bool append_integer(ByteBuffer& out, Bytes stored);
  bool append_numeric(ByteBuffer& out, Bytes stored);
  bool append_timestamp(ByteBuffer& out, const DateTime& time, Bytes stored);
  bool append_interval(ByteBuffer& out, Bytes stored);
  template <class Take>
  bool take_text(Bytes text, const Take& take_piece);
  bool stream_lob(const LobValue& lob, const std::function<void(Bytes)>& take_piece);
  std::optional<std::int64_t> microseconds(std::int64_t nanoseconds, Bytes stored);
  bool use_nearest(Bytes stored, bool has_nearest);

  const ColumnDecoder* decoder_;
  UnfitValues unfit_;
  std::string declared_;
  WireType wire_ = WireType::text;
  std::string cast_;
  std::optional<int> fraction_digits_;  // As declared.
  ByteBuffer scratch_;
};

}  // namespace redomirror
