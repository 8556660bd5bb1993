#include "targets/oracle/ddl_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "oracle/dictionary/ddl_text.h"
#include "oracle/dictionary/sql_literals.h"
#include "targets/oracle/oracle_schema.h"
#include "targets/oracle/routine_ddl.h"
#include "targets/oracle/table_comparison.h"
#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

using DisabledKind = DisabledObjects::Kind;

// The object, column, key, partition or privilege exists already, or does no longer.
constexpr std::array ora_done_already{904,  942,  955,  957,   1408,  1418,  1430,  1432, 1434,
                                      1442, 1451, 1918, 1919,  1920,  1921,  1927,  1951, 1952,
                                      2149, 2260, 2261, 2264,  2275,  2289,  2441,  2442, 2443,
                                      4043, 4080, 4081, 14012, 14013, 14074, 14312, 23292};
constexpr int ora_no_privilege = 1031;
constexpr int ora_no_quota = 1950;
constexpr std::array ora_no_such_index_or_trigger{1418, 4080};
// The partition, the subpartition, or any at all.
constexpr std::array ora_no_such_partition{2149, 14251, 14253, 14501, 14702};

template <class Codes>
bool has_code(const Codes& codes, const OracleRefusal& refusal) {
  return std::ranges::find(codes, refusal.code()) != codes.end();
}

// A string or number that means the same on any database at any time.
bool is_constant_default(const ColumnDef& column, const std::string& expression) {
  if (column.type == ColumnType::number)
    return expression.find_first_not_of("+-.0123456789") == std::string::npos;
  const DdlWords words(expression);
  return (column.type == ColumnType::varchar || column.type == ColumnType::character) && words.size() == 1 &&
         words[0].kind == dictionary::SqlToken::Kind::string;
}

std::vector<std::string> names_of_columns(const TableDef& table, const std::vector<std::uint16_t>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::uint16_t column : columns) names.push_back(table.columns[column].name);
  return names;
}

class DdlReplay {
 public:
  DdlReplay(OracleSession& session, DisabledObjects& disabled, const StructureChange& change, bool in_doubt)
      : session_(session),
        disabled_(disabled),
        change_(change),
        source_(*change.source),
        options_(*change.options),
        words_(source_.text),
        in_doubt_(in_doubt) {}

  bool run() {
    if (change_.before == nullptr && change_.after == nullptr) return follow_other_object();
    if (change_.before != nullptr) {
      session_.drop_parking(*change_.before);
      constraints_ = session_.catalog().constraints(change_.before->owner, change_.before->name);
      if (words_.has("CONSTRAINT"))
        std::ranges::move(session_.catalog().checks(change_.before->owner, change_.before->name),
                          std::back_inserter(constraints_));
      map_constraint_names();
    }
    if (follow_switch()) return false;
    const bool replays = can_replay_table() && replay_table();
    if (!replays) follow_definition();
    if (change_.after == nullptr) return replays;
    record_foreign_keys();
    // What the statement did not bring, as when it was not replayed or the schema has only now become known.
    if (change_.before != nullptr && exists(*change_.after))
      complete_oracle_table(session_, *change_.after, change_.before,
                            index_follows() && source_.before->schema);
    return replays;
  }

 private:
  bool wants(const std::string& kind) const {
    return options_.ddl.runs_statements && !options_.ddl.left_out.contains(kind);
  }
  const std::string& source_schema() const {
    return source_.current_schema.empty() ? source_.owner : source_.current_schema;
  }
  bool exists(const MirrorTable& table) {
    return !session_.catalog().columns(table.owner, table.name).empty();
  }
  void warn(const std::string& what) const {
    log_warning(
        fmt::format("DDL at SCN {} ({}): {}", source_.scn, dictionary::mark_literals(source_.text), what));
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw TargetError(Recovery::stop, session_.description(), problem, "replace or skip the DDL");
  }

  // One that the statement refers to, and that we cannot translate.
  std::optional<std::string> system_made_name() const {
    for (std::size_t at = 1; at < words_.size(); ++at) {
      const std::string& name = words_[at].text;
      const bool is_given = words_.is(0, "CREATE") || (at > 1 && words_.is(at - 2, "ADD"));
      if (!is_given && is_system_made_name(name) && !constraint_names_.contains(name)) return name;
    }
    return std::nullopt;
  }

