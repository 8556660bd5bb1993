#include "model/shared_definition.h"

#include <mutex>
#include <unordered_map>

#include "model/schema_codec.h"
#include "model/table_schema.h"

namespace redomirror {
namespace {

struct DefinitionsInUse {
  std::mutex mutex;
  std::unordered_multimap<std::uint32_t, std::weak_ptr<const TableDef>> by_object;
  std::size_t size_after_sweep = 0;
};

// Never destroyed: a thread that waits for a silent peer can outlive main().
DefinitionsInUse& definitions_in_use() {
  static auto* const all = new DefinitionsInUse;
  return *all;
}

ByteBuffer stored_form(const TableDef& table) {
  ByteBuffer bytes;
  Encoder out(bytes);
  encode(out, table);
  return bytes;
}

}  // namespace

TablePtr shared_definition(TablePtr table) {
  constexpr std::size_t most_compared = 16;  // A history can hold thousands of versions of one table.
  if (table->shape || !table->mask_key.empty()) return table;  // The stored form does not tell these apart.
  DefinitionsInUse& all = definitions_in_use();
  const std::lock_guard lock(all.mutex);
  ByteBuffer wanted;
  std::size_t compared = 0;
  for (auto at = all.by_object.find(table->object);
       at != all.by_object.end() && at->first == table->object;) {
    TablePtr other = at->second.lock();
    if (!other || ++compared == most_compared) {
      at = all.by_object.erase(at);
      continue;
    }
    if (wanted.empty()) wanted = stored_form(*table);
    if (same_bytes(stored_form(*other).bytes(), wanted.bytes())) return other;
    ++at;
  }
  if (all.by_object.size() > 2 * all.size_after_sweep) {
    std::erase_if(all.by_object, [](const auto& entry) { return entry.second.expired(); });
    all.size_after_sweep = all.by_object.size();
  }
  auto copy = std::make_shared<TableDef>(*table);
  if (table->schema) copy->schema = std::make_shared<TableSchema>(*table->schema);
  all.by_object.emplace(copy->object, copy);
  return copy;
}

}  // namespace redomirror
