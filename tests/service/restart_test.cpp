// Whatever dies, and whatever is lost with it.
#include <filesystem>

#include "sim/workloads/workload.h"
#include "tests/service/service_test.h"
#include "tests/support/real_data.h"

namespace redomirror::test {
namespace {

using RestartTest = ServiceTest;

void damage_the_victim(const Path& uncompressed_journal) {
  const Path segment = *std::filesystem::directory_iterator(uncompressed_journal);
  std::string bytes = read_text(segment);
  bytes.at(bytes.find("the victim")) = 'T';
  write_text(segment, bytes);
}

TEST_F(RestartTest, RealLogsPassThroughAgentAndServer) {
  SKIP_WITHOUT_REAL_DATA();
  const Path pair = folder / "real";
  ASSERT_EQ(run_redomirror({"init", pair, "--server", "127.0.0.1:" + std::to_string(port), "--archive-dir",
                            real_logs(), "--dictionary", real_dictionary()})
                .status,
            0);
  std::string config = read_text(pair / "server.toml");
  write_text(pair / "server.toml",
             config.replace(config.find(":7421\""), 5, ':' + std::to_string(free_port())));
  ServiceProcess real_server("server", pair / "server.toml");
  ServiceProcess real_agent("agent", pair / "agent.toml");
  real_server.start();
  real_agent.start();
  const std::string rows = R"(SELECT group_concat(ID || ' ' || NAME) FROM "OLR_TEST.TEST_CDC")";
  EXPECT_TRUE(eventually([&] {
    return real_server.run({"status", "--tables"}).out.find("inserts 1,") != std::string::npos;
  }));
  EXPECT_EQ(real_agent.stop().status, 0);
  EXPECT_EQ(real_server.stop().status, 0);
  EXPECT_EQ(query(rows, "real/mirror.db"), "1 hello world");
}

TEST_F(RestartTest, AParallelStatementArrivesWholeThoughAllThreeSidesRestartInItsMidst) {
  start();
  auto work = source.begin();
  for (int server_number = 1; server_number <= 4; ++server_number) {
    work.use_server(server_number);
    work.insert(orders, {-server_number, "parallel"});
    commit_order();
    ASSERT_THAT(catch_up(), IsEmpty());
    ServiceProcess& side = server_number % 2 == 0 ? agent : server;
    server_number <= 2 ? side.kill() : static_cast<void>(side.stop());
    side.start();
  }
  work.commit_parent();
  ASSERT_THAT(catch_up(), IsEmpty());
  agent.stop();
  source.log().restart(sim::Shutdown::crash);
  agent.start();
  work.commit_children();
  source.log().restart(sim::Shutdown::crash);
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_EQ(order_count(), "9");
}

TEST_F(RestartTest, KillingEitherSideUnderLoadLosesAndDoublesNothing) {
  const auto bank = sim::make_workload("bank", source);
  start();
  for (int round = 0; round < 8; ++round) {
    bank->run(40);
    ServiceProcess& victim = round % 2 == 0 ? agent : server;
    victim.kill();
    bank->run(40);
    victim.start();
    EXPECT_THAT(query(R"(SELECT sum(BALANCE) FROM "BANK.ACCOUNTS")"), testing::AnyOf("", "1000000"));
  }
  bank->commit_open_transactions();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(RestartTest, OldOpenTransactionArrivesWholeAfterItsLogsArePurged) {
  start();
  auto old = source.begin();
  old.insert(orders, {-1, "begun long ago"});
  for (int log = 0; log < 5; ++log) {
    commit_order();
    source.switch_log();
  }
  ASSERT_TRUE(needs_only_the_current_log());
  ASSERT_THAT(catch_up(), IsEmpty());
  EXPECT_EQ(mirror().open_transactions, 1U);
  agent.kill();
  server.kill();
  EXPECT_EQ(purge_archives(), 5);

  old.insert(orders, {-2, "ended now"});
  old.commit();
  start();
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_EQ(order_count(), "7");
}

TEST_F(RestartTest, PositionAdvancesWhileMirroredTablesAreIdle) {
  const sim::Table& other = source.create_table({"SHOP.SCRATCH", {sim::number("ID")}});
  configure({.agent = "[filter]\nexclude = ['SHOP.SCRATCH']"});
  start();
  for (int log = 0; log < 3; ++log) {
    auto transaction = source.begin();
    transaction.insert(other, {log});
    transaction.commit();
    source.switch_log();
  }
  const Scn quiet_since = source.scn();
  EXPECT_TRUE(needs_only_the_current_log());
  EXPECT_TRUE(await([&] { return mirror().target_scn >= quiet_since && mirror().state == "idle"; }));
  EXPECT_EQ(mirror().rows.total, 0U);
}

TEST_F(RestartTest, StateFoldersDoNotGrowFromOneRestartToTheNext) {
  const auto file_count = [&] {
    const std::filesystem::recursive_directory_iterator files(folder.path());
    return std::count_if(begin(files), end(files), [](const auto& file) {
      // The hourly listing writes that one, in whichever run lasts long enough.
      return file.path().string().find("-state/") != std::string::npos &&
             file.path().filename() != "objects-schedule";
    });
  };
  std::vector<std::ptrdiff_t> counts;
  for (int run = 0; run < 3; ++run) {
    start();
    source.ddl().add_column(orders, sim::number("EXTRA" + std::to_string(run)));
    ASSERT_THAT(catch_up(), IsEmpty());
    EXPECT_EQ(agent.stop().status, 0);
    EXPECT_EQ(server.stop().status, 0);
    counts.push_back(file_count());
  }
  EXPECT_THAT(counts, testing::Each(counts.front()));
}

TEST_F(RestartTest, AgentThatLostItsStateFolderRejoinsWithNothingDoubled) {
  start();
  commit_order();
  auto open = source.begin();
  open.insert(orders, {-1, "open across the loss"});
  ASSERT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(server.run({"rejoin"}).err, HasSubstr("it is connected"));
  agent.kill();
  std::filesystem::remove_all(folder / "agent-state");
  open.commit();

  EXPECT_THAT(agent.run({"check"}).out, HasSubstr("A lost state folder"));
  agent.start();
  ASSERT_TRUE(await([&] { return !alarm_text(agent_status().alarms, "link_down").empty(); }));
  EXPECT_THAT(alarm_text(agent_status().alarms, "link_down"), HasSubstr("rejoin"));
  ASSERT_EQ(server.run({"rejoin"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_EQ(order_count(), "2");
}

TEST_F(RestartTest, RejoinFromALaterDictionaryRefusesTheGap) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  agent.kill();
  std::filesystem::remove_all(folder / "agent-state");
  commit_order("in the gap");
  source.write_dictionary(folder / "later.json");
  commit_order();

  configure({.dictionary = "later.json"});
  ASSERT_EQ(server.run({"rejoin", "--force"}).status, 0);
  agent.start();
  ASSERT_TRUE(mirror_becomes("stopped"));
  EXPECT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("missing"));
  EXPECT_EQ(order_count(), "1");
}

TEST_F(RestartTest, ServerThatLostItsStateFolderIsSentTheKeptJournalAgain) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  server.kill();
  std::filesystem::remove_all(folder / "server-state");
  commit_order();
  server.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(RestartTest, ServerThatLostItsStateFolderIsServedFromOldArchives) {
  configure({.agent = "[journal]\nquota = '1MB'\nkeep = '0'"});
  start();
  commit_megabytes(1);
  ASSERT_THAT(catch_up(), IsEmpty());
  commit_order();
  ASSERT_TRUE(await([&] { return agent_status().journal.first_batch > 1; }));
  server.kill();
  std::filesystem::remove_all(folder / "server-state");
  commit_order();
  server.start();
  ASSERT_TRUE(await([&] {
    return alarm_text(agent_status().alarms, "link_down").find("state folder") != std::string::npos;
  }));

  agent.stop();
  std::filesystem::remove_all(folder / "agent-state");
  agent.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(RestartTest, EmptiedTargetIsFilledAgainFromTheKeptJournal) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  server.stop();
  for (const char* file : {"mirror.db", "mirror.db-wal", "mirror.db-shm"})
    std::filesystem::remove(folder / file);
  commit_order();
  server.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(RestartTest, DamageInTheServersJournalIsFetchedAgain) {
  configure({.agent = "compression = 'none'"});
  start();
  ASSERT_EQ(server.run({"pause"}).status, 0);
  for (const char* note : {"before", "the victim", "after"}) {
    commit_order(note);
    ASSERT_TRUE(
        await([&, scn = source.scn()] { return server_status().agents.front().received.scn >= scn; }));
  }
  server.stop();
  damage_the_victim(folder / "server-state/agents/orders/journal");

  server.start();
  ASSERT_EQ(server.run({"resume"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(server.log(), HasSubstr("fetched again from the agent"));
}

TEST_F(RestartTest, DamageInTheAgentsJournalIsReportedAndCapturedAgain) {
  configure({.agent = "compression = 'none'"});
  source.heartbeat();
  agent.start();
  for (const char* note : {"before", "the victim", "after"}) {
    commit_order(note);
    ASSERT_TRUE(await([&, scn = source.scn()] { return agent_status().captured.scn >= scn; }));
  }
  agent.stop();
  damage_the_victim(folder / "agent-state/journal");
  start();
  ASSERT_TRUE(await(
      [&] { return !alarm_text(agent_status().alarms, "journal_damaged").empty() && order_count() == "1"; }));

  agent.stop();
  std::filesystem::remove_all(folder / "agent-state");
  ASSERT_EQ(server.run({"rejoin", "--force"}).status, 0);
  agent.start();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(RestartTest, StateFolderServesOneProcessAndOneDatabase) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  for (const ProcessResult& second : {agent.run({"agent"}), server.run({"server"})}) {
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr("-state"));
  }
  agent.stop();

  sim::Options options;
  options.dbid = 42;
  options.name = "OTHER";
  sim::Database other(folder / "other", options);
  other.create_table({"SHOP.ORDERS", {sim::number("ID")}});
  other.finish();
  configure({.dictionary = "other/dictionary.json"});
  const ProcessResult refused = agent.run({"agent"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("a state_dir of its own"));
}

}  // namespace
}  // namespace redomirror::test
