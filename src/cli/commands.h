// Each command lives in <name>_command.cpp and is listed in commands.cpp.
#pragma once

#include "base/command_line.h"

namespace redomirror {

void add_commands(Command& program);

void add_api_command(Command& program);
void add_check_command(Command& program);
void add_control_commands(Command& program);
void add_dictionary_command(Command& program);
void add_audit_command(Command& program);
void add_doctor_command(Command& program);
void add_dump_command(Command& program);
void add_failover_commands(Command& program);
void add_helpers_command(Command& program);
void add_history_commands(Command& program);
void add_mine_command(Command& program);
void add_replay_command(Command& program);
void add_report_command(Command& program);
void add_restore_command(Command& program);
void add_init_command(Command& program);
void add_join_commands(Command& program);
void add_service_commands(Command& program);
void add_snapshot_commands(Command& program);
void add_status_command(Command& program);
void add_stranded_command(Command& program);
void add_user_command(Command& program);
void add_verify_command(Command& program);
void add_schema_command(Command& program);

}  // namespace redomirror
