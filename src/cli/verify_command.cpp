// The server does the work, so a comparison goes on when this command is interrupted.
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <thread>

#include "cli/commands.h"
#include "cli/side.h"
#include "config/units.h"
#include "server/server.h"

namespace redomirror {
namespace {

struct VerifyArguments {
  std::string config;
  std::string mirror;
  std::vector<std::string> tables;
  std::string rate;
  std::uint64_t id = 0;
  bool repair = false;
  bool resume = false;
  bool wait = false;
  bool cancel = false;
  bool show = false;
  bool history = false;
  bool as_json = false;
};

struct FinishedRun : api::Run {
  std::vector<api::Difference> differing_rows;
};
BOOST_DESCRIBE_STRUCT(FinishedRun, (api::Run), (differing_rows))

struct VerifyOutcome {
  FinishedRun comparison;
  config::Omitted<FinishedRun> repair{};
};
JSON_FIELDS(VerifyOutcome, comparison, repair)

std::string in_words(std::string state) {
  std::ranges::replace(state, '_', ' ');
  return state;
}

std::string verified_table_line(const api::TableResult& table) {
  std::string line = fmt::format("{}: {}, {} rows", table.name, in_words(table.state), table.rows);
  for (const auto& [kind, count] : {std::pair("missing", table.missing),
                                    {"extra", table.extra},
                                    {"changed", table.changed},
                                    {"unlisted", table.unlisted}}) {
    if (count > 0) line += fmt::format(", {} {}", count, kind);
  }
  if (table.scn != 0) line += fmt::format(", at SCN {}", table.scn);
  if (!table.columns_left_out.empty())
    line += fmt::format("; not compared: {}", fmt::join(table.columns_left_out, ", "));
  if (!table.note.empty()) line += "; " + table.note;
  for (const std::string& note : table.schema_notes) line += "\n  " + note;
  return line;
}

std::string verify_summary_line(const api::RunSummary& run) {
  const bool repairs = run.origin == "repair";
  const std::string left = !repairs        ? ""
                           : run.remaining ? fmt::format(", {} left", *run.remaining)
                                           : ", and it is not known how many are left";
  const bool is_whole = run.state == "equal" || run.state == "different" || run.state == "repaired";
  return fmt::format("{} {}: {}; {} of {} tables, {} rows, {} differences{}{}",
                     repairs ? "repair" : "comparison", run.id, in_words(run.state), run.tables_done,
                     run.tables_total, run.rows, run.differences, is_whole ? "" : " in what was compared",
                     left);
}

class VerifyCommand {
 public:
  explicit VerifyCommand(const VerifyArguments& arguments)
      : arguments_(arguments), config_(read_server_config(arguments.config)) {}

  int run() const {
    const VerifyArguments& given = arguments_;
    const bool compares = !given.cancel && !given.history && !given.show && given.id == 0;
    const int modes = int{given.cancel} + int{given.history} + int{given.show || given.id != 0};
    if (modes > 1 ||
        (!compares && (given.resume || given.wait || !given.tables.empty() || !given.rate.empty())) ||
        (given.repair && (given.cancel || given.history)))
      throw UsageError("", "these flags do not go together", "see `redomirror verify --help`");
    if (given.history) return print_history();
    if (given.cancel) {
      const api::RunMessage answer = call_server(config_, api::verify_cancel, {given.mirror});
      std::cout << (given.as_json ? config::json_text(config::write_json(answer)) : answer.message) << '\n';
      return 0;
    }
    const api::VerifyRequest request{given.mirror, given.tables, given.rate, given.resume};
    VerifyOutcome outcome{follow(compares ? start(request) : given.id)};
    print(outcome.comparison);
    if (given.repair && outcome.comparison.state == "different") {
      outcome.repair =
          follow(call_server(config_, api::verify_repair, {given.mirror, outcome.comparison.id}).id);
      print(*outcome.repair);
    }
    if (given.as_json) print_json(outcome);
    const std::string state = outcome.repair.value_or(outcome.comparison).state;
    return (state == "equal" || state == "repaired") && compared_all(outcome.comparison) ? 0 : 1;
  }

 private:
  static bool compared_all(const api::Run& run) {
    return std::ranges::none_of(run.tables, [](const api::TableResult& table) {
      return table.state == "skipped" || table.state == "failed" || table.state == "partly_compared";
    });
  }

  bool is_comparing() const {
    const api::RunStatus status = call_server(config_, api::verify_status, {arguments_.mirror});
    return status.run && status.run->running;
  }

  // A schedule may start its own comparison at any moment, and only one can run.
  std::uint64_t start(const api::VerifyRequest& request) const {
    for (int attempts = arguments_.wait ? 3 : 1;;) {
      if (arguments_.wait) await_readiness();
      try {
        return call_server(config_, api::verify_start, request).id;
      } catch (const Error&) {
        if (--attempts == 0) throw;
      }
    }
  }

