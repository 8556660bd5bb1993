// A definition reaches a process by several ways: from the dictionary, in the stream of each mirror, in a
// checkpoint and in a snapshot. With thousands of tables, one copy of each is all that there is room for.
#pragma once

#include "model/table.h"

namespace redomirror {

// An equal definition that is in use already, or else a copy of this one without spare room. Any thread may
// call it.
TablePtr shared_definition(TablePtr table);

}  // namespace redomirror
