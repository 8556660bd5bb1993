// The process on the database host: capture, its journal, and the link that sends it.
#pragma once

#include <memory>
#include <mutex>

#include "agent/capture_thread.h"
#include "agent/console_settings.h"
#include "agent/new_stream.h"
#include "agent/source_access.h"
#include "agent/source_poll.h"
#include "control/service.h"
#include "journal/flusher.h"
#include "journal/state_folder.h"
#include "link/agent_link.h"

#include "config/secret.h"
#include "monitor/alerts/alerter.h"

namespace redomirror::agent {

class Agent final : public control::Service {
 public:
  // Locks and opens the state folder. Nothing runs before start().
  explicit Agent(Config config);

  api::Json call(const std::string& name, const api::Json& params) override {
    return handlers_.call(name, params);
  }
  void start() override;
  void tick() override;
  bool stop() override;
  bool wants_restart() const override { return wants_restart_ || settings_.has_outdated_stream(); }

  monitor::AgentStatus status() const;
  // For what the server may ask of its agent: register the handlers before start().
  link::Peer& peer() { return link_.peer(); }
  // Null without source.url.
  source::Reader* source() const { return source_.reader(); }

 private:
  link::SenderOptions sender_options();
  void trim();
  void send_marks(const std::stop_token& stop);
  void follow_settings();
  std::vector<std::string> readable_schemas() const;
  void tend_stream(const monitor::AgentStatus& status, const link::LinkStats& link);

  Config config_;  // Unchanged once `source_` has completed it.
  const config::SecretFile secret_;
  const WallTime started_ = real_clock().wall();
  journal::FolderLock lock_;
  journal::StateFolder folder_;
  ConsoleSettings settings_{config_};
  LinkConfig link_in_effect_ = settings_.in_effect().link;  // Only tick() changes it.
  journal::Journal journal_;
  journal::Flusher flusher_;
  SourceAccess source_;
  SourceTimeline timeline_;
  std::atomic<journal::BatchNumber> acknowledged_ = 0;  // For capture, which outlives the link.
  CaptureThread capture_;
  control::Doorbell trim_doorbell_;
  mutable link::AgentLink link_;
  api::Handlers handlers_;
  monitor::Alerter alerter_{config_.alerts, config_.state_dir};
  NewStream new_stream_;
  bool wants_restart_ = false;
  std::atomic<unsigned> unconfirmed_ticks_ = 0;  // With the link up.

  mutable std::mutex mutex_;  // Guards the next three.
  control::LinkWatch watch_;
  monitor::Rate redo_rate_;
  monitor::Rate commit_rate_;

  std::jthread trimmer_;
  std::jthread marker_;
};

// Works whether or not the agent runs.
monitor::AgentStatus ask_status(const Config& config);

}  // namespace redomirror::agent
