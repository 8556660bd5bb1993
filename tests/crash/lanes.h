// Lanes for a SQLite target, which has only one writer.
//
// All lanes write inside the transaction of the main connection, and keep a copy of what they write. If that
// transaction is cut off, the lanes that had committed write theirs again and commit it. The file is then as
// a database with several writers would be left.
#pragma once

#include <deque>

#include "apply/pending_group.h"
#include "targets/sql/sql_target.h"
#include "tests/crash/world.h"

namespace redomirror::crash {

class SimulatedLanes final : public SqlLanes {
 public:
  // `at_commit` is given a lane's commit to carry out, or to spoil.
  using Commit = std::function<void()>;
  SimulatedLanes(SqlTarget& main, World& world, std::function<void(const Commit&)> at_commit)
      : SqlLanes(main.writer(), "default"), main_(main), world_(world), at_commit_(std::move(at_commit)) {}

  bool has_lanes() const override { return true; }
  std::unique_ptr<LaneConnection> make_lane() override;
  std::optional<LaneRecord> settle() override;

  bool have_committed() const { return !committed_.empty(); }
  void note_main_commit() { committed_.clear(); }
  void commit_without_main();

 private:
  class Connection;

  struct Writes {
    PendingGroup rows;
    std::vector<Batch> batches;
    std::uint64_t ticket = 0;
    CommitPosition through;
    LaneMark mark;
  };

  SqlTarget& main_;
  World& world_;
  std::function<void(const Commit&)> at_commit_;
  std::deque<std::unique_ptr<Writes>> committed_;  // The latest first.
};

}  // namespace redomirror::crash
