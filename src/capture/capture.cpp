#include "capture/capture.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "capture/row_capture.h"
#include "capture/sessions.h"
#include "capture/transaction_ends.h"
#include "model/schema_codec.h"
#include "oracle/redo/plain_pair.h"
#include "oracle/rows/ddl_marker.h"

namespace redomirror {
namespace {

constexpr std::uint32_t capture_state_version = 4;

namespace op {
constexpr Opcode undo = opcode(5, 1);
constexpr Opcode begin = opcode(5, 2);
constexpr Opcode end = opcode(5, 4);
constexpr Opcode undo_applied = opcode(5, 6);
constexpr Opcode first_undo_applied = opcode(5, 11);
constexpr Opcode new_leaf = opcode(10, 8);
constexpr Opcode lob_marker = opcode(11, 17);
constexpr Opcode block_image = opcode(19, 1);
constexpr Opcode blocks_invalidated = opcode(19, 2);
constexpr Opcode ddl = opcode(24, 1);
constexpr Opcode end_marker = opcode(24, 4);
constexpr Opcode load_marker = opcode(24, 6);
constexpr Opcode lob_change = opcode(26, 2);
constexpr Opcode lob_page = opcode(26, 6);
}  // namespace op

// A change to a table, index or LOB block, which an undo record or a rollback marker explains.
bool is_data_change(Opcode code) {
  return code >> 8 == 10 || (code >> 8 == 11 && code != op::lob_marker) || code == op::lob_change;
}

bool is_data_change(const Vector& vector) { return is_data_change(vector.opcode()); }

// Sorted records lie scattered, and each step through one depends on the bytes of the step before.
constexpr std::size_t records_fetched_ahead = 2;

[[gnu::always_inline]] inline void prefetch(const Record& record) {
  constexpr std::uint32_t cache_line = 64;
#pragma GCC unroll 6
  for (std::uint32_t line = 0; line < 6; ++line)
    __builtin_prefetch(record.vectors + std::min(line * cache_line, record.size));
}

bool is_rollback_marker(const Vector& vector) {
  return vector.opcode() == op::undo_applied || vector.opcode() == op::first_undo_applied;
}

}  // namespace

template <class Codec, Is<LooseFault> T>
void fields(Codec& codec, T& fault) {
  codec(fault.event, fault.next_transaction, fault.suspect_ended);
}

class Capture::Engine {
 public:
  Engine(std::unique_ptr<Catalog> catalog, const CaptureOptions& options)
      : state(std::move(catalog)), ends(state, loads_, lobs_, options) {
    state.objects.set_described_from(options.described_from);
  }

  RecordBatch process(RecordBatch batch, ByteBuffer& events) {
    check_incarnation(batch);
    state.format = batch.format;
    ByteBuffer* out = records_read < muted_until ? &muted_events_ : &events;
    state.mirror.start_run(*out);
    ends.open_stream();
    if (state.objects.are_many()) prefetch_objects(batch.records);
    for (state.has_fetched = false; !batch.records.empty() && !state.has_fetched;
         batch.records = batch.records.subspan(1)) {
      if (out == &events && state.nested.empty()) batch.records = pass_over_unwanted(batch.records);
      const Record& record = batch.records.front();
      if (batch.records.size() > records_fetched_ahead) prefetch(batch.records[records_fetched_ahead]);
      if (out != &events && records_read >= muted_until) state.mirror.start_run(*(out = &events));
      if (out == &events) state.repeats_version_1 = false;
      state.fetcher = out == &events ? fetcher : nullptr;
      if (record.holds_changes()) read_or_leave_out(record, *out);
      state.counters.redo_bytes += record.size;
      ++records_read;
    }
    muted_events_.clear();
    ends.finish_batch(batch.records.empty() ? batch.horizon : 0);
    return batch;
  }

  void save(Encoder& out) {
    out.number(capture_state_version);
    write_fields(out, records_read, state.loose_faults, state.filter_changes);
    state.objects.save(out);
    state.slots.save(out);
    state.mirror.save(out);
    loads_.save(out);
    lobs_.save(out);
    ends.save(out);
    sessions_.save(out);
  }

  void restore(Decoder& in) {
    const std::uint32_t version = in.version(capture_state_version);
    std::vector<FaultEvent> older_faults;
    if (version == 1) {
      read_fields(in, records_read, older_faults, state.filter_changes);
    } else {
      read_fields(in, records_read, state.loose_faults, state.filter_changes);
    }
    state.objects.restore(in, version);
    state.slots.restore(in, version);
    state.mirror.restore(in, version);
    loads_.restore(in);
    lobs_.restore(in);
    ends.restore(in, version);
    if (version >= 4) sessions_.restore(in);
    for (FaultEvent& fault : older_faults)
      state.loose_faults.push_back({std::move(fault), state.slots.next_number()});
    state.repeats_version_1 = version == 1;
  }

  CaptureState state;

 private:
  LobCapture lobs_{state};
  RowCapture rows_{state, lobs_};
  DirectLoads loads_{state, lobs_};

