#include "mirror/early_load.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "apply/rules/rule_checks.h"
#include "base/log.h"
#include "targets/sql/sql_target.h"

namespace redomirror::mirror {
namespace {

using snapshots::Manifest;
using snapshots::Part;
using snapshots::SnapshotTable;

constexpr std::size_t early_tables_a_transaction = 50;
constexpr Duration between_looks_at_loaders = std::chrono::milliseconds(100);

SqlTarget& sql_target_of(const TableSet& tables) { return dynamic_cast<SqlTarget&>(tables.target()); }

// A table that is shared, or keeps past rows, cannot simply be emptied. One that lacks its logging has to
// wait.
bool may_load_early(const SnapshotTable& table, const TableDef& shaped) {
  const bool has_scope = shaped.shape && (!shaped.shape->share.empty() || shaped.shape->end_column);
  return !table.parts.empty() && !is_left_out(shaped) && !has_scope && !lacks_logging(shaped);
}

// Whether loading the manifest's parts would have given this very entry.
bool fits_plan(const LedgerEntry& entry, const SnapshotTable& table, const Manifest& manifest,
               const TableSet& tables) {
  const TableDef& definition = *table.definition;
  const TablePtr shaped = tables.shaped(table.definition);
  RowidSet of_parts;
  for (const Part& part : table.parts) {
    if (part.scn == manifest.scn && entry.loaded.contains(part.range.first.value_or(RowId())))
      of_parts.add(part.range.first, part.range.end);
  }
  return may_load_early(table, *shaped) && entry.snapshot == manifest.name &&
         entry.loaded_at == CommitPosition::through(manifest.scn) && entry.loaded == of_parts &&
         entry.digest == digest_of(*shaped) && entry.qualified_name() == definition.qualified_name() &&
         TargetName{entry.target.owner, entry.wanted_table} ==
             target_name_of(definition.owner, definition.name, tables.options());
}

// Tries the tables that are not for an early load, and returns those that are and have yet to be created.
std::vector<TablePtr> try_tables(TableSet& tables, const Manifest& manifest, const LoadContext& context) {
  std::vector<const SnapshotTable*> in_order;
  in_order.reserve(manifest.tables.size());
  for (const SnapshotTable& table : manifest.tables) in_order.push_back(&table);
  // Of ORDERS and "orders", the first keeps its name.
  std::stable_partition(in_order.begin(), in_order.end(), [](const SnapshotTable* table) {
    return is_plain_name(table->definition->qualified_name());
  });
  Target& target = tables.target();
  std::vector<TablePtr> missing;
  for (const SnapshotTable* table : in_order) {
    context.check_halt();
    const TablePtr& definition = table->definition;
    const TablePtr shaped = tables.shaped(definition);
    if (is_left_out(*shaped) || tables.ledger().find(definition->object) != nullptr) continue;
    tables.prepare_load(definition, Adoption::any);
    if (may_load_early(*table, *shaped) &&
        !target.row_store()->identity(tables.ledger().find(definition->object)->target)) {
      missing.push_back(definition);
    } else {
      TableWriter(tables, definition, manifest.scn, true).require_empty();
    }
    target.rollback();
    target.begin();
  }
  return missing;
}

void create_early_tables(TableSet& tables, const Manifest& manifest, const LoadContext& context) {
  Target& target = tables.target();
  const std::size_t at_once = std::min(early_tables_a_transaction, target.most_tables_a_transaction());
  std::size_t created = 0;
  for (const TablePtr& table : try_tables(tables, manifest, context)) {
    context.check_halt();
    if (!TableWriter(tables, table, manifest.scn, true).has_created_table()) continue;
    LedgerEntry& entry = tables.order_load(*table, LedgerEntry::early_reason);
    entry.snapshot = manifest.name;
    entry.loaded_at = CommitPosition::through(manifest.scn);
    tables.bind(*table);
    target.save_entry(entry);
    if (++created % at_once == 0) target.release_locks();
  }
  if (created % at_once != 0) target.release_locks();
}

// With one reader there are no threads, and each part is loaded in its turn on the applier's connection.
class EarlyLoad {
 public:
  EarlyLoad(Applier& applier, const LoadContext& context, const snapshots::Snapshot& draft)
      : applier_(applier),
        context_(context),
        options_(applier.tables().options()),
        draft_(draft),
        manifest_(draft.manifest()) {}
  EarlyLoad(const EarlyLoad&) = delete;
  EarlyLoad& operator=(const EarlyLoad&) = delete;
  ~EarlyLoad() {
    is_abandoned_ = true;
    end_tasks();
    for (Connection& connection : connections_) {
      // An interrupt is lost if it comes before the connection is made.
      while (connection.work.valid() && connection.work.wait_for(Duration()) != std::future_status::ready) {
        connection.target->interrupt();
        connection.work.wait_for(between_looks_at_loaders);
      }
    }
  }

