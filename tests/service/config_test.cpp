#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>

#include "agent/config.h"
#include "server/config.h"

namespace redomirror {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const char* const smallest_server = R"(state_dir = "server-state"
[link]
listen = "127.0.0.1:7420"
[console]
listen = "127.0.0.1:7421"
[[mirror]]
name = "orders"
secret_file = "secret"
target = "sqlite:mirror.db"
keep_journal = "24h"
)";

server::Config server_with(const std::string& more) {
  return server::read_config(config::Section::parse(smallest_server + more, "/etc/rm/server.toml"));
}

std::string server_refusal(const std::string& more) {
  try {
    server_with(more);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(AgentConfigTest, SmallestOneIsComplete) {
  const agent::Config config = agent::read_config(config::Section::parse(R"(name = "orders"
state_dir = "agent-state"
[source]
archive_dirs = ["archive"]
online_logs = []
dictionary = "dictionary.json"
[link]
server = "127.0.0.1:7420"
secret_file = "secret"
channels = 4
)",
                                                                         "/etc/rm/agent.toml"));
  EXPECT_EQ(config.state_dir, "/etc/rm/agent-state");
  EXPECT_EQ(config.source.dictionary, "/etc/rm/dictionary.json");
  EXPECT_EQ(config.link.server.port, 7420);
  EXPECT_EQ(config.link.bytes_per_second, 0U);
  EXPECT_FALSE(config.link.compression.has_value());
}

TEST(AgentConfigTest, RacThreadsAreAListOfTheirNumbers) {
  const auto threads_of = [](const std::string& written) {
    const std::string text =
        "name = 'a'\n[link]\nserver = 'h:1'\nsecret_file = 's'\n"
        "[source]\narchive_dirs = ['a']\ndictionary = 'd'\nthreads = " +
        written;
    return agent::read_config(config::Section::parse(text, "agent.toml")).source.threads;
  };
  EXPECT_THAT(threads_of("[1, 3]"), testing::ElementsAre(1, 3));
  for (const char* wrong : {"2", "[0]", "['1']"}) EXPECT_THROW(threads_of(wrong), UsageError) << wrong;
}

TEST(ServerConfigTest, MirrorsOfOneAgentShareItsJournal) {
  const server::Config config = server_with(
      "[[mirror]]\nname = 'late'\nagent = 'orders'\ntarget = 'sqlite:late.db'\ndelay = '1h'\njournal_quota = "
      "'2GB'");
  ASSERT_EQ(config.feeds.size(), 1U);
  EXPECT_EQ(config.feeds[0].secret_file, "/etc/rm/secret");
  EXPECT_EQ(config.feeds[0].journal_quota, 2ULL << 30U);
  EXPECT_EQ(config.mirrors.at(1).delay, 1h);
}

TEST(ServerConfigTest, TableRulesSetOnlyWhatTheyName) {
  const ApplyOptions apply = server_with(
                                 "on_conflict = 'skip'\n[[mirror.table]]\nmatch = 'A.B'\nkey_columns = ['K', "
                                 "'L']\ntarget_table = 'C.D'")
                                 .mirrors[0]
                                 .apply;
  EXPECT_EQ(apply.on_conflict, ConflictPolicy::skip);
  EXPECT_THAT(apply.tables.at(0).key_columns, testing::ElementsAre("K", "L"));
  EXPECT_EQ(apply.tables[0].target_table, "C.D");
  EXPECT_EQ(apply.tables[0].on_conflict, std::nullopt);
}

TEST(ServerConfigTest, GroupRowsLimitsEveryGroup) {
  const GroupLimits limits = server_with("group_rows = 50").mirrors[0].apply.group;
  EXPECT_EQ(limits.first_rows, 50U);
  EXPECT_EQ(limits.most_rows, 50U);
  EXPECT_THAT(server_refusal("group_rows = 0"), HasSubstr("group_rows"));
  EXPECT_THAT(server_refusal("connections = 4"), HasSubstr("one connection write at a time"));
}

TEST(ServerConfigTest, MirrorsThatContradictEachOtherAreRefused) {
  EXPECT_THAT(server_refusal("[[mirror]]\nname = 'orders'\ntarget = 'sqlite:b.db'"),
              HasSubstr("two mirrors called"));
  EXPECT_THAT(server_refusal("[[mirror]]\nname = 'b'\nagent = 'orders'\ntarget = 'sqlite:mirror.db'"),
              HasSubstr("same target"));
  EXPECT_THAT(
      server_refusal("[[mirror]]\nname = 'b'\nagent = 'orders'\ntarget = 'sqlite:b.db'\nkeep_journal = '1h'"),
      HasSubstr("line 15"));
  EXPECT_THAT(server_refusal("[[mirror]]\nname = 'b'\ntarget = 'sqlite:b.db'"),
              HasSubstr("secret_file: this key is missing"));
  EXPECT_THAT(server_refusal("[[mirror]]\nname = 'b'\ntarget = 'mysql://u:hunter2@h'"),
              testing::AllOf(HasSubstr("line 13"), testing::Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace redomirror
