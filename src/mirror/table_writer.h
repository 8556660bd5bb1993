// Writes rows that were read by SQL into one table of the target, inside the caller's transaction. Every load
// and every repair goes through it.
#pragma once

#include <vector>

#include "apply/rules/row_shaper.h"
#include "apply/table_set.h"

namespace redomirror::mirror {

class TableWriter {
 public:
  // The table has its name in the ledger. It is created if it is missing: without its keys, if `defer_keys`.
  TableWriter(TableSet& tables, const TablePtr& table, Scn scn, bool defer_keys);

  std::string place() const { return target_.description() + ", table " + target_.table_name(table_); }
  bool has_created_table() const { return table_.on_target.created; }
  bool has_rows();
  void require_empty();  // For a baseline.
  void empty();
  void insert(std::span<const RowChange> rows);  // The source's, which its rules have yet to shape.
  void add_keys();                               // Unless the table has a unique index already.
  void add_missing_keys();
  void drop();  // This ends the writer's use.

  // For statements other than inserts.
  std::span<const RowChange> shaped(std::span<const RowChange> rows) {
    return shaper_.load(*definition_, rows, transaction_.position.scn);
  }
  void remove(const std::string& condition);
  MirrorTable& table() { return table_; }
  PendingRow pending(const RowChange& row) { return {row, &table_, &transaction_}; }

 private:
  void hide_keys();
  void restructure(MirrorTable* after, SchemaChange::Rows rows);

  TableSet& tables_;
  Target& target_;
  TablePtr definition_;
  MirrorTable table_;
  TransactionInfo transaction_;
  RowShaper shaper_;
  std::vector<PendingRow> rows_;
};

}  // namespace redomirror::mirror
