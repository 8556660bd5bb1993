// The lanes of a SQL target, and our table `lanes` there. That is made at the first use, and is empty except
// while a group is spread. A row holds either a lane's ticket, or a piece of its mark.
#pragma once

#include "apply/lane_store.h"
#include "targets/sql/sql_session.h"

namespace redomirror {

class SqlLanes : public LaneStore {
 public:
  SqlLanes(SqlSession& session, std::string position_name)
      : session_(session), position_name_(std::move(position_name)) {}

  bool has_lanes() const override { return session_.another() != nullptr; }
  std::unique_ptr<LaneConnection> make_lane() override;
  std::optional<LaneRecord> settle() override;
  void announce(std::size_t lanes, std::uint64_t ticket, CommitPosition through) override;
  void check_deferred() override { session_.check_deferred(); }
  void forget() override;

  // On the lane's own session, just before its commit.
  void exchange_ticket(std::uint64_t ticket, CommitPosition through, const LaneMark& mark);

 private:
  void create_table();
  void insert(const LaneMark& mark, std::size_t piece, std::uint64_t ticket, CommitPosition through,
              const std::string& tables);

  SqlSession& session_;
  std::string position_name_;
};

}  // namespace redomirror
