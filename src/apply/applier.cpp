#include "apply/applier.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <unordered_map>

#include "apply/group_committer.h"
#include "apply/row_text.h"
#include "apply/rules/row_shaper.h"
#include "apply/rules/rule_checks.h"
#include "apply/target_taken.h"
#include "apply/write_behind.h"
#include "base/confidential.h"
#include "base/log.h"
#include "model/lob.h"
#include "model/schema_codec.h"
#include "oracle/dictionary/sql_literals.h"

namespace redomirror {
namespace {

Error failed_ddl(const SchemaChange& change, const Error& error) {
  return {fmt::format("DDL at SCN {} ({}), {}", change.scn, dictionary::mark_literals(change.text),
                      error.where()),
          error.problem(), "mend the target and start again, or replace or skip the DDL by its SCN"};
}

}  // namespace

// A target transaction holds either whole source transactions that are all still in memory, and so can be
// tried again, or a single one that is being streamed.
//
// While `behind_` is busy, the target, the tables and the keeper are its thread's.
class Applier::Engine {
 public:
  Engine(Target& target, ApplyOptions options, ApplyProgress* progress)
      : target_(target),
        options_(std::move(options)),
        own_progress_(*options_.clock),
        progress_(progress != nullptr ? *progress : own_progress_),
        tables_(target, options_, progress_),
        keeper_(target, tables_, progress_),
        writer_(target, tables_, progress_, options_.threads),
        lanes_(tables_, keeper_, writer_),
        committer_(writer_, lanes_, keeper_, progress_, *options_.clock),
        row_limit_(options_.group.first_rows) {
    keeper_.connect();
  }
  ~Engine() {
    // A cancel is lost if it comes between two statements, or before a reconnection.
    for (Duration wait{}; !behind_.ends_within(wait); wait = std::chrono::milliseconds(200)) interrupt();
    behind_.discard();
    target_.rollback();
    progress_.rolled_back();
    progress_.update([](ApplyStatistics& statistics) { statistics.writing.reset(); });
  }

  // After a failure of our own nothing is left to commit, and only abort() and flush() are harmless.
  template <class Step>
  void guarded(const Step& step) {
    if (failed_) throw std::logic_error("an Applier was used after it failed");
    try {
      step();
    } catch (...) {
      failed_ = true;
      behind_.discard();
      if (blameless_) {
        progress_.update([](ApplyStatistics& statistics) { statistics.failed_as_a_group = true; });
      } else if (streaming_) {
        progress_.stopped_at(group_.open_transaction(), ddl_scn_);
      }
      lanes_.rollback();
      throw;
    }
  }

  void start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) {
    commit_group();
    keeper_.bind_to(database, as_of);
    target_.set_source(database);
    if (!keeper_.durable() && options_.writer.kind == Writer::Kind::mirror)
      require_hiding_rules_met(tables, options_);
    shaped_.clear();
    tables_.start(database, tables);
    received_ = std::max(received_, as_of);
    if (!keeper_.durable() && options_.start_scn != 0) start_at_given_scn(database);
    is_reconciled_ = false;
    has_started_ = true;
    level_at_ = uneven_through();
    if (const auto& durable = keeper_.durable(); durable && durable->position.scn < database.dictionary_scn) {
      bridge_gap(
          database.dictionary_scn,
          Error(target_.description(),
                fmt::format("the target stands at SCN {}, but capture began at SCN {}: the changes between "
                            "are missing",
                            durable->position.scn, database.dictionary_scn),
                "capture again with a dictionary from no later than the target's SCN: see 'A lost state "
                "folder' in docs/operations.md"));
    }
    reconcile_if_level();
  }

  bool begin(const TransactionInfo& transaction) {
    if (transaction.position <= received_) return false;
    if (!behind_.busy() && keeper_.has_applied(transaction.position)) return false;
    if (!is_reconciled_) reconcile();
    if (group_.whole_transactions() == 0) group_began_ = now();
    group_.begin(transaction);
    show_gathering({{transaction, 0, options_.clock->wall()}});
    skipping_ = options_.skip_transactions.contains(transaction.xid);
    if (skipping_) begin_streaming();
    return true;
  }

  void pass_over(const SchemaChange& change) {
    behind_.finish();
    tables_.note(change);
    is_reconciled_ = false;
  }

