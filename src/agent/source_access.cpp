#include "agent/source_access.h"

#include <fmt/format.h>
#include <strings.h>

#include <filesystem>

#include "agent/core.h"
#include "agent/logs/log_checks.h"
#include "agent/logs/log_ways.h"
#include "agent/withheld_file.h"
#include "base/log.h"
#include "config/text_file.h"
#include "control/state_file.h"
#include "oracle/dictionary/dictionary.h"
#include "source/dictionary_export.h"
#include "source/inspection.h"

namespace redomirror::agent {
namespace {

constexpr std::uint32_t log_places_version = 1;

struct KeptPlaces {
  std::vector<std::string> archive_dirs;
  std::vector<std::string> online_logs;
};

template <class Codec, Is<KeptPlaces> T>
void fields(Codec& codec, T& places) {
  codec(places.archive_dirs, places.online_logs);
}

void keep_places(const Path& file, const source::LogPlaces& places) {
  KeptPlaces kept{places.archive_dirs, {}};
  for (const source::LogMember& member : places.members) kept.online_logs.push_back(member.name);
  try {
    control::save_state(real_disk(), file, log_places_version, kept);
  } catch (const IoError& error) {
    log_debug(error.what());  // The agent must start on a full disk.
  }
}

// The answer is kept, so that the agent can read what is left of the logs while the database is down.
void find_source_logs(Config& config) {
  const Path file = config.state_dir / "log-places";
  source::LogPlaces& places = config.source.found_logs;
  try {
    source::Session session(source_address(config.source));
    places = source::find_logs(session);
    const LogWays ways(config.source, places);
    // It throws, with the statements that are lacking.
    if (ways.archive_folders.empty() && !ways.lists_archives())
      check_log_ways(session, config.source, log_warning);
    if (real_disk().exists(config.state_dir / "journal")) keep_places(file, places);
  } catch (const source::SourceError& error) {
    const auto kept = control::state_in<KeptPlaces>(
        journal::read_checkpoint_if_intact(real_disk(), file, log_places_version));
    if (!kept) throw;
    log_warning(fmt::format("{}: {}; looking for logs where they were last", error.where(), error.problem()));
    places.archive_dirs = kept->archive_dirs;
    for (const std::string& name : kept->online_logs) places.members.push_back({name, places.members.size()});
  }
}

void export_first_dictionary(const Config& config) {
  source::Session session(source_address(config.source));
  for (const source::Requirement& requirement : source::requirements(session, true)) requirement.test();
  source::export_dictionary(session, source::resolve_schemas(session, config.source.schemas, config.filter),
                            config.source.dictionary_scn, config.source.dictionary);
  log_info(fmt::format("exported the dictionary of {} to {}", session.description(),
                       config.source.dictionary.string()));
}

}  // namespace

OracleAddress source_address(const SourceConfig& source) {
  return oracle_address("source.url", source.url,
                        [file = source.password_file] { return config::read_password_file(file); });
}

// Oracle's driver takes the privilege after the password. A whole connection string stays as it is written.
OracleAddress asm_address(const SourceConfig& source) {
  const bool is_url = source.asm_url.starts_with("oracle:");
  OracleAddress address =
      oracle_address("source.asm.url", source.asm_url, [is_url, file = source.asm_password_file] {
        const std::string password = config::read_password_file(file);
        const auto ends_with = [&](std::string_view end) {
          return password.size() > end.size() &&
                 ::strcasecmp(&password[password.size() - end.size()], end.data()) == 0;
        };
        return !is_url || ends_with(" AS SYSDBA") || ends_with(" AS SYSASM") ? password
                                                                             : password + " AS SYSDBA";
      });
  address.is_asm = true;
  return address;
}

std::vector<std::string> source_schemas(const Config& config) {
  if (!config.source.schemas.empty() || !config.filter.include.empty() ||
      !real_disk().exists(config.source.dictionary))
    return config.source.schemas;
  const std::set<std::string> listed = dictionary::load_dictionary_outline(config.source.dictionary).schemas;
  return {listed.begin(), listed.end()};
}

SourceAccess::SourceAccess(Config& config, bool has_stream, std::function<FilterRules()> present_filter,
                           std::function<std::vector<std::string>()> present_schemas) {
  if (config.source.url.empty()) return;
  source::ReaderSettings settings{
      source_address(config.source), config.source.schemas, config.filter,
      config.state_dir / "source",   config.source.dump,    std::move(present_filter)};
  settings.withheld = [folder = config.state_dir] { return load_withheld(real_disk(), folder); };
  if (config.source.capture) {
    settings.present_schemas = std::move(present_schemas);
  } else {
    settings.schemas = source_schemas(config);
    settings.remember = [folder = config.state_dir](const dictionary::Withheld& withheld) {
      save_withheld(real_disk(), folder, withheld);
    };
  }
  std::error_code ignored;
  std::filesystem::remove_all(settings.work_directory, ignored);  // A crash can leave a login there.
  if (config.source.capture && config.source.archive_dirs.empty()) find_source_logs(config);
  try {
    if (config.source.capture && !real_disk().exists(first_dictionary(real_disk(), config)))
      export_first_dictionary(config);
  } catch (const Error& error) {
    if (!has_stream) throw;
    log_debug(error.what());  // A stream under way has its own catalog.
  }
  reader_ = source::oracle_reader(settings);
  service_ = std::make_unique<source::ReaderService>(*reader_);
}

std::string SourceAccess::answer(std::string_view request) {
  if (service_) return service_->answer(request);
  return source::ReaderService::refusal(Error("the agent", "it has no connection to the source",
                                              "set url in the [source] section of its configuration"));
}

}  // namespace redomirror::agent
