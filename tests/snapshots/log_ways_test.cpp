// Real processes whose source keeps its logs out of their reach.
#include "agent/config.h"
#include "sim/flashback/log_views.h"
#include "source/dictionary_export.h"
#include "tests/snapshots/baseline_test.h"

namespace redomirror::test {
namespace {

class ClusterTest : public testing::Test, public Deployment {
 protected:
  static sim::Options two_threads() {
    sim::Options options = with_online_logs();
    options.threads = 2;
    return options;
  }

  ClusterTest() : Deployment(two_threads()) {}

  void commit_on_both() {
    for (const std::uint16_t thread : {2, 1}) {
      sim::TransactionOptions options;
      options.thread = thread;
      auto transaction = source.begin(options);
      transaction.insert(orders, {++last_id});
      transaction.commit();
    }
  }

  void write_agent(const std::string& source_keys) {
    write_text(agent.config(),
               fmt::format(
                   "name = 'orders'\n[link]\nserver = '127.0.0.1:{}'\nsecret_file = 'secret'\n[source]\n{}\n",
                   port, source_keys));
  }

  std::vector<std::string> differences() {
    const Scn wanted = source.scn();
    const bool is_level = await([&] {
      source.heartbeat();
      return mirror().applied.scn >= wanted;
    });
    return is_level ? sim::differences(source.state(), folder / "mirror.db") : std::vector{agent.log()};
  }

  void mirror_through(sim::LogHome home, const std::string& keys, const std::string& way) {
    sim::move_logs(flashback, home);
    write_agent(fmt::format("url = '{};ShortEvery=3;LoseEvery=40'\nschemas = ['SHOP']\n{}", url, keys));
    server.start();
    const ProcessResult checked = agent.run({"check"});
    EXPECT_THAT(checked.out, AllOf(HasSubstr("6 online logs " + way), HasSubstr("read and verified"),
                                   HasSubstr("All is well")));
    agent.start();
    commit_on_both();
    EXPECT_THAT(differences(), IsEmpty());
    EXPECT_TRUE(await([&] {
      return server.run({"status"})
                 .out.find(fmt::format("archives are read {0}; online logs are read {0}", way)) !=
             std::string::npos;
    }));
    agent.kill();
    for (int log = 0; log < 4; ++log) {
      commit_on_both();
      source.switch_log();
    }
    commit_on_both();
    agent.start();
    EXPECT_THAT(differences(), IsEmpty());
    EXPECT_EQ(agent.stop().status, 0);
  }

  const sim::Table& orders = source.create_table({"SHOP.ORDERS", {sim::number("ID").primary_key()}});
  sim::Flashback flashback{source, folder / "source.db"};
  const std::string url = flashback.url(driver_folder());
  int last_id = 0;
};

TEST_F(ClusterTest, ItIsMirroredByBfile) { mirror_through(sim::LogHome::other_host, "", "as BFILEs"); }

TEST_F(ClusterTest, ItIsMirroredFromAsm) {
  mirror_through(sim::LogHome::disk_group,
                 fmt::format("[source.asm]\nurl = '{};PWD=x AS SYSDBA;LoseEvery=40'", url), "from ASM");
}

TEST_F(ClusterTest, WithoutALoginTheDictionaryTellsOfTheThreadWhoseLogsAreLacking) {
  source::Session session(parse_oracle_url("", url));
  source::export_dictionary(session, {"SHOP"}, {}, folder / "exported.txt");
  std::filesystem::create_directory(folder / "node1");
  const std::string own_log = source.files(1).online_log(1);
  const std::string keys =
      "dictionary = 'exported.txt'\narchive_dirs = ['node1']\nmissing_log_alarm = '100ms'\nonline_logs = ";
  write_agent(keys + "['" + own_log + "']");
  commit_on_both();
  start();
  EXPECT_TRUE(await([&] {
    return alarm_text(agent_status().alarms, "log_unreadable").find("redo thread 2") != std::string::npos;
  }));
  EXPECT_EQ(agent_status().commits.total, 0U);
  EXPECT_THAT(agent.run({"check"}).out, HasSubstr("FAILED  log blocks: redo thread 2"));
  const ProcessResult replayed = run_redomirror(
      {"replay", own_log, "--dictionary", "exported.txt", "--target", "sqlite:replayed.db"}, folder.path());
  EXPECT_THAT(replayed.err, HasSubstr("redo thread 2: the dictionary names it"));
  EXPECT_EQ(replayed.status, 1);

  agent.stop();
  write_agent(keys + "['online']");
  agent.start();
  EXPECT_THAT(differences(), IsEmpty());
}

TEST(LogWaysConfigTest, AWayThroughTheDatabaseNeedsItsLoginsAndNoFiles) {
  const auto refusal = [](const std::string& keys) {
    return failure_of([&] {
      agent::read_config(config::Section::parse(
          "name = 'a'\n[link]\nserver = 'h:1'\nsecret_file = 's'\n[source]\n" + keys, "agent.toml"));
    });
  };
  const std::string url = "url = 'oracle://u@h/s'\n";
  const std::string login = "[source.asm]\nurl = 'oracle://u@h/+ASM'\n";
  EXPECT_EQ(refusal(url + "read_logs = 'bfile'\narchive_dirs = []\n" + login + "password_file = 'p'"), "");
  EXPECT_THAT(refusal(url + login), HasSubstr("password_file"));
  EXPECT_THAT(refusal(url + "read_logs = 'bfile'\narchive_dirs = ['a']"), HasSubstr("through the database"));
  EXPECT_THAT(refusal("dictionary = 'd'\nread_logs = 'bfile'"), HasSubstr("url"));
}

}  // namespace
}  // namespace redomirror::test
