#include "verify/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "oracle/dictionary/table_choice.h"
#include "verify/range_check.h"
#include "verify/repair.h"
#include "verify/schema_check.h"

namespace redomirror::verify {
namespace {

using namespace std::chrono_literals;
using TableState = TableResult::State;
using SourceFault = source::SourceError::Kind;

constexpr std::uint64_t first_range_rows = 10'000;
constexpr std::uint64_t range_bytes = std::uint64_t{64} << 20U;
constexpr std::size_t rows_a_repair = 200;
constexpr int most_repair_rounds = 3;
constexpr int most_overdue_rows = 3;
constexpr int most_target_refusals = 4;
constexpr Duration patience_with_schema = 5s;

// The range must start over, since a DDL or a reload came for its table.
struct Disturbed : std::exception {};
// Apply has waited long enough.
struct Overdue : std::exception {};
// Not the fault of the table at hand.
struct RunFailure : Error {
  explicit RunFailure(const Error& cause) : Error(cause) {}
};
struct PassedOver : std::runtime_error {
  using std::runtime_error::runtime_error;
};

SteadyTime steady_now() { return real_clock().steady(); }

std::string note_of(const Error& error) {
  return (error.where().empty() ? "" : error.where() + ": ") + error.problem() +
         (error.remedy().empty() ? "" : "; " + error.remedy());
}

TablePtr find_table(const mirror::Level& level, std::uint32_t object) {
  const TableSet& tables = level.applier.tables();
  const LedgerEntry* entry = tables.ledger().find(object);
  if (entry == nullptr || !tables.definitions().contains(object))
    throw PassedOver("it is no longer mirrored");
  if (entry->state == LedgerEntry::State::undecodable) throw PassedOver(entry->reason);
  if (entry->state == LedgerEntry::State::loading) throw PassedOver("it is being loaded");
  if (!entry->takes_all_changes())
    throw PassedOver("it is out of step: load it again with `redomirror reload`");
  return tables.definitions().at(object);
}

constexpr std::uint64_t outdated_revision = UINT64_MAX;  // No table has it.

std::uint64_t revision_in(const Run& run, const std::string& table) {
  return run.divergences.contains(table) ? run.divergences.at(table) : 0;
}

class Verifier {
 public:
  Verifier(const Run& run, const RunContext& context)
      : run_(run), context_(context), source_(counting_reader([this] { check(); })) {}

  Verifier(const Verifier&) = delete;
  Verifier& operator=(const Verifier&) = delete;
  ~Verifier() { end_range(); }

  void carry_out() {
    with_retries([&] {
      source_->current_scn();
      context_.scan.connect();
      if (!run_.has_tables) list_tables();
    });
    for (index_ = 0; index_ < run_.tables.size(); ++index_) {
      if (result().state == TableState::pending) verify_table();
    }
    record_verdicts();
  }

 private:
  const TableResult& result() const { return run_.tables[index_]; }

  template <class Change>
  void update(const Change& change) {
    context_.update([&](Run& run) {
      run.link_bytes += std::exchange(link_bytes_, 0);
      const auto held =
          static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::milliseconds>(longest_hold_).count());
      run.longest_hold_ms = std::max(run.longest_hold_ms, held);
      change(run);
    });
  }
  void show(const std::string& progress) {
    update([&](Run& run) { run.progress = progress; });
  }

  std::unique_ptr<source::Reader> counting_reader(std::function<void()> check) {
    return context_.open_source(std::move(check), [this](std::size_t bytes) { link_bytes_ += bytes; });
  }

  void check() const {
    context_.check_wanted();
    if (watching_ && context_.engine.watch().is_disturbed()) throw Disturbed();
  }

  void rest_until(SteadyTime end) const {
    for (check(); steady_now() < end; check())
      std::this_thread::sleep_for(std::min<Duration>(end - steady_now(), 50ms));
  }

  // Time in which nothing was read buys no burst.
  void pace(std::uint64_t bytes) {
    constexpr std::uint64_t step = 16 << 10;
    unpaced_bytes_ += bytes;
    if (unpaced_bytes_ < step) return;
    const double seconds =
        run_.rate == 0 ? 0 : static_cast<double>(unpaced_bytes_) / static_cast<double>(run_.rate);
    unpaced_bytes_ = 0;
    paced_until_ = std::max<SteadyTime>(paced_until_, steady_now() - 100ms) +
                   std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
    rest_until(paced_until_);
  }

