// Waits that no database can see, among connections that hold nothing but flags.
#include <gmock/gmock.h>

#include <atomic>

#include "apply/lane_pool.h"

namespace redomirror::test {
namespace {

struct Flag {
  void raise() {
    is_raised = true;
    is_raised.notify_all();
  }
  void await() const { is_raised.wait(false); }

  std::atomic<bool> is_raised = false;
};

class FlagLane final : public LaneConnection {
 public:
  explicit FlagLane(std::string name) : name_(std::move(name)) {}

  std::string connect() override { return name_; }
  void interrupt() override { interrupted.raise(); }
  bool limits_lock_waits() const override { return false; }
  void begin() override {}
  void adopt(MirrorTable& /*twin*/, const MirrorTable& /*open*/) override {}
  void run(std::span<Batch> /*batches*/) override {}
  void check_deferred() override {}
  void commit(std::uint64_t /*ticket*/, CommitPosition /*through*/, const LaneMark& /*mark*/) override {}
  void rollback() noexcept override { rolled_back.raise(); }

  Flag interrupted;
  Flag rolled_back;

 private:
  std::string name_;
};

class LanePoolTest : public testing::Test, public LaneStore {
 protected:
  LanePoolTest() { pool.begin(); }

  bool has_lanes() const override { return true; }
  std::unique_ptr<LaneConnection> make_lane() override {
    return std::make_unique<FlagLane>(std::to_string(made++));
  }
  std::optional<LaneRecord> settle() override { return std::nullopt; }
  void announce(std::size_t /*lanes*/, std::uint64_t /*ticket*/, CommitPosition /*through*/) override {}
  void check_deferred() override {}
  void forget() override {}

  FlagLane& lane(std::size_t number) { return static_cast<FlagLane&>(pool[number]); }

  int made = 0;
  LaneOptions options{.connections = 2};
  LanePool pool{*this, options};
};

TEST_F(LanePoolTest, ALaneThatHasFinishedLetsGoOfTheLocksThatOthersWaitFor) {
  options.patience = std::chrono::milliseconds(1);
  const LanePool::Task wait_for_first = [&] { lane(0).rolled_back.await(); };
  EXPECT_THROW(pool.run({[] {}, wait_for_first, wait_for_first}), TargetError);
}

TEST_F(LanePoolTest, ALaneThatWaitsForTheIdleMainConnectionIsInterrupted) {
  pool.run({{}, {}, [] {}});
  options.patience = std::chrono::milliseconds(1);
  EXPECT_THROW(pool.run({{}, [&] { lane(1).interrupted.await(); }, {}}), TargetError);
}

TEST_F(LanePoolTest, AnotherThreadCanNameAndInterruptALaneThatWaits) {
  std::string session;
  pool.run({{},
            [&] { lane(1).interrupted.await(); },
            [&] {
              session = pool.busy_session();
              pool.interrupt();
            }});
  EXPECT_EQ(session, "1");
  EXPECT_EQ(pool.busy_session(), "");
  EXPECT_THROW(pool.begin(), Interrupted);
}

}  // namespace
}  // namespace redomirror::test
