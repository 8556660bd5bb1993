#include "sql/postgres.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <future>
#include <map>
#include <thread>

#include "base/confidential.h"

namespace redomirror {
namespace {

constexpr int binary_format = 1;
constexpr const char* connection_failure = "08006";
constexpr const char* invalid_authorization = "28000";

constexpr int first_with_transaction_timeout = 17'00'00;

// The timeouts come first, lest one of them end the statements that follow.
PostgresSettings neutral_settings(int server_version) {
  PostgresSettings settings{{"statement_timeout", "0"},
                            {"lock_timeout", "0"},
                            {"idle_in_transaction_session_timeout", "0"},
                            {"idle_session_timeout", "0"},
                            {"exit_on_error", "off"},
                            {"search_path", R"("$user", public)"},
                            {"client_encoding", "'UTF8'"},
                            {"standard_conforming_strings", "on"},
                            {"quote_all_identifiers", "off"},
                            {"transform_null_equals", "off"},
                            {"timezone", "'UTC'"},
                            {"datestyle", "'ISO, MDY'"},
                            {"intervalstyle", "postgres"},
                            {"extra_float_digits", "3"},
                            {"bytea_output", "hex"},
                            {"row_security", "off"},  // A policy is then an error, instead of hiding rows.
                            {"default_transaction_isolation", "'read committed'"},
                            {"default_transaction_read_only", "off"},
                            {"default_transaction_deferrable", "off"},
                            {"jit", "off"}};
  if (server_version >= first_with_transaction_timeout)
    settings.insert(settings.begin(), {"transaction_timeout", "0"});
  return settings;
}

std::string set_statements(std::string_view scope, const PostgresSettings& settings) {
  std::string statements;
  for (const auto& [name, value] : settings)
    statements += fmt::format("SET {} {} = {}; ", scope, name, value);
  return statements;
}

// A host that falls silent is given up after about a minute, whether or not we have sent it anything.
pg_conn* connect_and_wait(const std::string& url, const std::string& password) {
  // Later keywords override earlier ones, so those before "dbname" are defaults.
  const PostgresSettings options{{"fallback_application_name", "redomirror"},
                                 {"connect_timeout", "30"},
                                 {"keepalives_idle", "30"},
                                 {"keepalives_interval", "10"},
                                 {"keepalives_count", "3"},
                                 {"tcp_user_timeout", "60000"},
                                 {"dbname", url},
                                 {"client_encoding", "UTF8"},
                                 {"password", password}};
  std::vector<const char*> keywords(options.size() + 1);
  std::vector<const char*> values(options.size() + 1);
  for (std::size_t index = 0; index < options.size(); ++index) {
    keywords[index] = options[index].first.c_str();
    values[index] = options[index].second.c_str();
  }
  return PQconnectdbParams(keywords.data(), values.data(), 1);
}

std::string without_final_newline(std::string_view text) {
  while (text.ends_with('\n')) text.remove_suffix(1);
  return std::string(text);
}

std::vector<const char*> text_arguments(const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  return values;
}

// libpq's parallel arrays.
struct BinaryArguments {
  explicit BinaryArguments(const PostgresParameters& parameters)
      : count(static_cast<int>(parameters.size())), formats(parameters.size(), binary_format) {
    for (const auto& parameter : parameters) {
      const char* bytes = parameter && !parameter->empty() ? parameter->data() : "";
      values.push_back(parameter ? bytes : nullptr);
      lengths.push_back(parameter ? static_cast<int>(parameter->size()) : 0);
    }
  }
  int count;
  std::vector<int> formats;
  std::vector<const char*> values;
  std::vector<int> lengths;
};

// libpq gives no SQLSTATE for a failed connection attempt, only the message. A database that does not exist
// may be in the middle of a restore, so that is no refusal.
bool refused_credentials(std::string_view message, pg_conn* connection) {
  return PQconnectionNeedsPassword(connection) != 0 ||
         message.find("authentication failed") != std::string_view::npos ||
         (message.find("does not exist") != std::string_view::npos &&
          message.find("role \"") != std::string_view::npos) ||
         message.find("no pg_hba.conf entry") != std::string_view::npos;
}

// In these classes, the server's own primary messages name objects, and leave values to the detail. A
// syntax error quotes the statement, and a trigger may raise any text under any state.
bool may_quote_values(std::string_view state, const pg_result* result) {
  constexpr std::array<std::string_view, 12> plain_classes{"08", "23", "25", "28", "3D", "3F",
                                                           "40", "42", "53", "54", "55", "57"};
  const char* file = PQresultErrorField(result, PG_DIAG_SOURCE_FILE);
  return std::ranges::count(plain_classes, state.substr(0, 2)) == 0 || state == "42601" ||
         (file != nullptr && std::string_view(file).starts_with("pl_"));
}

}  // namespace

void PostgresResult::Clearer::operator()(pg_result* result) const { PQclear(result); }

std::uint64_t PostgresResult::affected_rows() const {
  const std::string_view text = PQcmdTuples(handle());
  std::uint64_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

PostgresResult::Rows PostgresResult::rows() const {
  Rows rows;
  for (int row = 0; row < PQntuples(handle()); ++row) {
    auto& values = rows.emplace_back();
    for (int column = 0; column < PQnfields(handle()); ++column) {
      values.emplace_back();
      if (PQgetisnull(handle(), row, column) != 0) continue;
      values.back() = std::string(PQgetvalue(handle(), row, column),
                                  static_cast<std::size_t>(PQgetlength(handle(), row, column)));
    }
  }
  return rows;
}

void PostgresConnection::Finisher::operator()(pg_conn* connection) const { PQfinish(connection); }

void PostgresConnection::Finisher::operator()(const int* socket) const {
  ::close(*socket);
  delete socket;
}

// In a thread that can be left behind, since libpq's asynchronous way still blocks on looking up the host,
// and has no timeout by which to go on to the URL's next one.
PostgresConnection::PostgresConnection(const std::string& url, const std::string& password,
                                       const std::atomic<bool>* interrupted) {
  std::packaged_task attempt(
      [url, password] { return std::unique_ptr<pg_conn, Finisher>(connect_and_wait(url, password)); });
  auto outcome = attempt.get_future();
  std::thread thread(std::move(attempt));
  while (outcome.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (interrupted == nullptr || !*interrupted) continue;
    thread.detach();
    throw PostgresError(connection_failure, "interrupted");
  }
  thread.join();
  handle_ = outcome.get();
  if (PQstatus(handle_.get()) != CONNECTION_OK) {
    const std::string message = without_final_newline(PQerrorMessage(handle_.get()));
    throw PostgresError(
        refused_credentials(message, handle_.get()) ? invalid_authorization : connection_failure, message);
  }
  PQsetNoticeProcessor(
      handle_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  socket_.reset(new int(::fcntl(PQsocket(handle_.get()), F_DUPFD_CLOEXEC, 0)));
  if (*socket_ < 0) throw PostgresError(connection_failure, "this process has too many open files");
}

// A pooler makes up the process number that it gives at login. Its mode cannot be asked for, so every pooler
// is taken to share server processes.
void PostgresConnection::configure(const PostgresSettings& own) {
  const PostgresSettings neutral = neutral_settings(server_version());
  const auto facts = execute("BEGIN ISOLATION LEVEL READ COMMITTED; " + set_statements("LOCAL", neutral) +
                             "SELECT pg_backend_pid(), pg_is_in_recovery()")
                         .rows();
  pooled_ = facts.at(0).at(0) != std::to_string(PQbackendPID(handle_.get()));
  standby_ = facts.at(0).at(1) == "t";
  keep(neutral);
  keep(own);
  if (pooled_) keep({{"application_name", "'" + session_name() + "'"}});
  execute("COMMIT");
  // The server then notices that we are gone even while it waits for a lock. Not every platform can.
  try_setting("client_connection_check_interval", "1000");
}

void PostgresConnection::keep(const PostgresSettings& settings) {
  if (pooled_) {
    transaction_settings_ += set_statements("LOCAL", settings);
  } else if (!settings.empty()) {
    execute(set_statements("SESSION", settings));
  }
}

bool PostgresConnection::try_setting(const std::string& name, const std::string& value) {
  constexpr std::string_view insufficient_privilege = "42501";
  constexpr std::string_view invalid_value = "22023";
  try {
    begin(set_statements("LOCAL", {{name, value}}) + "ROLLBACK");
  } catch (const PostgresError& error) {
    rollback();
    if (error.sqlstate() != insufficient_privilege && error.sqlstate() != invalid_value) throw;
    return false;
  }
  keep({{name, value}});
  return true;
}

std::string PostgresConnection::session_name() const {
  return fmt::format("{}{}", pooled_ ? "redomirror " : "", PQbackendPID(handle_.get()));
}

// A standby would refuse READ WRITE with an error that does not tell it from others.
void PostgresConnection::begin(const std::string& then) {
  execute(fmt::format("BEGIN ISOLATION LEVEL READ COMMITTED{}; {}{}", standby_ ? "" : " READ WRITE",
                      transaction_settings_, then));
}

void PostgresConnection::begin_snapshot() {
  execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; " + transaction_settings_);
}

void PostgresConnection::rollback() noexcept {
  // If this fails, the connection is gone, and the transaction with it.
  if (in_transaction()) PQclear(PQexec(handle_.get(), "ROLLBACK"));
}

PostgresError PostgresConnection::error(const pg_result* result) const {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
  std::string message = without_final_newline(primary != nullptr ? primary : PQerrorMessage(handle_.get()));
  if (state != nullptr && may_quote_values(state, result)) message = confidential(message);
  if (detail != nullptr) message += ": " + confidential(detail);
  // Only its hint tells which of the server's shared tables is full.
  const char* hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
  if (hint != nullptr && state != nullptr && state == postgres_out_of_memory)
    message += std::string(": ") + hint;
  const bool lost = state == nullptr || PQstatus(handle_.get()) != CONNECTION_OK;
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string(text != nullptr ? text : "");
  };
  return {lost ? connection_failure : state,
          message,
          {field(PG_DIAG_SCHEMA_NAME), field(PG_DIAG_TABLE_NAME), field(PG_DIAG_CONSTRAINT_NAME)}};
}

PostgresResult PostgresConnection::checked(pg_result* result) const {
  PostgresResult owned(result);
  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_COPY_IN) {
    throw error(result);
  }
  return owned;
}

PostgresResult PostgresConnection::execute(const std::string& statements) {
  return checked(PQexec(handle_.get(), statements.c_str()));
}

PostgresResult PostgresConnection::query(const std::string& text,
                                         const std::vector<std::string>& parameters) {
  const std::vector<const char*> values = text_arguments(parameters);
  return checked(PQexecParams(handle_.get(), text.c_str(), static_cast<int>(values.size()), nullptr,
                              values.data(), nullptr, nullptr, 0));
}

PostgresResult PostgresConnection::query_often(const std::string& text,
                                               const std::vector<std::string>& parameters) {
  constexpr std::size_t most_kept = 100;
  auto known = names_of_queries_.find(text);
  if (known == names_of_queries_.end()) {
    if (pooled_ || names_of_queries_.size() >= most_kept) return query(text, parameters);
    std::string name = fmt::format("rm_query{}", names_of_queries_.size());
    checked(PQprepare(handle_.get(), name.c_str(), text.c_str(), 0, nullptr));
    known = names_of_queries_.emplace(text, std::move(name)).first;
  }
  const std::vector<const char*> values = text_arguments(parameters);
  return checked(PQexecPrepared(handle_.get(), known->second.c_str(), static_cast<int>(values.size()),
                                values.data(), nullptr, nullptr, 0));
}

void PostgresConnection::deallocate_all() {
  execute("DEALLOCATE ALL");
  names_of_queries_.clear();
}

PostgresResult PostgresConnection::query_binary(const std::string& text,
                                                const PostgresParameters& parameters) {
  const BinaryArguments arguments(parameters);
  return checked(PQexecParams(handle_.get(), text.c_str(), arguments.count, nullptr, arguments.values.data(),
                              arguments.lengths.data(), arguments.formats.data(), binary_format));
}

void PostgresConnection::enter_pipeline() {
  if (PQenterPipelineMode(handle_.get()) == 0) throw error();
}

void PostgresConnection::sent(int status) {
  if (status == 0) throw error();
  ++awaited_results_;
}

void PostgresConnection::send_prepare(const std::string& name, const std::string& text) {
  enter_pipeline();
  sent(PQsendPrepare(handle_.get(), name.c_str(), text.c_str(), 0, nullptr));
}

void PostgresConnection::send_prepared(const std::string& name, const PostgresParameters& parameters) {
  enter_pipeline();
  const BinaryArguments arguments(parameters);
  sent(PQsendQueryPrepared(handle_.get(), name.c_str(), arguments.count, arguments.values.data(),
                           arguments.lengths.data(), arguments.formats.data(), 0));
}

// The server is told to answer at once, so that the time between answers is that of one statement.
void PostgresConnection::send(const std::string& text, const PostgresParameters& parameters) {
  enter_pipeline();
  const BinaryArguments arguments(parameters);
  sent(PQsendQueryParams(handle_.get(), text.c_str(), arguments.count, nullptr, arguments.values.data(),
                         arguments.lengths.data(), arguments.formats.data(), 0));
  if (PQsendFlushRequest(handle_.get()) == 0 || PQflush(handle_.get()) != 0) throw error();
}

void PostgresConnection::sync_pipeline() {
  if (!std::exchange(pipeline_synced_, true)) PQpipelineSync(handle_.get());
}

PostgresResult PostgresConnection::receive() {
  sync_pipeline();
  PostgresResult result(PQgetResult(handle_.get()));
  const ExecStatusType status = PQresultStatus(result.handle());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    const PostgresError failure = error(result.handle());
    leave_pipeline();
    throw PostgresError(failure);
  }
  PQclear(PQgetResult(handle_.get()));  // The null that ends each command's results.
  if (--awaited_results_ == 0) leave_pipeline();
  return result;
}

