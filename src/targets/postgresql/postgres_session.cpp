#include "targets/postgresql/postgres_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "targets/postgresql/postgres_catalog.h"
#include "targets/postgresql/postgres_dependents.h"
#include "targets/postgresql/postgres_dialect.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/postgresql/postgres_writer.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

constexpr int oldest_postgres = 14'00'00;

// Every statement of ours is a lookup by index, whatever the statistics say. A dead client's locks must not
// outlive it for long.
const PostgresSettings apply_settings{
    {"enable_seqscan", "off"},     {"enable_hashjoin", "off"},
    {"enable_mergejoin", "off"},   {"enable_memoize", "off"},
    {"enable_indexscan", "on"},    {"enable_nestloop", "on"},
    {"enable_tidscan", "on"},      {"plan_cache_mode", "force_generic_plan"},
    {"tcp_keepalives_idle", "30"}, {"tcp_keepalives_interval", "10"}};

class PostgresSession final : public SqlSession {
 public:
  PostgresSession(std::string url, std::function<std::string()> read_password)
      : url_(std::move(url)),
        read_password_(std::move(read_password)),
        description_(PostgresConnection::describe(url_)) {}

  const Dialect& dialect() const override { return dialect_; }
  std::string description() const override { return description_; }

  std::string connect() override {
    interrupted_ = false;
    replace_connection(nullptr);
    translating([&] {
      replace_connection(std::make_unique<PostgresConnection>(url_, read_password_(), &interrupted_));
    });
    if (connection_->server_version() < oldest_postgres)
      throw TargetError(Recovery::stop, description_, "the server is older than PostgreSQL 14", "upgrade it");
    translating([&] {
      connection_->configure(apply_settings);
      connection_->try_setting("session_replication_role", "replica");
    });
    dialect_.behind_pooler = connection_->is_pooled();
    is_replica_ = setting("session_replication_role") == "replica";
    lock_capacity_ = postgres_lock_capacity(*this);
    // A commit must be durable before we tell anyone of it, also if the server's setting changes meanwhile.
    const std::string durability = setting("synchronous_commit");
    set("synchronous_commit", durability == "off" ? "local" : durability);
    // Whoever holds the lock may be another lane. The main connection takes over, and may wait for as long as
    // it likes.
    if (is_lane_) set("lock_timeout", "'2s'");
    return connection_->session_name();
  }

  std::unique_ptr<SqlSession> another() const override {
    auto lane = std::make_unique<PostgresSession>(url_, read_password_);
    lane->is_lane_ = true;
    return lane;
  }

  bool limits_lock_waits() const override { return is_lane_; }

  void check_deferred() override {
    if (!is_replica_) execute("SET CONSTRAINTS ALL IMMEDIATE");
  }

  // No position name has a space. Waiting for this lock does not refresh the server's cache of names, as
  // locking a table that the transaction has not used yet does.
  void lock_shared_definitions() override {
    execute(
        "SELECT pg_advisory_xact_lock(hashtextextended('redomirror shared definitions', 0)); "
        "SELECT 1 FROM pg_tablespace LIMIT 0");
  }

  void set(const std::string& name, const std::string& value) {
    translating([&] { connection_->try_setting(name, value); });
  }

  void interrupt() override {
    interrupted_ = true;
    const std::scoped_lock lock(connection_mutex_);
    if (connection_) connection_->interrupt();
  }

  void begin() override {
    unchanged_.clear();
    translating([&] { connection_->begin(is_replica_ ? "" : "SET CONSTRAINTS ALL DEFERRED"); });
  }
  void commit() override {
    translating([&] { connection_->execute("COMMIT"); });
  }
  void rollback() noexcept override {
    if (connection_) connection_->rollback();
  }

  bool keeps_temporary_tables() const override { return !connection_->is_pooled(); }
  std::size_t most_tables_a_transaction() const override { return tables_within_locks(lock_capacity_); }

