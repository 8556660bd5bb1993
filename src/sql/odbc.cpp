#include "sql/odbc.h"

#include <dlfcn.h>
#include <sqlext.h>
#include <unicode/unistr.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "base/byte_buffer.h"

namespace redomirror {
namespace {

constexpr std::size_t odbc_piece_bytes = std::size_t{64} << 10;
constexpr std::size_t most_array_rows = 1000;
constexpr std::size_t most_array_bytes = std::size_t{4} << 20;
constexpr std::uintptr_t login_timeout_seconds = 30;

SQLCHAR* odbc_text(const std::string& text) {
  return reinterpret_cast<SQLCHAR*>(const_cast<char*>(text.c_str()));
}

// A driver may have the wide functions alone, and unixODBC would then widen each byte of UTF-8 by itself.
std::vector<SQLWCHAR> wide_text(const std::string& text) {
  static_assert(sizeof(SQLWCHAR) == sizeof(UChar));
  std::vector<SQLWCHAR> wide(text.size() + 1);
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(reinterpret_cast<UChar*>(wide.data()), static_cast<std::int32_t>(wide.size()), nullptr,
                text.data(), static_cast<std::int32_t>(text.size()), &status);
  if (U_FAILURE(status) != 0) throw OdbcError("22021", 0, "the text of a statement or a login is not UTF-8");
  return wide;
}

// The message of a driver that was reached by its narrow functions comes with each byte of its UTF-8 widened.
std::string narrow_text(const SQLWCHAR* wide) {
  const std::u16string_view units(reinterpret_cast<const char16_t*>(wide));
  std::string bytes;
  for (const char16_t unit : units) bytes += static_cast<char>(unit);
  std::string text;
  if (std::ranges::all_of(units, [](char16_t unit) { return unit <= 0xFF; }) &&
      icu::UnicodeString::fromUTF8(bytes).toUTF8String(text) == bytes)
    return bytes;
  text.clear();
  return icu::UnicodeString(units.data()).toUTF8String(text);
}

// unixODBC garbles a wide login for a driver without wide functions, such as one that takes only a file's
// name.
bool needs_wide_login(const std::string& connection_string) {
  const auto has = [&](const char* key) { return ::strcasestr(connection_string.c_str(), key) != nullptr; };
  return (has("UID=") || has("PWD=")) && std::ranges::any_of(connection_string, [](char byte) {
           return static_cast<unsigned char>(byte) >= 0x80;
         });
}

// ODBC passes integer attributes as pointers.
SQLPOINTER odbc_attribute(std::uintptr_t value) {
  return reinterpret_cast<SQLPOINTER>(value);  // NOLINT(performance-no-int-to-ptr)
}

// unixODBC says "file not found" whatever kept a driver from loading, which is mostly a library that it
// needs.
std::optional<OdbcError> driver_load_failure(const std::string& message) {
  constexpr std::string_view opening = "[Driver Manager]Can't open lib '";
  if (message.find(opening) == std::string::npos) return std::nullopt;
  const std::size_t start = message.find(opening) + opening.size();
  const std::string driver = message.substr(start, message.rfind("' :") - start);
  void* const library = ::dlopen(driver.c_str(), RTLD_NOW);
  const std::string reason = library == nullptr ? ::dlerror() : message;  // NOLINT(concurrency-mt-unsafe)
  if (library != nullptr) ::dlclose(library);
  return OdbcError("IM003", 0, "the ODBC driver '" + driver + "' cannot be loaded: " + reason);
}

OdbcError diagnose(SQLSMALLINT kind, SQLHANDLE handle) {
  std::array<SQLWCHAR, SQL_SQLSTATE_SIZE + 1> state{};
  std::array<SQLWCHAR, 4096> message{};
  SQLINTEGER native = 0;
  SQLSMALLINT length = 0;
  for (SQLSMALLINT record = 1; SQL_SUCCEEDED(SQLGetDiagRecW(kind, handle, record, state.data(), &native,
                                                            message.data(), message.size() - 1, &length));
       ++record) {
    const std::string sqlstate = narrow_text(state.data());
    std::string text = narrow_text(message.data());
    if (sqlstate.starts_with("01")) {  // A warning, as which unixODBC also reports this failure.
      if (auto failure = driver_load_failure(text)) return *failure;
      continue;
    }
    text.erase(text.find_last_not_of(" \n") + 1);
    return {sqlstate, native, text};
  }
  // Drivers do this once their connection has gone.
  return {"08S01", 0, "the ODBC driver failed and gave no reason"};
}

// Marks the end of the buffer before a call; UTF-8 has no such byte.
constexpr char unwritten = '\xff';
constexpr std::size_t longest_character = 4;

// A driver may stop short of a character that does not fit, and may count characters for bytes. The zero that
// it puts after the text tells, but text can hold zeros too.
std::size_t text_piece_size(const std::string& piece, std::optional<std::size_t> told) {
  const std::size_t last_written = piece.find_last_not_of(unwritten);
  if (!told && last_written + longest_character >= piece.size()) return last_written;
  return told.value_or(0) + std::strlen(&piece[told.value_or(0)]);
}

class OdbcEnvironment {
 public:
  OdbcEnvironment() {
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &handle_)))
      throw OdbcError("IM004", 0, "unixODBC cannot start");
    SQLSetEnvAttr(handle_, SQL_ATTR_ODBC_VERSION, odbc_attribute(SQL_OV_ODBC3), 0);
  }
  OdbcEnvironment(const OdbcEnvironment&) = delete;
  OdbcEnvironment& operator=(const OdbcEnvironment&) = delete;
  ~OdbcEnvironment() { SQLFreeHandle(SQL_HANDLE_ENV, handle_); }

  SQLHENV handle() const { return handle_; }

 private:
  SQLHENV handle_ = nullptr;
};

}  // namespace

