// What people build on the target, and what the source's DDL does to it.
#include <fmt/format.h>

#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

class Replica : public TargetStory {
 protected:
  explicit Replica(std::unique_ptr<TargetDatabase> database) : TargetStory(std::move(database)) {}

  static sim::TableSpec items_spec(const std::string& name = "APP.ITEMS") {
    return {name, {sim::number("ID", 4).primary_key(), sim::varchar2("NOTE", 10), sim::number("PRICE", 4)}};
  }
  const sim::Table& mirrored_items() {
    const sim::Table& items = source.create_table(items_spec());
    insert(items, {1, "old", 5});
    EXPECT_EQ(catch_up(), "");
    return items;
  }
  void build(const std::vector<std::string>& statements) {
    for (const std::string& statement : statements) target->query(statement);
  }
  const sim::Table& redefine(const sim::Table& items) {
    const sim::Table& interim = source.ddl().create_table(items_spec("APP.INTERIM"));
    insert(interim, {1, "new", 5});
    source.ddl().swap_names(items, interim);
    return interim;
  }
  // Without their schemas.
  std::vector<std::string> set_aside() const {
    std::vector<std::string> names;
    names.reserve(statistics.set_aside.size());
    for (const SetAside& aside : statistics.set_aside)
      names.push_back(aside.name.substr(aside.name.find('.') + 1));
    std::ranges::sort(names);
    return names;
  }
};

class AnyReplica : public Replica, public testing::WithParamInterface<TargetKind> {
 protected:
  AnyReplica() : Replica(GetParam().make()) {}

  bool is_sqlite() const { return GetParam().name == "Sqlite"; }
  // In lower case; empty if there is no such index.
  std::string table_of_index(const std::string& name) {
    return target->value(fmt::format(
        fmt::runtime(
            is_sqlite()
                ? "SELECT coalesce(max(lower(tbl_name)), '') FROM sqlite_schema WHERE name = '{}'"
                : "SELECT coalesce(max('app.' || tablename), '') FROM pg_indexes WHERE indexname = '{}'"),
        name));
  }
};
INSTANTIATE_TEST_SUITE_P(Each, AnyReplica,
                         testing::Values(TargetKind{"Sqlite", make_sqlite_database},
                                         TargetKind{"Postgres", make_postgres_database}),
                         testing::PrintToStringParamName());

TEST_P(AnyReplica, NestedViewsAndIndexesSurviveWidenedAndRenamedColumnsAndARenamedTable) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW priced AS SELECT id, note AS said, price AS amount FROM {APP.ITEMS}",
         "CREATE VIEW total AS SELECT sum(amount), max(said) FROM priced",
         "CREATE INDEX by_price ON {APP.ITEMS} (price, note)"});
  source.ddl().modify_column(items, sim::number("PRICE", 25));
  source.ddl().modify_column(items, sim::varchar2("NOTE", 30));
  source.ddl().rename_column(items, "PRICE", "COST");
  source.ddl().rename(items, "GOODS");
  insert(items, {2, "wider than it was", 3'000'000});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT * FROM total"), (Rows{{"3000005", "wider than it was"}}));
  EXPECT_EQ(table_of_index("by_price"), "app.goods");
  EXPECT_THAT(set_aside(), IsEmpty());
}

