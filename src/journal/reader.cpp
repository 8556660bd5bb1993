#include "journal/reader.h"

#include <cerrno>

namespace redomirror::journal {

std::optional<Batch> Reader::next() {
  const std::optional<Segment> segment = journal_->locate(position_);
  if (!segment) return std::nullopt;
  std::optional<Batch> batch;
  try {
    batch = read_from(*segment);
  } catch (const IoError& error) {
    if (error.code() != ENOENT && error.code() != EIO) throw;
  }
  if (!batch) batch = read_mended(journal_->disk_, journal_->folder_, segment->stream, position_);
  if (!batch) {
    scanner_.reset();  // So that asking again really reads again.
    throw DamagedBatch(journal_->folder_ / segment_name(*segment), position_);
  }
  ++position_;
  return batch;
}

std::optional<Batch> Reader::read_from(const Segment& segment) {
  if (!scanner_ || segment_first_ != segment.first) {
    marked_offset_ = journal_->landmarks_.offset_before(segment, position_);
    scanner_.emplace(journal_->disk_, journal_->folder_, segment, marked_offset_);
    segment_first_ = segment.first;
  }
  while (const auto header = scanner_->find(segment.size)) {
    if (header->kind == RecordKind::batch && scanner_->offset() >= marked_offset_ + Landmarks::spacing) {
      marked_offset_ = scanner_->offset();
      journal_->landmarks_.add(header->number, marked_offset_);
    }
    if (header->kind != RecordKind::batch || header->number < position_) {
      scanner_->skip(*header);
      continue;
    }
    if (header->number > position_) break;
    std::optional<Batch> batch = scanner_->read(*header, segment.size);
    if (batch) scanner_->skip(*header);
    return batch;
  }
  return std::nullopt;
}

}  // namespace redomirror::journal
