// LOB pages, maps and markers, as pieces of their transaction.
//
// A BasicFile page names no transaction. Unless a marker or an index change has tied its LOB id to one, it
// waits in a transaction of its own until one of those, or a row with its locator, claims it.
#pragma once

#include <map>
#include <vector>

#include "capture/capture_state.h"
#include "transactions/lobs/lob_event.h"

namespace redomirror {

class LobCapture {
 public:
  explicit LobCapture(CaptureState& state) : state_(state) {}

  void marker(const Vector& vector);  // 11.17.
  // A vector that its own transaction's rollback does not name: a 19.1, a 26.6, or the 10.8 of a block split.
  void direct_change(const Vector& vector);
  // A change to a LOB segment or index, which gives at least one piece, for its rollback to find.
  void undoable_change(OpenSlot& slot, const CapturedObject& object, PieceHeader header, FieldCursor undo,
                       const Vector* redo);

  // Before a row piece is written to `handle`.
  void claim_pages_of(const RowPiece& piece, TransactionHandle handle) {
    if (!orphans_.empty()) claim_by_locators(piece, handle);
  }
  // Lets go of pages that no open transaction is old enough to claim.
  void expire();

  void save(Encoder& out) const;
  void restore(Decoder& in);

  struct Orphan {
    TransactionHandle handle = 0;
    std::uint64_t next_transaction = 0;  // The first to begin after its newest page.
  };
  // The LOB that a transaction is writing.
  struct Binding {
    std::string id;
    std::uint16_t container_id = 0;
    Xid xid;
  };

 private:
  void emit_direct(const Vector& vector, const CapturedObject& object);
  template <class Told>
  void emit(TransactionHandle handle, PieceHeader header, const Told& event);
  PieceHeader direct_header(std::uint32_t object) const;
  OpenSlot* slot_of(const Vector& vector, Xid xid, const CapturedObject& object);
  OpenSlot* slot_of(const Binding& binding);
  void bind(const LobId& id, OpenSlot& slot);
  TransactionHandle owner_of(const LobId& id, std::uint16_t container_id);
  void claim(Bytes id, TransactionHandle handle);
  void claim_by_locators(const RowPiece& piece, TransactionHandle handle);

  CaptureState& state_;
  std::vector<Binding> bindings_;
  std::map<std::string, Orphan> orphans_;  // By LOB id.
  ByteBuffer body_;
};

}  // namespace redomirror
