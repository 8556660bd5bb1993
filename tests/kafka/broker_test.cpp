// What only a real broker shows. scripts/test-kafka runs these.
#include <fmt/format.h>

#include <future>
#include <set>
#include <thread>

#include "apply/applier.h"
#include "monitor/alarms.h"
#include "sim/ddl/random_ddl.h"
#include "sim/schema/number.h"
#include "tests/harness/deployment.h"
#include "tests/kafka/consumers.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

class KafkaBrokerTest : public KafkaStory {
 protected:
  void SetUp() override {
    if (!cluster.is_real()) GTEST_SKIP() << "it needs a real broker: run scripts/test-kafka";
  }

  static sim::Options live_source(std::uint64_t seed = 1) {
    return {.seed = seed, .online_groups = 3, .exports_dictionary = true};
  }

  static bool is_in_step(Deployment& site) {
    const Scn wanted = site.source.scn();
    return site.await([&] {
      site.source.heartbeat();
      const monitor::MirrorStatus status = site.mirror();
      EXPECT_NE(status.state, "stopped") << site.server.log();
      const auto is_whole = [](const monitor::TableStatus& table) {
        return table.state == "in_step" || table.state == "left_behind";
      };
      return HasFailure() || (status.applied.scn >= wanted && std::ranges::all_of(status.tables, is_whole));
    });
  }

  static void insert_into(Deployment& site, int id) {
    auto transaction = site.source.begin();
    transaction.insert(site.source.table("APP.T"), {id});
    transaction.commit();
  }

  static void start_with_one_row(Deployment& site, const std::string& url, const std::string& settings = "") {
    site.source.create_table({"APP.T", {sim::number("ID", 9).primary_key()}});
    site.configure({.server = settings, .target = url, .dictionary = "dictionary.txt"});
    site.start();
    insert_into(site, 1);
  }

  static std::string reason_of_stop(Deployment& site) {
    if (!site.await([&] { return site.mirror().state == "stopped"; })) return "";
    return alarm_text(site.mirror().alarms, monitor::alarm_kind::apply_stopped);
  }
};

// Statements of every kind, on tables of every shape and type.
class ChangingTables {
 public:
  explicit ChangingTables(sim::Database& source) : source_(source), random_(source.options().seed) {
    tables_.push_back(&source.create_table({"APP.GOODS",
                                            {sim::number("ID", 18).primary_key(), sim::number("PRICE", 12, 2),
                                             sim::clob("BODY"), sim::blob("PHOTO").basicfile()}}));
    for (int count = 0; count < 3; ++count) tables_.push_back(&source.create_table(new_table()));
  }

  std::string any_name() { return random_.pick(tables_)->qualified_name(); }

  void run(int transactions, int ddl_percent) {
    while (transactions-- > 0) {
      const sim::Table*& table = random_.pick(tables_);
      if (random_.percent(ddl_percent)) change_schema(table);
      auto transaction = source_.begin();
      if (random_.percent(15)) shift_keys(transaction, *table);
      for (int count = random_.between(1, 6); count > 0; --count)
        change_row(transaction, *random_.pick(tables_));
      random_.percent(5) ? transaction.rollback() : static_cast<void>(transaction.commit());
    }
  }

 private:
  // A reload cannot read JSON or vectors.
  sim::TableSpec new_table() {
    sim::TableSpec spec = sim::random_table(fmt::format("APP.TABLE{}", ++last_id_), random_, true);
    for (sim::Column& column : spec.columns) {
      if (column.type == sim::Type::json || column.type == sim::Type::vector) column = sim::clob(column.name);
    }
    return spec.log(sim::Logging::all);
  }

  void change_schema(const sim::Table*& table) {
    if (random_.percent(15) && table->cluster_obj == 0) return source_.ddl().truncate(*table);
    if (random_.percent(92))
      return random_ddl(source_, *table, random_, {.changes_keys = true, .changes_types = true});
    source_.ddl().purge(*table);
    table = &source_.ddl().create_table(new_table());
  }

  // The limits of dates have no count from 1970.
  sim::Value new_value(const sim::Column& column) {
    if (column.name == "ID") return ++last_id_;
    const bool is_time = column.type == sim::Type::date || column.type == sim::Type::timestamp;
    return is_time ? sim::Value::bytes(random_cell(column, random_)) : random_value(column, random_);
  }

  std::vector<sim::RowRef> rows_of(const sim::Transaction& transaction, const sim::Table& table) {
    std::vector<sim::RowRef> rows;
    for (const auto& [key, row] : source_.model().rows(table.obj)) {
      if (transaction.can_change({table.obj, key})) rows.push_back({table.obj, key});
    }
    return rows;
  }

