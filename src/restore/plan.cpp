#include "restore/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "base/log.h"
#include "oracle/dictionary/filter.h"
#include "snapshots/stored_file.h"

namespace redomirror::restore {
namespace {

// What is wrong with one base, where another may do.
class UnfitBase : public Error {
 public:
  using Error::Error;
};

std::string base_text(const Base& base) {
  return base.snapshot.empty() ? "the mirror's empty start" : "snapshot " + base.snapshot;
}

// Best first. A snapshot of some tables is the last resort of a restore of all.
std::vector<Base> bases_for(const Window& window, const Request& request, Scn point) {
  std::vector<Base> bases(window.bases.rbegin(), window.bases.rend());
  std::erase_if(bases, [&](const Base& base) {
    if (!request.snapshot.empty()) return base.snapshot != request.snapshot || !base.holds(point);
    return !base.holds(point) || (request.tables.empty() && !base.tables.empty() && !base.joins_journal);
  });
  if (request.tables.empty())
    std::stable_partition(bases.begin(), bases.end(), [](const Base& base) { return base.tables.empty(); });
  return bases;
}

[[noreturn]] void refuse_point(Window window, const Request& request) {
  const std::string point = request.time ? iso_time(*request.time) : fmt::format("SCN {}", request.scn);
  if (!request.snapshot.empty()) {
    window.ranges = window.bases;
    std::erase_if(window.ranges, [&](const Base& base) { return base.snapshot != request.snapshot; });
  }
  throw Error(
      "",
      fmt::format("{} lies outside the window that can be restored{}, which is {}", point,
                  request.snapshot.empty() ? "" : " from snapshot " + request.snapshot, window.bounds_text()),
      !window.warning.empty() ? window.warning
      : window.ranges.empty() || request.to_journal_end
          ? "let the journal reach a snapshot's SCN, or take a snapshot"
          : "choose a point within it");
}

class Planner {
 public:
  Planner(const Request& request, Plan& plan)
      : request_(request), plan_(plan), filter_(request.tables, request.exclude) {
    for (const auto* patterns : {&filter_.includes(), &filter_.excludes()}) {
      for (const dictionary::Pattern& pattern : *patterns) {
        if (pattern.names_column || pattern.kind != dictionary::ObjectKind::table)
          throw UsageError("pattern " + pattern.text, "a restore takes whole tables", "write OWNER.TABLE");
      }
    }
  }

  void start_from(const Base& base) {
    plan_.base = base;
    plan_.tables.clear();
    plan_.snapshot.reset();
    plan_.store.reset();
    plan_.state = base.joins_journal ? std::make_unique<StreamState>(request_.feed_folder) : nullptr;
    std::optional<snapshots::Snapshot> snapshot;
    reading_snapshot([&] {
      if (base.snapshot.empty()) return;
      snapshot = request_.store.open(base.snapshot);
      if (base.keeps_state) plan_.state->read_from(*snapshot);
    });
    choose_tables(base.joins_journal || !snapshot ? history_to_point() : history_in(snapshot->manifest()));
    require_rows(snapshot ? snapshot->manifest() : snapshots::Manifest());
    if (snapshot) reading_snapshot([&] { hold(*snapshot); });
  }

 private:
  void reading_snapshot(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      if (given_up_) throw;
      throw UnfitBase(base_text(plan_.base),
                      fmt::format("{}: {}", Path(error.where()).filename().string(), error.problem()),
                      error.remedy());
    }
  }

  void report(const std::string& progress) {
    given_up_ = true;
    request_.on_progress(progress);
    given_up_ = false;
  }

  History history_to_point() {
    return read_history(
        plan_.journal->journal(), plan_.state->place().next_batch, plan_.state->tables(), plan_.point,
        [&](Scn scn) { report(fmt::format("checking the journal: SCN {} of {}", scn, plan_.point)); });
  }

  static History history_in(const snapshots::Manifest& manifest) {
    History history;
    for (const snapshots::SnapshotTable& table : manifest.tables) {
      if (!table.parts.empty()) history.tables[table.definition->object].names = {table.definition};
    }
    return history;
  }

