// The Applier fed by hand, for what redo from the simulator cannot easily bring about.
#include "apply/applier.h"

#include <gmock/gmock.h>

#include <future>

#include "base/confidential.h"
#include "model/lob.h"
#include "sim/schema/number.h"
#include "targets/target_factory.h"
#include "tests/harness/target_database.h"
#include "tests/support/columns.h"
#include "tests/support/fake_clock.h"

namespace redomirror::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class UnreadableLob final : public LobContent {
 public:
  std::uint64_t size() const override { return 3'000'000'000; }
  void read(const std::function<void(Bytes)>& /*take_piece*/) const override {
    FAIL() << "its size should have been enough";
  }
};

// Holds up the thread that writes it.
class GatedLob final : public LobContent {
 public:
  explicit GatedLob(std::shared_future<void> gate) : gate_(std::move(gate)) {}
  std::uint64_t size() const override { return 2'000; }
  void read(const std::function<void(Bytes)>& take_piece) const override {
    EXPECT_EQ(gate_.wait_for(std::chrono::minutes(1)), std::future_status::ready);
    take_piece(as_bytes(std::string(size(), 'x')));
  }

 private:
  std::shared_future<void> gate_;
};

std::shared_ptr<LobValue> lob_behind(std::promise<void>& gate) {
  auto lob = std::make_shared<LobValue>();
  lob->content = std::make_shared<GatedLob>(gate.get_future());
  return lob;
}

class ApplierTest : public testing::Test {
 protected:
  ApplierTest() {
    const auto notes =
        notes_table({column_of("ID", ColumnType::number), column_of("DATA", ColumnType::blob)});
    notes->keys = {{"PK", true, {0}}};
    notes->logging = SupplementalLogging::key;
    table = notes;
    options.clock = &clock;
  }

  Applier& start() {
    applier.reset();
    target = make_target(database->url());
    applier = std::make_unique<Applier>(*target, options);
    applier->start({}, {&table, 1}, {});
    return *applier;
  }

  void begin() { ASSERT_TRUE(applier->begin({.xid = {1, 1, 1}, .position = {++scn, 1}})); }

  void insert(const std::shared_ptr<const LobValue>& data = nullptr) {
    const std::string id = sim::encode_integer(++last_id);
    const std::array values{ColumnValue{id.data(), static_cast<std::uint32_t>(id.size()), 0},
                            ColumnValue{data.get(), 0, 1, data != nullptr}};
    RowChange row;
    row.table = table.get();
    row.after = values;
    applier->change_rows({&row, 1});
  }

  void transactions(int count, int rows_each = 1) {
    for (int made = 0; made < count; ++made) {
      begin();
      for (int row = 0; row < rows_each; ++row) insert();
      applier->commit();
    }
  }

  int visible_rows() const { return std::stoi(database->value("SELECT count(*) FROM {APP.NOTES}")); }

