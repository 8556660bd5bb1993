// An undo script, run on a copy, gives the model's rows without its transactions.
#include <regex>

#include "sim/model/compare.h"
#include "sql/postgres.h"
#include "tests/harness/story.h"
#include "tests/history/journal_story.h"

namespace redomirror::test {
namespace {

const history::UndoDestination for_sqlite = history::destination_named("sqlite");

// What each transaction did to which of the model's rows.
class EditLog final : public sim::Observer {
 public:
  struct Commit {
    std::string xid;
    std::vector<sim::Edit> edits;
  };

  void began(const std::string&) override {}
  void ended(const std::string& xid) override { last_ended_ = xid; }
  void committed(sim::Scn, const std::vector<sim::Edit>& edits, bool) override {
    if (!edits.empty()) commits.push_back({last_ended_, edits});
  }

  std::vector<Commit> commits;

 private:
  std::string last_ended_;
};

class UndoStory : public JournalStory {
 protected:
  using JournalStory::JournalStory;

  // The target is mirrored up to now, and then undone.
  api::UndoScript run_undo(const std::vector<std::string>& xids) {
    record();
    EXPECT_EQ(catch_up(), "");
    const bool is_sqlite = target_url.starts_with("sqlite:");
    api::UndoScript script = undo(xids, history::destination_named(is_sqlite ? "sqlite" : "postgresql"));
    is_sqlite ? open_copy().execute(script.sql)
              : static_cast<void>(PostgresConnection(target_url).execute(script.sql));
    return script;
  }
  SqliteDatabase open_copy() const { return SqliteDatabase(target_url.substr(target_url.find(':') + 1)); }
  std::string last_xid() const { return source.changes().back().xid; }
};

class RandomUndoTest : public UndoStory,
                       public testing::WithParamInterface<std::tuple<const char*, std::uint64_t>> {
 protected:
  RandomUndoTest() : UndoStory(make_sqlite_database(), {.seed = std::get<1>(GetParam()), .noise = false}) {}

  struct Touched {
    sim::Edit first;
    bool is_changed_again = false;
  };

  // Nothing if another transaction changed a row between two chosen ones.
  std::optional<std::map<sim::RowRef, Touched>> rows_touched_by(const std::vector<std::string>& xids) const {
    std::map<sim::RowRef, Touched> touched;
    for (const EditLog::Commit& commit : log.commits) {
      for (const sim::Edit& edit : commit.edits) {
        if (std::ranges::count(xids, commit.xid) > 0) {
          if (touched.try_emplace(edit.row, Touched{edit}).first->second.is_changed_again)
            return std::nullopt;
        } else if (touched.contains(edit.row)) {
          touched[edit.row].is_changed_again = true;
        }
      }
    }
    return touched;
  }

  // The reasons for which the script names that row.
  std::string reasons_for(const sim::Edit& edit, const api::UndoScript& script) const {
    const sim::Table& table = source.table_of(edit.row);
    const sim::StoredRow& row = edit.before ? *edit.before : *edit.after;
    const sim::Column& key = *table.user_columns().front();
    std::string reasons;
    for (const std::string& name :
         {"ROWID=" + row.rowid().text() + ':',
          fmt::format("{}={}:", key.name, source.text(table, key, row).value_or("")),
          fmt::format("{}={},", key.name, source.text(table, key, row).value_or(""))}) {
      const std::string opening = fmt::format("-- LEFT: {} {}", table.qualified_name(), name);
      for (std::size_t at = script.sql.find(opening); at != std::string::npos;
           at = script.sql.find(opening, at + 1))
        reasons += script.sql.substr(at, script.sql.find('\n', at) - at);
    }
    return reasons;
  }

  void put_back(const sim::Edit& first, sim::State& state) {
    const sim::Table& table = source.table_of(first.row);
    const auto text_of = [&](const sim::StoredRow& row) {
      sim::TextRow text;
      for (const sim::Column* column : table.user_columns()) text.push_back(source.text(table, *column, row));
      return text;
    };
    std::vector<sim::TextRow>& rows = state.at(table.qualified_name()).rows;
    if (const sim::RowPtr now = source.model().find(first.row))
      rows.erase(std::ranges::find(rows, text_of(*now)));
    if (first.before) rows.push_back(text_of(*first.before));
    std::ranges::sort(rows);
  }

  EditLog log;
};

TEST_P(RandomUndoTest, GivesTheModelWithoutThemOrNamesEachRowInTheWay) {
  const auto workload = sim::make_workload(std::get<0>(GetParam()), source);
  source.set_observer(&log);
  workload->run(30);
  workload->commit_open_transactions();
  source.set_observer(nullptr);
  record(100);
  ASSERT_EQ(catch_up(), "");
  SqliteDatabase copy = open_copy();
  sim::Random random(std::get<1>(GetParam()));
  const sim::State present = source.state();
  std::size_t undone = 0;
  for (std::size_t round = 0; round < 6 && !HasFailure(); ++round) {
    // The newest ones, with nothing in their way, and then any.
    std::vector<std::string> xids;
    while (xids.size() < (round == 0 ? 6 : 1 + round % 3))
      xids.push_back(
          (round == 0 ? log.commits.rbegin()[static_cast<int>(xids.size())] : random.pick(log.commits)).xid);
    const auto touched = rows_touched_by(xids);
    if (!touched) continue;
    const api::UndoScript script = undo(xids, for_sqlite);
    SCOPED_TRACE(script.sql.substr(0, 3000));
    EXPECT_THAT(script.missing, IsEmpty());
    sim::State expected = present;
    for (const auto& [row, change] : *touched) {
      const std::string reasons = reasons_for(change.first, script);
      if (change.is_changed_again) {
        EXPECT_NE(reasons, "");
      } else if (reasons.find(" place ") == std::string::npos &&
                 reasons.find(" its key ") == std::string::npos) {
        put_back(change.first, expected);
        ++undone;
      }
    }
    if (round == 0) {
      EXPECT_EQ(script.rows_left, 0U);
    }
    copy.execute(script.sql.substr(0, script.sql.rfind("COMMIT;")));
    EXPECT_THAT(sim::differences(expected, copy), IsEmpty());
    copy.execute("ROLLBACK");
  }
  EXPECT_GT(undone, 0U);
}

INSTANTIATE_TEST_SUITE_P(Workloads, RandomUndoTest,
                         testing::Combine(testing::Values("random", "lobs", "bank"),
                                          testing::Range<std::uint64_t>(1, 1 + seeds_to_try(3))));

// These have a table of over 500 columns without a key, and two clustered rows that share a rowid.
INSTANTIATE_TEST_SUITE_P(RareShapes, RandomUndoTest,
                         testing::Combine(testing::Values("random"), testing::Values<std::uint64_t>(4, 14)));

class UndoOnTargetTest : public UndoStory, public testing::WithParamInterface<bool> {
 protected:
  UndoOnTargetTest() : UndoStory(GetParam() ? make_postgres_database() : make_sqlite_database()) {}
};

TEST_P(UndoOnTargetTest, ValuesThatHoldSqlStayText) {
  const auto& table = source.create_table(
      {"APP.a'; --b",
       {sim::varchar2("K", 100).primary_key(), sim::varchar2("it's", 100), sim::clob("BODY")}});
  std::vector<sim::RowRef> rows;
  for (const char* text : {"'); DROP TABLE x; --", "a\\'); SELECT 1; --", "one\n/\n.quit\n\\q\r\n",
                           "$$ &x :y */ \x1b[2J\x02 订单"})
    rows.push_back(insert(table, {text, text, text}));
  const sim::State before = source.state();
  const std::string mistake = commit(
      [&](auto& transaction) {
        transaction.update(rows[0], {{"it's", "'\n"}});
        transaction.remove_many(rows);
      },
      {.user = "X\nDROP TABLE y;"});
  const api::UndoScript script = run_undo({mistake});
  EXPECT_EQ(differences(before), "");
  for (const std::string& sql : {script.sql, undo({mistake}, {}).sql}) {
    EXPECT_EQ(std::ranges::count_if(sql, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }), 0);
    EXPECT_THAT(sql, Not(testing::AnyOf(HasSubstr("\nDROP TABLE y"), HasSubstr("\n.quit"))));
  }
}

TEST_P(UndoOnTargetTest, EveryTypeComesBackAsItWas) {
  sim::Random random(5);
  std::vector<sim::Column> columns{sim::number("ID")};
  while (columns.size() < 60)
    columns.push_back(sim::random_column("C" + std::to_string(columns.size()), random));
  const auto& table = source.create_table({"APP.TYPES", columns});
  std::vector<sim::RowRef> rows;
  const auto new_row = [&] {
    sim::Values values;
    for (const sim::Column* column : table.user_columns())
      values.push_back(sim::random_value(*column, random));
    return values;
  };
  while (rows.size() < 8) rows.push_back(insert(table, new_row()));
  const sim::State before = source.state();
  const std::string mistake = commit([&](auto& transaction) {
    transaction.remove_many(rows);
    for (int left = 8; left > 0; --left) transaction.insert(table, new_row());
  });
  EXPECT_THAT(run_undo({mistake}).left, IsEmpty());
  EXPECT_EQ(differences(before), "");
}

TEST_P(UndoOnTargetTest, ARowThatIsNotAsExpectedIsNamedAndNothingIsCommitted) {
  const std::vector<sim::RowRef> rows = insert_numbered(orders(sim::Logging::all), 3);
  const std::string mistake = commit([&](auto& transaction) {
    transaction.update(rows[0], {{"NOTE", "wrong"}});
    transaction.remove(rows[1]);
  });
  ASSERT_EQ(catch_up(), "");
  record();
  target->query("UPDATE {APP.ORDERS} SET NOTE = 'mended' WHERE ID = 1");
  const std::string sql =
      undo({mistake}, history::destination_named(GetParam() ? "postgresql" : "sqlite")).sql;
  const std::string without_verdict = sql.substr(0, sql.find("SELECT 'in the way"));
  if (GetParam()) {
    EXPECT_THAT(refusal_of([&] { PostgresConnection(target_url).execute(sql); }),
                HasSubstr("nothing was undone"));
    EXPECT_EQ(PostgresConnection(target_url)
                  .execute(without_verdict + "SELECT string_agg(name, '') FROM in_the_way")
                  .rows()
                  .at(0)
                  .at(0),
              "APP.ORDERS ID=1");
  } else {
    EXPECT_THAT(refusal_of([&] { open_copy().execute(sql); }), HasSubstr("nothing was undone"));
    SqliteDatabase copy = open_copy();
    copy.execute(without_verdict);
    EXPECT_EQ(copy.query("SELECT name FROM in_the_way"), SqliteRows{{"APP.ORDERS ID=1"}});
  }
  EXPECT_EQ(target->value("SELECT count(*) FROM {APP.ORDERS}"), "2");
  EXPECT_EQ(target->value("SELECT NOTE FROM {APP.ORDERS} WHERE ID = 1"), "mended");
}

TEST_P(UndoOnTargetTest, TruncatedDroppedAndLongValuesComeFromARestore) {
  const auto& emptied =
      source.create_table({"APP.EMPTIED", {sim::number("ID").primary_key(), sim::blob("SCAN")}});
  const auto& dropped = source.create_table({"APP.DROPPED", {sim::number("N"), sim::binary_double("X")}});
  const auto& letters = source.create_table({"APP.LETTERS", {sim::number("N"), sim::clob("TEXT")}});
  const auto& parts = source.create_table(sim::TableSpec("APP.PARTS", {sim::number("ID").primary_key()})
                                              .partition_by("ID", {{"LOW", 10}, {"HIGH", sim::maxvalue}}));
  const sim::RowRef changed = insert(emptied, {1, sim::Value::bytes(std::string(9000, 'b'))});
  insert_numbered(dropped, 3);
  insert_numbered(parts, 15);
  const sim::RowRef letter = insert(letters, {1, std::string(9000, 'a')});
  const sim::RowRef other = insert(letters, {1, std::string(9000, 'c')});
  const sim::State before = source.state();
  std::vector<std::string> xids{commit([&](auto& transaction) {
    transaction.update(changed, {{"ID", 2}});
    transaction.append_lob(letter, "TEXT", "P.S.");
    transaction.remove(other);
  })};
  source.ddl().truncate(emptied);
  xids.push_back(last_xid());
  source.ddl().purge(dropped);
  xids.push_back(last_xid());
  source.ddl().truncate_partition(parts, "LOW");
  xids.push_back(last_xid());
  const api::UndoScript script = run_undo(xids);
  EXPECT_THAT(script.left, IsEmpty());
  EXPECT_THAT(script.missing, Contains(HasSubstr("any rows that APP.EMPTIED had before SCN")));
  EXPECT_EQ(differences(before), "");
}

INSTANTIATE_TEST_SUITE_P(Targets, UndoOnTargetTest, testing::Bool(),
                         [](const auto& run) { return run.param ? "Postgres" : "Sqlite"; });

class UndoTest : public UndoStory {
 protected:
  UndoTest() : UndoStory(make_sqlite_database(), {.noise = false, .exports_dictionary = true}) {}
};

TEST_F(UndoTest, RowsThatWereChangedSinceAreListedWithWhoChangedThem) {
  const auto& table = orders();
  const std::vector<sim::RowRef> rows = insert_numbered(table, 4);
  const std::string mistake = commit([&](auto& transaction) {
    for (const std::size_t at : {0U, 1U}) transaction.update(rows[at], {{"NOTE", "wrong"}});
    for (const std::size_t at : {2U, 3U}) transaction.remove(rows[at]);
  });
  const std::string later = commit(
      [&](auto& transaction) {
        transaction.update(rows[0], {{"NOTE", "wrong"}});
        transaction.insert(table, {3, "new"});
      },
      {.user = "MEI"});
  const std::string again = commit([&](auto& transaction) {
    transaction.update(rows[0], {{"NOTE", "worse"}});
  });
  EXPECT_THAT(
      run_undo({mistake, again}).left,
      ElementsAre(HasSubstr("APP.ORDERS ID=1: it was changed again by transaction " + later + " of MEI"),
                  HasSubstr("APP.ORDERS ID=3: another row was given its key by transaction " + later)));
  EXPECT_EQ(target->value("SELECT group_concat(NOTE) FROM (SELECT NOTE FROM {APP.ORDERS} ORDER BY ID)"),
            "worse,2,new,4");
  EXPECT_THAT(refusal_of([&] { undo({"1.2.3"}, {}); }), HasSubstr("the journal does not hold it"));
}

TEST_F(UndoTest, TheScriptFitsTheTableAsLaterDdlHasLeftIt) {
  const auto& table = source.create_table(
      {"APP.T", {sim::number("ID").primary_key(), sim::number("A"), sim::number("B"), sim::number("C")}});
  const std::vector<sim::RowRef> rows = insert_numbered(table, 3);
  const std::string mistake = commit([&](auto& transaction) {
    for (const std::size_t at : {0U, 1U}) transaction.update(rows[at], {{"A", 0}, {"B", 0}});
    transaction.remove(rows[2]);
  });
  source.ddl().drop_column(table, "A");
  source.ddl().rename_column(table, "B", "A");
  source.ddl().rename(table, "U");
  source.ddl().move(table);
  update(rows[1], {{"C", 9}});
  EXPECT_THAT(run_undo({mistake}).left, ElementsAre(HasSubstr("ID=2: it was changed again")));
  EXPECT_EQ(target->value("SELECT group_concat(ID || A || C) FROM (SELECT * FROM {APP.U} ORDER BY ID)"),
            "111,209,333");
  source.ddl().truncate(table);
  record();
  EXPECT_EQ(undo({mistake}, for_sqlite).statements, 0U);
}

TEST_F(UndoTest, ParentsComeBackBeforeTheChildrenThatACascadeDeleted) {
  const auto& parents = orders();
  const auto& children = source.create_table(sim::TableSpec("APP.LINES", {sim::number("ORDER_ID")})
                                                 .foreign_key("LINES_FK", {"ORDER_ID"}, "APP.ORDERS"));
  const std::vector<sim::RowRef> rows{insert(parents, {1, "a"}), insert(children, {1})};
  const std::string mistake = commit([&](auto& transaction) {
    for (const sim::RowRef row : rows) transaction.remove(row);
  });
  record();
  SqliteDatabase copy(scratch / "copy.db");
  copy.execute(R"(PRAGMA foreign_keys = ON; CREATE TABLE "APP.ORDERS" (ID PRIMARY KEY, NOTE);
                  CREATE TABLE "APP.LINES" (ORDER_ID REFERENCES "APP.ORDERS"))");
  copy.execute(undo({mistake}, for_sqlite).sql);
  EXPECT_THAT(copy.query(R"(SELECT * FROM "APP.LINES")"), SizeIs(1));
}

TEST_F(UndoTest, AScriptForOracleHasShortLinesOfAsciiAndUsesRowids) {
  const auto& table = source.create_table(
      sim::TableSpec("APP.T", {sim::varchar2("NAME", 4000), sim::clob("TEXT")}).log(sim::Logging::minimal));
  const sim::RowRef renamed = insert(table, {"张\\\n😀"});
  const sim::RowRef removed = insert(table, {std::string(3000, '\t'), std::string(9000, '\'')});
  const std::string mistake = commit([&](auto& transaction) {
    transaction.update(renamed, {{"NAME", "x"}});
    transaction.remove(removed);
  });
  record();
  const std::string sql = undo({mistake}, {}).sql;
  EXPECT_THAT(sql, HasSubstr(fmt::format("SET \"NAME\" = TO_CHAR(UNISTR('\\5F20\\005C\\000A\\D83D\\DE00'))\n "
                                         " WHERE \"NAME\" = 'x'\n    AND ROWID = '{}'",
                                         source.model().find(renamed)->rowid().text())));
  EXPECT_THAT(sql, HasSubstr("DBMS_LOB.APPEND("));
  std::istringstream lines(sql);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LT(line.size(), 2499U);
    EXPECT_TRUE(std::ranges::all_of(line, [](char byte) { return byte >= ' ' && byte <= '~'; })) << line;
  }
}

