// A system that we mirror into. Apply plans; a target executes. One thread calls it.
//
// Failures are thrown as the errors of apply/errors.h. After one, the next call is undo_to_savepoint(),
// rollback() or connect().
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apply/batch.h"
#include "apply/errors.h"
#include "apply/ledger.h"
#include "apply/mirror_table.h"
#include "apply/structure_change.h"

namespace redomirror {

// Becomes durable together with the rows and the ledger, or none of them does.
struct AppliedPosition {
  CommitPosition position;
  WallTime commit_time{};
  // The source that the position belongs to.
  std::string database_name;
  std::string container_name;
  std::uint32_t dbid = 0;
  std::uint32_t resetlogs_id = 0;
  Scn last_ddl_scn = 0;   // A dictionary from before this no longer describes the tables.
  bool promoted = false;  // The target has taken over, and refuses the old source.
  Origin origin = Origin::empty;
  Scn start_scn = 0;  // Unless it began empty.
  // The ledger has yet to list the tables, and those that the target has count as whole.
  bool vouches_for_tables = false;
  std::uint64_t commits = 0;  // Tells two states at one position apart, as between the parts of a load.

  bool operator==(const AppliedPosition&) const = default;
};

struct TargetSession {
  std::string name;             // The target's name for our connection, to ask about its waits.
  bool waits_for_lock = false;  // Told by a target that cannot be asked.
};

struct TargetState {
  std::optional<AppliedPosition> applied;  // Nothing before the first commit.
  std::vector<LedgerEntry> tables;
  bool is_format_1 = false;   // The next commit must store all of `tables`.
  bool ddl_in_doubt = false;  // A DDL that follows the position may have taken effect.
};

// Something that was done other than the source did it, on the operator's orders.
struct ApplyException {
  CommitPosition position;
  Xid xid;
  std::string table{};
  std::string problem{};
  std::string action{};  // "skipped", "overwritten" or "replaced".
  std::string row_key{};
  std::string source_values{};
  std::string target_values{};
};

// Something that we added to a mirrored table in order to find its rows.
struct Helper {
  std::string table;
  std::string description;
  std::string removal;  // SQL.
};

class LaneStore;

enum class Holders : std::uint8_t {
  mirrors,
  all,  // Also replays, loads and restores, which give up a table to whoever empties it.
};

// What a target adds if it holds tables whose rows can be looked up, as a log of changes does not.
// A `probe` is a batch of one row, of which only the lookup counts. Of a table with a scope, only the rows
// within that count, but to has_rows() the past rows of a table that is not shared do as well.
class RowStore {
 public:
  using TextRow = std::vector<std::optional<std::string>>;

  virtual ~RowStore() = default;

  virtual LaneStore& lane_store() = 0;

  // One at a time, inside a transaction. Both of the latter end it.
  virtual void savepoint() = 0;
  virtual void undo_to_savepoint() = 0;
  virtual void release_savepoint() = 0;

  // The statement that makes `lookup` use an index; nothing if it does already.
  virtual std::optional<std::string> missing_index(MirrorTable& table, Lookup lookup) = 0;
  virtual void create_index(MirrorTable& table, const std::string& statement) = 0;
  virtual void create_parking(MirrorTable& table) = 0;  // Unless it exists.
  // Drops the unique indexes that stand for keys which the source does not enforce. False if there are none.
  virtual bool drop_unenforced_keys(MirrorTable& table) = 0;
  virtual QueryPlan explain(const Batch& batch) = 0;

  // Up to `limit` matching rows, as text for people; long values are cut short.
  virtual std::vector<TextRow> find(const Batch& probe, std::size_t limit) = 0;
  // The matching row's LOB, as UTF-8 or bytes. False if it is NULL.
  virtual bool read_lob(const Batch& probe, std::uint16_t column,
                        const std::function<void(Bytes)>& take_piece) = 0;
  virtual bool has_rows(MirrorTable& table) = 0;
  // Sets to NULL the `count` columns that the table has beyond its definition. False, with nothing done, if
  // it has more, so that they cannot be told from the user's own, or if one is in a key.
  virtual bool clear_departed_columns(MirrorTable& table, std::size_t count) = 0;
  virtual void erase_where(MirrorTable& table, const std::string& condition) = 0;  // In the target's own SQL.
  // Makes past rows of them, by assigning `values`.
  virtual void end_where(MirrorTable& table, const std::string& condition, RowImage values) = 0;

  // These are for tables that keep rowids.
  virtual bool has_rows_without_rowid(MirrorTable& table) = 0;
  // The places of apply/row_places.h that hold rows. An empty one stands for rows that have none.
  virtual std::vector<std::string> places(MirrorTable& table) = 0;
  virtual std::size_t longest_place() const = 0;
  virtual std::string in_places(const MirrorTable& table, std::span<const std::string> places) const = 0;
  // The rows of `places` get `place` instead of their rowids.
  virtual void replace_places(MirrorTable& table, std::span<const std::string> places,
                              const std::string& place) = 0;

