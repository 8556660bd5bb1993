// Copies the source's tables into the store, several parts at a time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "snapshots/store.h"

namespace redomirror::snapshots {

struct ReadLimits {
  unsigned parallel = 4;
  std::uint64_t part_bytes = std::uint64_t{64} << 20U;
};

using PartSink = std::function<void(const SnapshotTable& table, const Part& part)>;
// Reads the parts that are missing, and tells of each once it is stored, on any thread.
using ReadParts = std::function<void(const PartSink& on_stored)>;

struct TakeOptions {
  std::string origin = "manual";
  std::vector<std::string> tables{};  // Patterns as in the filter; none means all.
  Engine engine = Engine::native;
  ReadLimits limits{};
  // A baseline keeps its finished parts through a failure or a crash, and when undo runs out it reads the
  // rest at a later SCN. Any other snapshot starts over, and leaves nothing behind if it fails.
  bool is_baseline = false;
  const Clock* clock = &real_clock();
  // Before any row is read, and again if a baseline has kept no part of its oldest SCN.
  std::function<void(const Manifest&)> on_planned{};
  // For each plan, with the parts that are stored so far. It has to call `read`.
  std::function<void(const Snapshot& draft, const ReadParts& read)> around_reading{};
  std::function<void(Snapshot&)> on_read{};  // Once all rows are, to attach files before it is whole.
  // Often, on any thread. It may throw to give up.
  std::function<void(const std::string& progress)> on_progress{};
};

// Returns the snapshot's name. Two calls for the same origin must not overlap.
std::string take_snapshot(source::Reader& source, const Store& store, const TakeOptions& options);

// How a DBA loads a dump by hand; empty for our own engine.
std::string import_command(const Manifest& manifest, const Path& folder);

}  // namespace redomirror::snapshots
