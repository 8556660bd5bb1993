// Prints, as JSON, what the diagnosis makes of troubles that the browser test cannot bring about quickly.
#include <algorithm>
#include <cerrno>
#include <functional>
#include <iostream>

#include "monitor/alarms.h"
#include "monitor/diagnosis.h"
#include "monitor/status_json.h"

namespace redomirror::monitor {
namespace {

// A healthy mirror, until a stage changes it.
struct Scene {
  AgentStatus agent{.name = "bank", .state = "idle", .following = "caught_up"};
  FeedStatus feed{.name = "bank", .link = {.connected = true}};
  MirrorStatus mirror{.name = "bank", .state = "idle"};
  ApplyFacts apply;

  void lag_in_apply(const std::string& action) {
    apply = {.action = action,
             .action_table = "BANK.ACCOUNTS",
             .action_ms = 65'000,
             .window_ms = 100,
             .busy_ms = 90};
  }
  void alarm(std::string_view kind, const Error& error) {
    mirror.alarms.push_back(
        {std::string(kind), error.where(), error.problem(), error.remedy(), 1'772'931'600'000});
  }
};

using Show = std::function<void(const std::function<void(Scene&)>&)>;

void stage_agent(const Show& show) {
  show([](Scene& scene) { scene.agent.state = "stalled"; });
  show([](Scene& scene) { scene.agent.following = "stale_log"; });
  show([](Scene& scene) { scene.feed.unread_ms.reset(); });
  show([](Scene& scene) { scene.feed.unread_ms = 90'000; });
  for (const char* following : {"missing_log", "awaiting_archive"}) {
    show([&](Scene& scene) {
      scene.agent.following = following;
      scene.agent.waiting_for = "waiting for redo thread 1, sequence 7";
      scene.feed.unread_ms = 4'000'000;
    });
  }
  for (const char* holdup : {"bandwidth_limit", "network"}) {
    show([&](Scene& scene) {
      scene.agent.link = {.connected = true, .channels = 4, .holdup = holdup};
      scene.mirror.diagnosis.lag.transfer_ms = 9'000;
    });
  }
}

void stage_apply(const Show& show) {
  const StatementStatus scan{"BANK.ACCOUNTS", "DELETE FROM T WHERE A = $1", 9, 4'000, "SCAN T", true};
  show([](Scene& scene) { scene.lag_in_apply("building an index"); });
  show([&](Scene& scene) {
    scene.lag_in_apply("committing");
    scene.apply.wait = "WALSync";
    scene.mirror.diagnosis.statements = {scan};
  });
  show([&](Scene& scene) {
    scene.lag_in_apply("writing");
    scene.apply.tables[scan.table].missing_index = "CREATE INDEX ON T (A)";
    scene.mirror.diagnosis.statements = {scan};
  });
  show([](Scene& scene) {
    scene.lag_in_apply("writing");
    scene.mirror.current_transaction = {.xid = "10.12.572", .bytes = 1U << 30U};
  });
  show([](Scene& scene) {
    scene.apply.oldest_open_ms = 90'000'000;
    scene.mirror.oldest_open_transactions = {{.xid = "10.12.572"}};
    scene.mirror.lag_ms = 900'000;
  });
  show([](Scene& scene) {
    scene.lag_in_apply("writing");
    scene.apply.row_wait_ms = 80;
  });
  show([](Scene& scene) { scene.mirror.baseline = "loading"; });
  for (const char* state : {"out_of_step", "loading", "unknown"}) {
    show([&](Scene& scene) {
      scene.mirror.tables.assign(
          3, {"BANK", "ACCOUNTS", state, "it has joined the filter, and lacks its earlier rows"});
    });
  }
}

void stage_alarms(Scene& scene) {
  using namespace alarm_kind;
  const Error full = IoError("/var/lib/redomirror/journal", "write it", ENOSPC);
  scene.alarm(disk_failed, full);
  scene.alarm(snapshot_failed, full.within("plan nightly"));
  scene.alarm(log_unreadable, IoError("/u01/archive/1_7.arc", "open it", EACCES));
  scene.alarm(capture_stopped,
              {"/u01/archive/1_7.arc, block 9", "the block is corrupt: it fails its checksum", ""});
  scene.alarm(journal_damaged,
              {"/var/lib/redomirror/journal", "batch 7 is damaged or missing", "rejoin the mirror"});
  scene.alarm(target_silent, {"the target", "it is silent: it has not answered for over 10 seconds", ""});
  scene.alarm(target_down, {"oracle://dr@db/DR", "ORA-12541: TNS:no listener",
                            "check that the database and its listener are up, and the network to them"});
  scene.alarm(schema_missing,
              {"schema HR", "not mirrored yet: its definitions are being read", "wait for that"});
  scene.alarm("filter_unconfirmed", {"", "the server has not confirmed the filter, so nothing is sent", ""});
  scene.alarm(restore_window_closed,
              {"", "the restore window is closed: a mistake made now could not be undone by `restore`", ""});
  const char* overdue = "run `redomirror verify`; if runs need more time, raise overdue_after";
  scene.alarm(
      verify_overdue,
      {"", "the comparison that was due at 2026-03-07T20:00:00-05:00 has not been completed", overdue});
  scene.alarm(
      snapshot_overdue,
      {"plan nightly", "the snapshot that was due at 2026-03-07T20:00:00-05:00 has not been completed", ""});
  scene.alarm(drill_failed, {"mirror bank", "snapshot S1: the journal does not continue it",
                             "take a snapshot while the agent captures"});
}

std::vector<Finding> staged_findings() {
  std::vector<Finding> all{not_running_finding("agent"), not_running_finding("server"),
                           promotion_finding({.state = "promoting"})};
  const auto show = [&](const std::function<void(Scene&)>& stage) {
    Scene scene;
    scene.feed.unread_ms = 0;
    scene.mirror.lag_ms = 0;
    stage(scene);
    scene.feed.reported = scene.agent;
    std::ranges::move(mirror_findings({}, scene.feed, scene.mirror, scene.apply, {}),
                      std::back_inserter(all));
  };
  show([](Scene&) {});
  stage_agent(show);
  stage_apply(show);
  show(stage_alarms);
  return all;
}

}  // namespace
}  // namespace redomirror::monitor

int main() {
  std::cout << redomirror::config::write_json(redomirror::monitor::staged_findings()).dump() << '\n';
}