  bool follow_other_object() {
    const std::string& kind = source_.object_kind;
    if (!wants(kind) || is_upkeep(words_) || follow_switch()) return false;
    if (source_.password_masked && !words_.has("IDENTIFIED")) {
      warn("it names an excluded column, so its values stayed on the source and it was left out");
    } else if (source_.password_masked && source_.action != DdlAction::create) {
      warn("passwords are not mirrored, so this was left out; run it on the target yourself");
    } else if (source_.action == DdlAction::create_as_select) {
      warn("its query is not run on the target; create the table there yourself");
    } else if (const auto name = system_made_name()) {
      if (kind != "index" || words_.has("RENAME"))
        refuse(*name + " is a name that the source made up, and means something else on the target");
      warn("left out, since the index has another name on the target");
    } else {
      execute();
      if (source_.password_masked) warn("passwords are not mirrored; set this one on the target");
      if (kind == "trigger") record_trigger();
    }
    return false;
  }

  void execute() {
    const RewrittenDdl rewritten = rewrite_ddl(
        source_.text, source_schema(), options_, constraint_names_,
        source_.after ? session_.dialect().in_characters(*source_.after) : std::set<std::string>());
    enabled_on_source_ = rewritten.enabled_on_source;
    // The administrator who creates a user need not exist on the target.
    const bool has_schema =
        source_.object_kind != "user" && source_.object_kind != "role" && source_.object_kind != "tablespace";
    session_.set_ddl_context(has_schema ? resolving_schema() : session_.dialect().facts.schema);
    for (const std::string& statement : for_each_grantee(rewritten.text, session_.dialect().facts.schema))
      define(statement);
    session_.set_ddl_context(session_.dialect().facts.schema);
  }

  void define(const std::string& statement) {
    try {
      define_perhaps_again(session_, statement, in_doubt_);
    } catch (const OracleRefusal& refusal) {
      // A table with rules has no trigger of the source's, and only some of its indexes.
      if (needs_no_change(words_, source_.object_kind, refusal) ||
          (options_.has_row_rules() && has_code(ora_no_such_index_or_trigger, refusal)))
        return warn("skipped, because the target says: " + refusal.problem());
      // No row needs an index, and the target's table may be partitioned in another way or not at all.
      if (source_.object_kind != "index" || !words_.is(0, "CREATE") ||
          refusal.is_any({ora_no_privilege, ora_no_quota}))
        throw;
      const std::string plainer = unpartitioned_index(statement);
      plainer != statement ? define(plainer)
                           : warn("the target goes without this index: " + refusal.problem());
    }
  }

  // A deployment account may be missing on the target; it will have qualified its names then.
  std::string resolving_schema() {
    std::string schema = target_owner_of(source_schema(), options_);
    const bool known =
        !session_.query("SELECT 1 FROM SYS.ALL_USERS WHERE USERNAME = ?", {schema}).rows.empty();
    if (!known && source_schema() == source_.owner && source_.owner != "PUBLIC" && !source_.owner.empty()) {
      refuse("the user " + schema + " does not exist");
    }
    return known ? schema : session_.dialect().facts.schema;
  }

  void record_trigger() {
    const std::string owner = target_owner_of(source_.owner, options_);
    if (source_.action == DdlAction::create)
      disabled_.record(DisabledKind::trigger, owner, source_.name, enabled_on_source_);
    if (source_.action == DdlAction::drop) disabled_.forget(DisabledKind::trigger, owner, source_.name);
    if (words_.is(0, "ALTER") && words_.has("RENAME TO"))
      carry_record(DisabledKind::trigger, owner, source_.name);
  }

  // To the name that ends a RENAME.
  void carry_record(DisabledKind kind, const std::string& owner, const std::string& old_name) {
    const std::optional<bool> enabled = disabled_.recorded(kind, owner, old_name);
    if (!enabled) return;
    disabled_.record(kind, owner, words_[words_.size() - 1].text, *enabled);
    disabled_.forget(kind, owner, old_name);
  }

  // The target's foreign key, if that is the one constraint that the statement names.
  const OracleConstraint* named_foreign_key() const {
    const std::size_t at = words_.find("CONSTRAINT");
    if (words_.find("CONSTRAINT", at + 1) < words_.size()) return nullptr;
    const auto mapped = constraint_names_.find(words_[at + 1].text);
    const auto found = std::ranges::find(
        constraints_, mapped != constraint_names_.end() ? mapped->second : words_[at + 1].text,
        &OracleConstraint::name);
    return found != constraints_.end() && found->kind == OracleConstraint::Kind::foreign ? &*found : nullptr;
  }

