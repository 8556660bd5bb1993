// What the renderers have in common: the output buffer, and a plan for each table.
#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "base/warn_once.h"
#include "oracle/values/column_decoder.h"
#include "render/renderers.h"

namespace redomirror {

// Most columns need the same few decoders. Shared, those stay in the processor's cache, however many tables
// there are.
class DecoderPool {
 public:
  explicit DecoderPool(ValueContextPtr context) : context_(std::move(context)) {}

  const ValueContext& context() const { return *context_; }

  // It lives as long as the pool.
  const ColumnDecoder& of(const TableDef& table, const ColumnDef& column) {
    std::string ruled_name = context_->text_rules.empty() ? "" : table.qualified_name() + '.' + column.name;
    if (std::ranges::none_of(context_->text_rules,
                             [&](const TextRule& rule) { return rule.matches(ruled_name); }))
      ruled_name.clear();
    const Key key(column.type, column.character_set, column.national, std::move(ruled_name));
    return decoders_.try_emplace(key, context_, table, column).first->second;
  }

 private:
  using Key = std::tuple<ColumnType, std::uint16_t, bool, std::string>;

  ValueContextPtr context_;
  std::map<Key, ColumnDecoder> decoders_;
};

// `Plan` is what can be worked out once for a table; it is made from (decoders, table).
template <class Plan>
class TextRenderer : public ChangeSink {
 public:
  TextRenderer(const RenderOptions& options, RenderOutput output)
      : decoders_(std::make_shared<ValueContext>(DatabaseInfo{}, options.text_rules)),
        output_(std::move(output)) {}

  void start(const DatabaseInfo& database, std::span<const TablePtr>, CommitPosition) override {
    plans_.clear();
    decoders_ = DecoderPool(std::make_shared<ValueContext>(database, decoders_.context().text_rules));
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
    if (!planned) planned = std::make_unique<Planned>(decoders_, table);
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
    Planned(DecoderPool& decoders, const TableDef& table)
        : plan(decoders, table), held(table.weak_from_this().lock()) {}

    Plan plan;
    TablePtr held;  // So that no other table gets its address.
  };

  DecoderPool decoders_;
  RenderOutput output_;
  ByteBuffer out_;
  std::size_t committed_ = 0;
  // Flat, since with thousands of tables each pointer that is followed misses the processor's cache.
  boost::unordered_flat_map<const TableDef*, std::unique_ptr<Planned>> plans_;
  std::set<std::pair<std::uint32_t, std::uint16_t>> warned_;
};

}  // namespace redomirror
