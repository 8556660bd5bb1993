#include "tests/lanes/lane_story.h"

namespace redomirror::test {
namespace {

class HookedLane final : public LaneConnection {
 public:
  HookedLane(std::unique_ptr<LaneConnection> inner, const LaneHooks& hooks)
      : inner_(std::move(inner)), hooks_(hooks) {}

  std::string connect() override { return inner_->connect(); }
  void interrupt() override { inner_->interrupt(); }
  bool limits_lock_waits() const override { return inner_->limits_lock_waits(); }
  void begin() override { inner_->begin(); }
  void adopt(MirrorTable& twin, const MirrorTable& open) override { inner_->adopt(twin, open); }
  void run(std::span<Batch> batches) override { inner_->run(batches); }
  void check_deferred() override { inner_->check_deferred(); }
  void rollback() noexcept override { inner_->rollback(); }

  void commit(std::uint64_t ticket, CommitPosition through, const LaneMark& mark) override {
    hooks_.before_commit(mark);
    inner_->commit(ticket, through, mark);
    hooks_.after_commit(mark);
  }

 private:
  std::unique_ptr<LaneConnection> inner_;
  const LaneHooks& hooks_;
};

class HookedLanes final : public SqlLanes {
 public:
  HookedLanes(SqlSession& session, const LaneHooks& hooks) : SqlLanes(session, "default"), hooks_(hooks) {}

  std::unique_ptr<LaneConnection> make_lane() override {
    return std::make_unique<HookedLane>(SqlLanes::make_lane(), hooks_);
  }

  void forget() override {
    hooks_.before_position();
    SqlLanes::forget();
  }

 private:
  const LaneHooks& hooks_;
};

template <class Base>
class HookedTarget final : public Base {
 public:
  template <class... Arguments>
  explicit HookedTarget(const LaneHooks& hooks, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)..., "default"), hooks_(hooks) {}

  LaneStore& lane_store() override { return hooked_; }

  TargetState connect() override {
    hooks_.before_connect();
    return Base::connect();
  }

 private:
  const LaneHooks& hooks_;
  HookedLanes hooked_{this->writer(), hooks_};
};

}  // namespace

std::unique_ptr<Target> make_hooked_target(const std::string& url, const LaneHooks& hooks) {
  const auto no_password = [] { return std::string(); };
  if (!is_oracle_url(url))
    return std::make_unique<HookedTarget<SqlTarget>>(hooks, make_postgres_session(url, no_password));
  const OracleAddress address = oracle_address("target", url, no_password);
  return std::make_unique<HookedTarget<OracleTarget>>(hooks, address.description, login_at(address));
}

std::string LaneStory::replay_until_uneven() {
  std::atomic<bool> is_dead = false;
  LaneHooks hooks;
  hooks.before_commit = [&](const LaneMark& mark) {
    if (mark.lane != 1) return;
    is_dead = true;
    throw lost_connection();
  };
  hooks.before_connect = [&] {
    if (is_dead) throw lost_connection();
  };
  return replay(*make_hooked_target(target_url, hooks));
}

}  // namespace redomirror::test
