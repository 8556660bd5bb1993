#include "targets/sql/own_tables.h"
#include "base/local_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace redomirror {
namespace {

constexpr int own_tables_version = 2;
constexpr std::string_view position_table = "position";
constexpr std::string_view ledger_table = "tables";
constexpr std::string_view columns_table = "columns";
constexpr std::string_view writers_table = "writers";
constexpr std::string_view exceptions_table = "exceptions";
constexpr std::size_t longest_stored_text = 3900;  // Fits Oracle's VARCHAR2.

// Cut between characters.
std::string storable(const std::string& text) {
  if (text.size() <= longest_stored_text) return text;
  std::size_t end = longest_stored_text;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

// Reads the columns of a row in turn.
class StoredRow {
 public:
  StoredRow(const RowStore::TextRow& row, std::string where) : row_(row), where_(std::move(where)) {}

  std::string text() { return row_[next_++].value_or(""); }

  // NULL, in a column that an earlier format lacked, is 0.
  template <class T>
  T number() {
    const std::string digits = row_[next_++].value_or("0");
    T value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size()) {
      throw Error(where_, "'" + digits + "' stands where a number belongs",
                  "restore that row, or load a new baseline");
    }
    return value;
  }

  CommitPosition position() { return {number<Scn>(), number<std::uint32_t>()}; }

 private:
  const RowStore::TextRow& row_;
  std::string where_;
  std::size_t next_ = 0;
};

}  // namespace

std::string OwnTables::column(std::string_view name) const {
  return quote_name(session_.dialect().identifier(name));
}

// New columns go at the end of a list. The table of writers comes last, so it shows that all is there.
void OwnTables::create_missing() {
  if (is_current() && has_columns_for_rules()) return;
  const Dialect& dialect = session_.dialect();
  const Dialect::OwnTypes types = dialect.own_types();
  const auto create = [&](std::string_view table, const Fields& columns, const std::string& key) {
    std::vector<std::string> parts{column("MIRROR") + " " + types.name + " NOT NULL"};
    for (const auto& [name, type] : columns) parts.push_back(column(name) + " " + type);
    if (const std::size_t present = session_.own_columns(table); present > 0) {
      for (std::size_t at = present; at < parts.size(); ++at)
        session_.define(fmt::format("ALTER TABLE {} ADD {}", dialect.own_table(table), parts[at]));
      return;
    }
    if (!key.empty()) parts.push_back("PRIMARY KEY (" + key + ")");
    session_.create_schema(nullptr);
    session_.define(fmt::format("CREATE TABLE {} ({})", dialect.own_table(table), join_sql(parts)));
  };
  const std::string object_key = column("MIRROR") + ", " + column("SOURCE_OBJECT");
  create(position_table,
         {{"FORMAT_VERSION", types.integer},
          {"SCN", types.integer},
          {"COMMIT_ORDER", types.integer},
          {"COMMIT_TIME_US", types.integer},
          {"DATABASE_NAME", types.text},
          {"CONTAINER_NAME", types.text},
          {"DBID", types.integer},
          {"RESETLOGS_ID", types.integer},
          {"LAST_DDL_SCN", types.integer},
          {"PROMOTED", types.integer},
          {"ORIGIN", types.integer},
          {"START_SCN", types.integer},
          {"VOUCHED", types.integer},
          {"COMMITS", types.integer}},
         column("MIRROR"));
  create(ledger_table,
         {{"SOURCE_OBJECT", types.integer + " NOT NULL"},
          {"TABLE_NAME", types.text},
          {"OUT_OF_STEP", types.text},
          {"LOADED_SCN", types.integer},
          {"LOADED_ORDER", types.integer},
          {"SOURCE_OWNER", types.name},
          {"TABLE_STATE", types.name},
          {"REASON", types.text},
          {"REVISION", types.integer},
          {"TARGET_NAME", types.text},
          {"TARGET_OWNER", types.text},
          {"TARGET_TABLE", types.text},
          {"WANTED_TABLE", types.text},
          {"TABLE_IDENTITY", types.name},
          {"COLUMN_SET", types.text},
          {"DIGEST", types.name},
          {"SNAPSHOT_NAME", types.text},
          {"LOADED_ROWIDS", types.text},
          {"TABLE_SHARE", types.text},
          {"FORMER_NAMES", types.text}},
         object_key);
  create(columns_table,
         {{"SOURCE_OBJECT", types.integer + " NOT NULL"},
          {"COLUMN_NAME", types.name + " NOT NULL"},
          {"TARGET_COLUMN", types.text}},
         object_key + ", " + column("COLUMN_NAME"));
  create(exceptions_table,
         {{"RECORDED_AT", types.name},
          {"SCN", types.integer},
          {"XID", types.name},
          {"TABLE_NAME", types.text},
          {"PROBLEM", types.text},
          {"RESOLUTION", types.name},
          {"ROW_KEY", types.text},
          {"SOURCE_VALUES", types.text},
          {"TARGET_VALUES", types.text}},
         "");
  create(writers_table, {{"WRITER", types.name}}, column("MIRROR"));
}

