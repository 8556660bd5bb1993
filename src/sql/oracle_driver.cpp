#include "sql/oracle_driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "sql/odbc.h"

namespace redomirror {
namespace {

// Higher release numbers come first.
std::vector<Path> entries_named(const Path& folder, std::string_view prefix) {
  std::vector<Path> entries;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(folder, unreadable), end; !unreadable && entry != end;
       entry.increment(unreadable)) {
    if (entry->path().filename().string().starts_with(prefix)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries, [](const Path& one, const Path& other) {
    return ::strverscmp(one.c_str(), other.c_str()) > 0;
  });
  return entries;
}

std::vector<Path> likely_oracle_folders() {
  std::vector<Path> folders;
  for (const char* variable : {"ORACLE_HOME", "LD_LIBRARY_PATH"}) {
    const char* const value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    std::istringstream list(value == nullptr ? "" : value);
    for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  }
  std::ifstream oratab("/etc/oratab");
  for (std::string line; std::getline(oratab >> std::ws, line);) {  // SID:HOME:Y
    const std::size_t start = line.find(':') + 1;
    if (start != 0 && !line.starts_with('#'))
      folders.emplace_back(line.substr(start, line.find(':', start) - start));
  }
  for (const Path& release : entries_named("/usr/lib/oracle", "")) folders.push_back(release / "client64");
  for (const char* parent : {"/opt/oracle", "/opt"})
    std::ranges::copy(entries_named(parent, "instantclient"), std::back_inserter(folders));
  std::erase_if(folders, [](const Path& folder) { return !folder.is_absolute(); });
  return folders;
}

// The loader names one library that it misses at a time. Once that is loaded, it is found by its name.
// NOLINTNEXTLINE(misc-no-recursion): `attempts` bounds it.
std::string load_with_neighbours(const Path& library, int& attempts) {
  while (::dlopen(library.c_str(), RTLD_LAZY) == nullptr) {
    std::string reason = ::dlerror();  // NOLINT(concurrency-mt-unsafe)
    const std::string missing = reason.substr(0, reason.find(':'));
    const Path neighbour = library.parent_path() / missing;
    std::error_code absent;
    if (--attempts < 0 || missing.find('/') != std::string::npos ||
        !std::filesystem::exists(neighbour, absent))
      return reason;
    if (reason = load_with_neighbours(neighbour, attempts); !reason.empty()) return reason;
  }
  return {};
}

}  // namespace

std::string registered_oracle_driver() {
  std::string newest;
  for (const std::string& name : installed_odbc_drivers()) {
    if (::strcasestr(name.c_str(), "oracle") != nullptr) newest = std::max(newest, name);
  }
  return newest;
}

std::vector<Path> oracle_drivers_in(const Path& folder) {
  constexpr std::string_view name = "libsqora.so";
  const std::vector<Path> in_lib = entries_named(folder / "lib", name);
  return in_lib.empty() ? entries_named(folder, name) : in_lib;
}

std::vector<Path> installed_oracle_drivers() {
  std::vector<Path> drivers;
  for (const Path& folder : likely_oracle_folders())
    std::ranges::copy(oracle_drivers_in(folder), std::back_inserter(drivers));
  return drivers;
}

Path oracle_home_of(const Path& driver) {
  const Path home = driver.parent_path().parent_path();
  std::error_code absent;
  return driver.is_absolute() && std::filesystem::is_directory(home / "rdbms", absent) ? home : Path();
}

std::string load_oracle_driver(const Path& driver) {
  int attempts = 32;
  return load_with_neighbours(driver, attempts);
}

}  // namespace redomirror
