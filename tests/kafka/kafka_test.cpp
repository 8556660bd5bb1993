// The messages, topics and settings of the Kafka target, and its position.
#include <fmt/format.h>

#include <algorithm>

#include "base/confidential.h"
#include "targets/target_factory.h"
#include "tests/harness/deployment.h"
#include "tests/kafka/consumers.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

using nlohmann::json;

class KafkaTest : public KafkaStory {
 protected:
  // One partition keeps the order of a topic whole.
  explicit KafkaTest(KafkaCluster::Kind kind = KafkaCluster::Kind::any) : KafkaStory(kind) {
    cluster.partitions = 1;
    if (cluster.is_real()) return;
    for (const char* name : {"APP.T", "transaction"}) cluster.create_topic(cluster.topic(name), 1);
  }

  std::vector<std::string> operations() {
    std::vector<std::string> found;
    for (const KafkaMessage& message : consume()) {
      found.push_back((message.value.is_null() ? "tombstone" : message.value["op"].get<std::string>()) + " " +
                      message.key.dump());
    }
    return found;
  }

  // What the first release wrote, at the source's last commit.
  void store_position_of_format_1(const std::string& tables = "") {
    const std::string topic = cluster.topic("redomirror-position-default");
    cluster.create_topic(topic, 1, {{"cleanup.policy", "compact"}});
    cluster.produce(
        topic, "position",
        fmt::format(
            R"({{"commit_time_us":1767225600000000,"container":"SIMPDB","database":"SIM","dbid":0,)"
            R"("last_ddl_scn":0,"order":4294967295,"promoted":false,"resetlogs_id":1221264000,"scn":{},)"
            R"("tables":[{}],"version":1}})",
            source.last_commit_scn(), tables));
  }
};

// The mock answers a request with the error that it is given.
class KafkaFaultTest : public KafkaTest {
 protected:
  KafkaFaultTest() : KafkaTest(KafkaCluster::Kind::mock) {}

  static constexpr std::int16_t produce_request = 0;
  static constexpr std::int16_t add_partitions_request = 24;
  static constexpr std::int16_t end_transaction_request = 26;
};

// Whether Kafka Connect's JSON converter would take the value for one of this schema.
bool fits_schema(const json& value, const json& schema) {
  const std::string type = schema.at("type");
  if (value.is_null()) return schema.at("optional");
  if (type == "array")
    return std::ranges::all_of(value,
                               [&](const json& item) { return fits_schema(item, schema.at("items")); });
  if (type == "struct") {
    json rest = value;
    const auto fits = [&](const json& field) {
      const std::string name = field.at("field");
      rest.erase(name);
      return fits_schema(value.value(name, json()), field);
    };
    return std::ranges::all_of(schema.at("fields"), fits) && rest.empty();
  }
  if (type == "int32" || type == "int64") return value.is_number_integer();
  if (type == "float" || type == "double") return value.is_number();
  return type == "boolean" ? value.is_boolean() : (type == "string" || type == "bytes") && value.is_string();
}

TEST_F(KafkaTest, AnInvalidDateFollowsTheRuleForUnfitValues) {
  const auto& table = source.create_table({"APP.T", {sim::number("ID", 9).primary_key(), sim::date("MADE")}});
  commit_insert(table, {1, sim::Value::hex("64640101010101")});
  EXPECT_THAT(replay(), HasSubstr("invalid date"));
  ASSERT_EQ(replay("", {.on_unfit_value = UnfitValuePolicy::null}), "");
  EXPECT_EQ(consume().at(0).value["after"], json::parse(R"({"ID":1,"MADE":null})"));
}

TEST_F(KafkaTest, AnIndexIsOneMessageThoughItChangesItsTablesSchemaToo) {
  const auto& table = keyed_table();
  source.ddl().add_index(table, sim::IndexKind::plain, {"NOTE"});
  commit_insert(table, {1, "one"});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(consume(""), testing::SizeIs(1));
  EXPECT_THAT(consume(), testing::SizeIs(1));
}

