#include "journal/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <utility>

#include "base/gathered_write.h"
#include "journal/reader.h"

namespace redomirror::journal {
namespace {

constexpr std::uint64_t max_unsynced_bytes = std::uint64_t{8} << 20;
constexpr std::uint64_t least_segment_bytes = std::uint64_t{64} << 10;
constexpr std::uint64_t least_segments_in_quota = 8;

// Returns the size of all.
std::uint64_t write_batches(File& file, std::uint64_t offset, std::span<const Batch> batches,
                            ByteBuffer& scratch) {
  std::vector<Bytes> parts;
  parts.reserve(batches.size());
  std::uint64_t size = 0;
  for (const Batch& batch : batches) size += parts.emplace_back(batch.bytes()).size();
  write_gathered(file, offset, parts, scratch);
  return size;
}

}  // namespace

DamagedBatch::DamagedBatch(const Path& place, BatchNumber number)
    : Error(place, fmt::format("batch {} is damaged or missing", number),
            "a server fetches the batch again if its agent still has it; otherwise follow 'A lost state "
            "folder' in docs/operations.md"),
      number_(number) {}

Journal::Journal(Disk& disk, Path folder, const JournalOptions& options)
    : disk_(disk), folder_(std::move(folder)), options_(options) {
  options_.segment_bytes = std::max<std::uint64_t>(
      1, std::min(options_.segment_bytes, options_.quota_bytes / least_segments_in_quota));
  if (!options_.read_only) disk_.create_directories(folder_);
  list_segments();
  recover();
}

void Journal::list_segments() {
  for (const std::string& name : disk_.list(folder_)) {
    if (const auto number = parse_mended_name(name)) mended_.insert(*number);
    std::optional<Segment> segment = parse_segment_name(name);
    if (!segment) continue;
    if (!segments_.empty() && segments_.front().stream != segment->stream) {
      throw Error(folder_ / name, "it belongs to another journal than the segments before it",
                  "move the files that were copied into this folder out of it");
    }
    try {
      segment->size = disk_.open(folder_ / name, OpenMode::read)->size();
      segments_.push_back(*segment);
    } catch (const IoError& error) {
      if (error.code() != ENOENT) throw;
      segments_.clear();  // The writing process is trimming them.
    }
  }
}

void Journal::recover() {
  BatchNumber known_durable = 0;
  while (!segments_.empty()) {
    Segment& newest = segments_.back();
    SegmentTail tail = scan_tail(disk_, folder_, newest);
    if (tail.last < known_durable) tail = {known_durable, newest.size, tail.sealed_size};
    if (tail.last >= newest.first) {
      newest.size = tail.size;
      if (!options_.read_only) heal(newest, tail);
      stats_ = {newest.stream, segments_.front().first, tail.last, tail.last};
      break;
    }
    // Its first write was torn. A segment is begun only when the one before it is durable.
    known_durable = newest.first - 1;
    if (!options_.read_only) disk_.remove(folder_ / segment_name(newest));
    segments_.pop_back();
  }
  for (const Segment& segment : segments_) stats_.bytes += segment.size;
  if (!options_.read_only) disk_.sync_directory(folder_);
  try {
    if (!segments_.empty()) last_batch_ = Reader(*this, stats_.durable).next();
  } catch (const DamagedBatch&) {
    last_batch_.reset();  // Reported to whoever asks for it. The journal must open, to be mended.
  }
}

// What a killed process wrote is readable but perhaps not durable, and after a failed fsync only writing it
// again can make it so.
void Journal::heal(Segment& segment, const SegmentTail& tail) {
  newest_file_ = disk_.open(folder_ / segment_name(segment), OpenMode::write);
  if (newest_file_->size() > segment.size) newest_file_->truncate(segment.size);
  ByteBuffer unsealed;
  const std::size_t size = tail.size - tail.sealed_size;
  unsealed.resize(newest_file_->read_at(tail.sealed_size, {unsealed.prepare(size), size}));
  try {
    if (size > 0) newest_file_->write_at(tail.sealed_size, unsealed.bytes());
  } catch (const IoError& error) {
    // Some file systems need room even to overwrite. The journal must open, since sending it makes room.
    if (!error.disk_full() && error.code() != EFBIG) throw;
  }
  newest_file_->sync();
  if (size > 0) segment.size += write_seal(segment, tail.last);
}

// The seal needs no sync of its own, and without it only the telling of damage from tearing suffers.
std::uint64_t Journal::write_seal(const Segment& segment, BatchNumber number) {
  std::array<std::uint8_t, record_header_bytes> seal{};
  write_record_header({.kind = RecordKind::seal, .stream = segment.stream, .number = number}, seal.data());
  try {
    newest_file_->write_at(segment.size, seal);
    return seal.size();
  } catch (const IoError&) {
    return 0;
  }
}

void Journal::require_writable() const {
  if (options_.read_only) throw Error(folder_, "the journal is open for reading only", "");
}

void Journal::begin(StreamId stream, BatchNumber first) {
  const std::lock_guard lock(mutex_);
  if (stats_.appended >= stats_.first) throw Error(folder_, "the journal has begun already", "");
  stats_ = {stream, first, first - 1, first - 1};
}

void Journal::append(Batch batch) {
  require_writable();
  {
    const std::lock_guard lock(mutex_);
    if (batch.number() != stats_.appended + 1 || (stats_.stream != 0 && batch.stream() != stats_.stream)) {
      throw Error(folder_,
                  fmt::format("batch {} of stream {:016x} cannot follow batch {} of stream {:016x}",
                              batch.number(), batch.stream(), stats_.appended, stats_.stream),
                  "report this as a fault in redomirror");
    }
    stats_.stream = batch.stream();
    stats_.appended = batch.number();
    stats_.unsynced_bytes += batch.size();
    last_batch_ = batch;
    unsynced_.push_back(std::move(batch));
  }
  appended_.raise();
}

// The newest segment cannot be trimmed, so it alone never counts as too much.
bool Journal::over_quota() const {
  return segments_.size() > 1 && stats_.bytes + stats_.unsynced_bytes >= options_.quota_bytes;
}

bool Journal::has_room() const {
  const std::lock_guard lock(mutex_);
  return write_problem_.empty() && !over_quota() &&
         stats_.unsynced_bytes <= std::min(max_unsynced_bytes, options_.quota_bytes / 2);
}

void Journal::sync() {
  const std::lock_guard syncing(sync_mutex_);
  const BatchNumber through = stats().appended;
  try {
    while (write_group(through)) {
      became_durable_.notify_all();
      changed_.raise();
    }
  } catch (const IoError& error) {
    {
      const std::lock_guard lock(mutex_);
      write_problem_ = error.what();
    }
    changed_.raise();
    throw;
  }
}

// Writes as many queued batches as belong in one segment. A retry writes them all again, to the same
// place, since a failed fsync may have dropped any of them.
bool Journal::write_group(BatchNumber through) {
  if (stats().durable >= through) return false;
  // The newest segment cannot be trimmed, so it must not be the one that fills a small disk.
  const std::uint64_t limit =
      std::min(options_.segment_bytes, std::max(least_segment_bytes, disk_.free_bytes(folder_) / 2));
  std::unique_lock lock(mutex_);
  const bool fresh = !newest_file_ || segments_.back().size >= limit;
  Segment segment = fresh ? Segment{stats_.durable + 1, stats_.stream} : segments_.back();
  std::vector<Batch> group;
  for (std::uint64_t end = segment.size; group.size() < unsynced_.size() && end < limit;) {
    end += group.emplace_back(unsynced_[group.size()]).size();
  }
  lock.unlock();

  const std::uint64_t old_size = segment.size;
  std::uint64_t written = 0;
  if (fresh) {
    newest_file_.reset();  // Until this has succeeded, each retry begins the segment again.
    auto file = disk_.open(folder_ / segment_name(segment), OpenMode::replace);
    written = write_batches(*file, 0, group, write_buffer_);
    file->sync();
    disk_.sync_directory(folder_);
    newest_file_ = std::move(file);
  } else {
    written = write_batches(*newest_file_, segment.size, group, write_buffer_);
    newest_file_->sync();
  }
  segment.size += written;
  segment.size += write_seal(segment, group.back().number());

  lock.lock();
  if (fresh) segments_.emplace_back();
  segments_.back() = segment;
  unsynced_.erase(unsynced_.begin(), unsynced_.begin() + static_cast<std::ptrdiff_t>(group.size()));
  stats_.durable = group.back().number();
  stats_.bytes += segment.size - old_size;
  stats_.unsynced_bytes -= written;
  ++stats_.syncs;
  write_problem_.clear();
  return true;
}

bool Journal::expired(BatchNumber next_segment_first, WallTime keep_since) {
  const JournalStats now = stats();
  if (keep_since == WallTime::max() || now.full || now.bytes > options_.quota_bytes / 8 * 7) return true;
  // The files beside the journal need room too.
  if (disk_.free_bytes(folder_) < options_.segment_bytes) return true;
  if (known_time_.first != next_segment_first) {
    try {
      known_time_ = {next_segment_first, Reader(*this, next_segment_first).next().value().created()};
    } catch (const DamagedBatch&) {
      return false;
    }
  }
  return known_time_.second < keep_since;
}

void Journal::trim(BatchNumber through, WallTime keep_since) {
  require_writable();
  const std::lock_guard trimming(trim_mutex_);
  for (;;) {
    std::unique_lock lock(mutex_);
    if (segments_.size() < 2 || segments_[1].first - 1 > through) return;
    const Segment oldest = segments_.front();
    const BatchNumber new_first = segments_[1].first;
    lock.unlock();
    if (!expired(new_first, keep_since)) return;

    while (!mended_.empty() && *mended_.begin() < new_first) {
      disk_.remove(folder_ / mended_name(*mended_.begin()));
      mended_.erase(mended_.begin());
    }
    disk_.remove(folder_ / segment_name(oldest));
    disk_.sync_directory(folder_);  // One by one, so that a crash leaves no hole.
    lock.lock();
    segments_.pop_front();
    stats_.first = new_first;
    stats_.bytes -= oldest.size;
    lock.unlock();
    changed_.raise();
  }
}

void Journal::mend(const Batch& batch) {
  require_writable();
  const std::lock_guard trimming(trim_mutex_);
  const JournalStats now = stats();
  if (batch.stream() != now.stream || batch.number() < now.first || batch.number() > now.durable) {
    throw Error(folder_,
                fmt::format("batch {} of stream {:016x} has no place here", batch.number(), batch.stream()),
                "rejoin the mirror");
  }
  replace_file_durably(disk_, folder_ / mended_name(batch.number()), batch.bytes());
  mended_.insert(batch.number());
  {
    const std::lock_guard lock(mutex_);
    if (batch.number() == stats_.appended) last_batch_ = batch;
  }
  changed_.raise();
}

JournalStats Journal::stats() const {
  const std::lock_guard lock(mutex_);
  JournalStats stats = stats_;
  stats.full = !write_problem_.empty() || over_quota();
  return stats;
}

std::string Journal::write_problem() const {
  const std::lock_guard lock(mutex_);
  return write_problem_;
}

std::optional<Batch> Journal::last_batch() const {
  const std::lock_guard lock(mutex_);
  if (!last_batch_ && stats_.appended >= stats_.first) throw DamagedBatch(folder_, stats_.appended);
  return last_batch_;
}

bool Journal::wait_until_durable(BatchNumber number, Duration timeout) const {
  std::unique_lock lock(mutex_);
  return became_durable_.wait_for(lock, timeout, [&] { return stats_.durable >= number; });
}

std::optional<Segment> Journal::locate(BatchNumber number) const {
  const std::lock_guard lock(mutex_);
  if (number < stats_.first) {
    throw Error(folder_, fmt::format("batch {} is no longer kept; the oldest is {}", number, stats_.first),
                "keep the journal for longer, or rejoin the mirror");
  }
  if (number > stats_.durable) return std::nullopt;
  return *std::prev(std::ranges::upper_bound(segments_, number, {}, &Segment::first));
}

}  // namespace redomirror::journal
