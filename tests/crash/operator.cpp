#include "tests/crash/operator.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/log.h"
#include "failover/drill.h"
#include "restore/rebuild.h"
#include "targets/target_factory.h"
#include "tests/crash/rules.h"
#include "verify/verifier.h"

namespace redomirror::crash {
namespace {

constexpr std::array optional_parts{"BANK.EVENTS", "BANK.TRANSFERS", "BANK.LETTERS", "BANK.BRANCHES",
                                    optional_column};

// After a change of names or of the filter, a table that was made by hand can be in the way.
bool blames_a_strange_table(const monitor::MirrorStatus& status) {
  return std::ranges::any_of(status.alarms, [](const monitor::Alarm& alarm) {
    return alarm.problem.find("another table") != std::string::npos ||
           alarm.problem.find("is not recorded as the copy") != std::string::npos ||
           alarm.problem.find("it has no column") != std::string::npos;
  });
}

// Verify takes readers of its own.
class BorrowedReader final : public source::Reader {
 public:
  explicit BorrowedReader(source::Reader& reader) : reader_(reader) {}

  Scn current_scn() override { return reader_.current_scn(); }
  source::Description describe(Scn scn) override { return reader_.describe(scn); }
  std::vector<source::TablePlan> plan(std::span<const TablePtr> tables, std::uint64_t bytes) override {
    return reader_.plan(tables, bytes);
  }
  void read(const source::RowQuery& query, const source::BlockSink& take) override {
    reader_.read(query, take);
  }
  void digest(const source::DigestQuery& query, const source::BlockSink& take) override {
    reader_.digest(query, take);
  }
  void dump(const source::DumpRequest& request, const source::BlockSink& take) override {
    reader_.dump(request, take);
  }
  std::vector<source::SchemaObject> schema_objects(std::span<const std::string> owners) override {
    return reader_.schema_objects(owners);
  }

