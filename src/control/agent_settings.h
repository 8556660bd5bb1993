// The settings of an agent that the console may set in place of those in the agent's file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/json.h"
#include "jobs/schedule.h"

namespace redomirror::control {

// The link's method: it takes the console's settings and answers with the file's.
inline constexpr const char* settings_method = "settings";
// The method that the server calls before that one. Each side keeps a copy of what the other knows about
// exclusions, so that none ends because one state folder is lost.
inline constexpr const char* filter_copies_method = "filter-copies";
// It takes settings too, and answers with an api::FilterPreview.
inline constexpr const char* filter_preview_method = "filter-preview";
inline constexpr std::uint64_t least_bandwidth = 16 << 10;

// What the agent has withheld is opaque to the server, and in hexadecimal.
struct ServersCopy {
  std::uint64_t checksum = 0;
  std::optional<std::string> withheld;  // Only if the agent has asked for it.
};
JSON_FIELDS(ServersCopy, checksum, withheld)

struct AgentsCopy {
  bool wants_withheld = false;
  std::optional<std::string> withheld;              // Only if the server's differs.
  std::optional<std::vector<std::string>> include;  // As the console last set them.
  std::optional<std::vector<std::string>> exclude;
};
JSON_FIELDS(AgentsCopy, wants_withheld, withheld, include, exclude)

// The first list, and after it what only the second has.
std::vector<std::string> joined_patterns(std::vector<std::string> patterns,
                                         const std::vector<std::string>& more);

struct BandwidthPeriod {
  jobs::Schedule schedule;
  std::uint64_t bytes_per_second = 0;  // 0 is no limit.
};

// What is absent is left to the file.
struct AgentSettings {
  std::optional<std::vector<std::string>> include;
  std::optional<std::vector<std::string>> exclude;  // It adds to the file's.
  std::optional<unsigned> channels;
  std::optional<std::uint64_t> bandwidth_limit;
  std::vector<BandwidthPeriod> bandwidth_timetable;  // The first that covers a moment outranks the limit.

  std::uint64_t bandwidth_at(WallTime time, std::uint64_t limit_in_file) const;
};

// Throws UsageError for an unknown key or a wrong value.
AgentSettings agent_settings_from(const nlohmann::json& json);

}  // namespace redomirror::control
