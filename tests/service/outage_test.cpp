// One stage is down or stuck, and the others carry on as far as they can.
#include <filesystem>

#include "tests/service/service_test.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

using OutageTest = ServiceTest;

TEST_F(OutageTest, AgentThatCanWriteNothingStartsAndSendsWhatItHas) {
  source.heartbeat();
  agent.start();
  commit_order();
  ASSERT_TRUE(await([&] { return agent_status().captured.scn >= source.last_commit_scn(); }));
  agent.kill();
  std::filesystem::remove(folder / "agent-state/dictionary-checksum");
  commit_order();
  server.start();
  // With a temporary folder, ThreadSanitizer would write a file there before the program begins.
  const Process cramped({"env", "TMPDIR=" + (folder / "none").string(), "prlimit", "--fsize=0:unlimited",
                         program_path("redomirror"), "agent", "--config", agent.config()});
  ASSERT_TRUE(await(
      [&] { return order_count() == "1" && !alarm_text(agent_status().alarms, "disk_failed").empty(); }));
  const std::string pid = std::to_string(agent_status().process.pid);
  ASSERT_EQ(run_process({"prlimit", "--fsize=unlimited", "--pid", pid}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OutageTest, MissingArchiveRaisesAnAlarmAndCaptureGoesOnOnceItAppears) {
  configure({.source = "missing_log_alarm = '100ms'"});
  const std::uint32_t missing = source.files().header().sequence + 1;
  for (int log = 0; log < 6; ++log) {
    commit_order();
    source.switch_log();
  }
  std::filesystem::rename(source.files().archive(missing), folder / "on tape");
  start();
  ASSERT_TRUE(await([&] {
    const auto reported = server_status().agents.front().reported;
    return reported && !reported->alarms.empty() && order_count() == "1";
  }));
  EXPECT_THAT(alarm_text(agent_status().alarms, "log_missing"),
              HasSubstr("sequence " + std::to_string(missing)));
  EXPECT_FALSE(healthy(server_status()));

  std::filesystem::rename(folder / "on tape", source.files().archive(missing));
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_TRUE(await([&] { return healthy(server_status()) && healthy(agent_status()); }));
}

TEST_F(OutageTest, FullJournalsPauseEachStageWithAnAlarmAndLoseNothing) {
  configure({.agent = "[journal]\nquota = '1MB'", .server = "journal_quota = '1MB'\nrestore_window = false"});
  start();
  ASSERT_EQ(server.run({"pause"}).status, 0);
  ASSERT_TRUE(await([&] {
    if (agent_status().state != "paused" && last_order < 20'000) commit_megabytes(1);
    return !alarm_text(agent_status().alarms, "journal_full").empty() &&
           !alarm_text(server_status().agents.front().alarms, "journal_full").empty();
  }));
  EXPECT_EQ(agent_status().state, "paused");

  ASSERT_EQ(server.run({"resume"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_TRUE(await([&] { return healthy(server_status()) && healthy(agent_status()); }));
}

TEST_F(OutageTest, TransactionThatStaysOpenWhileTenQuotasFlowPastBlocksNothing) {
  configure(
      {.agent = "[journal]\nquota = '1MB'", .server = "journal_quota = '1MB'\ntransaction_memory = '64KB'"});
  start();
  auto large = source.begin();
  for (int row = 1; row <= 500; ++row) large.insert(orders, {-row, random.letters(4000)});
  commit_megabytes(11);
  ASSERT_THAT(catch_up(), IsEmpty());
  EXPECT_TRUE(await([&] { return server_status().agents.front().journal.bytes < 3U << 20U; }));
  EXPECT_TRUE(mirror().oldest_open_transactions.at(0).spilled);

  server.kill();
  server.start();
  large.commit();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OutageTest, LockedTargetHoldsUpOnlyItsOwnMirrorAndNotAShutdown) {
  configure({.server = "[[mirror]]\nname = 'second'\nagent = 'orders'\ntarget = 'sqlite:second.db'"});
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  SqliteDatabase intruder(folder / "mirror.db");
  intruder.wait_for_locks(std::chrono::minutes(1));
  intruder.execute("BEGIN IMMEDIATE");
  commit_order();
  EXPECT_THAT(catch_up("second", "second.db"), IsEmpty());
  EXPECT_EQ(order_count(), "1");
  EXPECT_EQ(server.stop().status, 0);

  server.start();
  intruder.execute("ROLLBACK");
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OutageTest, JournalFillsWhileTheTargetIsDown) {
  configure({.target = "postgresql://mirror:hunter2@127.0.0.1:" + std::to_string(free_port()) + "/orders"});
  start();
  commit_order();
  ASSERT_TRUE(await([&, scn = source.scn()] { return server_status().agents.front().received.scn >= scn; }));
  ASSERT_TRUE(mirror_becomes("retrying"));
  EXPECT_THAT(alarm_text(mirror().alarms, "target_down"), Not(IsEmpty()));
  EXPECT_GT(mirror().backlog_batches, 0U);
  const ProcessResult check = server.run({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(server.run({"status", "--json"}).out + check.out + server.stop().err,
              Not(HasSubstr("hunter2")));

  configure({});
  server.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OutageTest, ATargetThatIsDownIsNotCalledSilentAtEachTry) {
  const std::string port = std::to_string(free_port());
  configure({.target = "postgresql://mirror@127.0.0.1:" + port + "/orders"});
  start();
  ASSERT_TRUE(mirror_becomes("retrying"));
  const Process mute({"python3", "-uc",
                      "import socket, sys, time\n"
                      "server = socket.create_server(('127.0.0.1', int(sys.argv[1])))\n"
                      "held = server.accept()\n"
                      "time.sleep(11)\n"
                      "print('long enough')\n"
                      "time.sleep(600)",
                      port});
  ASSERT_TRUE(await([&] { return mirror().state == "retrying" && !mute.out().empty(); }));
  EXPECT_THAT(alarm_text(mirror().alarms, "target_down"), Not(IsEmpty()));
  EXPECT_THAT(server.log(), Not(HasSubstr("target_silent")));
}

TEST_F(OutageTest, UnusableJournalOfOneAgentLeavesTheOthersRunning) {
  configure({.server = "[[mirror]]\nname = 'broken'\nsecret_file = 'secret'\ntarget = 'sqlite:broken.db'"});
  server.start();
  server.stop();
  std::filesystem::remove_all(folder / "server-state/agents/broken");
  write_text(folder / "server-state/agents/broken", "not a folder");
  start();
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(alarm_text(server_status().agents.back().alarms, "journal_damaged"), HasSubstr("broken"));
}

TEST_F(OutageTest, TableOutOfStepStopsTheMirrorUnlessOthersMayGoOn) {
  const sim::Table& staging = source.create_table({"SHOP.STAGING", {sim::number("ID").primary_key()}});
  start();
  commit_order();
  auto load = source.begin();
  load.load_direct(staging, {{1}, {2}}, sim::DirectLoad::nologging);
  load.commit();
  commit_order();
  ASSERT_TRUE(mirror_becomes("stopped"));
  EXPECT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("SHOP.STAGING"));
  EXPECT_EQ(order_count(), "1");
  EXPECT_EQ(server.stop().status, 1);

  configure({.server = "on_table_fault = 'continue'"});
  server.start();
  ASSERT_TRUE(await(
      [&] { return order_count() == "2" && !alarm_text(mirror().alarms, "table_out_of_step").empty(); }));
  server.stop();
  EXPECT_THAT(server.run({"status"}).out, HasSubstr("SHOP.STAGING: out of step"));
}

TEST_F(OutageTest, SkipRefusesATransactionThatMayOnlyBeReportingAnothersNologgingLoad) {
  const sim::Table& staging = source.create_table({"SHOP.STAGING", {sim::number("ID").primary_key()}});
  start();
  auto innocent = source.begin();
  innocent.insert(orders, {1, "must arrive"});
  auto load = source.begin();
  load.load_direct(staging, {{1}}, sim::DirectLoad::unmarked_nologging);
  innocent.commit();
  load.commit();
  ASSERT_TRUE(mirror_becomes("stopped"));
  EXPECT_THAT(server.run({"skip"}).err, HasSubstr("nothing to skip"));
  server.stop();

  configure({.server = "on_table_fault = 'continue'"});
  server.start();
  EXPECT_TRUE(await([&] { return order_count() == "1"; }));
}

class OldTransactionTest : public ServiceTest {
 protected:
  // It begins several logs before the dictionary "later.json", and commits after it.
  OldTransactionTest() {
    auto early = source.begin();
    early.insert(orders, {-1, "before the dictionary"});
    xid = early.xid();
    for (int log = 0; log < 4; ++log) source.switch_log();
    source.heartbeat();
    source.write_dictionary(folder / "later.json");
    early.insert(orders, {-2, "after it"});
    early.commit();
    configure({.dictionary = "later.json"});
  }

  const Path first_log = source.files().archive(source.files().header().sequence);
  std::string xid;
};

TEST_F(OldTransactionTest, ArrivesWholeFromTheEarlierLogs) {
  start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OldTransactionTest, StopsCaptureWithoutItsFirstLogAndIsNotPassedOver) {
  std::filesystem::rename(first_log, folder / "on tape");
  start();
  ASSERT_TRUE(await([&] { return agent_status().state == "stopped" && order_count() == "0"; }));
  EXPECT_THAT(alarm_text(agent_status().alarms, "capture_stopped"), HasSubstr(xid));
  EXPECT_EQ(agent.stop().status, 1);

  std::filesystem::rename(folder / "on tape", first_log);
  std::filesystem::remove_all(folder / "agent-state");
  configure({.source = "read_from_scn = " + std::to_string(source.options().first_scn),
             .dictionary = "later.json"});
  ASSERT_EQ(server.run({"rejoin", "--force"}).status, 0);
  agent.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

}  // namespace
}  // namespace redomirror::test