 private:
  source::Reader& reader_;
};

std::set<std::string> tables_in(const monitor::MirrorStatus& status, const std::set<std::string>& states) {
  std::set<std::string> names;
  for (const monitor::TableStatus& table : status.tables) {
    if (states.contains(table.state)) names.insert(table.owner + '.' + table.name);
  }
  return names;
}

}  // namespace

// A command may well be refused; what it must never do is leave a false claim behind.
template <class Command>
bool Operator::command(const char* name, const Command& work) {
  bool done = false;
  server_.with_engine([&](mirror::Engine& engine) {
    try {
      work(engine);
      done = true;
    } catch (const Error&) {
      ++world_.tally[std::string(name) + " refused"];
    } catch (const verify::Stopped&) {
      ++world_.tally[std::string(name) + " given up"];
    }
  });
  if (done) ++world_.tally[name];
  return done;
}

void Operator::meddle() {
  const auto ask = [&](const char* name, const mirror::Command& order) {
    command(name, [&](mirror::Engine& engine) { engine.ask(order); });
  };
  switch (roll(dice_, 0, 24)) {
    case 0:
    case 1:
    case 2: return change_filter();
    case 3: return rename_on_target();
    case 4:
    case 5: return reload({optional_parts.at(dice_() % 3), "BANK.ACCOUNTS"});
    case 6: return ask("pauses", mirror::Pause());
    case 7:
    case 8: return ask("resumes", mirror::Resume());
    case 9: return skip();
    case 10: return verify_and_repair();
    case 11: take_snapshot(); return drill();
    case 12: restore(); return drill();
    case 13: return server_.target().drop_table(one_in(dice_, 2));
    case 14:
    case 15: return server_.target().back_up();
    case 16:
    case 17:
      if (!server_.target().roll_back()) return;
      has_lost_something_ = true;
      ++world_.tally["targets rolled back"];
      return;
    case 18: agent_.back_up_folder(); return server_.back_up_folder();
    case 19: return lose_folder(one_in(dice_, 2) ? static_cast<Machine&>(agent_) : server_, one_in(dice_, 3));
    case 20: world_.oldest_undo = world_.source_scn(); return;
    case 21:
    case 22: return add_schema();
    case 23: return load_into_live_target();
    default:
      if (world_.logs.written > world_.history.record_count() / 2) promote();
  }
}

// That state is over too soon for meddle() to meet it often.
void Operator::meet_uneven_target() {
  switch (roll(world_.lane_dice, 0, 9)) {
    case 0:
      command("pauses of an uneven target", [](mirror::Engine& engine) { engine.ask(mirror::Pause()); });
      return;
    case 1: return verify_and_repair();
    case 2: return reload({"BANK.ACCOUNTS"});
    case 3: ++world_.tally["backups of an uneven target"]; return server_.target().back_up();
    case 4:
      if (world_.logs.written <= world_.history.record_count() / 2) return;
      ++world_.tally["tries to promote an uneven target"];
      return promote();
    default: return;
  }
}

void Operator::change_filter() {
  // Only one change can be told at each SCN, and this source writes no more.
  if (world_.source_scn() >= world_.history.last_commit_scn()) return;
  std::vector<std::string>& exclude = world_.filter.exclude;
  const std::string part = optional_parts.at(dice_() % optional_parts.size());
  // Parts come back more often than they go.
  if (!exclude.empty() && !one_in(dice_, 3)) {
    exclude.pop_back();
  } else if (std::ranges::count(exclude, part) == 0) {
    exclude.push_back(part);
  }
  agent_.take_filter();
  ++world_.tally["filter changes"];
}

void Operator::add_schema() {
  if (world_.filter.include.size() != 1 || world_.source_scn() >= world_.history.last_commit_scn()) return;
  world_.filter.include.emplace_back("SHOP.*");
  agent_.take_filter();
}

void Operator::rename_on_target() {
  ApplyOptions& options = server_.settings().apply;
  if (world_.history.has_rules()) {
    options.tables = bank_rules(dice_);
    ++world_.tally["rules changed"];
    return server_.stop_cleanly();
  }
  if (options.tables.empty()) {
    options.tables = {{.pattern = "BANK.EVENTS", .target_table = "TRANSFERS"},
                      {.pattern = "BANK.TRANSFERS", .target_table = one_in(dice_, 2) ? "EVENTS" : "MOVES"}};
  } else {
    options.tables.clear();
  }
  server_.stop_cleanly();
  ++world_.tally["new names on the target"];
}

void Operator::lose_folder(Machine& machine, bool wholly) {
  machine.replace_folder(wholly);
  has_lost_something_ = true;
  ++world_.tally[wholly ? "folders lost" : "folders rolled back"];
}

// As under 'A lost state folder' in the manual. Where a baseline is possible, any dictionary will do.
void Operator::capture_again() {
  const bool is_later = server_.settings().baseline &&
                        world_.source_scn() >= world_.history.later_dictionary_scn() && one_in(dice_, 2);
  if (is_later) world_.later_start = world_.history.later_dictionary_scn();
  agent_.use_dictionary(is_later ? world_.history.later_dictionary() : world_.first_dictionary());
  agent_.replace_folder(true);
  server_.rejoin();
  ++world_.tally["rejoins"];
}

void Operator::reload(const std::set<std::string>& names) {
  command("reloads", [&](mirror::Engine& engine) {
    std::vector<TablePtr> tables = server_.source().describe(server_.source().current_scn()).tables;
    std::erase_if(tables, [&](const TablePtr& table) { return !names.contains(table->qualified_name()); });
    engine.ask(mirror::Reload{tables});
  });
}

void Operator::skip() {
  const std::vector<History::Commit>& commits = world_.history.commits();
  const auto next =
      static_cast<std::size_t>(&world_.history.last_commit_at(world_.source_scn()) - commits.data());
  const Xid xid = commits[std::min(commits.size() - 1, next + roll(dice_, 0, 2))].xid;
  has_skipped_ = true;
  command("skips", [&](mirror::Engine& engine) { engine.ask(mirror::Skip{xid}); });
}

void Operator::verify_and_repair() {
  command("comparisons", [&](mirror::Engine& engine) {
    const auto scan = verify::make_target_scan(server_.target().url(), {});
    const SteadyTime deadline = world_.clock.steady() + std::chrono::seconds(4);
    const auto carry_out = [&](verify::Run& run) {
      verify::carry_out(
          run, {engine,
                [&](const auto&, const auto&) { return std::make_unique<BorrowedReader>(server_.source()); },
                *scan,
                {},
                {.range_rows = roll(dice_, 30, 200), .patience = {}},
                [&] {
                  if (world_.clock.steady() > deadline) throw verify::Stopped("it took too long");
                },
                [&](const auto& change) { change(run); }});
    };
    verify::Run comparison;
    carry_out(comparison);
    if (comparison.total(&verify::TableResult::remaining) == 0) return;
    verify::Run repair = repair_of(comparison);
    carry_out(repair);
    if (verdict_of(repair) == verify::Run::State::repaired) ++world_.tally["repairs"];
  });
}

void Operator::take_snapshot() {
  command("snapshots", [&](mirror::Engine& engine) {
    snapshots::take_snapshot(server_.source(), engine.parts().store,
                             {.limits = {.parallel = 1}, .clock = &world_.clock});
  });
}

// A restore links and locks files, so it gets a real copy of the server's folder as that is now.
void Operator::copy_server_folder(const ScratchDirectory& folder) {
  for (const auto& [name, content] : server_.disk().files()) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << content;
  }
}