bool OwnTables::is_current() { return session_.has_own_table(writers_table); }

bool OwnTables::has_columns_for_rules() {
  constexpr std::size_t ledger_columns = 21;
  return session_.own_columns(ledger_table) >= ledger_columns;
}

TargetState OwnTables::load() {
  TargetState state;
  state.applied = read_position(session_.dialect().row_lock(), &state.is_format_1);
  state.tables = read_ledger();
  if (state.applied || std::ranges::all_of(state.tables, &LedgerEntry::is_early)) return state;
  // Whoever removed the position meant to start afresh. It is looked at again, as a first commit may just
  // have stored one.
  for (const std::string_view table : {ledger_table, columns_table}) {
    std::vector<std::string> parameters;
    const std::string ours = equations({{"MIRROR", position_name_}}, "", parameters);
    session_.query(
        fmt::format("DELETE FROM {} WHERE {} AND NOT EXISTS (SELECT 1 FROM {} WHERE {})",
                    session_.dialect().own_table(table), ours, session_.dialect().own_table(position_table),
                    equations({{"MIRROR", position_name_}}, "", parameters)),
        parameters);
  }
  return {};
}

std::optional<AppliedPosition> OwnTables::read_position(const std::string& lock_clause, bool* is_format_1) {
  const auto rows = select(
      position_table,
      {"FORMAT_VERSION", "SCN", "COMMIT_ORDER", "COMMIT_TIME_US", "DATABASE_NAME", "CONTAINER_NAME", "DBID",
       "RESETLOGS_ID", "LAST_DDL_SCN", "PROMOTED", "ORIGIN", "START_SCN", "VOUCHED", "COMMITS"},
      lock_clause);
  if (rows.empty()) return std::nullopt;
  StoredRow row(rows.front(), session_.description() + ", " + session_.dialect().own_table(position_table));
  const int version = row.number<int>();
  if (version > own_tables_version) {
    throw Error(session_.description(),
                fmt::format("a later release wrote its position, in format {}", version),
                "upgrade redomirror");
  }
  if (is_format_1 != nullptr) *is_format_1 = version == 1;
  return AppliedPosition{row.position(),
                         WallTime(Duration(row.number<std::int64_t>())),
                         row.text(),
                         row.text(),
                         row.number<std::uint32_t>(),
                         row.number<std::uint32_t>(),
                         row.number<Scn>(),
                         row.number<int>() != 0,
                         static_cast<Origin>(row.number<std::uint8_t>()),
                         row.number<Scn>(),
                         row.number<int>() != 0 || version == 1,
                         row.number<std::uint64_t>()};
}

