// A real SQLite target that is compared with the source whenever it changes, whose commits can go wrong, and
// with which someone can tamper.
#pragma once

#include <memory>
#include <optional>

#include "monitor/status.h"
#include "sql/sqlite.h"
#include "targets/sql/sql_target.h"
#include "tests/crash/world.h"

namespace redomirror::crash {

class WatchedTarget {
 public:
  enum class Mishap : std::uint8_t { none, crash_before, crash_after, lost_before, lost_after };

  explicit WatchedTarget(World& world);

  std::string url() const { return "sqlite:" + file_.string(); }
  std::unique_ptr<Target> connection();
  void spoil_next_commit(Mishap mishap) { mishap_ = mishap; }

  bool take_uneven() { return std::exchange(was_left_uneven_, false); }  // Since the last call.

  const Path& file() const { return file_; }
  bool has_position() const { return position_ != CommitPosition() && !is_tampered_with_; }
  void back_up();
  bool roll_back();  // To that backup, in place. False if there is none.
  void drop_table(bool makes_it_again);
  bool has_had_tables_made_by_hand() const { return has_made_table_; }
  void drop_tables_made_by_hand();
  void give_up_past_rows(const std::string& table);
  bool has_column(const std::string& table, const std::string& column);
  // No mirror can know of tampering before it has next looked. Call this after each of its steps.
  void note_step(bool has_failed);
  bool is_tampered_with() const { return is_tampered_with_; }

  // These look through a connection of their own, and throw Violation unless each table that is called in
  // step equals the source's at the SCN that is named.
  void check(const monitor::MirrorStatus& status);
  void check_ledger(bool despite_tampering = false);

 private:
  class Connection;

  void suffer(Mishap mishap, SqlTarget& target);
  void committed(const AppliedPosition& applied);
  void compare(const std::string& table, const std::string& on_target, Scn scn, const char* claim);
  bool has_ledger() {
    return !watcher_.query("SELECT 1 FROM pragma_table_info('_redomirror_writers')").empty();
  }

  World& world_;
  ScratchDirectory folder_;
  Path file_ = folder_ / "mirror.db";
  SqliteDatabase watcher_{file_};
  std::optional<SqliteDatabase> backup_;
  CommitPosition position_;
  CommitPosition backup_position_;
  Mishap mishap_ = Mishap::none;
  bool is_tampered_with_ = false;
  bool has_looked_ = false;
  bool was_left_uneven_ = false;
  bool has_made_table_ = false;
  std::uint64_t changes_ = 0;  // Counts whatever may have changed a mirrored table.
  std::map<std::string, std::pair<std::uint64_t, Scn>> compared_;  // By table: the count and the commit.
};

// How that table of a SQLite file differs from the source's; empty if it does not.
std::string difference_of(SqliteDatabase& target, const std::string& on_target, sim::TableState expected,
                          bool with_optional_column);

}  // namespace redomirror::crash
