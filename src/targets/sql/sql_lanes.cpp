#include "targets/sql/sql_lanes.h"

#include <fmt/format.h>

#include <sstream>

#include "targets/sql/table_structure.h"

namespace redomirror {
namespace {

constexpr int lanes_version = 1;
constexpr std::string_view lanes_table = "lanes";
constexpr std::size_t longest_table_list = 3800;  // With one more entry, it fits Oracle's VARCHAR2.

class SqlLane final : public LaneConnection {
 public:
  SqlLane(std::unique_ptr<SqlSession> session, std::string position_name)
      : session_(std::move(session)), record_(*session_, std::move(position_name)) {}

  std::string connect() override { return session_->connect(); }
  void interrupt() override { session_->interrupt(); }
  bool limits_lock_waits() const override { return session_->limits_lock_waits(); }
  void begin() override { session_->begin(); }
  void run(std::span<Batch> batches) override { session_->run(batches); }
  void check_deferred() override { session_->check_deferred(); }
  void rollback() noexcept override { session_->rollback(); }

  void adopt(MirrorTable& twin, const MirrorTable& open) override {
    const SqlTableCache& known = sql_cache(open);
    twin.on_target.has_rowids = open.on_target.has_rowids;
    twin.on_target.enforces_key = open.on_target.enforces_key;
    twin.on_target.unique_columns = open.on_target.unique_columns;
    std::unique_ptr<SqlTableCache> cache = session_->adopt(twin, known.existing);
    cache->all_columns = known.all_columns;
    cache->existing = known.existing;
    twin.on_target.cache = std::move(cache);
  }

  void commit(std::uint64_t ticket, CommitPosition through, const LaneMark& mark) override {
    record_.exchange_ticket(ticket, through, mark);
    session_->commit();
  }

 private:
  std::unique_ptr<SqlSession> session_;
  SqlLanes record_;
};

}  // namespace

std::unique_ptr<LaneConnection> SqlLanes::make_lane() {
  return std::make_unique<SqlLane>(session_.another(), position_name_);
}

void SqlLanes::create_table() {
  if (session_.has_own_table(lanes_table)) return;
  const Dialect::OwnTypes types = session_.dialect().own_types();
  session_.lock_shared_definitions();
  session_.define(fmt::format(
      "CREATE TABLE {3}{0} (MIRROR {1} NOT NULL, LANE {2} NOT NULL, PIECE {2} NOT NULL, FORMAT_VERSION {2}, "
      "LANES "
      "{2}, TICKET {2}, SCN {2}, COMMIT_ORDER {2}, TABLE_LIST {4}, PRIMARY KEY (MIRROR, LANE, PIECE))",
      session_.dialect().own_table(lanes_table), types.name, types.integer,
      session_.dialect().flavor() ? "IF NOT EXISTS " : "", types.text));
}

void SqlLanes::insert(const LaneMark& mark, std::size_t piece, std::uint64_t ticket, CommitPosition through,
                      const std::string& tables) {
  session_.query_own(lanes_table,
                     "INSERT INTO @ (MIRROR, LANE, PIECE, FORMAT_VERSION, LANES, TICKET, SCN, COMMIT_ORDER, "
                     "TABLE_LIST) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {position_name_, std::to_string(mark.lane), std::to_string(piece),
                      std::to_string(lanes_version), std::to_string(mark.lanes), std::to_string(ticket),
                      std::to_string(through.scn), std::to_string(through.order), tables});
}

void SqlLanes::announce(std::size_t lanes, std::uint64_t ticket, CommitPosition through) {
  create_table();
  for (std::size_t lane = 0; lane < lanes; ++lane) insert({lane, lanes}, 0, ticket, through, "");
}

void SqlLanes::forget() {
  session_.query_own(lanes_table, "DELETE FROM @ WHERE MIRROR = ?", {position_name_});
}

void SqlLanes::exchange_ticket(std::uint64_t ticket, CommitPosition through, const LaneMark& mark) {
  const SqlResult taken =
      session_.query_own(lanes_table, "DELETE FROM @ WHERE MIRROR = ? AND LANE = ? AND TICKET = ?",
                         {position_name_, std::to_string(mark.lane), std::to_string(ticket)});
  if (taken.affected_rows != 1) throw PositionChanged(session_.description());
  std::size_t pieces = 0;
  std::string list;
  for (const auto& [object, split] : mark.tables) {
    if (list.size() > longest_table_list) insert(mark, ++pieces, 0, through, std::exchange(list, {}));
    list += fmt::format("{}{} {}", list.empty() ? "" : " ", object, split);
  }
  insert(mark, ++pieces, 0, through, list);
}

// The UPDATE waits for a lane that has taken its ticket, so the SELECT sees the outcome of every commit.
std::optional<LaneRecord> SqlLanes::settle() {
  if (!session_.has_own_table(lanes_table)) return std::nullopt;
  session_.begin();
  session_.query_own(lanes_table, "UPDATE @ SET TICKET = 0 WHERE MIRROR = ? AND TICKET <> 0",
                     {position_name_});
  const SqlResult stored = session_.query_own(
      lanes_table,
      "SELECT FORMAT_VERSION, SCN, COMMIT_ORDER, LANE, LANES, TABLE_LIST FROM @ WHERE MIRROR = ?",
      {position_name_});
  session_.commit();

  const std::string where = session_.description() + ", " + session_.dialect().own_table(lanes_table);
  std::optional<LaneRecord> record;
  for (const RowStore::TextRow& row : stored.rows) {
    std::stringstream numbers;
    for (const std::optional<std::string>& value : row) numbers << value.value_or("") << ' ';
    int version = 0;
    if (numbers >> version && version > lanes_version)
      throw Error(where, fmt::format("a later release wrote it, in format {}", version),
                  "upgrade redomirror");
    if (!record) record = LaneRecord{};
    LaneMark mark;
    numbers >> record->through.scn >> record->through.order >> mark.lane >> mark.lanes;
    for (std::uint32_t object = 0; numbers && !(numbers >> std::ws).eof();) {
      if (numbers >> object) numbers >> mark.tables[object];
    }
    if (!numbers || mark.lane >= mark.lanes)
      throw Error(where, "one of its rows is damaged", "restore the target, or load a new baseline");
    if (!mark.tables.empty()) record->committed.push_back(std::move(mark));
  }
  return record;
}

}  // namespace redomirror
