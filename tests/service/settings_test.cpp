// A setting, a flag or a table's name does what it says, or is refused.
#include <thread>

#include <fmt/format.h>

#include "agent/config.h"
#include "server/config.h"
#include "tests/service/service_test.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

using testing::ElementsAre;

server::Config mirror_with(const std::string& keys, const std::string& target = "sqlite:m.db") {
  return server::read_config(config::Section::parse(
      fmt::format("[[mirror]]\nname = 'a'\nsecret_file = 's'\ntarget = '{}'\n{}", target, keys),
      "/etc/s.toml"));
}

TEST(GivenNamesTest, CaseCountsOnlyInDoubleQuotes) {
  const std::string keys =
      "owners = { bank = 'copy', '\"Mixed\"' = '\"Other\"' }\n"
      "[[mirror.table]]\nmatch = '\"BANK\" . log%'\ntarget_table = 'old.log'\nkey_columns = 'a, b'";
  const ApplyOptions oracle =
      mirror_with("tablespaces = { users = 'dr' }\n" + keys, "oracle://u@tns").mirrors[0].apply;
  EXPECT_EQ(target_owner_of("BANK", oracle), "COPY");
  EXPECT_EQ(target_owner_of("Mixed", oracle), "Other");
  EXPECT_EQ(target_owner_of("MIXED", oracle), "MIXED");
  EXPECT_EQ(oracle.ddl.tablespaces.at("USERS"), "DR");
  EXPECT_EQ(target_name_of("BANK", "LOG_1", oracle), (TargetName{"OLD", "LOG"}));
  EXPECT_THAT(oracle.tables[0].key_columns, ElementsAre("a", "b"));
  EXPECT_EQ(target_owner_of("BANK", mirror_with(keys).mirrors[0].apply), "copy");
}

TEST(GivenSettingsTest, WhatWouldDoNothingOrSomethingElseIsRefused) {
  const std::string plan = "[[plan]]\nname = 'p'\n";
  const std::string rule = "[[mirror.table]]\nmatch = 'A.B'\n";
  for (const auto& refused : std::vector<std::pair<std::string, std::string>>{
           {"owners = { bank = 'A', BANK = 'B' }", "BANK is mapped twice"},
           {"owners = { 'A,B' = 'C' }", "not one name"},
           {"owners = { 'A*' = 'C' }", "wildcard"},
           {"owners = { 'A.T' = 'C.T' }", "not one name"},
           {"ddl = { table = false }", "only an Oracle target"},
           {"tablespaces = { A = 'B' }", "only an Oracle target"},
           {"delay = '3M'", "not a duration"},
           {"[[mirror.table]]\nmatch = 'A.B, A.C'", "not one name"},
           {"[[mirror.table]]\nmatch = 'A.B.C'", "too many dots"},
           {rule + "target_table = 'C.*'", "wildcard"},
           {rule + "target_table = 'C.'", "empty"},
           {"[mirror.verify]\nrate = '100Mb'", "not a size in bytes"},
           {"[mirror.verify]\nevery = '1h'\ntables = ['A.B.C']", "only whole tables"},
           {"[snapshots]\nkeep_for = '3M'", "3 months"},
           {plan + "keep_for = '3m'", "minutes or months"},
           {plan + "tables = ['index:A.B']", "only whole tables"},
           {plan + "owners = { A = 'B' }", "for a plan's target"},
           {plan + "secret_file = 'other'", "differs"},
           {"[console]\ncertificate = 'c'\nprivate_key = 'k'", "console.listen"},
           {"[alerts.email]\nserver = 'smtp://h'\nfrom = 'a@b'\nto = 'a@b'\npassword_file = 'p'",
            "email.user"}}) {
    EXPECT_THAT([&] { mirror_with(refused.first); },
                testing::ThrowsMessage<UsageError>(HasSubstr(refused.second)))
        << refused.first;
  }
  EXPECT_NO_THROW(mirror_with("ddl = { sequence = false, index = false, constraint = false }"));
  EXPECT_EQ(mirror_with(plan + "keep_for = '3min'").plans[0].retention.age, std::chrono::minutes(3));
  EXPECT_EQ(mirror_with(plan + "weekdays = 'mon, fri'").plans[0].schedule.weekdays.count(), 2U);
}

TEST_F(ServiceTest, InitTakesSchemasWithCommasBetweenThem) {
  ASSERT_EQ(
      run_redomirror({"init", folder / "new", "--source", "oracle://u@tns", "--schema", "app, sales"}).status,
      0);
  EXPECT_THAT(agent::read_config(config::Section::load(folder / "new/agent.toml")).source.schemas,
              ElementsAre("app", "sales"));
}

