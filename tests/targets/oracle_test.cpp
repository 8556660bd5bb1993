// What is Oracle's alone, on H2.
#include <regex>

#include "tests/support/process.h"
#include "tests/targets/oracle_story.h"

namespace redomirror::test {
namespace {

using testing::Contains;

TEST_F(OracleTest, ValuesAreBoundInFormsThatNoNlsSettingChanges) {
  const auto& table = source.create_table({"APP.T",
                                           {sim::fixed_char("CODE", 4).primary_key(), sim::clob("TEXT"),
                                            sim::date("MADE"), sim::timestamp_tz("SEEN")}});
  const auto row = insert(table, {"a", "short", "2026-03-07T01:44:37", "2021-07-18T08:05:15+08:00"});
  ASSERT_EQ(catch_up(), "");
  update(row, {{"TEXT", sim::Value::empty_lob()}});
  ASSERT_EQ(catch_up(), "");

  EXPECT_THAT(sent("ALTER SESSION"),
              Contains(HasSubstr("NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN'")));
  EXPECT_THAT(sent("INSERT INTO \"APP\""),
              Contains(R"(INSERT INTO "APP"."T" ("CODE", "MADE", "SEEN", "TEXT") VALUES ($1, )"
                       "TO_DATE($2, 'SYYYY-MM-DD HH24:MI:SS'), TO_TIMESTAMP_TZ($3, 'SYYYY-MM-DD "
                       "HH24:MI:SS.FF9 TZH:TZM'), $4)"));
  EXPECT_THAT(sent("UPDATE \"APP\""),
              Contains(HasSubstr(R"("TEXT" = EMPTY_CLOB() WHERE "CODE" = CAST($3 AS CHAR(2000)))")));
}

TEST_F(OracleTest, ATimeKeepsItsRegion) {
  const auto& table =
      source.create_table({"APP.T", {sim::number("ID").primary_key(), sim::timestamp_tz("SEEN")}});
  sim::Transaction both = source.begin();
  both.insert(table, {1, "2021-07-18T08:05:15 Asia/Shanghai"});
  both.insert(table, {2, "2021-07-18T08:05:15-03:30"});
  both.commit();
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(sent("INSERT INTO \"APP\""),
              AllOf(Contains(HasSubstr("AT TIME ZONE")), Contains(testing::Not(HasSubstr("AT TIME ZONE")))));
}

TEST_F(OracleTest, AnIndexBuiltInTheMiddleOfATransactionCommitsNoneOfItsRows) {
  const auto& log = source.create_table({"APP.LOG", {sim::number("N")}});
  const auto old = insert(log, {0});
  ASSERT_EQ(catch_up(), "");
  const sim::State before = source.state();
  sim::Transaction large = source.begin();
  for (int row = 1; row <= 50; ++row) large.insert(log, {row});
  large.remove(old);
  large.commit();
  options.group.bytes = 1'000;

  once("^CREATE INDEX", "cut after");
  ASSERT_NE(replay(), "");
  EXPECT_EQ(differences(before), "");
  EXPECT_EQ(catch_up(), "");
}

TEST_F(OracleTest, LocksAndLostSessionsAreRetriedAndOtherErrorsStop) {
  const auto& log = source.create_table({"APP.LOG", {sim::number("N")}});
  ASSERT_EQ(catch_up(), "");
  insert(log, {1});
  once("^INSERT INTO \"APP\"", "fail", "ORA-00060: deadlock detected");
  once("^INSERT INTO \"APP\"", "fail", "ORA-03113: end-of-file on communication channel");
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(statistics.reconnects, 1U);

  insert(log, {2});
  for (int attempt = 0; attempt < 2; ++attempt)
    once("^INSERT INTO \"APP\"", "fail", "ORA-01031: insufficient privileges");
  EXPECT_THAT(replay(), AllOf(HasSubstr("APP.LOG"), HasSubstr("ORA-01031"), HasSubstr("grant our user")));
}

TEST_F(OracleTest, ADdlTakesEffectOnceWhereverTheConnectionBreaks) {
  const auto& table = orders();
  insert(table, {1, "first"});
  ASSERT_EQ(catch_up(), "");
  int columns = 0;
  for (const char* pattern :
       {"^ALTER TABLE .* ADD", "^UPDATE .*REDOMIRROR_DDL", "^UPDATE .*REDOMIRROR_POSITION"}) {
    for (const char* action : {"cut before", "cut after"}) {
      ASSERT_EQ(catch_up(), "");
      source.ddl().add_column(table, sim::number("C" + std::to_string(++columns)).not_null().with_default(7));
      once(pattern, action);
      ASSERT_NE(replay(), "") << pattern << ' ' << action;
    }
  }
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM {ddl}"), "0");
}

TEST_F(OracleTest, ASwapOfNamesThatIsRepeatedDoesNotSwapBack) {
  const auto& table = orders();
  const auto& interim = source.create_table({"APP.INTERIM", {sim::number("N")}});
  insert(table, {1, "order"});
  insert(interim, {2});
  ASSERT_EQ(catch_up(), "");
  source.ddl().swap_names(table, interim);
  once("^UPDATE .*REDOMIRROR_POSITION", "cut before");
  ASSERT_NE(replay(), "");
  EXPECT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT count(DISTINCT table_name) FROM SYS.ALL_TAB_COLS WHERE owner = 'APP'"),
            "2");
}

TEST_F(OracleTest, ExistsAlreadyMeansSuccessOnlyAfterABreak) {
  orders();
  ASSERT_EQ(catch_up(), "");
  source_runs("APP.V", "CREATE VIEW v AS SELECT id FROM orders");
  for (int retry = 0; retry < 2; ++retry) {
    once("^CREATE VIEW", "fail", "ORA-00955: name is already used");
    ASSERT_THAT(replay(), AllOf(HasSubstr("DDL at SCN"), HasSubstr("ORA-00955")));
  }
  once("^CREATE VIEW", "cut after");
  ASSERT_NE(replay(), "");
  once("^CREATE VIEW", "fail", "ORA-00955: name is already used");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM APP.V"), "0");
}

TEST_F(OracleTest, AFailedDdlCanBeSkippedOrReplacedByAScriptThatRunsOnce) {
  orders();
  source_runs("APP.A", "CREATE VIEW a AS SELECT * FROM elsewhere");
  source_runs("APP.B", "CREATE VIEW b AS SELECT * FROM elsewhere");
  ASSERT_THAT(replay(), HasSubstr("VIEW a"));
  options.ddl_replacements[failed_ddl()] = "";
  ASSERT_THAT(replay(), HasSubstr("VIEW b"));
  options.ddl_replacements[failed_ddl()] =
      "CREATE TABLE app.b (n NUMBER); INSERT INTO app.b VALUES (1); CREATE INDEX i ON app.b (n)";
  once("^CREATE INDEX", "cut before");
  ASSERT_NE(replay(), "");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT count(*) FROM APP.B"), "1");
  EXPECT_EQ(target->query("SELECT resolution FROM {exceptions} ORDER BY scn"),
            (Rows{{"skipped"}, {"replaced"}}));
}

TEST_F(OracleTest, ObjectsArriveUnderTheMappedOwnerUnlessTheirKindIsOff) {
  options.owners = {{"APP", "COPY"}};
  options.ddl.replay("synonym", false);
  const auto& table = orders();
  insert(table, {1, "seen"});
  source.ddl().add_index(table, sim::IndexKind::plain, {"NOTE"});
  source.ddl().create_sequence("APP.IDS");
  source_runs("APP.V", "CREATE VIEW v AS SELECT note FROM app.orders");
  source_runs("APP.S", "CREATE SYNONYM s FOR orders");
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->value("SELECT note FROM COPY.V"), "seen");
  EXPECT_EQ(target->value("SELECT COPY.IDS.NEXTVAL FROM DUAL"), "1");
  EXPECT_EQ(
      target->value(
          "SELECT count(*) FROM SYS.ALL_IND_COLUMNS WHERE index_owner = 'COPY' AND column_name = 'NOTE'"),
      "1");
  EXPECT_THAT(sent("CREATE SYNONYM"), IsEmpty());
}

