// Each condition is caused for real, and `doctor` must name it and no other.
#include <nlohmann/json.hpp>

#include "monitor/metrics.h"
#include "sql/postgres.h"
#include "tests/service/service_test.h"
#include "tests/support/paths.h"
#include "tests/support/postgres_server.h"

namespace redomirror::test {
namespace {

using nlohmann::json;

class DoctorTest : public ServiceTest {
 protected:
  void start_on_postgres(const std::string& server_settings = "") {
    const std::string url = PostgresServer::shared().url(PostgresServer::shared().create_database());
    configure({.server = server_settings + alert_settings, .target = url});
    target.emplace(url);
    start_and_apply_a_row();
  }
  void start_and_apply_a_row() {
    commit_order();
    start();
    wait_until_applied();
  }
  void wait_until_applied() {
    ASSERT_TRUE(await([&] { return mirror().applied.scn >= source.last_commit_scn(); }));
  }

  // The finding as JSON text, once it is the only one.
  std::string only_finding(const std::string& cause) {
    json findings;
    EXPECT_TRUE(await([&] {
      findings = json::parse(server.run({"doctor", "--json"}).out)["mirrors"][0]["findings"];
      // The simulated source's clock is long past, which is a lag until its live log has been reached.
      if (!findings.empty() && findings.back()["cause"] == "lag") findings.erase(findings.size() - 1);
      return findings.size() == 1 && findings[0]["cause"] == cause;
    })) << findings.dump();
    return findings.dump();
  }

  // Makes each row written to the table wait until the test lets go, with no lock to blame.
  void hold_up_writes(const std::string& table) {
    target->execute(
        "CREATE TABLE gate(); CREATE FUNCTION wait_at_gate() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN "
        "WHILE NOT EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN true; END "
        "$$; "
        "ALTER TABLE " +
        table + " ADD CHECK (public.wait_at_gate()) NOT VALID");
  }
  void let_writes_through() { target->execute("INSERT INTO gate DEFAULT VALUES"); }

