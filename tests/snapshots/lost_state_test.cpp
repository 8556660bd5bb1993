// State folders that are lost, rolled back or damaged.
#include <filesystem>

#include "tests/snapshots/baseline_test.h"

namespace redomirror::test {
namespace {

namespace fs = std::filesystem;

// The agent does not keep what it has passed on.
class LostStateTest : public BaselineTest {
 protected:
  void begin(const std::string& mirror_keys = "baseline = true", const std::string& source_keys = "") {
    fill_tables(10);
    connect(mirror_keys + "\ntransaction_memory = '64KB'");
    write_agent(source_keys, "[journal]\nquota = '1MB'\nkeep = '0'");
    start();
    ASSERT_THAT(differences_once_loaded(), IsEmpty());
  }

  void write_kilobytes(sim::Transaction& transaction, int kilobytes) {
    for (; kilobytes > 0; kilobytes -= 8) transaction.insert(*notes, {"filler", random.letters(4000)});
  }

  void outrun_the_agents_journal() {
    ASSERT_TRUE(await([&, last = agent_status().journal.last_batch] {
      auto filling = source.begin();
      write_kilobytes(filling, 80);
      filling.commit();
      return agent_status().journal.first_batch > last + 1;
    }));
    ASSERT_THAT(differences_once_loaded(), IsEmpty());
  }

  void purge_all_logs() {
    for (int log = 0; log < 4; ++log) source.switch_log();
    for (const auto& file : fs::directory_iterator(source.archive_dir())) fs::remove(file);
    source.heartbeat();
  }

  void copy_state(ServiceProcess& side, const std::string& name) {
    side.stop();
    fs::copy(folder / name, folder / "copy", fs::copy_options::recursive);
    side.start();
  }

  void roll_back(const std::string& name) {
    fs::remove_all(folder / name);
    fs::rename(folder / "copy", folder / name);
  }

  // A mirror may stand stopped on the way.
  std::vector<std::string> differences_at_last() {
    churn(2);
    const bool passed = await([&, scn = source.scn()] {
      source.heartbeat();
      return mirror().applied.scn >= scn;
    });
    return passed ? differences_once_loaded() : std::vector<std::string>{"the mirror did not go on"};
  }

  bool refusal_says(const std::string& words) {
    return await([&] { return agent_status().link.last_error.find(words) != std::string::npos; });
  }

