#include "journal/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"

namespace redomirror::journal {
namespace {

constexpr std::size_t number_digits = 20;
constexpr std::size_t scan_buffer_bytes = std::size_t{64} << 10;
constexpr std::size_t header_read_bytes = 4 * record_header_bytes;  // A seal may come first.

std::uint64_t leading_number(std::string_view text, int base) {
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

}  // namespace

std::string segment_name(const Segment& segment) {
  return fmt::format("{:020}-{:016x}.segment", segment.first, segment.stream);
}

std::optional<Segment> parse_segment_name(std::string_view name) {
  if (name.size() <= number_digits) return std::nullopt;
  const Segment segment{leading_number(name, 10), leading_number(name.substr(number_digits + 1), 16)};
  if (segment.first == 0 || segment_name(segment) != name) return std::nullopt;
  return segment;
}

std::string mended_name(BatchNumber number) { return fmt::format("{:020}.mended", number); }

std::optional<BatchNumber> parse_mended_name(std::string_view name) {
  const BatchNumber number = leading_number(name, 10);
  if (mended_name(number) != name) return std::nullopt;
  return number;
}

std::optional<Batch> read_mended(Disk& disk, const Path& folder, StreamId stream, BatchNumber number) {
  const Path path = folder / mended_name(number);
  if (!disk.exists(path)) return std::nullopt;
  std::optional<Batch> batch = Batch::parse(std::string(read_file(disk, path).text()));
  if (batch && (batch->stream() != stream || batch->number() != number)) return std::nullopt;
  return batch;
}

SegmentScanner::SegmentScanner(Disk& disk, const Path& folder, const Segment& segment, std::uint64_t offset)
    : path_(folder / segment_name(segment)),
      stream_(segment.stream),
      file_(disk.open(path_, OpenMode::read)),
      offset_(offset) {}

void SegmentScanner::skip(const RecordHeader& header) {
  offset_ += header.size;
  follows_large_record_ = header.size >= scan_buffer_bytes / 4;
}

Bytes SegmentScanner::buffered() const {
  return buffer_.bytes().subspan(std::min<std::uint64_t>(offset_ - buffer_offset_, buffer_.size()));
}

// Shorter than a header only at the limit or at the end of the file.
Bytes SegmentScanner::peek_header(std::uint64_t limit) {
  if (buffered().size() < record_header_bytes && offset_ < limit) {
    buffer_.clear();
    buffer_offset_ = offset_;
    // Reading ahead pays only among small records.
    const std::size_t ahead =
        std::exchange(follows_large_record_, false) ? header_read_bytes : scan_buffer_bytes;
    const std::size_t wanted = std::min<std::uint64_t>(ahead, limit - offset_);
    buffer_.resize(file_->read_at(offset_, {buffer_.prepare(wanted), wanted}));
  }
  return buffered();
}

std::optional<RecordHeader> SegmentScanner::find(std::uint64_t limit) {
  for (;;) {
    const Bytes bytes = peek_header(limit);
    if (bytes.size() < record_header_bytes) return std::nullopt;
    const std::optional<RecordHeader> header = read_record_header(bytes);
    if (header && header->stream == stream_) {
      if (header->version == record_version) return header;
      throw Error(
          path_,
          fmt::format("it has format version {}, and this release reads {}", header->version, record_version),
          "run the release that wrote it, or a later one");
    }
    offset_ += std::min(as_text(bytes).find(record_magic, 1), bytes.size() - record_magic.size() + 1);
  }
}

std::optional<Batch> SegmentScanner::read(const RecordHeader& header, std::uint64_t limit) {
  if (header.size > max_batch_bytes || offset_ + header.size > limit) return std::nullopt;
  std::string bytes;
  bytes.reserve(header.size);
  bytes.append(as_text(buffered()).substr(0, header.size));
  if (const std::size_t have = bytes.size(); have < header.size) {
    bytes.resize(header.size);
    auto* const rest = reinterpret_cast<std::uint8_t*>(bytes.data()) + have;
    bytes.resize(have + file_->read_at(offset_ + have, {rest, header.size - have}));
  }
  return Batch::parse(std::move(bytes));
}

SegmentTail scan_tail(Disk& disk, const Path& folder, const Segment& segment) {
  SegmentTail tail{.last = segment.first - 1};
  SegmentScanner scanner(disk, folder, segment);
  for (; const auto header = scanner.find(segment.size); scanner.skip(*header)) {
    if (header->kind == RecordKind::seal && header->number >= tail.last) {
      tail.sealed_size = scanner.offset() + header->size;
    } else if (header->number != tail.last + 1 || !scanner.read(*header, segment.size)) {
      continue;
    }
    tail.last = header->number;
    tail.size = scanner.offset() + header->size;
  }
  return tail;
}

}  // namespace redomirror::journal
