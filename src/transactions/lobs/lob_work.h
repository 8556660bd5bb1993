// What a transaction has logged for one LOB since that LOB's last row change.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transactions/lobs/lob_event.h"
#include "transactions/lobs/sparse_lob.h"

namespace redomirror {

// A SecureFile's list of extents, which starts in its header block and may go on in others.
class LobHeaderMap {
 public:
  void add(const LobBlockChange& change);
  bool empty() const { return blocks_.empty(); }
  // Nothing if part of the list was written before this transaction.
  std::optional<std::vector<LobExtent>> extents(std::uint32_t header_block) const;

 private:
  struct Block {
    std::vector<LobExtent> entries;
    std::vector<LobExtent> next_blocks;
    bool complete = true;
  };

  std::map<std::uint32_t, Block> blocks_;
};

struct LobWork {
  // A page or part of one. The bytes stay among the transaction's events.
  struct Write {
    std::uint64_t stored_at = 0;
    std::uint32_t block = 0;
    std::uint32_t position = 0;  // As in LobBlockChange.
    std::uint16_t size = 0;
    std::uint16_t data_size = 0;       // Less than `size` for a fill that repeats its data.
    std::uint16_t narrowed_units = 0;  // As in NarrowedPage. The sizes count them in full.
    bool little_endian = false;
    LobBlockChange::Kind kind{};
  };

  void add(const LobBlockChange& change, std::uint64_t data_stored_at);
  void add(const NarrowedPage& narrowed, std::uint64_t data_stored_at);
  void add(const LobMarker& marker, std::uint64_t statement);

  bool has_marker(LobCause cause) const;

  std::vector<Write> writes;  // In the order logged.
  // Those before this may be of a statement that was rolled back: nothing in the redo cancels a page.
  std::size_t first_fresh_write = 0;
  std::vector<LobMarker> markers;  // Of writes, trims and erasures through the locator.
  std::uint64_t last_statement = 0;
  std::uint32_t page_size = 0;
  // Undone changes never get here, so one that could have been undone shows that its statement stands.
  bool has_undoable_change = false;

  LobHeaderMap header_map;
  std::map<std::uint32_t, std::vector<LobExtent>> index_entries;  // By first page.
  std::optional<PagedLength> index_length;
  std::string unavailable;  // Why the value cannot be known.
};

}  // namespace redomirror
