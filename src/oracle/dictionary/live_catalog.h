// The Catalog that keeps a dictionary's rows and rebuilds the tables that each DDL touches.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/dictionary/dictionary_codec.h"
#include "oracle/dictionary/selection.h"
#include "oracle/dictionary/statement.h"
#include "oracle/dictionary/sys_redo.h"
#include "oracle/dictionary/table_builder.h"

namespace redomirror::dictionary {

// USER$ holds roles too.
inline bool is_user(const SysRow& row) { return row.integer(sys_user::type) == 1; }

// Without its sequences. Throws if the character set cannot be decoded.
DatabaseInfo describe_database(const Dictionary& dictionary);

// What the statements so far have left to be remembered.
struct DdlMemory {
  std::uint64_t revision = 1;
  // By table, data objects lost in a transaction with no statement. Oracle swaps segments in
  // transactions of their own, before the one that says why.
  std::map<std::uint32_t, std::vector<std::uint32_t>> unexplained_losses;
  // The first release saved it, and its stream has yet to hear of what this one decides differently.
  bool of_first_release = false;
  Withheld withheld{};
};

class LiveCatalog final : public Catalog {
 public:
  LiveCatalog(Dictionary dictionary, FilterRules rules, DdlMemory memory = {});
  LiveCatalog(const LiveCatalog&) = delete;
  LiveCatalog& operator=(const LiveCatalog&) = delete;

  const Dictionary& dictionary() const { return dictionary_; }
  bool follows_ddl() const;
  // An inclusion matches no table, or no table is mirrored at all.
  std::optional<Error> filter_problem() const;

  // Schemas are added in two steps, so that capture need not stand still while they are read. Call this, read
  // them as of any later moment, and call add_schemas() once the catalog has reached that moment.
  void expect_schemas();
  void expect_no_schemas() { edits_.reset(); }
  // Takes those in `read.schemas`, and returns their tables as a change of the filter would. Those in
  // `read.detailed_schemas` gain their details, unless the catalog has yet to follow the SYS tables that hold
  // them: then it begins to, and the two steps must be taken again.
  std::vector<SchemaChange> add_schemas(Dictionary read, Scn scn);

  // The mirrored tables whose schema or encryption key is not known, and the sequences whose settings are
  // not, with their owners.
  std::map<std::uint32_t, std::string> undetailed_objects() const;
  bool follows_details() const { return sys_redo_.follows(SysTable::com); }
  bool follows_keys() const { return sys_redo_.follows(SysTable::enc); }
  bool lacks_key(std::uint32_t table) const {
    return mirrored_.contains(table) && mirrored_.at(table).lacks_key;
  }

  const DatabaseInfo& database() const override { return database_; }
  std::vector<TablePtr> mirrored_tables() const override;
  std::vector<TablePtr> system_tables() const override { return sys_redo_.definitions(); }
  std::shared_ptr<const TableEncryption> encryption_of(std::uint32_t table) const override;
  bool knows_object(std::uint32_t id) const override;
  std::vector<std::string> warnings() const override;
  void check_filter() const override { check_filter(filter_); }
  const Withheld& withheld() const override { return memory_.withheld; }
  bool withholds_data() const override { return filter_.withholds_data(); }
  bool mirrors_whole_table_of(const DdlStatement& creation) const override;
  bool takes_all_of(std::span<const DdlStatement* const> statements) const override;
  bool fetches() const override { return rules_.fetches; }
  std::vector<SchemaChange> change_filter(const FilterRules& rules, Scn scn) override;
  void change_system_rows(std::span<const RowChange> rows) override;
  bool can_do_without(const TableDef& system_table) const override {
    return sys_redo_.is_schema_only_object(system_table.object);
  }
  void forget_details() override;
  std::vector<SchemaChange> finish_transaction(Scn commit_scn,
                                               std::span<const DdlStatement> statements) override;
  std::uint64_t revision() const override { return memory_.revision; }
  void save(Encoder& out) const override;

 private:
  class Commit;

  // An object as it was before the transaction's first change to it.
  struct Touched {
    TableRole role = TableRole::none;
    DdlName name;
  };

  DdlName name_of_object(std::uint32_t object) const;
  std::uint32_t whole_of(std::uint32_t object) const;
  void note_withheld(std::uint32_t table);
  void check_filter(const Filter& filter) const;
  BuiltTable build_if_mirrored(std::uint32_t object) const;
  std::optional<SequenceDef> describe_if_mirrored(std::uint32_t sequence) const;
  void note_parts(std::uint32_t table);
  void set_mirrored(std::uint32_t object, const BuiltTable& table);
  void touch(std::uint32_t object);
  void touch_everything();
  void note_change(SysTable table, const SysRow& row);
  void change_system_row(const RowChange& row);
  void take_rows(const SysStore& read, const std::set<std::string>& schemas);
  void follow_sys_tables_of(const SysStore& read);
  std::vector<SchemaChange> choose_tables_anew(Scn scn, bool upgrades);

  Dictionary dictionary_;
  FilterRules rules_;
  Filter filter_;
  DdlMemory memory_;
  Selection selection_{dictionary_, filter_, memory_.withheld};
  const Charset& charset_;
  SysRedo sys_redo_;
  DatabaseInfo database_;
  std::map<std::uint32_t, BuiltTable> mirrored_;
  std::map<DdlName, std::uint32_t> mirrored_by_name_;
  std::unordered_map<std::uint32_t, std::uint32_t> table_of_part_;
  std::map<std::uint32_t, std::set<std::uint32_t>> children_of_;  // By foreign keys, present or past.
  mutable DictionaryEncoder encoder_;
  std::optional<SysEdits> edits_;  // Since expect_schemas().
  bool edits_have_details_ = false;

  // Of the transaction in hand.
  std::map<std::uint32_t, Touched> touched_;
  std::set<std::uint32_t> changed_objects_;
};

}  // namespace redomirror::dictionary
