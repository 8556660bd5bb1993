// Our own tables in a SQL target: the position, the ledger, the mirrors that write here, and the exceptions.
#pragma once

#include "targets/sql/sql_session.h"

namespace redomirror {

// An ApplyException as the target keeps it.
struct RecordedException {
  std::string recorded_at;
  Scn scn = 0;
  std::string xid;
  std::string table;
  std::string problem;
  std::string resolution;
  std::string row_key;
  std::string source_values;
  std::string target_values;
};

// What writes, or waits, is called inside a transaction.
class OwnTables {
 public:
  OwnTables(SqlSession& session, std::string position_name)
      : session_(session), position_name_(std::move(position_name)) {}

  // Also adds the columns that format 1 lacked.
  void create_missing();
  bool is_current();
  // Waits for a transaction that is about to move the position. Without one, only early tables are listed.
  TargetState load();
  // Fails unless the target still has `expected`.
  void save_position(const std::optional<AppliedPosition>& expected, const AppliedPosition& next);
  std::optional<AppliedPosition> read_position(const std::string& lock_clause, bool* is_format_1 = nullptr);
  std::vector<LedgerEntry> read_ledger();
  void save(const LedgerEntry& entry);
  void erase(std::uint32_t object);
  std::vector<LedgerEntry> read_early_tables();  // Waits for a transaction that is about to add rows to one.
  // Fails unless the target still has `expected`.
  void save_early_rows(const LedgerEntry& expected, const RowidSet& loaded);
  std::string other_holder(const TargetName& table, const std::string& share, Holders among);
  // Any mirror that has written here, or else whatever has under another position name. Empty if none has.
  std::string other_writer();
  void erase_position();  // With the exceptions.
  void refuse_unless_open_to(const Writer& writer);
  void record(const Writer& writer);
  void record(const ApplyException& exception);
  std::vector<RecordedException> newest_exceptions(std::size_t count);
  std::map<std::string, Scn> last_conflicts();  // By OWNER.TABLE, as the table was named then.

 private:
  struct Field {
    std::string_view column;
    std::string value;
  };
  using Fields = std::vector<Field>;

  struct Holder {
    std::string position_name;
    std::string share;
  };
  using HoldersByTable = std::multimap<std::string, Holder>;  // By the canonical name.

  HoldersByTable other_holders(Holders among);
  std::string holder_in(const HoldersByTable& holders, const TargetName& table,
                        const std::string& share) const;
  void refuse_tables_that_mirrors_took();
  bool has_columns_for_rules();
  std::string column(std::string_view name) const;
  // "A = ?<separator>B = ?", whose values are added to `parameters`.
  std::string equations(const Fields& fields, std::string_view separator,
                        std::vector<std::string>& parameters) const;
  void insert(std::string_view table, Fields fields);
  // Of our position name or, with the relation " <> ", of all others.
  std::vector<RowStore::TextRow> select(std::string_view table, const std::vector<std::string_view>& columns,
                                        const std::string& suffix = "", std::string_view relation = " = ");

  SqlSession& session_;
  std::string position_name_;
};

}  // namespace redomirror
