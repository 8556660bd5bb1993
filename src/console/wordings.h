// The texts of an answer as kinds with their values, which the pages word in the reader's language.
#pragma once

#include "config/json.h"

namespace redomirror::console {

// A request with this header gets them.
inline constexpr const char* wordings_header = "x-wordings";

// Each object with texts of ours gains `wordings`, which has the same keys. The English stays beside it.
void add_wordings(config::Json& answer);

}  // namespace redomirror::console
