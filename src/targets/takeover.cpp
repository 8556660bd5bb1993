#include "targets/takeover.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "apply/table_set.h"
#include "targets/sql/sequence_marks.h"
#include "targets/sql/sql_target.h"

namespace redomirror {
namespace {

constexpr std::size_t most_lacks_listed = 20;

TakeoverScope takeover_scope(const Dialect& dialect, const DatabaseInfo& source,
                             const std::vector<LedgerEntry>& ledger, const ApplyOptions& options) {
  const auto spelled = [&](const TargetName& name) {
    return TargetName{dialect.identifier(name.owner), dialect.identifier(name.name)};
  };
  TakeoverScope scope;
  scope.creates_sequences = !options.ddl.left_out.contains("sequence");
  std::map<std::string, SequenceMark> identities;
  for (const auto& [object, sequence] : source.sequences) {
    const SequenceMark mark{spelled({target_owner_of(sequence.owner, options), sequence.name}),
                            sequence_value(sequence.increment), sequence_value(sequence.high_water),
                            sequence};
    if (sequence.name.starts_with(identity_sequence_prefix)) {
      identities.emplace(sequence.name.substr(identity_sequence_prefix.size()), mark);
    } else {
      scope.sequences.push_back(mark);
    }
  }
  for (const LedgerEntry& table : ledger) {
    if (!table.is_held()) continue;
    const auto identity = identities.find(std::to_string(table.object));
    scope.tables.push_back({spelled(table.target),
                            identity == identities.end() ? std::nullopt : std::optional(identity->second)});
  }
  return scope;
}

// SELECT * takes the column of rowids into a view, and then PostgreSQL refuses to drop it.
std::vector<Dependent> users_of_rowids(SqlSession& session, const Helper& helper,
                                       const TakeoverScope& scope) {
  const auto table = std::ranges::find(
      scope.tables, without_quotes(helper.table),
      [](const TakeoverTable& one) { return without_quotes(one.name.owner + '.' + one.name.name); });
  if (session.dialect().flavor() != Flavor::postgres || table == scope.tables.end() ||
      helper.removal.find("DROP COLUMN") == std::string::npos)
    return {};
  session.begin();
  std::vector<Dependent> users = session.dependent_catalog()->list(table->name, {std::string(rowid_helper)});
  session.rollback();
  std::erase_if(users, [](const Dependent& user) { return user.attached && user.adapts; });
  return users;
}

// Another mirror may share the database, and still needs the helpers of its own tables.
void add_helper_removals(SqlTarget& target, const TakeoverScope& scope, TakeoverPlan& plan) {
  SqlSession& session = target.writer();
  std::set<std::string> ours;
  for (const TakeoverTable& table : scope.tables) {
    ours.insert(without_quotes(table.name.owner + '.' + table.name.name));
    ours.insert(target.lasting_parking_name(table.name));
  }
  std::size_t others = 0;
  for (const Helper& helper : session.helpers()) {
    const std::string table = without_quotes(helper.table);
    if (!ours.contains(table) && !ours.contains(table.substr(table.find('.') + 1))) {
      ++others;
      continue;
    }
    if (const std::vector<Dependent> users = users_of_rowids(session, helper, scope); !users.empty()) {
      plan.warnings.push_back(
          fmt::format("{} keeps the column {}, because the {} {} uses it; once nothing does, `redomirror "
                      "helpers --remove` drops it",
                      helper.table, rowid_helper, users.front().kind, users.front().name));
      continue;
    }
    plan.steps.push_back({"helper", fmt::format("remove from {}: {}", helper.table, helper.description),
                          [&session, removal = helper.removal] {
                            session.begin();
                            session.define(removal);
                            session.commit();
                          }});
  }
  if (others > 0) {
    plan.warnings.push_back(fmt::format(
        "{} helpers on tables that this mirror does not hold are left: see `redomirror helpers`", others));
  }
}

// The steps outlast the caller's arguments.
struct OwnedScope {
  OwnedScope(DatabaseInfo source, const TakeoverOptions& given)
      : database(std::move(source)), options(given.apply), objects(given.objects) {}

