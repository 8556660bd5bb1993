#include "source/oracle_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <mutex>

#include "base/heap.h"
#include "oracle/dictionary/filter.h"
#include "oracle/values/masks.h"
#include "source/dictionary_export.h"
#include "source/inspection.h"
#include "source/row_blocks.h"
#include "source/row_digests.h"
#include "source/schema_objects.h"
#include "source/session_pool.h"
#include "source/table_query.h"

namespace redomirror::source {
namespace {

// A query goes by today's names whatever its SCN, and the server's definition may be older than they are.
dictionary::NamedTable identity_at_source(Session& session, const TableDef& table) {
  dictionary::NamedTable identity{0, {table.owner, table.name}, {}};
  const Scn scn = session.current_scn();
  identity.object = static_cast<std::uint32_t>(number_in(session.value(
      fmt::format("SELECT TO_CHAR(OBJ#) FROM SYS.OBJ$ AS OF SCN {0} WHERE TYPE# = 2 AND NAME = ? AND "
                  "OWNER# IN (SELECT USER# FROM {1} AS OF SCN {0} WHERE NAME = ?)",
                  scn, users_table(session)),
      {table.name, table.owner})));
  for (const auto& row : session.query(fmt::format(
           "SELECT NAME, ROWIDTOCHAR(ROWID), TO_CHAR(INTCOL#) FROM SYS.COL$ AS OF SCN {} WHERE OBJ# = {}",
           scn, identity.object))) {
    identity.columns.push_back({row[0], dictionary::parse_sys_row_address(row[1]).value_or(0),
                                static_cast<std::uint32_t>(number_in(row[2]))});
  }
  return identity;
}

class OracleReader final : public Reader {
 public:
  explicit OracleReader(ReaderSettings settings) : settings_(std::move(settings)) {}

  Scn current_scn() override { return Session(settings_.address).current_scn(); }

  Description describe(Scn scn) override {
    std::optional<Session> session(std::in_place, settings_.address);
    const std::vector<std::string> schemas = readable_schemas(*session);
    const std::lock_guard lock(describing_);
    const Path file = settings_.work_directory / "described";
    real_disk().create_directories(settings_.work_directory);
    std::ofstream text(file, std::ios::binary);
    write_dictionary(query_dictionary(*session, schemas, scn), text);
    session.reset();
    text.close();
    if (!text) throw IoError(file, "write it", errno);
    release_freed_memory();
    FilterRules present = rules();
    present.fetches = true;
    const dictionary::Withheld earlier = withheld();
    const auto catalog = Catalog::load(file, present, earlier);
    real_disk().remove(file);
    catalog->check_filter();
    if (settings_.remember && catalog->withheld() != earlier) settings_.remember(catalog->withheld());
    return {scn, catalog->database(), catalog->mirrored_tables()};
  }

  std::vector<TablePlan> plan(std::span<const TablePtr> tables, std::uint64_t part_bytes) override {
    Session session(settings_.address);
    return plan_tables(session, tables, part_bytes);
  }

  void read(const RowQuery& query, const BlockSink& take) override {
    const auto check = [&](Session& session) {
      require_mirrored(session, {&query.table, 1});
      require_unfiltered(session, {&query.table, 1});
    };
    sessions_.use(check, [&](Session& session) {
      try {
        read_masked(session, query, take);
      } catch (const SourceError& error) {
        if (error.kind() == SourceError::Kind::redefined) require_granted(session, *query.table);
        throw;
      }
    });
  }

  void digest(const DigestQuery& query, const BlockSink& take) override {
    digest_rows(*this, query, settings_.work_directory, take);
  }

  void dump(const DumpRequest& request, const BlockSink& take) override {
    const dictionary::Filter filter = present_filter();
    DumpRequest allowed = request;
    ExpFacts facts;
    {
      Session session(settings_.address);
      require_mirrored(session, request.tables);
      if (request.tool == DumpTool::exp) facts = ask_exp_facts(session, request);
    }
    for (const auto* patterns : {&filter.includes(), &filter.excludes()}) {
      if (std::ranges::any_of(*patterns, &dictionary::Pattern::names_column)) {
        throw SourceError(SourceError::Kind::refused, "the agent's filter",
                          "it chooses columns, which Oracle's tools cannot", R"(use engine = "native")");
      }
    }
    allowed.whole_schemas = request.whole_schemas && filter.excludes().empty() &&
                            std::ranges::all_of(request.tables, [&](const TablePtr& table) {
                              return filter.takes_schema(table->owner);
                            });
    run_dump_tool(settings_.dump, allowed, facts, settings_.work_directory, take);
  }