std::vector<LedgerEntry> OwnTables::read_ledger() {
  const std::string where = session_.description() + ", " + session_.dialect().own_table(ledger_table);
  std::map<std::uint32_t, std::map<std::string, std::string>> columns;
  for (const auto& stored : select(columns_table, {"SOURCE_OBJECT", "COLUMN_NAME", "TARGET_COLUMN"}))
    columns[StoredRow(stored, where).number<std::uint32_t>()][stored[1].value_or("")] =
        stored[2].value_or("");
  std::vector<LedgerEntry> entries;
  for (const auto& stored :
       select(ledger_table,
              {"SOURCE_OBJECT", "TABLE_NAME", "OUT_OF_STEP", "LOADED_SCN", "LOADED_ORDER", "TABLE_STATE",
               "SOURCE_OWNER", "REASON", "REVISION", "TARGET_NAME", "TARGET_OWNER", "TARGET_TABLE",
               "WANTED_TABLE", "TABLE_IDENTITY", "COLUMN_SET", "DIGEST", "SNAPSHOT_NAME", "LOADED_ROWIDS"})) {
    StoredRow row(stored, where);
    const auto object = row.number<std::uint32_t>();
    const std::string name = row.text();
    const std::string out_of_step = row.text();
    LedgerEntry& entry = entries.emplace_back(entry_of_format_1(object, name, out_of_step, row.position()));
    const std::string state = row.text();
    if (state.empty()) continue;
    entry.state = ledger_state_named(state).value_or(LedgerEntry::State::lacking);
    entry.owner = row.text();
    entry.name = name.substr(std::min(name.size(), entry.owner.size() + 1));
    entry.reason = row.text();
    entry.revision = row.number<std::uint64_t>();
    for (std::string* text : {&entry.spelled, &entry.target.owner, &entry.target.name, &entry.wanted_table,
                              &entry.identity, &entry.column_set, &entry.digest, &entry.snapshot})
      *text = row.text();
    entry.loaded = RowidSet::parse(row.text());
    entry.columns = std::move(columns[object]);
  }
  // Whoever only looks at a target does not add them.
  if (entries.empty() || !has_columns_for_rules()) return entries;
  std::map<std::uint32_t, LedgerEntry*> by_object;
  for (LedgerEntry& entry : entries) by_object[entry.object] = &entry;
  for (const auto& stored : select(ledger_table, {"SOURCE_OBJECT", "TABLE_SHARE", "FORMER_NAMES"})) {
    StoredRow row(stored, where);
    LedgerEntry* entry = by_object[row.number<std::uint32_t>()];
    if (entry == nullptr) continue;
    entry->share = row.text();
    entry->former_names = row.text();
  }
  return entries;
}

void OwnTables::save_position(const std::optional<AppliedPosition>& expected, const AppliedPosition& next) {
  const Fields fields{{"FORMAT_VERSION", std::to_string(own_tables_version)},
                      {"SCN", std::to_string(next.position.scn)},
                      {"COMMIT_ORDER", std::to_string(next.position.order)},
                      {"COMMIT_TIME_US", std::to_string(next.commit_time.time_since_epoch().count())},
                      {"DATABASE_NAME", next.database_name},
                      {"CONTAINER_NAME", next.container_name},
                      {"DBID", std::to_string(next.dbid)},
                      {"RESETLOGS_ID", std::to_string(next.resetlogs_id)},
                      {"LAST_DDL_SCN", std::to_string(next.last_ddl_scn)},
                      {"PROMOTED", next.promoted ? "1" : "0"},
                      {"ORIGIN", std::to_string(static_cast<int>(next.origin))},
                      {"START_SCN", std::to_string(next.start_scn)},
                      {"VOUCHED", next.vouches_for_tables ? "1" : "0"},
                      {"COMMITS", std::to_string(next.commits)}};
  const auto moved = [&] {
    return Error(
        session_.description(), "its position was moved by someone else",
        "only one process may apply to a target under one position name: stop the other, then start again");
  };
  if (!expected) {
    try {
      return insert(position_table, fields);
    } catch (const DuplicateKey&) {
      throw moved();
    }
  }
  std::vector<std::string> parameters;
  const std::string assignments = equations(fields, ", ", parameters);
  Fields unchanged{{"MIRROR", position_name_},
                   {"SCN", std::to_string(expected->position.scn)},
                   {"COMMIT_ORDER", std::to_string(expected->position.order)},
                   {"PROMOTED", expected->promoted ? "1" : "0"}};
  if (expected->commits != 0) unchanged.push_back({"COMMITS", std::to_string(expected->commits)});
  const std::string update =
      fmt::format("UPDATE {} SET {} WHERE {}", session_.dialect().own_table(position_table), assignments,
                  equations(unchanged, " AND ", parameters));
  if (session_.query(update, parameters).affected_rows == 1) return;
  const std::optional<AppliedPosition> found = read_position("");
  if (found && (found->position > expected->position || found->promoted)) throw moved();
  throw PositionChanged(session_.description());
}

