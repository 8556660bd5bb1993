#include "tests/formats/fixture.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

namespace fs = std::filesystem;

sim::Options chinese_source() {
  sim::Options options;
  options.charset = sim::Charset::zhs16gbk;
  options.exports_dictionary = true;
  return options;
}

class MidWorkMaker : private FixtureMaker {
 public:
  MidWorkMaker() : FixtureMaker(chinese_source()) {}

  void make(const Path& destination) {
    configure_with(source_keys(flashback_.value()));
    order({"user", "token", "monitoring"});
    start();
    work();
    configure_with("");
    flashback_.reset();
    fs::remove(folder / "source.db");
    keep(destination);
  }

 private:
  // The journal must outlast any release that opens it.
  void configure_with(const std::string& source_keys) {
    configure({.source = source_keys,
               .server = "keep_journal = '10000d'\ntransaction_memory = '64KB'",
               .dictionary = "dictionary.txt"});
  }

  void work() {
    commit_some();
    source.ddl().add_column(orders_, sim::number("DISCOUNT").with_default(5));
    auto small = source.begin();
    const sim::RowRef begun_early = small.insert(notes_, {"begun early", std::string(5000, 'e')});
    const sim::Savepoint savepoint = small.savepoint();
    small.insert(notes_, {"undone later", sim::null});
    auto large = source.begin();
    for (int row = 0; row < 90; ++row) large.insert(parts_, {row, std::string(900, 'x')});
    commit_some();
    require_step(catch_up().empty(), "mirroring");
    order({"snapshot", "take"});
    write_source_state("at-snapshot.jsonl");

    commit_some();
    require_step(catch_up().empty(), "mirroring after the snapshot");
    order({"pause"});
    write_source_state("at-pause.jsonl");
    commit_some();
    await_past([&] { return server_status().agents.at(0).received.scn; });
    require_success(server.stop());
    commit_some();
    await_past([&] { return agent_status().captured.scn; });
    require_success(agent.stop());
    require_step(remove_needless_logs() > 2, "leaving the open transactions' logs behind");

    small.rollback_to(savepoint);
    small.update(begun_early, {{"SUBJECT", "ended late"}});
    small.commit();
    large.commit();
    source.ddl().rename_column(orders_, "DISCOUNT", "REBATE");
    commit_some();
    end_source();
  }

  // Each round changes rows of the round before, so that every stage depends on what the last one stored.
  void commit_some() {
    auto transaction = source.begin();
    if (++round_ > 1) {
      transaction.update(last_order_, {{"ITEM", "已发货"}});
      transaction.remove(last_twin_);
    }
    sim::Values values{round_, "订单"};
    values.resize(orders_.user_columns().size(), round_);
    last_order_ = transaction.insert(orders_, values);
    for (int twin = 0; twin < 2; ++twin)
      last_twin_ = transaction.insert(notes_, {"twin", std::string(5000, 'n')});
    transaction.commit();
  }

  void await_past(const std::function<Scn()>& reached) {
    const Scn wanted = source.scn();
    source.heartbeat();
    source.switch_log();
    require_step(await([&] { return reached() >= wanted; }), "waiting for a journal");
  }

  const sim::Table& orders_ = source.create_table(
      sim::TableSpec("SHOP.ORDERS", {sim::number("ID").generated(sim::Identity::by_default).primary_key(),
                                     sim::varchar2("ITEM", 40).default_sql("'订单'")})
          .check("ORDERS_ID_CK", "id > 0", {"ID"})
          .index({"ITEM"}));
  const sim::Table& notes_ =
      source.create_table({"SHOP.NOTES", {sim::varchar2("SUBJECT", 40), sim::clob("BODY")}});
  const sim::Table& parts_ =
      source.create_table({"SHOP.PARTS", {sim::number("ID").primary_key(), sim::varchar2("TEXT", 900)}});
  std::optional<sim::Flashback> flashback_{std::in_place, source, folder / "source.db"};
  int round_ = 0;
  sim::RowRef last_order_{};
  sim::RowRef last_twin_{};
};

}  // namespace

void require_step(bool done, const std::string& step) {
  if (!done) throw std::runtime_error("making the fixture failed at: " + step);
}

std::string FixtureMaker::source_keys(const sim::Flashback& flashback) {
  return fmt::format("url = '{}'\nschemas = ['SHOP']", flashback.url(programs_folder()));
}

// The audit trail records the working directory of a command.
void FixtureMaker::order(std::vector<std::string> command) const {
  command.insert(command.end(), {"--config", "server.toml"});
  require_success(run_redomirror(std::move(command), folder.path()));
}

void FixtureMaker::write_source_state(const std::string& name) const {
  std::ofstream file(folder / name);
  sim::write_state(file, source.state());
}

std::uint32_t FixtureMaker::remove_needless_logs() {
  const std::uint32_t oldest = agent_status().logs.at(0).oldest_needed_sequence;
  for (std::uint32_t sequence = 1; sequence < oldest; ++sequence)
    fs::remove(source.files().archive(sequence));
  return oldest;
}

void FixtureMaker::end_source() {
  // Only later redo shows that no other commit shares the last one's SCN.
  for (int beat = 0; beat < 3; ++beat) source.heartbeat();
  source.switch_log();
  write_source_state("at-end.jsonl");
  write_text(folder / "end-scn", std::to_string(source.last_commit_scn()));
}

void FixtureMaker::keep(const Path& destination) const {
  copy_fixture_files(folder.path(), destination);
  for (const char* name :
       {"dictionary.json", "source.db-wal", "source.db-shm", "agent-state/lock", "server-state/lock"})
    fs::remove(destination / name);
  for (const auto& entry : fs::recursive_directory_iterator(destination)) {
    if (!entry.is_regular_file()) continue;
    const Path extension = entry.path().extension();
    if (extension == ".toml" || extension == ".json" || extension == ".jsonl") {
      replace_in_file(entry.path(), "127.0.0.1:" + std::to_string(port), fixture_address);
      replace_in_file(entry.path(), folder.path(), fixture_folder);
      replace_in_file(entry.path(), programs_folder(), fixture_programs);
    }
    for (const Path& ours : {folder.path(), source_directory(), program_path("redomirror").parent_path()})
      require_step(read_text(entry.path()).find(ours) == std::string::npos,
                   entry.path().string() + " names " + ours.string());
  }
}

Path programs_folder() { return program_path(sim::Flashback::driver_file).parent_path(); }

void make_fixture(const Path& destination) { MidWorkMaker().make(destination); }

void copy_fixture_files(const Path& from, const Path& to) {
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    if (!entry.is_regular_file()) continue;
    const Path copy = to / entry.path().lexically_relative(from);
    fs::create_directories(copy.parent_path());
    write_text(copy, read_text(entry.path()));
  }
}

void replace_in_file(const Path& file, const std::string& text, const std::string& replacement) {
  std::string content = read_text(file);
  for (auto at = content.find(text); at != std::string::npos;
       at = content.find(text, at + replacement.size()))
    content.replace(at, text.size(), replacement);
  write_text(file, content);
}

}  // namespace redomirror::test