  void await_readiness() const {
    const server::MirrorConfig& mirror = mirror_config_named(config_, arguments_.mirror);
    for (const auto print_progress = progress_printer();;
         std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
      const monitor::ServerStatus all = server::ask_status(config_);
      if (!all.process.running && real_clock().steady() < server_starts_by_) continue;
      if (!all.process.running) return;  // The call that follows says so.
      const monitor::MirrorStatus status = server::status_named(all.mirrors, mirror.name);
      if (status.state == "stopped" || status.state == "paused" || status.state == "promoted") {
        throw Error("mirror " + mirror.name, "it is " + status.state, "see `redomirror doctor`");
      }
      const bool is_loading = status.state == "loading" ||
                              std::ranges::count(status.tables, "loading", &monitor::TableStatus::state) > 0;
      const bool has_agent = server::status_named(all.agents, mirror.agent).link.connected;
      const bool is_consistent = status.baseline == "done" || status.baseline == "given_scn" ||
                                 (status.baseline == "none" && status.applied.scn != 0);
      const bool is_loaded = is_consistent && !is_loading;
      if (has_agent && is_loaded && !is_comparing()) return;
      print_progress(!has_agent                     ? "waiting for the agent to connect"
                     : is_loaded                    ? "waiting for the comparison that is under way"
                     : status.load_progress.empty() ? "waiting; the mirror is " + status.state
                                                    : status.load_progress);
    }
  }

  // 0 is the newest.
  FinishedRun follow(std::uint64_t id) const {
    constexpr Duration between_reports = std::chrono::seconds(5);
    api::RunRequest request{arguments_.mirror, id == 0 ? std::nullopt : std::optional(id)};
    for (SteadyTime shown_at = real_clock().steady();;
         std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
      const api::RunStatus status = call_server(config_, api::verify_status, request);
      if (!status.run) throw Error("", "the mirror has not been compared yet", "run `redomirror verify`");
      const api::Run& run = *status.run;
      request.id = run.id;
      if (!run.running) return {run, call_server(config_, api::verify_differences, request).differences};
      if (real_clock().steady() - shown_at < between_reports) continue;
      shown_at = real_clock().steady();
      std::cerr << fmt::format("{} of {} tables; {}\n", run.tables_done, run.tables_total, run.progress);
    }
  }

  void print(const FinishedRun& run) const {
    if (arguments_.as_json) return;
    const bool repairs = run.origin == "repair";
    if (!repairs) {
      for (const api::Difference& row : run.differing_rows)
        std::cout << fmt::format("{:<7}  {}  {}\n", row.kind, row.table, row.row);
    }
    for (const api::TableResult& table : run.tables) std::cout << verified_table_line(table) << '\n';
    std::cout << verify_summary_line(run) << '\n';
    for (const std::string& remark : {run.progress, run.problem}) {
      if (!remark.empty()) std::cout << remark << '\n';
    }
    std::cout << fmt::format(
        "{} of rows read at the source, {} over the link; apply was held for {} ms at most\n",
        config::size_text(run.bytes_read), config::size_text(run.link_bytes), run.longest_hold_ms);
    if (!repairs && run.state == "different") {
      std::cout << (arguments_.repair ? "repairing these rows of the target:\n"
                                      : "--repair would change these rows of the target:\n");
      for (const std::string& line : run.plan) std::cout << "  " << line << '\n';
    }
    std::cout.flush();
  }

  int print_history() const {
    const api::RunList history = call_server(config_, api::verify_history, {arguments_.mirror});
    if (arguments_.as_json) {
      print_json(history);
      return 0;
    }
    for (const api::RunSummary& run : history.runs) {
      std::cout << fmt::format("{}  {:<8}  {}\n", iso_time(monitor::wall_time(run.begun_ms)), run.origin,
                               verify_summary_line(run));
    }
    return 0;
  }

  const VerifyArguments& arguments_;
  const server::Config config_;
  // `systemctl start` returns before the server answers.
  const SteadyTime server_starts_by_ = real_clock().steady() + std::chrono::seconds(10);
};

}  // namespace

void add_verify_command(Command& program) {
  const auto arguments = std::make_shared<VerifyArguments>();
  Command command =
      program.subcommand("verify", "Compare a mirror's target with the source, while both change");
  add_config_option(command, arguments->config);
  add_mirror_option(command, arguments->mirror);
  command.option("--table", arguments->tables, "OWNER.TABLE, with wildcards; may be repeated")
      .placeholder("PATTERN");
  command.option("--rate", arguments->rate, "Rows to read a second, like 20MB; 0 is no limit")
      .placeholder("SIZE");
  command.flag("--repair", arguments->repair, "Then show what it will change on the target, and do it");
  command.flag("--wait", arguments->wait,
               "First wait until the agent is connected and the tables are loaded");
  command.flag("--resume", arguments->resume, "Go on with the comparison that was cancelled or failed");
  command.flag("--cancel", arguments->cancel, "End the comparison that is under way");
  command.flag("--show", arguments->show, "Start none: wait for the newest, and show it");
  command.option("--id", arguments->id, "As --show, for this comparison").placeholder("N");
  command.flag("--history", arguments->history, "List the comparisons");
  command.flag("--json", arguments->as_json, "Print one JSON object");
  command.footer("The exit status is 0 only if every table is equal in all its columns, or was repaired.");
  command.on_run([arguments] { return VerifyCommand(*arguments).run(); });
}

}  // namespace redomirror
