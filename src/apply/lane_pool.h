// The connections of the lanes, and the threads that drive them.
//
// A lane that has finished keeps its locks until all have. The database cannot see that it waits for the
// others, so it would not find a deadlock through it. The pool therefore limits how long that lasts.
#pragma once

#include <functional>
#include <mutex>

#include "apply/lane_store.h"

namespace redomirror {

class LanePool {
 public:
  using Task = std::function<void()>;

  LanePool(LaneStore& store, const LaneOptions& options) : store_(store), options_(options) {}
  LanePool(const LanePool&) = delete;
  LanePool& operator=(const LanePool&) = delete;
  ~LanePool() { rollback(); }  // Oracle commits at an orderly logout.

  std::size_t size() const { return options_.connections; }
  LaneConnection& operator[](std::size_t lane) { return *lanes_[lane].connection; }

  // Connects where that is needed. The main connection is inside a transaction.
  void begin();
  // Runs the tasks side by side: one for each lane, and last one for the main connection. Any may be empty.
  // If one throws, or the patience runs out, this throws once all have ended.
  void run(const std::vector<Task>& tasks);
  // The same without a limit, for commits.
  void run_to_end(const std::vector<Task>& tasks);
  void rollback() noexcept;
  void disconnect();

  // Any thread may call these.
  void interrupt();
  std::string busy_session() const;  // Of a lane that is at work; empty if none is.

 private:
  enum class Watch : std::uint8_t { nobody, main_connection, all };

  struct Member {
    std::unique_ptr<LaneConnection> connection;
    std::string session{};
    bool is_connected = false;
    bool is_busy = false;
  };

  void begin_lane(std::size_t lane);
  void run(const std::vector<Task>& tasks, Watch watch);
  void free_locks(const std::vector<bool>& running);

  LaneStore& store_;
  const LaneOptions& options_;
  std::vector<bool> holds_locks_;  // By task.
  std::mutex login_mutex_;
  std::exception_ptr login_failure_;
  mutable std::mutex mutex_;  // Guards the list, and each lane's `session` and `is_busy`.
  std::vector<Member> lanes_;
  bool is_interrupted_ = false;
};

}  // namespace redomirror
