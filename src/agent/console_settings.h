// What the console has set for this agent. It is kept in the state folder, to hold while the link is down.
//
// A new stream may be the work of a new or an outdated folder, which lacks some exclusions. So nothing leaves
// the host until the server has confirmed them. If it knows more, what was captured meanwhile is thrown away.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>

#include "agent/config.h"
#include "agent/withheld_file.h"
#include "control/agent_settings.h"
#include "journal/batch.h"

namespace redomirror::agent {

// Any thread may call any method.
class ConsoleSettings {
 public:
  explicit ConsoleSettings(const Config& file);

  // Call it before a new stream begins. It holds across a restart.
  void await_server();
  bool is_confirmed() const { return is_confirmed_; }
  // The agent has to be made anew, which captures `stream` again.
  bool has_outdated_stream() const { return has_outdated_stream_; }

  // Answers control::filter_copies_method.
  std::string compare_copies(std::string_view request);
  // Answers control::settings_method. The settings are durable on return.
  std::string take(std::string_view request, journal::StreamId stream);
  // The filter that take() would bring about.
  FilterRules filter_for(std::string_view request) const;
  // The file's configuration, with the console's settings as they apply at this minute.
  Config in_effect() const;
  // Waits a little for the server, and throws SourceError if that is in vain.
  FilterRules confirmed_filter() const;

 private:
  FilterRules filter_with(const control::AgentSettings& settings) const;
  bool outdates_stream(const control::AgentSettings& settings);

  const Config& file_;
  std::atomic<bool> is_confirmed_ = true;
  std::atomic<bool> has_outdated_stream_ = false;
  mutable std::mutex mutex_;
  mutable std::condition_variable heard_;
  std::string text_ = "{}";
  control::AgentSettings settings_;
  dictionary::Withheld servers_copy_;  // Until it is confirmed.
};

}  // namespace redomirror::agent
