#include <fmt/format.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <memory>

#include "cli/agent_setup.h"
#include "cli/commands.h"
#include "cli/side.h"
#include "console/accounts.h"
#include "console/invitations.h"
#include "console/secrets.h"
#include "control/link_settings.h"
#include "server/default_schedules.h"
#include "sql/database_url.h"

namespace redomirror {
namespace {

constexpr int usual_console_port = 7421;

struct InitOptions {
  std::string folder = ".";
  AgentSetup agent;
  std::string listen;
  std::string target;
  std::string target_password_file;
  std::string target_password;
  std::string admin_password_file;
  Questions questions;

  bool target_needs_password() const { return target.starts_with("oracle:") && !holds_password(target); }
};

bool is_loopback(const link::Address& address) {
  return !server::ConsoleConfig{.listen = address}.is_beyond_loopback();
}

// Debian's /etc/hosts gives the host's own name a loopback address, which no other host could reach.
bool is_own_name_on_loopback(const std::string& host) {
  std::array<char, NI_MAXHOST> text{};
  ::gethostname(text.data(), text.size() - 1);
  const auto first_label = [](const std::string& name) { return name.substr(0, name.find('.')); };
  if (::strcasecmp(first_label(host).c_str(), first_label(text.data()).c_str()) != 0) return false;
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  ::getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  ::freeaddrinfo(found);
  return is_loopback({text.data()});
}

// The server listens on the very address that the agent is given, unless that cannot be what is meant.
std::string listen_address(const InitOptions& options) {
  link::Address address = control::address_from(options.agent.server);
  if (!options.listen.empty()) {
    return options.questions.settle("--listen", options.listen, "", "", [&](const std::string& typed) {
      return to_string(control::address_from(typed, address.port));
    });
  }
  if (!is_loopback(address) && is_own_name_on_loopback(address.host)) address.host = "0.0.0.0";
  return to_string(address);
}

void settle_target(InitOptions& options) {
  const Questions& questions = options.questions;
  std::string& target = options.target;
  target = questions.settle("--target", target, "Target, like postgresql://mirror@localhost/orders",
                            "sqlite:" + options.agent.state_path("mirror.db"), [&](const std::string& typed) {
                              std::string url = standard_url(typed);
                              make_target(questions.can_ask() ? with_user(url, "mirror") : url);
                              return url;
                            });
  if (questions.can_ask() && lacks_user(target)) {
    target = questions.settle("--target", "", "The mirror's user on the target", "mirror",
                              [&](const std::string& user) { return with_user(target, user); });
  }
  if (!options.target_password_file.empty() || (!target.starts_with("sqlite:") && !holds_password(target)))
    options.target_password = questions.password(options.target_password_file, "Password on the target");
}

void settle_init(InitOptions& options) {
  const Questions& questions = options.questions;
  AgentSetup& agent = options.agent;
  agent.name =
      questions.settle("--name", agent.name, "Name of the mirror", "orders", [](const std::string& name) {
        config::require_valid_name(name);
        return name;
      });
  agent.server = questions.settle("--server", agent.server, "This host, as the database host reaches it",
                                  "127.0.0.1:7420", [](const std::string& typed) {
                                    const link::Address address = control::address_from(typed);
                                    if (address.port == 0)
                                      throw UsageError("", "an agent cannot connect to port 0",
                                                       "leave the port out, for 7420");
                                    return to_string(address);
                                  });
  options.listen = listen_address(options);
  agent.settle_source(questions);
  // For another host, `join` asks there, so that this one never learns it.
  if (is_loopback(control::address_from(agent.server)) || !agent.password_file.empty())
    agent.settle_password(questions);
  settle_target(options);
}

std::string server_file_text(const InitOptions& options, const DefaultSchedules& schedules) {
  return fmt::format(
      R"(# For the mirror host. Relative paths start at this file's folder.
state_dir = {}

[link]
listen = {}

[console]
listen = "127.0.0.1:{}"

[[mirror]]
name = {}
secret_file = "secret"
target = {}
{}password_file = "target-password"
baseline = {}  # Whether to copy the existing rows first; the agent needs source.url for that.
{}{})",
      config::toml_string(options.agent.state_path("server-state")), config::toml_string(options.listen),
      control::address_from(options.listen).port == usual_console_port ? usual_console_port + 1
                                                                       : usual_console_port,
      config::toml_string(options.agent.name), config::toml_string(options.target),
      options.target_needs_password() || !options.target_password.empty() ? "" : "# ",
      !options.agent.source.empty(), schedules.mirror_keys, schedules.sections + schedules.plan);
}

void add_first_admin(const InitOptions& options, const Path& state_dir) {
  const console::Accounts accounts(state_dir, real_clock());
  if ((options.admin_password_file.empty() && !options.questions.can_ask()) || accounts.has_user("admin"))
    return;
  refuse_root_in(state_dir);
  for (;;) {
    const std::string password = options.questions.password(
        options.admin_password_file, "New password for the console's user admin (Enter for no user)");
    if (password.empty() && options.admin_password_file.empty()) return;
    try {
      return accounts.add_user("admin", console::Role::admin, password);
    } catch (const UsageError& error) {
      if (!options.admin_password_file.empty()) throw;
      std::cerr << error.what() << '\n';
    }
  }
}

// The files may be written for another host, or for another user, whose state folder is not ours to make.
std::string join_steps(const InitOptions& options, const server::Config& server) {
  const AgentSetup& agent = options.agent;
  try {
    refuse_root_in(server.state_dir);
    const std::string source = holds_password(agent.source) ? "" : agent.source;
    return join_instructions(
        console::invite_agent(server, {agent.name, agent.server, source, agent.schemas}));
  } catch (const Error& error) {
    return fmt::format(
        "No token could be made ({}: {}).\nOnce the server runs, `redomirror invite` prints one.\n",
        error.where(), error.problem());
  }
}

std::string next_steps(const InitOptions& options, const server::Config& server, const Path& folder) {
  const std::string file = (folder / "server.toml").string();
  std::string steps;
  if (options.target_needs_password() && options.target_password.empty())
    steps += fmt::format("Put the target's password into {}.\n", (folder / "target-password").string());
  steps += fmt::format("Start the server, which listens on {}:\n  {}\n", options.listen,
                       start_command("server", file));
  if (is_loopback(server.listen)) {
    if (options.agent.needs_password() && options.agent.password.empty())
      steps += fmt::format("Put the source's password into {}.\n", (folder / source_password_name).string());
    if (!options.agent.source.empty())
      steps += fmt::format("Have the DBA read and run {}.\n", (folder / setup_script_name).string());
    const Path agent_file = folder / "agent.toml";
    steps += fmt::format("Then check the agent, and start it:\n  redomirror check --config {}\n  {}\n",
                         agent_file.string(), start_command("agent", agent_file));
    steps += "\nInstead of that agent, you can set one up in another folder. ";
  }
  return steps + join_steps(options, server);
}

int run_init(InitOptions options) {
  const Path folder = options.folder;
  refuse_root_in(folder);
  for (const char* name : {"agent.toml", "server.toml", "secret"}) {
    if (real_disk().exists(folder / name))
      throw UsageError(folder / name, "it exists already, so nothing was written",
                       "name another folder, or remove the file");
  }
  settle_init(options);
  const AgentSetup& setup = options.agent;
  const DefaultSchedules schedules = default_schedules(!setup.source.empty(), options.target);
  std::map<std::string, std::string> files{{"agent.toml", setup.file_text()},
                                           {"server.toml", server_file_text(options, schedules)},
                                           {"secret", console::random_secret() + '\n'}};
  const auto draft = [&](const char* name) { return config::Section::parse(files.at(name), folder / name); };
  const agent::Config agent = agent::read_config(draft("agent.toml"));
  const server::Config server = server::read_config(draft("server.toml"));
  if (!setup.password.empty()) files[source_password_name] = setup.password + '\n';
  if (!options.target_password.empty()) files["target-password"] = options.target_password + '\n';
  if (!setup.source.empty() && is_loopback(server.listen))
    files[setup_script_name] =
        setup_script(setup.setup_facts(options.target.substr(0, options.target.find(':'))));
  add_first_admin(options, server.state_dir);

  real_disk().create_directories(folder);
  if (setup.archive_dirs.empty() && setup.source.empty())
    real_disk().create_directories(agent.source.archive_dirs.front());
  std::vector<std::string> names;
  for (const auto& [name, text] : files) write_setup_file(folder / names.emplace_back(name), text);
  std::cout << fmt::format("Wrote {} in {}.\n\n{}\n{}", fmt::join(names, ", "),
                           folder == "." ? "this folder" : folder.string(), schedules.summary,
                           next_steps(options, server, folder));
  return 0;
}

}  // namespace

