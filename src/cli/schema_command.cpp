// schema: a script of what a mirror's target gets, in which all that it lacks is a comment.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/side.h"
#include "server/failover_operations.h"

namespace redomirror {
namespace {

struct SchemaArguments {
  std::string config;
  std::string mirror;
  bool only_lacks = false;
  bool as_json = false;
};

// No line break in a name or a text may end the comment.
std::string sql_comment(std::string_view text) {
  std::string comment = "-- ";
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) == "\r\n") continue;
    comment += text[at] == '\n' || text[at] == '\r' ? "\n-- " : std::string(1, text[at]);
  }
  return comment + '\n';
}

std::string schema_script(const api::SchemaReport& report, bool only_lacks) {
  std::string script = sql_comment(report.message);
  for (const api::SchemaItem& item : report.items) {
    const bool is_made = item.state == "present" || item.state == "missing" || item.state == "at_promotion";
    if (only_lacks || !is_made || item.statement.empty()) continue;
    if (item.kind == "table") script += '\n';
    script += item.statement + (item.state == "at_promotion" ? "; -- at promotion\n" : ";\n");
  }
  for (const api::SchemaItem& item : report.items) {
    if (item.state == "present" || (item.state == "at_promotion" && item.reason.empty())) continue;
    script += '\n' + sql_comment(fmt::format("{}{}: {}{}{}", item.state,
                                             item.is_obstacle ? ", and an obstacle to promotion" : "",
                                             item.title, item.reason.empty() ? "" : ": ", item.reason));
    if (!item.source_text.empty()) script += sql_comment(item.source_text);
  }
  return script;
}

int show_schema(const SchemaArguments& arguments) {
  const server::Config config = read_server_config(arguments.config);
  const api::MirrorRequest request{server::mirror_config_named(config, arguments.mirror).name};
  const auto alone = [&] { return config::write_json(server::schema_without_server(config, request)); };
  const auto report = config::read_json<api::SchemaReport>(
      control::call_or_work_alone(config.state_dir, api::schema.name, params_of(request), alone), "answer");
  if (arguments.as_json) {
    print_json(report);
  } else {
    std::cout << schema_script(report, arguments.only_lacks);
  }
  return std::ranges::any_of(report.items, &api::SchemaItem::is_obstacle) ? 1 : 0;
}

}  // namespace

void add_schema_command(Command& program) {
  const auto arguments = std::make_shared<SchemaArguments>();
  Command command =
      program.subcommand("schema", "Print the DDL that a mirror's target gets, and what it lacks");
  add_config_option(command, arguments->config);
  add_mirror_option(command, arguments->mirror);
  command.flag("--lacks", arguments->only_lacks, "Leave out the DDL");
  command.flag("--json", arguments->as_json, "Print one JSON object");
  command.footer(
      "The exit status is 1 if the target lacks something that changes what an INSERT stores or accepts.");
  command.on_run([arguments] { return show_schema(*arguments); });
}

}  // namespace redomirror
