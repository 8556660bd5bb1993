// The workloads behind make_workload(), which fills in the options' defaults.
#pragma once

#include <memory>

#include "sim/workloads/workload.h"

namespace redomirror::sim {

std::unique_ptr<Workload> make_oltp(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_mixed(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_retail(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_wide(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_chinese(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_bank(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_bulk(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_codes(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_random(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_keyless_lob(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_lobs(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_plain_lobs(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_huge_lob(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_evolving(Database& database, const WorkloadOptions& options);
std::unique_ptr<Workload> make_order_entry(Database& database, const WorkloadOptions& options);

}  // namespace redomirror::sim
