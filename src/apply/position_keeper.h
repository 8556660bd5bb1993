// Owns the target's transactions, and the position that each of them commits.
#pragma once

#include "apply/lane_store.h"
#include "apply/table_set.h"

namespace redomirror {

class PositionKeeper {
 public:
  PositionKeeper(Target& target, TableSet& tables, ApplyProgress& progress)
      : target_(target), tables_(tables), progress_(progress) {}

  void connect();
  // Both refuse a target that mirrors another database.
  void check_source(const DatabaseInfo& database) const;
  void bind_to(const DatabaseInfo& database, CommitPosition as_of);

  const std::optional<AppliedPosition>& durable() const { return durable_; }
  bool is_format_1() const { return is_format_1_; }
  bool has_applied(CommitPosition position) const { return durable_ && position <= durable_->position; }

  void note_ddl(Scn scn) { ddl_scn_ = scn; }
  void begin() {
    if (are_lanes_in_doubt_) throw PositionChanged(target_.description());
    const ApplyProgress::Activity activity(progress_, "checking");
    target_.begin();
  }
  // Without a time, that of the last transaction stays.
  void commit(CommitPosition position, std::optional<WallTime> commit_time = std::nullopt);
  // For a commit that changes more than the position: what it would store by default.
  AppliedPosition next() const;
  AppliedPosition start_over(const DatabaseInfo& database, Scn scn);
  void commit(const AppliedPosition& applied);
  void rollback();
  // After a lost connection: whether the commit that was under way, if any, took place.
  bool reconnect();

  // The steps of apply/lane_writer.h. The record lasts until a commit passes it.
  const std::optional<LaneRecord>& lane_record() const { return lane_record_; }
  bool is_uneven() const { return lane_record_ && !lane_record_->committed.empty(); }
  // In a transaction of its own. Returns the ticket.
  std::uint64_t announce_lanes(std::size_t lanes, CommitPosition through);
  // Unless the second follows the first, only a new connection can tell which of them have committed.
  void lanes_may_commit(std::vector<LaneMark> marks);
  void lanes_have_committed() { are_lanes_in_doubt_ = false; }
  void show_lanes();

  // People may have made again what was set aside, or deleted its row.
  void read_set_aside();

 private:
  void show_set_aside(const std::vector<SetAside>& all);
  void note_commit();

  Target& target_;
  TableSet& tables_;
  ApplyProgress& progress_;
  std::optional<AppliedPosition> durable_;
  std::optional<AppliedPosition> in_doubt_;
  AppliedPosition source_;
  Scn ddl_scn_ = 0;
  bool is_format_1_ = false;
  std::optional<LaneRecord> lane_record_;
  bool are_lanes_in_doubt_ = false;
  bool starts_over_ = false;  // With this transaction.
};

}  // namespace redomirror
