// A fixture for apply on four connections, whose lanes a test can spoil.
#pragma once

#include <atomic>

#include "apply/lane_store.h"
#include "targets/oracle/oracle_target.h"
#include "targets/postgresql/postgres_session.h"
#include "tests/harness/target_story.h"

namespace redomirror::test {

// Calls `before_commit` on each lane's thread, and `before_position` ahead of the commit that follows theirs.
struct LaneHooks {
  std::function<void(const LaneMark&)> before_commit = [](const LaneMark&) {};
  std::function<void(const LaneMark&)> after_commit = [](const LaneMark&) {};
  std::function<void()> before_position = [] {};
  std::function<void()> before_connect = [] {};  // Of the main connection.
};

std::unique_ptr<Target> make_hooked_target(const std::string& url, const LaneHooks& hooks);

class LaneStory : public TargetStory {
 protected:
  explicit LaneStory(std::unique_ptr<TargetDatabase> database) : TargetStory(std::move(database)) {
    options.lanes = {.connections = 4, .fewest_rows = 1};
  }

  // In one transaction, with keys far enough apart to reach every lane. Every column holds the key.
  std::vector<sim::RowRef> insert_spread(const sim::Table& table, int count, int first = 1) {
    sim::Transaction transaction = source.begin();
    std::vector<sim::RowRef> rows;
    for (int number = first; number < first + count; ++number)
      rows.push_back(transaction.insert(table, sim::Values(table.user_columns().size(), 100 * number + 1)));
    transaction.commit();
    return rows;
  }

  // As a process that is killed once all lanes but the second have committed.
  std::string replay_until_uneven();
};

inline TargetError lost_connection() { return {Recovery::reconnect, "", "the connection broke", ""}; }

}  // namespace redomirror::test
