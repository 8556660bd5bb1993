#include "tests/crash/watched_target.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>

#include "sim/model/compare.h"
#include "targets/sqlite/sqlite_session.h"
#include "tests/crash/lanes.h"
#include "tests/crash/rules.h"
#include "tests/support/faulty_disk.h"

namespace redomirror::crash {
namespace {

void copy_database(const SqliteDatabase& from, const SqliteDatabase& to) {
  sqlite3_backup* copying = sqlite3_backup_init(to.handle(), "main", from.handle(), "main");
  const int code = sqlite3_backup_step(copying, -1);
  sqlite3_backup_finish(copying);
  if (code != SQLITE_DONE) throw Violation{"the mirror keeps its target locked between two steps"};
}

std::string unquoted(const std::string& name) { return name.substr(1, name.size() - 2); }

}  // namespace

class WatchedTarget::Connection final : public SqlTarget {
 public:
  explicit Connection(WatchedTarget& watched)
      : SqlTarget(make_sqlite_session(watched.file_), "default"),
        watched_(watched),
        flaw_(watched.world_.flaw) {}

  LaneStore& lane_store() override { return simulated_; }

  void commit(const AppliedPosition& applied) override {
    const Mishap mishap =
        simulated_.have_committed() ? lane_mishap() : std::exchange(watched_.mishap_, Mishap::none);
    if (comes_first(mishap)) suffer(mishap);
    SqlTarget::commit(applied);
    simulated_.note_main_commit();
    if (std::exchange(has_written_, false)) ++watched_.changes_;
    watched_.committed(applied);
    if (mishap != Mishap::none) suffer(mishap);
  }

  // Here only a baseline's early load commits without a position.
  void release_locks() override {
    const Mishap mishap = std::exchange(watched_.mishap_, Mishap::none);
    if (mishap == Mishap::crash_before || mishap == Mishap::lost_before) watched_.suffer(mishap, *this);
    SqlTarget::release_locks();
    if (std::exchange(has_written_, false)) ++watched_.changes_;
    ++watched_.world_.tally["commits while a baseline is read"];
    if (mishap != Mishap::none) watched_.suffer(mishap, *this);
  }

  void claim(const Writer& writer) override {
    if (flaw_ != Flaw::any_writer_let_in) SqlTarget::claim(writer);
  }

  void check() override {
    SqlTarget::check();
    watched_.has_looked_ = true;
  }

  void run(std::span<Batch> batches) override {
    has_written_ = true;
    SqlTarget::run(batches);
  }

  bool change_structure(const StructureChange& change) override {
    has_written_ = true;
    return SqlTarget::change_structure(change);
  }

  void erase_where(MirrorTable& table, const std::string& condition) override {
    has_written_ = true;
    SqlTarget::erase_where(table, condition);
  }

  void end_where(MirrorTable& table, const std::string& condition, RowImage values) override {
    has_written_ = true;
    SqlTarget::end_where(table, condition, values);
  }

  std::optional<std::string> identity(const TargetName& table) override {
    const std::optional<std::string> found = SqlTarget::identity(table);
    return found && flaw_ == Flaw::table_known_by_name_alone ? "any" : found;
  }

  std::map<std::string, std::string> identities() override {
    std::map<std::string, std::string> found = SqlTarget::identities();
    for (auto& [table, identity] : found)
      identity = flaw_ == Flaw::table_known_by_name_alone ? "any" : identity;
    return found;
  }

  void save_entry(const LedgerEntry& entry) override {
    using State = LedgerEntry::State;
    LedgerEntry stored = entry;
    if ((flaw_ == Flaw::divergence_not_stored && entry.state == State::diverged) ||
        (flaw_ == Flaw::left_behind_not_stored && entry.state == State::left_behind))
      stored.become(State::whole);
    SqlTarget::save_entry(stored);
  }

 private:
  static bool comes_first(Mishap mishap) {
    return mishap == Mishap::crash_before || mishap == Mishap::lost_before;
  }

