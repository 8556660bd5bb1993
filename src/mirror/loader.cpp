#include "mirror/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "apply/rules/rule_checks.h"
#include "base/log.h"
#include "mirror/baseline.h"
#include "mirror/early_load.h"
#include "source/row_blocks.h"

namespace redomirror::mirror {
namespace {

using snapshots::Part;
using snapshots::SnapshotTable;

constexpr Duration source_retry_pause = std::chrono::seconds(2);
constexpr Duration shortest_pause_between_loads = std::chrono::seconds(2);
constexpr Duration longest_pause_between_loads = std::chrono::seconds(60);

// The rows could not be had, or the table's name is taken. The table is not at fault, and no other need wait.
class LoadHindered : public Error {
 public:
  explicit LoadHindered(const Error& cause) : Error(cause) {}
};

bool is_loaded(const LedgerEntry& entry, const source::RowRange& range) {
  return entry.loaded.contains(range.first.value_or(RowId()));
}

bool has_one_scn(const SnapshotTable& table) {
  return std::ranges::all_of(table.parts,
                             [&](const Part& part) { return part.scn == table.parts.front().scn; });
}

// The source's views and its redo may tell the details of a column differently.
bool has_same_columns(const TableDef& one, const TableDef& other) {
  return std::ranges::equal(one.columns, other.columns, [](const ColumnDef& a, const ColumnDef& b) {
    return a.name == b.name && a.type == b.type && a.mask == b.mask;
  });
}

}  // namespace

LoadProgress waiting_for_source(const Error& error) {
  return {LoadProgress::Stage::reading_baseline,
          fmt::format("waiting for {}: {}", error.where(), error.problem())};
}

void Loader::order(Applier& applier, const snapshots::Manifest& manifest) {
  applier.start_over(manifest.database, manifest.scn, [&](TableSet& tables, AppliedPosition& applied) {
    applied.origin = Origin::unfinished_baseline;
    if (takes_early_rows(tables.target())) list_early_tables(tables, manifest, EmptyTables::drop);
    for (const SnapshotTable& table : manifest.tables) {
      const LedgerEntry* early = tables.ledger().find(table.definition->object);
      RowidSet loaded = early != nullptr && early->is_early() ? early->loaded : RowidSet();
      LedgerEntry& entry = tables.order_load(*table.definition, "it has only some of its rows so far");
      if (entry.is_left_out()) continue;
      entry.snapshot = manifest.name;
      entry.loaded = std::move(loaded);
      entry.loaded_at = {};
    }
  });
}

void Loader::at_level(Scn scn) {
  if (!has_copied_schema_) {
    for (const std::uint32_t object : applier_.loading()) take_over_early_rows(object);
    load_stored_parts(std::min(scn, applier_.applied()->position.scn));
    if (applier_.applied()->origin == Origin::unfinished_baseline) finish_schema(applier_, context_);
    has_copied_schema_ = true;
  }
  if (next_stored_scn_ <= scn) load_stored_parts(scn);
  if (!std::exchange(may_read_source_, false)) return;
  load_live_part(scn);
  finish_baseline();
}

TablePtr Loader::definition_of(std::uint32_t object) const {
  const Definitions& definitions = applier_.tables().definitions();
  return definitions.contains(object) ? definitions.at(object) : nullptr;
}

// Null if the snapshot is gone, or has no rows of the table.
const SnapshotTable* Loader::stored_table(const LedgerEntry& entry) {
  if (std::exchange(snapshot_name_, entry.snapshot) != entry.snapshot) {
    stored_tables_.clear();
    snapshot_.reset();
    try {
      snapshot_ = context_.store.open(entry.snapshot);
    } catch (const Error& error) {
      log_debug(error.what());
      return nullptr;
    }
    for (const SnapshotTable& table : snapshot_->manifest().tables) {
      if (!table.parts.empty()) stored_tables_[table.definition->object] = &table;
    }
  }
  return stored_tables_.contains(entry.object) ? stored_tables_.at(entry.object) : nullptr;
}

void Loader::read_from_source(std::uint32_t object, const std::string& why) {
  log_info(fmt::format("mirror {}: table {} will be read again: {}", context_.mirror,
                       entry_of(object).qualified_name(), why));
  applier_.transact([&](TableSet& tables, AppliedPosition&) {
    tables.ledger().edit(object).become(LedgerEntry::State::loading, why);
  });
}

// They went by the snapshot's definition. If the stream's is the same, only keys can be missing; else the
// table is loaded as if it had no rows.
void Loader::take_over_early_rows(std::uint32_t object) {
  const LedgerEntry& entry = entry_of(object);
  const TableSet& tables = applier_.tables();
  if (entry.snapshot.empty() || entry.loaded.empty() || !takes_early_rows(tables.target())) return;
  const SnapshotTable* stored = stored_table(entry);
  const TablePtr table = definition_of(object);
  if (stored == nullptr || !table) return;
  const Scn scn = snapshot_->manifest().scn;
  const bool is_overtaken = CommitPosition::through(scn) < applier_.applied()->position;
  if (is_overtaken && !entry.loaded.has_all()) return;  // It was taken over in an earlier session.
  const auto part =
      std::ranges::find_if(stored->parts, [&](const Part& one) { return is_loaded(entry, one.range); });
  const bool fits = !is_overtaken && part != stored->parts.end() && entry.digest == digest_of(*table) &&
                    has_same_columns(*stored->definition, *source_of(table)) &&
                    tables.named(stored->definition).rowids == tables.named(table).rowids;
  context_.check_halt();
  context_.show({LoadProgress::Stage::loading_baseline, table->qualified_name()});
  try {
    if (fits)
      return load({table, scn, part->range, true, has_one_scn(*stored), [](const source::RowSink&) {}});
  } catch (const LoadHindered& cause) {
    log_debug(cause.what());  // The load meets it again.
  }
  log_info(fmt::format("mirror {}: table {} is loaded anew, by the definition that the stream gives it",
                       context_.mirror, table->qualified_name()));
  applier_.transact([&](TableSet& set, AppliedPosition&) { set.ledger().edit(object).loaded = {}; });
}

void Loader::load_stored_parts(Scn through) {
  while (next_stored_scn_ <= through) {
    const Scn scn = std::exchange(next_stored_scn_, no_scn);
    const std::vector<std::uint32_t> objects = applier_.loading();
    for (std::size_t at = 0; at < objects.size(); ++at)
      next_stored_scn_ = std::min(next_stored_scn_, load_stored_table(objects[at], scn, objects.size() - at));
  }
  show_waiting();
}

// Loads its parts of that SCN, and returns the SCN of the next.
Scn Loader::load_stored_table(std::uint32_t object, Scn scn, std::size_t tables_left) {
  if (entry_of(object).snapshot.empty()) return no_scn;
  const SnapshotTable* stored = stored_table(entry_of(object));
  const TablePtr table = definition_of(object);
  const auto start_over = [&](const std::string& why) {
    read_from_source(object, why);
    return no_scn;
  };
  if (stored == nullptr || !table) return start_over("its baseline is gone, or lacks it");
  const bool keys_may_wait = has_one_scn(*stored);
  Scn next = no_scn;
  for (const Part& part : stored->parts) {
    if (entry_of(object).snapshot.empty()) return no_scn;
    if (is_loaded(entry_of(object), part.range)) continue;
    if (CommitPosition::through(part.scn) < applier_.applied()->position)
      return start_over("the target has passed the SCN at which its baseline was read");
    if (part.scn != scn) {
      next = std::min(next, part.scn);
      continue;
    }
    if (!has_same_columns(*stored->definition, *source_of(table)))
      return start_over("its baseline has other columns");
    context_.show({LoadProgress::Stage::loading_baseline,
                   fmt::format("{}, part {} of {}; {} tables to go", table->qualified_name(),
                               &part - stored->parts.data() + 1, stored->parts.size(), tables_left)});
    try {
      load({table, scn, part.range, true, keys_may_wait,
            [&](const source::RowSink& take) { snapshot_->read_rows(source_of(table), part, take); }});
    } catch (const LoadHindered& cause) {
      if (context_.source == nullptr) throw;
      return start_over(cause.where() + ": " + cause.problem());
    }
  }
  return next;
}

// Each transaction that was open when a table joined the filter starts its load over, so the loads get rarer.
bool Loader::waits_to_start_over(std::uint32_t object, SteadyTime now) const {
  const auto pace = paces_.find(object);
  return pace != paces_.end() && entry_of(object).loaded.empty() &&
         now < pace->second.last_part_at + pace->second.pause;
}

bool Loader::is_loading(std::uint32_t object) const {
  const LedgerEntry* entry = applier_.tables().ledger().find(object);
  return entry != nullptr && entry->state == LedgerEntry::State::loading;
}

// The ledger is searched only when none of the tables that it gave last time can go on.
std::optional<std::uint32_t> Loader::next_live_table(SteadyTime now) {
  const auto can_go_on = [&](std::uint32_t object) {
    return is_loading(object) && entry_of(object).snapshot.empty() && !waits_to_start_over(object, now) &&
           (!hindered_.contains(object) || hindered_.at(object).retry_at <= now);
  };
  while (!waiting_.empty() && !can_go_on(waiting_.front())) waiting_.pop_front();
  if (waiting_.empty()) {
    std::ranges::copy_if(applier_.loading(), std::back_inserter(waiting_), can_go_on);
    std::erase_if(plans_, [&](const auto& plan) { return !is_loading(plan.first); });
  }
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.front());
}

