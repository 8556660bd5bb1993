// Thin owners of libpq handles. One thread uses a connection at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct pg_conn;
struct pg_result;

namespace redomirror {

// SQLSTATEs.
inline constexpr std::string_view postgres_out_of_memory = "53200";  // Also when the lock table is full.
inline constexpr std::string_view postgres_limit_exceeded = "54000";

class PostgresError : public std::runtime_error {
 public:
  // Of a broken constraint.
  struct Subject {
    std::string schema;
    std::string table;
    std::string constraint;
  };

  PostgresError(std::string sqlstate, const std::string& message, Subject subject = {})
      : std::runtime_error(message), sqlstate_(std::move(sqlstate)), subject_(std::move(subject)) {}
  const Subject& subject() const { return subject_; }
  // A lost connection is always of class "08", whatever the server last said.
  const std::string& sqlstate() const { return sqlstate_; }

 private:
  std::string sqlstate_;
  Subject subject_;
};

class PostgresResult {
 public:
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  explicit PostgresResult(pg_result* result) : handle_(result) {}
  std::uint64_t affected_rows() const;
  Rows rows() const;
  pg_result* handle() const { return handle_.get(); }

 private:
  struct Clearer {
    void operator()(pg_result* result) const;
  };
  std::unique_ptr<pg_result, Clearer> handle_;
};

// Values in PostgreSQL's binary format; nullopt is NULL.
using PostgresParameters = std::vector<std::optional<std::string_view>>;

// Names and values.
using PostgresSettings = std::vector<std::pair<std::string, std::string>>;

class PostgresConnection {
 public:
  // `url` is anything libpq takes. A `password` that is not empty overrides the URL's.
  // Another thread may end the attempt to connect by setting `interrupted`.
  explicit PostgresConnection(const std::string& url, const std::string& password = {},
                              const std::atomic<bool>* interrupted = nullptr);

  // Overrides every setting of the server, the database, the role and the environment that could change a
  // result, and then sets `own`. Behind a pooler, settings hold only inside the transactions of begin().
  void configure(const PostgresSettings& own);
  // Adds a setting. False if our user or the server's platform cannot have it. Not inside a transaction.
  bool try_setting(const std::string& name, const std::string& value);
  // After configure(). Another client may then get our server process whenever a transaction ends, so
  // nothing of ours may outlast one: no setting, named prepared statement or temporary table.
  bool is_pooled() const { return pooled_; }
  // After configure(): our `pid` in pg_stat_activity or, behind a pooler, our `application_name` there.
  std::string session_name() const;
  // `then` is run in the same round trip.
  void begin(const std::string& then = {});
  void begin_snapshot();  // Read-only.
  void rollback() noexcept;

  PostgresResult execute(const std::string& statements);
  // Parameters and results are text.
  PostgresResult query(const std::string& text, const std::vector<std::string>& parameters = {});
  // The same for a text that is used again and again, which is planned only once.
  PostgresResult query_often(const std::string& text, const std::vector<std::string>& parameters);
  void deallocate_all();  // Every prepared statement.
  // Parameters and results are binary.
  PostgresResult query_binary(const std::string& text, const PostgresParameters& parameters);

  // The pipeline: send any number of commands, then receive() once for each, in order. After an
  // error the rest are discarded and the pipeline is closed.
  void send_prepare(const std::string& name, const std::string& text);
  void send_prepared(const std::string& name, const PostgresParameters& parameters);
  void send(const std::string& text, const PostgresParameters& parameters);
  PostgresResult receive();
  // Drops whatever was sent and not received, a COPY under way included.
  void discard_pending();

  void begin_copy(const std::string& statement);
  void put_copy(std::string_view bytes);
  std::uint64_t end_copy();

  bool in_transaction() const;
  int server_version() const;
  // Breaks the connection, so that the running call and all later ones fail. Any thread may call it, and it
  // waits for nothing.
  void interrupt();

  // The URL without its password, for messages. Throws if libpq cannot parse it.
  static std::string describe(const std::string& url);

 private:
  struct Finisher {
    void operator()(pg_conn* connection) const;
    void operator()(const int* socket) const;
  };
  void keep(const PostgresSettings& settings);
  PostgresError error(const pg_result* result = nullptr) const;
  PostgresResult checked(pg_result* result) const;
  void enter_pipeline();
  void sent(int status);
  void sync_pipeline();
  void leave_pipeline();

  std::unique_ptr<pg_conn, Finisher> handle_;
  // A duplicate of libpq's, which libpq may close at any moment.
  std::unique_ptr<const int, Finisher> socket_;
  std::string transaction_settings_;
  std::map<std::string, std::string> names_of_queries_;
  bool pooled_ = false;
  bool standby_ = false;
  std::size_t awaited_results_ = 0;
  bool pipeline_synced_ = false;
  bool copying_ = false;
};

}  // namespace redomirror
