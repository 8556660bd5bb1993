// Random work on a real broker, with reloads, kills and deleted topics.
#include <fmt/format.h>

#include <set>
#include <thread>

#include "sim/ddl/random_ddl.h"
#include "tests/kafka/broker.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {
namespace {

// Statements of every kind, on tables of every shape and type.
class ChangingTables {
 public:
  explicit ChangingTables(sim::Database& source) : source_(source), random_(source.options().seed) {
    tables_.push_back(&source.create_table({"APP.GOODS",
                                            {sim::number("ID", 18).primary_key(), sim::number("PRICE", 12, 2),
                                             sim::clob("BODY"), sim::blob("PHOTO").basicfile()}}));
    for (int count = 0; count < 3; ++count) tables_.push_back(&source.create_table(new_table()));
  }

  std::string any_name() { return random_.pick(tables_)->qualified_name(); }

  void run(int transactions, int ddl_percent) {
    while (transactions-- > 0) {
      const sim::Table*& table = random_.pick(tables_);
      if (random_.percent(ddl_percent)) change_schema(table);
      auto transaction = source_.begin();
      if (random_.percent(15)) shift_keys(transaction, *table);
      for (int count = random_.between(1, 6); count > 0; --count)
        change_row(transaction, *random_.pick(tables_));
      random_.percent(5) ? transaction.rollback() : static_cast<void>(transaction.commit());
    }
  }

 private:
  // A reload cannot read JSON or vectors.
  sim::TableSpec new_table() {
    sim::TableSpec spec = sim::random_table(fmt::format("APP.TABLE{}", ++last_id_), random_, true);
    for (sim::Column& column : spec.columns) {
      if (column.type == sim::Type::json || column.type == sim::Type::vector) column = sim::clob(column.name);
    }
    return spec.log(sim::Logging::all);
  }

  void change_schema(const sim::Table*& table) {
    if (random_.percent(15) && table->cluster_obj == 0) return source_.ddl().truncate(*table);
    if (random_.percent(92))
      return random_ddl(source_, *table, random_, {.changes_keys = true, .changes_types = true});
    source_.ddl().purge(*table);
    table = &source_.ddl().create_table(new_table());
  }

  // The limits of dates have no count from 1970.
  sim::Value new_value(const sim::Column& column) {
    if (column.name == "ID") return ++last_id_;
    const bool is_time = column.type == sim::Type::date || column.type == sim::Type::timestamp;
    return is_time ? sim::Value::bytes(random_cell(column, random_)) : random_value(column, random_);
  }

  std::vector<sim::RowRef> rows_of(const sim::Transaction& transaction, const sim::Table& table) {
    std::vector<sim::RowRef> rows;
    for (const auto& [key, row] : source_.model().rows(table.obj)) {
      if (transaction.can_change({table.obj, key})) rows.push_back({table.obj, key});
    }
    return rows;
  }

  // Each row takes the ID of the next, and the last a new one. An index-organized table cannot hold a key
  // twice even for a moment.
  void shift_keys(sim::Transaction& transaction, const sim::Table& table) {
    std::vector<std::pair<sim::RowRef, sim::Value>> moves;
    for (const sim::RowRef row : rows_of(transaction, table)) {
      if (moves.size() == 6) break;
      if (!moves.empty()) moves.back().second = *transaction.read(row, "ID");
      moves.emplace_back(row, ++last_id_);
    }
    if (table.is_index_organized) std::ranges::reverse(moves);
    for (const auto& [row, id] : moves) transaction.update(row, {{"ID", id}});
  }

  void change_row(sim::Transaction& transaction, const sim::Table& table) {
    const std::vector<sim::RowRef> rows = rows_of(transaction, table);
    const std::vector<const sim::Column*> columns = table.user_columns();
    if (rows.empty() || random_.percent(45)) {
      sim::Values values;
      for (const sim::Column* column : columns) values.push_back(new_value(*column));
      transaction.insert(table, values);
      return;
    }
    const sim::RowRef row = random_.pick(rows);
    if (random_.percent(20)) return transaction.remove(row);
    const sim::Column& column = *random_.pick(columns);
    const bool takes_writes = (column.type == sim::Type::clob || column.type == sim::Type::blob) &&
                              !column.lob.compressed && transaction.read(row, column.name);
    if (takes_writes && random_.percent(60)) return transaction.append_lob(row, column.name, "abcdef");
    transaction.update(row, {{column.name, new_value(column)}});
  }

