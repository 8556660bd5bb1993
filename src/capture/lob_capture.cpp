#include "capture/lob_capture.h"

#include <algorithm>

namespace redomirror {
namespace {

bool may_have_mirrored_lobs(const CapturedObject& object) {
  // Without a dictionary, locators are shown as they are.
  return object.use == CapturedObject::Use::undecided ||
         (object.use == CapturedObject::Use::mirrored && object.table != nullptr);
}

// How a marker holds an encrypted value is not known, so its rowid and other columns must find the row.
bool is_mirrored_column(const CapturedObject& object, std::uint16_t declared_number) {
  if (object.table == nullptr) return true;
  const std::vector<ColumnDef>& columns = object.table->table->columns;
  const auto column = std::ranges::find(columns, declared_number, &ColumnDef::declared_number);
  const TableEncryption* encryption = object.table->encryption.get();
  return column != columns.end() &&
         (encryption == nullptr || encryption->of(column->stored_position) == ColumnEncryption::none);
}

// Its columns are all mirrored ones.
void mask_marker(const CapturedTable& table, LobMarkerRow& row) {
  RowPiece piece;
  for (const LobMarkerRow::Column& told : row.columns) {
    const auto column = std::ranges::find(table.table->columns, told.number, &ColumnDef::declared_number);
    piece.logged.push_back(
        {told.value.data(), static_cast<std::uint32_t>(told.value.size()), column->stored_position, 0});
  }
  table.mask(piece);
  for (std::size_t at = 0; at < row.columns.size(); ++at)
    row.columns[at].value = {piece.logged[at].data, piece.logged[at].size};
}

// The pages of a column that the filter leaves out never leave the host.
bool is_mirrored_lob_segment(const CapturedObject& object, std::uint32_t data_object) {
  if (object.table == nullptr || object.table->left_out.empty()) return true;
  const TableDef& table = *object.table->table;
  const auto segment = std::ranges::find(table.segments, data_object, &Segment::data_object);
  if (segment == table.segments.end()) return true;
  const auto column = std::ranges::find(table.columns, segment->lob_column, &ColumnDef::internal_number);
  return column != table.columns.end() && column->fetch != Fetch::always;
}

bool goes_through_locator(LobCause cause) {
  return cause == LobCause::write || cause == LobCause::trim || cause == LobCause::erase;
}

}  // namespace

template <class Codec, Is<LobCapture::Orphan> T>
void fields(Codec& codec, T& orphan) {
  codec(orphan.handle, orphan.next_transaction);
}

template <class Codec, Is<LobCapture::Binding> T>
void fields(Codec& codec, T& binding) {
  codec(binding.id, binding.container_id, binding.xid);
}

template <class Told>
void LobCapture::emit(TransactionHandle handle, PieceHeader header, const Told& event) {
  body_.clear();
  const EncodedLobEvent encoded = encode_lob_event(body_, event);
  if (encoded.is_narrowed) header.flags |= PieceHeader::compressed;
  state_.mirror.piece(handle, header, body_.bytes(), encoded.rest);
}

void LobCapture::marker(const Vector& vector) {
  if (!state_.catalog || !state_.wants(vector.container_id()) || vector.encrypted()) return;
  const std::optional<LobMarker> marker = decode_lob_marker(vector);
  if (!marker || marker->type == LobMarker::Type::end) return;
  const bool is_begin = marker->type == LobMarker::Type::begin;
  const bool binds = is_begin && is_basicfile_page_size(marker->page_size);
  if (!binds && !goes_through_locator(marker->cause)) return;
  const CapturedObject object = state_.objects.find(marker->object);
  OpenSlot* slot = may_have_mirrored_lobs(object) ? slot_of(vector, marker->xid, object) : nullptr;
  if (slot == nullptr) return;
  if (binds) bind(marker->id, *slot);
  if (!goes_through_locator(marker->cause)) return;

  const TransactionHandle handle = slot->handle_in_mirror(state_.mirror);
  if (is_begin) return emit(handle, direct_header(marker->object), *marker);
  LobMarkerRow row = decode_lob_marker_row(vector);
  std::erase_if(row.columns,
                [&](const LobMarkerRow::Column& told) { return !is_mirrored_column(object, told.number); });
  if (object.table != nullptr && !object.table->masks.empty()) mask_marker(*object.table, row);
  emit(handle, direct_header(marker->object), row);
}

void LobCapture::direct_change(const Vector& vector) {
  if (!state_.catalog || !state_.wants(vector.container_id()) || vector.encrypted()) return;
  if (vector.layer() == 19 && !is_basic_lob_page(vector)) return;
  const CapturedObject object = state_.objects.find_by_data_object(vector.data_object());
  if (!may_have_mirrored_lobs(object) || !is_mirrored_lob_segment(object, vector.data_object())) return;
  const Segment::Kind expected = vector.layer() == 10 ? Segment::Kind::lob_index : Segment::Kind::lob;
  if (object.table != nullptr ? object.kind != expected : expected == Segment::Kind::lob_index) return;
  try {
    emit_direct(vector, object);
  } catch (const MalformedRedo& error) {
    // A page of an undecided object is simply missing from its value, which is reported.
    if (object.table != nullptr) state_.add_loose_fault(object, error);
  }
}

void LobCapture::emit_direct(const Vector& vector, const CapturedObject& object) {
  const PieceHeader header = direct_header(object.table != nullptr ? object.table->table->object : 0);
  if (vector.layer() != 26) {
    const std::optional<LobBlockChange> change =
        vector.layer() == 10 ? decode_lob_index_change({}, vector) : decode_basic_lob_page(vector);
    if (change) emit(owner_of(change->id, vector.container_id()), header, *change);
    return;
  }
  const SecureLobRedo redo = decode_secure_lob_redo(vector);
  for (const LobBlockChange& change : redo.changes) {
    if (!redo.xid) {
      emit(owner_of(change.id, vector.container_id()), header, change);
    } else if (OpenSlot* slot = slot_of(vector, *redo.xid, object)) {
      emit(slot->handle_in_mirror(state_.mirror), header, change);
    }
  }
}

void LobCapture::undoable_change(OpenSlot& slot, const CapturedObject& object, PieceHeader header,
                                 FieldCursor undo, const Vector* redo) {
  std::vector<LobBlockChange> changes;
  if (redo != nullptr && is_mirrored_lob_segment(object, header.data_object)) {
    if (redo->layer() == 26) {
      changes = decode_secure_lob_redo(*redo).changes;
    } else if (redo->opcode() != opcode(10, 8)) {
      if (const auto entry = decode_lob_index_change(undo, *redo)) changes.push_back(*entry);
    }
  }
  const TransactionHandle handle = slot.handle_in_mirror(state_.mirror);
  if (changes.empty()) return state_.mirror.piece(handle, header, {});
  if (redo->layer() == 26) {
    claim(changes.front().id, handle);
  } else {
    bind(changes.front().id, slot);
  }
  header.operation = PieceOperation::lob;
  for (const LobBlockChange& change : changes) {
    emit(handle, header, change);
    header.flags |= PieceHeader::same_pair;
  }
}

PieceHeader LobCapture::direct_header(std::uint32_t object) const {
  PieceHeader header{state_.record->scn, object};
  header.flags = PieceHeader::no_undo;
  header.operation = PieceOperation::lob;
  return header;
}

// Null if the transaction's changes of that table are left out.
OpenSlot* LobCapture::slot_of(const Vector& vector, Xid xid, const CapturedObject& object) {
  OpenSlot& slot = state_.slots.find_or_join_in_any_undo(vector.container_id(), xid, state_.record->scn);
  return state_.leaves_out(object, slot) ? nullptr : &slot;
}

// Null once the transaction has ended.
OpenSlot* LobCapture::slot_of(const Binding& binding) {
  OpenSlot* slot = state_.slots.find(binding.container_id, binding.xid.undo_segment, binding.xid.slot);
  return slot != nullptr && slot->begin.xid == binding.xid ? slot : nullptr;
}

void LobCapture::bind(const LobId& id, OpenSlot& slot) {
  std::erase_if(bindings_, [&](const Binding& binding) {
    const OpenSlot* owner = slot_of(binding);
    return owner == nullptr || owner == &slot || binding.id == as_text(id);
  });
  bindings_.push_back({std::string(as_text(id)), slot.begin.container_id, slot.begin.xid});
  if (!orphans_.empty()) claim(id, slot.handle_in_mirror(state_.mirror));
}

TransactionHandle LobCapture::owner_of(const LobId& id, std::uint16_t container_id) {
  const auto binding = std::ranges::find(bindings_, as_text(id), &Binding::id);
  if (OpenSlot* slot = binding != bindings_.end() ? slot_of(*binding) : nullptr)
    return slot->handle_in_mirror(state_.mirror);
  const auto [entry, added] = orphans_.try_emplace(std::string(as_text(id)));
  if (added) entry->second.handle = state_.mirror.begin({{}, container_id, state_.record->scn, false});
  // A page can precede the begin of its own transaction, so it also waits for those that begin soon after.
  constexpr std::uint64_t later_transactions = 1024;
  entry->second.next_transaction = state_.slots.next_number() + later_transactions;
  return entry->second.handle;
}

void LobCapture::claim(Bytes id, TransactionHandle handle) {
  if (const auto orphan = orphans_.extract(std::string(as_text(id)))) {
    state_.mirror.adopt(handle, orphan.mapped().handle, EventKind::adopt_on_top);
  }
}

void LobCapture::claim_by_locators(const RowPiece& piece, TransactionHandle handle) {
  for (const PieceColumn& column : piece.after) {
    const Bytes value(column.data, column.size);
    if (looks_like_locator(value)) claim(value.subspan(locator_id_offset, sizeof(LobId)), handle);
  }
}

void LobCapture::expire() {
  if (orphans_.empty()) return;
  const std::uint64_t oldest = state_.slots.oldest_number();
  std::erase_if(orphans_, [&](const auto& entry) {
    if (entry.second.next_transaction > oldest) return false;
    state_.mirror.rollback(entry.second.handle);
    return true;
  });
}

void LobCapture::save(Encoder& out) const { write_fields(out, bindings_, orphans_); }
void LobCapture::restore(Decoder& in) { read_fields(in, bindings_, orphans_); }

}  // namespace redomirror
