// What the operator chooses about apply.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "apply/rules/row_rules.h"
#include "base/clock.h"
#include "model/ids.h"

namespace redomirror {

// When an insert collides, or an update or delete finds no row.
enum class ConflictPolicy : std::uint8_t { stop, skip, overwrite };

// When the target's type cannot hold a value.
enum class UnfitValuePolicy : std::uint8_t { stop, nearest, null };

// When a table falls out of step: stop the mirror, or go on without that table.
enum class TableFaultPolicy : std::uint8_t { stop, go_on };

// For each setting, the first matching rule that has it wins.
struct TableRule {
  std::string pattern{};                   // OWNER.TABLE at the source, with * and ?.
  std::string target_table{};              // OWNER.TABLE or TABLE on the target.
  std::vector<std::string> key_columns{};  // They must single out a row.
  std::optional<ConflictPolicy> on_conflict{};
  std::optional<UnfitValuePolicy> on_unfit_value{};
  std::optional<bool> automatic_indexes{};
  std::optional<bool> keep_rowids{};  // Unset: where the table needs them.
  RowRules rows{};                    // These add up, where several rules match.

  bool matches(const std::string& qualified_name) const;
  bool names_one_table() const { return pattern.find_first_of("*?") == std::string::npos; }
};

// Source transactions share a target transaction until one of these is reached, or flush() is called.
struct GroupLimits {
  std::size_t first_rows = 1'000;             // Grows while there is a backlog...
  std::size_t most_rows = 100'000;            // ...up to this.
  std::size_t bytes = std::size_t{24} << 20;  // A larger transaction is streamed in parts of this size.
  Duration age = std::chrono::seconds(1);

  void cap_rows(std::size_t rows) {
    most_rows = rows;
    first_rows = std::min(first_rows, rows);
  }
};

// Applying on several connections: see apply/lane_writer.h.
struct LaneOptions {
  static constexpr std::size_t most_connections = 64;

  std::size_t connections = 1;    // More than one come beside the main connection.
  std::size_t fewest_rows = 200;  // A smaller group does not pay for the two more commits.
  // How long, at least, a lane that has finished holds its locks for the others.
  Duration patience = std::chrono::seconds(30);
  bool take_turns = false;  // In one thread, so that a simulation can repeat a run.
};

// For a target that runs the source's own DDL.
struct DdlOptions {
  static constexpr std::array<std::string_view, 13> kinds{
      "table",   "constraint", "index", "sequence", "view",       "synonym", "code",
      "trigger", "user",       "role",  "grant",    "tablespace", "other"};

  std::set<std::string> left_out{"tablespace", "other"};  // Of `kinds`.
  std::map<std::string, std::string> tablespaces;         // The source's to the target's.
  bool runs_statements = true;  // Else the kinds that are on follow from the definitions alone.

  void replay(const std::string& kind, bool on) {
    left_out.erase(kind);
    if (!on) left_out.insert(kind);
  }
};

// Who writes to a target. The target itself says whether they may, whatever URL led to it.
struct Writer {
  enum class Kind : std::uint8_t {
    replay,  // Refused while another process writes under the same position name.
    mirror,  // Also refused by the target of a mirror with another name.
    load,    // A snapshot, a plan or a restore: also refused by the target of any mirror.
  };

  Kind kind = Kind::replay;
  std::string name{};           // Of a mirror.
  bool takes_baseline = false;  // Any other is refused by a target that has rows of an unfinished one.
};

struct ApplyOptions {
  Writer writer{};
  Scn start_scn = 0;             // A target with no position was filled by other means, as of this SCN.
  bool loads_by_itself = false;  // A table that lacks rows gets a load ordered, for a loader to carry out.
  std::map<std::string, std::string> owners{};  // Source owner to target owner.
  std::vector<TableRule> tables{};
  ConflictPolicy on_conflict = ConflictPolicy::stop;
  UnfitValuePolicy on_unfit_value = UnfitValuePolicy::stop;
  TableFaultPolicy on_table_fault = TableFaultPolicy::stop;
  bool automatic_indexes = true;
  bool keep_rowids = true;                // Where a table needs them.
  std::vector<std::string> text_rules{};  // As for --text-rule.
  DdlOptions ddl{};
  std::string mask_key{};
  // As FormerNames, by object, for a target whose ledger has not seen those DDLs.
  std::map<std::uint32_t, std::string> former_names{};

  // The operator's orders. Each is recorded in the exceptions table when it takes effect.
  std::set<Xid> skip_transactions{};
  // Objects that leave the filter later in the stream. A fault in one of them stops no other table.
  std::set<std::uint32_t> excluded_later{};
  // By the DDL's SCN: the target's own SQL to run instead, or nothing to skip the DDL.
  std::map<Scn, std::string> ddl_replacements{};

  GroupLimits group{};
  LaneOptions lanes{};
  // With more than one, a backlog is written while its next group is gathered, and planned on all of them.
  std::size_t threads = 1;
  // While no mirrored table changes, the position is saved this often at most.
  Duration idle_save_interval = std::chrono::seconds(5);
  Clock* clock = &real_clock();

  bool has_row_rules() const {
    return std::ranges::any_of(tables, [](const TableRule& rule) { return !rule.rows.lines().empty(); });
  }
};

// As Oracle would spell it. The target may fold its case, or cut it short.
struct TargetName {
  std::string owner;
  std::string name;

  bool operator==(const TargetName&) const = default;
};

// It has no lower-case letter, like a name that was written without quotes.
bool is_plain_name(std::string_view name);
// The rules that match OWNER.TABLE, as one.
TableRule rule_for(const std::string& table, const ApplyOptions& options);

// What the options make of a source's names.
std::string target_owner_of(const std::string& owner, const ApplyOptions& options);
TargetName target_name_of(const std::string& owner, const std::string& table, const ApplyOptions& options);

}  // namespace redomirror
