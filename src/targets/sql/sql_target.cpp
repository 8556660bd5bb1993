#include "targets/sql/sql_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "apply/row_places.h"
#include "apply/table_set.h"
#include "targets/sql/shared_table.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

const std::string savepoint_name = "rm_attempt";

std::string place_sql() {
  return fmt::format("CASE WHEN {0} LIKE '{1}%' THEN {0} ELSE SUBSTR({0}, 1, {2}) END",
                     quote_name(rowid_helper), range_place_mark, segment_place_size);
}

// A place holds no quote. Oracle takes 1,000 values in a list.
std::string has_place(std::span<const std::string> places) {
  constexpr std::size_t longest_list = 1000;
  std::vector<std::string> lists;
  for (std::size_t at = 0; at < places.size(); at += longest_list) {
    lists.push_back(
        fmt::format("{} IN ('{}')", place_sql(),
                    fmt::join(places.subspan(at, std::min(longest_list, places.size() - at)), "', '")));
  }
  return "(" + join_sql(lists, " OR ") + ")";
}

}  // namespace

SqlTarget::SqlTarget(std::unique_ptr<SqlSession> session, std::string position_name)
    : session_(std::move(session)),
      position_name_(std::move(position_name)),
      own_tables_(*session_, position_name_),
      dependents_(*session_, position_name_) {}

SqlSession& SqlTarget::writer() {
  written_ = true;
  return *session_;
}

TargetSession SqlTarget::live_session() const {
  const std::lock_guard lock(name_mutex_);
  return {session_name_, session_->waits_for_lock()};
}

TargetState SqlTarget::connect() {
  std::string name = session_->connect();
  std::unique_lock lock(name_mutex_);
  session_name_ = std::move(name);
  lock.unlock();
  session_->begin();
  own_tables_.create_missing();
  TargetState state = own_tables_.load();
  session_->commit();
  stored_ = state.applied;
  has_early_tables_ = !state.applied && !state.tables.empty();
  if (has_early_tables_) state.tables.clear();
  return state;
}

// The lock tells of a process that is running, and the record of a mirror that may be paused or down.
void SqlTarget::claim(const Writer& writer) {
  // The session of a process that was just killed takes a moment to end.
  constexpr int most_attempts = 40;
  constexpr std::chrono::milliseconds between_attempts(50);
  own_tables_.refuse_unless_open_to(writer);
  for (int attempt = 1; !session_->try_lock(position_name_); ++attempt) {
    if (attempt == most_attempts) {
      throw TargetError(
          Recovery::retry, description(),
          fmt::format("another process is writing to it under the position name '{}'", position_name_),
          "only one process may apply to a target under one position name: stop the other");
    }
    std::this_thread::sleep_for(between_attempts);
  }
  session_->begin();
  if (has_early_tables_ && !writer.takes_baseline) give_up_early_tables();
  own_tables_.record(writer);
  session_->commit();
}

// Any other start would take them for whole. Their rows may be the operator's by now, so those are not
// dropped.
void SqlTarget::give_up_early_tables() {
  const std::vector<LedgerEntry> entries = early_tables();
  for (const LedgerEntry& entry : entries) {
    const std::string query = dialect().first_rows("SELECT 1 FROM " + entry.spelled + " WHERE 1 = 1", 1);
    if (is_lost(entry, identity(entry.target)) || session_->query(query, {}).rows.empty()) continue;
    rollback();
    throw UsageError(
        description() + ", table " + entry.spelled, "it has rows of a baseline that was not finished",
        fmt::format("set baseline = true again, or drop the tables that {0} lists; if you have filled "
                    "them yourself, delete this mirror's rows from {0}",
                    dialect().own_table("tables")));
  }
  for (const LedgerEntry& entry : entries) {
    drop_listed(entry);
    release_locks();
  }
}

void SqlTarget::check() {
  session_->check_address();
  if (own_tables_.read_position("") != stored_) throw PositionChanged(description());
}

void SqlTarget::release_locks() {
  session_->commit();
  begin();
}

void SqlTarget::begin() {
  session_->begin();
  written_ = false;
}

void SqlTarget::commit(const AppliedPosition& applied) {
  own_tables_.save_position(stored_, applied);
  session_->commit();
  stored_ = applied;
}

std::string SqlTarget::table_key(const TargetName& table) const {
  return dialect().reserves_table(table) ? "" : dialect().canonical(dialect().table_name(table));
}

std::string SqlTarget::column_key(const std::string& column) const {
  const std::string name = dialect().identifier(column);
  return dialect().reserves_column(name) ? "" : dialect().canonical(name);
}

std::optional<std::string> SqlTarget::identity(const TargetName& table) {
  std::vector<TableIdentity> found = session_->identities(&table);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front().identity));
}

std::map<std::string, std::string> SqlTarget::identities() {
  std::map<std::string, std::string> by_key;
  for (TableIdentity& table : session_->identities(nullptr))
    by_key[dialect().canonical(table.table)] = std::move(table.identity);
  return by_key;
}