  void change_rows(std::span<const RowChange> rows) {
    if (interrupted_) throw Interrupted();
    if (skipping_) {
      for (const RowChange& row : rows) skip_change_of(*row.table);
    } else if (tables_.has_rules()) {
      for (const RowChange& row : rows) add_by_rules(row);
    } else {
      for (const RowChange& row : rows) add(row);
    }
    progress_.update([&](ApplyStatistics& statistics) {
      if (statistics.gathering) statistics.gathering->rows += rows.size();
    });
  }

  void change_schema(const SchemaChange& change) {
    if (!change.warning.empty()) log_warning(change.warning);
    tables_.note_sequence(change);
    if (change.marks_unseen_changes()) {
      stream(true);
      return tables_.miss_changes(change.object);
    }
    // What the operator has skipped or replaced is the statement that comes with it.
    const bool only_schema = changes_only_schema(change);
    if (only_schema && !change.filter_changed &&
        (skipping_ || options_.ddl_replacements.contains(change.scn)))
      return tables_.note(change);
    // A change of the filter only happens to travel with this transaction.
    if (skipping_ && !change.filter_changed) return tables_.overrule(change, why_skipped());
    const auto replacement =
        change.filter_changed ? options_.ddl_replacements.end() : options_.ddl_replacements.find(change.scn);
    if (replacement == options_.ddl_replacements.end() && !target_.follows(change)) return;
    if (replacement == options_.ddl_replacements.end() && !change.before && !change.after &&
        tables_.is_about_shaped_table(change.text, change.owner))
      return;
    shaped_.erase(change.object);
    stream(true);
    const ApplyProgress::Activity activity(progress_, "changing the schema",
                                           change.owner + "." + change.name);
    ddl_scn_ = change.scn;
    const TablePtr& table = change.after ? change.after : change.before;
    if (table) {
      // An older dictionary would take back a new index or default, but not what a mirror has merely gained.
      if (!only_schema || change.before->schema) keeper_.note_ddl(group_.open_transaction().position.scn);
      show_gathering({{group_.open_transaction(), 0, options_.clock->wall(), table->object}});
    }
    try {
      if (replacement == options_.ddl_replacements.end()) {
        tables_.change(change, group_.open_transaction());
      } else {
        replace_ddl(change, replacement->second);
      }
    } catch (const TargetTaken&) {
      throw;
    } catch (const TargetError& error) {
      if (error.recovery() != Recovery::stop) throw;
      throw failed_ddl(change, error);
    } catch (const DuplicateKey& error) {
      throw failed_ddl(change, error);
    }
    ddl_scn_.reset();
    if (!only_schema)
      progress_.count_ddl(group_.open_transaction().position.scn, table.get(),
                          dictionary::mark_literals(change.text));
  }

  void table_fault(const TableFault& fault) {
    behind_.finish();
    if (skipping_) return skip_change_of(*fault.table);
    if (tables_.passes_over(*fault.table)) return;
    stream(false);
    blameless_ = fault.loose;
    tables_.put_out_of_step(*fault.table, fault.error(), fault.reload_mends);
    blameless_ = false;
  }

  void commit() {
    const TransactionInfo transaction = group_.open_transaction();
    received_ = transaction.position;
    if (streaming_) {
      behind_.finish();
      write_open_rows(group_, true);
      if (skipping_) record_skip(transaction);
      lanes_.commit(transaction.position, transaction.commit_time);
      streaming_ = false;
      group_.forget_open_transaction();
      progress_.count_transactions(std::exchange(skipping_, false) ? 0 : 1);
      return show_gathering({});
    }
    group_.end();
    show_gathering({});
    if (level_at_ && received_ >= *level_at_) {
      level_at_.reset();
      commit_group();
    } else if (group_.row_count() >= row_limit_ || group_.bytes() >= most_group_bytes_ ||
               now() - group_began_ >= options_.group.age) {
      commit_backlog();
    }
  }

  void abort() {
    // A transaction that is to be skipped and cannot even be read may have changed any table.
    if (skipping_ && !interrupted_) {
      for (const auto& [object, table] : tables_.definitions()) skip_change_of(*table);
      return guarded([&] { commit(); });
    }
    if (std::exchange(streaming_, false)) {
      behind_.discard();
      writer_.take_failed_transaction();  // A part's failure goes with its transaction.
      lanes_.rollback();
    }
    group_.forget_open_transaction();
  }

  void advance(CommitPosition complete) { received_ = std::max(received_, complete); }

  void flush() {
    if (streaming_) return;
    behind_.finish();
    reconcile_if_level();
    if (group_.whole_transactions() > 0) {
      commit_group();
    } else if (keeper_.durable() && !keeper_.has_applied(received_) &&
               (idle_save_is_due() || keeper_.is_uneven())) {
      committer_.commit_position_alone(received_);
    }
    row_limit_ = options_.group.first_rows;
    if (is_reconciled_) complete_schemas();
  }

