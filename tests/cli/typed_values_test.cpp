// Settings as DBAs type them.
#include <gmock/gmock.h>

#include "agent/config.h"
#include "control/agent_settings.h"
#include "server/config.h"
#include "targets/target_factory.h"

namespace redomirror::test {
namespace {

TEST(TypedValuesTest, AServersFileTakesThem) {
  using namespace std::chrono_literals;
  for (const std::string window : {"1:00-5:00", "1:00 – 5:00", "1:00 to 5:00", "01:00~05:00"}) {
    const server::Config read = server::read_config(config::Section::parse(R"(
      link.listen = "0.0.0.0"
      console.listen = "::1"
      [[mirror]]
      name = "a"
      secret_file = "s"
      target = "mirror@dr:1521/ORCL"
      keep_journal = "1 month"
      verify.rate = "10MB/s"
      drill.target = "jdbc:postgresql://localhost/drill?user=mirror"
      [[plan]]
      name = "p"
      keep_for = "3 months"
      window = ')" + window + "'",
                                                                           "/etc/s.toml"));
    EXPECT_EQ(to_string(read.listen), "0.0.0.0:7420");
    EXPECT_EQ(to_string(read.console.listen.value()), "[::1]:7421");
    EXPECT_EQ(read.mirrors.at(0).target, "oracle://mirror@dr:1521/ORCL");
    EXPECT_EQ(read.mirrors.at(0).drill.target, "postgresql://localhost/drill?user=mirror");
    EXPECT_EQ(read.mirrors.at(0).verify.limits.rate, 10U << 20U);
    EXPECT_EQ(read.feeds.at(0).keep_journal, 31 * 24h);
    EXPECT_EQ(read.plans.at(0).retention.age, 93 * 24h);
    EXPECT_EQ(read.plans.at(0).schedule.window_opens, 1h);
    EXPECT_EQ(read.plans.at(0).schedule.window_lasts, 4h);
  }
}

TEST(TypedValuesTest, AnAgentsFileTakesThem) {
  const agent::Config read = agent::read_config(config::Section::parse(R"(
      name = "a"
      source.url = "jdbc:oracle:thin:mirror@db1:1521:ORCL"
      source.asm = { url = "asm@db1/+ASM", password_file = "p" }
      link = { server = "dr", secret_file = "s", bandwidth_limit = "10MB/s" })",
                                                                       "/etc/a.toml"));
  EXPECT_EQ(read.source.url, "oracle://mirror@db1:1521:ORCL");
  EXPECT_EQ(read.source.asm_url, "oracle://asm@db1/+ASM");
  EXPECT_EQ(to_string(read.link.server), "dr:7420");
  EXPECT_EQ(read.link.bytes_per_second, 10U << 20U);
}

TEST(TypedValuesTest, TheConsoleAndTheFlagsTakeThem) {
  EXPECT_EQ(control::agent_settings_from({{"bandwidth_limit", "10MB/s"}}).bandwidth_limit, 10U << 20U);
  EXPECT_EQ(make_target("jdbc:postgresql://dr:5433/orders?user=mirror&password=x")->description(),
            "postgresql://mirror@dr:5433/orders");
  EXPECT_EQ(make_target(" mirror/x@dr/ORCL ")->description(), "oracle://mirror@dr/ORCL");
  EXPECT_THROW(make_target("mirror@dr:5432/orders"), UsageError);
}

}  // namespace
}  // namespace redomirror::test
