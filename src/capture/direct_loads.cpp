#include "capture/direct_loads.h"

#include <algorithm>

namespace redomirror {
namespace {

// A move of any table looks the same as CREATE TABLE AS SELECT until it commits, so the bet is limited.
constexpr std::uint64_t most_orphan_blocks = 1 << 19;

Xid marked_transaction(const Vector& marker) {
  constexpr std::uint32_t xid_offset = 8;
  return read_xid(marker.field(1, "direct load marker"), xid_offset);
}

}  // namespace

template <class Codec, Is<DirectLoads::Orphan> T>
void fields(Codec& codec, T& orphan) {
  codec(orphan.handle, orphan.blocks, orphan.next_transaction, orphan.loose_pieces);
}

void DirectLoads::block(const Vector& image, const Vector* marker) {
  if (!state_.wants(image.container_id()) || (!image.encrypted() && !is_table_block(image))) return;
  if (state_.nested.find_by_data_object(image.data_object()) != nullptr) return unlogged(image, marker);
  const CapturedObject object = state_.objects.find_by_data_object(image.data_object());
  if (object.use == CapturedObject::Use::ignored || object.use == CapturedObject::Use::dictionary) return;
  if (image.encrypted() || object.kind != Segment::Kind::rows) return unlogged(image, marker);

  const std::optional<Xid> xid = marker != nullptr ? marked_transaction(*marker) : loading_transaction(image);
  if (!xid) return hold(image, object);
  OpenSlot& slot = state_.slots.find_or_join_in_any_undo(image.container_id(), *xid, state_.record->scn);
  if (state_.leaves_out(object, slot)) return;
  if (object.table != nullptr) {
    slot.loaded_table = object.table->table->object;
  } else if (std::find(slot.undecided_objects.begin(), slot.undecided_objects.end(), image.data_object()) ==
             slot.undecided_objects.end()) {
    slot.undecided_objects.push_back(image.data_object());
  }
  emit_rows(image, object, slot.handle_in_mirror(state_.mirror), slot.loose_pieces, &slot.wanted);
}

void DirectLoads::emit_rows(const Vector& image, const CapturedObject& object, TransactionHandle handle,
                            LoosePieces& loose, WantedRows* wanted) {
  piece_.header = {state_.record->scn, 0, image.data_object()};
  piece_.header.flags = PieceHeader::direct_load;
  try {
    for (BlockRows rows(image, loose); rows.next(piece_); ++state_.counters.row_pieces) {
      if (object.table != nullptr) object.table->blank_left_out(piece_);
      if (object.table != nullptr && object.table->encryption)
        state_.decryption.decrypt(*object.table, piece_);
      if (object.table != nullptr && !object.table->masks.empty()) object.table->mask(piece_);
      if (object.table != nullptr && wanted != nullptr)
        wanted->note(*object.table->table, object.table->fetch, piece_);
      lobs_.claim_pages_of(piece_, handle);
      state_.mirror.piece(handle, piece_);
    }
  } catch (const UnusableKey&) {
    throw;
  } catch (const Error& error) {
    state_.mirror.fault_piece(handle, piece_.header, state_.missing_rows_here(image.data_object(), error));
  }
}

void DirectLoads::hold(const Vector& image, const CapturedObject& object) {
  if (object.table != nullptr) {
    state_.add_loose_fault(
        object,
        Error("", "blocks were loaded into it by a transaction that redo does not name", "reload the table"),
        true);
  }
  const auto [entry, added] = orphans_.try_emplace(image.data_object());
  Orphan& orphan = entry->second;
  if (added) orphan.handle = state_.mirror.begin({{}, image.container_id(), state_.record->scn, false});
  orphan.next_transaction = state_.slots.next_number();
  emit_rows(image, object, orphan.handle, orphan.loose_pieces, nullptr);
  if (++orphan.blocks > most_orphan_blocks) let_go(image.data_object());
}

void DirectLoads::unlogged(const Vector& invalidation, const Vector* marker) {
  if (!state_.wants(invalidation.container_id()) || !state_.catalog) return;
  if (state_.nested.find_by_data_object(invalidation.data_object()) != nullptr) {
    return state_.note_unread_elements(
        invalidation, marker != nullptr ? std::optional(marked_transaction(*marker)) : std::nullopt);
  }
  const CapturedObject object = state_.objects.find_by_data_object(invalidation.data_object());
  if (object.use == CapturedObject::Use::undecided) return let_go(invalidation.data_object());
  if (object.use != CapturedObject::Use::mirrored || object.kind == Segment::Kind::lob ||
      object.kind == Segment::Kind::lob_index)
    return;
  const Error error =
      invalidation.code() == 1
          ? Error("", "a direct-path load wrote encrypted or index-organized blocks, which cannot be decoded",
                  "reload the table")
          : Error("", "a NOLOGGING load added rows that are not in the redo",
                  "run ALTER DATABASE FORCE LOGGING on the source, then reload the table; with source.url "
                  "and baseline = true, the mirror reloads it by itself");
  if (marker == nullptr || state_.repeats_version_1) return state_.add_loose_fault(object, error, true);
  OpenSlot& slot = state_.slots.find_or_join_in_any_undo(invalidation.container_id(),
                                                         marked_transaction(*marker), state_.record->scn);
  state_.mirror.event(EventKind::fault, slot.handle_in_mirror(state_.mirror),
                      state_.missing_rows_here(object.table->table->object, error));
}

void DirectLoads::let_go(std::uint32_t data_object) {
  state_.objects.pass_over(data_object);
  const auto found = orphans_.find(data_object);
  if (found == orphans_.end()) return;
  state_.mirror.rollback(found->second.handle);
  orphans_.erase(found);
}

void DirectLoads::settle(SchemaChange& change, OpenSlot& slot) {
  if (!change.after) return;
  const bool created = !change.before && change.rows != SchemaChange::Rows::reload_required;
  // The indexes and LOB segments of an empty table have redo too.
  const bool is_empty = change.action == DdlAction::create;
  if (created && state_.objects.passed_over(*change.after, is_empty))
    change.rows = SchemaChange::Rows::reload_required;
  if (change.before && change.rows == SchemaChange::Rows::untouched &&
      state_.objects.passed_over_new_rows(*change.before, *change.after))
    change.rows = SchemaChange::Rows::reload_required;
  for (const Segment& segment : change.after->segments) {
    const auto found = orphans_.find(segment.data_object);
    if (found == orphans_.end()) continue;
    // Its blocks came before its key, so their values are still encrypted.
    const bool is_encrypted = state_.catalog->encryption_of(change.after->object) != nullptr;
    if (created && (is_encrypted || !found->second.loose_pieces.empty()))
      change.rows = SchemaChange::Rows::reload_required;
    if (created && change.rows != SchemaChange::Rows::reload_required) {
      state_.mirror.adopt(slot.handle_in_mirror(state_.mirror), found->second.handle);
    } else {
      state_.mirror.rollback(found->second.handle);
    }
    orphans_.erase(found);
  }
}

void DirectLoads::expire() {
  if (orphans_.empty() || !state_.catalog) return;
  const std::uint64_t oldest = state_.slots.oldest_number();
  std::vector<std::uint32_t> unclaimed;
  for (const auto& [data_object, orphan] : orphans_) {
    if (orphan.next_transaction <= oldest) unclaimed.push_back(data_object);
  }
  for (const std::uint32_t data_object : unclaimed) let_go(data_object);
}

void DirectLoads::save(Encoder& out) const { write_fields(out, orphans_); }
void DirectLoads::restore(Decoder& in) { read_fields(in, orphans_); }

}  // namespace redomirror
