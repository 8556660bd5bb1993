#include "mirror/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "apply/rules/rule_checks.h"
#include "base/confidential.h"
#include "base/field_codec.h"
#include "base/log.h"
#include "journal/checkpoint_file.h"
#include "mirror/early_load.h"
#include "source/codec.h"
#include "source/schema_objects.h"

namespace redomirror::mirror {
namespace {

using snapshots::Manifest;
using snapshots::SnapshotTable;

constexpr std::uint32_t schema_version = 1;
constexpr const char* schema_file = "schema";
constexpr const char* schema_failures_file = "schema-failures.txt";

// The schema at `scn`. The stream brings whatever DDL comes after that.
struct NotedSchema {
  Scn scn = 0;
  std::vector<TablePtr> tables;
  std::vector<std::uint32_t> created;  // OBJ# of the tables that the target did not have.
  std::vector<source::SchemaObject> objects;
  bool finishing = false;

  bool has_created(const TableDef& table) const { return std::ranges::count(created, table.object) > 0; }
};

std::optional<NotedSchema> load_noted_schema(const LoadContext& context) {
  const auto file =
      journal::read_checkpoint(context.store.disk(), context.folder / schema_file, schema_version,
                               "remove the file, empty the target, and run `redomirror resume`");
  if (!file) return std::nullopt;
  NotedSchema noted;
  Decoder in(file->content.bytes(), "the noted schema");
  read_fields(in, noted.scn, noted.tables, noted.created, noted.objects, noted.finishing);
  return noted;
}

void save_noted_schema(const LoadContext& context, const NotedSchema& noted) {
  ByteBuffer content;
  Encoder out(content);
  write_fields(out, noted.scn, noted.tables, noted.created, noted.objects, noted.finishing);
  journal::write_checkpoint(context.store.disk(), context.folder / schema_file, schema_version,
                            content.bytes());
}

void create_object(TableSet& tables, source::SchemaObject& object, const LoadContext& context,
                   bool perhaps_again) {
  Target& target = tables.target();
  context.check_halt();
  if (object.statement.empty() || !object.problem.empty() ||
      tables.is_about_shaped_table(object.statement, object.owner))
    return;
  try {
    target.copy_object(object.owner, object.statement, tables.options(), perhaps_again);
  } catch (const Error& error) {
    if (recovery_of(error) != Recovery::stop) throw;
    object.problem = error.problem();
    target.rollback();
  }
}

NotedSchema note_schema(TableSet& tables, const Manifest& manifest, const LoadContext& context) {
  NotedSchema noted;
  noted.scn = manifest.scn;
  std::set<std::string> owners;
  for (const SnapshotTable& table : manifest.tables) {
    owners.insert(table.definition->owner);
    if (!table.parts.empty()) noted.tables.push_back(table.definition);
  }
  noted.objects = context.source->schema_objects(std::vector(owners.begin(), owners.end()));
  for (source::SchemaObject& object : noted.objects) {
    if (object.kind != source::user_kind) continue;
    create_object(tables, object, context, false);
    object.statement.clear();  // It can hold the hash of a password.
    if (!object.problem.empty())
      log_warning(fmt::format("mirror {}: user {}: {}", context.mirror, object.name, object.problem));
  }
  return noted;
}

void list_failures(const NotedSchema& noted, const LoadContext& context) {
  std::vector<std::string> failures;
  for (const source::SchemaObject& object : noted.objects) {
    // The dictionary serves for a table that DBMS_METADATA did not give.
    if (object.problem.empty() || object.kind == source::table_kind) continue;
    failures.push_back(fmt::format("{} {}.{}: {}\n{}\n", object.kind, object.owner, object.name,
                                   show_confidential(object.problem), object.statement));
  }
  const Path list = context.folder / schema_failures_file;
  replace_file_durably(context.store.disk(), list, as_bytes(fmt::format("{}", fmt::join(failures, "\n"))));
  log(failures.empty() ? LogLevel::info : LogLevel::warning,
      fmt::format("mirror {}: of {} statements for the rest of the schema, {} failed{}", context.mirror,
                  noted.objects.size(), failures.size(), failures.empty() ? "" : "; see " + list.string()));
}

// Each in a transaction of its own, as a database can lock only so many tables at once.
template <class Work>
void try_each(TableSet& tables, std::span<const TablePtr> definitions, Scn scn, const LoadContext& context,
              const Work& work) {
  for (const TablePtr& table : definitions) {
    context.check_halt();
    if (is_left_out(*tables.shaped(table))) continue;
    tables.prepare_load(table, Adoption::any);
    {
      TableWriter writer(tables, table, scn, true);
      work(*table, writer);
    }
    tables.target().rollback();
    tables.target().begin();
  }
}

// Whenever the SCN at which the baseline will join the stream is known or has moved.
void prepare_schema(TableSet& tables, const Manifest& manifest, const LoadContext& context) {
  std::optional<NotedSchema> earlier = load_noted_schema(context);
  const bool is_current = earlier && earlier->scn == manifest.scn;
  if (earlier && !is_current) {
    // No DDL of the stream would bring them from their SCN to the new one.
    std::erase_if(earlier->tables, [&](const TablePtr& table) { return !earlier->has_created(*table); });
    try_each(tables, earlier->tables, earlier->scn, context, [&](const TableDef& table, TableWriter& writer) {
      if (!writer.has_rows()) writer.drop();
      tables.ledger().erase(table.object);
    });
  }
  NotedSchema noted = is_current ? std::move(*earlier) : note_schema(tables, manifest, context);
  std::set<std::uint32_t> wanted;
  for (const SnapshotTable& table : manifest.tables) wanted.insert(table.definition->object);
  std::erase_if(noted.tables, [&](const TablePtr& table) { return !wanted.contains(table->object); });
  save_noted_schema(context, noted);
  for (source::SchemaObject& object : noted.objects) {
    if (object.kind == source::table_kind) create_object(tables, object, context, false);
  }
  try {
    try_each(tables, noted.tables, noted.scn, context, [&](const TableDef& table, TableWriter& writer) {
      if (writer.has_created_table()) noted.created.push_back(table.object);
      writer.require_empty();
    });
  } catch (...) {
    save_noted_schema(context, noted);
    throw;
  }
  save_noted_schema(context, noted);
}

// Finds what is wrong before hours are spent on reading. For other SQL targets, the early load goes on with
// that.
void try_target(TableSet& tables, const Manifest& manifest, const LoadContext& context) {
  std::vector<TablePtr> definitions;
  definitions.reserve(manifest.tables.size());
  for (const SnapshotTable& table : manifest.tables) definitions.push_back(table.definition);
  require_hiding_rules_met(definitions, tables.options());
  for (const TablePtr& table : definitions) require_rules_fit(*tables.shaped(table));
  if (tables.target().runs_source_ddl()) prepare_schema(tables, manifest, context);
}

}  // namespace

void begin_baseline(Applier& applier, const LoadContext& context,
                    const std::function<void(snapshots::Snapshot&)>& on_read) {
  snapshots::TakeOptions options{
      .origin = baseline_origin(context.mirror), .limits = context.limits, .is_baseline = true};
  options.clock = context.clock;
  options.on_progress = [&](const std::string& progress) {
    context.check_halt();
    context.show({LoadProgress::Stage::reading_baseline, progress});
  };
  options.on_read = on_read;
  options.on_planned = [&](const Manifest& manifest) {
    applier.rehearse(manifest.database, [&](TableSet& tables) { try_target(tables, manifest, context); });
  };
  if (takes_early_rows(applier.tables().target()))
    options.around_reading = std::bind_front(load_while_reading, std::ref(applier), std::cref(context));
  options.on_progress("asking the source for its tables");
  const std::string name = take_snapshot(*context.source, context.store, options);
  Loader::order(applier, context.store.open(name).manifest());
  context.show({});
}

void finish_schema(Applier& applier, const LoadContext& context) {
  std::optional<NotedSchema> found = load_noted_schema(context);
  if (!found) return;
  NotedSchema& noted = *found;
  const bool perhaps_again = std::exchange(noted.finishing, true);
  save_noted_schema(context, noted);
  const auto show = [&](const std::string& text) {
    context.check_halt();
    context.show({LoadProgress::Stage::loading_baseline, text});
  };
  applier.transact([&](TableSet& tables, AppliedPosition&) {
    const auto create_objects = [&](bool before_keys) {
      for (std::size_t at = 0; at < noted.objects.size(); ++at) {
        const std::string& kind = noted.objects[at].kind;
        if (kind == source::table_kind || (kind == "INDEX") != before_keys) continue;
        show(fmt::format("the rest of the schema, statement {} of {}", at + 1, noted.objects.size()));
        tables.target().rollback();
        create_object(tables, noted.objects[at], context, perhaps_again);
      }
    };
    // With its keys a table gets the indexes that it still lacks, of which the dictionary knows less.
    create_objects(true);
    for (const TablePtr& table : noted.tables) {
      show("the keys of " + table->qualified_name());
      const LedgerEntry* entry = tables.ledger().find(table->object);
      if (entry == nullptr || !entry->is_held()) continue;
      TableWriter writer(tables, table, noted.scn, true);
      noted.has_created(*table) ? writer.add_missing_keys() : writer.add_keys();
    }
    create_objects(false);
  });
  list_failures(noted, context);
  context.store.disk().remove(context.folder / schema_file);
  context.store.disk().sync_directory(context.folder);  // Or it could come back, and undo later DDL.
  context.show({});
}

}  // namespace redomirror::mirror