  void start() {
    applier_.rehearse(manifest_.database, [&](TableSet& tables) {
      list_early_tables(tables, manifest_, EmptyTables::keep);
      create_early_tables(tables, manifest_, context_);
      for (const auto& [object, entry] : tables.ledger().entries()) {
        if (entry.is_early()) tables_[object].entry = entry;
      }
    });
    const bool is_parallel = sql_target_of(applier_.tables()).takes_several_writers();
    const unsigned count = !has_threads() || tables_.empty() ? 0 : is_parallel ? context_.limits.parallel : 1;
    while (connections_.size() < count) {
      Connection& connection = connections_.emplace_back(Connection{context_.make_target()});
      connection.work =
          std::async(std::launch::async, &EarlyLoad::work_on, this, std::ref(*connection.target));
    }
    for (const SnapshotTable& table : manifest_.tables) resume(table);
  }

  void add(const SnapshotTable& table, const Part& part) {
    const auto early = tables_.find(table.definition->object);
    if (early != tables_.end() && part.scn == manifest_.scn)
      add_task({&early->second, table.definition, part});
  }

  // False if the connections ran out of work before `time` had passed.
  bool works_for(Duration time) const {
    const auto is_open = [](const Connection& connection) {
      return connection.work.wait_for(Duration()) != std::future_status::ready;
    };
    for (; tasks_left_ > 0 && std::ranges::any_of(connections_, is_open); time -= between_looks_at_loaders) {
      if (time <= Duration()) return true;
      context_.check_halt();
      std::this_thread::sleep_for(between_looks_at_loaders);
    }
    return false;
  }

  void finish() {
    end_tasks();
    {
      const ApplyProgress::Activity activity(applier_.tables().progress(), "writing");
      for (const Connection& connection : connections_) {
        while (connection.work.wait_for(between_looks_at_loaders) != std::future_status::ready) {
          context_.check_halt();
          context_.show({LoadProgress::Stage::loading_baseline,
                         fmt::format("{} parts to go, and their tables' indexes", tasks_left_.load())});
        }
      }
    }
    // A connection that was lost meanwhile must show while the draft can still be resumed.
    applier_.check_target();
  }

 private:
  struct Table {
    std::mutex mutex;  // For the entry, and held while that is committed.
    LedgerEntry entry;
    std::atomic<bool> has_failed = false;
  };
  struct Task {
    Table* table = nullptr;
    TablePtr definition;
    std::optional<Part> part{};  // Without one, only indexes are left to build.
  };
  struct Connection {
    std::unique_ptr<Target> target;
    std::future<void> work{};
  };

  bool has_threads() const { return context_.limits.parallel > 1; }

  void resume(const SnapshotTable& table) {
    const auto early = tables_.find(table.definition->object);
    if (early == tables_.end()) return;
    const RowidSet loaded = early->second.entry.loaded;  // No task has this table yet.
    if (loaded.has_all()) add_task({&early->second, table.definition});
    for (const Part& part : table.parts) {
      if (!loaded.contains(part.range.first.value_or(RowId()))) add(table, part);
    }
  }

  void add_task(Task task) {
    if (!has_threads())
      return applier_.rehearse(manifest_.database, [&](TableSet& tables) { attempt(tables, task); });
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    ++tasks_left_;
    changed_.notify_one();
  }

  void end_tasks() {
    const std::lock_guard lock(mutex_);
    has_all_tasks_ = true;
    changed_.notify_all();
  }

  std::optional<Task> next_task() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !tasks_.empty() || has_all_tasks_; });
    if (tasks_.empty() || is_abandoned_) return std::nullopt;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  void work_on(Target& target) {
    try {
      ApplyProgress progress(*context_.clock);
      TableSet tables(target, options_, progress);
      target.set_source(manifest_.database);
      tables.start(manifest_.database, {});
      sql_target_of(tables).writer().connect();
      for (; const std::optional<Task> task = next_task(); --tasks_left_) {
        target.begin();
        attempt(tables, *task);
        target.rollback();
        tables.rolled_back();
      }
    } catch (const std::exception& fault) {
      target.rollback();
      if (is_abandoned_ || dynamic_cast<const Interrupted*>(&fault) != nullptr) return;
      log_warning(fmt::format("mirror {}: the baseline is loaded with one connection fewer: {}",
                              context_.mirror, fault.what()));
    }
  }