TEST_F(OracleTest, CreateTableAsSelectTakesItsRowsFromRedo) {
  orders();
  source.ddl().create_table_as({"APP.COPIED", {sim::number("N")}}, {{1}, {2}});
  EXPECT_EQ(catch_up(), "");
  EXPECT_THAT(sent("CREATE TABLE \"APP\".\"COPIED\""), testing::Each(Not(HasSubstr("SELECT"))));
}

TEST_F(OracleTest, OldRowsGetTheSourcesSysdateAndNewOnesTheTargets) {
  const auto& table = orders();
  insert(table, {1, "old"});
  source.ddl().add_column(table, sim::date("MADE").not_null().with_default("2001-02-03T04:05:06"));
  // The simulator writes a default as its value, so the relay makes it an expression.
  once("DEFAULT .2001[-0-9T:]*.", "replace", "DEFAULT SYSDATE");
  ASSERT_EQ(catch_up(), "");
  target->query("INSERT INTO {APP.ORDERS} (id) VALUES (2)");
  EXPECT_EQ(target->query("SELECT id FROM {APP.ORDERS} WHERE made > DATE '2020-01-01'"), (Rows{{"2"}}));
}

TEST_F(OracleTest, OldDatesAreNotReadInAnotherDatabaseTimeZone) {
  const auto& table = source.create_table({"APP.DAYS", {sim::number("ID").primary_key(), sim::date("DUE")}});
  insert(table, {1, "2026-03-07T01:44:37"});
  ASSERT_EQ(catch_up(), "");
  source.ddl().modify_column(table, sim::timestamp_ltz("DUE"));
  EXPECT_THAT(replay(), AllOf(HasSubstr("the target's DBTIMEZONE +08:00"), HasSubstr("reload")));
  EXPECT_THAT(sent("ALTER TABLE"), testing::Each(Not(HasSubstr("LOCAL TIME ZONE"))));
}