  FakeClock clock;
  ApplyOptions options;
  TablePtr table;
  std::unique_ptr<TargetDatabase> database = make_sqlite_database();
  std::unique_ptr<Target> target;
  std::unique_ptr<Applier> applier;
  Scn scn = 100;
  int last_id = 0;
};

TEST_F(ApplierTest, AQuietMirrorCommitsAtTheFlush) {
  start();
  transactions(1);
  EXPECT_EQ(visible_rows(), 0);
  applier->flush();
  EXPECT_EQ(visible_rows(), 1);
  EXPECT_EQ(applier->position(), (CommitPosition{scn, 1}));
}

TEST_F(ApplierTest, GroupsDoubleUnderABacklogAndShrinkOnceItIsGone) {
  options.group = {.first_rows = 2, .most_rows = 8};
  start();
  std::set<int> sizes_seen;
  for (int made = 0; made < 22; ++made) {
    transactions(1);
    sizes_seen.insert(visible_rows());
  }
  EXPECT_THAT(sizes_seen, testing::ElementsAre(0, 2, 6, 14, 22));
  applier->flush();
  transactions(2);
  EXPECT_EQ(visible_rows(), 24);
}

TEST_F(ApplierTest, AnOldGroupIsCommittedWithoutAFlush) {
  start();
  transactions(1);
  clock.advance(options.group.age);
  transactions(1);
  EXPECT_EQ(visible_rows(), 2);
}

TEST_F(ApplierTest, ALargeTransactionIsWrittenInPartsButSeenOnlyWhole) {
  options.group = {.first_rows = 2, .bytes = 1'000};
  start();
  transactions(1);
  begin();
  for (int row = 0; row < 100; ++row) insert();
  applier->flush();
  EXPECT_GT(applier->statistics().streamed_rows, 80U);
  EXPECT_EQ(visible_rows(), 1);
  applier->commit();
  EXPECT_EQ(visible_rows(), 101);
}

TEST_F(ApplierTest, AnAbortedTransactionLeavesNothingWhetherOrNotItWasStreamed) {
  options.group.bytes = 1'000;
  start();
  for (const int rows : {2, 100}) {
    transactions(1);
    begin();
    for (int row = 0; row < rows; ++row) insert();
    applier->abort();
    applier->flush();
    EXPECT_EQ(applier->position(), (CommitPosition{scn - 1, 1}));
  }
  EXPECT_EQ(visible_rows(), 2);
}

TEST_F(ApplierTest, TheNextGroupIsGatheredWhileOneIsWritten) {
  options.threads = 2;
  options.group.cap_rows(5);
  start();
  std::promise<void> gate;
  begin();
  insert(lob_behind(gate));
  applier->commit();
  transactions(4 + 4);
  EXPECT_EQ(visible_rows(), 0);
  EXPECT_EQ(applier->statistics().writing.value_or(TransactionProgress{}).info.position.scn, scn - 8);
  gate.set_value();
  EXPECT_EQ(applier->position(), (CommitPosition{scn - 4, 1}));
  EXPECT_FALSE(applier->statistics().writing);
  applier->flush();
  EXPECT_EQ(visible_rows(), 9);
}

TEST_F(ApplierTest, AnAbortTakesBackAPartWrittenBehindWhetherOrNotThatFailed) {
  options.threads = 2;
  options.group.bytes = 2'000;
  start();
  transactions(1);
  for (const bool collides : {false, true}) {
    if (collides) last_id = 0;
    std::promise<void> gate;
    begin();
    insert(lob_behind(gate));
    gate.set_value();
    applier->abort();
  }
  transactions(1);
  applier->flush();
  EXPECT_EQ(database->value("SELECT count(*) || ' ' || count(data) FROM {APP.NOTES}"), "2 0");
}

TEST_F(ApplierTest, ItsEndDoesNotWaitForALockThatHoldsUpTheWriteBehind) {
  options.threads = 2;
  options.group.cap_rows(1);
  database = make_postgres_database();
  start();
  const std::unique_ptr<Target> rival = make_target(database->url());
  rival->connect();
  rival->begin();
  rival->row_store()->execute("LOCK TABLE app.notes");
  transactions(1);
  applier.reset();
  rival->rollback();
  EXPECT_EQ(visible_rows(), 0);
}

TEST_F(ApplierTest, OfTwoCommitsAtOneScnOnlyTheOneNotYetAppliedIsTaken) {
  start();
  transactions(1);
  applier->flush();
  start();
  EXPECT_FALSE(applier->begin({.xid = {}, .position = {scn, 1}}));
  EXPECT_TRUE(applier->begin({.xid = {}, .position = {scn, 2}}));
}

TEST_F(ApplierTest, AnIdleMirrorSavesItsPositionNowAndThen) {
  start();
  for (const Scn reached : {200, 300}) {
    applier->advance(CommitPosition::through(reached));
    applier->flush();
  }
  EXPECT_EQ(applier->position(), CommitPosition::through(200));
  clock.advance(options.idle_save_interval);
  applier->flush();
  EXPECT_EQ(start().position(), CommitPosition::through(300));
}

TEST_F(ApplierTest, AValueLargerThanTheTargetCanHoldIsRefusedWithTableRowAndLimit) {
  const auto huge = std::make_shared<LobValue>();
  huge->content = std::make_shared<UnreadableLob>();
  for (const auto& [make, limit] :
       {std::pair{&make_sqlite_database, "1000000000"}, {&make_postgres_database, "1072693248"}}) {
    database = make();
    last_id = 0;
    start();
    transactions(1);
    begin();
    EXPECT_THAT([&] { insert(huge); },
                testing::ThrowsMessage<Error>(AllOf(HasSubstr("table APP.NOTES, key " + confidential("ID=2")),
                                                    HasSubstr("column DATA"), HasSubstr(limit))));
    EXPECT_EQ(visible_rows(), 1);
  }
}

TEST_F(ApplierTest, ASourceThatWentBackBehindTheTargetIsRefused) {
  DatabaseInfo source;
  source.dbid = 7;
  source.resetlogs_id = 1;
  target = make_target(database->url());
  Applier(*target, options).start(source, {}, CommitPosition::through(500));
  source.resetlogs_id = 2;
  EXPECT_THAT([&] { Applier(*target, options).start(source, {}, CommitPosition::through(400)); },
              testing::ThrowsMessage<Error>(HasSubstr("RESETLOGS")));
}

}  // namespace
}  // namespace redomirror::test