  void execute(const std::string& statements) override {
    with_settings([&] { return connection_->execute(statements); });
  }

  SqlResult query(const std::string& text, const std::vector<std::string>& parameters) override {
    const PostgresResult result = with_settings([&] {
      // Those with parameters ask the catalog or our own tables, and planning takes longer than running them.
      return parameters.empty() ? connection_->query(text) : connection_->query_often(text, parameters);
    });
    return {result.rows(), result.affected_rows()};
  }

  bool has_index(const std::string& name) override {
    return !query(
                "SELECT 1 FROM pg_class WHERE relname::text = $1 AND relname = $1::name AND relpersistence "
                "<> 't'",
                {name})
                .rows.empty();
  }

  bool try_lock(const std::string& name) override {
    // Behind a pooler no lock may outlast a transaction. There, the check of the position at each commit is
    // what keeps two writers apart.
    const std::string lock = connection_->is_pooled() ? "pg_try_advisory_xact_lock" : "pg_try_advisory_lock";
    return query("SELECT " + lock + "(hashtextextended($1, 0))", {"redomirror " + name}).rows.at(0)[0] == "t";
  }

  std::size_t own_columns(std::string_view table) override {
    return query(
               "SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT "
               "attisdropped",
               {dialect_.own_table(table)})
        .rows.size();
  }

  // A restore from a dump gives every table a new OID, that of the ledger too.
  std::vector<TableIdentity> identities(const TargetName* only) override {
    std::vector<std::string> parameters{dialect_.own_table("tables")};
    if (only != nullptr) parameters.push_back(dialect_.table_name(*only));
    std::vector<TableIdentity> found;
    for (const auto& row :
         query(std::string("SELECT nspname, relname, CASE WHEN relkind IN ('r', 'p', 'v', 'f') THEN "
                           "concat(to_regclass($1)::oid, '/', c.oid) END "
                           "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE ") +
                   (only != nullptr ? "c.oid = to_regclass($2)" : "relkind IN ('r', 'p', 'v', 'f')"),
               parameters)
             .rows)
      found.push_back(
          {quote_name(row[0].value_or("")) + '.' + quote_name(row[1].value_or("")), row[2].value_or("")});
    return found;
  }

  // IF NOT EXISTS would need the right to create one.
  void create_schema(const TargetName* table) override {
    const std::string schema =
        quote_name(table != nullptr ? dialect_.identifier(table->owner) : PostgresDialect::own_schema);
    if (!query("SELECT to_regnamespace($1)", {schema}).rows.at(0)[0]) define("CREATE SCHEMA " + schema);
  }

  std::optional<ExistingTable> inspect(const MirrorTable& table) override {
    return with_settings(
        [&] { return inspect_postgres_table(*connection_, dialect_.table_name(table), is_replica_); });
  }

  std::vector<Helper> helpers() override {
    return with_settings([&] { return list_postgres_helpers(*connection_); });
  }

  DependentCatalog* dependent_catalog() override { return dependents_.get(); }

  SchemaCatalog schema_catalog(const TargetName& table) override {
    return with_settings([&] { return read_postgres_schema(*connection_, dialect_.table_name(table)); });
  }

  std::unique_ptr<SqlTableCache> adopt(const MirrorTable& table, const ExistingTable& existing) override {
    return std::make_unique<PostgresTable>(dialect_, table, existing);
  }

  void release(const MirrorTable& table) override {
    define("DROP TABLE IF EXISTS " + dialect_.parking_table(table));
  }

  void change_column_type(const MirrorTable& table, std::uint16_t column, const std::string& type,
                          const std::string& value) override {
    define(fmt::format("ALTER TABLE {0} ALTER COLUMN {1} TYPE {2} USING ({3})::{2}",
                       dialect_.table_name(table), dialect_.column_name(table, column), type, value));
  }

  void add_key(const MirrorTable& table, const KeyDef& key) override {
    translating([&] { add_postgres_key(*connection_, dialect_, table, key); });
  }

