// REDOMIRROR_SCHEDULES sets how many schedules run, and REDOMIRROR_FIRST_SCHEDULE where they start. With
// REDOMIRROR_STRIDE=4, only every fourth runs. With REDOMIRROR_TRACE set, each tells what happens in it.
#include <fnmatch.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "base/log.h"
#include "tests/crash/schedule.h"

namespace redomirror::crash {
namespace {

constexpr std::uint64_t usual_schedules = 300;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

class CrashTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    set_log_level(std::getenv("REDOMIRROR_TRACE") != nullptr ? LogLevel::debug : LogLevel::error);
    // The target's own fsyncs would take most of the time, and prove nothing here.
    if (::access("/dev/shm", W_OK) == 0) ::setenv("TMPDIR", "/dev/shm", 0);
  }
};

TEST_F(CrashTest, EachTableThatIsCalledInStepAlwaysEqualsTheSourceAndAllEndSo) {
  const std::uint64_t first = setting("REDOMIRROR_FIRST_SCHEDULE", 0);
  const std::uint64_t count = setting("REDOMIRROR_SCHEDULES", usual_schedules);
  Schedules schedules;
  for (std::uint64_t number = first; number < first + count; number += setting("REDOMIRROR_STRIDE", 1)) {
    EXPECT_EQ(schedules.run(number), "")
        << "replay with REDOMIRROR_FIRST_SCHEDULE=" << number << " REDOMIRROR_SCHEDULES=1";
  }
  for (const auto& [what, times] : schedules.tally()) std::cout << times << ' ' << what << '\n';
}

// The target goes back during a comparison, and then meets the same skipped transaction again.
TEST_F(CrashTest, AComparisonDoesNotVouchForADivergenceThatCameAfterIt) {
  EXPECT_EQ(Schedules().run(4988), "");
}

TEST_F(CrashTest, EveryKindOfFaultStrikesAndTheSameNumbersGiveTheSameRun) {
  Schedules once;
  Schedules again;
  for (std::uint64_t number = 0; number < 50; ++number) {
    once.run(number);
    again.run(49 - number);
  }
  EXPECT_EQ(once.tally(), again.tally());
  // It takes a cut between two commits, in the few schedules that have lanes.
  for (std::uint64_t number = 50; number < 300 && !once.tally().contains("steps with an uneven table");
       ++number)
    once.run(number);
  for (const std::string side : {"agent", "server"}) {
    for (const char* fault :
         {" power cuts", " kills", " failed syncs", " writes to a full disk", " steps with a full journal"}) {
      EXPECT_TRUE(once.tally().contains(side + fault)) << side << fault;
    }
  }
  for (const char* fault : {"channels cut",
                            "channels stalled",
                            "crashes at a commit",
                            "connections lost at a commit",
                            "commits of lanes",
                            "lanes lost while they write",
                            "targets left uneven",
                            "steps with an uneven table",
                            "commits while a baseline is read",
                            "filter changes",
                            "schemas added",
                            "clocks set",
                            "outages of both hosts",
                            "loads into the live target refused",
                            "lag of over 2 s known closely",
                            "data at risk of over 2 s known closely",
                            "delays kept",
                            "new names on the target",
                            "reloads",
                            "pauses",
                            "skips",
                            "comparisons",
                            "repairs",
                            "snapshots",
                            "restores",
                            "drills",
                            "drills into the live target refused",
                            "promotions",
                            "tables dropped",
                            "tables made again by hand",
                            "targets rolled back",
                            "folders lost",
                            "folders rolled back",
                            "rejoins",
                            "reads refused: snapshot too old"}) {
    EXPECT_TRUE(once.tally().contains(fault)) << fault;
  }
}

TEST_F(CrashTest, SoDoesATableWhoseRowsAreFetched) {
  const std::uint64_t first = setting("REDOMIRROR_FIRST_SCHEDULE", 0);
  Schedules schedules({}, Flaw::none, true);
  for (std::uint64_t number = first; number < first + setting("REDOMIRROR_SCHEDULES", 25); ++number)
    EXPECT_EQ(schedules.run(number), "") << "schedule " << number;
  for (const char* event :
       {"fetches", "fetches put off", "agent power cuts", "reads refused: snapshot too old"})
    EXPECT_TRUE(schedules.tally().contains(event)) << event;
}

TEST_F(CrashTest, SoDoTablesWithRules) {
  const std::uint64_t first = setting("REDOMIRROR_FIRST_SCHEDULE", 0);
  Schedules schedules({}, Flaw::none, false, true);
  for (std::uint64_t number = first; number < first + setting("REDOMIRROR_SCHEDULES", 50); ++number)
    EXPECT_EQ(schedules.run(number), "") << "schedule " << number;
  for (const char* event : {"rules changed", "past rows given up", "reloads", "comparisons", "repairs",
                            "restores", "promotions refused", "targets rolled back", "server power cuts"})
    EXPECT_TRUE(schedules.tally().contains(event)) << event;
}

// The parameter is a pattern for the files or folders that go unsynced.
class MissingSyncTest : public CrashTest, public testing::WithParamInterface<const char*> {};

TEST_P(MissingSyncTest, MakesAScheduleFail) {
  Schedules schedules(
      [](const Path& path) { return ::fnmatch(GetParam(), path.c_str(), FNM_PATHNAME) != 0; });
  std::uint64_t number = 0;
  while (number < usual_schedules && schedules.run(number).empty()) ++number;
  ASSERT_LT(number, usual_schedules);
  EXPECT_EQ(Schedules().run(number), "") << "schedule " << number << " fails with every sync in place too";
}

INSTANTIATE_TEST_SUITE_P(Each, MissingSyncTest,
                         testing::Values("agent/journal/*", "agent/journal", "agent/*.new", "agent",
                                         "server/journal/*", "server/journal", "server/mirror/*.new",
                                         "server/mirror", "server/mirror/spill/*", "server/mirror/spill"));

class FlawTest : public CrashTest, public testing::WithParamInterface<Flaw> {};

TEST_P(FlawTest, PutBackMakesAScheduleFail) {
  Schedules schedules({}, GetParam());
  std::uint64_t number = 0;
  while (number < usual_schedules && schedules.run(number).empty()) ++number;
  ASSERT_LT(number, usual_schedules);
  EXPECT_EQ(Schedules().run(number), "") << "schedule " << number << " fails without the flaw too";
}

INSTANTIATE_TEST_SUITE_P(Each, FlawTest,
                         testing::Values(Flaw::table_known_by_name_alone, Flaw::divergence_not_stored,
                                         Flaw::left_behind_not_stored, Flaw::ledger_outside_target,
                                         Flaw::any_writer_let_in, Flaw::added_schema_ignored,
                                         Flaw::archives_taken_for_live_logs, Flaw::marks_of_lanes_ignored));

}  // namespace
}  // namespace redomirror::crash
