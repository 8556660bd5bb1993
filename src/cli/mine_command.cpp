#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/cores.h"
#include "base/heap.h"
#include "base/log.h"
#include "base/scratch_directory.h"
#include "cli/commands.h"
#include "cli/common_arguments.h"
#include "cli/log_pipeline.h"
#include "cli/selection_arguments.h"
#include "history/undo/undo.h"
#include "render/renderers.h"

namespace redomirror {
namespace {

struct MineArguments {
  std::vector<std::string> logs;
  std::string dictionary;
  FilterRules filter;
  WalletArguments wallet;
  std::string format = "sql";
  std::vector<std::string> text_rules;
  SelectionArguments selection;
  std::string undo_for = "source";
  bool partial_rows = false;
  bool uncommitted = false;
  bool lob_steps = false;
};

// Capture and the output are each one thread's work, and more renderers than this only wait for them.
constexpr std::size_t most_renderers = 8;

// The reader of a pipe has all that it wants, as `head` does.
struct OutputClosed {};

void write_mined(ByteBuffer& text) {
  for (Bytes rest = text.bytes(); !rest.empty();) {
    const ssize_t count = ::write(STDOUT_FILENO, rest.data(), rest.size());
    if (count < 0 && errno == EPIPE) throw OutputClosed();
    if (count < 0 && errno != EINTR) throw IoError("standard output", "write to it", errno);
    if (count > 0) rest = rest.subspan(static_cast<std::size_t>(count));
  }
}

void warn_of_incomplete(const PipelineResult& result) {
  const std::uint64_t count = result.counters.incomplete_transactions + result.unfinished_transactions;
  if (count == 0) return;
  log_warning(std::to_string(count) +
              (count == 1 ? " transaction begins or ends" : " transactions begin or end") +
              " outside these logs and " + (count == 1 ? "is" : "are") +
              " left out; --uncommitted shows what is here");
}

int mine_undo(const MineArguments& arguments, const history::Selection& selection,
              std::unique_ptr<Catalog> catalog, const PipelineOptions& options) {
  history::UndoDestination destination = history::destination_named(arguments.undo_for);
  destination.partial_rows = arguments.partial_rows;
  destination.options.text_rules = arguments.text_rules;
  const ScratchDirectory folder;
  history::UndoCollector collector(selection, history::parse_text_rules(text_rules_for(destination)), nullptr,
                                   folder.path());
  const PipelineResult result = run_pipeline(std::move(catalog), options, collector);
  for (const Xid& xid : selection.xids) {
    if (!collector.has_met(xid))
      throw UsageError("transaction " + to_string(xid),
                       "these logs do not hold it whole, or it changed no listed table",
                       "add the logs from its start to its commit");
  }
  if (result.counters.incomplete_transactions + result.unfinished_transactions > 0)
    collector.note_missing("the transactions that begin or end outside these logs");
  constexpr std::size_t piece_size = std::size_t{256} << 10U;
  ByteBuffer text;
  const api::UndoScript script = write_undo_script(collector, destination, [&](std::string_view piece) {
    text.append(piece);
    if (text.size() < piece_size) return;
    write_mined(text);
    text.clear();
  });
  write_mined(text);
  return report_undo(script);
}

// A row is followed from change to change, so a selection is made on one thread.
PipelineResult mine_selected(const history::Selection& selection, std::unique_ptr<Catalog> catalog,
                             const PipelineOptions& options, const RenderOptions& rendering) {
  const auto fits_key = [&](const TablePtr& table) { return selection.key_columns(*table).has_value(); };
  if (!selection.key.empty() && std::ranges::none_of(catalog->mirrored_tables(), fits_key))
    log_warning("no table of the dictionary has the columns of --key");
  const std::unique_ptr<ChangeSink> renderer = make_renderer(rendering, write_mined);
  history::SelectingSink sink(selection, rendering.text_rules, *renderer);
  return run_pipeline(std::move(catalog), options, sink);
}

int mine(const MineArguments& arguments) {
  const history::Selection selection(arguments.selection.read());
  const bool undoes = arguments.format == "undo";
  if (arguments.dictionary.empty() && (undoes || !selection.key.empty()))
    throw UsageError(undoes ? "--format undo" : "--key", "it needs the columns' names and types",
                     "add --dictionary FILE");
  if (undoes && (arguments.uncommitted || arguments.lob_steps))
    throw UsageError("--format undo", "it takes back whole, committed changes",
                     "drop --uncommitted and --lob-steps");
  RenderOptions rendering;
  rendering.format = arguments.format == "json" ? RenderFormat::json : RenderFormat::sql;
  rendering.lob_steps = arguments.lob_steps;
  rendering.text_rules = history::parse_text_rules(arguments.text_rules);

  PipelineOptions options{{arguments.logs.begin(), arguments.logs.end()}};
  options.named_tables = arguments.filter.include;
  options.master_keys = arguments.wallet.load();
  options.include_incomplete = arguments.uncommitted;
  options.fold_lobs = !arguments.lob_steps;
  options.output = ProgressBar::Output::meanwhile;
  keep_freed_memory(32);
  constexpr int pipe_size = 1 << 20;
  ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, pipe_size);  // Fails harmlessly on anything but a pipe.
  try {
    std::unique_ptr<Catalog> catalog = load_catalog(arguments.dictionary, arguments.filter);
    if (undoes) return mine_undo(arguments, selection, std::move(catalog), options);
    const PipelineResult result = selection.is_everything()
                                      ? render_logs(std::move(catalog), options, rendering, write_mined,
                                                    std::min(usable_cores(), most_renderers))
                                      : mine_selected(selection, std::move(catalog), options, rendering);
    if (!arguments.uncommitted) warn_of_incomplete(result);
  } catch (const OutputClosed&) {
    log_debug("standard output was closed");
  }
  return 0;
}

}  // namespace

void add_mine_command(Command& program) {
  auto arguments = std::make_shared<MineArguments>();
  Command command = program.subcommand("mine", "Print the committed changes in redo logs, as SQL or JSON");
  add_logs_argument(command, arguments->logs);
  command
      .option("--dictionary", arguments->dictionary,
              "Names and types; without it, columns are numbered and values are hex")
      .placeholder("FILE");
  add_filter_options(command, arguments->filter);
  arguments->wallet.add_to(command);
  command
      .option("--format", arguments->format,
              "SQL statements, a JSON object a line, or the SQL that takes the changes back")
      .one_of({"sql", "json", "undo"});
  arguments->selection.add_to(command);
  command.option("--for", arguments->undo_for, "The database that an undo is for")
      .one_of({"source", "oracle", "postgresql", "sqlite"});
  add_partial_rows_flag(command, arguments->partial_rows);
  command.flag("--uncommitted", arguments->uncommitted,
               "Add transactions whose start or end lies outside the logs");
  command.flag("--lob-steps", arguments->lob_steps, "Show LOB changes step by step, as LogMiner would");
  add_text_rule_option(command, arguments->text_rules);
  command.on_run([arguments] { return mine(*arguments); });
}

}  // namespace redomirror
