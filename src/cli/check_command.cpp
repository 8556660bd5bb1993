#include <memory>

#include "cli/agent_checks.h"
#include "cli/commands.h"
#include "cli/server_checks.h"
#include "cli/side.h"

namespace redomirror {
namespace {

int run_check(const std::string& path, const std::string& dictionary) {
  const auto file = config::Section::load(path);
  Checklist list;
  if (configures_server(file)) {
    check_server(list, server::read_config(file), dictionary);
  } else if (!dictionary.empty()) {
    throw UsageError("--dictionary", "it is for a server's configuration",
                     "an agent checks source.dictionary");
  } else {
    check_agent(list, agent::read_config(file));
  }
  return list.conclude();
}

}  // namespace

void add_check_command(Command& program) {
  const auto path = std::make_shared<std::string>();
  Command command = program.subcommand("check", "Test a configuration, its paths, the link and the targets");
  add_config_option(command, *path);
  const auto dictionary = std::make_shared<std::string>();
  command
      .option("--dictionary", *dictionary,
              "The source's, to find tables that the target cannot hold, or that log too little")
      .placeholder("FILE");
  command.on_run([path, dictionary] { return run_check(*path, *dictionary); });
}

}  // namespace redomirror
