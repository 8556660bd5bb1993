#include <fmt/format.h>

#include "base/confidential.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/postgresql/postgres_session.h"
#include "targets/postgresql/postgres_takeover.h"
#include "targets/sql/sql_target.h"
#include "targets/sql/target_scan.h"

namespace redomirror {
namespace {

class PostgresTarget final : public SqlTarget {
 public:
  using SqlTarget::SqlTarget;

  bool takes_several_writers() const override { return true; }
  void plan_sequences(const TakeoverScope& scope, TakeoverPlan& plan) override {
    add_postgres_sequences(*this, scope, plan);
  }
};

TargetWait ask_postgres_wait(const std::string& url, const std::string& password,
                             const std::string& session) {
  PostgresConnection connection(url, password);
  connection.configure({{"statement_timeout", "'5s'"}});
  connection.begin();
  const auto rows =
      connection
          .query(
              "SELECT concat_ws(':', ours.wait_event_type, ours.wait_event), theirs.pid, theirs.usename, "
              "theirs.application_name, theirs.state, date_trunc('second', theirs.xact_start), "
              "left(theirs.query, 200) "
              "FROM pg_stat_activity ours LEFT JOIN pg_stat_activity theirs ON theirs.pid = "
              "(pg_blocking_pids(ours.pid))[1] "
              "WHERE $1 IN (ours.pid::text, ours.application_name)",
              {session})
          .rows();
  connection.rollback();
  if (rows.empty()) return {};
  const auto& row = rows.front();
  if (!row[1]) return {row[0].value_or("")};
  const std::string holder =
      fmt::format("process {} of user {} ({})", *row[1], row[2].value_or(""), row[3].value_or(""));
  return {row[0].value_or(""),
          row[4]
              ? fmt::format("{}, {} since {}, after: {}", holder, *row[4], row[5].value_or(""),
                            confidential(row[6].value_or("")))
              : fmt::format("{}; grant pg_read_all_stats to the mirror's user to see its statement", holder),
          fmt::format("let that transaction end, or run SELECT pg_terminate_backend({})", *row[1])};
}

std::string check_postgres_limits(SqlSession& session, const TargetChecks& checks) {
  const std::optional<std::vector<MirrorTable>> tables = checks.tables();
  if (!tables) return "give --dictionary to find tables that are beyond PostgreSQL's limits";
  session.connect();
  std::size_t locks = 0;
  std::size_t at_risk = 0;
  for (const MirrorTable& table : *tables) {
    locks += postgres_locks_of(table);
    if (const std::optional<std::string> warning = foresee_postgres_table(table)) {
      checks.warn(*warning);
      ++at_risk;
    }
  }
  if (const std::size_t capacity = postgres_lock_capacity(session); locks > capacity) {
    checks.warn(
        fmt::format("one transaction that changed all {} tables would take {} locks, and the server is sure "
                    "of {}. If the source has such transactions, raise max_locks_per_transaction",
                    tables->size(), locks, capacity));
  }
  return fmt::format("tables that can be beyond PostgreSQL's limits: {}", at_risk);
}

}  // namespace

TargetKind postgres_kind() {
  return {"postgresql://USER@HOST:PORT/DATABASE",
          [](std::string_view url) { return url.starts_with("postgresql:") || url.starts_with("postgres:"); },
          [](const std::string& url, const TargetOptions& options) -> std::unique_ptr<Target> {
            return std::make_unique<PostgresTarget>(make_postgres_session(url, options.read_password),
                                                    options.position_name);
          },
          verify::make_postgres_scan,
          ask_postgres_wait,
          [](Target& target, const TargetChecks& checks) {
            checks.check("limits of " + checks.mirror, [&] {
              return check_postgres_limits(dynamic_cast<SqlTarget&>(target).writer(), checks);
            });
          }};
}

}  // namespace redomirror
