// What a target brings so that several connections, the lanes, can write one group of transactions.
//
// No database commits several connections as one, so the target keeps a record from which a group that was
// cut off between their commits can be finished: see apply/lane_writer.h.
#pragma once

#include <map>
#include <memory>

#include "apply/target.h"

namespace redomirror {

// How a table's rows are dealt to the lanes. Any other value is a digest of the key that deals them. Targets
// store these.
using TableSplit = std::uint32_t;
inline constexpr TableSplit whole_table = 0;
inline constexpr TableSplit split_by_rowid = 1;

// The rows that one lane has committed.
struct LaneMark {
  std::size_t lane = 0;
  std::size_t lanes = 0;
  std::map<std::uint32_t, TableSplit> tables{};  // By source object.
};

// A group that was given to lanes, and that the position has not passed yet.
struct LaneRecord {
  CommitPosition through;  // Its last transaction.
  std::vector<LaneMark> committed{};
};

// One thread calls it at a time. Failures are thrown as the errors of apply/errors.h.
class LaneConnection {
 public:
  virtual ~LaneConnection() = default;

  virtual std::string connect() = 0;           // Returns what TargetSession::name is for the main connection.
  virtual void interrupt() = 0;                // Any thread may call it.
  virtual bool limits_lock_waits() const = 0;  // It soon fails if it has to wait for one.
  virtual void begin() = 0;
  // Makes `twin` fit for run(). The main connection has `open` open, which is the same table.
  virtual void adopt(MirrorTable& twin, const MirrorTable& open) = 0;
  virtual void run(std::span<Batch> batches) = 0;
  virtual void check_deferred() = 0;  // Those constraints which would otherwise fail the commit.
  // Fails unless the ticket is still good.
  virtual void commit(std::uint64_t ticket, CommitPosition through, const LaneMark& mark) = 0;
  virtual void rollback() noexcept = 0;
};

// All but the first two use the main connection.
class LaneStore {
 public:
  virtual ~LaneStore() = default;

  virtual bool has_lanes() const = 0;
  virtual std::unique_ptr<LaneConnection> make_lane() = 0;

  // Outside a transaction. Waits for lanes that are committing, and voids the tickets of all others.
  virtual std::optional<LaneRecord> settle() = 0;

  // The rest is called inside a transaction.
  virtual void announce(std::size_t lanes, std::uint64_t ticket, CommitPosition through) = 0;
  virtual void check_deferred() = 0;
  virtual void forget() = 0;  // What was announced.
};

// Null unless the target takes several connections. It need not be connected.
inline LaneStore* lanes_of(Target& target) {
  RowStore* store = target.row_store();
  return store != nullptr && store->lane_store().has_lanes() ? &store->lane_store() : nullptr;
}

inline void require_room_for_connections(Target& target, std::size_t connections) {
  if (connections == 1 || lanes_of(target) != nullptr) return;
  throw UsageError(target.description(),
                   target.row_store() == nullptr
                       ? "it gets all changes in one order, so several connections cannot write to it"
                       : "it lets one connection write at a time, so several would gain nothing",
                   "leave the number of connections at 1; more are for PostgreSQL and Oracle");
}

}  // namespace redomirror