  void make_room_for_columns(const MirrorTable& table, std::size_t count) override {
    translating([&] { make_room_for_postgres_columns(*connection_, dialect_.table_name(table), count); });
  }

  void drop_constraint(const MirrorTable& table, const ExistingIndex& index) override {
    define(
        fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", dialect_.table_name(table), quote_name(index.name)));
    // A primary key leaves NOT NULL behind, which a deferred or unenforced one did not stand for.
    for (std::size_t at = 0; index.primary && at < table.source->columns.size(); ++at) {
      const std::string name = dialect_.column_name(table, static_cast<std::uint16_t>(at));
      const auto is_it = [&](const std::string& column) { return quote_name(column) == name; };
      if (table.source->columns[at].nullable && std::ranges::any_of(index.columns, is_it))
        define(dialect_.set_nullable(table, name, true));
    }
  }

  void run(std::span<Batch> batches) override {
    // Many rows could scan for hours, if an index has gone.
    constexpr std::size_t many_rows = 100;
    translating([&] {
      const auto has_many = [](const Batch& batch) { return batch.rows.size() >= many_rows; };
      if (std::ranges::any_of(batches, has_many)) require_unchanged(batches);
      writer_->run(batches);
      require_unchanged(batches);
      for (const Batch& batch : batches) unchanged_.insert(batch.table->source->object);
    });
  }

  QueryPlan explain(const Batch& batch) override {
    return translating([&] { return writer_->explain(batch); });
  }

  std::vector<RowStore::TextRow> select(const Batch& probe, const std::string& expressions,
                                        std::size_t limit) override {
    return translating([&] { return writer_->select(probe, expressions, limit); });
  }

  bool read_lob(const Batch& probe, std::uint16_t column,
                const std::function<void(Bytes)>& take_piece) override {
    return translating([&] { return writer_->read_lob(probe, column, take_piece); });
  }

 private:
  // Another type or a new trigger would change rows without an error. Once rows are written, their lock keeps
  // DDL away until the commit. A rollback closes every table, and opening one judges it anew.
  void require_unchanged(std::span<const Batch> batches) {
    std::map<std::string, ExistingTable*> tables;
    for (const Batch& batch : batches) {
      if (!unchanged_.contains(batch.table->source->object))
        tables[dialect_.table_name(*batch.table)] = &sql_cache(*batch.table).existing;
    }
    if (tables.empty()) return;
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const auto& [name, existing] : tables) names.push_back(name);
    std::vector<std::string> found = postgres_fingerprints(*connection_, names);
    for (std::size_t at = 0; at < names.size(); ++at) {
      std::string& known = tables.at(names[at])->fingerprint;
      if (found.at(at) != known && !is_being_altered(*connection_, names[at]))
        throw RestartTransaction(description_ + ", table " + names[at],
                                 "its definition was changed on the target");
      known = std::move(found[at]);
    }
  }

  void replace_connection(std::unique_ptr<PostgresConnection> connection) {
    writer_ = connection ? std::make_unique<PostgresWriter>(*connection, dialect_) : nullptr;
    const std::scoped_lock lock(connection_mutex_);
    connection_.swap(connection);
  }

  std::string setting(const std::string& name) {
    return query("SELECT current_setting($1)", {name}).rows.at(0).at(0).value_or("");
  }

  // Behind a pooler, a statement that stands alone needs a transaction to carry our settings.
  template <class Call>
  std::invoke_result_t<Call> with_settings(const Call& call) {
    if (!connection_ || !connection_->is_pooled() || connection_->in_transaction()) return translating(call);
    try {
      begin();
      auto result = translating(call);
      commit();
      return result;
    } catch (const Error&) {
      rollback();
      throw;
    }
  }

  template <class Call>
  std::invoke_result_t<Call> translating(const Call& call) const {
    try {
      if (interrupted_) throw PostgresError("57014", "interrupted");
      return call();
    } catch (const PostgresError& error) {
      rethrow(error);
    }
  }

