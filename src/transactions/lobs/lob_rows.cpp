#include "transactions/lobs/lob_rows.h"

#include <algorithm>
#include <utility>

#include "oracle/values/charset.h"
#include "oracle/values/value_error.h"

namespace redomirror {
namespace {

constexpr std::size_t most_header_maps = 4096;

bool has_lob_columns(const TableDef& table) {
  return std::ranges::any_of(table.columns, &ColumnDef::stored_as_lob);
}

const Segment* lob_segment_of(const TableDef& table, const ColumnDef& column, Segment::Kind kind) {
  const auto found = std::ranges::find_if(table.segments, [&](const Segment& segment) {
    return segment.kind == kind && segment.lob_column == column.internal_number;
  });
  return found == table.segments.end() ? nullptr : &*found;
}

std::optional<std::uint16_t> column_declared_as(const TableDef& table, std::uint16_t number) {
  const auto found = std::ranges::find(table.columns, number, &ColumnDef::declared_number);
  if (number == 0 || found == table.columns.end()) return std::nullopt;
  return static_cast<std::uint16_t>(found - table.columns.begin());
}

std::optional<Locator> locator_if_readable(const ColumnValue* value) {
  if (value == nullptr || value->is_null()) return std::nullopt;
  try {
    return decode_locator(value->bytes());
  } catch (const ValueError&) {
    return std::nullopt;
  }
}

// The undo holds an old value only if that was in the row.
std::shared_ptr<LobValue> old_lob_value(const ColumnDef& column, const ColumnValue& value) {
  const std::optional<Locator> locator = locator_if_readable(&value);
  if (!locator || locator->storage != LobStorage::in_row) return nullptr;
  const BuiltLob built = build_in_row_lob(column, *locator);
  return built.value->form == LobValue::Form::whole ? built.value : nullptr;
}

// Such a locator tells nothing but its id and the kind of text, and the column tells that too.
Locator locator_of_indexed_lob(const ColumnDef& column, const LobId& id) {
  Locator locator;
  locator.id = id;
  locator.storage = LobStorage::index;
  locator.is_text = column.type == ColumnType::clob;
  locator.is_utf16 = locator.is_text && (column.national || is_multibyte_charset(column.character_set));
  return locator;
}

}  // namespace

void LobRows::add_event(Bytes body, const ByteSourcePtr& events, std::uint64_t offset,
                        const RowChange& place) {
  events_ = events;
  const LobEvent event = decode_lob_event(body);
  if (const auto* row = std::get_if<LobMarkerRow>(&event)) {
    take(*row, place);
  } else if (const auto* marker = std::get_if<LobMarker>(&event)) {
    take(*marker);
  } else {
    const auto* narrowed = std::get_if<NarrowedPage>(&event);
    const LobBlockChange& change = narrowed != nullptr ? narrowed->page : std::get<LobBlockChange>(event);
    Work& work = work_[change.id];
    if (work.header_map.empty()) {
      if (auto earlier = header_maps_.extract(change.id)) work.header_map = std::move(earlier.mapped());
    }
    work.place = place;
    const std::uint64_t stored_at = offset + static_cast<std::uint64_t>(change.data.data() - body.data());
    narrowed != nullptr ? work.add(*narrowed, stored_at) : work.add(change, stored_at);
  }
}

void LobRows::take(const LobMarker& marker) {
  work_[marker.id].add(marker, statement_);
  if (!named_row_) return;
  if (const auto column = column_declared_as(*named_row_->identity.view().table, marker.column)) {
    named_row_->lobs[*column] = marker.id;
  }
}

void LobRows::take(const LobMarkerRow& marker, const RowChange& place) {
  finish_named_row();
  ++statement_;
  if (place.table == nullptr) return;
  std::vector<ColumnValue> identity;
  for (const LobMarkerRow::Column& told : marker.columns) {
    const auto column = column_declared_as(*place.table, told.number);
    if (!column || place.table->columns[*column].stored_as_lob) continue;
    identity.push_back({told.value.data(), static_cast<std::uint32_t>(told.value.size()), *column});
  }
  std::ranges::sort(identity, {}, &ColumnValue::column);
  const RowId rowid = place.table->index_organized ? RowId{} : *marker.rowid;
  named_row_ = NamedRow{
      HeldRow({place.table, RowOperation::update, place.object, rowid, place.scn, identity, identity}), {}};
}

// A BasicFile with storage in row disabled keeps its locator, so no row change need follow a write to it.
void LobRows::finish_named_row() {
  if (!named_row_) return;
  NamedRow named = *std::exchange(named_row_, std::nullopt);
  const RowChange row = named.identity.view();
  HeldRow* insert = held_.find_insert(row.rowid);
  bool changed = false;
  for (const auto& [column, id] : named.lobs) {
    const auto work = work_.find(id);
    const ColumnDef& definition = row.table->columns[column];
    if (work == work_.end() || !definition.stored_as_lob) continue;
    const bool cannot_tell = lob_segment_of(*row.table, definition, Segment::Kind::lob_index) == nullptr &&
                             is_basicfile_page_size(work->second.page_size);
    if (!work->second.index_length && !cannot_tell) continue;
    const Locator locator = locator_of_indexed_lob(definition, id);
    const bool folds = insert != nullptr && insert->lob(column) != nullptr && insert->lob(column)->id == id;
    HeldRow::Lob lob = build(*row.table, column, locator, &locator, folds ? insert : nullptr);
    (folds ? *insert : named.identity).set_new_lob(column, std::move(lob));
    changed |= !folds;
  }
  if (!changed) return;
  held_.close_insert(row.rowid);
  held_.add(std::move(named.identity), false);
}

// Any other update is a later statement, even if it is of the same row and column.
bool LobRows::ends_named_write(const RowChange& update) const {
  if (!named_row_ || named_row_->identity.view().table != update.table) return false;
  return std::ranges::any_of(named_row_->lobs, [&](const auto& named) {
    const std::optional<Locator> locator = locator_if_readable(find_column(update.after, named.first));
    return locator && locator->id == named.second;
  });
}

void LobRows::add_rows(std::span<const RowChange> rows) {
  while (!rows.empty()) {
    const TableDef* table = rows.front().table;
    const auto other =
        std::ranges::find_if(rows, [table](const RowChange& row) { return row.table != table; });
    const std::span<const RowChange> run(rows.begin(), other);
    rows = rows.subspan(run.size());
    if (has_lob_columns(*table)) {
      for (const RowChange& row : run) add_row(row);
      continue;
    }
    finish_named_row();
    if (held_.has_inserts()) {
      for (const RowChange& row : run) held_.add(HeldRow(row), false);
    } else {
      held_.deliver_all();
      sink_(run);
    }
  }
}

void LobRows::add_row(const RowChange& row) {
  const bool is_update = row.operation == RowOperation::update;
  if (!is_update || !ends_named_write(row)) finish_named_row();
  const auto is_lob = [&](const ColumnValue& value) {
    return row.table->columns[value.column].stored_as_lob;
  };
  if (HeldRow* insert = is_update ? insert_to_fold_into(row) : nullptr) {
    for (const ColumnValue& value : row.after) {
      if (!is_lob(value) || is_unchanged(row, value)) continue;
      value.is_null() ? insert->set_new_null(value.column)
                      : insert->set_new_lob(value.column, build(row, value, insert));
    }
    finish_named_row();
    return;
  }
  HeldRow held(row);
  for (const ColumnValue& value : row.before) {
    if (is_lob(value) && !value.is_null())
      held.set_old_lob(value.column, old_lob_value(row.table->columns[value.column], value));
  }
  for (const ColumnValue& value : row.after) {
    if (!is_lob(value) || value.is_null()) continue;
    const bool unchanged = is_unchanged(row, value);
    if (unchanged) held.set_old_lob(value.column, nullptr);
    held.set_new_lob(value.column, unchanged ? HeldRow::Lob{} : build(row, value, nullptr));
  }
  held_.close_insert(row.rowid);
  if (!is_update || !held.view().after.empty()) {
    held_.add(std::move(held), fold_ && row.operation == RowOperation::insert && row.rowid.known());
  }
  finish_named_row();
}

// An update that rewrites a row piece repeats the locators in it.
bool LobRows::is_unchanged(const RowChange& row, const ColumnValue& value) const {
  const ColumnValue* old = find_column(row.before, value.column);
  if (old == nullptr || !same_bytes(old->bytes(), value.bytes())) return false;
  const std::optional<Locator> locator = locator_if_readable(&value);
  const auto work = locator ? work_.find(locator->id) : work_.end();
  return work == work_.end() || !work->second.has_undoable_change;
}

// Slots are reused, so the rowid alone is not enough: each LOB must also be the one that was inserted.
HeldRow* LobRows::insert_to_fold_into(const RowChange& update) {
  HeldRow* insert = held_.find_insert(update.rowid);
  if (insert == nullptr || insert->view().table != update.table) return nullptr;
  bool writes_a_lob = false;
  for (const ColumnValue& value : update.after) {
    const ColumnDef& column = update.table->columns[value.column];
    const ColumnValue* inserted = insert->after(value.column);
    if (inserted == nullptr) return nullptr;
    if (!column.stored_as_lob) {
      if (!same_bytes(inserted->bytes(), value.bytes())) return nullptr;
    } else if (!is_unchanged(update, value)) {
      // An extended string can be part of a key, so its change must keep its place.
      if (column.type == ColumnType::varchar || column.type == ColumnType::raw) return nullptr;
      const std::optional<Locator> old = locator_if_readable(find_column(update.before, value.column));
      const HeldRow::Lob* lob = insert->lob(value.column);
      if (lob == nullptr ? old.has_value() : !old || old->id != lob->id) return nullptr;
      writes_a_lob = true;
    }
  }
  return writes_a_lob ? insert : nullptr;
}

HeldRow::Lob LobRows::build(const RowChange& row, const ColumnValue& value, const HeldRow* insert) {
  const ColumnDef& column = row.table->columns[value.column];
  if (column.fast_default && value.data == column.fast_default->data()) {
    Locator stand_in;
    stand_in.data = value.bytes();
    return {build_in_row_lob(column, stand_in), {}};
  }
  try {
    const Locator locator = decode_locator(value.bytes());
    const std::optional<Locator> old = locator_if_readable(find_column(row.before, value.column));
    return build(*row.table, value.column, locator, old && old->id == locator.id ? &*old : nullptr, insert);
  } catch (const ValueError& error) {
    return {unavailable_lob(error.problem()), {}};
  }
}

HeldRow::Lob LobRows::build(const TableDef& table, std::uint16_t column, const Locator& locator,
                            const Locator* earlier, const HeldRow* insert) {
  auto taken = work_.extract(locator.id);
  const ColumnDef& definition = table.columns[column];
  if (locator.storage == LobStorage::in_row) return {build_in_row_lob(definition, locator), locator.id};
  Work work = taken ? std::move(taken.mapped()) : Work{};
  const HeldRow::Lob* inserted = insert != nullptr && earlier != nullptr ? insert->lob(column) : nullptr;
  std::shared_ptr<SparseLob> earlier_bytes;
  if (inserted != nullptr)
    earlier_bytes = inserted->built.bytes ? inserted->built.bytes : std::make_shared<SparseLob>();
  BuiltLob built = build_lob({definition, lob_segment_of(table, definition, Segment::Kind::lob),
                              lob_segment_of(table, definition, Segment::Kind::lob_index) != nullptr, locator,
                              earlier, work, events_},
                             std::move(earlier_bytes));
  if (header_maps_.size() == most_header_maps) header_maps_.erase(header_maps_.begin());
  if (!work.header_map.empty()) header_maps_[locator.id] = std::move(work.header_map);
  return {std::move(built), locator.id};
}

std::vector<RowChange> LobRows::finish() {
  finish_named_row();
  held_.deliver_all();
  std::vector<RowChange> unclaimed;
  for (const auto& [id, work] : work_) {
    if (work.index_length && !work.writes.empty() && work.place.table != nullptr)
      unclaimed.push_back(work.place);
  }
  events_.reset();
  work_.clear();
  header_maps_.clear();
  return unclaimed;
}

}  // namespace redomirror
