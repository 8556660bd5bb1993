// The logs of a source that can be asked where they are, and which threads it has.
#pragma once

#include "agent/config.h"
#include "capture/logs/log_follower.h"
#include "monitor/status.h"

namespace redomirror::agent {

using TellAccess = std::function<void(const monitor::LogAccess&)>;

// `source` has a URL. Its `found_logs` serve until the source answers.
std::unique_ptr<LogStore> open_source_store(const SourceConfig& source, const FollowOptions& options,
                                            Clock& clock, const LogStore::Accept& accept);

// `tell` hears now how the logs are reached, and again whenever a follower with these options asks the
// source.
FollowOptions telling_access(FollowOptions options, const SourceConfig& source, const TellAccess& tell);

}  // namespace redomirror::agent
