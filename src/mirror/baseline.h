// The first step of a mirror whose source already has rows: reading them into a snapshot, whose parts
// early_load.h loads meanwhile. The Loader does the rest.
//
// An Oracle target gets more than rows: users and bare tables before them, and keys and all other objects
// after them. DDL commits there, so each step is noted on disk and can be done again.
#pragma once

#include "mirror/loader.h"

namespace redomirror::mirror {

inline std::string baseline_origin(const std::string& mirror) { return "baseline_" + mirror; }

// For a target with no position: takes the snapshot, or goes on taking it, and orders its load.
// `on_read` is as in TakeOptions.
void begin_baseline(Applier& applier, const LoadContext& context,
                    const std::function<void(snapshots::Snapshot&)>& on_read);

// Once the rows of the oldest SCN are in, and before any change. Objects that fail are listed in a file.
void finish_schema(Applier& applier, const LoadContext& context);

}  // namespace redomirror::mirror
