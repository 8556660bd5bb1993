// Joins existing rows to the stream of changes, with no gap and no overlap.
//
// A table is loaded in parts, each a range of rowids. A part that was read as of SCN S is written at the very
// moment when the target stands at S, and commits together with the ledger's note of its range. Apply passes
// over changes to rowids outside the noted ranges. So a table under load always holds a subset of the rows
// that the source had at one time, no key can collide, and the target alone tells how far a load has come.
//
// The parts of a baseline, or of a restore's base, come from a snapshot when the stream reaches their SCNs.
// Any other part is read from the source, as of wherever the target stands, once apply has caught up. A table
// whose stored parts are gone, outdated or overtaken is read from the source instead. Parts of a baseline's
// oldest SCN may be in the target beforehand: see early_load.h.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "mirror/barrier.h"
#include "mirror/table_writer.h"
#include "snapshots/take.h"

namespace redomirror::mirror {

struct LoadProgress {
  enum class Stage : std::uint8_t { none, reading_baseline, loading_baseline };

  Stage stage = Stage::none;
  std::string text{};
  std::optional<Error> hindrance{};  // Why a table waits.
};

inline constexpr Duration between_tries_of_source = std::chrono::seconds(1);  // While a baseline is read.
LoadProgress waiting_for_source(const Error& error);

struct LoadContext {
  std::string mirror;
  Path folder;  // The mirror's own.
  snapshots::Store store;
  source::Reader* source = nullptr;  // Null for a restore.
  snapshots::ReadLimits limits{};
  const Clock* clock = &real_clock();
  std::function<void()> check_halt = [] {};  // Called often, on any thread; throws to give up.
  std::function<void(const LoadProgress&)> show = [](const LoadProgress&) {};
  std::function<std::unique_ptr<Target>()> make_target{};  // For further connections, in a baseline.
};

class Loader {
 public:
  Loader(Applier& applier, TableWatch& watch, const LoadContext& context)
      : applier_(applier), watch_(watch), context_(context) {}

  // Before the applier starts: puts the target at the snapshot's oldest SCN, with all its tables to be
  // loaded.
  static void order(Applier& applier, const snapshots::Manifest& manifest);

  // For the barrier.
  void at_level(Scn scn);
  // Apply has caught up, so the next level may read one part from the source.
  void allow_source_read() { may_read_source_ = true; }
  bool take_has_loaded() { return std::exchange(has_loaded_, false); }

 private:
  struct PartToLoad {
    TablePtr table;
    Scn scn = 0;
    source::RowRange range;
    bool is_stored = false;
    bool keys_may_wait = false;  // No change is applied before its last part.
    std::function<void(const source::RowSink&)> read;
  };
  struct Plan {
    TablePtr table;
    std::vector<source::RowRange> ranges;
    bool is_used = false;
  };
  struct Pace {
    SteadyTime last_part_at{};
    Duration pause{};
  };
  struct Hindered {
    SteadyTime retry_at;
    Error cause;
  };

  const LedgerEntry& entry_of(std::uint32_t object) const { return *applier_.tables().ledger().find(object); }
  TablePtr definition_of(std::uint32_t object) const;
  const snapshots::SnapshotTable* stored_table(const LedgerEntry& entry);
  void read_from_source(std::uint32_t object, const std::string& why);
  void take_over_early_rows(std::uint32_t object);
  void load_stored_parts(Scn through);
  Scn load_stored_table(std::uint32_t object, Scn scn, std::size_t tables_left);
  bool waits_to_start_over(std::uint32_t object, SteadyTime now) const;
  bool is_loading(std::uint32_t object) const;
  std::optional<std::uint32_t> next_live_table(SteadyTime now);
  const std::vector<source::RowRange>& ranges_of(const TablePtr& table);
  void load_live_part(Scn scn);
  void load(const PartToLoad& part);
  void write(const PartToLoad& part, TableSet& tables);
  void finish_baseline();
  void show_waiting();

  Applier& applier_;
  TableWatch& watch_;
  const LoadContext& context_;
  std::string snapshot_name_;  // The last that was looked for.
  std::optional<snapshots::Snapshot> snapshot_;
  std::map<std::uint32_t, const snapshots::SnapshotTable*> stored_tables_;  // Of that snapshot.
  Scn next_stored_scn_ = 0;  // No stored part is due before it.
  bool has_copied_schema_ = false;
  std::deque<std::uint32_t> waiting_;    // The tables that were under load at the last look.
  std::map<std::uint32_t, Plan> plans_;  // Of those that are read from the source.
  std::map<std::uint32_t, Hindered> hindered_;
  std::map<std::uint32_t, Pace> paces_;
  bool may_read_source_ = false;
  bool has_loaded_ = false;
};

}  // namespace redomirror::mirror