  // Returns once apply's thread has done `work`, and throws what that threw.
  void meet(const std::function<void(const mirror::Level&)>& work) {
    const SteadyTime asked = steady_now();
    bool has_met = false;
    const auto timed = [&](const mirror::Level& level) {
      has_met = true;
      held_since_ = steady_now();
      const auto note_hold = [&] { longest_hold_ = std::max(longest_hold_, steady_now() - held_since_); };
      try {
        work(level);
      } catch (...) {
        note_hold();
        throw;
      }
      note_hold();
    };
    try {
      context_.engine.ask(mirror::AtLevel{timed}, [&] {
        context_.check_wanted();
        // Not by show(), which reads what the work may be counting just now.
        if (steady_now() - asked < 2s) return;
        const char* awaited = context_.engine.state() == mirror::State::delaying
                                  ? "waiting for the mirror's delay to let the rest of an SCN's commits pass"
                                  : "waiting for apply to finish the commits of an SCN";
        context_.update([&](Run& run) { run.progress = awaited; });
      });
    } catch (const Error& error) {
      if (!has_met) throw RunFailure(error);
      throw;
    }
  }

  // Tries again for as long as the limits say, if the failure is one that may pass.
  template <class Step>
  void with_retries(const Step& step) {
    std::optional<SteadyTime> failing_since;
    int target_refusals = 0;
    for (Duration pause = 100ms;; pause = std::min<Duration>(pause * 2, 5s)) {
      std::optional<Error> failure;
      bool concerns_all = false;
      try {
        return step();
      } catch (const source::SourceError& error) {
        if (error.kind() == SourceFault::refused) throw;
        if (error.kind() == SourceFault::too_old) range_rows_ = std::max<std::uint64_t>(1, range_rows_ / 4);
        concerns_all = error.kind() == SourceFault::unreachable;
        failure = error;
      } catch (const TargetError& error) {
        concerns_all = error.recovery() == Recovery::reconnect;
        // Most are lasting, and one that waited for a lock has kept apply waiting too.
        if (error.recovery() == Recovery::stop ||
            (!concerns_all && ++target_refusals == most_target_refusals))
          throw;
        failure = error;
      } catch (const Disturbed&) {
        failure.emplace("", "a DDL or a reload keeps changing it", "compare it again later");
      }
      end_range();
      if (!failing_since) failing_since = steady_now();
      if (steady_now() - *failing_since >= context_.limits.patience) {
        if (concerns_all) throw RunFailure(*failure);
        throw Error(*failure);
      }
      show("trying again: " + note_of(*failure));
      rest_until(steady_now() + pause);
    }
  }

  void list_tables() {
    dictionary::TableChoice choice(run_.patterns);
    std::vector<TableResult> tables;
    std::map<std::string, std::uint64_t> revisions;
    meet([&](const mirror::Level& level) {
      for (const auto& [object, table] : level.applier.tables().definitions()) {
        if (!choice.takes(table->owner, table->name)) continue;
        tables.push_back({object, table->qualified_name()});
        const LedgerEntry* entry = level.applier.tables().ledger().find(object);
        if (entry != nullptr && entry->revision != 0) revisions[table->qualified_name()] = entry->revision;
      }
    });
    choice.require_all_matched("mirrored table", "see `redomirror status --tables`");
    if (tables.empty()) throw Error("", "no mirrored table matches", "see `redomirror status --tables`");
    std::ranges::sort(tables, {}, &TableResult::name);
    update([&](Run& run) {
      run.tables = std::move(tables);
      run.divergences = std::move(revisions);
      run.has_tables = true;
    });
  }

  // A verdict counts unless the table has diverged again since, perhaps in a range that was done.
  void record_verdicts() {
    const auto record = [&](TableSet& tables, AppliedPosition&) {
      for (const TableResult& table : run_.tables) {
        const LedgerEntry* entry = tables.ledger().find(table.object);
        if (entry == nullptr || entry->revision != revision_in(run_, table.name)) continue;
        // The ledger is about rows alone.
        const bool is_equal = table.is_finished() && table.remaining == 0;
        if (is_equal && table.columns_left_out.empty() && entry->state == LedgerEntry::State::diverged)
          tables.ledger().edit(table.object).become(LedgerEntry::State::whole);
        if (table.remaining > 0 && entry->state == LedgerEntry::State::whole) {
          tables.ledger()
              .edit(table.object)
              .become(LedgerEntry::State::diverged,
                      fmt::format("comparison {} found rows that differ", run_.id));
        }
      }
    };
    with_retries([&] { meet([&](const mirror::Level& level) { level.applier.transact(record); }); });
  }