void OwnTables::erase(std::uint32_t object) {
  for (const std::string_view table : {ledger_table, columns_table}) {
    std::vector<std::string> parameters;
    const std::string condition = equations(
        {{"MIRROR", position_name_}, {"SOURCE_OBJECT", std::to_string(object)}}, " AND ", parameters);
    session_.query(fmt::format("DELETE FROM {} WHERE {}", session_.dialect().own_table(table), condition),
                   parameters);
  }
}

void OwnTables::save(const LedgerEntry& entry) {
  using State = LedgerEntry::State;
  erase(entry.object);
  const Field object{"SOURCE_OBJECT", std::to_string(entry.object)};
  const bool is_out_of_step = entry.state == State::out_of_step || entry.state == State::lacking;
  insert(ledger_table, {object,
                        {"TABLE_NAME", entry.qualified_name()},
                        {"OUT_OF_STEP", is_out_of_step ? entry.reason : ""},
                        {"LOADED_SCN", std::to_string(entry.loaded_at.scn)},
                        {"LOADED_ORDER", std::to_string(entry.loaded_at.order)},
                        {"SOURCE_OWNER", entry.owner},
                        {"TABLE_STATE", std::string(to_string(entry.state))},
                        {"REASON", entry.reason},
                        {"REVISION", std::to_string(entry.revision)},
                        {"TARGET_NAME", entry.spelled},
                        {"TARGET_OWNER", entry.target.owner},
                        {"TARGET_TABLE", entry.target.name},
                        {"WANTED_TABLE", entry.wanted_table},
                        {"TABLE_IDENTITY", entry.identity},
                        {"COLUMN_SET", entry.column_set},
                        {"DIGEST", entry.digest},
                        {"SNAPSHOT_NAME", entry.snapshot},
                        {"LOADED_ROWIDS", entry.loaded.text()},
                        {"TABLE_SHARE", entry.share},
                        {"FORMER_NAMES", entry.former_names}});
  for (const auto& [name, on_target] : entry.columns)
    insert(columns_table, {object, {"COLUMN_NAME", name}, {"TARGET_COLUMN", on_target}});
}

std::vector<LedgerEntry> OwnTables::read_early_tables() {
  select(ledger_table, {"SOURCE_OBJECT"}, session_.dialect().row_lock());
  std::vector<LedgerEntry> entries = read_ledger();
  std::erase_if(entries, [](const LedgerEntry& entry) { return !entry.is_early(); });
  return entries;
}

void OwnTables::save_early_rows(const LedgerEntry& expected, const RowidSet& loaded) {
  if (loaded.text().size() > longest_stored_text)
    throw Error("table " + expected.qualified_name(), "its parts came too far out of order",
                "none is needed");
  std::vector<std::string> parameters;
  const std::string assignment = equations({{"LOADED_ROWIDS", loaded.text()}}, "", parameters);
  const std::string unchanged = equations({{"MIRROR", position_name_},
                                           {"SOURCE_OBJECT", std::to_string(expected.object)},
                                           {"REASON", expected.reason},
                                           {"TABLE_IDENTITY", expected.identity},
                                           {"SNAPSHOT_NAME", expected.snapshot},
                                           {"LOADED_SCN", std::to_string(expected.loaded_at.scn)},
                                           {"LOADED_ROWIDS", expected.loaded.text()}},
                                          " AND ", parameters);
  const std::string update = fmt::format("UPDATE {} SET {} WHERE {}",
                                         session_.dialect().own_table(ledger_table), assignment, unchanged);
  if (session_.query(update, parameters).affected_rows != 1) throw PositionChanged(session_.description());
}

