#include "targets/sql/dependents.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

constexpr std::string_view set_aside_table = "set_aside";

// The states of a row.
namespace aside {
constexpr const char* due = "due";              // To be put back at the commit, or once its table is loaded.
constexpr const char* lost = "lost";            // That failed.
constexpr const char* dormant = "dormant";      // It was part of a table that the source has dropped.
constexpr const char* following = "following";  // It is in place, on a table that had this name once.
constexpr const char* stranded = "stranded";    // It could not be moved from there to the name's new table.
}  // namespace aside

bool is_awaited(const std::string& table, const LedgerEntries& ledger) {
  return std::ranges::any_of(ledger, [&](const auto& listed) {
    const LedgerEntry& entry = listed.second;
    return entry.spelled == table &&
           (entry.state == LedgerEntry::State::loading || entry.state == LedgerEntry::State::lacking);
  });
}

}  // namespace

std::string without_quotes(std::string name) {
  std::erase(name, '"');
  return name;
}

void Dependents::change(const StructureChange& change, const std::function<void()>& run) {
  if (catalog() == nullptr || change.before == nullptr) return run();
  if (change.after == nullptr) return drop_table(*change.before, run);
  if (change.before->source->columns != change.after->source->columns) try_again(*change.after);
  clear_columns(change);
  name_of(*change.before) != name_of(*change.after)
      ? rename(*change.before, *change.after, run, change.before)
      : run_past_dependents(*change.before, *change.after, run);
}

void Dependents::open(const MirrorTable& table, const std::function<void()>& run) {
  if (catalog() == nullptr) return run();
  if (table.rowids == RowidPolicy::never && session_.dialect().has_rowid_column(table))
    lift(table, list(table, &table, {std::string(rowid_helper)}));
  run();
  if (table.on_target.created) name_taken(table);
}

std::vector<Dependent> Dependents::list(const TargetName& table, const MirrorTable* known,
                                        const std::vector<std::string>& columns) {
  std::vector<Dependent> dependents = catalog()->list(table, columns);
  std::erase_if(dependents, [&](const Dependent& dependent) {
    const auto is_it = [&](const KeyDef& key) {
      return target_names(session_.dialect(), *known, key.columns) == dependent.unique_columns;
    };
    return !dependent.unique_columns.empty() &&
           (known == nullptr || std::ranges::any_of(known->source->keys, is_it) ||
            std::ranges::any_of(known->source->unenforced_keys, is_it));
  });
  return dependents;
}

void Dependents::drop_table(const MirrorTable& table, const std::function<void()>& run) {
  std::vector<Dependent> dependents = list(table, &table);
  for (const Dependent& dependent : dependents) {
    if (dependent.attached)
      insert({.state = aside::dormant, .table = name_of(table), .dependent = dependent});
  }
  std::erase_if(dependents, [](const Dependent& dependent) { return dependent.attached; });
  if (!lift(table, dependents)) {
    session_.release(table);
    catalog()->force_drop(table, {});
  }
  run();
  for (const Row& row : rows()) {
    if (row.follows == table) erase(row);
  }
}

void Dependents::clear_columns(const StructureChange& change) {
  const Dialect& dialect = session_.dialect();
  const MirrorTable& before = *change.before;
  std::vector<std::string> dropped;
  for (const std::uint16_t column : change.columns.dropped) {
    // One that only left the filter stays on the target.
    if (!change.source->filter_changed) dropped.push_back(dialect.column_identifier(before, column));
  }
  if (!dropped.empty() && !lift(*change.after, list(before, &before, dropped)))
    catalog()->force_drop(before, dropped);

  std::vector<std::string> retyped;
  for (const ColumnPair& pair : change.columns.kept) {
    if (dialect.column_type(before, pair.before) != dialect.column_type(*change.after, pair.after))
      retyped.push_back(dialect.column_identifier(before, pair.before));
  }
  if (retyped.empty()) return;
  std::vector<Dependent> dependents = list(before, &before, retyped);
  std::erase_if(dependents, [](const Dependent& dependent) { return dependent.adapts; });
  lift(*change.after, dependents);
}

// What cannot be foreseen, the database tells by refusing the change.
void Dependents::run_past_dependents(const TargetName& table, const TargetName& afterwards,
                                     const std::function<void()>& run) {
  for (bool has_forced = false;;) {
    session_.execute("SAVEPOINT rm_dependents");
    try {
      run();
      return session_.release_savepoint("rm_dependents");
    } catch (const DependentInTheWay& error) {
      session_.execute("ROLLBACK TO rm_dependents; RELEASE rm_dependents");
      const std::vector<Dependent> culprits = catalog()->culprits(table, error);
      if (culprits.empty() || has_forced) throw;
      has_forced = !lift(afterwards, culprits);
      if (has_forced) catalog()->force_off(table);
    }
  }
}

