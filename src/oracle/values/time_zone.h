#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "oracle/values/date_time.h"

namespace redomirror {

// A fixed offset or a region. Immutable, cheap to copy, and safe to share between threads.
class TimeZone {
 public:
  // "+08:00", "-3:30" or "Asia/Shanghai", as DBTIMEZONE gives it. Throws ValueError.
  explicit TimeZone(std::string_view name);

  const std::string& name() const { return name_; }
  // Minutes east of UTC.
  int offset_at_instant(const DateTime& utc) const { return offset(utc, false); }
  // A wall time that occurs twice is taken as standard time, as Oracle does.
  int offset_at_wall_time(const DateTime& wall) const { return offset(wall, true); }

 private:
  struct Rules;
  int offset(const DateTime& time, bool is_wall_time) const;

  std::string name_;
  int fixed_minutes_ = 0;
  std::shared_ptr<const Rules> rules_;
};

inline constexpr const char* unknown_region_remedy =
    "set the table's rule for unfit values (on_unfit_value) to nearest, which stores the same instant in "
    "UTC; "
    "or begin again from a dictionary that scripts/export-dictionary.sql made";

// Regions by the numbers that Oracle stores in values. The numbers are Oracle's own, so all but a few
// well-known ones have to come from the source database.
class ZoneRegions {
 public:
  ZoneRegions() = default;
  explicit ZoneRegions(const std::map<std::uint16_t, std::string>& names);

  const TimeZone* find(std::uint16_t region) const;  // Null if unknown.

 private:
  std::map<std::uint16_t, TimeZone> zones_;
};

}  // namespace redomirror