struct OdbcLink {
  OdbcLink() = default;
  OdbcLink(const OdbcLink&) = delete;
  OdbcLink& operator=(const OdbcLink&) = delete;
  ~OdbcLink() {
    // Oracle commits at an orderly logoff.
    SQLEndTran(SQL_HANDLE_DBC, connection, SQL_ROLLBACK);
    SQLDisconnect(connection);
    SQLFreeHandle(SQL_HANDLE_DBC, connection);
  }

  void check(SQLRETURN status) const {
    if (!SQL_SUCCEEDED(status)) throw diagnose(SQL_HANDLE_DBC, connection);
  }

  void start(SQLHSTMT statement) {
    const std::scoped_lock lock(mutex);
    if (interrupted) throw OdbcError("HY008", 0, "interrupted");
    latest = statement;
  }

  OdbcEnvironment environment;
  SQLHDBC connection = nullptr;
  std::chrono::seconds statement_timeout{};
  std::mutex mutex;  // For the two below.
  SQLHSTMT latest = nullptr;
  bool interrupted = false;
};

struct OdbcRowArray {
  struct Column {
    std::size_t room = 0;  // For each row, with the zero that ends its text.
    ByteBuffer texts;
    std::vector<SQLLEN> lengths;
  };

  std::vector<Column> columns;
  std::vector<SQLUSMALLINT> statuses;
  SQLULEN fetched = 0;
  std::size_t row = 0;
  bool is_bound = false;
};

void OdbcStatement::Freer::operator()(void* statement) const {
  {
    const std::scoped_lock lock(link->mutex);
    if (link->latest == statement) link->latest = nullptr;
  }
  SQLFreeHandle(SQL_HANDLE_STMT, statement);
}

