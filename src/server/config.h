// The server's configuration file. docs/configuration.md describes each key.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apply/options.h"
#include "config/section.h"
#include "jobs/schedule.h"
#include "link/options.h"
#include "monitor/alerts/alert_config.h"
#include "snapshots/take.h"
#include "targets/target_factory.h"
#include "verify/limits.h"

namespace redomirror::server {

// One agent and the journal that its mirrors share, gathered from their [[mirror]] sections.
struct FeedConfig {
  std::string name;
  Path secret_file;
  std::uint64_t journal_quota = std::uint64_t{50} << 30U;
  // After every mirror has applied it, while the quota allows. It outlasts the time from the start of one
  // nightly snapshot to the end of the next.
  Duration keep_journal = std::chrono::hours(48);
};

struct VerifyConfig {
  verify::Limits limits;
  std::optional<jobs::Schedule> schedule;
  std::vector<std::string> tables;  // Of the schedule.
  bool repairs = false;             // What the schedule finds.
};

struct DrillConfig {
  std::string target;  // May hold a password.
  Path password_file;
  std::vector<std::string> exclude;
  std::optional<jobs::Schedule> schedule;
};

struct MirrorConfig {
  std::string name;
  std::string agent;
  std::string target;  // May hold a password: show Target::description() instead.
  Path password_file;
  TargetOptions target_options;
  ApplyOptions apply;
  VerifyConfig verify;
  DrillConfig drill;
  std::size_t connections = 1;  // Not in `apply`, which serves restores and drills into other targets too.
  Duration delay{};
  bool baseline = false;
  bool restore_window = true;  // Whether a closed one is an alarm.
  Scn start_scn = 0;
  bool added_in_console = false;
  std::uint64_t transaction_memory = std::uint64_t{48} << 20U;
};

struct ConsoleConfig {
  std::optional<link::Address> listen;
  link::TlsFiles tls;
  bool open_metrics = true;  // Else /metrics needs a token.

  bool is_beyond_loopback() const;
  bool speaks_https() const { return !tls.certificate.empty() || is_beyond_loopback(); }
};

struct SnapshotsConfig {
  Path directory;  // It has a folder for each agent.
  snapshots::ReadLimits limits;
  snapshots::Retention retention;
};

struct PlanConfig {
  std::string name;
  std::string agent;
  std::vector<std::string> tables;
  snapshots::Engine engine = snapshots::Engine::native;
  jobs::Schedule schedule;
  snapshots::Retention retention;
  std::optional<MirrorConfig> load_into;  // Only its target and apply options count.
};

struct Config {
  Path file;
  Path state_dir;
  link::Address listen;
  link::TlsFiles tls;
  ConsoleConfig console;
  std::vector<FeedConfig> feeds;
  std::vector<MirrorConfig> mirrors;
  monitor::AlertConfig alerts;
  SnapshotsConfig snapshots;
  std::vector<PlanConfig> plans;
};

// Looks at no other file but those that the console has added. Throws UsageError.
Config read_config(const config::Section& file);
// A [[plan]] as it would be in `server`, in place of any plan of its name.
PlanConfig read_plan_for(Config server, const config::Section& section);
// `kind` is "mirror" or "plan". Each section that the console has added is a file NAME.toml in that folder.
Path added_sections_folder(const Path& state_dir, const std::string& kind);
std::vector<config::Section> sections_with_added(const config::Section& file, const Path& state_dir,
                                                 const std::string& kind);

// An empty name means the only one. They throw UsageError for an unknown one.
const MirrorConfig& mirror_config_named(const Config& config, const std::string& name);
const FeedConfig& feed_named(const Config& config, const std::string& agent);

Path folder_of(const Config& config, const MirrorConfig& mirror);
snapshots::Store store_of(const Config& config, const std::string& agent);

std::string target_password(const MirrorConfig& mirror);     // From its file; empty if there is none.
TargetOptions login_options_of(const MirrorConfig& mirror);  // They read that file at each login.
// Nothing is connected yet.
std::unique_ptr<Target> make_target_of(const MirrorConfig& mirror);

}  // namespace redomirror::server
