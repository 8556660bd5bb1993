// How this agent reaches each of the logs that the source names: as a file if it can, else through the
// database.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/config.h"
#include "monitor/status.h"

namespace redomirror::agent {

struct LogRoute {
  enum class Way : std::uint8_t { none, file, bfile, disk_group };

  Way way = Way::none;
  std::string directory{};  // For a BFILE,
  std::string file{};       // with the name in it.
};

bool is_in_asm(const std::string& name);
std::string folder_of(const std::string& name);  // The database's host may be Windows.

class LogWays {
 public:
  // What the configuration names takes the place of what the source says.
  LogWays(const SourceConfig& source, source::LogPlaces places);

  LogRoute route_to(const std::string& name) const;
  monitor::LogAccess access() const;
  const source::LogPlaces& places() const { return places_; }

  // Also those that cannot be read just now, if there is no other way: a mount may be late.
  std::vector<Path> archive_folders;
  std::vector<Path> online_files;
  std::set<LogRoute::Way> archive_ways;
  std::set<std::string> remote_online_logs;
  // What no way leads to. Members are listed only if their group is in use, and has no other.
  std::vector<std::string> unreached_archive_dirs;
  std::vector<std::string> unreached_members;

  bool lists_archives() const { return archive_ways.size() > archive_ways.count(LogRoute::Way::file); }

 private:
  std::string directory_for(const std::string& folder, bool is_online) const;
  Path local_folder(const std::string& destination) const;
  bool is_on_database_host() const;
  void choose_for_archives();
  void choose_for_members();

  ReadLogs allowed_;
  bool has_asm_login_;
  source::LogPlaces places_;
};

}  // namespace redomirror::agent
