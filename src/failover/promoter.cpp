#include "failover/promoter.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "apply/lane_store.h"
#include "base/log.h"
#include "config/units.h"
#include "mirror/format_1.h"

namespace redomirror::failover {
namespace {

constexpr Duration agent_poll = std::chrono::milliseconds(20);
constexpr Duration patience_with_agent = std::chrono::seconds(30);
constexpr Duration patience_with_marks = std::chrono::seconds(2);

class StepsFailed : public Error {
 public:
  using Error::Error;
};

bool agent_has_more(const monitor::FeedStatus& feed) {
  return feed.link.connected && feed.reported &&
         (feed.reported->state == "capturing" || feed.reported->journal.last_batch > feed.journal.last_batch);
}

// One that failed earlier is replaced by its new attempt.
void note_step(Promotion& promotion, const mirror::PromotionStep& step) {
  std::erase_if(promotion.steps, [&](const mirror::PromotionStep& earlier) {
    return earlier.description == step.description;
  });
  promotion.steps.push_back(step);
}

// A stream that is sent again can bring a table back into the filter before the mirror has read that far.
std::vector<Error> returning_tables(const Promotion& promotion, const std::vector<LedgerEntry>& ledger) {
  std::vector<Error> obstacles;
  if (promotion.source.as_of < promotion.target_position) return obstacles;
  for (const LedgerEntry& entry : ledger) {
    const auto is_it = [&](const TablePtr& table) { return table->object == entry.object; };
    if (entry.state != LedgerEntry::State::left_behind || entry.is_left_out() ||
        std::ranges::none_of(promotion.source.tables, is_it))
      continue;
    obstacles.emplace_back("",
                           entry.qualified_name() + " is in the filter again, and lacks what it has missed",
                           "let the mirror load it first, or exclude it");
  }
  return obstacles;
}

bool is_uneven(Target& connected) {
  RowStore* store = connected.row_store();
  return store != nullptr && !store->lane_store().settle().value_or(LaneRecord{}).committed.empty();
}

}  // namespace

TakeoverPlan plan_promotion(Target& target, const Promotion& promotion, const ApplyOptions& apply,
                            const PromoteOptions& options, const SourceObjects& objects) {
  return plan_takeover(target, promotion.source.database, promotion.source.tables,
                       {apply, options.keep_helpers, objects});
}

void take_over(Target& target, Promotion& promotion, const std::function<TakeoverPlan()>& plan, bool force) {
  std::optional<AppliedPosition> applied = target.connect().applied;
  if (applied && !applied->promoted) {
    applied->position = promotion.position;
    applied->promoted = true;
    ++applied->commits;
    target.begin();
    target.commit(*applied);
  }
  std::erase_if(promotion.steps, [](const mirror::PromotionStep& step) { return !step.failure.empty(); });
  std::vector<Error> failures;
  bool lost = false;  // The connection, so that no later step can succeed.
  const TakeoverPlan takeover = plan();
  for (const TakeoverStep& step : takeover.steps) {
    try {
      step.run();
      note_step(promotion, {step.kind, step.description, ""});
    } catch (const Error& error) {
      target.rollback();
      note_step(promotion, {step.kind, step.description, error.problem()});
      lost = recovery_of(error) == Recovery::reconnect;
      if (lost || !step.may_fail) failures.push_back(error.within(step.description));
      if (lost) break;
    }
  }
  if (!failures.empty() && (lost || !force)) {
    throw StepsFailed(target.description(),
                      fmt::format("its target is not ready yet: {} steps failed, the first at {}: {}",
                                  failures.size(), failures.front().where(), failures.front().problem()),
                      "fix that and run this again; --force passes over the steps that fail");
  }
  takeover.remove_marks();
  try {
    promotion.new_scn = scn_of_target(target).value_or(0);
  } catch (const Error& error) {
    promotion.warnings.push_back("a reverse mirror will need a baseline: " + error.problem());
  }
  promotion.finished = true;
}

TakeoverPlan Promoter::plan(Target& target, const Promotion& promotion) const {
  TakeoverPlan takeover =
      plan_promotion(target, promotion, parts_.read_settings().apply, options_, engine_.objects().objects());
  takeover.warnings.insert(takeover.warnings.begin(), warnings_.begin(), warnings_.end());
  return takeover;
}

PromotionForecast Promoter::forecast() const {
  mirror::View view = engine_.view();
  const Watermark applied = view.has_read_ledger ? view.applied() : view.settled;
  const JournalOutlook outlook = look_ahead(engine_, CommitPosition::through(applied.complete.scn));
  const monitor::FeedStatus feed = agent_.status();
  PromotionForecast forecast{{}, outlook.commits, drain_obstacles(view), source_obstacles(feed)};
  // A live source always has some redo on its way.
  const bool is_on_its_way = feed.link.connected && feed.unreceived_ms == 0;
  std::ranges::copy(redo_obstacles(feed),
                    std::back_inserter(is_on_its_way ? forecast.signs_of_life : forecast.obstacles));
  std::ranges::copy(delay_obstacles(), std::back_inserter(forecast.obstacles));

  Promotion& promotion = forecast.promotion;
  promotion.source = outlook.source;
  promotion.position = outlook.complete;
  promotion.commit_time = outlook.commit_time;
  promotion.discarded_transactions = view.open_transactions;
  if (options_.keep_delay && view.delay > Duration()) {
    promotion.position = CommitPosition::through(applied.complete.scn);
    promotion.commit_time = applied.source_time;
    promotion.source.tables = outlook.held_tables;
    promotion.unapplied_transactions = std::exchange(forecast.waiting_transactions, 0);
  }
  if (parts_.journal.stats().durable == 0)
    forecast.obstacles.emplace_back("", "it has received nothing from its agent", "promote another mirror");
  std::vector<Error> lacks;
  try {
    const auto target = parts_.make_target();
    TakeoverPlan takeover = plan(*target, promotion);
    for (const TakeoverStep& step : takeover.steps)
      promotion.steps.push_back({step.kind, step.description, ""});
    promotion.warnings = std::move(takeover.warnings);
    lacks = std::move(takeover.obstacles);
    promotion.target_position = takeover.applied.value_or(AppliedPosition()).position;
    std::ranges::copy(returning_tables(promotion, takeover.ledger), std::back_inserter(lacks));
    // The target has just said what it holds, which a paused mirror or one that is not running cannot know.
    // One that is empty will get all its tables from the journal, unless they are to come from elsewhere.
    // One of format 1 also seems empty, but the checkpoint knows better.
    const mirror::Settings settings = parts_.read_settings();
    view.has_read_ledger = takeover.applied || (!settings.baseline && settings.start_scn == 0 &&
                                                view.settled_if == CommitPosition());
    view.apply.ledger.clear();
    for (const LedgerEntry& entry : takeover.ledger) view.apply.ledger[entry.object] = entry;
    view.apply.origin = takeover.applied.value_or(AppliedPosition()).origin;
    view.apply.vouches_for_tables = takeover.applied.value_or(AppliedPosition()).vouches_for_tables;
  } catch (const Error& error) {
    forecast.obstacles.emplace_back("", error.where() + ": " + error.problem(), error.remedy());
  }
  const std::vector<Error> of_tables = table_obstacles(view);
  const bool is_known = view.has_read_ledger || forecast.obstacles.empty() ||
                        view.load.stage != mirror::LoadProgress::Stage::none;
  if (is_known) forecast.obstacles.insert(forecast.obstacles.begin(), of_tables.begin(), of_tables.end());
  forecast.obstacles.insert(forecast.obstacles.end(), lacks.begin(), lacks.end());
  add_outlook_warnings(outlook, view, promotion.warnings);
  if (!feed.link.connected && feed.unreceived_ms > 0) {
    promotion.warnings.push_back("its agent is not heard, so it may lack the commits of the last " +
                                 config::duration_text(std::chrono::milliseconds(*feed.unreceived_ms)));
  }
  return forecast;
}

// What the delay holds back may be the very mistake that it is kept for, so not even `force` decides this.
std::vector<Error> Promoter::delay_obstacles() const {
  if (options_.keep_delay || options_.apply_delayed || parts_.read_settings().delay == Duration()) return {};
  return {Error("", "it has a delay, and what that holds back may include a mistake",
                "give --keep-delay to leave those changes out, or --apply-delayed to apply them; `redomirror "
                "restore` can stop at any point between")};
}

// A database that has crashed leaves its agent running, and the agent may hold commits that we lack.
void Promoter::await_agent() const {
  const SteadyTime began = real_clock().steady();
  for (;;) {
    const monitor::FeedStatus feed = agent_.status();
    const std::vector<Error> missing = redo_obstacles(feed);
    const Duration waited = real_clock().steady() - began;
    if (!agent_has_more(feed) && (missing.empty() || !feed.link.connected || waited > patience_with_marks))
      return refuse_over(engine_.name(), missing, true);
    if (waited > patience_with_agent) {
      refuse_over(engine_.name(),
                  {Error("", "its agent is still reading or sending changes",
                         "run this again when it has caught up")},
                  true);
    }
    std::this_thread::sleep_for(agent_poll);
  }
}

// The engine's session has ended, so its checkpoint and the target both stand still.
Promotion Promoter::record_of(const mirror::View& drained, const std::vector<Error>& missing_redo) const {
  const auto target = parts_.make_target();
  const std::optional<AppliedPosition> applied = target->connect().applied;
  if (!applied) throw Error(target->description(), "nothing was mirrored into it", "promote another mirror");
  if (applied->position < drained.apply.position) throw PositionChanged(target->description());
  const mirror::Checkpoint saved =
      mirror::load_checkpoint(parts_.disk, parts_.folder, parts_.journal.stats().stream);

  Promotion promotion;
  promotion.promoted_at = parts_.clock.wall();
  // While nothing changes, the target's own position trails what has been read.
  promotion.position = promotion.target_position = applied->position;
  if (saved.applied && *saved.applied <= applied->position)
    promotion.position = std::max(promotion.position, saved.watermark.complete);
  promotion.commit_time = applied->commit_time;
  promotion.last_ddl_scn = applied->last_ddl_scn;
  promotion.discarded_transactions = drained.open_transactions;
  const JournalOutlook outlook = look_ahead(engine_, promotion.position);
  promotion.source = outlook.source;
  promotion.source.tables = outlook.held_tables;
  promotion.unapplied_transactions = outlook.commits;
  TakeoverPlan takeover = plan(*target, promotion);
  std::ranges::copy(returning_tables(promotion, takeover.ledger), std::back_inserter(takeover.obstacles));
  if (is_uneven(*target)) {
    takeover.obstacles.emplace_back("",
                                    "only some of its connections have committed the last group, so its "
                                    "target holds parts of transactions",
                                    "let the mirror run until `redomirror status` shows its tables in step");
  }
  if (!options_.force) refuse_over(engine_.name(), takeover.obstacles, true);
  promotion.warnings = takeover.warnings;
  add_outlook_warnings(outlook, drained, promotion.warnings);
  for (const auto& obstacles :
       {table_obstacles(drained), drain_obstacles(drained), missing_redo, takeover.obstacles}) {
    for (const Error& obstacle : obstacles)
      promotion.warnings.push_back("forced, although " + obstacle.problem());
  }
  return promotion;
}

void Promoter::cut_off(const std::function<void()>& last_check) {
  const std::string& name = engine_.name();
  refuse_over(name, delay_obstacles(), false);
  if (!options_.force) {
    refuse_over(name, table_obstacles(engine_.view(), true), true);
    // A switchover has its own proof, and its agent may be busy for ever with other schemas' redo.
    if (!last_check) {
      refuse_over(name, source_obstacles(agent_.status()), true);
      await_agent();
    }
  }
  agent_.refuse("mirror " + name + " is being promoted");
  try {
    // A baseline that is being read would keep the command waiting, and leaves nothing to promote anyway.
    engine_.ask(mirror::Drain{options_.keep_delay}, [&] {
      const mirror::View view = engine_.view();
      if (view.load.stage == mirror::LoadProgress::Stage::reading_baseline)
        refuse_over(name, table_obstacles(view), false);
    });
    const mirror::View drained = engine_.view();
    if (!options_.force) {
      refuse_over(name, drain_obstacles(drained), true);
      refuse_over(name, table_obstacles(drained), true);
    }
    if (last_check) last_check();
    const std::vector<Error> missing =
        options_.force ? redo_obstacles(agent_.status()) : std::vector<Error>();
    engine_.ask(mirror::Promote{[&] { return record_of(drained, missing); }});
  } catch (const std::exception&) {
    if (!record() && !engine_.is_ending()) {
      agent_.refuse("");
      engine_.ask(mirror::EndDrain());
    }
    throw;
  }
  agent_.refuse("");
}

void Promoter::prepare_target(Promotion& promotion) const {
  const auto target = parts_.make_target();
  const std::optional<AppliedPosition> applied = target->connect().applied;
  if (!applied || applied->position > promotion.position || applied->position < promotion.target_position) {
    throw Error(target->description(),
                "it is not the target that was promoted at SCN " + to_string(promotion.position),
                "put the mirror's `target` and `position_name` back");
  }
  mirror::migrate_promotion_of_format_1(*target, parts_.read_settings().apply, promotion, parts_.disk,
                                        parts_.folder);
  try {
    take_over(
        *target, promotion, [&] { return plan(*target, promotion); }, options_.force);
  } catch (const StepsFailed& failure) {
    save_promotion(parts_.disk, parts_.folder, promotion);
    throw Error("mirror " + engine_.name(), failure.problem(), failure.remedy());
  }
  save_promotion(parts_.disk, parts_.folder, promotion);
}

Promotion Promoter::promote(const std::function<void()>& last_check) {
  if (!record()) cut_off(last_check);
  Promotion promotion = record().value_or(Promotion());
  if (promotion.finished) return promotion;
  prepare_target(promotion);
  engine_.ask(mirror::EndDrain());  // Which shows the new state.
  log_info(fmt::format("mirror {}: promoted at SCN {}", engine_.name(), promotion.position.scn));
  return promotion;
}

std::string promotion_refusal(const std::string& mirror) {
  return "mirror " + mirror +
         " was promoted and has taken over from this source; stop this agent, and keep the " +
         "source's logs for `redomirror stranded`";
}

}  // namespace redomirror::failover