  // A mirror goes back to its rows in between.
  void complete_schemas() {
    if (!keeper_.durable() || keeper_.is_uneven()) return;
    const bool is_mirror = options_.writer.kind == Writer::Kind::mirror;
    tables_.schema_queue().work_off(*options_.clock, is_mirror ? options_.group.age : Duration::max(),
                                    [this](std::uint32_t object) { return complete_schema(object); });
  }

  bool complete_schema(std::uint32_t object) {
    if (target_.row_store() == nullptr || target_.runs_source_ddl()) return false;
    if (interrupted_) throw Interrupted();
    try {
      keeper_.begin();
      const bool has_changed = tables_.complete_schema(object);
      has_changed ? keeper_.commit(keeper_.next()) : target_.rollback();
      return has_changed;
    } catch (const Error&) {
      if (interrupted_) throw Interrupted();
      keeper_.rollback();
      throw;
    }
  }

  void transact(const Work& work) {
    guarded([&] { commit_group(); });
    commit_work(keeper_.next(), work);
  }

  void start_over(const DatabaseInfo& database, Scn scn, const Work& work) {
    target_.set_source(database);
    tables_.start(database, {});
    commit_work(keeper_.start_over(database, scn), work);
  }

  void rehearse(const DatabaseInfo& database, const std::function<void(TableSet&)>& work) {
    target_.set_source(database);
    tables_.start(database, {});
    guarded([&] {
      keeper_.begin();
      work(tables_);
      keeper_.rollback();
    });
  }

  std::vector<std::uint32_t> loading() {
    behind_.wait();
    std::vector<std::uint32_t> objects;
    for (const auto& [object, rowids] : *tables_.ledger().row_filters()) {
      if (tables_.ledger().find(object)->state == LedgerEntry::State::loading) objects.push_back(object);
    }
    return objects;
  }

  void bridge_gap(Scn scn, const Error& gap) {
    // After RESETLOGS the target may hold the only copy of what the source has lost.
    const auto& durable = keeper_.durable();
    if (!options_.loads_by_itself || !durable || durable->resetlogs_id != keeper_.next().resetlogs_id)
      throw Error(gap);
    log_warning(gap.problem() + "; all tables will be loaded again");
    transact([&](TableSet& tables, AppliedPosition& applied) {
      for (const auto& [object, entry] : tables.ledger().entries()) {
        // The parts of a baseline that are yet to be loaded may lie beyond the gap.
        if (entry.state == LedgerEntry::State::left_behind ||
            (!entry.snapshot.empty() && entry.loaded.empty()))
          continue;
        tables.ledger().edit(object).become(LedgerEntry::State::loading,
                                            "changes are missing from the stream");
      }
      applied.position = std::max(applied.position, CommitPosition::through(scn));
      applied.vouches_for_tables = false;
    });
  }

  bool check_target() {
    commit_group();
    {
      const ApplyProgress::Activity activity(progress_, "checking");
      target_.check();
      keeper_.read_set_aside();
      tables_.check_identities();
    }
    if (!keeper_.durable() || tables_.ledger().changed().empty()) return false;
    transact([](TableSet&, AppliedPosition&) {});
    return true;
  }

  void interrupt() {
    interrupted_ = true;
    target_.interrupt();
    lanes_.interrupt();
  }

  TargetSession live_session() const {
    std::string lane = lanes_.busy_session();
    return lane.empty() ? target_.live_session() : TargetSession{std::move(lane)};
  }

  std::optional<CommitPosition> uneven_through() const {
    return keeper().is_uneven() ? std::optional(keeper_.lane_record()->through) : std::nullopt;
  }

  bool is_reconciled() const { return is_reconciled_; }
  const TableSet& tables() const {
    behind_.wait();
    return tables_;
  }
  bool failed() const { return failed_; }
  const PositionKeeper& keeper() const {
    behind_.wait();
    return keeper_;
  }
  const ApplyProgress& progress() const { return progress_; }

 private:
  SteadyTime now() const { return options_.clock->steady(); }

  bool idle_save_is_due() const {
    const std::optional<SteadyTime> last = committer_.last_commit();
    return !last || now() >= *last + options_.idle_save_interval;
  }

  void show_gathering(const std::optional<TransactionProgress>& transaction) {
    progress_.update([&](ApplyStatistics& statistics) { statistics.gathering = transaction; });
  }

