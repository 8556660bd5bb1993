#include "monitor/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/units.h"
#include "monitor/alarms.h"
#include "monitor/health.h"

namespace redomirror::monitor {
namespace {

using Findings = std::vector<Finding>;
using config::size_text;

constexpr std::uint64_t bulk_transaction_bytes = 4 << 20;
constexpr std::int64_t silent_agent_ms = 3'000;
constexpr std::int64_t unanswered_target_ms = 900;  // It is asked at one look, and this is the next.
constexpr std::int64_t slow_action_ms = 1'000;

std::string age_text(std::int64_t ms) { return config::duration_text(std::chrono::milliseconds(ms)); }

bool has_cause(const Findings& findings, std::string_view cause) {
  return std::ranges::count(findings, cause, &Finding::cause) > 0;
}

std::string cause_of(const Alarm& alarm) {
  if (alarm.kind == alarm_kind::log_missing) return "archive_missing";
  if (alarm.kind == alarm_kind::journal_full || alarm.kind == alarm_kind::disk_failed) return "disk_filling";
  // SQLite has no session to ask about: a lock shows as its refusal.
  if (alarm.kind == alarm_kind::target_down && alarm.problem.find("is locked") != std::string::npos)
    return "lock";
  return alarm.kind;
}

void add_alarm_findings(Findings& findings, const std::vector<Alarm>& alarms) {
  for (const Alarm& alarm : alarms) {
    const std::string cause = cause_of(alarm);
    if (has_cause(findings, cause)) continue;
    findings.push_back({cause,
                        "critical",
                        alarm.where.empty() ? alarm.problem : alarm.where + ": " + alarm.problem,
                        {"since " + iso_time(wall_time(alarm.since_ms))},
                        alarm.remedy});
  }
}

// A journal gives up what it merely keeps at seven eighths of its quota, so beyond that all of it is needed.
void add_disk_findings(Findings& findings, const std::string& side, const ProcessStatus& process,
                       const JournalStatus& journal, const Thresholds& thresholds) {
  if (has_cause(findings, "disk_filling")) return;
  if (journal.quota_bytes > 0 && journal.bytes > journal.quota_bytes / 16 * 15) {
    findings.push_back(
        {"disk_filling",
         "warning",
         "the " + side + "'s journal is near its quota",
         {fmt::format("{} of {} are in use", size_text(journal.bytes), size_text(journal.quota_bytes))},
         "fix what holds up the next stage, or raise the quota"});
  } else if (process.running && process.disk_free_bytes < thresholds.least_free_disk) {
    findings.push_back({"disk_filling",
                        "warning",
                        "the " + side + "'s disk is nearly full",
                        {size_text(process.disk_free_bytes) + " are free where its state folder lies"},
                        "free space there, or keep the journal for a shorter time"});
  }
}

// Why the agent has not shown that it has read all redo, if it has not.
std::optional<Finding> capture_finding(const AgentStatus& agent, std::optional<std::int64_t> unread_ms,
                                       const Thresholds& thresholds) {
  const std::string unread = size_text(agent.redo_bytes_behind) + " of redo are unread";
  if (agent.state == "stalled") {
    return Finding{
        "agent_silent",
        "warning",
        "the agent has stopped reading, and gives no reason",
        {},
        "check that the logs' file system and the agent's own disk answer; then restart the agent"};
  }
  if (agent.following == "missing_log") {
    return Finding{"archive_missing",
                   "warning",
                   agent.waiting_for,
                   {unread},
                   "put the log where the agent reads, unless it is being copied there now"};
  }
  if (agent.following == "stale_log") {
    return Finding{"log_stale",
                   "warning",
                   "the online log that the agent reads is not being written",
                   {},
                   "if the database is open, make source.online_logs name its live members"};
  }
  if (!unread_ms) {
    return Finding{"lag_unknown",
                   "warning",
                   "nothing shows how far the source has got",
                   {agent.captured.source_time_ms == 0 ? "no commit has been read yet"
                                                       : "the source's clock is ahead of the agent's"},
                   "let the agent read the online logs, or set source.url"};
  }
  if (*unread_ms < thresholds.lagging_ms) return std::nullopt;
  const std::string age = age_text(*unread_ms);
  if (agent.following == "awaiting_archive") {
    return Finding{
        "awaiting_archive",
        "info",
        "what the source has committed in the last " + age + " is not known",
        {agent.waiting_for, agent.awaited_scn == 0
                                ? "no later log has been found"
                                : fmt::format("the source stands at SCN {}", agent.awaited_scn)},
        "check that new logs reach source.archive_dirs; for less lag, let the agent read the online "
        "logs, or set ARCHIVE_LAG_TARGET"};
  }
  const auto pace = static_cast<std::uint64_t>(agent.redo_bytes.per_second);
  return Finding{
      "capture_behind",
      "warning",
      "the agent is reading redo from " + age + " ago",
      {agent.state == "waiting" ? agent.waiting_for
                                : fmt::format("{}; it reads {} a second", unread, size_text(pace))},
      "wait if it is catching up; otherwise give the agent a free core and faster access to the logs"};
}

void add_capture_findings(Findings& findings, const AgentStatus& agent, std::optional<std::int64_t> unread_ms,
                          const Thresholds& thresholds) {
  add_alarm_findings(findings, agent.alarms);
  add_disk_findings(findings, "agent", agent.process, agent.journal, thresholds);
  if (!agent.alarms.empty() || agent.state == "off") return;
  if (auto finding = capture_finding(agent, unread_ms, thresholds)) findings.push_back(std::move(*finding));
}

Finding lag_finding(const Thresholds& thresholds) {
  return {"lag", "warning", "the lag is over " + age_text(thresholds.most_lag_ms), {}, ""};
}

Finding saturated_link(const AgentStatus& agent) {
  const bool limited = agent.link.holdup == "bandwidth_limit";
  return {
      "link_saturated",
      "warning",
      limited ? "the link runs at its bandwidth limit" : "the network carries less than the source writes",
      {fmt::format(
          "{} batches wait at the agent; {} channels carry {} a second, with a round trip of {:.0f} ms",
          agent.backlog_batches, agent.link.channels,
          size_text(static_cast<std::uint64_t>(agent.link.bytes.per_second)), agent.link.round_trip_ms)},
      limited ? "raise link.bandwidth_limit, or set link.compression to zstd"
              : "raise link.channels, or set link.compression to zstd"};
}

bool link_is_holding_up(const AgentStatus& agent) {
  const std::string& holdup = agent.link.holdup;
  return agent.link.connected && (holdup == "bandwidth_limit" || holdup == "network" || holdup == "window");
}

void add_feed_findings(Findings& findings, const FeedStatus& feed, const Lag& lag,
                       const Thresholds& thresholds) {
  add_alarm_findings(findings, feed.alarms);
  if (!feed.link.connected) {
    if (has_cause(findings, "link_down")) return;
    findings.push_back({"link_down",
                        "warning",
                        "agent " + feed.name + " is not connected",
                        {},
                        "start the agent, and run `redomirror check` on its host"});
    if (!feed.link.last_error.empty()) findings.back().evidence.push_back(feed.link.last_error);
    return;
  }
  if (feed.silent_ms >= silent_agent_ms && feed.unread_ms.value_or(INT64_MAX) >= thresholds.lagging_ms) {
    findings.push_back({"agent_silent",
                        "warning",
                        "agent " + feed.name + " has not been heard for " + age_text(feed.silent_ms),
                        {},
                        "check that its host, its process and the network to it are running"});
    return;
  }
  if (!feed.reported) return;
  AgentStatus agent = *feed.reported;
  std::erase_if(agent.alarms,
                [](const Alarm& alarm) { return alarm.kind == alarm_kind::link_down; });  // Out of date.
  if (agent.following.empty() && agent.state != "starting" && agent.alarms.empty()) {
    findings.push_back({"lag_unknown",
                        "warning",
                        "the agent does not tell how far the source has got",
                        {},
                        "upgrade the agent"});
    return;
  }
  add_capture_findings(findings, agent, feed.unread_ms, thresholds);
  if (lag.transfer_ms >= thresholds.lagging_ms && link_is_holding_up(agent))
    findings.push_back(saturated_link(agent));
}

// A statement that scans is to blame only if its table is where the time goes.
std::optional<Finding> scan_finding(const Diagnosis& diagnosis, const ApplyFacts& apply) {
  for (const StatementStatus& statement : diagnosis.statements) {
    const auto table = apply.tables.find(statement.table);
    if (table == apply.tables.end() ||
        (!statement.scans && (statement.plan.empty() || table->second.missing_index.empty())))
      continue;
    const bool at_it =
        apply.action == "writing" && (apply.action_table == statement.table || apply.action_table.empty());
    if (!at_it && table->second.recent_ms * 2 < std::max<std::int64_t>(apply.busy_ms, 1)) continue;
    const std::string& cure = table->second.missing_index;
    return Finding{"scan",
                   "warning",
                   "each change to " + statement.table + " scans the whole table to find its row",
                   {"statement: " + statement.text, "plan: " + statement.plan},
                   cure.empty()
                       ? "index the columns that the statement looks up, and gather the table's statistics"
                       : "on the target, run: " + cure,
                   statement.table};
  }
  return std::nullopt;
}

Finding slow_target(const Diagnosis& diagnosis, const ApplyFacts& apply) {
  Finding finding{"slow_target",
                  "warning",
                  "the target takes changes more slowly than they arrive",
                  {},
                  "look at the target's load, disks and triggers; each index of a mirrored table costs time "
                  "on every row"};
  if (apply.busy_ms > 0 && apply.window_ms > 0) {
    finding.evidence.push_back(
        fmt::format("apply waited for the target {}% of the time, {}% on commits",
                    std::min<std::int64_t>(100, 100 * apply.busy_ms / apply.window_ms),
                    std::min<std::int64_t>(100, 100 * apply.commit_ms / apply.window_ms)));
  }
  if (!apply.action.empty())
    finding.evidence.push_back(fmt::format("it has been {} for {}", apply.action, age_text(apply.action_ms)));
  if (!apply.wait.empty()) finding.evidence.push_back("the target's session waits on " + apply.wait);
  if (!diagnosis.statements.empty()) {
    const StatementStatus& costliest = diagnosis.statements.front();
    finding.table = costliest.table;
    finding.evidence.push_back(fmt::format("costliest: {} rows in {}: {}", costliest.rows,
                                           age_text(costliest.time_ms), costliest.text));
  }
  return finding;
}

Finding more_connections(const MirrorStatus& mirror, const ApplyFacts& apply) {
  return {
      "more_connections",
      "info",
      "apply is idle while the target works on its rows, so more connections would help",
      {fmt::format("with connections = {}, it was idle {}% of the time", mirror.connections,
                   std::min<std::int64_t>(100, 100 * apply.row_wait_ms / apply.window_ms))},
      "raise the mirror's `connections`, if the target has cores or disks to spare: see docs/connections.md"};
}

// One cause, the most specific first.
Finding apply_finding(const MirrorStatus& mirror, const Diagnosis& diagnosis, const ApplyFacts& apply) {
  if (!apply.blocker.empty()) {
    return {"lock",
            "warning",
            "apply waits for a lock on the target" +
                (apply.action_table.empty() ? "" : ", on " + apply.action_table),
            {"held by " + apply.blocker,
             fmt::format("waiting on {} for {}", apply.wait, age_text(apply.action_ms))},
            apply.blocker_remedy,
            apply.action_table};
  }
  if (apply.action == "building an index") {
    return {"building_index",
            "info",
            "an index is being built on " + apply.action_table + ", so that its rows can be found",
            {"for " + age_text(apply.action_ms) + " so far"},
            "wait: this happens once",
            apply.action_table};
  }
  if (auto scan = scan_finding(diagnosis, apply)) return *scan;
  if (const auto& current = mirror.current_transaction; current && current->bytes >= bulk_transaction_bytes) {
    return {"bulk_transaction",
            "warning",
            "one large transaction is being applied, and later ones wait for it",
            {fmt::format("transaction {} has {} of changes; {} rows are done", current->xid,
                         size_text(current->bytes), current->rows)},
            "wait; to spread such work, let the application commit in smaller steps",
            apply.action_table};
  }
  if (apply.action == "connecting" || apply.unanswered_ms >= unanswered_target_ms) {
    return {"target_not_reached",
            "warning",
            "a new connection to the target has not been answered yet",
            {},
            "wait a moment; if it lasts, check that the target can be reached"};
  }
  if (apply.action_ms < slow_action_ms && apply.busy_ms * 4 <= apply.window_ms) {
    return {"backlog",
            "warning",
            "changes wait to be applied, and so far little of the time has gone on the target",
            {},
            "wait if it is catching up; otherwise give the server a free core and a faster disk"};
  }
  return slow_target(diagnosis, apply);
}

void sort_by_severity(Findings& findings) {
  const auto rank = [](const Finding& finding) {
    return finding.severity == "critical" ? 0 : finding.severity == "warning" ? 1 : 2;
  };
  std::ranges::stable_sort(findings, {}, rank);
}

}  // namespace

std::vector<Finding> mirror_findings(const ProcessStatus& server, const FeedStatus& feed,
                                     const MirrorStatus& mirror, const ApplyFacts& apply,
                                     const Thresholds& thresholds) {
  const Diagnosis& diagnosis = mirror.diagnosis;
  Findings findings;
  add_alarm_findings(findings, mirror.alarms);
  for (Finding& finding : table_findings(mirror)) {
    // A stopped mirror cannot be compared and does not ask its target, so these remedies have to wait.
    const bool must_wait = mirror.state == "stopped" &&
                           (finding.cause == "table_diverged" || finding.cause == "target_not_reached");
    if (!must_wait && !has_cause(findings, finding.cause)) findings.push_back(std::move(finding));
  }
  add_feed_findings(findings, feed, diagnosis.lag, thresholds);
  add_disk_findings(findings, "server", server, feed.journal, thresholds);

  // A backlog that is there at the start says nothing of the target yet.
  const std::int64_t apply_lag_ms =
      mirror.state == "starting" ? 0 : diagnosis.lag.queue_ms + diagnosis.lag.apply_ms - mirror.delay_ms;
  if (!apply.blocker.empty()) {
    if (!has_cause(findings, "lock")) findings.push_back(apply_finding(mirror, diagnosis, apply));
  } else if (mirror.state == "paused") {
    findings.push_back({"paused",
                        "warning",
                        "the mirror is paused",
                        {fmt::format("{} batches wait", mirror.backlog_batches)},
                        "run `redomirror resume`"});
  } else if (mirror.state == "delaying") {
    findings.push_back({"delayed",
                        "info",
                        "changes are held back for " + age_text(mirror.delay_ms) + ", as configured",
                        {},
                        "lower `delay` to apply them sooner"});
  } else if (mirror.state != "stopped" && mirror.state != "retrying" &&
             (mirror.baseline != "reading" || !apply.action.empty()) &&
             !has_cause(findings, alarm_kind::target_silent) &&
             std::max(apply_lag_ms, apply.action_ms) >= thresholds.lagging_ms) {
    Finding finding = apply_finding(mirror, diagnosis, apply);
    if (!has_cause(findings, finding.cause)) findings.push_back(std::move(finding));
    if (apply.window_ms > 0 && apply.row_wait_ms * 2 > apply.window_ms && !has_cause(findings, "scan"))
      findings.push_back(more_connections(mirror, apply));
  }
  // One that is being applied has committed, though it is listed until it is done.
  if (apply.oldest_open_ms >= thresholds.long_transaction_ms && !mirror.oldest_open_transactions.empty() &&
      mirror.oldest_open_transactions.front().xid !=
          mirror.current_transaction.value_or(TransactionStatus()).xid) {
    const TransactionStatus& open = mirror.oldest_open_transactions.front();
    findings.push_back(
        {"long_transaction",
         "info",
         "a transaction has been open on the source for " + age_text(apply.oldest_open_ms) + " or more",
         {fmt::format("transaction {} began at SCN {} and has {} of changes", open.xid, open.scn,
                      size_text(open.bytes))},
         "its changes arrive when it commits, and it holds up nothing else; find its session in "
         "V$TRANSACTION"});
  }
  if (mirror.lag_ms > mirror.delay_ms + thresholds.most_lag_ms) findings.push_back(lag_finding(thresholds));
  if (findings.empty() && mirror.state == "idle" && mirror.rows.per_second == 0 &&
      mirror.lag_ms.value_or(INT64_MAX) < thresholds.lagging_ms) {
    findings.push_back({"idle",
                        "info",
                        "nothing is wrong: the source is not changing mirrored tables",
                        {fmt::format("everything up to SCN {} is applied", mirror.applied.scn)},
                        ""});
  }
  sort_by_severity(findings);
  return findings;
}

std::vector<Finding> agent_findings(const AgentStatus& agent, const Thresholds& thresholds) {
  Findings findings;
  add_capture_findings(findings, agent, agent.unread_ms, thresholds);
  if (agent.unread_ms > thresholds.most_lag_ms) findings.push_back(lag_finding(thresholds));
  if (!agent.link.connected && !has_cause(findings, "link_down")) {
    findings.push_back({"link_down",
                        "warning",
                        "the server is not connected",
                        {},
                        "start the server, and run `redomirror check`"});
    if (!agent.link.last_error.empty()) findings.back().evidence.push_back(agent.link.last_error);
  }
  if (agent.backlog_batches > 1 && link_is_holding_up(agent)) findings.push_back(saturated_link(agent));
  if (findings.empty() && (agent.state == "idle" || agent.state == "capturing") &&
      agent.commits.per_second == 0 && agent.backlog_batches == 0) {
    findings.push_back({"idle",
                        "info",
                        "nothing is wrong: the source is not changing mirrored tables",
                        {fmt::format("everything up to SCN {} is with the server", agent.captured.scn)},
                        ""});
  }
  sort_by_severity(findings);
  return findings;
}

bool has_taken_over(const MirrorStatus& mirror) {
  return mirror.state == "promoting" || mirror.state == "promoted";
}

Finding promotion_finding(const MirrorStatus& mirror) {
  const std::string evidence = fmt::format("it holds every transaction up to SCN {}", mirror.applied.scn);
  if (mirror.state == "promoted")
    return {"promoted", "info", "the target has taken over, and the old source is refused", {evidence}, ""};
  return {"promotion_unfinished",
          "critical",
          "the promotion is unfinished, so the target is not ready for applications",
          {evidence},
          "run `redomirror promote` again"};
}

Finding not_running_finding(const std::string& side) {
  return {side + "_down",
          "critical",
          "the " + side + " is not running",
          {},
          "start it with `redomirror " + side + " --config FILE`"};
}

bool is_source_in_doubt(const std::vector<Finding>& findings) {
  constexpr std::array causes{"lag", "lag_unknown", "agent_silent", "archive_missing", "log_stale"};
  return std::ranges::any_of(causes, [&](const char* cause) { return has_cause(findings, cause); });
}

bool needs_attention(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) { return finding.severity != "info"; });
}

}  // namespace redomirror::monitor