// False if some are saved but still there.
bool Dependents::lift(const TargetName& table, const std::vector<Dependent>& dependents) {
  for (const Dependent& dependent : dependents)
    insert({.state = aside::due, .table = name_of(table), .dependent = dependent});
  bool all_gone = true;
  for (std::size_t at = dependents.size(); at-- > 0;) {
    if (!dependents[at].removal.empty() && catalog()->remove(dependents[at])) all_gone = false;
  }
  return all_gone;
}

void Dependents::rename(const TargetName& from, const TargetName& to, const std::function<void()>& run,
                        const MirrorTable* known) {
  if (catalog() == nullptr) return run();
  const std::vector<Dependent> dependents = list(from, known);
  run_past_dependents(from, to, run);
  for (Row& row : rows()) {
    if (row.follows != from) continue;
    row.follows = to;
    update(row);
  }
  for (const Dependent& dependent : dependents)
    insert({.state = aside::following, .table = name_of(from), .dependent = dependent, .follows = to});
  name_taken(to);
}

void Dependents::name_taken(const TargetName& name) {
  std::vector<Row> notes = rows(aside::following);
  std::erase_if(notes, [&](const Row& row) { return row.table != name_of(name); });
  for (const Row& note : notes) erase(note);
  if (!notes.empty() && name_of(notes.back().follows) != name_of(name) &&
      !session_.identities(&notes.back().follows).empty())
    move_back(notes.back().follows, name, notes);
  try_again(name);
}

// The database itself writes the definitions for `name`, while the follower has that name for a moment.
void Dependents::move_back(const TargetName& follower, const TargetName& name,
                           const std::vector<Row>& notes) {
  const TargetName out_of_the_way{name.owner, "_rm_newcomer"};
  std::vector<Dependent> moved;
  run_past_dependents(name, name, [&] {
    session_.rename(name, out_of_the_way);
    session_.rename(follower, name);
    moved = catalog()->list(name, {});
    session_.execute("ROLLBACK TO rm_dependents");
  });
  const std::vector<Dependent> present = catalog()->list(follower, {});
  std::vector<Row> lifted;
  for (std::size_t at = std::min(present.size(), moved.size()); at-- > 0;) {
    const bool moves = std::ranges::any_of(notes, [&](const Row& note) {
      return note.dependent.kind == moved[at].kind && note.dependent.name == moved[at].name;
    });
    // One that was made since the rename stays with that table, but may rest on one that moves.
    if (!moves && present[at].attached) continue;
    const std::optional<std::string> refusal =
        present[at].removal.empty() ? std::nullopt : catalog()->remove(present[at]);
    if (!refusal) {
      lifted.push_back(
          {.state = aside::due, .table = name_of(name), .dependent = (moves ? moved : present)[at]});
    } else if (moves) {
      insert({.state = aside::stranded,
              .table = name_of(name),
              .dependent = moved[at],
              .reason = "it still reads the table that had this name before: " + *refusal,
              .follows = follower});
    }
  }
  for (std::size_t at = lifted.size(); at-- > 0;) insert(lifted[at]);
}

void Dependents::forget_constraints(const std::vector<LedgerEntry>& tables) {
  if (catalog() == nullptr) return;
  for (const Row& row : rows()) {
    const auto is_its_table = [&](const LedgerEntry& table) {
      return without_quotes(row.dependent.name).ends_with(" on " + without_quotes(table.spelled));
    };
    if (row.dependent.kind == "table constraint" && std::ranges::any_of(tables, is_its_table)) erase(row);
  }
}

// A view may have waited for any table, since it can join several.
void Dependents::try_again(const TargetName& table) {
  for (Row& row : rows()) {
    const bool is_its_own = row.table == name_of(table);
    if (row.state == aside::lost ? is_its_own || !row.dependent.attached
                                 : row.state == aside::dormant && is_its_own) {
      row.state = aside::due;
      update(row);
    }
  }
}

std::optional<std::vector<SetAside>> Dependents::settle(const LedgerEntries& ledger) {
  if (catalog() == nullptr || !is_unsettled_) return std::nullopt;
  put_back(ledger);
  is_unsettled_ = false;
  return listed();
}

