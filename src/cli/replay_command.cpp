#include <fmt/format.h>

#include "apply/applier.h"
#include "base/cores.h"
#include "base/heap.h"
#include "base/log.h"
#include "cli/apply_arguments.h"
#include "cli/commands.h"
#include "cli/common_arguments.h"
#include "cli/log_pipeline.h"
#include "server/given_names.h"

namespace redomirror {
namespace {

struct ReplayArguments {
  std::vector<std::string> logs;
  std::string dictionary;
  FilterRules filter;
  WalletArguments wallet;
  TargetArguments target;
  ApplyArguments apply;
  std::uint64_t connections = 1;
};

void print_replay_summary(const ApplyStatistics& done, const PipelineResult& result) {
  fmt::print(
      "transactions: {}, inserts: {}, updates: {}, deletes: {}, schema changes: {}; the target is at SCN "
      "{}\n",
      done.transactions, done.rows.inserts, done.rows.updates, done.rows.deletes, done.schema_changes,
      done.position.scn);
  if (done.conflicts + done.skipped_transactions > 0) {
    fmt::print("conflicts: {}, skipped transactions: {}; see the exceptions table on the target\n",
               done.conflicts, done.skipped_transactions);
  }
  if (result.unfinished_transactions > 0) {
    fmt::print("transactions still open where the logs end: {}; give these logs again with the later ones\n",
               result.unfinished_transactions);
  }
}

ApplyStatistics with_counts_of(const ApplyStatistics& earlier, ApplyStatistics done) {
  done.transactions += earlier.transactions;
  done.rows.inserts += earlier.rows.inserts;
  done.rows.updates += earlier.rows.updates;
  done.rows.deletes += earlier.rows.deletes;
  done.schema_changes += earlier.schema_changes;
  done.conflicts += earlier.conflicts;
  done.skipped_transactions += earlier.skipped_transactions;
  return done;
}

void require_all_in_step(const ApplyStatistics& done) {
  std::vector<std::string> names;
  for (const auto& [object, table] : done.ledger) {
    using State = LedgerEntry::State;
    if (table.state != State::lacking && table.state != State::out_of_step && table.state != State::loading)
      continue;
    log_error(fmt::format("table {}: {}", table.qualified_name(), table.reason));
    names.push_back(table.qualified_name());
  }
  if (names.empty()) return;
  throw Error("", fmt::format("these tables are out of step: {}", fmt::join(names, ", ")),
              "only a server can load them again: give it a mirror with this target and position_name, and "
              "run `redomirror reload --table NAME`");
}

int replay(const ReplayArguments& arguments) {
  ApplyOptions options = arguments.apply.options(arguments.target.is_oracle());
  keep_freed_memory(32);
  options.idle_save_interval = {};
  options.threads = usable_cores();
  if (arguments.connections < 1 || arguments.connections > LaneOptions::most_connections) {
    throw UsageError(fmt::format("--connections {}", arguments.connections), "that many cannot apply",
                     fmt::format("give a number from 1 to {}", LaneOptions::most_connections));
  }
  options.lanes.connections = arguments.connections;
  const auto master_keys = arguments.wallet.load();
  const std::unique_ptr<Target> target = arguments.target.make();
  for (ApplyStatistics earlier;;) {
    std::unique_ptr<Catalog> catalog = load_catalog(arguments.dictionary, arguments.filter);
    std::vector<TargetName> tables;
    for (const TablePtr& table : catalog->mirrored_tables()) tables.push_back({table->owner, table->name});
    Applier applier(*target, options);
    PipelineOptions pipeline{{arguments.logs.begin(), arguments.logs.end()}};
    pipeline.named_tables = arguments.filter.include;
    pipeline.master_keys = master_keys;
    pipeline.mirror_after = applier.resume_point(catalog->database());
    try {
      const PipelineResult result = run_pipeline(std::move(catalog), pipeline, applier);
      print_replay_summary(with_counts_of(earlier, applier.statistics()), result);
      require_all_in_step(applier.statistics());
      for (const auto& [object, table] : applier.statistics().ledger)
        tables.push_back({table.owner, table.name});
      if (const auto unused = server::unused_settings(options, tables, arguments.target.is_oracle()))
        throw UsageError("", unused->problem(), unused->remedy());
      return 0;
    } catch (const RestartTransaction&) {
      earlier = with_counts_of(earlier, applier.statistics());
    }
  }
}

}  // namespace

void add_replay_command(Command& program) {
  auto arguments = std::make_shared<ReplayArguments>();
  Command command = program.subcommand(
      "replay", "Apply the committed changes in redo logs to a database, from where it stands");
  add_logs_argument(command, arguments->logs);
  command.option("--dictionary", arguments->dictionary, "Names and types, as of the start")
      .required()
      .placeholder("FILE");
  arguments->target.add_to(command);
  add_filter_options(command, arguments->filter);
  arguments->wallet.add_to(command);
  arguments->apply.add_to(command);
  command
      .option("--connections", arguments->connections,
              "Write rows on this many connections, to PostgreSQL or Oracle")
      .placeholder("N");
  command.on_run([arguments] { return replay(*arguments); });
}

}  // namespace redomirror
