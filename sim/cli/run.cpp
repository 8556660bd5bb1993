#include "sim/cli/run.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "base/disk.h"
#include "base/error.h"
#include "sim/cli/commands.h"

namespace redomirror::sim {
namespace {

const std::map<std::string, Version>& versions_by_name() {
  static const std::map<std::string, Version> versions{
      {"10.2", Version::v10_2}, {"11.2", Version::v11_2}, {"12.1", Version::v12_1}, {"12.2", Version::v12_2},
      {"18", Version::v18},     {"19", Version::v19},     {"21", Version::v21},     {"23", Version::v23}};
  return versions;
}

std::uint32_t at_most(std::uint64_t limit, std::uint64_t value, const std::string& flag) {
  if (value > limit) throw std::invalid_argument(fmt::format("{} is at most {}", flag, limit));
  return static_cast<std::uint32_t>(value);
}

Options database_options(const RunFlags& flags, bool wall_clock) {
  Options options;
  options.seed = flags.seed;
  options.version = versions_by_name().at(flags.version);
  options.byte_order = flags.byte_order == "big" ? std::endian::big : std::endian::little;
  options.block_bytes = at_most(4096, flags.block_bytes, "--block-bytes");
  options.cdb = !flags.no_cdb;
  options.strands = at_most(256, flags.strands, "--strands");
  options.threads = at_most(64, flags.threads, "--threads");
  options.online_groups = at_most(64, flags.online_groups, "--online-groups");
  options.online_members = at_most(5, flags.online_members, "--online-members");
  options.log_bytes = std::uint64_t{at_most(65'536, flags.log_mb, "--log-mb")} << 20U;
  options.piece_bytes = at_most(options.piece_bytes, flags.piece_bytes, "--piece-bytes");
  options.undo_block_bytes = at_most(options.undo_block_bytes, flags.undo_block_bytes, "--undo-block-bytes");
  if (flags.workload == "gbk") options.charset = Charset::zhs16gbk;
  if (!flags.charset.empty()) options.charset = charset_named(flags.charset);
  options.wall_clock = wall_clock;
  options.keep_history = false;
  return options;
}

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

void close_output(std::ofstream& file, const std::string& path) {
  file.close();
  if (!file) throw IoError(path, "write", errno);
}

}  // namespace

void add_run_flags(Command& command, RunFlags& flags) {
  std::vector<std::string> versions;
  for (const auto& [name, version] : versions_by_name()) versions.push_back(name);
  command.option("folder", flags.folder, "Gets archive/, dictionary.json and expected.jsonl").required();
  command.option("--workload", flags.workload, "What the database does").one_of(workload_names());
  command.option("--seed", flags.seed, "The same seed gives the same rows");
  command.option("--connections", flags.connections, "Transactions open at once; 0 is the workload's own");
  command.option("--statements", flags.statements, "Statements in a transaction; 0 is the workload's own");
  command.option("--unmirrored-percent", flags.unmirrored_percent,
                 "Share of the rows that goes to schema OTHER, which the expected rows leave out");
  command.option("--tables", flags.tables, "oltp, wide, gbk: spreads the rows over this many tables");
  std::vector<std::string> shapes = shape_names();
  shapes.insert(shapes.end(), {"keys", "names"});
  command.option("--shape", flags.shapes, "random: only these shapes; evolving: adds keys, names or types")
      .one_of(shapes);
  command.flag("--lobs", flags.lobs,
               "bank, evolving: adds LOB columns; keyless-lob: existing rows get messages of full length");
  command.option("--ddl-every", flags.ddl_every,
                 "bank, order-entry: commits between DDL statements; 0 is none");
  command.option("--existing-rows", flags.existing_rows,
                 "keyless-lob, mixed, oltp, retail: rows inserted first, in logs of their own");
  command.option("--update-percent", flags.update_percent, "keyless-lob: share of updates");
  command.option("--delete-percent", flags.delete_percent, "keyless-lob: share of deletes");
  command.option("--lob-mb", flags.lob_mb, "huge-lob: million bytes in each value");
  command.option("--oracle", flags.version, "The release whose redo is written").one_of(versions);
  command.option("--byte-order", flags.byte_order, "Of the database host").one_of({"little", "big"});
  command.option("--charset", flags.charset, "Oracle's name of the database character set");
  command.flag("--no-cdb", flags.no_cdb, "A database without containers");
  command.option("--block-bytes", flags.block_bytes, "Redo block size: 512, 1024 or 4096");
  command.option("--strands", flags.strands, "Log buffer strands");
  command.option("--threads", flags.threads, "RAC instances");
  command.option("--log-mb", flags.log_mb, "Size of a log, in MiB");
  command.option("--online-groups", flags.online_groups,
                 "Online logs of each thread; 0 writes only archives");
  command.option("--online-members", flags.online_members, "Copies of each online log");
  command.option("--piece-bytes", flags.piece_bytes, "Larger rows are chained");
  command.option("--undo-block-bytes", flags.undo_block_bytes, "Larger undo records are split");
  command.option("--changes", flags.changes_file, "Writes the committed changes here, as `mine` prints them")
      .placeholder("FILE");
  command.flag("--readable", flags.readable,
               "Lets SQL read the rows as of an SCN, at the URL in the file source-url");
  command.flag("--no-expected", flags.no_expected, "Does not write expected.jsonl");
}

std::ofstream create_output(const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  if (!file) throw IoError(path, "create", errno);
  return file;
}

Run::Run(const RunFlags& flags, bool wall_clock) : flags_(flags) {
  if (std::filesystem::exists(std::filesystem::path(flags.folder) / "dictionary.json")) {
    throw UsageError(flags.folder, "the folder already holds a simulated database",
                     "remove it, or name another folder");
  }
  if (flags.readable && !std::filesystem::exists(program_folder() / Flashback::driver_file)) {
    throw UsageError("--readable", "the simulator's ODBC driver is not beside this program",
                     "run the simulator that scripts/build makes; the packages leave its driver out");
  }
  try {
    const WorkloadOptions options{at_most(100'000, flags.connections, "--connections"),
                                  flags.statements,
                                  at_most(100, flags.unmirrored_percent, "--unmirrored-percent"),
                                  flags.shapes,
                                  flags.lobs,
                                  flags.ddl_every,
                                  flags.existing_rows,
                                  at_most(100, flags.update_percent, "--update-percent"),
                                  at_most(100, flags.delete_percent, "--delete-percent"),
                                  std::uint64_t{at_most(4000, flags.lob_mb, "--lob-mb")} * 1'000'000,
                                  at_most(100'000, flags.tables, "--tables")};
    database_ = std::make_unique<Database>(flags.folder, database_options(flags, wall_clock));
    workload_ = make_workload(flags.workload, *database_, options);
  } catch (const std::invalid_argument& problem) {
    throw UsageError("options", problem.what(), "see --help");
  }
  if (flags.readable && wall_clock) make_readable();
  if (flags.changes_file.empty()) return;
  changes_ = create_output(flags.changes_file);
  database_->on_change([this](const Change& change) {
    if (change.owner != unmirrored_owner) changes_ << change.json() << '\n';
  });
}

void Run::make_readable() {
  const std::filesystem::path folder = flags_.folder;
  flashback_ = std::make_unique<Flashback>(*database_, folder / "source.db");
  const std::string url = flashback_->url(program_folder());
  replace_file_durably(real_disk(), folder / "source-url", as_bytes(url + '\n'));
}

void Run::finish() {
  workload_->commit_open_transactions();
  if (flags_.readable && !flashback_) make_readable();
  database_->finish();
  if (changes_.is_open()) close_output(changes_, flags_.changes_file);
  if (!flags_.no_expected) {
    State state = database_->state();
    std::erase_if(state, [](const auto& table) {
      return table.first.starts_with(std::string(unmirrored_owner) + ".");
    });
    const std::string path = std::filesystem::path(flags_.folder) / expected_rows_file;
    std::ofstream file = create_output(path);
    write_state(file, state);
    close_output(file, path);
  }
  fmt::print(R"({{"redo_bytes":{},"statements":{},"transactions":{},"last_commit_scn":{},"setup_logs":{}}})"
             "\n",
             database_->log().bytes_written(), workload_->statements(), workload_->commits(),
             database_->last_commit_scn(), workload_->setup_logs());
}

}  // namespace redomirror::sim
