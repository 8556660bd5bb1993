#include "verify/range_check.h"

#include <algorithm>
#include <random>

#include "apply/rules/row_shaper.h"
#include "model/lob.h"
#include "source/row_blocks.h"
#include "verify/compared_rows.h"

namespace redomirror::verify {
namespace {

source::DigestQuery digest_query(const RangeCheck& check, const KeyBounds& bounds) {
  const ScanLayout& layout = check.scan.layout();
  source::DigestQuery query{.rows = {compared_part(*check.table.source, layout), check.scn},
                            .form = layout.form,
                            .database = check.database,
                            .text_rules = check.text_rules};
  std::random_device random;
  query.form.seed = std::uint64_t{random()} << 32U | random();
  if (std::ranges::count(query.rows.table->columns, ColumnType::timestamp_zone, &ColumnDef::type) == 0)
    query.database.zone_regions.clear();
  if (!bounds.first && !bounds.end) return query;
  source::KeyRange& keys = query.rows.keys.emplace();
  keys.column = layout.form.key.at(0);
  if (bounds.first) keys.first = in_oracle_bytes(*bounds.first, layout.order);
  if (bounds.end) keys.end = in_oracle_bytes(*bounds.end, layout.order);
  return query;
}

// Rules and their key stay on the server, so the rows of a shaped table cross the link.
source::Digest digest_of_source(const RangeCheck& check, const source::DigestQuery& query) {
  const TableDef& table = *check.table.source;
  if (!table.shape) return ask_digest(check.source, query, check.on_read);
  source::RowQuery rows = query.rows;
  rows.table = table.shape->source;
  if (rows.keys) rows.keys->column = table.shape->columns[check.table.key.front()].origin.value();
  source::Digest digest;
  RowShaper shaper;
  ComparedRows compared(check.table, check.scan.layout(), query.form.seed);
  source::read_rows(check.source, rows, check.spool_directory, [&](std::span<const RowChange> block) {
    for (const RowChange& row : block) {
      std::uint64_t bytes = 0;
      for (const ColumnValue& value : row.after)
        bytes += value.is_lob ? value.lob().content->size() : value.size;
      check.on_read(bytes);
      for (const RowChange& shaped : shaper.load(table, {&row, 1}, check.scn))
        digest.add(query, compared.hash(shaped), row);
    }
  });
  if (!query.listed) digest.tally.fold();
  return digest;
}

compare::BucketChoice differing_buckets(const compare::Tally& source, const compare::Tally& target) {
  compare::BucketChoice choice{static_cast<std::uint32_t>(source.sums.size()), {}};
  for (std::uint32_t bucket = 0; bucket < choice.of_buckets; ++bucket) {
    if (source.sums[bucket] != target.sums[bucket]) choice.chosen.push_back(bucket);
  }
  return choice;
}

}  // namespace

TablePtr compared_part(const TableDef& table, const ScanLayout& layout) {
  auto part = std::make_shared<TableDef>();
  part->object = table.object;
  part->owner = table.owner;
  part->name = table.name;
  part->index_organized = table.index_organized;
  for (const std::uint16_t column : layout.columns) part->columns.push_back(table.columns[column]);
  // Without rowids, the source finds a row again by its key.
  if (!table.shape && source::picking_column(table)) {
    KeyDef key{"", true, {}};
    for (const std::uint16_t column : std::ranges::find(table.keys, true, &KeyDef::primary)->columns) {
      const auto kept = std::ranges::find(layout.columns, column);
      if (kept == layout.columns.end()) break;
      key.columns.push_back(static_cast<std::uint16_t>(kept - layout.columns.begin()));
    }
    if (!key.columns.empty()) part->keys.push_back(std::move(key));
  }
  return part;
}

// The source goes first, since its undo is what runs out.
RangeOutcome check_range(const RangeCheck& check, const KeyBounds& bounds) {
  source::DigestQuery query = digest_query(check, bounds);
  const std::string condition = check.scan.condition(bounds);
  const compare::Tally source = digest_of_source(check, query).tally;
  compare::Tally target{.sums = std::vector<std::uint64_t>(source.sums.size())};
  check.scan.scan(condition, query.form.seed, false, [&](compare::RowHasher& row, auto, auto) {
    target.add(row);
    check.on_read(row.bytes());
  });
  RangeOutcome outcome{.rows = source.rows, .bytes = source.bytes, .seed = query.form.seed};
  const compare::BucketChoice& choice = query.listed.emplace(differing_buckets(source, target));
  if (choice.chosen.empty()) return outcome;

  const std::uint64_t more_rows = std::max(source.rows, target.rows);
  outcome.unlisted =
      std::max<std::uint64_t>(choice.chosen.size(), more_rows - std::min(source.rows, target.rows));
  if (more_rows * choice.chosen.size() / choice.of_buckets > compare::most_listed_rows) return outcome;
  std::vector<compare::ListedRow> at_source = digest_of_source(check, query).listed;
  std::vector<compare::ListedRow> on_target;
  check.scan.scan(
      condition, query.form.seed, true,
      [&](compare::RowHasher& row, std::string_view place, std::string_view rowid) {
        const compare::RowHash hash = row.hash();
        if (choice.holds(hash) && on_target.size() <= compare::most_listed_rows)
          on_target.push_back({hash, parse_rowid(rowid).value_or(RowId()), std::string(place), row.label()});
        check.on_read(row.bytes());
      });
  if (std::max(at_source.size(), on_target.size()) > compare::most_listed_rows) return outcome;
  outcome.unlisted = 0;
  outcome.differences = match_rows(std::move(at_source), std::move(on_target), !query.form.key.empty());
  // Otherwise the range would pass for equal.
  if (outcome.differences.empty()) {
    throw Error("table " + check.table.source->qualified_name(),
                "two readings as of one SCN gave different rows",
                "check that the target's sessions have snapshots of their own");
  }
  return outcome;
}

}  // namespace redomirror::verify
