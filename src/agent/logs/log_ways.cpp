#include "agent/logs/log_ways.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

namespace redomirror::agent {
namespace {

using Way = LogRoute::Way;

constexpr const char* separators = "/\\";

bool is_readable(const Path& path) { return ::access(path.c_str(), R_OK) == 0; }

bool is_same_folder(std::string one, std::string other) {
  for (std::string* folder : {&one, &other}) folder->erase(folder->find_last_not_of(separators) + 1);
  return one.find('\\') == std::string::npos ? one == other : ::strcasecmp(one.c_str(), other.c_str()) == 0;
}

std::vector<std::string> way_keys(std::set<Way> ways, bool has_files) {
  if (has_files) ways.insert(Way::file);
  std::vector<std::string> keys;
  for (const Way way : ways) {
    if (way != Way::none) keys.emplace_back(way == Way::file ? "file" : way == Way::bfile ? "bfile" : "asm");
  }
  return keys;
}

}  // namespace

bool is_in_asm(const std::string& name) { return name.starts_with('+'); }

std::string folder_of(const std::string& name) { return name.substr(0, name.find_last_of(separators)); }

LogWays::LogWays(const SourceConfig& source, source::LogPlaces places)
    : archive_folders(source.archive_dirs),
      online_files(source.online_logs),
      allowed_(source.archive_dirs.empty() ? source.read_logs : ReadLogs::files),
      has_asm_login_(!source.asm_url.empty()),
      places_(std::move(places)) {
  if (!source.archive_dirs.empty()) return;
  choose_for_archives();
  if (source.online_logs.empty()) choose_for_members();
}

std::string LogWays::directory_for(const std::string& folder, bool is_online) const {
  if (allowed_ == ReadLogs::files) return {};
  for (const auto& [name, path] : places_.directories) {
    if (is_same_folder(path, folder)) return name;
  }
  if (!folder.starts_with("/rdsdbdata/")) return {};
  // On Amazon RDS the views may spell a folder otherwise. With replicas, each has directories of its own.
  std::string name = is_online ? "ONLINELOG_DIR" : "ARCHIVELOG_DIR";
  const std::string own = name + '_' + places_.unique_name.substr(places_.unique_name.rfind('_') + 1);
  if (places_.directories.contains(own)) name = own;
  return places_.directories.contains(name) ? name : "";
}

LogRoute LogWays::route_to(const std::string& name) const {
  if (is_in_asm(name)) return {has_asm_login_ ? Way::disk_group : Way::none, "", name};
  if (allowed_ != ReadLogs::bfile && is_readable(name)) return {Way::file};
  const bool is_online = std::ranges::count(places_.members, name, &source::LogMember::name) != 0;
  const std::string directory = directory_for(folder_of(name), is_online);
  return {directory.empty() ? Way::none : Way::bfile, directory,
          name.substr(name.find_last_of(separators) + 1)};
}

monitor::LogAccess LogWays::access() const {
  std::set<Way> online_ways;
  for (const std::string& name : remote_online_logs) online_ways.insert(route_to(name).way);
  return {way_keys(archive_ways, !archive_folders.empty()), way_keys(online_ways, !online_files.empty())};
}

Path LogWays::local_folder(const std::string& destination) const {
  namespace fs = std::filesystem;
  std::error_code unknown;
  if (destination == places_.recovery_area && !places_.unique_name.empty()) {
    // The rest of the area holds backups and other databases.
    std::string capitals = places_.unique_name;
    for (char& letter : capitals)
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    for (const std::string& name : {capitals, places_.unique_name}) {
      Path own = Path(destination) / name / "archivelog";
      if (fs::is_directory(own, unknown)) return own;
    }
  }
  // Oracle takes a destination that is no folder as the start of each file's name.
  Path path(destination);
  if (fs::status(path, unknown).type() != fs::file_type::not_found) return path;
  bool is_prefix = is_on_database_host();  // On another, the parent may exist by chance.
  for (fs::directory_iterator entry(path.parent_path(), unknown), end; !is_prefix && !unknown && entry != end;
       entry.increment(unknown))
    is_prefix = entry->path().string().starts_with(destination) && entry->is_regular_file(unknown);
  return is_prefix && !unknown ? path.parent_path() : path;
}

bool LogWays::is_on_database_host() const {
  return std::ranges::any_of(places_.members,
                             [](const source::LogMember& member) { return is_readable(member.name); });
}

void LogWays::choose_for_archives() {
  std::vector<Path> late;
  for (const std::string& place : places_.archive_dirs) {
    const bool may_be_local = !is_in_asm(place) && allowed_ != ReadLogs::bfile;
    const bool is_local = may_be_local && is_readable(local_folder(place));
    // The recovery area has a new folder each day, and a directory object does not reach into subfolders.
    const bool has_directory =
        !is_in_asm(place) && place != places_.recovery_area &&
        !(directory_for(place, false) + directory_for(folder_of(place), false)).empty();
    if (is_local) {
      archive_folders.push_back(local_folder(place));
      archive_ways.insert(Way::file);
    }
    // On another host, a folder of that name may be a mount, or something else.
    if (has_directory && !(is_local && is_on_database_host())) {
      archive_ways.insert(Way::bfile);
    } else if (is_in_asm(place) && has_asm_login_) {
      archive_ways.insert(Way::disk_group);
    } else if (!is_local) {
      unreached_archive_dirs.push_back(place);
      if (may_be_local) late.emplace_back(place);
    }
  }
  if (archive_ways.empty()) archive_folders = late;
}

void LogWays::choose_for_members() {
  std::map<std::uint64_t, std::set<Way>> ways_to_group;
  for (const source::LogMember& member : places_.members)
    ways_to_group[member.group].insert(route_to(member.name).way);
  for (const source::LogMember& member : places_.members) {
    const std::set<Way>& ways = ways_to_group[member.group];
    const Way way = route_to(member.name).way;
    if (way == Way::file) {
      online_files.emplace_back(member.name);
    } else if (way != Way::none && !ways.contains(Way::file)) {
      remote_online_logs.insert(member.name);
    } else if (member.is_in_use && ways == std::set{Way::none}) {
      unreached_members.push_back(member.name);
      if (!is_in_asm(member.name) && allowed_ != ReadLogs::bfile && !lists_archives())
        online_files.emplace_back(member.name);
    }
  }
}

}  // namespace redomirror::agent
