// The tables that a command was given. A pattern that matches none is a mistake, also among good ones.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oracle/dictionary/filter.h"

namespace redomirror::dictionary {

class TableChoice {
 public:
  // With no pattern, all tables are taken. Throws UsageError for one of columns or of another kind of object.
  explicit TableChoice(const std::vector<std::string>& patterns);
  explicit TableChoice(Filter filter);  // Takes patterns of any kind, and heeds those of tables.

  bool takes(std::string_view owner, std::string_view table);  // Notes the patterns that match.
  bool has_unmatched() const { return !unmatched_.empty(); }
  std::string unmatched() const;  // The patterns, with commas between them.
  // Throws UsageError, saying "no `offered` matches" and the patterns.
  void require_all_matched(std::string_view offered, const std::string& remedy) const;

 private:
  Filter filter_;
  std::vector<Pattern> unmatched_;
};

}  // namespace redomirror::dictionary