  DatabaseInfo database;
  ApplyOptions options;
  SourceObjects objects;
  SchemaScope scope{database, options, {}, objects.all, 0, objects.listed_owners};
};

// Sequences have warnings of their own, which give the next value.
void add_lacks(const std::vector<SchemaItem>& items, TakeoverPlan& plan) {
  std::size_t others = 0;
  for (const SchemaItem& item : items) {
    if (item.is_obstacle()) {
      plan.obstacles.emplace_back(
          "",
          fmt::format("its target lacks the {}, so an INSERT would store or accept something else: {}",
                      item.title(), item.reason),
          "`redomirror schema` shows Oracle's text; give the target its own under the same name, or fix the "
          "cause");
    } else if (item.state == SchemaItem::State::unknown) {
      plan.warnings.push_back(fmt::format("the {} was not compared: {}", item.title(), item.reason));
    } else if (item.state == SchemaItem::State::replaced && item.kind == "sequence") {
      plan.warnings.push_back(fmt::format("the {} keeps its own settings: {}", item.title(), item.reason));
    } else if (item.state == SchemaItem::State::lacking && item.kind != "sequence" &&
               ++others <= most_lacks_listed) {
      plan.warnings.push_back(fmt::format("the target lacks the {}: {}", item.title(), item.reason));
    }
  }
  if (others > most_lacks_listed)
    plan.warnings.push_back(
        fmt::format("the target lacks {} more: see `redomirror schema`", others - most_lacks_listed));
}

}  // namespace

TakeoverPlan plan_takeover(Target& target, const DatabaseInfo& source, std::span<const TablePtr> tables,
                           const TakeoverOptions& options) {
  auto* sql_target = dynamic_cast<SqlTarget*>(&target);
  if (sql_target == nullptr) {
    throw UsageError(target.description(), "it is a log of changes, and cannot take over from a database",
                     "promote a mirror whose target holds tables");
  }
  TargetState state = sql_target->peek();
  TakeoverPlan plan{.applied = state.applied, .ledger = std::move(state.tables)};
  SqlSession& session = sql_target->writer();
  const TakeoverScope scope = takeover_scope(session.dialect(), source, plan.ledger, options.apply);
  std::set<std::uint32_t> lost;
  for (LedgerEntry& entry : plan.ledger) {
    if (entry.is_held() && !is_lost(entry, sql_target->identity(entry.target))) continue;
    lost.insert(entry.object);
    if (entry.takes_all_changes() && entry.is_held())
      entry.become(LedgerEntry::State::lacking,
                   entry.spelled + " was dropped, renamed or replaced on the target");
  }
  const auto reshaped = std::ranges::find_if(plan.ledger, [](const LedgerEntry& entry) {
    return entry.is_left_out() || (entry.is_reshaped() && entry.state != LedgerEntry::State::left_behind);
  });
  if (reshaped != plan.ledger.end() || options.apply.has_row_rules()) {
    plan.obstacles.emplace_back(
        "",
        fmt::format("rules or masks make its target something else than the source{}",
                    reshaped != plan.ledger.end() ? ", as in the table " + reshaped->qualified_name() : ""),
        "promote a mirror without rules; `redomirror status --tables` shows them");
  }
  const auto schema = std::make_shared<OwnedScope>(source, options);
  schema->scope.tables = named_tables(tables, plan.ledger, source, options.apply);
  std::erase_if(schema->scope.tables,
                [&](const MirrorTable& table) { return lost.contains(table.source->object); });
  plan.remove_marks = [&session, ledger = plan.ledger] {
    session.begin();
    for (const LedgerEntry& entry : ledger) session.unmark(entry);
    session.commit();
  };

  // Format 1 kept no note of the tables that had conflicts.
  const std::vector<RecordedException> overruled = sql_target->newest_exceptions(1);
  if (!overruled.empty()) {
    plan.warnings.push_back(fmt::format(
        "changes were skipped or overwritten, the last at SCN {}: unless their tables were repaired or "
        "reloaded since, they may differ from the source",
        overruled.front().scn));
  }
  sql_target->plan_sequences(scope, plan);
  if (!options.keep_helpers) add_helper_removals(*sql_target, scope, plan);
  add_lacks(compare_schema(target, schema->scope), plan);
  sql_target->plan_schema({schema, &schema->scope}, plan);
  sql_target->plan_enablings(plan);
  return plan;
}

void SqlTarget::plan_sequences(const TakeoverScope& scope, TakeoverPlan& plan) {
  for (const SequenceMark& mark : scope.sequences) plan.warnings.push_back(missing_sequence_warning(mark));
}

std::optional<Scn> scn_of_target(Target& target) {
  auto* sql_target = dynamic_cast<SqlTarget*>(&target);
  return sql_target != nullptr ? sql_target->current_scn() : std::nullopt;
}

}  // namespace redomirror
