#include "targets/sqlite/sqlite_session.h"

#include <sqlite3.h>

#include <atomic>

#include "targets/sql/sql_target.h"
#include "targets/sql/table_structure.h"
#include "targets/sql/target_scan.h"
#include "targets/sqlite/sqlite_catalog.h"
#include "targets/sqlite/sqlite_dependents.h"
#include "targets/sqlite/sqlite_dialect.h"
#include "targets/sqlite/sqlite_table.h"

namespace redomirror {
namespace {

constexpr std::chrono::seconds sqlite_lock_wait{10};
// A shorter wait is no news, and a wait counts for a moment longer, which bridges the gap between two tries.
constexpr std::chrono::milliseconds notable_lock_wait{200};
constexpr std::chrono::milliseconds lock_wait_counts_for{600};

// WAL lets people read while we write. Random keys dirty many pages, hence the large cache, and a log
// that takes several groups: a checkpoint after each would write every page twice.
constexpr const char* sqlite_settings =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = OFF; PRAGMA cache_size = "
    "-49152; "
    "PRAGMA wal_autocheckpoint = 50000; PRAGMA journal_size_limit = 268435456";

class SqliteSession final : public SqlSession {
 public:
  explicit SqliteSession(Path path) : path_(std::move(path)) {}

  const Dialect& dialect() const override { return dialect_; }
  std::string description() const override { return "sqlite:" + path_.string(); }

  std::string connect() override {
    rollback();
    interrupted_ = false;
    if (database_) database_->unlock();  // Prepared statements may keep it open for a while.
    translating([&] {
      database_ = std::make_shared<SqliteDatabase>(path_.string());
      database_->wait_for_locks(sqlite_lock_wait, &interrupted_, [this](std::chrono::milliseconds waited) {
        if (waited >= notable_lock_wait) waiting_until_ = real_clock().steady() + lock_wait_counts_for;
      });
      database_->execute(sqlite_settings);
      database_->disable_lasting_triggers();
    });
    return {};
  }

  void interrupt() override { interrupted_ = true; }
  bool waits_for_lock() const override { return real_clock().steady() < waiting_until_.load(); }
  void begin() override { execute("BEGIN IMMEDIATE"); }
  void commit() override { execute("COMMIT"); }

