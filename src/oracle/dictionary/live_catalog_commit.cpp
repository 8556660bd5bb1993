// The end of a dictionary transaction: from touched objects and statements to SchemaChanges.
#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <utility>

#include "model/schema_codec.h"
#include "oracle/dictionary/encryption.h"
#include "oracle/dictionary/live_catalog.h"
#include "oracle/dictionary/sql_literals.h"
#include "oracle/dictionary/table_difference.h"

namespace redomirror::dictionary {
namespace {

// Tables leave before others take their names; what depends on a table comes after it.
int applying_order(const SchemaChange& change) {
  if (change.before) return change.after ? 1 : 0;
  return change.after ? 2 : 3;
}

// A transported table is created over a segment older than itself.
bool came_with_rows(const TableDef& table) {
  return table.cluster_key_columns == 0 && std::ranges::any_of(table.segments, [](const Segment& segment) {
           return segment.kind == Segment::Kind::rows && segment.data_object != 0 &&
                  segment.data_object < segment.object;
         });
}

// While its segments were not all known, its changes were not even seen.
bool became_decodable_index(const SchemaChange& change) {
  return change.after->index_organized && !change.before->undecodable.empty() &&
         change.after->undecodable.empty();
}

bool has_masks(const TableDef& table) {
  return std::ranges::any_of(table.columns, [](const ColumnDef& column) { return !column.mask.empty(); });
}

// Or gives rows the values of a masked column before capture knows of that column.
bool changes_masks(const SchemaChange& change) {
  for (std::size_t at = 0; at < change.after->columns.size(); ++at) {
    const ColumnDef& column = change.after->columns[at];
    const auto listed =
        std::ranges::find(change.columns, static_cast<std::uint16_t>(at), &ColumnChange::after);
    if (listed != change.columns.end() && !listed->before) {
      if (!column.mask.empty() && !listed->default_text.empty() && !column.has_fast_default) return true;
      continue;
    }
    const ColumnDef& old = listed != change.columns.end()
                               ? change.before->columns[*listed->before]
                               : *std::ranges::find(change.before->columns, column.name, &ColumnDef::name);
    if (old.mask != column.mask) return true;
  }
  return false;
}

bool alters_structure(DdlAction action) {
  return action != DdlAction::other && action != DdlAction::truncate;
}

// Online redefinition swaps two names in one commit, which no target can do in two renames.
void untangle_swapped_names(std::vector<SchemaChange>& changes) {
  const auto renames = [](const SchemaChange& change) {
    return change.before && change.after && change.before->name != change.after->name;
  };
  for (std::size_t index = 0; index < changes.size() && applying_order(changes[index]) <= 1; ++index) {
    if (!renames(changes[index])) continue;
    const TablePtr renamed = changes[index].after;
    const auto holder =
        std::find_if(changes.begin() + static_cast<std::ptrdiff_t>(index) + 1, changes.end(),
                     [&](const SchemaChange& other) {
                       return renames(other) && other.before->qualified_name() == renamed->qualified_name();
                     });
    if (holder == changes.end()) continue;
    auto aside = std::make_shared<TableDef>(*holder->before);
    aside->name = "RM$RENAMING$" + std::to_string(aside->object);
    SchemaChange step;
    step.scn = holder->scn;
    step.object_kind = holder->object_kind;
    step.object = holder->object;
    step.owner = aside->owner;
    step.name = aside->name;
    step.before = std::exchange(holder->before, aside);
    step.after = aside;
    changes.insert(changes.begin() + static_cast<std::ptrdiff_t>(index), std::move(step));
  }
}

}  // namespace

class LiveCatalog::Commit {
 public:
  Commit(LiveCatalog& catalog, Scn scn) : catalog_(catalog), store_(catalog.dictionary_.rows), scn_(scn) {}

  std::vector<SchemaChange> run(std::span<const DdlStatement> logged) {
    for (const DdlStatement& statement : logged) take_statement(statement);
    check_sys_layouts();
    touch_children();
    for (const auto& entry : catalog_.touched_) catalog_.note_withheld(entry.first);
    for (Placed& placed : statements_) mask_excluded_values(placed);
    for (const auto& [object, was] : catalog_.touched_) {
      catalog_.note_parts(object);
      finish_table(object, was);
    }
    pass_on_other_statements();
    for (const auto& entry : catalog_.touched_) finish_sequence(entry.first);
    for (const std::uint32_t object : catalog_.changed_objects_) forget_if_foreign(object);
    catalog_.touched_.clear();
    catalog_.changed_objects_.clear();
    std::ranges::stable_sort(changes_, {}, applying_order);
    untangle_swapped_names(changes_);
    return std::move(changes_);
  }

