#include "apply/table_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "apply/rules/rule_checks.h"
#include "apply/rules/shaped_ddl.h"
#include "base/log.h"

namespace redomirror {
namespace {

using TableState = LedgerEntry::State;

}  // namespace

// An identity may begin with that of the ledger's own table and a slash. Where that has changed as well, the
// whole database was restored from a dump, and the tables came with the ledger.
bool is_lost(const LedgerEntry& entry, const std::optional<std::string>& found_identity) {
  if (!found_identity || found_identity->empty()) return true;
  const std::size_t slash = entry.identity.find('/');
  return *found_identity != entry.identity &&
         (slash == std::string::npos || found_identity->starts_with(entry.identity.substr(0, slash + 1)));
}

TableSet::TableSet(Target& target, const ApplyOptions& options, ApplyProgress& progress)
    : target_(target), options_(options), progress_(progress) {
  for (const std::string& rule : options.text_rules) text_rules_.push_back(parse_text_rule(rule));
  for (const TableRule& rule : options.tables) {
    if (target_.row_store() == nullptr) require_rules_fit_log(rule.rows);
  }
  target_.set_options(options);
  start({}, {});
}

void TableSet::start(const DatabaseInfo& database, std::span<const TablePtr> tables) {
  database_ = database;
  values_ = std::make_shared<ValueContext>(database, text_rules_);
  tables_.clear();
  definitions_.clear();
  left_out_.clear();
  for (const TablePtr& table : tables) note({.after = table});
}

void TableSet::connected(const TargetState& state) {
  ledger_.load(state.tables);
  // After a reconnection, rows may have been gathered for a table that the target has lost meanwhile.
  any_fell_out_of_step_ |= !tables_.empty() && !ledger_.row_filters()->empty();
  names_.forget();
  ddl_in_doubt_ = state.ddl_in_doubt;
  awaits_overruled_ddl_ =
      state.applied &&
      options_.ddl_replacements.upper_bound(state.applied->position.scn) != options_.ddl_replacements.end();
}

void TableSet::note_sequence(const SchemaChange& change) {
  if (change.sequence) {
    database_.sequences[change.object] = *change.sequence;
  } else if (change.object_kind == "sequence" && change.action == DdlAction::drop) {
    database_.sequences.erase(change.object);
  }
}

void TableSet::note(const SchemaChange& change) {
  note_sequence(change);
  const TablePtr after = shaped(change.after);
  if (change.before) {
    definitions_.erase(change.before->object);
    left_out_.erase(change.before->object);
  }
  if (!after) return;
  (is_left_out(*after) ? left_out_ : definitions_)[after->object] = after;
  schema_queue_.add(after->object);
}

MirrorTable TableSet::named(const TablePtr& definition) const {
  MirrorTable table(shaped(definition), values_, options_);
  if (const LedgerEntry* entry = ledger_.find(definition->object); entry != nullptr && entry->is_named()) {
    static_cast<TargetName&>(table) = entry->target;
    table.renamed_columns = entry->columns;
    table.share = entry->share;
    const TableDef& shown = *table.source;
    const bool hides =
        std::ranges::any_of(shown.columns, [](const ColumnDef& column) { return !column.mask.empty(); }) ||
        (shown.shape && std::ranges::count(shown.shape->places, std::optional<std::uint16_t>()) > 0);
    table.has_outdated_rows = hides && entry->digest != digest_of(shown);
  }
  return table;
}

// A transaction can outlive a definition, as when a partition is added while it is open.
MirrorTable* TableSet::find_known(const TableDef& definition) {
  const auto found = tables_.find(definition.object);
  if (found == tables_.end()) return nullptr;
  Known& entry = found->second;
  const TableDef& known = *entry.table->source;
  if (&definition != &known && &definition != entry.alias.get()) {
    if (definition.columns != known.columns || definition.keys != known.keys || definition.name != known.name)
      return nullptr;
    entry.alias = definition.shared_from_this();
  }
  return entry.table.get();
}

MirrorTable* TableSet::find(const TableDef& definition) {
  return tables_.contains(definition.object) ? find_known(definition)
                                             : &define(definition.shared_from_this());
}

MirrorTable& TableSet::define(const TablePtr& definition) {
  return *(tables_[definition->object] = {std::make_unique<MirrorTable>(named(definition)), nullptr}).table;
}

bool TableSet::passes_over(const TableDef& table) {
  const std::shared_ptr<const RowFilters> filters = ledger_.row_filters();
  const auto filter = filters->find(table.object);
  return filter != filters->end() && filter->second.empty();
}

std::vector<MirrorTable*> TableSet::with_parked_rows() const {
  std::vector<MirrorTable*> parked;
  for (const auto& [object, entry] : tables_) {
    if (entry.table->parked_rows > 0) parked.push_back(entry.table.get());
  }
  return parked;
}

LedgerEntry& TableSet::entry_of(const TableDef& table) {
  LedgerEntry& entry = ledger_.edit(table.object);
  entry.owner = table.owner;
  entry.name = table.name;
  return entry;
}

void TableSet::open(MirrorTable& table) {
  try {
    open_or_throw(table);
  } catch (const UnappliableChange& error) {
    put_out_of_step(*table.source, error);
  }
}

void TableSet::open_or_throw(MirrorTable& table) {
  const TableDef& source = *table.source;
  if (table.is_open) return;
  const ApplyProgress::Activity activity(progress_, "writing", source.qualified_name());
  if (!still_holds(source.object)) return;
  target_.open_table(table);
  table.is_open = true;
  for (const std::string& helper : table.on_target.added_helpers) progress_.add_helper(source, helper);
}

// Also true of a table that the target is yet to get.
bool TableSet::still_holds(std::uint32_t object) {
  const LedgerEntry* entry = ledger_.find(object);
  if (entry == nullptr) throw std::logic_error("a change came for a table that the ledger does not list");
  RowStore* store = target_.row_store();
  return store == nullptr || ddl_in_doubt_ || !entry->is_held() ||
         compare_identity(*entry, store->identity(entry->target));
}

void TableSet::check_identities() {
  RowStore* store = target_.row_store();
  if (store == nullptr || ddl_in_doubt_ || ledger_.entries().empty()) return;
  const std::map<std::string, std::string> identities = store->identities();
  const auto identity_at = [&](const TargetName& name) {
    const auto found = identities.find(target_.table_key(name));
    return found == identities.end() ? std::nullopt : std::optional(found->second);
  };
  std::vector<std::uint32_t> forgotten;
  for (const auto& [object, entry] : ledger_.entries()) {
    if (!entry.is_held() || identity_at(entry.target) == entry.identity) continue;
    // The operator may have renamed it by hand, in place of a DDL, or to what the options ask for now.
    const auto is_it = [&identity = entry.identity](const auto& table) { return table.second == identity; };
    if (awaits_overruled_ddl_ && std::ranges::any_of(identities, is_it)) continue;
    const TargetName wanted = target_name_of(entry.owner, entry.name, options_);
    if (!identity_at(entry.target) && store->identity(wanted) == entry.identity) continue;
    if (!compare_identity(entry, identity_at(entry.target)) && entry.state == TableState::left_behind)
      forgotten.push_back(object);
  }
  for (const std::uint32_t object : forgotten) ledger_.erase(object);
}

bool TableSet::compare_identity(const LedgerEntry& entry, const std::optional<std::string>& found) {
  if (found == entry.identity) return true;
  const bool lost = is_lost(entry, found);
  LedgerEntry& edited = ledger_.edit(entry.object);
  edited.identity = lost ? "" : found.value_or("");
  if (lost && entry.state != TableState::left_behind)
    lack(edited,
         fmt::format("{} was {} on the target", entry.spelled, found ? "replaced" : "dropped or renamed"));
  return !lost;
}

void TableSet::leave(std::uint32_t object) {
  const LedgerEntry* entry = ledger_.find(object);
  if (entry == nullptr || !entry->is_held()) return ledger_.erase(object);
  ledger_.edit(object).become(TableState::left_behind,
                              "it is no longer mirrored, and keeps the rows that it had");
}

void TableSet::lack(const TableDef& table, const std::string& reason) { lack(entry_of(table), reason); }

void TableSet::lack(LedgerEntry& entry, const std::string& reason, bool announces_load) {
  const bool loads = options_.loads_by_itself || entry.state == TableState::loading;
  log(!loads           ? LogLevel::warning
      : announces_load ? LogLevel::info
                       : LogLevel::debug,
      fmt::format("table {} {}: {}", entry.qualified_name(), loads ? "will be loaded" : "needs a reload",
                  reason));
  entry.become(loads ? TableState::loading : TableState::lacking, reason);
  any_fell_out_of_step_ = true;
}

LedgerEntry& TableSet::order_load(const TableDef& table, const std::string& reason) {
  LedgerEntry& entry = entry_of(table);
  if (has_rules_ && is_left_out(*shaped(table.shared_from_this()))) {
    leave_out(table);
    return entry;
  }
  entry.become(TableState::loading, reason);
  entry.revise(0);
  return entry;
}

// What went wrong with a table under load, a later read will mend. False for any other table.
bool TableSet::restart_load(std::uint32_t object, const std::string& reason) {
  const LedgerEntry* entry = ledger_.find(object);
  if (entry == nullptr || entry->state != TableState::loading) return false;
  if (!entry->loaded.empty()) lack(ledger_.edit(object), reason);
  return true;
}

void TableSet::put_out_of_step(const TableDef& table, const Error& reason, bool reload_mends) {
  const std::string why = reason.where() + ": " + reason.problem();
  if (const auto found = tables_.find(table.object); found != tables_.end())
    found->second.table->clear_parking();
  if (restart_load(table.object, why) || passes_over(table)) return;
  reload_mends&& options_.loads_by_itself ? lack(table, why) : give_up(table, reason);
}

void TableSet::give_up(const TableDef& table, const Error& reason) {
  const std::string why = reason.where() + ": " + reason.problem();
  if (options_.on_table_fault == TableFaultPolicy::stop && !options_.excluded_later.contains(table.object)) {
    progress_.update([&](ApplyStatistics& statistics) {
      statistics.table_at_fault = {table.object, table.owner, table.name, TableState::out_of_step, why};
    });
    throw Error(reason);
  }
  log_error(fmt::format("table {} is out of step, and the mirror goes on without it: {}",
                        table.qualified_name(), reason.what()));
  any_fell_out_of_step_ = true;
  entry_of(table).become(TableState::out_of_step, why);
}

void TableSet::diverge(std::uint32_t object, Scn scn, const std::string& reason) {
  const LedgerEntry* entry = ledger_.find(object);
  if (entry == nullptr || restart_load(object, reason) || !entry->takes_all_changes()) return;
  LedgerEntry& edited = ledger_.edit(object);
  if (edited.state == TableState::whole) edited.become(TableState::diverged, reason);
  edited.revise(scn);
}

bool TableSet::complete_schema(std::uint32_t object) {
  const ApplyProgress::Activity looking(progress_, "checking");
  const LedgerEntry* entry = ledger_.find(object);
  const auto table = definitions_.find(object);
  RowStore* store = target_.row_store();
  if (store == nullptr || entry == nullptr || table == definitions_.end() || !entry->takes_all_changes() ||
      !entry->is_held() || is_lost(*entry, store->identity(entry->target)))
    return false;
  const ApplyProgress::Activity activity(progress_, "building an index", entry->qualified_name());
  if (!store->complete_schema(named(table->second), options_)) return false;
  if (const auto known = tables_.find(object); known != tables_.end()) known->second.table->close();
  return true;
}

void TableSet::save_ledger() {
  for (const auto& [object, before] : ledger_.changed()) {
    if (const LedgerEntry* entry = ledger_.find(object)) {
      target_.save_entry(*entry);
    } else if (before) {
      target_.erase_entry(object);
    }
  }
}

void TableSet::committed() {
  for (const auto& [object, before] : ledger_.changed()) {
    if (!before || !before->takes_all_changes()) schema_queue_.add(object);
  }
  ledger_.committed();
  if (std::exchange(ran_ddl_, false)) ddl_in_doubt_ = false;
}

void TableSet::rolled_back() {
  for (auto& [object, entry] : tables_) entry.table->close();
  ran_ddl_ = false;
  if (!ledger_.changed().empty()) names_.forget();
  ledger_.rolled_back();
}

}  // namespace redomirror
