// All that SQL targets share, on top of a session and its dialect.
#pragma once

#include <memory>
#include <mutex>

#include "targets/schema/schema_keeper.h"
#include "targets/sql/dependents.h"
#include "targets/sql/own_tables.h"
#include "targets/sql/sql_lanes.h"

namespace redomirror {

struct TakeoverScope;

class SqlTarget : public Target, public RowStore {
 public:
  SqlTarget(std::unique_ptr<SqlSession> session, std::string position_name);

  std::string description() const override { return session_->description(); }
  RowStore* row_store() override { return this; }
  TargetState connect() override;
  void claim(const Writer& writer) override;
  void check() override;
  void interrupt() override { session_->interrupt(); }
  TargetSession live_session() const override;
  std::size_t most_tables_a_transaction() const override { return session_->most_tables_a_transaction(); }
  void begin() override;
  void commit(const AppliedPosition& applied) override;
  void rollback() noexcept override { session_->rollback(); }
  void release_locks() override;
  std::string table_name(const TargetName& table) const override { return dialect().table_name(table); }
  std::string table_key(const TargetName& table) const override;
  std::string column_key(const std::string& column) const override;
  void open_table(MirrorTable& table) override;
  void run(std::span<Batch> batches) override;
  bool follows(const SchemaChange& change) const override { return change.before || change.after; }
  bool change_structure(const StructureChange& change) override;
  void save_entry(const LedgerEntry& entry) override;
  void erase_entry(std::uint32_t object) override;
  void record_exception(const ApplyException& exception) override;

  LaneStore& lane_store() override { return lanes_; }
  void savepoint() override;
  void undo_to_savepoint() override;
  void release_savepoint() override;
  std::optional<std::string> missing_index(MirrorTable& table, Lookup lookup) override;
  void create_index(MirrorTable& table, const std::string& statement) override;
  void create_parking(MirrorTable& table) override;
  bool drop_unenforced_keys(MirrorTable& table) override;
  QueryPlan explain(const Batch& batch) override { return session_->explain(batch); }
  std::vector<TextRow> find(const Batch& probe, std::size_t limit) override;
  bool read_lob(const Batch& probe, std::uint16_t column,
                const std::function<void(Bytes)>& take_piece) override;
  bool has_rows(MirrorTable& table) override;  // It need not be open, or exist.
  bool clear_departed_columns(MirrorTable& table, std::size_t count) override;
  bool has_rows_without_rowid(MirrorTable& table) override;
  void erase_where(MirrorTable& table, const std::string& condition) override;
  void end_where(MirrorTable& table, const std::string& condition, RowImage values) override;
  std::vector<std::string> places(MirrorTable& table) override;
  std::size_t longest_place() const override { return 200; }
  std::string in_places(const MirrorTable& table, std::span<const std::string> places) const override;
  void replace_places(MirrorTable& table, std::span<const std::string> places,
                      const std::string& place) override;
  std::optional<std::string> identity(const TargetName& table) override;
  std::map<std::string, std::string> identities() override;
  std::optional<std::string> mark(const LedgerEntry& entry) override;
  std::string other_holder(const TargetName& table, const std::string& share, Holders among) override {
    return own_tables_.other_holder(table, share, among);
  }
  bool rename(const TargetName& from, const TargetName& to) override;
  std::optional<std::vector<SetAside>> settle_dependents(const LedgerEntries& ledger) override {
    return dependents_.settle(ledger);
  }
  std::vector<SetAside> set_aside() override { return dependents_.listed(); }
  bool complete_schema(const MirrorTable& table, const ApplyOptions& options) override;
  void withdraw_schema(const MirrorTable& table, const MirrorTable* after,
                       const ApplyOptions& options) override;
  bool free_name(const TargetName& name) override;
  std::vector<Helper> helpers() override { return session_->helpers(); }
  void execute(const std::string& statements) override { writer().execute(statements); }

  // Only reads, once it is connected. A table whose TableDef::schema is null is noted by the caller.
  virtual std::vector<SchemaItem> compare_schema(const SchemaScope& scope);

  // Its part in a takeover. Foreign keys and triggers come last, as the source had them.
  virtual void plan_sequences(const TakeoverScope& scope, TakeoverPlan& plan);
  virtual void plan_schema(const std::shared_ptr<const SchemaScope>& scope, TakeoverPlan& plan);
  virtual void plan_enablings(TakeoverPlan& /*plan*/) {}
  virtual std::string lasting_parking_name(const TargetName& /*table*/) const { return {}; }
  virtual std::optional<Scn> current_scn() { return std::nullopt; }

  // Each connects by itself, and takes no lock, so a mirror may be running.
  TargetState peek();  // Empty until this release has connected to it.
  std::vector<RecordedException> newest_exceptions(std::size_t count);
  std::string other_writer();  // As OwnTables::other_writer().

  // Drops the tables that the ledger lists, and forgets the position. A mirror's target refuses.
  void drop_copy();

  // These serve mirror/early_load.h, inside a transaction.
  virtual bool takes_several_writers() const { return false; }
  std::vector<LedgerEntry> early_tables() { return own_tables_.read_early_tables(); }
  void save_early_rows(const LedgerEntry& expected, const RowidSet& loaded) {
    own_tables_.save_early_rows(expected, loaded);
  }
  void drop_listed(const LedgerEntry& entry);  // Its table, if that is still there, and the entry itself.

  std::map<std::string, Scn> last_conflicts() { return own_tables_.last_conflicts(); }

  // The session, for anything that may change the database.
  SqlSession& writer();

 protected:
  const Dialect& dialect() const { return session_->dialect(); }

 private:
  void give_up_early_tables();
  bool any_row(const MirrorTable& table, const std::string& condition);
  std::string among_rowids(const MirrorTable& table, const std::string& condition) const;

  std::unique_ptr<SqlSession> session_;
  std::string position_name_;
  OwnTables own_tables_;
  Dependents dependents_;
  SqlLanes lanes_{*session_, position_name_};
  SchemaKeeper schema_{*session_};
  std::optional<AppliedPosition> stored_;
  bool has_early_tables_ = false;  // When it connected.
  bool written_ = false;           // In this transaction.
  bool savepoint_is_at_begin_ = false;
  mutable std::mutex name_mutex_;
  std::string session_name_;
};

}  // namespace redomirror
