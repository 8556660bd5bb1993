#include "source/dump_tool.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>
#include <thread>

#include "base/host_environment.h"
#include "base/log.h"
#include "config/text_file.h"
#include "source/advice.h"
#include "source/row_blocks.h"

namespace redomirror::source {
namespace {

constexpr std::size_t dump_piece_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_quoted_errors = 5;
constexpr std::chrono::milliseconds tool_poll_interval{50};

[[noreturn]] void refuse_dump(const std::string& where, const std::string& problem,
                              const std::string& remedy) {
  throw SourceError(SourceError::Kind::refused, where, problem, remedy);
}

// In a parameter file '#' opens a comment and lower case is folded, unless the name is quoted twice.
std::string parameter_name(const std::string& name) {
  if (name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$") == std::string::npos) return name;
  if (name.find_first_of("'\"\\\r\n") != std::string::npos)
    refuse_dump(name, "a parameter file cannot hold this name", R"(use engine = "native")");
  return "'\"" + name + "\"'";
}

std::string parameter_file(const DumpSettings& settings, const DumpRequest& request) {
  const bool pumps = request.tool == DumpTool::expdp;
  const std::string login = config::read_text_file(settings.login_file, "login file");
  std::set<std::string> names;
  for (const TablePtr& table : request.tables)
    names.insert(parameter_name(table->owner) +
                 (request.whole_schemas ? "" : '.' + parameter_name(table->name)));
  const char* const scope = !request.whole_schemas ? "TABLES" : pumps ? "SCHEMAS" : "OWNER";
  return fmt::format("USERID={}\n{}=({})\nFLASHBACK_SCN={}\n", login.substr(0, login.find('\n')), scope,
                     fmt::join(names, ",\n"), request.scn) +
         (pumps ? fmt::format("DIRECTORY={0}\nDUMPFILE={1}.dmp\nLOGFILE={1}.log\n", settings.directory,
                              request.name)
                : fmt::format("FILE={0}.dmp\nLOG={0}.log\nSTATISTICS=NONE\n", request.name));
}

// Removes what a run leaves behind, however it ends.
struct Leftovers {
  Leftovers() = default;
  Leftovers(const Leftovers&) = delete;
  Leftovers& operator=(const Leftovers&) = delete;
  ~Leftovers() {
    if (process != 0) {
      ::kill(process, SIGKILL);
      ::waitpid(process, nullptr, 0);
    }
    for (const Path& path : paths) {
      std::error_code failure;
      std::filesystem::remove_all(path, failure);
      if (failure) log_warning(IoError(path, "remove it", failure.value()).what());
    }
  }

  pid_t process = 0;
  std::vector<Path> paths;
};

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
}

// exp warns if its character set is not the database's. Names that we write or look for are UTF-8, though.
std::string tool_character_set(const ExpFacts& facts, const std::string& parameters) {
  const bool is_plain =
      is_plain_ascii(parameters) && std::ranges::all_of(facts.without_segment, [](const TablePtr& table) {
        return is_plain_ascii(table->name);
      });
  return is_plain && !facts.character_set.empty() ? facts.character_set : "AL32UTF8";
}

std::vector<std::string> dump_grants(const DumpSettings& settings, bool pumps) {
  if (!pumps) return {"EXP_FULL_DATABASE", "EXECUTE ON SYS.DBMS_FLASHBACK"};
  return {"DATAPUMP_EXP_FULL_DATABASE", "CREATE TABLE", "READ, WRITE ON DIRECTORY " + settings.directory};
}

// Oracle owns the dump, so it is the folder that must let us remove it.
void require_removable(const DumpSettings& settings) {
  if (::access(settings.directory_path.c_str(), W_OK | X_OK) == 0) return;
  refuse_dump(settings.directory_path, IoError("", "remove dumps from it", errno).problem(),
              "let the agent's account write to the folder of source.dump.directory");
}

pid_t start_tool(std::string program, const Path& folder, const std::string& character_set) {
  std::string language = "NLS_LANG=AMERICAN_AMERICA." + character_set;
  std::vector<char*> environment = host_environment();
  std::erase_if(environment, [](const char* entry) {
    return entry != nullptr && std::string_view(entry).starts_with("NLS_LANG=");
  });
  environment.insert(environment.begin(), language.data());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output", O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  std::string parameter = "PARFILE=parameters";
  const std::array<char*, 3> arguments{program.data(), parameter.data(), nullptr};
  pid_t process = 0;
  const int failure =
      posix_spawnp(&process, program.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    refuse_dump(program, IoError(program, "run it", failure).problem(),
                "set source.dump.programs to Oracle's bin folder");
  return process;
}

// exp exits with 0 even when it left out a table, so only the last word of the log counts.
void judge_dump(const std::string& program, const DumpSettings& settings, DumpTool tool, int status,
                const std::string& output) {
  const char* const success =
      tool == DumpTool::expdp ? "successfully completed" : "terminated successfully without warnings";
  if (status == 0 && output.find(success) != std::string::npos) return;
  std::vector<std::string> errors;
  std::istringstream lines(output);
  for (std::string line; errors.size() < most_quoted_errors && std::getline(lines, line);) {
    if (line.starts_with("ORA-") || line.starts_with("EXP-") || line.starts_with("UDE-"))
      errors.push_back(line);
  }
  const std::string ending = !WIFEXITED(status) ? fmt::format("it was ended by signal {}", WTERMSIG(status))
                             : status != 0      ? fmt::format("it exited with status {}", WEXITSTATUS(status))
                                                : fmt::format("its log does not say '{}'", success);
  const auto says = [&](const char* code) { return output.find(code) != std::string::npos; };
  const std::array lacks_of_grants{"EXP-00023", "PLS-00201", "ORA-01031", "ORA-01950",
                                   "ORA-31631", "ORA-31633", "ORA-39087", "ORA-39109"};
  const std::string remedy =
      std::ranges::any_of(lacks_of_grants, says)
          ? fmt::format("grant the user of source.dump.login_file {}{}",
                        fmt::join(dump_grants(settings, tool == DumpTool::expdp), "; "),
                        tool == DumpTool::expdp ? "; and a quota in its default tablespace" : "")
          : "fix that on the source, and take the snapshot again";
  throw SourceError(
      says("ORA-01555")   ? SourceError::Kind::too_old
      : says("ORA-01466") ? SourceError::Kind::redefined
                          : SourceError::Kind::refused,
      program, fmt::format("{}{}{}", ending, errors.empty() ? "" : ": ", fmt::join(errors, "; ")), remedy);
}

void require_exported(const DumpRequest& request, const ExpFacts& facts, const std::string& output) {
  for (const TablePtr& table : facts.without_segment) {
    // The log does not give the owner beside the name.
    auto missing = std::ranges::count_if(request.tables,
                                         [&](const TablePtr& other) { return other->name == table->name; });
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(" table ") != std::string::npos && line.find(". . exporting") != std::string::npos &&
          (line + ' ')
                  .find(' ' + table->name + ' ', line.find(" table ") + std::string_view(" table").size()) !=
              std::string::npos)
        --missing;
    }
    if (missing <= 0) continue;
    refuse_dump("table " + table->qualified_name(), "exp left it out, since it has no segment yet",
                fmt::format(R"(run ALTER TABLE {}.{} ALLOCATE EXTENT, or use engine = "expdp")",
                            sql_name(table->owner), sql_name(table->name)));
  }
}

void send_dump(const Path& path, const BlockSink& take) {
  const auto file = real_disk().open(path, OpenMode::read);
  if (file->size() == 0) refuse_dump(path, "the dump is empty", "see the tool's log");
  std::vector<std::uint8_t> piece(dump_piece_bytes);
  for (std::uint64_t at = 0; at < file->size(); at += piece.size())
    take(as_bytes(pack_block(Bytes(piece).first(file->read_at(at, piece)))));
}

}  // namespace

