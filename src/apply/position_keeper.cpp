#include "apply/position_keeper.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/log.h"

namespace redomirror {
namespace {

AppliedPosition source_of(const DatabaseInfo& database) {
  return {.position = {},
          .database_name = database.name,
          .container_name = database.container_name,
          .dbid = database.dbid,
          .resetlogs_id = database.resetlogs_id};
}

std::string describe_source(const AppliedPosition& source) {
  return fmt::format("{}{}{} (id {}, incarnation {})", source.database_name,
                     source.container_name.empty() ? "" : "/", source.container_name, source.dbid,
                     source.resetlogs_id);
}

// A dictionary need not know the id; the incarnation then has to vouch for the database.
bool same_database(const AppliedPosition& one, const AppliedPosition& other) {
  if (one.container_name != other.container_name) return false;
  if (one.dbid != 0 && other.dbid != 0) return one.dbid == other.dbid;
  return one.database_name == other.database_name && one.resetlogs_id == other.resetlogs_id;
}

void show_position(const AppliedPosition& applied, ApplyStatistics& statistics) {
  statistics.position = applied.position;
  statistics.commit_time = applied.commit_time;
  statistics.origin = applied.origin;
  statistics.start_scn = applied.start_scn;
  statistics.vouches_for_tables = applied.vouches_for_tables;
}

}  // namespace

void PositionKeeper::connect() {
  const ApplyProgress::Activity activity(progress_, "connecting");
  const TargetState state = target_.connect();
  target_.claim(tables_.options().writer);
  RowStore* store = target_.row_store();
  lane_record_ = store != nullptr ? store->lane_store().settle() : std::nullopt;
  // Whoever removed the position meant to start afresh, so the first commit removes the record.
  if (lane_record_ && !state.applied) lane_record_ = LaneRecord{};
  are_lanes_in_doubt_ = false;
  show_lanes();
  durable_ = state.applied;
  is_format_1_ = state.is_format_1;
  // Logs with nothing new can move the position before any source has been named.
  if (durable_ && source_ == AppliedPosition{}) source_ = *durable_;
  tables_.connected(state);
  progress_.update([&](ApplyStatistics& statistics) {
    show_position(durable_.value_or(AppliedPosition()), statistics);
    statistics.ledger = tables_.ledger().entries();
  });
  read_set_aside();
  if (durable_ && durable_->promoted) {
    throw Error(target_.description(),
                "it was promoted at SCN " + to_string(durable_->position) + " and takes no more changes",
                "mirror into another target");
  }
}

std::uint64_t PositionKeeper::announce_lanes(std::size_t lanes, CommitPosition through) {
  const AppliedPosition applied = next();
  begin();
  target_.row_store()->lane_store().announce(lanes, applied.commits, through);
  commit(applied);
  lane_record_ = {through};
  return applied.commits;
}

void PositionKeeper::lanes_may_commit(std::vector<LaneMark> marks) {
  lane_record_->committed = std::move(marks);
  are_lanes_in_doubt_ = true;
}

void PositionKeeper::show_lanes() {
  std::set<std::uint32_t> objects;
  for (const LaneMark& mark : lane_record_.value_or(LaneRecord{}).committed) {
    for (const auto& [object, split] : mark.tables) objects.insert(object);
  }
  progress_.update([&](ApplyStatistics& statistics) { statistics.uneven_tables.swap(objects); });
}

void PositionKeeper::read_set_aside() {
  if (RowStore* store = target_.row_store()) show_set_aside(store->set_aside());
}

void PositionKeeper::show_set_aside(const std::vector<SetAside>& all) {
  std::vector<SetAside> known = all;
  progress_.update([&](ApplyStatistics& statistics) { statistics.set_aside.swap(known); });
  for (const SetAside& one : all) {
    if (std::ranges::count(known, one) > 0) continue;
    log_warning(fmt::format("table {}: set aside the {} {}, whose definition is in {}: {}", one.table,
                            one.kind, one.name, one.saved_in, one.reason));
  }
}

void PositionKeeper::check_source(const DatabaseInfo& database) const {
  const AppliedPosition source = source_of(database);
  if (durable_ && !same_database(*durable_, source)) {
    throw Error(target_.description(),
                fmt::format("it mirrors the database {}, but these changes come from {}",
                            describe_source(*durable_), describe_source(source)),
                "use another target, or give this mirror a position name of its own");
  }
}

void PositionKeeper::bind_to(const DatabaseInfo& database, CommitPosition as_of) {
  check_source(database);
  source_ = source_of(database);
  if (!durable_) return;
  const CommitPosition newest = is_uneven() ? lane_record_->through : durable_->position;
  if (durable_->resetlogs_id != source_.resetlogs_id && as_of < newest) {
    throw Error(target_.description(),
                fmt::format("it has changes of {} up to SCN {}, but {} starts before that, at SCN {}",
                            describe_source(*durable_), newest.scn, describe_source(source_), as_of.scn),
                "the source was opened with RESETLOGS: load a new baseline into an empty target");
  }
}

AppliedPosition PositionKeeper::next() const {
  AppliedPosition next = durable_.value_or(AppliedPosition());
  next.database_name = source_.database_name;
  next.container_name = source_.container_name;
  next.dbid = source_.dbid;
  next.resetlogs_id = source_.resetlogs_id;
  next.last_ddl_scn = std::max(next.last_ddl_scn, ddl_scn_);
  ++next.commits;
  return next;
}

AppliedPosition PositionKeeper::start_over(const DatabaseInfo& database, Scn scn) {
  source_ = source_of(database);
  starts_over_ = true;
  AppliedPosition first = source_;
  first.position = CommitPosition::through(scn);
  first.start_scn = scn;
  first.commits = next().commits;
  return first;
}

void PositionKeeper::commit(CommitPosition position, std::optional<WallTime> commit_time) {
  AppliedPosition applied = next();
  if (position < applied.position) throw std::logic_error("the target's position was about to go back");
  applied.position = position;
  applied.commit_time = commit_time.value_or(applied.commit_time);
  commit(applied);
}

void PositionKeeper::commit(const AppliedPosition& applied) {
  const ApplyProgress::Activity activity(progress_, "committing");
  if (is_format_1_) {
    for (const auto& [object, entry] : tables_.ledger().entries()) tables_.ledger().edit(object);
  }
  tables_.save_ledger();
  RowStore* store = target_.row_store();
  const auto set_aside =
      store != nullptr ? store->settle_dependents(tables_.ledger().entries()) : std::nullopt;
  const bool levels = lane_record_ && (starts_over_ || applied.position >= lane_record_->through);
  if (levels) store->lane_store().forget();
  in_doubt_ = applied;
  target_.commit(applied);
  if (levels) lane_record_.reset();
  if (set_aside) show_set_aside(*set_aside);
  durable_ = applied;
  is_format_1_ = false;
  progress_.update([&](ApplyStatistics& statistics) {
    statistics.commit_duration += activity.elapsed();
    show_position(applied, statistics);
    if (levels) statistics.uneven_tables.clear();
    for (const auto& [object, before] : tables_.ledger().changed()) {
      statistics.ledger.erase(object);
      if (const LedgerEntry* entry = tables_.ledger().find(object)) statistics.ledger.emplace(object, *entry);
    }
  });
  note_commit();
}

void PositionKeeper::note_commit() {
  in_doubt_.reset();
  starts_over_ = false;
  tables_.committed();
  progress_.committed();
}

void PositionKeeper::rollback() {
  in_doubt_.reset();
  starts_over_ = false;
  const ApplyProgress::Activity activity(progress_, "writing");
  target_.rollback();
  tables_.rolled_back();
  progress_.rolled_back();
}

bool PositionKeeper::reconnect() {
  const std::optional<AppliedPosition> before = durable_;
  connect();
  progress_.update([](ApplyStatistics& statistics) { ++statistics.reconnects; });
  const bool committed = in_doubt_ && durable_ == in_doubt_;
  if (committed) note_commit();
  rollback();
  if (!committed && durable_ != before) {
    throw PositionChanged(target_.description());
  }
  return committed;
}

}  // namespace redomirror
