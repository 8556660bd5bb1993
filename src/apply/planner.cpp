#include "apply/planner.h"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>

#include "apply/net_effect.h"
#include "apply/row_identity.h"
#include "apply/row_walk.h"

namespace redomirror {
namespace {

class LanePlanner {
 public:
  LanePlanner(PlanOptions options, Arena& arena) : options_(options), arena_(arena) {}

  bool add_in_order(RowList rows) {
    const std::size_t first = batches_.size();
    for (const PendingRow* row : rows) {
      if (!find_shape(*row)) return false;
      if (batches_.size() == first || batches_.back().table != row->mirror ||
          batches_.back().shape != shape_) {
        batches_.push_back(
            {.table = row->mirror, .shape = shape_, .independent = shape_.action == RowAction::insert});
      }
      batches_.back().rows.push_back(row);
    }
    return true;
  }

  // Runs of key changes alternate with runs of everything else.
  bool add_table(RowList rows) {
    MirrorTable& table = *rows.front()->mirror;
    parked_ = table.parked_rows > 0;
    const bool parks = options_.park_key_changes || parked_ || needs_parking(rows);
    const auto moves = [&](const PendingRow& row) {
      return parks ? changes_unique_value(row) : changes_key(row);
    };
    while (!rows.empty()) {
      const bool moving = moves(*rows.front());
      const RowList run =
          rows.first(count_while(rows, [&](const PendingRow& row) { return moves(row) == moving; }));
      rows = rows.subspan(run.size());
      if (!moving) unpark(table);
      if (!(!moving ? add_net_effect(run) : parks ? add_parked(run) : add_in_order(run))) return false;
    }
    if (options_.ends_transaction) unpark(table);
    return true;
  }

  std::vector<Batch> take() { return std::move(batches_); }

 private:
  // With nothing to refuse it, a key change could make the next one's lookup find two rows.
  static bool needs_parking(RowList rows) {
    return !guards_key(*rows.front()->mirror) && std::ranges::any_of(rows, [](const PendingRow* row) {
      return changes_key(*row) && row->rowid.known();
    });
  }

  bool find_shape(const PendingRow& row) {
    const std::optional<Lookup> lookup = direct_lookup(row);
    if (lookup) fill_shape(row, *lookup, shape_);
    return lookup.has_value();
  }

  // The rows are independent, so those of one shape go together wherever they stand.
  bool add_sets(RowList rows) {
    std::map<Shape, std::size_t> batch_of_shape;
    std::size_t current = batches_.size();
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const PendingRow* row = &walk_to(rows, at);
      if (!find_shape(*row)) return false;
      if (current == batches_.size() || batches_[current].shape != shape_) {
        const auto [entry, is_new] = batch_of_shape.try_emplace(shape_, batches_.size());
        if (is_new) batches_.push_back({.table = row->mirror, .shape = shape_, .independent = true});
        current = entry->second;
      }
      batches_[current].rows.push_back(row);
    }
    return true;
  }

  bool add_net_effect(RowList rows) {
    const std::optional<NetEffect> effect = net_effect(rows, arena_);
    // Every past row stays, so the changes of one row are not merged.
    if (!effect && rows.front()->mirror->end_column) return add_in_order(rows);
    return effect && add_sets(effect->deletes) && add_sets(effect->updates) && add_sets(effect->inserts);
  }

  // A row that occurs twice, or is parked already, breaks the parking table's key and so fails the plan.
  bool add_parked(RowList rows) {
    const std::size_t first = batches_.size();
    if (!std::ranges::all_of(rows, [](const PendingRow* row) { return row->rowid.known(); }) ||
        !add_sets(rows)) {
      return false;
    }
    for (std::size_t at = first, end = batches_.size(); at < end; ++at) {
      Batch update = batches_[at];
      Batch erase = update;
      batches_[at].shape = park_shape(update.shape);
      erase.shape = erase_shape(update.shape);
      update.shape = parked_shape(update.shape);
      batches_.push_back(std::move(erase));
      batches_.push_back(std::move(update));
    }
    parked_ = true;
    return true;
  }

  void unpark(MirrorTable& table) {
    if (std::exchange(parked_, false)) batches_.push_back(unpark_batch(table));
  }

  PlanOptions options_;
  Arena& arena_;
  std::vector<Batch> batches_;
  Shape shape_;
  bool parked_ = false;
};

// Tables with the same leader share a lane.
template <class LeaderOf>
std::vector<Lane> split_rows(RowList rows, const LeaderOf& leader_of) {
  std::vector<Lane> lanes;
  std::unordered_map<const MirrorTable*, std::size_t> lane_of_table;
  const MirrorTable* previous = nullptr;
  std::size_t lane = 0;
  for (const PendingRow* row : rows) {
    if (std::exchange(previous, row->mirror) != row->mirror) {
      lane = lane_of_table.try_emplace(leader_of(previous), lanes.size()).first->second;
      if (lane == lanes.size()) lanes.emplace_back();
    }
    lanes[lane].push_back(row);
  }
  return lanes;
}

}  // namespace

std::vector<Lane> split_by_table(RowList rows) { return split_rows(rows, std::identity()); }

std::vector<Lane> split_into_lanes(RowList rows) {
  return split_rows(
      rows, [](const MirrorTable* table) { return table->on_target.order_matters ? nullptr : table; });
}

std::optional<std::vector<Batch>> plan_lane(RowList lane, PlanOptions options, Arena& arena) {
  const bool ordered = lane.front()->mirror->on_target.order_matters;
  const auto must_go_singly = [&](const PendingRow* row) {
    const MirrorTable& table = *row->mirror;
    // SQLite would put a number of its own in place of such a NULL.
    for (const auto* keys : {&table.source->keys, &table.source->unenforced_keys}) {
      if (!keys->empty() && nulls_primary_key(*row, keys->front())) return true;
    }
    return has_lob_patches(*row) || row->marks.may_miss ||
           (ordered && (table.parked_rows > 0 || (!guards_key(table) && changes_key(*row))));
  };
  if (!all_rows(lane, [&](const PendingRow& row) { return !must_go_singly(&row); }) ||
      (ordered && options.park_key_changes))
    return std::nullopt;
  LanePlanner planner(options, arena);
  if (!(ordered ? planner.add_in_order(lane) : planner.add_table(lane))) return std::nullopt;
  return planner.take();
}

std::vector<Batch> plan_log(RowList rows) {
  std::vector<Batch> batches;
  for (const PendingRow* row : rows) {
    if (batches.empty() || batches.back().table != row->mirror)
      batches.push_back({.table = row->mirror, .shape = {}});
    batches.back().rows.push_back(row);
  }
  return batches;
}

}  // namespace redomirror
