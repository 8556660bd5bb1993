#include "transactions/lobs/sparse_lob.h"

#include <algorithm>

namespace redomirror {
namespace {

constexpr std::uint64_t largest_lob_piece = std::uint64_t{64} << 10;

class RepeatedBytes final : public ByteSource {
 public:
  explicit RepeatedBytes(Bytes pattern) : pattern_(pattern) {}

  Bytes read(std::uint64_t offset, std::size_t size, ByteBuffer& scratch) const override {
    if (offset + size <= pattern_.size()) return pattern_.bytes().subspan(offset, size);
    scratch.resize(size);
    for (std::size_t i = 0; i < size; ++i)
      scratch.data()[i] = pattern_.data()[(offset + i) % pattern_.size()];
    return scratch.bytes();
  }

 private:
  ByteBuffer pattern_;
};

}  // namespace

ByteSourcePtr repeated_bytes(Bytes pattern) { return std::make_shared<RepeatedBytes>(pattern); }

SparseLob::Piece SparseLob::Piece::within(ByteRange limits) const {
  const std::uint64_t begin = std::max(range.begin, limits.begin);
  return {{begin, std::min(range.end, limits.end)}, source, source_offset + (begin - range.begin)};
}

std::vector<SparseLob::Piece>::const_iterator SparseLob::first_ending_after(std::uint64_t offset) const {
  return std::ranges::partition_point(pieces_,
                                      [offset](const Piece& piece) { return piece.range.end <= offset; });
}

void SparseLob::keep(const ByteSourcePtr& source) {
  // The pages of one write come from up to three sources in turn.
  const auto recent = std::span(sources_).last(std::min<std::size_t>(sources_.size(), 3));
  if (sources_.empty() || (sources_.front() != source && std::ranges::find(recent, source) == recent.end()))
    sources_.push_back(source);
}

void SparseLob::place(const Piece& piece) {
  const ByteRange range = piece.range;
  if (range.begin >= range.end) return;
  if (pieces_.empty() || pieces_.back().range.end <= range.begin) {
    pieces_.push_back(piece);
    return;
  }
  const auto first = first_ending_after(range.begin);
  auto last = first;
  while (last != pieces_.end() && last->range.begin < range.end) ++last;
  std::vector<Piece> replacement;
  if (first->range.begin < range.begin) replacement.push_back(first->within({0, range.begin}));
  replacement.push_back(piece);
  if (last != first && last[-1].range.end > range.end)
    replacement.push_back(last[-1].within({range.end, UINT64_MAX}));
  pieces_.insert(pieces_.erase(first, last), replacement.begin(), replacement.end());
}

void SparseLob::write(ByteRange range, const ByteSourcePtr& source, std::uint64_t source_offset) {
  keep(source);
  place({range, source.get(), source_offset});
}

void SparseLob::write(const SparseLob& other) {
  for (const ByteSourcePtr& source : other.sources_) keep(source);
  for (const Piece& piece : other.pieces_) place(piece);
}

void SparseLob::cut(std::uint64_t length) {
  while (!pieces_.empty() && pieces_.back().range.begin >= length) pieces_.pop_back();
  if (!pieces_.empty()) pieces_.back() = pieces_.back().within({0, length});
}

bool SparseLob::covers(ByteRange range) const {
  for (auto piece = first_ending_after(range.begin); range.begin < range.end; ++piece) {
    if (piece == pieces_.end() || piece->range.begin > range.begin) return false;
    range.begin = piece->range.end;
  }
  return true;
}

std::vector<ByteRange> SparseLob::known_ranges() const {
  std::vector<ByteRange> ranges;
  for (const Piece& piece : pieces_) {
    if (ranges.empty() || ranges.back().end != piece.range.begin) ranges.push_back(piece.range);
    ranges.back().end = piece.range.end;
  }
  return ranges;
}

SparseLob SparseLob::slice(ByteRange range) const {
  SparseLob part;
  part.sources_ = sources_;
  for (auto piece = first_ending_after(range.begin); piece != pieces_.end() && piece->range.begin < range.end;
       ++piece) {
    part.place(piece->within(range));
  }
  return part;
}

std::uint64_t SparseLob::size() const {
  return empty() ? 0 : pieces_.back().range.end - pieces_.front().range.begin;
}

void SparseLob::read(const std::function<void(Bytes)>& take_piece) const {
  ByteBuffer scratch;
  for (const Piece& piece : pieces_) {
    for (std::uint64_t done = 0; done < piece.range.size(); done += largest_lob_piece) {
      take_piece(piece.source->read(piece.source_offset + done,
                                    std::min(largest_lob_piece, piece.range.size() - done), scratch));
    }
  }
}

}  // namespace redomirror
