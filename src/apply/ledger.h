// The ledger: for each source table, its names on the target and how far its rows there can be trusted.
//
// It lives in the target and commits with the rows, so a restored target brings its own truth and a lost
// state folder takes none away. A table is whole only on evidence: it was created empty at a known point of
// the stream, or loaded and joined to it, or vouched for by the operator, or found equal by a comparison; and
// the target still holds that very table.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "apply/options.h"
#include "model/position.h"

namespace redomirror {

// How the target got its first rows. Targets store the numbers.
enum class Origin : std::uint8_t { empty, given_scn, unfinished_baseline, baseline };

class RowidSet {
 public:
  static RowidSet parse(std::string_view text);  // Empty if the text is none of ours.
  std::string text() const;

  // From `first` up to, not including, `end`. An absent bound is open.
  void add(const std::optional<RowId>& first, const std::optional<RowId>& end);
  bool contains(const RowId& rowid) const;
  bool empty() const { return bounds_.empty(); }
  bool has_all() const { return bounds_ == std::vector{RowId()}; }
  RowId first_missing() const { return bounds_.size() > 1 && contains({}) ? bounds_[1] : RowId(); }

  bool operator==(const RowidSet&) const = default;

 private:
  std::vector<RowId> bounds_;  // Ascending. In turn, each begins a range or ends one.
};

struct LedgerEntry {
  enum class State : std::uint8_t {
    whole,
    diverged,     // Its changes are applied, but it may differ.
    loading,      // Only changes to the `loaded` rowids are applied.
    lacking,      // It lacks rows through no fault, as after joining the filter. Its changes are passed over.
    out_of_step,  // A change could not be applied, and the later ones are passed over.
    undecodable,  // Its first change will put it out of step.
    left_behind,  // It is no longer mirrored, and keeps the rows that it had.
  };

  std::uint32_t object = 0;
  std::string owner{};  // At the source.
  std::string name{};
  State state = State::lacking;
  std::string reason{};
  // Changes whenever the table may have diverged or was repaired, which outdates a comparison under way.
  std::uint64_t revision = 0;

  TargetName target{};         // No name until one is needed.
  std::string wanted_table{};  // What the options asked for; `target` differs if that was taken.
  std::string spelled{};       // The target's name as the target writes it.
  std::map<std::string, std::string> columns{};  // Those with another name on the target.
  std::string identity{};    // The target's mark of that very table; empty if it has none.
  std::string column_set{};  // The columns that are kept current, as a bitmap.
  std::string digest{};      // Of the definition that the target's table has; see digest_of().

  std::string snapshot{};  // Where a load takes its parts; empty for the source itself.
  RowidSet loaded{};
  CommitPosition loaded_at{};  // When a load last made it whole.

  std::string share{};         // As TableShape's.
  std::string former_names{};  // As FormerNames.

  static constexpr const char* left_out_reason = "a rule of the mirror leaves it out";
  bool is_left_out() const { return state == State::left_behind && reason == left_out_reason; }
  // Only while the target has no position. Its `loaded` rows are then as of `loaded_at`.
  static constexpr const char* early_reason = "it is being filled while the baseline is read";
  bool is_early() const { return state == State::loading && reason == early_reason; }
  bool is_reshaped() const { return digest.find('/') != std::string::npos; }
  bool keeps_past() const { return digest.ends_with('+'); }

  std::string qualified_name() const { return owner + '.' + name; }
  bool is_named() const { return !target.name.empty(); }
  bool is_held() const { return !identity.empty(); }
  bool takes_all_changes() const { return state == State::whole || state == State::diverged; }
  // Ends any load.
  void become(State next, std::string why = {});
  void become_loaded(Scn scn);  // Whole, as of that.
  void revise(Scn scn);
};

std::string_view to_string(LedgerEntry::State state);
std::optional<LedgerEntry::State> ledger_state_named(std::string_view name);

// Format 1 listed only some tables, without their names on the target. For a load under way, `loaded_at` has
// SCN 0 and counts the parts from 1.
LedgerEntry entry_of_format_1(std::uint32_t object, const std::string& qualified_name,
                              const std::string& out_of_step, CommitPosition loaded_at);

// Something that people built on a table of the target, and that a DDL has taken away.
struct SetAside {
  std::string table;  // As the target writes it.
  std::string kind;
  std::string name;
  std::string reason;
  std::string saved_in;  // Our table in the target that holds its definition.

  bool operator==(const SetAside&) const = default;
};

// By source object.
using LedgerEntries = std::map<std::uint32_t, LedgerEntry>;
// The tables of which only some changes are applied, or none, with the rowids that count.
using RowFilters = std::map<std::uint32_t, RowidSet>;

// The entries as of the open target transaction.
class Ledger {
 public:
  void load(const std::vector<LedgerEntry>& stored);

  const LedgerEntries& entries() const { return entries_; }
  const LedgerEntry* find(std::uint32_t object) const;
  LedgerEntry& edit(std::uint32_t object);  // Adds it if it is missing.
  void erase(std::uint32_t object);
  // Later edits leave the answer as it is, so another thread may keep it.
  std::shared_ptr<const RowFilters> row_filters();

  // The objects that were edited or erased since the last commit, each with what it was before.
  const std::map<std::uint32_t, std::optional<LedgerEntry>>& changed() const { return changed_; }
  void committed() { changed_.clear(); }
  void rolled_back();

 private:
  LedgerEntries entries_;
  std::map<std::uint32_t, std::optional<LedgerEntry>> changed_;
  std::shared_ptr<RowFilters> row_filters_ = std::make_shared<RowFilters>();
  std::set<std::uint32_t> outdated_filters_;
};

}  // namespace redomirror