  // Enabling or disabling a trigger or a foreign key changes our record alone.
  bool follow_switch() {
    const bool enables = words_.has("ENABLE");
    if (!words_.is(0, "ALTER") || enables == words_.has("DISABLE") || words_.has("ADD")) return false;
    if (words_.is(1, "TRIGGER")) {
      disabled_.record(DisabledKind::trigger, target_owner_of(source_.owner, options_), source_.name,
                       enables);
    } else if (words_.has("ALL TRIGGERS")) {
      const TargetName table = target_name_of(source_.owner, source_.name, options_);
      for (const OracleTrigger& trigger : session_.catalog().triggers(table.owner, table.name))
        disabled_.record(DisabledKind::trigger, trigger.owner, trigger.name, enables);
    } else if (const OracleConstraint* key = named_foreign_key()) {
      disabled_.record(DisabledKind::foreign_key, key->owner, key->name, enables);
    } else {
      return false;
    }
    return true;
  }

  // A constraint is known by its kind and columns, whatever each database calls it.
  void map_constraint_names() {
    const auto map = [&](const TableDef& table, const auto& key, OracleConstraint::Kind kind) {
      const std::vector<std::string> columns = names_of_columns(table, key.columns);
      const auto twin = std::ranges::find_if(constraints_, [&](const OracleConstraint& other) {
        return other.kind == kind && other.columns == columns;
      });
      const bool has_namesake = !is_system_made_name(key.name) &&
                                std::ranges::count(constraints_, key.name, &OracleConstraint::name) > 0;
      if (twin != constraints_.end() && !has_namesake) constraint_names_.emplace(key.name, twin->name);
    };
    const bool gives_names = words_.has("ADD") || words_.has("RENAME");
    for (const TablePtr& table : {source_.before, gives_names ? nullptr : source_.after}) {
      if (!table) continue;
      for (const auto* keys : {&table->keys, &table->unenforced_keys}) {
        for (const KeyDef& key : *keys)
          map(*table, key, key.primary ? OracleConstraint::Kind::primary : OracleConstraint::Kind::unique);
      }
      for (const ForeignKeyDef& key : table->foreign_keys) map(*table, key, OracleConstraint::Kind::foreign);
      if (!table->schema) continue;
      for (const ConstraintDef& constraint : table->schema->constraints) {
        const OracleConstraint* twin = twin_of(constraint, constraints_);
        if (twin == nullptr) {
          absent_constraints_.insert(constraint.name);
        } else if (twin->name != constraint.name || is_system_made_name(twin->name)) {
          constraint_names_.emplace(constraint.name, twin->name);
        }
      }
    }
  }

  // The target would give old rows other values than the source did, or give them twice.
  bool adds_computed_values() const {
    return words_.has("IDENTITY") || std::ranges::any_of(source_.columns, [&](const ColumnChange& change) {
             if (change.before || !change.after || change.default_text.empty()) return false;
             const ColumnDef& column = source_.after->columns[*change.after];
             return !column.has_fast_default || !is_constant_default(column, change.default_text);
           });
  }

  bool can_replay_table() {
    if (source_.text.empty() || source_.password_masked || source_.filter_changed ||
        change_.after == nullptr || !wants("table"))
      return false;
    if (is_upkeep(words_) || has_unloadable_partitions(words_)) return false;
    if (change_.before == nullptr)
      return source_.action == DdlAction::create && (in_doubt_ || !exists(*change_.after));
    if (!exists(*change_.before)) return false;
    switch (source_.action) {
      case DdlAction::add_column: return !adds_computed_values();
      case DdlAction::modify_column:
      case DdlAction::rename_column:
      case DdlAction::drop_column:
      case DdlAction::set_unused: return true;
      case DdlAction::add_partition:
      case DdlAction::drop_partition:
      case DdlAction::truncate_partition:
      case DdlAction::reshape_partitions:
        return !system_made_name() &&
               (words_.has("PARTITION BY") ||
                session_.catalog().is_partitioned(change_.before->owner, change_.before->name));
      case DdlAction::other: return can_replay_other_clause();
      default: return false;
    }
  }

  // A table that we created has none of the keys that the source did not enforce.
  bool changes_missing_key() const {
    return std::ranges::any_of(source_.before->unenforced_keys, [&](const KeyDef& key) {
      const bool is_named = !key.name.empty() && words_[words_.find("CONSTRAINT") + 1].text == key.name;
      return (is_named || std::ranges::count(source_.after->unenforced_keys, key) == 0) &&
             std::ranges::none_of(constraints_, [&](const OracleConstraint& other) {
               return other.kind != OracleConstraint::Kind::foreign &&
                      other.columns == names_of_columns(*source_.before, key.columns);
             });
    });
  }

