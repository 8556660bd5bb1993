#include "snapshots/take.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "base/local_time.h"
#include "base/log.h"
#include "base/parallel.h"
#include "config/units.h"
#include "journal/checkpoint_file.h"
#include "oracle/dictionary/table_choice.h"
#include "snapshots/stored_file.h"
#include "source/table_query.h"

namespace redomirror::snapshots {
namespace {

using source::SourceError;

constexpr int most_fruitless_scns = 4;
constexpr std::uint32_t receipt_version = 1;
constexpr const char* receipt_suffix = ".done";
constexpr double assumed_bytes_per_second = 10 << 20;  // Of one reader, until there is a measure.
constexpr Duration progress_log_interval = std::chrono::seconds(30);

std::string seconds_text(double seconds) {
  return config::duration_text(std::chrono::seconds(static_cast<std::int64_t>(seconds) + 1));
}

bool is_read(const Part& part) { return part.scn != 0; }

bool later_scn_may_help(const SourceError& error) {
  return error.kind() == SourceError::Kind::too_old || error.kind() == SourceError::Kind::redefined;
}

// New partitions do no harm, since the ranges hold every rowid.
bool has_same_rows(const TableDef& before, const TableDef& after) {
  return before.columns == after.columns && before.keys == after.keys && before.name == after.name &&
         std::ranges::all_of(before.segments,
                             [&](const Segment& old) { return std::ranges::count(after.segments, old) > 0; });
}

std::map<std::uint32_t, TablePtr> by_object(const std::vector<TablePtr>& tables) {
  std::map<std::uint32_t, TablePtr> found;
  for (const TablePtr& table : tables) found[table->object] = table;
  return found;
}

class Taking {
 public:
  Taking(source::Reader& source, const Store& store, const TakeOptions& options)
      : source_(source), store_(store), disk_(store.disk()), options_(options) {}

  std::string run() {
    try {
      resume_draft() ? drop_unwanted_tables() : begin_draft();
      manifest_.scn = oldest_scn();
      if (options_.on_planned) options_.on_planned(manifest_);
      read_all();
      publish();
    } catch (...) {
      if (!options_.is_baseline) discard_draft();
      throw;
    }
    return manifest_.name;
  }

 private:
  Path draft() const { return store_.folder() / (manifest_.name + std::string(Store::draft_suffix)); }
  void save_draft() { save_manifest(disk_, draft() / Store::manifest_file, manifest_); }

  void discard_draft() {
    try {
      if (!manifest_.name.empty() && disk_.exists(draft())) store_.remove(draft().filename());
    } catch (const Error& error) {
      log_warning(error.what());
    }
  }

  bool resume_draft() {
    for (Listing& listing : store_.list()) {
      if (!listing.name.ends_with(Store::draft_suffix) || origin_of(listing.name) != options_.origin)
        continue;
      if (options_.is_baseline && listing.manifest && manifest_.name.empty()) {
        manifest_ = std::move(*listing.manifest);
      } else {
        store_.remove(listing.name);
      }
    }
    for (SnapshotTable& table : manifest_.tables) {
      for (Part& part : table.parts) recover(part);
    }
    return !manifest_.name.empty();
  }

  // The operator may have excluded the table, or the column, that stopped the last attempt.
  void drop_unwanted_tables() {
    const std::map<std::uint32_t, TablePtr> wanted = by_object(describe_now().tables);
    std::erase_if(manifest_.tables,
                  [&](const SnapshotTable& table) { return !wanted.contains(table.definition->object); });
    if (std::ranges::any_of(manifest_.tables, [&](const SnapshotTable& table) {
          return table.definition->columns != wanted.at(table.definition->object)->columns;
        }))
      plan_the_rest();
    save_draft();
  }

