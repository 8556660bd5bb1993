// Topics on a real broker: how they are made, and what is noticed when they are replaced, compacted or
// expire.
#include <fmt/format.h>

#include "apply/applier.h"
#include "sim/schema/number.h"
#include "tests/kafka/broker.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

// A session of a mirror that has sent rows to APP.T, and has not looked at its topics since.
class KafkaTopicTest : public KafkaBrokerTest {
 protected:
  void begin_session(int rows) {
    fill(keyed_table(), 1, rows);
    ASSERT_EQ(replay(), "");
    catalog_ = Catalog::load(source.dictionary_file(), {});
    table_.emplace(catalog_->mirrored_tables().at(0), std::make_shared<ValueContext>(), ApplyOptions());
    applied_ = *target->connect().applied;
    target->open_table(*table_);
  }

  // Inserts of one key, which go to one partition.
  void send(int id, std::size_t count) {
    const std::string number = sim::encode_integer(id);
    const std::array<ColumnValue, 2> values{
        {{number.data(), static_cast<std::uint32_t>(number.size()), 0}, {nullptr, 0, 1}}};
    const TransactionInfo transaction;
    PendingRow row;
    row.operation = RowOperation::insert;
    row.after = values;
    row.mirror = &*table_;
    row.transaction = &transaction;
    Batch batch{.table = &*table_, .shape = {}, .rows = std::vector<const PendingRow*>(count, &row)};
    target->begin();
    target->run({&batch, 1});
    target->commit(applied_);
  }

  LedgerEntry entry() { return make_target(cluster.url())->connect().tables.at(0); }

  const std::unique_ptr<Target> target = make_target(cluster.url());
  const std::string topic = cluster.topic("APP.T");

 private:
  std::unique_ptr<Catalog> catalog_;
  std::optional<MirrorTable> table_;
  AppliedPosition applied_;
};

TEST_F(KafkaTopicTest, OneThatIsMadeAgainBetweenTwoLooksIsNoticed) {
  begin_session(20);
  target->check();
  cluster.replace_topic(topic, 5);
  EXPECT_THAT(failure_of([&] { target->check(); }), HasSubstr("made again"));
  EXPECT_THAT(entry().reason, HasSubstr("made again"));
}

TEST_F(KafkaTopicTest, OneThatIsMadeAgainAndFilledPastItsOffsetsIsNoticed) {
  begin_session(1);
  target->check();
  cluster.replace_topic(topic, 3);
  for (int id = 0; id < 40; ++id) cluster.produce(topic, fmt::format(R"({{"ID":{}}})", id), "{}");
  EXPECT_THAT(entry().reason, HasSubstr("made again"));
}

TEST_F(KafkaTopicTest, MessagesThatHideTheGapAreNotCommitted) {
  begin_session(1);
  cluster.replace_topic(topic, 3);
  EXPECT_THAT(failure_of([&] { send(1, 50); }), HasSubstr("made again"));
  EXPECT_THAT(consume(), IsEmpty());
  EXPECT_EQ(entry().state, LedgerEntry::State::lacking);
}

TEST_F(KafkaTopicTest, NorAreThoseToAPartitionThatHadNone) {
  begin_session(1);
  const auto partition_of = [](int id) {
    const std::string key = fmt::format(R"({{"ID":{}}})", id);
    return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), 3, nullptr, nullptr);
  };
  int id = 2;
  while (partition_of(id) == partition_of(1)) ++id;
  cluster.replace_topic(topic, 3);
  EXPECT_THAT(failure_of([&] { send(id, 1); }), HasSubstr("made again"));
  EXPECT_THAT(consume(), IsEmpty());
}

TEST_F(KafkaTopicTest, MorePartitionsStopTheMirrorUntilItIsDeleted) {
  begin_session(20);
  cluster.add_partitions(topic, 4);
  const auto is_refusal = AllOf(HasSubstr("had 3 partitions and now has 4"), HasSubstr("delete the topic"));
  EXPECT_THAT(failure_of([&] { target->check(); }), is_refusal);
  fill(source.table("APP.T"), 21, 40);
  EXPECT_THAT(replay(), is_refusal);
  EXPECT_THAT(consume(), SizeIs(20));

  cluster.delete_topic(topic);
  ASSERT_TRUE(eventually([&] { return entry().state == LedgerEntry::State::lacking; }));
  source.ddl().truncate(source.table("APP.T"));
  fill(source.table("APP.T"), 1, 5);
  EXPECT_THAT(differences_after_replay(), IsEmpty());
}

TEST_F(KafkaBrokerTest, CheckFindsWhatWouldStopAMirrorThatIsNotRunning) {
  fill(keyed_table(), 1, 20);
  ASSERT_EQ(replay(), "");
  Deployment site;
  const auto check = [&](const std::string& settings = "") {
    site.configure({.server = "position_name = 'default'", .target = cluster.url(settings)});
    return site.server.run({"check"}).out;
  };
  EXPECT_THAT(check(), HasSubstr("All is well"));
  EXPECT_THAT(check("partitioner=fnv1a"),
              AllOf(HasSubstr("put partitioner=murmur2_random"), HasSubstr("1 to fix")));
  cluster.add_partitions(cluster.topic("APP.T"), 4);
  EXPECT_THAT(check(), HasSubstr("had 3 partitions and now has 4"));
  cluster.delete_topic(cluster.topic("APP.T"));
  EXPECT_THAT(check(), HasSubstr("table APP.T needs a reload"));
}

