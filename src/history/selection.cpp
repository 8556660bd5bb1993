#include "history/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "apply/mirror_table.h"
#include "base/typed_text.h"
#include "config/times.h"
#include "history/span.h"
#include "oracle/dictionary/sql_tokens.h"

namespace redomirror::history {
namespace {

using dictionary::ascii_upper;

constexpr std::size_t most_followed_rows = 200'000;

std::string_view without_quotes(std::string_view text, char quote) {
  const bool is_quoted = text.size() >= 2 && text.front() == quote && text.back() == quote;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// CHAR is padded.
std::string_view unpadded(std::string_view text) { return text.substr(0, text.find_last_not_of(' ') + 1); }

KeyPart read_key_part(std::string_view text) {
  const std::size_t equals = text.starts_with('\'') ? std::string_view::npos : text.find('=');
  KeyPart part;
  if (equals != std::string_view::npos)
    part.column = without_quotes(without_blanks(text.substr(0, equals)), '"');
  part.value = without_quotes(without_blanks(text.substr(equals + 1)), '\'');
  if (part.value.empty())
    throw UsageError("key", "a value is empty", "write COLUMN=VALUE, or the value alone");
  return part;
}

std::string plain_number(std::string text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.erase(0, 1);
  if (text.find('.') != std::string::npos) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  text.erase(0, text.find_first_not_of('0'));
  if (text.empty()) return "0";
  return (is_negative ? "-" : "") + (text.starts_with('.') ? '0' + text : text);
}

// Otherwise a search would find nothing, which reads as if nobody had touched the row.
bool can_hold(const ColumnDef& column, const std::string& value) {
  if (column.stored_as_lob || !column.mask.empty()) return false;
  return column.type != ColumnType::number ||
         plain_number(value).find_first_not_of("-.0123456789") == std::string::npos;
}

// A day alone stands for all of it.
std::string with_clock(const std::string& time, const char* clock) {
  const std::string word = ascii_upper(without_blanks(time));
  try {
    if (word != "TODAY" && word != "YESTERDAY") config::parse_date(time);
    return time + clock;
  } catch (const UsageError&) {
    return time;
  }
}

std::string plain_time(std::string text) {
  constexpr std::size_t date_size = 10;
  constexpr std::size_t seconds_end = 19;
  constexpr std::size_t fraction_digits = 9;
  if (text.size() > date_size) text[date_size] = 'T';
  if (text.size() < seconds_end) text += std::string_view("0000-00-00T00:00:00").substr(text.size());
  if (text.size() == seconds_end || text[seconds_end] != '.') return text;
  const std::size_t end = std::min(text.size(), text.find_first_not_of("0123456789", seconds_end + 1));
  std::string fraction = text.substr(seconds_end + 1, end - seconds_end - 1);
  fraction.resize(fraction_digits, '0');
  return text.substr(0, seconds_end) + (fraction == "000000000" ? "" : '.' + fraction) + text.substr(end);
}

// What people type, in the form of docs/types.md.
std::string as_printed(ValueKind kind, std::string text) {
  switch (kind) {
    case ValueKind::number: return plain_number(std::move(text));
    case ValueKind::date_time:
    case ValueKind::zoned:
    case ValueKind::local_zoned: return plain_time(std::move(text));
    case ValueKind::binary:
    case ValueKind::boolean:
      std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
      return text;
    default: return std::string(unpadded(text));
  }
}

}  // namespace

Xid read_xid(std::string_view text) {
  text = without_blanks(text);
  if (const std::optional<Xid> xid = parse_xid(text)) return *xid;
  if (text.size() == 16 && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos) {
    const std::vector<std::uint8_t> bytes = from_hex(text);
    return {load_little<std::uint16_t>(bytes.data()), load_little<std::uint16_t>(&bytes[2]),
            load_little<std::uint32_t>(&bytes[4])};
  }
  throw UsageError("", fmt::format("'{}' is no transaction id", text),
                   "write it as `redomirror history` does, like 10.12.572");
}

std::vector<std::uint16_t> key_of(const TableDef& table) {
  static const auto values = std::make_shared<const ValueContext>();
  return MirrorTable(table.shared_from_this(), values, {}).key;
}

Selection::Selection(const api::RowSearchRequest& request)
    : tables(request.tables),
      from_scn(request.from_scn.value_or(0)),
      to_scn(request.to_scn.value_or(no_scn)) {
  for (const dictionary::Pattern& pattern : tables.includes()) {
    if (pattern.names_column || pattern.kind != dictionary::ObjectKind::table)
      throw UsageError("pattern " + pattern.text, "a search takes whole tables", "write OWNER.TABLE");
  }
  for (const std::string& part : request.key) key.push_back(read_key_part(part));
  for (const std::string& xid : request.xids) xids.insert(read_xid(xid));
  for (const std::string& user : request.users)
    users.push_back(ascii_upper(without_quotes(without_blanks(user), '"')));
  if (!request.operations.empty()) {
    row_operations = {};
    takes_ddl = false;
  }
  const std::vector<std::string_view> words{"INSERT", "UPDATE", "DELETE", "DDL"};
  for (const std::string& operation : request.operations) {
    const auto at = static_cast<std::size_t>(
        std::ranges::find(words, ascii_upper(without_blanks(operation))) - words.begin());
    if (at == words.size()) {
      throw UsageError("", fmt::format("there is no operation '{}'", operation),
                       "write insert, update, delete or ddl");
    }
    (at < row_operations.size() ? row_operations[at] : takes_ddl) = true;
  }
  const auto read_time = [&](const std::string& text, WallTime& time) {
    if (text.empty()) return;
    const config::ReadTime read = config::parse_time(text, real_clock().wall());
    time = read.time;
    if (!read.reading.empty()) time_readings.push_back(read.reading);
  };
  read_time(with_clock(request.from_time, " 00:00"), from_time);
  read_time(with_clock(request.to_time, " 23:59:59"), to_time);
  if (from_time > to_time || from_scn > to_scn)
    throw UsageError("", "the period ends before it begins", "swap its ends");
}

bool Selection::is_only_a_period() const {
  return !names_tables() && key.empty() && xids.empty() && users.empty() && takes_ddl &&
         std::ranges::count(row_operations, false) == 0;
}

bool Selection::is_everything() const {
  return is_only_a_period() && from_scn == 0 && to_scn == no_scn && from_time == WallTime::min() &&
         to_time == WallTime::max();
}

bool Selection::takes_user(std::string_view user) const {
  return users.empty() || std::ranges::count(users, user.empty() ? "UNKNOWN" : ascii_upper(user)) > 0;
}

bool Selection::overlaps(Scn first_scn, Scn last_scn, WallTime first_time, WallTime last_time) const {
  return from_scn <= last_scn && first_scn <= to_scn && from_time <= last_time && first_time <= to_time;
}

std::optional<std::vector<std::uint16_t>> Selection::key_columns(const TableDef& table) const {
  std::vector<std::uint16_t> columns;
  const std::vector<std::uint16_t> own_key = key_of(table);
  std::size_t bare_values = 0;
  for (const KeyPart& part : key) {
    auto found = std::ranges::find(table.columns, part.column, &ColumnDef::name);
    if (found == table.columns.end())
      found = std::ranges::find(table.columns, ascii_upper(part.column), &ColumnDef::name);
    if (part.column.empty() && bare_values < own_key.size())
      found = table.columns.begin() + own_key[bare_values++];
    if (found != table.columns.end() && can_hold(*found, part.value)) {
      columns.push_back(static_cast<std::uint16_t>(found - table.columns.begin()));
    } else if (ascii_upper(part.column) == "ROWID") {
      columns.push_back(rowid_column);
    } else {
      return std::nullopt;
    }
  }
  return columns;
}

Matcher::Matcher(const Selection& selection, std::vector<TextRule> text_rules)
    : selection_(selection), values_(std::make_shared<ValueContext>(DatabaseInfo(), std::move(text_rules))) {}

void Matcher::start(const DatabaseInfo& database) {
  values_ = std::make_shared<ValueContext>(database, values_->text_rules);
  plans_.clear();
}

bool Matcher::begin(const TransactionInfo& transaction) {
  const Scn scn = transaction.position.scn;
  const bool is_in_period = selection_.overlaps(scn, scn, transaction.commit_time, transaction.commit_time);
  takes_transaction_ = is_in_period && selection_.takes_user(transaction.user()) &&
                       (selection_.xids.empty() || selection_.xids.contains(transaction.xid));
  return takes_transaction_ || (is_in_period && !selection_.key.empty());
}

bool Matcher::takes(const SchemaChange& change) {
  if (change.before) plans_.erase(change.before.get());
  if (!takes_transaction_ || !selection_.takes_ddl) return false;
  // Those that remove rows belong to a row's life.
  if (!selection_.key.empty()) return removes_rows(change) && plan_of(*change.before).is_wanted;
  const auto is_named = [&](const TablePtr& table) {
    return table && selection_.tables.takes_table(table->owner, table->name);
  };
  const auto is_taken = [&](const auto& object) {
    return selection_.tables.takes_table(object.first, object.second);
  };
  return is_named(change.before) || is_named(change.after) ||
         std::ranges::any_of(objects_named_in(change), is_taken);
}

bool Matcher::takes(const TableFault& fault) const {
  return takes_transaction_ && selection_.tables.takes_table(fault.table->owner, fault.table->name);
}

bool Matcher::takes(const RowChange& row) {
  const Plan& plan = plan_of(*row.table);
  if (!plan.is_wanted) return false;
  if (!plan.key.empty()) {
    const std::pair place(row.table->object, row.rowid);
    const bool is_followed = row.operation != RowOperation::insert && followed_.contains(place);
    if (!is_followed && !has_key(plan, row, row.before) && !has_key(plan, row, row.after)) return false;
    if (row.operation == RowOperation::erase) {
      followed_.erase(place);
    } else if (row.rowid.known() && followed_.size() < most_followed_rows) {
      followed_.insert(place);
    }
  }
  return takes_transaction_ && selection_.row_operations[static_cast<std::size_t>(row.operation)];
}

const Matcher::Plan& Matcher::plan_of(const TableDef& table) {
  const auto [entry, is_new] = plans_.try_emplace(&table);
  Plan& plan = entry->second;
  if (!is_new) return plan;
  plan.held = table.shared_from_this();
  if (!selection_.tables.takes_table(table.owner, table.name)) return plan;
  const auto columns = selection_.key.empty() ? std::vector<std::uint16_t>() : selection_.key_columns(table);
  plan.is_wanted = columns.has_value();
  for (std::size_t at = 0; columns && at < columns->size(); ++at) {
    WantedValue& wanted = plan.key.emplace_back(WantedValue{(*columns)[at], {}, selection_.key[at].value});
    if (wanted.column == Selection::rowid_column) continue;
    wanted.decoder.emplace(values_, table, table.columns[wanted.column]);
    wanted.text = as_printed(wanted.decoder->kind(), wanted.text);
  }
  return plan;
}

bool Matcher::has_key(const Plan& plan, const RowChange& row, RowImage image) {
  return std::ranges::all_of(plan.key, [&](const WantedValue& wanted) {
    if (!wanted.decoder) return parse_rowid(wanted.text) == row.rowid;
    const ColumnValue* value = find_column(image, wanted.column);
    try {
      return value != nullptr && !value->is_null() &&
             unpadded(wanted.decoder->text(value->bytes(), scratch_)) == wanted.text;
    } catch (const ValueError&) {
      return false;  // What has no text equals none.
    }
  });
}

void SelectingSink::start(const DatabaseInfo& database, std::span<const TablePtr> tables,
                          CommitPosition as_of) {
  matcher_.start(database);
  next_.start(database, tables, as_of);
}

bool SelectingSink::begin(const TransactionInfo& transaction) {
  if (!matcher_.begin(transaction)) return false;
  transaction_ = transaction;
  return true;
}

ChangeSink& SelectingSink::begun() {
  if (!std::exchange(has_begun_, true)) next_.begin(transaction_);
  return next_;
}

void SelectingSink::change_schema(const SchemaChange& change) {
  if (matcher_.takes(change)) begun().change_schema(change);
}

void SelectingSink::change_rows(std::span<const RowChange> rows) {
  for (const RowChange& row : rows) {
    if (matcher_.takes(row)) begun().change_rows({&row, 1});
  }
}

void SelectingSink::table_fault(const TableFault& fault) {
  if (matcher_.takes(fault)) begun().table_fault(fault);
}

void SelectingSink::commit() {
  if (std::exchange(has_begun_, false)) next_.commit();
}

void SelectingSink::abort() {
  if (std::exchange(has_begun_, false)) next_.abort();
}

}  // namespace redomirror::history