  // A failure of the work itself leaves everything as it was, so apply can go on.
  void commit_work(AppliedPosition applied, const Work& work) {
    guarded([&] { keeper_.begin(); });
    try {
      work(tables_, applied);
    } catch (...) {
      keeper_.rollback();
      throw;
    }
    guarded([&] { keeper_.commit(applied); });
  }

  void start_at_given_scn(const DatabaseInfo& database) {
    if (options_.start_scn < database.dictionary_scn) {
      throw Error("",
                  fmt::format("start_scn is {}, but capture began at SCN {}: the changes between are missing",
                              options_.start_scn, database.dictionary_scn),
                  "start the agent first, and then make the copy as of a later SCN");
    }
    commit_work(keeper_.start_over(database, options_.start_scn), [](TableSet&, AppliedPosition& applied) {
      applied.origin = Origin::given_scn;
      applied.vouches_for_tables = true;
    });
  }

  // A target under way has followed DDL that the stream's first definitions may not know yet.
  void reconcile_if_level() {
    const auto& durable = keeper_.durable();
    if (has_started_ && !is_reconciled_ && (!durable || durable->position <= received_)) reconcile();
  }

  void reconcile() {
    const std::optional<AppliedPosition> durable = keeper_.durable();
    try {
      keeper_.begin();
    } catch (const TargetError& error) {
      if (error.recovery() != Recovery::reconnect || interrupted_) throw;
      keeper_.reconnect();
      keeper_.begin();
    }
    tables_.check_identities();
    tables_.reconcile(durable);
    AppliedPosition applied = keeper_.next();
    applied.vouches_for_tables = false;
    if (!durable) applied.position = received_;
    const bool changed = !durable || durable->vouches_for_tables || !tables_.ledger().changed().empty();
    changed ? keeper_.commit(applied) : keeper_.rollback();
    is_reconciled_ = true;
  }

  void add(const RowChange& row, RowMarks marks = {}) {
    if (!takes(row) || !has_all_lobs(row)) return;
    group_.add(table_of(row), row, marks);
    if (group_.open_bytes() >= options_.group.bytes) stream_part();
  }

  void add_by_rules(const RowChange& row) {
    auto& [source, table] = shaped_[row.table->object];
    if (source.get() != row.table) {
      behind_.finish();
      source = row.table->shared_from_this();
      table = tables_.shaped(source);
    }
    if (!table->shape) return add(row);
    if (is_left_out(*table) || !takes(row)) return;
    if (!table->undecodable.empty())
      return table_fault({source, row.scn, "", table->undecodable, table->undecodable_remedy});
    std::span<const PendingRow> changes;
    try {
      changes = shaper_.change(*table, row, group_.open_transaction());
      if (!changes.empty() && changes.front().marks.may_miss && target_.row_store() == nullptr)
        throw UnappliableChange("", "redo does not tell whether the row meets the condition of its rule",
                                "reload the table");
    } catch (const UnappliableChange& error) {
      return table_fault(
          {source, row.scn, "rowid " + to_string(row.rowid), error.problem(), error.remedy(), false, true});
    }
    for (const PendingRow& change : changes) add(change, change.marks);
  }

  bool takes(const RowChange& row) {
    if (!behind_.busy()) row_filters_ = tables_.ledger().row_filters();
    if (row_filters_->empty()) return true;
    const auto filter = row_filters_->find(row.table->object);
    if (filter == row_filters_->end()) return true;
    if (row.rowid.known() || filter->second.empty() || filter->second.has_all())
      return filter->second.contains(row.rowid);
    table_fault({row.table->shared_from_this(), row.scn, "",
                 "a change has no rowid, so it belongs to no part of the load", "reload the table"});
    return false;
  }

  MirrorTable& table_of(const RowChange& row) {
    if (MirrorTable* known = tables_.find_known(*row.table)) return *known;
    behind_.finish();
    if (MirrorTable* table = tables_.find(*row.table)) return *table;
    stream(true);
    return tables_.define(row.table->shared_from_this());
  }

  bool has_all_lobs(const RowChange& row) {
    const auto missing = std::ranges::find_if(row.after, [](const ColumnValue& value) {
      return value.is_lob && value.lob().form == LobValue::Form::unavailable;
    });
    if (missing == row.after.end()) return true;
    table_fault(
        {row.table->shared_from_this(), row.scn,
         fmt::format("column {}, rowid {}", row.table->columns[missing->column].name, to_string(row.rowid)),
         "redo does not hold the LOB's value: " + missing->lob().reason,
         "mend that on the source, then reload the table; with source.url and baseline = true, the mirror "
         "reloads it by itself",
         false, true});
    return false;
  }

