// Real processes that start a mirror from a source with rows.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "tests/harness/deployment.h"
#include "tests/harness/target_database.h"
#include "tests/snapshots/readable_source.h"

namespace redomirror::test {

inline constexpr const char* connection_lost = "ORA-03113: end-of-file on communication channel";

// The agent is told only the source's URL; the server only the agent's secret.
class BaselineTest : public testing::Test, public Deployment {
 protected:
  void connect(const std::string& mirror_keys = "baseline = true", const std::string& agent_end = "") {
    if (!flashback) flashback.emplace(source, folder / "source.db");
    configure(
        {.server = mirror_keys + "\n[snapshots]\npart_size = '48KB'\nparallel = 2", .target = target->url()});
    write_agent("", agent_end);
  }

  void write_agent(const std::string& source_keys, const std::string& agent_end = "") {
    std::vector<std::string> schemas;
    for (const auto& [user, number] : source.catalog().users()) schemas.push_back("'" + user + "'");
    write_text(agent.config(),
               fmt::format("name = 'orders'\n[source]\nurl = '{}'\nschemas = [{}]\n{}\n[link]\n"
                           "server = '127.0.0.1:{}'\nsecret_file = 'secret'\n{}\n",
                           flashback.value().url(driver_folder()), fmt::join(schemas, ", "), source_keys,
                           port, agent_end));
  }

  // One with a key, and one without but with a LOB.
  void fill_tables(int rows) {
    stock =
        &source.create_table({"SHOP.STOCK", {sim::number("ID").primary_key(), sim::varchar2("NOTE", 900)}});
    notes = &source.create_table({"SHOP.NOTES", {sim::varchar2("TEXT", 900), sim::clob("BODY")}});
    auto filling = source.begin();
    for (int id = 0; id < rows; ++id) {
      stock_rows.push_back(filling.insert(*stock, {id, random.letters(800)}));
      note_rows.push_back(
          filling.insert(*notes, {std::string(800, 'x'), random.letters(id % 50 == 0 ? 9000 : 20)}));
    }
    filling.commit();
  }

  // Keys wander between the rows, and so between the parts. Row 0 is left to others.
  void churn(int transactions) {
    for (; transactions > 0; --transactions) {
      const std::size_t one = 1 + dice() % (stock_rows.size() / 2 - 1);
      const std::size_t other = one + stock_rows.size() / 2;
      auto transaction = source.begin();
      const int first_key = std::stoi(transaction.read(stock_rows[one], "ID").value());
      const int second_key = std::stoi(transaction.read(stock_rows[other], "ID").value());
      transaction.remove(stock_rows[one]);
      transaction.update(stock_rows[other], {{"ID", first_key}});
      stock_rows[one] = transaction.insert(*stock, {second_key, random.letters(700)});
      transaction.append_lob(note_rows[one], "BODY", "more");
      transaction.remove(note_rows[other]);
      note_rows[other] = transaction.insert(*notes, {std::string(800, 'x'), random.letters(30)});
      transaction.commit();
    }
  }

  // What it has seen counts, since a state may pass again.
  bool reaches(const std::function<bool(const monitor::MirrorStatus&)>& condition) {
    bool is_reached = false;
    const bool has_ended = await([&] {
      source.heartbeat();
      const monitor::MirrorStatus status = mirror();
      is_reached = condition(status);
      return is_reached || status.state == "stopped";
    });
    return has_ended && is_reached;
  }

  bool waits_for_the_source() {
    return reaches(
        [](const auto& status) { return status.load_progress.find("ORA-03113") != std::string::npos; });
  }

  std::vector<std::string> differences_once_loaded() {
    const Scn wanted = source.scn();
    const bool loaded = reaches([&](const monitor::MirrorStatus& status) {
      return (status.baseline == "done" || status.baseline == "given_scn") && status.applied.scn > wanted &&
             std::ranges::count(status.tables, "in_step", &monitor::TableStatus::state) ==
                 std::ssize(status.tables);
    });
    return loaded ? target->differences(source.state()) : std::vector{server.log()};
  }

  snapshots::Store store() const { return {real_disk(), folder / "server-state/snapshots/orders"}; }

  // `load_has_begun` tells when to kill both sides for the second time.
  void survive_everything(const std::function<bool()>& load_has_begun) {
    fill_tables(200);
    connect();
    auto long_running = source.begin();
    long_running.update(stock_rows[0], {{"NOTE", "begun before the baseline"}});
    source.switch_log();
    churn(5);
    flashback->fail("%NOTES%ROWID >=%", connection_lost);
    flashback->fail("%STOCK%ROWID >=%ROWID <%", connection_lost);
    start();
    ASSERT_TRUE(waits_for_the_source());
    EXPECT_THAT(server.run({"status"}).out, HasSubstr("not yet consistent"));
    churn(20);
    agent.kill();
    server.kill();
    churn(20);
    flashback->forget_undo();
    flashback->mend();
    server.start();
    agent.start();
    ASSERT_TRUE(await([&] {
      churn(1);
      return load_has_begun();
    }));
    server.kill();
    agent.kill();
    churn(20);
    long_running.commit();
    start();
    EXPECT_THAT(differences_once_loaded(), IsEmpty());
    ASSERT_THAT(store().list(), SizeIs(1));
    EXPECT_FALSE(store().list().front().manifest.value().is_consistent());
  }

  void survive_everything() {
    survive_everything([&] { return mirror().baseline != "reading"; });
  }

  std::optional<sim::Flashback> flashback;
  std::unique_ptr<TargetDatabase> target = make_sqlite_database();
  const sim::Table* stock = nullptr;
  const sim::Table* notes = nullptr;
  std::vector<sim::RowRef> stock_rows;
  std::vector<sim::RowRef> note_rows;
  sim::Random random{1};
  std::mt19937 dice{1};
};

}  // namespace redomirror::test
