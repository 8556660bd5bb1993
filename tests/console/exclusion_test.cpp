// Real processes whose filter excludes something. Each test ends by searching all that the server has stored.
#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "sim/flashback/flashback.h"
#include "tests/console/console_test.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

namespace fs = std::filesystem;

class ExclusionTest : public ConsoleTest {
 protected:
  ExclusionTest() {
    write_rows();
    flashback.emplace(source, folder / "source.db");
  }

  // The journal is not compressed, so that it can be searched.
  void exclude(const std::string& patterns) {
    const std::string source_url = flashback.value().url(program_path("redomirror").parent_path());
    configure({.source = fmt::format("url = '{}'\nschemas = ['SHOP']", source_url),
               .agent = fmt::format("compression = 'none'\n[filter]\nexclude = [{}]", patterns),
               .server = "baseline = true\n" + listen_section(),
               .dictionary = "agent-state/dictionary.txt"});
  }

  void start_excluding(const std::string& patterns) {
    exclude(patterns);
    start();
    ASSERT_TRUE(mirrors_new_rows());
  }

  void write_rows() {
    std::string pages;
    while (pages.size() < 20'000) pages += secret;
    auto transaction = source.begin();
    transaction.insert(staff, {++last_row, "public name", secret, sim::Value::bytes(pages)});
    transaction.insert(vault, {last_row, secret});
    transaction.insert(orders, {last_row, "public note"});
    transaction.commit();
  }

  bool mirrors_new_rows() {
    write_rows();
    return await([&] {
      source.heartbeat();
      const monitor::MirrorStatus status = mirror();
      return status.applied.scn >= source.last_commit_scn() && order_count() == std::to_string(last_row) &&
             std::ranges::all_of(status.tables, [](const monitor::TableStatus& table) {
               return table.state == "in_step" || table.state == "left_behind";
             });
    });
  }

  void rename_everything() {
    source.ddl().rename_column(staff, "PIN", "CODE");
    source.ddl().rename_column(staff, "SCAN", "IMAGE");
    source.ddl().rename(staff, "PEOPLE");
    source.ddl().rename(vault, "OLD_VAULT");
  }

  // The agent then has to begin with a dictionary that has only the new names.
  void lose_agents_folder_and_logs() {
    agent.kill();
    fs::remove_all(folder / "agent-state");
    for (int log = 0; log < 4; ++log) source.switch_log();
    for (const auto& file : fs::directory_iterator(source.archive_dir())) fs::remove(file);
    source.heartbeat();
  }

  void exclude_in_console(const json& patterns) {
    call("configure_agent", {{"settings", {{"exclude", patterns}}}});
    ASSERT_TRUE(await([&] { return agent.log().find("the filter has changed") != std::string::npos; }));
  }

  std::vector<std::string> files_with(const std::string& text) const {
    std::vector<std::string> names;
    for (const auto& file : fs::recursive_directory_iterator(folder.path())) {
      const std::string name = fs::relative(file.path(), folder.path());
      const bool is_servers =
          name.starts_with("server-state") || name.starts_with("mirror.db") || name == "copy.db";
      if (is_servers && file.is_regular_file() && read_text(file.path()).find(text) != std::string::npos)
        names.push_back(name);
    }
    return names;
  }

  // A snapshot is compressed, so it is searched in a copy.
  void expect_no_secret_on_the_server() {
    call("snapshot.take");
    call("snapshot.load", {{"name", call("snapshot.list").at("snapshots").back().at("name")},
                           {"target", "sqlite:" + (folder / "copy.db").string()}});
    server.stop();
    EXPECT_THAT(files_with("public name"),
                AllOf(testing::Contains(HasSubstr(".segment")), testing::Contains("copy.db")));
    EXPECT_THAT(files_with(secret), IsEmpty());
  }

  static constexpr const char* all_secrets = "'SHOP.STAFF.PIN', 'shop.staff.scan', 'SHOP.VAULT'";
  const std::string secret = "s3cr3t-value";
  const sim::Table& staff = source.create_table({"SHOP.STAFF",
                                                 {sim::number("ID").primary_key(), sim::varchar2("NAME", 40),
                                                  sim::varchar2("PIN", 40), sim::blob("SCAN")}});
  const sim::Table& vault =
      source.create_table({"SHOP.VAULT", {sim::number("ID").primary_key(), sim::varchar2("WORD", 40)}});
  int last_row = 0;
  std::optional<sim::Flashback> flashback;
};

TEST_F(ExclusionTest, RenamedColumnsAndTablesStayOutOfRedoReloadsRepairsAndSnapshotsAcrossARestart) {
  start_excluding(all_secrets);
  rename_everything();
  ASSERT_TRUE(mirrors_new_rows());
  EXPECT_TRUE(await([&] { return agent.log().find("SHOP.OLD_VAULT is not mirrored") != std::string::npos; }));
  agent.kill();
  write_rows();
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());
  // It goes by the last checkpoint.
  const auto tells_of_both = testing::Matches(
      AllOf(HasSubstr("SHOP.PEOPLE.CODE is not mirrored"), HasSubstr("SHOP.OLD_VAULT is not mirrored")));
  EXPECT_TRUE(await([&] { return tells_of_both(agent.run({"check"}).out); }));

