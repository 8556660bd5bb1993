#include "server/operations.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "monitor/status_json.h"
#include "server/server.h"

namespace redomirror::server {
namespace {

using nlohmann::json;

json logged_answer(const std::string& message) {
  log_info(message);
  return {{"message", message}};
}

std::string pause_mirror(Mirror& mirror, const json& /*params*/) {
  mirror.while_halted([](Orders& orders) { orders.paused = true; });
  return fmt::format("paused at SCN {}; its journal goes on filling", mirror.status().applied.scn);
}

std::string resume_mirror(Mirror& mirror, const json& /*params*/) {
  mirror.while_halted([](Orders& orders) { orders.paused = false; });
  return "resumed; `redomirror status` shows how it fares";
}

std::string skip_transaction(Mirror& mirror, const std::string& text) {
  const auto xid = parse_xid(text);
  if (!xid)
    throw UsageError("", fmt::format("'{}' is not a transaction id", text),
                     "write it as `status` shows it, like 10.12.572");
  mirror.while_halted([&](Orders& orders) { orders.skipped_transactions.try_emplace(*xid, false); });
  return fmt::format("transaction {} will be skipped", text);
}

std::string skip_ddl(Mirror& mirror, const monitor::MirrorStatus& status, const std::string& replacement) {
  const Scn scn = status.current_transaction.value().failed_ddl_scn;
  mirror.while_halted([&](Orders& orders) {
    orders.ddl_replacements[scn] = replacement;
    for (const monitor::TableStatus& table : status.tables) {
      if (table.state != "changing" || !replacement.empty()) continue;
      orders.diverged_tables.try_emplace(table.owner + '.' + table.name,
                                         fmt::format("the DDL at SCN {} was skipped", scn));
    }
  });
  return fmt::format("the DDL at SCN {} will be {}", scn, replacement.empty() ? "skipped" : "replaced");
}

std::string skip_in_mirror(Mirror& mirror, const json& params) {
  const std::string place = "mirror " + mirror.config().name;
  const std::string replacement = params.value("replacement", "");
  const bool replacing = params.contains("replacement");
  if (replacing && replacement.find_first_not_of(" \t\n") == std::string::npos) {
    throw UsageError(place, "the replacement holds no SQL", "to pass over the DDL, leave --replace-with out");
  }
  if (params.contains("xid")) {
    if (replacing)
      throw UsageError(place, "--xid and --replace-with exclude each other",
                       "only the DDL that stopped a mirror can be replaced");
    return skip_transaction(mirror, params.at("xid").get<std::string>());
  }
  const monitor::MirrorStatus status = mirror.status();
  if (status.state != "stopped" || !status.current_transaction) {
    throw Error(place, "it has not stopped on a transaction, so there is nothing to skip",
                "see `redomirror status`; to skip a transaction that it has yet to apply, give --xid");
  }
  if (status.current_transaction->failed_ddl_scn != 0) return skip_ddl(mirror, status, replacement);
  if (replacing)
    throw Error(place, "it has not stopped on a DDL", "leave --replace-with out to skip the transaction");
  return skip_transaction(mirror, status.current_transaction->xid);
}

json rejoin_feed(Server& server, const json& params) {
  Feed& feed = server.feed(params.value("agent", ""));
  feed.rejoin(params.value("force", false));
  return logged_answer(
      fmt::format("agent {}: its journal is discarded, and it may start a new stream", feed.name()));
}

}  // namespace

void add_operations(Server& server, control::Operations& operations) {
  using control::Access;
  const auto on_mirror = [&server](std::string (*action)(Mirror&, const json&)) {
    return [&server, action](const json& params) {
      std::string message;
      server.with_mirror(params.value("mirror", ""), [&](Mirror& mirror) {
        message = fmt::format("mirror {}: {}", mirror.config().name, action(mirror, params));
      });
      return logged_answer(message);
    };
  };
  operations.add({"status", Access::reads, "The status of the server, its agents and its mirrors",
                  [&server](const json&) { return status_json(server.status()); }});
  operations.add(
      {"pause", Access::changes, "Hold `mirror` between two transactions", on_mirror(pause_mirror)});
  operations.add({"resume", Access::changes, "Let `mirror` go on, or try again what stopped it",
                  on_mirror(resume_mirror)});
  operations.add({"skip", Access::changes,
                  "Pass over `xid` or what stopped `mirror`, or run `replacement` instead of a failed DDL",
                  on_mirror(skip_in_mirror)});
  operations.add({"rejoin", Access::changes,
                  "Discard the journal of `agent`, with `force` even unapplied, and take a new stream",
                  [&server](const json& params) { return rejoin_feed(server, params); }});
}

}  // namespace redomirror::server