// The source lists the extents of whole schemas, so the tables that wait are planned along with this one.
const std::vector<source::RowRange>& Loader::ranges_of(const TablePtr& table) {
  const auto known = plans_.find(table->object);
  const bool starts_over =
      known != plans_.end() && known->second.is_used && entry_of(table->object).loaded.empty();
  if (known == plans_.end() || known->second.table != source_of(table) || starts_over) {
    std::vector<TablePtr> tables{source_of(table)};
    for (const std::uint32_t object : waiting_) {
      const TablePtr other = definition_of(object);
      if (other && object != table->object) tables.push_back(source_of(other));
    }
    std::vector<source::TablePlan> plans = context_.source->plan(tables, context_.limits.part_bytes);
    for (std::size_t at = 0; at < tables.size(); ++at)
      plans_[tables[at]->object] = {tables[at], std::move(plans.at(at).ranges)};
  }
  Plan& plan = plans_.at(table->object);
  plan.is_used = true;
  return plan.ranges;
}

void Loader::load_live_part(Scn scn) {
  const SteadyTime now = context_.clock->steady();
  if (std::erase_if(hindered_, [&](const auto& table) { return !is_loading(table.first); }) > 0)
    show_waiting();
  const std::optional<std::uint32_t> next = next_live_table(now);
  if (!next) return;
  const std::uint32_t object = *next;
  const TablePtr table = definition_of(object);
  has_loaded_ = true;
  if (!table) return applier_.transact([&](TableSet& tables, AppliedPosition&) { tables.leave(object); });
  try {
    const std::vector<source::RowRange>& ranges = ranges_of(table);
    // A plan made after a restart may be cut differently.
    const RowId first = entry_of(object).loaded.first_missing();
    const auto part =
        std::ranges::find_if(ranges, [&](const source::RowRange& range) { return range.holds(first); });
    const source::RowRange range{first == RowId() ? std::nullopt : std::optional(first), part->end};
    context_.show({.text = fmt::format("{}, part {} of {}", table->qualified_name(),
                                       part - ranges.begin() + 1, ranges.size())});
    load({table, scn, range, false, false, [&](const source::RowSink& take) {
            source::read_rows(*context_.source, {source_of(table), scn, range}, context_.folder, take);
          }});
    hindered_.erase(object);
    Pace& pace = paces_[object];
    if (first == RowId())
      pace.pause = std::clamp(2 * pace.pause, shortest_pause_between_loads, longest_pause_between_loads);
    pace.last_part_at = context_.clock->steady();
    if (entry_of(object).state == LedgerEntry::State::loading) return;
    log_info(fmt::format("mirror {}: table {} is {} as of SCN {}", context_.mirror, table->qualified_name(),
                         entry_of(object).takes_all_changes() ? "loaded" : "out of step", scn));
  } catch (const LoadHindered& cause) {
    hindered_.insert_or_assign(object, Hindered{now + source_retry_pause, cause});
  } catch (const source::SourceError& cause) {
    hindered_.insert_or_assign(object, Hindered{now + source_retry_pause, cause});
  }
  show_waiting();
}