TEST_F(OracleTest, ASystemMadeNameIsNeverRunAsItIs) {
  const auto& table = orders(sim::Logging::all);
  source.ddl().drop_index(table, table.indexes.front());
  ASSERT_EQ(catch_up(), "");
  source_runs("APP.ORDERS", "ALTER TABLE app.orders DROP CONSTRAINT SYS_C0099");
  EXPECT_THAT(replay(), HasSubstr("SYS_C0099 is a name that the source made up"));
  EXPECT_THAT(sent("ALTER TABLE"),
              AllOf(Contains(HasSubstr("DROP CONSTRAINT")), testing::Each(Not(HasSubstr("SYS_C")))));
}

TEST_F(OracleTest, TriggersAndForeignKeysStayDisabledAndTheirSourceStateIsKept) {
  orders();
  source.create_table({"APP.LINES", {sim::number("ORDER_ID", 9)}});
  source_runs(
      "APP.LINES",
      "ALTER TABLE lines ADD CONSTRAINT FK FOREIGN KEY (order_id) REFERENCES orders ON DELETE CASCADE");
  source_runs("APP.AUDITS", "CREATE TRIGGER AUDITS AFTER INSERT ON ORDERS FOR EACH ROW BEGIN NULL; END;");
  source_runs("APP.IDLE", "CREATE TRIGGER IDLE AFTER INSERT ON ORDERS FOR EACH ROW DISABLE BEGIN NULL; END;");
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(enabling_statements(),
              ElementsAre(R"(ALTER TABLE "APP"."LINES" ENABLE NOVALIDATE CONSTRAINT "FK")",
                          R"(ALTER TRIGGER "APP"."AUDITS" ENABLE)"));

  source_runs("APP.LINES", "ALTER TABLE lines DISABLE CONSTRAINT fk");
  source_runs("APP.ORDERS", "ALTER TABLE orders DISABLE ALL TRIGGERS");
  source_runs("APP.IDLE", "ALTER TRIGGER idle ENABLE");
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(enabling_statements(), ElementsAre(R"(ALTER TRIGGER "APP"."IDLE" ENABLE)"));
  EXPECT_EQ(target->query("SELECT DISTINCT status FROM SYS.ALL_TRIGGERS"), (Rows{{"DISABLED"}}));
}

TEST_F(OracleTest, ATriggerAndACascadeThatTheTargetHadAlreadyHaveNoSecondEffect) {
  target->query("CREATE TABLE APP.ORDERS (id NUMBER(9) PRIMARY KEY, note VARCHAR2(100))");
  target->query(
      "CREATE TABLE APP.LINES (id NUMBER(9) PRIMARY KEY, CONSTRAINT fk FOREIGN KEY (id) REFERENCES "
      "APP.ORDERS ON DELETE CASCADE)");
  target->query("INSERT INTO SYS.ALL_TRIGGERS VALUES ('APP', 'AUDITS', 'APP', 'ORDERS', 'ENABLED')");
  const auto& table = orders();
  const auto& lines = source.create_table({"APP.LINES", {sim::number("ID", 9).primary_key()}});
  const auto order = insert(table, {1, "parent"});
  const auto line = insert(lines, {1});
  ASSERT_EQ(catch_up(), "");
  remove(order);
  remove(line);
  EXPECT_EQ(catch_up(), "");
  EXPECT_THAT(enabling_statements(), ElementsAre(HasSubstr("\"FK\""), HasSubstr("\"AUDITS\"")));
}

TEST_F(OracleTest, AColumnThatTheFilterLeavesOutDoesNotRefuseOurRows) {
  orders();
  filter.exclude = {"APP.STAFF.SALARY"};
  insert(source.ddl().create_table(
             {"APP.STAFF", {sim::number("ID").primary_key(), sim::number("SALARY").not_null()}}),
         {1, 100});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(target->query("SELECT id, salary FROM {APP.STAFF}"), (Rows{{"1", std::nullopt}}));
}

