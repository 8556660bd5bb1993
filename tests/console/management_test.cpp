// What an admin changes from the console, and the traces that it leaves.
#include <csignal>
#include <future>

#include "control/agent_settings.h"
#include "tests/console/console_test.h"

namespace redomirror::test {
namespace {

class ManagementTest : public ConsoleTest {
 protected:
  bool agent_has_its_settings() const {
    return await([&] { return call("settings")["agent"]["delivered"] == true; });
  }
};

TEST_F(ManagementTest, AgentSettingsCrossTheLinkOutliveItsRestartAndCanBeHandedBack) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  call("configure_agent", {{"settings", {{"channels", 2}, {"exclude", {"SHOP.ORDERS"}}}}});
  ASSERT_TRUE(agent_has_its_settings());
  EXPECT_EQ(call("settings")["agent"]["settings"]["channels"],
            json({{"value", 2}, {"origin", "console"}, {"file_value", 4}}));
  EXPECT_TRUE(await([&] { return agent_status().link.channels == 2; }));
  ASSERT_TRUE(await([&] { return agent.log().find("the filter has changed") != std::string::npos; }));

  server.stop();
  agent.kill();
  agent.start();
  commit_order("not mirrored");
  source.heartbeat();
  ASSERT_TRUE(await([&] { return agent_status().captured.scn + 1 >= source.scn(); }));
  server.start();
  catch_up();
  EXPECT_EQ(order_count(), "1");

