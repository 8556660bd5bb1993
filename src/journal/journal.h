// A durable queue of batches, in segment files in a folder of its own.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/disk.h"
#include "base/error.h"
#include "journal/batch.h"
#include "journal/landmarks.h"
#include "journal/segment.h"
#include "journal/signal.h"

namespace redomirror::journal {

struct JournalOptions {
  std::uint64_t quota_bytes = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t segment_bytes = std::uint64_t{16} << 20;  // An eighth of the quota, if that is less.
  // Changes nothing, so it is safe beside the process that writes. Sees what was there on opening.
  bool read_only = false;
};

struct JournalStats {
  StreamId stream = 0;       // 0 until begin() or the first batch.
  BatchNumber first = 1;     // The oldest batch that is kept; durable + 1 if there is none.
  BatchNumber durable = 0;   // Readers see up to here.
  BatchNumber appended = 0;  // The next batch must have this number plus one.
  std::uint64_t bytes = 0;   // On disk.
  std::uint64_t unsynced_bytes = 0;
  std::uint64_t syncs = 0;
  bool full = false;  // At the quota, or the last sync failed.
};

// A batch that was once durable cannot be read. Journal::mend() cures that.
class DamagedBatch : public Error {
 public:
  DamagedBatch(const Path& place, BatchNumber number);
  BatchNumber number() const { return number_; }

 private:
  BatchNumber number_;
};

// Any thread may call any method. Only sync(), trim() and mend() wait for the disk, and they make no
// other method wait.
class Journal {
 public:
  // Cuts off a torn tail. Reads only the newest segment, so a large journal opens as fast as a small one.
  Journal(Disk& disk, Path folder, const JournalOptions& options = {});
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  // Tells an empty journal its stream and first number. The first batch makes that durable.
  void begin(StreamId stream, BatchNumber first = 1);

  // Queues the next batch in memory. It is taken even without room: the writer asks has_room() first.
  void append(Batch batch);
  bool has_room() const;
  // Writes and syncs all that is queued. After an IoError it is still queued: call again later.
  void sync();
  std::string write_problem() const;  // Why the last sync failed; empty if it did not.

  // Frees whole segments of batches up to `through` that were all created before `keep_since`. The age
  // gives way when room is short. The newest segment always stays.
  void trim(BatchNumber through, WallTime keep_since = WallTime::max());
  // Stores another copy of a damaged batch.
  void mend(const Batch& batch);

  JournalStats stats() const;
  // The newest batch, durable or not; nothing in an empty journal. Throws DamagedBatch.
  std::optional<Batch> last_batch() const;
  // False if the batch is not durable by the end of the timeout.
  bool wait_until_durable(BatchNumber number, Duration timeout) const;
  // Called when more is durable, or when has_room() or `full` may have changed.
  [[nodiscard]] Subscription subscribe(std::function<void()> wake) {
    return changed_.subscribe(std::move(wake));
  }
  [[nodiscard]] Subscription subscribe_to_appends(std::function<void()> wake) {
    return appended_.subscribe(std::move(wake));
  }

 private:
  friend class Reader;

  void list_segments();
  void recover();
  void heal(Segment& segment, const SegmentTail& tail);
  void require_writable() const;
  bool over_quota() const;
  bool write_group(BatchNumber through);
  std::uint64_t write_seal(const Segment& segment, BatchNumber number);
  bool expired(BatchNumber next_segment_first, WallTime keep_since);
  // Nothing if the batch is not durable yet. Throws Error if it has been trimmed.
  std::optional<Segment> locate(BatchNumber number) const;

  Disk& disk_;
  const Path folder_;
  JournalOptions options_;
  Signal changed_;
  Signal appended_;
  mutable Landmarks landmarks_;

  std::mutex sync_mutex_;  // Held while writing; guards the next two.
  std::unique_ptr<File> newest_file_;
  ByteBuffer write_buffer_;

  std::mutex trim_mutex_;  // Guards the next two.
  std::set<BatchNumber> mended_;
  std::pair<BatchNumber, WallTime> known_time_{};

  mutable std::mutex mutex_;  // Never held across a disk operation; guards the rest.
  mutable std::condition_variable became_durable_;
  std::deque<Segment> segments_;
  std::deque<Batch> unsynced_;
  std::optional<Batch> last_batch_;
  JournalStats stats_;
  std::string write_problem_;
};

}  // namespace redomirror::journal