TEST_F(KafkaTest, ChangesArriveInDebeziumsEnvelopeKeyedByRowIdentity) {
  const auto& table = keyed_table();
  auto transaction = source.begin();
  const auto row = transaction.insert(table, {1, "it's \"new\""});
  transaction.update(row, {{"NOTE", sim::null}});
  transaction.update(row, {{"ID", 2}});
  transaction.remove(row);
  const Scn committed = transaction.commit();
  source.ddl().truncate(table);
  ASSERT_EQ(replay(), "");

  EXPECT_THAT(operations(),
              ElementsAre(R"(c {"ID":1})", R"(u {"ID":1})", R"(d {"ID":1})", R"(tombstone {"ID":1})",
                          R"(c {"ID":2})", R"(d {"ID":2})", R"(tombstone {"ID":2})"));
  const json update = consume().at(1).value;
  EXPECT_EQ(update["before"], json({{"ID", 1}, {"NOTE", "it's \"new\""}}));
  EXPECT_EQ(update["after"], json({{"ID", 1}, {"NOTE", nullptr}}));
  EXPECT_EQ(update["source"]["connector"], "oracle");
  EXPECT_EQ(update["source"]["schema"], "APP");
  EXPECT_EQ(update["source"]["user_name"], "APP");
  EXPECT_EQ(update["source"]["commit_scn"], std::to_string(committed));
  EXPECT_THAT(consume("").at(0).value["ddl"].get<std::string>(), testing::ContainsRegex("TRUNCATE|truncate"));
}

TEST_F(KafkaTest, RowsThatMayShareAKeyAreKeyedByTheirRowids) {
  source.create_table({"APP.OTHER", {sim::number("N")}});
  const auto& table = source.ddl().create_table(
      sim::TableSpec("APP.T", {sim::number("ID", 9)}).primary_key({"ID"}, sim::KeyState::deferrable));
  auto transaction = source.begin();
  const auto old_row = transaction.insert(table, {1});
  const auto key_of = [&](sim::RowRef row) {
    return json{{"ROWID", transaction.find(row)->rowid().text()}}.dump();
  };
  const std::string old_key = key_of(old_row);
  const std::string new_key = key_of(transaction.insert(table, {1}));
  transaction.remove(old_row);
  transaction.commit();
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(operations(),
              ElementsAre("c " + old_key, "c " + new_key, "d " + old_key, "tombstone " + old_key));
}

