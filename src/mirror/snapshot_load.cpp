#include "mirror/snapshot_load.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/rules/rule_checks.h"
#include "base/log.h"
#include "mirror/table_writer.h"
#include "oracle/dictionary/table_choice.h"

namespace redomirror::mirror {
namespace {

using snapshots::Part;
using snapshots::SnapshotTable;

void require_loadable(const snapshots::Manifest& manifest) {
  const std::string place = "snapshot " + manifest.name;
  if (manifest.engine != snapshots::Engine::native) {
    throw UsageError(place, fmt::format("it was written by {}", to_string(manifest.engine)),
                     "load it into Oracle with the command that `redomirror snapshot list` shows");
  }
  if (!manifest.is_consistent()) {
    throw Error(place,
                fmt::format("its parts were read at SCNs from {} to {}, so only redo can make it consistent",
                            manifest.scn, manifest.newest_scn),
                "use another snapshot, or take a new one");
  }
}

// What an earlier load left is older than the new position. A table that the source has made anew since takes
// the place of its namesake.
void outdate_earlier_load(Ledger& ledger, const std::vector<SnapshotTable>& tables) {
  std::map<std::string, std::uint32_t> objects;
  for (const SnapshotTable& table : tables)
    objects[table.definition->qualified_name()] = table.definition->object;
  // Two tables may have swapped their names, as in an online redefinition.
  const LedgerEntries loaded = ledger.entries();
  for (const auto& [object, earlier] : loaded) ledger.erase(object);
  for (const auto& [object, earlier] : loaded) {
    const auto namesake = objects.find(earlier.qualified_name());
    if (namesake == objects.end() && ledger.find(object) != nullptr) continue;
    const std::uint32_t heir = namesake == objects.end() ? object : namesake->second;
    LedgerEntry& entry = ledger.edit(heir) = earlier;
    entry.object = heir;
    entry.become(LedgerEntry::State::left_behind, "it was not among the tables of the latest load");
  }
}

void drop_if_left_behind(TableSet& tables, const TablePtr& table) {
  const LedgerEntry* entry = tables.ledger().find(table->object);
  if (entry == nullptr || entry->state != LedgerEntry::State::left_behind ||
      entry->qualified_name() != table->qualified_name() || !tables.still_holds(table->object) ||
      !entry->is_held())
    return;
  log_info(fmt::format("table {} is no longer among the snapshot's, so {} is dropped",
                       table->qualified_name(), entry->spelled));
  MirrorTable gone = tables.named(table);
  const SchemaChange dropping{.object = table->object, .before = table};
  tables.target().change_structure({.source = &dropping, .before = &gone});
  tables.ledger().erase(table->object);
}

}  // namespace

std::uint64_t load_snapshot(const snapshots::Snapshot& snapshot, Target& target,
                            SnapshotLoadOptions options) {
  const snapshots::Manifest& manifest = snapshot.manifest();
  require_loadable(manifest);
  dictionary::TableChoice choice(options.tables);
  std::vector<SnapshotTable> wanted = manifest.tables;
  std::erase_if(wanted, [&](const SnapshotTable& table) {
    return !choice.takes(table.definition->owner, table.definition->name);
  });
  choice.require_all_matched("table of snapshot " + manifest.name, "check the patterns");
  std::stable_partition(wanted.begin(), wanted.end(), [](const SnapshotTable& table) {
    return is_plain_name(table.definition->qualified_name());
  });
  snapshot.verify();  // Before anything is written, since not every target can roll back a DDL.

  std::vector<TablePtr> definitions;
  definitions.reserve(manifest.tables.size());
  for (const SnapshotTable& table : manifest.tables) definitions.push_back(table.definition);
  require_hiding_rules_met(definitions, options.apply);

  options.apply.writer = {Writer::Kind::load};
  Applier applier(target, options.apply);
  std::uint64_t rows = 0;
  applier.start_over(manifest.database, manifest.scn, [&](TableSet& tables, AppliedPosition& applied) {
    applied.origin = Origin::given_scn;
    outdate_earlier_load(tables.ledger(), wanted);
    for (const SnapshotTable& table : wanted) tables.order_load(*table.definition, "");
    std::erase_if(wanted, [&](const SnapshotTable& table) {
      const TablePtr shaped = tables.shaped(table.definition);
      require_rules_fit(*shaped);
      return is_left_out(*shaped);
    });
    for (const TablePtr& table : options.earlier_tables) drop_if_left_behind(tables, table);
    // With more tables than the target has locks for, it cannot be all or nothing. Until the end, the ledger
    // then calls every table loading.
    const std::size_t at_once = target.most_tables_a_transaction();
    std::size_t handled = 0;
    const auto next_table = [&] {
      if (wanted.size() > at_once && ++handled % at_once == 0) target.release_locks();
    };
    if (wanted.size() > at_once) tables.save_ledger();
    // No DDL comes between the rows, since on Oracle it cannot share their transaction.
    for (const SnapshotTable& table : wanted) {
      MirrorTable present = tables.named(table.definition);
      if (!options.replace && target.row_store() != nullptr && target.row_store()->has_rows(present)) {
        throw Error(target.description() + ", table " + target.table_name(present), "it has rows",
                    "empty it, or give --replace");
      }
      tables.prepare_load(table.definition, options.replace ? Adoption::any : Adoption::if_empty);
      TableWriter writer(tables, table.definition, manifest.scn, true);
      if (target.row_store() == nullptr || writer.has_rows()) writer.empty();
      tables.bind(*table.definition);
      next_table();
    }
    for (const SnapshotTable& table : wanted) {
      TableWriter writer(tables, table.definition, manifest.scn, true);
      for (const Part& part : table.parts) {
        snapshot.read_rows(table.definition, part, [&](std::span<const RowChange> block) {
          writer.insert(block);
          rows += block.size();
          if (options.on_rows) options.on_rows(rows);
        });
      }
      tables.ledger().edit(table.definition->object).become_loaded(manifest.scn);
      next_table();
    }
    for (const SnapshotTable& table : wanted) {
      TableWriter(tables, table.definition, manifest.scn, true).add_keys();
      tables.note({.after = table.definition});
      next_table();
    }
  });
  applier.complete_schemas();
  return rows;
}

}  // namespace redomirror::mirror