  void verify_table() {
    range_rows_ = std::min(first_range_rows, context_.limits.range_rows);
    const auto conclude = [&](TableState state, const std::string& note) {
      end_range();
      update([&](Run& run) {
        run.tables[index_].state = state;
        if (!note.empty()) run.tables[index_].note = note;
      });
    };
    try {
      while (!result().to_compare.empty()) {
        show(fmt::format("{}: {} rows so far", result().name, result().rows));
        first_outcome_.reset();
        with_retries([&] { verify_next_range(); });
      }
      with_retries([&] { verify_schema(); });
      conclude(result().has_work_left()     ? TableState::different
               : result().differences() > 0 ? TableState::repaired
                                            : TableState::equal,
               "");
    } catch (const PassedOver& reason) {
      conclude(TableState::skipped, reason.what());
    } catch (const RunFailure&) {
      throw;
    } catch (const Error& error) {
      conclude(TableState::failed, note_of(error));
    }
  }

  // Apply makes the parts of a schema between its transactions, and gets some time for that.
  void verify_schema() {
    const SteadyTime deadline = steady_now() + patience_with_schema;
    std::optional<SchemaVerdict> verdict;
    for (bool is_first = true; !verdict; is_first = false) {
      if (!is_first) rest_until(steady_now() + 100ms);
      meet([&](const mirror::Level& level) {
        const TablePtr table = find_table(level, result().object);
        if (is_first && run_.repairs())
          level.applier.transact(
              [&](TableSet& tables, AppliedPosition&) { tables.schema_queue().add(table->object); });
        if (!level.applier.tables().schema_queue().contains(table->object) || steady_now() > deadline)
          verdict = schema_check_.of(level.applier.tables(), table);
      });
    }
    update([&](Run& run) {
      run.tables[index_].schema_differences = verdict->differences;
      run.tables[index_].schema_notes = std::move(verdict->notes);
    });
  }

  // Apply waits only while the target's snapshot is taken.
  void begin_range() {
    end_range();
    context_.scan.connect();
    meet([&](const mirror::Level& level) {
      const TablePtr table = find_table(level, result().object);
      scn_ = level.scn;
      // A target that went back can diverge again in the very same way, so the revision at the end is no
      // proof.
      if (level.applier.tables().ledger().find(table->object)->revision != revision_in(run_, result().name))
        context_.update([&](Run& run) { run.divergences[run.tables[index_].name] = outdated_revision; });
      // There may be as many sequences as tables, so it is not copied for each.
      if (const TableSet& tables = level.applier.tables();
          std::exchange(values_, tables.values()) != tables.values()) {
        database_ = tables.database();
        database_.sequences.clear();
      }
      text_rules_ = level.applier.tables().options().text_rules;
      table_.emplace(level.applier.tables().named(table));
      context_.engine.watch().watch(table->object);
      context_.scan.open(*table_);
    });
    watching_ = true;
  }

  void end_range() {
    watching_ = false;
    context_.scan.close();
  }

  std::string cut_by() const {
    const KeyOrder order = context_.scan.layout().order;
    if (order == KeyOrder::none) return {};
    return fmt::format("{} {}", static_cast<int>(order), table_->column(table_->key.front()).name);
  }

  // Bounds of another key mean nothing, so the table then starts over.
  void note_layout() {
    update([&](Run& run) {
      TableResult& table = run.tables[index_];
      if (table.cut_by != cut_by()) {
        std::erase_if(run.noted_rows, [&](const NotedRow& row) { return row.table == table.name; });
        table = {.object = table.object, .name = table.name, .cut_by = cut_by()};
        first_outcome_.reset();
      }
      table.name = table_->source->qualified_name();
      table.columns_left_out = context_.scan.layout().left_out;
    });
  }

  KeyBounds next_bounds() const {
    KeyBounds bounds = result().to_compare.front();
    const std::optional<std::string> cut = context_.scan.next_bound(bounds.first, range_rows_);
    if (cut && (!bounds.end || precedes(*cut, *bounds.end, context_.scan.layout().order))) bounds.end = cut;
    return bounds;
  }

  RangeOutcome compare_range() {
    RangeOutcome outcome =
        check_range({*source_, context_.scan, *table_, scn_, database_, text_rules_,
                     [this](std::uint64_t bytes) { pace(bytes); }, context_.spool_directory},
                    bounds_);
    context_.scan.close();
    return outcome;
  }

