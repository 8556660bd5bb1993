// What PostgreSQL's settings, limits and failures, and a pooler in front of it, must not do to a mirror.
#include <fmt/format.h>

#include <csignal>
#include <functional>
#include <future>
#include <random>

#include "sql/postgres.h"
#include "targets/postgresql/postgres_limits.h"
#include "targets/target_factory.h"
#include "tests/support/forwarding_target.h"
#include "tests/support/postgres_server.h"
#include "tests/targets/conformance.h"

namespace redomirror::test {
namespace {

// Text that does not compress.
std::string noise(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string text;
  while (text.size() < size) text += static_cast<char>('!' + random() % 94);
  return text;
}

std::vector<sim::Column> id_and_texts(int count) {
  std::vector<sim::Column> columns{sim::number("ID", 9).primary_key()};
  for (int number = 1; number <= count; ++number)
    columns.push_back(sim::varchar2(fmt::format("C{}", number), 100));
  return columns;
}

class PostgresServerStory : public TargetStory {
 protected:
  PostgresServerStory() : TargetStory(make_postgres_database()) { target->query("CREATE SCHEMA app"); }

  void set_for_database(const std::vector<std::string>& settings) {
    for (const std::string& setting : settings)
      target->query(
          fmt::format("ALTER DATABASE {} SET {}", target->value("SELECT current_database()"), setting));
  }

