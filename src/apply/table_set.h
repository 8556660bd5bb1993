// The mirrored tables: their present definitions, their entries in the ledger, and what DDL does to both.
// No statement reaches a table of the target but through a name and an identity in the ledger.
#pragma once

#include <memory>
#include <unordered_map>

#include "apply/progress.h"
#include "apply/table_names.h"

namespace redomirror {

// Which table that the target has already, and that the ledger does not know, may be taken for a source's.
enum class Adoption : std::uint8_t {
  if_empty,
  unless_filled_by_us,  // Rows that we wrote under another position name stand at another SCN.
  any,
};

class TableSet {
 public:
  TableSet(Target& target, const ApplyOptions& options, ApplyProgress& progress);

  Target& target() const { return target_; }
  const ApplyOptions& options() const { return options_; }
  ApplyProgress& progress() const { return progress_; }
  const ValueContextPtr& values() const { return values_; }
  const DatabaseInfo& database() const { return database_; }
  const Definitions& definitions() const { return definitions_; }
  const Ledger& ledger() const { return ledger_; }
  Ledger& ledger() { return ledger_; }

  // No pending row refers to a table.
  void start(const DatabaseInfo& database, std::span<const TablePtr> tables);
  void connected(const TargetState& state);
  // Follows a change in the definitions alone.
  void note(const SchemaChange& change);
  void note_sequence(const SchemaChange& change);  // This may be called while another thread writes.

  // As the rules have it, and as definitions() does. The rest takes a definition of either kind.
  TablePtr shaped(const TablePtr& table) const;
  bool has_rules() const { return has_rules_; }
  // An index, a trigger or the like of the source, which need not fit what the rules have made of its table.
  bool is_about_shaped_table(const std::string& statement, const std::string& schema) const;

  // With the ledger's names if it has any, else with those that the options ask for.
  MirrorTable named(const TablePtr& definition) const;
  // Unlike the rest, this may be called while another thread writes.
  MirrorTable* find_known(const TableDef& definition);
  // Null if the table is known here with other columns: write the pending rows, then call define().
  MirrorTable* find(const TableDef& definition);
  MirrorTable& define(const TablePtr& definition);
  void forget(std::uint32_t object) { tables_.erase(object); }
  bool passes_over(const TableDef& table);                             // All of its changes.
  bool any_fell_out_of_step() const { return any_fell_out_of_step_; }  // Since this set was made.
  std::vector<MirrorTable*> with_parked_rows() const;

  // The rest is called inside a target transaction.

  // With the stream exactly at the target's position: makes the ledger list the stream's tables. `applied` is
  // nothing for a target that was never started, whose tables are created.
  void reconcile(const std::optional<AppliedPosition>& applied);
  // Notes the tables that the target no longer holds.
  void check_identities();
  bool still_holds(std::uint32_t object);
  // It stays closed if the target turns out to have lost it.
  void open(MirrorTable& table);
  void change(const SchemaChange& change, const TransactionInfo& transaction);
  void miss_changes(std::uint32_t object);
  // The operator has skipped the change, for `reason`, or with no reason has made it some other way.
  void overrule(const SchemaChange& change, const std::string& reason);

  // Throws `reason`, unless the operator lets the other tables go on, or the mirror can mend it by a load.
  void put_out_of_step(const TableDef& table, const Error& reason, bool reload_mends = false);
  void give_up(const TableDef& table, const Error& reason);  // The same, even for a table under load.
  void diverge(std::uint32_t object, Scn scn, const std::string& reason);
  // It has to be loaded, which is ordered at once where the mirror can do that by itself.
  void lack(const TableDef& table, const std::string& reason);
  void leave(std::uint32_t object);  // It is no longer mirrored.
  LedgerEntry& order_load(const TableDef& table, const std::string& reason);

  // Before the first rows of a load: gives the table its name, and drops one that has missed a DDL.
  void prepare_load(const TablePtr& table, Adoption adoption);
  // The target's table under the ledger's name is the one, and has this definition.
  void bind(const TableDef& table);

  // Lengths, defaults, comments and indexes are made between transactions, by SchemaQueue.
  SchemaQueue& schema_queue() { return schema_queue_; }
  const SchemaQueue& schema_queue() const { return schema_queue_; }
  bool complete_schema(std::uint32_t object);        // As RowStore's.
  void withdraw_schema(const SchemaChange& change);  // Before it is made, in whatever way.

  void save_ledger();
  void committed();
  void rolled_back();

 private:
  struct Known {
    std::unique_ptr<MirrorTable> table;
    TablePtr alias;  // Another definition, known to have the same columns.
  };

  FormerNames former_names(std::uint32_t object) const;
  std::optional<SchemaChange> follow_rules(const SchemaChange& change, const TransactionInfo* transaction);
  void reconcile_rules();
  void leave_out(const TableDef& table);
  bool has_other_rules(const LedgerEntry& entry, const TableDef& table) const;
  void release(const TablePtr& table);

  LedgerEntry& entry_of(const TableDef& table);
  void place(const TablePtr& table, Adoption adoption);
  bool adopt(const TablePtr& table, Adoption adoption);
  void reconcile_table(const TablePtr& table, bool is_vouched_for);
  bool has_missed_ddl(const TablePtr& table);
  void open_or_throw(MirrorTable& table);
  void begin_empty(const TablePtr& table, Adoption adoption, StructureChange* creation = nullptr);
  bool compare_identity(const LedgerEntry& entry, const std::optional<std::string>& found);
  void lack(LedgerEntry& entry, const std::string& reason, bool announces_load = true);
  bool restart_load(std::uint32_t object, const std::string& reason);

  void create(StructureChange change);
  void drop(StructureChange change);
  void alter(StructureChange change);
  void pass_by(StructureChange change);
  void rename(const SchemaChange& change, const ColumnChanges& columns);
  void follow_rows(const StructureChange& change);
  void need_reload(const SchemaChange& change, const std::string& why);

  Target& target_;
  const ApplyOptions& options_;
  ApplyProgress& progress_;
  std::vector<TextRule> text_rules_;
  DatabaseInfo database_;
  ValueContextPtr values_;
  const bool has_rules_ = options_.has_row_rules();
  Definitions definitions_;
  Definitions left_out_;
  Ledger ledger_;
  SchemaQueue schema_queue_;
  TableNames names_{target_, ledger_, definitions_, options_, schema_queue_};
  std::unordered_map<std::uint32_t, Known> tables_;
  // Where DDL commits by itself, one that was cut off leaves the target's tables ahead of the ledger.
  bool ddl_in_doubt_ = false;
  bool awaits_overruled_ddl_ = false;
  bool ran_ddl_ = false;  // In this transaction.
  bool any_fell_out_of_step_ = false;
};

// The target no longer holds the very table that the entry is about.
bool is_lost(const LedgerEntry& entry, const std::optional<std::string>& found_identity);
// Changes when a table of the target has to be made differently. Where rules or masks decide its rows, a
// slash and a digest of those follow, and then a plus sign if it keeps past rows.
std::string digest_of(const TableDef& table);
inline std::string_view layout_in(std::string_view digest) { return digest.substr(0, digest.find('/')); }
inline std::string_view rules_in(std::string_view digest) { return digest.substr(layout_in(digest).size()); }

}  // namespace redomirror
