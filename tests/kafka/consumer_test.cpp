// The promise of docs/kafka.md: consumers end with the source's rows.
#include <fmt/format.h>

#include <random>
#include <set>

#include "apply/errors.h"
#include "targets/kafka/arrived_rows.h"
#include "targets/kafka/deliveries.h"
#include "targets/kafka/keyed_rows.h"
#include "tests/kafka/consumers.h"
#include "tests/snapshots/readable_source.h"
#include "tests/support/forwarding_target.h"

namespace redomirror::test {
namespace {

class KafkaConsumerTest : public KafkaStory {
 protected:
  void add_one_to_each_id(const std::vector<sim::RowRef>& rows) {
    auto transaction = source.begin();
    for (const sim::RowRef row : rows)
      transaction.update(row, {{"ID", std::stoi(*transaction.read(row, "ID")) + 1}});
    transaction.commit();
  }

  sim::Table& table_with_lobs() {
    return source.create_table({"APP.T",
                                {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50),
                                 sim::clob("BODY"), sim::blob("PHOTO")}});
  }

  static sim::TableSpec partitioned() {
    return sim::TableSpec("APP.T", {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50)})
        .partition_by("ID", {{"P1", 3}, {"P2", 5}, {"P3", 7}, {"REST", sim::maxvalue}});
  }

  std::string note_key() const { return "topic " + cluster.topic("APP.T"); }

  nlohmann::json topic_note() {
    nlohmann::json note;
    for (const KafkaMessage& message : consume("redomirror-tables-default")) {
      if (message.key_text == note_key()) note = message.value;
    }
    return note;
  }

  // The mock cannot delete a topic, so the note is made to tell of a longer one.
  void lose_topic() {
    nlohmann::json note = topic_note();
    note.at("ends")[1] = 1000;
    cluster.produce(cluster.topic("redomirror-tables-default"), note_key(), note.dump());
  }

  void expect_each_partition_in_the_sources_order(const std::string& settings) {
    cluster.partitions = 12;
    fill(keyed_table(), 1, 2000);
    ASSERT_THAT(differences_after_replay(settings), IsEmpty());
    std::map<int, std::vector<int>> ids;
    for (const KafkaMessage& message : consume()) ids[message.partition].push_back(message.key.at("ID"));
    EXPECT_GT(ids.size(), 1U);
    for (const auto& [partition, sent] : ids) EXPECT_TRUE(std::ranges::is_sorted(sent)) << partition;
  }

  std::map<std::string, LedgerEntry::State> states() {
    std::map<std::string, LedgerEntry::State> found;
    for (const LedgerEntry& entry : make_target(cluster.url())->connect().tables)
      found[entry.name] = entry.state;
    return found;
  }
};

TEST_F(KafkaConsumerTest, RowsThatShiftOrSwapTheirKeysAllStay) {
  const auto rows = fill(keyed_table(), 1, 5);
  add_one_to_each_id(rows);
  auto swap = source.begin();
  swap.update(rows[0], {{"ID", 6}});
  swap.update(rows[4], {{"ID", 2}});
  swap.update(rows[0], {{"NOTE", "changed again"}});
  swap.commit();
  EXPECT_THAT(differences_after_replay(), IsEmpty());
}

TEST_F(KafkaConsumerTest, KeysShiftAcrossPartitionsAndAcrossThePartsOfALargeTransaction) {
  add_one_to_each_id(fill(source.create_table(partitioned()), 1, 40));
  EXPECT_THAT(differences_after_replay("tombstones=false", {.group = {.bytes = 1}}), IsEmpty());
}

TEST_F(KafkaConsumerTest, RowsThatShareANamedKeyUntilTheCommitLeaveTheRightOne) {
  const auto& table =
      source.create_table(sim::TableSpec("APP.T", {sim::number("ID", 9), sim::varchar2("NOTE", 50)})
                              .primary_key({"ID"}, sim::KeyState::deferrable));
  const auto rows = fill(table, 1, 2);
  auto transaction = source.begin();
  transaction.update(transaction.insert(table, {1, "new"}), {{"NOTE", "newer"}});
  transaction.update(rows[0], {{"NOTE", "about to go"}});
  transaction.remove(rows[0]);
  transaction.remove(transaction.insert(table, {2, "came and went"}));
  transaction.commit();
  EXPECT_THAT(differences_after_replay("", {.tables = {{.pattern = "APP.T", .key_columns = {"ID"}}}}),
              IsEmpty());
  EXPECT_EQ(consume().at(0).key.count("ID"), 1U);
}

