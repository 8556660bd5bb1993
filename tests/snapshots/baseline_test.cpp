#include "tests/snapshots/baseline_test.h"

#include <filesystem>

#include "sim/workloads/workload.h"

namespace redomirror::test {
namespace {

TEST_F(BaselineTest, SqliteEndsEqualThroughOpenTransactionsLostUndoAndKills) { survive_everything(); }

TEST_F(BaselineTest, PostgresEndsEqualThroughOpenTransactionsLostUndoAndKills) {
  target = make_postgres_database();
  survive_everything();
}

TEST_F(BaselineTest, CommitsThatShareTheBaselinesScnArriveOnce) {
  fill_tables(10);
  connect();
  agent.start();
  auto first = source.begin();
  auto second = source.begin();
  first.insert(*notes, {"first", "a"});
  second.insert(*notes, {"second", "b"});
  const Scn shared = first.commit_nowait();
  ASSERT_EQ(second.commit_at_same_scn(), shared);
  server.start();
  ASSERT_TRUE(await([&] { return mirror().start_scn == shared; }));
  churn(3);
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, TablesThatAreAlteredMovedOrDroppedInMidLoadEndRight) {
  const sim::Table& doomed = source.create_table({"SHOP.DOOMED", {sim::number("ID")}});
  fill_tables(120);
  auto filling = source.begin();
  const sim::RowRef row = filling.insert(doomed, {1});
  filling.commit();
  connect();
  flashback->fail("%DOOMED%", connection_lost);
  flashback->fail("%ROWID >=%", connection_lost);
  start();
  ASSERT_TRUE(waits_for_the_source());
  churn(10);
  auto last_change = source.begin();
  last_change.remove(row);
  last_change.commit();
  source.ddl().purge(doomed);
  source.ddl().move(*notes);
  churn(10);
  source.ddl().add_column(*stock, sim::number("PRICE").with_default(7));
  flashback->mend();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, OneTableIsReloadedThroughAKillWhileTheOtherGoesOn) {
  fill_tables(200);
  connect();
  start();
  ASSERT_THAT(differences_once_loaded(), IsEmpty());
  target->query("DELETE FROM {SHOP.STOCK} WHERE ID < 50");
  flashback->fail("%STOCK%ROWID >=%", connection_lost);
  EXPECT_EQ(server.run({"reload", "--table", "SHOP.NONE"}).status, 2);
  ASSERT_EQ(server.run({"reload", "--table", "shop.stock"}).status, 0);
  ASSERT_TRUE(waits_for_the_source());
  churn(30);
  const Scn wanted = source.scn();
  ASSERT_TRUE(reaches([&](const auto& status) { return status.applied.scn >= wanted; }));
  EXPECT_THAT(target->differences({{"SHOP.NOTES", source.state().at("SHOP.NOTES")}}), IsEmpty());
  EXPECT_EQ(mirror().tables.back().state, "loading");
  server.kill();
  flashback->mend();
  server.start();
  ASSERT_TRUE(await([&] {
    churn(1);
    return mirror().state == "stopped" || server.log().find("SHOP.STOCK is loaded") != std::string::npos;
  }));
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, WhatPeopleBuiltOutlivesAReloadThatMakesTheTableAnewAndAKill) {
  target = make_postgres_database();
  fill_tables(20);
  connect();
  start();
  ASSERT_THAT(differences_once_loaded(), IsEmpty());
  target->query(
      "ALTER TABLE shop.stock RENAME note TO mine; GRANT SELECT ON shop.stock TO PUBLIC;"
      "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM shop.stock;"
      "CREATE VIEW doomed AS SELECT mine FROM shop.stock WHERE id = 1");
  ASSERT_EQ(server.run({"reload", "--table", "shop.stock"}).status, 0);
  ASSERT_TRUE(await([&] {
    source.heartbeat();
    return !mirror().set_aside.empty();
  }));
  server.kill();
  server.start();
  ASSERT_THAT(differences_once_loaded(), IsEmpty());
  EXPECT_EQ(target->value("SELECT * FROM total"), "20");
  EXPECT_EQ(target->value("SELECT has_table_privilege('public', 'shop.stock', 'SELECT')"), "t");
  EXPECT_THAT(mirror().set_aside, SizeIs(1));
  EXPECT_THAT(server.run({"status"}).out, HasSubstr("the view public.doomed, whose definition is in"));
  target->query("DELETE FROM {set_aside}");
  EXPECT_TRUE(await([&] { return mirror().set_aside.empty(); }));
}

TEST_F(BaselineTest, APlanDropsOnlyItsOwnTableThatTheSourceHasDropped) {
  source.create_table({"SHOP.NEWS", {sim::number("ID")}});
  fill_tables(5);
  connect(
      "baseline = true\n[[plan]]\nname = 'stock'\ntables = ['SHOP.STOCK']\ntarget = "
      "'sqlite:copy.db'\nend_date = '2001-01-01'\n"
      "[[plan]]\nname = 'rest'\ntables = ['SHOP.N*']\ntarget = 'sqlite:copy.db'\nend_date = '2001-01-01'");
  start();
  ASSERT_TRUE(await([&] { return server_status().agents.at(0).link.connected; }));
  for (const char* plan : {"rest", "stock"})
    ASSERT_EQ(server.run({"snapshot", "take", "--plan", plan}).status, 0);
  source.ddl().purge(*notes);
  ASSERT_EQ(server.run({"snapshot", "take", "--plan", "rest"}).status, 0);
  EXPECT_EQ(query("SELECT group_concat(name) FROM (SELECT name FROM sqlite_schema WHERE type = 'table' AND "
                  "name LIKE 'SHOP.%' ORDER BY 1)",
                  "copy.db"),
            "SHOP.NEWS,SHOP.STOCK");
}

TEST_F(BaselineTest, ATableThatJoinsTheFilterIsLoadedByItself) {
  fill_tables(60);
  connect("baseline = true", "[filter]\nexclude = ['SHOP.NOTES']");
  start();
  ASSERT_TRUE(reaches([](const auto& status) { return status.baseline == "done"; }));
  churn(5);
  agent.stop();
  write_agent("");
  agent.start();
  ASSERT_TRUE(await([&] {
    churn(1);
    return mirror().tables.size() == 2;
  }));
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, ATableThatIsExcludedInMidBaselineIsNeitherLoadedNorAnnounced) {
  fill_tables(10);
  connect();
  flashback->fail("%NOTES%AS OF%", connection_lost);
  start();
  ASSERT_TRUE(waits_for_the_source());
  agent.stop();
  write_agent("", "[filter]\nexclude = ['SHOP.NOTES']");
  agent.start();
  ASSERT_TRUE(
      reaches([](const auto& status) { return status.baseline == "done" && status.tables.size() == 1; }));
  EXPECT_EQ(mirror().tables.at(0).name, "STOCK");
  EXPECT_THAT(server.log(), testing::Not(HasSubstr("will be loaded")));
}

TEST_F(BaselineTest, ATargetWithRowsIsRefusedBeforeAnyRowIsRead) {
  fill_tables(10);
  connect();
  target->query("CREATE TABLE {SHOP.STOCK} AS SELECT 1 AS ID, 'precious' AS NOTE");
  start();
  ASSERT_TRUE(reaches([](const auto& status) { return status.state == "stopped"; }));
  EXPECT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("it has rows"));
  EXPECT_EQ(target->value("SELECT NOTE FROM {SHOP.STOCK}"), "precious");
  target->query("DROP TABLE {SHOP.STOCK}");
  server.run({"resume"});
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, ACopyMadeByOtherMeansIsFollowedFromItsScn) {
  fill_tables(20);
  connect();
  agent.start();
  churn(5);
  const auto reader = source::oracle_reader(
      {parse_oracle_url("", flashback->url(driver_folder())), {"SHOP"}, {}, folder / "work"});
  const snapshots::Store elsewhere(real_disk(), folder / "elsewhere");
  const snapshots::Snapshot copy = elsewhere.open(take_snapshot(*reader, elsewhere, {}));
  mirror::load_snapshot(copy, *make_target(target->url(), {}), {});
  target->query("DELETE FROM {position}");
  churn(5);
  connect("start_scn = 5");
  server.start();
  ASSERT_TRUE(reaches([](const auto& status) { return status.state == "stopped"; }));
  EXPECT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("the changes between are missing"));
  server.stop();
  connect(fmt::format("start_scn = {}", copy.manifest().scn));
  server.start();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, APlanMirrorsWithCaptureOffAndTheCommandsManageItsSnapshots) {
  fill_tables(10);
  connect();
  write_agent("capture = false");
  write_text(server.config(),
             fmt::format("[link]\nlisten = '127.0.0.1:{}'\n[[plan]]\nname = 'daily'\nagent = 'orders'\n"
                         "secret_file = 'secret'\nkeep_count = 1\ntarget = '{}'\n",
                         port, target->url()));
  EXPECT_THAT(server.run({"snapshot", "take"}).err, HasSubstr("the server is not running"));
  start();
  ASSERT_TRUE(await([&] { return server.log().find("plan daily: loaded 20 rows") != std::string::npos; }));
  EXPECT_EQ(agent_status().state, "off");
  churn(5);
  ASSERT_EQ(server.run({"snapshot", "take", "--plan", "daily"}).status, 0);
  EXPECT_THAT(target->differences(source.state()), IsEmpty());
  server.stop();

  ASSERT_THAT(store().list(), SizeIs(1));
  const std::string name = store().list().front().name;
  EXPECT_THAT(server.run({"snapshot", "list"}).out, AllOf(HasSubstr(name), HasSubstr("20 rows")));
  EXPECT_EQ(
      server.run({"snapshot", "load", name, "--target", "sqlite:" + (folder / "copy.db").string()}).status,
      0);
  EXPECT_THAT(sim::differences(source.state(), folder / "copy.db"), IsEmpty());
  EXPECT_THAT(server.run({"snapshot", "prune"}).out, HasSubstr("removes no snapshot"));
  EXPECT_EQ(server.run({"snapshot", "verify"}).status, 0);
  write_text(store().folder() / name / "manifest", "damaged");
  EXPECT_EQ(server.run({"snapshot", "verify"}).status, 1);
}