  std::vector<SchemaObject> schema_objects(std::span<const std::string> owners) override {
    const dictionary::Filter filter = present_filter();
    Session session(settings_.address);
    std::vector<std::string> whole = readable_schemas(session);
    std::erase_if(whole, [&](const std::string& owner) {
      return std::ranges::count(owners, owner) == 0 || !filter.takes_schema(owner);
    });
    // The text of a table names all its columns, and would tell of what the filter keeps back.
    std::vector<SchemaObject> objects = read_schema_objects(session, whole, [&](const std::string& owner) {
      const auto reaches = [&](const dictionary::Pattern& pattern) { return pattern.owner.matches(owner); };
      return std::ranges::none_of(filter.excludes(), reaches) &&
             std::ranges::none_of(filter.includes(), &dictionary::Pattern::names_column);
    });
    dictionary::Withheld earlier = withheld();
    earlier.keep_only_what(filter);
    keep_back(objects, filter, earlier);
    return objects;
  }

 private:
  FilterRules rules() const {
    return settings_.present_filter ? settings_.present_filter() : settings_.filter;
  }

  dictionary::Withheld withheld() const {
    return settings_.withheld ? settings_.withheld() : dictionary::Withheld();
  }

  std::vector<std::string> readable_schemas(Session& session) const {
    const auto named = settings_.present_schemas ? settings_.present_schemas() : settings_.schemas;
    std::vector<std::string> schemas;
    if (settings_.present_schemas) schemas = existing_schemas(session, named, rules());
    return schemas.empty() ? resolve_schemas(session, named, rules()) : schemas;
  }

  dictionary::Filter present_filter() const { return dictionary::Filter(rules()); }

  void read_masked(Session& session, const RowQuery& query, const BlockSink& take) const {
    const TableDef& table = *query.table;
    const ColumnMasks masks = masks_of(table, rules().mask_key);
    if (masks.empty()) return read_table(session, query, take);
    // Such a condition would go by the real values, and so tell them.
    if ((query.keys && masks.at(query.keys->column)) ||
        (!query.picked.keys.empty() && masks.at(picking_column(table).value()))) {
      throw SourceError(SourceError::Kind::refused, "table " + table.qualified_name(),
                        "its rows cannot be chosen by a column that the agent masks", "reload the table");
    }
    RowBlockReader reader(query.table, settings_.work_directory);
    RowBlockWriter writer(take);
    std::vector<ColumnValue> values;
    ByteBuffer masked;
    read_table(session, query, [&](Bytes block) {
      for (const RowChange& row : reader.read(block)) {
        values.assign(row.after.begin(), row.after.end());
        mask_image(masks, values, masked);
        writer.add_row(row.rowid, values);
      }
    });
    writer.finish();
  }

  void require_mirrored(Session& session, std::span<const TablePtr> tables) const {
    const dictionary::Filter filter = present_filter();
    const std::vector<std::string> schemas = readable_schemas(session);
    dictionary::Withheld earlier = withheld();
    earlier.keep_only_what(filter);
    for (const TablePtr& table : tables) {
      const auto now =
          filter.withholds_data() ? identity_at_source(session, *table) : dictionary::NamedTable();
      if (const dictionary::Pattern* unmet = now.object != 0 ? earlier.unmet_exclusion(filter, now) : nullptr)
        throw unmet_exclusion_error(*unmet, now.name);
      const std::set<std::string> renamed = earlier.columns_of(filter, now);
      const auto passes = [&](const ColumnDef& column) {
        if (column.mask != filter.mask_of(table->owner, table->name, column.name)) return false;
        return !column.mask.empty() || (filter.takes_column(table->owner, table->name, column.name) &&
                                        !renamed.contains(column.name));
      };
      if (std::ranges::count(schemas, table->owner) == 0 || !filter.takes_table(table->owner, table->name) ||
          earlier.holds_table(filter, now.object, now.name) || !std::ranges::all_of(table->columns, passes)) {
        throw SourceError(SourceError::Kind::refused, "table " + table->qualified_name(),
                          "it lies outside what the agent may read",
                          "add it to source.schemas and the filter");
      }
    }
  }

  const ReaderSettings settings_;
  std::mutex describing_;
  SessionPool sessions_{settings_.address};
};

}  // namespace

std::unique_ptr<Reader> oracle_reader(ReaderSettings settings) {
  return std::make_unique<OracleReader>(std::move(settings));
}

}  // namespace redomirror::source
