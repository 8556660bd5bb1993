#include "server/restore_job.h"

#include <fmt/format.h>

#include <set>

#include "apply/rules/table_shape.h"
#include "base/log.h"
#include "config/times.h"
#include "history/search.h"
#include "restore/rebuild.h"
#include "server/history_operations.h"
#include "server/mirror_settings.h"
#include "server/server.h"

namespace redomirror::server {
namespace {

std::string restore_text(const restore::Plan& plan) {
  return fmt::format("{} table{} as of SCN {}, from {}", plan.tables.size(),
                     plan.tables.size() == 1 ? "" : "s", plan.point,
                     plan.base.snapshot.empty() ? fmt::format("empty tables at SCN {}", plan.base.from_scn)
                                                : "snapshot " + plan.base.snapshot);
}

void drop_left_out(restore::Plan& plan, const ApplyOptions& options) {
  if (!options.has_row_rules() || plan.tables.empty()) return;
  const auto values = std::make_shared<const ValueContext>();
  std::erase_if(plan.tables, [&](const auto& table) {
    FormerNames former = former_names_of(table.first, "", options);
    for (const TablePtr& earlier : table.second.names) former.note_table(earlier->qualified_name());
    return is_left_out(*shape_table(table.second.names.back(), former, options, values));
  });
  if (plan.tables.empty()) {
    throw UsageError("", "the mirror's rules leave out every table that was asked for",
                     "restore from a mirror of this agent that has them, with --mirror");
  }
}

api::Restored run_restore(const Server& server, const api::RestoreRequest& request, jobs::Job& job) {
  const auto config = server.config();
  RestoreJob work(*config, request);
  job.describe(work.mirror_name(), work.target_description());
  const std::stop_callback interrupt(job.stop_token(), [&] { work.interrupt(); });
  try {
    api::Restored restored = work.run([&](const std::string& progress) { job.report(progress); });
    log_info(fmt::format("mirror {}: {}", work.mirror_name(), restored.message));
    return restored;
  } catch (const Error&) {
    if (!job.is_cancelled()) throw;
    throw Error("", "the restore was cancelled",
                "its target may be unfinished; empty it before the next try");
  }
}

api::RestoreWindow describe_window(Server& server, const api::MirrorRequest& request) {
  const std::string name = mirror_config_named(*server.config(), request.mirror).name;
  api::RestoreWindow window{status_named(server.status().mirrors, name).restore, {}};
  for (const jobs::JobStatus& job : server.jobs().running()) {
    if (job.operation == api::restore.name && job.subject == name)
      window.running.push_back({job.id, job.target, job.progress});
  }
  return window;
}

api::Message cancel_restore(Server& server, const api::CancelRequest& request) {
  for (const jobs::JobStatus& job : server.jobs().running()) {
    if (job.operation != api::restore.name || job.id != request.id.value) continue;
    server.jobs().cancel(job.id);
    return {fmt::format("the restore into {} is being ended", job.target)};
  }
  throw UsageError("", "no such restore is under way", "the operation restore.window lists them");
}

}  // namespace

void add_restore_operations(Server& server, api::Handlers& handlers) {
  handlers.add(api::restore, std::bind_front(run_restore, std::ref(server)));
  handlers.add(api::restore_window, std::bind_front(describe_window, std::ref(server)));
  handlers.add(api::restore_cancel, std::bind_front(cancel_restore, std::ref(server)));
}

restore::MirrorStart start_of(const Config& config, const MirrorConfig& mirror) {
  return {folder_of(config, mirror), mirror.baseline, mirror.start_scn != 0};
}

RestoreJob::RestoreJob(const Config& config, const api::RestoreRequest& request)
    : config_(config),
      mirror_(mirror_config_named(config, request.mirror)),
      request_{.feed_folder = config.state_dir / "agents" / mirror_.agent,
               .store = store_of(config, mirror_.agent),
               .mirror = start_of(config, mirror_),
               .tables = request.tables,
               .exclude = request.exclude,
               .snapshot = store_of(config, mirror_.agent).name_for(request.snapshot)},
      dry_run_(request.dry_run),
      adds_(request.add),
      before_xid_(request.before_xid) {
  if (std::ranges::count(
          std::array{request.to_scn.has_value(), !request.to_time.empty(), !before_xid_.empty()}, true) != 1)
    throw UsageError("", "a restore needs one point", "give either --to-scn or --to-time, or --before-xid");
  if (request.to_scn) {
    request_.scn = *request.to_scn;
  } else if (before_xid_.empty()) {
    const config::ReadTime read = config::parse_time(request.to_time, real_clock().wall());
    request_.time = read.time;
    time_reading_ = read.reading;
  }
  into_.target = request.target;
  if (into_.target.empty() && dry_run_) return;
  if (into_.target.empty()) throw UsageError("", "a restore needs a target", "give --target URL");
  into_.password_file = request.password_file;
  into_.target_options.base_directory =
      request.directory.empty() ? config.file.parent_path() : Path(request.directory);
  // Each restore has its own position and ledger there.
  if (adds_)
    into_.target_options.position_name =
        fmt::format("restore-{}", real_clock().wall().time_since_epoch().count());
  target_ = make_target_of(into_);
  if (target_->row_store() == nullptr)
    throw UsageError(target_->description(), "it holds no tables", "restore into a database");
}

api::Restored RestoreJob::run(const std::function<void(const std::string&)>& on_progress) {
  if (!real_disk().exists(config_.state_dir))
    throw Error(config_.state_dir, "there is no such state folder", "run this on the host of the server");
  request_.on_progress = on_progress;
  if (!before_xid_.empty()) {
    const history::IndexedJournal journal(journal_of(config_, mirror_, on_progress));
    request_.scn = history::commit_scn_of(journal, before_xid_) - 1;
  }
  restore::Plan plan = make_plan(request_);
  const ApplyOptions options = with_saved_settings(mirror_, request_.mirror.folder).apply;
  drop_left_out(plan, options);
  std::set<std::string> names;
  for (const auto& [object, table] : plan.tables) names.insert(table.names.back()->qualified_name());
  restore::Outcome outcome;
  std::string message = "would restore " + restore_text(plan);
  if (!dry_run_) {
    outcome = rebuild(plan, *target_, {options, mirror_.transaction_memory, on_progress, adds_});
    message = fmt::format("restored {}, into {}: {} rows loaded, {} transactions applied", restore_text(plan),
                          target_->description(), outcome.rows_loaded, outcome.transactions);
    if (outcome.conflicts > 0)
      message += fmt::format("; {} conflicts followed on_conflict, so the copy may differ from the source",
                             outcome.conflicts);
  }
  if (!time_reading_.empty()) message += "; " + time_reading_;
  return {plan.point,          plan.base.snapshot,   plan.base.from_scn, {names.begin(), names.end()},
          outcome.rows_loaded, outcome.transactions, outcome.conflicts,  message};
}

void RestoreJob::interrupt() {
  if (target_) target_->interrupt();
}

}  // namespace redomirror::server
