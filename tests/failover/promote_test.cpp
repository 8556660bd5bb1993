// What promote refuses, survives and leaves behind.
#include <fmt/format.h>

#include <csignal>
#include <random>

#include "sql/postgres.h"
#include "tests/failover/failover_test.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

using Promote = FailoverTest;

TEST_F(Promote, ADryRunChangesNothingAndTheServerNeedNotRun) {
  open(make_sqlite_database(), "delay = '1h'");
  for (int order = 0; order < 3; ++order) commit_order();
  ASSERT_TRUE(all_is_received());
  ASSERT_TRUE(agent_is_lost());
  for (const char* flag : {"--dry-run", "--force"})
    EXPECT_THAT(refusal_of({"promote", flag}),
                AllOf(HasSubstr("--keep-delay"), HasSubstr("--apply-delayed")));
  EXPECT_THAT(refusal_of({"promote", "--keep-delay", "--apply-delayed"}), HasSubstr("contradict"));
  const json forecast = answer_of({"promote", "--dry-run", "--apply-delayed"});
  EXPECT_EQ(forecast.at("state"), "ready");
  EXPECT_EQ(forecast.at("waiting_transactions"), 5);  // With the sequence's creation and its first advance.
  EXPECT_THAT(forecast.at("warnings").dump(), HasSubstr("SHOP.IDS; its next value would be 8"));
  EXPECT_EQ(mirror().state, "delaying");

  server.kill();
  EXPECT_EQ(answer_of({"promote", "--dry-run", "--apply-delayed"}).at("scn"), forecast.at("scn"));
  EXPECT_THAT(target->column_names("SHOP.ORDERS"), IsEmpty());
  const json promoted = answer_of({"promote", "--apply-delayed"});
  EXPECT_EQ(promoted.at("scn"), forecast.at("scn"));
  EXPECT_NE(promoted.at("commit_time_ms"), 0);
  EXPECT_THAT(target->differences(source.state()), IsEmpty());
  EXPECT_EQ(mirror().state, "promoted");

  commit_order();
  start();
  EXPECT_TRUE(await([&] { return !alarm_text(agent_status().alarms, "link_down").empty(); }));
  EXPECT_EQ(answer_of({"promote"}), promoted);
  EXPECT_THAT(refusal_of({"resume"}), HasSubstr("it was promoted"));
  source.switch_log();
  EXPECT_THAT(run_redomirror({"replay", source.archive_dir(), "--dictionary", source.dictionary_file(),
                              "--target", target->url()})
                  .err,
              HasSubstr("takes no more changes"));
  EXPECT_EQ(order_count(), "3");
}

TEST_F(Promote, DryRunsAndAStartingServerTakeTurns) {
  open(make_sqlite_database());
  commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_TRUE(agent_is_lost());
  for (int round = 0; round < 5; ++round) {
    server.stop();
    const std::vector<std::string> dry_run{program_path("redomirror"), "promote", "--dry-run", "--config",
                                           server.config()};
    Process first(dry_run);
    Process second(dry_run);
    server.start();
    for (Process* command : {&first, &second}) {
      const ProcessResult result = command->wait();
      EXPECT_THAT(result.out, HasSubstr("will hold")) << result.err;
    }
  }
}

TEST_F(Promote, ADryRunKnowsOfATableThatIsBackInTheFilterBeforeTheMirrorDoes) {
  open(make_sqlite_database());
  const auto set_filter = [&](const std::string& section) {
    agent.stop();
    configure({.agent = section, .target = target->url()});
    agent.start();
    ASSERT_TRUE(await([&] { return agent.log().find("the filter has changed") != std::string::npos; }));
    commit_order();
  };
  commit_order();
  ASSERT_TRUE(all_is_applied());
  set_filter("[filter]\nexclude = ['SHOP.NOTES']");
  ASSERT_TRUE(all_is_applied());
  ASSERT_EQ(server.run({"pause"}).status, 0);
  set_filter("");
  ASSERT_TRUE(all_is_received());
  ASSERT_TRUE(agent_is_lost());
  EXPECT_THAT(refusal_of({"promote", "--dry-run"}), HasSubstr("SHOP.NOTES is in the filter again"));
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("SHOP.NOTES"));
}