  call("reload", {{"tables", {"SHOP.PEOPLE"}}});
  ASSERT_TRUE(mirrors_new_rows());
  write_to_target(R"(DELETE FROM "SHOP.PEOPLE" WHERE "ID" = 1)");
  std::jthread ticking([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      source.heartbeat();
  });
  EXPECT_THAT(server.run({"verify", "--repair"}).out, HasSubstr("SHOP.PEOPLE: repaired"));
  ticking = {};
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, APatternWithTheNewNameHoldsForTheRedoThatARejoinReadsAgain) {
  start_excluding(all_secrets);
  rename_everything();
  ASSERT_TRUE(mirrors_new_rows());
  agent.stop();
  exclude("'SHOP.PEOPLE.CODE', 'SHOP.PEOPLE.IMAGE', 'SHOP.OLD_VAULT'");
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());
  call("rejoin", {{"force", true}});
  agent.stop();
  fs::remove_all(folder / "agent-state/journal");
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, RenamesAreRememberedThoughTheAgentsFolderAndTheLogsAreLost) {
  start_excluding(all_secrets);
  ASSERT_TRUE(await([&] { return read_text(folder / "server-state/console/withheld.json").size() > 200; }));
  rename_everything();
  lose_agents_folder_and_logs();
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, TheConsolesExclusionsOutlastEitherStateFolder) {
  exclude("");
  source.heartbeat();
  server.start();
  call("configure_agent", {{"settings", {{"exclude", {"SHOP.STAFF.PIN", "SHOP.STAFF.SCAN", "SHOP.VAULT"}}}}});
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());

  // The new folder knows no exclusion, and captures while the server is away.
  agent.kill();
  server.stop();
  fs::remove_all(folder / "agent-state");
  agent.start();
  write_rows();
  ASSERT_TRUE(await([&] { return agent_status().captured.scn >= source.last_commit_scn(); }));
  server.start();
  ASSERT_TRUE(mirrors_new_rows());
  server.stop();
  EXPECT_THAT(files_with(secret), IsEmpty());

  fs::rename(folder / "server-state/console/accounts.json", folder / "accounts.json");
  fs::remove_all(folder / "server-state");
  fs::create_directories(folder / "server-state/console");
  fs::rename(folder / "accounts.json", folder / "server-state/console/accounts.json");
  server.start();
  ASSERT_TRUE(await([&] { return call("settings")["agent"]["delivered"] == true; }));
  EXPECT_THAT(call("settings")["agent"]["settings"]["exclude"]["value"], testing::SizeIs(3));
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, AnEditInTheConsoleWhileTheFilesListsAreUnknownLiftsNothing) {
  exclude("'SHOP.STAFF.PIN', 'SHOP.STAFF.SCAN'");
  source.heartbeat();
  server.start();
  EXPECT_THAT(refusal("configure_agent", {{"settings", {{"include", {"SHOP.*"}}}}}),
              HasSubstr("is not known"));
  call("configure_agent", {{"settings", {{"exclude", {"SHOP.VAULT"}}}}});
  agent.start();
  ASSERT_TRUE(mirrors_new_rows());
  EXPECT_EQ(call("settings")["agent"]["settings"]["exclude"]["value"],
            json({"SHOP.STAFF.PIN", "SHOP.STAFF.SCAN", "SHOP.VAULT"}));
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, MovedRowsNewTablesAndDefaultsDoNotCarryItOut) {
  start_excluding(std::string(all_secrets) + ", 'SHOP.TMP_*', 'SHOP.*.TOKEN'");
  source.ddl().move(vault);
  source.ddl().move(staff);
  source.ddl().create_table_as({"SHOP.TMP_COPY", {sim::varchar2("WORD", 40)}}, {{secret}});
  source.ddl().create_table_as({"SHOP.LOGINS", {sim::number("ID"), sim::varchar2("TOKEN", 40)}},
                               {{7, secret}});
  source.ddl().add_column(staff, sim::varchar2("TOKEN", 40).with_default(secret));
  source.ddl().rename_column(staff, "TOKEN", "TICKET");
  ASSERT_TRUE(mirrors_new_rows());
  EXPECT_EQ(query(R"(SELECT "ID" FROM "SHOP.LOGINS")"), "7");
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, NorDoesAMoveOfATableThatIsMerelyNotIncluded) {
  const sim::Table& pay = source.create_table({"HR.PAY", {sim::varchar2("WORD", 40)}});
  source.ddl().purge(staff);
  const std::string source_url = flashback.value().url(program_path("redomirror").parent_path());
  configure({.source = fmt::format("url = '{}'\nschemas = ['SHOP']", source_url),
             .agent = "compression = 'none'\n[filter]\ninclude = ['SHOP.ORDERS', 'SHOP.NEW*']",
             .server = "baseline = true\n" + listen_section(),
             .dictionary = "agent-state/dictionary.txt"});
  start();
  ASSERT_TRUE(await([&] { return source.heartbeat(), order_count() == "1"; }));
  auto transaction = source.begin();
  transaction.insert(pay, {secret});
  transaction.commit();
  source.ddl().move(vault);
  source.ddl().move(pay);
  source.ddl().create_table_as({"SHOP.COPY", {sim::varchar2("WORD", 40)}}, {{secret}});
  source.ddl().create_table_as({"SHOP.NEWS", {sim::varchar2("WORD", 40)}}, {{"public name"}});
  ASSERT_TRUE(await([&] { return source.heartbeat(), mirror().applied.scn >= source.last_commit_scn(); }));
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, NorDoesTheTextOfAViewOrOfCode) {
  start_excluding(all_secrets);
  source.ddl().other(sim::SqlCommand::create_view, "SHOP.KNOWN",
                     "CREATE VIEW known AS SELECT id FROM staff WHERE pin = '" + secret + "'");
  source.ddl().other(sim::SqlCommand::create_view, "SHOP.OPEN",
                     "CREATE VIEW open AS SELECT id FROM staff WHERE name = 'said openly'");
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
  EXPECT_THAT(files_with("said openly"), testing::Not(IsEmpty()));
}