  Path file_named(const std::string& start) const {
    const Path wanted = folder / start;
    Path found;
    for (const std::string& name : real_disk().list(wanted.parent_path())) {
      if (name.starts_with(wanted.filename().string())) found = wanted.parent_path() / name;
    }
    return found;
  }
};

TEST_F(LostStateTest, AgentsFolderIsLostWhileATransactionIsOpenAndAMirrorIsPaused) {
  begin();
  auto open = source.begin();
  open.update(stock_rows[0], {{"NOTE", "open across the loss"}});
  ASSERT_EQ(server.run({"pause"}).status, 0);
  churn(2);
  const Scn before_the_loss = source.last_commit_scn();
  const sim::State state_before = source.state();
  ASSERT_TRUE(await([&] {
    source.heartbeat();
    return server_status().agents.front().received.scn > before_the_loss;
  }));
  agent.kill();
  fs::remove_all(folder / "agent-state");
  churn(2);
  agent.start();
  ASSERT_TRUE(refusal_says("once mirror orders has applied the old one"));
  ASSERT_EQ(server.run({"resume"}).status, 0);
  open.commit();
  EXPECT_THAT(differences_at_last(), IsEmpty());

  // As the manual says to restore from the journal that was set aside.
  server.stop();
  fs::remove_all(folder / "server-state/agents/orders/journal");
  fs::rename(file_named("server-state/agents/orders/journal-until-"),
             folder / "server-state/agents/orders/journal");
  const ProcessResult restored = server.run({"restore", "--to-scn", std::to_string(before_the_loss),
                                             "--target", "sqlite:" + (folder / "before.db").string()});
  ASSERT_EQ(restored.status, 0) << restored.err;
  EXPECT_THAT(sim::differences(state_before, folder / "before.db"), IsEmpty());
}

TEST_F(LostStateTest, AgentsFolderIsLostAndSoAreTheLogsOfItsDictionary) {
  begin("baseline = true", "dictionary = 'kept.txt'");
  churn(2);
  ASSERT_THAT(differences_once_loaded(), IsEmpty());
  agent.kill();
  fs::remove_all(folder / "agent-state");
  churn(2);
  source.ddl().add_column(source.ddl().create_table({"SHOP.NEW", {sim::number("ID")}}), sim::number("MORE"));
  purge_all_logs();
  agent.start();
  EXPECT_THAT(differences_at_last(), IsEmpty());
}

TEST_F(LostStateTest, AgentsOldCopyThatOvertakesTheServerIsNotSplicedOn) {
  begin();
  copy_state(agent, "agent-state");
  ASSERT_THAT(differences_at_last(), IsEmpty());
  agent.kill();
  server.stop();
  roll_back("agent-state");
  agent.start();
  ASSERT_TRUE(await([&, last = server_status().agents.front().journal.last_batch] {
    churn(1);
    return agent_status().journal.last_batch > last;
  }));
  server.start();
  EXPECT_THAT(differences_at_last(), IsEmpty());
  EXPECT_THAT(agent.log(), HasSubstr("differs between agent and server"));
}

TEST_F(LostStateTest, ServersFolderIsLostAfterTheAgentHasTrimmed) {
  begin();
  outrun_the_agents_journal();
  server.kill();
  fs::remove_all(folder / "server-state");
  churn(2);
  server.start();
  EXPECT_THAT(differences_at_last(), IsEmpty());
}

TEST_F(LostStateTest, ServersFolderIsRolledBackAndTheOldLogsAreGone) {
  begin();
  copy_state(server, "server-state");
  outrun_the_agents_journal();
  server.kill();
  roll_back("server-state");
  agent.stop();
  purge_all_logs();
  start();
  EXPECT_THAT(differences_at_last(), IsEmpty());
}

TEST_F(LostStateTest, EachFolderIsLostInTheMidstOfALoad) {
  fill_tables(120);
  connect();
  flashback->fail("%NOTES%ROWID >=%", connection_lost);
  start();
  ASSERT_TRUE(waits_for_the_source());
  agent.kill();
  fs::remove_all(folder / "agent-state");
  churn(5);
  flashback->mend();
  flashback->fail("%STOCK%ROWID >=%ROWID <%", connection_lost);
  agent.start();
  ASSERT_TRUE(await([&] {
    churn(1);
    return server.log().find("the journal has been moved") != std::string::npos &&
           !mirror().load_progress.empty();
  }));
  server.kill();
  fs::remove_all(folder / "server-state");
  flashback->mend();
  server.start();
  EXPECT_THAT(differences_at_last(), IsEmpty());
}

TEST_F(LostStateTest, NoNewStreamIsTakenFromASecondAgentOrAnotherIncarnation) {
  begin();
  std::string config = read_text(agent.config());
  write_text(folder / "second.toml", "state_dir = 'second-state'\n" + config);
  ServiceProcess second("agent", folder / "second.toml");
  second.start();
  ASSERT_TRUE(await([&] { return second.log().find("stop the wrong agent") != std::string::npos; }));
  second.stop();

  agent.stop();
  fs::remove_all(folder / "agent-state");
  SqliteDatabase(folder / "source.db")
      .execute("UPDATE V$DATABASE_INCARNATION SET RESETLOGS_ID = RESETLOGS_ID + 1");
  agent.start();
  EXPECT_TRUE(refusal_says("another database or incarnation"));
  EXPECT_EQ(file_named("server-state/agents/orders/journal-until-"), Path());
}

TEST_F(LostStateTest, APromotionWhoseRecordIsDamagedIsRecordedAgain) {
  begin();
  ASSERT_EQ(server.run({"promote", "--force"}).status, 0);
  server.stop();
  const Path record = folder / "server-state/mirrors/orders/promotion";
  write_text(record, "?");
  server.start();
  EXPECT_THAT(server.run({"status"}).out,
              HasSubstr("remove the file, restart the server, and run `redomirror promote --force`"));
  fs::remove(record);
  server.stop();
  server.start();
  const ProcessResult again = server.run({"promote", "--force"});
  EXPECT_EQ(again.status, 0) << again.err;
  EXPECT_EQ(mirror().state, "promoted");
  EXPECT_THAT(target->differences(source.state()), IsEmpty());
}

struct Damage {
  const char* name;
  const char* file;       // The last whose path begins so.
  const char* hint = "";  // Empty if it is mended unaided.
  const char* to_remove = nullptr;
  std::vector<std::string> command{};
};

class DamagedStateTest : public LostStateTest, public testing::WithParamInterface<Damage> {};

TEST_P(DamagedStateTest, EndsEqualOnceItsHintIsFollowed) {
  const Damage& damage = GetParam();
  begin("baseline = true\njournal_quota = '1MB'\nkeep_journal = '0'");
  for (const char* order : {"pause", "resume"}) ASSERT_EQ(server.run({order}).status, 0);
  auto open = source.begin();
  write_kilobytes(open, 400);
  outrun_the_agents_journal();
  agent.stop();
  server.stop();
  Path file = file_named(damage.file);
  if (fs::is_directory(file)) file /= "manifest";
  ASSERT_TRUE(fs::exists(file));
  write_text(file, file.extension() == ".json" ? R"({"mirrors": 1, "logs": 1})"
                                               : std::string(fs::file_size(file), '?'));
  open.commit();
  start();

  if (*damage.hint != '\0') {
    ASSERT_TRUE(await([&] {
      source.heartbeat();
      return server.run({"status"}).out.find(damage.hint) != std::string::npos;
    }));
    if (damage.to_remove != nullptr) fs::remove(file.parent_path() / damage.to_remove);
    if (damage.command.empty()) {
      server.stop();
      server.start();
    } else {
      // Without the checkpoint the server may already be taking a new stream, and takes no order meanwhile.
      ASSERT_TRUE(await([&] { return server.run(damage.command).status == 0; }));
    }
  }
  EXPECT_THAT(differences_at_last(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(EachFile, DamagedStateTest,
                         testing::Values(Damage{"AgentCheckpoint", "agent-state/checkpoint"},
                                         Damage{"AgentCatalog", "agent-state/catalog-"},
                                         Damage{"AgentJournal", "agent-state/journal/0"},
                                         Damage{"AgentStatus", "agent-state/status.json"},
                                         Damage{"AgentLabel", "agent-state/label"},
                                         Damage{"AgentDictionary", "agent-state/dictionary.txt"},
                                         Damage{"AgentDictionaryChecksum", "agent-state/dictionary-checksum"},
                                         Damage{"AgentLogPlaces", "agent-state/log-places"},
                                         Damage{"ServerLabel", "server-state/label"},
                                         Damage{"ServerStatus", "server-state/status.json"},
                                         Damage{"ServerJournal", "server-state/agents/orders/journal/0"},
                                         Damage{"Snapshot", "server-state/snapshots/orders/baseline"},
                                         Damage{"MirrorCheckpoint", "server-state/mirrors/orders/checkpoint"},
                                         Damage{"MirrorOrders", "server-state/mirrors/orders/orders",
                                                "remove the file and restart the server", "orders"},
                                         Damage{"MirrorSpill",
                                                "server-state/mirrors/orders/spill/",
                                                "remove the file `checkpoint` beside this folder",
                                                "../checkpoint",
                                                {"resume"}}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace redomirror::test