TEST_F(KafkaBrokerTest, CompactedTopicsStillGiveThePositionTheLobsAndTheRowsOfATruncate) {
  for (const char* name : {"APP.T", "redomirror-position-default", "redomirror-tables-default"}) {
    cluster.create_topic(
        cluster.topic(name), 1,
        {{"cleanup.policy", "compact"}, {"segment.ms", "1"}, {"min.cleanable.dirty.ratio", "0"}});
  }
  const auto& table = source.create_table(
      {"APP.T", {sim::number("ID", 9).primary_key(), sim::clob("BODY"), sim::number("N", 9)}});
  const auto rows = fill(table, 1, 3);
  int count = 0;
  ASSERT_TRUE(eventually([&] {
    commit_update(rows[++count % 2], {{"N", count}});
    EXPECT_EQ(replay(), "");
    return HasFailure() || (count > 2 && std::ssize(consume()) < count + 3 &&
                            std::ssize(consume("redomirror-position-default")) < count);
  }));
  for (const sim::RowRef row : rows) commit_update(row, {{"N", 0}});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(last_images(consume()),
              ElementsAre(R"({"BODY":"row 1","ID":1,"N":0})", R"({"BODY":"row 2","ID":2,"N":0})",
                          R"({"BODY":"row 3","ID":3,"N":0})"));
  source.ddl().truncate(table);
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(last_images(consume()), IsEmpty());
}

TEST_F(KafkaBrokerTest, ATruncateStopsIfTheMessagesOfItsRowsHaveExpired) {
  cluster.create_topic(cluster.topic("APP.T"), 1, {{"cleanup.policy", "delete"}});
  const auto& table = keyed_table();
  fill(table, 1, 3);
  ASSERT_EQ(replay(), "");
  cluster.expire(cluster.topic("APP.T"));
  source.ddl().truncate(table);
  EXPECT_THAT(replay(), AllOf(HasSubstr("expired"), HasSubstr("read_back=false")));
  EXPECT_EQ(replay("read_back=false"), "");
}

TEST_F(KafkaBrokerTest, AbortedMessagesAreNotTakenForRows) {
  const auto& table = source.create_table({"APP.T", {sim::number("ID", 9).primary_key(), sim::clob("BODY")}});
  const auto rows = fill(table, 1, 2);
  auto transaction = source.begin();
  transaction.insert(table, {3, "aborted"});
  // Reading the topic back makes sure that that insert has reached the broker.
  transaction.update(rows[0], {{"ID", 4}});
  transaction.insert(table, {5, std::string(9000, 'x')});
  const Xid skipped = *parse_xid(transaction.xid());
  transaction.commit();
  source.ddl().truncate(table);
  ASSERT_THAT(replay("message.max.bytes=5000"), HasSubstr("5000"));
  ASSERT_THAT(last_images(cluster.consume(cluster.topic("APP.T"), true)),
              testing::Contains(HasSubstr("aborted")));
  EXPECT_THAT(differences_after_replay("", {.skip_transactions = {skipped}}), IsEmpty());
}

TEST_F(KafkaBrokerTest, NewTopicsAreCompactedAndTakeOurLargestMessage) {
  const auto& table =
      source.create_table({"APP.T", {sim::number("ID", 9).primary_key(), sim::blob("PHOTO")}});
  commit_insert(table, {1, sim::Value::bytes(sim::Random(1).bytes(1'200'000))});
  ASSERT_EQ(replay("message.max.bytes=2000000"), "");
  EXPECT_THAT(consume(), SizeIs(1));
  EXPECT_EQ(cluster.setting_of(cluster.topic("APP.T"), "cleanup.policy"), "compact");
  EXPECT_EQ(cluster.setting_of(cluster.topic("APP.T"), "min.compaction.lag.ms"), "604800000");
}

TEST_F(KafkaBrokerTest, ATopicThatRefusesAMessageIsNamedWithItsSetting) {
  cluster.create_topic(cluster.topic("APP.T"), 3, {{"max.message.bytes", "300"}});
  fill(keyed_table(), 1, 200);
  EXPECT_THAT(replay(), AllOf(HasSubstr(cluster.topic("APP.T")), HasSubstr("raise max.message.bytes")));
}

TEST_F(KafkaBrokerTest, AnOldBrokerIsToldByWhatItLacks) {
  if (from_environment("REDOMIRROR_KAFKA_FOLDER").empty()) GTEST_SKIP() << "it needs the script's own broker";
  fill(keyed_table(), 1, 1);
  EXPECT_THAT(replay_into("kafka://" + cluster.brokers + "/" + cluster.prefix),
              HasSubstr("add both partitions and replication_factor"));
}

TEST_F(KafkaBrokerTest, TheFirstRunOnANewPrefixSucceeds) {
  fill(keyed_table(), 1, 3);
  for (int count = 0; count < 8; ++count) {
    const KafkaCluster fresh;
    ASSERT_EQ(replay_into(fresh.url()), "");
  }
}

}  // namespace
}  // namespace redomirror::test