void Operator::restore() {
  const ScratchDirectory folder;
  copy_server_folder(folder);
  const snapshots::Store store{real_disk(), folder / "server/snapshots"};
  const restore::MirrorStart start{folder / "server/mirror", server_.settings().baseline};
  Scn point = 0;
  std::vector<std::string> tables;
  try {
    const std::vector<restore::Base> ranges =
        restore::Survey(store)
            .window({real_disk(), folder / "server/journal", {.read_only = true}}, start)
            .ranges;
    if (ranges.empty()) return;
    const restore::Base& range = ranges[dice_() % ranges.size()];
    point = roll(dice_, range.from_scn, range.to_scn);
    restore::Plan plan =
        restore::make_plan({.feed_folder = folder / "server", .store = store, .mirror = start, .scn = point});
    restore::rebuild(plan, *make_target("sqlite:" + (folder / "restored.db").string()),
                     {.apply = {.tables = world_.history.has_rules() ? server_.settings().apply.tables
                                                                     : std::vector<TableRule>()}});
    for (const auto& [object, table] : plan.tables) tables.push_back(table.names.back()->qualified_name());
  } catch (const Error& refusal) {
    log_debug(refusal.what());
    ++world_.tally["restores refused"];
    return;
  }
  SqliteDatabase restored(folder / "restored.db");
  for (const std::string& table : tables) {
    const sim::TableState& expected = world_.history.state_at(point).at(table);
    const std::string difference = world_.history.has_rules()
                                       ? difference_by_rules(restored, table, expected, false)
                                       : difference_of(restored, table, expected, false);
    if (!difference.empty()) throw Violation{fmt::format("a restore to SCN {}: {}", point, difference)};
  }
  ++world_.tally["restores"];
}

// Always into the same place.
void Operator::drill() {
  const ScratchDirectory folder;
  copy_server_folder(folder);
  const auto drill_into = [&](Target& target) {
    return failover::run_drill({.feed_folder = folder / "server",
                                .store = {real_disk(), folder / "server/snapshots"},
                                .mirror = {folder / "server/mirror", server_.settings().baseline}},
                               {}, target, {});
  };
  const auto place = [](const Path& file) {
    return make_target("sqlite:" + file.string(), {.position_name = failover::drill_position_name});
  };
  try {
    if (server_.target().has_position()) {
      drill_into(*place(server_.target().file()));
      throw Violation{"a drill was let into the mirror's target"};
    }
  } catch (const UsageError&) {
    ++world_.tally["drills into the live target refused"];
  }
  try {
    const mirror::Promotion promotion = drill_into(*place(drills_ / "drill.db")).promotion;
    SqliteDatabase copy(drills_ / "drill.db");
    for (const TablePtr& table : promotion.source.tables) {
      const std::string name = table->qualified_name();
      const std::string difference =
          difference_of(copy, name, world_.history.state_at(promotion.position.scn).at(name), false);
      if (!difference.empty())
        throw Violation{fmt::format("a drill at SCN {}: {}", promotion.position.scn, difference)};
    }
    ++world_.tally["drills"];
  } catch (const Error& refusal) {
    log_debug(refusal.what());
    ++world_.tally["drills refused"];
  }
}

// As `snapshot load` begins. The mirror may be running, paused or down.
void Operator::load_into_live_target() {
  if (!server_.target().has_position()) return;
  try {
    const auto target = server_.target().connection();
    target->connect();
    target->claim({Writer::Kind::load, "load"});
  } catch (const UsageError&) {
    ++world_.tally["loads into the live target refused"];
    return;
  }
  throw Violation{"a load was let into the mirror's target"};
}

