// The mirrored tables as the event stream has described them so far, found by the numbers that redo gives.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <unordered_map>

#include "journal/events.h"

namespace redomirror {

struct TableLayout {
  TablePtr table;
  // Column i is stored at position i + 1, and none needs more than its stored bytes.
  bool plain = false;
  bool has_lobs = false;
  bool has_fast_defaults = false;
  bool has_unstored_columns = false;  // Each new or changed row has to be fetched.
  // A DDL committed at this SCN moved columns to other positions.
  Scn shifted_at = 0;
  // Repeated from the table, whose definition is seldom in the processor's cache if there are thousands.
  std::uint16_t width = 0;
  std::uint16_t stored_columns = 0;
  bool anonymous = false;
  bool undecodable = false;
  bool index_organized = false;
};

class TableLayouts {
 public:
  struct Found {
    const TableLayout* layout = nullptr;  // Null: not mirrored.
    std::uint32_t object = 0;
  };

  void forget();
  void reset(TablesEvent tables);
  void apply(const SchemaChange& change, Scn commit_scn);
  void advance(CommitPosition position) { as_of_ = position; }

  bool described() const { return described_; }
  bool anonymous() const { return anonymous_; }
  std::uint64_t revision() const { return revision_; }  // Changes with the definitions.
  const DatabaseInfo& database() const { return database_; }
  CommitPosition as_of() const { return as_of_; }
  std::vector<TablePtr> tables() const;

  const TableLayout* find(std::uint32_t object);
  // With so many tables, finding one misses the processor's cache. Several misses take no longer than one, if
  // they are met ahead.
  bool are_many() const { return by_table_.size() > 256; }
  void prefetch(std::uint32_t object) const;
  Found find(const PieceHeader& piece);

  void save(Encoder& out) const;
  void restore(Decoder& in);

 private:
  void add(const TablePtr& table, Scn shifted_at);
  void remove(std::uint32_t table_object);

  bool described_ = false;
  bool anonymous_ = false;
  std::uint64_t revision_ = 0;
  DatabaseInfo database_;
  CommitPosition as_of_;
  std::map<std::uint32_t, TableLayout> by_table_;
  boost::unordered_flat_map<std::uint32_t, const TableLayout*> by_object_;
  std::unordered_map<std::uint32_t, Found> by_data_object_;
};

}  // namespace redomirror
