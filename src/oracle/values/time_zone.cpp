#include "oracle/values/time_zone.h"

#include <unicode/timezone.h>
#include <unicode/unistr.h>

#include <charconv>
#include <map>
#include <optional>

#include "base/log.h"
#include "oracle/values/value_error.h"

namespace redomirror {
namespace {

std::optional<int> parse_zone_offset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const char* const end = text.data() + text.size();
  unsigned hours = 0;
  unsigned minutes = 0;
  const auto colon = std::from_chars(text.data() + 1, end, hours);
  if (colon.ec != std::errc{} || end - colon.ptr != 3 || *colon.ptr != ':' ||
      std::from_chars(colon.ptr + 1, end, minutes).ptr != end || hours > 15 || minutes > 59) {
    return std::nullopt;
  }
  return static_cast<int>(60 * hours + minutes) * (text[0] == '-' ? -1 : 1);
}

}  // namespace

struct TimeZone::Rules {
  std::unique_ptr<icu::TimeZone> zone;
};

TimeZone::TimeZone(std::string_view name) : name_(name) {
  if (const std::optional<int> minutes = parse_zone_offset(name)) {
    fixed_minutes_ = *minutes;
    return;
  }
  auto rules = std::make_shared<Rules>();
  rules->zone.reset(icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name_)));
  if (!rules->zone || *rules->zone == icu::TimeZone::getUnknown()) {
    throw ValueError("the time zone '" + name_ + "' is unknown",
                     "give the database's zone in the dictionary as an offset such as +08:00, or as "
                     "a region such as Asia/Shanghai");
  }
  rules_ = std::move(rules);
}

ZoneRegions::ZoneRegions(const std::map<std::uint16_t, std::string>& names) {
  for (const auto& [region, name] : names) {
    try {
      zones_.emplace(region, TimeZone(name));
    } catch (const ValueError&) {
      log_debug("ICU does not know the region " + name + ", so its offsets are unknown");
    }
  }
}

const TimeZone* ZoneRegions::find(std::uint16_t region) const {
  if (const auto told = zones_.find(region); told != zones_.end()) return &told->second;
  static const std::map<std::uint16_t, TimeZone> known{{100, TimeZone("America/New_York")},
                                                       {103, TimeZone("America/Los_Angeles")},
                                                       {250, TimeZone("Asia/Shanghai")},
                                                       {267, TimeZone("Asia/Tokyo")},
                                                       {369, TimeZone("Europe/London")},
                                                       {615, TimeZone("US/Pacific")},
                                                       {762, TimeZone("PRC")},
                                                       {5121, TimeZone("UTC")}};
  const auto found = known.find(region);
  return found == known.end() ? nullptr : &found->second;
}

int TimeZone::offset(const DateTime& time, bool is_wall_time) const {
  if (!rules_) return fixed_minutes_;
  std::int32_t standard_ms = 0;
  std::int32_t daylight_ms = 0;
  UErrorCode status = U_ZERO_ERROR;
  rules_->zone->getOffset(1000.0 * static_cast<double>(gregorian_epoch_seconds(time)),
                          static_cast<UBool>(is_wall_time), standard_ms, daylight_ms, status);
  if (status > U_ZERO_ERROR) {
    throw ValueError("ICU cannot tell the offset of " + name_, "check that ICU's data is installed");
  }
  return (standard_ms + daylight_ms) / 60'000;
}

}  // namespace redomirror
