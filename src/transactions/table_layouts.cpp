#include "transactions/table_layouts.h"

#include <algorithm>

#include "base/field_codec.h"

namespace redomirror {
namespace {

bool moves_columns(const TableDef& before, const TableDef& after) {
  if (after.stored_columns < before.stored_columns) return true;
  return std::any_of(after.columns.begin(), after.columns.end(), [&](const ColumnDef& now) {
    return std::any_of(before.columns.begin(), before.columns.end(), [&](const ColumnDef& earlier) {
      return earlier.name == now.name && earlier.stored_position != now.stored_position;
    });
  });
}

TableLayout layout_of(const TablePtr& table, Scn shifted_at) {
  TableLayout layout{table, !table->anonymous && table->cluster_key_columns == 0};
  layout.shifted_at = shifted_at;
  layout.width = static_cast<std::uint16_t>(table->columns.size());
  layout.stored_columns = table->stored_columns;
  layout.anonymous = table->anonymous;
  layout.undecodable = !table->undecodable.empty();
  layout.index_organized = table->index_organized;
  std::size_t position = 0;
  for (const ColumnDef& column : table->columns) {
    const bool is_unstored = column.fetch == Fetch::always && column.stored_as_lob;
    layout.has_unstored_columns |= is_unstored;
    if ((column.stored_position == 0) != is_unstored || column.stored_position > max_stored_columns) {
      Decoder({}, "table definition").fail("a column has no stored position");
    }
    layout.has_lobs |= column.stored_as_lob;
    layout.has_fast_defaults |= column.has_fast_default;
    layout.plain &= column.stored_position == ++position;
  }
  if (table->guard_position > max_stored_columns)
    Decoder({}, "table definition").fail("its guard is out of range");
  layout.plain &= !layout.has_lobs && !layout.has_fast_defaults && table->stored_columns == position;
  return layout;
}

}  // namespace

void TableLayouts::forget() {
  const std::uint64_t next_revision = revision_ + 1;
  *this = {};
  revision_ = next_revision;
}

void TableLayouts::reset(TablesEvent tables) {
  forget();
  described_ = true;
  anonymous_ = tables.anonymous;
  database_ = std::move(tables.database);
  as_of_ = tables.as_of;
  for (const TablePtr& table : tables.tables) add(table, 0);
}

void TableLayouts::add(const TablePtr& table, Scn shifted_at) {
  remove(table->object);
  TableLayout added = layout_of(table, shifted_at);
  const TableLayout* layout = &(by_table_[table->object] = std::move(added));
  by_object_[table->object] = layout;
  for (const Segment& segment : table->segments) {
    by_object_[segment.object] = layout;
    if (segment.kind == Segment::Kind::rows) by_data_object_[segment.data_object] = {layout, segment.object};
  }
}

void TableLayouts::remove(std::uint32_t table_object) {
  const auto found = by_table_.find(table_object);
  if (found == by_table_.end()) return;
  // After an exchange a segment may already belong to the other table.
  const TableLayout* layout = &found->second;
  const auto forget_object = [&](std::uint32_t object) {
    const auto entry = by_object_.find(object);
    if (entry != by_object_.end() && entry->second == layout) by_object_.erase(entry);
  };
  forget_object(table_object);
  for (const Segment& segment : layout->table->segments) {
    forget_object(segment.object);
    const auto entry = by_data_object_.find(segment.data_object);
    if (entry != by_data_object_.end() && entry->second.layout == layout) by_data_object_.erase(entry);
  }
  by_table_.erase(found);
}

void TableLayouts::apply(const SchemaChange& change, Scn commit_scn) {
  if (change.sequence) {
    database_.sequences[change.object] = *change.sequence;
  } else if (change.object_kind == "sequence" && change.action == DdlAction::drop) {
    database_.sequences.erase(change.object);
  }
  Scn shifted_at = 0;
  if (change.before || change.after) ++revision_;
  if (change.before) {
    const auto found = by_table_.find(change.before->object);
    if (found != by_table_.end()) shifted_at = found->second.shifted_at;
    if (change.after && moves_columns(*change.before, *change.after)) shifted_at = commit_scn;
    remove(change.before->object);
  }
  if (change.after) add(change.after, shifted_at);
}

std::vector<TablePtr> TableLayouts::tables() const {
  std::vector<TablePtr> tables;
  for (const auto& [object, layout] : by_table_) {
    if (!layout.table->anonymous) tables.push_back(layout.table);
  }
  return tables;
}

const TableLayout* TableLayouts::find(std::uint32_t object) {
  const auto found = by_object_.find(object);
  if (found != by_object_.end()) return found->second;
  if (!anonymous_) return nullptr;
  auto table = std::make_shared<TableDef>();
  table->object = object;
  table->anonymous = true;
  table->stored_columns = max_stored_columns;
  add(table, 0);
  return by_object_[object];
}

void TableLayouts::prefetch(std::uint32_t object) const {
  const auto found = by_object_.find(object);
  if (found == by_object_.end()) return;
  __builtin_prefetch(found->second);
  __builtin_prefetch(&found->second->index_organized);
  asm volatile("");  // Or else GCC takes the function for one without effect, and drops its calls.
}

TableLayouts::Found TableLayouts::find(const PieceHeader& piece) {
  if (!piece.has(PieceHeader::direct_load)) return {find(piece.object), piece.object};
  if (anonymous_) return {find(piece.data_object), piece.data_object};
  const auto found = by_data_object_.find(piece.data_object);
  return found != by_data_object_.end() ? found->second : Found{};
}

void TableLayouts::save(Encoder& out) const {
  out.flag(described_);
  if (!described_) return;
  std::map<std::uint32_t, Scn> shifts;
  for (const auto& [object, layout] : by_table_) {
    if (layout.shifted_at != 0) shifts[object] = layout.shifted_at;
  }
  write_fields(out, TablesEvent{database_, as_of_, anonymous_, tables()}, shifts);
}

void TableLayouts::restore(Decoder& in) {
  if (!in.flag()) return;
  TablesEvent tables;
  std::map<std::uint32_t, Scn> shifts;
  read_fields(in, tables, shifts);
  reset(std::move(tables));
  for (auto& [object, layout] : by_table_) layout.shifted_at = shifts[object];
}

}  // namespace redomirror