OwnTables::HoldersByTable OwnTables::other_holders(Holders among) {
  std::set<std::optional<std::string>> positions;
  for (const auto& row :
       select(among == Holders::mirrors ? writers_table : position_table, {"MIRROR"}, "", " <> "))
    positions.insert(row[0]);
  if (positions.empty()) return {};
  if (among == Holders::mirrors) {
    for (const auto& row : select(position_table, {"MIRROR", "PROMOTED"}, "", " <> ")) {
      if (row[1] == "1") positions.erase(row[0]);
    }
  }
  HoldersByTable holders;
  for (const auto& row :
       select(ledger_table, {"MIRROR", "TARGET_NAME", "TABLE_STATE", "TABLE_SHARE"}, "", " <> ")) {
    if (positions.contains(row[0]) && row[2] != to_string(LedgerEntry::State::left_behind))
      holders.emplace(session_.dialect().canonical(row[1].value_or("")),
                      Holder{row[0].value_or(""), row[3].value_or("")});
  }
  return holders;
}

std::string OwnTables::holder_in(const HoldersByTable& holders, const TargetName& table,
                                 const std::string& share) const {
  const Dialect& dialect = session_.dialect();
  const auto [first, end] = holders.equal_range(dialect.canonical(dialect.table_name(table)));
  const auto found = std::find_if(first, end, [&](const auto& held) {
    return share.empty() || held.second.share.empty() || held.second.share == share;
  });
  return found == end ? "" : found->second.position_name;
}

std::string OwnTables::other_holder(const TargetName& table, const std::string& share, Holders among) {
  return holder_in(other_holders(among), table, share);
}

// A mirror's baseline may have emptied and loaded a table since a replay last wrote to it.
void OwnTables::refuse_tables_that_mirrors_took() {
  const HoldersByTable holders = other_holders(Holders::mirrors);
  if (holders.empty()) return;
  for (const LedgerEntry& entry : read_ledger()) {
    if (!entry.is_named() || !entry.takes_all_changes()) continue;
    const std::string other = holder_in(holders, entry.target, entry.share);
    if (other.empty()) continue;
    throw UsageError(session_.description() + ", table " + entry.spelled,
                     fmt::format("it is mirrored under the position name '{}' already", other),
                     "use another target");
  }
}

std::string OwnTables::other_writer() {
  const auto first = [&](std::string_view table, std::string_view name) {
    const auto rows =
        session_.has_own_table(table) ? select(table, {name}, "", " <> ") : std::vector<RowStore::TextRow>();
    return rows.empty() ? std::nullopt : rows.front()[0];
  };
  if (const auto mirror = first(writers_table, "WRITER")) return "mirror " + *mirror;
  return first(position_table, "MIRROR") ? "a mirror, a plan, a replay or a restore" : "";
}

void OwnTables::erase_position() {
  for (const std::string_view table : {position_table, exceptions_table}) {
    std::vector<std::string> parameters;
    const std::string ours = equations({{"MIRROR", position_name_}}, "", parameters);
    session_.query(fmt::format("DELETE FROM {} WHERE {}", session_.dialect().own_table(table), ours),
                   parameters);
  }
}

void OwnTables::refuse_unless_open_to(const Writer& writer) {
  if (writer.kind == Writer::Kind::replay) return refuse_tables_that_mirrors_took();
  const bool is_load = writer.kind == Writer::Kind::load;
  const auto refuse = [&](const std::string& holder, std::string_view table) {
    throw UsageError(
        session_.description(), "it is the target of " + holder,
        fmt::format("{}; if that mirror is permanently gone, delete its row from {}",
                    is_load ? "use another database, or `redomirror reload` for one of the mirror's tables"
                            : "give each mirror its own target, or else its own position_name and tables",
                    session_.dialect().own_table(table)));
  };
  for (const std::string_view relation : {" = ", " <> "}) {
    if (!is_load && relation != " = ") return;
    for (const auto& row : select(writers_table, {"WRITER"}, "", relation)) {
      if (is_load || row[0] != writer.name) refuse("mirror " + row[0].value_or(""), writers_table);
    }
    // Format 1 named no writer, but only a snapshot's position has no commit time.
    for (const auto& row : select(position_table, {"FORMAT_VERSION", "COMMIT_TIME_US"}, "", relation)) {
      if (is_load && row[0] == "1" && row[1] != "0") refuse("a mirror of an earlier release", position_table);
    }
  }
}

void OwnTables::record(const Writer& writer) {
  if (writer.kind == Writer::Kind::mirror && select(writers_table, {"WRITER"}).empty())
    insert(writers_table, {{"WRITER", writer.name}});
}

