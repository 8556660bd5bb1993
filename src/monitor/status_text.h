// The status for people.
#pragma once

#include <string>

#include "monitor/status.h"

namespace redomirror::monitor {

// `all_tables` also lists the tables that are in step, with their counts.
std::string status_text(const ServerStatus& status, bool all_tables = false);
std::string status_text(const AgentStatus& status);

std::string diagnosis_text(const ServerStatus& status);
std::string diagnosis_text(const AgentStatus& status);
std::string log_ways_text(std::vector<std::string> ways);  // Of a list of LogAccess.
std::string findings_text(const std::vector<Finding>& findings);

}  // namespace redomirror::monitor