void Operator::promote() {
  std::optional<mirror::Promotion> promotion;
  command("promotions", [&](mirror::Engine& engine) {
    const failover::Promoter::Agent agent{
        [] { return monitor::FeedStatus(); },
        [&](const std::string& reason) {
          const bool is_over = mirror::has_promotion(server_.disk(), "server/mirror");
          server_.refuse_agent(is_over ? failover::promotion_refusal(engine.name()) : reason);
        }};
    promotion = failover::Promoter(engine, agent, {.keep_delay = true, .keep_helpers = true}, {}).promote();
  });
  has_promoted_ = mirror::has_promotion(server_.disk(), "server/mirror");
  if (!promotion) return;
  if (world_.history.has_rules()) throw Violation{"a mirror with rules was promoted"};
  server_.target().check_ledger(true);
  // A journal that is being sent again tells of an earlier filter.
  if (promotion->source.as_of < promotion->target_position) return;
  if (promotion->unapplied_transactions > 0) return;  // The delay may hold back a table's creation.
  const std::set<std::string> whole =
      tables_in(server_.status().value_or(monitor::MirrorStatus()), {"in_step"});
  for (const TablePtr& table : promotion->source.tables) {
    if (!whole.contains(table->qualified_name()))
      throw Violation{"promoted without " + table->qualified_name()};
  }
}

void Operator::check(const monitor::MirrorStatus& status) const {
  if (const std::string refusal = agent_.refusal();
      !refusal.empty() && !has_lost_something_ && refusal.find("promoted") == std::string::npos)
    throw Violation{refusal};
  if (status.state != "stopped" || has_skipped_) return;
  if (blames_a_strange_table(status) && server_.target().has_had_tables_made_by_hand()) return;
  const auto alarm =
      std::ranges::find(status.alarms, monitor::alarm_kind::apply_stopped, &monitor::Alarm::kind);
  const std::string problem = alarm == status.alarms.end() ? "" : alarm->where + ": " + alarm->problem;
  const auto says = [&](const char* words) { return problem.find(words) != std::string::npos; };
  const bool lacks_journal = says("no longer reaches back") || says("the changes between are missing");
  // A baseline gives up on a source whose undo keeps running out.
  const bool lacks_baseline = says("snapshot too old") || says("table definition has changed");
  if (!(has_lost_something_ && lacks_journal) && !lacks_baseline) throw Violation{"it stopped: " + problem};
}

void Operator::mend(const monitor::MirrorStatus& status) {
  const bool lacks_journal =
      status.state == "stopped" && std::ranges::any_of(status.alarms, [](const auto& alarm) {
        return alarm.remedy.find("docs/operations.md") != std::string::npos;
      });
  if (!agent_.refusal().empty() || lacks_journal) return capture_again();
  if (blames_a_strange_table(status)) server_.target().drop_tables_made_by_hand();
  for (const monitor::Alarm& alarm : status.alarms) {
    if (alarm.problem.starts_with("it keeps past rows"))
      server_.target().give_up_past_rows(alarm.where.substr(0, alarm.where.find(',')));
  }
  if (status.state == "paused" || status.state == "stopped")
    command("resumes", [](mirror::Engine& engine) { engine.ask(mirror::Resume()); });
  if (status.state == "stopped" && has_skipped_)
    return reload(tables_in(status, {"in_step", "diverged", "out_of_step", "changing"}));
  if (status.state != "idle") return;
  // With a baseline, only what the operator has spoilt by skipping needs the operator.
  const std::set<std::string> lacking = tables_in(status, {"out_of_step"});
  if (!lacking.empty() && !server_.settings().baseline) reload(lacking);
  const std::set<std::string> diverged = tables_in(status, {"diverged"});
  if (!diverged.empty()) one_in(dice_, 3) ? reload(diverged) : verify_and_repair();
}

bool Operator::is_all_well(const monitor::MirrorStatus& status) {
  if (status.applied.scn < world_.history.last_commit_scn() || server_.target().is_tampered_with())
    return false;
  if (world_.history.has_rules() &&
      !server_.target().has_column("BANK.ACCOUNTS", mark_of(server_.settings().apply.tables)))
    return false;
  std::set<std::string> wanted;
  for (const TablePtr& table : server_.source().describe(world_.source_scn()).tables)
    wanted.insert(table->qualified_name());
  const std::set<std::string> whole = tables_in(status, {"in_step"});
  const bool has_others =
      !tables_in(status, {"loading", "diverged", "out_of_step", "changing", "unknown"}).empty();
  return !has_others && whole == wanted;
}

}  // namespace redomirror::crash
