#include "base/error.h"

#include <cerrno>
#include <system_error>
#include <utility>

namespace redomirror {
namespace {

std::string full_message(const std::string& where, const std::string& problem, const std::string& remedy) {
  return (where.empty() ? "" : where + ": ") + problem + (remedy.empty() ? "" : "\nhint: " + remedy);
}

std::string remedy_for_errno(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR: return "check the path";
    case EACCES:
    case EPERM:
    case EROFS: return "give the user that runs redomirror access to it";
    case ENOSPC:
    case EDQUOT: return "free space on that file system";
    case EMFILE:
    case ENFILE: return "raise the limit on open files (ulimit -n)";
    default: return "check the disk or mount, and the system log";
  }
}

}  // namespace

Error::Error(std::string where, std::string problem, std::string remedy)
    : std::runtime_error(full_message(where, problem, remedy)),
      where_(std::move(where)),
      problem_(std::move(problem)),
      remedy_(std::move(remedy)) {}

Error Error::within(const std::string& place) const {
  if ((", " + where_ + ", ").find(", " + place + ", ") != std::string::npos) return *this;
  return {where_.empty() ? place : place + ", " + where_, problem_, remedy_};
}

IoError::IoError(const std::string& path, const std::string& action, int code)
    : Error(path, "cannot " + action + ": " + std::generic_category().message(code), remedy_for_errno(code)),
      code_(code) {}

bool IoError::disk_full() const { return code_ == ENOSPC || code_ == EDQUOT; }

}  // namespace redomirror