 private:
  struct Placed {
    Statement statement;
    std::uint32_t table = 0;  // The table that it is about, or whose index it is about.
    bool passed_on = false;
  };

  void check_sys_layouts() {
    bool same = true;
    for (const auto& entry : catalog_.touched_) {
      if (catalog_.sys_redo_.is_followed_object(entry.first))
        same = catalog_.sys_redo_.has_same_layout(catalog_.dictionary_, entry.first) && same;
    }
    if (same) return;
    catalog_.forget_details();
    catalog_.sys_redo_ = SysRedo(catalog_.dictionary_, catalog_.charset_);
  }

  // A foreign key names its parent's table and columns.
  void touch_children() {
    std::set<std::uint32_t> children;
    for (const auto& entry : catalog_.touched_) {
      if (const auto found = catalog_.children_of_.find(entry.first); found != catalog_.children_of_.end())
        children.insert(found->second.begin(), found->second.end());
    }
    for (const std::uint32_t child : children) catalog_.touch(child);
  }

  void take_statement(const DdlStatement& logged) {
    std::optional<Statement> statement = read_statement(logged, catalog_.charset_, store_);
    if (!statement) return;
    if (const std::optional<LoggingDdl> logging = read_logging_ddl(statement->text))
      set_database_logging(*logging);
    const DdlText& says = statement->says;
    std::uint32_t table = 0;
    if (says.kind == ObjectKind::table) {
      table = find_table(statement->object, says.object);
      if (table != 0) catalog_.touch(table);
    } else if (says.kind == ObjectKind::index && catalog_.whole_of(statement->object) != statement->object) {
      table = catalog_.whole_of(statement->object);
    }
    if (says.action == DdlAction::exchange_partition) {
      exchanged_table_ = find_table(0, says.related);
      if (exchanged_table_ != 0) catalog_.touch(exchanged_table_);
    }
    statements_.push_back({std::move(*statement), table, false});
  }

  // A default is the value of every older row, and a check or a query may spell out others.
  void mask_excluded_values(Placed& placed) const {
    const Withheld& withheld = catalog_.withheld();
    Statement& statement = placed.statement;
    if (withheld.empty()) return;
    const bool tells_of_rows = statement.says.kind == ObjectKind::table
                                   ? role_of(store_, placed.table) != TableRole::definition_only &&
                                         (statement.says.action == DdlAction::create_as_select ||
                                          withheld.is_named_in(statement.text, placed.table))
                                   : withheld.is_named_in(statement.text);
    if (!tells_of_rows) return;
    std::string masked = hide_literals(statement.text);
    statement.password_masked = statement.password_masked || masked != statement.text;
    statement.text = std::move(masked);
  }

  void set_database_logging(const LoggingDdl& logging) {
    DatabaseFacts& facts = catalog_.dictionary_.database;
    if (logging.primary_keys) facts.logs_primary_keys = logging.adds;
    if (logging.all_columns) facts.logs_all_columns = logging.adds;
    ++catalog_.memory_.revision;
    catalog_.touch_everything();
  }

  // By the logged number if that is a table's, else by name; 0 if it is none of ours.
  std::uint32_t find_table(std::uint32_t logged_object, const DdlName& name) const {
    const std::uint32_t whole = catalog_.whole_of(logged_object);
    const auto touched = catalog_.touched_.find(whole);
    if (role_of(store_, whole) != TableRole::none ||
        (touched != catalog_.touched_.end() && touched->second.role != TableRole::none))
      return whole;
    if (const auto named = catalog_.mirrored_by_name_.find(name); named != catalog_.mirrored_by_name_.end())
      return named->second;
    for (const auto& entry : catalog_.touched_) {
      if (role_of(store_, entry.first) != TableRole::none && catalog_.name_of_object(entry.first) == name)
        return entry.first;
    }
    return 0;
  }

  std::vector<const Statement*> claim_statements(std::uint32_t table) {
    std::vector<const Statement*> own;
    for (Placed& placed : statements_) {
      if (placed.table != table || placed.statement.says.kind != ObjectKind::table) continue;
      placed.passed_on = true;
      own.push_back(&placed.statement);
    }
    return own;
  }

