// Tables' schemas through source.url, in snapshots, and into a mirror that began without them.
#include "journal/journal_search.h"
#include "model/schema_codec.h"
#include "sim/workloads/workload.h"
#include "source/dictionary_export.h"
#include "tests/harness/target_story.h"
#include "tests/snapshots/baseline_test.h"
#include "tests/support/older_dictionary.h"
#include "tests/support/schema_text.h"
#include "transactions/table_layouts.h"

namespace redomirror::test {
namespace {

constexpr const char* no_such_table = "ORA-00942: table or view does not exist";

TEST(SchemaSnapshotTest, ItsManifestHoldsWhatTheExportScriptWouldTell) {
  ReadableSource source({.exports_dictionary = true});
  const auto workload = sim::make_workload("order-entry", source.database, {.ddl_every = 2});
  source.open();
  workload->run(30);
  const std::string name = source.take();
  source.database.write_dictionary(source.folder / "script.txt");
  const auto expected = Catalog::load(source.folder / "script.txt", {});

  const snapshots::Manifest manifest = source.store.list().at(0).manifest.value();
  std::vector<TablePtr> tables;
  tables.reserve(manifest.tables.size());
  for (const snapshots::SnapshotTable& table : manifest.tables) tables.push_back(table.definition);
  auto found = schema_lines(manifest.database, tables);
  EXPECT_EQ(found, schema_lines(expected->database(), expected->mirrored_tables()));
  EXPECT_THAT(found["ORDERS"], testing::Contains("PLACED default SYSDATE"));
  EXPECT_THAT(found["ORDER_NUMBERS"], ElementsAre("1 to 999999999999 by 1 cache 50"));
  EXPECT_THAT(source.load_and_compare(name, source.database.state()), IsEmpty());
}

TEST(SchemaSnapshotTest, ADriverThatRefusesALongCostsOnlyTheSchema) {
  ReadableSource source;
  source.create_orders(3);
  source.open();
  source.flashback->fail("%DEFAULT$ FROM%", "ORA-00997: illegal use of LONG datatype");
  EXPECT_THAT(source.load_and_compare(source.take(), source.database.state()), IsEmpty());
  EXPECT_EQ(source.store.list().at(0).manifest.value().tables.at(0).definition->schema, nullptr);
}

TEST(SchemaSnapshotTest, DdlOnTheSchemaAloneLeavesEarlierRowsReadable) {
  ReadableSource source;
  const sim::Table& orders = source.create_orders(3);
  source.open();
  snapshots::TakeOptions options;
  options.on_planned = [&](const snapshots::Manifest& /*manifest*/) {
    source.database.ddl().set_default(orders, "NOTE", "'later'");
    source.database.ddl().add_index(orders, sim::IndexKind::plain, {"NOTE"});
  };
  EXPECT_THAT(source.load_and_compare(source.take(options), source.database.state()), IsEmpty());
  EXPECT_THAT(source.store.list().at(0).manifest.value().tables.at(0).definition->schema->columns, IsEmpty());
}

class SchemaOnOracleTest : public TargetStory {
 protected:
  SchemaOnOracleTest() : TargetStory(make_oracle_stand_in(), {.noise = false, .exports_dictionary = true}) {}
};

TEST_F(SchemaOnOracleTest, EachStatementIsSentOnce) {
  const sim::Table& table = orders();
  insert(table, {1, "one"});
  source.ddl().add_index(table, {.kind = sim::IndexKind::plain, .columns = {"NOTE"}, .name = "ONCE_INDEX"});
  source.ddl().add_constraint(table, {"ONCE_CHECK", {"ID"}, "id > 0"});
  source.ddl().comment(table, "ONCE_COMMENT");
  ASSERT_EQ(catch_up(), "");
  for (const char* statement : {"^CREATE .*ONCE_INDEX", "ADD .*ONCE_CHECK", "^COMMENT .*ONCE_COMMENT"}) {
    EXPECT_THAT(target->query(fmt::format(
                    "SELECT TEXT FROM PUBLIC.RELAY_STATEMENTS() WHERE REGEXP_LIKE(TEXT, '{}')", statement)),
                SizeIs(1))
        << statement;
  }
}

class SchemaDetailsTest : public BaselineTest {
 protected:
  SchemaDetailsTest() {
    source.create_sequence("SHOP.IDS", {.cache = 7});
    flashback.emplace(source, folder / "source.db");
  }

