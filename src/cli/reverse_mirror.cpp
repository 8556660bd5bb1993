#include "cli/reverse_mirror.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <set>

#include "agent/config.h"
#include "console/secrets.h"
#include "server/default_schedules.h"
#include "sql/database_url.h"
#include "sql/oracle_connection.h"

namespace redomirror {
namespace {

using config::toml_string;
using ReverseFiles = std::array<std::pair<Path, std::string>, 3>;

std::string password_line(const std::string& url, const char* file) {
  return fmt::format("{}password_file = \"{}\"", standard_url(url).starts_with("oracle:") ? "" : "# ", file);
}

// A name in a setting is folded to upper case unless it is in double quotes.
std::string exact_name(const std::string& name) {
  return is_plain_name(name) && name.find_first_of(".,;=*?%") == std::string::npos ? name : '"' + name + '"';
}

std::string reversed_mapping(const std::map<std::string, std::string>& forward) {
  std::map<std::string, std::string> backward;
  for (const auto& [from, to] : forward) backward.emplace(to, from);
  std::vector<std::string> pairs;
  pairs.reserve(backward.size());
  for (const auto& [from, to] : backward)
    pairs.push_back(toml_string(exact_name(from)) + " = " + toml_string(exact_name(to)));
  return fmt::format("{{{}}}", fmt::join(pairs, ", "));
}

// A rule for each table that the mapping of owners alone does not take back to its name, or whose key the
// operator named.
std::string reversed_table_rules(const ApplyOptions& forward, const std::vector<TablePtr>& tables) {
  std::map<std::string, std::string> owners;
  for (const auto& [from, to] : forward.owners) owners.emplace(to, from);
  std::string rules;
  for (const TablePtr& table : tables) {
    const auto [owner, name] = target_name_of(table->owner, table->name, forward);
    const bool renamed =
        name != table->name || (owners.contains(owner) ? owners.at(owner) : owner) != table->owner;
    std::vector<std::string> key;
    for (const std::string& column : rule_for(table->qualified_name(), forward).key_columns)
      key.push_back(toml_string(exact_name(column)));
    if (!renamed && key.empty()) continue;
    rules += fmt::format("\n[[mirror.table]]\nmatch = {}\n",
                         toml_string(exact_name(owner) + '.' + exact_name(name)));
    if (renamed)
      rules += fmt::format("target_table = {}\n",
                           toml_string(exact_name(table->owner) + '.' + exact_name(table->name)));
    if (!key.empty()) rules += fmt::format("key_columns = [{}]\n", fmt::join(key, ", "));
  }
  return rules;
}

std::string reverse_agent_text(const ReverseOptions& options, const server::MirrorConfig& forward,
                               const mirror::Promotion& promotion) {
  std::set<std::string> schemas;
  for (const TablePtr& table : promotion.source.tables)
    schemas.insert(toml_string(target_name_of(table->owner, table->name, forward.apply).owner));
  const std::string& url = options.new_source.empty() ? forward.target : options.new_source;
  return fmt::format(
      R"(# For the host of the promoted database. Relative paths start at this file's folder.
name = {}
state_dir = "agent-state"

[source]
url = {}
{}
schemas = [{}]
dictionary_scn = {}  # Start the agent while undo still reaches back to it.

[filter]
exclude = ["*.REDOMIRROR_*"]

[link]
server = {}
secret_file = "secret"
)",
      toml_string(forward.name + "-back"), toml_string(url), password_line(url, "source-password"),
      fmt::join(schemas, ", "), promotion.new_scn, toml_string(options.server));
}

// The old source may hold the position of an earlier turn as a target, so this one gets a name of its own.
std::string reverse_server_text(const ReverseOptions& options, const server::MirrorConfig& forward,
                                const mirror::Promotion& promotion) {
  const DefaultSchedules schedules = default_schedules(true, options.old_source);
  return fmt::format(
      R"(# Mirrors back into the old source, which must hold what it held at its SCN {4} and nothing later.
state_dir = "server-state"

[link]
listen = {0}

[[mirror]]
name = {1}
secret_file = "secret"
target = {2}
{3}
start_scn = {5}
position_name = "since-{5}"
owners = {6}
tablespaces = {7}
{9}{8}{10})",
      toml_string(options.server), toml_string(forward.name + "-back"), toml_string(options.old_source),
      password_line(options.old_source, "target-password"), promotion.position.scn, promotion.new_scn,
      reversed_mapping(forward.apply.owners), reversed_mapping(forward.apply.ddl.tablespaces),
      reversed_table_rules(forward.apply, promotion.source.tables), schedules.mirror_keys,
      schedules.sections + schedules.plan);
}

ReverseFiles reverse_files(const ReverseOptions& options, const server::MirrorConfig& forward,
                           const mirror::Promotion& promotion) {
  const Path folder = options.folder;
  ReverseFiles files{{{folder / "agent.toml", reverse_agent_text(options, forward, promotion)},
                      {folder / "server.toml", reverse_server_text(options, forward, promotion)},
                      {folder / "secret", console::random_secret() + '\n'}}};
  static_cast<void>(agent::read_config(config::Section::parse(files[0].second, files[0].first)));
  static_cast<void>(server::read_config(config::Section::parse(files[1].second, files[1].first)));
  return files;
}

}  // namespace

void check_reverse_mirror(const ReverseOptions& options, const server::MirrorConfig& forward,
                          bool is_promoted) {
  if (!is_oracle_url(forward.target)) {
    throw UsageError("--reverse", "only an Oracle target writes redo that can be mirrored back",
                     "leave --reverse out");
  }
  if (options.old_source.empty())
    throw UsageError("--reverse", "the old source is not named",
                     "give --old-source oracle://USER@HOST:PORT/SERVICE");
  mirror::Promotion sample;
  sample.new_scn = 1;
  for (const auto& [path, text] : reverse_files(options, forward, sample)) {
    if (!is_promoted && real_disk().exists(path))
      throw UsageError(path, "it exists already, so nothing was done", "name another folder");
  }
}

std::string write_reverse_mirror(const ReverseOptions& options, const server::MirrorConfig& forward,
                                 const mirror::Promotion& promotion) {
  if (promotion.new_scn == 0) {
    throw Error("mirror " + forward.name, "it is promoted, but its target's SCN was not recorded then",
                "set up the reverse mirror with a baseline, by `redomirror init`");
  }
  real_disk().create_directories(options.folder);
  std::string told;
  for (const auto& [path, text] : reverse_files(options, forward, promotion)) {
    const bool exists = real_disk().exists(path);
    if (!exists) replace_file_durably(real_disk(), path, as_bytes(text));
    told += exists ? "Kept " + path.string() + ", which exists already.\n" : "Wrote " + path.string() + ".\n";
  }
  return told + fmt::format(
                    "The reverse mirror starts at SCN {} of the promoted database. Put the passwords beside "
                    "these files,\n"
                    "then run `redomirror check` on each, and start both. Open its restore window with "
                    "`redomirror snapshot take --plan nightly`.\n{}",
                    promotion.new_scn, default_schedules(true, options.old_source).summary);
}

}  // namespace redomirror
