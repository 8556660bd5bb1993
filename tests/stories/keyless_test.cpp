// Tables with no key: each change finds its own row, and finds it without a scan.
#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "sim/workloads/workload.h"
#include "tests/harness/story.h"

namespace redomirror::test {
namespace {

using testing::IsEmpty;

class KeylessStory : public Story {
 protected:
  // The statements of the latest replay that looked for rows, as the target planned them.
  std::vector<StatementCost> lookups(const std::string& table) const {
    std::vector<StatementCost> found;
    for (const auto& [sql, cost] : statistics.tables.at(table).statements) {
      if (!cost.plan.empty()) found.push_back(cost);
    }
    return found;
  }

  void expect_indexed_lookups(const std::string& table) const {
    const std::vector<StatementCost> found = lookups(table);
    EXPECT_FALSE(found.empty());
    for (const StatementCost& cost : found) {
      EXPECT_FALSE(cost.scans) << cost.plan;
      EXPECT_THAT(cost.plan, testing::HasSubstr("SEARCH"));
    }
  }
};

TEST_F(KeylessStory, InsertsFilledThroughTheirLocatorsCostNoLookupOnEitherSideOfTheInRowLimit) {
  const auto workload = sim::make_workload("keyless-lob", source());
  for (int round = 0; round < 2; ++round) {
    workload->run(30);
    ASSERT_TRUE(is_mirrored());
    EXPECT_EQ(statistics.rows.inserts, 30);
    EXPECT_EQ(statistics.rows.updates, 0);
    EXPECT_THAT(lookups("APP.MESSAGE_LOG"), IsEmpty());
  }
  EXPECT_EQ(query(R"(SELECT DISTINCT length(MESSAGE) FROM "APP.MESSAGE_LOG"
                     WHERE length(MESSAGE) IN (1982, 1983) ORDER BY 1)"),
            (SqliteRows{{"1982"}, {"1983"}}));
}

TEST_F(KeylessStory, UpdatesAndDeletesOfOldLogRowsUseAnIndex) {
  const auto workload = sim::make_workload(
      "keyless-lob", source(), {.existing_rows = 300, .update_percent = 30, .delete_percent = 30});
  ASSERT_TRUE(is_mirrored());
  workload->run(40);
  EXPECT_TRUE(is_mirrored());
  expect_indexed_lookups("APP.MESSAGE_LOG");
}

TEST_F(KeylessStory, OldLogRowsOfFullLengthAreUpdatedAndDeleted) {
  const auto workload =
      sim::make_workload("keyless-lob", source(),
                         {.lobs = true, .existing_rows = 60, .update_percent = 50, .delete_percent = 50});
  ASSERT_TRUE(is_mirrored());
  EXPECT_EQ(query(R"(SELECT min(length(MESSAGE)), max(length(MESSAGE)) FROM "APP.MESSAGE_LOG")"),
            (SqliteRows{{"200", "6000"}}));
  workload->run(40);
  EXPECT_TRUE(is_mirrored());
}

class EachLoggingLevel : public KeylessStory, public testing::WithParamInterface<sim::Logging> {};
INSTANTIATE_TEST_SUITE_P(Keyless, EachLoggingLevel, testing::Values(sim::Logging::all, sim::Logging::minimal),
                         [](const auto& level) {
                           return level.param == sim::Logging::all ? "All" : "Minimal";
                         });

TEST_P(EachLoggingLevel, AmongRowsThatDifferOnlyInTheirLobTheVeryOneChanges) {
  const auto& notes = source().create_table(
      sim::TableSpec("APP.NOTES", {sim::number("KIND"), sim::clob("BODY")}).log(GetParam()));
  std::vector<sim::RowRef> rows;
  for (const char letter : std::string("abcde"))
    rows.push_back(commit_insert(notes, {1, std::string(5000, letter)}));
  ASSERT_TRUE(is_mirrored());

  commit_update(rows[1], {{"BODY", "replaced"}});
  commit_update(rows[2], {{"KIND", 2}});
  commit_remove(rows[3]);

  EXPECT_TRUE(is_mirrored());
  expect_indexed_lookups("APP.NOTES");
}

TEST_P(EachLoggingLevel, ATableWhoseOnlyColumnIsALobIsMirrored) {
  const auto& notes =
      source().create_table(sim::TableSpec("APP.NOTES", {sim::clob("BODY").basicfile()}).log(GetParam()));
  commit_insert(notes, {std::string(5000, 'a')});
  const sim::RowRef extended = commit_insert(notes, {std::string(5000, 'b')});
  const sim::RowRef deleted = commit_insert(notes, {std::string(5000, 'c')});
  ASSERT_TRUE(is_mirrored());

  sim::Transaction transaction = source().begin();
  transaction.append_lob(extended, "BODY", "more");
  transaction.remove(deleted);
  transaction.commit();

  EXPECT_TRUE(is_mirrored());
}

TEST_P(EachLoggingLevel, AWriteToAnOldRowIsNotFoldedIntoTheInsertOfALookAlike) {
  const auto& notes = source().create_table(
      sim::TableSpec("APP.NOTES", {sim::number("KIND"), sim::clob("BODY")}).log(GetParam()));
  const sim::RowRef old = commit_insert(notes, {1, "old"});
  sim::Transaction transaction = source().begin();
  transaction.insert(notes, {1, sim::Value::empty_lob()});
  transaction.append_lob(old, "BODY", " and more");
  transaction.commit();

  ASSERT_TRUE(is_mirrored());
  EXPECT_EQ(query(R"(SELECT BODY FROM "APP.NOTES" ORDER BY 1)"), (SqliteRows{{""}, {"old and more"}}));
}

TEST_P(EachLoggingLevel, AMassUpdateOfIdenticalRowsThenOneDeleteTouchOneRowEach) {
  const auto& twins = source().create_table(
      sim::TableSpec("APP.TWINS", {sim::number("A"), sim::varchar2("B", 10), sim::date("C")})
          .log(GetParam()));
  sim::Transaction load = source().begin();
  const auto rows = load.insert_many(twins, std::vector<sim::Values>(50, {1, sim::null, sim::null}));
  load.commit();
  ASSERT_TRUE(is_mirrored());

  sim::Transaction mass_update = source().begin();
  for (std::size_t i = 0; i < 30; ++i) mass_update.update(rows[i], {{"A", 2}});
  mass_update.commit();
  commit_remove(rows[7]);

  ASSERT_TRUE(is_mirrored());
  EXPECT_EQ(query(R"(SELECT A, count(*) FROM "APP.TWINS" GROUP BY A ORDER BY A)"),
            (SqliteRows{{"1", "20"}, {"2", "29"}}));
  expect_indexed_lookups("APP.TWINS");
}

TEST_P(EachLoggingLevel, ARowidThatIsUsedAgainNamesTheNewRow) {
  const auto& notes = source().create_table(
      sim::TableSpec("APP.NOTES", {sim::number("KIND"), sim::clob("BODY")}).log(GetParam()));
  commit_insert(notes, {1, "bystander"});
  const sim::RowRef first = commit_insert(notes, {1, "first"});
  const sim::RowId place = source().model().find(first)->rowid();
  ASSERT_TRUE(is_mirrored());

  commit_remove(first);
  const sim::RowRef second = commit_insert(notes, {1, "second"});
  ASSERT_EQ(source().model().find(second)->rowid().text(), place.text());
  commit_update(second, {{"KIND", 2}});

  EXPECT_TRUE(is_mirrored());
}

TEST_F(KeylessStory, ABlobTooLargeToBindWithOtherRowsArrives) {
  const auto& scans = source().create_table({"APP.SCANS", {sim::blob("DATA")}});
  commit_update(commit_insert(scans, {sim::Value::generated_lob(600'000)}),
                {{"DATA", sim::Value::generated_lob(700'000)}});
  EXPECT_TRUE(is_mirrored());
}

TEST_F(KeylessStory, AfterAMoveTheLoggedColumnsStillFindTheRow) {
  const auto& table = source().create_table({"APP.T", {sim::number("A"), sim::number("B")}});
  commit_remove(commit_insert(table, {0, 0}));
  const sim::RowRef twin = commit_insert(table, {1, 1});
  commit_insert(table, {1, 1});
  const sim::RowRef other = commit_insert(table, {2, 2});
  ASSERT_TRUE(is_mirrored());

  source().ddl().move(table);
  commit_update(twin, {{"B", 3}});
  commit_remove(other);

  EXPECT_TRUE(is_mirrored());
}

TEST_F(KeylessStory, AfterAMoveRowsThatDifferOnlyInALobAreNotGuessedAt) {
  const auto& notes = source().create_table({"APP.NOTES", {sim::number("KIND"), sim::clob("BODY")}});
  commit_insert(notes, {1, std::string(5000, 'a')});
  const sim::RowRef second = commit_insert(notes, {1, std::string(5000, 'b')});
  ASSERT_TRUE(is_mirrored());

  source().ddl().move(notes);
  commit_remove(second);

  EXPECT_THAT(replay(), testing::AllOf(testing::HasSubstr("APP.NOTES"), testing::HasSubstr("load")));
  EXPECT_EQ(query(R"(SELECT count(*) FROM "APP.NOTES")"), (SqliteRows{{"2"}}));
}

}  // namespace
}  // namespace redomirror::test
