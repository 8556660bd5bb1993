#include "monitor/status_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <string_view>

#include "config/units.h"
#include "monitor/diagnosis.h"
#include "monitor/health.h"

namespace redomirror::monitor {
namespace {

using config::size_text;

// Names and errors come from databases, and must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

void add_line(std::string& out, std::string_view label, const std::string& text) {
  out += fmt::format("  {:<13}{}\n", label, printable(text));
}

std::string ms_text(std::int64_t ms) { return config::duration_text(std::chrono::milliseconds(ms)); }

std::string progress_text(const Progress& progress) {
  if (progress.scn == 0) return "nothing yet";
  if (progress.source_time_ms == 0) return fmt::format("through SCN {}", progress.scn);
  return fmt::format("through SCN {}, committed {}", progress.scn,
                     iso_time(wall_time(progress.source_time_ms)));
}

std::string process_text(const ProcessStatus& process) {
  if (process.running)
    return fmt::format("pid {}, up {}", process.pid, ms_text(process.updated_ms - process.started_ms));
  if (process.updated_ms == 0) return "it has saved no status yet";
  return "as last saved at " + iso_time(wall_time(process.updated_ms));
}

std::string state_text(std::string state) {
  std::ranges::replace(state, '_', ' ');
  return state;
}

std::string link_text(const LinkStatus& link) {
  if (!link.connected) return link.last_error.empty() ? "not connected" : "not connected: " + link.last_error;
  return fmt::format("{}, {} channels, {}/s", link.peer, link.channels,
                     size_text(static_cast<std::uint64_t>(link.bytes.per_second)));
}

std::string journal_text(const JournalStatus& journal) {
  return fmt::format("{} of {}", size_text(journal.bytes), size_text(journal.quota_bytes));
}

void add_alarms(std::string& out, const std::vector<Alarm>& alarms) {
  for (const Alarm& alarm : alarms) {
    add_line(out, "ALARM",
             fmt::format("{} since {}", state_text(alarm.kind), iso_time(wall_time(alarm.since_ms))));
    add_line(out, "", alarm.where.empty() ? alarm.problem : alarm.where + ": " + alarm.problem);
    if (!alarm.remedy.empty()) add_line(out, "", "hint: " + alarm.remedy);
  }
}

void add_finding(std::string& out, const Finding& finding) {
  add_line(out, finding.severity == "info" ? "note" : "CAUSE",
           state_text(finding.cause) + ": " + finding.summary);
  for (const std::string& evidence : finding.evidence) add_line(out, "", evidence);
  if (!finding.remedy.empty()) add_line(out, "", "remedy: " + finding.remedy);
}

// A critical finding is an alarm, which the status shows already.
void add_lesser_findings(std::string& out, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    if (finding.severity != "critical") add_finding(out, finding);
  }
}

void add_lag(std::string& out, const MirrorStatus& mirror) {
  if (has_taken_over(mirror)) return;
  const Diagnosis& diagnosis = mirror.diagnosis;
  const Lag& lag = diagnosis.lag;
  add_line(out, "at risk", diagnosis.at_risk_ms ? ms_text(*diagnosis.at_risk_ms) : "not known");
  const std::string waiting =
      fmt::format("{} {} waiting", mirror.backlog_batches, mirror.backlog_batches == 1 ? "batch" : "batches");
  if (!lag.total_ms) {
    add_line(out, "lag", "not known, " + waiting);
    return;
  }
  add_line(out, "lag",
           fmt::format("{}, {}{}", ms_text(*lag.total_ms), waiting,
                       mirror.delay_ms == 0 ? "" : ", with a set delay of " + ms_text(mirror.delay_ms)));
  if (lag.total_ms == 0) return;
  add_line(out, "",
           fmt::format("capture {}, transfer {}, queue {}, apply {}", ms_text(lag.capture_ms),
                       ms_text(lag.transfer_ms), ms_text(lag.queue_ms), ms_text(lag.apply_ms)));
  if (diagnosis.catch_up_ms != 0) {
    add_line(
        out, "",
        diagnosis.catch_up_ms ? "catches up in about " + ms_text(*diagnosis.catch_up_ms) : "not catching up");
  }
}

std::string access_text(const std::vector<std::string>& ways) {
  return ways.empty() ? "not read" : "read " + log_ways_text(ways);
}

void add_capture(std::string& out, const AgentStatus& agent) {
  if (!agent.database.empty()) add_line(out, "database", agent.database);
  if (const LogAccess& access = agent.log_access; !access.archives.empty() || !access.online_logs.empty()) {
    add_line(out, "logs",
             fmt::format("archives are {}; online logs are {}", access_text(access.archives),
                         access_text(access.online_logs)));
  }
  if (!agent.wallet.empty()) add_line(out, "wallet", agent.wallet);
  add_line(out, "captured", progress_text(agent.captured));
  if (!agent.waiting_for.empty()) add_line(out, "waiting", agent.waiting_for);
  for (const LogStatus& log : agent.logs) {
    add_line(out, "redo",
             fmt::format("thread {} at sequence {}, block {}; oldest log still needed: sequence {}",
                         log.thread, log.sequence, log.block, log.oldest_needed_sequence));
  }
  add_line(out, "read",
           fmt::format("{} of redo, {}/s", size_text(agent.redo_bytes.total),
                       size_text(static_cast<std::uint64_t>(agent.redo_bytes.per_second))));
  for (const FetchedTable& fetched : agent.fetched) {
    add_line(out, "fetches",
             fmt::format("{}, for {}; {} rows so far", fetched.table,
                         fetched.columns.empty() ? "compressed rows"
                                                 : fmt::format("{}", fmt::join(fetched.columns, ", ")),
                         fetched.rows));
  }
}

std::string begun_ago(const CompletedRun& run, UnixMs now) {
  return run.begun_ms == 0 ? "never" : ms_text(std::max<UnixMs>(0, now - run.begun_ms)) + " ago";
}

void add_feed(std::string& out, const FeedStatus& feed, UnixMs now) {
  const bool current = feed.link.connected && feed.reported;
  out += printable(fmt::format("agent {}: {}", feed.name,
                               current               ? state_text(feed.reported->state)
                               : feed.link.connected ? "connected"
                                                     : "not connected")) +
         '\n';
  if (feed.reported) add_capture(out, *feed.reported);
  add_line(out, "link", link_text(feed.link));
  add_line(out, "received", progress_text(feed.received));
  add_line(out, "journal", journal_text(feed.journal));
  for (const auto& [origin, newest] : feed.snapshots)
    add_line(out, "snapshot", origin + ", " + begun_ago(newest, now));
  if (feed.reported) add_alarms(out, feed.reported->alarms);
  add_alarms(out, feed.alarms);
}

void add_transactions(std::string& out, const MirrorStatus& mirror) {
  add_line(out, "changes",
           fmt::format("rows {} ({:.0f}/s), transactions {}", mirror.rows.total, mirror.rows.per_second,
                       mirror.transactions.total));
  if (mirror.connections > 1) add_line(out, "connections", std::to_string(mirror.connections));
  if (const auto& current = mirror.current_transaction) {
    add_line(out, "transaction",
             fmt::format("{} at SCN {}, {}, {} rows so far", current->xid, current->scn,
                         size_text(current->bytes), current->rows));
  }
  if (mirror.oldest_open_transactions.empty()) return;
  const TransactionStatus& oldest = mirror.oldest_open_transactions.front();
  add_line(out, "open",
           fmt::format("{} on the source; the oldest is {}, since SCN {}, {}", mirror.open_transactions,
                       oldest.xid, oldest.scn, size_text(oldest.bytes)));
}

void add_tables(std::string& out, const std::vector<TableStatus>& tables, bool all_tables) {
  const auto in_step = std::ranges::count(tables, "in_step", &TableStatus::state);
  const auto left_behind = std::ranges::count(tables, "left_behind", &TableStatus::state);
  add_line(out, "tables", fmt::format("{} of {} in step", in_step, std::ssize(tables) - left_behind));
  const auto has_rules = [](const TableStatus& table) { return !table.rules.empty(); };
  if (const auto ruled = std::ranges::count_if(tables, has_rules); ruled > 0 && !all_tables)
    add_line(out, "", fmt::format("{} with rules, which --tables shows", ruled));
  const auto unknown = std::ranges::find(tables, "unknown", &TableStatus::state);
  if (unknown != tables.end()) add_line(out, "", unknown->reason);
  for (const TableStatus& table : tables) {
    if (table.state != "in_step" && table.state != "unknown") {
      add_line(out, "",
               fmt::format("{}.{}: {}: {}", table.owner, table.name, state_text(table.state), table.reason));
    }
    if (!all_tables) continue;
    add_line(out, "",
             fmt::format("{}.{}: inserts {}, updates {}, deletes {}{}", table.owner, table.name,
                         table.inserts, table.updates, table.deletes,
                         table.target_name.empty() ? "" : "; on the target " + table.target_name));
    for (const RenamedColumn& column : table.renamed_columns)
      add_line(out, "", fmt::format("  its column {} is {} there", column.column, column.target_name));
    for (const std::string& rule : table.rules) add_line(out, "", "  rule: " + rule);
  }
}

void add_restore_window(std::string& out, const RestoreStatus& window) {
  std::vector<std::string> lines;
  std::size_t lone = 0;
  for (const RestoreRange& range : window.ranges) {
    if (range.from_scn == range.to_scn && !range.snapshot.empty()) {
      ++lone;
      continue;
    }
    std::string& line = lines.emplace_back(fmt::format("SCN {} to {}", range.from_scn, range.to_scn));
    if (range.to_time_ms != 0)
      line += fmt::format(", {} to {}", iso_time(wall_time(range.from_time_ms)),
                          iso_time(wall_time(range.to_time_ms)));
    if (!range.tables.empty()) line += fmt::format(", only {}", fmt::join(range.tables, ", "));
  }
  if (lone > 0) lines.emplace_back("single SCNs, which `redomirror snapshot list` shows");
  if (lines.empty()) lines.emplace_back("nothing");
  if (!window.warning.empty()) lines.push_back("warning: " + window.warning);
  for (const std::string& line : lines) add_line(out, &line == &lines.front() ? "restorable" : "", line);
}

void add_mirror(std::string& out, const MirrorStatus& mirror, bool all_tables, UnixMs now) {
  out += fmt::format("mirror {}: {}\n", mirror.name, state_text(mirror.state));
  add_line(out, "target", mirror.target);
  if (mirror.baseline == "none") {
    add_line(out, "baseline",
             mirror.start_scn == 0
                 ? "none yet: without `baseline = true`, it starts from empty tables at the dictionary's SCN"
                 : fmt::format("none: it started from empty tables at SCN {}", mirror.start_scn));
  } else if (mirror.baseline == "given_scn") {
    add_line(out, "baseline", fmt::format("none: it started from a copy as of SCN {}", mirror.start_scn));
  } else {
    add_line(out, "baseline",
             mirror.baseline == "done" ? fmt::format("loaded, from SCN {}", mirror.start_scn)
                                       : "not yet consistent");
  }
  if (!mirror.load_progress.empty()) add_line(out, "loading", mirror.load_progress);
  add_line(
      out, "applied",
      mirror.applied.scn == 0 && is_target_in_doubt(mirror) ? "not known" : progress_text(mirror.applied));
  add_lag(out, mirror);
  add_transactions(out, mirror);
  add_tables(out, mirror.tables, all_tables);
  for (const SetAsideStatus& aside : mirror.set_aside) {
    add_line(out, "set aside",
             fmt::format("the {} {}, whose definition is in {}: {}", aside.kind, aside.name, aside.saved_in,
                         aside.reason));
  }
  add_line(out, "verified", begun_ago(mirror.verified, now));
  add_restore_window(out, mirror.restore);
  add_alarms(out, mirror.alarms);
  add_lesser_findings(out, mirror.diagnosis.findings);
}

}  // namespace

