// A port that the kernel chooses can be chosen again before a server takes it, or while the server restarts.
// So tests use ports below the kernel's range, in blocks that a process holds for as long as it lives.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <mutex>

#include "base/error.h"
#include "tests/support/process.h"

namespace redomirror::test {
namespace {

constexpr int first_port = 10'100;  // Browsers refuse 10080.
constexpr int ports_a_block = 50;
constexpr int blocks = 450;  // The kernel's range begins at 32768.

// The socket, or -1.
template <class Address>
int bind_to(int family, const Address& address) {
  const int fd = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return fd;
  ::close(fd);
  return -1;
}

// An abstract socket's name is a lock that ends with its process.
int hold_a_block() {
  for (int block = 0; block < blocks; ++block) {
    const int port = first_port + (::getpid() + block) % blocks * ports_a_block;
    sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
    ("redomirror-test-ports-" + std::to_string(port)).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    if (bind_to(AF_UNIX, name) >= 0) return port;
  }
  throw IoError("127.0.0.1", "find a free port", EADDRINUSE);
}

bool is_unused(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  const int fd = bind_to(AF_INET, address);
  return fd >= 0 && ::close(fd) == 0;
}

}  // namespace

std::uint16_t free_port() {
  static std::mutex mutex;
  static int next = 0;
  const std::lock_guard lock(mutex);
  for (;;) {
    if (next % ports_a_block == 0) next = hold_a_block();
    if (const int port = next++; is_unused(port)) return static_cast<std::uint16_t>(port);
  }
}

}  // namespace redomirror::test
