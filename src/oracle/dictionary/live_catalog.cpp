#include "oracle/dictionary/live_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/field_codec.h"
#include "model/shared_definition.h"
#include "oracle/dictionary/encryption.h"
#include "oracle/dictionary/file_formats.h"
#include "oracle/dictionary/schema_builder.h"
#include "oracle/dictionary/table_segments.h"
#include "oracle/values/masks.h"

namespace redomirror::dictionary {
namespace {

constexpr std::uint32_t saved_catalog_version = 6;
constexpr unsigned compressed_storage_bit = 2;  // DEFERRED_STG$.FLAGS_STG

const Charset& charset_named(const std::string& name) {
  const Charset* charset = Charset::find(name);
  if (charset == nullptr) {
    throw Error("dictionary", fmt::format("the character set {} cannot be decoded", excerpt(name)),
                "docs/types.md lists those that can");
  }
  return *charset;
}

TablePtr with_masks(const TableDef& plain, const Filter& filter, const std::string& key) {
  auto table = std::make_shared<TableDef>(plain);
  std::vector<bool> lost;
  try {
    for (ColumnDef& column : table->columns) {
      const std::string mask = filter.mask_of(table->owner, table->name, column.name);
      if (!mask.empty() && (column.stored_as_lob || column.type == ColumnType::long_text ||
                            column.type == ColumnType::long_raw))
        throw UsageError("", "the column " + column.name + " is a LOB or a LONG", "exclude it instead");
      if (!mask.empty()) mask_column(column, mask, key);
      if (is_hash_mask(mask)) table->mask_key = key;
      lost.push_back(!keeps_identity(column));
    }
    if (table->undecodable.empty()) drop_keys_with(*table, lost);
  } catch (const Error& error) {
    *table = plain;
    for (ColumnDef& column : table->columns) column.fast_default.reset();
    table->undecodable = "the agent's masks do not fit it: " + error.problem();
    table->undecodable_remedy = error.remedy();
  }
  return table;
}

void add_table_warnings(const SysStore& store, const TableDef& table, std::vector<std::string>& warnings) {
  if (!table.undecodable.empty()) {
    warnings.push_back(fmt::format("{} cannot be mirrored: {}; {}", table.qualified_name(), table.undecodable,
                                   table.undecodable_remedy));
  }
  if (const std::string tablespace = encrypted_tablespace_of(store, table); !tablespace.empty()) {
    warnings.push_back(
        fmt::format("{} cannot be mirrored: it lies in the encrypted tablespace {}; move it, or leave it out",
                    table.qualified_name(), tablespace));
  }
  const SysRow* storage = store.first(SysTable::deferred_stg, table.object);
  if (storage != nullptr && storage->has_bit(sys_deferred_stg::flags, compressed_storage_bit) &&
      table.logging != SupplementalLogging::all) {
    warnings.push_back(
        fmt::format("{} is compressed, so its rows can be read only from supplemental logging; run "
                    "ALTER TABLE {} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS",
                    table.qualified_name(), quoted_table_name(table)));
  }
  for (const ColumnDef& column : table.columns) {
    if (!column.has_fast_default || column.fast_default) continue;
    warnings.push_back(
        fmt::format("the dictionary lacks the default that older rows of {} have in column {}; make it with "
                    "scripts/export-dictionary.sql",
                    table.qualified_name(), column.name));
  }
}

}  // namespace

DatabaseInfo describe_database(const Dictionary& dictionary) {
  const DatabaseFacts& facts = dictionary.database;
  DatabaseInfo database;
  database.name = facts.name;
  database.dbid = static_cast<std::uint32_t>(facts.dbid);
  database.resetlogs_id = static_cast<std::uint32_t>(facts.resetlogs_id);
  database.activation_id = static_cast<std::uint32_t>(facts.activation_id);
  database.container_id = static_cast<std::uint16_t>(facts.container_id);
  database.container_name = facts.container_name;
  database.character_set = static_cast<std::uint16_t>(charset_named(facts.character_set).id());
  if (const Charset* national = Charset::find(facts.national_character_set)) {
    database.national_character_set = static_cast<std::uint16_t>(national->id());
  }
  database.time_zone = facts.time_zone;
  database.zone_regions = dictionary.time_zone_regions;
  database.dictionary_scn = facts.scn;
  database.oldest_open_scn = facts.start_scn;
  return database;
}

LiveCatalog::LiveCatalog(Dictionary dictionary, FilterRules rules, DdlMemory memory)
    : dictionary_(std::move(dictionary)),
      rules_(std::move(rules)),
      filter_(rules_),
      memory_(std::move(memory)),
      charset_(charset_named(dictionary_.database.character_set)),
      sys_redo_(dictionary_, charset_),
      database_(describe_database(dictionary_)) {
  memory_.withheld.keep_only_what(filter_);
  for (const std::uint32_t table : dictionary_.rows.keys(SysTable::tab)) {
    note_parts(table);
    note_withheld(table);
    set_mirrored(table, build_if_mirrored(table));
  }
  for (const std::uint32_t object : dictionary_.rows.keys(SysTable::seq)) {
    if (std::optional<SequenceDef> sequence = describe_if_mirrored(object))
      database_.sequences[object] = std::move(*sequence);
  }
}

std::vector<TablePtr> LiveCatalog::mirrored_tables() const {
  std::vector<TablePtr> tables;
  tables.reserve(mirrored_.size());
  for (const auto& entry : mirrored_) tables.push_back(entry.second.definition);
  return tables;
}

std::shared_ptr<const TableEncryption> LiveCatalog::encryption_of(std::uint32_t table) const {
  const auto found = mirrored_.find(table);
  return found == mirrored_.end() ? nullptr : found->second.encryption;
}

bool LiveCatalog::knows_object(std::uint32_t id) const {
  return id <= dictionary_.database.highest_object || dictionary_.rows.first(SysTable::obj, id) != nullptr ||
         dictionary_.rows.has_data_object(id);
}

std::vector<std::string> LiveCatalog::warnings() const {
  std::vector<std::string> warnings = selection_.unmatched_patterns();
  for (std::string& rename : memory_.withheld.renames(filter_)) warnings.push_back(std::move(rename));
  if (!follows_ddl()) {
    warnings.emplace_back(
        "the dictionary does not describe the SYS tables, so DDL cannot be followed; make it with "
        "scripts/export-dictionary.sql");
  }
  for (const auto& entry : mirrored_)
    add_table_warnings(dictionary_.rows, *entry.second.definition, warnings);
  return warnings;
}

std::optional<Error> LiveCatalog::filter_problem() const {
  const std::vector<std::uint32_t> tables = dictionary_.rows.keys(SysTable::tab);
  std::vector<std::string> unmatched;
  for (const Pattern& pattern : filter_.includes()) {
    // The look-up spares a search of all tables for each of a long list of names.
    if (pattern.kind == ObjectKind::table &&
        !mirrored_by_name_.contains({pattern.owner.text, pattern.name.text}) &&
        !selection_.matches_something(pattern, tables))
      unmatched.push_back(pattern.text);
  }
  if (!unmatched.empty()) {
    return Error("filter.include",
                 fmt::format("no table matches '{}'{}", unmatched.front(),
                             unmatched.size() == 1 ? "" : fmt::format(" or {} more", unmatched.size() - 1)),
                 "correct or remove the pattern, or create the table; a name that is not upper case needs "
                 "double quotes");
  }
  for (const Pattern& pattern : filter_.excludes()) {
    if (!pattern.names_column || !selection_.names_unknown_table(pattern, tables)) continue;
    return Error(
        "filter.exclude", fmt::format("no column matches '{}', so it keeps nothing out", pattern.text),
        "correct the table's name, or remove the pattern; for a table that is yet to come, end its name "
        "with *");
  }
  if (!mirrored_.empty()) return std::nullopt;
  return Error("filter", "no table is mirrored", "check the schemas, and the filter's include and exclude");
}

bool LiveCatalog::follows_ddl() const {
  return sys_redo_.follows(SysTable::obj) && sys_redo_.follows(SysTable::tab) &&
         sys_redo_.follows(SysTable::col);
}

DdlName LiveCatalog::name_of_object(std::uint32_t object) const {
  return {owner_of(dictionary_.rows, object), dictionary_.rows.object_name(object)};
}

std::uint32_t LiveCatalog::whole_of(std::uint32_t object) const {
  const auto part = table_of_part_.find(object);
  return part == table_of_part_.end() ? object : part->second;
}

void LiveCatalog::note_withheld(std::uint32_t table) {
  if (!filter_.withholds_data()) return;
  if (dictionary_.rows.first(SysTable::obj, table) == nullptr) return memory_.withheld.forget(filter_, table);
  if (role_of(dictionary_.rows, table) == TableRole::none) return;
  const NamedTable identity = selection_.identity_of(table);
  if (!selection_.describes_schema(identity.name.owner)) return;
  const auto mirrored = mirrored_.find(table);
  memory_.withheld.follow(filter_, identity,
                          mirrored == mirrored_.end() ? "" : mirrored->second.definition->name);
}

void LiveCatalog::check_filter(const Filter& filter) const {
  if (!filter.withholds_data()) return;
  for (const std::uint32_t table : dictionary_.rows.keys(SysTable::tab)) {
    const DdlName name = name_of_object(table);
    if (role_of(dictionary_.rows, table) != TableRole::rows || !filter.takes_table(name.owner, name.name))
      continue;
    if (const Pattern* unmet = memory_.withheld.unmet_exclusion(filter, selection_.identity_of(table)))
      throw unmet_exclusion_error(*unmet, name);
  }
  Selection(dictionary_, filter, memory_.withheld).refuse_misspelt_exclusions();
}

bool LiveCatalog::mirrors_whole_table_of(const DdlStatement& creation) const {
  const std::optional<Statement> statement = read_statement(creation, charset_, dictionary_.rows);
  if (!statement || statement->says.kind != ObjectKind::table) return false;
  const DdlText& says = statement->says;
  return (says.action == DdlAction::create || says.action == DdlAction::create_as_select) &&
         filter_.takes_table(says.object.owner, says.object.name) &&
         !memory_.withheld.holds_table(filter_, creation.object, says.object) &&
         !filter_.chooses_columns_of(says.object.owner, says.object.name) &&
         !memory_.withheld.has_columns_of(creation.object);
}

bool LiveCatalog::takes_all_of(std::span<const DdlStatement* const> statements) const {
  bool any = false;
  for (const DdlStatement* logged : statements) {
    const std::optional<Statement> statement = read_statement(*logged, charset_, dictionary_.rows);
    if (!statement) continue;
    const DdlText& says = statement->says;
    any = says.kind == ObjectKind::table ? selection_.takes_table(says.object)
                                         : selection_.takes_statement(says);
    if (!any) break;
  }
  return any;
}

BuiltTable LiveCatalog::build_if_mirrored(std::uint32_t object) const {
  if (role_of(dictionary_.rows, object) != TableRole::rows || sys_redo_.is_followed_object(object)) return {};
  const DdlName name = name_of_object(object);
  const bool taken = memory_.of_first_release ? selection_.took_table_in_first_release(name)
                                              : selection_.takes_table(name, object);
  if (!taken) return {};
  const std::set<std::string> renamed = selection_.withheld_columns(object);
  // Any of its columns may be the one that such an exclusion means.
  const bool may_be_unmet = !memory_.of_first_release && filter_.chooses_columns_of(name.owner, name.name);
  const Pattern* unmet =
      may_be_unmet ? memory_.withheld.unmet_exclusion(filter_, selection_.identity_of(object)) : nullptr;
  const auto takes_column = [&](const std::string& column) {
    return unmet == nullptr &&
           (!filter_.mask_of(name.owner, name.name, column).empty() ||
            (!renamed.contains(column) && filter_.takes_column(name.owner, name.name, column)));
  };
  BuiltTable table = build_table(dictionary_, object, takes_column, rules_.fetches);
  if (!rules_.masks.empty()) table.definition = with_masks(*table.definition, filter_, rules_.mask_key);
  if (unmet != nullptr) {
    const UsageError error = unmet_exclusion_error(*unmet, name);
    auto refused = std::make_shared<TableDef>(*table.definition);
    refused->undecodable = error.where() + ": " + error.problem();
    refused->undecodable_remedy = error.remedy();
    table.definition = std::move(refused);
  }
  // The first release captured nothing of these, and its redo must give the same events when it is read
  // again.
  if (memory_.of_first_release && table.definition->index_organized && table.definition->partitioned) {
    auto refused = std::make_shared<TableDef>(*table.definition);
    std::erase_if(refused->segments, [](const Segment& segment) { return segment.lob_column == 0; });
    refused->undecodable = "it is both index-organized and partitioned";
    table.definition = std::move(refused);
  }
  if (dictionary_.detailed_schemas.contains(name.owner) && table.definition->undecodable.empty()) {
    auto detailed = std::make_shared<TableDef>(*table.definition);
    detailed->schema = build_schema(dictionary_.rows, *detailed, filter_, selection_);
    table.definition = std::move(detailed);
  }
  table.definition = shared_definition(std::move(table.definition));
  return table;
}

std::optional<SequenceDef> LiveCatalog::describe_if_mirrored(std::uint32_t sequence) const {
  const SysRow* row = dictionary_.rows.first(SysTable::seq, sequence);
  if (row == nullptr) return std::nullopt;
  const DdlName name = name_of_object(sequence);
  if (!selection_.takes_sequence(name)) return std::nullopt;
  SequenceDef described{name.owner, name.name, row->text(sys_seq::increment), row->text(sys_seq::high_water)};
  if (dictionary_.detailed_schemas.contains(name.owner)) add_sequence_settings(*row, described);
  return described;
}

std::map<std::uint32_t, std::string> LiveCatalog::undetailed_objects() const {
  std::map<std::uint32_t, std::string> objects;
  for (const auto& [object, table] : mirrored_) {
    if (table.lacks_key || (!table.definition->schema && table.definition->undecodable.empty()))
      objects[object] = table.definition->owner;
  }
  for (const auto& [object, sequence] : database_.sequences) {
    if (sequence.minimum.empty()) objects[object] = sequence.owner;
  }
  return objects;
}

void LiveCatalog::note_parts(std::uint32_t table) {
  const SysRow* row = dictionary_.rows.first(SysTable::tab, table);
  if (row == nullptr) return;
  for (const std::uint32_t part : parts_of(dictionary_.rows, *row)) table_of_part_[part] = table;
}

void LiveCatalog::set_mirrored(std::uint32_t object, const BuiltTable& table) {
  if (const auto earlier = mirrored_.extract(object)) {
    const auto named =
        mirrored_by_name_.find({earlier.mapped().definition->owner, earlier.mapped().definition->name});
    if (named != mirrored_by_name_.end() && named->second == object) mirrored_by_name_.erase(named);
  }
  if (!table.definition) return;
  mirrored_[object] = table;
  for (const ForeignKeyDef& key : table.definition->foreign_keys)
    children_of_[key.parent_object].insert(object);
  mirrored_by_name_[{table.definition->owner, table.definition->name}] = object;
}

void LiveCatalog::touch(std::uint32_t object) {
  if (!touched_.contains(object))
    touched_[object] = {role_of(dictionary_.rows, object), name_of_object(object)};
}

void LiveCatalog::touch_everything() {
  for (const SysTable table : {SysTable::tab, SysTable::seq}) {
    for (const std::uint32_t object : dictionary_.rows.keys(table)) touch(object);
  }
}

void LiveCatalog::note_change(SysTable table, const SysRow& row) {
  if (table == SysTable::user) {
    const std::string name = row.text(sys_user::name);
    for (auto named = mirrored_by_name_.lower_bound({name, {}});
         named != mirrored_by_name_.end() && named->first.owner == name; ++named) {
      touch(named->second);
    }
  } else if (describes_object(table)) {
    changed_objects_.insert(row.key());
    touch(whole_of(row.key()));
  }
}

void LiveCatalog::change_system_rows(std::span<const RowChange> rows) {
  for (const RowChange& row : rows) {
    try {
      change_system_row(row);
    } catch (const Error&) {
      if (!can_do_without(*row.table)) throw;
      forget_details();
    }
  }
}

void LiveCatalog::change_system_row(const RowChange& row) {
  SysStore& store = dictionary_.rows;
  if (edits_) sys_redo_.note(row, *edits_);
  std::optional<SysRowChange> change = sys_redo_.read(row, store);
  if (!change) return;
  ++memory_.revision;
  if (change->before) note_change(change->table, *change->before);
  if (!change->after) return store.erase(change->table, sys_row_address(row.rowid));
  note_change(change->table, *change->after);
  if (change->table == SysTable::user && row.operation == RowOperation::insert && is_user(*change->after)) {
    const std::string name = change->after->text(sys_user::name);
    dictionary_.later_schemas.insert(name);
    if (!dictionary_.detailed_schemas.empty()) dictionary_.detailed_schemas.insert(name);
  }
  store.put(change->table, std::move(*change->after));
}

// Such a fault names no row, so it may concern any table.
void LiveCatalog::forget_details() {
  edits_have_details_ = false;
  if (dictionary_.detailed_schemas.empty()) return;
  dictionary_.detailed_schemas.clear();
  ++memory_.revision;
  touch_everything();
}

void LiveCatalog::expect_schemas() {
  edits_.emplace();
  edits_have_details_ = follows_details();
}

std::vector<SchemaChange> LiveCatalog::add_schemas(Dictionary read, Scn scn) {
  std::exchange(edits_, std::nullopt).value().apply_to(read.rows);
  std::set<std::string> schemas = read.schemas;
  for (const std::string& schema : schemas) {
    dictionary_.later_schemas.erase(schema);
    dictionary_.detailed_schemas.erase(schema);
  }
  dictionary_.schemas.merge(read.schemas);
  if (edits_have_details_) {
    schemas.insert(read.detailed_schemas.begin(), read.detailed_schemas.end());
    dictionary_.detailed_schemas.insert(read.detailed_schemas.begin(), read.detailed_schemas.end());
  }
  take_rows(read.rows, schemas);
  if (!read.detailed_schemas.empty()) follow_sys_tables_of(read.rows);
  return choose_tables_anew(scn, false);
}

void LiveCatalog::take_rows(const SysStore& read, const std::set<std::string>& schemas) {
  SysStore& store = dictionary_.rows;
  std::set<std::uint32_t> objects;
  for (const std::uint32_t object : read.keys(SysTable::obj)) {
    if (!schemas.contains(owner_of(read, object))) continue;
    objects.insert(object);
    for (const SysRow& index : read.rows(SysTable::ind, object)) objects.insert(index.id(sys_ind::obj));
  }
  for (const SysTableSpec& table : sys_tables()) {
    // Rows that redo does not keep current would soon be wrong.
    if (!sys_redo_.follows(table.id) && store.size(table.id) == 0) continue;
    if (describes_object(table.id)) {
      for (const std::uint32_t object : objects) store.erase_all(table.id, object);
    }
    for (const std::uint32_t key : read.keys(table.id)) {
      if (describes_object(table.id) ? !objects.contains(key) : store.first(table.id, key) != nullptr)
        continue;
      for (const SysRow& row : read.rows(table.id, key)) store.put(table.id, row);
    }
  }
}

void LiveCatalog::follow_sys_tables_of(const SysStore& read) {
  for (const auto& [object, id] : described_sys_tables(read)) {
    if (sys_redo_.follows(id)) continue;
    for (const SysTable table : {SysTable::obj, SysTable::tab, SysTable::col}) {
      for (const SysRow& row : read.rows(table, object)) dictionary_.rows.put(table, row);
    }
  }
  sys_redo_ = SysRedo(dictionary_, charset_);
}

void LiveCatalog::save(Encoder& out) const {
  const std::uint32_t version = memory_.of_first_release ? 1
                                : rules_.masks.empty()   ? 5
                                                         : saved_catalog_version;
  write_fields(out, version, rules_.include, rules_.exclude, memory_.revision, memory_.unexplained_losses);
  encoder_.encode(out, dictionary_);
  const std::set<std::string>& detailed = dictionary_.detailed_schemas;
  if (!memory_.of_first_release)
    write_fields(out, std::vector(detailed.begin(), detailed.end()), memory_.withheld.encoded(),
                 rules_.fetches);
  if (version >= 6) write_fields(out, rules_.masks, rules_.mask_key);
}

}  // namespace redomirror::dictionary