  void rollback() noexcept override {
    if (database_ && database_->in_transaction())
      sqlite3_exec(database_->handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

  void execute(const std::string& statements) override {
    translating([&] { database_->execute(statements); });
  }

  SqlResult query(const std::string& text, const std::vector<std::string>& parameters) override {
    return translating([&] {
      return SqlResult{database_->query(text, parameters), database_->changed_rows()};
    });
  }

  bool has_index(const std::string& name) override {
    return !query("SELECT 1 FROM pragma_index_info(?)", {name}).rows.empty();
  }

  bool try_lock(const std::string& name) override {
    return translating([&] { return database_->try_lock(name); });
  }

  void check_address() override {
    if (database_->has_moved())
      throw TargetError(Recovery::reconnect, description(), "the file was removed or replaced",
                        "none is needed");
  }

  std::size_t own_columns(std::string_view table) override {
    return query("SELECT name FROM pragma_table_info(?)",
                 {std::string(SqliteDialect::own_prefix).append(table)})
        .rows.size();
  }

  std::vector<TableIdentity> identities(const TargetName* only) override {
    return translating([&] { return sqlite_identities(*database_, only); });
  }

  void mark(const LedgerEntry& entry) override {
    translating([&] { mark_sqlite_table(*database_, entry); });
  }

  void unmark(const LedgerEntry& entry) override {
    translating([&] { unmark_sqlite_table(*database_, entry.target); });
  }

  bool rename(const TargetName& from, const TargetName& to) override {
    const auto anchored = query("SELECT name FROM pragma_index_info(?)",
                                {std::string(SqliteDialect::anchor_prefix) + SqliteDialect::plain_name(from)})
                              .rows;
    define_all(dialect_.rename_table(from, to));
    if (!anchored.empty())
      define_all(dialect_.rename_side_table(from, to, quote_name(anchored[0][0].value_or(""))));
    return true;
  }

  std::optional<ExistingTable> inspect(const MirrorTable& table) override {
    return translating([&] { return inspect_sqlite_table(*database_, table); });
  }

  std::vector<Helper> helpers() override {
    return translating([&] { return list_sqlite_helpers(*database_); });
  }

  DependentCatalog* dependent_catalog() override { return dependents_.get(); }

  SchemaCatalog schema_catalog(const TargetName& table) override {
    return translating([&] { return read_sqlite_schema(*database_, SqliteDialect::plain_name(table)); });
  }

  bool takes_clauses(const TargetName& table) override {
    return translating([&] { return is_plain_sqlite_table(*database_, SqliteDialect::plain_name(table)); });
  }

  void add_clauses(const TargetName& table, const TableClauses& clauses) override {
    translating(
        [&] { redefine_sqlite_table(*database_, SqliteDialect::plain_name(table), {.added = clauses}); });
  }

  std::unique_ptr<SqlTableCache> adopt(const MirrorTable& table, const ExistingTable& existing) override {
    if (existing.has_rowids) {
      // SQLite cannot drop a temporary trigger whose table another connection has dropped.
      if (!query("SELECT 1 FROM sqlite_temp_schema WHERE type = 'trigger' AND tbl_name = ?",
                 {SqliteDialect::plain_name(table)})
               .rows.empty())
        throw TargetError(Recovery::reconnect, description(), "a table was dropped there", "none is needed");
      define_all(dialect_.side_triggers(table, true));
    }
    return std::make_unique<SqliteTable>(database_, dialect_, table, existing);
  }

  void release(const MirrorTable& table) override {
    define_all(SqliteDialect::drop_side_triggers(SqliteDialect::plain_name(table), true));
    define("DROP TABLE IF EXISTS temp." + dialect_.parking_table(table));
  }

  // A column without a type holds anything, so narrowing needs no copy.
  void change_column_type(const MirrorTable& table, std::uint16_t column, const std::string& type,
                          const std::string& value) override {
    const std::string name = dialect_.column_name(table, column);
    if (value != name && value != "NULL")
      execute("UPDATE " + dialect_.table_name(table) + " SET " + name + " = " + value + " WHERE " + name +
              " IS NOT NULL");
    const std::optional<ExistingTable> existing = inspect(table);
    const ExistingColumn* present = existing ? existing->column(table.target_column(column)) : nullptr;
    if (present == nullptr || present->type.empty() || present->type == type) return;
    redefine(table, {.column = present->name, .type = type == "INTEGER" ? "" : type});
  }

  void drop_constraint(const MirrorTable& table, const ExistingIndex& index) override {
    redefine(table, {.drops_primary_key = index.primary});
  }

  void run(std::span<Batch> batches) override {
    for (Batch& batch : batches) {
      const SteadyTime began = real_clock().steady();
      translating([&] { table_of(batch).run(batch); });
      batch.time = real_clock().steady() - began;
    }
  }

  QueryPlan explain(const Batch& batch) override {
    return translating([&] { return table_of(batch).explain(batch); });
  }

  std::vector<RowStore::TextRow> select(const Batch& probe, const std::string& expressions,
                                        std::size_t limit) override {
    return translating([&] { return table_of(probe).select(probe, expressions, limit); });
  }

  bool read_lob(const Batch& probe, std::uint16_t column,
                const std::function<void(Bytes)>& take_piece) override {
    return translating([&] { return table_of(probe).read_lob(probe, column, take_piece); });
  }

 private:
  static SqliteTable& table_of(const Batch& batch) {
    return static_cast<SqliteTable&>(sql_cache(*batch.table));
  }

  void redefine(const MirrorTable& table, const SqliteRedefinition& change) {
    translating([&] { redefine_sqlite_table(*database_, SqliteDialect::plain_name(table), change); });
  }

  template <class Call>
  std::invoke_result_t<Call> translating(const Call& call) const {
    try {
      if (interrupted_) throw SqliteError(SQLITE_INTERRUPT, "interrupted");
      return call();
    } catch (const SqliteError& error) {
      rethrow(error);
    }
  }

  // Such a temporary trigger makes every ALTER TABLE fail, and only ends with our connection.
  bool has_trigger_of_dropped_table() const {
    try {
      return database_ &&
             !database_
                  ->query(
                      "SELECT 1 FROM sqlite_temp_schema WHERE type = 'trigger' AND tbl_name NOT IN "
                      "(SELECT name FROM main.sqlite_schema)")
                  .empty();
    } catch (const SqliteError&) {
      return false;
    }
  }

  // The errors that we retry include all of those after which SQLite may have rolled back by itself.
  [[noreturn]] void rethrow(const SqliteError& error) const {
    if (error.is_duplicate_key())
      throw DuplicateKey(description(), error.what(), "remove the row that is in the way");
    const auto failure = [&](Recovery recovery, const char* remedy) {
      return TargetError(recovery, description(), error.what(), remedy);
    };
    if (error.primary_code() == SQLITE_ERROR && has_trigger_of_dropped_table())
      throw failure(Recovery::reconnect, "none is needed");
    if (error.primary_code() == SQLITE_ERROR &&
        std::string_view(error.what()).starts_with(sqlite_schema_fault))
      throw DependentInTheWay(description(), error.what());
    switch (error.primary_code()) {
      case SQLITE_BUSY:
      case SQLITE_LOCKED:
        throw failure(Recovery::retry, "another program is writing to the file: end its transaction");
      case SQLITE_FULL:
        throw failure(Recovery::retry, "free space on the file's disk, and on that of $TMPDIR");
      case SQLITE_IOERR:
      case SQLITE_NOMEM:
      case SQLITE_INTERRUPT: throw failure(Recovery::retry, "check the machine's disk and memory");
      case SQLITE_TOOBIG:
        throw UnappliableChange(
            "",
            "the row is beyond SQLite's limit of " + std::to_string(database_->largest_value_bytes()) +
                " bytes",
            "exclude its largest column, or mirror this table into a target that can hold it");
      case SQLITE_CANTOPEN:
      case SQLITE_READONLY:
        throw failure(Recovery::stop,
                      "check that the folder exists, and that we may write to it and to the file");
      case SQLITE_NOTADB:
      case SQLITE_CORRUPT:
        throw failure(Recovery::stop, "name a sound SQLite database, or a file that does not exist yet");
      default:
        throw failure(Recovery::stop, "compare the table's definition on the target with the source's");
    }
  }

  Path path_;
  SqliteDialect dialect_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<SteadyTime> waiting_until_{SteadyTime()};
  std::shared_ptr<SqliteDatabase> database_;
  std::unique_ptr<DependentCatalog> dependents_ =
      make_sqlite_dependents(*this, [this](const auto& call) { translating([&] { call(*database_); }); });
};

}  // namespace

std::unique_ptr<SqlSession> make_sqlite_session(Path path) {
  return std::make_unique<SqliteSession>(std::move(path));
}

// A full path, so that SQLite takes no name for ":memory:" or for a URI.
Path sqlite_file_of(const std::string& url, const TargetOptions& options) {
  const std::string file = url.substr(url.find(':') + 1);
  if (file.empty()) throw UsageError("target", "the URL names no file", "write sqlite:PATH");
  return std::filesystem::absolute(options.base_directory / file);
}

TargetKind sqlite_kind() {
  return {"sqlite:PATH", [](std::string_view url) { return url.starts_with("sqlite:"); },
          [](const std::string& url, const TargetOptions& options) -> std::unique_ptr<Target> {
            return std::make_unique<SqlTarget>(make_sqlite_session(sqlite_file_of(url, options)),
                                               options.position_name);
          },
          verify::make_sqlite_scan};
}

}  // namespace redomirror
