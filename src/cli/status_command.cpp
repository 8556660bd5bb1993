// status and doctor: both work whether or not the process runs.
#include <fmt/format.h>

#include <iostream>
#include <memory>

#include "agent/agent.h"
#include "cli/commands.h"
#include "cli/side.h"
#include "monitor/diagnosis.h"
#include "monitor/health.h"
#include "monitor/status_text.h"
#include "server/server.h"

namespace redomirror {
namespace {

struct StatusOptions {
  std::string config;
  bool json = false;
  bool tables = false;
  bool oldest_log = false;
  bool check = false;
};

// A backup script must never take silence for permission to delete.
int print_oldest_logs(const monitor::AgentStatus& agent) {
  if (agent.logs.empty()) {
    throw Error("agent " + agent.name, "it is not known yet which logs are needed",
                "delete none; ask again once the agent has read redo");
  }
  for (const monitor::LogStatus& log : agent.logs)
    std::cout << fmt::format("{} {}\n", log.thread, log.oldest_needed_sequence);
  return 0;
}

int show_agent_status(const StatusOptions& options, const monitor::AgentStatus& status) {
  if (options.oldest_log) return print_oldest_logs(status);
  std::cout << (options.json ? monitor::json_text(status_json(status), 2) + '\n' : status_text(status));
  return 0;
}

int show_server_status(const StatusOptions& options, const monitor::ServerStatus& status) {
  if (options.oldest_log)
    throw UsageError(options.config, "--oldest-log takes an agent's configuration",
                     "run it on the database host");
  std::cout << (options.json ? monitor::json_text(status_json(status), 2) + '\n'
                             : status_text(status, options.tables));
  return 0;
}

int run_status(const StatusOptions& options) {
  if (options.oldest_log && options.json)
    throw UsageError("", "--oldest-log and --json exclude each other", "the JSON has it under 'logs'");
  const auto file = config::Section::load(options.config);
  if (configures_server(file))
    return show_server_status(options, server::ask_status(server::read_config(file)));
  return show_agent_status(options, agent::ask_status(agent::read_config(file)));
}

template <class Status>
void print_diagnosis(const StatusOptions& options, const Status& status) {
  std::cout << (options.json ? monitor::json_text(config::write_json(diagnosis_of(status)), 2) + '\n'
                             : monitor::diagnosis_text(status));
}

int run_doctor(const StatusOptions& options) {
  const auto file = config::Section::load(options.config);
  bool needs_attention = false;
  if (configures_server(file)) {
    const monitor::ServerStatus status = server::ask_status(server::read_config(file));
    print_diagnosis(options, status);
    needs_attention = !healthy(status);
    for (const monitor::MirrorStatus& mirror : status.mirrors)
      needs_attention |= monitor::needs_attention(mirror.diagnosis.findings);
  } else {
    const monitor::AgentStatus status = agent::ask_status(agent::read_config(file));
    print_diagnosis(options, status);
    needs_attention = monitor::needs_attention(status.findings);
  }
  return options.check && needs_attention ? 1 : 0;
}

}  // namespace

void add_status_command(Command& program) {
  const auto options = std::make_shared<StatusOptions>();
  Command command =
      program.subcommand("status", "Show how far an agent or a server has come, running or not");
  add_config_option(command, options->config);
  command.flag("--json", options->json, "Print one JSON object");
  command.flag("--tables", options->tables, "List every table with its counts");
  command.flag("--oldest-log", options->oldest_log,
               "Print 'THREAD SEQUENCE' of the oldest log that the agent still needs");
  command.on_run([options] { return run_status(*options); });
}

void add_doctor_command(Command& program) {
  const auto options = std::make_shared<StatusOptions>();
  Command command = program.subcommand("doctor", "Say why a mirror lags or has stopped, and how to fix it");
  add_config_option(command, options->config);
  command.flag("--json", options->json, "Print one JSON object");
  command.flag("--check", options->check, "Exit with status 1 if anything needs attention");
  command.on_run([options] { return run_doctor(*options); });
}

}  // namespace redomirror