namespace redomirror {

std::unique_ptr<Catalog> Catalog::load(const Path& dictionary, const FilterRules& rules) {
  return load(dictionary, rules, {});
}

std::unique_ptr<Catalog> Catalog::load(const Path& dictionary, const FilterRules& rules,
                                       dictionary::Withheld earlier) {
  // A mistyped pattern is reported before a large file is read.
  const dictionary::Filter checked(rules);
  dictionary::DdlMemory memory;
  memory.withheld = std::move(earlier);
  return std::make_unique<dictionary::LiveCatalog>(dictionary::load_dictionary(dictionary), rules,
                                                   std::move(memory));
}

std::unique_ptr<Catalog> Catalog::restore(Decoder& in) {
  FilterRules rules;
  dictionary::DdlMemory memory;
  const std::uint32_t version = in.version(dictionary::saved_catalog_version);
  memory.of_first_release = version == 1;
  read_fields(in, rules.include, rules.exclude, memory.revision, memory.unexplained_losses);
  dictionary::Dictionary saved = dictionary::decode_dictionary(in);
  for (std::size_t left = version >= 3 ? in.count() : 0; left > 0; --left)
    saved.detailed_schemas.insert(in.text());
  if (version >= 4) memory.withheld = dictionary::Withheld::decoded(in.text());
  rules.fetches = version >= 5 && in.flag();
  if (version >= 6) read_fields(in, rules.masks, rules.mask_key);
  return std::make_unique<dictionary::LiveCatalog>(std::move(saved), std::move(rules), std::move(memory));
}

}  // namespace redomirror