  void write_config(bool has_login, const std::string& file = "exported.txt") {
    configure({});
    const std::string login = "schemas = ['SHOP']\nurl = '" + flashback->url(driver_folder()) + "'";
    write_text(
        agent.config(),
        fmt::format("name = 'orders'\n[source]\n{}\ndictionary = '{}'\narchive_dirs = ['archive']\n"
                    "online_logs = ['online']\n[link]\nserver = '127.0.0.1:{}'\nsecret_file = 'secret'\n",
                    has_login ? login : "", file, port));
  }

  void export_to(const std::string& file) {
    source.heartbeat();
    source::Session session(parse_oracle_url("", flashback->url(driver_folder())));
    source::export_dictionary(session, {"SHOP"}, std::nullopt, folder / file);
  }

  void add_row() {
    auto selling = source.begin();
    selling.insert(goods, {++rows, "one"});
    selling.commit();
  }

  // As the server's journal has them.
  std::map<std::string, SchemaLines> received() const {
    const journal::Journal journal(real_disk(), folder / "server-state/agents/orders/journal",
                                   {.read_only = true});
    journal::RunReader runs(journal, 1);
    TableLayouts layouts;
    visit_events(journal, runs, [&](const Event& event) {
      if (event.kind == EventKind::tables) layouts.reset(event.read<TablesEvent>());
      if (event.kind == EventKind::schema_change) layouts.apply(event.read<SchemaChange>(), 0);
    });
    return schema_lines(layouts.database(), layouts.tables());
  }

  bool receives(const std::string& line) {
    return await([&] {
      add_row();
      return std::ranges::count(received()["GOODS"], line) != 0;
    });
  }

  bool agent_says(const std::string& words) {
    return await([&] { return agent.log().find(words) != std::string::npos; });
  }

  // Without `baseline`, a table that is in step was never reloaded.
  void expect_gained_and_followed() {
    ASSERT_TRUE(receives("NAME default 'new'"));
    EXPECT_THAT(received()["IDS"], ElementsAre(HasSubstr("cache 7")));
    agent.kill();
    source.ddl().comment(goods, "For sale");
    agent.start();
    EXPECT_TRUE(receives("comment For sale"));
    EXPECT_THAT(catch_up(), IsEmpty());
    EXPECT_EQ(mirror().tables.at(0).state, "in_step");
    EXPECT_THAT(agent.run({"check"}).out, Not(HasSubstr("are not known")));
  }

  const sim::Table& goods = source.create_table(
      {"SHOP.GOODS", {sim::number("ID").primary_key(), sim::varchar2("NAME", 30).default_sql("'new'")}});
  int rows = 0;
};

TEST_F(SchemaDetailsTest, AnOlderMirrorGainsThemThroughItsLogin) {
  export_to("exported.txt");
  make_dictionary_older(folder / "exported.txt");
  write_config(true);
  start();
  expect_gained_and_followed();
}

TEST_F(SchemaDetailsTest, WithoutGrantsTheAgentMirrorsAndSaysWhatItLacks) {
  flashback->fail("%SYS.COM$%", no_such_table);
  export_to("exported.txt");
  write_config(true);
  start();
  EXPECT_TRUE(agent_says("GRANT SELECT, FLASHBACK ON SYS.COM$ TO"));
  EXPECT_TRUE(receives("unknown"));
  EXPECT_THAT(catch_up(), IsEmpty());
  const ProcessResult check = agent.run({"check"});
  EXPECT_EQ(check.status, 0) << check.out;
  EXPECT_THAT(check.out, HasSubstr("GRANT SELECT, FLASHBACK ON SYS.COM$ TO"));
  flashback->mend();
  expect_gained_and_followed();
}

TEST_F(SchemaDetailsTest, WithoutALoginTheyComeFromAFileThatCaptureHasPassed) {
  export_to("exported.txt");
  make_dictionary_older(folder / "exported.txt");
  write_config(false);
  start();
  EXPECT_TRUE(agent_says("export the dictionary again"));
  export_to("new.txt");
  source.ddl().add_index(goods, {.kind = sim::IndexKind::plain, .columns = {"NAME"}, .name = "GOODS_IX"});
  EXPECT_THAT(catch_up(), IsEmpty());
  real_disk().rename(folder / "new.txt", folder / "exported.txt");
  expect_gained_and_followed();
  EXPECT_THAT(received()["GOODS"], testing::Contains("index SHOP.GOODS_IX (NAME)"));
}

TEST_F(SchemaDetailsTest, AMirrorFromACheckpointGainsThemOnlyFromAnExportInItsPlace) {
  write_config(true, "dictionary.json");
  start();
  EXPECT_TRUE(agent_says("export the dictionary again"));
  EXPECT_TRUE(receives("unknown"));
  export_to("dictionary.json");
  expect_gained_and_followed();
}

}  // namespace
}  // namespace redomirror::test
