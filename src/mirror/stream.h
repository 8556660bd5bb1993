// A mirror's place in the journal: it turns batches into transactions for the barrier, and keeps the
// checkpoint from which it resumes.
//
// A target that has gone back behind the checkpoint is caught up from the part of the journal that is still
// kept. That part is read from a batch before which no missing transaction began, and on reaching the
// checkpoint the stream goes on from that, with the transactions that were open there.
#pragma once

#include <memory>
#include <optional>

#include "control/checkpoint_pace.h"
#include "mirror/barrier.h"
#include "mirror/state_files.h"
#include "transactions/assembler.h"

namespace redomirror::mirror {

class Stream {
 public:
  struct Parts {
    Disk& disk;
    Clock& clock;
    const journal::Journal& journal;
    Path folder;
    std::uint64_t transaction_memory = 0;
    Duration checkpoint_interval{};
    std::uint64_t checkpoint_bytes = 0;
  };

  // The journal has a stream. `keep` is told the first batch that must not be trimmed.
  Stream(Parts parts, Applier& applier, Barrier& barrier, std::function<void(journal::BatchNumber)> keep);

  // The watermark of what feed() would take; nothing if there is none yet. After journal::DamagedBatch it can
  // be asked again.
  std::optional<Watermark> peek();
  // After an exception, the whole transactions before the fault are committed if they can be.
  void feed();
  // Commits what has been fed. With `force`, or when one is due, it takes a checkpoint too.
  void settle(bool force);
  bool is_checkpoint_due() const { return pace_.due() && !checkpoint_ahead_; }
  bool is_checkpoint_overdue() const { return pace_.is_overdue() && !checkpoint_ahead_; }

  journal::BatchNumber fed() const { return fed_; }
  const Watermark& watermark() const { return watermark_; }
  const Assembler& assembler() const { return *assembler_; }

 private:
  AssemblerOptions assembler_options(const char* spill_folder) const;
  void resume_at(const Checkpoint& checkpoint);
  bool rewind(const Checkpoint& checkpoint, CommitPosition applied);

  Parts parts_;
  Applier& applier_;
  Barrier& barrier_;
  std::function<void(journal::BatchNumber)> keep_;
  control::CheckpointPace pace_;
  journal::StreamId stream_;
  std::optional<Checkpoint> checkpoint_ahead_;  // While a target that went back is caught up.
  std::unique_ptr<Assembler> assembler_;
  std::optional<journal::RunReader> runs_;
  bool has_run_ = false;  // Read, and not yet fed.
  journal::BatchNumber fed_ = 0;
  Watermark watermark_;
};

}  // namespace redomirror::mirror