TEST_F(KafkaConsumerTest, AnotherKeyInTheOptionsAsksForAReload) {
  fill(keyed_table(), 1, 2);
  ASSERT_EQ(replay(), "");
  ASSERT_EQ(replay("", {.tables = {{.pattern = "APP.T", .key_columns = {"NOTE"}}}}), "");
  EXPECT_EQ(states().at("T"), LedgerEntry::State::lacking);
}

TEST_F(KafkaConsumerTest, RowsThatKeepSharingANamedKeyStopTheMirror) {
  const auto& table = keyed_table();
  auto transaction = source.begin();
  for (const int id : {1, 2}) transaction.insert(table, {id, "alike"});
  transaction.commit();
  EXPECT_THAT(replay("", {.tables = {{.pattern = "APP.T", .key_columns = {"NOTE"}}}}),
              HasSubstr("two rows have the same"));
}

TEST_F(KafkaConsumerTest, ATopicWithSomebodyElsesRowsIsRefused) {
  cluster.create_topic(cluster.topic("APP.T"), 3);
  cluster.produce(cluster.topic("APP.T"), "1", "of another mirror");
  fill(keyed_table(), 1, 2);
  EXPECT_THAT(replay(), HasSubstr("messages that this mirror did not send"));
}

TEST_F(KafkaConsumerTest, SettingsThatWouldLeaveWrongRowsAreNoticed) {
  const auto& table = keyed_table();
  fill(table, 1, 2);
  ASSERT_EQ(replay("read_back=false"), "");
  fill(table, 3, 4);
  EXPECT_THAT(replay("read_back=false&partitioner=consistent"), HasSubstr("partitioner=murmur2_random"));
  EXPECT_EQ(states().at("T"), LedgerEntry::State::lacking);
}

TEST_F(KafkaConsumerTest, ATableThatLogsOnlyItsKeyIsRefusedBeforeItsFirstMessage) {
  const auto& table =
      source.create_table(sim::TableSpec("APP.T", {sim::number("ID", 9).primary_key(),
                                                   sim::varchar2("NOTE", 50), sim::number("N", 9)})
                              .log(sim::Logging::primary_key));
  commit_update(commit_insert(table, {1, "one", 7}), {{"N", 8}});
  EXPECT_THAT(replay(), HasSubstr(R"(ALTER TABLE "APP"."T" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS)"));
  EXPECT_THAT(consume(), IsEmpty());

  source.ddl().truncate(table);
  ASSERT_EQ(replay("images=partial"), "");
  const std::vector<KafkaMessage> messages = consume();
  ASSERT_THAT(messages, SizeIs(4));
  EXPECT_EQ(messages[1].value["after"].dump(), R"({"ID":1,"N":8})");
  EXPECT_EQ(messages[2].value["before"].dump(), R"({"ID":1,"N":8,"NOTE":"one"})");
}

TEST_F(KafkaConsumerTest, ARefusedTableNeedNotStopTheOthers) {
  const auto& refused = keyed_table(sim::Logging::primary_key);
  const auto& only_keys = source.create_table(
      sim::TableSpec("APP.LINKS", {sim::number("ID", 9).primary_key()}).log(sim::Logging::primary_key));
  const auto& created = source.ddl().create_table(
      sim::TableSpec("APP.NEW", {sim::number("ID", 9).primary_key(), sim::number("N")})
          .log(sim::Logging::minimal));
  source.ddl().set_logging(created, sim::Logging::all);
  auto transaction = source.begin();
  for (const int id : {1, 2}) {
    for (const sim::Table* table : {&only_keys, &refused, &created}) transaction.insert(*table, {id});
  }
  transaction.commit();
  ASSERT_EQ(replay("", {.on_table_fault = TableFaultPolicy::go_on}), "");
  EXPECT_THAT(consume(), IsEmpty());
  EXPECT_THAT(consume("APP.LINKS"), SizeIs(2));
  EXPECT_THAT(consume("APP.NEW"), SizeIs(2));
  EXPECT_EQ(states().at("T"), LedgerEntry::State::out_of_step);
}

