// The operations on snapshots and restores.
#pragma once

#include "api/common_types.h"

namespace redomirror::api {

// Snapshots.

struct AgentRequest {
  std::string agent;
};
JSON_FIELDS(AgentRequest, agent)

struct Snapshot {
  std::string agent;
  std::string name;
  std::string origin;
  bool good = false;
  std::string problem;
  std::string folder;
  Omitted<std::string> engine{};  // Only a good one has this and the rest.
  Omitted<UnixMs> begun_ms{};
  Omitted<UnixMs> finished_ms{};
  Omitted<Scn> scn{};
  Omitted<Scn> newest_scn{};
  Omitted<std::uint64_t> tables{};
  Omitted<std::uint64_t> rows{};
  Omitted<std::uint64_t> bytes{};
  Omitted<std::string> import_command{};
};
JSON_FIELDS(Snapshot, agent, name, origin, good, problem, folder, engine, begun_ms, finished_ms, scn,
            newest_scn, tables, rows, bytes, import_command)

struct SnapshotList {
  std::vector<Snapshot> snapshots;
};
JSON_FIELDS(SnapshotList, snapshots)

struct CheckRequest {
  std::string agent;
  std::string name;
};
JSON_FIELDS(CheckRequest, agent, name)

struct Checked {
  bool good = true;
  std::string message;
};
JSON_FIELDS(Checked, good, message)

struct LoadRequest {
  std::string agent;
  Required<std::string> name;
  Required<std::string> target;
  std::string password_file;
  std::string directory;  // Where a relative path in the target starts.
  Texts tables;
  bool replace = false;
};
JSON_FIELDS(LoadRequest, agent, name, target, password_file, directory, tables, replace)

struct Loaded {
  std::uint64_t rows = 0;
  std::string message;
};
JSON_FIELDS(Loaded, rows, message)

struct PruneRequest {
  std::string agent;
  bool dry_run = false;
};
JSON_FIELDS(PruneRequest, agent, dry_run)

struct Pruned {
  Texts names;
  std::string message;
};
JSON_FIELDS(Pruned, names, message)

struct TakeRequest {
  std::string agent;
  std::string plan;
  Texts tables;
  std::string engine;
};
JSON_FIELDS(TakeRequest, agent, plan, tables, engine)

struct Taken {
  std::string name;
  std::string message;
};
JSON_FIELDS(Taken, name, message)

struct PlanRun {
  std::string name;
  std::string agent;
  std::string engine;
  Texts tables;
  std::string last_snapshot;
  std::string problem;
  UnixMs last_run_ms = 0;  // When its last run ended.
  UnixMs next_run_ms = 0;  // Its next start; 0 if there is none.
};
JSON_FIELDS(PlanRun, name, agent, engine, tables, last_snapshot, problem, last_run_ms, next_run_ms)

struct PlanRuns {
  std::vector<PlanRun> plans;
  std::map<std::string, std::string> progress;  // By agent.
  std::int64_t utc_offset_minutes = 0;          // Of the server's clock, by which the plans go.
};
JSON_FIELDS(PlanRuns, plans, progress, utc_offset_minutes)

inline constexpr Operation<AgentRequest, SnapshotList> snapshot_list{
    {"snapshot.list", reads, "The stored snapshots, of one agent or of all"}};
inline constexpr Operation<CheckRequest, Checked> snapshot_verify{
    {"snapshot.verify", changes, "Check every byte of a snapshot, or of all"}};
inline constexpr Operation<LoadRequest, Loaded> snapshot_load{
    {"snapshot.load", changes, "Load a snapshot into a target; with replace, over its rows"}};
inline constexpr Operation<PruneRequest, Pruned> snapshot_prune{
    {"snapshot.prune", changes, "Remove the snapshots that retention no longer keeps"}};
inline constexpr Operation<TakeRequest, Taken> snapshot_take{
    {"snapshot.take", changes, "Run a plan now, or take a snapshot of some tables"}};
inline constexpr Operation<Nothing, PlanRuns> snapshot_plans{
    {"snapshot.plans", reads, "The plans, and the progress of each snapshot under way"}};

// Restoring.

struct RestoreRequest {
  std::string mirror;
  std::optional<Scn> to_scn;
  std::string to_time;
  std::string before_xid;
  Texts tables;
  Texts exclude;
  std::string snapshot;
  std::string target;
  std::string password_file;
  std::string directory;  // Where a relative path in the target starts.
  bool add = false;       // The target may hold the tables of an earlier restore.
  bool dry_run = false;
};
JSON_FIELDS(RestoreRequest, mirror, to_scn, to_time, before_xid, tables, exclude, snapshot, target,
            password_file, directory, add, dry_run)

struct Restored {
  Scn scn = 0;
  std::string snapshot;
  Scn from_scn = 0;
  Texts tables;
  std::uint64_t rows_loaded = 0;
  std::uint64_t transactions = 0;
  std::uint64_t conflicts = 0;
  std::string message;
};
JSON_FIELDS(Restored, scn, snapshot, from_scn, tables, rows_loaded, transactions, conflicts, message)

struct RunningRestore {
  std::uint64_t id = 0;
  std::string target;
  std::string progress;
};
JSON_FIELDS(RunningRestore, id, target, progress)

struct RestoreWindow : monitor::RestoreStatus {
  std::vector<RunningRestore> running;
};
BOOST_DESCRIBE_STRUCT(RestoreWindow, (monitor::RestoreStatus), (running))

struct CancelRequest {
  Required<std::uint64_t> id;
};
JSON_FIELDS(CancelRequest, id)

inline constexpr Operation<RestoreRequest, Restored> restore{
    {"restore", changes, "Rebuild a mirror's tables as of an SCN or a time, in another target"}};
inline constexpr Operation<MirrorRequest, RestoreWindow> restore_window{
    {"restore.window", reads, "What can be restored of a mirror, and the restores under way"}};
inline constexpr Operation<CancelRequest, Message> restore_cancel{
    {"restore.cancel", changes, "End a restore, and leave its target unfinished"}};

}  // namespace redomirror::api
