// How an Applier joins a target to the stream, watches it, and lends it to other work.
#include <fmt/format.h>

#include <algorithm>

#include "apply/applier_engine.h"
#include "apply/rules/rule_checks.h"
#include "base/log.h"

namespace redomirror {

Applier::Engine::Engine(Target& target, ApplyOptions options, ApplyProgress* progress)
    : target_(target),
      options_(std::move(options)),
      own_progress_(*options_.clock),
      progress_(progress != nullptr ? *progress : own_progress_),
      tables_(target, options_, progress_),
      keeper_(target, tables_, progress_),
      writer_(target, tables_, progress_, options_.threads),
      lanes_(tables_, keeper_, writer_),
      committer_(writer_, lanes_, keeper_, progress_, *options_.clock),
      row_limit_(options_.group.first_rows) {
  keeper_.connect();
}

Applier::Engine::~Engine() {
  // A cancel is lost if it comes between two statements, or before a reconnection.
  for (Duration wait{}; !behind_.ends_within(wait); wait = std::chrono::milliseconds(200)) interrupt();
  behind_.discard();
  target_.rollback();
  progress_.rolled_back();
  progress_.update([](ApplyStatistics& statistics) { statistics.writing.reset(); });
}

void Applier::Engine::start(const DatabaseInfo& database, std::span<const TablePtr> tables,
                            CommitPosition as_of) {
  commit_group();
  keeper_.bind_to(database, as_of);
  target_.set_source(database);
  if (!keeper_.durable() && options_.writer.kind == Writer::Kind::mirror)
    require_hiding_rules_met(tables, options_);
  shaped_.clear();
  tables_.start(database, tables);
  received_ = std::max(received_, as_of);
  if (!keeper_.durable() && options_.start_scn != 0) start_at_given_scn(database);
  is_reconciled_ = false;
  has_started_ = true;
  level_at_ = uneven_through();
  if (const auto& durable = keeper_.durable(); durable && durable->position.scn < database.dictionary_scn) {
    bridge_gap(
        database.dictionary_scn,
        Error(target_.description(),
              fmt::format("the target stands at SCN {}, but capture began at SCN {}: the changes between "
                          "are missing",
                          durable->position.scn, database.dictionary_scn),
              "capture again with a dictionary from no later than the target's SCN: see 'A lost state "
              "folder' in docs/operations.md"));
  }
  reconcile_if_level();
}

void Applier::Engine::transact(const Work& work) {
  guarded([&] { commit_group(); });
  commit_work(keeper_.next(), work);
}

void Applier::Engine::start_over(const DatabaseInfo& database, Scn scn, const Work& work) {
  target_.set_source(database);
  tables_.start(database, {});
  commit_work(keeper_.start_over(database, scn), work);
}

void Applier::Engine::rehearse(const DatabaseInfo& database, const std::function<void(TableSet&)>& work) {
  target_.set_source(database);
  tables_.start(database, {});
  guarded([&] {
    keeper_.begin();
    work(tables_);
    keeper_.rollback();
  });
}

std::vector<std::uint32_t> Applier::Engine::loading() {
  behind_.wait();
  std::vector<std::uint32_t> objects;
  for (const auto& [object, rowids] : *tables_.ledger().row_filters()) {
    if (tables_.ledger().find(object)->state == LedgerEntry::State::loading) objects.push_back(object);
  }
  return objects;
}

void Applier::Engine::bridge_gap(Scn scn, const Error& gap) {
  // After RESETLOGS the target may hold the only copy of what the source has lost.
  const auto& durable = keeper_.durable();
  if (!options_.loads_by_itself || !durable || durable->resetlogs_id != keeper_.next().resetlogs_id)
    throw Error(gap);
  log_warning(gap.problem() + "; all tables will be loaded again");
  transact([&](TableSet& tables, AppliedPosition& applied) {
    for (const auto& [object, entry] : tables.ledger().entries()) {
      // The parts of a baseline that are yet to be loaded may lie beyond the gap.
      if (entry.state == LedgerEntry::State::left_behind || (!entry.snapshot.empty() && entry.loaded.empty()))
        continue;
      tables.ledger().edit(object).become(LedgerEntry::State::loading, "changes are missing from the stream");
    }
    applied.position = std::max(applied.position, CommitPosition::through(scn));
    applied.vouches_for_tables = false;
  });
}

bool Applier::Engine::check_target() {
  commit_group();
  {
    const ApplyProgress::Activity activity(progress_, "checking");
    target_.check();
    keeper_.read_set_aside();
    tables_.check_identities();
  }
  if (!keeper_.durable() || tables_.ledger().changed().empty()) return false;
  transact([](TableSet&, AppliedPosition&) {});
  return true;
}

void Applier::Engine::interrupt() {
  interrupted_ = true;
  target_.interrupt();
  lanes_.interrupt();
}

TargetSession Applier::Engine::live_session() const {
  std::string lane = lanes_.busy_session();
  return lane.empty() ? target_.live_session() : TargetSession{std::move(lane)};
}

std::optional<CommitPosition> Applier::Engine::uneven_through() const {
  return keeper().is_uneven() ? std::optional(keeper_.lane_record()->through) : std::nullopt;
}

// A failure of the work itself leaves everything as it was, so apply can go on.
void Applier::Engine::commit_work(AppliedPosition applied, const Work& work) {
  guarded([&] { keeper_.begin(); });
  try {
    work(tables_, applied);
  } catch (...) {
    keeper_.rollback();
    throw;
  }
  guarded([&] { keeper_.commit(applied); });
}

void Applier::Engine::start_at_given_scn(const DatabaseInfo& database) {
  if (options_.start_scn < database.dictionary_scn) {
    throw Error("",
                fmt::format("start_scn is {}, but capture began at SCN {}: the changes between are missing",
                            options_.start_scn, database.dictionary_scn),
                "start the agent first, and then make the copy as of a later SCN");
  }
  commit_work(keeper_.start_over(database, options_.start_scn), [](TableSet&, AppliedPosition& applied) {
    applied.origin = Origin::given_scn;
    applied.vouches_for_tables = true;
  });
}

// A target under way has followed DDL that the stream's first definitions may not know yet.
void Applier::Engine::reconcile_if_level() {
  const auto& durable = keeper_.durable();
  if (has_started_ && !is_reconciled_ && (!durable || durable->position <= received_)) reconcile();
}

void Applier::Engine::reconcile() {
  const std::optional<AppliedPosition> durable = keeper_.durable();
  try {
    keeper_.begin();
  } catch (const TargetError& error) {
    if (error.recovery() != Recovery::reconnect || interrupted_) throw;
    keeper_.reconnect();
    keeper_.begin();
  }
  tables_.check_identities();
  tables_.reconcile(durable);
  AppliedPosition applied = keeper_.next();
  applied.vouches_for_tables = false;
  if (!durable) applied.position = received_;
  const bool changed = !durable || durable->vouches_for_tables || !tables_.ledger().changed().empty();
  changed ? keeper_.commit(applied) : keeper_.rollback();
  is_reconciled_ = true;
}

}  // namespace redomirror