TEST_F(KafkaConsumerTest, ATruncateDeletesEachRowInEveryPartition) {
  const auto& table = keyed_table();
  const auto& keyless = source.create_table({"APP.LOG", {sim::number("ID", 9), sim::varchar2("NOTE", 50)}});
  commit_update(fill(table, 1, 20).front(), {{"NOTE", R"(a "quote", {a brace} and \)"}});
  fill(keyless, 1, 5);
  ASSERT_EQ(replay(), "");
  for (const int first : {5, 15}) {
    source.ddl().truncate(table);
    fill(table, first, first + 3);
  }
  source.ddl().truncate(keyless);
  EXPECT_THAT(differences_after_replay(), IsEmpty());
  for (const KafkaMessage& message : consume()) EXPECT_TRUE(message.key.contains("ID")) << message.value_text;
}

TEST_F(KafkaConsumerTest, WithoutReadingBackATruncateIsOneMessageInEachPartition) {
  cluster.create_topic(cluster.topic("APP.T"), 3, {{"cleanup.policy", "compact"}});
  source.ddl().truncate(keyed_table());
  ASSERT_EQ(replay("read_back=false"), "");
  std::vector<std::string> found;
  for (const KafkaMessage& message : consume())
    found.push_back(fmt::format("{} {}", message.partition, message.value["op"].get<std::string>()));
  EXPECT_THAT(found, ElementsAre("0 t", "1 t", "2 t"));
}

TEST_F(KafkaConsumerTest, ADroppedPartitionDeletesItsRowsUnlessRowsHaveMovedUnseen) {
  const auto& table = source.create_table(partitioned());
  fill(table, 1, 9);
  source.ddl().drop_partition(table, "P1");
  source.ddl().truncate_partition(table, "P2");
  ASSERT_THAT(differences_after_replay(), IsEmpty());
  source.ddl().move_partition(table, "P3");
  source.ddl().drop_partition(table, "P3");
  EXPECT_THAT(replay(), AllOf(HasSubstr("which rows were in it"), HasSubstr("reload the table")));
}

TEST_F(KafkaConsumerTest, RowsFollowTheirTableToAnotherNameAndGoWithIt) {
  const auto& table = keyed_table();
  const auto& interim =
      source.create_table({"APP.INTERIM", {sim::number("ID", 9).primary_key(), sim::clob("BODY")}});
  const auto& dropped = source.create_table({"APP.OLD", {sim::number("ID", 9), sim::varchar2("NOTE", 50)}});
  for (const sim::Table* each : {&table, &interim, &dropped}) fill(*each, 1, 4);
  source.ddl().purge(dropped);
  source.ddl().swap_names(table, interim);
  source.ddl().rename(table, "RETIRED");
  ASSERT_EQ(replay(), "");
  const std::vector<std::string> images = last_images(consume());
  EXPECT_THAT(images, AllOf(SizeIs(4), testing::Each(HasSubstr("BODY"))));
  EXPECT_THAT(consumer_differences(cluster, source), IsEmpty());
}

TEST_F(KafkaConsumerTest, RowsAreRestatedWhenADdlChangesTheirValuesOrKeys) {
  const auto& table = source.create_table({"APP.T",
                                           {sim::number("ID", 9).primary_key(), sim::fixed_char("CODE", 8),
                                            sim::date("MADE"), sim::number("GONE"), sim::number("N", 9)}});
  const auto row = commit_insert(table, {1, "a", "2020-01-02T03:04:05", 5, 6});
  commit_insert(table, {2});
  source.ddl().add_column(table, sim::number("EMPTY"));
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(consume(), SizeIs(2));

  source.ddl().add_column(table, sim::varchar2("STATE", 9).with_default("new").not_null());
  source.ddl().rename_column(table, "N", "COUNTED");
  source.ddl().drop_column(table, "GONE");
  source.ddl().modify_column(table, sim::fixed_char("CODE", 11));
  commit_update(row, {{"EMPTY", 1}});
  ASSERT_THAT(differences_after_replay(), IsEmpty());

  source.ddl().modify_column(table, sim::timestamp("MADE", 6));
  source.ddl().modify_column(table, sim::number("ID").not_null());
  source.ddl().drop_index(table, *table.primary_key());
  commit_update(row, {{"EMPTY", 2}});
  ASSERT_THAT(differences_after_replay(), IsEmpty());
  source.ddl().add_index(table, sim::IndexKind::primary_key, {"ID"});
  commit_update(row, {{"EMPTY", 3}});
  EXPECT_THAT(differences_after_replay(), IsEmpty());
  EXPECT_THAT(last_images(consume()), testing::Each(Not(HasSubstr("GONE"))));
}

