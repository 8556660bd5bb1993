#include "targets/schema/schema_keeper.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"

namespace redomirror {
namespace {

using ItemState = SchemaItem::State;

constexpr const char* parts_version = "1";
constexpr const char* gave_way = "a row of the source broke it, so it waits for the promotion";

bool is_length_check(const CatalogKey& key) {
  return key.kind == CatalogKey::constraint && key.name.starts_with(length_check_prefix);
}

// Empty for what only a promotion makes, which is never taken back.
std::string removal_of(const Dialect& dialect, const MirrorTable& table, const CatalogKey& key) {
  const std::string name = dialect.table_name(table);
  const std::string quoted = quote_name(key.name);
  if (key.kind == CatalogKey::index) return dialect.drop_index(table, key.name);
  if (key.kind == CatalogKey::constraint)
    return fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", name, quoted);
  if (key.kind == CatalogKey::column_default)
    return fmt::format("ALTER TABLE {} ALTER {} DROP DEFAULT", name, quoted);
  if (key.kind != CatalogKey::comment) return {};
  return key.name.empty() ? fmt::format("COMMENT ON TABLE {} IS NULL", name)
                          : fmt::format("COMMENT ON COLUMN {}.{} IS NULL", name, quoted);
}

bool is_to_be_made(const SchemaItem& item) {
  return item.state == ItemState::missing || item.state == ItemState::at_promotion;
}

void report_missing_columns(const SchemaCatalog& catalog, const Dialect& dialect, const MirrorTable& table,
                            std::vector<SchemaItem>& items) {
  for (std::size_t index = 0; index < table.source->columns.size(); ++index) {
    const auto column = static_cast<std::uint16_t>(index);
    if (catalog.contains({CatalogKey::column, dialect.column_identifier(table, column)})) continue;
    items.push_back({.state = SchemaItem::State::missing,
                     .kind = "column",
                     .subject = table.source->qualified_name(),
                     .name = table.column(column).name});
  }
}

}  // namespace

SchemaKeeper::Difference SchemaKeeper::difference(const MirrorTable& table, const MirrorTable& wanted,
                                                  const ApplyOptions& options, const SchemaScope* whole) {
  const Notes noted = notes(table);
  TableFindings found{session_.inspect(table), session_.schema_catalog(table), {}, {}};
  const auto is_as_made = [&](const CatalogKey& key) {
    return found.catalog.contains(key) && noted.contains(key) && noted.at(key).failure.empty() &&
           noted.at(key).shown == found.catalog.at(key);
  };
  found.is_ours = [&](const CatalogKey& key) {
    return is_as_made(key) || (is_length_check(key) && found.catalog.contains(key));
  };
  found.is_name_taken = [&](const std::string& name) { return is_name_taken(table, name); };
  found.has_duplicates = [&](const std::vector<std::string>& columns) {
    return whole != nullptr && found.table &&
           !session_
                .query(fmt::format(
                           "SELECT 1 FROM {} WHERE {} IS NOT NULL GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                           dialect().table_name(table), join_sql(columns, " IS NOT NULL OR "),
                           join_sql(columns)),
                       {})
                .rows.empty();
  };
  Difference difference{found.table.has_value(), schema_parts(dialect(), wanted, found, options, whole), {}};
  std::set<CatalogKey> kept;
  for (SchemaPart& part : difference.parts) {
    SchemaItem& item = part.item;
    const auto note = noted.find(part.key);
    const bool is_noted = note != noted.end() && note->second.digest == part.digest;
    const bool is_wanted =
        item.state == ItemState::missing || (whole != nullptr && item.state == ItemState::at_promotion);
    if (is_wanted && is_noted && is_as_made(part.key)) {
      item.state = ItemState::present;
      item.reason.clear();
      kept.insert(part.key);
    } else if (item.state != ItemState::present && found.catalog.contains(part.key) &&
               !found.is_ours(part.key)) {
      item.state = ItemState::replaced;
      item.reason = "the target has its own";
    } else if (is_wanted && is_noted && !note->second.failure.empty()) {
      item.reason = note->second.failure;
      if (item.reason == gave_way) item.state = ItemState::at_promotion;
    } else if (is_to_be_made(item) && !part.clause.empty() && found.table && !session_.takes_clauses(table)) {
      item.state = ItemState::lacking;
      item.reason =
          "SQLite would have to copy the table, and so lose the constraints that it was given by hand";
    }
  }
  for (const auto& [key, shown] : found.catalog) {
    if (found.is_ours(key) && !kept.contains(key)) difference.outdated.push_back(key);
  }
  return difference;
}

// A transaction has either one index or all the quick changes, since those keep readers out until it ends.
bool SchemaKeeper::complete(const MirrorTable& table, const ApplyOptions& options) {
  if (!dialect().flavor()) return false;
  // After an exception it starts afresh, since the transaction is rolled back.
  Attempts tried = std::exchange(attempts_, {});
  if (tried.object != table.source->object) tried = {table.source->object};
  if (dialect().flavor() == Flavor::postgres) session_.execute("SET LOCAL lock_timeout = '200ms'");
  Difference found = difference(table, table, options, nullptr);
  if (std::exchange(tried.has_removed, true)) found.outdated.clear();
  std::vector<SchemaPart>& parts = found.parts;
  std::erase_if(parts, [&](const SchemaPart& part) {
    return !found.has_table || part.item.state != ItemState::missing || tried.made.contains(part.key);
  });
  if (parts.empty() && found.outdated.empty()) return false;
  const auto is_index = [](const SchemaPart& part) { return part.key.kind == CatalogKey::index; };
  if (found.outdated.empty() && std::ranges::all_of(parts, is_index)) {
    parts.erase(parts.begin() + 1, parts.end());
  } else {
    std::erase_if(parts, is_index);
  }
  remove(table, found.outdated);
  Statements statements;
  for (const SchemaPart& part : parts) statements.push_back(part.item.statement);
  const std::vector<std::string> refusals = run_each(table, statements);
  std::vector<SchemaPart> made;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const SchemaPart& part = parts[at];
    tried.made.insert(part.key);
    if (!refusals[at].empty()) {
      log_warning(fmt::format("the target does not take the {}: {}", part.item.title(), refusals[at]));
      write(table, {{part.key, {part.digest, "", refusals[at]}}});
    } else {
      made.push_back(part);
    }
  }
  note_made(table, made);
  attempts_ = std::move(tried);
  return true;
}

