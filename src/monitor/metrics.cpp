#include "monitor/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "monitor/health.h"

namespace redomirror::monitor {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

std::string label_value(const std::string& text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '\\' || character == '"' || character == '\n') escaped += '\\';
    escaped += character == '\n' ? 'n' : character;
  }
  return escaped;
}

// The samples of one metric must stand together, whatever order they are found in.
class MetricsPage {
 public:
  template <class Number>
  void add(const std::string& name, const char* help, const Labels& labels, Number value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP redomirror_{0} {1}\n# TYPE redomirror_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    std::string pairs;
    for (const auto& [label, text] : labels)
      pairs += fmt::format("{}{}=\"{}\"", pairs.empty() ? "{" : ",", label, label_value(text));
    family += fmt::format("redomirror_{}{}{} {}\n", name, pairs, pairs.empty() ? "" : "}", value);
  }

  std::string text() const {
    std::string page;
    for (const auto& [name, family] : families_) page += family;
    return page;
  }

 private:
  std::map<std::string, std::string> families_;
};

double in_seconds(std::int64_t ms) { return static_cast<double>(ms) / 1000; }

double seconds_since(const CompletedRun& run, UnixMs now) {
  return in_seconds(std::max<UnixMs>(0, now - run.begun_ms));
}

void add_feed_metrics(MetricsPage& page, const FeedStatus& feed, UnixMs now) {
  const Labels agent{{"agent", feed.name}};
  page.add("link_up", "Whether the agent is connected.", agent, feed.link.connected ? 1 : 0);
  page.add("link_bytes_total", "Bytes received from the agent.", agent, feed.link.bytes.total);
  page.add("journal_bytes", "Size of the server's journal.", agent, feed.journal.bytes);
  page.add("journal_quota_bytes", "Quota of the server's journal.", agent, feed.journal.quota_bytes);
  for (const auto& [origin, newest] : feed.snapshots) {
    page.add("snapshot_age_seconds", "Time since the newest good snapshot of one origin began.",
             {agent.front(), {"origin", origin}}, seconds_since(newest, now));
  }
  if (!feed.link.connected || !feed.reported) return;
  page.add("redo_read_bytes_total", "Redo read by the agent.", agent, feed.reported->redo_bytes.total);
  page.add("redo_unread_bytes", "Redo that the agent has still to read.", agent,
           feed.reported->redo_bytes_behind);
}

void add_health_metrics(MetricsPage& page, const ServerStatus& status, const MirrorStatus& mirror) {
  const Labels named{{"mirror", mirror.name}};
  const auto feed = std::ranges::find(status.agents, mirror.agent, &FeedStatus::name);
  const bool is_fed = mirror.state == "promoted" || feed == status.agents.end() || healthy(*feed);
  page.add("mirror_healthy",
           "Whether the mirror runs and is in step, and neither it nor its agent has an alarm.", named,
           healthy(mirror) && is_fed ? 1 : 0);
  page.add("delay_seconds", "The delay that is set.", named, in_seconds(mirror.delay_ms));
  if (mirror.verified.begun_ms != 0) {
    page.add("verify_age_seconds", "Time since the last complete comparison began.", named,
             seconds_since(mirror.verified, status.process.updated_ms));
  }
  page.add("restore_window_open", "Whether a start of all tables is joined to the journal.", named,
           mirror.restore.closed ? 0 : 1);
  page.add("conflicts_total", "Conflicts that were skipped or overwritten.", named, mirror.conflicts);
  for (const TableStatus& table : mirror.tables) {
    if (table.conflicts == 0) continue;
    page.add("table_conflicts_total", "Conflicts in one table that were skipped or overwritten.",
             {named.front(), {"table", table.owner + '.' + table.name}}, table.conflicts);
  }
}

void add_mirror_metrics(MetricsPage& page, const MirrorStatus& mirror) {
  const Labels named{{"mirror", mirror.name}};
  const auto with = [&](Labels more) {
    more.insert(more.begin(), named.front());
    return more;
  };
  const Diagnosis& diagnosis = mirror.diagnosis;
  if (diagnosis.lag.total_ms) {
    page.add("lag_seconds", "Age of the oldest commit that is not yet applied.", named,
             in_seconds(*diagnosis.lag.total_ms));
    for (const auto& [stage, ms] : {std::pair{"capture", diagnosis.lag.capture_ms},
                                    {"transfer", diagnosis.lag.transfer_ms},
                                    {"queue", diagnosis.lag.queue_ms},
                                    {"apply", diagnosis.lag.apply_ms}}) {
      page.add("stage_lag_seconds", "The part of the lag that one stage accounts for.",
               with({{"stage", stage}}), in_seconds(ms));
    }
  }
  if (diagnosis.at_risk_ms) {
    page.add("at_risk_seconds", "Age of the oldest commit that the server lacks.", named,
             in_seconds(*diagnosis.at_risk_ms));
  }
  page.add("applied_scn", "The SCN up to which the target is complete.", named, mirror.applied.scn);
  page.add("applied_transactions_total", "Source transactions applied.", named, mirror.transactions.total);
  page.add("apply_connections", "Connections that may write rows to the target.", named, mirror.connections);
  page.add("open_transactions", "Source transactions that are received and not yet committed.", named,
           mirror.open_transactions);
  for (const Finding& finding : diagnosis.findings) {
    page.add("finding", "A cause that the diagnosis names now.",
             with({{"cause", finding.cause}, {"severity", finding.severity}}), 1);
  }
  for (const TableStatus& table : mirror.tables) {
    if (table.inserts + table.updates + table.deletes == 0) continue;
    for (const auto& [operation, count] :
         {std::pair{"insert", table.inserts}, {"update", table.updates}, {"delete", table.deletes}}) {
      page.add("applied_rows_total", "Source changes applied.",
               with({{"table", table.owner + '.' + table.name}, {"operation", operation}}), count);
    }
  }
  const auto tables_in = [&](const char* state) {
    return std::ranges::count(mirror.tables, state, &TableStatus::state);
  };
  for (const char* state :
       {"in_step", "changing", "loading", "diverged", "out_of_step", "left_behind", "unknown"})
    page.add("tables", "Tables in one state.", with({{"state", state}}), tables_in(state));
  page.add("tables_out_of_step", "Tables whose changes are passed over.", named, tables_in("out_of_step"));
}

}  // namespace

std::string metrics_text(const ServerStatus& status) {
  MetricsPage page;
  page.add("healthy", "Whether no alarm is raised and every mirror is healthy.", {}, healthy(status) ? 1 : 0);
  page.add("disk_free_bytes", "Free space where the server's state folder lies.", {},
           status.process.disk_free_bytes);
  for (const FeedStatus& feed : status.agents) add_feed_metrics(page, feed, status.process.updated_ms);
  for (const MirrorStatus& mirror : status.mirrors) {
    add_health_metrics(page, status, mirror);
    add_mirror_metrics(page, mirror);
  }
  return page.text();
}

}  // namespace redomirror::monitor