  std::string alert_settings = "\n[alerts]\nleast_free_disk = '1MB'\n";
  std::optional<PostgresConnection> target;
};

TEST_F(DoctorTest, AnIdleSourceIsNotAStuckMirrorAndAStoppedServerIsNamed) {
  configure({.server = alert_settings});
  start_and_apply_a_row();
  only_finding("idle");
  EXPECT_EQ(server.run({"doctor", "--check"}).status, 0);
  // The row counts toward the rate for a few seconds, which may begin only now.
  EXPECT_TRUE(await([&] {
    return server.run({"status"}).out.find("the source is not changing mirrored tables") != std::string::npos;
  }));

  write_text(folder / "metrics", monitor::metrics_text(server_status()));
  EXPECT_THAT(
      read_text(folder / "metrics"),
      HasSubstr(
          R"(redomirror_applied_rows_total{mirror="orders",table="SHOP.ORDERS",operation="insert"} 1)"));
  const ProcessResult checked = run_process({"sh", "-c", "promtool check metrics <metrics"}, folder.path());
  EXPECT_EQ(checked.status, 0) << checked.out << checked.err;

  server.stop();
  only_finding("server_down");
  EXPECT_EQ(server.run({"doctor", "--check"}).status, 1);
  EXPECT_THAT(server.run({"status"}).out, AllOf(HasSubstr("0 of 1 in step"), HasSubstr("not known")));
}

TEST_F(DoctorTest, ADivergedTableIsNamedAndNothingCallsItsMirrorWell) {
  start_on_postgres();
  target->execute("INSERT INTO shop.orders VALUES (2, 'squatter')");
  commit_order();
  ASSERT_TRUE(mirror_becomes("stopped"));
  ASSERT_EQ(server.run({"skip"}).status, 0);
  EXPECT_THAT(only_finding("table_diverged"), HasSubstr("SHOP.ORDERS"));
  EXPECT_FALSE(healthy(server_status()));
  EXPECT_EQ(server.run({"doctor", "--check"}).status, 1);
  EXPECT_THAT(server.run({"check"}).out,
              AllOf(HasSubstr("SHOP.ORDERS may differ"), Not(HasSubstr("All is well"))));
}

TEST_F(DoctorTest, ALockIsNamedWithItsHolder) {
  start_on_postgres();
  target->execute("BEGIN; LOCK TABLE shop.orders");
  commit_order();
  EXPECT_THAT(only_finding("lock"), HasSubstr("pg_terminate_backend(" + target->session_name() + ")"));
  target->execute("COMMIT");
  only_finding("idle");
}

TEST_F(DoctorTest, SoIsOneThatHoldsUpSeveralConnections) {
  start_on_postgres("connections = 2\n");
  target->execute("BEGIN; LOCK TABLE shop.orders");
  auto backlog = source.begin();
  for (int row = 0; row < 300; ++row) backlog.insert(orders, {++last_order, "kept"});
  backlog.commit();
  EXPECT_THAT(only_finding("lock"), HasSubstr("pg_terminate_backend(" + target->session_name() + ")"));
  target->execute("COMMIT");
  only_finding("idle");
}

TEST_F(DoctorTest, ASlowTargetIsNamedWithItsWait) {
  start_on_postgres();
  hold_up_writes("shop.orders");
  commit_order();
  EXPECT_TRUE(await([&] { return only_finding("slow_target").find("PgSleep") != std::string::npos; }));
  let_writes_through();
}

TEST_F(DoctorTest, OneBulkTransactionIsNamedAndNotCalledOpen) {
  alert_settings += "long_transaction = '1s'\n";
  start_on_postgres("transaction_memory = '1MB'");
  hold_up_writes("shop.orders");
  auto bulk = source.begin();
  for (int row = 0; row < 1500; ++row) bulk.insert(orders, {++last_order, std::string(4000, 'x')});
  bulk.commit();
  EXPECT_THAT(only_finding("bulk_transaction"), HasSubstr(bulk.xid()));
  let_writes_through();
}

TEST_F(DoctorTest, AConflictThatStopsApplyIsNamedWithItsRow) {
  start_on_postgres();
  target->execute("INSERT INTO shop.orders VALUES (2, 'squatter')");
  commit_order();
  EXPECT_THAT(only_finding("apply_stopped"), AllOf(HasSubstr("SHOP.ORDERS"), HasSubstr("squatter")));
  EXPECT_EQ(mirror().tables.at(0).state, "diverged");
}

TEST_F(DoctorTest, ASaturatedLinkAndThenADeadOneAreNamed) {
  configure({.agent = "bandwidth_limit = '20KB'", .server = alert_settings});
  start_and_apply_a_row();
  commit_megabytes(2);
  EXPECT_THAT(only_finding("link_saturated"), HasSubstr("bandwidth_limit"));
  agent.kill();
  only_finding("link_down");
  EXPECT_EQ(mirror().diagnosis.at_risk_ms, std::nullopt);
}

TEST_F(DoctorTest, AMissingArchiveIsNamedWithItsSequence) {
  configure({.source = "missing_log_alarm = '100ms'", .server = alert_settings});
  const std::uint32_t missing = source.files().header().sequence + 1;
  for (int log = 0; log < 6; ++log) {
    commit_order();
    source.switch_log();
  }
  std::filesystem::remove(source.files().archive(missing));
  start();
  EXPECT_THAT(only_finding("archive_missing"), HasSubstr("sequence " + std::to_string(missing)));
}

TEST_F(DoctorTest, ALongOpenTransactionIsNamed) {
  configure({.server = alert_settings + "long_transaction = '1s'"});
  auto forgotten = source.begin();
  forgotten.insert(orders, {1000, "open"});
  start_and_apply_a_row();
  EXPECT_THAT(only_finding("long_transaction"), HasSubstr(forgotten.xid()));
}

TEST_F(DoctorTest, ADiskWithLessFreeThanWantedIsNamed) {
  configure({.server = "[alerts]\nleast_free_disk = '100000TB'"});
  start_and_apply_a_row();
  EXPECT_THAT(only_finding("disk_filling"), HasSubstr("disk is nearly full"));
}

TEST_F(DoctorTest, AScanYieldsALagMailThatNamesTheTableAndTheIndexAndThenAnAllClear) {
  const std::string mail_port = std::to_string(free_port());
  const std::string hook_port = std::to_string(free_port());
  alert_settings += "lag = '3s'\nafter = '2s'\nwebhooks = 'http://127.0.0.1:" + hook_port +
                    "/'\n[alerts.email]\nserver = 'smtp://127.0.0.1:" + mail_port +
                    "'\nfrom = 'mirror@example.com'\nto = ['dba@example.com']\n";
  const auto& log = source.create_table({"APP.MESSAGE_LOG", {sim::number("AT"), sim::clob("BODY")}});
  auto first = source.begin();
  const auto row = first.insert(log, {1, "text"});
  first.commit();
  start_on_postgres("automatic_indexes = false");
  hold_up_writes("app.message_log");
  auto second = source.begin();
  second.update(row, {{"AT", 2}});
  second.commit();
  EXPECT_THAT(only_finding("scan"), AllOf(HasSubstr("APP.MESSAGE_LOG"), HasSubstr("CREATE INDEX")));

  // The receivers start late, so the alert has to be tried again.
  ASSERT_TRUE(
      await([&] { return server.log().find("an alert by mail was not delivered") != std::string::npos; }));
  const Process receivers(
      {"/usr/bin/python3", source_directory() / "tests/monitor/alert_receivers.py", mail_port, hook_port});
  const auto received = [&](const std::string& text) {
    return await([&] { return receivers.out().find(text) != std::string::npos; });
  };
  ASSERT_TRUE(received("mail: [redomirror] mirror orders: the lag is over 3")) << receivers.err();
  ASSERT_TRUE(received("webhook: lag raised scan"));
  EXPECT_THAT(receivers.out(),
              AllOf(HasSubstr("APP.MESSAGE_LOG scans the whole table"), HasSubstr("CREATE INDEX")));
  let_writes_through();
  EXPECT_TRUE(received("mail: [redomirror] All clear for mirror orders"));
}

TEST_F(DoctorTest, TheAgentAlertsWhenTheServerIsSilent) {
  const std::string hook_port = std::to_string(free_port());
  const Process receivers({"/usr/bin/python3", source_directory() / "tests/monitor/alert_receivers.py",
                           std::to_string(free_port()), hook_port});
  configure({.agent = "[alerts]\nafter = '1s'\nwebhooks = ['http://127.0.0.1:" + hook_port + "/']"});
  agent.start();
  EXPECT_TRUE(await([&] { return receivers.out().find("webhook: link_down raised") != std::string::npos; }));
  EXPECT_THAT(agent.run({"doctor"}).out, HasSubstr("link down"));
}

TEST_F(DoctorTest, MailCanBeChineseWhileTheWebhookStaysEnglish) {
  const std::string mail_port = std::to_string(free_port());
  const std::string hook_port = std::to_string(free_port());
  const Process receivers(
      {"/usr/bin/python3", source_directory() / "tests/monitor/alert_receivers.py", mail_port, hook_port});
  configure({.agent = "[alerts]\nafter = '1s'\nwebhooks = ['http://127.0.0.1:" + hook_port +
                      "/']\n[alerts.email]\nserver = 'smtp://127.0.0.1:" + mail_port +
                      "'\nfrom = 'mirror@example.com'\nto = ['dba@example.com']\nlanguage = 'zh_CN'"});
  agent.start();
  for (const char* text :
       {"mail: [redomirror] 代理 orders：链路中断", "【链路中断】", "处理建议：请", "remedy: "})
    EXPECT_TRUE(await([&] { return receivers.out().find(text) != std::string::npos; })) << receivers.out();
}

}  // namespace
}  // namespace redomirror::test