std::string status_text(const ServerStatus& status, bool all_tables) {
  std::string out = fmt::format("server: {} ({})\n", status.process.running ? "running" : "not running",
                                process_text(status.process));
  const UnixMs now = unix_ms(real_clock().wall());  // A saved status has aged since.
  for (const FeedStatus& feed : status.agents) {
    add_feed(out += '\n', feed, now);
    for (const MirrorStatus& mirror : status.mirrors) {
      if (mirror.agent == feed.name) add_mirror(out += '\n', mirror, all_tables, now);
    }
  }
  return out;
}

std::string status_text(const AgentStatus& status) {
  std::string out =
      fmt::format("agent {}: {} ({})\n", status.name, state_text(status.state), process_text(status.process));
  add_capture(out, status);
  add_line(out, "journal",
           fmt::format("{}, {} batches not yet acknowledged", journal_text(status.journal),
                       status.backlog_batches));
  add_line(out, "link", link_text(status.link));
  add_alarms(out, status.alarms);
  add_lesser_findings(out, status.findings);
  return out;
}

std::string log_ways_text(std::vector<std::string> ways) {
  for (std::string& way : ways) way = way == "file" ? "as files" : way == "bfile" ? "as BFILEs" : "from ASM";
  return fmt::format("{}", fmt::join(ways, " and "));
}

