#include "transactions/lobs/page_layout.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "transactions/lobs/narrow_text.h"

namespace redomirror {
namespace {

// A chunk holds at most 32 KB, and a block at least 2 KB.
constexpr std::uint32_t most_chunk_pages = 16;

std::uint64_t pages_for(std::uint64_t bytes, std::uint64_t page_size) {
  return (bytes + page_size - 1) / page_size;
}

// Indexes into `work.writes`; equals stay in the order logged.
std::vector<std::uint32_t> writes_sorted_by(const LobWork& work, std::uint32_t LobWork::Write::*key) {
  std::vector<std::uint32_t> order(work.writes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return work.writes[index].*key; });
  return order;
}

// Where the maps put a page if chunks have that many; nothing if they do not say.
std::optional<std::uint32_t> mapped_block(const Locator& locator, const LobWork& work, std::uint32_t page,
                                          std::uint32_t chunk_pages) {
  const std::vector<LobExtent>* chunks = &locator.extents;
  if (const auto after = work.index_entries.upper_bound(page); after != work.index_entries.begin()) {
    chunks = &std::prev(after)->second;
    page -= std::prev(after)->first;
  }
  if (page / chunk_pages >= chunks->size()) return std::nullopt;
  return (*chunks)[page / chunk_pages].first_block + page % chunk_pages;
}

bool is_live_basic_page(const Locator& locator, const LobWork& work, std::uint32_t index,
                        std::uint32_t chunk_pages) {
  const LobWork::Write& page = work.writes[index];
  const std::uint32_t least = std::max(chunk_pages, 1U);
  for (std::uint32_t guess = least; guess <= (chunk_pages != 0 ? chunk_pages : most_chunk_pages); ++guess) {
    if (mapped_block(locator, work, page.position, guess) == page.block) return true;
  }
  // The LOB index may be unknown to the dictionary; then the page's own number has to do.
  return !mapped_block(locator, work, page.position, least) && index >= work.first_fresh_write;
}

// The bytes of writes, as they lie among a transaction's events.
class LoggedBytes {
 public:
  explicit LoggedBytes(const ByteSourcePtr& events) : events_(events) {}

  void place(const LobWork::Write& write, std::uint64_t begin, SparseLob& lob) {
    const ByteRange range{begin, begin + write.size};
    if (write.data_size < write.size) return lob.write(range, pattern_of(write), 0);
    const std::uint64_t rest = begin + 2 * std::uint64_t{write.narrowed_units};
    if (rest > begin) lob.write({begin, rest}, widened(write.little_endian), 2 * write.stored_at);
    if (rest < range.end) lob.write({rest, range.end}, events_, write.stored_at + write.narrowed_units);
  }

 private:
  ByteSourcePtr pattern_of(const LobWork::Write& write) const {
    constexpr std::array<std::uint8_t, 1> zero{};
    ByteBuffer scratch;
    return repeated_bytes(write.data_size == 0 ? zero
                                               : events_->read(write.stored_at, write.data_size, scratch));
  }

  const ByteSourcePtr& widened(bool little_endian) {
    ByteSourcePtr& source = widened_[little_endian ? 1 : 0];
    if (!source) source = widened_bytes(events_, little_endian ? std::endian::little : std::endian::big);
    return source;
  }

  const ByteSourcePtr& events_;
  std::array<ByteSourcePtr, 2> widened_;
};

class SecureLayout {
 public:
  SecureLayout(const Locator& locator, const LobWork& work, const ByteSourcePtr& events)
      : locator_(locator),
        work_(work),
        logged_(events),
        length_(locator.stored_length),
        // With no page logged whole and no marker, only a value of one page can be placed.
        capacity_(work.page_size != 0 ? work.page_size : std::max<std::uint64_t>(length_, 1)) {}

  PageLayout lay_out() && {
    if (work_.writes.empty()) return {};
    if (locator_.storage == LobStorage::extents) {
      follow(locator_.extents);
    } else if (const auto extents = work_.header_map.extents(locator_.header_block)) {
      follow(*extents);
    } else {
      follow_marker();
    }
    layout_.written.cut(length_);
    return std::move(layout_);
  }

