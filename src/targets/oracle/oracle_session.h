// A session on Oracle, where every DDL commits.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "sql/oracle_connection.h"
#include "targets/oracle/oracle_catalog.h"
#include "targets/oracle/oracle_dialect.h"

namespace redomirror {

// A statement that Oracle refused, and will refuse again.
class OracleRefusal : public TargetError {
 public:
  OracleRefusal(const std::string& where, const OdbcError& error, const std::string& remedy);
  int code() const { return code_; }
  bool is_any(std::initializer_list<int> codes) const { return std::ranges::count(codes, code_) > 0; }

 private:
  int code_;
};

// Connects and fills in the facts. Throws OdbcError.
using OracleLogin = std::function<OdbcConnection(OracleFacts&)>;
OracleLogin login_at(OracleAddress address);

class OracleSession final : public SqlSession {
 public:
  OracleSession(std::string description, OracleLogin login)
      : description_(std::move(description)), login_(std::move(login)) {}

  // As the applier last told them.
  DatabaseInfo source;
  ApplyOptions options;

  const OracleDialect& dialect() const override { return dialect_; }
  OracleCatalog catalog() { return OracleCatalog(*this); }
  std::string description() const override { return description_; }
  std::string connect() override;
  void interrupt() override;

  std::unique_ptr<SqlSession> another() const override {
    return std::make_unique<OracleSession>(description_, login_);
  }

  void begin() override {}
  void commit() override;
  void rollback() noexcept override;
  void release_savepoint(const std::string& /*name*/) override {}

  // What has been written and not committed, which DDL would commit.
  enum class Work : std::uint8_t {
    none,
    rows,
    repeatable,  // Part of a DDL or a load: it does no harm to commit it early and do it again.
    given_up,    // Rolled back to make way for DDL. Nothing commits until the caller has rolled back too.
  };
  Work work() const { return work_; }
  void set_work(Work work) { work_ = work; }
  void make_way_for_ddl();
  // For the records that go with DDL. After make_way_for_ddl(), one is committed at once.
  void write_durably(const std::string& text, const std::vector<std::string>& parameters);
  // Throws RestartTransaction if work was given up.
  void require_work_kept() const;

  void execute(const std::string& statement) override;
  SqlResult query(const std::string& text, const std::vector<std::string>& parameters) override;
  void define(const std::string& statement) override;
  // For the names that a statement leaves unqualified.
  void set_ddl_context(const std::string& schema);
  void create_own_table(std::string_view name, const std::string& columns);

  std::size_t own_columns(std::string_view table) override;
  std::vector<TableIdentity> identities(const TargetName* only) override;
  bool rename(const TargetName& from, const TargetName& to) override {
    return from.owner == to.owner && SqlSession::rename(from, to);
  }
  std::optional<ExistingTable> inspect(const MirrorTable& table) override {
    return catalog().inspect(table.owner, table.name);
  }
  std::vector<Helper> helpers() override { return catalog().helpers(); }
  std::unique_ptr<SqlTableCache> adopt(const MirrorTable& table, const ExistingTable& existing) override;
  void release(const MirrorTable& /*table*/) override {}
  void drop_parking(const MirrorTable& table);
  bool can_undo_ddl() const override { return false; }
  void change_column_type(const MirrorTable& table, std::uint16_t column, const std::string& type,
                          const std::string& value) override;
  void add_key(const MirrorTable& table, const KeyDef& key) override;
  void drop_constraint(const MirrorTable& table, const ExistingIndex& index) override;

  void run(std::span<Batch> batches) override;
  QueryPlan explain(const Batch& batch) override;
  std::vector<RowStore::TextRow> select(const Batch& probe, const std::string& expressions,
                                        std::size_t limit) override;
  bool read_lob(const Batch& probe, std::uint16_t column,
                const std::function<void(Bytes)>& take_piece) override;

 private:
  enum class Doing : std::uint8_t { rows, other };

  template <class Call>
  std::invoke_result_t<Call> translating(Doing doing, const Call& call);
  [[noreturn]] void rethrow(const OdbcError& error, Doing doing) const;
  OdbcStatement& prepared(const std::string& text);
  void note_writing();
  void run_arrays(Batch& batch);
  OdbcStatement& look_up(const Batch& probe, const std::string& expressions, std::size_t limit);

  std::string description_;
  OracleLogin login_;
  OracleDialect dialect_;
  std::mutex connection_mutex_;  // Against interrupt().
  std::optional<OdbcConnection> connection_;
  std::map<std::string, OdbcStatement> statements_;
  Work work_ = Work::none;
};

}  // namespace redomirror