TEST_F(Promote, TheDelayCanBeKeptAndSequencesStillPassWhatItHeldBack) {
  open(make_postgres_database());
  commit_order();
  ASSERT_TRUE(all_is_applied());
  server.stop();
  configure({.server = "delay = '1h'", .target = target->url()});
  server.start();
  for (int order = 0; order < 20; ++order) commit_order("a mistake");
  ASSERT_TRUE(all_is_received());
  ASSERT_TRUE(agent_is_lost());
  const Scn applied = mirror().applied.scn;
  server.stop();
  EXPECT_EQ(answer_of({"promote", "--keep-delay", "--dry-run"}).at("scn"), applied);
  EXPECT_GE(answer_of({"promote", "--keep-delay", "--keep-helpers"}).at("unapplied_transactions"), 20);
  EXPECT_EQ(order_count(), "1");
  EXPECT_GT(std::stoll(target->value("SELECT nextval('shop.ids')")), last_id);
  EXPECT_THAT(helpers(), HasSubstr("shop.notes"));
}

TEST_F(Promote, AMistakeThatAPauseHoldsBackStaysOutThoughItsDelayIsOver) {
  open(make_sqlite_database(), "delay = '100ms'");
  commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_EQ(server.run({"pause"}).status, 0);
  commit_order("a mistake");
  ASSERT_TRUE(all_is_received());
  ASSERT_TRUE(await([&] { return mirror().lag_ms > 1500; }));
  ASSERT_TRUE(agent_is_lost());
  EXPECT_EQ(answer_of({"promote", "--keep-delay"}).at("unapplied_transactions"), 1);
  EXPECT_EQ(order_count(), "1");
}

TEST_F(Promote, AMirrorThatStopsOrHasDivergedIsRefusedUnlessForced) {
  open(make_sqlite_database());
  commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_EQ(server.run({"pause"}).status, 0);
  target->query("INSERT INTO {SHOP.ORDERS} VALUES (2, 'in the way')");
  const std::string colliding = commit_order();
  commit_order();
  ASSERT_TRUE(all_is_received());
  ASSERT_TRUE(agent_is_lost());

  EXPECT_THAT(refusal_of({"promote"}), AllOf(HasSubstr("cannot apply all"), HasSubstr("--force")));
  EXPECT_EQ(mirror().state, "paused");
  ASSERT_EQ(server.run({"skip", "--xid", colliding}).status, 0);
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("is not in step"));
  EXPECT_THAT(refusal_of({"promote", "--dry-run"}), AllOf(HasSubstr("not ready"), HasSubstr("SHOP.ORDERS")));
  EXPECT_EQ(target->value("SELECT promoted FROM {position}"), "0");
  EXPECT_THAT(answer_of({"promote", "--force"}).at("warnings").dump(),
              AllOf(HasSubstr("forced, although table SHOP."), HasSubstr("changes were skipped")));
  EXPECT_EQ(order_count(), "3");
}

TEST_F(Promote, AnotherMirrorOfTheAgentGoesOnUntilItIsPromotedToo) {
  open(make_sqlite_database(), "[[mirror]]\nname = 'twin'\nagent = 'orders'\ntarget = 'sqlite:twin.db'");
  commit_order();
  ASSERT_THAT(catch_up("twin", "twin.db"), IsEmpty());
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("give --mirror"));
  EXPECT_THAT(answer_of({"promote", "--mirror", "orders", "--force"}).at("warnings").dump(),
              HasSubstr("its agent also feeds twin"));
  for (int run = 0; run < 2; ++run) {
    commit_order();
    EXPECT_THAT(catch_up("twin", "twin.db"), IsEmpty());
    server.stop();
    server.start();
  }
  EXPECT_EQ(order_count(), "1");
  answer_of({"promote", "--mirror", "twin", "--force"});
  EXPECT_TRUE(await([&] {
    return alarm_text(agent_status().alarms, "link_down").find("was promoted") != std::string::npos;
  }));
}

TEST_F(Promote, APromotedMirrorHoldsBackNoJournalThatAnotherFills) {
  const std::string journal = "journal_quota = '1MB'\nkeep_journal = '0s'\n";
  open(make_sqlite_database(),
       journal + "[[mirror]]\nname = 'twin'\nagent = 'orders'\ntarget = 'sqlite:twin.db'\n" + journal);
  commit_order();
  ASSERT_TRUE(all_is_applied());
  answer_of({"promote", "--mirror", "orders", "--force"});
  const std::uint64_t promoted_at = server_status().agents.at(0).journal.last_batch;
  std::mt19937_64 random;
  EXPECT_TRUE(await([&] {
    auto transaction = source.begin();
    for (int row = 0; row < 1000; ++row)
      transaction.insert(notes, {fmt::format("{}{}{}{}", random(), random(), random(), random())});
    transaction.commit();
    return server_status().agents.at(0).journal.first_batch > promoted_at + 1;
  }));
}

