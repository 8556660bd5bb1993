// Turns redo records into events. Events depend on the records alone, never on time or on where batches
// are cut, so reading again from a checkpoint gives the same ones.
//
// To restart: restore the newest checkpoint, open the logs at the ReadPosition saved with it, and call
// mute_until() with the records_read() of the last batch of events that was stored.
#pragma once

#include <map>
#include <memory>

#include "base/codec.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/redo/record.h"

namespace redomirror {

// What to do with a transaction that commits after the start but whose begin lies before the logs read.
enum class MissedBegin : std::uint8_t {
  stop,  // Throw: its unseen part may have changed mirrored tables.
  pass,  // Emit what was seen, marked as incomplete.
};

using ScnByTable = std::map<std::uint32_t, Scn>;

class EarlierDdl;
class MasterKeys;
class RowFetcher;

struct CaptureOptions {
  // Transactions at or before this are dropped. Mirrors start at through(the dictionary's SCN) or later.
  CommitPosition start_after;
  MissedBegin missed_begin = MissedBegin::stop;
  // These two are for listings of redo that is older than the dictionary, and are not saved: see old_redo.h.
  ScnByTable described_from;  // Earlier changes of these tables are left out.
  EarlierDdl* earlier_ddl = nullptr;
};

struct CaptureCounters {
  std::uint64_t redo_bytes = 0;
  std::uint64_t row_pieces = 0;  // Emitted.
  std::uint64_t commits = 0;     // Emitted.
  std::uint64_t open_transactions = 0;
  std::uint64_t incomplete_transactions = 0;  // Committed, with mirrored changes and no begin.
};

class Capture {
 public:
  // With no catalog, every table of every container is captured, anonymously.
  Capture(std::unique_ptr<Catalog> catalog, const CaptureOptions& options);
  // From what save() wrote, with the catalog as it was saved at that moment.
  Capture(std::unique_ptr<Catalog> catalog, Decoder& saved);
  ~Capture();

  // Appends the events of these records. The first events of a stream describe the database and its tables.
  // On a fault it throws Error, leaving in `events` those of the records before it.
  // Returns the records that are left, since it stops after a commit whose rows it has fetched.
  RecordBatch process(const RecordBatch& batch, ByteBuffer& events);
  // What it gives is the one part of the events that does not depend on the records alone. It takes no handle
  // and leaves no state, so reading again comes out the same without asking again.
  void fetch_with(RowFetcher& fetcher);

  // For events that leave the host: none holds rows that may turn out not to be mirrored. So a table that is
  // created with rows may have to be reloaded. It is not saved.
  void guard_exclusions();
  // Warns of the tables that these keys, which may be null, do not open. With none, a change of an encrypted
  // column is a fault of its table; if they lack the right one, process() throws. They are not saved.
  void decrypt_with(std::shared_ptr<const MasterKeys> keys);

  LogPosition position() const;        // Of the last record that held changes.
  std::uint64_t records_read() const;  // Since the stream began.
  void mute_until(std::uint64_t records_read);
  bool muted() const { return muted_records() > 0; }
  std::uint64_t muted_records() const;  // Still to come.

  // Tables that a new filter added to or took from the catalog. The sink hears of them with the next
  // transaction to end on the source. Save a checkpoint before processing more.
  void announce(std::span<const SchemaChange> changes, ByteBuffer& events);
  // Tells the sink at once, if the logs have got past the last end of a transaction. Save a checkpoint if so.
  bool announce_now(ByteBuffer& events);

  Watermark watermark() const;  // Without read_at.
  // What a commit in a log write of that time is stamped with; 0 until a commit has shown the zone.
  WallTime stamp_of(std::uint32_t write_time) const;
  CaptureCounters counters() const;
  const ScnByTable& undescribed_changes() const;  // The first of each table that `described_from` left out.
  Catalog* catalog();

  // Open slots, partial undo and open dictionary transactions; the catalog is saved apart.
  void save(Encoder& out) const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace redomirror
