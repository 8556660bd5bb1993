#include "apply/ledger.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/confidential.h"

namespace redomirror {
namespace {

// Targets store these.
constexpr std::array<std::string_view, 7> ledger_state_names{
    "whole", "diverged", "loading", "lacking", "out_of_step", "undecodable", "left_behind"};

}  // namespace

RowidSet RowidSet::parse(std::string_view text) {
  RowidSet set;
  for (std::size_t at = 0; at < text.size(); at += RowId::text_size + 1) {
    const std::optional<RowId> bound = parse_rowid(text.substr(at, RowId::text_size));
    if (!bound) return {};
    set.bounds_.push_back(*bound);
  }
  return set;
}

std::string RowidSet::text() const {
  std::string text;
  for (const RowId& bound : bounds_) text += (text.empty() ? "" : " ") + to_string(bound);
  return text;
}

void RowidSet::add(const std::optional<RowId>& first, const std::optional<RowId>& end) {
  const RowId begin = first.value_or(RowId());
  const auto from = std::ranges::lower_bound(bounds_, begin);
  const auto to = end ? std::ranges::upper_bound(bounds_, *end) : bounds_.end();
  std::vector<RowId> outer;  // The new bounds that lie in no range so far.
  if ((from - bounds_.begin()) % 2 == 0) outer.push_back(begin);
  if (end && (to - bounds_.begin()) % 2 == 0) outer.push_back(*end);
  bounds_.insert(bounds_.erase(from, to), outer.begin(), outer.end());
}

bool RowidSet::contains(const RowId& rowid) const {
  return (std::ranges::upper_bound(bounds_, rowid) - bounds_.begin()) % 2 == 1;
}

void LedgerEntry::become(State next, std::string why) {
  state = next;
  reason = std::move(why);
  snapshot.clear();
  loaded = {};
}

void LedgerEntry::become_loaded(Scn scn) {
  become(State::whole);
  loaded_at = CommitPosition::through(scn);
}

// A count could reach the same number again in a target that went back.
void LedgerEntry::revise(Scn scn) { revision = XXH64(&scn, sizeof scn, revision) >> 1U; }

std::string_view to_string(LedgerEntry::State state) {
  return ledger_state_names.at(static_cast<std::size_t>(state));
}

std::optional<LedgerEntry::State> ledger_state_named(std::string_view name) {
  const auto* found = std::ranges::find(ledger_state_names, name);
  if (found == ledger_state_names.end()) return std::nullopt;
  return static_cast<LedgerEntry::State>(found - ledger_state_names.begin());
}

LedgerEntry entry_of_format_1(std::uint32_t object, const std::string& qualified_name,
                              const std::string& out_of_step, CommitPosition loaded_at) {
  using State = LedgerEntry::State;
  const std::size_t dot = qualified_name.find('.');
  const bool is_loading = loaded_at.scn == 0 && loaded_at.order != 0;
  return {.object = object,
          .owner = qualified_name.substr(0, dot),
          .name = qualified_name.substr(dot + 1),
          .state = !out_of_step.empty() ? State::out_of_step
                   : is_loading         ? State::loading
                                        : State::whole,
          .reason = out_of_step.empty() ? "" : confidential(out_of_step),  // It may quote a row.
          .loaded_at = loaded_at};
}

void Ledger::load(const std::vector<LedgerEntry>& stored) {
  *this = {};
  for (const LedgerEntry& entry : stored) edit(entry.object) = entry;
  committed();
}

const LedgerEntry* Ledger::find(std::uint32_t object) const {
  const auto found = entries_.find(object);
  return found != entries_.end() ? &found->second : nullptr;
}

LedgerEntry& Ledger::edit(std::uint32_t object) {
  const auto [entry, is_new] = entries_.try_emplace(object, LedgerEntry{.object = object});
  if (!changed_.contains(object)) changed_[object] = is_new ? std::nullopt : std::optional(entry->second);
  outdated_filters_.insert(object);
  return entry->second;
}

void Ledger::erase(std::uint32_t object) {
  edit(object);
  entries_.erase(object);
}

std::shared_ptr<const RowFilters> Ledger::row_filters() {
  if (outdated_filters_.empty()) return row_filters_;
  if (row_filters_.use_count() > 1) row_filters_ = std::make_shared<RowFilters>(*row_filters_);
  for (const std::uint32_t object : std::exchange(outdated_filters_, {})) {
    const LedgerEntry* entry = find(object);
    if (entry == nullptr || entry->takes_all_changes() || entry->state == LedgerEntry::State::undecodable) {
      row_filters_->erase(object);
    } else {
      (*row_filters_)[object] = entry->loaded;
    }
  }
  return row_filters_;
}

void Ledger::rolled_back() {
  for (auto& [object, before] : std::exchange(changed_, {})) {
    outdated_filters_.insert(object);
    entries_.erase(object);
    if (before) entries_.emplace(object, std::move(*before));
  }
}

}  // namespace redomirror
