// Names on the target, and what the ledger says of each table. Every replay is a new process's.
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

using EntryState = LedgerEntry::State;

sim::TableSpec id_and_note(const std::string& name) {
  return {name, {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 100)}};
}

TEST_P(Conformance, DroppingAQuotedTwinAfterARestartLeavesTheOtherTableAlone) {
  const sim::Table& table = orders();
  insert(table, {1, "kept"});
  ASSERT_EQ(replay(), "");
  const sim::Table& twin = source.ddl().create_table(id_and_note("APP.orders"));
  insert(twin, {7, "of the twin"});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(target->query("SELECT note FROM " + entry("APP.orders").spelled),
              ElementsAre(sim::TextRow{"of the twin"}));
  source.ddl().truncate(twin);
  ASSERT_EQ(replay(), "");
  source.ddl().purge(twin);
  insert(table, {2, "later"});
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.ledger.size(), 1U);
}

TEST_P(Conformance, ATwinKeepsItsNameWhenTheTableThatHadThePlainOneGoes) {
  const sim::Table& twin = source.create_table(id_and_note("APP.orders"));
  const sim::Table& table = orders();
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.ORDERS").target.name, "ORDERS");
  const std::string name = entry("APP.orders").spelled;
  source.ddl().purge(table);
  insert(twin, {1, "still here"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.orders").spelled, name);
  EXPECT_EQ(target->value("SELECT count(*) FROM " + name), "1");
}

TEST_P(Conformance, ColumnsThatTheTargetReservesOrConfusesGetNamesOfTheirOwn) {
  const sim::Table& tiles =
      source.create_table({"APP.TILES",
                           {sim::number("XMIN", 9).primary_key(), sim::number("size", 9),
                            sim::number("SIZE", 9), sim::number("_ROWID_", 9), sim::number("CTID", 9)}});
  const sim::RowRef row = insert(tiles, {1, 2, 3, 4, 5});
  ASSERT_EQ(replay(), "");
  source.ddl().drop_column(tiles, "SIZE");
  source.ddl().rename_column(tiles, "CTID", "XMAX");
  source.ddl().add_column(tiles, sim::number("Size", 9));
  update(row, {{"size", 20}, {"XMAX", 50}, {"Size", 60}});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(target->query("SELECT * FROM {APP.TILES}"),
              ElementsAre(sim::TextRow{"1", "20", "4", "50", "60"}));
}

TEST_P(Conformance, AStrangersTableWithRowsIsNeitherTakenOverNorDropped) {
  insert(orders(), {1, "ours"});
  ASSERT_EQ(replay(), "");
  target->query("CREATE TABLE {APP.PRICES} (ID NUMERIC(9), NOTE VARCHAR(100))");
  target->query("INSERT INTO {APP.PRICES} VALUES (1, 'theirs')");
  const sim::Table& prices = source.ddl().create_table(id_and_note("APP.PRICES"));
  EXPECT_THAT(replay(), HasSubstr("is not recorded as the copy of APP.PRICES"));
  options.on_table_fault = TableFaultPolicy::go_on;
  insert(prices, {2, "passed over"});
  source.ddl().purge(prices);
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT note FROM {APP.PRICES}"), "theirs");
}

TEST_P(Conformance, ATableThatIsDroppedOnTheTargetIsNamedAndNotMadeAgainEmpty) {
  const sim::Table& table = orders();
  const sim::Table& other = source.create_table(id_and_note("APP.OTHER"));
  insert(table, {1, "lost"});
  ASSERT_EQ(replay(), "");
  target->query("DROP TABLE {APP.ORDERS}");
  insert(table, {2, "passed over"});
  insert(other, {1, "goes on"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, EntryState::lacking);
  EXPECT_THAT(target->column_names("APP.ORDERS"), IsEmpty());
  EXPECT_EQ(target->value("SELECT count(*) FROM {APP.OTHER}"), "1");
  source.ddl().truncate(table);
  insert(table, {3, "afresh"});
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, EntryState::whole);
}

TEST_P(Conformance, ATableThatIsMadeAgainByHandIsNotTheOneThatWasWhole) {
  if (GetParam().name == "OracleOnH2") GTEST_SKIP() << "H2 shows no number of a table";
  insert(orders(), {1, "lost"});
  ASSERT_EQ(replay(), "");
  target->query("DROP TABLE {APP.ORDERS}");
  target->query("CREATE TABLE {APP.ORDERS} (ID INTEGER PRIMARY KEY, NOTE TEXT)");
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.ORDERS").reason, HasSubstr("was replaced on the target"));
}

TEST_P(Conformance, NewNamesInTheOptionsMoveTheTablesEvenIfTheyChangePlaces) {
  const sim::Table& table = orders(sim::Logging::minimal);
  const sim::Table& other = source.create_table(id_and_note("APP.OTHER"));
  const sim::RowRef row = insert(table, {1, "order"});
  insert(other, {1, "other"});
  ASSERT_EQ(replay(), "");
  options.tables = {{.pattern = "APP.ORDERS", .target_table = "OTHER"},
                    {.pattern = "APP.OTHER", .target_table = "ORDERS"}};
  update(row, {{"NOTE", "order, changed"}});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT note FROM {APP.OTHER}"), "order, changed");
  EXPECT_EQ(target->value("SELECT note FROM {APP.ORDERS}"), "other");
  options.tables.clear();
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, EntryState::whole);
}

TEST_P(Conformance, ATableThatLeavesTheFilterIsLeftBehindAndLacksRowsWhenItReturns) {
  const sim::Table& table = orders();
  source.create_table(id_and_note("APP.OTHER"));
  insert(table, {1, "kept"});
  ASSERT_EQ(replay(), "");
  filter.exclude = {"APP.ORDERS"};
  insert(table, {2, "missed"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT table_state FROM {tables} WHERE table_name = 'APP.ORDERS'"), "left_behind");
  filter.exclude.clear();
  insert(table, {3, "passed over"});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, EntryState::lacking);
  EXPECT_EQ(target->value("SELECT count(*) FROM {APP.ORDERS}"), "1");
}

TEST_P(Conformance, AColumnThatHasLeftTheFilterSinceTheLastRunLosesItsValues) {
  const sim::Table& table = source.create_table(
      {"APP.STAFF", {sim::number("ID").primary_key(), sim::number("PIN").not_null(), sim::number("DESK")}});
  insert(table, {1, 1234, 7});
  ASSERT_EQ(replay(), "");
  filter.exclude = {"APP.STAFF.PIN"};
  insert(table, {2, 5678, 8});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->query("SELECT count(pin), count(desk) FROM {APP.STAFF}"), (Rows{{"0", "2"}}));
  EXPECT_EQ(entry("APP.STAFF").state, EntryState::whole);
}

TEST_P(Conformance, AColumnOfTheUsersOwnIsNotTakenForOneThatHasLeftTheFilter) {
  insert(orders(), {1, "secret"});
  ASSERT_EQ(replay(), "");
  target->query("ALTER TABLE {APP.ORDERS} ADD own INTEGER");
  target->query("UPDATE {APP.ORDERS} SET own = 5");
  filter.exclude = {"APP.ORDERS.NOTE"};
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT count(own) FROM {APP.ORDERS}"), "1");
  EXPECT_THAT(entry("APP.ORDERS").reason, HasSubstr("only a load can remove their values"));
}

TEST_P(Conformance, AColumnThatJoinsTheFilterLeavesItsTableLacking) {
  const sim::Table& table = orders();
  filter.exclude = {"APP.ORDERS.NOTE"};
  insert(table, {1, "missed"});
  ASSERT_EQ(replay(), "");
  filter.exclude.clear();
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.ORDERS").reason, HasSubstr("columns have joined the filter"));
}

TEST_P(Conformance, ATableWithAConflictStaysDivergedAfterARestart) {
  const sim::RowRef row = insert(orders(), {1, "gone"});
  ASSERT_EQ(replay(), "");
  target->query("DELETE FROM {APP.ORDERS}");
  options.on_conflict = ConflictPolicy::skip;
  update(row, {{"NOTE", "in vain"}});
  ASSERT_EQ(replay(), "");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(entry("APP.ORDERS").state, EntryState::diverged);
}

TEST_P(Conformance, AMirrorsTargetTakesNoLoadNoOtherMirrorAndNoneOfItsTablesUnderAnotherPositionName) {
  insert(orders(), {1, "ours"});
  options.writer = {Writer::Kind::mirror, "first"};
  ASSERT_EQ(replay(), "");
  options.writer.name = "second";
  EXPECT_THAT(replay(), HasSubstr("it is the target of mirror first"));
  EXPECT_THAT(replay(*make_target(target_url, {.position_name = "other"})),
              HasSubstr("mirrored under the position name 'default' already"));
  options.writer = {Writer::Kind::load};
  EXPECT_THAT(replay(*make_target(target_url, {.position_name = "third"})),
              HasSubstr("it is the target of mirror"));
}

TEST_P(Conformance, ChangesAreNotAppliedTwiceUnderTwoPositionNames) {
  const auto& log = source.create_table({"APP.LOG", {sim::number("N")}});
  insert(log, {1});
  ASSERT_EQ(replay(), "");
  const auto under_another_name = [&] {
    return replay(*make_target(target_url, {.position_name = "other"}));
  };
  for (const Writer& writer : {Writer{}, Writer{Writer::Kind::mirror, "second"}}) {
    options.writer = writer;
    EXPECT_THAT(under_another_name(), HasSubstr("rows that were written under the position name 'default'"));
    EXPECT_EQ(differences(source.state()), "");
  }

  // Once the mirror has the table, the replay's position no longer tells what is in it.
  target->query("DELETE FROM {APP.LOG}");
  insert(log, {2});
  ASSERT_EQ(under_another_name(), "");
  options.writer = {};
  EXPECT_THAT(replay(), HasSubstr("mirrored under the position name 'other' already"));
  EXPECT_EQ(differences(source.state()), "");
}

TEST_P(Conformance, ADictionaryFromAfterTheTargetsPositionIsRefused) {
  const sim::Table& table = orders();
  insert(table, {1, "applied"});
  ASSERT_EQ(replay(), "");
  insert(table, {2, "would be lost"});
  source.write_dictionary(source.dictionary_file());
  EXPECT_THAT(replay(), HasSubstr("the changes between are missing"));
}

TEST(RowidSetTest, RangesJoinWhateverTheirOrderAndSurviveTheirText) {
  const auto at = [](std::uint32_t block) { return RowId{7, block, 0}; };
  RowidSet set;
  set.add(at(20), at(30));
  set.add({}, at(10));
  EXPECT_EQ(RowidSet::parse(set.text()), set);
  EXPECT_EQ(set.first_missing(), at(10));
  EXPECT_TRUE(set.contains(at(9)) && set.contains(at(20)));
  EXPECT_FALSE(set.contains(at(10)) || set.contains(at(30)));
  set.add(at(30), {});
  EXPECT_FALSE(set.has_all());
  set.add(at(10), at(20));
  EXPECT_TRUE(set.has_all());
}

}  // namespace
}  // namespace redomirror::test