TEST_F(KafkaTest, DecimalsAreReadableAsTheyStand) {
  commit_insert(
      source.create_table({"APP.T", {sim::number("A", 9, 2), sim::number("B", 9, 4), sim::number("C")}}),
      {"12.34", "0.1234", "-12345678901234567890.5"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(consume().at(0).value["after"].dump(),
            R"({"A":"12.34","B":"0.1234","C":"-12345678901234567890.5"})");
}

TEST_F(KafkaTest, WithSchemasEveryMessageDescribesItself) {
  const auto& table = source.create_table(
      {"APP.T",
       {sim::number("ID", 9).primary_key(), sim::number("PRICE", 10, 2), sim::number("ANY"), sim::date("DAY"),
        sim::timestamp("MICRO", 6), sim::raw("BYTES", 8), sim::binary_double("RATIO"), sim::boolean("FLAG"),
        sim::clob("BODY")}});
  commit_update(
      commit_insert(table, {1, "12.34", "0.5", "2020-01-01", "2020-01-01", "00ff", 0.5, "true", "text"}),
      {{"PRICE", "1"}});
  source.ddl().truncate(table);
  ASSERT_EQ(replay("schemas=true&decimals=precise&transaction_metadata=true&heartbeat_ms=1000"), "");
  for (const std::string& topic : {cluster.topic("APP.T"), cluster.topic(""), cluster.topic("transaction"),
                                   "__debezium-heartbeat." + cluster.prefix}) {
    const std::vector<KafkaMessage> messages = cluster.consume(topic);
    EXPECT_THAT(messages, Not(IsEmpty())) << topic;
    for (const KafkaMessage& message : messages) {
      for (const json& part : {message.key, message.value})
        EXPECT_TRUE(part.is_null() || fits_schema(part.at("payload"), part.at("schema"))) << part;
    }
  }
  const std::vector<KafkaMessage> messages = consume();
  EXPECT_EQ(messages.at(0).key["payload"], json({{"ID", 1}}));
  EXPECT_EQ(messages.at(0).value["payload"]["after"]["PRICE"], "BNI=");
  const json price = messages.at(0).value["schema"]["fields"][1]["fields"][1];
  EXPECT_EQ(price["name"], "org.apache.kafka.connect.data.Decimal");
  EXPECT_EQ(price["parameters"]["scale"], "2");
  EXPECT_EQ(messages.at(2).value["payload"]["before"], messages.at(1).value["payload"]["after"]);
}

TEST_F(KafkaTest, TransactionMetadataCountsTheEventsOfEachTable) {
  const auto& table = keyed_table();
  const auto& other = source.create_table({"APP.OTHER", {sim::number("N")}});
  auto transaction = source.begin();
  const auto row = transaction.insert(table, {1, "a"});
  transaction.insert(other, {1});
  transaction.remove(row);
  transaction.commit();
  commit_insert(table, {2, "b"});
  ASSERT_EQ(replay("transaction_metadata=true", {.group = {.bytes = 1}}), "");
  const std::vector<KafkaMessage> boundaries = consume("transaction");
  ASSERT_THAT(boundaries, SizeIs(4));
  const json deletion = consume().at(1).value;
  const json& id = deletion["source"]["txId"];
  EXPECT_EQ(deletion["transaction"], json({{"id", id}, {"total_order", 3}, {"data_collection_order", 2}}));
  EXPECT_EQ(boundaries[0].key, json({{"id", id}}));
  EXPECT_EQ(boundaries[0].value["status"], "BEGIN");
  EXPECT_EQ(boundaries[1].value["status"], "END");
  EXPECT_EQ(boundaries[1].value["event_count"], 3);
  EXPECT_EQ(boundaries[1].value["data_collections"],
            json::parse(R"([{"data_collection":"SIMPDB.APP.OTHER","event_count":1},
                            {"data_collection":"SIMPDB.APP.T","event_count":2}])"));
  EXPECT_EQ(boundaries[3].value["event_count"], 1);
}

TEST_F(KafkaTest, HeartbeatsGoOnWhileTheSourceIsIdle) {
  Deployment site;
  site.source.create_table({"APP.T", {sim::number("ID", 9).primary_key()}});
  site.configure({.target = cluster.url("heartbeat_ms=100")});
  site.start();
  std::vector<KafkaMessage> beats;
  ASSERT_TRUE(site.await([&] {
    beats = cluster.consume("__debezium-heartbeat." + cluster.prefix);
    return beats.size() > 2 && beats.back().value["scn"] == beats[beats.size() - 2].value["scn"];
  }));
  EXPECT_EQ(beats.back().key, json({{"serverName", cluster.prefix}}));
  EXPECT_GT(beats.back().value["ts_ms"], beats.front().value["ts_ms"]);
}

TEST_F(KafkaTest, TablesWhoseTopicsWouldCollideGetOneEach) {
  for (const char* name : {"APP_HR.EMP", "APP.HR_EMP"})
    source.create_table({name, {sim::varchar2("NAME", 20)}});
  for (const char* name : {"APP_HR.EMP", "APP.HR_EMP"}) commit_insert(source.table(name), {name});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(last_images(consume("APP_HR.EMP")), ElementsAre(R"({"NAME":"APP_HR.EMP"})"));
  EXPECT_THAT(last_images(consume("APP.HR_EMP_1")), ElementsAre(R"({"NAME":"APP.HR_EMP"})"));
}

TEST_F(KafkaTest, ARuleNamesTheTopicsAndKeepsClearOfOurOwn) {
  for (const char* name : {"APP.A$B", "APP.TRANSACTION"}) source.create_table({name, {sim::number("N")}});
  for (const char* name : {"APP.A$B", "APP.TRANSACTION"}) commit_insert(source.table(name), {1});
  ASSERT_EQ(replay("topics={prefix}.{table:lower}"), "");
  EXPECT_THAT(consume("a_b"), SizeIs(1));
  EXPECT_THAT(consume("transaction_1"), SizeIs(1));
  EXPECT_THAT(replay(), HasSubstr("began with topics={prefix}.{table:lower}"));
}

TEST_F(KafkaTest, TheFormOfAMirrorsMessagesCannotChange) {
  commit_insert(keyed_table(), {1, "a"});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(replay("decimals=precise"), HasSubstr("began with decimals=string"));
  EXPECT_THAT(replay("schemas=true"), HasSubstr("began with schemas=false"));
}

TEST_F(KafkaTest, AMirrorOfTheFirstReleaseKeepsItsPreciseDecimalsAndSoItsKeys) {
  const auto& table = source.create_table({"APP.T", {sim::number("ID").primary_key()}});
  commit_insert(table, {1});
  store_position_of_format_1();
  for (const int id : {2, 3}) {
    commit_insert(table, {id});
    ASSERT_EQ(replay(), "");
  }
  EXPECT_THAT(operations(), ElementsAre(R"(c {"ID":{"scale":0,"value":"Ag=="}})",
                                        R"(c {"ID":{"scale":0,"value":"Aw=="}})"));
}

TEST_F(KafkaTest, ThePositionStaysSmallWithTenThousandTables) {
  const auto target = make_target(cluster.url());
  target->connect();
  target->begin();
  for (std::uint32_t object = 1; object <= 10'000; ++object)
    target->save_entry({.object = object, .owner = "APP", .name = fmt::format("TABLE{}", object)});
  target->commit({});
  EXPECT_LT(consume("redomirror-position-default").at(0).value_text.size(), 1000U);
  EXPECT_EQ(target->connect().tables.size(), 10'000U);
}

TEST_F(KafkaTest, CheckPrintsTheStatementsForTablesThatDoNotLogAllColumns) {
  keyed_table(sim::Logging::primary_key);
  source.create_table({"APP.GOOD", {sim::number("N")}});
  Deployment site;
  const auto check = [&](const std::string& settings) {
    site.configure({.target = cluster.url(settings)});
    return site.server.run({"check", "--dictionary", source.dictionary_file()});
  };
  const ProcessResult refused = check("");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.out,
              AllOf(HasSubstr(R"(ALTER TABLE "APP"."T" ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;)"),
                    Not(HasSubstr("GOOD"))));
  EXPECT_EQ(check("images=partial").status, 0);
}

TEST_F(KafkaTest, ATableThatWasRefusedForItsLoggingGoesOnAfterTheStatementAndAReload) {
  Deployment site;
  const auto& table =
      site.source.create_table(sim::TableSpec("APP.T", {sim::number("ID", 9).primary_key(), sim::number("N")})
                                   .log(sim::Logging::primary_key));
  auto existing = site.source.begin();
  existing.insert(table, {1, 1});
  existing.commit();
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url()});
  site.start();
  const auto reaches = [&](const std::function<bool(const monitor::MirrorStatus&)>& condition) {
    return site.await([&] {
      site.source.heartbeat();
      return condition(site.mirror());
    });
  };
  ASSERT_TRUE(reaches([](const auto& mirror) { return mirror.state == "stopped"; }));
  EXPECT_THAT(site.server.run({"check"}).out,
              HasSubstr(R"(ALTER TABLE "APP"."T" ADD SUPPLEMENTAL LOG DATA (ALL))"));
  site.source.ddl().set_logging(table, sim::Logging::all);
  const ProcessResult reload = site.server.run({"reload", "--table", "APP.T"});
  ASSERT_EQ(reload.status, 0) << reload.err;
  ASSERT_TRUE(reaches([](const auto& mirror) { return mirror.baseline == "done"; }));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
}

TEST_F(KafkaTest, AProcessThatWasReplacedUnawaresDoesNotTakeTheMirrorBack) {
  const auto& table = keyed_table();
  commit_insert(table, {1, "a"});
  ASSERT_EQ(replay(), "");
  commit_insert(table, {2, "b"});
  source.switch_log();
  const ProcessResult rival = run_redomirror(
      {"replay", source.archive_dir(), "--dictionary", source.dictionary_file(), "--target", cluster.url()});
  ASSERT_EQ(rival.status, 0) << rival.err;
  EXPECT_THAT(replay(), HasSubstr("has written in its place"));
  EXPECT_EQ(replay(), "");  // As after `resume`.
}

TEST_F(KafkaTest, APositionThatMovedSinceItWasReadIsNotOverwritten) {
  commit_insert(keyed_table(), {1, "a"});
  const auto late = make_target(cluster.url());
  late->connect();
  ASSERT_EQ(replay(), "");
  EXPECT_THROW(late->begin(), PositionChanged);
}

TEST_F(KafkaTest, PreciseValuesTakeDebeziumsDefaultForms) {
  const auto& table = source.create_table(
      {"APP.T",
       {sim::number("PRICE", 10, 2), sim::number("DEBT", 10, 2), sim::number("ANY"), sim::number("BIG", 38),
        sim::date("DAY"), sim::timestamp("MICRO", 6), sim::timestamp("NANO", 9), sim::raw("BYTES", 8),
        sim::binary_double("RATIO"), sim::clob("BODY")}});
  commit_insert(table,
                {"1.28", "-1.28", "-0.00129", "0", "1969-12-31T23:59:59", "1970-01-01T00:00:01.000002000",
                 "1970-01-01T00:00:01.000000003", sim::Value::hex("00ff"), 0.5, "text"});
  ASSERT_EQ(replay("decimals=precise"), "");
  const KafkaMessage message = consume().at(0);
  EXPECT_EQ(
      message.value["after"],
      json::parse(R"({"PRICE":"AIA=","DEBT":"gA==","ANY":{"scale":5,"value":"/38="},"BIG":"AA==","DAY":-1000,
      "MICRO":1000002,"NANO":1000000003,"BYTES":"AP8=","RATIO":0.5,"BODY":"text"})"));
  EXPECT_EQ(message.key, json({{"ROWID", source.changes().at(0).rowid}}));
}

TEST_F(KafkaTest, ATimeBeyondSixtyFourBitsOfNanosecondsIsReported) {
  commit_insert(source.create_table({"APP.T", {sim::timestamp("NANO", 9)}}), {"9999-12-31T23:59:59"});
  EXPECT_THAT(replay(), AllOf(HasSubstr("APP.T"), HasSubstr("NANO"), HasSubstr("9999-12-31"),
                              HasSubstr("outside the years 1677 to 2262"), HasSubstr("on_unfit_value"),
                              Not(HasSubstr("a type on the target"))));
}

TEST_F(KafkaTest, WithoutReadingBackAnUntouchedLobIsAPlaceholderAndAnOversizedOneIsRefused) {
  const auto& table = source.create_table(
      {"APP.T", {sim::number("ID", 9).primary_key(), sim::number("N"), sim::clob("BODY")}});
  auto first = source.begin();
  const auto row = first.insert(table, {1, 1, std::string(9000, 'x')});
  first.commit();
  auto second = source.begin();
  second.update(row, {{"N", "2.5"}});
  second.append_lob(row, "BODY", "more");
  second.commit();
  ASSERT_EQ(replay("read_back=false"), "");
  EXPECT_EQ(consume().at(1).value["after"],
            json({{"ID", 1}, {"N", "2.5"}, {"BODY", "__debezium_unavailable_value"}}));
  EXPECT_EQ(consume().back().value["lob_patches"].at(0)["column"], "BODY");

  commit_insert(table, {2, 1, std::string(9000, 'x')});
  EXPECT_THAT(replay("read_back=false&message.max.bytes=5000"),
              AllOf(HasSubstr("APP.T"), HasSubstr("BODY"), HasSubstr("5000")));
}

TEST_F(KafkaTest, AMessageThatIsTooLargeStopsTheMirrorRightInFrontOfItsTransaction) {
  const auto& table = source.create_table({"APP.T", {sim::number("ID", 9).primary_key(), sim::clob("BODY")}});
  commit_insert(table, {1, "before"});
  commit_insert(table, {2, std::string(9000, 'x')});
  commit_insert(table, {3, "after"});
  EXPECT_THAT(replay("message.max.bytes=5000"), HasSubstr("key " + confidential("ID=2")));
  // The mock shows aborted messages too, so only what the next run adds tells where this one stopped.
  const auto sent = std::ssize(operations());
  ASSERT_EQ(replay(), "");
  const std::vector<std::string> all = operations();
  EXPECT_THAT(all, testing::Contains(R"(c {"ID":1})"));
  EXPECT_THAT(std::vector(all.begin() + sent, all.end()), ElementsAre(R"(c {"ID":2})", R"(c {"ID":3})"));
}

TEST_F(KafkaTest, ASecondRunResumesFromThePositionInKafka) {
  const auto& table = keyed_table();
  commit_insert(table, {1, "a"});
  ASSERT_EQ(replay(), "");
  commit_insert(table, {2, "b"});
  ASSERT_EQ(replay(), "");
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(operations(), ElementsAre(R"(c {"ID":1})", R"(c {"ID":2})"));
}

TEST_F(KafkaTest, APositionOfFormatOneOpensAndGoesOn) {
  const auto& table = keyed_table();
  const auto& staging = source.create_table({"APP.STAGING", {sim::number("ID", 9).primary_key()}});
  auto load = source.begin();
  load.load_direct(staging, {{1}}, sim::DirectLoad::nologging);
  load.commit();
  commit_insert(table, {1, "a"});
  store_position_of_format_1(
      fmt::format(R"({{"loaded_order":0,"loaded_scn":0,"name":"APP.STAGING","object":{},)"
                  R"("out_of_step":"APP.STAGING at SCN 2000001 (redo thread 1, sequence 1, block 4): )"
                  R"(a NOLOGGING load added rows that are not in the redo"}})",
                  staging.obj));

  // The second run finds the ledger in its own topic.
  for (const int id : {2, 3}) {
    commit_insert(table, {id, "b"});
    commit_insert(staging, {id});
    ASSERT_EQ(replay(), "");
  }
  EXPECT_THAT(operations(), ElementsAre(R"(c {"ID":2})", R"(c {"ID":3})"));
  const TargetState state = make_target(cluster.url())->connect();
  EXPECT_FALSE(state.is_format_1);
  EXPECT_THAT(state.tables,
              ElementsAre(testing::Field(&LedgerEntry::state, LedgerEntry::State::whole),
                          testing::Field(&LedgerEntry::state, LedgerEntry::State::out_of_step)));
}