  void verify_next_range() {
    begin_range();
    note_layout();
    if (!first_outcome_) bounds_ = next_bounds();
    RangeOutcome outcome = compare_range();
    if (!first_outcome_) first_outcome_ = outcome;
    std::string note;
    for (int round = 0; run_.repairs() && !outcome.differences.empty() && note.empty(); ++round) {
      if (round == most_repair_rounds) {
        note =
            "some rows kept changing, or collide with others in a unique index; repair again, or reload the "
            "table";
        break;
      }
      note = repair(outcome);
      begin_range();
      if (cut_by() != result().cut_by) throw Disturbed();
      outcome = compare_range();
    }
    end_range();
    if (outcome.unlisted > 0)
      note = "too many rows differ to list them: load it again with `redomirror reload`";
    update([&](Run& run) { record(run, *first_outcome_, outcome.count(), note); });
    const std::uint64_t row_bytes =
        std::max<std::uint64_t>(1, outcome.bytes / std::max<std::uint64_t>(1, outcome.rows));
    range_rows_ = std::clamp<std::uint64_t>(range_bytes / row_bytes, 1, context_.limits.range_rows);
  }

  // Returns why some rows cannot be repaired.
  std::string repair(const RangeOutcome& outcome) {
    show(fmt::format("{}: repairing {} rows", result().name, outcome.differences.size()));
    int overdue_rows = 0;
    std::size_t at_once = rows_a_repair;
    for (std::span rest(outcome.differences); !rest.empty() && overdue_rows < most_overdue_rows;) {
      std::size_t count = std::min(at_once, rest.size());
      try {
        meet([&](const mirror::Level& level) { repair_at(level, rest.first(count), outcome.seed); });
      } catch (const Overdue&) {
        at_once = std::max<std::size_t>(1, count / 4);
        if (count == 1) ++overdue_rows;
        if (count > 1) count = 0;
      }
      rest = rest.subspan(count);
      const SteadyTime released = steady_now();
      if (!rest.empty()) rest_until(released + (released - held_since_));  // Apply gets half of the time.
    }
    return overdue_rows == 0
               ? ""
               : "a single row takes longer than verify.longest_hold; raise that, or reload the table";
  }

  void repair_at(const mirror::Level& level, std::span<const compare::Difference> differences,
                 std::uint64_t seed) {
    const auto check_in_time = [this] {
      check();
      if (steady_now() - held_since_ > context_.limits.longest_hold) throw Overdue();
    };
    check();
    const TablePtr table = find_table(level, result().object);
    if (table->columns != table_->source->columns || table->keys != table_->source->keys) throw Disturbed();
    const std::uint64_t earlier = level.applier.tables().ledger().find(table->object)->revision;
    repair_rows({level, *counting_reader(check_in_time), context_.scan, table, seed, context_.spool_directory,
                 check_in_time},
                differences);
    if (earlier != revision_in(run_, result().name)) return;
    const std::uint64_t revision = level.applier.tables().ledger().find(table->object)->revision;
    context_.update([&](Run& run) { run.divergences[run.tables[index_].name] = revision; });
  }

  void record(Run& run, const RangeOutcome& found, std::uint64_t remaining, const std::string& note) const {
    using Kind = compare::Difference::Kind;
    TableResult& table = run.tables[index_];
    run.bytes_read += found.bytes;
    table.scn = scn_;
    table.rows += found.rows;
    table.unlisted += found.unlisted;
    table.remaining += remaining;
    if (!note.empty()) table.note = note;
    for (const compare::Difference& row : found.differences) {
      ++(row.kind == Kind::missing ? table.missing : row.kind == Kind::extra ? table.extra : table.changed);
      if (run.noted_rows.size() < Run::most_noted_rows)
        run.noted_rows.push_back(
            {table.name, row.kind, row.kind == Kind::extra ? row.target.label : row.source.label});
    }
    if (remaining > 0) table.differing.push_back(bounds_);
    if (bounds_.end == table.to_compare.front().end) {
      table.to_compare.erase(table.to_compare.begin());
    } else {
      table.to_compare.front().first = bounds_.end;
    }
  }

  const Run& run_;
  const RunContext& context_;
  std::unique_ptr<source::Reader> source_;
  SchemaCheck schema_check_{context_.engine.objects().objects()};
  std::uint64_t link_bytes_ = 0;  // Not yet in the run.
  std::uint64_t unpaced_bytes_ = 0;
  SteadyTime paced_until_{};
  SteadyTime held_since_{};
  Duration longest_hold_{};

  std::size_t index_ = 0;  // Of the table at hand.
  std::uint64_t range_rows_ = first_range_rows;
  std::optional<MirrorTable> table_;
  DatabaseInfo database_;
  ValueContextPtr values_;  // Apply makes another whenever its database may differ.
  std::vector<std::string> text_rules_;
  Scn scn_ = 0;
  bool watching_ = false;
  KeyBounds bounds_;
  std::optional<RangeOutcome> first_outcome_;  // Of this range: a retry may find it half repaired.
};

}  // namespace

void carry_out(const Run& run, const RunContext& context) { Verifier(run, context).carry_out(); }

}  // namespace redomirror::verify