TEST_F(ExclusionTest, AMisspeltColumnStopsCaptureAndLoadsUntilItIsCorrected) {
  exclude("'SHOP.STAFF.PINN', 'SHOP.STAFF.SCAN', 'SHOP.VAULT'");
  start();
  write_rows();
  ASSERT_TRUE(await([&] {
    return alarm_text(agent_status().alarms, "capture_stopped").find("PINN, which SHOP.STAFF lacks") !=
           std::string::npos;
  }));
  EXPECT_THAT(refusal("snapshot.take", json::object()), HasSubstr("PINN"));
  const ProcessResult checked = agent.run({"check"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, HasSubstr("PINN, which SHOP.STAFF lacks"));
  EXPECT_EQ(run_redomirror(
                {"dictionary", "show", folder / "agent-state/dictionary.txt", "--exclude", "shop.staff.pinn"})
                .status,
            2);
  agent.stop();
  exclude(all_secrets);
  agent.start();
  call("resume");
  ASSERT_TRUE(mirrors_new_rows());
  ASSERT_TRUE(mirrors_new_rows());
  expect_no_secret_on_the_server();
}

TEST_F(ExclusionTest, ANewAgentSendsNothingAndSaysWhyWhileTheServerCannotConfirmItsFilter) {
  exclude("");
  write_text(folder / "server-state/console/withheld.json", "damaged");
  start();
  write_rows();
  ASSERT_TRUE(await([&] { return !alarm_text(agent_status().alarms, "filter_unconfirmed").empty(); }));
  EXPECT_THAT(call("settings")["agent"].dump(), HasSubstr("withheld.json"));
  EXPECT_THAT(files_with("public name"), IsEmpty());
  fs::remove(folder / "server-state/console/withheld.json");
  EXPECT_TRUE(mirrors_new_rows());
}

TEST_F(ExclusionTest, ANewlyExcludedColumnsValuesLeaveTheTarget) {
  start_excluding("'SHOP.VAULT'");
  ASSERT_EQ(query(R"(SELECT count("PIN") FROM "SHOP.STAFF")"), "2");
  exclude_in_console({"SHOP.STAFF.PIN", "SHOP.STAFF.SCAN"});
  ASSERT_TRUE(mirrors_new_rows());
  server.stop();
  EXPECT_EQ(query(R"(SELECT count("NAME") FROM "SHOP.STAFF")"), "3");
  EXPECT_THAT(files_with(secret), Not(testing::Contains(HasSubstr("mirror.db"))));
}

}  // namespace
}  // namespace redomirror::test
