// The console's settings and plans, where the agent can read its source.
#include <fmt/format.h>

#include "sim/flashback/flashback.h"
#include "tests/console/console_test.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

class ConsoleSnapshotTest : public ConsoleTest {
 protected:
  ConsoleSnapshotTest() {
    source.create_table({"SHOP.ITEMS", {sim::number("ID").primary_key()}});
    commit_order();
    flashback.emplace(source, folder / "source.db");
  }

  void start_with(const std::string& agent_end) {
    const std::string source_url = flashback.value().url(program_path("redomirror").parent_path());
    configure({.source = fmt::format("url = '{}'\nschemas = ['SHOP']", source_url),
               .agent = agent_end,
               .server = listen_section()});
    start();
    ASSERT_THAT(catch_up(), IsEmpty());
  }

  json tables_in_a_new_snapshot() const {
    call("snapshot.take");
    return call("snapshot.list").at("snapshots").back().at("tables");
  }

  std::optional<sim::Flashback> flashback;
};

TEST_F(ConsoleSnapshotTest, TheConsolesFilterBindsSnapshotsToo) {
  start_with("");
  call("configure_agent", {{"settings", {{"exclude", {"SHOP.ITEMS"}}}}});
  ASSERT_TRUE(await([&] { return call("settings")["agent"]["delivered"] == true; }));
  EXPECT_EQ(tables_in_a_new_snapshot(), 1);
}

TEST_F(ConsoleSnapshotTest, AnAgentThatAcceptsNoSettingsKeepsItsFilterAndSaysWhy) {
  start_with("accept_settings = false");
  call("configure_agent", {{"settings", {{"exclude", {"SHOP.ITEMS"}}}}});
  ASSERT_TRUE(await([&] { return call("settings").dump().find("accept_settings") != std::string::npos; }));
  EXPECT_EQ(call("settings")["agent"]["delivered"], false);
  EXPECT_EQ(tables_in_a_new_snapshot(), 2);
}

TEST_F(ConsoleSnapshotTest, APlanMadeInTheConsoleRunsAndSurvivesAWrongEdit) {
  start_with("");
  call("save_plan", {{"name", "daily"}, {"tables", {"SHOP.ORDERS"}}, {"keep_count", 2}});
  EXPECT_TRUE(
      await([&] { return !call("snapshot.plans")["plans"][0]["last_snapshot"].get<std::string>().empty(); }));
  EXPECT_THAT(refusal("save_plan", {{"name", "daily"}, {"window", "at night"}}), HasSubstr("times of day"));
  const json plan = call("plan_settings")["plans"][0];
  EXPECT_EQ(plan.at("keep_count"), 2);
  EXPECT_EQ(plan.at("origin"), "console");
  call("remove_plan", {{"name", "daily"}});
  EXPECT_THAT(call("snapshot.plans").at("plans"), IsEmpty());
}

TEST_F(ConsoleSnapshotTest, APlansErrorNamesItsParameterAndItsTablesAreLookedFor) {
  start_with("");
  for (const bool dry_run : {true, false}) {
    const json wrong = {{"name", "daily"}, {"every", "often"}, {"dry_run", dry_run}};
    EXPECT_EQ(post("add_plan", wrong, admin).answer().at("error").at("where"), "every");
    EXPECT_EQ(refusal("add_plan", {{"name", "daily"}, {"agent", "nobody"}, {"dry_run", dry_run}}),
              "there is no agent 'nobody'");
  }
  json plan = {{"name", "daily"}, {"start_date", "2100-01-01"}, {"dry_run", true}};
  plan["tables"] = {"shop.orders", "SHOP.ODRERS"};
  const auto warning = [&] { return call("add_plan", plan).at("warning").get<std::string>(); };
  EXPECT_THAT(warning(), HasSubstr("no mirrored table matches SHOP.ODRERS, and"));

  // A paused mirror has not heard of the new table.
  call("pause");
  source.ddl().create_table({"SHOP.LATER", {sim::number("ID").primary_key()}});
  plan["tables"] = {"shop.lat*"};
  EXPECT_EQ(warning(), "");
  EXPECT_THAT(call("reload", {{"tables", {"SHOP.ORDERS"}}}).at("message"),
              HasSubstr("once the mirror goes on"));
  agent.stop();
  EXPECT_THAT(warning(), HasSubstr("could not be looked for"));
}

TEST_F(ConsoleSnapshotTest, AnEditShowsWhatItWouldRemoveAndAPlansRunsOutliveARestart) {
  start_with("");
  json plan = {{"name", "daily"}, {"start_date", "2100-01-01"}, {"keep_count", 5}};
  call("add_plan", plan);
  const json older = call("snapshot.take", {{"plan", "daily"}}).at("name");
  const json newer = call("snapshot.take", {{"plan", "daily"}}).at("name");
  plan["dry_run"] = true;
  EXPECT_THAT(call("save_plan", plan).at("expired"), IsEmpty());
  plan["keep_count"] = 1;
  EXPECT_EQ(call("save_plan", plan).at("expired"), json::array({older}));
  EXPECT_EQ(call("plan_settings")["plans"][0]["keep_count"], 5);

  server.stop();
  server.start();
  const json stored = call("snapshot.list").at("snapshots");
  ASSERT_EQ(stored.size(), 2U);
  const json runs = call("snapshot.plans");
  EXPECT_EQ(runs["plans"][0]["last_snapshot"], newer);
  EXPECT_EQ(runs["plans"][0]["last_run_ms"], stored[1]["finished_ms"]);
  const WallTime first_day = std::chrono::sys_days(std::chrono::year(2100) / 1 / 1);
  EXPECT_LT(std::chrono::abs(monitor::wall_time(runs["plans"][0]["next_run_ms"]) - first_day),
            std::chrono::days(1));
}

TEST_F(ConsoleSnapshotTest, ACheckThatFindsDamageIsAFailedJob) {
  start_with("");
  call("snapshot.take");
  EXPECT_EQ(call("snapshot.verify").at("good"), true);
  EXPECT_EQ(call("jobs")["jobs"][0]["state"], "done");
  write_text(Path(call("snapshot.list")["snapshots"][0]["folder"].get<std::string>()) / "manifest",
             "damaged");
  const json checked = call("snapshot.verify");
  EXPECT_EQ(checked.at("good"), false);
  const json job = call("jobs")["jobs"][0];
  EXPECT_EQ(job.at("state"), "failed");
  EXPECT_EQ(job.at("message"), checked.at("message"));
}

}  // namespace
}  // namespace redomirror::test
