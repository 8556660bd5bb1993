#include "transactions/lobs/lob_work.h"

#include <algorithm>

namespace redomirror {

void LobHeaderMap::add(const LobBlockChange& change) {
  Block& block = blocks_[change.block];
  if (change.kind == LobBlockChange::Kind::map_blocks) {
    block.next_blocks = change.extents;
    return;
  }
  block.complete = change.position == 0 || (block.complete && change.position <= block.entries.size());
  if (!block.complete) return;
  block.entries.resize(change.position);
  block.entries.insert(block.entries.end(), change.extents.begin(), change.extents.end());
}

std::optional<std::vector<LobExtent>> LobHeaderMap::extents(std::uint32_t header_block) const {
  const auto header = blocks_.find(header_block);
  if (header == blocks_.end() || !header->second.complete) return std::nullopt;
  std::vector<LobExtent> all = header->second.entries;
  for (const LobExtent& next : header->second.next_blocks) {
    const auto block = blocks_.find(next.first_block);
    if (block == blocks_.end() || !block->second.complete) return std::nullopt;
    all.insert(all.end(), block->second.entries.begin(), block->second.entries.end());
  }
  return all;
}

void LobWork::add(const LobBlockChange& change, std::uint64_t data_stored_at) {
  using Kind = LobBlockChange::Kind;
  const auto data_size = static_cast<std::uint16_t>(change.data.size());
  switch (change.kind) {
    case Kind::basic_page:
    case Kind::secure_page: return add(NarrowedPage{change}, data_stored_at);
    case Kind::fill:
      writes.push_back({data_stored_at, change.block, change.position,
                        static_cast<std::uint16_t>(change.size), data_size, 0, false, change.kind});
      has_undoable_change = true;
      return;
    case Kind::map_blocks:
    case Kind::map_entries: header_map.add(change); return;
    case Kind::index_entry:
      index_entries[change.position] = change.extents;
      if (change.position == 0) index_length = index_inode_length(change.data);
      has_undoable_change = true;
      return;
    case Kind::unlogged: unavailable = "it was written with NOLOGGING"; return;
    case Kind::unknown: break;
  }
  unavailable =
      "its redo has a kind of block change (" + std::to_string(change.position) + ") that cannot be read";
}

void LobWork::add(const NarrowedPage& narrowed, std::uint64_t data_stored_at) {
  const LobBlockChange& page = narrowed.page;
  const auto size = static_cast<std::uint16_t>(page.data.size() + narrowed.units);
  page_size = page.kind == LobBlockChange::Kind::basic_page ? size : page.size;
  writes.push_back({data_stored_at, page.block, page.position, size, size, narrowed.units,
                    narrowed.order == std::endian::little, page.kind});
}

void LobWork::add(const LobMarker& marker, std::uint64_t statement) {
  // A statement that stands ends in a row change, which would have taken this work away.
  if (statement != last_statement && !has_undoable_change) {
    markers.clear();
    first_fresh_write = writes.size();
  }
  last_statement = statement;
  markers.push_back(marker);
  if (page_size == 0) page_size = marker.page_size;
}

bool LobWork::has_marker(LobCause cause) const {
  return std::ranges::any_of(markers, [cause](const LobMarker& marker) { return marker.cause == cause; });
}

}  // namespace redomirror
