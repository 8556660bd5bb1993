// DATE and the three TIMESTAMP types. The decoders throw ValueError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace redomirror {

// Fields of Oracle's calendar: Julian up to 1582-10-04, and 1 BC is year -1.
struct DateTime {
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  unsigned hour = 0;
  unsigned minute = 0;
  unsigned second = 0;
  std::uint32_t nanosecond = 0;

  bool operator==(const DateTime&) const = default;
};

class ZoneRegions;

struct ZonedDateTime {
  DateTime utc;
  int offset_minutes = 0;    // East of UTC. 0 for a region that we do not know.
  std::uint16_t region = 0;  // Oracle's number for the region; 0 for a plain offset.
  bool is_offset_known = true;

  DateTime local() const;
};

inline constexpr std::size_t max_date_time_text = 40;

// DATE, TIMESTAMP, and the wall time of TIMESTAMP WITH LOCAL TIME ZONE.
DateTime decode_date_time(Bytes stored);
// TIMESTAMP WITH TIME ZONE.
ZonedDateTime decode_zoned(Bytes stored, const ZoneRegions& regions);

// Oracle does not check the bytes that a client binds, so it can hold a date that no calendar has: all zeros,
// the year 0, the 30th of February. These take a value of any of the four types. One of a wrong size is no
// date.
bool is_invalid_date(Bytes stored);
// Oracle's number for the region of a TIMESTAMP WITH TIME ZONE; nothing for a plain offset.
std::optional<std::uint16_t> region_of(Bytes stored);
std::string in_utc(std::string stored);
// With each field brought into its range. The year 0, and one that is all zeros, become the year 1.
std::string nearest_valid_date(Bytes stored);
char* write_invalid_date(char* out, Bytes stored);  // As "invalid date" and its bytes in hex.

// Days from 1970-01-01 to the same fields in the proleptic Gregorian calendar, which PostgreSQL and
// Java use. Such a target then shows the date that Oracle shows.
std::int64_t gregorian_epoch_days(const DateTime& time);
// The same in seconds, without the fraction.
std::int64_t gregorian_epoch_seconds(const DateTime& time);
// False for the few Julian leap days, such as 1500-02-29, that the Gregorian calendar lacks.
bool exists_in_gregorian(const DateTime& time);

DateTime add_minutes(const DateTime& time, int minutes);

// ISO 8601. `out` has room for max_date_time_text bytes.
char* write_date_time(char* out, const DateTime& time);
char* write_stored_date_time(char* out, Bytes stored);    // Takes an invalid date too.
char* write_zoned(char* out, const ZonedDateTime& time);  // An unknown offset is -00:00, as in RFC 3339.
char* write_zone_offset(char* out, int offset_minutes);
// A point and nine digits, or nothing for zero.
char* write_fraction(char* out, std::uint32_t nanosecond);

}  // namespace redomirror
