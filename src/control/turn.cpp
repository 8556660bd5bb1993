#include "control/turn.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/log.h"

namespace redomirror::control {

Turn::Turn(const Path& state_dir)
    : fd_(::open((state_dir / "turn").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {
  // A folder that is absent or cannot be written is reported by whoever goes on to use it.
  if (fd_ < 0 || ::flock(fd_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  log_info("waiting for another process that is using the state folder");
  while (::flock(fd_, LOCK_EX) != 0 && errno == EINTR) continue;
}

Turn::~Turn() {
  if (fd_ >= 0) ::close(fd_);
}

}  // namespace redomirror::control