  void finish_table(std::uint32_t object, const Touched& was) {
    const auto mirrored = catalog_.mirrored_.find(object);
    const BuiltTable before = mirrored == catalog_.mirrored_.end() ? BuiltTable() : mirrored->second;
    BuiltTable after = catalog_.build_if_mirrored(object);
    if (!before.definition && !after.definition) return;
    const std::vector<const Statement*> own = claim_statements(object);
    const bool stays = before.definition && after.definition;
    if (stays && !own.empty()) refuse_if_unfollowed(*own.front(), after);
    const bool same =
        stays && same_definition(*before.definition, *after.definition) && same_encryption(before, after);
    if (same) after.definition = before.definition;
    catalog_.set_mirrored(object, after);
    if (same && own.empty() && object != exchanged_table_) return;

    SchemaChange change = table_difference(before, after, scn_);
    if (!own.empty()) {
      attach(*own.front(), change);
      add_default_texts(own.front()->says, change);
    }
    // The statement would give a target's columns types and constraints that masked values do not fit.
    if (!own.empty() && change.after && has_masks(*change.after)) change.password_masked = true;
    if (stays) {
      judge_staying_rows(own.empty() ? nullptr : own.front(), change);
      // What redo such a rewrite leaves is not known.
      if (values_were_reencrypted(before, after, !own.empty()) || became_decodable_index(change) ||
          changes_masks(change))
        change.rows = SchemaChange::Rows::reload_required;
    } else {
      forget_losses(object);
      if (change.after && (was.role != TableRole::none || came_with_rows(*change.after)))
        change.rows = SchemaChange::Rows::reload_required;
    }
    changes_.push_back(std::move(change));
    for (std::size_t further = 1; further < own.size() && after.definition; ++further)
      pass_on_further(*own[further], after, stays);
  }

  void pass_on_further(const Statement& statement, const BuiltTable& table, bool existed) {
    // Those that follow a CREATE TABLE are Oracle's own steps in it.
    if (!existed) return;
    SchemaChange& change = changes_.emplace_back(table_difference(table, table, scn_));
    attach(statement, change);
    judge_rows(statement.says, {}, store_, change);
  }

  void refuse_if_unfollowed(const Statement& statement, BuiltTable& table) const {
    if (catalog_.follows_ddl() || !alters_structure(statement.says.action)) return;
    auto refused = std::make_shared<TableDef>(*table.definition);
    refused->undecodable =
        "DDL changed it, and the dictionary does not describe the SYS tables that tell how";
    refused->undecodable_remedy = "make the dictionary with scripts/export-dictionary.sql";
    table.definition = std::move(refused);
  }

  std::vector<std::uint32_t> forget_losses(std::uint32_t table) {
    auto losses = catalog_.memory_.unexplained_losses.extract(table);
    if (!losses) return {};
    ++catalog_.memory_.revision;
    return std::move(losses.mapped());
  }

  // With no statement of its own, a table may be reached by another's: TRUNCATE CLUSTER, CASCADE, EXCHANGE.
  void judge_staying_rows(const Statement* own, SchemaChange& change) {
    std::vector<std::uint32_t> lost = lost_data_objects(*change.before, *change.after);
    if (change.object == exchanged_table_) {
      forget_losses(change.object);
      change.rows = SchemaChange::Rows::reload_required;
    } else if (own != nullptr) {
      const std::vector<std::uint32_t> earlier = forget_losses(change.object);
      if (replaces_segments(own->says.action)) lost.insert(lost.end(), earlier.begin(), earlier.end());
      judge_rows(own->says, std::move(lost), store_, change);
    } else if (!lost.empty() && !statements_.empty()) {
      judge_rows(statements_.front().statement.says, std::move(lost), store_, change);
    } else if (!lost.empty()) {
      std::vector<std::uint32_t>& losses = catalog_.memory_.unexplained_losses[change.object];
      losses.insert(losses.end(), lost.begin(), lost.end());
    }
  }

  static bool replaces_segments(DdlAction action) {
    return action == DdlAction::move || action == DdlAction::reshape_partitions ||
           action == DdlAction::add_partition || action == DdlAction::drop_partition ||
           action == DdlAction::truncate_partition;
  }

  DdlName name_then_or_now(std::uint32_t object) const {
    const auto touched = catalog_.touched_.find(object);
    return touched != catalog_.touched_.end() && !touched->second.name.name.empty()
               ? touched->second.name
               : catalog_.name_of_object(object);
  }

  // Temporary and external tables have no rows to mirror, but a replica needs their definitions.
  bool takes(const Placed& placed) const {
    DdlText says = placed.statement.says;
    if (says.kind == ObjectKind::table) {
      const auto touched = catalog_.touched_.find(placed.table);
      return touched != catalog_.touched_.end() && catalog_.selection_.takes_table(says.object) &&
             (touched->second.role == TableRole::definition_only ||
              role_of(store_, placed.table) == TableRole::definition_only);
    }
    if (placed.table != 0) says.related = name_then_or_now(placed.table);
    return catalog_.selection_.takes_statement(says);
  }

