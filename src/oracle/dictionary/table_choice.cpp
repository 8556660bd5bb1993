#include "oracle/dictionary/table_choice.h"

#include <fmt/format.h>

#include "base/error.h"

namespace redomirror::dictionary {

TableChoice::TableChoice(const std::vector<std::string>& patterns) : TableChoice(Filter(patterns)) {
  for (const Pattern& pattern : filter_.includes()) {
    if (pattern.names_column || pattern.kind != ObjectKind::table)
      throw UsageError("pattern " + pattern.text, "only whole tables can be chosen here",
                       "write OWNER.TABLE");
  }
}

TableChoice::TableChoice(Filter filter) : filter_(std::move(filter)), unmatched_(filter_.includes()) {
  std::erase_if(unmatched_, [](const Pattern& pattern) { return pattern.kind != ObjectKind::table; });
}

bool TableChoice::takes(std::string_view owner, std::string_view table) {
  std::erase_if(unmatched_, [&](const Pattern& pattern) { return pattern.matches(owner, table); });
  return filter_.takes_table(owner, table);
}

std::string TableChoice::unmatched() const {
  std::vector<std::string_view> texts;
  texts.reserve(unmatched_.size());
  for (const Pattern& pattern : unmatched_) texts.emplace_back(pattern.text);
  return fmt::to_string(fmt::join(texts, ", "));
}

void TableChoice::require_all_matched(std::string_view offered, const std::string& remedy) const {
  if (has_unmatched()) throw UsageError("", fmt::format("no {} matches {}", offered, unmatched()), remedy);
}

}  // namespace redomirror::dictionary
