// Row changes and their rollbacks, as events.
#pragma once

#include "capture/capture_state.h"
#include "capture/lob_capture.h"
#include "oracle/rows/index_rows.h"

namespace redomirror {

class RowCapture {
 public:
  RowCapture(CaptureState& state, LobCapture& lobs) : state_(state), lobs_(lobs) {}

  // A 5.1 and the change that it undoes, if the record has one.
  void change(const Vector& undo, const Vector* redo);
  // True for most of what change() would pass over, at a fraction of its cost. It throws as that does.
  [[gnu::flatten]] bool is_unwanted(const Vector& undo, const Vector& redo) {
    return !undo.encrypted() && !redo.encrypted() && state_.nested.empty() &&
           state_.objects.is_known_as_ignored(UndoRecord(undo).header.object);
  }
  // A 5.6 or 5.11 and the vector that takes the change back, if the record has one.
  void rollback(const Vector& marker, const Vector* reversal);
  // A table or index vector that has neither, or whose undo cannot be read.
  void unpaired(const Vector& change);

 private:
  CapturedObject target_of(const UndoHeader& undo, std::uint16_t container_id);
  bool join_split_undo(OpenSlot& slot, const UndoRecord& undo, FieldCursor& fields);
  void emit(OpenSlot& slot, const CapturedObject& object, const UndoHeader& undo, const RowPair& pair);
  std::optional<IndexArrayRows> read_index_array(TransactionHandle handle, const RowPair& pair);
  void nested_change(const Vector& undo_vector, const Vector* redo);
  void rollback_of_space(OpenSlot& slot);

  CaptureState& state_;
  LobCapture& lobs_;
  RowPiece piece_;
  ByteBuffer joined_undo_;
};

}  // namespace redomirror
