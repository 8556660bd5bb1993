#include "cli/server_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "apply/rules/rule_checks.h"
#include "cli/side.h"
#include "monitor/alarms.h"
#include "monitor/health.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/dictionary/table_choice.h"
#include "server/mirror_settings.h"
#include "server/server.h"
#include "targets/schema_report.h"
#include "targets/target_factory.h"

namespace redomirror {
namespace {

std::string check_login(const server::MirrorConfig& mirror) {
  reach_target(mirror.target, server::login_options_of(mirror));
  return server::make_target_of(mirror)->description() + " accepts the login";
}

void throw_alarm(const monitor::MirrorStatus& status) {
  for (const monitor::Alarm& alarm : status.alarms) {
    if (alarm.kind != monitor::alarm_kind::setting_unused)
      throw Error(alarm.where, alarm.problem, alarm.remedy);
  }
}

void require_matches(const std::string& setting, const std::vector<std::string>& patterns,
                     const std::vector<monitor::TableStatus>& tables) {
  dictionary::TableChoice choice(patterns);
  for (const monitor::TableStatus& table : tables) choice.takes(table.owner, table.name);
  choice.require_all_matched("mirrored table", "correct " + setting);
}

// Beside a mirror that is running, only the login is tried, and the mirror is asked for the rest.
std::string check_target(const Checklist& list, const server::MirrorConfig& mirror,
                         const monitor::MirrorStatus& status, bool running) {
  if (running && status.state == "paused") {
    throw_alarm(status);
    list.warn("mirror " + mirror.name +
              " is paused, so its target falls behind; `redomirror resume` ends that");
  } else if (running) {
    for (const monitor::Finding& finding : status.diagnosis.findings) {
      if (finding.cause == "lock") throw Error("", finding.summary, finding.remedy);
    }
    std::string login = check_login(mirror);
    throw_alarm(status);
    if (server::make_target_of(mirror)->description() == status.target)
      return login + ", and is in use by the running server";
    list.warn(fmt::format("the running server still writes to {}; restart it to change that", status.target));
    return login;
  }
  const auto target = server::make_target_of(mirror);
  const TargetState state = target->connect();
  for (const LedgerEntry& entry : state.tables) {
    if (entry.state == LedgerEntry::State::lacking || entry.state == LedgerEntry::State::out_of_step)
      list.warn(fmt::format("table {} needs a reload: {}", entry.qualified_name(), entry.reason));
  }
  return fmt::format(
      "{} answers, and {}", target->description(),
      state.applied ? fmt::format("stands at SCN {}", state.applied->position.scn) : "has no position yet");
}

std::string check_settings(const Checklist& list, const server::Config& config,
                           const server::MirrorConfig& mirror, std::vector<monitor::TableStatus> tables,
                           const std::string& dictionary) {
  const auto in_file = server::settings_of(mirror);
  const auto in_effect =
      server::settings_of(server::with_saved_settings(mirror, server::folder_of(config, mirror)));
  for (const auto& item : in_effect.items()) {
    if (item.value() != in_file.at(item.key()))
      list.warn(fmt::format("the console has set {} to {}, which overrides the file", item.key(),
                            item.value().dump()));
  }
  if (!dictionary.empty()) {
    const std::unique_ptr<Catalog> catalog = Catalog::load(dictionary, {});
    for (const TablePtr& table : catalog->mirrored_tables()) tables.push_back({table->owner, table->name});
    named_tables(catalog->mirrored_tables(), {}, catalog->database(), mirror.apply);  // It tries key_columns.
  }
  if (const std::optional<Error> unused = server::unused_settings_of(mirror, tables)) throw Error(*unused);
  if (tables.empty()) return "no table is known yet; give --dictionary to test the names in them";
  require_matches("tables in [mirror.verify]", mirror.verify.tables, tables);
  for (const server::PlanConfig& plan : config.plans) {
    if (plan.agent == mirror.agent) require_matches("tables in the plan " + plan.name, plan.tables, tables);
  }
  return "no owner, rule or plan misses its tables";
}

std::string check_rules(const ApplyOptions& options, const std::string& dictionary) {
  std::vector<std::string> lines;
  for (const TableRule& rule : options.tables) {
    if (const auto said = rule.rows.lines(); !said.empty())
      lines.push_back(fmt::format("{} {}", rule.pattern, fmt::join(said, ", ")));
  }
  if (dictionary.empty())
    return fmt::format("{}; give --dictionary to test them and the logging that they need",
                       fmt::join(lines, "; "));
  const std::unique_ptr<Catalog> catalog = Catalog::load(dictionary, {});
  const auto values = std::make_shared<const ValueContext>(catalog->database());
  require_hiding_rules_met(catalog->mirrored_tables(), options);
  std::vector<std::string> unlogged;
  std::map<std::array<std::string, 3>, std::string> holders;
  for (const TablePtr& table : catalog->mirrored_tables()) {
    const TablePtr shaped = shape_table(table, former_names_of(table->object, "", options), options, values);
    require_rules_fit(*shaped);
    const TargetName place = target_name_of(table->owner, table->name, options);
    if (!is_left_out(*shaped)) {
      const auto [holder, is_new] =
          holders.try_emplace({place.owner, place.name, share_of(*shaped)}, table->qualified_name());
      if (!is_new) {
        throw UsageError("table " + table->qualified_name(),
                         fmt::format("in {}.{} its rows could not be told from those of {}", place.owner,
                                     place.name, holder->second),
                         "give it another target_table, or a value of its own in source_column");
      }
    }
    if (lacks_logging(*shaped)) unlogged.push_back(table->qualified_name() + ": " + logging_problem(*shaped));
  }
  if (!unlogged.empty())
    throw Error("", fmt::format("{}", fmt::join(unlogged, "\n")), "run that on the source");
  return fmt::format("{}", fmt::join(lines, "; "));
}

// The agent may be started later, and its own check tries the link.
void check_alarms(Checklist& list, monitor::FeedStatus feed) {
  if (feed.reported) std::ranges::copy(feed.reported->alarms, std::back_inserter(feed.alarms));
  for (const monitor::Alarm& alarm : feed.alarms) {
    if (alarm.kind == monitor::alarm_kind::link_down) continue;
    list.check("agent " + feed.name,
               [&]() -> std::string { throw Error(alarm.where, alarm.problem, alarm.remedy); });
  }
}

void check_as_its_kind(Checklist& list, const server::MirrorConfig& mirror, const std::string& dictionary) {
  const auto tables = [&]() -> std::optional<std::vector<MirrorTable>> {
    if (dictionary.empty()) return std::nullopt;
    const std::unique_ptr<Catalog> catalog = Catalog::load(dictionary, {});
    return named_tables(catalog->mirrored_tables(), {}, catalog->database(), mirror.apply);
  };
  const TargetKind kind = kind_of_target(mirror.target);
  if (kind.check == nullptr) return;
  kind.check(*server::make_target_of(mirror),
             {mirror.name, [&](const auto& subject, const auto& test) { return list.check(subject, test); },
              [&](const std::string& text) { list.warn(text); }, tables, mirror.apply.ddl});
}

}  // namespace

void check_server(Checklist& list, const server::Config& config, const std::string& dictionary) {
  refuse_root_in(config.state_dir);
  monitor::ServerStatus status;
  list.check("state folder", [&] {
    status = server::ask_status(config);
    std::uint64_t still_to_fill = 0;
    for (const monitor::FeedStatus& feed : status.agents) still_to_fill += room_in(feed.journal);
    return check_state_dir(list, config.state_dir, still_to_fill);
  });
  list.check("link", [&] {
    if (status.process.running)
      return fmt::format("the server is running, as process {}", status.process.pid);
    const link::ServerLink trial(config.listen, config.tls);
    return to_string(config.listen) + " is free to listen on";
  });
  for (const server::FeedConfig& feed : config.feeds) {
    config::Secrets secrets;
    list.check("secret of " + feed.name, [&] { return check_secret(list, feed.secret_file, secrets); });
    if (status.process.running) check_alarms(list, server::status_named(status.agents, feed.name));
  }
  for (const server::MirrorConfig& mirror : config.mirrors) {
    const monitor::MirrorStatus known = server::status_named(status.mirrors, mirror.name);
    list.check("settings of " + mirror.name,
               [&] { return check_settings(list, config, mirror, known.tables, dictionary); });
    if (mirror.apply.has_row_rules()) {
      list.check("rules of " + mirror.name, [&] {
        return check_rules(server::with_saved_settings(mirror, server::folder_of(config, mirror)).apply,
                           dictionary);
      });
    }
    const bool answers = list.check("target of " + mirror.name, [&] {
      return check_target(list, mirror, known, status.process.running && !known.name.empty());
    });
    if (answers && status.process.running && !known.name.empty() && known.state != "promoted") {
      for (const monitor::Finding& finding : monitor::table_findings(known))
        list.check("tables of " + mirror.name,
                   [&]() -> std::string { throw Error("", finding.summary, finding.remedy); });
    }
    // A second refused login would bring the account nearer to being locked.
    if (answers) check_as_its_kind(list, mirror, dictionary);
  }
  for (const server::PlanConfig& plan : config.plans) {
    if (!plan.schedule.start_after(real_clock().wall()))
      list.warn("the plan " + plan.name + " will not start again, because its end_date has passed");
    if (plan.load_into)
      list.check("target of plan " + plan.name, [&] { return check_login(*plan.load_into); });
  }
}

}  // namespace redomirror