TEST_F(Promote, AnUnfinishedBaselineIsRefused) {
  target = make_sqlite_database();
  configure({.server = "baseline = true", .target = target->url()});
  server.start();
  ASSERT_TRUE(await([&] { return mirror().baseline == "reading"; }));
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("its baseline is unfinished"));
  // Which reason it gives depends on whether the mirror has taken up its baseline again.
  EXPECT_THAT(refusal_of({"promote", "--force"}), testing::AnyOf(HasSubstr("nothing was mirrored into it"),
                                                                 HasSubstr("its baseline is unfinished")));
}

TEST_F(Promote, ASourceThatStillCommitsIsNotLeftBehindByMistake) {
  open(make_sqlite_database());
  ASSERT_TRUE(await([&] {
    commit_order();
    const auto reported = server_status().agents.at(0).reported;
    return reported && reported->commits.per_second > 0;
  }));
  agent.signal(SIGSTOP);  // So that its last report stands, however slow this machine is.
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("redomirror switchover"));
  // Its last redo may not have arrived, which is another obstacle.
  const json obstacles = json::parse(refusal_of({"promote", "--dry-run", "--json"}))["obstacles"];
  EXPECT_TRUE(std::ranges::any_of(obstacles, [](const json& one) { return one["source_in_use"] == true; }))
      << obstacles;
}

TEST_F(Promote, AnAgentThatOutlivedItsDatabaseIsShutOut) {
  open(make_sqlite_database());
  commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_TRUE(
      await([&] { return server.run({"promote"}).status == 0; }));  // Once its rate of commits is nil.
  const Scn received = received_scn();
  commit_order("after the database came back");
  source.heartbeat();
  EXPECT_TRUE(await([&] {
    return alarm_text(agent_status().alarms, "link_down").find("was promoted") != std::string::npos;
  }));
  EXPECT_EQ(received_scn(), received);
  EXPECT_EQ(order_count(), "1");
}

TEST_F(Promote, ACrashHalfwayIsMendedByRunningItAgain) {
  open(make_postgres_database());
  commit_order();
  ASSERT_TRUE(all_is_applied());
  target->query("ALTER TABLE shop.orders ALTER id ADD GENERATED BY DEFAULT AS IDENTITY");
  target->query("CREATE SEQUENCE shop.local");
  for (int order = 0; order < 10; ++order) commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_TRUE(agent_is_lost());

  PostgresConnection reader(target->url(), "");
  reader.execute("BEGIN; LOCK shop.notes IN ACCESS SHARE MODE");
  Process promoting({program_path("redomirror"), "promote", "--config", server.config()});
  ASSERT_TRUE(await([&] { return target->value("SELECT count(*) FROM pg_locks WHERE NOT granted") != "0"; }));
  server.kill();
  EXPECT_NE(promoting.wait().status, 0);
  reader.execute("ROLLBACK");
  const std::int64_t taken = std::stoll(target->value("SELECT nextval('shop.ids')"));

  server.start();
  EXPECT_TRUE(await([&] { return mirror().state == "promoting"; }));
  EXPECT_TRUE(
      await([&] { return server.run({"doctor"}).out.find("promotion is unfinished") != std::string::npos; }));
  const std::string position = target->value("SELECT scn FROM {position}");
  target->query("UPDATE {position} SET scn = 1");
  EXPECT_THAT(refusal_of({"promote"}), HasSubstr("not the target that was promoted"));
  target->query("UPDATE {position} SET scn = " + position);
  EXPECT_THAT(answer_of({"promote"}).at("warnings").dump(),
              HasSubstr("sequence shop.local is left as it is"));
  EXPECT_EQ(helpers(), "");
  EXPECT_EQ(std::stoll(target->value("SELECT nextval('shop.ids')")), taken + 1);
  EXPECT_EQ(target->value("INSERT INTO shop.orders (note) VALUES ('new') RETURNING id"), "12");
}