void Loader::load(const PartToLoad& part) {
  watch_.disturb(part.table->object);
  try {
    applier_.transact([&](TableSet& tables, AppliedPosition& applied) {
      write(part, tables);
      applied.position = std::max(applied.position, CommitPosition::through(part.scn));
    });
  } catch (const LoadHindered&) {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& fault) {
    if (recovery_of(fault) != Recovery::stop || applier_.has_failed() ||
        dynamic_cast<const IoError*>(&fault) != nullptr)
      throw;
    applier_.transact([&](TableSet& tables, AppliedPosition&) {
      tables.give_up(*part.table, fault.within("table " + part.table->qualified_name()));
    });
  }
}

// Where DDL commits, building keys would commit the last part ahead of the ledger. So there finish_schema()
// builds those of a baseline, and other loads have them before their rows.
void Loader::write(const PartToLoad& part, TableSet& tables) {
  const std::uint32_t object = part.table->object;
  const bool is_first = entry_of(object).loaded.empty();
  if (!is_first && !tables.still_holds(object)) return;
  if (part.table->shape && !part.table->undecodable.empty())
    throw LoadHindered(Error("", part.table->undecodable, part.table->undecodable_remedy));
  // Its first update would undo the load.
  if (context_.source != nullptr && lacks_logging(*part.table))
    throw LoadHindered(Error("", logging_problem(*part.table), "run that statement, and the load goes on"));
  try {
    if (is_first) tables.prepare_load(part.table, Adoption::if_empty);
  } catch (const UnappliableChange& cause) {
    throw LoadHindered(cause);
  }
  const bool ddl_commits = tables.target().runs_source_ddl();
  const bool keys_wait = part.keys_may_wait && !ddl_commits;
  TableWriter writer(tables, part.table, part.scn, keys_wait);
  if (is_first) {
    if (tables.target().row_store() == nullptr || writer.has_rows()) writer.empty();
    if (!keys_wait && !(ddl_commits && part.is_stored)) writer.add_keys();
    tables.bind(*part.table);
  } else if (part.is_stored && !keys_wait && !ddl_commits) {
    writer.add_keys();  // Rows that were loaded early have none yet.
  }
  bool is_writing = false;
  try {
    part.read([&](std::span<const RowChange> rows) {
      is_writing = true;
      context_.check_halt();
      writer.insert(rows);
      is_writing = false;
    });
  } catch (const Error& cause) {
    if (is_writing) throw;
    context_.check_halt();
    throw LoadHindered(cause);
  }
  LedgerEntry& entry = tables.ledger().edit(object);
  entry.loaded.add(part.range.first, part.range.end);
  if (!entry.loaded.has_all()) return;
  if (keys_wait) writer.add_keys();
  entry.become_loaded(part.scn);
}

