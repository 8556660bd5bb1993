#include "apply/batch_runner.h"

#include <algorithm>

#include "base/log.h"

namespace redomirror {

void BatchRunner::prepare(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    if (batch.shape.action == RowAction::park || batch.shape.in_parking)
      target_.row_store()->create_parking(*batch.table);
    if (batch.shape.lookup == Lookup::none || batch.shape.in_parking) continue;
    if (batch.table->prepared_lookups.insert(batch.shape.lookup).second)
      prepare_lookup(*batch.table, batch.shape.lookup);
  }
}

void BatchRunner::prepare_lookup(MirrorTable& table, Lookup lookup) {
  RowStore& store = *target_.row_store();
  const std::optional<std::string> statement = store.missing_index(table, lookup);
  if (!statement) return;
  const std::string name = table.source->qualified_name();
  if (!table.automatic_indexes) {
    log_warning("table " + name +
                ": automatic indexes are off, so each update and delete scans it. The cure: " + *statement);
    progress_.update(*table.source,
                     [&](TableStatistics& statistics) { statistics.missing_index = *statement; });
    return;
  }
  const ApplyProgress::Activity activity(progress_, "building an index", name);
  store.create_index(table, *statement);
  progress_.add_helper(*table.source, "an index to find its rows: " + *statement);
}

// Before the first run, so that the plan is on show while a scan is still going on.
void BatchRunner::explain(const Batch& batch) {
  MirrorTable& table = *batch.table;
  if (batch.shape.lookup == Lookup::none || table.plans.size() >= ApplyProgress::most_statements) return;
  if (table.plans.contains(batch.access())) return;
  QueryPlan plan = target_.row_store()->explain(batch);
  progress_.update(*table.source, [&](TableStatistics& statistics) {
    StatementCost& cost = statistics.statements[plan.statement];
    cost.plan = plan.text;
    cost.scans = plan.scans;
  });
  table.plans.emplace(batch.access(), QueryPlan{{}, std::move(plan.text), plan.scans});
}

void BatchRunner::run(std::span<Batch> batches) {
  if (batches.empty()) return;
  const MirrorTable* first = batches.front().table;
  const bool one_table =
      std::ranges::all_of(batches, [&](const Batch& batch) { return batch.table == first; });
  const ApplyProgress::Activity activity(progress_, "writing",
                                         one_table ? first->source->qualified_name() : "");
  for (const Batch& batch : batches) explain(batch);
  target_.run(batches);
  progress_.add_costs(batches);
}

std::uint64_t BatchRunner::run_one(Batch batch) {
  prepare({&batch, 1});
  run({&batch, 1});
  return batch.affected_rows;
}

}  // namespace redomirror
