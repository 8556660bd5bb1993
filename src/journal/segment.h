// One file of a journal: its name, and the finding of intact records in it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/disk.h"
#include "journal/record_header.h"

namespace redomirror::journal {

struct Segment {
  BatchNumber first = 0;
  StreamId stream = 0;
  std::uint64_t size = 0;  // Readers stay within it: what lies beyond is not durable.
};

std::string segment_name(const Segment& segment);
std::optional<Segment> parse_segment_name(std::string_view name);

// A batch that was fetched again lies in a file of its own, beside the damaged segment.
std::string mended_name(BatchNumber number);
std::optional<BatchNumber> parse_mended_name(std::string_view name);
std::optional<Batch> read_mended(Disk& disk, const Path& folder, StreamId stream, BatchNumber number);

class SegmentScanner {
 public:
  SegmentScanner(Disk& disk, const Path& folder, const Segment& segment, std::uint64_t offset = 0);

  // Moves over any damage to the next intact header of this stream that starts before `limit`.
  // Throws Error if a later release wrote it.
  std::optional<RecordHeader> find(std::uint64_t limit);
  // The batch whose header was just found, if it is whole and intact.
  std::optional<Batch> read(const RecordHeader& header, std::uint64_t limit);
  void skip(const RecordHeader& header);
  std::uint64_t offset() const { return offset_; }

 private:
  Bytes buffered() const;
  Bytes peek_header(std::uint64_t limit);

  Path path_;
  StreamId stream_;
  std::unique_ptr<File> file_;
  std::uint64_t offset_ = 0;
  std::uint64_t buffer_offset_ = 0;
  ByteBuffer buffer_;
  bool follows_large_record_ = false;
};

// What survived in the newest segment.
struct SegmentTail {
  BatchNumber last = 0;           // segment.first - 1 if nothing did.
  std::uint64_t size = 0;         // Beyond it lies only a torn write.
  std::uint64_t sealed_size = 0;  // Up to here it is known to be durable.
};

// A bad record is a torn write unless a later seal proves that it was once durable.
SegmentTail scan_tail(Disk& disk, const Path& folder, const Segment& segment);

}  // namespace redomirror::journal
