#include "apply/lane_pool.h"

#include <algorithm>
#include <condition_variable>
#include <future>

namespace redomirror {

// Behind a pooler, BEGIN itself can wait for a server process that another of our connections holds.
void LanePool::begin() {
  {
    const std::scoped_lock lock(mutex_);
    if (is_interrupted_) throw Interrupted();
    while (lanes_.size() < size()) lanes_.push_back({store_.make_lane()});
  }
  login_failure_ = nullptr;
  std::vector<Task> tasks(size() + 1);
  for (std::size_t lane = 0; lane < size(); ++lane) tasks[lane] = [this, lane] { begin_lane(lane); };
  holds_locks_.assign(size() + 1, true);
  run(tasks, Watch::all);
  holds_locks_.assign(size() + 1, false);
}

void LanePool::begin_lane(std::size_t lane) {
  Member& ours = lanes_[lane];
  try {
    if (ours.is_connected) return ours.connection->begin();
  } catch (const TargetError&) {
    // It was lost while it was idle.
  }
  // One at a time, since several refused logins can lock the account.
  const std::scoped_lock login(login_mutex_);
  if (login_failure_) std::rethrow_exception(login_failure_);
  try {
    std::string session = ours.connection->connect();
    const std::scoped_lock lock(mutex_);
    ours.session = std::move(session);
  } catch (const Error&) {
    login_failure_ = std::current_exception();
    throw;
  }
  ours.is_connected = true;
  ours.connection->begin();
}

void LanePool::run(const std::vector<Task>& tasks) {
  run(tasks, lanes_.front().connection->limits_lock_waits() ? Watch::main_connection : Watch::all);
}

void LanePool::run_to_end(const std::vector<Task>& tasks) { run(tasks, Watch::nobody); }

void LanePool::run(const std::vector<Task>& tasks, Watch watch) {
  if (options_.take_turns) {
    for (const Task& task : tasks) {
      if (task) task();
    }
    return;
  }
  using Time = std::chrono::steady_clock;
  constexpr int patience_per_work = 4;  // Lanes differ in their work, and a slow target is no fault.
  constexpr std::chrono::milliseconds between_interrupts(200);
  const Time::time_point began = Time::now();
  std::condition_variable ended;
  std::vector<bool> running(tasks.size());
  std::optional<Time::time_point> deadline;
  std::exception_ptr failure;
  const auto note_idle = [&] {
    const Time::time_point now = Time::now();
    if (!deadline)
      deadline = now + std::max<Time::duration>(options_.patience, patience_per_work * (now - began));
  };
  const auto carry_out = [&](std::size_t task) {
    std::exception_ptr own_failure;
    try {
      tasks[task]();
    } catch (...) {
      own_failure = std::current_exception();
      if (task < size()) lanes_[task].connection->rollback();
    }
    const std::scoped_lock lock(mutex_);
    if (!failure) failure = std::move(own_failure);
    running[task] = false;
    if (task < size()) lanes_[task].is_busy = false;
    note_idle();
    ended.notify_one();
  };

  std::vector<std::future<void>> threads;
  threads.reserve(tasks.size());
  std::unique_lock lock(mutex_);
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (!tasks[task]) {
      if (holds_locks_[task]) note_idle();
      continue;
    }
    threads.push_back(std::async(std::launch::async, carry_out, task));
    holds_locks_[task] = running[task] = true;
    if (task < size()) lanes_[task].is_busy = true;
  }
  while (std::ranges::count(running, true) > 0) {
    const bool is_watched = watch == Watch::all || (watch == Watch::main_connection && running.back());
    if (!deadline || !is_watched) {
      ended.wait(lock);
    } else if (Time::now() < *deadline) {
      ended.wait_until(lock, *deadline);
    } else {
      if (!failure) {
        failure = std::make_exception_ptr(
            TargetError(Recovery::retry, "",
                        "one connection took far longer than the others, and may have waited for them", ""));
      }
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the tasks change it once it is unlocked.
      const std::vector<bool> still_running = running;
      lock.unlock();
      free_locks(still_running);
      lock.lock();
      deadline = Time::now() + between_interrupts;
    }
  }
  lock.unlock();
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

// The main connection is left to finish: whatever it still waits for is not ours, and `doctor` shows it.
void LanePool::free_locks(const std::vector<bool>& running) {
  for (std::size_t lane = 0; lane < size(); ++lane) {
    LaneConnection& connection = *lanes_[lane].connection;
    running[lane] ? connection.interrupt() : connection.rollback();
  }
}

void LanePool::rollback() noexcept {
  for (Member& lane : lanes_) lane.connection->rollback();
}

void LanePool::disconnect() {
  rollback();
  std::vector<Member> closing;
  const std::scoped_lock lock(mutex_);
  closing.swap(lanes_);
}

void LanePool::interrupt() {
  const std::scoped_lock lock(mutex_);
  is_interrupted_ = true;
  for (Member& lane : lanes_) lane.connection->interrupt();
}

std::string LanePool::busy_session() const {
  const std::scoped_lock lock(mutex_);
  const auto busy = std::ranges::find_if(lanes_, &Member::is_busy);
  return busy != lanes_.end() ? busy->session : "";
}

}  // namespace redomirror
