// Applies committed transactions to a target: whole, in commit order, each exactly once.
//
// It groups small transactions, commits by itself when a group is large or old, and at once on flush(). A
// transaction beyond the group's size is streamed inside one target transaction. With several threads, a
// write may outlast the call that began it, and a later call throws its failure: flush() at the latest.
//
// If the connection breaks while a group is still in memory, it reconnects once by itself. After any
// exception, call abort() and flush() if the exception was not its own, then discard it. recovery_of()
// says whether a new Applier, fed again from before position(), can get further.
#pragma once

#include <functional>
#include <memory>

#include "apply/errors.h"
#include "apply/options.h"
#include "apply/statistics.h"
#include "model/change.h"

namespace redomirror {

class Target;

class Applier final : public ChangeSink {
 public:
  // Connects the target, which must outlive it.
  Applier(Target& target, ApplyOptions options);
  // Rolls back whatever is not committed yet.
  ~Applier() override;

  void start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) override;
  bool begin(const TransactionInfo& transaction) override;
  void change_schema(const SchemaChange& change) override;
  void change_rows(std::span<const RowChange> rows) override;
  void table_fault(const TableFault& fault) override;
  void commit() override;
  void abort() override;
  void advance(CommitPosition complete) override;
  void flush() override;

  // Between transactions: commits what is pending, and lets `work` connect and use the target, and even move
  // its position ahead. What `work` leaves uncommitted is rolled back.
  void lend_target(const std::function<void(Target&)>& work);

  // Whoever starts from this dictionary must read all that follows: the target's position, or the very
  // beginning if the dictionary has yet to learn of a DDL that was applied. Throws for another database.
  CommitPosition resume_point(const DatabaseInfo& dictionary) const;
  // What is durable on the target; nothing if it was never started.
  std::optional<CommitPosition> position() const;
  // Any thread may call this one, also while another waits on the target.
  ApplyStatistics statistics() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace redomirror
