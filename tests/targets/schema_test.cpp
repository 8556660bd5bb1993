// What PostgreSQL and SQLite get of the source's schema, while mirroring and at a promotion.
#include <fmt/format.h>

#include "sql/postgres.h"
#include "targets/takeover.h"
#include "targets/target_factory.h"
#include "tests/support/postgres_server.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

using sim::IndexKind;
using Texts = std::vector<std::string>;
using testing::Contains;

class SchemaStory : public TargetStory {
 protected:
  explicit SchemaStory(std::unique_ptr<TargetDatabase> database)
      : TargetStory(std::move(database), {.noise = false, .exports_dictionary = true}) {}

  static sim::IndexSpec index(std::string name, sim::Names keys, IndexKind kind = IndexKind::plain) {
    return {.kind = kind, .columns = std::move(keys), .name = std::move(name)};
  }

  // APP.ITEMS (ID, NOTE, AMOUNT).
  sim::Table& items() {
    return source.create_table(
        sim::TableSpec("APP.ITEMS", {sim::number("ID", 9).primary_key(),
                                     sim::varchar2("NOTE", 5).default_sql("'new'").commented("Free text"),
                                     sim::number("AMOUNT", 4).default_sql("1")})
            .with_index(index("BY_NOTE", {"NOTE"}))
            .with_index(index("BY_UPPER", {R"(UPPER("NOTE"))", "AMOUNT DESC"}))
            .check("POSITIVE", "amount > 0", {"AMOUNT"})
            .log(sim::Logging::primary_key));
  }

  // It keeps the source's definitions, for what follows.
  void mirror() {
    const auto into = make_target(target_url);
    Applier applier(*into, options);
    ASSERT_EQ(replay(applier), "");
    ASSERT_EQ(differences(source.state()), "");
    database = applier.tables().database();
    tables.clear();
    for (const auto& [object, table] : applier.tables().definitions()) tables.push_back(table);
  }

  std::vector<SchemaItem> report() {
    return report_schema(*make_target(target_url), database, tables, options, objects);
  }

  // Such as "index BY_NOTE".
  Texts in_state(SchemaItem::State state) {
    Texts found;
    for (const SchemaItem& item : report()) {
      if (item.state == state) found.push_back(item.kind + (item.name.empty() ? "" : " ") + item.name);
    }
    return found;
  }

  // Returns the obstacles.
  Texts take_over() {
    const auto into = make_target(target_url);
    const TakeoverPlan plan = plan_takeover(*into, database, tables, {options, false, objects});
    for (const TakeoverStep& step : plan.steps) step.run();
    Texts problems;
    for (const Error& obstacle : plan.obstacles) problems.push_back(obstacle.problem());
    return problems;
  }

