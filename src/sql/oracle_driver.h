// Finding and loading Oracle's ODBC driver, also where odbcinst.ini and the environment do not tell of it.
#pragma once

#include <string>
#include <vector>

#include "base/disk.h"

namespace redomirror {

// The newest in odbcinst.ini that has Oracle in its name; empty if there is none.
std::string registered_oracle_driver();

// The drivers in an Oracle home or in the folder of an Instant Client, newest first.
std::vector<Path> oracle_drivers_in(const Path& folder);
// Those of $ORACLE_HOME, $LD_LIBRARY_PATH, the homes in /etc/oratab and Instant Client's usual places.
std::vector<Path> installed_oracle_drivers();

// Empty unless the driver lies in an Oracle home.
Path oracle_home_of(const Path& driver);
// Loads it for good, with the libraries that it needs from its own folder. Gives the reason if that fails.
std::string load_oracle_driver(const Path& driver);

}  // namespace redomirror