TEST_F(OracleTest, CheckTestsTheTargetAndWarnsOfGbkTextThatWouldOverflow) {
  const ScratchDirectory folder;
  sim::Database gbk(folder / "source", {.charset = sim::Charset::zhs16gbk});
  gbk.create_table({"APP.NAMES", {sim::varchar2("NARROW", 10), sim::varchar2("ROOMY", 10)}});
  gbk.create_table({"APP.NEW", {sim::varchar2("SHORT", 10), sim::varchar2("LONGEST", 4000)}});
  gbk.switch_log();
  target->query("CREATE TABLE APP.NAMES (narrow VARCHAR2(10), roomy VARCHAR2(15))");
  write_text(folder / "secret", std::string(64, 'a'));
  write_text(
      folder / "server.toml",
      fmt::format(
          "[link]\nlisten = '127.0.0.1:{}'\n[[mirror]]\nname = 'dr'\nsecret_file = 'secret'\ntarget = '{}'\n"
          "tablespaces = {{ USERS = 'DR' }}\nddl = {{ grant = false }}\n",
          free_port(), target_url));
  const std::vector<std::string> check{"check", "--config", "server.toml", "--dictionary",
                                       gbk.dictionary_file()};

  // The GRANTs that it prints are those that make it pass.
  target->query("INSERT INTO SYS.SESSION_PRIVS VALUES ('CREATE ANY TABLE')");
  const ProcessResult bare = run_redomirror(check, folder.path());
  EXPECT_EQ(bare.status, 1);
  EXPECT_THAT(bare.out,
              AllOf(HasSubstr("GRANT CREATE ANY VIEW, DROP ANY VIEW TO \"SA\";  -- or set ddl.view = false"),
                    Not(HasSubstr("GRANT ANY ROLE"))));
  const std::regex privilege("(?:GRANT|,) ([A-Z]+ [A-Z ]+?)(?=,| TO)");
  for (std::sregex_iterator one(bare.out.begin(), bare.out.end(), privilege); one != std::sregex_iterator();
       ++one)
    target->query("INSERT INTO SYS.SESSION_PRIVS VALUES ('" + one->str(1) + "')");
  target->query("CREATE TABLE SYS.DBA_TS_QUOTAS (USERNAME VARCHAR, MAX_BYTES INT)");
  target->query("CREATE TABLE SYS.DBA_SYS_PRIVS (GRANTEE VARCHAR, PRIVILEGE VARCHAR)");
  target->query("ALTER TABLE APP.NAMES ADD (N INT GENERATED ALWAYS AS IDENTITY)");

  const ProcessResult sound = run_redomirror(check, folder.path());
  EXPECT_EQ(sound.status, 0) << sound.out << sound.err;
  EXPECT_THAT(
      sound.out,
      AllOf(HasSubstr("ok      BLOB on dr"), HasSubstr("ok      statement text on dr"),
            HasSubstr("\"APP\" can store no rows"), HasSubstr("APP.NAMES.N is GENERATED ALWAYS"),
            HasSubstr("APP.NAMES.NARROW holds 10 bytes on the target, but its ZHS16GBK text can take 15"),
            HasSubstr("APP.NEW.LONGEST"), HasSubstr("can overflow in AL32UTF8: 2"), Not(HasSubstr("PWD"))));
  EXPECT_THAT(target->column_names("SA.REDOMIRROR_SELF_TEST"), IsEmpty());

  EXPECT_THAT(sound.out,
              AllOf(HasSubstr("GRANT SELECT ON SYS.V_$SESSION TO \"SA\";"), Not(HasSubstr("V_$DATABASE"))));

  target->query(
      "CREATE TABLE SYS.V_$SESSION (SID, \"SERIAL#\", USERNAME, PROGRAM, EVENT, BLOCKING_SESSION) AS VALUES "
      "(7, 1, 'MIRROR', 'redomirror', 'enq: TX - row lock contention', 9), (9, 42, 'REPORT', 'sqlplus', "
      "'idle', NULL)");
  const TargetWait wait = ask_target_wait(target_url, "", "7");
  EXPECT_EQ(wait.event, "enq: TX - row lock contention");
  EXPECT_EQ(wait.blocker, "session 9,42 of user REPORT (sqlplus)");

  once("TIMESTAMP.9.", "replace", "TIMESTAMP(6)");
  const ProcessResult rounding = run_redomirror(check, folder.path());
  EXPECT_EQ(rounding.status, 1);
  EXPECT_THAT(rounding.out, AllOf(HasSubstr("FAILED  TIMESTAMP on dr"), Not(HasSubstr("GRANT"))));

  target->query("UPDATE SYS.NLS_DATABASE_PARAMETERS SET \"VALUE\" = 'WE8MSWIN1252'");
  EXPECT_THAT(run_redomirror(check, folder.path()).out,
              AllOf(HasSubstr("FAILED  text lengths of dr"), HasSubstr("its text is in ZHS16GBK")));
}

}  // namespace
}  // namespace redomirror::test
