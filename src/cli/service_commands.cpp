// agent and server: each runs until SIGTERM or SIGINT.
#include <algorithm>
#include <memory>

#include "agent/agent.h"
#include "base/cores.h"
#include "base/heap.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/side.h"
#include "console/host.h"

namespace redomirror {
namespace {

struct ServiceOptions {
  std::string config;
  bool verbose = false;
};

template <class Config, class MakeService>
void add_service_command(Command command, Config (*read_config)(const config::Section&),
                         MakeService make_service) {
  const auto options = std::make_shared<ServiceOptions>();
  add_config_option(command, options->config);
  command.flag("-v,--verbose", options->verbose, "Log details too");
  command.on_run([options, read_config, make_service] {
    const auto file = config::Section::load(options->config);
    const Config config = read_config(file);
    refuse_root_in(config.state_dir);
    share_arenas(std::max<std::size_t>(2, usable_cores()));
    keep_freed_memory(10);  // A little more than a journal or a Kafka producer queues.
    log_with_times();
    log_without_values();
    if (options->verbose) set_log_level(LogLevel::debug);
    return control::serve([&] { return make_service(file); }, config.state_dir);
  });
}

}  // namespace

void add_service_commands(Command& program) {
  add_service_command(program.subcommand("agent", "Read redo on the database host and send it to the server"),
                      agent::read_config, [](const config::Section& file) {
                        return std::make_unique<agent::Agent>(agent::read_config(file));
                      });
  add_service_command(
      program.subcommand("server", "Receive changes from agents and apply them to their targets"),
      server::read_config, [](const config::Section& file) { return std::make_unique<console::Host>(file); });
}

}  // namespace redomirror