OdbcStatement::OdbcStatement(const std::shared_ptr<OdbcLink>& link, std::string text, bool prepared)
    : handle_(nullptr, Freer{link}), text_(std::move(text)), prepared_(prepared) {
  SQLHSTMT statement = nullptr;
  link->check(SQLAllocHandle(SQL_HANDLE_STMT, link->connection, &statement));
  handle_.reset(statement);
  // Braces in stored code are not ODBC's escapes.
  SQLSetStmtAttr(statement, SQL_ATTR_NOSCAN, odbc_attribute(SQL_NOSCAN_ON), 0);
  if (const auto seconds = static_cast<std::uintptr_t>(link->statement_timeout.count()); seconds != 0) {
    SQLSetStmtAttr(statement, SQL_ATTR_QUERY_TIMEOUT, odbc_attribute(seconds), 0);
  }
  if (prepared) check(SQLPrepareW(statement, wide_text(text_).data(), SQL_NTS));
}

short OdbcStatement::check(short status) const {
  if (!SQL_SUCCEEDED(status) && status != SQL_NO_DATA && status != SQL_NEED_DATA)
    throw diagnose(SQL_HANDLE_STMT, handle_.get());
  return status;
}

void OdbcStatement::bind(std::span<OdbcParameter> parameters) {
  const std::size_t rows = parameters.empty() ? 1 : parameters.front().rows();
  if (rows != array_size_)
    check(SQLSetStmtAttr(handle_.get(), SQL_ATTR_PARAMSET_SIZE, odbc_attribute(rows), 0));
  array_size_ = rows;
  std::size_t number = 0;
  for (OdbcParameter& parameter : parameters) {
    if (parameter.rows() != rows) throw std::logic_error("ODBC parameters differ in their number of rows");
    check(parameter.bind(handle_.get(), ++number));
  }
}

short OdbcStatement::send_streams() {
  SQLPOINTER wanted = nullptr;
  SQLRETURN status = SQL_NEED_DATA;
  while ((status = check(SQLParamData(handle_.get(), &wanted))) == SQL_NEED_DATA) {
    const auto& parameter = *static_cast<const OdbcParameter*>(wanted);
    bool sent = false;
    const auto send = [&](std::string_view piece) {
      handle_.get_deleter().link->start(handle_.get());
      piece = parameter.encoded(piece, piece_);
      check(SQLPutData(handle_.get(), const_cast<char*>(piece.data()), static_cast<SQLLEN>(piece.size())));
      sent = true;
    };
    try {
      parameter.stream_([&](std::string_view piece) {
        if (!piece.empty()) send(piece);
      });
      if (!sent) send("");
    } catch (...) {
      SQLCancel(handle_.get());
      throw;
    }
  }
  return status;
}

// Drivers give one total for an array, or one count for each of its rows.
std::uint64_t OdbcStatement::count_changed_rows() {
  std::uint64_t total = 0;
  do {
    SQLLEN count = 0;
    check(SQLRowCount(handle_.get(), &count));
    total += static_cast<std::uint64_t>(std::max<SQLLEN>(count, 0));
  } while (array_size_ > 1 && check(SQLMoreResults(handle_.get())) != SQL_NO_DATA);
  return total;
}

std::uint64_t OdbcStatement::execute(std::span<OdbcParameter> parameters) {
  handle_.get_deleter().link->start(handle_.get());
  if (std::exchange(has_cursor_, false)) SQLFreeStmt(handle_.get(), SQL_CLOSE);
  bind(parameters);
  SQLRETURN status = check(prepared_ ? SQLExecute(handle_.get())
                                     : SQLExecDirectW(handle_.get(), wide_text(text_).data(), SQL_NTS));
  if (status == SQL_NEED_DATA) status = send_streams();
  // An array in which only some rows failed ends with a mere warning.
  if (status == SQL_SUCCESS_WITH_INFO && array_size_ > 1) {
    if (const OdbcError error = diagnose(SQL_HANDLE_STMT, handle_.get()); error.native_code() != 0)
      throw OdbcError(error);
  }
  if (!std::exchange(described_, true)) {
    SQLSMALLINT columns = 0;
    if (status != SQL_NO_DATA) check(SQLNumResultCols(handle_.get(), &columns));
    column_count_ = static_cast<std::size_t>(columns);
  }
  has_cursor_ = column_count_ > 0;
  return has_cursor_ || (status == SQL_NO_DATA && array_size_ == 1) ? 0 : count_changed_rows();
}

