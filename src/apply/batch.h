// The unit of work that the planner hands to a target: rows that one statement serves.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "model/change.h"

namespace redomirror {

struct MirrorTable;

// What a mirror's rules have to say of a change.
struct RowMarks {
  bool ends_row = false;  // The update makes it a past row.
  bool may_miss = false;  // The row is not on the target unless it meets the rules' condition.
};

// A change that outlives the call that brought it.
struct PendingRow : RowChange {
  MirrorTable* mirror = nullptr;
  const TransactionInfo* transaction = nullptr;
  RowMarks marks{};
};

// A target should not hold a LOB of more stored bytes than this in one piece.
inline constexpr std::uint64_t largest_inline_lob = std::uint64_t{256} << 10;

// Where each row of a batch has the value of one column.
struct Slot {
  std::uint16_t column = 0;  // Index into TableDef::columns.
  std::uint16_t index = 0;   // Into the row's image.
  bool is_null = false;      // In a lookup by key or values: NULL in every row, so it takes no parameter.
  bool streamed = false;     // A LOB beyond largest_inline_lob.

  auto operator<=>(const Slot&) const = default;
};

enum class RowAction : std::uint8_t {
  insert,
  update,
  erase,
  // Keys can collide halfway through SET id = id + 1. Such rows wait in a parking table, which has the
  // table's columns, no keys, and each row's source rowid.
  park,    // Copies the row there.
  unpark,  // Moves all of them back. The batch has no rows.
};

enum class Lookup : std::uint8_t {
  none,                  // An insert; or an update of every row.
  key,                   // `matched` is the key.
  rowid,                 // The source rowid that was stored with the row; `matched` must agree too.
  values,                // One of the rows that equal `matched`.
  values_without_rowid,  // The same, among rows that have no source rowid.
  unenforced_key,        // The same, where `matched` is not the whole row but holds the first unenforced key.
};

struct Shape {
  RowAction action = RowAction::insert;
  Lookup lookup = Lookup::none;
  bool in_parking = false;       // An insert into the parking table, or a change of rows there.
  bool stores_rowid = false;     // The source rowid is assigned too; NULL if the row has none.
  std::vector<Slot> assigned{};  // In the after image.
  std::vector<Slot> matched{};   // In the before image.
  bool ends_row = false;         // The row loses its rowid, which a later version or another row may have.
  std::string condition{};       // Narrows an update of every row, in the target's own SQL.

  auto operator<=>(const Shape&) const = default;
};

// How a statement finds its rows. Its plan does not depend on what it assigns.
struct Access {
  Shape shape;
  bool is_set = false;

  auto operator<=>(const Access&) const = default;
};

struct QueryPlan {
  std::string statement;
  std::string text;
  bool scans = false;
};

struct Batch {
  MirrorTable* table = nullptr;
  Shape shape;
  std::vector<const PendingRow*> rows{};
  // No two of them touch the same row, so they may run as one set. Otherwise their order counts.
  bool independent = false;

  // The target fills these in.
  std::uint64_t affected_rows = 0;
  Duration time{};
  std::string statement{};  // Without values.

  // A set is planned afresh each time, which costs more than a few runs of a prepared statement.
  static constexpr std::size_t fewest_rows_a_set = 8;
  bool is_set() const { return independent && rows.size() >= fewest_rows_a_set; }
  Access access() const {
    return {{.action = shape.action,
             .lookup = shape.lookup,
             .in_parking = shape.in_parking,
             .matched = shape.matched},
            is_set()};
  }
};

}  // namespace redomirror