void SchemaKeeper::withdraw(const MirrorTable& table, const MirrorTable* after, const ApplyOptions& options) {
  if (!dialect().flavor() || !session_.has_own_table(parts_table)) return;
  if (after != nullptr) return remove(table, difference(table, *after, options, nullptr).outdated);
  const Notes noted = notes(table);
  std::vector<CatalogKey> ours;
  for (const auto& [key, shown] : session_.schema_catalog(table)) {
    if (is_length_check(key) || (noted.contains(key) && noted.at(key).shown == shown)) ours.push_back(key);
  }
  remove(table, ours);
  forget(table);
}

void SchemaKeeper::forget(const TargetName& table) {
  if (dialect().flavor() && session_.has_own_table(parts_table))
    query("DELETE FROM @ WHERE table_name = ?", {dialect().table_name(table)});
}

void SchemaKeeper::remove(const MirrorTable& table, const std::vector<CatalogKey>& keys) {
  Statements statements;
  statements.reserve(keys.size());
  for (const CatalogKey& key : keys) statements.push_back(removal_of(dialect(), table, key));
  const std::vector<std::string> refusals = run_each(table, statements);
  const bool has_notes = !keys.empty() && session_.has_own_table(parts_table);
  for (std::size_t at = 0; at < keys.size(); ++at) {
    if (!refusals[at].empty()) {
      log_warning(fmt::format("table {}: {} failed: {}", table.source->qualified_name(), statements[at],
                              refusals[at]));
    } else if (has_notes && !statements[at].empty()) {
      query("DELETE FROM @ WHERE table_name = ? AND kind = ? AND name = ?",
            {dialect().table_name(table), keys[at].kind, keys[at].name});
    }
  }
}

// Gives the target's reason for each that it refuses. They are first tried as one, since PostgreSQL reads all
// of a table's checks again for each ALTER TABLE.
std::vector<std::string> SchemaKeeper::run_each(const MirrorTable& table, const Statements& statements) {
  const std::string alter = "ALTER TABLE " + dialect().table_name(table) + " ";
  Statements clauses;
  Statements merged;
  for (const std::string& statement : statements) {
    if (statement.starts_with(alter)) {
      clauses.push_back(statement.substr(alter.size()));
    } else if (!statement.empty()) {
      merged.push_back(statement);
    }
  }
  if (!clauses.empty()) merged.push_back(alter + join_sql(clauses));
  std::vector<std::string> refusals(statements.size());
  if (merged.empty()) return refusals;
  const std::optional<Error> refusal = attempt([&] { session_.execute(join_sql(merged, ";\n")); });
  for (std::size_t at = 0; refusal && at < statements.size(); ++at) {
    if (statements[at].empty()) continue;
    const auto own = statements.size() == 1 ? refusal : attempt([&] { session_.execute(statements[at]); });
    if (own) refusals[at] = own->problem();
  }
  return refusals;
}

