#include "cli/commands.h"

namespace redomirror {

void add_commands(Command& program) {
  add_init_command(program);
  add_join_commands(program);
  add_check_command(program);
  add_service_commands(program);
  add_status_command(program);
  add_doctor_command(program);
  add_control_commands(program);
  add_snapshot_commands(program);
  add_verify_command(program);
  add_schema_command(program);
  add_history_commands(program);
  add_restore_command(program);
  add_failover_commands(program);
  add_stranded_command(program);
  add_user_command(program);
  add_api_command(program);
  add_dump_command(program);
  add_audit_command(program);
  add_report_command(program);
  add_mine_command(program);
  add_replay_command(program);
  add_helpers_command(program);
  add_dictionary_command(program);
}

}  // namespace redomirror