TEST_F(UndoTest, ATimeGoesBackWithItsRegion) {
  const auto& table =
      source.create_table({"APP.T", {sim::number("ID").primary_key(), sim::timestamp_tz("SEEN")}});
  const sim::RowRef row = insert(table, {1, "2021-07-18T08:05:15 Asia/Shanghai"});
  const std::string mistake = commit([&](auto& transaction) {
    transaction.update(row, {{"SEEN", "2022-01-01T00:00:00 Asia/Tokyo"}});
  });
  record();
  EXPECT_THAT(
      undo({mistake}, {}).sql,
      AllOf(HasSubstr("08:05:15 +08:00', 'YYYY-MM-DD HH24:MI:SS TZH:TZM') AT TIME ZONE 'Asia/Shanghai')"),
            testing::Not(HasSubstr("Asia/Tokyo'"))));
}

TEST_F(UndoStory, MaskedValuesNeverGoToTheSourceAndRealOnesNeverToATableWithRules) {
  const auto& table = source.create_table(
      {"APP.T", {sim::number("ID").primary_key(), sim::varchar2("PIN", 20), sim::varchar2("CITY", 20)}});
  filter.masks = {{"APP.T.PIN", "null"}};
  const sim::RowRef removed = insert(table, {1, "1111", "Porto"});
  const sim::RowRef new_pin = insert(table, {2, "2222", "Porto"});
  const sim::RowRef moved = insert(table, {3, "3333", "Porto"});
  const std::string mistake = commit([&](auto& transaction) {
    transaction.remove(removed);
    transaction.update(new_pin, {{"PIN", "0000"}});
    transaction.update(moved, {{"CITY", "Braga"}});
  });
  record();
  const api::UndoScript script = undo({mistake}, {});
  EXPECT_EQ(script.statements, 1U);
  EXPECT_THAT(script.left,
              ElementsAre(HasSubstr("ID=1: it needs the old value of PIN, and the agent masks it")));
  EXPECT_THAT(script.missing, ElementsAre(HasSubstr("any update of APP.T.PIN")));
  EXPECT_THAT(script.sql, Not(HasSubstr(R"("PIN")")));

  history::UndoDestination shaped = for_sqlite;
  shaped.options.tables = {{.pattern = "APP.*", .rows = {.exclude_columns = {"CITY"}}}};
  EXPECT_THAT(refusal_of([&] { undo({mistake}, shaped); }),
              HasSubstr("the mirror's rules give it other rows"));
}

