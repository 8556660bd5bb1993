// For what only a real broker shows. scripts/test-kafka runs these tests.
#pragma once

#include "monitor/alarms.h"
#include "tests/harness/deployment.h"
#include "tests/kafka/consumers.h"

namespace redomirror::test {

class KafkaBrokerTest : public KafkaStory {
 protected:
  void SetUp() override {
    if (!cluster.is_real()) GTEST_SKIP() << "it needs a real broker: run scripts/test-kafka";
  }

  static sim::Options live_source(std::uint64_t seed = 1) {
    return {.seed = seed, .online_groups = 3, .exports_dictionary = true};
  }

  static bool is_in_step(Deployment& site) {
    const Scn wanted = site.source.scn();
    return site.await([&] {
      site.source.heartbeat();
      const monitor::MirrorStatus status = site.mirror();
      EXPECT_NE(status.state, "stopped") << site.server.log();
      const auto is_whole = [](const monitor::TableStatus& table) {
        return table.state == "in_step" || table.state == "left_behind";
      };
      return HasFailure() || (status.applied.scn >= wanted && std::ranges::all_of(status.tables, is_whole));
    });
  }

  static void insert_into(Deployment& site, int id) {
    auto transaction = site.source.begin();
    transaction.insert(site.source.table("APP.T"), {id});
    transaction.commit();
  }

  static void start_with_one_row(Deployment& site, const std::string& url, const std::string& settings = "") {
    site.source.create_table({"APP.T", {sim::number("ID", 9).primary_key()}});
    site.configure({.server = settings, .target = url, .dictionary = "dictionary.txt"});
    site.start();
    insert_into(site, 1);
  }

  static std::string reason_of_stop(Deployment& site) {
    if (!site.await([&] { return site.mirror().state == "stopped"; })) return "";
    return alarm_text(site.mirror().alarms, monitor::alarm_kind::apply_stopped);
  }
};

}  // namespace redomirror::test
