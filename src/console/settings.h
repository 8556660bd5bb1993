// The settings that the console may change: it stores them, and carries those of agents over the link.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "config/json_files.h"
#include "server/server.h"

namespace redomirror::console {

class Settings {
 public:
  explicit Settings(server::Server& server)
      : server_(server),
        file_(config::console_folder(server.config()->state_dir) / agents_file),
        withheld_(config::console_folder(server.config()->state_dir) / withheld_file) {}

  void add_operations(api::Handlers& handlers);
  void tick();
  // Before a new agent takes the name of one that was removed.
  static void forget_agent(const Path& state_dir, const std::string& agent);

 private:
  static constexpr const char* agents_file = "agents.json";
  static constexpr const char* withheld_file = "withheld.json";

  // The agent's last answer. All three are JSON or plain text.
  struct Receipt {
    std::string taken;
    std::string in_file = "{}";
    std::string error;
  };

  api::Settings describe(const api::MirrorRequest& request) const;
  api::Message configure_agent(const api::ConfigureAgentRequest& request) const;
  api::FilterPreview preview_filter(const api::ConfigureAgentRequest& request, const jobs::Job& job) const;
  api::Message configure_mirror(const api::ConfigureMirrorRequest& request) const;
  api::Json wanted_for(const std::string& agent) const {
    return file_.read().value(agent, api::Json::object());
  }
  void compare_copies(const server::Feed& feed, const jobs::Job& job) const;
  void deliver(const server::Feed& feed, const jobs::Job& job);

  server::Server& server_;
  config::JsonFile file_;
  config::JsonFile withheld_;  // It has an entry for each agent that has ever been heard.
  mutable std::mutex mutex_;
  std::map<std::string, Receipt> receipts_;
};

}  // namespace redomirror::console
