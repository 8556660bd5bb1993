#include "oracle/dictionary/sys_store.h"

#include <algorithm>
#include <compare>
#include <utility>

namespace redomirror::dictionary {
namespace {

std::uint32_t neighbourhood_of(std::uint32_t key) { return key / 32; }

}  // namespace

void SysStore::put(SysTable table, SysRow row) {
  erase(table, row.address());
  if (table == SysTable::obj) index_object(row);
  Table& stored = of(table);
  const std::uint32_t key = row.key();
  stored.key_at.emplace(row.address(), key);
  std::vector<SysRow>& near = stored.rows_near[neighbourhood_of(key)];
  if (near.size() == near.capacity()) near.reserve(near.size() + near.size() / 4 + 1);
  near.insert(std::ranges::upper_bound(near, key, {}, &SysRow::key), std::move(row));
  ++stored.revision;
}

void SysStore::erase(SysTable table, SysRowAddress address) {
  Table& stored = of(table);
  const auto key = stored.key_at.find(address);
  if (key == stored.key_at.end()) return;
  const auto near = stored.rows_near.find(neighbourhood_of(key->second));
  const auto row = std::ranges::find(std::ranges::lower_bound(near->second, key->second, {}, &SysRow::key),
                                     near->second.end(), address, &SysRow::address);
  if (table == SysTable::obj) unindex_object(*row);
  near->second.erase(row);
  if (near->second.empty()) stored.rows_near.erase(near);
  stored.key_at.erase(key);
  ++stored.revision;
}

void SysStore::erase_all(SysTable table, std::uint32_t key) {
  while (const SysRow* row = first(table, key)) erase(table, row->address());
}

void SysStore::index_object(const SysRow& object) {
  ++data_objects_[object.id(sys_obj::data_obj)];
  const std::string_view name = object.cell(sys_obj::name);
  if (name.starts_with("SYS_IL") || name.starts_with("SYS_IOT_") ||
      object.integer(sys_obj::type) == object_type::index_partition)
    names_.emplace(name, object.key());
}

void SysStore::unindex_object(const SysRow& object) {
  const std::uint32_t data_object = object.id(sys_obj::data_obj);
  if (--data_objects_[data_object] == 0) data_objects_.erase(data_object);
  names_.erase({object.text(sys_obj::name), object.key()});
}

std::vector<std::uint32_t> SysStore::objects_named(const std::string& name) const {
  std::vector<std::uint32_t> objects;
  for (auto entry = names_.lower_bound({name, 0}); entry != names_.end() && entry->first == name; ++entry) {
    objects.push_back(entry->second);
  }
  return objects;
}

const SysRow* SysStore::at(SysTable table, SysRowAddress address) const {
  const auto key = of(table).key_at.find(address);
  if (key == of(table).key_at.end()) return nullptr;
  const std::span<const SysRow> group = rows(table, key->second);
  return &*std::ranges::find(group, address, &SysRow::address);
}

std::span<const SysRow> SysStore::rows(SysTable table, std::uint32_t key) const {
  const auto near = of(table).rows_near.find(neighbourhood_of(key));
  if (near == of(table).rows_near.end()) return {};
  return {std::ranges::lower_bound(near->second, key, {}, &SysRow::key),
          std::ranges::upper_bound(near->second, key, {}, &SysRow::key)};
}

const SysRow* SysStore::first(SysTable table, std::uint32_t key) const {
  const std::span<const SysRow> group = rows(table, key);
  return group.empty() ? nullptr : group.data();
}

std::vector<const SysRow*> SysStore::sorted_rows(SysTable table, std::uint32_t key,
                                                 std::initializer_list<std::size_t> columns) const {
  std::vector<const SysRow*> sorted;
  for (const SysRow& row : rows(table, key)) sorted.push_back(&row);
  std::ranges::sort(sorted, [&](const SysRow* left, const SysRow* right) {
    for (const std::size_t column : columns) {
      const auto order = left->integer(column) <=> right->integer(column);
      if (std::is_neq(order)) return std::is_lt(order);
    }
    return left->address() < right->address();
  });
  return sorted;
}

std::string SysStore::object_name(std::uint32_t object) const {
  const SysRow* row = first(SysTable::obj, object);
  return row == nullptr ? std::string() : row->text(sys_obj::name);
}

std::vector<std::uint32_t> SysStore::keys(SysTable table) const {
  std::vector<std::uint32_t> keys;
  for (const auto& [neighbourhood, near] : of(table).rows_near) {
    for (const SysRow& row : near) {
      if (keys.empty() || keys.back() != row.key()) keys.push_back(row.key());
    }
  }
  std::ranges::sort(keys);
  return keys;
}

}  // namespace redomirror::dictionary
