#include "apply/net_effect.h"

#include <algorithm>
#include <array>
#include <new>

#include "apply/row_identity.h"
#include "apply/row_walk.h"

namespace redomirror {
namespace {

// Most comparisons end at the prefix, without touching the row.
struct SortEntry {
  std::uint64_t prefix = 0;
  std::uint32_t sequence = 0;
  bool prefix_is_whole = false;
};

class RowOrder {
 public:
  RowOrder(RowList rows, bool by_key) : rows_(rows), by_key_(by_key) {}

  SortEntry entry(std::uint32_t sequence) const {
    const PendingRow& row = walk_to(rows_, sequence);
    if (!by_key_) return {std::uint64_t{row.rowid.block} << 16 | row.rowid.slot, sequence, false};
    const Bytes first = key_value(row, 0);
    // The last byte holds the length, so that equal prefixes of short values mean equal values.
    std::array<std::uint8_t, sizeof(std::uint64_t)> prefix{};
    const std::size_t kept = std::min(first.size(), prefix.size() - 1);
    std::copy_n(first.begin(), kept, prefix.begin());
    prefix.back() = static_cast<std::uint8_t>(std::min(first.size(), prefix.size()));
    return {load_big<std::uint64_t>(prefix.data()), sequence,
            kept == first.size() && row.mirror->key.size() == 1};
  }

  std::strong_ordering compare(const SortEntry& left, const SortEntry& right) const {
    if (left.prefix != right.prefix || left.prefix_is_whole) return left.prefix <=> right.prefix;
    const PendingRow& one = *rows_[left.sequence];
    const PendingRow& other = *rows_[right.sequence];
    if (!by_key_) return one.rowid <=> other.rowid;
    for (std::size_t part = 0; part < one.mirror->key.size(); ++part) {
      const int order = as_text(key_value(one, part)).compare(as_text(key_value(other, part)));
      if (order != 0) return order <=> 0;
    }
    return std::strong_ordering::equal;
  }

 private:
  static Bytes key_value(const PendingRow& row, std::size_t part) {
    return find_value(identifying_image(row), row.mirror->key[part])->bytes();
  }

  RowList rows_;
  bool by_key_;
};

RowImage overlay(RowImage earlier, RowImage later, Arena& arena) {
  auto* const values = arena.allocate<ColumnValue>(earlier.size() + later.size());
  // Of two values of one column, set_union takes the one from its first range.
  const auto end =
      std::ranges::set_union(later, earlier, values, {}, &ColumnValue::column, &ColumnValue::column);
  return {values, end.out};
}

// The changes so far under one key or rowid.
class RowHistory {
 public:
  explicit RowHistory(Arena& arena) : arena_(arena) {}

  bool add(const PendingRow& row) {
    const bool inserts = row.operation == RowOperation::insert;
    if (live_ != nullptr && (row.marks.ends_row || live_->marks.ends_row)) return false;
    if (!inserts && live_ != nullptr && live_->rowid != row.rowid) return add_other_row(row);
    if (inserts ? live_ != nullptr : gone_) return false;
    gone_ = row.operation == RowOperation::erase;
    if (live_ == nullptr) {
      (gone_ ? erased_ : live_) = &row;
      return true;
    }
    auto* merged = new (arena_.allocate<PendingRow>(1)) PendingRow(*live_);
    if (!gone_) {
      merged->after = overlay(live_->after, row.after, arena_);
      live_ = merged;
      return true;
    }
    merged->operation = RowOperation::erase;
    merged->after = {};
    if (live_->operation == RowOperation::update) erased_ = merged;
    live_ = nullptr;
    return true;
  }

  void finish(NetEffect& effect) {
    if (erased_ != nullptr) effect.deletes.push_back(erased_);
    if (live_ != nullptr)
      (live_->operation == RowOperation::insert ? effect.inserts : effect.updates).push_back(live_);
    erased_ = live_ = nullptr;
    gone_ = false;
  }

