// The console's users and tokens. It works on the state folder, whether or not the server runs.
#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/questions.h"
#include "cli/side.h"
#include "config/text_file.h"
#include "console/activity.h"
#include "journal/state_folder.h"

namespace redomirror {
namespace {

struct UserOptions {
  std::string config;
  std::string name;
  std::string role = "viewer";
  std::string password_file;
};

std::string new_password(const UserOptions& options) {
  std::string text;
  if (!options.password_file.empty()) {
    text = config::read_text_file(options.password_file, "password file");
  } else if (isatty(STDIN_FILENO) == 0) {
    std::getline(std::cin, text);
  } else {
    text = ask_password("Password");
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

void print_accounts(const char* kind, const std::vector<api::Account>& accounts) {
  for (const api::Account& account : accounts)
    std::cout << fmt::format("{:<6} {:<7} {}\n", kind, account.role, account.name);
}

int run_account_operation(const std::string& operation, const UserOptions& options) {
  const Path state_dir = read_server_config(options.config).state_dir;
  refuse_root_in(state_dir);
  nlohmann::json params = {{"name", options.name}};
  if (operation.starts_with("add_")) params["role"] = options.role;
  if (operation == "add_user" || operation == "set_password") params["password"] = new_password(options);
  const journal::StateFolder labelled(real_disk(), state_dir, "server");
  const console::Accounts accounts(state_dir, real_clock());
  if (operation == api::accounts.name) {
    print_accounts("user", accounts.list().users);
    print_accounts("token", accounts.list().tokens);
    return 0;
  }
  jobs::Runner jobs(real_disk(), real_clock(), state_dir);
  api::Handlers handlers;
  accounts.add_operations(handlers);
  const auto answer =
      console::Activity(state_dir, jobs).call(console::local_caller(), handlers.find(operation), params);
  std::cout << answer.value("token", answer.value("message", "")) << '\n';
  return 0;
}

}  // namespace

void add_user_command(Command& program) {
  const auto options = std::make_shared<UserOptions>();
  Command user = program.subcommand("user", "Manage who may sign in to the console, and its API tokens");
  const auto add_action = [&](const char* name, const std::string& operation, const char* help) {
    Command command = user.subcommand(name, help);
    add_config_option(command, options->config);
    if (operation != "accounts")
      command.option("name", options->name, "Its name").required().placeholder("NAME");
    if (operation.starts_with("add_"))
      command.option("--role", options->role, "A viewer changes nothing").one_of({"viewer", "admin"});
    if (operation == "add_user" || operation == "set_password") {
      command
          .option("--password-file", options->password_file, "Instead of asking, or reading standard input")
          .placeholder("FILE");
    }
    command.on_run([operation, options] { return run_account_operation(operation, *options); });
  };
  add_action("add", "add_user", "Add a user");
  add_action("password", "set_password", "Set a user's password, and end their sessions");
  add_action("remove", "remove_user", "Remove a user");
  add_action("token", "add_token", "Make an API token and print it, this once");
  add_action("revoke", "remove_token", "Revoke an API token");
  add_action("list", "accounts", "List the users and tokens");
}

}  // namespace redomirror