  // What tells the table of that name from an earlier or later one. Nothing if there is none, and empty if
  // something else has the name, such as an index.
  virtual std::optional<std::string> identity(const TargetName& table) = 0;
  // Of at least all tables in the ledger, by Target::table_key().
  virtual std::map<std::string, std::string> identities() = 0;
  // The identity of the entry's table, which gets one now if the database gives none by itself.
  virtual std::optional<std::string> mark(const LedgerEntry& entry) = 0;
  // Another position name whose ledger holds that table, and not just another share of it. Empty if none
  // does.
  virtual std::string other_holder(const TargetName& table, const std::string& share, Holders among) = 0;
  virtual bool rename(const TargetName& from, const TargetName& to) = 0;  // False if it cannot.

  // Just before a commit: puts back the views, grants and indexes that DDL took away. Returns set_aside(), or
  // nothing if that cannot have changed.
  virtual std::optional<std::vector<SetAside>> settle_dependents(const LedgerEntries& ledger) = 0;
  virtual std::vector<SetAside> set_aside() = 0;

  // A table's lengths, defaults, comments and indexes, where the target gets those from us.
  // Takes one step towards what `table` should have, in a transaction of its own. False if none is left.
  virtual bool complete_schema(const MirrorTable& table, const ApplyOptions& options) = 0;
  // Before a DDL, drops those that would not fit `after`. Without one, as before a load, it drops them all.
  virtual void withdraw_schema(const MirrorTable& table, const MirrorTable* after,
                               const ApplyOptions& options) = 0;
  virtual bool free_name(const TargetName& name) = 0;  // Drops such an index. False if none has that name.

  virtual std::vector<Helper> helpers() = 0;
  // The target's own SQL: a helper's removal, or the operator's replacement for a DDL.
  virtual void execute(const std::string& statements) = 0;
};

class Target {
 public:
  virtual ~Target() = default;

  virtual std::string description() const = 0;  // For messages; never holds a secret.
  // Null for a log of changes. That gets every change unmerged, in the source's order, with no lookup.
  virtual RowStore* row_store() = 0;

  virtual std::string table_name(const TargetName& table) const = 0;  // As the target writes it.
  // The same for two names that the target cannot tell apart, and empty for one that it keeps for itself.
  virtual std::string table_key(const TargetName& table) const = 0;
  virtual std::string column_key(const std::string& column) const { return column; }

  // Before any table is opened.
  virtual void set_source(const DatabaseInfo& /*database*/) {}
  virtual void set_options(const ApplyOptions& /*options*/) {}

  // Connects, or does so again. It waits for the outcome of a commit that an earlier connection began.
  virtual TargetState connect() = 0;
  // After connect(), for as long as that connection lasts. Throws if this writer may not write here.
  virtual void claim(const Writer& /*writer*/) {}
  // Outside a transaction. Throws TargetError unless it answers, and still stands where we left it.
  virtual void check() {}
  // Any thread may call it, to make every call fail soon, until the next connect().
  virtual void interrupt() = 0;
  // Any thread may call it, also while connect() waits.
  virtual TargetSession live_session() const { return {}; }

  // How many tables a transaction should change at most, for the target's locks to last. After connect().
  virtual std::size_t most_tables_a_transaction() const { return SIZE_MAX; }

  virtual void begin() = 0;
  // Fails if someone else has moved the position since connect() or our last commit.
  virtual void commit(const AppliedPosition& applied) = 0;
  virtual void rollback() noexcept = 0;  // Harmless outside a transaction.

  // It is an Oracle. Its DDL commits by itself.
  virtual bool runs_source_ddl() const { return false; }
  // For such a target: creates an index, a view or the like of `owner`, which the
  // source had before the mirror began. With `perhaps_again`, it may be there from an attempt that was cut
  // off. A CREATE TABLE is only noted, for open_table() to use before the next commit.
  virtual void copy_object(const std::string& /*owner*/, const std::string& /*statement*/,
                           const ApplyOptions& /*options*/, bool /*perhaps_again*/) {}

  // The rest is called inside a transaction.

  // This transaction is a load, which a target whose DDL commits may commit in parts.
  virtual void allow_early_commits() {}
  // So far it has only written tables that the ledger does not call whole. They may commit without a
  // position, and the transaction goes on.
  virtual void release_locks() {}
  // Creates what is missing and fills in `table.on_target`. Refuses a table whose triggers or cascades
  // would repeat what the redo holds. Called again after a DDL, a rollback or a new connection.
  virtual void open_table(MirrorTable& table) = 0;
  // In order. The caller checks the row counts. A target that stores no rows counts each as it goes, so that
  // the counts show which one it refused.
  virtual void run(std::span<Batch> batches) = 0;
  // DDL comes for other objects than tables too, and for sequences often.
  virtual bool follows(const SchemaChange& change) const = 0;
  // Neither table need be open. Returns true if it ran the source's own statement, which then had its
  // effect on rows too. Otherwise, of those effects, only TRUNCATE is the target's job.
  virtual bool change_structure(const StructureChange& change) = 0;

  virtual void save_entry(const LedgerEntry& entry) = 0;
  virtual void erase_entry(std::uint32_t object) = 0;
  virtual void record_exception(const ApplyException& exception) = 0;
};

}  // namespace redomirror