  call("configure_agent", {{"settings", {{"channels", nullptr}}}});
  EXPECT_TRUE(await([&] { return agent_status().link.channels == 4; }));
  EXPECT_EQ(call("settings")["agent"]["settings"]["channels"]["origin"], "file");
}

TEST_F(ManagementTest, ATimetableLimitsTheLinkUntilItIsRemoved) {
  start();
  const json always = {
      {"days", {1, 2, 3, 4, 5, 6, 7}}, {"from", "00:00"}, {"to", "00:00"}, {"limit", "16KB"}};
  call("configure_agent", {{"settings", {{"bandwidth_timetable", json::array({always})}}}});
  ASSERT_TRUE(await([&] {
    if (agent_status().link.holdup == "bandwidth_limit") return true;
    if (agent_status().backlog_batches == 0) commit_megabytes(1);
    return false;
  }));
  call("configure_agent", {{"settings", {{"bandwidth_timetable", nullptr}}}});
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(ManagementTest, WrongSettingsAreRefusedAndNothingIsStored) {
  server.start();
  const auto of_agent = [&](const json& settings) {
    return refusal("configure_agent", {{"settings", settings}});
  };
  EXPECT_THAT(of_agent({{"channels", 0}}), HasSubstr("number of channels"));
  EXPECT_THAT(of_agent({{"channels", 2}, {"bandwidth_limit", "1KB"}}), HasSubstr("usable limit"));
  EXPECT_THAT(of_agent({{"include", {"A.B.C.D"}}}), Not(IsEmpty()));
  EXPECT_THAT(of_agent({{"chanels", 2}}), HasSubstr("no setting"));
  EXPECT_THAT(refusal("configure_mirror", {{"settings", {{"delay", "soon"}}}}), HasSubstr("not a duration"));
  EXPECT_THAT(call("settings").dump(), Not(HasSubstr("console")));
}

TEST_F(ManagementTest, AChangeWithAParameterThatItDoesNotKnowIsNotMade) {
  start();
  ASSERT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(refusal("promote", {{"dry-run", true}}), HasSubstr("takes no 'dry-run'"));
  EXPECT_THAT(refusal("pause", {{"dry_run", true}}), HasSubstr("nothing was done"));
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(ManagementTest, ADelayFromTheConsoleOutlivesARestart) {
  start();
  ASSERT_THAT(catch_up(), IsEmpty());
  call("configure_mirror", {{"settings", {{"delay", "1h"}}}});
  server.kill();
  commit_order();
  server.start();
  ASSERT_TRUE(mirror_becomes("delaying"));
  EXPECT_EQ(order_count(), "0");
  call("configure_mirror", {{"settings", {{"delay", nullptr}}}});
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(ManagementTest, OverwriteResolvesAConflictAndAppliedDdlIsListed) {
  start();
  ASSERT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(call("conflicts").at("conflicts"), IsEmpty());
  write_to_target(R"(INSERT INTO "SHOP.ORDERS" (ID, NOTE) VALUES (1, 'by hand'))");
  commit_order();
  source.ddl().rename(orders, "SALES");
  ASSERT_TRUE(mirror_becomes("stopped"));
  call("configure_mirror", {{"settings", {{"on_conflict", "overwrite"}}}});
  EXPECT_THAT(catch_up(), IsEmpty());
  ASSERT_EQ(mirror().recent_ddl.size(), 1U);
  EXPECT_EQ(mirror().recent_ddl.front().table, "SHOP.SALES");
  const json conflicts = call("conflicts").at("conflicts");
  ASSERT_EQ(conflicts.size(), 1U);
  EXPECT_EQ(conflicts[0].at("resolution"), "overwritten");
  EXPECT_THAT(conflicts[0].at("target_values").get<std::string>(), HasSubstr("by hand"));
}

TEST_F(ManagementTest, AnAddedMirrorEnrolsItsAgentAndCanBeRemoved) {
  start();
  commit_order();
  EXPECT_THAT(refusal("add_mirror", {{"name", "../up"}, {"target", "sqlite:up.db"}}),
              HasSubstr("usable name"));
  EXPECT_THAT(refusal("add_mirror", {{"name", "twin"}, {"target", "sqlite:mirror.db"}}),
              HasSubstr("same target"));
  const json added = call("add_mirror", {{"name", "second"}, {"target", "sqlite:second.db"}});

  const Path host = folder / "second-host";
  std::filesystem::create_directory(host);
  for (const char* shared : {"archive", "dictionary.json"})
    std::filesystem::create_symlink(folder / shared, host / shared);
  write_text(host / "agent.toml", added.at("agent_config").get<std::string>());
  write_text(host / "secret", added.at("secret").get<std::string>());
  source.heartbeat();
  source.switch_log();
  ServiceProcess second_agent("agent", host / "agent.toml");
  second_agent.start();
  EXPECT_TRUE(await([&] { return order_count("second.db") == "1"; }));
  EXPECT_THAT(catch_up(), IsEmpty());

  server.stop();
  server.start();
  EXPECT_EQ(call("settings", {{"mirror", "second"}})["mirror"]["origin"], "console");
  EXPECT_THAT(refusal("remove_mirror", {{"mirror", "orders"}}), HasSubstr("added no mirror"));
  call("remove_mirror", {{"mirror", "second"}});
  EXPECT_EQ(server_status().mirrors.size(), 1U);
  EXPECT_EQ(order_count("second.db"), "1");
}

TEST_F(ManagementTest, AddingAndRemovingMirrorsAndPlansDisturbsNoOtherMirror) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  call("add_mirror", {{"name", "twin"}, {"agent", "orders"}, {"target", "sqlite:twin.db"}});
  call("save_plan", {{"name", "old"}, {"agent", "orders"}, {"end_date", "2020-01-01"}});
  call("add_mirror", {{"name", "lonely"}, {"target", "sqlite:lonely.db"}});
  commit_order();
  EXPECT_THAT(catch_up("twin", "twin.db"), IsEmpty());
  call("remove_plan", {{"name", "old"}});
  for (const char* name : {"twin", "lonely"}) call("remove_mirror", {{"mirror", name}});
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_EQ(order_count("twin.db"), "2");
  EXPECT_EQ(server_status().agents.size(), 1U);
  // A restart would have reset the count, and hung up on the agent.
  EXPECT_EQ(mirror().rows.total, 3U);
  EXPECT_THAT(agent.log(), Not(HasSubstr("the server was stopped")));
}

TEST_F(ManagementTest, APlanIsNeverReplacedByANewOneOrFromAnotherAgent) {
  server.start();
  call("add_mirror", {{"name", "second"}, {"target", "sqlite:second.db"}});
  call("add_plan", {{"name", "nightly"}, {"agent", "orders"}, {"keep_count", 7}});
  const json before = call("plan_settings");
  for (const char* agent_name : {"orders", "second"})
    EXPECT_THAT(refusal("add_plan", {{"name", "nightly"}, {"agent", agent_name}}), HasSubstr("already"));
  EXPECT_THAT(refusal("save_plan", {{"name", "nightly"}, {"agent", "second"}}),
              HasSubstr("belongs to agent orders"));
  EXPECT_EQ(call("plan_settings"), before);

  call("save_plan", {{"name", "nightly"}, {"keep_count", 9}});
  const json edited = call("plan_settings")["plans"][0];
  EXPECT_EQ(edited.at("agent"), "orders");
  EXPECT_EQ(edited.at("keep_count"), 9);
}

TEST_F(ManagementTest, AMirrorGoesWithItsPlansAndLeavesNothingToANewOneOfItsName) {
  server.start();
  const json second = {{"name", "second"}, {"target", "sqlite:second.db"}};
  call("add_mirror", second);
  call("add_plan", {{"name", "its"}, {"agent", "second"}});
  call("add_plan", {{"name", "other"}, {"agent", "orders"}});
  call("pause", {{"mirror", "second"}});
  call("configure_agent", {{"agent", "second"}, {"settings", {{"channels", 2}}}});
  const Path state = folder / "server-state";
  std::filesystem::create_directories(state / "snapshots/second");
  write_text(state / "snapshots/second/old", "rows");
  call("remove_mirror", {{"mirror", "second"}});
  const json plans = call("plan_settings").at("plans");
  ASSERT_EQ(plans.size(), 1U);
  EXPECT_EQ(plans[0].at("name"), "other");

  EXPECT_THAT(refusal("add_mirror", {{"name", "second"}, {"target", "sqlite:mirror.db"}}),
              HasSubstr("same target"));
  EXPECT_TRUE(real_disk().exists(state / "mirrors/second/orders"));
  call("add_mirror", second);
  EXPECT_FALSE(real_disk().exists(state / "mirrors/second/orders"));
  EXPECT_THAT(call("settings", {{"mirror", "second"}})["agent"]["settings"], IsEmpty());
  EXPECT_FALSE(real_disk().exists(state / "snapshots/second/old"));
  const Path kept = state / "snapshots/.removed/second";
  EXPECT_TRUE(real_disk().exists(kept / real_disk().list(kept).at(0) / "old"));
}

TEST_F(ManagementTest, APreviewIsAuditedButIsNoJob) {
  start();
  ASSERT_THAT(catch_up(), IsEmpty());
  call("promote", {{"dry_run", true}});
  call("snapshot.prune", {{"dry_run", "true"}});
  EXPECT_THAT(call("jobs").at("jobs"), IsEmpty());
  EXPECT_EQ(call("audit_trail")["entries"][1]["params"]["dry_run"], true);
  call("snapshot.prune", {{"dry_run", false}});
  EXPECT_EQ(call("jobs").at("jobs").size(), 1U);
}

TEST_F(ManagementTest, AWrongReplacementOfADdlIsShownAndWithdrawn) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  write_to_target(R"(CREATE TABLE "SHOP.SALES" (ID))");
  source.ddl().rename(orders, "SALES");
  const auto stops_on = [&](const std::string& word) {
    return await([&] {
      const auto now = mirror();
      return now.state == "stopped" && now.current_transaction && !now.alarms.empty() &&
             now.alarms.front().problem.find(word) != std::string::npos;
    });
  };
  ASSERT_TRUE(stops_on("SALES"));
  const Scn scn = mirror().current_transaction.value().failed_ddl_scn;
  call("skip", {{"replacement", "DROP TABLE misspelt"}});
  ASSERT_TRUE(stops_on("misspelt"));
  EXPECT_EQ(call("ddl.replacements").at("replacements"),
            json::array({{{"scn", scn}, {"sql", "DROP TABLE misspelt"}, {"pending", true}}}));
  EXPECT_THAT(refusal("ddl.withdraw", {{"scn", scn + 1}}), HasSubstr("no order"));

  write_to_target(R"(DROP TABLE "SHOP.SALES")");
  call("ddl.withdraw", {{"scn", scn}});
  EXPECT_THAT(call("ddl.replacements").at("replacements"), IsEmpty());
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(ManagementTest, AChangeThatCannotTakeEffectChangesNothing) {
  start();
  EXPECT_THAT(refusal("save_plan", {{"name", "nightly"}, {"agent", "absent"}}), HasSubstr("no agent"));
  call("add_mirror", {{"name", "first"}, {"target", "sqlite:first.db"}});
  const Path sections = folder / "server-state/console/mirrors";
  write_text(sections / "by-hand.toml",
             "[[mirror]]\nname = 'hand'\ntarget = 'sqlite:hand.db'\nsecret_file = 'absent'");
  EXPECT_THAT(refusal("add_mirror", {{"name", "second"}, {"target", "sqlite:second.db"}}),
              HasSubstr("secret file"));
  EXPECT_THAT(real_disk().list(sections), testing::ElementsAre("by-hand.toml", "first.secret", "first.toml"));
  EXPECT_THAT(call("plan_settings").at("plans"), IsEmpty());
  EXPECT_EQ(call("status").at("mirrors").size(), 2U);

  std::filesystem::remove(sections / "by-hand.toml");
  std::filesystem::remove(folder / "secret");  // What is running does not need it again.
  call("add_mirror", {{"name", "second"}, {"target", "sqlite:second.db"}});
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(ManagementTest, AFrozenAgentBlocksNeitherTheStatusNorAShutdown) {
  start();
  ASSERT_THAT(catch_up(), IsEmpty());
  agent.signal(SIGSTOP);
  auto taking = std::async(std::launch::async, [&] { return server.run({"snapshot", "take"}); });
  ASSERT_TRUE(await([&] { return !call("jobs")["jobs"].empty(); }));
  call("add_mirror", {{"name", "twin"}, {"agent", "orders"}, {"target", "sqlite:twin.db"}});
  EXPECT_EQ(call("status").at("mirrors").size(), 2U);
  EXPECT_EQ(server.stop().status, 0);
  EXPECT_THAT(taking.get().err, testing::AnyOf(HasSubstr("abandoned"), HasSubstr("is stopping")));
  agent.signal(SIGCONT);
}

TEST_F(ManagementTest, AnotherServerIsManagedFromHereAndNotesForWhom) {
  Deployment far;
  const ConsoleAccess far_console(far);
  far.server.start();
  server.start();
  EXPECT_THAT(refusal("add_server", {{"name", "far"}, {"url", far_console.url}, {"token", admin_token}}),
              HasSubstr("not known"));
  EXPECT_THAT(refusal("add_server", {{"name", "far"}, {"url", "127.0.0.1"}, {"token", admin_token}}),
              HasSubstr("not the address"));
  call("add_server", {{"name", "远端"}, {"url", far_console.url}, {"token", far_console.admin_token}});
  const std::string there = "servers/%E8%BF%9C%E7%AB%AF/";
  call(there + "pause");
  EXPECT_EQ(fetch("GET", api + there + "status", viewer).answer()["mirrors"][0]["state"], "paused");
  EXPECT_NE(mirror().state, "paused");
  EXPECT_EQ(far_console.call("audit_trail")["entries"][0]["user"], "token ops for token ops");
  EXPECT_THAT(call("servers").dump(), Not(HasSubstr(far_console.admin_token)));
  far.server.stop();
  EXPECT_EQ(post(there + "status", json::object(), admin).status, 409);
}

TEST_F(ManagementTest, CommandsOnTheHostAreAuditedAndTheRecordsOutliveARestart) {
  server.start();
  ASSERT_EQ(server.run({"pause"}).status, 0);
  server.stop();
  server.start();
  EXPECT_EQ(call("audit_trail")["entries"][0]["from"], "local");
  EXPECT_EQ(call("jobs")["jobs"][0]["state"], "done");
  EXPECT_THAT(call("events").dump(), HasSubstr("paused at SCN"));
}

TEST(TimetableTest, APeriodPastMidnightBelongsToTheDayOnWhichItBegins) {
  const auto settings = control::agent_settings_from(json::parse(
      R"({"bandwidth_timetable": [{"days": [7], "from": "22:00", "to": "06:00", "limit": "1MB"}]})"));
  const auto limit_at = [&](int weekday, int hour) {
    std::tm local{
        .tm_hour = hour, .tm_mday = 4 + weekday, .tm_year = 126, .tm_isdst = -1};  // In January 2026.
    return settings.bandwidth_at(WallTime(std::chrono::seconds(std::mktime(&local))), 7);
  };
  constexpr int sunday = 0;
  constexpr int monday = 1;
  EXPECT_EQ(limit_at(sunday, 5), 7U);
  EXPECT_EQ(limit_at(sunday, 22), 1U << 20U);
  EXPECT_EQ(limit_at(monday, 5), 1U << 20U);
  EXPECT_EQ(limit_at(monday, 6), 7U);
  EXPECT_EQ(limit_at(monday, 23), 7U);
}

}  // namespace
}  // namespace redomirror::test
