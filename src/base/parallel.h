#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace redomirror {

// Calls work(task, worker) for each task below `tasks`, on up to `threads` threads, of which the caller's is
// worker 0. If a call throws, no more begin, and this one throws once those under way have ended.
template <class Work>
void run_in_parallel(std::size_t tasks, std::size_t threads, const Work& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_tasks = [&](std::size_t worker) {
    try {
      for (std::size_t task = next++; task < tasks; task = next++) work(task, worker);
    } catch (...) {
      next = tasks;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t worker = 1; worker < std::min(threads, tasks); ++worker)
    others.push_back(std::async(std::launch::async, take_tasks, worker));
  take_tasks(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace redomirror