  std::string refusal(const std::string& sql) {
    try {
      target->query(sql);
      return "it was taken";
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  DatabaseInfo database;
  std::vector<TablePtr> tables;
  SourceObjects objects{{}, {"APP"}};
};

using enum SchemaItem::State;

class PostgresSchema : public SchemaStory {
 protected:
  PostgresSchema() : SchemaStory(make_postgres_database()) {}

  std::string indexes() {
    return target->value(
        "SELECT string_agg(indexname, ' ' ORDER BY indexname) FROM pg_indexes WHERE schemaname = 'app' AND "
        "indexname "
        "!~ '_pkey|^_rm'");
  }
  std::string oid_of(const std::string& name) {
    return target->value("SELECT '" + name + "'::regclass::oid");
  }
  std::string inserted_by_default() {
    target->query("INSERT INTO app.items (id) VALUES (-1)");
    return target->value("DELETE FROM app.items WHERE id = -1 RETURNING items::text");
  }
};

class SqliteSchema : public SchemaStory {
 protected:
  SqliteSchema() : SchemaStory(make_sqlite_database()) {}
};

TEST_F(PostgresSchema, WhileMirroringItHasAllThatCannotRefuseARow) {
  const auto& table = items();
  mirror();
  EXPECT_EQ(indexes(), "by_note by_upper");
  EXPECT_EQ(inserted_by_default(), "(-1,new,1)");
  EXPECT_EQ(target->value("SELECT col_description('app.items'::regclass, 2)"), "Free text");
  EXPECT_THAT(refusal("INSERT INTO app.items VALUES (0, 'ééé')"), HasSubstr("_rm_length_note"));
  EXPECT_THAT(in_state(at_promotion), ElementsAre("check POSITIVE"));
  EXPECT_THAT(in_state(missing), IsEmpty());

  // The source's NULLs do not become defaults, whether they come singly or by COPY.
  insert(table, {1, sim::null, sim::null});
  mirror();
  auto many = source.begin();
  for (int id = 2; id < 200; ++id) many.insert(table, {id, sim::null, -1});
  many.commit();
  const std::string built = oid_of("app.by_upper");
  mirror();
  EXPECT_EQ(oid_of("app.by_upper"), built);
}

TEST_F(PostgresSchema, AColumnThatWasDroppedByHandIsMissing) {
  items();
  mirror();
  target->query("ALTER TABLE app.items DROP COLUMN amount");
  EXPECT_THAT(in_state(missing), testing::Contains("column AMOUNT"));
}

TEST_F(PostgresSchema, ItFollowsEveryKindOfDdl) {
  const auto& table = items();
  insert(table, {1, "one", 1});
  mirror();
  const std::string built = oid_of("app.by_note");
  source.ddl().modify_column(table, sim::varchar2("NOTE", 9));
  insert(table, {2, "123456789", 1});
  source.ddl().set_default(table, "AMOUNT", "2 * 3");
  source.ddl().set_default(table, "NOTE", "NULL");
  source.ddl().comment(table, "", "NOTE");
  source.ddl().comment(table, "It's '); DROP TABLE app.items; -- \\");
  source.ddl().add_index(table, index("BY_AMOUNT", {"AMOUNT"}));
  source.ddl().rename(table, "GOODS");
  source.ddl().rename(table, "ITEMS");
  mirror();
  EXPECT_EQ(indexes(), "by_amount by_note by_upper");
  EXPECT_EQ(oid_of("app.by_note"), built);
  EXPECT_EQ(inserted_by_default(), "(-1,,6)");
  EXPECT_EQ(target->query("SELECT description FROM pg_description WHERE objoid = 'app.items'::regclass"),
            (Rows{{"It's '); DROP TABLE app.items; -- \\"}}));
  EXPECT_THAT(refusal("INSERT INTO app.items VALUES (0, '1234567890')"), HasSubstr("_rm_length_note"));

  source.ddl().rename_column(table, "NOTE", "TEXT");
  source.ddl().modify_column(table, sim::number("AMOUNT", 12));
  source.ddl().drop_index(table, table.indexes.back());
  mirror();
  EXPECT_EQ(indexes(), "by_note by_upper");
  EXPECT_THAT(refusal("INSERT INTO app.items VALUES (0, '1234567890')"), HasSubstr("_rm_length_text"));
  source.ddl().drop_column(table, "TEXT");
  mirror();
  EXPECT_EQ(indexes(), "NULL");
  EXPECT_THAT(in_state(missing), IsEmpty());
  EXPECT_THAT(statistics.set_aside, IsEmpty());
  source.ddl().purge(table);
  mirror();
  EXPECT_EQ(target->value("SELECT count(*) FROM {parts}"), "0");
}

TEST_F(PostgresSchema, AnOnlineRedefinitionLeavesEachTableItsOwn) {
  const auto& table = items();
  const auto& interim = source.create_table(
      sim::TableSpec("APP.INTERIM", {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50)})
          .with_index(index("NEW_BY_NOTE", {"NOTE"})));
  mirror();
  source.ddl().swap_names(table, interim);
  insert(interim, {1, "longer than five"});
  mirror();
  EXPECT_EQ(
      target->query("SELECT indexname FROM pg_indexes WHERE tablename = 'items' AND indexname !~ 'pkey'"),
      (Rows{{"new_by_note"}}));
  EXPECT_THAT(in_state(missing), IsEmpty());
  EXPECT_THAT(in_state(replaced), IsEmpty());
}

TEST_F(PostgresSchema, AnExistingTargetGainsItAndKeepsWhatPeopleMade) {
  insert(items(), {1, "one", 1});
  mirror();
  target->query(
      "DROP TABLE {parts}; DROP INDEX app.by_note, app.by_upper; ALTER TABLE app.items DROP CONSTRAINT "
      "_rm_length_note, ALTER note DROP DEFAULT, ALTER amount SET DEFAULT 42; CREATE INDEX mine ON app.items "
      "(note)");
  const std::string file = target->value("SELECT pg_relation_filenode('app.items')");
  EXPECT_THAT(in_state(missing), ElementsAre("length NOTE", "default NOTE", "index BY_UPPER"));
  mirror();
  EXPECT_EQ(target->value("SELECT pg_relation_filenode('app.items')"), file);
  EXPECT_EQ(indexes(), "by_upper mine");
  EXPECT_EQ(inserted_by_default(), "(-1,new,42)");
  EXPECT_THAT(in_state(replaced), Contains("default AMOUNT"));
}

TEST_F(PostgresSchema, ALengthGivesWayToARowThatBreaksIt) {
  const auto& table = items();
  const auto row = insert(table, {1, "one", 1});
  mirror();
  // As if the dictionary were wrong: the row and the check disagree.
  target->query(
      "ALTER TABLE app.items DROP CONSTRAINT _rm_length_note; UPDATE app.items SET note = 'far too long'; "
      "ALTER TABLE "
      "app.items ADD CONSTRAINT _rm_length_note CHECK (octet_length(note) <= 5) NOT VALID");
  update(row, {{"AMOUNT", 2}});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT amount FROM app.items"), "2");
  EXPECT_THAT(in_state(at_promotion), Contains("length NOTE"));
}

TEST_F(PostgresSchema, ACheckOfTheUsersOwnStopsARowUntilItIsDropped) {
  const auto& table = items();
  mirror();
  target->query("ALTER TABLE app.items ADD CONSTRAINT small CHECK (amount < 5)");
  insert(table, {1, "one", 7});
  EXPECT_THAT(replay(), testing::AllOf(testing::HasSubstr("small"), testing::HasSubstr("drop or widen")));
  target->query("ALTER TABLE app.items DROP CONSTRAINT small");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT amount FROM app.items"), "7");
}

TEST_F(PostgresSchema, AnIndexThatCouldRefuseARowWaitsForThePromotion) {
  const auto& table =
      source.create_table(sim::TableSpec("APP.ITEMS", {sim::number("ID", 9).primary_key(),
                                                       sim::varchar2("NOTE", 100), sim::number("N", 4)})
                              .with_index(index("BY_NOTE", {"NOTE"}))
                              .with_index(index("BY_RATIO", {R"(("ID"/"N"))"})));
  mirror();
  EXPECT_EQ(indexes(), "by_note");
  source.ddl().modify_column(table, sim::varchar2("NOTE", 4000));
  insert(table, {1, sim::Random(1).letters(4000), 0});
  mirror();
  EXPECT_EQ(indexes(), "NULL");
  const auto into = make_target(target_url);
  const TakeoverPlan plan = plan_takeover(*into, database, tables, {options});
  ASSERT_EQ(plan.steps.size(), 1U);
  EXPECT_TRUE(plan.steps[0].may_fail);
  EXPECT_THAT([&] { plan.steps[0].run(); },
              testing::ThrowsMessage<Error>(HasSubstr("index BY_NOTE of APP.ITEMS")));
}

TEST_F(PostgresSchema, NeitherAReaderNorARefusalHoldsUpTheRows) {
  const auto& table = items();
  mirror();
  PostgresConnection reader(target_url);
  reader.execute("BEGIN; SELECT * FROM app.items");
  source.ddl().set_default(table, "AMOUNT", "7");
  insert(table, {1, "one", 1});
  mirror();
  EXPECT_THAT(in_state(missing), ElementsAre("default AMOUNT"));
  reader.execute("COMMIT");
  mirror();
  EXPECT_EQ(inserted_by_default(), "(-1,new,7)");

  target->query(
      "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not today''; END'; "
      "CREATE "
      "EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION refuse()");
  target->query("ALTER EVENT TRIGGER refuse ENABLE ALWAYS");
  source.ddl().add_index(table, index("BY_AMOUNT", {"AMOUNT"}));
  insert(table, {2, "two", 2});
  mirror();
  const std::vector<SchemaItem> items = report();
  EXPECT_THAT(std::ranges::find(items, "BY_AMOUNT", &SchemaItem::name)->reason, HasSubstr("not today"));
  target->query("DROP EVENT TRIGGER refuse");
  mirror();
  EXPECT_EQ(indexes(), "by_amount by_note by_upper");
}

TEST_F(PostgresSchema, AnIndexLeavesItsNameToATableOrASequence) {
  const auto& table = items();
  mirror();
  source.ddl().create_table({"APP.BY_NOTE", {sim::number("ID", 9).primary_key()}});
  source.ddl().create_sequence("APP.BY_UPPER");
  mirror();
  EXPECT_EQ(entry("APP.BY_NOTE").spelled, R"("app"."by_note")");
  EXPECT_EQ(indexes(), fmt::format("by_note_{} by_upper", table.obj));
  take_over();
  EXPECT_EQ(target->value("SELECT nextval('app.by_upper')"), "1");
  EXPECT_EQ(indexes(), fmt::format("by_note_{0} by_upper_{0}", table.obj));
}

TEST_F(PostgresSchema, TheDdlSettingPutsOffIndexesAndLengths) {
  items();
  options.ddl.left_out = {"index", "constraint"};
  mirror();
  EXPECT_THAT(in_state(at_promotion),
              ElementsAre("length NOTE", "index BY_NOTE", "index BY_UPPER", "check POSITIVE"));
  take_over();
  EXPECT_EQ(indexes(), "by_note by_upper");
}

TEST_F(PostgresSchema, SequencesAndIdentitiesKeepTheirSettings) {
  source.create_sequence(
      "APP.WHEEL", {.start = 8, .increment = 2, .minimum = 4, .maximum = "10", .cache = 2, .cycles = true});
  source.create_sequence("APP.DOWN",
                         {.start = -5, .increment = -3, .minimum = -50, .maximum = "-1", .ordered = true});
  source.create_table(
      {"APP.ALWAYS", {sim::number("ID").generated(sim::Identity::always).primary_key(), sim::number("N")}});
  const auto& small = source.create_table(
      {"APP.SMALL", {sim::number("ID", 4).generated(sim::Identity::by_default).primary_key()}});
  insert(small, {source.ddl().next_value(small.column("ID").sequence)});
  mirror();
  EXPECT_THAT(take_over(), IsEmpty());
  EXPECT_THAT(take_over(), IsEmpty());
  EXPECT_EQ(target->query(
                "SELECT start_value, increment_by, min_value, max_value, cache_size, cycle FROM pg_sequences "
                "WHERE sequencename IN ('down', 'wheel') ORDER BY 1"),
            (Rows{{"-5", "-3", "-50", "-1", "1", "f"}, {"8", "2", "4", "10", "2", "t"}}));
  EXPECT_EQ(target->value("INSERT INTO app.small DEFAULT VALUES RETURNING id"), "21");
  EXPECT_EQ(target->query("INSERT INTO app.always (n) VALUES (1), (2) RETURNING id"), (Rows{{"1"}, {"2"}}));
  EXPECT_THAT(refusal("INSERT INTO app.always VALUES (9, 9)"), HasSubstr("generated always"));
  EXPECT_THAT(refusal("UPDATE app.always SET id = 9 WHERE n = 1"), HasSubstr("generated always"));
  EXPECT_THAT(in_state(at_promotion), IsEmpty());
}

TEST_F(PostgresSchema, KeysAreEnforcedAsAtTheSource) {
  source.create_table(
      sim::TableSpec("APP.PAIRS", {sim::number("ID", 9).primary_key(), sim::number("A", 4),
                                   sim::number("B", 4), sim::number("RANK", 4), sim::number("LATE", 4),
                                   sim::varchar2("MAIL", 20), sim::number("PARENT")})
          .unique({"A", "B"})
          .unique({"RANK"}, sim::KeyState::deferrable)
          .unique({"LATE"}, sim::KeyState::not_validated)
          .with_index(index("ONE_MAIL", {R"(LOWER("MAIL"))"}, IndexKind::unique_index))
          .foreign_key("TO_PARENT", {"PARENT"}, "APP.PAIRS"));
  mirror();
  EXPECT_THAT(take_over(), IsEmpty());
  EXPECT_THAT(in_state(at_promotion), IsEmpty());
  target->query(
      "INSERT INTO app.pairs VALUES (1, NULL, NULL, 1, 1, 'a'), (2, NULL, NULL, 2, 2, 'b'), (3, 1, NULL, 3, "
      "3, 'c')");
  EXPECT_EQ(refusal("UPDATE app.pairs SET rank = rank + 1"), "it was taken");
  for (const char* values :
       {"(id, a) VALUES (4, 1)", "(id, late) VALUES (4, 1)", "(id, mail) VALUES (4, 'A')"})
    EXPECT_THAT(refusal(std::string("INSERT INTO app.pairs ") + values), HasSubstr("duplicate key"))
        << values;
  EXPECT_THAT(refusal("INSERT INTO app.pairs (id, parent) VALUES (4, 9)"), HasSubstr("to_parent"));
}

TEST_F(PostgresSchema, WhatWouldFailAPromotionOrSurpriseAfterItIsNamedBefore) {
  source.create_sequence("APP.NUMBERS", {});
  const auto& twins = source.create_table(
      sim::TableSpec("APP.TWINS", {sim::number("N", 4)}).unique({"N"}, sim::KeyState::not_validated));
  insert(twins, {7});
  insert(twins, {7});
  mirror();
  target->query(
      "CREATE VIEW app.everything AS SELECT * FROM app.twins; CREATE SEQUENCE app.numbers INCREMENT 10 "
      "CYCLE");
  EXPECT_THAT(plan_takeover(*make_target(target_url), database, tables, {options, false, objects}).warnings,
              AllOf(Contains(HasSubstr("the view app.everything uses it")),
                    Contains(AllOf(HasSubstr("INCREMENT BY 10"), HasSubstr("CYCLE")))));
  EXPECT_THAT(take_over(), ElementsAre(HasSubstr("old rows share a value")));
  EXPECT_EQ(target->value("SELECT count(*) FROM app.everything"), "2");
}

TEST_F(PostgresSchema, ALackThatChangesInsertsIsAnObstacleUntilTheTargetHasItsOwn) {
  source.create_table({"OTHER.KINDS", {sim::number("ID", 9).primary_key()}});
  source.create_table(
      sim::TableSpec("APP.ITEMS", {sim::number("ID", 9).primary_key(),
                                   sim::varchar2("WHO", 30).default_sql("SYS_CONTEXT('USERENV', 'OS_USER')"),
                                   sim::varchar2("SOUND", 4).virtual_column(R"(SOUNDEX("WHO"))")})
          .check("SOUNDS", "sound <> 'A000'", {"SOUND"})
          .foreign_key("OF_KIND", {"ID"}, "OTHER.KINDS"));
  filter.include = {"APP.*"};
  objects.all = {
      {"trigger", "APP", "FILL", "CREATE TRIGGER fill BEFORE INSERT ON items BEGIN NULL; END;", "APP.ITEMS"},
      {"trigger", "APP", "OFF",
       "CREATE TRIGGER off AFTER INSERT ON items BEGIN NULL; END;\nALTER TRIGGER off DISABLE", "APP.ITEMS"},
      {"trigger", "APP", "GONE",
       "CREATE TRIGGER gone AFTER DELETE ON items BEGIN INSERT INTO t VALUES (1); END;", "APP.ITEMS"},
      {"view", "APP", "RECENT", "CREATE VIEW recent AS SELECT 1 FROM dual"}};
  mirror();
  EXPECT_THAT(take_over(), ElementsAre(AllOf(HasSubstr("default WHO of APP.ITEMS"), HasSubstr("SYS_CONTEXT")),
                                       HasSubstr("check SOUNDS"), HasSubstr("foreign key OF_KIND"),
                                       HasSubstr("trigger FILL")));
  EXPECT_THAT(in_state(lacking),
              AllOf(Contains("virtual column SOUND"), Contains("trigger OFF"), Contains("view RECENT")));
  target->query(
      "ALTER TABLE app.items ALTER who SET DEFAULT 'me', ADD sound text, ADD CONSTRAINT of_kind CHECK (id > "
      "0); "
      "CREATE TRIGGER fill BEFORE UPDATE ON app.items FOR EACH ROW EXECUTE FUNCTION "
      "suppress_redundant_updates_trigger(); "
      "CREATE VIEW app.recent AS SELECT 1");
  EXPECT_THAT(take_over(), IsEmpty());
  EXPECT_THAT(in_state(lacking), ElementsAre("trigger OFF", "trigger GONE"));
  EXPECT_THAT(refusal("INSERT INTO app.items (id, sound) VALUES (1, 'A000')"), HasSubstr("sounds"));
}

TEST_F(SqliteSchema, ItHasIndexesWhileMirroringAndTheRestAfterOneCopy) {
  const auto& table = items();
  source.create_table(
      {"APP.CODES",
       {sim::fixed_char("CODE", 3).default_on_null("'x'"), sim::number("RATE", 4, 1).default_sql("0.25")}});
  insert(table, {1, sim::null, 5});
  mirror();
  source.ddl().modify_column(table, sim::number("AMOUNT", 30).default_sql("1"));
  source.ddl().rename_column(table, "NOTE", "TEXT");
  source.ddl().add_column(table, sim::date("DAY"));
  source.ddl().add_index(table, index("BY_DAY", {R"(TRUNC("DAY"))"}));
  mirror();
  source.ddl().drop_column(table, "DAY");
  mirror();
  EXPECT_THAT(in_state(present), AllOf(Contains("index BY_NOTE"), Contains("index BY_UPPER")));
  EXPECT_THAT(in_state(lacking), ElementsAre("comment TEXT"));
  EXPECT_THAT(take_over(), IsEmpty());
  EXPECT_THAT(in_state(at_promotion), IsEmpty());
  EXPECT_EQ(differences(source.state()), "");
  target->query("INSERT INTO {APP.ITEMS} DEFAULT VALUES");
  target->query("INSERT INTO {APP.CODES} (code) VALUES (NULL), ('ab')");
  EXPECT_EQ(target->query("SELECT * FROM {APP.ITEMS} WHERE id = 2"), (Rows{{"2", "new", "1"}}));
  EXPECT_EQ(target->query("SELECT * FROM {APP.CODES}"), (Rows{{"x  ", "0.3"}, {"ab ", "0.3"}}));
  EXPECT_THAT(refusal("INSERT INTO {APP.ITEMS} (amount) VALUES (0)"), HasSubstr("POSITIVE"));
  EXPECT_THAT(refusal("INSERT INTO {APP.ITEMS} (text) VALUES ('ééé')"), HasSubstr("_rm_length_TEXT"));
}

TEST_F(SqliteSchema, AKeyThatALoadBuiltAsAnIndexStillNumbersNewRows) {
  const auto& table = source.create_table(
      {"APP.COUNTED", {sim::number("ID", 9).generated(sim::Identity::by_default).primary_key()}});
  target->query(
      R"(CREATE TABLE {APP.COUNTED} ("ID" INTEGER); CREATE UNIQUE INDEX "PK:1:ID" ON {APP.COUNTED} ("ID"))");
  insert(table, {41});
  mirror();
  EXPECT_THAT(take_over(), IsEmpty());
  target->query("INSERT INTO {APP.COUNTED} DEFAULT VALUES");
  EXPECT_EQ(target->query("SELECT id FROM {APP.COUNTED} ORDER BY 1"), (Rows{{"41"}, {"42"}}));
}

TEST_F(SqliteSchema, ATableWithConstraintsOfItsOwnIsNotCopied) {
  items();
  target->query(
      "CREATE TABLE {APP.ITEMS} (ID INTEGER PRIMARY KEY NOT NULL, NOTE TEXT DEFAULT 'mine', AMOUNT INTEGER "
      "CONSTRAINT POSITIVE CHECK (AMOUNT > 0))");
  mirror();
  EXPECT_THAT(take_over(), ElementsAre(HasSubstr("length NOTE"),
                                       AllOf(HasSubstr("default AMOUNT"), HasSubstr("by hand"))));
}

}  // namespace
}  // namespace redomirror::test
