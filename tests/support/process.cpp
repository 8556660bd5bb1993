#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "base/error.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

// A child is killed when the thread that forked it ends, so any but the main one leaves that to a thread
// that never does.
pid_t on_lasting_thread(const std::function<pid_t()>& start) {
  if (::gettid() == ::getpid()) return start();
  std::packaged_task<pid_t()> task(start);
  std::future<pid_t> started = task.get_future();
  std::thread([task = std::move(task)]() mutable {
    for (task();;) ::pause();
  }).detach();
  return started.get();
}

}  // namespace

Process::Process(const std::vector<std::string>& command, const Path& working_directory) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  const int in = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  const int out = ::open((output_ / "out").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const int err = ::open((output_ / "err").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  int fork_error = 0;
  pid_ = on_lasting_thread([&] {
    const pid_t child = ::fork();
    fork_error = errno;
    if (child != 0) return child;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(in, STDIN_FILENO);
    ::dup2(out, STDOUT_FILENO);
    ::dup2(err, STDERR_FILENO);
    if (working_directory.empty() || ::chdir(working_directory.c_str()) == 0)
      ::execvp(arguments[0], arguments.data());
    ::_exit(127);
  });
  for (const int fd : {in, out, err}) ::close(fd);
  if (pid_ < 0) throw IoError(command.front(), "start it", fork_error);
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
}

bool Process::reap(int options) {
  int status = 0;
  if (pid_ > 0 && ::waitpid(pid_, &status, options) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    pid_ = 0;
  }
  return pid_ == 0;
}

bool Process::running() { return !reap(WNOHANG); }

void Process::signal(int number) {
  if (pid_ > 0) ::kill(pid_, number);
}

ProcessResult Process::wait() {
  constexpr int longest_run_seconds = 600;
  if (!eventually([&] { return !running(); }, longest_run_seconds)) signal(SIGKILL);
  reap(0);
  return {status_, out(), err()};
}

std::string Process::out() const { return read_text(output_ / "out"); }
std::string Process::err() const { return read_text(output_ / "err"); }

ProcessResult run_process(const std::vector<std::string>& command, const Path& working_directory) {
  return Process(command, working_directory).wait();
}

ProcessResult run_redomirror(std::vector<std::string> arguments, const Path& working_directory) {
  arguments.insert(arguments.begin(), program_path("redomirror"));
  return run_process(arguments, working_directory);
}

bool eventually(const std::function<bool()>& condition, int deadline_seconds) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(deadline_seconds);
  for (auto pause = 1ms; !condition(); pause = std::min(pause * 2, 100ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::string read_text(const Path& path) { return std::string(read_file(real_disk(), path).text()); }

void write_text(const Path& path, std::string_view text) {
  real_disk().open(path, OpenMode::replace)->write_at(0, as_bytes(text));
}

}  // namespace redomirror::test