  sim::Database& source_;
  sim::Random random_;
  std::vector<const sim::Table*> tables_;
  int last_id_ = 0;
};

class KafkaWorkloadTest : public KafkaBrokerTest, public testing::WithParamInterface<int> {};

TEST_P(KafkaWorkloadTest, RandomWorkLeavesEveryConsumerWithTheSourcesRows) {
  Deployment site(live_source(GetParam()));
  ChangingTables work(site.source);
  work.run(10, 0);
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url(GetParam() % 2 == 0 ? "schemas=true&transaction_metadata=true" : ""),
                  .dictionary = "dictionary.txt"});
  site.start();
  for (int round = 0; round < 3; ++round) {
    work.run(40, 20);
    ASSERT_TRUE(is_in_step(site));
    const ProcessResult reload = site.server.run({"reload", "--table", work.any_name()});
    ASSERT_EQ(reload.status, 0) << reload.err;
  }
  work.run(20, 0);
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
  if (GetParam() <= 2) {
    EXPECT_THAT(flink_differences(cluster, site.source), IsEmpty());
  }
}

int workload_seeds() {
  const std::string count = from_environment("REDOMIRROR_KAFKA_SEEDS");
  return count.empty() ? 4 : std::stoi(count);
}

INSTANTIATE_TEST_SUITE_P(Seeds, KafkaWorkloadTest, testing::Range(1, workload_seeds() + 1));

TEST_F(KafkaBrokerTest, KillsOfTheServerAndTheBrokerLoseAndDoubleNothing) {
  Deployment site(live_source(7));
  ChangingTables work(site.source);
  site.configure({.target = cluster.url("transaction_metadata=true"), .dictionary = "dictionary.txt"});
  site.start();
  std::set<Scn> commits;
  site.source.on_change([&](const sim::Change& change) { commits.insert(change.commit_scn); });
  const std::string broker = from_environment("REDOMIRROR_KAFKA_FOLDER");
  for (int round = 0; round < 10; ++round) {
    // The kill is to meet a mirror at work, in a transaction or between two.
    const Scn applied = site.mirror().applied.scn;
    ASSERT_TRUE(site.await([&] {
      work.run(2, 0);
      return site.mirror().applied.scn > applied;
    }));
    work.run(15, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(15 * round));
    if (round == 5 && !broker.empty()) {
      const ProcessResult crash = run_process({source_directory() / "scripts/kafka-broker", "crash", broker});
      ASSERT_EQ(crash.status, 0) << crash.err;
    } else {
      site.server.kill();
      site.server.start();
    }
  }
  ASSERT_TRUE(is_in_step(site));
  EXPECT_THAT(consumer_differences(cluster, site.source), IsEmpty());
  EXPECT_EQ(consume("transaction").size(), 2 * commits.size());
}

TEST_F(KafkaBrokerTest, ATopicThatIsDeletedUnderLoadIsFilledAgain) {
  Deployment site(live_source());
  ChangingTables work(site.source);
  work.run(10, 0);
  const sim::Flashback flashback(site.source, site.folder / "source.db");
  site.configure({.source = "schemas = ['APP']\nurl = '" + flashback.url(driver_folder()) + "'",
                  .server = "baseline = true",
                  .target = cluster.url(),
                  .dictionary = "dictionary.txt"});
  site.start();
  for (int round = 0; round < 3; ++round) {
    work.run(20, 0);
    ASSERT_TRUE(is_in_step(site));
    cluster.delete_topic(cluster.topic("APP.GOODS"));
    work.run(30, 0);
  }
  ASSERT_TRUE(is_in_step(site));
  EXPECT_TRUE(eventually([&] { return consumer_differences(cluster, site.source).empty(); }));
}

}  // namespace
}  // namespace redomirror::test
