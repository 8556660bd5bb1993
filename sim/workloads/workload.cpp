#include "sim/workloads/workload.h"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <utility>

#include "sim/workloads/makers.h"

namespace redomirror::sim {
namespace {

struct NamedWorkload {
  std::string_view name;
  std::unique_ptr<Workload> (*make)(Database&, const WorkloadOptions&);
  std::size_t connections;
  std::uint64_t statements;
};

constexpr std::array named_workloads{
    NamedWorkload{"oltp", make_oltp, 8, 30},
    NamedWorkload{"mixed", make_mixed, 1, 10},
    NamedWorkload{"retail", make_retail, 1, 1},
    NamedWorkload{"bank", make_bank, 4, 1},
    NamedWorkload{"order-entry", make_order_entry, 4, 1},
    NamedWorkload{"wide", make_wide, 8, 10},
    NamedWorkload{"gbk", make_chinese, 8, 30},
    NamedWorkload{"huge", make_oltp, 1, std::numeric_limits<std::uint64_t>::max()},
    NamedWorkload{"many-open", make_oltp, 2000, 30},
    NamedWorkload{"bulk", make_bulk, 1, 1},
    NamedWorkload{"codes", make_codes, 1, 1},
    NamedWorkload{"random", make_random, 3, 8},
    NamedWorkload{"evolving", make_evolving, 2, 3},
    NamedWorkload{"lobs", make_lobs, 3, 4},
    NamedWorkload{"plain-lobs", make_plain_lobs, 3, 4},
    NamedWorkload{"keyless-lob", make_keyless_lob, 1, 1},
    NamedWorkload{"huge-lob", make_huge_lob, 1, 1},
};

}  // namespace

Workload::Workload(Database& database, std::size_t connections, std::uint64_t statements)
    : database_(database),
      random_(~database.options().seed),
      connections_(connections),
      statements_per_transaction_(statements) {}

// A clean shutdown rolls the open transactions back. After a crash, recovery does so in the next logs.
void Workload::restart_database() {
  const bool crashes = random_.percent(50);
  if (crashes) database_.log().restart(Shutdown::crash);
  for (Connection& connection : connections_) {
    if (connection.transaction) end(connection, false);
  }
  if (!crashes) database_.log().restart(Shutdown::clean);
}

void Workload::step() {
  if (restarts_database()) restart_database();
  if (open_transactions_ == 0) when_quiet();
  const std::size_t index = random_.below(connections_.size());
  Connection& connection = connections_[index];
  if (!connection.transaction) {
    TransactionOptions options;
    options.thread = static_cast<std::uint16_t>(index % database_.options().threads + 1);
    choose_options(options);
    connection.transaction = database_.begin(options);
    connection.statements_left = statements_per_transaction_;
    ++open_transactions_;
  }
  statement(connection);
  ++statements_run_;
  if (--connection.statements_left == 0) end(connection, !rolls_back());
}

void Workload::run(std::uint64_t transactions) {
  for (const std::uint64_t goal = commits_ + transactions; commits_ < goal;) step();
}

void Workload::commit_open_transactions() {
  for (Connection& connection : connections_) {
    if (connection.transaction) end(connection, true);
  }
}

void Workload::end(Connection& connection, bool commits) {
  if (commits) {
    const Scn scn = connection.transaction->commit();
    ++commits_;
    if (listener_) listener_(scn);
  } else {
    connection.transaction->rollback();
  }
  for (const RowRef row : connection.rows) {
    if (database_.model().find(row)) pool_.push_back(row);
  }
  connection = {};
  --open_transactions_;
}

std::optional<RowRef> Workload::borrow_row(Connection& connection) {
  while (!pool_.empty()) {
    const RowRef row = std::exchange(random_.pick(pool_), pool_.back());
    pool_.pop_back();
    // A DDL may have taken the row away.
    if (!database_.model().find(row) || database_.table_of(row).in_recycle_bin()) continue;
    connection.rows.push_back(row);
    return row;
  }
  return std::nullopt;
}

bool Workload::is_in_use(const Table& table) const {
  return std::ranges::any_of(connections_, [&](const Connection& connection) {
    return std::ranges::count(connection.rows, table.obj, &RowRef::table) > 0;
  });
}

void Workload::add_existing_rows(std::uint64_t count, const std::function<RowRef(Transaction&)>& insert) {
  constexpr std::uint64_t rows_in_a_transaction = 1000;
  if (count == 0) return;
  for (std::uint64_t made = 0; made < count;) {
    Transaction load = database_.begin();
    do {
      add_to_pool(insert(load));
      ++made;
    } while (made < count && made % rows_in_a_transaction != 0);
    load.commit();
  }
  setup_logs_ = database_.files().header().sequence;
  database_.switch_log();
}

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  names.reserve(named_workloads.size());
  for (const NamedWorkload& workload : named_workloads) names.emplace_back(workload.name);
  return names;
}

std::unique_ptr<Workload> make_workload(const std::string& name, Database& database,
                                        const WorkloadOptions& options) {
  const auto* found = std::ranges::find(named_workloads, name, &NamedWorkload::name);
  if (found == named_workloads.end()) throw std::invalid_argument("there is no workload " + name);
  WorkloadOptions filled = options;
  if (filled.connections == 0) filled.connections = found->connections;
  if (filled.statements == 0) filled.statements = found->statements;
  return found->make(database, filled);
}

}  // namespace redomirror::sim