TEST_F(BaselineTest, WhatInitWritesPassesCheckAndRunsWithOneCommandOnEachHost) {
  fill_tables(10);
  connect();
  for (const Path& file : {agent.config(), server.config(), folder / "secret"}) std::filesystem::remove(file);
  ASSERT_EQ(run_redomirror({"init", folder.path(), "--source", flashback->url(driver_folder()), "--schema",
                            "SHOP", "--server", fmt::format("127.0.0.1:{}", port), "--target", target->url()})
                .status,
            0);
  std::string text = read_text(server.config());
  write_text(server.config(), text.replace(text.find(":7421"), 5, fmt::format(":{}", free_port())));
  source.heartbeat();
  server.start();
  const ProcessResult check = agent.run({"check"});
  EXPECT_EQ(check.status, 0) << check.out;
  EXPECT_THAT(check.out, HasSubstr("the 2 tables can be read"));
  agent.start();
  churn(3);
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(BaselineTest, RandomTablesUnderDdlSurviveRepeatedLossOfUndoAndReloads) {
  const auto workload = sim::make_workload("evolving", source);
  workload->run(60);
  workload->commit_open_transactions();
  connect();
  start();
  for (int round = 0; round < 30; ++round) {
    workload->run(5);
    if (round % 5 == 0) flashback->forget_undo();
    // By now DDL may have spoilt four SCNs in a row, after which the mirror waits for its operator.
    if (round == 10 && !reaches([](const auto& status) { return status.baseline != "reading"; })) {
      ASSERT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("ORA-0"));
      server.run({"resume"});
    }
    const Scn wanted = source.scn();
    ASSERT_TRUE(round < 10 || reaches([&](const auto& status) { return status.applied.scn >= wanted; }))
        << server.log();
    if (round % 10 == 5) server.run({"reload", "--table", "*.*"});
  }
  workload->commit_open_transactions();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

}  // namespace
}  // namespace redomirror::test
