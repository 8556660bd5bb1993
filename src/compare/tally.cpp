#include "compare/tally.h"

#include <algorithm>
#include <iterator>
#include <tuple>

namespace redomirror::compare {
namespace {

// The sums then weigh a few thousandths of the rows, and a bucket that differs is a short list.
constexpr std::uint64_t most_bytes_a_bucket = 4096;
constexpr std::uint64_t most_rows_unsummed = 16'384;

void sum_up(std::vector<RowHash>& rows, std::vector<std::uint64_t>& sums) {
  for (const RowHash& hash : rows) sums[hash.key & (sums.size() - 1)] += hash.row;
  rows.clear();
}

// Gives `pair` the rows that agree in `identity`, one of each side, and keeps the others.
template <class Identity, class Pair>
void take_pairs(std::vector<ListedRow>& source, std::vector<ListedRow>& target, const Identity& identity,
                const Pair& pair) {
  std::ranges::sort(source, {}, identity);
  std::ranges::sort(target, {}, identity);
  std::vector<ListedRow> source_left;
  std::vector<ListedRow> target_left;
  auto theirs = target.begin();
  for (ListedRow& ours : source) {
    for (; theirs != target.end() && identity(*theirs) < identity(ours); ++theirs)
      target_left.push_back(std::move(*theirs));
    if (theirs != target.end() && identity(*theirs) == identity(ours) && pair(ours, *theirs)) {
      ++theirs;
    } else {
      source_left.push_back(std::move(ours));
    }
  }
  std::move(theirs, target.end(), std::back_inserter(target_left));
  source = std::move(source_left);
  target = std::move(target_left);
}

}  // namespace

void Tally::add(RowHasher& row) {
  first_rows.push_back(row.hash());
  ++rows;
  bytes += row.bytes();
  if (sums.empty() && rows < most_rows_unsummed) return;
  if (sums.empty()) sums.resize(most_buckets);
  sum_up(first_rows, sums);
}

void Tally::fold() {
  std::size_t count = 1;
  while (count < most_buckets && count < rows && count * most_bytes_a_bucket < bytes) count *= 2;
  if (sums.empty()) {
    sums.resize(count);
    return sum_up(first_rows, sums);
  }
  std::uint64_t* const sum = sums.data();
  for (std::size_t bucket = count, end = sums.size(); bucket < end; ++bucket)
    sum[bucket & (count - 1)] += sum[bucket];
  sums.resize(count);
}

bool BucketChoice::holds(const RowHash& hash) const {
  return std::ranges::binary_search(chosen, static_cast<std::uint32_t>(hash.key & (of_buckets - 1)));
}

std::vector<Difference> match_rows(std::vector<ListedRow> source, std::vector<ListedRow> target,
                                   bool has_key) {
  using Identity = std::tuple<std::uint64_t, RowId>;
  using Identify = Identity (*)(const ListedRow&);
  const Identify by_values_and_rowid = [](const ListedRow& row) { return Identity(row.hash.row, row.rowid); };
  const Identify by_values = [](const ListedRow& row) { return Identity(row.hash.row, {}); };
  const Identify by_key = [](const ListedRow& row) { return Identity(row.hash.key, {}); };
  const Identify by_rowid = [](const ListedRow& row) { return Identity(0, row.rowid); };
  // Of identical rows, the ones left over must be those whose rowids have no partner.
  for (const Identify identity : {by_values_and_rowid, by_values})
    take_pairs(source, target, identity, [](ListedRow&, ListedRow&) { return true; });
  std::vector<Difference> found;
  take_pairs(source, target, has_key ? by_key : by_rowid, [&](ListedRow& ours, ListedRow& theirs) {
    if (!has_key && !ours.rowid.known()) return false;
    found.push_back({Difference::Kind::changed, std::move(ours), std::move(theirs)});
    return true;
  });
  for (ListedRow& row : source) found.push_back({Difference::Kind::missing, std::move(row), {}});
  for (ListedRow& row : target) found.push_back({Difference::Kind::extra, {}, std::move(row)});
  std::ranges::stable_sort(found, {}, &Difference::kind);
  return found;
}

}  // namespace redomirror::compare