std::uint64_t OdbcStatement::execute_with_text(const std::vector<std::string>& parameters) {
  std::vector<OdbcParameter> bound(parameters.size());
  for (std::size_t index = 0; index < bound.size(); ++index) bound[index].add(parameters[index]);
  return execute(bound);
}

void OdbcStatement::fetch_in_arrays(std::span<const std::size_t> widths) {
  std::size_t row_bytes = 1;
  for (const std::size_t width : widths) row_bytes += width + 1;
  const std::size_t rows = std::clamp<std::size_t>(most_array_bytes / row_bytes, 1, most_array_rows);
  array_ = std::make_shared<OdbcRowArray>();
  array_->statuses.resize(rows);
  for (const std::size_t width : widths) {
    OdbcRowArray::Column& column = array_->columns.emplace_back();
    column.room = width + 1;
    column.texts.resize(rows * column.room);
    column.lengths.resize(rows);
  }
  check(SQLSetStmtAttr(handle_.get(), SQL_ATTR_ROW_ARRAY_SIZE, odbc_attribute(rows), 0));
  check(SQLSetStmtAttr(handle_.get(), SQL_ATTR_ROW_STATUS_PTR, array_->statuses.data(), 0));
  check(SQLSetStmtAttr(handle_.get(), SQL_ATTR_ROWS_FETCHED_PTR, &array_->fetched, 0));
}

bool OdbcStatement::fetch_array() {
  OdbcRowArray& array = *array_;
  if (++array.row < array.fetched) return true;
  handle_.get_deleter().link->start(handle_.get());
  if (!std::exchange(array.is_bound, true)) {
    SQLUSMALLINT number = 0;
    for (OdbcRowArray::Column& column : array.columns) {
      check(SQLBindCol(handle_.get(), ++number, SQL_C_CHAR, column.texts.data(),
                       static_cast<SQLLEN>(column.room), column.lengths.data()));
    }
  }
  array.row = array.fetched = 0;
  const SQLRETURN status = check(SQLFetch(handle_.get()));
  if (status == SQL_NO_DATA) return false;
  // An array in which only some rows failed ends with a mere warning.
  if (array.fetched == 0 || std::ranges::count(array.statuses, SQL_ROW_ERROR) > 0)
    throw diagnose(SQL_HANDLE_STMT, handle_.get());
  if (status == SQL_SUCCESS_WITH_INFO) {
    if (const OdbcError error = diagnose(SQL_HANDLE_STMT, handle_.get()); error.native_code() != 0)
      throw OdbcError(error);
  }
  return true;
}

// A driver that cuts a value short may give no length for it, which is negative.
std::optional<std::string_view> OdbcStatement::array_text(std::size_t column) const {
  const OdbcRowArray::Column& bound = array_->columns[column];
  const SQLLEN length = bound.lengths[array_->row];
  if (length == SQL_NULL_DATA) return std::string_view();
  if (length < 0 || static_cast<std::size_t>(length) >= bound.room) return std::nullopt;
  return bound.texts.text().substr(array_->row * bound.room, static_cast<std::size_t>(length));
}

bool OdbcStatement::fetch() {
  if (array_) return has_cursor_ && fetch_array();
  handle_.get_deleter().link->start(handle_.get());
  return has_cursor_ && check(SQLFetch(handle_.get())) != SQL_NO_DATA;
}

