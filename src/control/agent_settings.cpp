#include "control/agent_settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "config/times.h"
#include "config/units.h"
#include "link/options.h"
#include "oracle/dictionary/filter.h"

namespace redomirror::control {
namespace {

constexpr int days_in_week = 7;

std::vector<std::string> patterns_from(const nlohmann::json& value, const char* name) {
  auto patterns = config::read_json<std::vector<std::string>>(value, name);
  for (const std::string& pattern : patterns) dictionary::Pattern::parse(pattern);
  return patterns;
}

unsigned channels_from(const nlohmann::json& value) {
  if (!value.is_number_integer() || value < 1 || value > link::max_channels) {
    throw UsageError("channels", fmt::format("{} is not a number of channels", value.dump()),
                     fmt::format("give a whole number from 1 to {}", link::max_channels));
  }
  return value.get<unsigned>();
}

std::uint64_t bandwidth_from(const nlohmann::json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  // The first release stored limits such as "10Mb", and meant bytes.
  const auto limit = config::parse_size(text) ? config::parse_size(text) : config::parse_rate(text);
  if (!limit || (*limit != 0 && *limit < least_bandwidth)) {
    throw UsageError("bandwidth", fmt::format("{} is not a usable limit", value.dump()),
                     R"(give bytes a second from "16KB" up, such as "10MB", or "0" for no limit)");
  }
  return *limit;
}

std::chrono::minutes time_of_day_from(const std::string& text) {
  const auto time = config::parse_time_of_day(text);
  if (!time)
    throw UsageError("timetable", fmt::format("'{}' is not a time of day", text), "write it like 08:30");
  return *time % std::chrono::days(1);
}

struct WrittenPeriod {
  std::vector<std::int64_t> days;  // Monday is 1.
  std::string from;
  std::string to;
  nlohmann::json limit;
};
JSON_FIELDS(WrittenPeriod, days, from, to, limit)

BandwidthPeriod period_from(const WrittenPeriod& written) {
  if (written.days.empty() || std::ranges::min(written.days) < 1 ||
      std::ranges::max(written.days) > days_in_week) {
    throw UsageError("timetable", "a period names no day, or a wrong one",
                     "list days from 1 (Monday) to 7 (Sunday)");
  }
  BandwidthPeriod period{{.weekdays = {}}, bandwidth_from(written.limit)};
  period.schedule.set_window(time_of_day_from(written.from), time_of_day_from(written.to));
  for (const std::int64_t day : written.days) period.schedule.weekdays.set(day % days_in_week);
  return period;
}

}  // namespace

std::vector<std::string> joined_patterns(std::vector<std::string> patterns,
                                         const std::vector<std::string>& more) {
  for (const std::string& pattern : more) {
    if (std::ranges::count(patterns, pattern) == 0) patterns.push_back(pattern);
  }
  return patterns;
}

std::uint64_t AgentSettings::bandwidth_at(WallTime time, std::uint64_t limit_in_file) const {
  for (const BandwidthPeriod& period : bandwidth_timetable) {
    if (period.schedule.is_open_at(time)) return period.bytes_per_second;
  }
  return bandwidth_limit.value_or(limit_in_file);
}

AgentSettings agent_settings_from(const nlohmann::json& json) {
  AgentSettings settings;
  for (const auto& item : json.items()) {
    if (item.key() == "include") {
      settings.include = patterns_from(item.value(), "include");
    } else if (item.key() == "exclude") {
      settings.exclude = patterns_from(item.value(), "exclude");
    } else if (item.key() == "channels") {
      settings.channels = channels_from(item.value());
    } else if (item.key() == "bandwidth_limit") {
      settings.bandwidth_limit = bandwidth_from(item.value());
    } else if (item.key() == "bandwidth_timetable") {
      for (const auto& period :
           config::read_json<std::vector<WrittenPeriod>>(item.value(), "bandwidth_timetable"))
        settings.bandwidth_timetable.push_back(period_from(period));
    } else {
      throw UsageError("", fmt::format("an agent has no setting '{}'", item.key()),
                       "use one of: include, exclude, channels, bandwidth_limit, bandwidth_timetable");
    }
  }
  return settings;
}

}  // namespace redomirror::control