void PostgresConnection::leave_pipeline() {
  sync_pipeline();
  // One null ends a command; two in a row mean that nothing more is coming.
  for (int nulls = 0; nulls < 2 && PQstatus(handle_.get()) == CONNECTION_OK;) {
    const PostgresResult result(PQgetResult(handle_.get()));
    if (PQresultStatus(result.handle()) == PGRES_PIPELINE_SYNC) break;
    nulls = result.handle() == nullptr ? nulls + 1 : 0;
  }
  PQexitPipelineMode(handle_.get());
  awaited_results_ = 0;
  pipeline_synced_ = false;
}

void PostgresConnection::discard_pending() {
  if (PQpipelineStatus(handle_.get()) != PQ_PIPELINE_OFF) leave_pipeline();
  if (!std::exchange(copying_, false)) return;
  if (PQputCopyEnd(handle_.get(), "abandoned") != 1) return;
  while (pg_result* result = PQgetResult(handle_.get())) PQclear(result);
}

void PostgresConnection::begin_copy(const std::string& statement) {
  execute(statement);
  copying_ = true;
}

void PostgresConnection::put_copy(std::string_view bytes) {
  if (PQputCopyData(handle_.get(), bytes.data(), static_cast<int>(bytes.size())) != 1) {
    throw error();
  }
}

std::uint64_t PostgresConnection::end_copy() {
  copying_ = false;
  if (PQputCopyEnd(handle_.get(), nullptr) != 1) throw error();
  pg_result* first = PQgetResult(handle_.get());
  while (pg_result* further = PQgetResult(handle_.get())) PQclear(further);
  return checked(first).affected_rows();
}

bool PostgresConnection::in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }

int PostgresConnection::server_version() const { return PQserverVersion(handle_.get()); }

// A cancel request would wait for a server that is frozen. Without lingering, closing the socket resets the
// connection, which the server sees even if it has yet to read what we sent.
void PostgresConnection::interrupt() {
  const linger reset_on_close{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(*socket_, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close);
  ::shutdown(*socket_, SHUT_RDWR);
}

std::string PostgresConnection::describe(const std::string& url) {
  // libpq's own complaint quotes the URL, password and all, so it is not passed on.
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) throw PostgresError("42601", "libpq cannot parse the URL");
  std::map<std::string, std::string> given;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  PQconninfoFree(options);
  return "postgresql://" + given["user"] + (given["user"].empty() ? "" : "@") + given["host"] +
         (given["port"].empty() ? "" : ":") + given["port"] + "/" + given["dbname"];
}

}  // namespace redomirror
