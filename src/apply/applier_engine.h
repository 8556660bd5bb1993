// The inside of an Applier, for its source files alone.
#pragma once

#include <atomic>
#include <set>
#include <unordered_map>

#include "apply/applier.h"
#include "apply/group_committer.h"
#include "apply/rules/row_shaper.h"
#include "apply/write_behind.h"

namespace redomirror {

// A target transaction holds either whole source transactions that are all still in memory, and so can be
// tried again, or a single one that is being streamed.
//
// While `behind_` is busy, the target, the tables and the keeper are its thread's.
class Applier::Engine {
 public:
  Engine(Target& target, ApplyOptions options, ApplyProgress* progress);
  ~Engine();

  // After a failure of our own nothing is left to commit, and only abort() and flush() are harmless.
  template <class Step>
  void guarded(const Step& step) {
    if (failed_) throw std::logic_error("an Applier was used after it failed");
    try {
      step();
    } catch (...) {
      failed_ = true;
      behind_.discard();
      if (blameless_) {
        progress_.update([](ApplyStatistics& statistics) { statistics.failed_as_a_group = true; });
      } else if (streaming_) {
        progress_.stopped_at(group_.open_transaction(), ddl_scn_);
      }
      lanes_.rollback();
      throw;
    }
  }

  void start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of);
  bool begin(const TransactionInfo& transaction);
  void pass_over(const SchemaChange& change);
  void change_rows(std::span<const RowChange> rows);
  void change_schema(const SchemaChange& change);
  void table_fault(const TableFault& fault);
  void commit();
  void abort();
  void advance(CommitPosition complete) { received_ = std::max(received_, complete); }

  void flush();
  void complete_schemas();
  bool complete_schema(std::uint32_t object);
  void transact(const Work& work);
  void start_over(const DatabaseInfo& database, Scn scn, const Work& work);
  void rehearse(const DatabaseInfo& database, const std::function<void(TableSet&)>& work);
  std::vector<std::uint32_t> loading();
  void bridge_gap(Scn scn, const Error& gap);
  bool check_target();
  void interrupt();
  TargetSession live_session() const;
  std::optional<CommitPosition> uneven_through() const;
  bool is_reconciled() const { return is_reconciled_; }
  const TableSet& tables() const {
    behind_.wait();
    return tables_;
  }
  bool failed() const { return failed_; }
  const PositionKeeper& keeper() const {
    behind_.wait();
    return keeper_;
  }
  const ApplyProgress& progress() const { return progress_; }

 private:
  SteadyTime now() const { return options_.clock->steady(); }

  bool idle_save_is_due() const;
  void show_gathering(const std::optional<TransactionProgress>& transaction);
  void commit_work(AppliedPosition applied, const Work& work);
  void start_at_given_scn(const DatabaseInfo& database);
  void reconcile_if_level();
  void reconcile();
  void add(const RowChange& row, RowMarks marks = {});
  void add_by_rules(const RowChange& row);
  bool takes(const RowChange& row);
  MirrorTable& table_of(const RowChange& row);
  bool has_all_lobs(const RowChange& row);
  std::string why_skipped() const;
  void skip_change_of(const TableDef& table);
  void record_skip(const TransactionInfo& transaction);
  void replace_ddl(const SchemaChange& change, const std::string& replacement);
  void begin_streaming(bool may_spread = false);
  void stream(bool leave_none_parked);
  void stream_part();
  void write_open_rows(PendingGroup& group, bool leave_none_parked);
  void commit_group();
  void commit_backlog();
  void write_behind(std::function<void(PendingGroup&)> write);

  Target& target_;
  const ApplyOptions options_;
  // A log's commit drains a long pipeline of messages, and its groups need no memory for a plan.
  const std::size_t most_group_bytes_ = options_.group.bytes * (target_.row_store() == nullptr ? 2 : 1);
  ApplyProgress own_progress_;
  ApplyProgress& progress_;
  TableSet tables_;
  PositionKeeper keeper_;
  GroupWriter writer_;
  LaneWriter lanes_;
  GroupCommitter committer_;
  PendingGroup group_;
  RowShaper shaper_;
  std::unordered_map<std::uint32_t, std::pair<TablePtr, TablePtr>>
      shaped_;  // The source's definition, and ours.
  WriteBehind behind_;
  std::shared_ptr<const RowFilters> row_filters_;  // While `behind_` is busy, as they were before.
  CommitPosition received_;                        // Everything up to here is durable or whole in a group.
  std::optional<CommitPosition> level_at_;         // A target that was found uneven is level again there.
  std::size_t row_limit_;
  SteadyTime group_began_{};
  std::atomic<bool> target_is_quick_ = true;
  std::optional<Scn> ddl_scn_;
  std::set<std::uint32_t> skipped_objects_;
  std::atomic<bool> interrupted_ = false;
  bool has_started_ = false;
  bool is_reconciled_ = false;
  bool skipping_ = false;
  bool streaming_ = false;
  bool blameless_ =
      false;  // The open transaction may have no part in its fault, and must not be skipped for it.
  bool failed_ = false;
};

}  // namespace redomirror
