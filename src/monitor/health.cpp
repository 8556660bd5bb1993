#include "monitor/health.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "monitor/alarms.h"
#include "monitor/diagnosis.h"

namespace redomirror::monitor {
namespace {

bool is_target_away(const MirrorStatus& mirror) {
  return std::ranges::any_of(mirror.alarms, [](const Alarm& alarm) {
    return alarm.kind == alarm_kind::target_silent || alarm.kind == alarm_kind::target_down;
  });
}

bool is_target_unasked(const MirrorStatus& mirror) {
  if (mirror.tables.empty()) return mirror.state == "starting" || mirror.state == "paused";
  return std::ranges::count(mirror.tables, "unknown", &TableStatus::state) > 0;
}

// `finding` has the predicate as its summary, and gets the tables in that state as its subject.
void add_for_state(std::vector<Finding>& findings, const MirrorStatus& mirror, std::string_view state,
                   Finding finding) {
  const auto first = std::ranges::find(mirror.tables, state, &TableStatus::state);
  if (first == mirror.tables.end()) return;
  const auto others = std::ranges::count(mirror.tables, state, &TableStatus::state) - 1;
  finding.table = first->owner + '.' + first->name;
  finding.summary = fmt::format("{}{} {}", finding.table,
                                others == 0 ? "" : fmt::format(" and {} more", others), finding.summary);
  if (!first->reason.empty()) finding.evidence.push_back(first->reason);
  findings.push_back(std::move(finding));
}

}  // namespace

bool is_target_in_doubt(const MirrorStatus& mirror) {
  return is_target_away(mirror) || is_target_unasked(mirror);
}

bool is_in_step(const MirrorStatus& mirror) {
  return !is_target_away(mirror) && table_findings(mirror).empty();
}

bool awaits_baseline(const MirrorStatus& mirror) {
  return mirror.baseline == "reading" || mirror.baseline == "loading" ||
         mirror.baseline == "not_yet_consistent";
}

bool healthy(const FeedStatus& feed) {
  return feed.alarms.empty() && (!feed.reported || feed.reported->alarms.empty());
}

bool healthy(const MirrorStatus& mirror) {
  if (!mirror.alarms.empty() || std::ranges::count(mirror.diagnosis.findings, "lock", &Finding::cause) > 0)
    return false;
  if (mirror.state == "promoted") return true;
  const bool follows = mirror.state == "starting" || mirror.state == "applying" || mirror.state == "idle" ||
                       mirror.state == "delaying";
  return follows && is_in_step(mirror) && mirror.diagnosis.at_risk_ms &&
         !is_source_in_doubt(mirror.diagnosis.findings);
}

std::vector<Finding> table_findings(const MirrorStatus& mirror) {
  std::vector<Finding> findings;
  add_for_state(findings, mirror, "out_of_step",
                {.cause = "table_out_of_step",
                 .severity = "critical",
                 .summary = "cannot follow the source",
                 .remedy = "load the table again with `redomirror reload`, or exclude it"});
  add_for_state(findings, mirror, "diverged",
                {.cause = "table_diverged",
                 .severity = "warning",
                 .summary = "may differ from the source",
                 .remedy = "run `redomirror verify --repair`, and compare once more if conflicts came "
                           "meanwhile; or reload it"});
  const char* load_remedy = mirror.alarms.empty()
                                ? "wait; `redomirror status` shows how far it is"
                                : "see to the mirror's alarm first, since the load may be waiting for that";
  if (awaits_baseline(mirror)) {
    findings.push_back({.cause = "loading",
                        .severity = "warning",
                        .summary = "the baseline is not finished, so the target is not yet consistent",
                        .remedy = load_remedy});
  } else {
    add_for_state(findings, mirror, "loading",
                  {.cause = "loading",
                   .severity = "warning",
                   .summary = "will lack rows until the load is finished",
                   .remedy = load_remedy});
  }
  if (is_target_unasked(mirror) && !is_target_away(mirror)) {
    findings.push_back({.cause = "target_not_reached",
                        .severity = "warning",
                        .summary = "what the target holds is not known yet",
                        .remedy = "wait a moment; if it lasts, check that the target can be reached"});
  }
  return findings;
}

std::vector<Finding> findings_without_mirror(const ServerStatus& status) {
  std::vector<Finding> findings;
  for (const FeedStatus& feed : status.agents) {
    if (std::ranges::count(status.mirrors, feed.name, &MirrorStatus::agent) > 0) continue;
    for (const Alarm& alarm : feed.alarms) {
      findings.push_back({.cause = alarm.kind,
                          .severity = "critical",
                          .summary = fmt::format("agent {}: {}{}{}", feed.name, alarm.where,
                                                 alarm.where.empty() ? "" : ": ", alarm.problem),
                          .remedy = alarm.remedy});
    }
  }
  return findings;
}

void doubt_tables(MirrorStatus& mirror, const std::string& reason) {
  for (TableStatus& table : mirror.tables) {
    if (table.state != "in_step" && table.state != "changing" && table.state != "unknown") continue;
    table.state = "unknown";
    table.reason = reason;
  }
}

void doubt_tables_if_target_is_away(MirrorStatus& mirror) {
  if (is_target_away(mirror)) doubt_tables(mirror, "the target cannot be asked");
}

}  // namespace redomirror::monitor