 public:
  TransactionEnds ends;
  std::uint64_t records_read = 0;
  std::uint64_t muted_until = 0;
  LogPosition position;
  RowFetcher* fetcher = nullptr;

 private:
  // Reading may begin well before the dictionary's SCN, and so meet a RESETLOGS that the reader accepts.
  void check_incarnation(const RecordBatch& batch) const {
    if (!state.catalog || batch.records.empty()) return;
    const DatabaseInfo& database = state.catalog->database();
    if (database.resetlogs_id == 0 || batch.origin.resetlogs_id <= database.resetlogs_id ||
        batch.records.front().scn >= database.dictionary_scn)
      return;
    throw Error(to_string(batch.records.front().position),
                "the source was opened with RESETLOGS at a point before its dictionary was exported",
                "export the dictionary again, and load the target again");
  }

  // Only for as many records as a usual batch has, since process() may stop early and be called again.
  [[gnu::always_inline]] void prefetch_objects(std::span<const Record> records) const {
    constexpr std::size_t most_records = 1024;
    for (const Record& record : records.first(std::min(records.size(), most_records))) {
      if (const auto object = object_of_leading_undo(record, state.format)) state.objects.prefetch(*object);
    }
  }

  // Steps over the leading pairs of objects that are known to be ignored. It leaves at least one record.
  std::span<const Record> pass_over_unwanted(std::span<const Record> records) {
    const LogFormat format = state.format;
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    for (; count + records_fetched_ahead < records.size(); ++count) {
      const Record& record = records[count];
      const std::optional<std::uint32_t> object = object_of_leading_undo(record, format);
      if (!object || !state.objects.is_known_as_ignored(*object) || !record.holds_changes()) break;
      prefetch(records[count + records_fetched_ahead]);
      const std::optional<Opcode> change = change_beside_undo(record, format);
      if (!change || !is_data_change(*change) || *change == op::new_leaf) break;
      bytes += record.size;
    }
    if (count == 0) return records;
    position = records[count - 1].position;
    state.counters.redo_bytes += bytes;
    records_read += count;
    return records.subspan(count);
  }

  void read_or_leave_out(const Record& record, ByteBuffer& events) {
    const std::size_t size_before = events.size();
    try {
      read(record);
    } catch (const Error& error) {
      events.resize(size_before);
      throw error.within(to_string(record.position));
    }
  }

  void read(const Record& record) {
    state.record = &record;
    position = record.position;
    VectorWalker walker(record, state.format);
    Vector undo;
    Vector redo;
    if (walker.next(undo) && undo.opcode() == op::undo && walker.next(redo) && walker.done() &&
        is_data_change(redo) && redo.opcode() != op::new_leaf) {
      if (!rows_.is_unwanted(undo, redo)) rows_.change(undo, &redo);
    } else {
      read_in_full(vectors_of(record));
    }
  }

  std::span<const Vector> vectors_of(const Record& record) {
    std::size_t count = 0;
    for (VectorWalker walker(record, state.format); walker.next(vectors_[count]);) {
      if (++count == vectors_.size()) vectors_.resize(2 * count);
    }
    return {vectors_.data(), count};
  }

