#include "capture/open_slots.h"

#include <algorithm>

#include "model/schema_codec.h"

namespace redomirror {
namespace {

std::uint64_t slot_key(std::uint16_t container_id, std::uint16_t undo_segment, std::uint16_t slot) {
  return std::uint64_t{container_id} << 32 | std::uint64_t{undo_segment} << 16 | slot;
}

std::uint64_t slot_key(const BeginEvent& begin) {
  return slot_key(begin.container_id, begin.xid.undo_segment, begin.xid.slot);
}

}  // namespace

template <class Codec, Is<OpenSlot> T>
void fields(Codec& codec, T& slot) {
  codec(slot.begin, slot.number, slot.mirror_handle, slot.dictionary_handle, slot.split_undo.fields,
        slot.split_undo_open, slot.statements, slot.undecided_objects, slot.loaded_table, slot.loose_pieces);
}

OpenSlot* OpenSlots::find(std::uint16_t container_id, std::uint16_t undo_segment, std::uint16_t slot) {
  const auto found = slots_.find(slot_key(container_id, undo_segment, slot));
  return found != slots_.end() ? &found->second : nullptr;
}

OpenSlot& OpenSlots::begin(std::uint16_t container_id, Xid xid, Scn scn, bool begin_seen) {
  const BeginEvent begin{xid, container_id, scn, begin_seen};
  const auto [entry, added] = slots_.try_emplace(slot_key(begin));
  OpenSlot& slot = entry->second;
  if (!added) {
    if (slot.begin.xid == xid) return slot;
    if (slot.has_events()) {
      throw Error("",
                  "transaction " + to_string(xid) + " takes the slot of " + to_string(slot.begin.xid) +
                      ", whose end was never read",
                  "a log or a whole redo thread is missing: give the logs of every instance");
    }
    slot = {};
    children_.erase(entry->first);
  }
  slot.begin = begin;
  slot.number = ++seen_;
  slot.parallel = !children_of(container_id, xid).empty();
  return slot;
}

OpenSlot& OpenSlots::find_or_join(std::uint16_t container_id, Xid xid, Scn scn) {
  OpenSlot* slot = find(container_id, xid.undo_segment, xid.slot);
  return slot != nullptr && slot->begin.xid == xid ? *slot : begin(container_id, xid, scn, false);
}

OpenSlot& OpenSlots::find_or_join_in_any_undo(std::uint16_t container_id, Xid xid, Scn scn) {
  for (const std::uint16_t undo_container : {container_id, root_container}) {
    OpenSlot* slot = find(undo_container, xid.undo_segment, xid.slot);
    if (slot != nullptr && slot->begin.xid == xid) return *slot;
  }
  return begin(container_id, xid, scn, false);
}

void OpenSlots::end(const OpenSlot& slot) {
  if (!slot.statements.empty()) ++statements_revision_;
  if (slot.parent) children_.erase(slot_key(slot.begin));
  slots_.erase(slot_key(slot.begin));
}

void OpenSlots::set_parent(OpenSlot& child, Xid parent) {
  child.parent = parent;
  child.parallel = true;
  children_.insert(slot_key(child.begin));
  OpenSlot* slot = find(child.begin.container_id, parent.undo_segment, parent.slot);
  if (slot != nullptr && slot->begin.xid == parent) slot->parallel = true;
}

std::vector<OpenSlot*> OpenSlots::children_of(std::uint16_t container_id, Xid parent) {
  std::vector<OpenSlot*> children;
  for (const std::uint64_t key : children_) {
    OpenSlot& slot = slots_.at(key);
    if (slot.parent == parent && slot.begin.container_id == container_id && !slot.committed_with_parent)
      children.push_back(&slot);
  }
  std::ranges::sort(children, {}, &OpenSlot::number);
  return children;
}

std::vector<const DdlStatement*> OpenSlots::statements() const {
  std::vector<const DdlStatement*> open;
  for (const auto& [key, slot] : slots_) {
    for (const DdlStatement& statement : slot.statements) open.push_back(&statement);
  }
  return open;
}

std::uint64_t OpenSlots::oldest_number() const {
  std::uint64_t oldest = next_number();
  for (const auto& [key, slot] : slots_) {
    if (!slot.committed_with_parent) oldest = std::min(oldest, slot.number);
  }
  return oldest;
}

void OpenSlots::save(Encoder& out) const {
  out.number(seen_);
  out.number(slots_.size());
  for (const auto& [key, slot] : slots_) {
    write_fields(out, slot, slot.parent, slot.parallel, slot.committed_with_parent);
    slot.wanted.save(out);
    out.text(slot.begin.origin);
  }
}

void OpenSlots::restore(Decoder& in, std::uint32_t version) {
  seen_ = in.number();
  for (std::size_t left = in.count(); left > 0; --left) {
    OpenSlot slot;
    read_fields(in, slot);
    if (version >= 2) read_fields(in, slot.parent, slot.parallel, slot.committed_with_parent);
    if (version >= 3) slot.wanted.restore(in);
    if (version >= 4) slot.begin.origin = in.text();
    const std::uint64_t key = slot_key(slot.begin);
    if (slot.parent) children_.insert(key);
    slots_[key] = std::move(slot);
  }
}

}  // namespace redomirror