ExpFacts ask_exp_facts(Session& session, const DumpRequest& request) {
  ExpFacts facts{
      session.value("SELECT VALUE FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_CHARACTERSET'")};
  // Releases before 11.2 have neither the column nor such tables.
  const TextRows rows =
      rows_if_allowed(session, "SELECT OWNER, TABLE_NAME FROM ALL_TABLES WHERE SEGMENT_CREATED = 'NO'")
          .value_or(TextRows());
  const std::set<std::vector<std::string>> names(rows.begin(), rows.end());
  for (const TablePtr& table : request.tables) {
    if (names.contains({table->owner, table->name})) facts.without_segment.push_back(table);
  }
  return facts;
}

std::string check_dump_tool(Session& session, const DumpSettings& settings) {
  const bool pumps = !settings.directory.empty();
  const std::string login = config::read_text_file(settings.login_file, "login file");
  if (pumps) require_removable(settings);
  const std::vector<std::string> grants = dump_grants(settings, pumps);
  if (::strcasecmp(login.substr(0, login.find('/')).c_str(),
                   session.value("SELECT USER FROM DUAL").c_str()) != 0)
    return fmt::format("their login is another, whose grants are not checked; it needs {}",
                       fmt::join(grants, "; "));
  // DATAPUMP_EXP_FULL_DATABASE includes this role.
  if (!has_row(session, "SELECT 1 FROM SESSION_ROLES WHERE ROLE = 'EXP_FULL_DATABASE'"))
    throw Error("", "the login may not export other users' tables", grant_statements(session, grants));
  return "the login may export other users' tables";
}