// Rows of several tables are in no order, so it goes round for as long as that helps.
void Dependents::put_back(const LedgerEntries& ledger) {
  std::vector<Row> due = rows(aside::due);
  std::erase_if(due,
                [&](const Row& row) { return row.dependent.needs_rows && is_awaited(row.table, ledger); });
  for (bool progressed = true; std::exchange(progressed, false);) {
    for (auto row = due.begin(); row != due.end();) {
      const Dependent& dependent = row->dependent;
      const std::optional<std::string> refusal =
          dependent.definition.empty() ? std::optional<std::string>("redomirror cannot write its definition")
          : catalog()->exists(dependent) ? std::nullopt
                                         : catalog()->create(dependent);
      if (refusal) {
        (row++)->reason = *refusal;
        continue;
      }
      log_info(fmt::format("table {}: put back the {} {}", row->table, dependent.kind, dependent.name));
      erase(*row);
      row = due.erase(row);
      progressed = true;
    }
  }
  for (Row& row : due) {
    // A view may need a key, which a load builds last.
    if (!is_awaited(row.table, ledger)) row.state = aside::lost;
    update(row);
  }
}

std::vector<SetAside> Dependents::listed() {
  std::vector<SetAside> found;
  if (catalog() == nullptr) return found;
  std::set<std::string> names;  // A materialized view has a second row, which fills it.
  for (const Row& row : rows()) {
    if (row.state == aside::dormant || row.state == aside::following) continue;
    if (row.state != aside::stranded && catalog()->exists(row.dependent)) continue;
    if (!names.insert(row.dependent.name).second) continue;
    found.push_back({row.table, row.dependent.kind, row.dependent.name,
                     row.state == aside::due ? "it waits until the table is loaded" : row.reason,
                     session_.dialect().own_table(set_aside_table)});
  }
  return found;
}

std::vector<Dependents::Row> Dependents::rows(std::string_view state) {
  std::vector<Row> found;
  if (!session_.has_own_table(set_aside_table)) return found;
  for (const auto& stored :
       query("SELECT number, state, table_name, kind, name, definition, attached, needs_rows, hint, reason, "
             "follows_owner, follows_table FROM @ WHERE mirror = ? ORDER BY number",
             {position_name_})
           .rows) {
    const auto text = [&](std::size_t at) { return stored[at].value_or(""); };
    if (!state.empty() && text(1) != state) continue;
    const Dependent dependent{.kind = text(3),
                              .name = text(4),
                              .definition = text(5),
                              .attached = text(6) == "1",
                              .needs_rows = text(7) == "1",
                              .hint = text(8)};
    found.push_back({text(0), text(1), text(2), dependent, text(9), {text(10), text(11)}});
  }
  return found;
}

void Dependents::insert(const Row& row) {
  is_unsettled_ = true;
  if (!session_.has_own_table(set_aside_table)) {
    query(
        "CREATE TABLE @ (mirror text NOT NULL, number bigint NOT NULL, state text, table_name text, kind "
        "text, "
        "name text, definition text, reason text, attached integer, needs_rows integer, hint text, "
        "follows_owner text, follows_table text, PRIMARY KEY (mirror, number))",
        {});
  }
  const Dependent& dependent = row.dependent;
  // Of two with one name, the one that was in place until now is the one that people want.
  if (row.state == aside::due || row.state == aside::dormant) {
    query(
        "DELETE FROM @ WHERE mirror = ? AND kind = ? AND name = ? AND needs_rows = ? AND state <> ?",
        {position_name_, dependent.kind, dependent.name, dependent.needs_rows ? "1" : "0", aside::following});
  }
  query(
      "INSERT INTO @ VALUES (?, (SELECT coalesce(max(number), 0) + 1 FROM @ WHERE mirror = ?), ?, ?, ?, ?, "
      "?, "
      "?, ?, ?, ?, ?, ?)",
      {position_name_, position_name_, row.state, row.table, dependent.kind, dependent.name,
       dependent.definition, row.reason, dependent.attached ? "1" : "0", dependent.needs_rows ? "1" : "0",
       dependent.hint, row.follows.owner, row.follows.name});
}

void Dependents::update(const Row& row) {
  is_unsettled_ = true;
  query(
      "UPDATE @ SET state = ?, reason = ?, follows_owner = ?, follows_table = ? WHERE mirror = ? AND number "
      "= ?",
      {row.state, row.reason, row.follows.owner, row.follows.name, position_name_, row.number});
}

void Dependents::erase(const Row& row) {
  query("DELETE FROM @ WHERE mirror = ? AND number = ?", {position_name_, row.number});
}

SqlResult Dependents::query(std::string_view text, const std::vector<std::string>& parameters) {
  return session_.query_own(set_aside_table, text, parameters);
}

}  // namespace redomirror