std::optional<std::string> SqlTarget::mark(const LedgerEntry& entry) {
  writer().mark(entry);
  return identity(entry.target);
}

void SqlTarget::open_table(MirrorTable& table) {
  dependents_.open(table, [&] { open_sql_table(writer(), table); });
}

bool SqlTarget::rename(const TargetName& from, const TargetName& to) {
  bool renamed = false;
  dependents_.rename(from, to, [&] { renamed = writer().rename(from, to); });
  if (renamed) schema_.rename(from, to);
  return renamed;
}

bool SqlTarget::change_structure(const StructureChange& change) {
  if (change.before != nullptr && !change.before->share.empty()) {
    change_sql_table(writer(), change);
    return false;
  }
  if (change.before != nullptr && change.after == nullptr) schema_.forget(*change.before);
  dependents_.change(change, [&] { change_sql_table(writer(), change); });
  if (change.before != nullptr && change.after != nullptr) schema_.rename(*change.before, *change.after);
  return false;
}

// A length of ours must not stop a row, even one that the dictionary does not allow.
void SqlTarget::run(std::span<Batch> batches) {
  try {
    writer().run(batches);
  } catch (const CheckViolation& violation) {
    const auto is_it = [&](const Batch& batch) { return table_name(*batch.table) == violation.table(); };
    const auto batch = std::ranges::find_if(batches, is_it);
    if (batch == batches.end() || !violation.constraint().starts_with(length_check_prefix)) throw;
    rollback();
    schema_.give_way(*batch->table, violation.constraint());
    throw RestartTransaction(violation.where(), "a check of a length was dropped for a longer row");
  }
}

bool SqlTarget::complete_schema(const MirrorTable& table, const ApplyOptions& options) {
  written_ = true;
  return table.share.empty() && schema_.complete(table, options);
}

void SqlTarget::withdraw_schema(const MirrorTable& table, const MirrorTable* after,
                                const ApplyOptions& options) {
  written_ = true;
  if (table.share.empty()) schema_.withdraw(table, after, options);
}

bool SqlTarget::free_name(const TargetName& name) {
  written_ = true;
  return schema_.free_name(name);
}

void SqlTarget::plan_schema(const std::shared_ptr<const SchemaScope>& scope, TakeoverPlan& plan) {
  if (dialect().flavor()) schema_.plan(scope, plan);
}

void SqlTarget::save_entry(const LedgerEntry& entry) {
  written_ = true;
  own_tables_.save(entry);
  dependents_.ledger_changed();
}

void SqlTarget::erase_entry(std::uint32_t object) {
  written_ = true;
  own_tables_.erase(object);
  dependents_.ledger_changed();
}

TargetState SqlTarget::peek() {
  session_->connect();
  if (!own_tables_.is_current()) return {};
  return {.applied = own_tables_.read_position(""), .tables = own_tables_.read_ledger()};
}

std::string SqlTarget::other_writer() {
  session_->connect();
  return own_tables_.other_writer();
}

void SqlTarget::drop_listed(const LedgerEntry& entry) {
  const std::optional<std::string> found = entry.is_held() ? identity(entry.target) : std::nullopt;
  // A promotion takes our marks off, but an early table without one is somebody else's.
  if ((found == unmarked_identity && !entry.is_early()) || !is_lost(entry, found)) {
    auto definition = std::make_shared<TableDef>();
    definition->object = entry.object;
    MirrorTable table(definition, std::make_shared<ValueContext>(), {});
    static_cast<TargetName&>(table) = entry.target;
    const SchemaChange dropping{.object = entry.object, .before = definition};
    change_structure({.source = &dropping, .before = &table});
  }
  erase_entry(entry.object);
}

// Each table in a transaction of its own, as a database can lock only so many at once.
void SqlTarget::drop_copy() {
  const TargetState state = connect();
  claim({Writer::Kind::load});
  for (const LedgerEntry& entry : state.tables) {
    begin();
    drop_listed(entry);
    session_->commit();
  }
  begin();
  dependents_.forget_constraints(state.tables);  // A promotion made them, and the next one is to do so again.
  own_tables_.erase_position();
  session_->commit();
}

void SqlTarget::record_exception(const ApplyException& exception) {
  written_ = true;
  own_tables_.record(exception);
}

std::vector<RecordedException> SqlTarget::newest_exceptions(std::size_t count) {
  session_->connect();
  return own_tables_.newest_exceptions(count);
}

// A real savepoint makes SQLite copy every page that it touches. At the start, rolling back does as well.
void SqlTarget::savepoint() {
  savepoint_is_at_begin_ = !written_;
  if (!savepoint_is_at_begin_) session_->execute("SAVEPOINT " + savepoint_name);
}

void SqlTarget::undo_to_savepoint() {
  if (savepoint_is_at_begin_) {
    rollback();
    begin();
    return;
  }
  session_->execute("ROLLBACK TO SAVEPOINT " + savepoint_name);
  release_savepoint();
}

