// All that capture needs to go on after a restart, however old the open transactions are.
//
// A checkpoint is written only once the journal durably holds every event from before it. Events that must
// be stored together with it, or not at all, lie in it as `pending_events` until the journal has them.
#pragma once

#include <memory>
#include <optional>

#include "base/disk.h"
#include "journal/batch.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/redo/record.h"

namespace redomirror::agent {

struct Checkpoint {
  journal::StreamId stream = 0;
  journal::BatchNumber last_batch = 0;  // Durable in the journal.
  ByteBuffer pending_events;            // They fill the batches after that one.
  Scn read_from_scn = 0;
  ReadPosition position;
  ByteBuffer capture;
  std::uint64_t catalog_file = 0;  // The catalog is large and seldom changes, so it has numbered files.
};

inline constexpr const char* damaged_state_remedy =
    "with baseline = true on its mirrors, the running agent fixes this by itself; otherwise follow 'A lost "
    "state "
    "folder' in docs/operations.md";

// Its methods throw journal::DamagedFile.
class CheckpointStore {
 public:
  CheckpointStore(Disk& disk, Path state_dir) : disk_(disk), state_dir_(std::move(state_dir)) {}

  std::optional<Checkpoint> load() const;
  std::unique_ptr<Catalog> load_catalog(const Checkpoint& checkpoint);
  // Sets `checkpoint.catalog_file`.
  void save(Checkpoint& checkpoint, const Catalog& catalog);
  // The next start is a fresh one, and takes `stream` unless that is 0.
  void discard(journal::StreamId stream);

 private:
  Path catalog_path(std::uint64_t number) const;
  void remove_catalogs_but(std::uint64_t number);

  Disk& disk_;
  Path state_dir_;
  std::optional<std::uint64_t> saved_revision_;
};

}  // namespace redomirror::agent
