// What a server's configuration gets, when a command writes one, so that its mirror is compared and can be
// restored.
#pragma once

#include <string>

namespace redomirror {

struct DefaultSchedules {
  std::string mirror_keys;  // For the [[mirror]], before any table in it.
  std::string sections;     // For after those keys.
  std::string plan;
  std::string summary;  // For the operator.
};

// Snapshots and comparisons read the source, so without a login to it they are written as comments.
DefaultSchedules default_schedules(bool can_read_source, const std::string& target,
                                   const std::string& plan_keys = "name = \"nightly\"\n");

}  // namespace redomirror