  [[noreturn]] void rethrow(const PostgresError& error) const {
    const std::string& state = error.sqlstate();
    const auto failure = [&](Recovery recovery, const char* remedy) {
      return TargetError(recovery, description_, fmt::format("{} (SQLSTATE {})", error.what(), state),
                         remedy);
    };
    if (interrupted_) throw TargetError(Recovery::retry, description_, "interrupted", "start again");
    if (state.starts_with("54")) {
      throw UnappliableChange(
          description_, error.what(),
          "this is beyond one of PostgreSQL's limits: exclude columns from the mirror or drop "
          "the index that is named, and reload the table: see docs/targets.md");
    }
    if (state == "22P05" || state == "23502") {
      throw UnappliableChange(description_, error.what(),
                              state == "22P05"
                                  ? "mirror into a database whose encoding is UTF8"
                                  : "let the column be NULL on the target, and reload the table");
    }
    if (state == "2BP01" || state == "0A000") throw DependentInTheWay(description_, error.what());
    if (state == "23505") throw DuplicateKey(description_, error.what(), "remove the row that is in the way");
    if (state == "23514") {
      const PostgresError::Subject& subject = error.subject();
      throw CheckViolation(description_, fmt::format("{} (SQLSTATE {})", error.what(), state),
                           quote_name(subject.schema) + '.' + quote_name(subject.table), subject.constraint);
    }
    if (state.starts_with("08") || state.starts_with("57P") || state == "25006") {
      throw failure(Recovery::reconnect, "check that the server is up, reachable and writable");
    }
    if (state.starts_with("40") || state == "55P03" || state == "57014")
      throw failure(Recovery::retry, "look for sessions that lock the mirrored tables");
    if (state == postgres_out_of_memory) {
      throw TargetExhausted(
          description_, fmt::format("{} (SQLSTATE {})", error.what(), state),
          "if one transaction of the source changes thousands of tables, raise the server's "
          "max_locks_per_transaction and restart it; otherwise give it more memory");
    }
    if (state.starts_with("53"))
      throw failure(Recovery::retry, "give the server the space or memory that it lacks");
    if (state.starts_with("28") || state == "42501")
      throw failure(Recovery::stop, "check the user, its password and its rights: see docs/targets.md");
    if (state == "23503")
      throw failure(Recovery::stop,
                    "drop the foreign key, or give our user the right to switch it off: see docs/targets.md");
    throw failure(Recovery::stop, "compare the table's definition on the target with the source's");
  }

  std::string url_;
  std::function<std::string()> read_password_;
  std::string description_;
  PostgresDialect dialect_;
  std::atomic<bool> interrupted_ = false;
  std::mutex connection_mutex_;  // Only against interrupt().
  std::unique_ptr<PostgresConnection> connection_;
  std::unique_ptr<PostgresWriter> writer_;
  std::unique_ptr<DependentCatalog> dependents_ =
      make_postgres_dependents(*this, [this](const auto& call) { translating([&] { call(*connection_); }); });
  std::set<std::uint32_t> unchanged_;  // The objects whose tables this transaction has written and checked.
  bool is_replica_ = false;
  bool is_lane_ = false;
  std::size_t lock_capacity_ = 0;
};

}  // namespace

std::unique_ptr<SqlSession> make_postgres_session(std::string url,
                                                  std::function<std::string()> read_password) {
  try {
    return std::make_unique<PostgresSession>(std::move(url), std::move(read_password));
  } catch (const PostgresError& error) {
    throw UsageError("target", error.what(),
                     "write postgresql://USER@HOST:PORT/DATABASE, and escape special characters as %XX");
  }
}

void limit_postgres_lock_waits(SqlSession& session, std::chrono::seconds limit) {
  dynamic_cast<PostgresSession&>(session).set("lock_timeout", fmt::format("'{}s'", limit.count()));
}

}  // namespace redomirror
