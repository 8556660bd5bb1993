// How the source's tables get their places on the target, and keep them when a mirror starts again.
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "apply/rules/rule_checks.h"
#include "apply/rules/shaped_ddl.h"
#include "apply/table_set.h"
#include "base/log.h"

namespace redomirror {
namespace {

using TableState = LedgerEntry::State;

// A database can hold only so many locks in a transaction, and each new table takes several.
constexpr std::size_t tables_created_at_once = 200;

// A letter for each four columns, by their internal numbers.
std::string column_set_of(const TableDef& table) {
  std::string letters;
  for (const ColumnDef& column : table.columns) {
    const std::size_t at = column.internal_number / 4;
    if (letters.size() <= at) letters.resize(at + 1, '@');
    letters[at] = static_cast<char>(letters[at] | 1 << column.internal_number % 4);
  }
  return letters;
}

std::size_t size_of_column_set(const std::string& letters) {
  std::size_t count = 0;
  for (const char letter : letters) count += std::popcount(static_cast<unsigned>(letter) % 16);
  return count;
}

bool has_kept_columns_of(const LedgerEntry& entry, const TableDef& table) {
  const std::string needed = column_set_of(table);
  return needed.size() <= entry.column_set.size() &&
         std::equal(needed.begin(), needed.end(), entry.column_set.begin(),
                    [](char some, char all) { return (some & all) == some; });
}

// A log of changes has no table to mark. What its consumers hold depends on the key of its messages.
std::string topic_identity(const MirrorTable& table) {
  std::vector<std::string> names;
  if (!table.key_is_deferrable) {
    for (const std::uint16_t column : table.key) names.push_back(table.column(column).name);
  }
  return fmt::format("topic keyed by ({})", fmt::join(names, ", "));
}

}  // namespace

std::string digest_of(const TableDef& table) {
  std::string text;
  for (const ColumnDef& column : table.columns) {
    text += fmt::format("{} {} {} {} {} {};", column.name, static_cast<int>(column.type), column.length,
                        column.precision.value_or(-1), column.scale.value_or(-1), column.nullable);
  }
  for (const KeyDef& key : table.keys)
    text += fmt::format("{} {};", key.primary, fmt::join(key.columns, " "));
  std::string layout = fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
  const std::string rules = rules_text(table);
  if (rules.empty()) return layout;
  return fmt::format("{}/{:016x}{}", layout, XXH64(rules.data(), rules.size(), 0),
                     table.shape && table.shape->end_column ? "+" : "");
}

void TableSet::reconcile(const std::optional<AppliedPosition>& applied) {
  if (has_rules_) reconcile_rules();
  std::vector<std::uint32_t> gone;
  for (const auto& [object, entry] : ledger_.entries()) {
    // A load may have been ordered for a table whose creation is still to come.
    const bool is_awaited = entry.state == TableState::loading && !entry.is_named() && entry.snapshot.empty();
    if (!definitions_.contains(object) && entry.state != TableState::left_behind && !is_awaited)
      gone.push_back(object);
  }
  for (const std::uint32_t object : gone) leave(object);

  std::vector<TablePtr> tables;
  for (const auto& [object, table] : definitions_) tables.push_back(table);
  // Of ORDERS and "orders", the first keeps its name.
  std::stable_partition(tables.begin(), tables.end(),
                        [](const TablePtr& table) { return is_plain_name(table->qualified_name()); });
  std::size_t created = 0;
  for (const TablePtr& table : tables) {
    if (!table->undecodable.empty()) {
      const LedgerEntry* entry = ledger_.find(table->object);
      if (entry != nullptr &&
          (entry->state == TableState::undecodable || entry->state == TableState::out_of_step))
        continue;
      require_rules_fit(*table);
      entry_of(*table).become(TableState::undecodable, "it cannot be mirrored: " + table->undecodable);
      log_warning(fmt::format("table {} cannot be mirrored: {}; {}", table->qualified_name(),
                              table->undecodable, table->undecodable_remedy));
    } else if (applied) {
      reconcile_table(table, applied->vouches_for_tables);
    } else {
      begin_empty(table, Adoption::unless_filled_by_us);
      forget(table->object);
      if (++created % tables_created_at_once == 0) target_.release_locks();
    }
  }
  tables_.clear();
}

void TableSet::reconcile_table(const TablePtr& table, bool is_vouched_for) {
  const ApplyProgress::Activity activity(progress_, "writing", table->qualified_name());
  const LedgerEntry* entry = ledger_.find(table->object);
  if (is_vouched_for && (entry == nullptr || !entry->is_named())) {
    if (entry == nullptr) entry_of(*table).become(TableState::whole);
    entry = &entry_of(*table);
    if (!adopt(table, Adoption::any) && (entry->takes_all_changes() || !entry->loaded.empty()))
      lack(*table, "the target has no table " + entry->spelled);
    if (entry->is_reshaped() && entry->takes_all_changes())
      return lack(*table, "a copy that was made by other means has not been through its rules");
  } else if (entry == nullptr || entry->state == TableState::left_behind ||
             entry->state == TableState::undecodable) {
    // One that a baseline lacks may leave the filter further on in the stream, and is then never loaded.
    return lack(entry_of(*table),
                "it is mirrored only since later than the target's start, so its earlier rows are missing",
                /*announces_load=*/entry != nullptr);
  } else if (!entry->is_named() && !entry->snapshot.empty()) {
    entry_of(*table);
    adopt(table, Adoption::if_empty);  // One that was made beforehand must follow DDL until its turn comes.
  }
  if (entry->state == TableState::lacking && options_.loads_by_itself) lack(*table, entry->reason);
  const bool has_rows = entry->takes_all_changes() || !entry->loaded.empty();
  if (entry->is_held() && has_other_rules(*entry, *table)) {
    if (has_rows) lack(*table, "its rules or masks have changed");
    return;
  }
  if (has_rows && table->shape && entry->column_set != column_set_of(*table))
    return lack(*table, "it is to have other columns");
  if (has_rows && !has_kept_columns_of(*entry, *table))
    return lack(*table, "columns have joined the filter, and its earlier rows lack their values");
  if (!entry->loaded.empty() && entry->column_set != column_set_of(*table))
    restart_load(table->object, "columns have left the filter during its load");
  if (entry->is_named() && !names_.is_current(*entry, *table) && entry->is_held())
    place(table, Adoption::if_empty);
  if (target_.row_store() == nullptr && has_rows && entry->is_held() &&
      entry->identity != topic_identity(named(table)))
    return lack(*table, "its messages have another key now, and the earlier ones would stay");
  // The mirror did not meet that change of the filter, as when a new stream began with it.
  if (const std::size_t had = size_of_column_set(entry->column_set);
      entry->takes_all_changes() && had > table->columns.size() && target_.row_store() != nullptr) {
    MirrorTable present = named(table);
    if (!target_.row_store()->clear_departed_columns(present, had - table->columns.size()))
      return lack(*table, "columns have left the filter, and only a load can remove their values");
  }
  if (entry->takes_all_changes() &&
      (entry->digest != digest_of(*table) || entry->qualified_name() != table->qualified_name()))
    bind(*table);
}

// Whether the target has the table already.
bool TableSet::adopt(const TablePtr& table, Adoption adoption) {
  place(table, adoption);
  RowStore* store = target_.row_store();
  if (store != nullptr && !store->identity(ledger_.find(table->object)->target)) return false;
  bind(*table);
  return true;
}

void TableSet::place(const TablePtr& table, Adoption adoption) {
  LedgerEntry& entry = entry_of(*table);
  if (names_.is_current(entry, *table)) return;
  forget(table->object);
  const TargetName name = names_.choose(*table);
  if (entry.is_held()) {
    if (entry.is_named() && (name == entry.target || names_.move(entry, name)))
      return names_.record(*table, name);
    entry.identity.clear();
    entry.digest.clear();
    if (entry.state != TableState::out_of_step)
      lack(entry, "it has another name on the target now, and the target cannot move its rows there");
  }
  MirrorTable candidate(table, values_, options_);
  static_cast<TargetName&>(candidate) = name;
  if (RowStore* store = target_.row_store(); store != nullptr && !ddl_in_doubt_ && store->identity(name)) {
    const std::string where = target_.description() + ", table " + target_.table_name(name);
    if (const std::string other = store->other_holder(name, candidate.share, Holders::mirrors);
        !other.empty()) {
      throw UsageError(where, fmt::format("it is mirrored under the position name '{}' already", other),
                       candidate.share.empty()
                           ? "give " + table->qualified_name() + " another name on the target, or exclude it"
                           : "give each source a value of its own in source_column");
    }
    if (adoption == Adoption::unless_filled_by_us && store->has_rows(candidate)) {
      if (const std::string other = store->other_holder(name, candidate.share, Holders::all);
          !other.empty()) {
        throw UsageError(
            where, fmt::format("it has rows that were written under the position name '{}'", other),
            "use that position name to go on from there, or empty the table, or use another target");
      }
    }
    if (adoption == Adoption::if_empty && store->has_rows(candidate)) {
      throw UnappliableChange(
          where, "it has rows, and is not recorded as the copy of " + table->qualified_name(),
          "empty, drop or rename it, or give the source's table another name on the target");
    }
  }
  names_.record(*table, name);
  entry.columns = names_.choose_columns(*table);
}

void TableSet::bind(const TableDef& definition) {
  const TablePtr kept = shaped(definition.shared_from_this());
  const TableDef& table = *kept;
  LedgerEntry& entry = entry_of(table);
  RowStore* store = target_.row_store();
  const std::optional<std::string> identity =
      store != nullptr ? store->mark(entry) : topic_identity(named(table.shared_from_this()));
  if (identity) entry.identity = *identity;
  entry.column_set = column_set_of(table);
  entry.digest = digest_of(table);
}

// The ledger cannot tell whether the operator did by hand what a skipped DDL would have done.
bool TableSet::has_missed_ddl(const TablePtr& table) {
  const LedgerEntry& entry = *ledger_.find(table->object);
  if (!entry.share.empty()) return false;  // Opening it adds what it lacks.
  if (layout_in(entry.digest) != layout_in(digest_of(*table))) return true;
  if (!entry.is_held()) return false;
  try {
    MirrorTable present = named(table);
    target_.open_table(present);
    return false;
  } catch (const UnappliableChange&) {
    return true;
  }
}

void TableSet::prepare_load(const TablePtr& definition, Adoption adoption) {
  const ApplyProgress::Activity activity(progress_, "writing", definition->qualified_name());
  const TablePtr table = shaped(definition);
  release(table);
  place(table, adoption);
  forget(table->object);
  LedgerEntry& entry = entry_of(*table);
  if (RowStore* store = target_.row_store()) store->withdraw_schema(named(table), nullptr, options_);
  if (entry.digest.empty() || target_.row_store() == nullptr || !has_missed_ddl(table)) return;
  log_warning(fmt::format("table {} has missed a DDL, so {} is dropped and created again",
                          table->qualified_name(), entry.spelled));
  MirrorTable outdated = named(table);
  const SchemaChange dropping{.object = table->object, .before = table};
  target_.change_structure({.source = &dropping, .before = &outdated});
  entry.identity.clear();
  entry.columns = names_.choose_columns(*table);
}

// The source's table has no rows now, or none that count.
void TableSet::begin_empty(const TablePtr& table, Adoption adoption, StructureChange* creation) {
  const ApplyProgress::Activity activity(progress_, "writing", table->qualified_name());
  try {
    prepare_load(table, adoption);
    MirrorTable& created = define(table);
    if (creation != nullptr) {
      creation->after = &created;
      target_.change_structure(*creation);
    }
    entry_of(*table).identity.clear();
    open_or_throw(created);
    bind(*table);
    if (ledger_.find(table->object)->state != TableState::loading) entry_of(*table).become(TableState::whole);
  } catch (const UnappliableChange& error) {
    if (ledger_.find(table->object)->state == TableState::loading) return;  // Its load will say so.
    give_up(*table, error.within("table " + table->qualified_name()));
  }
}

}  // namespace redomirror