  bool can_replay_other_clause() {
    const bool is_constraint = words_.has("CONSTRAINT") || words_.has("PRIMARY KEY") ||
                               words_.has("UNIQUE") || words_.has("CHECK") || words_.has("FOREIGN KEY");
    if (is_constraint && !words_.has("SUPPLEMENTAL LOG") && !wants("constraint")) return false;
    const std::size_t named = words_.find("CONSTRAINT") + 1;
    if (changes_missing_key() || (words_.is_name(named) && absent_constraints_.contains(words_[named].text)))
      return false;
    const bool is_about_partitions =
        words_.has("PARTITION") || words_.has("SUBPARTITION") || words_.has("SET INTERVAL");
    if (is_about_partitions && !is_constraint &&
        !session_.catalog().is_partitioned(change_.before->owner, change_.before->name))
      return false;
    const std::optional<std::string> name = system_made_name();
    // The definitions tell what became of a NOT NULL, but not of a CHECK.
    if (name && name->starts_with("SYS_C") && source_.columns.empty() &&
        source_.before->keys == source_.after->keys &&
        source_.before->unenforced_keys == source_.after->unenforced_keys) {
      refuse(*name +
             " is a name that the source made up, and we cannot tell which constraint that is on the target");
    }
    return !name;
  }

  // Whether the target's columns show that the statement has run.
  bool columns_have_changed() {
    const std::vector<OracleColumn> columns =
        session_.catalog().columns(change_.after->owner, change_.after->name);
    if (change_.before == nullptr) return !columns.empty();
    return std::ranges::any_of(source_.columns, [&](const ColumnChange& change) {
      if (!change.after)
        return std::ranges::count(columns, source_.before->columns[change.before.value_or(0)].name,
                                  &OracleColumn::name) == 0;
      return (!change.before || change.renamed) &&
             std::ranges::count(columns, source_.after->columns[*change.after].name, &OracleColumn::name) > 0;
    });
  }

  // False if the target turns out to lack the partition.
  bool replay_table() {
    const std::size_t partition = std::min(words_.find("ADD PARTITION"), words_.find("ADD SUBPARTITION"));
    const bool adds_unnamed = partition < words_.size() &&
                              (!words_.is_name(partition + 2) || words_.is(partition + 2, "TABLESPACE"));
    if (in_doubt_ && (adds_unnamed || words_.has("COALESCE")))
      refuse("it was cut off, and the target does not show whether it took effect");
    if (change_.before != nullptr && !source_.columns.empty()) drop_value_index();
    create_default_sequences(session_, *change_.after);
    try {
      if (!in_doubt_ || !columns_have_changed()) execute();
    } catch (const OracleRefusal& refusal) {
      if (!has_code(ora_no_such_partition, refusal)) throw;
      session_.set_ddl_context(session_.dialect().facts.schema);
      return false;
    }
    if (words_.has("PARTITION BY")) allow_row_movement(session_, *change_.after);
    if (const OracleConstraint* key = named_foreign_key(); key != nullptr && words_.has("RENAME CONSTRAINT"))
      carry_record(DisabledKind::foreign_key, key->owner, key->name);
    allow_nulls();
    return true;
  }

  // It can stand in the way of a change to its columns, and is built again at the next lookup.
  void drop_value_index() {
    for (const ExistingIndex& index : session_.inspect(*change_.before).value_or(ExistingTable()).indexes) {
      if (index.name == helper_name(*change_.before, "values"))
        session_.define(session_.dialect().drop_index(*change_.before, index.name));
    }
  }

  // For columns that the filter leaves out, and those that only a dropped primary key kept from NULL.
  void allow_nulls() {
    const MirrorTable& table = *change_.after;
    const bool may_add_columns =
        source_.action == DdlAction::create || source_.action == DdlAction::add_column;
    const std::vector<dictionary::DdlColumn> declared = dictionary::read_ddl_text(source_.text).columns;
    for (const OracleColumn& column : session_.catalog().columns(table.owner, table.name)) {
      if (column.nullable || column.is_virtual) continue;
      const auto mirrored = std::ranges::find(table.source->columns, column.name, &ColumnDef::name);
      const bool needs_nulls = mirrored != table.source->columns.end()
                                   ? mirrored->nullable
                                   : may_add_columns && std::ranges::count(declared, column.name,
                                                                           &dictionary::DdlColumn::name) > 0;
      if (needs_nulls) session_.define(session_.dialect().set_nullable(table, quote_name(column.name), true));
    }
  }