void OwnTables::record(const ApplyException& exception) {
  insert(exceptions_table, {{"RECORDED_AT", utc_time(real_clock().wall())},
                            {"SCN", std::to_string(exception.position.scn)},
                            {"XID", to_string(exception.xid)},
                            {"TABLE_NAME", exception.table},
                            {"PROBLEM", exception.problem},
                            {"RESOLUTION", exception.action},
                            {"ROW_KEY", exception.row_key},
                            {"SOURCE_VALUES", exception.source_values},
                            {"TARGET_VALUES", exception.target_values}});
}

// The subquery is for Oracle, which counts rows before it sorts them.
std::vector<RecordedException> OwnTables::newest_exceptions(std::size_t count) {
  if (!session_.has_own_table(exceptions_table)) return {};
  const Dialect& dialect = session_.dialect();
  std::vector<std::string> names;
  for (const char* name : {"RECORDED_AT", "SCN", "XID", "TABLE_NAME", "PROBLEM", "RESOLUTION", "ROW_KEY",
                           "SOURCE_VALUES", "TARGET_VALUES"})
    names.push_back(column(name));
  std::vector<std::string> parameters;
  const std::string sorted =
      fmt::format("SELECT * FROM (SELECT {} FROM {} WHERE {} ORDER BY {} DESC) newest WHERE 1 = 1",
                  join_sql(names), dialect.own_table(exceptions_table),
                  equations({{"MIRROR", position_name_}}, "", parameters), column("SCN"));
  std::vector<RecordedException> exceptions;
  for (const auto& stored : session_.query(dialect.first_rows(sorted, count), parameters).rows) {
    StoredRow row(stored, session_.description() + ", " + dialect.own_table(exceptions_table));
    exceptions.push_back({row.text(), row.number<Scn>(), row.text(), row.text(), row.text(), row.text(),
                          row.text(), row.text(), row.text()});
  }
  return exceptions;
}

// Only the exception of a row has a key.
std::map<std::string, Scn> OwnTables::last_conflicts() {
  std::vector<std::string> parameters;
  const std::string table = session_.dialect().own_table(exceptions_table);
  const std::string query =
      fmt::format("SELECT MAX({0}), {1} FROM {2} WHERE {3} AND LENGTH({4}) > 0 GROUP BY {1}", column("SCN"),
                  column("TABLE_NAME"), table, equations({{"MIRROR", position_name_}}, "", parameters),
                  column("ROW_KEY"));
  std::map<std::string, Scn> last;
  for (const auto& stored : session_.query(query, parameters).rows)
    last[stored[1].value_or("")] = StoredRow(stored, session_.description() + ", " + table).number<Scn>();
  return last;
}

std::string OwnTables::equations(const Fields& fields, std::string_view separator,
                                 std::vector<std::string>& parameters) const {
  std::vector<std::string> terms;
  for (const Field& field : fields) {
    parameters.push_back(field.value);
    terms.push_back(column(field.column) + " = " + session_.dialect().text_marker(parameters.size()));
  }
  return join_sql(terms, separator);
}

void OwnTables::insert(std::string_view table, Fields fields) {
  fields.push_back({"MIRROR", position_name_});
  std::vector<std::string> columns;
  std::vector<std::string> markers;
  std::vector<std::string> parameters;
  for (const Field& field : fields) {
    columns.push_back(column(field.column));
    parameters.push_back(storable(field.value));
    markers.push_back(session_.dialect().text_marker(parameters.size()));
  }
  session_.query(fmt::format("INSERT INTO {} ({}) VALUES ({})", session_.dialect().own_table(table),
                             join_sql(columns), join_sql(markers)),
                 parameters);
}

std::vector<RowStore::TextRow> OwnTables::select(std::string_view table,
                                                 const std::vector<std::string_view>& columns,
                                                 const std::string& suffix, std::string_view relation) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string_view name : columns) names.push_back(column(name));
  return session_
      .query(fmt::format("SELECT {} FROM {} WHERE {}{}{}{}", join_sql(names),
                         session_.dialect().own_table(table), column("MIRROR"), relation,
                         session_.dialect().text_marker(1), suffix),
             {position_name_})
      .rows;
}

}  // namespace redomirror
