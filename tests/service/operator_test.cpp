// What an operator does to a running mirror.
#include <nlohmann/json.hpp>

#include "tests/service/service_test.h"

namespace redomirror::test {
namespace {

class OperatorTest : public ServiceTest {
 protected:
  // Someone has put the next order into the target already. Returns the source's transaction.
  std::string stop_on_a_conflict() {
    start();
    EXPECT_THAT(catch_up(), IsEmpty());
    write_to_target(R"(INSERT INTO "SHOP.ORDERS" (ID, NOTE) VALUES (2, 'by hand'))");
    commit_order();
    std::string xid = commit_order();
    commit_order();
    EXPECT_TRUE(mirror_becomes("stopped"));
    return xid;
  }

  void stop_on_a_ddl() {
    start();
    commit_order();
    EXPECT_THAT(catch_up(), IsEmpty());
    write_to_target(R"(CREATE TABLE "SHOP.SALES" (X))");
    source.ddl().rename(orders, "SALES");
    EXPECT_TRUE(mirror_becomes("stopped"));
  }
};

TEST_F(OperatorTest, PauseOutlivesARestartWhileTheJournalFills) {
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  ASSERT_EQ(server.run({"pause", "--mirror", "orders"}).status, 0);
  server.kill();
  server.start();
  commit_order();
  ASSERT_TRUE(await([&, scn = source.scn()] {
    return server_status().agents.front().received.scn >= scn && mirror().lag_ms > 0;
  }));
  EXPECT_EQ(mirror().state, "paused");
  EXPECT_EQ(order_count(), "1");
  ASSERT_EQ(server.run({"resume"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OperatorTest, ResumeGoesOnOnceTheConflictIsMended) {
  const std::string xid = stop_on_a_conflict();
  EXPECT_THAT(server.run({"status"}).out, AllOf(HasSubstr("by hand"), HasSubstr(xid)));
  write_to_target(R"(DELETE FROM "SHOP.ORDERS" WHERE ID = 2)");
  ASSERT_EQ(server.run({"resume"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
  EXPECT_THAT(mirror().alarms, IsEmpty());
}

TEST_F(OperatorTest, SkipPassesOverOneTransactionAndStatusNamesItsTables) {
  const std::string xid = stop_on_a_conflict();
  EXPECT_THAT(server.run({"skip"}).out, HasSubstr(xid));
  ASSERT_TRUE(await([&] { return order_count() == "3"; }));
  EXPECT_EQ(query(R"(SELECT NOTE FROM "SHOP.ORDERS" WHERE ID = 2)"), "by hand");
  EXPECT_THAT(server.run({"skip"}).err, HasSubstr("nothing to skip"));
  server.stop();
  server.start();
  ASSERT_TRUE(mirror_becomes("idle"));
  EXPECT_THAT(server.run({"status"}).out, HasSubstr("SHOP.ORDERS: diverged: transaction " + xid));
}

TEST_F(OperatorTest, SkipRefusesWhenAGroupOfABacklogFailsAsAWhole) {
  configure({.server = "group_rows = 2"});
  start();
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  ASSERT_EQ(server.run({"pause"}).status, 0);
  write_to_target(R"(ALTER TABLE "SHOP.ORDERS" RENAME NOTE TO REMARK)");
  for (int order = 0; order < 9; ++order) commit_order();
  ASSERT_TRUE(await([&, scn = source.scn()] { return server_status().agents.front().received.scn >= scn; }));
  ASSERT_EQ(server.run({"resume"}).status, 0);
  ASSERT_TRUE(mirror_becomes("stopped"));

  EXPECT_FALSE(mirror().current_transaction);
  EXPECT_THAT(server.run({"skip"}).err, HasSubstr("nothing to skip"));
  write_to_target(R"(ALTER TABLE "SHOP.ORDERS" RENAME REMARK TO NOTE)");
  ASSERT_EQ(server.run({"resume"}).status, 0);
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OperatorTest, FailedDdlCanBeReplaced) {
  stop_on_a_ddl();
  EXPECT_NE(mirror().current_transaction.value().failed_ddl_scn, 0U);
  write_text(folder / "mend.sql",
             R"(DROP TABLE "SHOP.SALES"; ALTER TABLE "SHOP.ORDERS" RENAME TO "SHOP.SALES")");
  EXPECT_THAT(server.run({"skip", "--replace-with", folder / "mend.sql"}).out, HasSubstr("replaced"));
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OperatorTest, FailedDdlCanBeDoneByHandAndSkipped) {
  stop_on_a_ddl();
  write_to_target(R"(DROP TABLE "SHOP.SALES"; ALTER TABLE "SHOP.ORDERS" RENAME TO "SHOP.SALES")");
  EXPECT_THAT(server.run({"skip"}).out, HasSubstr("DDL"));
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
}

TEST_F(OperatorTest, RulesRemapTablesAndSettleConflicts) {
  configure(
      {.server =
           "owners = { SHOP = 'COPY' }\n[[mirror.table]]\nmatch = 'SHOP.ORD*'\non_conflict = 'overwrite'"});
  start();
  commit_order();
  ASSERT_TRUE(await([&] { return query(R"(SELECT count(*) FROM "COPY.ORDERS")") == "1"; }));
  write_to_target(R"(INSERT INTO "COPY.ORDERS" (ID, NOTE) VALUES (2, 'by hand'))");
  commit_order("the source's");
  EXPECT_TRUE(
      await([&] { return query(R"(SELECT NOTE FROM "COPY.ORDERS" WHERE ID = 2)") == "the source's"; }));
}

TEST_F(OperatorTest, DelayedMirrorHoldsBackWhileItsSisterKeepsUp) {
  const std::string delayed =
      "[[mirror]]\nname = 'delayed'\nagent = 'orders'\ntarget = 'sqlite:delayed.db'\ndelay = ";
  configure({.server = delayed + "'1d'"});
  start();
  commit_order();
  EXPECT_THAT(catch_up(), IsEmpty());
  ASSERT_TRUE(mirror_becomes("delaying", "delayed"));
  EXPECT_EQ(order_count("delayed.db"), "");
  EXPECT_THAT(server.run({"pause"}).err, HasSubstr("one of: orders, delayed"));

  server.stop();
  configure({.server = delayed + "'300ms'"});
  server.start();
  commit_order();
  EXPECT_THAT(catch_up("delayed", "delayed.db"), IsEmpty());
}

TEST_F(OperatorTest, TableThatLeavesTheFilterKeepsItsRowsAndGetsNoHalfTransaction) {
  start();
  auto open = source.begin();
  open.insert(orders, {-1, "before the change"});
  commit_order();
  ASSERT_THAT(catch_up(), IsEmpty());
  agent.kill();
  configure({.agent = "[filter]\nexclude = ['SHOP.ORDERS']"});
  agent.start();
  ASSERT_TRUE(await([&] { return agent.log().find("the filter has changed") != std::string::npos; }));
  open.insert(orders, {-2, "after the change"});
  open.commit();
  commit_order("not mirrored");
  catch_up();
  EXPECT_EQ(query(R"(SELECT group_concat(ID) FROM "SHOP.ORDERS")"), "1");
  EXPECT_THAT(mirror().alarms, IsEmpty());
}

TEST_F(OperatorTest, TableThatJoinsTheFilterIsNamedAsLackingItsRows) {
  source.create_table({"SHOP.ITEMS", {sim::number("ID").primary_key()}});
  configure({.agent = "[filter]\ninclude = ['SHOP.ITEMS']", .server = "on_table_fault = 'continue'"});
  start();
  commit_order();
  catch_up();
  agent.stop();
  configure({.server = "on_table_fault = 'continue'"});
  agent.start();
  commit_order();
  EXPECT_TRUE(
      await([&] { return alarm_text(mirror().alarms, "table_out_of_step").starts_with("SHOP.ORDERS"); }));
}

TEST_F(OperatorTest, StatusWorksBeforeWhileAndAfterTheProcessesRun) {
  EXPECT_THAT(server.run({"status"}).out, AllOf(HasSubstr("not running"), HasSubstr("empty tables")));
  EXPECT_EQ(agent.run({"status", "--oldest-log"}).status, 1);
  EXPECT_THAT(server.run({"pause"}).err, HasSubstr("not running"));

  start();
  commit_order();
  const Scn committed = source.scn();
  ASSERT_THAT(catch_up(), IsEmpty());
  ASSERT_TRUE(await([&] { return mirror().lag_ms == 0; }));
  auto status = nlohmann::json::parse(server.run({"status", "--json"}).out);
  EXPECT_EQ(status["healthy"], true);
  EXPECT_EQ(status["mirrors"][0]["tables"][0]["inserts"], 1);
  EXPECT_EQ(status["mirrors"][0]["baseline"], "none");

  agent.stop();
  server.stop();
  status = nlohmann::json::parse(server.run({"status", "--json"}).out);
  EXPECT_EQ(status["healthy"], false);
  EXPECT_GE(status["mirrors"][0]["applied"]["scn"], committed);
  status = nlohmann::json::parse(agent.run({"status", "--json"}).out);
  EXPECT_EQ(status["state"], "not_running");
  EXPECT_GE(status["captured"]["scn"], committed);
}

TEST_F(OperatorTest, CheckNamesEachThingToMend) {
  source.heartbeat();
  EXPECT_EQ(server.run({"check"}).status, 0);
  EXPECT_THAT(agent.run({"check"}).out, AllOf(HasSubstr("FAILED  link"), HasSubstr("1 to fix")));
  server.start();
  EXPECT_THAT(agent.run({"check"}).out, HasSubstr("All is well"));

  write_text(folder / "other", "another secret of more than thirty-two characters");
  configure({.dictionary = "absent.json"});
  std::string text = read_text(agent.config());
  write_text(agent.config(), text.replace(text.find("\"secret\""), 8, "'other'"));
  const ProcessResult check = agent.run({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out,
              AllOf(HasSubstr("FAILED  link"), HasSubstr("absent.json"), Not(HasSubstr("thirty-two"))));
}

TEST_F(OperatorTest, WrongConfigurationGivesStatusTwo) {
  configure({.agent = "chanels = 4"});
  for (const char* command : {"agent", "status", "check"}) {
    const ProcessResult result = agent.run({command});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("did you mean 'channels'?"));
  }
  EXPECT_THAT(server.run({"agent"}).err, HasSubstr("a server's configuration"));
  write_text(folder / "secret", "too short");
  EXPECT_EQ(server.run({"server"}).status, 2);
}

TEST_F(OperatorTest, InitKeepsItsSecretPrivateAndOverwritesNothing) {
  ASSERT_EQ(run_redomirror({"init", folder / "new"}).status, 0);
  const std::string secret = read_text(folder / "new/secret");
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(folder / "new/secret").permissions(),
            perms::owner_read | perms::owner_write);
  EXPECT_EQ(run_redomirror({"init", folder / "new"}).status, 2);
  EXPECT_EQ(read_text(folder / "new/secret"), secret);
}

}  // namespace
}  // namespace redomirror::test