TEST_F(KafkaConsumerTest, OldImagesLackTheValuesThatWereExcludedSince) {
  const auto& parted = source.create_table(partitioned());
  const auto table_named = [&](const char* name) -> const sim::Table& {
    return source.create_table(
        {name, {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50), sim::number("N", 9)}});
  };
  const auto& emptied = table_named("APP.EMPTIED");
  const auto& altered = table_named("APP.ALTERED");
  const auto& moved = table_named("APP.MOVED");
  const auto& hiding = table_named("APP.HIDING");
  for (const sim::Table* table : {&parted, &emptied, &altered, &moved, &hiding}) fill(*table, 1, 2);
  ASSERT_EQ(replay(), "");

  filter.exclude = {"APP.T.NOTE", "APP.EMPTIED.NOTE", "APP.ALTERED.NOTE", "APP.MOVED*.NOTE",
                    "APP.HIDING.SECRET*"};
  source.ddl().drop_partition(parted, "P1");
  source.ddl().truncate(emptied);  // As a reload does.
  source.ddl().rename_column(altered, "N", "COUNTED");
  source.ddl().rename(moved, "MOVED_ON");
  source.ddl().rename_column(hiding, "NOTE", "SECRET");
  ASSERT_EQ(replay(), "");
  for (const char* name : {"APP.T", "APP.EMPTIED", "APP.ALTERED", "APP.MOVED", "APP.HIDING"}) {
    std::vector<nlohmann::json> old_ids;
    for (KafkaMessage& message : consume(name)) {
      if (message.value.is_null() || message.value["op"] == "c") continue;
      EXPECT_THAT(message.value_text, Not(HasSubstr("row "))) << name;
      old_ids.push_back(message.value["before"]["ID"]);
    }
    EXPECT_THAT(old_ids, testing::UnorderedElementsAre(1, 2)) << name;
  }
}

TEST_F(KafkaConsumerTest, ATopicThatEndsBeforeItsNoteNeedsAReload) {
  const auto& table = keyed_table();
  fill(table, 1, 20);
  ASSERT_EQ(replay(), "");
  fill(table, 21, 100);
  ASSERT_EQ(replay(), "");
  ASSERT_EQ(states().at("T"), LedgerEntry::State::whole);

  const nlohmann::json note = topic_note();
  int noted = 0;
  for (const int end : note.at("ends")) noted += end;
  EXPECT_GE(noted, 100);
  lose_topic();
  EXPECT_EQ(states().at("T"), LedgerEntry::State::lacking);
}

// Its connection breaks as the first rows are to be sent.
class BreakingTarget final : public ForwardingTarget {
 public:
  BreakingTarget(std::unique_ptr<Target> inner, std::function<void()> meanwhile)
      : ForwardingTarget(std::move(inner)), meanwhile_(std::move(meanwhile)) {}

  void run(std::span<Batch> batches) override {
    if (!meanwhile_) return ForwardingTarget::run(batches);
    std::exchange(meanwhile_, {})();
    throw TargetError(Recovery::reconnect, description(), "the connection broke", "");
  }

 private:
  std::function<void()> meanwhile_;
};

TEST_F(KafkaConsumerTest, RowsGatheredForATopicThatIsLostDuringAReconnectionArePassedOver) {
  const auto& table = keyed_table();
  fill(table, 1, 20);
  ASSERT_EQ(replay(), "");
  fill(table, 21, 40);
  ASSERT_EQ(replay(), "");
  fill(table, 41, 60);
  wrap = [&](std::unique_ptr<Target> inner) {
    return std::make_unique<BreakingTarget>(std::move(inner), [&] { lose_topic(); });
  };
  EXPECT_EQ(replay(), "");
  EXPECT_EQ(states().at("T"), LedgerEntry::State::lacking);
  EXPECT_THAT(consume(), SizeIs(40));
}

TEST_F(KafkaConsumerTest, ADdlWhoseResultTheTopicDoesNotTellStopsTheMirror) {
  const auto& table = keyed_table();
  fill(table, 1, 2);
  source.ddl().move(table);
  source.ddl().drop_index(table, *table.primary_key());
  EXPECT_THAT(replay(), AllOf(HasSubstr("values or keys"), HasSubstr("reload the table")));
}

TEST_F(KafkaConsumerTest, RowsThatWentWithATruncateMessageAreNotRestated) {
  const auto& table = keyed_table();
  fill(table, 1, 2);
  source.ddl().truncate(table);
  ASSERT_EQ(replay("read_back=false"), "");
  source.ddl().rename_column(table, "NOTE", "REMARK");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(states().at("T"), LedgerEntry::State::lacking);
  for (const KafkaMessage& message : consume())
    EXPECT_THAT(message.value_text, testing::Not(HasSubstr("REMARK")));
}

