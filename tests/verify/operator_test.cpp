// What an operator does with verify, and what goes wrong meanwhile.
#include <algorithm>
#include <thread>

#include "compare/row_form.h"
#include "server/config.h"
#include "sim/schema/documents.h"
#include "tests/verify/verify_test.h"

namespace redomirror::test {
namespace {

constexpr const char* connection_lost = "ORA-03113: end-of-file on communication channel";

TEST_F(VerifyTest, TheCommandShowsThePlanAndThenRepairs) {
  fill_items(50);
  start_mirror();
  EXPECT_THAT(run_verify({"--show"}).err, HasSubstr("has not been compared yet"));
  EXPECT_EQ(run_verify().status, 0);
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID = 7");

  const ProcessResult shown = run_verify({"--table", "SHOP.I*"});
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.out, AllOf(HasSubstr("missing  SHOP.ITEMS  ID=7\n"), HasSubstr("would change"),
                               HasSubstr("  SHOP.ITEMS: insert 1\n")));
  EXPECT_EQ(target->value("SELECT count(*) FROM {SHOP.ITEMS}"), "49");
  EXPECT_THAT(alarm(), HasSubstr("SHOP.ITEMS: verify failed"));
  server.stop();
  server.start();
  EXPECT_THAT(alarm(), HasSubstr("SHOP.ITEMS: verify failed"));