std::string findings_text(const std::vector<Finding>& findings) {
  std::string out;
  for (const Finding& finding : findings) add_finding(out, finding);
  return out;
}

std::string diagnosis_text(const ServerStatus& status) {
  std::string out;
  for (const MirrorStatus& mirror : status.mirrors) {
    out += fmt::format("{}mirror {}: {}\n", out.empty() ? "" : "\n", mirror.name, state_text(mirror.state));
    if (status.process.running) add_lag(out, mirror);
    if (mirror.diagnosis.findings.empty() && healthy(mirror) &&
        mirror.lag_ms.value_or(INT64_MAX) - mirror.delay_ms < Thresholds().lagging_ms)
      add_line(out, "note", "it keeps up with the source");
    out += findings_text(mirror.diagnosis.findings);
  }
  if (const std::vector<Finding> others = findings_without_mirror(status); !others.empty())
    out += (out.empty() ? "snapshots\n" : "\nsnapshots\n") + findings_text(others);
  return out;
}

std::string diagnosis_text(const AgentStatus& status) {
  std::string out = fmt::format("agent {}: {}\n", status.name, state_text(status.state));
  if (status.findings.empty() && status.unread_ms.value_or(INT64_MAX) < Thresholds().lagging_ms)
    add_line(out, "note", "it keeps up with the source");
  return out + findings_text(status.findings);
}

}  // namespace redomirror::monitor
