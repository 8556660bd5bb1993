#include "capture/row_capture.h"

#include <algorithm>

namespace redomirror {
namespace {

using Use = CapturedObject::Use;

constexpr std::uint8_t table_layer = 11;

bool may_be_captured(const UndoHeader& undo) {
  return undo.kind == undo_kind::table_row || undo.kind == undo_kind::index_leaf ||
         undo.kind == undo_kind::secure_lob;
}

// With no dictionary every table is listed, SYS.USER$ too.
void drop_password_hashes(RowPiece& piece) {
  constexpr std::uint32_t user_table = 22;
  constexpr std::uint16_t password = 4;
  constexpr std::uint16_t spare4 = 23;
  if (piece.header.object != user_table) return;
  for (auto* columns : {&piece.before, &piece.after, &piece.logged}) {
    std::erase_if(*columns, [](const PieceColumn& column) {
      return column.position == password || column.position == spare4;
    });
  }
}

bool has_emitted(const OpenSlot& slot, std::uint32_t undecided_object) {
  return std::find(slot.undecided_objects.begin(), slot.undecided_objects.end(), undecided_object) !=
         slot.undecided_objects.end();
}

}  // namespace

[[gnu::always_inline]] inline CapturedObject RowCapture::target_of(const UndoHeader& undo,
                                                                   std::uint16_t container_id) {
  if (!may_be_captured(undo) || !state_.wants(container_id)) return {};
  const CapturedObject object = state_.objects.find(undo.object);
  if (undo.kind == undo_kind::secure_lob || object.kind == Segment::Kind::lob_index) {
    return object.use == Use::dictionary || !state_.catalog ? CapturedObject{} : object;
  }
  if (object.table == nullptr) return object;
  const bool holds_rows = undo.kind == undo_kind::index_leaf ? object.kind == Segment::Kind::iot_index
                                                             : object.kind == Segment::Kind::rows ||
                                                                   object.kind == Segment::Kind::iot_overflow;
  return holds_rows ? object : CapturedObject{};
}

void RowCapture::change(const Vector& undo_vector, const Vector* redo) {
  if (undo_vector.encrypted() || (redo != nullptr && redo->encrypted())) {
    if (redo != nullptr) unpaired(*redo);
    return;
  }
  const UndoRecord undo(undo_vector);
  // The parts of a split undo but the last have no change beside them, and with shared undo no container.
  const std::uint16_t container_id = redo != nullptr                   ? redo->container_id()
                                     : undo_vector.container_id() == 1 ? state_.container_id
                                                                       : undo_vector.container_id();
  const CapturedObject object = target_of(undo.header, container_id);
  if (redo == nullptr && !undo.header.split() && container_id != undo_vector.container_id()) return;
  if (object.use == Use::ignored) {
    if (!state_.nested.empty() && state_.wants(container_id)) nested_change(undo_vector, redo);
    return;
  }
  const bool ordinary_index = undo.header.kind == undo_kind::index_leaf && object.table == nullptr;
  // An array need not show that it is of a table. If the new index turns out to be one, that is reloaded.
  if (ordinary_index && object.use == Use::undecided && is_index_array(redo))
    return state_.objects.pass_over(undo.header.object);
  if (ordinary_index && !undo.header.split() && !is_index_organized_change(undo.body)) return;

  OpenSlot& slot = state_.slots.find_or_join(undo_vector.container_id(), undo.xid(), state_.record->scn);
  if (state_.leaves_out(object, slot)) return;
  RowPair pair{undo.body, redo, state_.format.has_wide_scns(), object.definition,
               object.use == Use::mirrored && object.table != nullptr && state_.objects.fetches() &&
                   object.kind == Segment::Kind::rows};
  if (undo.header.split() && !join_split_undo(slot, undo, pair.undo)) return;
  if (ordinary_index && !is_index_organized_change(pair.undo)) return;
  emit(slot, object, undo.header, pair);
}

// True once the record is whole. One whose first parts were not read yields no fields, and so a fault.
bool RowCapture::join_split_undo(OpenSlot& slot, const UndoRecord& undo, FieldCursor& fields) {
  if (undo.header.has(UndoHeader::split_tail)) {
    slot.split_undo = {};
    slot.split_undo_open = true;
  }
  const bool head = undo.header.has(UndoHeader::split_head);
  if (!slot.split_undo_open) {
    fields = {};
    return head && slot.begin.begin_seen;
  }
  slot.split_undo.add_earlier_part(undo);
  if (!head) return false;
  fields = slot.split_undo.join(joined_undo_, state_.format.order);
  slot.split_undo = {};
  slot.split_undo_open = false;
  return true;
}

void RowCapture::emit(OpenSlot& slot, const CapturedObject& object, const UndoHeader& undo,
                      const RowPair& pair) {
  const bool for_dictionary = object.use == Use::dictionary;
  EventStream& events = for_dictionary ? state_.dictionary : state_.mirror;
  const TransactionHandle handle =
      for_dictionary ? slot.handle_in_dictionary(events) : slot.handle_in_mirror(events);
  if (object.use == Use::undecided && !has_emitted(slot, undo.object))
    slot.undecided_objects.push_back(undo.object);

  PieceHeader& header = piece_.header;
  header = {state_.record->scn, undo.object, undo.data_object};
  header.undo_link = undo.link;
  if (undo.split()) header.flags = PieceHeader::split_undo;
  const auto write_piece = [&] {
    if (object.table == nullptr) {
      drop_password_hashes(piece_);
    } else if (!object.is_plain) {
      if (!object.table->left_out.empty()) object.table->blank_left_out(piece_);
      if (object.table->encryption) state_.decryption.decrypt(*object.table, piece_);
      if (!object.table->masks.empty()) object.table->mask(piece_);
    }
    if (!for_dictionary) lobs_.claim_pages_of(piece_, handle);
    if (pair.fetches) slot.wanted.note(*object.definition, object.table->fetch, piece_);
    events.piece(handle, piece_);
    state_.counters.row_pieces += for_dictionary ? 0 : 1;
  };
  try {
    if (undo.kind == undo_kind::secure_lob || object.kind == Segment::Kind::lob_index) {
      lobs_.undoable_change(slot, object, header, pair.undo, pair.redo);
    } else if (object.table != nullptr && !object.is_plain && object.table->undecodable) {
      // The table's definition says why; the piece only has to stand where its rollback expects it.
      piece_.clear_columns();
      header.operation = PieceOperation::update;
      write_piece();
    } else if (undo.kind == undo_kind::index_leaf && is_index_array(pair.redo)) {
      std::optional<IndexArrayRows> rows = read_index_array(handle, pair);
      while (rows && rows->next(piece_)) write_piece();
    } else if (undo.kind == undo_kind::index_leaf) {
      read_index_pair(pair, piece_);
      write_piece();
    } else if (holds_many_rows(pair)) {
      for (ManyRows rows(pair); rows.next(piece_);) write_piece();
      // The rows before the first that is seen to be compressed may only have looked plain.
      if (header.has(PieceHeader::unreadable)) {
        for (ManyRows rows(pair); rows.next(piece_);) slot.wanted.note(*pair.table, Fetch::never, piece_);
      }
    } else {
      read_row_pair(pair, piece_);
      write_piece();
    }
  } catch (const UnusableKey&) {
    throw;
  } catch (const Error& error) {
    events.fault_piece(handle, header, state_.fault_here(undo.object, error));
  }
}

// The fault is the transaction's, so that it comes before those of any overflow pieces that lack their rows.
std::optional<IndexArrayRows> RowCapture::read_index_array(TransactionHandle handle, const RowPair& pair) {
  try {
    return IndexArrayRows(pair);
  } catch (const Error& cause) {
    const Error error(
        "", "an array change of an index-organized table does not give its rows: " + cause.problem(),
        "reload the table; with source.url and baseline = true, the mirror does that by itself");
    state_.mirror.piece(handle, piece_.header, {});
    state_.mirror.event(EventKind::fault, handle, state_.missing_rows_here(piece_.header.object, error));
    return std::nullopt;
  }
}

// Only the rowids are kept. At the commit, the source tells to which rows of a mirrored table they belong.
void RowCapture::nested_change(const Vector& undo_vector, const Vector* redo) {
  const UndoRecord undo(undo_vector);
  const NestedStorage* storage = state_.nested.find(undo.header.object);
  if (storage == nullptr || !may_be_captured(undo.header)) return;
  OpenSlot& slot = state_.slots.find_or_join(undo_vector.container_id(), undo.xid(), state_.record->scn);
  slot.handle_in_mirror(state_.mirror);
  if (!storage->has_rowids) return slot.wanted.lose_elements(storage->table);
  RowPair pair{undo.body, redo, state_.format.has_wide_scns(), nullptr, true};
  if (undo.header.split() && !join_split_undo(slot, undo, pair.undo)) return;
  piece_.header = {state_.record->scn, undo.header.object, undo.header.data_object};
  try {
    if (holds_many_rows(pair)) {
      for (ManyRows rows(pair); rows.next(piece_);) slot.wanted.note_element(storage->table, piece_.header);
    } else {
      read_row_pair(pair, piece_);
      slot.wanted.note_element(storage->table, piece_.header);
    }
  } catch (const Error&) {
    slot.wanted.lose_elements(storage->table);
  }
}

void RowCapture::rollback(const Vector& marker, const Vector* reversal) {
  if (marker.encrypted()) return;
  const UndoHeader undo = read_undo_header(marker.field(1, "undo header"));
  OpenSlot* slot = state_.slots.find(marker.container_id(), undo_segment_of(marker), undo.slot);
  if (slot == nullptr) return;
  if (!may_be_captured(undo)) return rollback_of_space(*slot);
  if (reversal != nullptr && reversal->encrypted()) return;
  if (reversal == nullptr &&
      (!undo.has(UndoHeader::applied) || (undo.split() && !undo.has(UndoHeader::split_head))))
    return;

  // A slot has events only if its transaction changed the wanted container.
  const CapturedObject object =
      target_of(undo, reversal != nullptr ? reversal->container_id() : state_.container_id);
  const bool for_dictionary = object.use == Use::dictionary;
  const std::optional<TransactionHandle> handle =
      for_dictionary ? slot->dictionary_handle : slot->mirror_handle;
  if (object.use == Use::ignored || state_.leaves_out(object, *slot)) return;
  if (object.use == Use::undecided && !has_emitted(*slot, undo.object)) return;
  if (!handle && !(slot->begin.begin_seen && reversal != nullptr && object.table != nullptr)) return;

  PieceUndo event{state_.record->scn, undo.object, {}, undo.link, undo.split()};
  if (undo.kind == undo_kind::table_row && reversal != nullptr && reversal->layer() == table_layer) {
    event.address = read_piece_address(reversal->fields());
  }
  event.may_be_unmatched = undo.kind == undo_kind::index_leaf && object.table == nullptr;
  EventStream& events = for_dictionary ? state_.dictionary : state_.mirror;
  events.event(EventKind::undo,
               for_dictionary ? slot->handle_in_dictionary(events) : slot->handle_in_mirror(events), event);
}

// Loaded blocks have no undo: taking a load back shows only as the undoing of its space.
void RowCapture::rollback_of_space(OpenSlot& slot) {
  if (slot.loaded_table == 0) return;
  const Error error("",
                    "part of a transaction was rolled back after a direct-path load, and redo does not say "
                    "which rows remain",
                    "reload the table");
  state_.mirror.event(EventKind::fault, slot.handle_in_mirror(state_.mirror),
                      state_.missing_rows_here(slot.loaded_table, error));
}

void RowCapture::unpaired(const Vector& change) {
  if (change.opcode() == opcode(26, 2) && !change.encrypted()) return lobs_.direct_change(change);
  if (!state_.wants(change.container_id()) || !state_.catalog) return;
  const bool changes_rows =
      change.layer() == table_layer && change.code() != 4 && change.code() != 9 && change.code() != 10;
  if (!change.encrypted() && !changes_rows) return;
  state_.note_unread_elements(change, std::nullopt);
  const CapturedObject object = state_.objects.find_by_data_object(change.data_object());
  if (object.use != Use::mirrored) return;
  if (change.encrypted()) {
    state_.add_loose_fault(
        object, Error("", "its redo is encrypted (a TDE tablespace)",
                      "move the table to a tablespace without encryption, or leave it out of the mirror"));
  } else {
    state_.add_loose_fault(
        object, MalformedRedo("a row change (" + opcode_text(change.opcode()) + ") has no undo record"));
  }
}

}  // namespace redomirror