void SchemaKeeper::make(const MirrorTable& table, const std::vector<SchemaPart>& parts) {
  if (parts.empty()) return;
  TableClauses clauses;
  for (const SchemaPart& part : parts) {
    if (part.clause.empty()) continue;
    if (!part.clause_column.empty()) {
      clauses.of_columns[part.clause_column] += " " + part.clause;
    } else {
      (part.key.kind == CatalogKey::column ? clauses.columns : clauses.constraints).push_back(part.clause);
    }
  }
  if (clauses != TableClauses()) session_.add_clauses(table, clauses);
  for (const SchemaPart& part : parts) {
    if (!part.item.statement.empty()) session_.execute(part.item.statement);
  }
  note_made(table, parts);
}

void SchemaKeeper::note_made(const MirrorTable& table, const std::vector<SchemaPart>& parts) {
  SchemaCatalog catalog = session_.schema_catalog(table);
  Notes made;
  for (const SchemaPart& part : parts) {
    // By this comment postgres_dependents.cpp tells it from those that people have made.
    if (part.key.kind == CatalogKey::index && dialect().flavor() == Flavor::postgres &&
        catalog.contains(part.key)) {
      session_.execute(
          fmt::format("COMMENT ON INDEX {}.{} IS 'redomirror keeps this index as the source has it'",
                      quote_name(dialect().identifier(table.owner)), quote_name(part.key.name)));
    }
    made[part.key] = {part.digest, catalog[part.key], ""};
  }
  write(table, made);
}

// A failure that may pass is thrown, as it can have ended the transaction.
std::optional<Error> SchemaKeeper::attempt(const std::function<void()>& work) {
  session_.execute("SAVEPOINT rm_part");
  try {
    work();
  } catch (const Error& error) {
    if (recovery_of(error) != Recovery::stop) throw;
    session_.execute("ROLLBACK TO rm_part; RELEASE rm_part");
    return error;
  }
  session_.execute("RELEASE rm_part");
  return std::nullopt;
}

void SchemaKeeper::give_way(const MirrorTable& table, const std::string& constraint) {
  const CatalogKey key{CatalogKey::constraint, constraint};
  log_warning(
      fmt::format("table {}: dropping the check {} until the promotion, since a row is longer than the "
                  "dictionary allows",
                  table.source->qualified_name(), constraint));
  session_.begin();
  const std::string digest = notes(table)[key].digest;
  session_.execute(
      fmt::format("ALTER TABLE {} DROP CONSTRAINT {}", dialect().table_name(table), quote_name(constraint)));
  write(table, {{key, {digest, "", gave_way}}});
  session_.commit();
}

bool SchemaKeeper::is_name_taken(const TargetName& table, const std::string& name) {
  return session_.query("SELECT to_regclass($1)", {dialect().table_name({table.owner, name})})
      .rows.at(0)
      .at(0)
      .has_value();
}

bool SchemaKeeper::free_name(const TargetName& name) {
  if (dialect().flavor() != Flavor::postgres || !session_.has_own_table(parts_table)) return false;
  const std::string spelled = dialect().table_name(name);
  const SqlResult ours = query(
      "DELETE FROM @ USING pg_index WHERE indexrelid = to_regclass(?) AND indrelid = to_regclass(table_name) "
      "AND "
      "NOT indisunique AND kind = ? AND name = ? AND failure = ''",
      {spelled, CatalogKey::index, dialect().identifier(name.name)});
  if (ours.affected_rows > 0) session_.execute("DROP INDEX " + spelled);
  return ours.affected_rows > 0;
}

void SchemaKeeper::rename(const TargetName& from, const TargetName& to) {
  const std::string before = dialect().table_name(from);
  const std::string after = dialect().table_name(to);
  if (!dialect().flavor() || before == after || !session_.has_own_table(parts_table)) return;
  query("DELETE FROM @ WHERE table_name = ?", {after});
  query("UPDATE @ SET table_name = ? WHERE table_name = ?", {after, before});
}

std::vector<SchemaItem> SchemaKeeper::compare(const SchemaScope& scope) {
  std::vector<SchemaItem> items;
  for (const MirrorTable& table : scope.tables) {
    if (!scope.takes(table)) continue;
    Difference found = difference(table, table, scope.options, &scope);
    items.push_back({.state = found.has_table ? ItemState::present : ItemState::missing,
                     .kind = "table",
                     .subject = table.source->qualified_name(),
                     .statement = table_creation(dialect(), table, found.parts)});
    if (found.has_table) report_missing_columns(session_.schema_catalog(table), dialect(), table, items);
    for (SchemaPart& part : found.parts) items.push_back(std::move(part.item));
  }
  std::stable_partition(items.begin(), items.end(),
                        [](const SchemaItem& item) { return item.kind != "foreign key"; });
  return items;
}

