// promote and switchover.
#include <fmt/format.h>

#include <iostream>
#include <memory>

#include "base/confidential.h"
#include "cli/commands.h"
#include "cli/reverse_mirror.h"
#include "cli/side.h"
#include "mirror/state_files.h"
#include "monitor/status_text.h"
#include "server/drills.h"
#include "server/failover_operations.h"

namespace redomirror {
namespace {

struct FailoverArguments {
  std::string config;
  api::SwitchoverRequest request;
  bool keep_delay = false;
  bool apply_delayed = false;
  bool as_json = false;
  ReverseOptions reverse;
  bool drills = false;
  api::DrillRequest drill;
};

// `drill` is the same answer, if it is a drill's.
std::string promotion_text(const api::PromotionReport& answer, const api::DrillReport* drill = nullptr) {
  std::string out = answer.message + '\n';
  const auto line = [&](const char* label, const std::string& text) {
    out += fmt::format("  {:<13}{}\n", label, text);
  };
  line("target", answer.target);
  if (answer.state != "failed")
    line(answer.promoted_ms != 0 ? "holds" : "will hold",
         fmt::format("every transaction up to SCN {}", answer.scn));
  if (answer.commit_time_ms != 0) line("last commit", iso_time(monitor::wall_time(answer.commit_time_ms)));
  if (answer.waiting_transactions != 0)
    line("to apply", fmt::format("{} transactions", answer.waiting_transactions));
  if (answer.unapplied_transactions != 0)
    line("left out", fmt::format("{} committed transactions", answer.unapplied_transactions));
  if (drill == nullptr) {
    line("discarded", fmt::format("{} open transactions", answer.discarded_transactions));
  } else if (answer.state != "failed") {
    const auto seconds = [](std::int64_t ms) { return static_cast<double>(ms) / 1000; };
    line("copied", fmt::format("{} tables: {} rows loaded, {} transactions applied", drill->tables,
                               drill->rows_loaded, drill->transactions));
    line("took", fmt::format("{:.2f} s to build the copy, {:.2f} s to promote it", seconds(drill->copy_ms),
                             seconds(drill->promotion_ms)));
  }
  for (const api::PromotionStep& step : answer.steps) {
    const std::string& failure = step.failure;
    line(!failure.empty()          ? "FAILED"
         : answer.promoted_ms != 0 ? "done"
                                   : "to do",
         step.description + (failure.empty() ? "" : ": " + failure));
  }
  if (answer.new_scn != 0) line("own SCN", fmt::format("{}, when it was ready", answer.new_scn));
  for (const std::string& warning : answer.warnings) line("warning", warning);
  for (const api::Obstacle& obstacle : answer.obstacles) {
    line("obstacle", obstacle.problem);
    line("", "hint: " + obstacle.remedy);
  }
  return out;
}

api::PromotionReport call_failover(const std::string& method, const server::Config& config,
                                   const FailoverArguments& arguments, bool is_promoted) {
  api::SwitchoverRequest switchover = arguments.request;
  switchover.mirror = server::mirror_config_named(config, switchover.mirror).name;
  const api::PromoteRequest promotion{switchover, arguments.keep_delay, arguments.apply_delayed};
  const bool promotes = method == api::promote.name;
  const auto alone = [&] {
    if (promotes || is_promoted) return config::write_json(server::promote_without_server(config, promotion));
    throw Error(arguments.config, "the server is not running, so what the source has committed is not known",
                "start it with `redomirror server`; if the source is lost, run `redomirror promote`");
  };
  const api::Json answer = control::call_or_work_alone(
      config.state_dir, promotes && promotion.dry_run ? api::promote_plan.name : method,
      promotes ? params_of(promotion) : params_of(switchover), alone);
  return config::read_json<api::PromotionReport>(answer, "answer");
}

// In this process, whether or not the server runs, so that Ctrl-C ends it.
int run_drill_command(const FailoverArguments& arguments) {
  const ReverseOptions& reverse = arguments.reverse;
  for (const auto& [flag, is_given] :
       {std::pair("--dry-run", arguments.request.dry_run),
        {"--force", arguments.request.force},
        {"--keep-delay", arguments.keep_delay},
        {"--apply-delayed", arguments.apply_delayed},
        {"--reverse", !(reverse.folder + reverse.old_source + reverse.new_source).empty()}}) {
    if (is_given) throw UsageError("", fmt::format("{} does not go with --drill", flag), "leave it out");
  }
  api::DrillRequest request = arguments.drill;
  request.mirror = arguments.request.mirror;
  request.keep_helpers = arguments.request.keep_helpers;
  request.directory = std::filesystem::current_path();
  const api::DrillReport answer =
      server::drill(read_server_config(arguments.config), request, jobs::Job(), progress_printer());
  api::Json json = config::write_json(answer);
  rewrite_strings(json, show_confidential);
  std::cout << (arguments.as_json ? config::json_text(json) + '\n'
                                  : show_confidential(promotion_text(answer, &answer)));
  return answer.state == "ready" ? 0 : 1;
}

int run_failover(const std::string& method, const FailoverArguments& arguments) {
  if (arguments.drills) return run_drill_command(arguments);
  if (!params_of(arguments.drill).empty())
    throw UsageError("", "--target, --password-file and --exclude are for a drill",
                     "add --drill, or leave them out to promote the mirror's own target");
  const server::Config config = read_server_config(arguments.config);
  const server::MirrorConfig& mirror = server::mirror_config_named(config, arguments.request.mirror);
  const Path folder = server::folder_of(config, mirror);
  const bool reverses = !arguments.reverse.folder.empty();
  if (reverses) {
    check_reverse_mirror(arguments.reverse, mirror, mirror::has_promotion(real_disk(), folder));
  } else if (!arguments.reverse.old_source.empty() || !arguments.reverse.new_source.empty()) {
    throw UsageError("", "no folder is named for the reverse mirror's files", "give --reverse FOLDER");
  }
  const api::PromotionReport answer =
      call_failover(method, config, arguments, mirror::has_promotion(real_disk(), folder));
  std::cout << (arguments.as_json ? config::json_text(config::write_json(answer)) + '\n'
                                  : promotion_text(answer));
  if (arguments.request.dry_run) return answer.state == "ready" || answer.state == "promoted" ? 0 : 1;
  if (const auto promotion = mirror::load_promotion(real_disk(), folder); reverses && promotion)
    (arguments.as_json ? std::cerr : std::cout)
        << write_reverse_mirror(arguments.reverse, mirror, *promotion);
  return 0;
}

Command add_failover_command(Command& program, const std::shared_ptr<FailoverArguments>& arguments,
                             const std::string& name, const std::string& help) {
  Command command = program.subcommand(name, help);
  add_config_option(command, arguments->config);
  add_mirror_option(command, arguments->request.mirror);
  command.flag("--dry-run", arguments->request.dry_run,
               "Only say what would be done; exit status 1 if it is not ready");
  command.flag("--force", arguments->request.force,
               "Also with tables out of step or redo missing, and past steps that fail");
  command.flag("--keep-helpers", arguments->request.keep_helpers, "Leave our columns and indexes for later");
  command.flag("--json", arguments->as_json, "Print one JSON object");
  command.option("--reverse", arguments->reverse.folder, "Write the reverse mirror's configuration there")
      .placeholder("FOLDER");
  command
      .option("--old-source", arguments->reverse.old_source,
              "The reverse mirror's target, without its password")
      .placeholder("URL");
  command
      .option("--new-source", arguments->reverse.new_source,
              "Its agent's login, if not this mirror's target URL")
      .placeholder("URL");
  command.option("--reverse-server", arguments->reverse.server, "Where its agent reaches its server")
      .placeholder("HOST:PORT");
  command.on_run([name, arguments] { return run_failover(name, *arguments); });
  return command;
}

}  // namespace

void add_failover_commands(Command& program) {
  const auto arguments = std::make_shared<FailoverArguments>();
  Command promote = add_failover_command(program, arguments, "promote",
                                         "Make a mirror's target take over from a source that is lost");
  promote.flag("--keep-delay", arguments->keep_delay, "Leave out what the mirror's delay still holds back");
  promote.flag("--apply-delayed", arguments->apply_delayed,
               "Apply that too; a delayed mirror needs one of the two");
  promote.flag("--drill", arguments->drills, "Promote a copy as of now instead, while the mirror goes on");
  promote
      .option("--target", arguments->drill.target,
              "A database for drills alone; by default that of [mirror.drill]")
      .placeholder("URL");
  promote.option("--password-file", arguments->drill.password_file, "Holds that target's password")
      .placeholder("FILE");
  promote.option("--exclude", arguments->drill.exclude, "Tables to leave out of the drill; may be repeated")
      .placeholder("PATTERN");
  Command switchover =
      add_failover_command(program, arguments, "switchover",
                           "Promote a mirror with no loss, once the applications have left the source");
  switchover
      .option("--scn", arguments->request.scn,
              "The source's SCN after they left; by default the agent asks for it")
      .placeholder("SCN");
  switchover.option("--wait", arguments->request.wait_seconds, "How long to wait for the redo up to that SCN")
      .placeholder("SECONDS");
  switchover.option("--quiet", arguments->request.quiet_seconds, "How long to watch for further commits")
      .placeholder("SECONDS");
}

}  // namespace redomirror
