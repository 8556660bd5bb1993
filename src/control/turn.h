// Some commands use the state folder themselves if no service runs. They and a starting service take turns,
// so that neither is refused for the other. The folder's lock is what keeps it safe.
#pragma once

#include "base/disk.h"

namespace redomirror::control {

// Waits for the turn, and holds it until destroyed. A service holds it until its control socket answers.
class Turn {
 public:
  explicit Turn(const Path& state_dir);
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  int fd_;
};

}  // namespace redomirror::control
