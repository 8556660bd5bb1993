// The mirrored tables: their present definitions, which of them are out of step, and what DDL does to them.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "apply/progress.h"
#include "apply/target.h"

namespace redomirror {

// By object.
using TableStates = std::map<std::uint32_t, TableState>;

bool passes_over(const TableStates& states, const TableDef& table, CommitPosition position);

class TableSet {
 public:
  TableSet(Target& target, const ApplyOptions& options, ApplyProgress& progress);

  // No pending row refers to a table.
  void start(const DatabaseInfo& database);
  void load_states(const std::vector<TableState>& states);

  // Unlike the rest, this may be called while another thread writes.
  MirrorTable* find_known(const TableDef& definition);
  // Null if the table is known here with other columns: write the pending rows, then call define().
  MirrorTable* find(const TableDef& definition);
  MirrorTable& define(const TablePtr& definition);
  void forget(std::uint32_t object);
  const TableStates& states() const { return states_; }
  bool is_out_of_step(const TableDef& table) const { return passes_over(states_, table, {no_scn, 0}); }
  bool any_fell_out_of_step() const { return any_fell_out_of_step_; }  // Since this set was made.
  std::vector<MirrorTable*> with_parked_rows() const;

  // These are called inside a target transaction.
  void open(MirrorTable& table);
  void change(const SchemaChange& change, const TransactionInfo& transaction);
  // Throws `reason`, unless the operator lets the other tables go on.
  void put_out_of_step(const TableDef& table, const Error& reason);

  void committed();
  void rolled_back();

 private:
  struct Entry {
    std::unique_ptr<MirrorTable> table;
    TablePtr alias;  // Another definition, known to have the same columns.
  };

  void save_state(const TableState& state);
  void follow_rows(const StructureChange& change);
  void show_states();

  Target& target_;
  const ApplyOptions& options_;
  ApplyProgress& progress_;
  std::vector<TextRule> text_rules_;
  ValueContextPtr values_;
  std::unordered_map<std::uint32_t, Entry> tables_;
  std::map<std::string, std::uint32_t> objects_by_target_name_;
  TableStates states_;
  TableStates committed_states_;
  bool states_changed_ = false;
  bool any_fell_out_of_step_ = false;
};

}  // namespace redomirror
