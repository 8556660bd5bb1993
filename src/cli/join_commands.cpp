// invite, on the mirror host, and join, on the database host.
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <memory>

#include "agent/logs/log_checks.h"
#include "agent/source_access.h"
#include "cli/agent_setup.h"
#include "cli/commands.h"
#include "cli/side.h"
#include "config/secret.h"
#include "config/text_file.h"
#include "console/invitations.h"
#include "console/secrets.h"
#include "link/join.h"
#include "oracle/dictionary/filter.h"
#include "source/advice.h"
#include "sql/database_url.h"
#include "sql/oracle_driver.h"

namespace redomirror {
namespace {

struct JoinOptions {
  std::string token;
  std::string folder;
  std::string driver;
  std::string certificate;
  std::string private_key;
  std::string authority;
  AgentSetup agent;
  Questions questions;
};

// Root gets the packages' folder too, and is then told which account to use.
Path join_folder(const JoinOptions& options) {
  if (!options.folder.empty()) return std::filesystem::absolute(options.folder).lexically_normal();
  struct stat found {};
  const bool is_installed =
      ::stat(packaged_config_folder, &found) == 0 && (::geteuid() == 0 || ::geteuid() == found.st_uid);
  return is_installed ? Path(packaged_config_folder) : std::filesystem::current_path();
}

// A service cannot write below /etc.
std::string usual_state_dir(const Path& folder) {
  const Path within = folder.lexically_relative(packaged_config_folder);
  return within.empty() || *within.begin() == ".." ? "" : ("/var/lib/redomirror" / within).string();
}

// The server gives a token's settings only to the first claim that it sees. Ours stays on disk until all is
// written, so that this command can be repeated.
console::Invitation claim_invitation(const link::JoinToken& token, const link::TlsFiles& tls,
                                     const Path& claim_file) {
  real_disk().create_directories(claim_file.parent_path());
  if (!real_disk().exists(claim_file)) write_setup_file(claim_file, console::random_secret());
  const std::string answer = link::fetch_invitation(token, tls, config::read_text_file(claim_file, "claim"));
  return config::read_json<console::Invitation>(api::Json::parse(answer, nullptr, false),
                                                "the server's answer");
}

// Empty where the URL or odbcinst.ini names the driver.
Path find_driver(const JoinOptions& options) {
  const std::string& url = options.agent.source;
  const bool is_open = url.starts_with("oracle:") && url.find("?driver=") == std::string::npos;
  if (!is_open && !options.driver.empty())
    throw UsageError("--driver", "the source needs no driver, or names one itself", "leave it out");
  if (!is_open) return {};
  if (const std::string name = registered_oracle_driver(); options.driver.empty() && !name.empty()) {
    std::cout << fmt::format("The ODBC driver is '{}', from odbcinst.ini.\n", name);
    return {};
  }
  const Path given = options.driver.empty() ? Path() : std::filesystem::absolute(options.driver);
  const std::vector<Path> found = given.empty()                             ? installed_oracle_drivers()
                                  : std::filesystem::is_regular_file(given) ? std::vector{given}
                                                                            : oracle_drivers_in(given);
  std::string reasons;
  for (const Path& driver : found) {
    const std::string reason = load_oracle_driver(driver);
    if (reason.empty()) {
      std::cout << fmt::format("The ODBC driver is {}.\n", driver.string());
      return driver;
    }
    reasons += fmt::format("; {} cannot be loaded: {}", driver.string(), reason);
  }
  throw Error(
      "", "Oracle's ODBC driver, libsqora.so, was not found" + reasons,
      "install Instant Client with its ODBC package, or give --driver with the Oracle home, which this "
      "account must be allowed to read; then run this command again");
}

void settle_agent(JoinOptions& options, const console::Invitation& invitation, const Path& folder) {
  AgentSetup& agent = options.agent;
  const Questions& questions = options.questions;
  agent.settle_source(questions, invitation.source, invitation.schemas);
  if (agent.source.empty() && (invitation.baseline || agent.dictionary.empty())) {
    throw UsageError("",
                     invitation.baseline
                         ? "the mirror copies the existing rows, so it needs a login to the source"
                         : "no source is named",
                     invitation.baseline ? "run this command again with --source and --schema"
                                         : "run this command again with --source and --schema, or with "
                                           "--dictionary and --archive-dir");
  }
  agent.exclude = list_in(fmt::format("{}", fmt::join(agent.exclude, ",")));
  if (agent.exclude.empty()) {
    questions.settle("--exclude", "", "Tables or columns that must not leave this host (Enter for none)", "",
                     [&](const std::string& typed) {
                       agent.exclude = list_in(typed);
                       for (const std::string& pattern : agent.exclude) dictionary::Pattern::parse(pattern);
                       return typed;
                     });
  }
  if (!agent.source.empty()) {
    std::cout << fmt::format(
        "It will read {} in {}.\n", fmt::join(agent.schemas, ", "),
        holds_password(agent.source) ? parse_oracle_url("", agent.source).description : agent.source);
  }
  agent.settle_password(questions);
  if (agent.needs_password() && agent.password.empty() &&
      !real_disk().exists(folder / source_password_name)) {
    throw UsageError("", "the source's password is missing",
                     "run this command again, and type it or give --source-password-file");
  }
}

// The user may not exist before the script has run, so a refused login is no fault yet.
source::SetupFacts survey_source(agent::SourceConfig source, source::SetupFacts facts) {
  try {
    source::Session session(agent::source_address(source));
    facts.user = session.value("SELECT USER FROM DUAL");
    facts.user_exists = true;
    const auto container = source::rows_if_allowed(
        session, "SELECT SYS_CONTEXT('USERENV', 'CON_ID'), SYS_CONTEXT('USERENV', 'CON_NAME') FROM DUAL");
    const bool is_contained =
        container && !container->empty() && source::number_in(container->front()[0]) != 0;
    facts.container = is_contained ? container->front()[1] : "";
    if (!source.archive_dirs.empty()) return facts;
    const std::string ways = agent::check_log_ways(
        session, source, [&](const std::string& text) { facts.log_advice += text + '\n'; });
    std::cout << fmt::format("The logs are in {}: {}.\n", fmt::join(source.found_logs.archive_dirs, " and "),
                             ways);
  } catch (const source::SourceError& error) {
    std::cout << fmt::format(
        "The agent will ask the source where its logs are, once the script below has run. "
        "For now it answers: {}\n",
        error.problem());
  } catch (const Error& error) {
    facts.log_advice = error.what();
  }
  if (!facts.log_advice.empty())
    std::cout << "Not all logs can be read yet. The end of the script says why.\n";
  return facts;
}

// The units read this file. Programs that the agent starts, such as expdp, need it too.
void write_environment(const Path& folder, const Path& driver) {
  const Path home = oracle_home_of(driver);
  if (home.empty() || real_disk().exists(folder / "environment")) return;
  write_setup_file(folder / "environment", fmt::format("ORACLE_HOME={}\nLD_LIBRARY_PATH={}\n", home.string(),
                                                       driver.parent_path().string()));
}

void write_agent_files(JoinOptions& options, const console::Invitation& invitation, const Path& folder) {
  AgentSetup& agent = options.agent;
  settle_agent(options, invitation, folder);
  const Path driver = find_driver(options);
  if (!driver.empty()) agent.source += "?driver=" + url_escaped(driver.string(), "%@?& ");
  const std::string text = agent.file_text();
  const agent::Config config = agent::read_config(config::Section::parse(text, folder / "agent.toml"));
  const Path secret = folder / "secret";
  if (!real_disk().exists(secret)) {
    write_setup_file(secret, invitation.secret + '\n');
  } else if (const config::Secrets known = config::read_secrets(secret);
             known.first != invitation.secret && known.second != invitation.secret) {
    throw UsageError(secret, "it holds another secret", "remove the file, and run this command again");
  }
  if (!agent.password.empty()) write_setup_file(folder / source_password_name, agent.password + '\n');
  write_environment(folder, driver);
  if (!agent.source.empty()) {
    write_setup_file(folder / setup_script_name,
                     setup_script(survey_source(config.source, agent.setup_facts(invitation.target_scheme))));
  }
  write_setup_file(folder / "agent.toml", text);
}

int run_join(JoinOptions options) {
  const Path folder = join_folder(options);
  const Path file = folder / "agent.toml";
  refuse_root_in(folder);
  if (real_disk().exists(file)) {
    throw UsageError(
        file, "it exists already, so the token was not used",
        "test that agent with `redomirror check`; for another database on this host, give --folder");
  }
  link::JoinToken token;
  options.questions.settle("the token", options.token, "Token", "", [&](const std::string& typed) {
    token = link::parse_join_token(typed);
    return typed;
  });
  AgentSetup& agent = options.agent;
  agent.server = to_string(token.server);
  agent.tls = {options.certificate, options.private_key.empty() ? options.certificate : options.private_key,
               options.authority};
  if (agent.state_dir.empty()) agent.state_dir = usual_state_dir(folder);
  const console::Invitation invitation = claim_invitation(token, agent.tls, folder / "join-claim");
  agent.name = invitation.agent;
  std::cout << fmt::format("The server at {} knows this token, for the agent {}.\n", agent.server,
                           agent.name);
  write_agent_files(options, invitation, folder);
  real_disk().remove(folder / "join-claim");

  std::cout << fmt::format("Wrote {}.\n\n", file.string());
  if (!agent.source.empty())
    std::cout << fmt::format("Have the DBA read and run {}.\n", (folder / setup_script_name).string());
  std::cout << fmt::format("Check the agent, and start it:\n  redomirror check --config {}\n  {}\n",
                           file.string(), start_command("agent", file));
  return 0;
}

void add_invite_command(Command& program) {
  const auto config = std::make_shared<std::string>();
  const auto request = std::make_shared<api::InviteRequest>();
  Command command =
      program.subcommand("invite", "Print a new token for a database host, in place of its last");
  add_config_option(command, *config);
  command.option("--agent", request->agent, "Which agent, if the server has several").placeholder("NAME");
  command
      .option("--server", request->server_address, "Where the agent reaches the server; by default as before")
      .placeholder("HOST[:PORT]");
  command.on_run([config, request] {
    const api::JoinToken token = call_server(read_server_config(*config), api::invite, *request);
    std::cout << join_instructions(token);
    if (token.only_this_host)
      std::cout
          << "The server listens only on this host. For another host, change link.listen and restart it.\n";
    return 0;
  });
}

}  // namespace

void add_join_commands(Command& program) {
  const auto options = std::make_shared<JoinOptions>();
  AgentSetup& agent = options->agent;
  Command command =
      program.subcommand("join", "Set up the agent on a database host, with a token of its server");
  command.option("token", options->token, "As init, invite or the console gave it").placeholder("TOKEN");
  command
      .option("--folder", options->folder,
              "Where to write the configuration; by default /etc/redomirror for its owner, else here")
      .placeholder("FOLDER");
  command
      .option("--state-dir", agent.state_dir,
              "Where the state folder goes; by default in /var/lib/redomirror, or else beside the files")
      .placeholder("FOLDER");
  agent.add_source_options(command);
  command
      .option("--exclude", agent.exclude, "A table or column that must not leave this host; may be repeated")
      .placeholder("PATTERN");
  command
      .option("--driver", options->driver, "Oracle's ODBC driver, or the Oracle home or folder that holds it")
      .placeholder("FILE");
  command.option("--certificate", options->certificate, "This host's, if the server demands one")
      .placeholder("FILE");
  command.option("--private-key", options->private_key, "The key of that certificate").placeholder("FILE");
  command.option("--authority", options->authority, "It must have signed the server's certificate")
      .placeholder("FILE");
  options->questions.add_to(command);
  command.footer("If it fails, run it again with the same token and folder.");
  command.on_run([options] { return run_join(*options); });
  add_invite_command(program);
}

}  // namespace redomirror
