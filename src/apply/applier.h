// Applies committed transactions to a target: whole, in commit order, each exactly once.
//
// 1. It passes over the transactions that the target has. Where the stream reaches the target's position, the
//    ledger is reconciled with the stream's tables (TableSet), and from then on it says which changes count.
// 2. Small transactions are gathered into a group (PendingGroup), until it is large or old, or is flushed.
//    A DDL, or a transaction beyond the group's size, gets a target transaction of its own and is streamed.
// 3. A group is reduced to its net effect and planned as batches (Planner). If a count or a key disagrees,
//    it is undone and repeated more carefully, in the end row by row (GroupWriter, RowWriter).
// 4. Rows, ledger and position commit together (GroupCommitter, PositionKeeper). With several connections,
// the
//    rows commit just before the rest (LaneWriter).
//
// With several threads, a write may outlast the call that began it, and a later call throws its failure:
// flush() at the latest.
//
// If the connection breaks while a group is still in memory, it reconnects once by itself. After any
// exception, call abort() and flush() if the exception was not its own, then discard it. recovery_of()
// says whether a new Applier, fed again from before position(), can get further.
#pragma once

#include <functional>
#include <memory>

#include "apply/table_set.h"

namespace redomirror {

class Applier final : public ChangeSink {
 public:
  // It may change the tables, the ledger and what is stored with the position, which it must not move back.
  using Work = std::function<void(TableSet& tables, AppliedPosition& applied)>;

  // Connects and claims the target. That and `progress`, if given to count across appliers, must outlive it.
  Applier(Target& target, ApplyOptions options, ApplyProgress* progress = nullptr);
  // Rolls back whatever is not committed yet.
  ~Applier() override;

  void start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) override;
  bool begin(const TransactionInfo& transaction) override;
  void pass_over(const SchemaChange& change) override;
  void change_schema(const SchemaChange& change) override;
  void change_rows(std::span<const RowChange> rows) override;
  void table_fault(const TableFault& fault) override;
  void commit() override;
  void abort() override;
  void advance(CommitPosition complete) override;
  void flush() override;

  // These are called between transactions, and first commit what is pending.

  // Runs `work` in a target transaction of its own. If `work` throws, that is rolled back and apply can go
  // on.
  void transact(const Work& work);
  // The same before start(), for a target that is to hold `database` as of `scn`, whatever it held before.
  void start_over(const DatabaseInfo& database, Scn scn, const Work& work);
  // Before start(): runs `work` in a target transaction that is rolled back.
  void rehearse(const DatabaseInfo& database, const std::function<void(TableSet&)>& work);
  // The stream lacks changes up to `scn`. Orders all tables loaded, or throws `gap` if nobody would do that.
  void bridge_gap(Scn scn, const Error& gap);
  // Gives the tables their lengths, defaults, comments and indexes, as flush() does once it is reconciled.
  void complete_schemas();
  // Whether the target has lost a table since the last look. Throws if it has moved, or does not answer.
  bool check_target();

  // Whoever starts from this dictionary must read all that follows: the target's position, or the very
  // beginning if the dictionary has yet to learn of a DDL that was applied. Throws for another database.
  CommitPosition resume_point(const DatabaseInfo& dictionary) const;
  // What is durable on the target; nothing if it was never started.
  std::optional<CommitPosition> position() const;
  // If only some lanes have committed the transactions that follow the position: the last of those.
  std::optional<CommitPosition> uneven_through() const;
  const std::optional<AppliedPosition>& applied() const;
  const TableSet& tables() const;
  std::vector<std::uint32_t> loading();  // The objects of the tables under load.
  bool is_format_1() const;              // The target is, until the first commit.
  // The stream has reached the target's position.
  bool is_reconciled() const;
  bool has_failed() const;

  // Any thread may call these, also while another waits on the target.
  ApplyStatistics statistics() const;
  void interrupt();
  TargetSession live_session() const;  // Of a lane that is at work, or else the target's own.

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace redomirror