void Loader::finish_baseline() {
  if (applier_.applied()->origin != Origin::unfinished_baseline || waiting_.size() > 1 ||
      !applier_.loading().empty())
    return;
  applier_.transact([](TableSet&, AppliedPosition& applied) { applied.origin = Origin::baseline; });
  log_info(fmt::format("mirror {}: the baseline is loaded, and the target is consistent", context_.mirror));
  stored_tables_.clear();
  snapshot_.reset();
  snapshot_name_.clear();
  show_waiting();
}

void Loader::show_waiting() {
  LoadProgress waiting;
  if (!hindered_.empty()) {
    const auto& [object, hindered] = *hindered_.begin();
    const LedgerEntry* entry = applier_.tables().ledger().find(object);
    const std::string name = entry != nullptr ? entry->qualified_name() : "a table";
    const Error& cause = hindered.cause;
    waiting.text = fmt::format("{} waits: {}{}{}; {}", name, cause.where(), cause.where().empty() ? "" : ": ",
                               cause.problem(), cause.remedy());
    if (hindered_.size() > 1) waiting.text += fmt::format(" (and {} more tables wait)", hindered_.size() - 1);
    waiting.hindrance = cause.where().ends_with(' ' + name) ? cause : cause.within(name);
  } else if (next_stored_scn_ != no_scn && snapshot_) {
    waiting.text = fmt::format("apply has to pass SCN {}", snapshot_->manifest().newest_scn);
  }
  context_.show(waiting);
}

}  // namespace redomirror::mirror