  void pass_on_other_statements() {
    // Beside a table's statement, one about an index or a sequence is Oracle's own step in it.
    const bool about_a_table = std::ranges::any_of(
        statements_, [](const Placed& placed) { return placed.statement.says.kind == ObjectKind::table; });
    for (const Placed& placed : statements_) {
      const DdlText& says = placed.statement.says;
      const bool is_step =
          about_a_table && (says.kind == ObjectKind::index || says.kind == ObjectKind::sequence);
      if (placed.passed_on || is_step || !takes(placed)) continue;
      attach(placed.statement, add_change(says.kind, placed.statement.object, says.object));
    }
  }

  SchemaChange& add_change(ObjectKind kind, std::uint32_t object, const DdlName& name) {
    SchemaChange& change = changes_.emplace_back();
    change.scn = scn_;
    change.object_kind = name_of(kind);
    change.object = object;
    change.owner = name.owner;
    change.name = name.name;
    return change;
  }

  void finish_sequence(std::uint32_t object) {
    auto& sequences = catalog_.database_.sequences;
    std::optional<SequenceDef> before;
    if (auto known = sequences.extract(object)) before = std::move(known.mapped());
    const std::optional<SequenceDef> after = catalog_.describe_if_mirrored(object);
    if (after) sequences[object] = *after;
    if (before == after) return;
    const SequenceDef latest = after.value_or(before.value_or(SequenceDef()));
    const DdlName name{latest.owner, latest.name};
    const auto stated = std::ranges::find_if(changes_, [&](const SchemaChange& change) {
      return change.object_kind == name_of(ObjectKind::sequence) &&
             (change.object == object || DdlName{change.owner, change.name} == name);
    });
    SchemaChange& change =
        stated != changes_.end() ? *stated : add_change(ObjectKind::sequence, object, name);
    change.object = object;
    change.sequence = after;
    if (!after) change.action = DdlAction::drop;
  }

  // Of an object outside the described schemas only the OBJ$ row stays, so that its redo is known not to be
  // ours.
  void forget_if_foreign(std::uint32_t object) {
    const SysRow* row = store_.first(SysTable::obj, object);
    const bool is_view = row != nullptr && row->integer(sys_obj::type) == object_type::view;
    const std::uint32_t whole = catalog_.whole_of(object);
    const bool is_ours = catalog_.selection_.describes_schema(owner_of(store_, whole)) ||
                         catalog_.sys_redo_.is_followed_object(whole);
    if (row == nullptr) catalog_.table_of_part_.erase(object);
    if (is_ours && !is_view) return;
    catalog_.table_of_part_.erase(object);
    for (const SysTableSpec& table : sys_tables()) {
      if (describes_object(table.id) && table.id != SysTable::obj)
        catalog_.dictionary_.rows.erase_all(table.id, object);
    }
  }

  LiveCatalog& catalog_;
  const SysStore& store_;
  Scn scn_;
  std::vector<Placed> statements_;
  std::uint32_t exchanged_table_ = 0;
  std::vector<SchemaChange> changes_;
};

std::vector<SchemaChange> LiveCatalog::finish_transaction(Scn commit_scn,
                                                          std::span<const DdlStatement> statements) {
  return Commit(*this, commit_scn).run(statements);
}

std::vector<SchemaChange> LiveCatalog::change_filter(const FilterRules& rules, Scn scn) {
  Filter filter(rules);
  check_filter(filter);
  const bool upgrades = std::exchange(memory_.of_first_release, false);
  if (rules == rules_ && !upgrades) return {};
  filter_ = std::move(filter);
  memory_.withheld.keep_only_what(filter_);
  const bool begins_fetching = rules.fetches && !rules_.fetches;
  rules_ = rules;
  std::vector<SchemaChange> changes = choose_tables_anew(scn, upgrades);
  // Capture has kept nothing of what open transactions did to a table that it refused.
  for (SchemaChange& change : changes) {
    if (begins_fetching && change.before && change.after && !change.before->undecodable.empty())
      change.rows = SchemaChange::Rows::reload_required;
  }
  return changes;
}

std::vector<SchemaChange> LiveCatalog::choose_tables_anew(Scn scn, bool upgrades) {
  ++memory_.revision;
  touch_everything();
  std::vector<SchemaChange> changes = finish_transaction(scn, {});
  for (const auto& [object, table] : mirrored_) {
    // The stream's definition does not show how these keys are enforced.
    if (upgrades && has_loose_keys(*table.definition) &&
        std::ranges::count(changes, object, &SchemaChange::object) == 0)
      changes.push_back(table_difference(table, table, scn));
  }
  for (SchemaChange& change : changes) change.filter_changed = true;
  return changes;
}

}  // namespace redomirror::dictionary
