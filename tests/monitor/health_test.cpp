// No output claims more than the status has evidence for.
#include "monitor/health.h"

#include <gmock/gmock.h>

#include "monitor/diagnosis.h"
#include "monitor/lag_meter.h"
#include "monitor/metrics.h"
#include "monitor/status_text.h"

namespace redomirror::monitor {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

class HealthTest : public testing::Test {
 protected:
  HealthTest() {
    status.process.running = true;
    status.process.disk_free_bytes = Thresholds().least_free_disk;
    status.agents.push_back({.link = {.connected = true}, .unreceived_ms = 0});
    mirror.name = "orders";
    mirror.state = "idle";
    mirror.tables = {{"SHOP", "ORDERS", "in_step"}, {"SHOP", "STOCK", "in_step"}};
  }

  std::string outputs() {
    mirror.lag_ms = status.process.running ? std::optional(lag_ms) : std::nullopt;
    measure_lag(status.agents.front(), mirror, 0);
    return status_text(status, true) + diagnosis_text(status) + metrics_text(status);
  }

  std::string diagnosed() {
    outputs();
    mirror.diagnosis.findings = mirror_findings(status.process, status.agents.front(), mirror, {}, {});
    return outputs();
  }

  static auto claims_nothing() {
    return Not(AnyOf(HasSubstr("healthy 1"), HasSubstr("healthy{mirror=\"orders\"} 1"),
                     HasSubstr("nothing is wrong"), HasSubstr("keeps up"), HasSubstr("0 ms, 0 batches"),
                     HasSubstr("lag_seconds")));
  }

  std::int64_t lag_ms = 0;
  ServerStatus status;
  MirrorStatus& mirror = status.mirrors.emplace_back();
};

TEST_F(HealthTest, ATargetIsCalledSlowOnlyIfItAnswersAndTheTimeGoesThere) {
  mirror.state = "applying";
  mirror.diagnosis.lag.queue_ms = 60'000;
  const auto causes = [&](const ApplyFacts& facts) {
    std::vector<std::string> found;
    for (const Finding& finding : mirror_findings(status.process, status.agents.front(), mirror, facts, {}))
      found.push_back(finding.cause);
    return found;
  };
  using testing::ElementsAre;
  EXPECT_THAT(causes({.action = "writing", .window_ms = 1000, .busy_ms = 900}), ElementsAre("slow_target"));
  EXPECT_THAT(causes({.action = "writing", .action_ms = 5000}), ElementsAre("slow_target"));
  EXPECT_THAT(causes({.action = "writing", .window_ms = 1000, .busy_ms = 5}), ElementsAre("backlog"));
  EXPECT_THAT(causes({}), ElementsAre("backlog"));
  EXPECT_THAT(causes({.action = "connecting", .action_ms = 3}), ElementsAre("target_not_reached"));
  EXPECT_THAT(causes({.action = "writing", .action_ms = 5000, .unanswered_ms = 4000}),
              ElementsAre("target_not_reached"));
}

TEST_F(HealthTest, AStoppedMirrorIsNotToldToWaitForItsTarget) {
  mirror.state = "stopped";
  mirror.tables.front().state = "unknown";
  mirror.alarms.push_back({"apply_stopped", "", "the password was refused", "correct it", 1});
  EXPECT_THAT(diagnosed(), AllOf(claims_nothing(), HasSubstr("correct it"), Not(HasSubstr("wait a moment")),
                                 Not(HasSubstr("nothing yet\n  at risk"))));
}

TEST_F(HealthTest, ATableThatWasLeftBehindIsNeitherMirroredNorAFault) {
  mirror.tables.back().state = "left_behind";
  EXPECT_THAT(diagnosed(), AllOf(HasSubstr("1 of 1 in step"), HasSubstr("redomirror_healthy 1"),
                                 HasSubstr("nothing is wrong"), HasSubstr("0 ms, 0 batches"),
                                 HasSubstr(R"(lag_seconds{mirror="orders"} 0)"),
                                 HasSubstr(R"(tables{mirror="orders",state="left_behind"} 1)")));
}

TEST_F(HealthTest, OneTableThatIsNotInStepIsEnough) {
  for (const auto& [state, cause] : {std::pair<std::string, std::string>{"unknown", "target_not_reached"},
                                     {"loading", "loading"},
                                     {"diverged", "table_diverged"},
                                     {"out_of_step", "table_out_of_step"}}) {
    mirror.tables.back().state = state;
    EXPECT_THAT(diagnosed(), AllOf(claims_nothing(), HasSubstr("1 of 2 in step"),
                                   HasSubstr("cause=\"" + cause), HasSubstr("state=\"" + state + "\"} 1")));
    EXPECT_TRUE(needs_attention(mirror.diagnosis.findings)) << state;
  }
}

TEST_F(HealthTest, ATargetThatIsSilentOrDownHasNoTableInStep) {
  for (const std::string kind : {"target_silent", "target_down"}) {
    mirror.tables.front().state = "in_step";
    mirror.alarms = {{kind}};
    doubt_tables_if_target_is_away(mirror);
    EXPECT_THAT(diagnosed(),
                AllOf(claims_nothing(), HasSubstr("0 of 2 in step"), HasSubstr("cause=\"" + kind)));
  }
}

TEST_F(HealthTest, AMirrorWithNoTablesYetNeedsItsTargetAndItsBaseline) {
  mirror.tables.clear();
  mirror.state = "starting";
  EXPECT_THAT(outputs(), claims_nothing());
  EXPECT_THAT(diagnosed(), AllOf(claims_nothing(), HasSubstr("target not reached")));
  mirror.state = "idle";
  mirror.baseline = "not_yet_consistent";
  EXPECT_THAT(diagnosed(), AllOf(claims_nothing(), HasSubstr("the baseline is not finished")));
}

TEST_F(HealthTest, AnAgentIsNotHealthyBeforeItHasReachedItsServer) {
  AgentStatus agent;
  agent.process.running = true;
  EXPECT_FALSE(healthy(agent));
  agent.link.connected = true;
  EXPECT_TRUE(healthy(agent));
}

TEST_F(HealthTest, ASavedStatusKeepsOnlyItsBadNews) {
  mirror.tables.back().state = "diverged";
  mark_not_running(status);
  EXPECT_THAT(outputs(), AllOf(claims_nothing(), HasSubstr("0 of 2 in step"),
                               HasSubstr("SHOP.STOCK: diverged"), HasSubstr("SHOP.ORDERS: inserts 0")));
}

TEST_F(HealthTest, ALagThatWasMeasuredIsShownWhateverTheTablesAre) {
  mirror.tables.back().state = "unknown";
  lag_ms = 48'000;
  EXPECT_THAT(outputs(), HasSubstr(R"(lag_seconds{mirror="orders"} 48)"));
}

TEST_F(HealthTest, NeitherAPauseNorHalfAPromotionIsHealthy) {
  for (const std::string state : {"paused", "promoting", "promoted"}) {
    mirror.state = state;
    outputs();
    EXPECT_EQ(healthy(status), state == "promoted") << state;
  }
}

}  // namespace
}  // namespace redomirror::monitor