  void recover(Part& part) {
    try {
      Part done = part;
      if (const auto receipt = journal::read_checkpoint_if_intact(
              disk_, draft() / (part.file.name + receipt_suffix), receipt_version)) {
        Decoder in(receipt->content.bytes(), "the receipt of a part");
        decode(in, done);
      }
      part.scn = 0;
      if (is_read(done)) require_size(disk_, draft(), done.file);
      part = done;
    } catch (const Error& error) {
      part.scn = 0;
      log_warning(fmt::format("{}: {}; that part is read again", error.where(), error.problem()));
    }
  }

  void begin_draft() {
    plan_afresh();
    manifest_.origin = options_.origin;
    manifest_.engine = options_.engine;
    manifest_.patterns = options_.tables;
    manifest_.begun = options_.clock->wall();
    for (WallTime time = manifest_.begun;
         manifest_.name.empty() || disk_.exists(store_.folder() / manifest_.name);
         time += std::chrono::seconds(1)) {
      std::string stamp = utc_time(time);
      std::erase_if(stamp, [](char character) { return character == '-' || character == ':'; });
      manifest_.name = options_.origin + '-' + stamp;
    }
    disk_.create_directories(draft());
    save_draft();
    log_estimate();
  }

  // The dictionary is read as of an SCN too, so undo can run out for it as for rows.
  source::Description describe_now() {
    for (int attempt = 1;; ++attempt) {
      try {
        return source_.describe(source_.current_scn());
      } catch (const SourceError& error) {
        if (!later_scn_may_help(error) || attempt == most_fruitless_scns) throw;
      }
    }
  }

  void plan_afresh() {
    source::Description found = describe_now();
    dictionary::TableChoice choice(options_.tables);
    std::erase_if(found.tables,
                  [&](const TablePtr& table) { return !choice.takes(table->owner, table->name); });
    choice.require_all_matched("table of the source", "check the patterns, and the agent's filter");
    if (found.tables.empty() && !options_.is_baseline)
      throw UsageError("", "no table of the source matches", "check the patterns, and the agent's filter");
    manifest_.scn = manifest_.newest_scn = found.scn;
    manifest_.database = std::move(found.database);
    manifest_.tables = planned(found.tables);
  }

  std::vector<SnapshotTable> planned(const std::vector<TablePtr>& definitions) {
    const std::vector<source::TablePlan> plans = source_.plan(definitions, options_.limits.part_bytes);
    std::vector<SnapshotTable> tables;
    for (const TablePtr& definition : definitions) {
      const source::TablePlan& plan = plans.at(tables.size());
      SnapshotTable& table = tables.emplace_back(SnapshotTable{definition, plan.bytes});
      if (options_.engine != Engine::native) continue;
      source::require_readable(*definition);
      for (const source::RowRange& range : plan.ranges) {
        // The SCN keeps a receipt of an earlier plan from being taken for this one's.
        const std::string file =
            fmt::format("{}-{}-{}.rows", definition->object, manifest_.newest_scn, table.parts.size());
        table.parts.push_back({.range = range, .file = {file}});
      }
    }
    return tables;
  }

  void log_estimate() const {
    std::uint64_t bytes = 0;
    for (const SnapshotTable& table : manifest_.tables) bytes += table.source_bytes;
    const std::uint64_t free = disk_.free_bytes(store_.folder());
    log(free < bytes ? LogLevel::warning : LogLevel::info,
        fmt::format(
            "snapshot {}: {} tables as of SCN {} fill {} at the source; the store needs less than that and "
            "has {} free; about {} if each reader manages 10 MB a second",
            manifest_.name, manifest_.tables.size(), manifest_.scn, config::size_text(bytes),
            config::size_text(free),
            seconds_text(static_cast<double>(bytes) / assumed_bytes_per_second / options_.limits.parallel)));
  }