  // Throws only what concerns the connection, or the whole mirror.
  void attempt(TableSet& tables, const Task& task) {
    try {
      if (!task.table->has_failed) perform(tables, task);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error& error) {
      task.table->has_failed = true;
      if (is_abandoned_ || recovery_of(error) == Recovery::reconnect) throw;
      log_debug(
          fmt::format("table {} is left for later: {}", task.definition->qualified_name(), error.what()));
    }
  }

  void perform(TableSet& tables, const Task& task) {
    SqlTarget& target = sql_target_of(tables);
    LedgerEntry& entry = task.table->entry;
    std::unique_lock lock(task.table->mutex);
    tables.ledger().edit(entry.object) = entry;
    lock.unlock();
    if (!tables.still_holds(task.definition->object)) {
      task.table->has_failed = true;
      return;
    }
    TableWriter writer(tables, task.definition, manifest_.scn, true);
    if (writer.has_created_table()) return;
    if (task.part) {
      draft_.read_rows(task.definition, *task.part, [&](std::span<const RowChange> rows) {
        if (is_abandoned_) throw Interrupted();
        context_.check_halt();
        writer.insert(rows);
      });
      lock.lock();
      RowidSet loaded = entry.loaded;
      loaded.add(task.part->range.first, task.part->range.end);
      target.save_early_rows(entry, loaded);
      target.release_locks();
      entry.loaded = loaded;
      lock.unlock();
      if (!loaded.has_all()) return;
    }
    writer.add_keys();
    target.release_locks();
    // Alone, a connection could as well leave the other indexes to apply.
    if (has_threads()) complete_schema(target, tables.named(task.definition));
  }

  void complete_schema(SqlTarget& target, const MirrorTable& table) {
    for (;; has_noted_parts_ = true) {
      // The first step creates our table of parts, which two connections cannot do at once.
      std::unique_lock first(first_step_mutex_, std::defer_lock);
      if (!has_noted_parts_) first.lock();
      if (!target.complete_schema(table, options_)) return;
      target.release_locks();
    }
  }

  Applier& applier_;
  const LoadContext& context_;
  const ApplyOptions& options_;
  const snapshots::Snapshot& draft_;
  const Manifest& manifest_;
  std::map<std::uint32_t, Table> tables_;  // Complete before any thread starts.
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<std::size_t> tasks_left_ = 0;
  std::mutex first_step_mutex_;
  std::atomic<bool> has_noted_parts_ = false;

  std::mutex mutex_;  // For the next two.
  std::deque<Task> tasks_;
  bool has_all_tasks_ = false;
  std::condition_variable changed_;
  std::vector<Connection> connections_;
};

}  // namespace

// Where DDL commits by itself, a table could not be created together with its entry.
bool takes_early_rows(Target& target) {
  return dynamic_cast<SqlTarget*>(&target) != nullptr && !target.runs_source_ddl();
}

void load_while_reading(Applier& applier, const LoadContext& context, const snapshots::Snapshot& draft,
                        const snapshots::ReadParts& read) {
  EarlyLoad load(applier, context, draft);
  load.start();
  for (;;) {
    try {
      read(std::bind_front(&EarlyLoad::add, &load));
      break;
    } catch (const source::SourceError& error) {
      if (error.kind() != source::SourceError::Kind::unreachable) throw;
      // Leaving undoes the parts and indexes under way, and would do so at every try while the source is
      // away.
      context.show(waiting_for_source(error));
      if (!load.works_for(between_tries_of_source)) throw;
    }
  }
  load.finish();
}

void list_early_tables(TableSet& tables, const Manifest& manifest, EmptyTables empty_ones) {
  SqlTarget& target = sql_target_of(tables);
  std::vector<LedgerEntry> entries = target.early_tables();
  if (entries.empty()) return;
  std::map<std::uint32_t, const SnapshotTable*> planned;
  for (const SnapshotTable& table : manifest.tables) planned[table.definition->object] = &table;
  const std::map<std::string, std::string> identities = target.identities();
  for (LedgerEntry& entry : entries) {
    const auto found = identities.find(target.table_key(entry.target));
    if (found != identities.end() && found->second == entry.identity && planned.contains(entry.object) &&
        (empty_ones == EmptyTables::keep || !entry.loaded.empty()) &&
        fits_plan(entry, *planned.at(entry.object), manifest, tables)) {
      LedgerEntry& listed = tables.ledger().edit(entry.object);
      listed = std::move(entry);
    } else {
      target.drop_listed(entry);
      target.release_locks();
    }
  }
}

}  // namespace redomirror::mirror