TEST_F(KafkaConsumerTest, LobsThatRedoLeavesOutComeFromTheRowsLastMessage) {
  const auto& table = table_with_lobs();
  const std::string body = std::string(9000, 'x') + "\"\U0001F600\n";
  const std::vector rows{commit_insert(table, {1, "a", body, sim::Value::bytes(std::string(9001, '\7'))}),
                         commit_insert(table, {2, "b", "short"}), commit_insert(table, {3, "c", "going"})};
  commit_update(rows[0], {{"NOTE", "in the same Kafka transaction"}});
  ASSERT_THAT(differences_after_replay(), IsEmpty());

  source.ddl().move(table);
  add_one_to_each_id(rows);
  auto transaction = source.begin();
  transaction.append_lob(rows[0], "BODY", "more");
  transaction.write_lob(rows[0], "PHOTO", 5, sim::Value::hex("0102"));
  transaction.remove(rows[2]);
  transaction.commit();
  EXPECT_THAT(differences_after_replay(), IsEmpty());
}

TEST_F(KafkaConsumerTest, SoDoColumnsThatAnUpdateLeavesOutThoughTheTableLogsThemAll) {
  sim::Table& table = keyed_table();
  const auto rows = fill(table, 1, 3);
  source.ddl().add_column(table, sim::number("N"));
  table.logging = sim::Logging::primary_key;  // Without a DDL, so the dictionary does not know.
  add_one_to_each_id(rows);
  commit_update(rows[0], {{"N", 1}});
  EXPECT_THAT(differences_after_replay(), IsEmpty());
}

TEST_F(KafkaConsumerTest, ALobThatTheTopicLacksStopsTheMirror) {
  const auto row = commit_insert(table_with_lobs(), {1, "a", "text"});
  const Scn start = source.scn();
  commit_update(row, {{"NOTE", "b"}});
  EXPECT_THAT(replay("", {.start_scn = start}), AllOf(HasSubstr("LOBs"), HasSubstr("read_back=false")));
}