  void read_all() {
    for (int fruitless = 0;;) {
      parts_read_ = 0;
      try {
        if (options_.engine != Engine::native) return read_dump();
        if (!options_.around_reading) return read_parts({});
        return options_.around_reading(Snapshot(disk_, draft(), manifest_),
                                       [this](const PartSink& on_stored) { read_parts(on_stored); });
      } catch (const SourceError& error) {
        if (!later_scn_may_help(error)) throw;
        fruitless = options_.is_baseline && parts_read_ > 0 ? 0 : fruitless + 1;
        if (fruitless == most_fruitless_scns) throw;
        log_warning(fmt::format("snapshot {}: {}: {}; {} at a later SCN", manifest_.name, error.where(),
                                error.problem(),
                                options_.is_baseline ? "the rest is read" : "it starts over"));
      }
      options_.is_baseline ? plan_the_rest() : plan_afresh();
      const Scn planned_scn = std::exchange(manifest_.scn, oldest_scn());
      save_draft();
      remove_unlisted_files(true);
      if (options_.on_planned && manifest_.scn != planned_scn) options_.on_planned(manifest_);
    }
  }

  Scn oldest_scn() const {
    Scn oldest = manifest_.newest_scn;
    for (const SnapshotTable& table : manifest_.tables) {
      for (const Part& part : table.parts) oldest = is_read(part) ? std::min(oldest, part.scn) : oldest;
    }
    return oldest;
  }

  // A table that has gone is left with no parts.
  void plan_the_rest() {
    const source::Description found = describe_now();
    manifest_.newest_scn = found.scn;
    const std::map<std::uint32_t, TablePtr> present = by_object(found.tables);
    std::vector<SnapshotTable*> outdated;
    std::vector<TablePtr> definitions;
    for (SnapshotTable& table : manifest_.tables) {
      if (std::ranges::all_of(table.parts, is_read)) continue;
      const auto now = present.find(table.definition->object);
      if (now == present.end()) {
        table.parts.clear();
      } else if (!has_same_rows(*table.definition, *now->second)) {
        outdated.push_back(&table);
        definitions.push_back(now->second);
      }
    }
    if (outdated.empty()) return;
    std::vector<SnapshotTable> tables = planned(definitions);
    for (std::size_t at = 0; at < tables.size(); ++at) *outdated[at] = std::move(tables[at]);
  }

  void read_parts(const PartSink& on_stored) {
    std::vector<std::pair<const SnapshotTable*, Part*>> pending;
    total_bytes_ = done_bytes_ = 0;
    for (SnapshotTable& table : manifest_.tables) {
      for (Part& part : table.parts) {
        total_bytes_ += weight_of_part(table);
        done_bytes_ += is_read(part) ? weight_of_part(table) : 0;
        if (!is_read(part)) pending.emplace_back(&table, &part);
      }
    }
    bytes_before_ = done_bytes_;
    started_ = logged_at_ = options_.clock->steady();
    run_in_parallel(pending.size(), options_.limits.parallel, [&](std::size_t at, std::size_t /*worker*/) {
      read_part(*pending[at].first, *pending[at].second);
      if (on_stored) on_stored(*pending[at].first, *pending[at].second);
    });
  }

  static std::uint64_t weight_of_part(const SnapshotTable& table) {
    return table.source_bytes / table.parts.size() + 1;
  }

  void read_part(const SnapshotTable& table, Part& part) {
    Part done = part;
    done.scn = manifest_.newest_scn;
    done.rows = 0;
    StoredFileWriter file(disk_, draft() / part.file.name);
    source::RowBlockReader checker(table.definition, store_.folder());
    source_.read({table.definition, done.scn, part.range}, [&](Bytes block) {
      done.rows += checker.read(block).size();
      file.write_block(block);
      report(0);
    });
    done.file = file.finish();
    if (options_.is_baseline) {
      ByteBuffer receipt;
      Encoder out(receipt);
      encode(out, done);
      journal::write_checkpoint(disk_, draft() / (part.file.name + receipt_suffix), receipt_version,
                                receipt.bytes());
    }
    part = done;
    ++parts_read_;
    report(weight_of_part(table));
  }