TEST_F(KafkaFaultTest, ALastingErrorIsNamedAndStopsAndAnOutageDoesNot) {
  const auto outcome = [&](std::int16_t request, rd_kafka_resp_err_t code) -> std::string {
    const auto target = make_target(cluster.url());
    target->connect();
    target->begin();
    rd_kafka_mock_push_request_errors(cluster.mock, request, 1, code);
    try {
      target->erase_entry(1);
      target->commit({});
    } catch (const TargetError& error) {
      return (error.recovery() == Recovery::stop ? "stop: " : "again: ") + error.problem();
    }
    return "committed";
  };
  // Only a topic whose own write was refused is named as the one that cannot be written.
  EXPECT_THAT(outcome(add_partitions_request, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED),
              AllOf(HasSubstr("stop: "), HasSubstr("authorization failed"), Not(HasSubstr("Purged")),
                    Not(HasSubstr("write to topic"))));
  EXPECT_THAT(outcome(produce_request, RD_KAFKA_RESP_ERR_POLICY_VIOLATION),
              AllOf(HasSubstr("stop: cannot write to topic"), HasSubstr("Policy")));
  EXPECT_THAT(outcome(end_transaction_request, RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH),
              HasSubstr("stop: this mirror is fenced"));
  EXPECT_THAT(outcome(produce_request, RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER), HasSubstr("again: "));
  EXPECT_EQ(outcome(produce_request, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION), "committed");
}

