#include "cli/agent_setup.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <regex>

#include "base/local_time.h"
#include "base/typed_text.h"
#include "monitor/status.h"
#include "server/given_names.h"
#include "sql/database_url.h"
#include "sql/oracle_connection.h"

namespace redomirror {
namespace {

constexpr const char* usual_source_user = "mirror";

// A path on the command line starts at the working directory, but in the file it would start at the file's
// folder.
std::string path_setting(const std::string& path) {
  return config::toml_string(std::filesystem::absolute(path).lexically_normal().string());
}

std::string list_setting(const std::vector<std::string>& values, std::string (*setting)(const std::string&)) {
  std::vector<std::string> settings;
  settings.reserve(values.size());
  for (const std::string& value : values) settings.push_back(setting(value));
  return fmt::format("[{}]", fmt::join(settings, ", "));
}

std::string text_setting(const std::string& text) { return config::toml_string(text); }

std::string source_section_text(const AgentSetup& setup) {
  const std::string dictionary =
      setup.dictionary.empty() ? R"("dictionary.json")" : path_setting(setup.dictionary);
  const std::string online_logs = list_setting(setup.online_logs, path_setting);
  const std::string archive_dirs = list_setting(setup.archive_dirs, path_setting);
  if (setup.source.empty()) {
    return fmt::format(
        "archive_dirs = {}\nonline_logs = {}  # With none, changes arrive only as each log is archived.\n"
        "dictionary = {}",
        setup.archive_dirs.empty() ? R"(["archive"])" : archive_dirs, online_logs, dictionary);
  }
  return fmt::format(
      "url = {}\n{}password_file = \"{}\"\nschemas = {}\n"
      "archive_dirs = {}  # With none, the source is asked where its logs are.\nonline_logs = {}{}",
      config::toml_string(setup.source), setup.needs_password() || !setup.password.empty() ? "" : "# ",
      source_password_name, list_setting(setup.schemas, text_setting), archive_dirs, online_logs,
      setup.dictionary.empty() ? "" : "\ndictionary = " + dictionary);
}

// People write APP.* for a schema, as they do in a filter.
std::vector<std::string> schemas_in(const std::string& text) {
  std::vector<std::string> names = list_in(text);
  for (std::string& name : names) {
    if (name.ends_with(".*")) name.resize(name.size() - 2);
    if (!name.starts_with('"') && name.find_first_of(".*?%") != std::string::npos)
      throw UsageError("--schema", fmt::format("'{}' is not the name of a schema", name),
                       "write them like APP, SALES");
  }
  return names;
}

std::string tls_lines(const link::TlsFiles& tls) {
  std::string lines;
  for (const auto& [key, file] : {std::pair("certificate", tls.certificate),
                                  {"private_key", tls.private_key},
                                  {"authority", tls.authority}}) {
    if (!file.empty()) lines += fmt::format("{} = {}\n", key, path_setting(file));
  }
  return lines;
}

}  // namespace

std::string start_command(const std::string& side, const Path& file) {
  const Path within =
      std::filesystem::absolute(file).lexically_normal().lexically_relative(packaged_config_folder);
  if (within == side + ".toml") return "sudo systemctl enable --now redomirror-" + side;
  if (side == "agent" && std::distance(within.begin(), within.end()) == 2 && *within.begin() != "..")
    return "sudo systemctl enable --now redomirror-agent@" + within.begin()->string();
  return fmt::format("redomirror {} --config {}", side, file.string());
}

std::string join_instructions(const api::JoinToken& token) {
  return fmt::format(
      "On the database host, run this as the account that will run the agent:\n  redomirror join {}\n"
      "The token works once, until {}, and leads to {}.\n",
      token.token, iso_time(monitor::wall_time(token.expires_ms)), token.server_address);
}

std::vector<std::string> list_in(const std::string& text) {
  std::vector<std::string> items(1);
  bool is_quoted = false;
  for (const char letter : with_ascii_punctuation(text)) {
    if (letter == '"') is_quoted = !is_quoted;
    if (is_quoted || (letter != ',' && letter != ';' && letter != ' ')) {
      items.back() += letter;
    } else {
      items.emplace_back();
    }
  }
  std::erase(items, "");
  return items;
}

void write_setup_file(const Path& path, const std::string& text) {
  replace_file_durably(real_disk(), path, as_bytes(text));
}

void AgentSetup::add_source_options(Command& command) {
  command
      .option(
          "--source", source,
          "The database to mirror, as its own host reaches it: USER@HOST:PORT/SERVICE, a JDBC URL or a SID")
      .placeholder("URL");
  command.option("--source-password-file", password_file, "Holds the source's password, instead of asking")
      .placeholder("FILE");
  command.option("--schema", schemas, "With a source: a schema to mirror; may be repeated")
      .placeholder("OWNER");
  command.option("--dictionary", dictionary, "The source's dictionary").placeholder("FILE");
  command.option("--archive-dir", archive_dirs, "A folder of archived logs; may be repeated")
      .placeholder("FOLDER");
  command.option("--online-log", online_logs, "An online log member; may be repeated").placeholder("FILE");
}

void AgentSetup::settle_source(const Questions& questions, const std::string& suggested_source,
                               const std::vector<std::string>& suggested_schemas) {
  const auto as_url = [](const std::string& typed) {
    std::string url = standard_source_url(typed);
    if (!url.empty()) parse_oracle_url("", with_user(url, usual_source_user));
    return url;
  };
  if (!source.empty() || dictionary.empty())
    source = questions.settle("--source", source, "Oracle database, like mirror@localhost/ORCLPDB1",
                              suggested_source, as_url);
  if (source.empty()) {
    if (schemas.empty()) return;
    throw UsageError("--schema", "it needs --source", "without that, the dictionary's schemas are mirrored");
  }
  if (lacks_user(source)) {
    source = questions.settle("--source", "", "The agent's user in Oracle", usual_source_user,
                              [&](const std::string& user) { return with_user(source, user); });
  }
  const std::string user =
      server::read_column_name(user_in(source).empty() ? usual_source_user : user_in(source));
  if (user == "SYS" || user == "SYSTEM") {
    throw UsageError("--source", fmt::format("the agent must not log in as {}", user),
                     "name a user of its own, such as mirror; the script for the DBA creates it");
  }
  schemas = schemas_in(fmt::format("{}", fmt::join(schemas, ",")));
  if (!schemas.empty()) return;
  questions.settle("--source", "", "Schemas to mirror", fmt::format("{}", fmt::join(suggested_schemas, ", ")),
                   [&](const std::string& typed) {
                     schemas = schemas_in(typed);
                     if (schemas.empty()) {
                       throw UsageError(
                           "", "no schema is named",
                           questions.can_ask() ? "write them like APP, SALES" : "give --schema OWNER");
                     }
                     return typed;
                   });
}

bool AgentSetup::needs_password() const { return source.starts_with("oracle:") && !holds_password(source); }

void AgentSetup::settle_password(const Questions& questions) {
  if (needs_password() || !password_file.empty())
    password = questions.password(password_file, "Password of the agent's user in Oracle");
}

std::string AgentSetup::state_path(const std::string& entry) const {
  if (state_dir.empty()) return entry;
  return std::filesystem::absolute(Path(state_dir) / entry).lexically_normal().string();
}

std::string AgentSetup::file_text() const {
  return fmt::format(
      R"(# For the database host. Relative paths start at this file's folder.
name = {}
state_dir = {}

[source]
{}

[filter]
# include = ["SALES.*"]  # With none, every schema that the dictionary lists as replicated.
{}

[link]
server = {}
secret_file = "secret"
channels = 4
{})",
      config::toml_string(name), config::toml_string(state_path("agent-state")), source_section_text(*this),
      exclude.empty() ? R"(# exclude = ["SALES.TMP_*"])" : "exclude = " + list_setting(exclude, text_setting),
      config::toml_string(server), tls_lines(tls));
}

// A pluggable database has a service of its own name, perhaps with a domain after it.
source::SetupFacts AgentSetup::setup_facts(const std::string& target_scheme) const {
  const std::string user = user_in(source);
  source::SetupFacts facts{.user = server::read_column_name(user.empty() ? usual_source_user : user),
                           .target_scheme = target_scheme};
  const std::string place = parse_oracle_url("", source).description.substr(0, 1000);
  std::smatch service;
  if (std::regex_search(place, service, std::regex(R"(@[^(/]*/([\w$#]+)|SERVICE_NAME *= *([\w$#]+))")))
    facts.container = service.str(1) + service.str(2);
  for (char& letter : facts.container)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return facts;
}

}  // namespace redomirror