  void choose_tables(const History& history) {
    plan_.last_batch = history.last_batch;
    std::vector<dictionary::Pattern> unmatched = filter_.includes();
    // A snapshot alone may lack tables that the mirror had, so that a right exclusion matches nothing.
    if (plan_.base.joins_journal) std::ranges::copy(filter_.excludes(), std::back_inserter(unmatched));
    for (const auto& [object, table] : history.tables) {
      if (!table.exists) continue;
      const TableDef& now = *table.names.back();
      std::erase_if(unmatched, [&](const auto& pattern) { return pattern.matches(now.owner, now.name); });
      if (filter_.takes_table(now.owner, now.name)) plan_.tables[object] = table;
    }
    if (unmatched.empty() && (!plan_.tables.empty() || request_.exclude.empty())) return;
    const std::string problem = unmatched.empty() ? "every table is excluded"
                                                  : fmt::format("no table matches {} as of SCN {}",
                                                                unmatched.front().text, plan_.point);
    const char* remedy = "name tables as they were called at that point";
    if (plan_.base.joins_journal) throw UsageError("", problem, remedy);
    throw UnfitBase(base_text(plan_.base), problem, remedy);
  }

  void require_rows(const snapshots::Manifest& manifest) const {
    const History stored = history_in(manifest);
    for (const auto& [object, table] : plan_.tables) {
      const TableDef& now = *table.names.back();
      const std::string place = "table " + now.qualified_name();
      if (!now.undecodable.empty()) throw Error(place, now.undecodable, "leave it out with --exclude");
      const bool is_stored = stored.tables.contains(object);
      if (table.gained_rows_at > (is_stored ? manifest.newest_scn : manifest.scn)) {
        throw UnfitBase(
            place,
            fmt::format("at SCN {} it gained rows that redo does not hold, and {} is older",
                        table.gained_rows_at, base_text(plan_.base)),
            "choose a point before that, or after a later snapshot, or leave it out with --exclude");
      }
      if (!is_stored && !plan_.base.snapshot.empty() && table.created_at <= manifest.scn) {
        throw UnfitBase(place, base_text(plan_.base) + " lacks it",
                        "choose tables with --table, or leave it out with --exclude");
      }
    }
  }

  void hold(const snapshots::Snapshot& original) {
    snapshots::Manifest manifest = original.manifest();
    manifest.attachments.clear();
    std::erase_if(manifest.tables, [&](const snapshots::SnapshotTable& table) {
      return table.parts.empty() || !plan_.tables.contains(table.definition->object);
    });
    plan_.store = std::make_unique<WorkFolder>(request_.store.folder());
    const Path folder = plan_.store->path() / plan_.base.snapshot;
    real_disk().create_directories(folder);
    const std::vector<snapshots::StoredFile> files = manifest.files();
    for (const snapshots::StoredFile& file : files) link_into(folder, original.folder() / file.name);
    save_manifest(real_disk(), folder / snapshots::Store::manifest_file, manifest);
    for (std::size_t at = 0; at < files.size(); ++at) {
      const std::string progress = fmt::format("checking the snapshot: file {} of {}", at + 1, files.size());
      read_pieces(real_disk(), folder, files[at], [&](Bytes) { report(progress); });
    }
    plan_.snapshot.emplace(real_disk(), folder, std::move(manifest));
  }

  const Request& request_;
  Plan& plan_;
  const dictionary::Filter filter_;
  bool given_up_ = false;
};

void choose_base(Request request, Plan& plan) {
  Planner planner(request, plan);
  if (!request.snapshot.empty()) request.store.open(request.snapshot);
  const Window window = Survey(request.store).window(plan.journal->journal(), request.mirror);
  if (request.to_journal_end) {
    const std::optional<journal::Batch> last = plan.journal->journal().last_batch();
    if (!last) throw Error("", "the server has received nothing from the agent", "start the agent");
    request.scn = last->watermark().complete.last_whole_scn();
  }
  const std::optional<Scn> point =
      request.time ? scn_at(plan.journal->journal(), *request.time) : request.scn;
  if (!point) refuse_point(window, request);
  plan.point = *point;
  std::exception_ptr first_failure;
  for (const Base& base : bases_for(window, request, plan.point)) {
    try {
      return planner.start_from(base);
    } catch (const UnfitBase& unfit) {
      log_warning(fmt::format("{} is skipped: {}: {}", base_text(base), unfit.where(), unfit.problem()));
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  refuse_point(window, request);
}

}  // namespace

Plan make_plan(const Request& request) {
  Plan plan;
  plan.journal = std::make_unique<HeldJournal>(request.feed_folder);
  try {
    choose_base(request, plan);
  } catch (const journal::DamagedBatch& damage) {
    throw Error(request.feed_folder / "journal", damage.problem(),
                "check the disk; a point before that batch, or after a later snapshot, does not need it");
  }
  plan.journal->keep_only(plan.state ? plan.state->place().next_batch : 0, plan.last_batch);
  return plan;
}

}  // namespace redomirror::restore
