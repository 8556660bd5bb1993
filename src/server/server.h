// The process on the mirror host: one port, a feed for each agent, the jobs, and the operations that reach
// them. Any thread may call any method, but only one calls start(), tick() and stop().
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "journal/state_folder.h"
#include "server/doctor.h"
#include "server/drills.h"
#include "server/feed.h"
#include "server/mirror_verifier.h"
#include "server/snapshot_operations.h"
#include "server/upkeep.h"

namespace redomirror::server {

class Server {
 public:
  // Locks the state folder and binds the port. Nothing runs before start().
  explicit Server(const Config& config);

  void add_operations(api::Handlers& handlers);
  void start();
  void tick();
  bool stop();  // False if a mirror stands stopped on a fault.

  // Starts the mirrors and plans that are new in `next`, ends those that it lacks, and takes `changed_plan`
  // anew. All others go on as they are. If it throws, nothing has changed.
  void reconfigure(Config next, const std::string& changed_plan = "");

  std::shared_ptr<const Config> config() const;
  monitor::ServerStatus status() const;
  jobs::Runner& jobs() { return jobs_; }
  link::ServerLink& agents_port() { return link_; }
  // An empty name means the only one. They throw UsageError for an unknown one.
  Feed& feed(const std::string& name) const;
  std::shared_ptr<Mirror> mirror(const std::string& name) const;
  std::shared_ptr<MirrorVerifier> verifier(const std::string& mirror) const;

 private:
  // What is running. A change publishes a new one.
  struct Roster {
    Config config;
    std::map<std::string, Feed*> feeds{};
    std::map<std::string, std::shared_ptr<MirrorVerifier>> verifiers{};  // By mirror.
  };

  std::shared_ptr<const Roster> roster() const;
  void start_new(const Roster& before, Roster& after);
  void stop_removed(const Roster& before, const Roster& after);

  const WallTime started_ = real_clock().wall();
  journal::FolderLock lock_;
  journal::StateFolder folder_;
  link::ServerLink link_;

  std::mutex change_mutex_;  // Guards the next two.
  std::list<Feed> feeds_;    // One that was removed stays here, closed, since a caller may still hold it.
  bool running_ = false;

  mutable std::mutex roster_mutex_;
  std::shared_ptr<const Roster> roster_;

  SnapshotService snapshots_{*this};
  Upkeep upkeep_;
  DrillService drills_{*this};
  Doctor doctor_;
  jobs::Runner jobs_;  // It is last, so that the jobs end before what they use.
};

// They are in history_operations.cpp, operations.cpp, restore_job.cpp and verify_operations.cpp.
void add_history_operations(Server& server, api::Handlers& handlers);
void add_mirror_operations(Server& server, api::Handlers& handlers);
void add_restore_operations(Server& server, api::Handlers& handlers);
void add_verify_operations(Server& server, api::Handlers& handlers);

// Works whether or not the server runs.
monitor::ServerStatus ask_status(const Config& config);

}  // namespace redomirror::server
