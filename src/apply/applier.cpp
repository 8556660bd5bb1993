#include "apply/applier.h"

#include "apply/applier_engine.h"

namespace redomirror {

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