  // By prepared statements, the parking table and the table of LOB pieces, and in two target transactions.
  void work_in_every_way() {
    const auto& table = orders();
    const auto& files =
        source.create_table({"APP.FILES", {sim::number("ID").primary_key(), sim::blob("BODY")}});
    const auto rows = insert_numbered(table, 150);
    options.group.cap_rows(1);
    for (int round = 1; round <= 2; ++round) {
      sim::Transaction shift = source.begin();
      for (std::size_t index = 0; index < rows.size(); ++index)
        shift.update(rows[index], {{"ID", index + 1 + round}});
      shift.insert(files, {round, sim::Value::bytes(noise(300'000, round))});
      shift.commit();
    }
  }

  std::string indexes_of(const std::string& table) {
    return target->value(
        "SELECT string_agg(indexdef, '; ' ORDER BY indexname) FROM pg_indexes WHERE tablename = '" + table +
        "'");
  }
};

TEST_F(PostgresServerStory, OddSettingsChangeNoResult) {
  target->query(
      "CREATE FUNCTION app.format_type(oid, integer) RETURNS text LANGUAGE sql AS $$SELECT 'date'$$");
  set_for_database({"timezone = 'Pacific/Chatham'", "datestyle = 'SQL, DMY'", "intervalstyle = sql_standard",
                    "search_path = app, pg_catalog", "extra_float_digits = -15", "bytea_output = escape",
                    "client_encoding = LATIN1", "standard_conforming_strings = off",
                    "quote_all_identifiers = on", "default_transaction_isolation = serializable",
                    "default_transaction_read_only = on", "exit_on_error = on", "synchronous_commit = off"});
  const auto& table = source.create_table({"APP.ODD",
                                           {sim::varchar2("NOTE", 4000).primary_key(), sim::date("DAY"),
                                            sim::timestamp("AT", 3), sim::interval_ds("SPAN")}});
  work_in_every_way();
  insert(table, {"a\\b中", "2026-03-07T01:44:37", "2026-03-07T01:44:37.5", "-P4DT5H12M10.5S"});
  source.ddl().modify_column(table, sim::timestamp_ltz("DAY"));
  source.ddl().modify_column(table, sim::timestamp("AT", 9));
  sim::Column finer = sim::interval_ds("SPAN");
  finer.scale = 9;
  source.ddl().modify_column(table, finer);
  update(insert(table, {noise(4000, 1)}), {{"SPAN", "PT0.000000001S"}});
  EXPECT_EQ(catch_up(), "");
}

TEST_F(PostgresServerStory, NoTimeoutOfTheDatabaseEndsOurWorkAndCommitsAreDurable) {
  set_for_database({"statement_timeout = 400", "lock_timeout = 1",
                    "idle_in_transaction_session_timeout = 400", "idle_session_timeout = 400",
                    "synchronous_commit = off"});
  if (target->value("SELECT current_setting('transaction_timeout', true)") != "NULL")
    set_for_database({"transaction_timeout = 400"});
  const auto connection = make_target(target_url);
  connection->connect();
  connection->begin();
  connection->row_store()->execute(
      "SELECT pg_sleep(0.5); CREATE TABLE app.seen AS SELECT name, setting FROM pg_settings WHERE source <> "
      "'default'");
  connection->commit({});
  EXPECT_EQ(target->query("SELECT DISTINCT setting FROM app.seen WHERE name LIKE '%timeout'"), (Rows{{"0"}}));
  EXPECT_EQ(target->value("SELECT setting FROM app.seen WHERE name = 'synchronous_commit'"), "local");
}

TEST_F(PostgresServerStory, APolicyThatHidesRowsIsAnError) {
  const auto& table = orders();
  const auto row = insert(table, {1, "hidden"});
  ASSERT_EQ(catch_up(), "");
  const std::string database = target->value("SELECT current_database()");
  target->query(
      "CREATE USER policed; GRANT ALL ON SCHEMA app, redomirror TO policed; GRANT ALL ON ALL TABLES IN "
      "SCHEMA app, "
      "redomirror TO policed; ALTER TABLE app.orders ENABLE ROW LEVEL SECURITY");
  target_url = PostgresServer::shared().url(database, "policed");
  options.on_conflict = ConflictPolicy::skip;
  remove(row);
  EXPECT_THAT(replay(), HasSubstr("row-level security"));
}

TEST_F(PostgresServerStory, NothingOfOursReachesAnotherClientOfAPooler) {
  const PgBouncer pooler(target_url, "transaction");
  PostgresConnection stranger(pooler.url());
  const auto what_it_meets = [&] {
    return stranger
        .execute(
            "SELECT name || '=' || setting FROM pg_settings UNION ALL SELECT name FROM "
            "pg_prepared_statements "
            "UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't' UNION ALL SELECT "
            "pg_backend_pid()::text ORDER BY 1")
        .rows();
  };
  const auto before = what_it_meets();
  target_url = pooler.url();
  work_in_every_way();
  ASSERT_EQ(catch_up(), "");
  ask_target_wait(target_url, "", "1");
  EXPECT_EQ(what_it_meets(), before);
}

TEST_F(PostgresServerStory, OurSettingsHoldBehindAPoolerInEitherMode) {
  const auto& table = orders();
  target->query(
      "CREATE TABLE app.parents (id integer PRIMARY KEY); "
      "CREATE TABLE app.orders (id integer PRIMARY KEY REFERENCES app.parents, note text)");
  set_for_database({"default_transaction_read_only = on"});
  int id = 0;
  for (const char* mode : {"session", "transaction"}) {
    const PgBouncer pooler(target->url(), mode);
    target_url = pooler.url();
    insert(table, {++id, "an orphan"});
    EXPECT_EQ(catch_up(), "") << mode;
  }
}

TEST_F(PostgresServerStory, ARowThatIsTooBigIsAFaultOfItsTableAlone) {
  const auto& wide = source.create_table({"APP.WIDE", id_and_texts(400)});
  const auto row_of = [](int id, std::size_t size) {
    sim::Values values(401, noise(size, 1));
    values[0] = id;
    return values;
  };
  const auto& table = orders();
  insert(wide, row_of(1, 100));  // Long values move out of the row.
  ASSERT_EQ(catch_up(), "");
  insert(wide, row_of(2, 22));
  insert(table, {1, "later"});
  EXPECT_THAT(replay(), AllOf(HasSubstr("table APP.WIDE, key ID=2"), HasSubstr("row is too big"),
                              HasSubstr("exclude columns")));

  options.on_table_fault = TableFaultPolicy::go_on;
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.WIDE").reason, HasSubstr("row is too big"));
  EXPECT_EQ(target->value("SELECT note FROM app.orders"), "later");
}

TEST_F(PostgresServerStory, SoIsAnUpdateThatMakesARowTooBig) {
  const auto& wide = source.create_table({"APP.WIDE", id_and_texts(400)});
  const auto& table = orders();
  const auto row = insert(wide, {1});
  ASSERT_EQ(catch_up(), "");
  sim::Assignments texts;
  for (int number = 1; number <= 400; ++number) texts.emplace_back(fmt::format("C{}", number), noise(22, 1));
  update(row, texts);
  insert(table, {1, "later"});
  options.on_table_fault = TableFaultPolicy::go_on;
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.WIDE").reason, HasSubstr("row is too big"));
  EXPECT_EQ(target->value("SELECT note FROM app.orders"), "later");
}

TEST_F(PostgresServerStory, CheckForeseesTablesThatAreTooWide) {
  source.create_table({"APP.NARROW", id_and_texts(300)});
  source.create_table({"APP.WIDE", id_and_texts(400)});
  source.switch_log();
  const ScratchDirectory folder;
  write_text(folder / "secret", std::string(64, 'a'));
  write_text(folder / "server.toml",
             fmt::format("state_dir = 'state'\n[link]\nlisten = '127.0.0.1:{}'\n[[mirror]]\nname = "
                         "'main'\nagent = 'source'\n"
                         "secret_file = 'secret'\ntarget = '{}'\n",
                         free_port(), target_url));
  const ProcessResult check = run_redomirror(
      {"check", "--config", "server.toml", "--dictionary", source.dictionary_file().string()}, folder.path());
  EXPECT_THAT(check.out + check.err, AllOf(HasSubstr("table APP.WIDE: a row"), Not(HasSubstr("APP.NARROW"))));
}

TEST_F(PostgresServerStory, AKeyBecomesAnIndexOfDigestsOnlyWhenAValueIsTooLongForIt) {
  const auto& table = source.create_table({"APP.PAGES",
                                           {sim::number("SITE", 9).primary_key(),
                                            sim::varchar2("URL", 4000).primary_key(), sim::number("HITS")}});
  const auto short_one = insert(table, {1, "short", 0});
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(indexes_of("pages"), HasSubstr("pages_pkey"));

  const auto long_one = insert(table, {1, noise(4000, 1), 0});
  const auto twin = insert(table, {-1, noise(4000, 1), 0});
  ASSERT_EQ(catch_up(), "");
  update(long_one, {{"HITS", 1}});
  update(short_one, {{"HITS", 2}});
  remove(twin);
  ASSERT_EQ(catch_up(), "");
  EXPECT_THAT(total_cost().plan, testing::ContainsRegex("Index Cond: .*sha256"));
  EXPECT_THAT(indexes_of("pages"), AllOf(HasSubstr("UNIQUE"), Not(HasSubstr(";"))));
  EXPECT_ANY_THROW(target->query("INSERT INTO app.pages VALUES (1, 'short')"));
}

TEST_F(PostgresServerStory, AKeyIsAddedToLongValuesAndDroppedAgain) {
  const auto& table =
      source.create_table({"APP.PAGES", {sim::number("ID").primary_key(), sim::varchar2("URL", 4000)}});
  insert(table, {1, noise(4000, 1)});
  source.ddl().add_index(table, sim::IndexKind::unique_key, {"URL"});
  ASSERT_EQ(catch_up(), "");
  EXPECT_ANY_THROW(target->query("INSERT INTO app.pages SELECT 2, url FROM app.pages"));
  source.ddl().drop_index(table, table.indexes.back());
  insert(table, {2, noise(4000, 1)});
  EXPECT_EQ(catch_up(), "");
}

TEST_F(PostgresServerStory, ANamedKeyMayHaveMoreColumnsAndBytesThanAnIndex) {
  const auto& table =
      source.create_table(sim::TableSpec("APP.WIDE", id_and_texts(40)).log(sim::Logging::all));
  options.tables = {{.pattern = "APP.WIDE"}};
  for (int number = 1; number <= 40; ++number)
    options.tables[0].key_columns.push_back(fmt::format("C{}", number));
  sim::Values values(41, noise(100, 1));
  values[0] = 1;
  const auto row = insert(table, values);
  for (int id = 2; id <= 3; ++id) {
    ASSERT_EQ(catch_up(), "");
    update(row, {{"ID", id}});
  }
  EXPECT_EQ(catch_up(), "");
  EXPECT_THAT(total_cost().plan, HasSubstr("_digests"));
}

class DroppedColumns : public PostgresServerStory {
 protected:
  DroppedColumns() {
    insert(table, {1, "kept"});
    EXPECT_EQ(catch_up(), "");
    std::vector<std::string> additions;
    std::vector<std::string> removals;
    for (std::size_t number = 3; number <= most_postgres_columns; ++number) {
      additions.push_back(fmt::format("ADD c{} integer", number));
      removals.push_back(fmt::format("DROP c{}", number));
    }
    target->query("ALTER TABLE app.orders " + join_sql(additions) + "; ALTER TABLE app.orders " +
                  join_sql(removals));
    source.ddl().add_column(table, sim::number("MORE").with_default(5));
  }

  const sim::Table& table = orders();
};

TEST_F(DroppedColumns, AreShedByCopyingTheTableWithItsIndexesAndGrants) {
  target->query("GRANT SELECT ON app.orders TO PUBLIC; CREATE INDEX by_note ON app.orders (note)");
  const std::string indexes = indexes_of("orders");
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(indexes_of("orders"), indexes);
  EXPECT_EQ(target->value("SELECT has_table_privilege('public', 'app.orders', 'SELECT')"), "t");
}

TEST_F(DroppedColumns, AreShedUnderAView) {
  target->query("CREATE VIEW app.notes AS SELECT note FROM app.orders");
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->value("SELECT * FROM app.notes"), "kept");
}

TEST_F(DroppedColumns, AreAFaultOfTheTableIfASettingWouldBeLost) {
  target->query("ALTER TABLE app.orders SET (fillfactor = 70)");
  options.on_table_fault = TableFaultPolicy::go_on;
  sim::Ddl ddl = source.ddl();
  ddl.modify_column(table, sim::number("MORE", 5));
  ddl.truncate(table);
  insert(table, {2, "passed over"});
  insert(ddl.create_table({"APP.LOG", {sim::number("N")}}), {7});
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.ORDERS").reason, HasSubstr("PostgreSQL allows 1600"));
  EXPECT_EQ(target->value("SELECT n FROM app.log"), "7");
}

TEST_F(PostgresServerStory, ATableOfTooManyColumnsIsAFaultOfItsOwn) {
  source.create_table({"APP.WIDE", id_and_texts(1600)});
  insert(orders(), {1, "mirrored"});
  EXPECT_THAT(replay(), AllOf(HasSubstr("1601 columns"), HasSubstr("exclude columns")));
  options.on_table_fault = TableFaultPolicy::go_on;
  ASSERT_EQ(replay(), "");
  EXPECT_THAT(entry("APP.WIDE").reason, HasSubstr("1601 columns"));
  EXPECT_EQ(target->value("SELECT note FROM app.orders"), "mirrored");
}

TEST_F(PostgresServerStory, TablesWithMoreColumnsThanStayInMemoryTakeChangeAfterChange) {
  options.group.cap_rows(1);
  std::vector<sim::Column> columns{sim::number("ID", 9).primary_key()};
  while (columns.size() < 900) columns.push_back(sim::number(fmt::format("N{}", columns.size()), 9));
  std::vector<sim::RowRef> rows;
  rows.reserve(24);
  for (int number = 0; number < 24; ++number)
    rows.push_back(insert(source.create_table({fmt::format("APP.WIDE_{}", number), columns}), {number, 1}));
  for (const sim::RowRef& row : rows) update(row, {{"N899", 2}});
  remove(rows.back());
  EXPECT_EQ(catch_up(), "");
}

class ChangedUnderTheMirror : public PostgresServerStory {
 protected:
  class Meddled final : public ForwardingTarget {
   public:
    using ForwardingTarget::ForwardingTarget;
    void commit(const AppliedPosition& applied) override {
      ForwardingTarget::commit(applied);
      after_commit();
    }
    std::function<void()> after_commit;
  };

  // Runs `ddl` when the first price has been applied, and the second has not.
  std::string replay_around(std::string ddl) {
    const auto& table =
        source.create_table({"APP.PRICES", {sim::number("ID", 9).primary_key(), sim::date("DAY")}});
    update(insert(table, {1, "2026-03-07T00:00:00"}), {{"DAY", "2026-03-08T01:44:37"}});
    options.group.cap_rows(1);
    Meddled meddled(make_target(target_url));
    meddled.after_commit = [&] {
      if (!ddl.empty() && target->value("SELECT to_regclass('app.prices')") != "NULL" &&
          target->value("SELECT count(*) FROM app.prices") == "1")
        target->query(std::exchange(ddl, ""));
    };
    return replay(meddled);
  }

  std::string day() { return target->value("SELECT day::date FROM app.prices"); }
};

TEST_F(ChangedUnderTheMirror, ATypeThatWouldChangeValuesGetsNoRow) {
  EXPECT_THAT(replay_around("ALTER TABLE app.prices ALTER day TYPE date"), HasSubstr("column DAY"));
  EXPECT_EQ(day(), "2026-03-07");
}

TEST_F(ChangedUnderTheMirror, NorDoesATriggerThatFiresAlways) {
  EXPECT_THAT(
      replay_around(
          "CREATE FUNCTION app.spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.day = now(); RETURN "
          "new; END'; "
          "CREATE TRIGGER spoiler BEFORE UPDATE ON app.prices FOR EACH ROW EXECUTE FUNCTION app.spoil(); "
          "ALTER TABLE app.prices ENABLE ALWAYS TRIGGER spoiler"),
      HasSubstr("the trigger spoiler"));
  EXPECT_EQ(day(), "2026-03-07");
}

TEST_F(ChangedUnderTheMirror, ADroppedKeyIsReplacedByAnIndex) {
  ASSERT_EQ(replay_around("ALTER TABLE app.prices DROP CONSTRAINT prices_pkey"), "");
  EXPECT_THAT(indexes_of("prices"), HasSubstr("_key ON app.prices"));
  EXPECT_EQ(day(), "2026-03-08");
}

TEST_F(PostgresServerStory, ABacklogOfMoreTablesThanThereAreLocksIsCommittedInParts) {
  const PostgresServer small({"max_locks_per_transaction=10", "max_connections=5",
                              "superuser_reserved_connections=0", "max_worker_processes=0",
                              "max_wal_senders=0", "autovacuum=off"});
  target_url = small.url("postgres");
  orders();  // So that the dictionary has the schema.
  std::vector<const sim::Table*> tables;
  while (tables.size() < 800)
    tables.push_back(&source.ddl().create_table(
        {fmt::format("APP.T{}", tables.size()), {sim::number("ID", 9).primary_key(), sim::number("N", 9)}}));
  options.group = {.first_rows = 100'000, .age = std::chrono::hours(1)};
  for (const sim::Table* table : tables) insert(*table, {1, 1});
  ASSERT_EQ(replay(), "");
  EXPECT_EQ(statistics.rows.inserts, tables.size());

  sim::Transaction all = source.begin();
  for (const sim::Table* table : tables) all.insert(*table, {2, 2});
  all.commit();
  EXPECT_THAT(replay(), HasSubstr("raise the server's max_locks_per_transaction"));
}

// Holds a process of the server still for as long as it lives.
struct Frozen {
  explicit Frozen(std::function<void(int)> signal) : signal_(std::move(signal)) { signal_(SIGSTOP); }
  ~Frozen() { signal_(SIGCONT); }
  std::function<void(int)> signal_;
};

std::string outcome_of_interrupting(Target& target, const std::function<void()>& call) {
  auto outcome = std::async(std::launch::async, call);
  EXPECT_EQ(outcome.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  do {
    target.interrupt();
  } while (outcome.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
  try {
    outcome.get();
  } catch (const TargetError& error) {
    return error.problem();
  }
  return "no error";
}

TEST_F(PostgresServerStory, AnInterruptEndsAnyCallToAFrozenServer) {
  const auto connection = make_target(target_url + "?connect_timeout=0");
  connection->connect();
  const int backend = std::stoi(connection->live_session().name);
  {
    const Frozen listener([](int signal) { PostgresServer::shared().signal(signal); });
    const Frozen ours([&](int signal) { ::kill(backend, signal); });
    EXPECT_EQ(outcome_of_interrupting(*connection, [&] { connection->begin(); }), "interrupted");
    connection->rollback();
    EXPECT_EQ(outcome_of_interrupting(*connection, [&] { connection->connect(); }), "interrupted");
  }
  EXPECT_NO_THROW(connection->connect());
}

TEST_F(PostgresServerStory, AServerThatDoesNotAnswerALoginIsGivenUpAsTheUrlSays) {
  const Frozen listener([](int signal) { PostgresServer::shared().signal(signal); });
  EXPECT_THAT([&] { make_target(target_url + "?connect_timeout=2")->connect(); },
              testing::ThrowsMessage<TargetError>(HasSubstr("timeout expired")));
}

TEST_F(PostgresServerStory, TheServerLetsGoOfAnInterruptedSessionThatWaitsForALock) {
  const auto connection = make_target(target_url);
  connection->connect();
  const std::string session = connection->live_session().name;
  target->query("SELECT pg_advisory_lock(1)");
  connection->begin();
  outcome_of_interrupting(*connection,
                          [&] { connection->row_store()->execute("SELECT pg_advisory_lock(1)"); });
  EXPECT_TRUE(eventually(
      [&] { return target->query("SELECT FROM pg_stat_activity WHERE pid = " + session).empty(); }));
}

TEST_F(PostgresServerStory, AnIdentityThatIsGeneratedAlwaysTakesSetsKeyShiftsAndWholeRows) {
  const auto& table = source.create_table(
      sim::TableSpec("APP.TICKETS", {sim::number("ID", 9).primary_key(), sim::number("SERIAL", 9)})
          .log(sim::Logging::all));
  target->query(
      "CREATE TABLE app.tickets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, serial bigint GENERATED "
      "ALWAYS AS "
      "IDENTITY, own bigint GENERATED ALWAYS AS IDENTITY, twice bigint GENERATED ALWAYS AS (2 * id) STORED)");
  const auto rows = insert_numbered(table, 5);
  ASSERT_EQ(catch_up(), "");
  sim::Transaction shift = source.begin();
  for (std::size_t index = 0; index < rows.size(); ++index) shift.update(rows[index], {{"ID", index + 2}});
  shift.commit();
  ASSERT_EQ(catch_up(), "");
  update(rows[0], {{"SERIAL", 70}});
  update(rows[1], {{"SERIAL", 80}});
  ASSERT_EQ(catch_up(), "");
  EXPECT_EQ(target->query("SELECT own, twice FROM app.tickets WHERE serial = 70"), (Rows{{"1", "4"}}));
}

}  // namespace
}  // namespace redomirror::test
