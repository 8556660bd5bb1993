// What another filter would change, by the dictionary as capture has it now.
#pragma once

#include "api/console_operations.h"
#include "oracle/dictionary/live_catalog.h"

namespace redomirror::agent {

api::FilterPreview preview_filter(const dictionary::LiveCatalog& catalog, const FilterRules& present,
                                  const FilterRules& wanted);

}  // namespace redomirror::agent
