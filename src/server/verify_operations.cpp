// The operations that start, end and show a mirror's comparisons.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/units.h"
#include "server/server.h"

namespace redomirror::server {
namespace {

api::RunSummary run_summary(const verify::Run& run) {
  using verify::TableResult;
  const auto pending = std::ranges::count(run.tables, TableResult::State::pending, &TableResult::state);
  return {.id = run.id,
          .origin = std::string(to_string(run.origin)),
          .state = std::string(state_name(run)),
          .running = run.state == verify::Run::State::running,
          .begun_ms = run.begun_ms,
          .finished_ms = run.finished_ms,
          .progress = run.progress,
          .problem = run.problem,
          .tables_total = run.tables.size() + run.unloaded_tables,
          .tables_done = static_cast<std::int64_t>(run.tables.size() + run.unloaded_tables) - pending,
          .rows = run.total(&TableResult::rows) + run.unloaded_rows,
          .differences = run.differences(),
          .remaining = rows_left(run),
          .bytes_read = run.bytes_read,
          .link_bytes = run.link_bytes,
          .longest_hold_ms = run.longest_hold_ms};
}

api::RunMessage about_run(std::uint64_t id, std::string_view kind, std::string_view event) {
  return {id, fmt::format("{} {} {}", kind, id, event)};
}

api::RunMessage start_comparison(MirrorVerifier& verifier, const api::VerifyRequest& request) {
  const auto rate = config::parse_rate(request.rate);
  if (!rate && !request.rate.empty())
    throw UsageError("rate", fmt::format("'{}' is not a size in bytes", request.rate),
                     "write 20MB, say, or 0 for no limit");
  if (!request.resume) return about_run(verifier.compare(request.tables, rate), "comparison", "has begun");
  if (!request.tables.empty())
    throw UsageError("", "a comparison keeps its tables when it is resumed", "leave out the tables");
  return about_run(verifier.resume(rate), "comparison", "goes on");
}

api::RunMessage start_repair(MirrorVerifier& verifier, const api::RunRequest& request) {
  return about_run(verifier.repair(request.id), "repair", "has begun");
}

api::RunMessage cancel_run(MirrorVerifier& verifier, const api::MirrorRequest& /*request*/) {
  return about_run(verifier.cancel(), "comparison", "is being ended");
}

api::RunStatus show_run(const MirrorVerifier& verifier, const api::RunRequest& request) {
  api::RunStatus status;
  verifier.with_run(request.id, [&](const verify::Run& run) {
    status.run = {run_summary(run), repair_plan(run), {}};
    for (const verify::TableResult& table : run.tables) {
      status.run->tables.push_back({table.name, std::string(state_name(table)), table.note, table.scn,
                                    table.rows, table.missing, table.extra, table.changed, table.unlisted,
                                    rows_left(run, table), table.columns_left_out, table.schema_differences,
                                    table.schema_notes});
    }
  });
  return status;
}

api::RunList list_runs(const MirrorVerifier& verifier, const api::MirrorRequest& /*request*/) {
  api::RunList list;
  verifier.with_history([&](const verify::History& history) {
    for (const auto& [id, run] : history.runs()) list.runs.insert(list.runs.begin(), run_summary(run));
    std::set<std::uint64_t> unrepaired;
    for (const auto& [name, found] : history.troubled_tables()) {
      if (found.second->has_work_left()) unrepaired.insert(found.first);
    }
    list.unrepaired.assign(unrepaired.begin(), unrepaired.end());
  });
  return list;
}

api::DifferenceList list_differences(const MirrorVerifier& verifier, const api::RunRequest& request) {
  api::DifferenceList list;
  verifier.with_run(request.id, [&](const verify::Run& run) {
    for (const verify::NotedRow& row : run.noted_rows)
      list.differences.push_back({row.table, std::string(verify::to_string(row.kind)), row.label});
  });
  return list;
}

}  // namespace

void add_verify_operations(Server& server, api::Handlers& handlers) {
  const auto on_verifier = [&server](auto action) {
    return
        [&server, action](const auto& request) { return action(*server.verifier(request.mirror), request); };
  };
  handlers.add(api::verify_start, on_verifier(start_comparison));
  handlers.add(api::verify_repair, on_verifier(start_repair));
  handlers.add(api::verify_cancel, on_verifier(cancel_run));
  handlers.add(api::verify_status, on_verifier(show_run));
  handlers.add(api::verify_history, on_verifier(list_runs));
  handlers.add(api::verify_differences, on_verifier(list_differences));
}

}  // namespace redomirror::server
