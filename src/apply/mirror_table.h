// One definition of a source table, with all that apply has decided about it.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "apply/batch.h"
#include "apply/options.h"
#include "oracle/values/column_decoder.h"

namespace redomirror {

// A target's own notes on a table, such as its prepared statements.
class TargetTableCache {
 public:
  virtual ~TargetTableCache() = default;
};

// What Target::open_table() found.
struct TableOnTarget {
  bool created = false;
  bool was_altered = false;                // Created, or given or rid of columns.
  bool has_rowids = false;                 // Source rowids are stored with its rows.
  bool order_matters = false;              // A foreign key is enforced to or from it.
  bool enforces_key = false;               // A unique index lies within MirrorTable::key.
  bool has_second_key = false;             // Rows that differ in that key can collide in a unique index.
  std::set<std::uint16_t> unique_columns;  // Those of any unique index.
  std::vector<std::string> added_helpers;  // Described for the operator.
  std::unique_ptr<TargetTableCache> cache;
};

enum class RowidPolicy : std::uint8_t {
  never,       // The operator opted out: any that are stored are removed.
  if_present,  // Not needed now, but kept true if the target has them.
  always,
};

// Its own name is the one on the target.
struct MirrorTable : TargetName {
  // Throws UsageError for a rule that names a column which the table lacks.
  MirrorTable(TablePtr definition, const ValueContextPtr& values, const ApplyOptions& options);

  TablePtr source;
  std::map<std::string, std::string> renamed_columns;  // Those with another name on the target.
  // The operator's columns, else the primary key, else the shortest not-null unique key; or none.
  std::vector<std::uint16_t> key;
  bool key_is_deferrable = false;              // Two rows may share it until their transaction commits.
  std::vector<std::uint16_t> bounded_columns;  // All but LOBs, LONGs and the stamps that rules add.
  std::string share;                           // As TableShape's, for the rows that it has on the target.
  std::optional<std::uint16_t> end_column;     // Also as there.
  bool has_outdated_rows = false;              // The target may have values that are hidden now.
  std::vector<ColumnDecoder> decoders;         // By column.
  RowidPolicy rowids = RowidPolicy::if_present;
  ConflictPolicy on_conflict = ConflictPolicy::stop;
  UnfitValuePolicy on_unfit_value = UnfitValuePolicy::stop;
  TableFaultPolicy on_table_fault = TableFaultPolicy::stop;
  bool automatic_indexes = true;

  TableOnTarget on_target;

  // Apply's own notes, which last as long as `on_target`.
  bool is_open = false;
  std::set<Lookup> prepared_lookups;
  std::map<Access, QueryPlan> plans;
  std::optional<bool> has_rows_without_rowid;
  std::uint64_t parked_rows = 0;
  std::optional<Error> parked_conflict;  // What the first parked insert is, if its rival turns out to stay.

  const ColumnDef& column(std::uint16_t index) const { return source->columns[index]; }
  const std::string& target_column(std::uint16_t index) const;
  bool has_scope() const { return !share.empty() || end_column; }  // Only some of the target's rows count.
  void clear_parking() {
    parked_rows = 0;
    parked_conflict.reset();
  }
  void close();
};

bool has_bounded_size(const ColumnDef& column);
const KeyDef* declared_key(const TableDef& table);  // Null if none singles out a row.
std::vector<std::uint16_t> key_named_by_rule(const TableDef& table, const ApplyOptions& options);

}  // namespace redomirror
