#include "capture/captured_objects.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/field_codec.h"

namespace redomirror {
namespace {

constexpr std::size_t most_passed_over = 65536;

std::vector<bool> columns_left_out(const TableDef& table) {
  std::vector<bool> left_out(table.stored_columns + 1, true);
  left_out[0] = false;
  const auto keep = [&](std::uint16_t position) {
    if (position < left_out.size()) left_out[position] = false;
  };
  keep(table.guard_position);
  for (const ColumnDef& column : table.columns) keep(column.stored_position);
  if (std::find(left_out.begin(), left_out.end(), true) == left_out.end()) left_out.clear();
  return left_out;
}

ColumnMasks masks_by_position(const TableDef& table) {
  ColumnMasks masks;
  for (const ColumnDef& column : table.columns) {
    if (column.mask.empty()) continue;
    masks.resize(table.stored_columns + 1U);
    masks.at(column.stored_position).emplace(column, table.mask_key);
  }
  return masks;
}

Fetch most_fetched(const TableDef& table) {
  if (table.columns.empty() || !table.undecodable.empty()) return Fetch::never;
  return std::ranges::max_element(table.columns, {}, &ColumnDef::fetch)->fetch;
}

bool travels_as_it_is(const CapturedTable& table) {
  return table.left_out.empty() && table.since_transaction == 0 && table.described_from == 0 &&
         !table.undecodable && !table.encryption && table.masks.empty();
}

}  // namespace

void CapturedTable::blank_left_out(RowPiece& piece) const {
  for (auto* columns : {&piece.before, &piece.after, &piece.logged}) {
    for (PieceColumn& column : *columns) {
      if (column.position < left_out.size() && left_out[column.position])
        column = {nullptr, 0, column.position, 0};
    }
  }
}

void CapturedTable::mask(RowPiece& piece) const {
  const auto mask_of = [&](const PieceColumn& column) {
    return column.position < masks.size() && masks[column.position] ? &*masks[column.position] : nullptr;
  };
  std::size_t room = 0;
  for (const auto* columns : {&piece.before, &piece.after, &piece.logged}) {
    for (const PieceColumn& column : *columns)
      room += mask_of(column) != nullptr ? mask_of(column)->most_bytes() : 0;
  }
  std::uint8_t* out = masked_values.prepare(room);
  for (auto* columns : {&piece.before, &piece.after, &piece.logged}) {
    for (PieceColumn& column : *columns) {
      const ColumnMask* masking = mask_of(column);
      if (masking == nullptr || (column.size == 0 && column.fragment == 0)) continue;
      if (masking->is_hash() && column.fragment != 0) {
        throw Error("", "a value to be hashed is split across the pieces of a long row",
                    "reload the table; a mask on the mirror instead of the agent has no such limit");
      }
      column = {out, masking->write({column.data, column.size}, out), column.position, 0};
      out += column.size;
    }
  }
}

CapturedObjects::CapturedObjects(const Catalog* catalog) : catalog_(catalog) {
  forget_recent();
  if (catalog == nullptr) return;
  for (const TablePtr& table : catalog->mirrored_tables()) add(table, CapturedObject::Use::mirrored, 0);
  take_system_tables(0);
  for (const auto& [object, captured] : by_object_) newest_at_start_ = std::max(newest_at_start_, object);
  forget_recent();
}

void CapturedObjects::take_system_tables(std::uint64_t since_transaction) {
  fetches_ = catalog_->fetches();
  for (const TablePtr& table : catalog_->system_tables()) {
    const auto known = tables_.find(table->object);
    add(table, CapturedObject::Use::dictionary,
        known == tables_.end() ? since_transaction : known->second.since_transaction);
  }
  forget_recent();
}

bool CapturedObjects::missed_system_table(std::uint64_t transaction) const {
  return std::ranges::any_of(catalog_->system_tables(), [&](const TablePtr& table) {
    const auto known = tables_.find(table->object);
    return known != tables_.end() && transaction < known->second.since_transaction;
  });
}

void CapturedObjects::add(const TablePtr& table, CapturedObject::Use use, std::uint64_t since_transaction) {
  remove(table->object);
  const CapturedTable* captured =
      &(tables_[table->object] = {table, columns_left_out(*table), since_transaction, 0, 0,
                                  !table->undecodable.empty(), most_fetched(*table),
                                  catalog_ != nullptr ? catalog_->encryption_of(table->object) : nullptr,
                                  nullptr, masks_by_position(*table)});
  by_object_[table->object] = {use, Segment::Kind::rows, false, captured, table.get()};
  for (const Segment& segment : table->segments) {
    by_object_[segment.object] = {use, segment.kind, false, captured, table.get()};
    if (segment.data_object != 0)
      by_data_object_[segment.data_object] = {use, segment.kind, false, captured, table.get()};
  }
}

void CapturedObjects::remove(std::uint32_t table_object) {
  const auto found = tables_.find(table_object);
  if (found == tables_.end()) return;
  // After an exchange a segment may already belong to the other table.
  const auto forget = [&](auto& map, std::uint32_t id) {
    const auto entry = map.find(id);
    if (entry != map.end() && entry->second.table == &found->second) map.erase(entry);
  };
  forget(by_object_, table_object);
  for (const Segment& segment : found->second.table->segments) {
    forget(by_object_, segment.object);
    forget(by_data_object_, segment.data_object);
  }
  tables_.erase(found);
}

void CapturedObjects::apply(const SchemaChange& change, std::uint64_t since_transaction) {
  const bool widens = change.filter_changed && change.rows == SchemaChange::Rows::reload_required;
  std::uint64_t widened_at = since_transaction;
  if (change.before) {
    if (const auto found = tables_.find(change.before->object); found != tables_.end()) {
      since_transaction = found->second.since_transaction;
      if (!widens) widened_at = found->second.widened_at;
    }
    remove(change.before->object);
  }
  if (change.after) {
    add(change.after, CapturedObject::Use::mirrored, since_transaction);
    tables_.at(change.after->object).widened_at = widened_at;
    newest_widening_ = std::max(newest_widening_, widened_at);
  }
  forget_recent();
}

std::vector<TablePtr> CapturedObjects::widened_after(std::uint64_t transaction) const {
  std::vector<TablePtr> widened;
  for (const auto& [object, captured] : tables_) {
    if (transaction < captured.widened_at) widened.push_back(captured.table);
  }
  return widened;
}

CapturedObject CapturedObjects::classify_unlisted(std::uint32_t id) {
  if (catalog_ == nullptr) return {CapturedObject::Use::mirrored};
  if (passed_over_.contains(id) || catalog_->knows_object(id)) return {};
  if (id > newest_at_start_ && may_travel(id)) return {CapturedObject::Use::undecided};
  pass_over(id);
  return {};
}

// The new segment of a table that is being moved looks the same as that of a new table. Only the open
// statements tell them apart, and they do not name the segments of partitions and LOBs.
bool CapturedObjects::may_travel(std::uint32_t id) {
  if (slots_ == nullptr) return true;
  const std::pair revisions(catalog_->revision(), slots_->statements_revision());
  if (std::exchange(travelling_at_, revisions) != revisions) travelling_.clear();
  if (travelling_.contains(id)) return true;
  const std::vector<const DdlStatement*> open = slots_->statements();
  const auto creates_it = [&](const DdlStatement* statement) {
    return statement->object == id && catalog_->mirrors_whole_table_of(*statement);
  };
  const bool travels =
      std::ranges::any_of(open, creates_it) || (!catalog_->withholds_data() && catalog_->takes_all_of(open));
  if (travels) travelling_.insert(id);
  return travels;
}

// With room for each table's indexes too, which take longest to look up.
void CapturedObjects::forget_recent() {
  constexpr std::size_t fewest = 1024;
  recent_.assign(std::bit_ceil(std::max(fewest, 3 * tables_.size())), {});
  recently_ignored_.resize(recent_.size());
  std::iota(recently_ignored_.begin(), recently_ignored_.end(), 1U);
  travelling_.clear();
}

void CapturedObjects::set_described_from(const std::map<std::uint32_t, Scn>& by_table) {
  for (const auto& [table, scn] : by_table) tables_.at(table).described_from = scn;
  forget_recent();
}

CapturedObject CapturedObjects::look_up(std::uint32_t object) {
  const auto listed = by_object_.find(object);
  CapturedObject found = listed != by_object_.end() ? listed->second : classify_unlisted(object);
  found.is_plain = found.table != nullptr && travels_as_it_is(*found.table);
  if (found.use == CapturedObject::Use::ignored)
    recently_ignored_[object & (recently_ignored_.size() - 1)] = object;
  // An undecided object is asked about each time, since any dictionary commit may decide it.
  if (found.use != CapturedObject::Use::undecided) recent_for(object) = {true, object, found};
  return found;
}

CapturedObject CapturedObjects::find_by_data_object(std::uint32_t data_object) {
  const auto listed = by_data_object_.find(data_object);
  return listed != by_data_object_.end() ? listed->second : classify_unlisted(data_object);
}

void CapturedObjects::pass_over(std::uint32_t id) {
  passed_over_.insert(id);
  if (passed_over_.size() > most_passed_over) passed_over_.erase(passed_over_.begin());
}

bool CapturedObjects::passed_over(const TableDef& table, bool only_rows) const {
  return std::any_of(table.segments.begin(), table.segments.end(), [&](const Segment& segment) {
    if (only_rows && segment.kind != Segment::Kind::rows) return false;
    return passed_over_.contains(segment.object) || passed_over_.contains(segment.data_object);
  });
}

bool CapturedObjects::passed_over_new_rows(const TableDef& before, const TableDef& after) const {
  return std::ranges::any_of(after.segments, [&](const Segment& segment) {
    return segment.kind == Segment::Kind::rows &&
           (passed_over_.contains(segment.object) || passed_over_.contains(segment.data_object)) &&
           std::ranges::count(before.segments, segment.object, &Segment::object) == 0;
  });
}

void CapturedObjects::save(Encoder& out) const {
  std::map<std::uint32_t, std::uint64_t> since;
  std::map<std::uint32_t, std::uint64_t> widened;
  for (const auto& [object, captured] : tables_) {
    if (captured.since_transaction != 0) since[object] = captured.since_transaction;
    if (captured.widened_at != 0) widened[object] = captured.widened_at;
  }
  write_fields(out, newest_at_start_, std::vector<std::uint32_t>(passed_over_.begin(), passed_over_.end()),
               since, widened);
}

void CapturedObjects::restore(Decoder& in, std::uint32_t version) {
  std::vector<std::uint32_t> passed_over;
  std::map<std::uint32_t, std::uint64_t> since;
  read_fields(in, newest_at_start_, passed_over, since);
  std::map<std::uint32_t, std::uint64_t> widened;
  if (version == 1) {
    widened = since;
  } else {
    read_fields(in, widened);
  }
  passed_over_ = {passed_over.begin(), passed_over.end()};
  for (auto& [object, captured] : tables_) {
    captured.since_transaction = since[object];
    captured.widened_at = widened[object];
    newest_widening_ = std::max(newest_widening_, captured.widened_at);
  }
  forget_recent();
}

}  // namespace redomirror
