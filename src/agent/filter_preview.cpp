#include "agent/filter_preview.h"

#include <algorithm>

namespace redomirror::agent {
namespace {

// One filter, with what it would go on withholding under other names.
class FilterChoice {
 public:
  FilterChoice(const dictionary::LiveCatalog& catalog, const FilterRules& rules)
      : filter(rules), withheld(catalog.withheld()), selection(catalog.dictionary(), filter, withheld) {
    withheld.keep_only_what(filter);
  }

  bool takes_column(const dictionary::NamedTable& table, const std::string& column) const {
    return filter.takes_column(table.name.owner, table.name.name, column) &&
           !selection.withheld_columns(table.object).contains(column);
  }

  const dictionary::Filter filter;
  dictionary::Withheld withheld;
  const dictionary::Selection selection;
};

}  // namespace

api::FilterPreview preview_filter(const dictionary::LiveCatalog& catalog, const FilterRules& present,
                                  const FilterRules& wanted) {
  const FilterChoice before(catalog, present);
  const FilterChoice after(catalog, wanted);
  const dictionary::SysStore& rows = catalog.dictionary().rows;
  api::FilterPreview preview;
  preview.warnings = after.selection.unmatched_patterns();
  const auto note_stop = [&](const Error& error) {
    if (preview.problem.empty())
      preview.problem = error.where() + ": " + error.problem() + "; " + error.remedy();
  };
  bool takes_any = false;
  for (const std::uint32_t object : rows.keys(dictionary::SysTable::tab)) {
    if (dictionary::role_of(rows, object) != dictionary::TableRole::rows) continue;
    const dictionary::NamedTable table = after.selection.identity_of(object);
    const std::string name = table.name.owner + '.' + table.name.name;
    const bool was_taken = before.selection.takes_table(table.name, object);
    const bool is_taken = after.selection.takes_table(table.name, object);
    if (was_taken != is_taken) (is_taken ? preview.joining : preview.leaving).push_back(name);
    if (!is_taken) continue;
    takes_any = true;
    if (const auto* unmet = after.withheld.unmet_exclusion(after.filter, table))
      note_stop(dictionary::unmet_exclusion_error(*unmet, table.name));
    if (!was_taken) continue;
    for (const dictionary::ColumnIdentity& column : table.columns) {
      const bool passes = after.takes_column(table, column.name);
      if (passes != before.takes_column(table, column.name))
        (passes ? preview.joining_columns : preview.leaving_columns).push_back(name + '.' + column.name);
    }
  }
  if (!takes_any) preview.warnings.emplace_back("no table would be mirrored");
  try {
    after.selection.refuse_misspelt_exclusions();
  } catch (const UsageError& error) {
    note_stop(error);
  }
  for (auto* names : {&preview.joining, &preview.leaving, &preview.joining_columns, &preview.leaving_columns})
    std::ranges::sort(*names);
  return preview;
}

}  // namespace redomirror::agent
