#include "verify/schema_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/table_schema.h"

namespace redomirror::verify {

namespace {

// The table and its parents. Its children matter only to a key that is deferrable.
std::vector<MirrorTable> with_relatives(const TableSet& tables, const TableDef& table) {
  const Definitions& definitions = tables.definitions();
  std::set<std::uint32_t> objects{table.object};
  for (const ForeignKeyDef& key : table.foreign_keys) objects.insert(key.parent_object);
  if (table.schema) {
    const std::vector<ConstraintDef>& constraints = table.schema->constraints;
    for (const ConstraintDef& constraint : constraints) objects.insert(constraint.parent_object);
    if (std::ranges::any_of(constraints, &ConstraintDef::deferrable)) {
      for (const auto& [object, other] : definitions) {
        if (other->schema &&
            std::ranges::count(other->schema->constraints, table.object, &ConstraintDef::parent_object) > 0)
          objects.insert(object);
      }
    }
  }
  std::vector<MirrorTable> named;
  for (const std::uint32_t object : objects) {
    const auto found = definitions.find(object);
    if (found != definitions.end() && found->second->undecodable.empty())
      named.push_back(tables.named(found->second));
  }
  return named;
}

}  // namespace

SchemaCheck::SchemaCheck(SourceObjects objects) {
  for (SourceObject& object : objects.all) {
    if (!object.table.empty()) triggers_[object.table].push_back(std::move(object));
  }
}

SchemaVerdict SchemaCheck::of(const TableSet& tables, const TablePtr& table) {
  SchemaScope scope{tables.database(), tables.options(), with_relatives(tables, *table), {}, table->object};
  if (const auto triggers = triggers_.find(table->qualified_name()); triggers != triggers_.end())
    scope.objects = triggers->second;
  std::vector<SchemaItem> items = compare_schema(tables.target(), scope);

  // What apply has yet to get to is no difference.
  const bool is_queued = tables.schema_queue().contains(table->object);
  const auto differs = [&](const SchemaItem& item) {
    return item.state == SchemaItem::State::missing && (!is_queued || !item.reason.empty());
  };
  std::stable_partition(items.begin(), items.end(), differs);
  SchemaVerdict verdict;
  for (const SchemaItem& item : items) {
    if (differs(item)) ++verdict.differences;
    if (item.state == SchemaItem::State::present ||
        (item.state == SchemaItem::State::at_promotion && item.reason.empty()))
      continue;
    verdict.notes.push_back(fmt::format("{}: {}{}{}", to_string(item.state), item.title(),
                                        item.reason.empty() ? "" : ": ", item.reason));
  }
  return verdict;
}

}  // namespace redomirror::verify