// Foreign keys come after the keys of all tables, but SQLite takes them with its one copy of the table.
void SchemaKeeper::plan(const std::shared_ptr<const SchemaScope>& scope, TakeoverPlan& plan) {
  enum class Round : std::uint8_t { rules, foreign_keys, comforts };
  const auto round_of = [is_postgres = dialect().flavor() == Flavor::postgres](const SchemaItem& item) {
    if (item.kind == "foreign key" && is_postgres) return Round::foreign_keys;
    return item.changes_inserts || item.kind == "virtual column" ? Round::rules : Round::comforts;
  };
  // An index that has the name of one of these makes way for it, and is made again.
  std::set<CatalogKey> sequences;
  for (const auto& [object, sequence] : scope->database.sequences)
    sequences.insert({CatalogKey::index, dialect().identifier(sequence.name)});
  std::map<Round, std::vector<TakeoverStep>> rounds;
  for (const MirrorTable& table : scope->tables) {
    std::map<Round, std::vector<std::string>> names;
    for (const SchemaPart& part : difference(table, table, scope->options, scope.get()).parts) {
      const SchemaItem& item = part.item;
      if (is_to_be_made(item) || sequences.contains(part.key))
        names[round_of(item)].push_back(item.kind + (item.name.empty() ? "" : " ") + item.name);
    }
    for (const auto& [round, listed] : names) {
      const auto takes = [round_of, wanted = round](const SchemaItem& item) {
        return round_of(item) == wanted;
      };
      rounds[round].push_back(
          {"schema", fmt::format("give {} its {}", table.source->qualified_name(), join_sql(listed)),
           [this, scope, &table, takes] { finish(table, *scope, takes); }, round == Round::comforts});
    }
  }
  for (auto& [round, steps] : rounds) std::ranges::move(steps, std::back_inserter(plan.steps));
}

// What can be made is committed, even if another part fails.
void SchemaKeeper::finish(const MirrorTable& table, const SchemaScope& scope,
                          const std::function<bool(const SchemaItem&)>& takes) {
  session_.begin();
  Difference found = difference(table, table, scope.options, &scope);
  std::erase_if(found.parts,
                [&](const SchemaPart& part) { return !is_to_be_made(part.item) || !takes(part.item); });
  std::erase_if(found.outdated, [&](const CatalogKey& key) {
    return std::ranges::count(found.parts, key, &SchemaPart::key) == 0 && !is_length_check(key);
  });
  remove(table, found.outdated);
  std::optional<Error> failure;
  if (!found.has_table) failure.emplace("", "the target does not have the table", "reload it");
  if (found.has_table && attempt([&] { make(table, found.parts); })) {
    std::vector<SchemaPart> in_one_copy = found.parts;
    std::erase_if(in_one_copy, [](const SchemaPart& part) { return part.clause.empty(); });
    failure = attempt([&] { make(table, in_one_copy); });
    for (const SchemaPart& part : found.parts) {
      const auto refusal = part.clause.empty() ? attempt([&] { make(table, {part}); }) : std::nullopt;
      if (refusal && !failure)
        failure.emplace("", part.item.title() + ": " + refusal->problem(), refusal->remedy());
    }
  }
  session_.commit();
  if (failure) throw Error(*failure);
}

SchemaKeeper::Notes SchemaKeeper::notes(const TargetName& table) {
  Notes found;
  if (!session_.has_own_table(parts_table)) return found;
  for (const auto& row :
       query("SELECT kind, name, digest, shown, failure FROM @ WHERE table_name = ? AND format_version = ?",
             {dialect().table_name(table), parts_version})
           .rows) {
    const auto text = [&](std::size_t at) { return row[at].value_or(""); };
    found[{text(0), text(1)}] = {text(2), text(3), text(4)};
  }
  return found;
}

void SchemaKeeper::write(const TargetName& table, const Notes& written) {
  if (!session_.has_own_table(parts_table)) {
    query(
        "CREATE TABLE @ (table_name text NOT NULL, kind text NOT NULL, name text NOT NULL, format_version "
        "integer, "
        "digest text, shown text, failure text, PRIMARY KEY (table_name, kind, name))",
        {});
  }
  for (const auto& [key, note] : written) {
    query(
        "INSERT INTO @ VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (table_name, kind, name) DO UPDATE SET "
        "digest = "
        "excluded.digest, shown = excluded.shown, failure = excluded.failure",
        {dialect().table_name(table), key.kind, key.name, parts_version, note.digest, note.shown,
         note.failure});
  }
}

}  // namespace redomirror