TEST_P(AnyReplica, WhatUsesADroppedColumnIsSavedAndNamedAndTheRestStays) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW everything AS SELECT * FROM {APP.ITEMS}",
         "CREATE VIEW all_again AS SELECT * FROM everything",
         "CREATE VIEW notes AS SELECT note FROM everything",
         R"(CREATE VIEW dear AS SELECT id FROM {APP.ITEMS} WHERE "price" > 3)",
         "CREATE VIEW very_dear AS SELECT * FROM dear", "CREATE INDEX by_price ON {APP.ITEMS} (note, price)",
         "CREATE INDEX by_half ON {APP.ITEMS} ((price / 2))", "CREATE INDEX by_note ON {APP.ITEMS} (note)"});
  source.ddl().drop_column(items, "PRICE");
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT * FROM all_again"), (Rows{{"1", "old"}}));
  EXPECT_EQ(target->value("SELECT * FROM notes"), "old");
  EXPECT_EQ(table_of_index("by_note"), "app.items");
  EXPECT_THAT(set_aside(), ElementsAre("by_half", "by_price", "dear", "very_dear"));
  EXPECT_THAT(target->value("SELECT definition FROM {set_aside} WHERE name LIKE '%by_price'"),
              HasSubstr("(note, price)"));

  // The notices are the target's, so a new process has them. People end them there.
  build({"CREATE INDEX by_price ON {APP.ITEMS} (id, note)",
         "DELETE FROM {set_aside} WHERE name LIKE '%by_half'"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(set_aside(), ElementsAre("dear", "very_dear"));

  source.ddl().add_column(items, sim::number("PRICE").with_default(9));
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT * FROM very_dear"), "1");
  EXPECT_EQ(target->value("SELECT count(*) FROM {set_aside}"), "0");
}

TEST_P(AnyReplica, AfterAnOnlineRedefinitionViewsAndIndexesAreOnTheNewTable) {
  const sim::Table* items = &mirrored_items();
  build({"CREATE VIEW report AS SELECT * FROM {APP.ITEMS}", "CREATE VIEW notes AS SELECT note FROM report",
         "CREATE INDEX by_note ON {APP.ITEMS} (note)"});
  const sim::Table* old = std::exchange(items, &redefine(*items));
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT * FROM notes"), "new");
  EXPECT_EQ(table_of_index("by_note"), "app.items");

  // The two renames come in the order of the tables' numbers, which is now the other one.
  source.ddl().swap_names(*items, *old);
  source.ddl().purge(*items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT * FROM notes"), "old");
  EXPECT_EQ(table_of_index("by_note"), "app.items");
  EXPECT_THAT(set_aside(), IsEmpty());
}

TEST_P(AnyReplica, AViewFollowsARenamedTableUntilAnotherTakesTheName) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW notes AS SELECT note FROM {APP.ITEMS}"});
  source.ddl().rename(items, "ARCHIVE");
  ASSERT_EQ(catch_up(), "");
  build({"CREATE VIEW archived AS SELECT note FROM {APP.ARCHIVE}"});
  EXPECT_EQ(target->value("SELECT * FROM notes"), "old");

  insert(source.ddl().create_table(items_spec()), {1, "new"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT * FROM notes, archived"), (Rows{{"new", "old"}}));
}

TEST_P(AnyReplica, WhatADroppedTableHadComesBackWithItsName) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW notes AS SELECT note FROM {APP.ITEMS}", "CREATE INDEX by_note ON {APP.ITEMS} (note)"});
  source.ddl().drop_to_recycle_bin(items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(set_aside(), ElementsAre("notes"));

  insert(source.ddl().create_table(items_spec()), {1, "new"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT * FROM notes"), "new");
  EXPECT_EQ(table_of_index("by_note"), "app.items");
  EXPECT_THAT(set_aside(), IsEmpty());
}

class SqliteReplica : public Replica {
 protected:
  SqliteReplica() : Replica(make_sqlite_database()) {}
};

TEST_F(SqliteReplica, ABrokenViewOrTriggerStopsNoDdlAndViewsWithOddSpellingsAreKept) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW broken AS SELECT * FROM nowhere", "CREATE TABLE mine (n)",
         "CREATE TRIGGER pricing AFTER INSERT ON mine BEGIN SELECT price FROM {APP.ITEMS}; END",
         R"(CREATE VIEW odd AS SELECT "a string", note FROM [app.items])",
         "CREATE VIEW theirs AS SELECT their_function(note) FROM {APP.ITEMS}"});
  source.ddl().purge(items);
  const auto& again = source.ddl().create_table(items_spec());
  insert(again, {1, "new"});
  source.ddl().drop_column(again, "PRICE");
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT * FROM odd"), (Rows{{"a string", "new"}}));
  EXPECT_THAT(set_aside(), ElementsAre("broken", "pricing"));
}

class PostgresReplica : public Replica {
 protected:
  PostgresReplica() : Replica(make_postgres_database()) {
    build({"CREATE ROLE " + analyst, "CREATE ROLE " + reader, "GRANT ALL ON SCHEMA public TO " + analyst});
  }

  void mirror_as_plain_user() {
    build({"CREATE ROLE " + mirror + " LOGIN",
           fmt::format("GRANT ALL ON DATABASE {} TO {}", database, mirror)});
    target_url.replace(target_url.find("postgres@"), std::string_view("postgres").size(), mirror);
  }
  void build_as_analyst(const std::vector<std::string>& statements) {
    build({fmt::format("GRANT USAGE ON SCHEMA app TO {0}; GRANT SELECT ON app.items TO {0}", analyst),
           "SET ROLE " + analyst});
    build(statements);
    build({"RESET ROLE"});
  }
  std::string description() {
    return target->value(
        "SELECT string_agg(concat_ws(' ', relname, relkind, relowner::regrole, coalesce(relacl, "
        "acldefault('r', relowner)), reloptions, "
        "relrowsecurity, "
        "obj_description(c.oid), (SELECT array_agg(attacl::text) FROM pg_attribute WHERE attrelid = c.oid "
        "AND attacl "
        "IS NOT NULL), (SELECT array_agg(polname ORDER BY polname) FROM pg_policy WHERE polrelid = c.oid)), "
        "E'\\n' "
        "ORDER BY relname) FROM pg_class c WHERE relnamespace = 'public'::regnamespace OR oid = "
        "'app.items'::regclass");
  }

  const std::string database = target->value("SELECT current_database()");
  // Roles belong to the server, which the tests share.
  static inline int tests_run = 0;
  const std::string analyst = fmt::format("analyst{}", ++tests_run);
  const std::string reader = fmt::format("reader{}", tests_run);
  const std::string mirror = fmt::format("mirror{}", tests_run);
};

TEST_F(PostgresReplica, OwnersGrantsOptionsAndMaterializedViewsAreAsTheyWere) {
  const auto& items = mirrored_items();
  build_as_analyst(
      {R"(CREATE VIEW "it's; ""odd""" WITH (security_barrier) AS SELECT note, price FROM app.items)",
       R"(CREATE MATERIALIZED VIEW kept AS SELECT note, price, current_user AS who FROM "it's; ""odd""")",
       "CREATE UNIQUE INDEX kept_note ON kept (note)", "CREATE VIEW above AS SELECT note, who FROM kept",
       "CREATE MATERIALIZED VIEW unfilled AS SELECT price FROM app.items WITH NO DATA",
       "CREATE VIEW grouped AS SELECT id, price FROM app.items GROUP BY id",
       "CREATE FUNCTION dearest() RETURNS bigint RETURN (SELECT max(price) FROM kept)",
       "COMMENT ON VIEW above IS 'it''s; DROP VIEW above'",
       "GRANT SELECT ON above TO " + reader + " WITH GRANT OPTION", "GRANT SELECT (note) ON kept TO PUBLIC"});
  build({"GRANT SELECT (id) ON app.items TO " + reader, "ALTER TABLE app.items ENABLE ROW LEVEL SECURITY",
         "CREATE POLICY cheap ON app.items USING (price < 100)",
         "CREATE POLICY first ON app.items AS RESTRICTIVE USING (id = 1)",
         "ALTER DEFAULT PRIVILEGES IN SCHEMA app, public GRANT ALL ON TABLES TO " + reader});
  const std::string before = description();

  source.ddl().modify_column(items, sim::number("PRICE", 12));
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(description(), before);
  EXPECT_EQ(target->query("SELECT *, dearest() FROM above"), (Rows{{"old", analyst, "5"}}));

  redefine(items);
  source.ddl().purge(items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(description(), before);
  EXPECT_EQ(target->value("SELECT note FROM above"), "new");
  EXPECT_EQ(target->value("SELECT relispopulated FROM pg_class WHERE relname = 'unfilled'"), "f");
  EXPECT_THAT(set_aside(), IsEmpty());
}

TEST_F(PostgresReplica, AUniqueConstraintWithoutANameIsKeptUnlessItIsTheSources) {
  const auto& items = source.create_table(items_spec().unique({"PRICE"}));
  insert(items, {1, "old", 5});
  ASSERT_EQ(catch_up(), "");
  build({"ALTER TABLE app.items ADD UNIQUE (note)"});
  const std::string uniques =
      "SELECT string_agg(pg_get_constraintdef(oid), ', ') FROM pg_constraint WHERE contype = 'u' AND "
      "conrelid = "
      "'app.items'::regclass";

  redefine(items);
  source.ddl().purge(items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value(uniques), "UNIQUE (note)");
  EXPECT_THAT(set_aside(), IsEmpty());
}

TEST_F(PostgresReplica, AUniqueConstraintWithoutANameComesBackWithItsTable) {
  const auto& items = source.create_table(items_spec().unique({"PRICE"}));
  insert(items, {1, "old", 5});
  ASSERT_EQ(catch_up(), "");
  build({"ALTER TABLE app.items ADD UNIQUE (note, id)"});
  source.ddl().purge(items);
  insert(source.ddl().create_table(items_spec()), {1, "new"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(
      target->query("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'u' AND conrelid = "
                    "'app.items'::regclass"),
      (Rows{{"UNIQUE (note, id)"}}));
}

TEST_F(PostgresReplica, AViewThatRestsOnADroppedKeyIsSetAside) {
  const auto& items = mirrored_items();
  build({"CREATE VIEW grouped AS SELECT id, note FROM app.items GROUP BY id",
         "CREATE VIEW notes AS SELECT note FROM app.items"});
  source.ddl().drop_index(items, items.indexes.front());
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(set_aside(), ElementsAre("grouped"));
  EXPECT_EQ(target->value("SELECT * FROM notes"), "old");
}

TEST_F(PostgresReplica, AViewOfAllColumnsOutlivesOurRowids) {
  insert(source.create_table(items_spec().log(sim::Logging::minimal)), {1, "old", 5});
  ASSERT_EQ(catch_up(), "");
  build({"CREATE VIEW everything AS SELECT * FROM app.items"});
  options.keep_rowids = false;
  insert(source.table("APP.ITEMS"), {2, "new", 6});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT * FROM everything WHERE id = 2"), (Rows{{"2", "new", "6"}}));
}

TEST_F(PostgresReplica, APlainUserKeepsTheViewsOfARoleThatItHas) {
  mirror_as_plain_user();
  const auto& items = mirrored_items();
  build_as_analyst({"CREATE MATERIALIZED VIEW prices AS SELECT price, note FROM app.items"});
  build({fmt::format("GRANT {} TO {}", analyst, mirror)});
  source.ddl().modify_column(items, sim::number("PRICE", 12));
  redefine(items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT note FROM prices"), "new");
  EXPECT_THAT(set_aside(), IsEmpty());
}

TEST_F(PostgresReplica, ViewsThatOurUserMayNotDropAreSavedAndTheMirrorGoesOn) {
  mirror_as_plain_user();
  const auto& items = mirrored_items();
  build_as_analyst({"CREATE VIEW notes AS SELECT note FROM app.items",
                    "CREATE VIEW prices AS SELECT price FROM app.items"});
  source.ddl().drop_column(items, "NOTE");
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(set_aside(), ElementsAre("notes"));

  source.ddl().modify_column(items, sim::number("PRICE", 12));
  insert(items, {2, 3'000'000});
  ASSERT_EQ(catch_up(), "");
  ASSERT_THAT(set_aside(), ElementsAre("notes", "prices"));
  EXPECT_THAT(statistics.set_aside.back().reason, HasSubstr("grant their owner's role"));
  target->query(target->value("SELECT definition FROM {set_aside} WHERE name = 'public.prices'"));
  EXPECT_EQ(target->value("SELECT max(price) FROM prices"), "3000000");

  redefine(items);
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(statistics.set_aside.back().reason, HasSubstr("still reads the table that had this name"));
  source.ddl().purge(items);
  EXPECT_EQ(catch_up(), "");
  EXPECT_THAT(set_aside(), ElementsAre("notes", "prices"));
}

TEST_F(PostgresReplica, NoDdlTakesARestrictionOrPeoplesOwnDataAway) {
  const auto& items = mirrored_items();
  build({"CREATE POLICY cheap ON app.items AS RESTRICTIVE USING (price < 100)"});
  source.ddl().drop_column(items, "PRICE");
  EXPECT_THAT(replay(), HasSubstr("policy cheap"));
  build({"DROP POLICY cheap ON app.items", "CREATE TABLE copies (item app.items)"});
  source.ddl().purge(items);
  EXPECT_THAT(replay(), HasSubstr("column item of table copies"));
}

}  // namespace
}  // namespace redomirror::test