TEST_F(Promote, OracleGetsItsTriggersAndForeignKeysBackAsTheyWere) {
  target = make_oracle_stand_in();
  target->query("CREATE SCHEMA SHOP");
  target->query("CREATE TABLE SHOP.KINDS (NOTE VARCHAR2(100) PRIMARY KEY)");
  target->query(
      "CREATE TABLE SHOP.ORDERS (ID NUMBER(12) GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, "
      "NOTE VARCHAR2(100) CONSTRAINT OF_KIND REFERENCES SHOP.KINDS)");
  target->query(
      "INSERT INTO SYS.ALL_TRIGGERS VALUES ('SHOP', 'WAS_ON', 'SHOP', 'ORDERS', 'ENABLED'), "
      "('SHOP', 'WAS_OFF', 'SHOP', 'ORDERS', 'DISABLED')");
  open(std::move(target), "ddl = { sequence = false }");
  const std::string identity = "SHOP.ISEQ$$_" + std::to_string(orders.obj);
  source.ddl().create_sequence(identity, 20);
  source.ddl().next_value(identity);
  commit_order();
  ASSERT_TRUE(all_is_applied());
  ASSERT_TRUE(agent_is_lost());
  const auto enabled = [&] {
    return target->query("SELECT TRIGGER_NAME FROM SYS.ALL_TRIGGERS WHERE STATUS = 'ENABLED'");
  };
  ASSERT_THAT(enabled(), IsEmpty());

  // The relay has rewritten ALTER TRIGGER by the time that this rule sees it.
  target->query(
      "CALL PUBLIC.RELAY_RULE('^UPDATE SYS.ALL_TRIGGERS', 'fail', 'ORA-01031: insufficient privileges', 1)");
  EXPECT_THAT(refusal_of({"promote"}), AllOf(HasSubstr("not ready yet"), HasSubstr("ORA-01031")));
  EXPECT_EQ(mirror().state, "promoting");
  EXPECT_THAT(answer_of({"promote"}).at("warnings").dump(),
              HasSubstr("the target gets no sequence SHOP.IDS"));
  EXPECT_EQ(enabled(), (std::vector<sim::TextRow>{{"WAS_ON"}}));
  target->query("INSERT INTO SHOP.ORDERS (NOTE) VALUES (NULL)");
  EXPECT_EQ(target->value("SELECT max(ID) FROM SHOP.ORDERS"), "21");
  EXPECT_ANY_THROW(target->query("INSERT INTO SHOP.ORDERS VALUES (99, 'of no kind')"));
}

TEST_F(Promote, TheOldSourcesLogsTellWhatWasStranded) {
  open(make_sqlite_database());
  auto straddling = source.begin();
  straddling.insert(orders, {-1, "begun before, committed after"});
  source.switch_log();
  const std::string arrived = commit_order("arrived");
  source.ddl().add_column(notes, sim::date("SEEN"));
  ASSERT_TRUE(all_is_applied());
  const auto stranded = [&](const Path& dictionary, const std::string& format = "summary") {
    return server.run({"stranded", source.archive_dir(), folder / "online", "--dictionary", dictionary,
                       "--format", format});
  };
  EXPECT_THAT(stranded(source.dictionary_file()).err, HasSubstr("has not been promoted"));
  ASSERT_TRUE(agent_is_lost());
  answer_of({"promote"});

  straddling.commit();
  source.switch_log();
  auto last = source.begin();
  last.insert(orders, {-2, "only in the online log"});
  last.commit();
  auto never = source.begin();
  never.insert(orders, {-3, "open at the crash"});
  source.heartbeat();
  source.write_dictionary(folder / "later.json");
  for (const Path& dictionary : {source.dictionary_file(), folder / "later.json"}) {
    const ProcessResult listed = stranded(dictionary);
    EXPECT_THAT(listed.out,
                AllOf(HasSubstr(straddling.xid() + "  SHOP.ORDERS: 1 inserts"), HasSubstr(last.xid()),
                      Not(HasSubstr(arrived)), HasSubstr("\n2 transactions are stranded")))
        << listed.err;
  }
  EXPECT_THAT(stranded(source.dictionary_file(), "sql").out,
              AllOf(HasSubstr("'begun before, committed after'"), Not(HasSubstr("open at the crash"))));

  never.rollback();
  source.ddl().add_column(orders, sim::date("PAID"));
  source.heartbeat();
  source.write_dictionary(folder / "after-ddl.json");
  const ProcessResult refused = stranded(folder / "after-ddl.json");
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(refused.out, "");
  EXPECT_THAT(refused.err, HasSubstr("does not describe all changes"));

  source.switch_log();
  for (const Path& dictionary : {source.dictionary_file(), folder / "later.json"})
    EXPECT_EQ(server.run({"stranded", source.files().archive(3), "--dictionary", dictionary}).status, 1);
}

}  // namespace
}  // namespace redomirror::test