  const ProcessResult repaired = run_verify({"--repair"});
  EXPECT_EQ(repaired.status, 0) << repaired.out << repaired.err;
  EXPECT_LT(repaired.out.find("SHOP.ITEMS: insert 1"), repaired.out.find("repair 4: repaired"));
  EXPECT_THAT(repaired.out, HasSubstr("repair 4: repaired"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
  EXPECT_EQ(alarm(), "");
  EXPECT_THAT(json::parse(run_verify({"--history", "--json"}).out).at("runs"),
              ElementsAre(EndedAs("repaired"), EndedAs("different"), EndedAs("different"), EndedAs("equal")));
  EXPECT_EQ(json::parse(run_verify({"--id", "2", "--json"}).out)
                .at("comparison")
                .at("differing_rows")
                .at(0)
                .at("row"),
            "ID=7");
}

TEST_F(VerifyTest, WaitsForAServerThatIsJustStarting) {
  fill_items(5);
  start_mirror();
  server.stop();
  Process verify({program_path("redomirror"), "verify", "--wait", "-c", server.config()});
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  server.start();
  EXPECT_TRUE(await([&] {
    source.heartbeat();
    return !verify.running();
  }));
  const ProcessResult result = verify.wait();
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

TEST_F(VerifyTest, RepairGetsAMirrorGoingThatStoppedOnAConflict) {
  fill_items(50);
  start_mirror("range_rows = 20");
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID IN (7, 45)");
  change_item(1);
  const Scn refused = change_item(7);
  change_item(2);
  change_item(45);
  ASSERT_TRUE(reaches([](const auto& status) { return status.state == "stopped"; }));
  ASSERT_TRUE(await([&] {
    change_item(3);
    return mirror().backlog_batches > 100;
  }));
  EXPECT_THAT(compare(), EndedAs("different"));
  EXPECT_THAT(differing_rows(), ElementsAre("missing ID=45", "missing ID=7"));
  EXPECT_EQ(newest_run().at("tables").at(0).value("scn", Scn{0}), refused - 1);
  EXPECT_THAT(repair(), EndedAs("repaired"));
  ASSERT_TRUE(reaches([](const auto& status) { return status.state == "idle"; }));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, RepairsARowThatKeepsChangingAndTakesOffTheMarkOfDivergence) {
  fill_items(20);
  start_mirror("", "on_conflict = 'skip'");
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID = 7");
  const auto load = [&] { change_item(7); };
  const auto is_marked = [](const char* state) {
    return [=](const monitor::MirrorStatus& status) { return status.tables.at(0).state == state; };
  };
  load();
  ASSERT_TRUE(reaches(is_marked("diverged")));
  EXPECT_THAT(compare(load), EndedAs("different"));
  load();
  EXPECT_THAT(repair(load), EndedAs("repaired"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
  // It diverged again after the first comparison began, so only another proves it whole.
  EXPECT_TRUE(reaches(is_marked("diverged")));
  EXPECT_THAT(compare(load), EndedAs("equal"));
  EXPECT_TRUE(reaches(is_marked("in_step")));
}

TEST_F(VerifyTest, RepairsRowsThatHaveEachOthersUniqueValues) {
  fill_items(5);
  start_mirror();
  damage("CREATE UNIQUE INDEX one_note ON {SHOP.ITEMS} (NOTE)");
  for (const char* move : {"9 WHERE ID = 1", "1 WHERE ID = 2", "2 WHERE ID = 9"})
    damage(std::string("UPDATE {SHOP.ITEMS} SET ID = ") + move);
  compare();
  EXPECT_THAT(differing_rows(), ElementsAre("changed ID=1", "changed ID=2"));
  EXPECT_THAT(repair(), EndedAs("repaired"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, ARepairThatWouldHoldApplyTooLongChangesNothingAndSaysSo) {
  fill_items(5);
  start_mirror("longest_hold = '0'");
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID < 3");
  compare();
  const json run = repair();
  EXPECT_THAT(run, EndedAs("different"));
  EXPECT_THAT(run.at("tables").at(0).value("note", ""), HasSubstr("longest_hold"));
  change_item(5);
  EXPECT_THAT(differences_from_the_model(), Not(IsEmpty()));
  EXPECT_EQ(target->value("SELECT count(*) FROM {SHOP.ITEMS}"), "3");
  EXPECT_NE(mirror().state, "stopped");
}

TEST_F(VerifyTest, KeepsToItsRateAndGoesOnAfterACancelAndAKill) {
  fill_items(2000);
  start_mirror("range_rows = 100\nrate = '400KB'\npatience = '10m'");
  flashback->fail("%ITEMS%>=%('c214'))%", connection_lost);  // It cannot get past ID 1900.
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID IN (5, 1995)");
  const auto passes = [&](int rows) {
    return reaches([&](const auto&) { return newest_run().value("rows", 0) > rows; });
  };
  call("verify.start");
  EXPECT_THAT(failure_of([&] { call("verify.start"); }), HasSubstr("comparison 1 is under way"));
  ASSERT_TRUE(passes(400));
  call("verify.cancel");
  const json cancelled = finished();
  ASSERT_THAT(cancelled, EndedAs("cancelled"));
  // Both sides read as much, and a slow machine only helps.
  EXPECT_GT(cancelled.value("finished_ms", 0LL) - cancelled.value("begun_ms", 0LL),
            cancelled.value("bytes_read", 0) / 410);

  call("verify.start", {{"resume", true}});
  ASSERT_TRUE(passes(1800));
  server.kill();
  flashback->mend();
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID = 6");  // In a range that is done.
  server.start();
  const json run = finished();
  EXPECT_EQ(run.value("id", 0), 1);
  EXPECT_EQ(run.value("rows", 0), 2000);
  EXPECT_THAT(differing_rows(), ElementsAre("missing ID=1995", "missing ID=5"));
}

TEST_F(VerifyTest, ASlowComparisonDoesNotKeepATruncateWaiting) {
  target = make_postgres_database();
  fill_items(500);
  start_mirror("rate = '1KB'");  // It would take minutes.
  call("verify.start");
  ASSERT_TRUE(reaches([&](const auto&) {
    return target->value(
               "SELECT count(*) FROM pg_locks WHERE relation = 'shop.items'::regclass AND pid <> "
               "pg_backend_pid()") != "0";
  }));
  source.ddl().truncate(source.table("SHOP.ITEMS"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
  EXPECT_THAT(finished(), EndedAs("equal"));
}

TEST_F(VerifyTest, AScheduleFindsDamageAndRaisesAnAlertOrRepairsIt) {
  fill_items(20);
  start_mirror("every = '1s'");
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID = 7");
  ASSERT_TRUE(reaches([](const monitor::MirrorStatus& status) {
    return std::ranges::any_of(status.diagnosis.findings, [](const monitor::Finding& finding) {
      return finding.cause == "verify_failed" && finding.severity == "critical";
    });
  }));
  EXPECT_EQ(newest_run().value("origin", ""), "schedule");
  EXPECT_EQ(target->value("SELECT count(*) FROM {SHOP.ITEMS}"), "19");

  server.stop();
  connect("every = '1s'\nrepair = true");
  server.start();
  ASSERT_TRUE(reaches([&](const auto&) { return alarm().empty(); }));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, AScheduledRunStopsWithItsWindowAndGoesOnInTheNext) {
  fill_items(300);
  const std::string often = "every = '1s'\nrange_rows = 100\npatience = '10m'\n";
  const auto restart = [&](const std::string& keys) {
    server.stop();
    connect(keys);
    server.start();
  };
  connect(often);
  flashback->fail("%ITEMS%\"ID\" >=%", connection_lost);  // After the first range.
  start_mirror(often);
  ASSERT_TRUE(reaches([&](const auto&) {
    const json run = newest_run();
    return !run.is_null() && run.value("rows", 0) > 0;
  }));
  restart(often + "end_date = '2001-01-01'");
  const json stopped = finished();
  ASSERT_THAT(stopped, EndedAs("cancelled"));
  EXPECT_THAT(stopped.value("progress", ""), HasSubstr("window"));
  flashback->mend();
  restart(often);
  const auto same_run = [&] { return call("verify.status", {{"id", stopped.at("id")}}).at("run"); };
  EXPECT_TRUE(reaches([&](const auto&) { return same_run().value("state", "") == "equal"; }));
  EXPECT_EQ(same_run().value("rows", 0), 300);
}

TEST_F(VerifyTest, TooManyDifferencesAreCountedAndLeftForAReload) {
  source.create_table({"SHOP.HEAP", {sim::number("N")}});
  start_mirror();
  damage(
      "INSERT INTO {SHOP.HEAP} (N) WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT "
      "250001) SELECT i FROM n");
  const json run = compare();
  EXPECT_THAT(run, EndedAs("different"));
  EXPECT_EQ(run.value("differences", 0), 250'001);
  EXPECT_THAT(run.at("tables").at(0).value("note", ""), HasSubstr("reload"));
  EXPECT_THAT(repair(), EndedAs("different"));
}

TEST_F(VerifyTest, RepairsAnIndexOrganizedTableWhoseKeyBeginsWithADate) {
  const sim::Table& days =
      source.create_table(sim::TableSpec("SHOP.DAYS", {sim::date("DAY"), sim::number("N")})
                              .primary_key({"DAY", "N"})
                              .index_organized());
  auto filling = source.begin();
  for (const int n : {1, 2, 3}) filling.insert(days, {"2026-03-07T01:44:37", n});
  filling.commit();
  start_mirror();
  damage("DELETE FROM {SHOP.DAYS} WHERE N = 2");
  compare();
  EXPECT_THAT(differing_rows(), ElementsAre("missing DAY='2026-03-07T01:44:37', N=2"));
  EXPECT_THAT(repair(), EndedAs("repaired"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, ComparesAndRepairsDocumentsVectorsAndObjects) {
  const sim::Table& documents =
      source.create_table({"SHOP.DOCUMENTS",
                           {sim::number("ID").primary_key(), sim::json("BODY"), sim::float_vector("MEANING"),
                            sim::object("PLACE"), sim::xmltype("PAGE")}});
  const auto insert = [&](int first) {
    auto filling = source.begin();
    for (int id = first; id < first + 4; ++id)
      filling.insert(documents, {id, R"({"b":[1,2.5],"a":"é"})", "[0.1,-2,1e-7]", "<P>1</P>", "<page/>"});
    filling.commit();
  };
  insert(1);
  start_mirror();
  insert(5);
  ASSERT_THAT(differences_from_the_model(), IsEmpty());
  EXPECT_THAT(compare(), EndedAs("equal"));
  damage("UPDATE {SHOP.DOCUMENTS} SET BODY = '[]' WHERE ID = 1");
  damage("UPDATE {SHOP.DOCUMENTS} SET MEANING = '[0.1,-2,0]' WHERE ID = 2");
  damage("UPDATE {SHOP.DOCUMENTS} SET PLACE = NULL WHERE ID = 5");
  damage("UPDATE {SHOP.DOCUMENTS} SET PAGE = '<other/>' WHERE ID = 6");
  damage("DELETE FROM {SHOP.DOCUMENTS} WHERE ID = 7");
  EXPECT_THAT(compare(), EndedAs("different"));
  EXPECT_THAT(differing_rows(), SizeIs(5));
  EXPECT_THAT(repair(), EndedAs("repaired"));
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, ComparesAndRepairsDocumentsAndVectorsOnAnOracleTarget) {
  target = make_oracle_stand_in();
  const sim::Table& documents = source.create_table(
      {"SHOP.DOCUMENTS", {sim::number("ID").primary_key(), sim::json("BODY"), sim::float_vector("MEANING")}});
  const std::string body = R"(["a 1e3",2.5,[true,null]])";
  auto filling = source.begin();
  for (int id = 1; id <= 4; ++id) filling.insert(documents, {id, body, "[0.1,-2,1e-7]"});
  filling.insert(documents, {5});
  filling.commit();
  start_mirror();
  const auto damage_and_repair = [&] {
    EXPECT_THAT(compare(), EndedAs("equal"));
    damage("UPDATE {SHOP.DOCUMENTS} SET BODY = '[]' WHERE ID = 1");
    damage("UPDATE {SHOP.DOCUMENTS} SET MEANING = '[0.1,-2,0]' WHERE ID = 2");
    damage("UPDATE {SHOP.DOCUMENTS} SET BODY = NULL WHERE ID = 3");
    EXPECT_THAT(compare(), EndedAs("different"));
    EXPECT_THAT(differing_rows(), ElementsAre(HasSubstr("ID=1"), HasSubstr("ID=2"), HasSubstr("ID=3")));
    EXPECT_THAT(repair(), EndedAs("repaired"));
  };
  damage_and_repair();

  // The stand-in keeps both as text. From here on it calls them JSON and VECTOR, and answers as Oracle does.
  damage("CREATE TABLE PUBLIC.ANSWERS (STORED VARCHAR, IMAGE VARBINARY, DIGITS VARCHAR)");
  for (const std::string& text : {body, std::string("[]")}) {
    damage(fmt::format("INSERT INTO PUBLIC.ANSWERS VALUES ('{}', X'{}', NULL)", text,
                       to_hex(as_bytes(sim::encode_oson(text)))));
  }
  damage(
      "INSERT INTO PUBLIC.ANSWERS SELECT DISTINCT CAST(MEANING AS VARCHAR), NULL, "
      "'[1.00000001E-001,-2.0E+000,1.00000001E-007]' FROM {SHOP.DOCUMENTS}");
  damage("INSERT INTO PUBLIC.ANSWERS VALUES ('[0.1,-2,0]', NULL, '[1.00000001E-001,-2.0E+000,0]')");
  for (const auto& [pattern, replacement] :
       {std::pair("^SELECT COLUMN_NAME, DATA_TYPE FROM",
                  "SELECT COLUMN_NAME, DECODE(COLUMN_NAME, ''BODY'', ''JSON'', ''MEANING'', ''VECTOR'', "
                  "DATA_TYPE) FROM"),
        {"^SELECT COLUMN_NAME, DATA_TYPE, DATA_LENGTH",
         "SELECT COLUMN_NAME, DECODE(COLUMN_NAME, ''MEANING'', ''VECTOR'', DATA_TYPE), DATA_LENGTH"},
        {"TO_VECTOR", " "},
        {R"(, \*, FLOAT32)", " "},
        {R"(JSON_QUERY\("BODY", ''.'' RETURNING BLOB FORMAT OSON ERROR ON ERROR\))",
         "(SELECT IMAGE FROM PUBLIC.ANSWERS WHERE STORED = CAST(BODY AS VARCHAR))"},
        {R"(VECTOR_DIMENSION_FORMAT\("MEANING"\), FROM_VECTOR\("MEANING" RETURNING CLOB\))",
         "''FLOAT32'', (SELECT DIGITS FROM PUBLIC.ANSWERS WHERE STORED = CAST(MEANING AS VARCHAR))"}})
    damage(fmt::format("CALL PUBLIC.RELAY_RULE('{}', 'replace', '{}', 1000000)", pattern, replacement));
  for (const char* order : {"pause", "resume"}) call(order);  // The mirror reads the types anew.
  damage_and_repair();
  EXPECT_THAT(target->query(
                  "SELECT TEXT FROM PUBLIC.RELAY_STATEMENTS() WHERE TEXT LIKE '%TO_VECTOR(%, *, FLOAT32)%'"),
              Not(IsEmpty()));
  EXPECT_THAT(
      target->query("SELECT TEXT FROM PUBLIC.RELAY_STATEMENTS() WHERE TEXT LIKE '%JSON_QUERY%FROM_VECTOR%'"),
      Not(IsEmpty()));
}

TEST(DocumentFormTest, OnlyNumbersAreRespelled) {
  EXPECT_EQ(compare::respell_numbers(R"({"1e2":[1e+2,-1.50,true,"\"1e2\\",1e-3]})", compare::plain_decimal),
            R"({"1e2":[100,-1.5,true,"\"1e2\\",0.001]})");
}

TEST_F(VerifyTest, ALongValueOfATableWithoutRowidsIsComparedWithItsOwnRow) {
  const sim::Table& pages = source.create_table(
      sim::TableSpec("SHOP.PAGES", {sim::number("BOOK"), sim::number("PAGE"), sim::varchar2("BODY", 32767)})
          .primary_key({"BOOK", "PAGE"})
          .index_organized());
  auto filling = source.begin();
  for (const int page : {1, 2}) filling.insert(pages, {1, page, random.letters(900)});
  filling.commit();
  start_mirror();
  EXPECT_THAT(compare(), EndedAs("equal"));
}

TEST_F(VerifyTest, NamesAColumnThatItDoesNotCompare) {
  target = make_postgres_database();
  fill_items(1);
  start_mirror();
  const sim::Table& documents =
      source.ddl().create_table({"SHOP.DOCUMENTS", {sim::json("BODY"), sim::number("ID").primary_key()}});
  auto filling = source.begin();
  filling.insert(documents, {sim::null, 1});
  filling.commit();
  ASSERT_THAT(differences_from_the_model(), IsEmpty());
  damage("ALTER TABLE {SHOP.DOCUMENTS} ALTER body TYPE jsonb USING body::jsonb");
  const ProcessResult partial = run_verify();
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(partial.out,
              AllOf(HasSubstr("SHOP.DOCUMENTS: partly compared, 1 rows"), HasSubstr("; not compared: BODY"),
                    HasSubstr("SHOP.ITEMS: equal"), HasSubstr("comparison 1: partly compared")));
  EXPECT_THAT(call("verify.history").at("runs"), ElementsAre(EndedAs("partly_compared")));
  EXPECT_THAT(newest_run().at("tables"), ElementsAre(EndedAs("partly_compared"), EndedAs("equal")));
  EXPECT_EQ(alarm(), "");
  damage("DELETE FROM {SHOP.DOCUMENTS}");
  EXPECT_EQ(run_verify({"--repair"}).status, 1);
  EXPECT_EQ(target->value("SELECT count(*) FROM {SHOP.DOCUMENTS}"), "1");
  EXPECT_EQ(mirror().tables.at(0).state, "diverged");
}

TEST_F(VerifyTest, ARepairThatFailsDoesNotKnowWhatIsLeftAndCanBeTriedAgain) {
  fill_items(5);
  start_mirror("patience = '0'");
  damage("DELETE FROM {SHOP.ITEMS} WHERE ID < 3");
  compare();
  // The first fails the table, and the second the whole run.
  for (const char* fault : {"ORA-01031: insufficient privileges", connection_lost}) {
    flashback->fail("%ITEMS%", fault);
    const ProcessResult failed = run_verify({"--id", "1", "--repair"});
    EXPECT_EQ(failed.status, 1);
    EXPECT_THAT(failed.out, AllOf(HasSubstr("not known how many are left"), Not(HasSubstr("0 left"))));
    EXPECT_EQ(newest_run().at("remaining"), nullptr);
    EXPECT_EQ(newest_run().at("tables").at(0).at("remaining"), nullptr);
    EXPECT_THAT(alarm(), HasSubstr("SHOP.ITEMS"));
    flashback->mend();
  }
  const json again = repair();
  EXPECT_THAT(again, EndedAs("repaired"));
  EXPECT_EQ(again.at("remaining"), 0);
  EXPECT_THAT(differences_from_the_model(), IsEmpty());
}

TEST_F(VerifyTest, WhatCannotBeComparedNeverPassesForEqual) {
  source.create_table({"SHOP.GONE", {sim::number("ID").primary_key()}});
  fill_items(20);
  start_mirror("patience = '0'");
  damage("DROP TABLE {SHOP.GONE}");
  const ProcessResult partial = run_verify();
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(partial.out, AllOf(HasSubstr("SHOP.GONE: failed"), HasSubstr("it has no table"),
                                 HasSubstr("SHOP.ITEMS: equal"), HasSubstr("incomplete")));
  EXPECT_EQ(run_verify({"--table", "SHOP.ITEMS"}).status, 0);
  EXPECT_THAT(alarm(), HasSubstr("SHOP.GONE"));

  const json only_items{{"tables", json::array({"SHOP.ITEMS"})}};
  flashback->fail("%ITEMS%", "ORA-01555: snapshot too old");
  EXPECT_THAT(compare([] {}, only_items).at("tables").at(0).value("note", ""), HasSubstr("ORA-01555"));
  flashback->mend();
  flashback->fail("%ITEMS%", connection_lost);
  EXPECT_THAT(compare([] {}, only_items), EndedAs("failed"));
  flashback->mend();
  EXPECT_EQ(run_verify({"--resume"}).status, 0);
}

TEST_F(VerifyTest, WrongRequestsAreRefusedWithARemedy) {
  fill_items(1);
  start_mirror();
  const auto refusal = [&](const std::vector<std::string>& flags) {
    const ProcessResult result = run_verify(flags);
    return fmt::format("{} {}{}", result.status, result.out, result.err);
  };
  const auto is = [](const char* status, const char* text) {
    return AllOf(testing::StartsWith(status), HasSubstr(text));
  };
  EXPECT_THAT(refusal({"--rate", "fast"}), is("2", "'fast' is not a size"));
  EXPECT_THAT(refusal({"--resume"}), is("2", "was not broken off"));
  EXPECT_THAT(refusal({"--cancel"}), is("2", "no comparison is under way"));
  EXPECT_THAT(refusal({"--cancel", "--repair"}), is("2", "do not go together"));
  EXPECT_THAT(refusal({"--id", "9"}), is("2", "there is no comparison 9"));
  EXPECT_THAT(refusal({"--mirror", "other"}), is("2", "there is no mirror"));
  EXPECT_THAT(refusal({"--table", "SHOP.NONE"}), is("2", "no mirrored table matches"));
  EXPECT_EQ(alarm(), "");
  EXPECT_EQ(run_verify().status, 0);
  EXPECT_THAT(failure_of([&] { call("verify.repair"); }), HasSubstr("nothing to repair"));
  ASSERT_EQ(server.run({"pause"}).status, 0);
  EXPECT_THAT(refusal({}), is("1", "it is paused"));
  server.stop();
  EXPECT_THAT(refusal({}), is("1", "the server is not running"));

  write_text(folder / "server-state/mirrors/orders/verify/1", "damaged");
  server.start();
  EXPECT_THAT(server.log(), HasSubstr("comparison 1 is forgotten"));

  const auto config_refusal = [&](const std::string& keys) {
    connect(keys);
    return failure_of([&] { server::read_config(config::Section::load(server.config())); });
  };
  EXPECT_THAT(config_refusal("repair = true"), HasSubstr("it is for a schedule"));
  EXPECT_THAT(config_refusal("range_rows = 0"), HasSubstr("range_rows"));
  EXPECT_THAT(config_refusal("evry = '1h'"), HasSubstr("every"));
}

}  // namespace
}  // namespace redomirror::test
