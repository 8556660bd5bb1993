#include "transactions/delivery.h"

#include <algorithm>
#include <atomic>

#include "oracle/rows/row_format.h"
#include "transactions/lobs/transaction_bytes.h"

namespace redomirror {
namespace {

constexpr std::size_t pieces_fetched_ahead = 32;
constexpr std::size_t rows_per_call = 256;
constexpr std::size_t values_per_call = 4 * std::size_t{max_stored_columns};
constexpr std::size_t joined_bytes_per_call = std::size_t{4} << 20;

RowOperation row_operation(PieceOperation operation) {
  if (operation == PieceOperation::insert) return RowOperation::insert;
  return operation == PieceOperation::update ? RowOperation::update : RowOperation::erase;
}

// Adding a column with a default gives rows values that they did not have. A widened CHAR does not count:
// targets pad it themselves.
bool gives_new_values(const SchemaChange& change) {
  if (!change.before || !change.after || change.after->stored_columns < change.before->stored_columns)
    return false;
  const auto& earlier = change.before->columns;
  return std::any_of(change.after->columns.begin(), change.after->columns.end(), [&](const ColumnDef& now) {
    return std::none_of(earlier.begin(), earlier.end(),
                        [&](const ColumnDef& old) { return old.internal_number == now.internal_number; });
  });
}

FaultEvent mended_by_reload(const TableLayout& layout, Scn scn, std::string problem) {
  return {layout.table->object, scn, "", std::move(problem), "reload the table", false, true};
}

}  // namespace

Delivery::Delivery(ChangeSink& sink, const DeliveryContext& context)
    : sink_(sink),
      layouts_(context.layouts),
      store_(context.store),
      fetched_(sink),
      lobs_([this](std::span<const RowChange> rows) { fetched_.pass_on(rows); }, context.fold_lobs) {
  rows_.reserve(rows_per_call);
  if (context.nulls_partial_longs) builder_.null_partial_longs();
}

void Delivery::deliver(PendingTransaction& transaction, const TransactionInfo& info, LogPosition commit_at) {
  if (!sink_.begin(info)) {
    for (const SchemaChange& change : transaction.schema_changes) sink_.pass_over(change);
    return;
  }
  transaction_ = &transaction;
  info_ = &info;
  commit_at_ = commit_at;
  faulted_.clear();
  found_ = {};
  try {
    fetched_.begin(transaction.fetches);
    for (const SchemaChange& change : transaction.schema_changes) sink_.change_schema(change);
    for (const FaultEvent& fault : transaction.faults) {
      if (const TableLayout* layout = layouts_.find(fault.object)) report(*layout, fault);
    }
    const Bytes memory = transaction.pieces.memory();
    std::uint64_t offset = 0;
    for (const SpillChunk& chunk : transaction.pieces.chunks()) {
      flush_rows();
      if (operation_.layout == nullptr) chunks_.clear();
      store_.read(chunk, chunks_.emplace_back());
      deliver_pieces(chunks_.back().bytes(), offset);
      offset += chunk.size;
    }
    deliver_pieces(memory, offset);
    if (!info.commit_seen) operation_.layout = nullptr;
    abandon_operation();
    flush_rows();
    if (has_lobs_) finish_lobs();
    finish_fetches();
    chunks_.clear();
  } catch (...) {
    lent_memory_.reset();
    sink_.abort();
    throw;
  }
  sink_.commit();
  take_back_memory();
}

// LOB values point into the transaction's pieces, and a sink may keep them after the commit.
void Delivery::lend_memory() {
  PieceStack& pieces = transaction_->pieces;
  const bool mostly_unused = pieces.memory().size() < pieces.memory_use() / 4;
  auto memory = std::make_shared<ByteBuffer>(mostly_unused ? pieces.memory() : Bytes{});
  if (!mostly_unused) {
    pieces.swap_memory(*memory);
    lent_memory_ = memory;
  }
  lob_events_ = transaction_bytes(pieces.chunks(), std::move(memory), store_);
}

void Delivery::take_back_memory() {
  if (lent_memory_.use_count() == 1) {
    std::atomic_thread_fence(std::memory_order_acquire);  // Its last reader may have been another thread.
    transaction_->pieces.swap_memory(*lent_memory_);
  }
  lent_memory_.reset();
}

void Delivery::deliver_pieces(Bytes pieces, std::uint64_t offset) {
  StoredPiece piece;
  StoredPieceReader ahead(layouts_.are_many() ? pieces : Bytes());
  for (StoredPieceReader reader(pieces); reader.remaining() > 0;) {
    if (ahead.remaining() == reader.remaining()) {
      for (std::size_t count = 0; count < pieces_fetched_ahead && ahead.next(piece); ++count)
        layouts_.prefetch(piece.header.object);
    }
    reader.next(piece);
    if (piece.header.operation == PieceOperation::none) continue;
    const PieceHeader& header = piece.header;
    if (header.operation == PieceOperation::lob) {
      take_lob_event(piece, offset + static_cast<std::uint64_t>(piece.body.data() - pieces.data()));
      continue;
    }
    if (found_.layout == nullptr || header.object != found_for_.object ||
        header.data_object != found_for_.data_object) {
      found_ = layouts_.find(header);
      found_for_ = header;
    }
    if (found_.layout != nullptr && wanted(header, *found_.layout)) take(piece);
  }
}

// Pages are found by LOB id, so they count even if their segment was not known when they were logged.
void Delivery::take_lob_event(const StoredPiece& piece, std::uint64_t offset) {
  const PieceHeader& header = piece.header;
  const TableLayout* layout = layouts_.find(header.object);
  if (layout != nullptr && !wanted(header, *layout)) return;
  has_lobs_ = true;
  flush_rows();
  if (!lob_events_) lend_memory();
  lobs_.add_event(piece.body, lob_events_, offset,
                  {layout != nullptr ? layout->table.get() : nullptr,
                   RowOperation::update,
                   header.object,
                   {},
                   header.scn});
}

void Delivery::finish_lobs() {
  has_lobs_ = false;
  lob_events_.reset();
  for (const RowChange& place : lobs_.finish()) {
    if (!info_->commit_seen) break;
    report(*layouts_.find(place.table->object), place.scn,
           Error("", "a LOB was written through its locator, and redo does not say in which row",
                 "run ALTER DATABASE ADD SUPPLEMENTAL LOG DATA on the source, then reload the table"));
  }
}

void Delivery::finish_fetches() {
  for (const FetchEvent& fetch : transaction_->fetches) {
    const TableLayout* layout = layouts_.find(fetch.object);
    if (layout == nullptr || std::ranges::count(faulted_, layout) != 0) continue;
    const Scn scn = info_->position.scn;
    if (const std::optional<RowId> rowid = fetched_.finish(*layout->table, scn)) {
      report(*layout, mended_by_reload(*layout, scn,
                                       "the source and its redo disagree on whether the row " +
                                           to_string(*rowid) + " exists"));
    }
  }
}

bool Delivery::rewritten_by_ddl(const TableDef& table, PieceOperation operation) const {
  bool altered = false;
  for (const SchemaChange& change : transaction_->schema_changes) {
    if ((change.after ? change.after->object : change.object) != table.object) continue;
    // They are not all of its rows, or still encrypted.
    if (change.rows == SchemaChange::Rows::reload_required && !change.filter_changed) return true;
    if (change.after && !change.before) return false;  // CREATE TABLE AS SELECT.
    if (operation != PieceOperation::insert && operation != PieceOperation::erase && gives_new_values(change))
      return false;
    altered |= !change.text.empty();
  }
  return altered;
}

inline bool Delivery::wanted(const PieceHeader& piece, const TableLayout& layout) {
  if (!faulted_.empty() && std::find(faulted_.begin(), faulted_.end(), &layout) != faulted_.end())
    return false;
  if (!transaction_->schema_changes.empty() && rewritten_by_ddl(*layout.table, piece.operation)) return false;
  if (layout.undecodable) {
    report(layout, piece.scn, Error("", layout.table->undecodable, layout.table->undecodable_remedy));
    return false;
  }
  if (piece.scn < layout.shifted_at && info_->position.scn != layout.shifted_at) {
    report(layout, piece.scn, IncompleteRow("its columns were renumbered while this transaction was open"));
    return false;
  }
  return true;
}

void Delivery::take(const StoredPiece& piece) {
  const PieceHeader& header = piece.header;
  const TableLayout& layout = *found_.layout;
  if (header.operation == PieceOperation::fault) {
    return report(layout, Event{EventKind::fault, 0, header, piece.body}.read<FaultEvent>());
  }
  if (header.has(PieceHeader::first)) {
    abandon_operation();
    start_operation(header, found_);
  } else if (operation_.layout != &layout || operation_.row.operation != row_operation(header.operation)) {
    // Where the begin was not read, the first piece may not have been either.
    if (header.has(PieceHeader::inert) || (!info_->begin_seen && operation_.layout == nullptr)) return;
    return report(layout, header.scn, IncompleteRow("a row piece belongs to no operation that was begun"));
  }

  RowChange& row = operation_.row;
  if (!layout.index_organized) {
    if (header.has(PieceHeader::has_head)) {
      row.rowid = {header.data_object, header.head.block, header.head.slot};
    } else if (header.has(PieceHeader::is_head) && !row.rowid.known()) {
      row.rowid = {header.data_object, header.address.block, header.address.slot};
    }
  }
  if (header.has(PieceHeader::first)) {
    if (header.has(PieceHeader::last) && layout.plain && row.operation != RowOperation::update &&
        !header.has(PieceHeader::unreadable) &&
        RowBuilder::build_plain(layout.width, piece, next_value_, row)) {
      rows_.push_back(row);
      operation_.layout = nullptr;
      return;
    }
    builder_.reset();
  }
  builder_.add(piece);
  operation_.only_inert &= header.has(PieceHeader::inert);
  operation_.unreadable |= header.has(PieceHeader::unreadable);
  if (header.has(PieceHeader::last)) finish_operation();
}

inline void Delivery::start_operation(const PieceHeader& piece, const TableLayouts::Found& found) {
  const TableDef& table = *found.layout->table;
  make_room(*found.layout);
  operation_.layout = found.layout;
  operation_.only_inert = true;
  operation_.unreadable = false;
  operation_.row = {&table,
                    row_operation(piece.operation),
                    found.layout->index_organized ? table.object : found.object,
                    {},
                    piece.scn};
}

void Delivery::finish_operation() {
  const TableLayout& layout = *std::exchange(operation_.layout, nullptr);
  if (operation_.only_inert) return;
  RowChange& row = operation_.row;
  const bool is_fetched = fetched_.has(row);
  const bool needs_fetch =
      operation_.unreadable || (layout.has_unstored_columns && row.operation != RowOperation::erase);
  if (needs_fetch && !is_fetched && !sink_.takes_unfetched_rows()) {
    return report(layout,
                  mended_by_reload(layout, row.scn,
                                   "redo does not give a row, and the agent could not know to fetch it"));
  }
  has_lobs_ |= layout.has_lobs;
  // Without values it only marks the place of the fetched row.
  if (operation_.unreadable) return rows_.push_back(row);
  const auto fail = [&](const Error& error) {
    is_fetched ? rows_.push_back({row.table, row.operation, row.object, row.rowid, row.scn, {}, {}})
               : report(layout, row.scn, error);
  };
  try {
    if (builder_.build(layout, next_value_, row)) rows_.push_back(row);
  } catch (const IncompleteRow& error) {
    fail(error);
  } catch (const UndecodableRow& error) {
    fail(error);
  }
}

// A lock may open an update that never comes.
inline void Delivery::abandon_operation() {
  const TableLayout* layout = std::exchange(operation_.layout, nullptr);
  if (layout == nullptr || operation_.only_inert) return;
  report(*layout, operation_.row.scn, IncompleteRow("a row change lacks its last piece"));
}

inline void Delivery::make_room(const TableLayout& layout) {
  const auto room = static_cast<std::size_t>(values_.data() + values_.size() - next_value_);
  if (rows_.size() < rows_per_call && room >= RowBuilder::most_values(layout) &&
      builder_.joined_size() < joined_bytes_per_call) {
    return;
  }
  flush_rows();
  if (room < RowBuilder::most_values(layout)) {
    values_.resize(std::max(RowBuilder::most_values(layout), std::min(2 * values_.size(), values_per_call)));
    next_value_ = values_.data();
  }
}

void Delivery::flush_rows() {
  if (has_lobs_) {
    lobs_.add_rows(rows_);
  } else if (!rows_.empty()) {
    fetched_.pass_on(rows_);
  }
  rows_.clear();
  next_value_ = values_.data();
  builder_.release_joined();
}

void Delivery::report(const TableLayout& layout, const FaultEvent& fault) {
  if (std::find(faulted_.begin(), faulted_.end(), &layout) != faulted_.end()) return;
  faulted_.push_back(&layout);
  if (operation_.layout == &layout) operation_.layout = nullptr;
  flush_rows();
  lobs_.deliver_held_rows();
  std::string where = fault.where;
  if (where.empty()) {
    where = "transaction " + to_string(info_->xid);
    if (info_->commit_seen) where += ", committed at " + to_string(commit_at_);
  }
  sink_.table_fault(
      {layout.table, fault.scn, where, fault.problem, fault.remedy, fault.loose, fault.reload_mends});
}

void Delivery::report(const TableLayout& layout, Scn scn, const Error& error) {
  report(layout, FaultEvent{layout.table->object, scn, "", error.problem(), error.remedy()});
}

}  // namespace redomirror