TEST_F(ServiceTest, FlagsAreNeitherPassedOverNorMisread) {
  for (const auto& [flags, problem] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"skip", "--xid", ""}, "its value is empty"},
           {{"snapshot", "take", "--table", ""}, "its value is empty"},
           {{"switchover", "--scn", "0x10"}, "not a whole number"},
           {{"switchover", "--wait", "99999999999999999999"}, "not a whole number"},
           {{"api", "reload", "tables:=" + std::string(50'000, '[') + std::string(50'000, ']')},
            "too deeply"},
           {{"api", "reload", "tables=A.B", "tables=A.C"}, "given twice"}}) {
    const ProcessResult result = server.run(flags);
    EXPECT_EQ(result.status, 2) << flags[0];
    EXPECT_THAT(result.err, HasSubstr(problem));
  }
  EXPECT_EQ(agent.run({"check", "--dictionary", "d"}).status, 2);
  server.start();
  EXPECT_THAT(server.run({"api", "configure_agent", R"(settings:={"bandwidth_limit":"10Mb"})"}).err,
              HasSubstr("could be bits"));
  EXPECT_THAT(server.run({"verify", "--id", "010"}).err, HasSubstr("no comparison 10"));
}

TEST_F(ServiceTest, LowerCaseNamesTakeEffectAndMistypedOnesRaiseAnAlarm) {
  configure({.server = "owners = { shop = 'COPY', SHPO = 'X' }\ntext_rules = ['SHOP.ODRERS.NOTE=hex']\n"
                       "[[mirror.table]]\nmatch = 'shop.orders'\nkey_columns = ['id']\n"
                       "[[mirror.table]]\nmatch = 'SHOP.ORDER'\non_conflict = 'skip'"});
  const std::string problem =
      "matches the owner SHPO, or the rule for SHOP.ORDER, or the text rule for SHOP.ODRERS.NOTE";
  source.heartbeat();
  EXPECT_THAT(server.run({"check", "--dictionary", source.dictionary_file()}).out,
              AllOf(HasSubstr("FAILED  settings"), HasSubstr(problem)));
  start();
  commit_order();
  EXPECT_TRUE(await([&] { return query(R"(SELECT count(*) FROM "COPY.ORDERS")") == "1"; }));
  EXPECT_TRUE(await([&] { return alarm_text(mirror().alarms, "setting_unused").ends_with(problem); }));
  EXPECT_THAT(server.run({"status", "--json"}).out, testing::ContainsRegex(R"("healthy": ?false)"));
}

TEST_F(ServiceTest, CheckLooksAtTheTargetsOfTheFileWhileTheServerRuns) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  configure(
      {.server = "[[plan]]\nname = 'p'\ntarget = 'sqlite:absent/p.db'", .target = "sqlite:absent/m.db"});
  EXPECT_THAT(server.run({"check"}).out,
              AllOf(HasSubstr("FAILED  target of orders"), HasSubstr("FAILED  target of plan p")));
}

TEST_F(ServiceTest, AMistypedTableAmongGoodOnesIsRefusedByEveryCommand) {
  const sim::Flashback flashback(source, folder / "source.db");
  configure({.source = fmt::format("url = '{}'\nschemas = ['SHOP']", flashback.url(driver_folder()))});
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  const std::string scn = std::to_string(mirror().applied.scn - 1);
  source.switch_log();
  const std::jthread ticking([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      source.heartbeat();
  });
  const std::string taken = server.run({"snapshot", "take"}).out;
  const std::string snapshot = taken.substr(taken.rfind(' ') + 1, taken.size() - taken.rfind(' ') - 2);
  const std::string copy = "sqlite:" + (folder / "copy.db").string();
  const std::string dictionary = source.dictionary_file();
  for (std::vector<std::string> command : std::vector<std::vector<std::string>>{
           {"verify", "-c", server.config()},
           {"reload", "-c", server.config()},
           {"snapshot", "take", "-c", server.config()},
           {"snapshot", "load", snapshot, "--target", copy, "-c", server.config()},
           {"restore", "--to-scn", scn, "--dry-run", "-c", server.config()},
           {"mine", source.archive_dir(), "--dictionary", dictionary},
           {"audit", source.archive_dir(), "--dictionary", dictionary},
           {"replay", source.archive_dir(), "--dictionary", dictionary, "--target", copy}}) {
    command.insert(command.end(), {"--table", "shop.orders", "--table", "SHOP.ODRERS"});
    const ProcessResult result = run_redomirror(command);
    EXPECT_EQ(result.status, 2) << command[0];
    EXPECT_THAT(result.err, HasSubstr("matches SHOP.ODRERS")) << command[0];
  }
  EXPECT_THAT(server.run({"restore", "--to-scn", scn, "--dry-run", "--exclude", "SHOP.ODRERS"}).err,
              HasSubstr("matches SHOP.ODRERS"));
  EXPECT_THAT(server.run({"reload", "--table", "index:SHOP.I"}).err, HasSubstr("only whole tables"));
}

}  // namespace
}  // namespace redomirror::test
