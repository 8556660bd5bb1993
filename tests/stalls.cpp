// Preloaded by scripts/test-stalled: threads of the product and its tests start late and wake late, as on a
// busy machine, so that a test which counts on one thread being quicker than another fails here first.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <memory>
#include <random>
#include <string_view>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds longest_stall = 300ms;
constexpr int run_for_each_stall = 5;  // Keeps long jobs within their tests' deadlines.

void stall(double chance) {
  const std::string_view program = program_invocation_short_name;
  if (program != "redomirror" && !program.starts_with("test_")) return;
  thread_local std::minstd_rand random(std::random_device{}());
  thread_local Clock::time_point next_allowed;
  if (Clock::now() < next_allowed || !std::bernoulli_distribution(chance)(random)) return;
  const std::chrono::microseconds time(random() % longest_stall.count());
  const int error = errno;
  std::this_thread::sleep_for(time);
  errno = error;
  next_allowed = Clock::now() + time * run_for_each_stall;
}

template <typename Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int late(int result) {
  stall(0.1);
  return result;
}

struct ThreadStart {
  void* (*run)(void*);
  void* argument;
};

void* start_late(void* given) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(given));
  stall(0.3);
  return start.run(start.argument);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) {
  static const auto create = original<decltype(pthread_create)>("pthread_create");
  return late(create(thread, attributes, start_late,
                     std::make_unique<ThreadStart>(ThreadStart{run, argument}).release()));
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  static const auto wait = original<decltype(pthread_cond_clockwait)>("pthread_cond_clockwait");
  return late(wait(condition, mutex, clock, deadline));
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  static const auto wait = original<decltype(pthread_cond_wait)>("pthread_cond_wait");
  return late(wait(condition, mutex));
}

int epoll_wait(int set, epoll_event* events, int most, int timeout_ms) {
  static const auto wait = original<decltype(epoll_wait)>("epoll_wait");
  return late(wait(set, events, most, timeout_ms));
}

int poll(pollfd* files, nfds_t count, int timeout_ms) {
  static const auto wait = original<decltype(poll)>("poll");
  return late(wait(files, count, timeout_ms));
}

int fdatasync(int file) {
  static const auto sync = original<decltype(fdatasync)>("fdatasync");
  return late(sync(file));
}

int fsync(int file) {
  static const auto sync = original<decltype(fsync)>("fsync");
  return late(sync(file));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