void SqlTarget::release_savepoint() {
  if (!savepoint_is_at_begin_) session_->release_savepoint(savepoint_name);
}

// Another mirror may have made it on a shared table since we opened that, or be making it now.
std::optional<std::string> SqlTarget::missing_index(MirrorTable& table, Lookup lookup) {
  if (!table.share.empty() && missing_sql_index(dialect(), table, lookup)) {
    writer().lock_shared_definitions();
    if (auto existing = session_->inspect(table)) sql_cache(table).existing = std::move(*existing);
  }
  return missing_sql_index(dialect(), table, lookup);
}

void SqlTarget::create_index(MirrorTable& table, const std::string& statement) {
  writer().define(statement);
  if (auto existing = session_->inspect(table)) sql_cache(table).existing = std::move(*existing);
}

void SqlTarget::create_parking(MirrorTable& table) {
  SqlTableCache& cache = sql_cache(table);
  if (!std::exchange(cache.has_parking, session_->keeps_temporary_tables()))
    writer().define_all(dialect().create_parking(table, cache.all_columns));
}

bool SqlTarget::drop_unenforced_keys(MirrorTable& table) {
  return !table.source->unenforced_keys.empty() && !table.has_scope() &&
         drop_unenforced_sql_keys(writer(), table);
}

std::vector<RowStore::TextRow> SqlTarget::find(const Batch& probe, std::size_t limit) {
  std::vector<std::string> previews;
  previews.reserve(probe.table->source->columns.size());
  for (std::size_t column = 0; column < probe.table->source->columns.size(); ++column) {
    previews.push_back(dialect().preview(*probe.table, static_cast<std::uint16_t>(column)));
  }
  return session_->select(probe, join_sql(previews), limit);
}

bool SqlTarget::read_lob(const Batch& probe, std::uint16_t column,
                         const std::function<void(Bytes)>& take_piece) {
  return session_->read_lob(probe, column, take_piece);
}

bool SqlTarget::any_row(const MirrorTable& table, const std::string& condition) {
  const std::string query = fmt::format("SELECT 1 FROM {} WHERE {}", dialect().table_name(table), condition);
  return !session_->query(dialect().first_rows(query, 1), {}).rows.empty();
}

bool SqlTarget::has_rows(MirrorTable& table) {
  if (table.share.empty())
    return (table.on_target.cache || session_->inspect(table)) && any_row(table, "1 = 1");
  const std::optional<ExistingTable> existing = session_->inspect(table);
  if (!existing || !has_share_column(dialect(), table, *existing)) return false;
  const bool has_past =
      table.end_column && existing->column(dialect().column_identifier(table, *table.end_column)) != nullptr;
  return any_row(table, has_past ? dialect().in_scope(table, "1 = 1") : dialect().in_share(table));
}

bool SqlTarget::clear_departed_columns(MirrorTable& table, std::size_t count) {
  return clear_departed_sql_columns(writer(), table, count);
}

bool SqlTarget::has_rows_without_rowid(MirrorTable& table) {
  return any_row(table, dialect().in_scope(table, dialect().without_rowid(table)));
}

void SqlTarget::erase_where(MirrorTable& table, const std::string& condition) {
  writer().execute(fmt::format("DELETE FROM {} WHERE {}", dialect().table_name(table),
                               dialect().in_scope(table, condition)));
}

void SqlTarget::end_where(MirrorTable& table, const std::string& condition, RowImage values) {
  assign_where(
      writer(), table, values,
      {.action = RowAction::update, .ends_row = true, .condition = dialect().in_scope(table, condition)});
}

// For a statement on the table that holds the rowids.
std::string SqlTarget::among_rowids(const MirrorTable& table, const std::string& condition) const {
  if (!table.has_scope()) return condition;
  return condition + " AND " + dialect().rowids_where(table, dialect().in_scope(table, "1 = 1"));
}

std::vector<std::string> SqlTarget::places(MirrorTable& table) {
  const std::string is_set = quote_name(rowid_helper) + " IS NOT NULL";
  std::vector<std::string> found;
  const std::string query = fmt::format("SELECT DISTINCT {} FROM {} WHERE {}", place_sql(),
                                        dialect().rowid_table(table), among_rowids(table, is_set));
  for (const TextRow& row : session_->query(query, {}).rows) found.push_back(row[0].value_or(""));
  if (any_row(table, dialect().in_scope(table, "NOT (" + dialect().where_rowid(table, is_set) + ")")))
    found.emplace_back();
  return found;
}

std::string SqlTarget::in_places(const MirrorTable& table, std::span<const std::string> places) const {
  return dialect().where_rowid(table, has_place(places));
}

void SqlTarget::replace_places(MirrorTable& table, std::span<const std::string> places,
                               const std::string& place) {
  writer().execute(fmt::format("UPDATE {} SET {} = '{}' WHERE {}", dialect().rowid_table(table),
                               quote_name(rowid_helper), place, among_rowids(table, has_place(places))));
}

}  // namespace redomirror