bool OdbcStatement::read(std::size_t column, bool binary, const OdbcPieceSink& take_piece) {
  piece_.resize(odbc_piece_bytes + 1);
  const std::size_t room = odbc_piece_bytes + (binary ? 0 : 1);  // Text ends with a zero.
  for (;;) {
    SQLLEN left = 0;
    std::fill_n(piece_.rbegin(), longest_character, unwritten);
    const SQLRETURN status = check(SQLGetData(handle_.get(), static_cast<SQLUSMALLINT>(column + 1),
                                              binary ? SQL_C_BINARY : SQL_C_CHAR, piece_.data(),
                                              static_cast<SQLLEN>(room), &left));
    if (status == SQL_NO_DATA) return true;
    if (left == SQL_NULL_DATA) return false;
    const bool fits = left != SQL_NO_TOTAL && static_cast<std::size_t>(left) <= odbc_piece_bytes;
    const auto told = fits ? std::optional(static_cast<std::size_t>(left)) : std::nullopt;
    take_piece({piece_.data(), binary ? told.value_or(odbc_piece_bytes) : text_piece_size(piece_, told)});
    if (fits && (binary || status == SQL_SUCCESS)) return true;
  }
}

std::optional<std::string> OdbcStatement::text(std::size_t column) {
  std::string value;
  if (!read(column, false, [&](std::string_view piece) { value.append(piece); })) return std::nullopt;
  return value;
}

OdbcRows OdbcStatement::rows() {
  OdbcRows all;
  while (fetch()) {
    auto& row = all.emplace_back();
    for (std::size_t column = 0; column < column_count_; ++column) row.push_back(text(column));
  }
  return all;
}

OdbcConnection::OdbcConnection(const std::string& connection_string, std::chrono::seconds statement_timeout)
    : link_(std::make_shared<OdbcLink>()) {
  link_->statement_timeout = statement_timeout;
  if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, link_->environment.handle(), &link_->connection))) {
    throw diagnose(SQL_HANDLE_ENV, link_->environment.handle());
  }
  SQLSetConnectAttr(link_->connection, SQL_ATTR_LOGIN_TIMEOUT, odbc_attribute(login_timeout_seconds), 0);
  link_->check(!needs_wide_login(connection_string)
                   ? SQLDriverConnect(link_->connection, nullptr, odbc_text(connection_string), SQL_NTS,
                                      nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT)
                   : SQLDriverConnectW(link_->connection, nullptr, wide_text(connection_string).data(),
                                       SQL_NTS, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT));
  link_->check(
      SQLSetConnectAttr(link_->connection, SQL_ATTR_AUTOCOMMIT, odbc_attribute(SQL_AUTOCOMMIT_OFF), 0));
}

OdbcStatement OdbcConnection::prepare(std::string text) { return {link_, std::move(text), true}; }

OdbcStatement OdbcConnection::direct(std::string text) { return {link_, std::move(text), false}; }

std::uint64_t OdbcConnection::execute(std::string text, const std::vector<std::string>& parameters) {
  return direct(std::move(text)).execute_with_text(parameters);
}

OdbcRows OdbcConnection::query(std::string text, const std::vector<std::string>& parameters) {
  OdbcStatement statement = direct(std::move(text));
  statement.execute_with_text(parameters);
  return statement.rows();
}

void OdbcConnection::commit() {
  link_->start(nullptr);
  link_->check(SQLEndTran(SQL_HANDLE_DBC, link_->connection, SQL_COMMIT));
}

void OdbcConnection::rollback() { link_->check(SQLEndTran(SQL_HANDLE_DBC, link_->connection, SQL_ROLLBACK)); }

void OdbcConnection::interrupt() {
  const std::scoped_lock lock(link_->mutex);
  link_->interrupted = true;
  if (link_->latest != nullptr) SQLCancel(link_->latest);
}

std::vector<std::string> installed_odbc_drivers() {
  const OdbcEnvironment environment;
  std::vector<std::string> names;
  std::array<SQLCHAR, 256> name{};
  SQLSMALLINT length = 0;
  while (SQL_SUCCEEDED(SQLDrivers(environment.handle(), names.empty() ? SQL_FETCH_FIRST : SQL_FETCH_NEXT,
                                  name.data(), name.size(), &length, nullptr, 0, &length))) {
    names.emplace_back(reinterpret_cast<const char*>(name.data()));
  }
  return names;
}

}  // namespace redomirror
