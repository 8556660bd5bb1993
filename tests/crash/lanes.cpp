#include "tests/crash/lanes.h"

namespace redomirror::crash {

class SimulatedLanes::Connection final : public LaneConnection {
 public:
  explicit Connection(SimulatedLanes& lanes) : lanes_(lanes) {}

  std::string connect() override { return {}; }
  void interrupt() override {}
  bool limits_lock_waits() const override { return true; }
  void adopt(MirrorTable& /*twin*/, const MirrorTable& /*open*/) override {}
  void check_deferred() override {}
  void rollback() noexcept override { writes_.reset(); }

  void begin() override {
    writes_ = std::make_unique<Writes>();
    writes_->rows.begin({});
  }

  void run(std::span<Batch> batches) override {
    if (one_in(lanes_.world_.lane_dice, 40)) {
      ++lanes_.world_.tally["lanes lost while they write"];
      throw TargetError(Recovery::reconnect, lanes_.main_.description(), "the connection was lost", "");
    }
    for (Batch& batch : batches) {
      batch.table = batch.rows.front()->mirror;
      for (const PendingRow* row : batch.rows) writes_->rows.add(*batch.table, *row, row->marks);
      const RowList copies = writes_->rows.open_rows().last(batch.rows.size());
      writes_->batches.push_back(
          {batch.table, batch.shape, {copies.begin(), copies.end()}, batch.independent});
    }
    lanes_.main_.run(batches);
  }

  void commit(std::uint64_t ticket, CommitPosition through, const LaneMark& mark) override {
    lanes_.at_commit_([&] {
      ++lanes_.world_.tally["commits of lanes"];
      lanes_.exchange_ticket(ticket, through, mark);
      writes_->ticket = ticket;
      writes_->through = through;
      writes_->mark = mark;
      lanes_.committed_.push_front(std::move(writes_));
    });
  }

 private:
  SimulatedLanes& lanes_;
  std::unique_ptr<Writes> writes_;
};

std::unique_ptr<LaneConnection> SimulatedLanes::make_lane() { return std::make_unique<Connection>(*this); }

std::optional<LaneRecord> SimulatedLanes::settle() {
  std::optional<LaneRecord> record = SqlLanes::settle();
  if (record && world_.flaw == Flaw::marks_of_lanes_ignored) record->committed.clear();
  return record;
}

// Without the other lanes, and in the opposite order, which shows that none depends on another.
void SimulatedLanes::commit_without_main() {
  if (committed_.empty()) return;
  main_.rollback();
  main_.begin();
  for (const std::unique_ptr<Writes>& writes : std::exchange(committed_, {})) {
    std::set<const MirrorTable*> opened;
    for (Batch& batch : writes->batches) {
      if (opened.insert(batch.table).second) main_.open_table(*batch.table);
      try {
        main_.run({&batch, 1});
      } catch (const DuplicateKey& error) {
        throw Violation{std::string("a lane depends on another: ") + error.what()};
      }
      if (batch.affected_rows != batch.rows.size()) throw Violation{"a lane depends on the rows of another"};
    }
    exchange_ticket(writes->ticket, writes->through, writes->mark);
  }
  main_.writer().commit();
  ++world_.tally["targets left uneven"];
}

}  // namespace redomirror::crash
