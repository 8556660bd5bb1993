// Walking a list of a group's rows. A group is larger than the CPU's cache, and a plan visits it in the order
// of keys, so without a look ahead most of the time goes to waiting for memory.
#pragma once

#include "apply/pending_group.h"

namespace redomirror {

inline constexpr std::size_t rows_fetched_ahead = 8;

// A group keeps a row's images and values right behind it.
inline void prefetch_row(const PendingRow* row) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t lines = 6;
  for (std::size_t line = 0; line < lines; ++line)
    __builtin_prefetch(reinterpret_cast<const char*>(row) + line * cache_line);
}

// For loops that go through the list in its order.
inline const PendingRow& walk_to(RowList rows, std::size_t at) {
  if (at + rows_fetched_ahead < rows.size()) prefetch_row(rows[at + rows_fetched_ahead]);
  return *rows[at];
}

// How many rows at the front meet the predicate.
template <class Predicate>
std::size_t count_while(RowList rows, const Predicate& predicate) {
  std::size_t at = 0;
  while (at < rows.size() && predicate(walk_to(rows, at))) ++at;
  return at;
}

template <class Predicate>
bool all_rows(RowList rows, const Predicate& predicate) {
  return count_while(rows, predicate) == rows.size();
}

}  // namespace redomirror
