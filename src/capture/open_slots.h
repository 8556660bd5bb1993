// The transactions that are open on the source. A slot of an undo segment holds one at a time.
#pragma once

#include <set>
#include <unordered_map>

#include "capture/event_stream.h"
#include "capture/wanted_rows.h"
#include "oracle/rows/block_rows.h"
#include "oracle/rows/undo.h"

namespace redomirror {

inline constexpr std::uint16_t root_container = 1;

struct OpenSlot {
  BeginEvent begin;
  std::uint64_t number = 0;  // Counts transactions in the order in which they were first seen.
  // In the mirror's events and in the dictionary's; absent until it has an event there.
  std::optional<TransactionHandle> mirror_handle;
  std::optional<TransactionHandle> dictionary_handle;
  SplitUndo split_undo;
  bool split_undo_open = false;
  std::vector<DdlStatement> statements;
  std::vector<std::uint32_t> undecided_objects;  // Those whose changes it has emitted.
  std::uint32_t loaded_table = 0;                // The last that it loaded by direct path.
  LoosePieces loose_pieces;
  WantedRows wanted;

  // Each server of a parallel statement runs a child transaction, which commits when its parent does.
  std::optional<Xid> parent;
  bool parallel = false;  // It is a child, or has had one.
  bool committed_with_parent = false;

  // Call these for each change, just before its events.
  TransactionHandle handle_in_mirror(EventStream& events) { return handle_in(events, mirror_handle); }
  TransactionHandle handle_in_dictionary(EventStream& events) { return handle_in(events, dictionary_handle); }
  TransactionHandle handle_in(EventStream& events, std::optional<TransactionHandle>& handle) const {
    if (!handle) handle = events.begin(begin);
    if (parallel) events.take_turn(*handle);
    return *handle;
  }
  bool has_events() const { return mirror_handle || dictionary_handle || !statements.empty(); }
};

class OpenSlots {
 public:
  OpenSlot* find(std::uint16_t container_id, std::uint16_t undo_segment, std::uint16_t slot);
  // Throws if the slot's previous transaction had events and its end was never read.
  OpenSlot& begin(std::uint16_t container_id, Xid xid, Scn scn, bool begin_seen);
  OpenSlot& find_or_join(std::uint16_t container_id, Xid xid, Scn scn);
  // For vectors that belong to no undo block: with shared undo, the slot lies in the root container.
  OpenSlot& find_or_join_in_any_undo(std::uint16_t container_id, Xid xid, Scn scn);
  void end(const OpenSlot& slot);

  // The parent need not have begun yet.
  void set_parent(OpenSlot& child, Xid parent);
  // Those that still wait for its commit, oldest first.
  std::vector<OpenSlot*> children_of(std::uint16_t container_id, Xid parent);

  std::vector<const DdlStatement*> statements() const;  // All that have yet to commit.
  // A slot's statements, to add to them.
  std::vector<DdlStatement>& statements_to_change(OpenSlot& slot) {
    ++statements_revision_;
    return slot.statements;
  }
  // Rises when statements() changes.
  std::uint64_t statements_revision() const { return statements_revision_; }

  std::size_t size() const { return slots_.size(); }
  std::uint64_t next_number() const { return seen_ + 1; }
  std::uint64_t oldest_number() const;

  void save(Encoder& out) const;
  void restore(Decoder& in, std::uint32_t version);

 private:
  std::unordered_map<std::uint64_t, OpenSlot> slots_;
  std::set<std::uint64_t> children_;  // Keys of the slots that have a parent.
  std::uint64_t seen_ = 0;
  std::uint64_t statements_revision_ = 0;
};

}  // namespace redomirror
