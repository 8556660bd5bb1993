#include "control/service.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/scratch_directory.h"
#include "control/socket.h"

namespace redomirror::control {
namespace {

// It is called while it starts, and is sound if the answer came from after its start.
class SlowToStart final : public Service {
 public:
  explicit SlowToStart(Path state_dir) : state_dir_(std::move(state_dir)) {}

  api::Json call(const std::string&, const api::Json&) override { return {{"started", started_.load()}}; }

  void start() override {
    answer_ = std::async(std::launch::async,
                         [this] { return control::call(state_dir_, "status", api::Json::object()); });
    answer_.wait_for(std::chrono::milliseconds(300));
    started_ = true;
  }

  void tick() override {
    std::call_once(signalled_, [] { ::kill(::getpid(), SIGTERM); });  // A second one would end the process.
  }

  bool stop() override { return answer_.get().value().at("started"); }

 private:
  Path state_dir_;
  std::atomic<bool> started_ = false;
  std::once_flag signalled_;
  std::future<std::optional<api::Json>> answer_;
};

TEST(ServiceDeathTest, ACommandThatComesDuringTheStartWaitsForIt) {
  const ScratchDirectory folder;
  const auto make_service = [&] { return std::make_unique<SlowToStart>(folder.path()); };
  EXPECT_EXIT(::_exit(serve(make_service, folder.path())), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace redomirror::control
