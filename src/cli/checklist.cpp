#include "cli/checklist.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <iostream>

#include "base/confidential.h"
#include "config/units.h"
#include "monitor/alarms.h"

namespace redomirror {

bool Checklist::check(const std::string& subject, const std::function<std::string()>& test) {
  subject_ = subject;
  try {
    print("ok", test());
    return true;
  } catch (const std::exception& thrown) {
    const Error error = monitor::as_error(thrown);
    print("FAILED", error.where().empty() ? error.problem() : error.where() + ": " + error.problem());
    if (!error.remedy().empty()) std::cout << fmt::format("{:8}hint: {}\n", "", error.remedy());
    ++failures_;
    return false;
  }
}

int Checklist::conclude() const {
  std::cout << (failures_ == 0 ? "All is well.\n" : fmt::format("{} to fix.\n", failures_));
  return failures_ == 0 ? 0 : 1;
}

void Checklist::print(const char* verdict, const std::string& text) const {
  std::cout << fmt::format("{:8}{}: {}\n", verdict, subject_, show_confidential(text)) << std::flush;
}

std::string check_state_dir(const Checklist& list, const Path& state_dir, std::uint64_t still_to_fill) {
  Path existing = state_dir;
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  if (!std::filesystem::is_directory(existing))
    throw Error(existing, "it is not a folder", "set state_dir to a folder");
  if (::access(existing.c_str(), R_OK | W_OK | X_OK) != 0) throw IoError(existing, "write there", errno);
  const std::uint64_t free = real_disk().free_bytes(existing);
  if (free < still_to_fill)
    list.warn(fmt::format("the journal's quota allows {} more, which the disk does not have",
                          config::size_text(still_to_fill)));
  return fmt::format("{} can be written, with {} free", state_dir.string(), config::size_text(free));
}

std::uint64_t room_in(const monitor::JournalStatus& journal) {
  return journal.quota_bytes - std::min(journal.quota_bytes, journal.bytes);
}

std::string check_secret(const Checklist& list, const Path& file, config::Secrets& secrets) {
  secrets = config::read_secrets(file);
  if (config::others_may_read(file))
    list.warn(fmt::format("every user may read {}; run chmod 600 on it", file.string()));
  return file.string() +
         (secrets.second.empty() ? "" : " holds two; remove the old one once both sides have the new");
}

}  // namespace redomirror