class UndoOnOracleTest : public UndoStory {
 protected:
  UndoOnOracleTest() : UndoStory(make_oracle_stand_in()) {}
};

// The stand-in has no PL/SQL, so it is given the statement of each block.
TEST_F(UndoOnOracleTest, TheStatementsRunOnTheStandIn) {
  const auto& table = source.create_table(
      {"APP.T",
       {sim::number("ID").primary_key(), sim::varchar2("NOTE", 20), sim::date("DAY"), sim::raw("TOKEN", 4)}});
  const sim::RowRef changed = insert(table, {1, "it's", "2026-03-07T01:44:37", sim::Value::bytes("ab")});
  const sim::RowRef removed = insert(table, {2, sim::null, "1999-12-31T00:00:00", sim::Value::bytes("cd")});
  const sim::State before = source.state();
  const std::string mistake = commit([&](auto& transaction) {
    transaction.update(changed, {{"NOTE", sim::null}, {"ID", -5}});
    transaction.remove(removed);
    transaction.insert(table, {3, "new"});
  });
  record();
  ASSERT_EQ(catch_up(), "");
  const std::string sql = undo({mistake}, {}).sql;
  const std::regex block(R"(BEGIN\n  ([^;]*);\n  IF SQL%ROWCOUNT)");
  for (std::sregex_iterator found(sql.begin(), sql.end(), block); found != std::sregex_iterator(); ++found)
    target->query(found->str(1));
  EXPECT_EQ(differences(before), "");
}

}  // namespace
}  // namespace redomirror::test
