#include "mirror/stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "transactions/table_layouts.h"

namespace redomirror::mirror {
namespace {

using journal::BatchNumber;

constexpr const char* lost_place_remedy = "follow 'A new, emptied or restored target' in docs/operations.md";

// Decodes nothing, and learns whether reading from some batch on gives all that a target lacks.
class RewindTrial final : public ChangeSink {
 public:
  explicit RewindTrial(CommitPosition applied) : applied_(applied) {}

  void start(const DatabaseInfo&, std::span<const TablePtr>, CommitPosition) override {}
  bool begin(const TransactionInfo& transaction) override {
    gives_all = gives_all && (transaction.begin_seen || transaction.position <= applied_);
    return false;
  }
  void pass_over(const SchemaChange& change) override { changes.emplace_back(change.before, change.after); }
  void change_schema(const SchemaChange&) override {}
  void change_rows(std::span<const RowChange>) override {}
  void commit() override {}
  void abort() override {}
  void flush() override {}

  bool gives_all = true;
  std::vector<std::pair<TablePtr, TablePtr>> changes;

 private:
  CommitPosition applied_;
};

TablesEvent tables_before(const RewindTrial& trial, const Checkpoint& checkpoint, CommitPosition as_of) {
  TableLayouts layouts;
  Decoder saved(checkpoint.assembler.bytes(), "the mirror's checkpoint");
  Assembler::restore_layouts(saved, layouts);
  for (auto change = trial.changes.rbegin(); change != trial.changes.rend(); ++change)
    layouts.apply({.before = change->second, .after = change->first}, 0);
  return {layouts.database(), as_of, false, layouts.tables()};
}

}  // namespace

Stream::Stream(Parts parts, Applier& applier, Barrier& barrier, std::function<void(BatchNumber)> keep)
    : parts_(std::move(parts)),
      applier_(applier),
      barrier_(barrier),
      keep_(std::move(keep)),
      pace_(parts_.clock, parts_.checkpoint_interval, parts_.checkpoint_bytes),
      stream_(parts_.journal.stats().stream) {
  Checkpoint saved = load_checkpoint(parts_.disk, parts_.folder, stream_);
  const std::optional<CommitPosition> applied = applier.position();
  const BatchNumber oldest = parts_.journal.stats().first;
  if (saved.next_batch < oldest)
    throw Error("", "this mirror is new, and the journal no longer reaches back to the start",
                lost_place_remedy);
  if (applied < saved.applied) {
    log_warning("the target is older than what was applied to it; it will be caught up from the journal");
    keep_(oldest);
    if (applied && rewind(saved, *applied)) return;
    if (oldest == 1) {
      saved = Checkpoint();
      save_checkpoint(parts_.disk, parts_.folder, saved);  // Its spill files are about to go.
    } else {
      keep_(saved.next_batch);
      applier.bridge_gap(saved.watermark.complete.last_whole_scn(),
                         Error("",
                               "the target is older than what was applied to it, and the journal no longer "
                               "reaches back that far",
                               lost_place_remedy));
    }
  }
  if (saved.next_batch == 1 && (!applied || !has_noted_start(parts_.disk, parts_.folder)))
    note_start(parts_.disk, parts_.folder, parts_.journal,
               !applied && applier.tables().options().start_scn == 0);
  resume_at(saved);
}

AssemblerOptions Stream::assembler_options(const char* spill_folder) const {
  return {.disk = &parts_.disk,
          .spill_directory = parts_.folder / spill_folder,
          .memory_limit = parts_.transaction_memory};
}

void Stream::resume_at(const Checkpoint& checkpoint) {
  Decoder state(checkpoint.assembler.bytes(), "the mirror's checkpoint");
  assembler_ = checkpoint.assembler.empty()
                   ? std::make_unique<Assembler>(barrier_, assembler_options("spill"))
                   : std::make_unique<Assembler>(barrier_, assembler_options("spill"), state);
  runs_.emplace(parts_.journal, checkpoint.next_batch);
  keep_(checkpoint.next_batch);
  fed_ = checkpoint.next_batch - 1;
  watermark_ = checkpoint.watermark;
  if (fed_ > 0) barrier_.advance(watermark_.complete);
}

bool Stream::rewind(const Checkpoint& checkpoint, CommitPosition applied) {
  const journal::Journal& journal = parts_.journal;
  const BatchNumber oldest = journal.stats().first;
  if (checkpoint.next_batch > journal.stats().durable + 1) return false;
  // The oldest batch may begin in the middle of an event, and nothing tells what was committed before it.
  const BatchNumber latest = first_batch_beyond(journal, applied);
  if (latest <= oldest) return false;
  journal::BatchNumber earliest = oldest + 1;
  while (start_of_run(journal, earliest) != earliest) ++earliest;

  for (BatchNumber reach = 0, from = latest + 1; from > earliest; reach = reach * 8 + 8) {
    from = start_of_run(journal, latest - std::min(reach, latest - earliest));
    RewindTrial trial(applied);
    Assembler trying(trial, assembler_options("rewind"), TablesEvent());
    for (journal::RunReader runs(journal, from);
         trial.gives_all && runs.next_batch() < checkpoint.next_batch && runs.next();)
      trying.feed(runs.events());
    if (!trial.gives_all) continue;
    fed_ = from - 1;
    watermark_ = batch_at(journal, fed_).watermark();
    assembler_ = std::make_unique<Assembler>(barrier_, assembler_options("rewind"),
                                             tables_before(trial, checkpoint, watermark_.complete));
    runs_.emplace(journal, from);
    checkpoint_ahead_ = checkpoint;
    return true;
  }
  return false;
}

std::optional<Watermark> Stream::peek() {
  has_run_ = has_run_ || runs_->next();
  return has_run_ ? std::optional(runs_->watermark()) : std::nullopt;
}

void Stream::feed() {
  has_run_ = false;
  try {
    assembler_->feed(runs_->events());
  } catch (const Error&) {
    applier_.flush();
    throw;
  }
  barrier_.advance(runs_->watermark().complete);
  fed_ = runs_->next_batch() - 1;
  watermark_ = runs_->watermark();
  if (!checkpoint_ahead_) return pace_.advanced(runs_->stored_bytes());
  if (runs_->next_batch() < checkpoint_ahead_->next_batch) return;
  applier_.flush();
  resume_at(*std::exchange(checkpoint_ahead_, std::nullopt));
  const Assembler sweeping(barrier_, assembler_options("rewind"));  // Which removes the spill files there.
}

void Stream::settle(bool force) {
  barrier_.flush();
  if (checkpoint_ahead_ || !(force ? pace_.has_advanced() : pace_.due())) return;
  const SteadyTime begun = parts_.clock.steady();
  barrier_.before_checkpoint();
  Checkpoint checkpoint{stream_, fed_ + 1, watermark_, applier_.position(), {}};
  // A target that was loaded as of a later SCN needs nothing that lies between.
  if (checkpoint.applied) checkpoint.applied = std::min(*checkpoint.applied, watermark_.complete);
  Encoder out(checkpoint.assembler);
  assembler_->save(out);
  save_checkpoint(parts_.disk, parts_.folder, checkpoint);
  assembler_->saved_durably();
  keep_(checkpoint.next_batch);
  pace_.taken(begun);
}

}  // namespace redomirror::mirror
