// The people around a mirror: they give it commands, change its settings and its agent's, lose its folders,
// and in the end do what the manual says until all is well.
#pragma once

#include "base/scratch_directory.h"
#include "tests/crash/machines.h"

namespace redomirror::crash {

class Operator {
 public:
  Operator(World& world, AgentMachine& agent, ServerMachine& server)
      : world_(world), dice_(world.dice), agent_(agent), server_(server) {}

  void meddle();
  void meet_uneven_target();
  // Throws Violation if the mirror needs help for which nobody has given a cause.
  void check(const monitor::MirrorStatus& status) const;
  void mend(const monitor::MirrorStatus& status);
  bool is_all_well(const monitor::MirrorStatus& status);
  bool has_skipped() const { return has_skipped_; }
  bool has_promoted() const { return has_promoted_; }

 private:
  template <class Command>
  bool command(const char* name, const Command& work);
  void change_filter();
  void add_schema();
  void rename_on_target();
  void lose_folder(Machine& machine, bool wholly);
  void capture_again();
  void reload(const std::set<std::string>& names);
  void skip();
  void verify_and_repair();
  void take_snapshot();
  void restore();
  void drill();
  void copy_server_folder(const ScratchDirectory& folder);
  void load_into_live_target();
  void promote();

  World& world_;
  Dice& dice_;
  AgentMachine& agent_;
  ServerMachine& server_;
  const ScratchDirectory drills_;
  bool has_lost_something_ = false;  // A folder, or the target's newest state.
  bool has_skipped_ = false;
  bool has_promoted_ = false;
};

}  // namespace redomirror::crash
