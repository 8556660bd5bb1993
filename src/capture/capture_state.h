// What the parts of capture share.
#pragma once

#include <algorithm>

#include "capture/capture.h"
#include "capture/captured_objects.h"
#include "capture/decryption.h"
#include "capture/nested_tables.h"
#include "capture/open_slots.h"

namespace redomirror {

// A fault in redo that names no transaction. Any transaction that was open then may have written it, so it is
// reported at the commit of each: a load that is read after one of them may still lack the rows of another.
struct LooseFault {
  FaultEvent event;
  std::uint64_t next_transaction = 0;  // The first to begin after that redo.
  bool suspect_ended = false;
};

struct CaptureState {
  explicit CaptureState(std::unique_ptr<Catalog> loaded)
      : catalog(std::move(loaded)),
        container_id(catalog ? catalog->database().container_id : 0),
        objects(catalog.get()) {
    nested.find_all(catalog.get());
  }

  // Without a dictionary every container is wanted. Logs before 12.1 and of a non-CDB name none.
  bool wants(std::uint16_t container) const {
    return !catalog || container == container_id || container == 0;
  }

  FaultEvent fault_here(std::uint32_t object, const Error& error) const {
    return {object, record->scn, to_string(record->position), error.problem(), error.remedy()};
  }

  // For rows that the source has, and redo lacks. Only an agent that can fetch can load.
  FaultEvent missing_rows_here(std::uint32_t object, const Error& error) const {
    FaultEvent fault = fault_here(object, error);
    fault.reload_mends = objects.fetches();
    return fault;
  }

  void add_loose_fault(const CapturedObject& object, const Error& error, bool misses_rows = false) {
    const std::uint32_t table = object.table->table->object;
    auto fault =
        std::ranges::find(loose_faults, table, [](const LooseFault& known) { return known.event.object; });
    if (fault == loose_faults.end()) fault = loose_faults.insert(fault, {fault_here(table, error)});
    fault->event.reload_mends = misses_rows && objects.fetches();
    fault->next_transaction = slots.next_number();
    fault->suspect_ended = false;
  }

  // If that block is of a nested table, redo changes elements there that it does not name.
  void note_unread_elements(const Vector& change, std::optional<Xid> xid) {
    const NestedStorage* storage = nested.find_by_data_object(change.data_object());
    if (storage == nullptr) return;
    if (xid) {
      OpenSlot& slot = slots.find_or_join_in_any_undo(change.container_id(), *xid, record->scn);
      slot.handle_in_mirror(mirror);
      return slot.wanted.lose_elements(storage->table);
    }
    const Error error("", "a nested table that may be its own was changed by redo that cannot be read",
                      "reload the table; with baseline = true, the mirror does that by itself");
    for (const std::uint32_t parent : storage->parents) add_loose_fault(objects.find(parent), error, true);
  }

  // True if the table joined the filter after this transaction began, or may have had other columns at this
  // record than the dictionary gives it.
  bool leaves_out(const CapturedObject& object, const OpenSlot& slot) {
    if (object.table == nullptr || object.is_plain) return false;
    if (record->scn >= object.table->described_from) return slot.number < object.table->since_transaction;
    undescribed_changes.try_emplace(object.table->table->object, record->scn);
    return true;
  }

  std::unique_ptr<Catalog> catalog;
  std::uint16_t container_id;
  CapturedObjects objects;
  NestedTables nested;
  Decryption decryption;
  OpenSlots slots;
  EventStream mirror;
  EventStream dictionary;  // Of the SYS tables; they stay in the agent.
  std::vector<LooseFault> loose_faults;
  // These belong to no transaction, and take the position of the next one to end.
  std::vector<SchemaChange> filter_changes;
  ScnByTable undescribed_changes;  // The first that was left out. Only listings have any.
  // The records are those whose events a release with state version 1 has stored. It knew no parents, and
  // the handles must come out as they did then.
  bool repeats_version_1 = false;
  CaptureCounters counters;
  RowFetcher* fetcher = nullptr;  // Null while the events are muted: the journal has what was fetched.
  bool has_fetched = false;

  const Record* record = nullptr;  // The one being read.
  LogFormat format;
};

}  // namespace redomirror
