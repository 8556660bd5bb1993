// What a SQL database brings besides its dialect: a connection, its catalog, and its way to run a batch.
// Every failure is thrown as one of apply/errors.h.
#pragma once

#include <cstdint>

#include "apply/target.h"
#include "targets/sql/dialect.h"

namespace redomirror {

// Of PostgreSQL and of Oracle.
inline constexpr std::size_t most_index_columns = 32;

// Names here are the target's, unquoted.
struct ExistingColumn {
  std::string name;
  std::string type;
  bool generated = false;        // The target computes it from other columns.
  bool always_identity = false;  // No UPDATE may assign it.
  bool not_null = false;         // Known on PostgreSQL only.
};

struct ExistingIndex {
  std::string name;
  bool unique = false;
  bool primary = false;
  bool is_constraint = false;
  std::vector<std::string> columns{};  // None if it is partial or has an expression.
  bool of_digests = false;             // It serves only lookups by all of its columns, which are in no order.
};

struct ExistingTable {
  std::vector<ExistingColumn> columns;  // Without the rowid helper.
  std::vector<ExistingIndex> indexes;   // With any on the rowid helper.
  bool has_rowids = false;
  bool enforces_foreign_keys = false;  // To or from it, for our session.
  bool refuses_truncate = false;
  std::string side_effect;  // A trigger or cascade that our changes would set off.
  bool side_effect_fires_on_replicas = false;
  std::string fingerprint;  // On PostgreSQL: it changes with the columns, indexes, triggers and rules.

  const ExistingColumn* column(const std::string& name) const;
  // Those that can be assigned, ready for use in SQL.
  std::string column_list() const;
};

// Sessions derive their table caches from this.
struct SqlTableCache : TargetTableCache {
  ExistingTable existing;
  std::string all_columns;
  bool has_parking = false;
};

// Something that a table has beyond its columns' types. Our table of parts stores the kinds.
struct CatalogKey {
  static constexpr const char* column = "column";
  static constexpr const char* not_null = "not null";
  static constexpr const char* column_default = "default";  // Or an identity.
  static constexpr const char* comment = "comment";         // The table's own has no name.
  static constexpr const char* constraint = "constraint";   // A check or a foreign key.
  static constexpr const char* deferrable = "deferrable";   // A key that is.
  static constexpr const char* index = "index";
  static constexpr const char* trigger = "trigger";

  std::string kind;
  std::string name;

  auto operator<=>(const CatalogKey&) const = default;
};

// With how the database shows each, without the table's name.
using SchemaCatalog = std::map<CatalogKey, std::string>;

// Additions to the definition of a table of SQLite's.
struct TableClauses {
  std::map<std::string, std::string> of_columns;
  Statements columns;
  Statements constraints;

  bool operator==(const TableClauses&) const = default;
};

// A row broke a CHECK of the target.
class CheckViolation : public TargetError {
 public:
  CheckViolation(std::string where, std::string problem, std::string table, std::string constraint)
      : TargetError(
            Recovery::stop, std::move(where), std::move(problem),
            "the source allows this row, and the target does not: drop or widen that constraint there, "
            "or add the missing partition, and run `redomirror resume`"),
        table_(std::move(table)),
        constraint_(std::move(constraint)) {}
  const std::string& table() const { return table_; }  // As Dialect::table_name() writes it.
  const std::string& constraint() const { return constraint_; }

 private:
  std::string table_;
  std::string constraint_;
};

// Where identities are marks of ours, that of a table without one, as after a promotion.
inline constexpr const char* unmarked_identity = "unmarked";

struct TableIdentity {
  std::string table;  // As Dialect::table_name() writes it.
  std::string identity;
};

struct SqlResult {
  std::vector<RowStore::TextRow> rows;
  std::uint64_t affected_rows = 0;
};

class DependentCatalog;

class SqlSession {
 public:
  virtual ~SqlSession() = default;

  virtual const Dialect& dialect() const = 0;
  virtual std::string description() const = 0;
  // Drops any earlier connection. Returns the database's name for the session.
  virtual std::string connect() = 0;
  virtual void interrupt() = 0;
  // Any thread may call it. Only a database that has no server to ask tells of it here.
  virtual bool waits_for_lock() const { return false; }

  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void rollback() noexcept = 0;
  virtual void release_savepoint(const std::string& name) { execute("RELEASE SAVEPOINT " + name); }