TEST_F(KafkaFaultTest, ARefusedWriteLeavesThePositionWhereItWas) {
  const auto& table = keyed_table();
  commit_insert(table, {1, "a"});
  ASSERT_EQ(replay(), "");
  commit_insert(table, {2, "b"});
  rd_kafka_mock_push_request_errors(cluster.mock, produce_request, 1,
                                    RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  EXPECT_THAT(replay(), AllOf(HasSubstr(cluster.topic("APP.T")), HasSubstr("authorization")));
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(operations(), ElementsAre(R"(c {"ID":1})", R"(c {"ID":2})"));
}

TEST_F(KafkaTest, ABaselineSendsEachRowOnceAnExclusionNoOldValueAndADeletedTopicIsFilledAgain) {
  Deployment site;
  const auto& table =
      site.source.create_table({"APP.T", {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50)}});
  auto existing = site.source.begin();
  existing.insert(table, {1, "there before"});
  existing.commit();
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  auto straddling = site.source.begin();
  straddling.insert(table, {2, "open across the baseline"});
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url()});
  site.start();
  ASSERT_TRUE(site.await([&] {
    site.source.heartbeat();
    return site.mirror().baseline == "done";
  }));
  EXPECT_THAT(site.server.run({"check"}).out, HasSubstr("accepts the login"));
  const Scn committed = straddling.commit();
  ASSERT_TRUE(site.await([&] {
    site.source.heartbeat();
    return site.mirror().applied.scn >= committed;
  }));
  ASSERT_THAT(operations(), ElementsAre(R"(r {"ID":1})", R"(c {"ID":2})"));
  const std::vector<KafkaMessage> messages = consume();
  EXPECT_EQ(messages[0].value["after"]["NOTE"], "there before");
  EXPECT_EQ(messages[0].value["source"]["snapshot"], "true");
  EXPECT_EQ(messages[1].value["source"]["snapshot"], "false");

  site.agent.stop();
  write_text(site.agent.config(), read_text(site.agent.config()) + "\n[filter]\nexclude = ['APP.T.NOTE']\n");
  site.agent.start();
  ASSERT_TRUE(site.await([&] {
    site.source.heartbeat();
    return consume().size() == 4;
  }));
  for (const KafkaMessage& message : consume()) {
    if (message.value["op"] != "u") continue;
    EXPECT_THAT(message.value_text, testing::Not(HasSubstr("NOTE")));
  }

  if (!cluster.is_real()) return;
  const auto is_filled_again = [&] {
    return site.await([&] {
      site.source.heartbeat();
      return site.server.log().find("was deleted") != std::string::npos &&
             std::ranges::count(cluster.topics(), cluster.topic("APP.T")) == 1 &&
             site.mirror().tables.at(0).state == "in_step" && consume().size() == 2;
    });
  };
  cluster.delete_topic(cluster.topic("APP.T"));
  ASSERT_TRUE(is_filled_again());
  EXPECT_THAT(operations(), testing::UnorderedElementsAre(R"(r {"ID":1})", R"(r {"ID":2})"));

  site.server.stop();
  cluster.replace_topic(cluster.topic("APP.T"), 1);
  site.server.start();
  ASSERT_TRUE(is_filled_again());
  EXPECT_THAT(site.server.log(), HasSubstr("made again"));
}

}  // namespace
}  // namespace redomirror::test
