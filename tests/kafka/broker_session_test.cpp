// A mirror's session with a real broker: outages, rivals, time-outs and logins.
#include <future>
#include <thread>

#include "apply/applier.h"
#include "tests/kafka/broker.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

TEST_F(KafkaBrokerTest, ABrokerThatIsStartingDoesNotHideThePosition) {
  const std::string broker = from_environment("REDOMIRROR_KAFKA_FOLDER");
  if (broker.empty()) GTEST_SKIP() << "it restarts the broker of scripts/test-kafka";
  fill(keyed_table(), 1, 2);
  ASSERT_EQ(replay(), "");
  const std::string script = source_directory() / "scripts/kafka-broker";
  const auto connect = [&] {
    const auto target = make_target(cluster.url("reconnect.backoff.ms=20&reconnect.backoff.max.ms=50"));
    TargetState state;
    EXPECT_TRUE(eventually([&] { return failure_of([&] { state = target->connect(); }).empty(); }));
    return state;
  };
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(run_process({script, "stop", broker}).status, 0);
    // The moment is short, so several clients knock without a pause.
    std::vector<std::future<TargetState>> seen;
    seen.reserve(6);
    for (int client = 0; client < 6; ++client) seen.push_back(std::async(std::launch::async, connect));
    ASSERT_EQ(run_process({script, "start", broker}).status, 0);
    for (std::future<TargetState>& one : seen) {
      const TargetState state = one.get();
      ASSERT_TRUE(state.applied.has_value());
      EXPECT_TRUE(state.tables.at(0).takes_all_changes());
    }
  }
}

TEST_F(KafkaBrokerTest, ABrokerThatIsDownIsNotCalledSlow) {
  const std::string broker = from_environment("REDOMIRROR_KAFKA_FOLDER");
  if (broker.empty()) GTEST_SKIP() << "it restarts the broker of scripts/test-kafka";
  Deployment site(live_source());
  start_with_one_row(site, cluster.url());
  ASSERT_TRUE(is_in_step(site));
  const std::string script = source_directory() / "scripts/kafka-broker";
  ASSERT_EQ(run_process({script, "stop", broker}).status, 0);
  insert_into(site, 2);
  EXPECT_TRUE(site.await([&] { return !alarm_text(site.mirror().alarms, "target_silent").empty(); }));
  EXPECT_THAT(site.server.log(), Not(HasSubstr("trying again")));  // The first try has not given up yet.
  ASSERT_EQ(run_process({script, "start", broker}).status, 0);
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
}

TEST_F(KafkaBrokerTest, AFencedMirrorStopsUntilItIsResumed) {
  Deployment site(live_source());
  start_with_one_row(site, cluster.url());
  ASSERT_TRUE(is_in_step(site));
  // A change of the ledger is what makes a stopped mirror try again.
  const auto rival = make_target(cluster.url());
  TargetState state;
  const auto write = [&] {
    rival->begin();
    rival->save_entry(
        {.object = 1, .owner = "APP", .name = "OTHER", .state = LedgerEntry::State::left_behind});
    rival->commit(*state.applied);
  };
  // The mirror may save its position between the rival's look and its start.
  ASSERT_TRUE(eventually([&] {
    state = rival->connect();
    return failure_of(write).empty();
  }));
  insert_into(site, 2);
  EXPECT_THAT(reason_of_stop(site), HasSubstr("fenced"));
  std::this_thread::sleep_for(std::chrono::seconds(2));
  EXPECT_EQ(failure_of(write), "");

  ASSERT_EQ(site.server.run({"resume"}).status, 0);
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(failure_of(write), HasSubstr("fenced"));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
}

TEST_F(KafkaBrokerTest, CheckFencesNobody) {
  fill(keyed_table(), 1, 2);
  ASSERT_EQ(replay(), "");
  const auto live = make_target(cluster.url());
  const TargetState state = live->connect();
  live->begin();
  live->save_entry(state.tables.at(0));
  Deployment elsewhere;
  elsewhere.configure({.server = "position_name = 'default'", .target = cluster.url()});
  EXPECT_THAT(elsewhere.server.run({"check"}).out, HasSubstr("stands at SCN"));
  EXPECT_EQ(failure_of([&] { live->commit(*state.applied); }), "");
}

TEST_F(KafkaBrokerTest, ATransactionPastItsTimeoutStopsWithTheSettingToRaise) {
  const auto target = make_target(cluster.url("transaction.timeout.ms=2000"));
  target->connect();
  target->begin();
  // A small message would wait for others, or for the commit.
  target->record_exception({.position = {}, .xid = {}, .problem = std::string(100'000, 'x')});
  ASSERT_TRUE(
      eventually([&] { return !cluster.consume(cluster.topic("redomirror-exceptions"), true).empty(); }));
  consume("redomirror-exceptions");  // This returns only when the broker has aborted the transaction.
  try {
    target->commit({});
    ADD_FAILURE() << "it committed";
  } catch (const TargetError& error) {
    EXPECT_EQ(error.recovery(), Recovery::stop);
    EXPECT_THAT(error.remedy(), HasSubstr("raise transaction.timeout.ms"));
  }
  EXPECT_THAT(consume("redomirror-exceptions"), IsEmpty());
  EXPECT_THAT(replay("transaction.timeout.ms=2000000000"), HasSubstr("transaction.max.timeout.ms"));
}

TEST_F(KafkaBrokerTest, AWrongPasswordStopsTheMirrorUntilItsFileChanges) {
  const std::string brokers = from_environment("REDOMIRROR_KAFKA_SASL_BROKERS");
  if (brokers.empty()) GTEST_SKIP() << "REDOMIRROR_KAFKA_SASL_BROKERS is not set";
  Deployment site(live_source());
  write_text(site.folder / "password", "wrong");
  std::string url = cluster.url("security.protocol=sasl_plaintext&sasl.mechanism=PLAIN&sasl.username=mirror");
  url.replace(url.find(cluster.brokers), cluster.brokers.size(), brokers);
  start_with_one_row(site, url, "password_file = 'password'");
  EXPECT_THAT(reason_of_stop(site), AllOf(HasSubstr("cannot log in"), HasSubstr("password")));
  write_text(site.folder / "password", "secret");
  ASSERT_TRUE(site.await([&] { return site.mirror().state != "stopped"; }));
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
}

TEST_F(KafkaBrokerTest, AListenerWithOrWithoutSaslIsToldFromAnOutage) {
  const std::string brokers = from_environment("REDOMIRROR_KAFKA_SASL_BROKERS");
  if (brokers.empty()) GTEST_SKIP() << "REDOMIRROR_KAFKA_SASL_BROKERS is not set";
  for (const char* protocol : {"plaintext", "ssl"})
    EXPECT_THAT(replay_into("kafka://" + brokers + "?security.protocol=" + protocol),
                HasSubstr("expect sasl_plaintext"));
  EXPECT_THAT(
      replay(
          "security.protocol=sasl_plaintext&sasl.mechanism=PLAIN&sasl.username=mirror&sasl.password=secret"),
      HasSubstr("cannot log in"));
}

}  // namespace
}  // namespace redomirror::test