TEST_F(KafkaConsumerTest, SmallAndLargeMessagesKeepTheirOrderThroughAFullQueue) {
  const auto row = commit_insert(table_with_lobs(), {1, "0", "short"});
  std::vector<std::string> notes{"0"};
  for (int count = 1; count < 100; ++count) {
    notes.push_back(std::to_string(count));
    commit_update(row, {{"NOTE", notes.back()}, {"BODY", std::string(count % 30 == 0 ? 40'000 : 9, 'x')}});
  }
  ASSERT_EQ(replay("queue.buffering.max.messages=7"), "");
  std::vector<std::string> sent;
  for (const KafkaMessage& message : consume()) sent.push_back(message.value["after"]["NOTE"]);
  EXPECT_EQ(sent, notes);
}

TEST_F(KafkaConsumerTest, APartitionHasTheChangesOfAllItsKeysInOrder) {
  expect_each_partition_in_the_sources_order("");
}

TEST_F(KafkaConsumerTest, SoItHasThroughAFullQueueThatWouldLingerForMinutes) {
  expect_each_partition_in_the_sources_order("queue.buffering.max.messages=100&linger.ms=120000");
}

TEST_F(KafkaConsumerTest, SoItHasUnderAnotherPartitioner) {
  expect_each_partition_in_the_sources_order("partitioner=consistent");
}

TEST_F(KafkaConsumerTest, AStrangersMessageIsNotTakenForARow) {
  const auto& table = keyed_table();
  fill(table, 1, 2);
  ASSERT_EQ(replay(), "");
  cluster.produce(cluster.topic("APP.T"), "1", R"({"op":"c"})");
  source.ddl().truncate(table);
  EXPECT_THAT(replay(), HasSubstr("none of ours"));
}

TEST(KafkaSnapshotTest, ASecondLoadDeletesTheRowsThatHaveGoneSince) {
  const KafkaCluster cluster;
  ReadableSource source;
  const auto& table = source.database.create_table(
      sim::TableSpec("APP.T", {sim::number("ID").primary_key(), sim::number("N")})
          .log(sim::Logging::minimal));
  source.open();
  std::optional<sim::RowRef> last;
  for (const int id : {1, 2}) {
    auto transaction = source.database.begin();
    if (last) transaction.remove(*last);
    last = transaction.insert(table, {id, id});
    transaction.commit();
    source.clock.advance(std::chrono::minutes(1));
    mirror::load_snapshot(source.store.open(source.take()), *make_target(cluster.url()), {});
    EXPECT_THAT(consumer_differences(cluster, source.database), IsEmpty());
  }
}

TEST(KafkaDeliveriesTest, AValueStaysUntilItsReportAndMemoryIsBounded) {
  Deliveries deliveries;
  const std::string first(1000, 'a');
  const std::string other(30'000, 'b');
  std::vector<rd_kafka_message_t> messages;
  ASSERT_TRUE(deliveries.keep("key", first, 0, messages));
  const rd_kafka_message_t kept = messages.back();
  std::set<void*> blocks;
  for (int count = 0; count < 1000; ++count) {
    ASSERT_TRUE(deliveries.keep("", other, 0, messages));
    blocks.insert(messages.back()._private);
    deliveries.release(messages.back()._private);
  }
  EXPECT_EQ(std::string_view(static_cast<const char*>(kept.key), kept.key_len), "key");
  EXPECT_EQ(std::string_view(static_cast<const char*>(kept.payload), kept.len), first);
  EXPECT_THAT(blocks, SizeIs(2));

  std::size_t held = 0;
  while (held < 100'000'000 && deliveries.keep("", other, 0, messages)) held += other.size();
  EXPECT_LT(held, 100'000'000U);
}

TEST(KafkaDeliveriesTest, NoValueOfAnyLaneIsOverwrittenBeforeItsReport) {
  Deliveries deliveries;
  std::mt19937 dice(1);
  const auto value_of = [](const std::string& key) { return key + std::string(5000, key.back()); };
  std::vector<rd_kafka_message_t> messages;
  for (int count = 0; count < 20'000; ++count) {
    const std::string key = std::to_string(count);
    ASSERT_TRUE(deliveries.keep(key, value_of(key), dice() % Deliveries::lanes, messages));
    while (!messages.empty() && (messages.size() > 200 || dice() % 3 == 0 || count % 1000 == 0)) {
      const auto reported = messages.begin() + static_cast<std::ptrdiff_t>(dice() % messages.size());
      ASSERT_EQ(std::string_view(static_cast<const char*>(reported->payload), reported->len),
                value_of({static_cast<const char*>(reported->key), reported->key_len}));
      deliveries.release(reported->_private);
      messages.erase(reported);
    }
  }
}

TEST(KafkaArrivedRowsTest, EachIsFoundHoweverManyHaveCome) {
  ArrivedRows rows;
  const auto image_of = [&](const std::string& topic, const std::string& key) {
    std::string found;
    rows.edit(topic, key, [&](KeyHolders& holders) {
      for (const SentRow& row : holders.rows) found += row.image;
    });
    return found;
  };
  const std::string padding(1000, '.');
  for (int id = 0; id < 1500; ++id) {
    const std::string key = std::to_string(id);
    rows.add("a", {.key = key, .after = key + padding, .rowid = {1, 2, 3}});
  }
  for (const std::string key : {"0", "1499"}) EXPECT_EQ(image_of("a", key), key + padding);
  EXPECT_EQ(image_of("b", "0"), "");
  rows.clear();
  rows.add("b", {.key = "0", .after = "other", .rowid = {1, 2, 3}});
  EXPECT_EQ(image_of("a", "0"), "");
}

TEST(KafkaKeyedRowsTest, RowsBeyondTheMemoryLimitAreKeptInAFile) {
  KeyedRows rows(2000);
  const auto note = [&](const std::string& topic, char operation, int id) {
    const std::string key = std::to_string(id);
    const RowEvent event{.operation = operation, .after = key, .rowid = {1, 2, 3}};
    rows.edit(topic, key, [&](KeyHolders& holders) { holders.follow(event, 0, false); });
  };
  for (int id = 0; id < 100; ++id) {
    for (const char* topic : {"a", "a.b"}) note(topic, 'c', id);
  }
  note("a", 'd', 0);
  rows.clear("a.b");
  EXPECT_THAT(rows.find("a", "0").rows, IsEmpty());
  EXPECT_THAT(rows.find("a.b", "1").rows, IsEmpty());
  EXPECT_EQ(rows.find("a", "1").rows.at(0).rowid, (RowId{1, 2, 3}));
  int count = 0;
  rows.for_each("a", [&](std::string_view key, const SentRow& row) { count += key == row.image ? 1 : 0; });
  EXPECT_EQ(count, 99);
}

}  // namespace
}  // namespace redomirror::test
