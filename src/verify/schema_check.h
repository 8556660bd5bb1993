// The part of a comparison that is about a table's schema.
#pragma once

#include "apply/table_set.h"
#include "targets/schema_report.h"

namespace redomirror::verify {

struct SchemaVerdict {
  std::uint64_t differences = 0;
  std::vector<std::string> notes;  // The differences come first.
};

class SchemaCheck {
 public:
  explicit SchemaCheck(SourceObjects objects);

  SchemaVerdict of(const TableSet& tables, const TablePtr& table);  // While apply waits.

 private:
  std::map<std::string, std::vector<SourceObject>> triggers_;  // By their table.
};

}  // namespace redomirror::verify
