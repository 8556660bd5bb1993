// Runs batches on the target, with the indexes that they need, and keeps their cost.
#pragma once

#include <span>

#include "apply/progress.h"
#include "apply/target.h"

namespace redomirror {

class BatchRunner {
 public:
  BatchRunner(Target& target, ApplyProgress& progress) : target_(target), progress_(progress) {}

  // Builds what the batches lack. Call it outside a savepoint, so that nothing is built twice.
  void prepare(std::span<const Batch> batches);
  void run(std::span<Batch> batches);
  // Both of the above; returns the number of rows affected.
  std::uint64_t run_one(Batch batch);
  void explain(const Batch& batch);  // As run() does, for a batch that another connection runs.

 private:
  void prepare_lookup(MirrorTable& table, Lookup lookup);

  Target& target_;
  ApplyProgress& progress_;
};

}  // namespace redomirror
