// The two steps of a comparison: sums over buckets of rows, then the rows of the buckets whose sums differ.
// Neither depends on the order in which rows come.
#pragma once

#include <string>
#include <vector>

#include "compare/row_hasher.h"
#include "model/ids.h"

namespace redomirror::compare {

// A row's bucket follows from the hash of its key. A sum counts identical rows, as XOR would not.
struct Tally {
  static constexpr std::size_t most_buckets = std::size_t{1} << 18U;

  std::vector<std::uint64_t> sums{};  // A power of two of them. If none is given, fold() chooses how many.
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  std::vector<RowHash> first_rows{};  // While there are no sums: a small table needs few.

  void add(RowHasher& row);
  // To as few buckets as suit what was added.
  void fold();
};

struct BucketChoice {
  std::uint32_t of_buckets = 1;
  std::vector<std::uint32_t> chosen;  // Ascending.

  bool holds(const RowHash& hash) const;
};

struct ListedRow {
  RowHash hash;
  RowId rowid;  // The source's; on the target, if it is stored there.
  // How to get at it again: a condition on the target, or the first key column of an index-organized table.
  std::string place;
  std::string label;
};

// Listings are held in memory, so beyond this many rows they are given up.
inline constexpr std::size_t most_listed_rows = 250'000;

struct Difference {
  enum class Kind : std::uint8_t { extra, changed, missing };

  Kind kind = Kind::missing;
  ListedRow source{};  // Unless it is extra.
  ListedRow target{};  // Unless it is missing.
};

// Extra rows come first. Rows without a key count as changed only if their rowids agree.
std::vector<Difference> match_rows(std::vector<ListedRow> source, std::vector<ListedRow> target,
                                   bool has_key);

}  // namespace redomirror::compare
