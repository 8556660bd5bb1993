#include "oracle/values/date_time.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>

#include "oracle/values/digits.h"
#include "oracle/values/hex.h"
#include "oracle/values/time_zone.h"
#include "oracle/values/value_error.h"

namespace redomirror {
namespace {

constexpr std::size_t date_size = 7;
constexpr std::size_t timestamp_size = 11;
constexpr std::size_t zoned_size = 13;
constexpr int year_part_bias = 100;
constexpr int zone_hour_bias = 20;
constexpr int zone_minute_bias = 60;
constexpr unsigned zone_region_flag = 0x8000;
constexpr int minutes_a_day = 24 * 60;

constexpr int reform_year = 1582;
constexpr unsigned reform_month = 10;
constexpr unsigned last_julian_day = 4;
constexpr unsigned first_gregorian_day = 15;

int astronomical_year(int year) { return year < 0 ? year + 1 : year; }

unsigned days_in_month(int year, unsigned month) {
  constexpr std::array<unsigned, 12> days{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (month != 2) return days[month - 1];
  const bool leap =
      year <= reform_year ? astronomical_year(year) % 4 == 0 : std::chrono::year(year).is_leap();
  return leap ? 29 : 28;
}

bool is_valid_day(const DateTime& time) {
  if (time.month - 1 >= 12 || time.day == 0) return false;
  // Accounts of which years before Christ Oracle takes for leap years differ, so all may be.
  return time.day <= 28 || time.day <= days_in_month(time.year, time.month) ||
         (time.year < 0 && time.day == 29);
}

bool is_reform_day(const DateTime& time, unsigned day) {
  return time.year == reform_year && time.month == reform_month && time.day == day;
}

void step_to_next_day(DateTime& time) {
  time.day = is_reform_day(time, last_julian_day) ? first_gregorian_day : time.day + 1;
  if (time.day <= days_in_month(time.year, time.month)) return;
  time.day = 1;
  if (++time.month <= 12) return;
  time.month = 1;
  time.year += time.year == -1 ? 2 : 1;
}

void step_to_previous_day(DateTime& time) {
  time.day = is_reform_day(time, first_gregorian_day) ? last_julian_day : time.day - 1;
  if (time.day > 0) return;
  if (--time.month == 0) {
    time.month = 12;
    time.year -= time.year == 1 ? 2 : 1;
  }
  time.day = days_in_month(time.year, time.month);
}

std::chrono::year_month_day gregorian_date(const DateTime& time) {
  return {std::chrono::year(astronomical_year(time.year)), std::chrono::month(time.month),
          std::chrono::day(time.day)};
}

// Valid, of the years 100 to 9999, and no leap day.
bool is_usual_date_time(Bytes stored) {
  static constexpr std::array<std::uint8_t, 12> days{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (stored.size() != date_size &&
      (stored.size() != timestamp_size || load_big<std::uint32_t>(&stored[date_size]) > 999'999'999)) {
    return false;
  }
  return stored[0] - 101U < 99 && stored[1] - 100U < 100 && stored[2] - 1U < 12 &&
         stored[3] - 1U < days[stored[2] - 1] && stored[4] - 1U < 24 && stored[5] - 1U < 60 &&
         stored[6] - 1U < 60;
}

DateTime stored_fields(Bytes stored) {
  return {.year = 100 * (stored[0] - year_part_bias) + stored[1] - year_part_bias,
          .month = stored[2],
          .day = stored[3],
          .hour = stored[4] - 1U,
          .minute = stored[5] - 1U,
          .second = stored[6] - 1U,
          .nanosecond = stored.size() == date_size ? 0 : load_big<std::uint32_t>(&stored[date_size])};
}

// The UTC of a zoned value can lie just beyond the years that Oracle shows, and so on the eve of the year 1.
bool has_valid_fields(Bytes stored) {
  const DateTime time = stored_fields(stored);
  const int years = stored[1] - year_part_bias;
  const bool may_be_year_0 = stored.size() == zoned_size && time.month == 12 && time.day == 31 &&
                             static_cast<int>(time.hour) + stored[timestamp_size] - zone_hour_bias >= 23;
  return std::abs(years) <= 99 && (stored[0] - year_part_bias) * years >= 0 && time.year >= -4713 &&
         time.year <= 10000 && (time.year != 0 || may_be_year_0) && is_valid_day(time) && time.hour <= 23 &&
         time.minute <= 59 && time.second <= 59 && time.nanosecond <= 999'999'999;
}

DateTime checked_fields(Bytes stored) {
  if (!has_valid_fields(stored)) throw_bad_value("DATE or TIMESTAMP", stored, "a field is out of range");
  return stored_fields(stored);
}

char* write_time_part(char* out, char separator, unsigned value) {
  *out = separator;
  return write_two_digits(out + 1, value);
}

}  // namespace

DateTime ZonedDateTime::local() const { return add_minutes(utc, offset_minutes); }

DateTime decode_date_time(Bytes stored) {
  if (is_usual_date_time(stored)) return stored_fields(stored);
  if (stored.size() != date_size && stored.size() != timestamp_size) {
    throw_bad_value("DATE or TIMESTAMP", stored, "it has neither 7 nor 11 bytes");
  }
  return checked_fields(stored);
}

bool is_invalid_date(Bytes stored) {
  const bool has_size =
      stored.size() == date_size || stored.size() == timestamp_size || stored.size() == zoned_size;
  return has_size && !is_usual_date_time(stored) && !has_valid_fields(stored);
}

std::string nearest_valid_date(Bytes stored) {
  const DateTime time = stored_fields(stored);
  const bool has_no_year = time.year == 0 || (stored[0] == 0 && stored[1] == 0);
  const int year = has_no_year ? 1 : std::clamp(time.year, -4712, 9999);
  const int month = std::clamp<int>(stored[2], 1, 12);
  // Not a Julian leap day, which few targets have.
  const auto days =
      static_cast<int>(days_in_month(year <= reform_year ? 1 : year, static_cast<unsigned>(month)));
  std::string nearest;
  for (const int field : {year_part_bias + year / 100, year_part_bias + year % 100, month,
                          std::clamp<int>(stored[3], 1, days), std::clamp<int>(stored[4], 1, 24),
                          std::clamp<int>(stored[5], 1, 60), std::clamp<int>(stored[6], 1, 60)})
    nearest += static_cast<char>(field);
  nearest += as_text(stored.subspan(date_size));
  if (time.nanosecond > 999'999'999)
    nearest.replace(date_size, sizeof time.nanosecond, sizeof time.nanosecond, '\0');
  // A value that is all zeros has no zone either.
  return stored.size() == zoned_size && stored[timestamp_size] == 0 ? in_utc(nearest) : nearest;
}

std::optional<std::uint16_t> region_of(Bytes stored) {
  if (stored.size() != zoned_size) return std::nullopt;
  const unsigned zone = load_big<std::uint16_t>(&stored[timestamp_size]);
  if ((zone & zone_region_flag) == 0) return std::nullopt;
  return static_cast<std::uint16_t>((zone - zone_region_flag) / 4);
}

std::string in_utc(std::string stored) {
  stored.replace(timestamp_size, 2, {static_cast<char>(zone_hour_bias), static_cast<char>(zone_minute_bias)});
  return stored;
}

char* write_invalid_date(char* out, Bytes stored) {
  return write_hex(write_literal(out, "invalid date "), stored);
}

ZonedDateTime decode_zoned(Bytes stored, const ZoneRegions& regions) {
  constexpr std::string_view type = "TIMESTAMP WITH TIME ZONE";
  if (stored.size() != zoned_size) throw_bad_value(type, stored, "it does not have 13 bytes");
  ZonedDateTime time{.utc = checked_fields(stored)};
  if (const std::optional<std::uint16_t> number = region_of(stored)) {
    const TimeZone* region = regions.find(*number);
    time.region = *number;
    time.is_offset_known = region != nullptr;
    if (region != nullptr) time.offset_minutes = region->offset_at_instant(time.utc);
    return time;
  }
  const int hours = stored[timestamp_size] - zone_hour_bias;
  const int minutes = stored[timestamp_size + 1] - zone_minute_bias;
  if (std::abs(hours) > 15 || std::abs(minutes) > 59) {
    throw_bad_value(type, stored, "the offset is out of range");
  }
  time.offset_minutes = 60 * hours + minutes;
  return time;
}

std::int64_t gregorian_epoch_days(const DateTime& time) {
  return std::chrono::sys_days(gregorian_date(time)).time_since_epoch().count();
}

std::int64_t gregorian_epoch_seconds(const DateTime& time) {
  return ((gregorian_epoch_days(time) * 24 + time.hour) * 60 + time.minute) * 60 + time.second;
}

bool exists_in_gregorian(const DateTime& time) { return gregorian_date(time).ok(); }

DateTime add_minutes(const DateTime& time, int minutes) {
  DateTime result = time;
  int of_day = static_cast<int>(60 * time.hour + time.minute) + minutes;
  for (; of_day < 0; of_day += minutes_a_day) step_to_previous_day(result);
  for (; of_day >= minutes_a_day; of_day -= minutes_a_day) step_to_next_day(result);
  result.hour = static_cast<unsigned>(of_day / 60);
  result.minute = static_cast<unsigned>(of_day % 60);
  return result;
}

char* write_fraction(char* out, std::uint32_t nanosecond) {
  if (nanosecond == 0) return out;
  *out++ = '.';
  *out++ = static_cast<char>('0' + nanosecond / 100'000'000);
  const std::uint32_t high = nanosecond / 10'000 % 10'000;
  const std::uint32_t low = nanosecond % 10'000;
  out = write_two_digits(write_two_digits(out, high / 100), high % 100);
  return write_two_digits(write_two_digits(out, low / 100), low % 100);
}

char* write_date_time(char* out, const DateTime& time) {
  if (time.year < 0) *out++ = '-';
  auto year = static_cast<unsigned>(std::abs(time.year));
  if (year > 9999) {
    out = write_literal(out, "+1");
    year %= 10'000;
  }
  out = write_two_digits(write_two_digits(out, year / 100), year % 100);
  out = write_time_part(out, '-', time.month);
  out = write_time_part(out, '-', time.day);
  out = write_time_part(out, 'T', time.hour);
  out = write_time_part(out, ':', time.minute);
  out = write_time_part(out, ':', time.second);
  return write_fraction(out, time.nanosecond);
}

char* write_stored_date_time(char* out, Bytes stored) {
  if (!is_usual_date_time(stored))
    return is_invalid_date(stored) ? write_invalid_date(out, stored)
                                   : write_date_time(out, decode_date_time(stored));
  const std::uint32_t nanosecond =
      stored.size() == date_size ? 0 : load_big<std::uint32_t>(&stored[date_size]);
  out = write_two_digits(out, stored[0] - year_part_bias);
  out = write_two_digits(out, stored[1] - year_part_bias);
  out = write_time_part(out, '-', stored[2]);
  out = write_time_part(out, '-', stored[3]);
  out = write_time_part(out, 'T', stored[4] - 1U);
  out = write_time_part(out, ':', stored[5] - 1U);
  out = write_time_part(out, ':', stored[6] - 1U);
  return write_fraction(out, nanosecond);
}

char* write_zone_offset(char* out, int offset_minutes) {
  const auto minutes = static_cast<unsigned>(std::abs(offset_minutes));
  out = write_time_part(out, offset_minutes < 0 ? '-' : '+', minutes / 60);
  return write_time_part(out, ':', minutes % 60);
}

char* write_zoned(char* out, const ZonedDateTime& time) {
  out = write_date_time(out, time.local());
  return time.is_offset_known ? write_zone_offset(out, time.offset_minutes) : write_literal(out, "-00:00");
}

}  // namespace redomirror