  // Each row takes the ID of the next, and the last a new one. An index-organized table cannot hold a key
  // twice even for a moment.
  void shift_keys(sim::Transaction& transaction, const sim::Table& table) {
    std::vector<std::pair<sim::RowRef, sim::Value>> moves;
    for (const sim::RowRef row : rows_of(transaction, table)) {
      if (moves.size() == 6) break;
      if (!moves.empty()) moves.back().second = *transaction.read(row, "ID");
      moves.emplace_back(row, ++last_id_);
    }
    if (table.is_index_organized) std::ranges::reverse(moves);
    for (const auto& [row, id] : moves) transaction.update(row, {{"ID", id}});
  }

  void change_row(sim::Transaction& transaction, const sim::Table& table) {
    const std::vector<sim::RowRef> rows = rows_of(transaction, table);
    const std::vector<const sim::Column*> columns = table.user_columns();
    if (rows.empty() || random_.percent(45)) {
      sim::Values values;
      for (const sim::Column* column : columns) values.push_back(new_value(*column));
      transaction.insert(table, values);
      return;
    }
    const sim::RowRef row = random_.pick(rows);
    if (random_.percent(20)) return transaction.remove(row);
    const sim::Column& column = *random_.pick(columns);
    const bool takes_writes = (column.type == sim::Type::clob || column.type == sim::Type::blob) &&
                              !column.lob.compressed && transaction.read(row, column.name);
    if (takes_writes && random_.percent(60)) return transaction.append_lob(row, column.name, "abcdef");
    transaction.update(row, {{column.name, new_value(column)}});
  }

  sim::Database& source_;
  sim::Random random_;
  std::vector<const sim::Table*> tables_;
  int last_id_ = 0;
};

class KafkaWorkloadTest : public KafkaBrokerTest, public testing::WithParamInterface<int> {};

TEST_P(KafkaWorkloadTest, RandomWorkLeavesEveryConsumerWithTheSourcesRows) {
  Deployment site(live_source(GetParam()));
  ChangingTables work(site.source);
  work.run(10, 0);
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url(GetParam() % 2 == 0 ? "schemas=true&transaction_metadata=true" : ""),
                  .dictionary = "dictionary.txt"});
  site.start();
  for (int round = 0; round < 3; ++round) {
    work.run(40, 20);
    ASSERT_TRUE(is_in_step(site));
    const ProcessResult reload = site.server.run({"reload", "--table", work.any_name()});
    ASSERT_EQ(reload.status, 0) << reload.err;
  }
  work.run(20, 0);
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
  if (GetParam() <= 2) {
    EXPECT_THAT(flink_differences(cluster, site.source), IsEmpty());
  }
}

int workload_seeds() {
  const std::string count = from_environment("REDOMIRROR_KAFKA_SEEDS");
  return count.empty() ? 4 : std::stoi(count);
}

INSTANTIATE_TEST_SUITE_P(Seeds, KafkaWorkloadTest, testing::Range(1, workload_seeds() + 1));

TEST_F(KafkaBrokerTest, KillsOfTheServerAndTheBrokerLoseAndDoubleNothing) {
  Deployment site(live_source(7));
  ChangingTables work(site.source);
  site.configure({.target = cluster.url("transaction_metadata=true"), .dictionary = "dictionary.txt"});
  site.start();
  std::set<Scn> commits;
  site.source.on_change([&](const sim::Change& change) { commits.insert(change.commit_scn); });
  const std::string broker = from_environment("REDOMIRROR_KAFKA_FOLDER");
  for (int round = 0; round < 10; ++round) {
    // The kill is to meet a mirror at work, in a transaction or between two.
    const Scn applied = site.mirror().applied.scn;
    ASSERT_TRUE(site.await([&] {
      work.run(2, 0);
      return site.mirror().applied.scn > applied;
    }));
    work.run(15, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(15 * round));
    if (round == 5 && !broker.empty()) {
      const ProcessResult crash = run_process({source_directory() / "scripts/kafka-broker", "crash", broker});
      ASSERT_EQ(crash.status, 0) << crash.err;
    } else {
      site.server.kill();
      site.server.start();
    }
  }
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
  EXPECT_EQ(consume("transaction").size(), 2 * commits.size());
}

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

TEST_F(KafkaBrokerTest, ATopicThatIsDeletedUnderLoadIsFilledAgain) {
  Deployment site(live_source());
  ChangingTables work(site.source);
  work.run(10, 0);
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url(),
                  .dictionary = "dictionary.txt"});
  site.start();
  for (int round = 0; round < 3; ++round) {
    work.run(20, 0);
    ASSERT_TRUE(is_in_step(site));
    cluster.delete_topic(cluster.topic("APP.GOODS"));
    work.run(30, 0);
  }
  ASSERT_TRUE(is_in_step(site));
  EXPECT_TRUE(eventually([&] { return consumer_differences(cluster, site.source).empty(); }));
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
