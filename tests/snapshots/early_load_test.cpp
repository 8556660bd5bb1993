// What a baseline puts into the target while the source is still being read.
#include "tests/snapshots/baseline_test.h"

namespace redomirror::test {
namespace {

class EarlyLoadTest : public BaselineTest {
 protected:
  // All of STOCK and the first part of NOTES are loaded, and the reading waits for the rest.
  void load_some_parts(unsigned parallel, const std::string& url_end = "") {
    fill_tables(120);
    connect();
    std::string text = read_text(server.config());
    text.insert(text.find(target->url()) + target->url().size(), url_end);
    write_text(server.config(),
               text.replace(text.find("parallel = 2"), 12, fmt::format("parallel = {}", parallel)));
    flashback->fail("%NOTES%ROWID >=%", connection_lost);
    start();
    ASSERT_TRUE(waits_for_the_source());
    ASSERT_TRUE(await([&] {
      return target->value("SELECT count(*) FROM {tables} WHERE loaded_rowids <> ''") == "2" &&
             target->value("SELECT count(*) FROM {SHOP.STOCK}") == "120";
    }));
    EXPECT_EQ(target->value("SELECT count(*) FROM {position}"), "0");
    EXPECT_FALSE(healthy(server_status()));
  }
};

TEST_F(EarlyLoadTest, PostgresKeepsItsRowsThroughAKillAndGetsTheRestAtALaterScn) {
  target = make_postgres_database();
  load_some_parts(3);
  const std::string first_writer = "SELECT min(xmin::text::bigint) FROM shop.stock WHERE id = 0";
  const std::string loaded_by = target->value(first_writer);
  server.kill();
  churn(10);
  flashback->forget_undo();
  flashback->mend();
  server.start();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
  EXPECT_EQ(target->value(first_writer), loaded_by);
  EXPECT_EQ(
      target->value(
          "SELECT count(*) FROM pg_constraint WHERE conrelid = 'shop.stock'::regclass AND contype = 'p'"),
      "1");
}

TEST_F(EarlyLoadTest, ATargetThatIsSlowerThanTheFailingSourceGetsThePartsAllTheSame) {
  target = make_postgres_database();
  load_some_parts(3, "?options=-cpost_auth_delay%3D2");
  flashback->mend();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
}

TEST_F(EarlyLoadTest, ATableThatIsExcludedOrMovedMeanwhileKeepsNoneOfThem) {
  load_some_parts(1);
  server.stop();
  agent.stop();
  source.ddl().move(*notes);
  churn(3);
  write_agent("", "[filter]\nexclude = ['SHOP.STOCK']");
  flashback->mend();
  start();
  ASSERT_TRUE(reaches([](const auto& status) { return status.baseline == "done"; }));
  EXPECT_EQ(target->value("SELECT count(*) FROM sqlite_schema WHERE name = 'SHOP.STOCK'"), "0");
  EXPECT_THAT(target->differences({{"SHOP.NOTES", source.state().at("SHOP.NOTES")}}), IsEmpty());
}

TEST_F(EarlyLoadTest, AStartWithoutABaselineDoesNotTakeThemForWhole) {
  load_some_parts(1);
  server.stop();
  connect("");
  server.start();
  ASSERT_TRUE(reaches([](const auto& status) { return status.state == "stopped"; }));
  EXPECT_THAT(alarm_text(mirror().alarms, "apply_stopped"), HasSubstr("a baseline that was not finished"));
  EXPECT_EQ(target->value("SELECT count(*) FROM {SHOP.STOCK}"), "120");
}

TEST_F(EarlyLoadTest, ATargetThatAllowsOneConnectionIsLoadedAllTheSame) {
  target = make_postgres_database();
  const std::string database = target->value("SELECT current_database()");
  target->query(fmt::format(
      "CREATE ROLE lone_{0} LOGIN CONNECTION LIMIT 1; GRANT CREATE ON DATABASE {0} TO lone_{0}", database));
  fill_tables(60);
  connect();
  std::string text = read_text(server.config());
  write_text(server.config(), text.replace(text.find("postgres@"), 9, "lone_" + database + '@'));
  start();
  EXPECT_THAT(differences_once_loaded(), IsEmpty());
  EXPECT_THAT(server.log(), HasSubstr("with one connection fewer"));
}

}  // namespace
}  // namespace redomirror::test
