// The operations that steer one mirror or feed.
#include <fmt/format.h>

#include "base/log.h"
#include "oracle/dictionary/table_choice.h"
#include "server/server.h"
#include "source/table_query.h"
#include "targets/sql/sql_target.h"

namespace redomirror::server {
namespace {

api::Message logged_answer(const std::string& message) {
  log_info(message);
  return {message};
}

mirror::Skip skip_of(const api::SkipRequest& request) {
  if (request.replacement && request.replacement->find_first_not_of(" \t\n") == std::string::npos)
    throw UsageError("", "the replacement holds no SQL", "to skip the DDL, leave --replace-with out");
  if (!request.xid) return {.replacement = request.replacement};
  if (request.replacement) {
    throw UsageError("", "--xid and --replace-with exclude each other",
                     "only the DDL that stopped a mirror can be replaced");
  }
  const std::optional<Xid> xid = parse_xid(*request.xid);
  if (!xid) {
    throw UsageError("", fmt::format("'{}' is not a transaction id", *request.xid),
                     "write it as `status` shows it, like 10.12.572");
  }
  return {.xid = xid};
}

api::DdlReplacementList list_replacements(const Server& server, const api::MirrorRequest& request) {
  const auto chosen = server.mirror(request.mirror);
  const mirror::View view = chosen->engine().summary();
  const std::optional<StoppedTransaction> stopped = view.transaction_at_fault();
  const mirror::Orders orders = mirror::load_orders(real_disk(), chosen->folder());
  api::DdlReplacementList list;
  for (const auto& [scn, sql] : orders.ddl_replacements) {
    const bool pending = scn > view.applied().complete.scn || (stopped && stopped->ddl_scn == scn);
    list.replacements.push_back({scn, sql, pending});
  }
  return list;
}

api::Message rejoin_feed(const Server& server, const api::RejoinRequest& request) {
  Feed& feed = server.feed(request.agent);
  feed.rejoin(request.force);
  return logged_answer(
      fmt::format("agent {}: its journal is set aside, and it may start a new stream", feed.name()));
}

api::Reloaded reload_tables(const Server& server, const api::ReloadRequest& request, const jobs::Job& job) {
  if (request.tables.empty()) throw UsageError("", "no table is named", "give --table OWNER.TABLE");
  dictionary::TableChoice choice(request.tables);
  const auto mirror = server.mirror(request.mirror);

  // The source is asked first, since the tables stop being mirrored until they can be read.
  const auto source = server.feed(mirror->config().agent).source(job.stop_token());
  std::vector<TablePtr> tables = source->describe(source->current_scn()).tables;
  std::erase_if(tables, [&](const TablePtr& table) { return !choice.takes(table->owner, table->name); });
  choice.require_all_matched("mirrored table", "see `redomirror status --tables`");
  std::vector<std::string> names;
  for (const TablePtr& table : tables) {
    source::require_readable(*table);
    names.push_back(table->qualified_name());
  }
  const mirror::State state = mirror->engine().summary().state;
  if (!request.dry_run) mirror->engine().ask(mirror::Reload{tables});
  if (state == mirror::State::stopped || state == mirror::State::paused) {
    return {names,
            fmt::format("mirror {}: {} {} be emptied and loaded again, but only once the mirror goes on",
                        mirror->config().name, fmt::join(names, ", "), request.dry_run ? "would" : "will")};
  }
  return {names,
          fmt::format("mirror {}: {} {} be emptied and loaded again, while the other tables go on",
                      mirror->config().name, fmt::join(names, ", "), request.dry_run ? "would" : "will")};
}

// From the target's own record.
api::ConflictList list_conflicts(const Server& server, const api::ConflictsRequest& request,
                                 const jobs::Job& job) {
  const auto target = make_target_of(mirror_config_named(*server.config(), request.mirror));
  const std::stop_callback interrupt(job.stop_token(), [&] { target->interrupt(); });
  api::ConflictList list;
  auto* sql_target = dynamic_cast<SqlTarget*>(target.get());
  if (sql_target == nullptr) return list;
  for (const RecordedException& noted : sql_target->newest_exceptions(request.count())) {
    list.conflicts.push_back({noted.recorded_at, noted.scn, noted.xid, noted.table, noted.problem,
                              noted.resolution, noted.row_key, noted.source_values, noted.target_values});
  }
  return list;
}

}  // namespace

void add_mirror_operations(Server& server, api::Handlers& handlers) {
  const auto commanding = [&server](auto command_of) {
    return [&server, command_of](const auto& request) {
      const auto chosen = server.mirror(request.mirror);
      return logged_answer(
          fmt::format("mirror {}: {}", chosen->config().name, chosen->engine().ask(command_of(request))));
    };
  };
  handlers.add(api::pause, commanding([](const api::MirrorRequest&) { return mirror::Pause(); }));
  handlers.add(api::resume, commanding([](const api::MirrorRequest&) { return mirror::Resume(); }));
  handlers.add(api::skip, commanding(skip_of));
  handlers.add(api::ddl_replacements, std::bind_front(list_replacements, std::ref(server)));
  handlers.add(api::ddl_withdraw, commanding([](const api::WithdrawRequest& request) {
                 return mirror::WithdrawReplacement{request.scn.value};
               }));
  handlers.add(api::rejoin, std::bind_front(rejoin_feed, std::ref(server)));
  handlers.add(api::reload, std::bind_front(reload_tables, std::ref(server)));
  handlers.add(api::conflicts, std::bind_front(list_conflicts, std::ref(server)));
}

}  // namespace redomirror::server
