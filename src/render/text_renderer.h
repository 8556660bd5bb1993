// What the renderers have in common: the output buffer, and a plan for each table.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <set>
#include <utility>

#include "base/warn_once.h"
#include "oracle/values/column_decoder.h"
#include "render/renderers.h"

namespace redomirror {

// `Plan` is what can be worked out once for a table; it is made from (context, table).
template <class Plan>
class TextRenderer : public ChangeSink {
 public:
  TextRenderer(const RenderOptions& options, RenderOutput output)
      : context_(std::make_shared<ValueContext>(DatabaseInfo{}, options.text_rules)),
        output_(std::move(output)) {}

  void start(const DatabaseInfo& database, std::span<const TablePtr>, CommitPosition) override {
    context_ = std::make_shared<ValueContext>(database, context_->text_rules);
    plans_.clear();
  }

  void commit() override {
    committed_ = out_.size();
    if (committed_ >= usual_output_size) flush();
  }

  void abort() override { out_.resize(committed_); }

  void flush() override {
    if (out_.empty()) return;
    committed_ = 0;
    output_(out_);
    out_.clear();
  }

 protected:
  ByteBuffer& out() { return out_; }

  // Within a transaction, whose text is otherwise held back in case it is aborted.
  void flush_if_large() {
    if (out_.size() >= largest_output_size) flush();
  }

  Plan& plan_of(const TableDef& table) {
    std::unique_ptr<Planned>& planned = plans_[&table];
    if (!planned) planned = std::make_unique<Planned>(context_, table);
    return planned->plan;
  }

  void forget_plan(const TablePtr& table) { plans_.erase(table.get()); }

  void warn_of_unavailable(const RowChange& row, const ColumnValue& value) {
    if (!warned_.emplace(row.table->object, value.column).second) return;
    const Error warning("", "the value is unavailable: " + value.lob().reason,
                        "the output marks each such value; this warning is not repeated for the column");
    warn_once(row.table->qualified_name() + '.' + std::to_string(value.column) + " unavailable",
              in_column(warning, row, value.column).what());
  }

 private:
  // Small enough to stay in the processor's cache, large enough to make system calls rare.
  static constexpr std::size_t usual_output_size = std::size_t{256} << 10;
  static constexpr std::size_t largest_output_size = std::size_t{2} << 20;

  struct Planned {
    Planned(const ValueContextPtr& context, const TableDef& table)
        : held(table.weak_from_this().lock()), plan(context, table) {}

    TablePtr held;  // So that no other table gets its address.
    Plan plan;
  };

  ValueContextPtr context_;
  RenderOutput output_;
  ByteBuffer out_;
  std::size_t committed_ = 0;
  // Flat, since with thousands of tables each pointer that is followed misses the processor's cache.
  boost::unordered_flat_map<const TableDef*, std::unique_ptr<Planned>> plans_;
  std::set<std::pair<std::uint32_t, std::uint16_t>> warned_;
};

}  // namespace redomirror
