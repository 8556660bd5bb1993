// What an agent and a server tell of themselves. Each field is a key of `status --json`, so none is ever
// renamed. Times are milliseconds since 1970 and 0 when not known. Counts run from the start of the process.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/position.h"
#include "monitor/findings.h"

namespace redomirror::monitor {

using UnixMs = std::int64_t;

UnixMs unix_ms(WallTime time);
WallTime wall_time(UnixMs time);
// Evidence of how far the source is comes a few times a second, so an age of up to a second counts as 0.
std::int64_t age_ms(SteadyTime since, SteadyTime now);

struct Alarm {
  std::string kind;  // One of alarm_kind, in alarms.h.
  std::string where;
  std::string problem;
  std::string remedy;
  UnixMs since_ms = 0;
};

// How far one stage has come: it has passed on every transaction up to `scn`.
struct Progress {
  Scn scn = 0;
  UnixMs source_time_ms = 0;  // Of the newest commit, by the source's clock.
  UnixMs read_at_ms = 0;      // When the agent read that, by the agent's clock.
};

Progress progress_of(const Watermark& watermark);

struct Flow {
  std::uint64_t total = 0;
  double per_second = 0;  // Over the last few seconds.
};

struct ProcessStatus {
  bool running = false;  // If not, the rest is what the process last saved.
  std::int64_t pid = 0;
  UnixMs started_ms = 0;
  UnixMs updated_ms = 0;
  std::uint64_t disk_free_bytes = 0;  // Of the state folder's file system.
};

struct JournalStatus {
  std::uint64_t first_batch = 0;
  std::uint64_t last_batch = 0;  // Durable.
  std::uint64_t bytes = 0;
  std::uint64_t quota_bytes = 0;
};

struct LinkStatus {
  bool connected = false;
  std::string peer;
  std::uint32_t channels = 0;
  Flow bytes;
  // Why batches are not on their way: none, disconnected, server_full, window, bandwidth_limit or network.
  std::string holdup = "disconnected";
  double round_trip_ms = 0;
  double clock_skew_ms = 0;  // The other side's clock minus this one's.
  std::string last_error;
};

struct LogStatus {
  std::uint32_t thread = 0;
  std::uint32_t sequence = 0;  // Being read.
  std::uint32_t block = 0;
  std::uint32_t oldest_needed_sequence = 0;  // A restart reads from this log on.
};

// A table whose changes cost a query of the source. With no columns, its rows are compressed.
struct FetchedTable {
  std::string table;
  std::vector<std::string> columns;
  std::uint64_t rows = 0;
};

// How the agent reads each kind of log: file, bfile or asm. It reads none of a kind whose list is empty.
struct LogAccess {
  std::vector<std::string> archives;
  std::vector<std::string> online_logs;
};

struct AgentStatus {
  std::string name;
  std::string state = "starting";  // starting, capturing, idle, waiting, paused, stalled, stopped or off.
  // reading, caught_up, stale_log, awaiting_archive, awaiting_thread, missing_log or retrying.
  std::string following;
  std::string waiting_for;
  ProcessStatus process;
  std::string database;
  Scn start_scn = 0;
  Progress captured;
  std::vector<LogStatus> logs;  // One a redo thread.
  LogAccess log_access{};
  std::string wallet{};  // Where the keys of encrypted columns come from, if anywhere.
  Flow redo_bytes;
  std::uint64_t redo_bytes_behind = 0;
  std::optional<std::int64_t> unread_ms;  // No commit that it has yet to read is older.
  Scn awaited_scn = 0;                    // The source has named it, and the logs do not reach it yet.
  bool is_source_clock_confirmed = false;
  std::int64_t source_clock_offset_ms = 0;  // The source's clock minus this host's, at most.
  Flow commits;
  std::uint64_t open_transactions = 0;
  std::vector<FetchedTable> fetched{};
  JournalStatus journal;
  std::uint64_t acknowledged_batch = 0;
  std::uint64_t backlog_batches = 0;  // Not yet acknowledged.
  LinkStatus link;
  std::vector<Alarm> alarms;
  std::optional<Alarm> last_error;  // Kept after the alarm has cleared.
  std::vector<Finding> findings;
};

struct RenamedColumn {
  std::string column;
  std::string target_name;
};

struct TableStatus {
  std::string owner;
  std::string name;
  // in_step, or else loading, out_of_step, diverged, changing, left_behind or unknown.
  std::string state = "unknown";
  std::string reason;
  std::uint64_t inserts = 0;
  std::uint64_t updates = 0;
  std::uint64_t deletes = 0;
  std::uint64_t conflicts = 0;  // Skipped or overwritten.
  std::string target_name{};    // As the target writes it; empty until it has one.
  std::vector<RenamedColumn> renamed_columns{};
  std::vector<std::string> rules{};  // For people: what makes its rows differ from the source's.
};

struct TransactionStatus {
  std::string xid;
  Scn scn = 0;              // Of its first change while it is open; afterwards of its commit.
  std::uint64_t bytes = 0;  // Of events.
  bool spilled = false;
  std::uint64_t rows = 0;  // Handed to the target so far.
  UnixMs since_ms = 0;     // When apply began on it.
  Scn failed_ddl_scn = 0;
};

struct DdlStatus {
  Scn scn = 0;  // Of its commit.
  UnixMs applied_ms = 0;
  std::string table;
  std::string text;  // Its beginning, if it is long.
};

// A view, an index or the like of the target's users, which could not be kept through a DDL.
struct SetAsideStatus {
  std::string table;  // As the target writes it.
  std::string kind;
  std::string name;
  std::string reason;
  std::string saved_in;  // Our table in the target that holds its definition.
};

// Every SCN from one to the other can be restored. Its times are by the source's clock.
struct RestoreRange {
  Scn from_scn = 0;
  Scn to_scn = 0;
  UnixMs from_time_ms = 0;
  UnixMs to_time_ms = 0;
  std::string snapshot;             // Where it begins; empty for the mirror's empty start.
  std::vector<std::string> tables;  // Patterns; none means all.
};

struct RestoreStatus {
  std::vector<RestoreRange> ranges;  // Oldest first.
  std::string warning;               // Of a gap that retention has left.
  bool closed = false;               // No start of all tables is joined to the journal, or about to be.
};

// A snapshot or a comparison that is complete.
struct CompletedRun {
  UnixMs begun_ms = 0;
  UnixMs finished_ms = 0;
};

struct MirrorStatus {
  std::string name;
  std::string agent;
  std::string target;  // Without any password.
  std::string state =
      "starting";  // starting, loading, applying, idle, delaying, paused, retrying or stopped.
  // With none, the tables began empty at `start_scn`. Else given_scn, reading, loading, not_yet_consistent or
  // done.
  std::string baseline = "none";
  std::string load_progress;  // Of a baseline or a reload.
  Scn start_scn = 0;
  Progress applied;
  std::uint64_t applied_batch = 0;
  std::uint64_t backlog_batches = 0;
  std::optional<std::int64_t> lag_ms;  // No commit that it has yet to apply is older.
  std::int64_t delay_ms = 0;
  Flow transactions;
  Flow rows;
  std::optional<TransactionStatus> current_transaction;  // Being applied, or the one it stopped on.
  std::uint64_t open_transactions = 0;
  std::vector<TransactionStatus> oldest_open_transactions;
  Scn target_scn = 0;  // Stored in the target. While nothing changes it trails `applied` by a few seconds.
  std::vector<TableStatus> tables;
  std::vector<DdlStatus> recent_ddl;  // On tables, oldest first.
  std::vector<SetAsideStatus> set_aside;
  std::vector<Alarm> alarms;
  std::optional<Alarm> last_error;
  Diagnosis diagnosis;
  RestoreStatus restore;
  CompletedRun verified;          // The last comparison of all tables, or of those of the schedule.
  std::uint64_t conflicts = 0;    // Skipped or overwritten.
  std::uint64_t connections = 1;  // That write rows.
};

// One agent as its server sees it.
struct FeedStatus {
  std::string name;
  LinkStatus link;
  Progress received;
  std::optional<std::int64_t> unread_ms;      // As the agent last told, and the time since.
  std::optional<std::int64_t> unreceived_ms;  // No commit that the server lacks is older.
  Scn written_scn = 0;                        // The source is known to have got this far.
  std::int64_t silent_ms = 0;                 // Since `reported` came.
  JournalStatus journal;
  std::vector<Alarm> alarms;
  std::optional<AgentStatus> reported;            // The agent's own status, as it last sent it.
  std::map<std::string, CompletedRun> snapshots;  // The newest good one of each origin.
};

struct ServerStatus {
  ProcessStatus process;
  std::vector<FeedStatus> agents;
  std::vector<MirrorStatus> mirrors;
};

// Running, with no alarm, and with every mirror healthy as health.h has it.
bool healthy(const AgentStatus& status);
bool healthy(const ServerStatus& status);

// What a saved status means once its process has gone: nothing is connected and nothing flows.
void mark_not_running(AgentStatus& status);
void mark_not_running(ServerStatus& status);

}  // namespace redomirror::monitor