  void report(std::uint64_t more_bytes) {
    const std::lock_guard lock(progress_mutex_);
    done_bytes_ += more_bytes;
    const SteadyTime now = options_.clock->steady();
    std::string text =
        fmt::format("read {} of {}", config::size_text(done_bytes_), config::size_text(total_bytes_));
    if (done_bytes_ > bytes_before_ && done_bytes_ < total_bytes_) {
      const double left =
          static_cast<double>(total_bytes_ - done_bytes_) / static_cast<double>(done_bytes_ - bytes_before_);
      text +=
          ", about " + seconds_text(left * std::chrono::duration<double>(now - started_).count()) + " to go";
    }
    if (now - logged_at_ >= progress_log_interval) {
      logged_at_ = now;
      log_info(fmt::format("snapshot {}: {}", manifest_.name, text));
    }
    if (options_.on_progress) options_.on_progress(text);
  }

  void read_dump() {
    source::DumpRequest request{
        options_.engine == Engine::exp ? source::DumpTool::exp : source::DumpTool::expdp,
        manifest_.scn,
        manifest_.name,
        {},
        options_.tables.empty()};
    for (const SnapshotTable& table : manifest_.tables) request.tables.push_back(table.definition);
    StoredFileWriter file(disk_, draft() / (manifest_.name + ".dmp"));
    ByteBuffer scratch;
    std::uint64_t received = 0;
    source_.dump(request, [&](Bytes block) {
      file.write(source::unpack_block(block, scratch));
      received += scratch.size();
      if (options_.on_progress)
        options_.on_progress("received " + config::size_text(received) + " of the dump");
    });
    manifest_.attachments = {file.finish()};
  }

  void remove_unlisted_files(bool keep_receipts) {
    std::vector<std::string> listed{Store::manifest_file};
    for (const StoredFile& file : manifest_.files()) {
      listed.push_back(file.name);
      if (keep_receipts) listed.push_back(file.name + receipt_suffix);
    }
    std::ranges::sort(listed);
    for (const std::string& name : disk_.list(draft())) {
      if (!std::ranges::binary_search(listed, name)) disk_.remove(draft() / name);
    }
  }

  void publish() {
    if (options_.on_read && options_.engine == Engine::native) {
      manifest_.attachments.clear();  // Of a run that was cut short here.
      Snapshot snapshot(disk_, draft(), manifest_);
      options_.on_read(snapshot);
      manifest_ = snapshot.manifest();
    }
    manifest_.finished = options_.clock->wall();
    save_draft();
    remove_unlisted_files(false);
    disk_.sync_directory(draft());
    disk_.rename(draft(), store_.folder() / manifest_.name);
    disk_.sync_directory(store_.folder());
    log_info(fmt::format("snapshot {} is complete, and takes {}", manifest_.name,
                         config::size_text(manifest_.bytes())));
  }

  source::Reader& source_;
  const Store& store_;
  Disk& disk_;
  const TakeOptions& options_;
  Manifest manifest_;
  std::atomic<std::size_t> parts_read_ = 0;

  std::mutex progress_mutex_;  // Guards the rest while parts are read.
  std::uint64_t total_bytes_ = 0;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t bytes_before_ = 0;
  SteadyTime started_{};
  SteadyTime logged_at_{};
};

}  // namespace

std::string take_snapshot(source::Reader& source, const Store& store, const TakeOptions& options) {
  return Taking(source, store, options).run();
}

std::string import_command(const Manifest& manifest, const Path& folder) {
  if (manifest.engine == Engine::native) return {};
  const std::string file = manifest.name + ".dmp";
  std::string path = "'";
  for (const char character : (folder / file).string())
    path += character == '\'' ? "'\\''" : std::string(1, character);
  path += "'";
  if (manifest.engine == Engine::exp) return fmt::format("imp FILE={} FULL=y", path);
  // The directory object is no variable of the shell, so the command stops until one is set.
  return fmt::format(R"(cp {} "${{DATA_PUMP_DIR:?set it to the DIRECTORY_PATH in ALL_DIRECTORIES}}" && )"
                     "impdp DIRECTORY=DATA_PUMP_DIR DUMPFILE={}",
                     path, file);
}

}  // namespace redomirror::snapshots