  Mishap lane_mishap() {
    Dice& dice = watched_.world_.lane_dice;
    return one_in(dice, 20) ? static_cast<Mishap>(roll(dice, 1, 4)) : Mishap::none;
  }

  void commit_lane(const SimulatedLanes::Commit& commit) {
    const Mishap mishap = lane_mishap();
    if (!comes_first(mishap)) commit();
    if (mishap != Mishap::none) suffer(mishap);
  }

  void suffer(Mishap mishap) {
    if (simulated_.have_committed()) {
      ++watched_.changes_;
      watched_.was_left_uneven_ = true;
    }
    simulated_.commit_without_main();
    watched_.suffer(mishap, *this);
  }

  WatchedTarget& watched_;
  SimulatedLanes simulated_{*this, watched_.world_, [this](const auto& commit) { commit_lane(commit); }};
  const Flaw flaw_;
  bool has_written_ = false;
};

WatchedTarget::WatchedTarget(World& world) : world_(world) { watcher_.execute("PRAGMA journal_mode = WAL"); }

std::unique_ptr<Target> WatchedTarget::connection() { return std::make_unique<Connection>(*this); }

void WatchedTarget::suffer(Mishap mishap, SqlTarget& target) {
  has_looked_ = false;
  if (mishap == Mishap::crash_before || mishap == Mishap::crash_after) {
    ++world_.tally["crashes at a commit"];
    throw test::Crash();
  }
  ++world_.tally["connections lost at a commit"];
  target.rollback();
  throw TargetError(Recovery::reconnect, target.description(), "the connection was lost", "");
}

void WatchedTarget::committed(const AppliedPosition& applied) {
  if (applied.position < position_)
    throw Violation{"the position went back from " + to_string(position_) + " to " +
                    to_string(applied.position)};
  position_ = applied.position;
  check_ledger();
}

void WatchedTarget::back_up() {
  copy_database(watcher_, backup_.emplace(":memory:"));
  backup_position_ = position_;
}

bool WatchedTarget::roll_back() {
  if (!backup_) return false;
  const bool keeps_ledger = world_.flaw == Flaw::ledger_outside_target && has_ledger() &&
                            !backup_->query("SELECT 1 FROM pragma_table_info('_redomirror_writers')").empty();
  if (keeps_ledger) watcher_.execute("CREATE TEMP TABLE kept AS SELECT * FROM _redomirror_tables");
  copy_database(*backup_, watcher_);
  if (keeps_ledger) {
    watcher_.execute(
        "DELETE FROM _redomirror_tables; INSERT INTO _redomirror_tables SELECT * FROM kept; DROP TABLE kept");
  }
  position_ = backup_position_;
  is_tampered_with_ = true;
  has_looked_ = false;
  ++changes_;
  return true;
}

void WatchedTarget::drop_table(bool makes_it_again) {
  const SqliteRows tables =
      watcher_.query("SELECT name, sql FROM sqlite_schema WHERE type = 'table' AND name LIKE 'BANK.%'");
  if (tables.empty()) return;
  const auto& table = tables[world_.dice() % tables.size()];
  watcher_.execute("DROP TABLE " + quote_name(table[0].value_or("")));
  if (makes_it_again) watcher_.execute(table[1].value_or(""));
  has_made_table_ = has_made_table_ || makes_it_again;
  ++world_.tally[makes_it_again ? "tables made again by hand" : "tables dropped"];
  is_tampered_with_ = true;
  has_looked_ = false;
  ++changes_;
}

void WatchedTarget::give_up_past_rows(const std::string& table) {
  watcher_.execute("DROP TABLE IF EXISTS " + quote_name(table));
  ++world_.tally["past rows given up"];
  is_tampered_with_ = true;
  has_looked_ = false;
  ++changes_;
}

bool WatchedTarget::has_column(const std::string& table, const std::string& column) {
  return !watcher_.query("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", {table, column}).empty();
}

void WatchedTarget::drop_tables_made_by_hand() {
  for (const auto& table : watcher_.query(
           "SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'BANK.%' AND name NOT IN "
           "(SELECT tbl_name FROM sqlite_schema WHERE name LIKE '_redomirror_mark:%')"))
    watcher_.execute("DROP TABLE " + quote_name(table[0].value_or("")));
}

void WatchedTarget::note_step(bool has_failed) {
  if (std::exchange(has_looked_, false) && !has_failed) is_tampered_with_ = false;
}

void WatchedTarget::check(const monitor::MirrorStatus& status) {
  if (is_tampered_with_) return;
  // The bank's commits share no SCN, so only a position of order 0 lies before the one at its SCN.
  const Scn scn = status.applied.scn - (position_ == CommitPosition{status.applied.scn, 0} ? 1 : 0);
  for (const monitor::TableStatus& table : status.tables) {
    if (table.reason.starts_with("only some connections")) {
      ++world_.tally["steps with an uneven table"];
      if (status.state == "paused") throw Violation{"it has paused with an uneven target"};
    }
    if (table.state == "in_step")
      compare(table.owner + '.' + table.name, unquoted(table.target_name), scn, "status");
  }
}

// A table that a lane's mark names is ahead of the position. No promotion may leave one so.
void WatchedTarget::check_ledger(bool despite_tampering) {
  if (is_tampered_with_ && !despite_tampering) return;
  std::string whole = "SELECT table_name, target_name FROM _redomirror_tables WHERE table_state = 'whole'";
  if (world_.has_lanes && !despite_tampering && has_column("_redomirror_lanes", "LANE"))
    whole +=
        " AND NOT EXISTS (SELECT 1 FROM _redomirror_lanes WHERE instr(' ' || table_list, ' ' || "
        "source_object || ' '))";
  for (const auto& row : watcher_.query(whole))
    compare(row[0].value_or(""), unquoted(row[1].value_or("")),
            position_.scn - (position_.order == 0 ? 1 : 0), "the ledger");
}

void WatchedTarget::compare(const std::string& table, const std::string& on_target, Scn scn,
                            const char* claim) {
  const std::pair state{changes_, world_.history.last_commit_at(scn).scn};
  if (std::exchange(compared_[table], state) == state) return;
  ++world_.tally["tables compared"];
  const sim::State& source = world_.history.state_at(scn);
  // The optional column is its table's second, and counts where the ledger says that it is kept current.
  const SqliteRows kept = watcher_.query(
      "SELECT 1 FROM _redomirror_tables WHERE table_name = ? AND unicode(column_set) & 4", {table});
  const std::string difference = !source.contains(table) ? "the source has no such table"
                                 : world_.history.has_rules()
                                     ? difference_by_rules(watcher_, table, source.at(table), !kept.empty())
                                     : difference_of(watcher_, on_target, source.at(table), !kept.empty());
  if (!difference.empty())
    throw Violation{fmt::format("{} calls {} whole at SCN {}, but: {}", claim, table, scn, difference)};
}

std::string difference_of(SqliteDatabase& target, const std::string& on_target, sim::TableState expected,
                          bool with_optional_column) {
  if (target.query("SELECT 1 FROM pragma_table_info(?) LIMIT 1", {on_target}).empty())
    return "the target lacks it";
  const auto column = std::ranges::find(expected.columns, "HOLDER") - expected.columns.begin();
  if (!with_optional_column && column < std::ssize(expected.columns)) {
    expected.columns.erase(expected.columns.begin() + column);
    expected.types.erase(expected.types.begin() + column);
    for (sim::TextRow& row : expected.rows) row.erase(row.begin() + column);
    std::ranges::sort(expected.rows);
  }
  const std::vector<std::string> found = sim::differences({{on_target, std::move(expected)}}, target);
  return found.empty() ? "" : found.front();
}

}  // namespace redomirror::crash
