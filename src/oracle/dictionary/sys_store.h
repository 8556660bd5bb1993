// The kept rows of the SYS tables, found by address as redo names them, or by what they describe.
#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "oracle/dictionary/sys_row.h"
#include "oracle/dictionary/sys_tables.h"

namespace redomirror::dictionary {

// Any change to a table ends the life of the pointers and spans that were taken from it.
class SysStore {
 public:
  // Replaces a row at the same address.
  void put(SysTable table, SysRow row);
  void erase(SysTable table, SysRowAddress address);
  void erase_all(SysTable table, std::uint32_t key);

  const SysRow* at(SysTable table, SysRowAddress address) const;
  // The rows whose first column is `key`.
  std::span<const SysRow> rows(SysTable table, std::uint32_t key) const;
  const SysRow* first(SysTable table, std::uint32_t key) const;
  // In rising order.
  std::vector<std::uint32_t> keys(SysTable table) const;
  // Ordered by these columns, then by address, so that the order of loading never shows.
  std::vector<const SysRow*> sorted_rows(SysTable table, std::uint32_t key,
                                         std::initializer_list<std::size_t> columns) const;
  // OBJ$.NAME; empty if there is no such object.
  std::string object_name(std::uint32_t object) const;
  std::size_t size(SysTable table) const { return of(table).key_at.size(); }
  // Rises with each change to that table.
  std::uint64_t revision(SysTable table) const { return of(table).revision; }

  bool has_data_object(std::uint32_t data_object) const { return data_objects_.contains(data_object); }
  // Finds only the partitions of indexes, and what Oracle names for a LOB index or an index-organized table.
  std::vector<std::uint32_t> objects_named(const std::string& name) const;

 private:
  void index_object(const SysRow& object);
  void unindex_object(const SysRow& object);

  struct Table {
    std::uint64_t revision = 0;
    // Most keys have a row or two, so neighbouring keys share a vector. It is sorted by key, then by age.
    std::unordered_map<std::uint32_t, std::vector<SysRow>> rows_near;
    boost::unordered_flat_map<SysRowAddress, std::uint32_t> key_at;
  };

  Table& of(SysTable table) { return tables_.at(static_cast<std::size_t>(table)); }
  const Table& of(SysTable table) const { return tables_.at(static_cast<std::size_t>(table)); }

  std::array<Table, sys_table_count> tables_;
  boost::unordered_flat_map<std::uint32_t, std::uint32_t>
      data_objects_;  // To the number of objects that share it.
  std::set<std::pair<std::string, std::uint32_t>> names_;
};

}  // namespace redomirror::dictionary
