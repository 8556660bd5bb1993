// The source's dictionary seen through a filter, kept current from the redo of the SYS tables.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/codec.h"
#include "base/disk.h"
#include "model/change.h"

namespace redomirror {

namespace dictionary {
class Withheld;
}

struct TableEncryption;

struct FilterRules {
  std::vector<std::string> include;  // OWNER.TABLE with wildcards; none means every replicated schema.
  std::vector<std::string> exclude;  // Also OWNER.TABLE.COLUMN and KIND:OWNER.NAME: see docs/dictionary.md.
  bool fetches = false;  // The source can be asked, so columns that redo does not give pass as well.

  std::map<std::string, std::string>
      masks{};  // By OWNER.TABLE.COLUMN with wildcards, as read_mask() gives them.
  std::string mask_key{};

  bool operator==(const FilterRules&) const = default;
};

class Catalog {
 public:
  // Takes our own format or an OpenLogReplicator checkpoint. Throws UsageError for a malformed pattern.
  static std::unique_ptr<Catalog> load(const Path& dictionary, const FilterRules& rules);
  // The same, and what was excluded earlier stays out whatever this dictionary calls it.
  static std::unique_ptr<Catalog> load(const Path& dictionary, const FilterRules& rules,
                                       dictionary::Withheld earlier);
  static std::unique_ptr<Catalog> restore(Decoder& in);
  virtual ~Catalog() = default;

  virtual const DatabaseInfo& database() const = 0;
  virtual std::vector<TablePtr> mirrored_tables() const = 0;
  // The SYS tables whose committed changes it wants, with only the columns that it reads.
  virtual std::vector<TablePtr> system_tables() const = 0;
  // Of a mirrored table; null unless it has encrypted columns that a master key would let us decode.
  virtual std::shared_ptr<const TableEncryption> encryption_of(std::uint32_t table) const = 0;
  // True if that OBJ# or DATAOBJ# is in the dictionary, mirrored or not.
  virtual bool knows_object(std::uint32_t id) const = 0;

  // What to tell the operator before a start: patterns that match nothing, tables that cannot be decoded.
  virtual std::vector<std::string> warnings() const = 0;
  // Throws UsageError if an exclusion names a column that its table lacks.
  virtual void check_filter() const = 0;
  virtual const dictionary::Withheld& withheld() const = 0;
  // Whether the filter excludes any table or column, and whether this statement, which has yet to commit,
  // creates a table of which it excludes nothing.
  virtual bool withholds_data() const = 0;
  virtual bool mirrors_whole_table_of(const DdlStatement& creation) const = 0;
  // Whether these hold a statement of a user, and the filter passes every such statement.
  virtual bool takes_all_of(std::span<const DdlStatement* const> statements) const = 0;
  virtual bool fetches() const = 0;  // As its rules say.
  // The tables that the new rules add (to be loaded), take away or reshape; nothing if they are the same.
  // Throws as check_filter() does, and then changes nothing.
  virtual std::vector<SchemaChange> change_filter(const FilterRules& rules, Scn scn) = 0;

  // One committed transaction: its SYS rows in order, then finish_transaction() with its statements.
  // Only transactions that commit above the dictionary's SCN are passed.
  virtual void change_system_rows(std::span<const RowChange> rows) = 0;
  // Whether that SYS table tells only the tables' schemas.
  virtual bool can_do_without(const TableDef& system_table) const = 0;
  // Changes of such a table were missed or not understood, so every schema becomes unknown at this commit.
  virtual void forget_details() = 0;
  // Every change to the definition of a mirrored table, if only to its segments, and every statement
  // that passes the filter.
  virtual std::vector<SchemaChange> finish_transaction(Scn commit_scn,
                                                       std::span<const DdlStatement> statements) = 0;

  // Rises whenever save() would write something else, so that an unchanged catalog is not saved again.
  virtual std::uint64_t revision() const = 0;
  virtual void save(Encoder& out) const = 0;  // With its filter and revision.
};

}  // namespace redomirror
