#include "server/default_schedules.h"

#include <regex>

namespace redomirror {
namespace {

constexpr const char* weekly_verify = R"(
[mirror.verify]
weekdays = ["sun"]
rate = "20MB"
)";

constexpr const char* nightly_plan = R"(window = "01:00-05:00"
overdue_after = "12h"
keep_for = "7 days"
)";

}  // namespace

// Snapshots expire only when the next one is whole, so the oldest can be a day and a run older than keep_for.
DefaultSchedules default_schedules(bool can_read_source, const std::string& target,
                                   const std::string& plan_keys) {
  const bool can_compare = !target.starts_with("kafka:");
  const std::string sections = can_compare ? weekly_verify : "";
  const std::string plan = "\n[[plan]]\n" + plan_keys + nightly_plan;
  if (!can_read_source) {
    return {
        "keep_journal = \"3650 days\"  # Without snapshots, a restore needs the journal from its start.\n",
        "\n# Once the agent has source.url, take these out of their comments, and set keep_journal to 9 "
        "days.\n" +
            std::regex_replace(sections + plan, std::regex(".+"), "# $&"),
        "",
        "Without --source, no snapshot can be taken and the target cannot be verified, so server.toml has "
        "those schedules only as comments.\nThe journal is kept whole instead: any moment can be restored "
        "until it nears journal_quota, and then an alarm says so.\n"};
  }
  return {
      "keep_journal = \"9 days\"  # It reaches back to the oldest snapshot that the plan keeps.\n", sections,
      plan,
      std::string(can_compare
                      ? "The server will verify the target every Sunday, reading 20 MB a second at most.\n"
                      : "A Kafka target cannot be verified.\n") +
          "A snapshot is taken every night from 01:00 and kept for 7 days, and the journal for 9, so any "
          "moment of "
          "the last week can be restored.\nLeave room for 8 compressed copies of the tables, and raise "
          "journal_quota if 9 days of changes need more than 50 GB.\n"};
}

}  // namespace redomirror
