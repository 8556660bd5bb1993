// How an Applier follows DDL, and the operator's orders to skip or replace something.
#include <fmt/format.h>

#include "apply/applier_engine.h"
#include "apply/row_text.h"
#include "apply/target_taken.h"
#include "base/log.h"
#include "model/schema_codec.h"
#include "oracle/dictionary/sql_literals.h"

namespace redomirror {
namespace {

Error failed_ddl(const SchemaChange& change, const Error& error) {
  return {fmt::format("DDL at SCN {} ({}), {}", change.scn, dictionary::mark_literals(change.text),
                      error.where()),
          error.problem(), "fix the target and start again, or replace or skip the DDL by its SCN"};
}

}  // namespace

void Applier::Engine::pass_over(const SchemaChange& change) {
  behind_.finish();
  tables_.note(change);
  is_reconciled_ = false;
}

void Applier::Engine::change_schema(const SchemaChange& change) {
  if (!change.warning.empty()) log_warning(change.warning);
  tables_.note_sequence(change);
  if (change.marks_unseen_changes()) {
    stream(true);
    return tables_.miss_changes(change.object);
  }
  // What the operator has skipped or replaced is the statement that comes with it.
  const bool only_schema = changes_only_schema(change);
  if (only_schema && !change.filter_changed && (skipping_ || options_.ddl_replacements.contains(change.scn)))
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
  const ApplyProgress::Activity activity(progress_, "changing the schema", change.owner + "." + change.name);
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

// A mirror goes back to its rows in between.
void Applier::Engine::complete_schemas() {
  if (!keeper_.durable() || keeper_.is_uneven()) return;
  const bool is_mirror = options_.writer.kind == Writer::Kind::mirror;
  tables_.schema_queue().work_off(*options_.clock, is_mirror ? options_.group.age : Duration::max(),
                                  [this](std::uint32_t object) { return complete_schema(object); });
}

bool Applier::Engine::complete_schema(std::uint32_t object) {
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

std::string Applier::Engine::why_skipped() const {
  const TransactionInfo& transaction = group_.open_transaction();
  return fmt::format("transaction {}, committed at SCN {}, was skipped", to_string(transaction.xid),
                     transaction.position.scn);
}

void Applier::Engine::skip_change_of(const TableDef& table) {
  if (skipped_objects_.insert(table.object).second)
    tables_.diverge(table.object, group_.open_transaction().position.scn, why_skipped());
}

void Applier::Engine::record_skip(const TransactionInfo& transaction) {
  target_.record_exception({.position = transaction.position,
                            .xid = transaction.xid,
                            .problem = "the operator ordered this transaction skipped",
                            .action = "skipped"});
  log_warning("skipped " + describe(transaction) + ", as ordered");
  progress_.update([](ApplyStatistics& statistics) { ++statistics.skipped_transactions; });
  skipped_objects_.clear();
}

void Applier::Engine::replace_ddl(const SchemaChange& change, const std::string& replacement) {
  if (!replacement.empty() && target_.row_store() != nullptr) {
    tables_.withdraw_schema(change);
    target_.row_store()->execute(replacement);
  }
  tables_.overrule(change,
                   replacement.empty() ? fmt::format("the DDL at SCN {} was skipped", change.scn) : "");
  const TransactionInfo& transaction = group_.open_transaction();
  target_.record_exception(
      {.position = transaction.position,
       .xid = transaction.xid,
       .table = change.owner + "." + change.name,
       .problem = "the operator overruled this DDL",
       .action = replacement.empty() ? "skipped" : "replaced",
       .source_values = tables_.has_rules() ? dictionary::hide_literals(change.text) : change.text,
       .target_values = replacement});
}

}  // namespace redomirror