  std::string why_skipped() const {
    const TransactionInfo& transaction = group_.open_transaction();
    return fmt::format("transaction {}, committed at SCN {}, was skipped", to_string(transaction.xid),
                       transaction.position.scn);
  }

  void skip_change_of(const TableDef& table) {
    if (skipped_objects_.insert(table.object).second)
      tables_.diverge(table.object, group_.open_transaction().position.scn, why_skipped());
  }

  void record_skip(const TransactionInfo& transaction) {
    target_.record_exception({.position = transaction.position,
                              .xid = transaction.xid,
                              .problem = "the operator ordered this transaction skipped",
                              .action = "skipped"});
    log_warning("skipped " + describe(transaction) + ", as ordered");
    progress_.update([](ApplyStatistics& statistics) { ++statistics.skipped_transactions; });
    skipped_objects_.clear();
  }

  void replace_ddl(const SchemaChange& change, const std::string& replacement) {
    if (!replacement.empty() && target_.row_store() != nullptr) {
      tables_.withdraw_schema(change);
      target_.row_store()->execute(replacement);
    }
    tables_.overrule(change,
                     replacement.empty() ? fmt::format("the DDL at SCN {} was skipped", change.scn) : "");
    const TransactionInfo& transaction = group_.open_transaction();
    target_.record_exception({.position = transaction.position,
                              .xid = transaction.xid,
                              .table = change.owner + "." + change.name,
                              .problem = "the operator overruled this DDL",
                              .action = replacement.empty() ? "skipped" : "replaced",
                              .source_values = tables_.has_rules()
                                                   ? hide_confidential(dictionary::mark_literals(change.text))
                                                   : change.text,
                              .target_values = replacement});
  }

  // Gives the open transaction a target transaction of its own.
  void begin_streaming(bool may_spread = false) {
    behind_.finish();
    if (streaming_) return;
    commit_group();
    lanes_.begin(may_spread ? LaneWriter::streamed : 0, group_.open_transaction().position);
    streaming_ = true;
  }

  // Writes what there is of the open transaction, before something that only the main connection can do.
  void stream(bool leave_none_parked) {
    begin_streaming();
    lanes_.require_one_connection();
    write_open_rows(group_, leave_none_parked);
  }

  void stream_part() {
    begin_streaming(true);
    write_behind([this](PendingGroup& group) { write_open_rows(group, false); });
  }

  void write_open_rows(PendingGroup& group, bool leave_none_parked) {
    const RowList rows = group.open_rows();
    lanes_.write(rows, leave_none_parked);
    progress_.update([&](ApplyStatistics& statistics) { statistics.streamed_rows += rows.size(); });
    group.forget_open_rows();
  }

  void commit_group() {
    behind_.finish();
    committer_.commit(group_, received_);
  }

  // Groups grow while they are quick, so that a slow target still shows progress.
  void commit_backlog() {
    behind_.finish();
    const std::size_t largest = group_.largest_transaction();
    const std::size_t rows = group_.rows_of(largest + 1).size() - group_.rows_of(largest).size();
    progress_.update([&](ApplyStatistics& statistics) {
      statistics.writing = {group_.transaction(largest), rows, options_.clock->wall()};
    });
    write_behind([this, position = received_](PendingGroup& group) {
      const SteadyTime began = now();
      committer_.commit(group, position);
      target_is_quick_ = now() - began < options_.group.age;
      progress_.update([](ApplyStatistics& statistics) { statistics.writing.reset(); });
    });
    row_limit_ = std::clamp(target_is_quick_ ? 2 * row_limit_ : row_limit_ / 2, options_.group.first_rows,
                            std::max(options_.group.first_rows, options_.group.most_rows));
  }

  void write_behind(std::function<void(PendingGroup&)> write) {
    if (options_.threads == 1) return write(group_);
    row_filters_ = tables_.ledger().row_filters();
    behind_.start(group_, std::move(write));
  }

