// The status as JSON. Reading passes over unknown keys and defaults missing ones, so releases can be mixed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/disk.h"
#include "config/json.h"
#include "monitor/status.h"

namespace redomirror::monitor {

using config::Json;
using config::json_text;

JSON_FIELDS(Alarm, kind, where, problem, remedy, since_ms)
JSON_FIELDS(Finding, cause, severity, summary, evidence, remedy, table)
JSON_FIELDS(Lag, total_ms, capture_ms, transfer_ms, queue_ms, apply_ms)
JSON_FIELDS(StatementStatus, table, text, rows, time_ms, plan, scans)
JSON_FIELDS(Diagnosis, lag, catch_up_ms, at_risk_ms, findings, statements)
JSON_FIELDS(Progress, scn, source_time_ms, read_at_ms)
JSON_FIELDS(Flow, total, per_second)
JSON_FIELDS(ProcessStatus, running, pid, started_ms, updated_ms, disk_free_bytes)
JSON_FIELDS(JournalStatus, first_batch, last_batch, bytes, quota_bytes)
JSON_FIELDS(LinkStatus, connected, peer, channels, bytes, holdup, round_trip_ms, clock_skew_ms, last_error)
JSON_FIELDS(LogStatus, thread, sequence, block, oldest_needed_sequence)
JSON_FIELDS(FetchedTable, table, columns, rows)
JSON_FIELDS(LogAccess, archives, online_logs)
JSON_FIELDS(AgentStatus, name, state, following, waiting_for, process, database, start_scn, captured, logs,
            log_access, wallet, redo_bytes, redo_bytes_behind, unread_ms, awaited_scn,
            is_source_clock_confirmed, source_clock_offset_ms, commits, open_transactions, fetched, journal,
            acknowledged_batch, backlog_batches, link, alarms, last_error, findings)
JSON_FIELDS(RenamedColumn, column, target_name)
JSON_FIELDS(TableStatus, owner, name, state, reason, inserts, updates, deletes, conflicts, target_name,
            renamed_columns, rules)
JSON_FIELDS(TransactionStatus, xid, scn, bytes, spilled, rows, since_ms, failed_ddl_scn)
JSON_FIELDS(DdlStatus, scn, applied_ms, table, text)
JSON_FIELDS(SetAsideStatus, table, kind, name, reason, saved_in)
JSON_FIELDS(RestoreRange, from_scn, to_scn, from_time_ms, to_time_ms, snapshot, tables)
JSON_FIELDS(RestoreStatus, ranges, warning, closed)
JSON_FIELDS(CompletedRun, begun_ms, finished_ms)
JSON_FIELDS(MirrorStatus, name, agent, target, state, baseline, load_progress, start_scn, applied,
            applied_batch, backlog_batches, lag_ms, delay_ms, transactions, rows, current_transaction,
            open_transactions, oldest_open_transactions, target_scn, tables, recent_ddl, set_aside, alarms,
            last_error, diagnosis, restore, verified, conflicts, connections)
JSON_FIELDS(FeedStatus, name, link, received, unread_ms, unreceived_ms, written_scn, silent_ms, journal,
            alarms, reported, snapshots)
JSON_FIELDS(ServerStatus, process, agents, mirrors)

struct Heading {
  std::int64_t version = 1;
  std::string side;  // agent or server.
};
JSON_FIELDS(Heading, version, side)

// What `status --json` prints.
struct AgentReport : Heading, AgentStatus {
  bool healthy = false;
};
BOOST_DESCRIBE_STRUCT(AgentReport, (Heading, AgentStatus), (healthy))

struct ServerReport : Heading, ServerStatus {
  bool healthy = false;
};
BOOST_DESCRIBE_STRUCT(ServerReport, (Heading, ServerStatus), (healthy))

// What `doctor --json` prints.
struct AgentDiagnosis : Heading {
  std::string name;
  std::vector<Finding> findings;
};
BOOST_DESCRIBE_STRUCT(AgentDiagnosis, (Heading), (name, findings))

struct MirrorDiagnosis : Diagnosis {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(MirrorDiagnosis, (Diagnosis), (name))

struct ServerDiagnosis : Heading {
  std::vector<MirrorDiagnosis> mirrors;
  std::vector<Finding> findings{};  // Of the agents that feed no mirror.
};
BOOST_DESCRIBE_STRUCT(ServerDiagnosis, (Heading), (mirrors, findings))

AgentReport report_of(const AgentStatus& status);
ServerReport report_of(const ServerStatus& status);
AgentDiagnosis diagnosis_of(const AgentStatus& status);
ServerDiagnosis diagnosis_of(const ServerStatus& status);

Json status_json(const AgentStatus& status);
Json status_json(const ServerStatus& status);
// Both throw Error if `json` is no status.
AgentStatus agent_status_from(const Json& json);
ServerStatus server_status_from(const Json& json);

// The copy in the state folder, for when the process is not running. It is not synced: losing it loses
// nothing.
void save_status(Disk& disk, const Path& state_dir, const Json& status);
// An empty object if there is none, or if a power cut tore it.
Json load_status(Disk& disk, const Path& state_dir);

}  // namespace redomirror::monitor