 private:
  void follow(const std::vector<LobExtent>& extents) {
    const std::vector<std::uint32_t> order = writes_sorted_by(work_, &LobWork::Write::block);
    const auto block_of = [this](std::uint32_t index) { return work_.writes[index].block; };
    std::uint64_t blocks = 0;
    for (const LobExtent& extent : extents) {
      const std::uint64_t end = std::uint64_t{extent.first_block} + extent.blocks;
      std::uint64_t next_block = extent.first_block;
      auto first = std::ranges::lower_bound(order, extent.first_block, {}, block_of);
      while (first != order.end() && block_of(*first) < end) {
        const std::uint32_t block = block_of(*first);
        const auto last =
            std::ranges::find_if(first, order.end(), [&](auto index) { return block_of(index) != block; });
        offset_ += (block - next_block) * capacity_;
        place_block({first, last});
        next_block = std::uint64_t{block} + 1;
        first = last;
      }
      offset_ += (end - next_block) * capacity_;
      blocks += extent.blocks;
    }
    if (blocks != pages_for(length_, capacity_)) layout_.regular = false;
  }

  // Most of the map is older than the transaction. Pages are logged in order, so one write's marker places
  // them, provided that there are just as many as it spans.
  void follow_marker() {
    layout_.regular = false;
    if (work_.markers.size() != 1 || work_.markers[0].cause != LobCause::write ||
        work_.markers[0].offset == 0)
      return;
    const std::uint64_t width = locator_.is_utf16 ? 2 : 1;
    const std::uint64_t begin = (work_.markers[0].offset - 1) * width;
    const std::uint64_t spanned =
        pages_for(begin + work_.markers[0].amount * width, capacity_) - begin / capacity_;
    if (work_.writes.size() - work_.first_fresh_write != spanned) return;
    layout_.regular = true;
    offset_ = begin - begin % capacity_;
    for (auto index = static_cast<std::uint32_t>(work_.first_fresh_write); index < work_.writes.size();
         ++index) {
      place_block({&index, 1});
    }
  }

  void place_block(std::span<const std::uint32_t> writes) {
    const auto is_image = [this](std::uint32_t index) {
      return work_.writes[index].kind != LobBlockChange::Kind::fill;
    };
    const auto after_image = std::find_if(writes.rbegin(), writes.rend(), is_image).base();
    const bool has_image = after_image != writes.begin();
    std::uint64_t used = 0;
    for (auto index = has_image ? after_image - 1 : after_image; index != writes.end(); ++index) {
      const LobWork::Write& write = work_.writes[*index];
      logged_.place(write, offset_ + write.position, layout_.written);
      used = std::max<std::uint64_t>(used, std::uint64_t{write.position} + write.size);
    }
    if (has_image) {
      ++layout_.pages;
      const bool is_last =
          offset_ + used == length_ || (offset_ + used > length_ && work_.has_marker(LobCause::trim));
      if (!is_last && (used != capacity_ || offset_ + used > length_)) layout_.regular = false;
    }
    offset_ += has_image ? used : capacity_;
  }

  const Locator& locator_;
  const LobWork& work_;
  LoggedBytes logged_;
  std::uint64_t length_;
  std::uint64_t capacity_;
  std::uint64_t offset_ = 0;
  PageLayout layout_;
};

}  // namespace

PageLayout lay_out_basicfile(const Locator& locator, const LobWork& work, const ByteSourcePtr& events,
                             std::uint64_t length, std::uint32_t chunk_pages) {
  PageLayout layout;
  LoggedBytes logged(events);
  for (const std::uint32_t index : writes_sorted_by(work, &LobWork::Write::position)) {
    const LobWork::Write& page = work.writes[index];
    if (page.kind != LobBlockChange::Kind::basic_page ||
        !is_live_basic_page(locator, work, index, chunk_pages))
      continue;
    logged.place(page, std::uint64_t{page.position} * page.size, layout.written);
    ++layout.pages;
  }
  layout.written.cut(length);
  return layout;
}

PageLayout lay_out_securefile(const Locator& locator, const LobWork& work, const ByteSourcePtr& events) {
  return SecureLayout(locator, work, events).lay_out();
}

}  // namespace redomirror