  Target& target_;
  const ApplyOptions options_;
  // A log's commit drains a long pipeline of messages, and its groups need no memory for a plan.
  const std::size_t most_group_bytes_ = options_.group.bytes * (target_.row_store() == nullptr ? 2 : 1);
  ApplyProgress own_progress_;
  ApplyProgress& progress_;
  TableSet tables_;
  PositionKeeper keeper_;
  GroupWriter writer_;
  LaneWriter lanes_;
  GroupCommitter committer_;
  PendingGroup group_;
  RowShaper shaper_;
  std::unordered_map<std::uint32_t, std::pair<TablePtr, TablePtr>>
      shaped_;  // The source's definition, and ours.
  WriteBehind behind_;
  std::shared_ptr<const RowFilters> row_filters_;  // While `behind_` is busy, as they were before.
  CommitPosition received_;                        // Everything up to here is durable or whole in a group.
  std::optional<CommitPosition> level_at_;         // A target that was found uneven is level again there.
  std::size_t row_limit_;
  SteadyTime group_began_{};
  std::atomic<bool> target_is_quick_ = true;
  std::optional<Scn> ddl_scn_;
  std::set<std::uint32_t> skipped_objects_;
  std::atomic<bool> interrupted_ = false;
  bool has_started_ = false;
  bool is_reconciled_ = false;
  bool skipping_ = false;
  bool streaming_ = false;
  bool blameless_ =
      false;  // The open transaction may have no part in its fault, and must not be skipped for it.
  bool failed_ = false;
};

Applier::Applier(Target& target, ApplyOptions options, ApplyProgress* progress)
    : engine_(std::make_unique<Engine>(target, std::move(options), progress)) {}

Applier::~Applier() = default;

void Applier::start(const DatabaseInfo& database, std::span<const TablePtr> tables, CommitPosition as_of) {
  engine_->guarded([&] { engine_->start(database, tables, as_of); });
}

CommitPosition Applier::resume_point(const DatabaseInfo& dictionary) const {
  engine_->keeper().check_source(dictionary);
  const auto& durable = engine_->keeper().durable();
  return durable && durable->last_ddl_scn <= dictionary.dictionary_scn ? durable->position : CommitPosition{};
}

bool Applier::begin(const TransactionInfo& transaction) {
  bool wanted = false;
  engine_->guarded([&] { wanted = engine_->begin(transaction); });
  return wanted;
}

void Applier::change_schema(const SchemaChange& change) {
  engine_->guarded([&] { engine_->change_schema(change); });
}

void Applier::change_rows(std::span<const RowChange> rows) {
  engine_->guarded([&] { engine_->change_rows(rows); });
}

void Applier::table_fault(const TableFault& fault) {
  engine_->guarded([&] { engine_->table_fault(fault); });
}

void Applier::commit() {
  engine_->guarded([&] { engine_->commit(); });
}

void Applier::pass_over(const SchemaChange& change) { engine_->pass_over(change); }

void Applier::transact(const Work& work) { engine_->transact(work); }

void Applier::start_over(const DatabaseInfo& database, Scn scn, const Work& work) {
  engine_->start_over(database, scn, work);
}

void Applier::rehearse(const DatabaseInfo& database, const std::function<void(TableSet&)>& work) {
  engine_->rehearse(database, work);
}

std::vector<std::uint32_t> Applier::loading() { return engine_->loading(); }

void Applier::bridge_gap(Scn scn, const Error& gap) { engine_->bridge_gap(scn, gap); }

bool Applier::check_target() {
  bool changed = false;
  engine_->guarded([&] { changed = engine_->check_target(); });
  return changed;
}

void Applier::complete_schemas() {
  engine_->guarded([&] { engine_->complete_schemas(); });
}

void Applier::interrupt() { engine_->interrupt(); }
TargetSession Applier::live_session() const { return engine_->live_session(); }
std::optional<CommitPosition> Applier::uneven_through() const { return engine_->uneven_through(); }
bool Applier::has_failed() const { return engine_->failed(); }
bool Applier::is_reconciled() const { return engine_->is_reconciled(); }
bool Applier::is_format_1() const { return engine_->keeper().is_format_1(); }
const TableSet& Applier::tables() const { return engine_->tables(); }
const std::optional<AppliedPosition>& Applier::applied() const { return engine_->keeper().durable(); }

void Applier::abort() {
  if (!engine_->failed()) engine_->abort();
}

void Applier::advance(CommitPosition complete) { engine_->advance(complete); }

void Applier::flush() {
  if (!engine_->failed()) engine_->guarded([&] { engine_->flush(); });
}

std::optional<CommitPosition> Applier::position() const {
  const auto& durable = engine_->keeper().durable();
  return durable ? std::optional(durable->position) : std::nullopt;
}

ApplyStatistics Applier::statistics() const { return engine_->progress().snapshot(); }

}  // namespace redomirror
