#include "agent/logs/log_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/logs/log_ways.h"
#include "capture/logs/live_catalog.h"
#include "journal/compression.h"
#include "monitor/status_text.h"
#include "oracle/redo/block_window.h"
#include "source/advice.h"

namespace redomirror::agent {
namespace {

// A name of our own for each path, and no OR REPLACE, so that nobody's directory object is redirected.
std::string directory_statements(source::Session& session, const std::set<std::string>& folders,
                                 bool are_online) {
  const std::string user = source::sql_name(session.value("SELECT USER FROM DUAL"));
  std::string statements = source::as_administrator(session) + ':';
  if (source::is_on_amazon_rds(session)) {
    return statements + fmt::format(
                            "\n  EXEC rdsadmin.rdsadmin_master_util.create_{}_dir;\n  GRANT READ ON "
                            "DIRECTORY {}_DIR TO {};",
                            are_online ? "onlinelog" : "archivelog", are_online ? "ONLINELOG" : "ARCHIVELOG",
                            user);
  }
  for (const std::string& folder : folders) {
    statements += fmt::format(
        "\n  CREATE DIRECTORY REDOMIRROR_{0:08X} AS {1};\n  GRANT READ ON DIRECTORY REDOMIRROR_{0:08X} TO "
        "{2};",
        static_cast<std::uint32_t>(journal::checksum(as_bytes(folder))), source::sql_text(folder), user);
  }
  return statements + "\nThat lets the user read every file in such a folder, data files too";
}

std::string ways_to_mend(source::Session& session, const SourceConfig& source,
                         const std::vector<std::string>& unreached, bool are_online) {
  std::set<std::string> folders;
  for (const std::string& name : unreached) {
    if (!is_in_asm(name) && name != source.found_logs.recovery_area)
      folders.insert(are_online ? folder_of(name) : name);
  }
  std::vector<std::string> ways;
  if (std::ranges::any_of(unreached, is_in_asm))
    ways.emplace_back("give the agent a login to ASM, in [source.asm]");
  if (!std::ranges::all_of(unreached, is_in_asm) && source.read_logs != ReadLogs::bfile)
    ways.emplace_back("run the agent where it has the logs as files, in the group that may read them");
  if (!folders.empty() && source.read_logs != ReadLogs::files)
    ways.push_back(directory_statements(session, folders, are_online));
  if (folders.empty() && !are_online) ways.push_back(source::archive_destination_statements(session));
  return fmt::format("{}", fmt::join(ways, "; or "));
}

// Enough to fill several pieces of a call. An open log may end sooner.
void verify_first_blocks(LogStore& store, const LogCopy& copy) {
  constexpr std::uint32_t most_bytes = 128 * 1024;
  const std::unique_ptr<LogInput> input = store.open(copy.path, copy.caching);
  const LogHeader& header = copy.header;
  const std::uint32_t end = std::max(header.end_block.value_or(header.file_blocks), first_record_block);
  BlockWindow window(most_bytes);
  window.reset(header, first_record_block);
  const auto fault =
      window.extend(*input, std::min(end - first_record_block, most_bytes / header.block_size));
  // An online log may also have been reused or cleared since its header was read.
  if (fault && copy.caching == Caching::cached && !header.is_open()) throw fault->in_file(copy.path);
}

}  // namespace

std::string check_log_ways(source::Session& session, SourceConfig& source, const Warn& warn) {
  source.found_logs = source::find_logs(session);
  const LogWays ways(source, source.found_logs);
  if (ways.archive_ways.empty()) {
    throw Error("",
                ways.unreached_archive_dirs.empty()
                    ? "the source has no valid archive destination of its own"
                    : fmt::format("the archives in {} cannot be read",
                                  fmt::join(ways.unreached_archive_dirs, " and ")),
                ways_to_mend(session, source, ways.unreached_archive_dirs, false));
  }
  if (ways.lists_archives() && !source::rows_if_allowed(session, "SELECT 1 FROM V$ARCHIVED_LOG WHERE 1 = 0"))
    throw Error("", "the archives cannot be listed",
                source::grant_statements(session, {"SELECT ON SYS.V_$ARCHIVED_LOG"}));
  const auto& members = source.found_logs.members;
  if (!ways.unreached_members.empty()) {
    const Error lack(
        "",
        fmt::format(
            "{} online logs, such as {}, cannot be read, so changes arrive only as each log is archived",
            ways.unreached_members.size(), ways.unreached_members.front()),
        ways_to_mend(session, source, ways.unreached_members, true));
    // Those who keep logs in ASM, or archives in a directory, may have chosen to do without.
    if (!ways.lists_archives() && !std::ranges::all_of(ways.unreached_members, is_in_asm)) throw Error(lack);
    warn(lack.what());
  } else if (source.online_logs.empty() && std::ranges::none_of(members, &source::LogMember::is_in_use)) {
    warn(
        "the source has no online or standby redo logs for its role, so changes arrive only as each log is "
        "archived");
  }
  const monitor::LogAccess access = ways.access();
  return "archives are read " + monitor::log_ways_text(access.archives) +
         (access.online_logs.empty() ? ""
                                     : fmt::format(", and {} online logs {}",
                                                   ways.online_files.size() + ways.remote_online_logs.size(),
                                                   monitor::log_ways_text(access.online_logs)));
}

std::string prove_logs(const FollowOptions& options, const Warn& warn) {
  LiveCatalog logs(options, real_clock());
  logs.poll();
  if (auto outage = logs.store().outage()) throw Error(*outage);
  if (auto trouble = options.archive_dirs.empty() ? logs.trouble() : std::nullopt) throw Error(*trouble);
  std::uint32_t incarnation = logs.first_resetlogs_id().value_or(0);
  std::set<std::uint32_t> threads(options.threads.begin(), options.threads.end());
  if (logs.catalog().successor(incarnation) == nullptr) {
    threads.insert(options.first_threads.begin(), options.first_threads.end());
  } else {
    incarnation = logs.catalog().incarnations().rbegin()->first;
  }
  // Capture goes on waiting for a thread that it has once been told of.
  for (const ThreadPosition& awaited : options.position) {
    if (awaited.log_write.sequence == 0) threads.insert(awaited.log_write.thread);
  }
  const SourceThreads& told = logs.store().threads();
  for (const auto& [thread, sequence] : told) threads.insert(thread);
  if (const auto found = logs.catalog().incarnations().find(incarnation);
      found != logs.catalog().incarnations().end()) {
    for (const auto& [thread, sequences] : found->second.threads) threads.insert(thread);
  }
  std::vector<std::string> proven;
  for (const std::uint32_t thread : threads) {
    const ThreadLogs& found = logs.catalog().logs(incarnation, thread);
    if (found.empty() && threads.size() > 1) throw thread_without_logs(thread);
    if (found.empty()) continue;
    if (told.contains(thread) && told.at(thread) > found.rbegin()->first + 1) {
      warn(fmt::format("redo thread {} is writing sequence {}, but the newest that can be read is {}", thread,
                       told.at(thread), found.rbegin()->first));
    }
    std::map<bool, LogCopy> newest;
    for (const auto& [sequence, copies] : found) {
      for (const LogCopy& copy : copies) newest.insert_or_assign(logs.is_online(copy.path), copy);
    }
    for (const auto& [is_online, copy] : newest) {
      verify_first_blocks(logs.store(), copy);
      proven.push_back(copy.path);
    }
  }
  return proven.empty() ? "there is no log to read yet"
                        : fmt::format("read and verified in {}", fmt::join(proven, ", "));
}

}  // namespace redomirror::agent
