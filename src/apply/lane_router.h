// Deals the rows of one target transaction to its lanes, so that no lane depends on another, or waits for it.
//
// All changes of a row go to one lane. A table is dealt in short ranges of its key, or in blocks of its
// rowids if it has none. It goes whole to one lane if a key changes, or if one row may take a unique value
// that another has given up. The lane of a row follows from the row and the LaneMark alone, so that a later
// process can tell what has been committed.
#pragma once

#include <unordered_map>

#include "apply/lane_store.h"
#include "apply/pending_group.h"

namespace redomirror {

class LaneRouter {
 public:
  // One lane's rows of one table, in their order.
  struct Share {
    std::size_t lane = 0;
    std::vector<const PendingRow*> rows{};
  };

  explicit LaneRouter(std::size_t lanes);

  // The rows are of one open table. Nothing if the way in which its earlier rows were dealt does not suit
  // them. A table that is met for the first time stays whole unless `may_split`.
  std::optional<std::vector<Share>> deal(RowList rows, bool may_split);
  void note_written(std::size_t lane, const MirrorTable& table);  // A share that deal() gave.
  bool has_written(std::uint32_t object) const;
  const LaneMark& mark(std::size_t lane) const { return marks_[lane]; }

 private:
  struct Route {
    TableSplit split = whole_table;
    std::size_t lane = 0;  // Of a whole table.
    bool frees_unique_value = false;
    bool takes_unique_value = false;
    bool has_written = false;
  };

  static bool can_split(RowList rows, Route& route);

  std::vector<LaneMark> marks_;
  std::vector<std::size_t> loads_;
  std::unordered_map<std::uint32_t, Route> routes_;
};

// Tells the rows that lanes have committed ahead of the position.
class CommittedRows {
 public:
  explicit CommittedRows(const LaneRecord& record) : record_(record) {}

  // Nothing if the row's table was dealt by another key than it has now.
  std::optional<bool> contains(const PendingRow& row);

 private:
  const LaneRecord& record_;
  std::unordered_map<const MirrorTable*, TableSplit> present_splits_;
};

}  // namespace redomirror