  // For a lane, and not connected yet. Null if the database takes only one writer at a time.
  virtual std::unique_ptr<SqlSession> another() const { return nullptr; }
  virtual bool limits_lock_waits() const { return false; }
  virtual void check_deferred() {}  // Checks the constraints that the commit would.
  // Until the transaction ends, keeps other mirrors from making what we share with them.
  virtual void lock_shared_definitions() {}

  virtual bool keeps_temporary_tables() const { return true; }  // Beyond the end of a transaction.
  virtual std::size_t most_tables_a_transaction() const { return SIZE_MAX; }
  virtual bool can_undo_ddl() const { return true; }

  virtual void execute(const std::string& statements) = 0;
  // Parameters are text, marked by Dialect::text_marker().
  virtual SqlResult query(const std::string& text, const std::vector<std::string>& parameters) = 0;
  // DDL. A database whose DDL commits must not run it inside our transaction.
  virtual void define(const std::string& statement);
  virtual bool has_index(const std::string& /*name*/) { return false; }

  // Keeps other sessions from taking the same lock until this one ends. True where there are no such locks.
  virtual bool try_lock(const std::string& /*name*/) { return true; }
  // Throws TargetError if the URL would now lead to another database than the connection does.
  virtual void check_address() {}

  virtual std::size_t own_columns(std::string_view table) = 0;  // How many; 0 if there is no such table.
  bool has_own_table(std::string_view name) { return own_columns(name) > 0; }
  // Makes the schema of a table, or that of our own tables, if the database has such things.
  virtual void create_schema(const TargetName* /*table*/) {}
  // As RowStore::identities(), or of one table alone.
  virtual std::vector<TableIdentity> identities(const TargetName* only) = 0;
  virtual void mark(const LedgerEntry& /*entry*/) {}
  virtual void unmark(const LedgerEntry& /*entry*/) {}
  virtual bool rename(const TargetName& from, const TargetName& to) {
    create_schema(&to);
    define_all(dialect().rename_table(from, to));
    return true;
  }
  virtual std::optional<ExistingTable> inspect(const MirrorTable& table) = 0;
  virtual std::vector<Helper> helpers() = 0;
  // Null where views and grants come from the source, as on Oracle.
  virtual DependentCatalog* dependent_catalog() { return nullptr; }

  // These three are for a dialect with a flavor.
  virtual SchemaCatalog schema_catalog(const TargetName& /*table*/) { return {}; }
  virtual bool takes_clauses(const TargetName& /*table*/) { return false; }
  virtual void add_clauses(const TargetName& /*table*/, const TableClauses& /*clauses*/) {}

  // Gets ready to write to a table.
  virtual std::unique_ptr<SqlTableCache> adopt(const MirrorTable& table, const ExistingTable& existing) = 0;
  // Drops what the session keeps in the database for a table, since that may be out of date.
  virtual void release(const MirrorTable& table) = 0;
  // `value` is an expression for each row's new value. Oracle converts the rows by its own rules instead.
  virtual void change_column_type(const MirrorTable& table, std::uint16_t column, const std::string& type,
                                  const std::string& value) = 0;
  virtual void add_key(const MirrorTable& table, const KeyDef& key) { define(dialect().add_key(table, key)); }
  // Before they are added, or the table is created with them. Throws UnappliableChange if they are too many.
  virtual void make_room_for_columns(const MirrorTable& /*table*/, std::size_t /*count*/) {}
  virtual void drop_constraint(const MirrorTable& table, const ExistingIndex& index) = 0;

  virtual void run(std::span<Batch> batches) = 0;
  virtual QueryPlan explain(const Batch& batch) = 0;
  virtual std::vector<RowStore::TextRow> select(const Batch& probe, const std::string& expressions,
                                                std::size_t limit) = 0;
  virtual bool read_lob(const Batch& probe, std::uint16_t column,
                        const std::function<void(Bytes)>& take_piece) = 0;

  // In the text, @ stands for that table of ours and ? for a parameter.
  SqlResult query_own(std::string_view table, std::string_view text,
                      const std::vector<std::string>& parameters);
  void define_all(const Statements& statements) {
    for (const std::string& statement : statements) define(statement);
  }
};

}  // namespace redomirror