 private:
  // Two rows share the key, as a deferred constraint lets them. A new one may replace the old one.
  bool add_other_row(const PendingRow& row) {
    if (row.operation != RowOperation::erase || live_->operation != RowOperation::insert ||
        erased_ != nullptr)
      return false;
    erased_ = &row;
    return true;
  }

  Arena& arena_;
  const PendingRow* erased_ = nullptr;  // Removes the row that the target holds.
  const PendingRow* live_ = nullptr;    // An update of that row, or the insert of a new one.
  bool gone_ = false;
};

}  // namespace

std::optional<NetEffect> net_effect(RowList rows, Arena& arena) {
  NetEffect effect;
  const bool by_key = all_rows(rows, logs_key);
  if (!by_key &&
      all_rows(rows, [](const PendingRow& row) { return row.operation == RowOperation::insert; })) {
    effect.inserts.assign(rows.begin(), rows.end());
    return effect;
  }
  if (!by_key && !all_rows(rows, has_usable_rowid)) return std::nullopt;

  const RowOrder order(rows, by_key);
  std::vector<SortEntry> entries(rows.size());
  for (std::uint32_t sequence = 0; sequence < entries.size(); ++sequence)
    entries[sequence] = order.entry(sequence);
  std::ranges::sort(entries, [&](const SortEntry& left, const SortEntry& right) {
    const std::strong_ordering comparison = order.compare(left, right);
    return std::is_eq(comparison) ? left.sequence < right.sequence : std::is_lt(comparison);
  });
  RowHistory history(arena);
  for (std::size_t at = 0; at < entries.size(); ++at) {
    if (at + rows_fetched_ahead < entries.size())
      prefetch_row(rows[entries[at + rows_fetched_ahead].sequence]);
    if (at > 0 && std::is_neq(order.compare(entries[at - 1], entries[at]))) history.finish(effect);
    if (!history.add(*rows[entries[at].sequence])) return std::nullopt;
  }
  history.finish(effect);
  return effect;
}

std::vector<std::vector<const PendingRow*>> cut_into_ranges(RowList rows, std::size_t count) {
  constexpr std::size_t samples_a_range = 64;
  const bool by_key = !rows.front()->mirror->key.empty();
  const auto has_lasting_identity = [&](const PendingRow& row) {
    return by_key ? logs_key(row) && !changes_key(row) : has_usable_rowid(row);
  };
  const RowOrder order(rows, by_key);
  std::vector<SortEntry> entries(rows.size());
  bool only_inserts = true;
  for (std::uint32_t sequence = 0; sequence < entries.size(); ++sequence) {
    if (!has_lasting_identity(*rows[sequence])) return {{rows.begin(), rows.end()}};
    entries[sequence] = order.entry(sequence);
    only_inserts = only_inserts && rows[sequence]->operation == RowOperation::insert;
  }
  if (!by_key && only_inserts) return {{rows.begin(), rows.end()}};

  const auto precedes = [&](const SortEntry& left, const SortEntry& right) {
    return std::is_lt(order.compare(left, right));
  };
  std::vector<SortEntry> samples(count * samples_a_range);
  for (std::size_t at = 0; at < samples.size(); ++at)
    samples[at] = entries[at * entries.size() / samples.size()];
  std::ranges::sort(samples, precedes);
  std::vector<SortEntry> bounds;
  for (std::size_t range = 1; range < count; ++range) bounds.push_back(samples[range * samples_a_range]);

  std::vector<std::vector<const PendingRow*>> ranges(count);
  for (const SortEntry& entry : entries) {
    const auto range = std::ranges::upper_bound(bounds, entry, precedes) - bounds.begin();
    ranges[static_cast<std::size_t>(range)].push_back(rows[entry.sequence]);
  }
  std::erase_if(ranges, [](const auto& range) { return range.empty(); });
  return ranges;
}

}  // namespace redomirror
