// snapshot take, list, verify, load and prune, and reload: each calls the operation of the same name.
#include <fmt/format.h>

#include <filesystem>
#include <future>
#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/side.h"
#include "config/units.h"
#include "server/snapshot_operations.h"

namespace redomirror {
namespace {

struct SnapshotOptions {
  std::string config;
  std::string agent;
  std::string mirror;
  std::string name;
  std::vector<std::string> tables;
  bool dry_run = false;
  bool as_json = false;
  api::TakeRequest take;
  api::LoadRequest load;

  server::Config config_for_writing() const {
    server::Config read = read_server_config(config);
    refuse_root_in(read.state_dir);
    return read;
  }
};

int print_outcome(const std::string& message, bool good = true) {
  std::cout << message << '\n';
  return good ? 0 : 1;
}

int take_snapshot(const SnapshotOptions& options) {
  const server::Config config = read_server_config(options.config);
  const api::TakeRequest request{options.agent, options.take.plan, options.tables, options.take.engine};
  auto answer =
      std::async(std::launch::async, [&] { return call_server(config, api::snapshot_take, request); });
  while (answer.wait_for(std::chrono::seconds(5)) != std::future_status::ready) {
    for (const auto& [agent, progress] : call_server(config, api::snapshot_plans, {}).progress) {
      if (!progress.empty()) std::cerr << agent << ": " << progress << '\n';
    }
  }
  return print_outcome(answer.get().message);
}

std::string snapshot_line(const api::Snapshot& entry) {
  const std::string name = entry.agent + "  " + entry.name;
  if (!entry.scn) return name + "  " + entry.problem;
  const std::string scns = *entry.scn == *entry.newest_scn
                               ? fmt::format("SCN {}", *entry.scn)
                               : fmt::format("SCNs {} to {}", *entry.scn, *entry.newest_scn);
  const std::string& command = *entry.import_command;
  return fmt::format("{}  {}  {} tables  {}  {}  {}{}", name, scns, *entry.tables,
                     command.empty() ? fmt::format("{} rows", *entry.rows) : *entry.engine,
                     config::size_text(*entry.bytes), iso_time(monitor::wall_time(*entry.begun_ms)),
                     command.empty() ? "" : "\n    " + command);
}

int list_snapshots(const SnapshotOptions& options) {
  const api::SnapshotList list = server::list_snapshots(read_server_config(options.config), {options.agent});
  if (options.as_json) return print_outcome(config::json_text(config::write_json(list)));
  for (const api::Snapshot& entry : list.snapshots) std::cout << snapshot_line(entry) << '\n';
  if (list.snapshots.empty()) std::cout << "there is no snapshot\n";
  return 0;
}

int verify_snapshots(const SnapshotOptions& options) {
  const api::Checked checked =
      server::check_snapshots(options.config_for_writing(), {options.agent, options.name}, jobs::Job());
  return print_outcome(checked.message, checked.good);
}

int load_snapshot(const SnapshotOptions& options) {
  api::LoadRequest request = options.load;
  request.agent = options.agent;
  request.tables = options.tables;
  request.directory = std::filesystem::current_path();
  return print_outcome(server::load_stored(options.config_for_writing(), request, jobs::Job()).message);
}

int prune_snapshots(const SnapshotOptions& options) {
  return print_outcome(
      server::prune_stored(options.config_for_writing(), {options.agent, options.dry_run}).message);
}

}  // namespace

void add_snapshot_commands(Command& program) {
  const auto options = std::make_shared<SnapshotOptions>();
  Command snapshot =
      program.subcommand("snapshot", "Take, list, verify, load and prune dated copies of the source");
  const auto add = [&](const char* name, const char* help, int (*action)(const SnapshotOptions&)) {
    Command command = snapshot.subcommand(name, help);
    add_config_option(command, options->config);
    command.option("--agent", options->agent, "Which agent, if the server has several").placeholder("NAME");
    command.on_run([options, action] { return action(*options); });
    return command;
  };

  Command take = add("take", "Copy the source's tables into the store, as of one SCN", take_snapshot);
  take.option("--plan", options->take.plan, "Run this plan now").placeholder("NAME");
  take.option("--engine", options->take.engine, "What writes it").one_of({"native", "exp", "expdp"});
  add("list", "Show the stored snapshots", list_snapshots)
      .flag("--json", options->as_json, "Print one JSON object");
  add("verify", "Check every byte of a snapshot, or of all", verify_snapshots)
      .option("name", options->name, "The snapshot, or latest");
  Command load = add("load", "Load a snapshot into a target, in one transaction", load_snapshot);
  load.option("name", options->load.name.value, "The snapshot, or latest").required();
  load.option("--target", options->load.target.value, "Where to load it").placeholder("URL").required();
  load.option("--password-file", options->load.password_file, "Holds the target's password")
      .placeholder("FILE");
  load.flag("--replace", options->load.replace, "Empty the tables that have rows");
  Command prune = add("prune", "Remove the snapshots that retention no longer keeps", prune_snapshots);

  Command reload =
      program.subcommand("reload", "Load some of a mirror's tables again, while the others go on");
  add_config_option(reload, options->config);
  add_mirror_option(reload, options->mirror);
  reload.on_run([options] {
    const api::ReloadRequest request{options->mirror, options->tables, options->dry_run};
    return print_outcome(call_server(read_server_config(options->config), api::reload, request).message);
  });
  for (Command* command : {&take, &load, &reload})
    command->option("--table", options->tables, "OWNER.TABLE, with wildcards; may be repeated")
        .placeholder("PATTERN");
  for (Command* command : {&prune, &reload})
    command->flag("--dry-run", options->dry_run, "Only say what would be done");
}

}  // namespace redomirror