  // A transaction kept in memory is written as one record, with its changes and even its commit ahead of
  // their undo. So: begins, then changes in the order of their undo, then ends.
  void read_in_full(std::span<const Vector> vectors) {
    claimed_.assign(vectors.size(), 0);
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      if (vectors[i].opcode() != op::begin || vectors[i].encrypted()) continue;
      if (const auto told = read_begin(vectors[i]))
        begin(vectors[i].container_id(), *told, origin_in(vectors.subspan(i + 1)));
    }
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      const Vector& vector = vectors[i];
      if (vector.opcode() == op::undo) {
        rows_.change(vector, claim_change_of(vectors, i));
      } else if (is_rollback_marker(vector)) {
        rows_.rollback(vector, i > 0 ? claim(vectors, i - 1) : nullptr);
      } else if (vector.opcode() == op::block_image) {
        loads_.block(vector, find(vectors, op::load_marker));
        lobs_.direct_change(vector);
      } else if (vector.opcode() == op::lob_page || vector.opcode() == op::new_leaf) {
        lobs_.direct_change(vector);
      } else if (vector.opcode() == op::lob_marker) {
        lobs_.marker(vector);
      } else if (vector.opcode() == op::blocks_invalidated) {
        loads_.unlogged(vector, find(vectors, op::load_marker));
      } else if (vector.opcode() == op::ddl && state.wants(vector.container_id())) {
        OpenSlot& slot = state.slots.find_or_join_in_any_undo(vector.container_id(), ddl_transaction(vector),
                                                              state.record->scn);
        read_ddl_piece(vector, state.record->scn, state.slots.statements_to_change(slot));
      }
    }
    for (std::size_t i = 0; i < vectors.size(); ++i) {
      if (claimed_[i] == 0 && is_data_change(vectors[i])) rows_.unpaired(vectors[i]);
    }
    for (const Vector& vector : vectors) {
      if (vector.opcode() == op::end) ends.end(vector, find(vectors, op::end_marker));
    }
  }

  // A marker names no transaction, so it belongs to the last begin before it.
  std::string origin_in(std::span<const Vector> after_begin) {
    for (const Vector& vector : after_begin) {
      if (vector.opcode() == op::begin && (vector.encrypted() || read_begin(vector))) break;
      if (const auto marker = read_session_marker(vector))
        return sessions_.origin_of(state.record->position.thread, *marker);
    }
    return {};
  }

  void begin(std::uint16_t container_id, const TransactionBegin& told, std::string origin) {
    OpenSlot& slot = state.slots.begin(container_id, told.xid, state.record->scn, true);
    slot.begin.origin = std::move(origin);
    if (state.repeats_version_1) return;
    if (told.parent) state.slots.set_parent(slot, *told.parent);
    // Redo without undo, such as a LOB's page, can name a transaction before its begin. It is whole after
    // all.
    if (std::exchange(slot.begin.begin_seen, true)) return;
    if (const auto earlier = std::exchange(slot.mirror_handle, std::nullopt))
      state.mirror.merge(slot.handle_in_mirror(state.mirror), {&*earlier, 1});
  }

  const Vector* claim(std::span<const Vector> vectors, std::size_t index) {
    if (index >= vectors.size() || claimed_[index] != 0 || !is_data_change(vectors[index])) return nullptr;
    claimed_[index] = 1;
    return &vectors[index];
  }

  // Usually the next vector; in a record of several changes, the one that names this undo.
  const Vector* claim_change_of(std::span<const Vector> vectors, std::size_t undo) {
    for (std::size_t i = 0; i < undo && !vectors[undo].encrypted(); ++i) {
      if (claimed_[i] == 0 && is_data_change(vectors[i]) && names_undo(vectors[i], vectors[undo]))
        return claim(vectors, i);
    }
    return claim(vectors, undo + 1);
  }

  static const Vector* find(std::span<const Vector> vectors, Opcode wanted) {
    for (const Vector& vector : vectors) {
      if (vector.opcode() == wanted && !vector.encrypted()) return &vector;
    }
    return nullptr;
  }

  Sessions sessions_;
  std::vector<Vector> vectors_{8};
  std::vector<std::uint8_t> claimed_;
  ByteBuffer muted_events_;
};

Capture::Capture(std::unique_ptr<Catalog> catalog, const CaptureOptions& options)
    : engine_(std::make_unique<Engine>(std::move(catalog), options)) {}

Capture::Capture(std::unique_ptr<Catalog> catalog, Decoder& saved)
    : Capture(std::move(catalog), CaptureOptions{}) {
  engine_->restore(saved);
}

Capture::~Capture() = default;

RecordBatch Capture::process(const RecordBatch& batch, ByteBuffer& events) {
  return engine_->process(batch, events);
}

void Capture::fetch_with(RowFetcher& fetcher) { engine_->fetcher = &fetcher; }

void Capture::announce(std::span<const SchemaChange> changes, ByteBuffer& events) {
  CaptureState& state = engine_->state;
  state.mirror.start_run(events);
  engine_->ends.open_stream();
  state.objects.take_system_tables(state.slots.next_number());
  engine_->ends.describe_system_tables();
  for (const SchemaChange& change : changes) {
    state.objects.apply(change, state.slots.next_number());
    state.filter_changes.push_back(change);
  }
  state.nested.find_all(state.catalog.get());
}

bool Capture::announce_now(ByteBuffer& events) { return engine_->ends.commit_filter_changes(events); }

void Capture::guard_exclusions() { engine_->state.objects.distrust_unknown_objects(engine_->state.slots); }

void Capture::decrypt_with(std::shared_ptr<const MasterKeys> keys) {
  if (catalog() == nullptr) return;
  for (const Error& problem : key_problems(*catalog(), keys.get())) log_warning(problem.what());
  engine_->state.decryption.use(std::move(keys));
}

std::uint64_t Capture::muted_records() const {
  return engine_->muted_until - std::min(engine_->muted_until, engine_->records_read);
}

LogPosition Capture::position() const { return engine_->position; }
std::uint64_t Capture::records_read() const { return engine_->records_read; }
void Capture::mute_until(std::uint64_t records_read) { engine_->muted_until = records_read; }
Watermark Capture::watermark() const { return engine_->ends.watermark(); }
WallTime Capture::stamp_of(std::uint32_t write_time) const { return engine_->ends.stamp_of(write_time); }
const ScnByTable& Capture::undescribed_changes() const { return engine_->state.undescribed_changes; }
Catalog* Capture::catalog() { return engine_->state.catalog.get(); }
void Capture::save(Encoder& out) const { engine_->save(out); }

CaptureCounters Capture::counters() const {
  CaptureCounters counters = engine_->state.counters;
  counters.open_transactions = engine_->state.slots.size();
  return counters;
}

}  // namespace redomirror
