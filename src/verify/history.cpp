#include "verify/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/log.h"
#include "journal/checkpoint_file.h"

namespace redomirror::verify {
namespace {

constexpr std::uint32_t run_version = 2;
constexpr std::size_t runs_kept = 30;
constexpr std::size_t most_tables_kept_loaded = 100;

}  // namespace

History::History(Disk& disk, Path folder, std::vector<std::string> scheduled_tables)
    : disk_(disk), folder_(std::move(folder)), scheduled_tables_(std::move(scheduled_tables)) {
  if (!disk.exists(folder_)) return;
  std::set<std::uint64_t> ids;
  for (const std::string& name : disk.list(folder_)) {
    std::uint64_t id = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), id).ptr == name.data() + name.size())
      ids.insert(id);
  }
  for (const std::uint64_t id : ids) {
    last_id_ = id;
    try {
      Run run = load(id);
      unload_newest();
      runs_[id] = std::move(run);
    } catch (const Error& error) {
      log_warning(fmt::format("comparison {} is forgotten: {}: {}", id, error.where(), error.problem()));
    }
  }
}

Run History::load(std::uint64_t id) const {
  const Path path = folder_ / std::to_string(id);
  const auto file = journal::read_checkpoint(disk_, path, run_version);
  if (!file) throw Error(path, "the file is missing", "run `redomirror verify` again");
  Decoder in(file->content.bytes(), "a comparison");
  Run run;
  decode(in, run, file->version);
  return run;
}

// An equal table still counts if it is the answer to an earlier run's trouble. A short list may as well stay.
void History::unload_newest() {
  if (runs_.empty() || newest()->tables.size() <= most_tables_kept_loaded) return;
  std::set<std::string> troubled;
  for (const auto& [id, run] : runs_) {
    for (const TableResult& table : run.tables) {
      if (table.has_work_left() || table.state == TableResult::State::failed) troubled.insert(table.name);
    }
  }
  Run& run = *newest();
  std::vector<TableResult> kept;
  for (TableResult& table : run.tables) {
    if (table.state != TableResult::State::equal || !table.columns_left_out.empty() ||
        troubled.contains(table.name)) {
      kept.push_back(std::move(table));
      continue;
    }
    ++run.unloaded_tables;
    run.unloaded_rows += table.rows;
  }
  run.tables = std::move(kept);
  // Only a repair goes by these, and it has nothing to do in the others.
  std::set<std::string_view> names;
  for (const TableResult& table : run.tables) names.insert(table.name);
  std::erase_if(run.divergences, [&](const auto& table) { return !names.contains(table.first); });
}

Run& History::add(Run run) {
  run.id = last_id_ + 1;
  disk_.create_directories(folder_);
  save(run);
  unload_newest();
  std::set<std::uint64_t> needed;
  for (const auto& [name, found] : troubled_tables()) needed.insert(found.first);
  if (const Run* complete = last_complete()) needed.insert(complete->id);
  for (auto old = runs_.begin(); old != runs_.end() && old->first + runs_kept <= run.id;) {
    if (!needed.contains(old->first)) disk_.remove(folder_ / std::to_string(old->first));
    old = needed.contains(old->first) ? std::next(old) : runs_.erase(old);
  }
  return runs_[++last_id_] = std::move(run);
}

void History::save(const Run& run) const {
  ByteBuffer content;
  Encoder out(content);
  encode(out, run);
  journal::write_checkpoint(disk_, folder_ / std::to_string(run.id), run_version, content.bytes());
}

std::map<std::string, std::pair<std::uint64_t, const TableResult*>> History::troubled_tables() const {
  using State = TableResult::State;
  std::map<std::string, std::pair<std::uint64_t, const TableResult*>> troubled;
  for (const auto& [id, run] : runs_) {
    if (run.state == Run::State::running) continue;
    std::set<std::string_view> listed;
    for (const TableResult& table : run.tables) {
      listed.insert(table.name);
      if (table.has_work_left() || table.state == State::failed) troubled[table.name] = {id, &table};
      if (table.state == State::equal || table.state == State::repaired) troubled.erase(table.name);
    }
    // What a run of all tables does not list is no longer mirrored.
    if (run.has_tables && run.patterns.empty() && !run.repairs())
      std::erase_if(troubled, [&](const auto& entry) { return !listed.contains(entry.first); });
  }
  return troubled;
}

const Run* History::last_complete() const {
  for (auto entry = runs_.rbegin(); entry != runs_.rend(); ++entry) {
    const Run& run = entry->second;
    if (!run.repairs() && (run.state == Run::State::equal || run.state == Run::State::different) &&
        (run.patterns.empty() || run.patterns == scheduled_tables_) &&
        std::ranges::all_of(run.tables, &TableResult::is_finished))
      return &run;
  }
  return nullptr;
}

std::optional<Error> History::trouble() const {
  if (const auto troubled = troubled_tables(); !troubled.empty()) {
    const TableResult& table = *troubled.begin()->second.second;
    const std::string place =
        table.name + (troubled.size() == 1 ? "" : fmt::format(" and {} more", troubled.size() - 1));
    if (table.remaining == 0 && table.schema_differences > 0)
      return Error(place, "verify failed: " + table.schema_notes.front(),
                   "run `redomirror verify --repair`, or see `redomirror schema`");
    if (table.remaining == 0)
      return Error(place, "verify failed: " + table.note, "fix that, and run `redomirror verify` again");
    return Error(place, fmt::format("verify failed: rows that differ from the source's: {}", table.remaining),
                 "run `redomirror verify --repair`; or reload the table, and verify again");
  }
  for (auto run = runs_.rbegin(); run != runs_.rend(); ++run) {
    const Run::State state = run->second.state;
    if (state == Run::State::running || state == Run::State::cancelled) continue;
    if (state != Run::State::failed) break;
    return Error("", "verify failed: " + run->second.problem,
                 "fix that, and run `redomirror verify --resume`");
  }
  return std::nullopt;
}

}  // namespace redomirror::verify