void add_init_command(Command& program) {
  const auto options = std::make_shared<InitOptions>();
  AgentSetup& agent = options->agent;
  Command command = program.subcommand(
      "init", "Set up a server with one mirror, and print the token for the database host");
  command.option("folder", options->folder, "Where to write the configuration").placeholder("FOLDER");
  command.option("--name", agent.name, "The name of the agent and its mirror; by default orders")
      .placeholder("NAME");
  command.option("--server", agent.server, "Where the agent reaches the server; by default 127.0.0.1:7420")
      .placeholder("HOST[:PORT]");
  command.option("--listen", options->listen, "Where the server listens, if that differs, as behind NAT")
      .placeholder("HOST[:PORT]");
  command.option("--state-dir", agent.state_dir, "Where the state folders go; by default beside the files")
      .placeholder("FOLDER");
  command
      .option("--target", options->target,
              "The database to mirror into, without its password; by default mirror.db, in SQLite")
      .placeholder("URL");
  command
      .option("--target-password-file", options->target_password_file,
              "Holds the target's password, instead of asking")
      .placeholder("FILE");
  command
      .option("--admin-password-file", options->admin_password_file,
              "Holds a password for the console's user admin, instead of asking")
      .placeholder("FILE");
  agent.add_source_options(command);
  options->questions.add_to(command);
  command.footer("On a terminal, it asks for what the flags do not tell.");
  command.on_run([options] { return run_init(*options); });
}

}  // namespace redomirror