  // A change that comes with no statement is that of an index, whose own statement follows.
  bool index_follows() const {
    return source_.text.empty() && !source_.filter_changed && wants("index") &&
           !(source_.after && source_.after->shape);
  }

  void follow_definition() {
    try {
      change_sql_table(session_, change_, !index_follows());
    } catch (const OracleRefusal& refusal) {
      if (!in_doubt_ || !has_code(ora_done_already, refusal)) throw;
    }
    if (source_.action != DdlAction::add_column || change_.after == nullptr || !wants("table") ||
        !exists(*change_.after))
      return;
    for (const ColumnChange& change : source_.columns) {
      if (!change.before && change.after && !change.default_text.empty())
        declare_default(*change.after, change.default_text);
    }
    if (!source_.after->schema && (words_.has("CHECK") || words_.has("REFERENCES") || words_.has("IDENTITY")))
      warn("the column was added without its checks, foreign keys or identity; add those on the target");
  }

  // For rows that the target's own users insert. Old rows may still be waiting for their values.
  void declare_default(std::uint16_t column, const std::string& expression) {
    const MirrorTable& table = *change_.after;
    const std::string modify = fmt::format("ALTER TABLE {} MODIFY ({} ", session_.dialect().table_name(table),
                                           session_.dialect().column_name(table, column));
    create_default_sequences(session_, table);
    const std::string clause = rewrite_ddl("DEFAULT " + expression, source_schema(), options_).text;
    session_.set_ddl_context(resolving_schema());
    session_.define(modify + clause + ")");
    session_.set_ddl_context(session_.dialect().facts.schema);
    const std::vector<OracleColumn> columns = session_.catalog().columns(table.owner, table.name);
    if (table.column(column).nullable ||
        !std::ranges::find(columns, table.column(column).name, &OracleColumn::name)->nullable)
      return;
    define_perhaps_again(session_, modify + "NOT NULL ENABLE NOVALIDATE)", in_doubt_);
  }

  // The source's dictionary tells their state; for one that it does not list, the statement does.
  void record_foreign_keys() {
    const TableDef& definition = *source_.after;
    for (const OracleConstraint& key :
         session_.catalog().constraints(change_.after->owner, change_.after->name)) {
      if (key.kind != OracleConstraint::Kind::foreign) continue;
      const auto listed = std::ranges::find_if(definition.foreign_keys, [&](const ForeignKeyDef& other) {
        return names_of_columns(definition, other.columns) == key.columns;
      });
      const bool is_new = std::ranges::count(constraints_, key.name, &OracleConstraint::name) == 0 ||
                          (in_doubt_ && !disabled_.recorded(DisabledKind::foreign_key, key.owner, key.name));
      if (listed != definition.foreign_keys.end()) {
        disabled_.record(DisabledKind::foreign_key, key.owner, key.name, listed->enabled);
      } else if (is_new && words_.has("REFERENCES")) {
        disabled_.record(DisabledKind::foreign_key, key.owner, key.name,
                         rewrite_ddl(source_.text, source_schema(), options_).enabled_on_source);
      }
    }
  }

  OracleSession& session_;
  DisabledObjects& disabled_;
  const StructureChange& change_;
  const SchemaChange& source_;
  const ApplyOptions& options_;
  DdlWords words_;
  bool in_doubt_;
  std::vector<OracleConstraint> constraints_;  // The table's on the target, before the change.
  std::map<std::string, std::string> constraint_names_;
  std::set<std::string> absent_constraints_;  // Of the source's.
  bool enabled_on_source_ = true;
};

}  // namespace

bool replay_ddl(OracleSession& session, DisabledObjects& disabled, const StructureChange& change,
                bool in_doubt) {
  return DdlReplay(session, disabled, change, in_doubt).run();
}

void define_perhaps_again(OracleSession& session, const std::string& statement, bool in_doubt) {
  try {
    session.define(statement);
  } catch (const OracleRefusal& refusal) {
    if (!in_doubt || !has_code(ora_done_already, refusal)) throw;
    log_info("a DDL that was cut off had taken effect: " + refusal.problem());
  }
}

}  // namespace redomirror