void run_dump_tool(const DumpSettings& settings, const DumpRequest& request, const ExpFacts& facts,
                   const Path& work_directory, const BlockSink& take) {
  const bool pumps = request.tool == DumpTool::expdp;
  const std::string program = settings.programs / (pumps ? "expdp" : "exp");
  if (settings.login_file.empty() ||
      (pumps && (settings.directory.empty() || settings.directory_path.empty()))) {
    refuse_dump(program, "the agent is not set up to run it",
                "give login_file, and for expdp directory and directory_path, in the agent's [source.dump]");
  }
  if (request.name.empty() || request.name.find_first_of("/\\\r\n\"' ") != std::string::npos ||
      request.name.starts_with('.')) {
    refuse_dump(program, "the dump's name is not fit for a file", "");
  }
  const Path folder = work_directory / ("dump-" + request.name);
  const Path stem = (pumps ? settings.directory_path : folder) / request.name;
  const Path dump = stem.string() + ".dmp";
  if (pumps && real_disk().exists(dump)) refuse_dump(dump, "this file is in the way", "move it elsewhere");
  if (pumps) require_removable(settings);
  Leftovers leftovers;
  leftovers.paths = {folder, dump};
  real_disk().create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  const std::string parameters = parameter_file(settings, request);
  real_disk().open(folder / "parameters", OpenMode::replace)->write_at(0, as_bytes(parameters));

  const std::string character_set = tool_character_set(facts, parameters);
  leftovers.process = start_tool(program, folder, character_set);
  int status = 0;
  while (::waitpid(leftovers.process, &status, WNOHANG) == 0) {
    take(as_bytes(pack_block({})));
    std::this_thread::sleep_for(tool_poll_interval);
  }
  leftovers.process = 0;
  real_disk().remove(folder / "parameters");
  std::string output(read_file(real_disk(), folder / "output").text());
  if (character_set != "AL32UTF8")  // Its lines are quoted in messages.
    std::ranges::replace_if(
        output,
        [](char byte) {
          return !is_plain_ascii({&byte, 1});
        },
        '?');
  judge_dump(program, settings, request.tool, status, output);
  require_exported(request, facts, output);
  leftovers.paths.emplace_back(stem.string() + ".log");
  send_dump(dump, take);
}

}  // namespace redomirror::source
