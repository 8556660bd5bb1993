#include "apply/lane_router.h"

#include <xxhash.h>

#include <algorithm>

#include "apply/row_identity.h"

namespace redomirror {
namespace {

TableSplit split_of(const MirrorTable& table) {
  if (table.key.empty()) return split_by_rowid;
  std::uint32_t digest = 0;
  for (const std::uint16_t column : table.key) {
    const std::string& name = table.column(column).name;
    digest = XXH32(name.data(), name.size(), digest);
  }
  return digest | 2U;
}

bool can_be_dealt(const PendingRow& row, TableSplit split) {
  return split == split_by_rowid ? row.rowid.known() : logs_key(row);
}

// Neighbouring keys stay together, since they share pages: 25 of them for numbers, whose last byte is a digit
// of base 100. Such ranges go to the lanes in turn. Stored marks rest on this, so it must never change.
std::size_t lane_of_row(const PendingRow& row, TableSplit split, std::size_t lanes) {
  constexpr unsigned last_bytes_a_range = 26;
  if (split == split_by_rowid) return row.rowid.block % lanes;
  const MirrorTable& table = *row.mirror;
  std::uint64_t range = table.source->object;
  for (const std::uint16_t& column : table.key) {
    const Bytes value = find_value(identifying_image(row), column)->bytes();
    if (&column != &table.key.back() || value.size() < 2) {
      range = XXH64(value.data(), value.size(), range);
    } else {
      range = (XXH64(value.data(), value.size() - 2, range) >> 1U) + value[value.size() - 2] +
              value.back() / last_bytes_a_range;
    }
  }
  return range % lanes;
}

}  // namespace

LaneRouter::LaneRouter(std::size_t lanes) : loads_(lanes) {
  for (std::size_t lane = 0; lane < lanes; ++lane) marks_.push_back({lane, lanes});
}

// It goes by every change and not by their net effect, since a later process may group them differently.
bool LaneRouter::can_split(RowList rows, Route& route) {
  const MirrorTable& table = *rows.front()->mirror;
  const TableSplit split = split_of(table);
  for (const PendingRow* row : rows) {
    if (!can_be_dealt(*row, split) || changes_key(*row)) return false;
    if (!table.on_target.has_second_key) continue;
    const bool changes = changes_unique_value(*row);
    route.frees_unique_value |= changes || row->operation == RowOperation::erase;
    route.takes_unique_value |= changes || row->operation == RowOperation::insert;
  }
  return !route.frees_unique_value || !route.takes_unique_value;
}

std::optional<std::vector<LaneRouter::Share>> LaneRouter::deal(RowList rows, bool may_split) {
  const MirrorTable& table = *rows.front()->mirror;
  const auto [entry, is_new] = routes_.try_emplace(table.source->object);
  Route& route = entry->second;
  if (is_new) {
    if (may_split && can_split(rows, route)) route.split = split_of(table);
    route.lane = static_cast<std::size_t>(std::ranges::min_element(loads_) - loads_.begin());
  } else if (route.split != whole_table && !can_split(rows, route)) {
    return std::nullopt;
  }
  std::vector<Share> shares;
  if (route.split == whole_table) {
    shares.push_back({route.lane, {rows.begin(), rows.end()}});
  } else {
    for (std::size_t lane = 0; lane < loads_.size(); ++lane) shares.push_back({lane});
    for (const PendingRow* row : rows)
      shares[lane_of_row(*row, route.split, loads_.size())].rows.push_back(row);
    std::erase_if(shares, [](const Share& share) { return share.rows.empty(); });
  }
  for (const Share& share : shares) loads_[share.lane] += share.rows.size();
  return shares;
}

void LaneRouter::note_written(std::size_t lane, const MirrorTable& table) {
  const std::uint32_t object = table.source->object;
  Route& route = routes_.at(object);
  route.has_written = true;
  marks_[lane].tables[object] = route.split;
}

bool LaneRouter::has_written(std::uint32_t object) const {
  const auto found = routes_.find(object);
  return found != routes_.end() && found->second.has_written;
}

std::optional<bool> CommittedRows::contains(const PendingRow& row) {
  if (row.transaction->position > record_.through) return false;
  for (const LaneMark& mark : record_.committed) {
    const auto table = mark.tables.find(row.mirror->source->object);
    if (table == mark.tables.end()) continue;
    const TableSplit split = table->second;
    if (split == whole_table) return true;
    const auto [present, is_new] = present_splits_.try_emplace(row.mirror);
    if (is_new) present->second = split_of(*row.mirror);
    if ((split != split_by_rowid && split != present->second) || !can_be_dealt(row, split))
      return std::nullopt;
    if (lane_of_row(row, split, mark.lanes) == mark.lane) return true;
  }
  return false;
}

}  // namespace redomirror
