// The tables and columns that the filter has kept on the database host. A pattern goes by names, but what it
// once matched is known here by its numbers, and stays out under any later name for as long as the filter
// excludes the name that it had then.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "oracle/dictionary/ddl_text.h"
#include "oracle/dictionary/filter.h"
#include "oracle/dictionary/sys_row.h"

namespace redomirror::dictionary {

// Each of the three can change, but no one DDL changes them all.
struct ColumnIdentity {
  std::string name;
  SysRowAddress row = 0;  // Of COL$.
  std::uint32_t internal_number = 0;

  bool operator==(const ColumnIdentity&) const = default;
};

// A table as a dictionary, or the source itself, has it now.
struct NamedTable {
  std::uint32_t object = 0;
  DdlName name;
  std::vector<ColumnIdentity> columns;
};

class Withheld {
 public:
  struct Item {
    DdlName table;       // The names under which it was excluded.
    std::string column;  // Empty for a whole table.
    std::string table_now;
    ColumnIdentity column_now;  // Only its name is left once it has been dropped.
    std::size_t column_count = 0;
    std::string
        mirrored_as{};  // Of a table that was renamed into an exclusion. Renaming it back undoes that.

    bool operator==(const Item&) const = default;
  };

  // Notes what the filter excludes of this table, and what has become of what it excluded earlier.
  void follow(const Filter& filter, const NamedTable& table, const std::string& mirrored_as = "");
  void forget(const Filter& filter,
              std::uint32_t object);  // Of a dropped table, only the names that explain a pattern are kept.
  void keep_only_what(const Filter& filter);  // It still excludes.
  bool add(const Withheld& other);            // True if that had anything new.

  // These hold even where no pattern matches the present name. An `object` of 0 is found by that name.
  bool holds_table(const Filter& filter, std::uint32_t object, const DdlName& name) const;
  std::set<std::string> columns_of(const Filter& filter, const NamedTable& table) const;
  bool has_columns_of(std::uint32_t object) const;
  // Whether the statement speaks of an excluded column of that table, by any of its names.
  bool is_named_in(std::string_view sql, std::uint32_t object) const;
  // The same for any table that the statement also names.
  bool is_named_in(std::string_view sql) const;

  // Whether the pattern matches the name under which something was excluded; of any table if `object` is 0.
  bool explains(const Pattern& pattern, std::uint32_t object = 0) const;
  // An exclusion that names this very table, and a column that it lacks and never had. Null if none does.
  const Pattern* unmet_exclusion(const Filter& filter, const NamedTable& table) const;
  // A sentence for each item that no pattern matches any longer.
  std::vector<std::string> renames(const Filter& filter) const;

  bool empty() const { return items_.empty(); }
  bool operator==(const Withheld&) const = default;

  // With a version of its own.
  std::string encoded() const;
  static Withheld decoded(std::string_view bytes);

 private:
  std::span<const Item> items_of(std::uint32_t object) const;

  std::map<std::uint32_t, std::vector<Item>> items_;
};

// The UsageError for what unmet_exclusion() finds.
UsageError unmet_exclusion_error(const Pattern& pattern, const DdlName& table);

}  // namespace redomirror::dictionary
