// Child processes and loopback ports for tests.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/scratch_directory.h"

namespace redomirror::test {

struct ProcessResult {
  int status = 0;  // 128 + the signal, if one ended it.
  std::string out;
  std::string err;
};

// Started without a shell, found on PATH; killed when this object or the thread that made it goes.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const Path& working_directory = {});
  ~Process();

  bool running();
  void signal(int number);
  ProcessResult wait();
  std::string out() const;  // So far.
  std::string err() const;

 private:
  bool reap(int options);

  ScratchDirectory output_;
  int pid_ = 0;
  int status_ = 0;
};

ProcessResult run_process(const std::vector<std::string>& command, const Path& working_directory = {});
ProcessResult run_redomirror(std::vector<std::string> arguments, const Path& working_directory = {});

// Nothing listens there, and neither the kernel nor any other call in any test gives it out again.
std::uint16_t free_port();

// Polls until the condition holds. The deadline only ends a test that would hang.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, int deadline_seconds = 120);

std::string read_text(const Path& path);
void write_text(const Path& path, std::string_view text);

}  // namespace redomirror::test
