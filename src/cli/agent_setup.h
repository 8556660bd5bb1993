// What `init` and `join` share: the questions about the source, and the agent's files.
#pragma once

#include <string>
#include <vector>

#include "agent/config.h"
#include "api/console_operations.h"
#include "cli/questions.h"
#include "source/setup_script.h"

namespace redomirror {

inline constexpr const char* packaged_config_folder = "/etc/redomirror";
inline constexpr const char* setup_script_name = "prepare-source.sql";
inline constexpr const char* source_password_name = "source-password";

struct AgentSetup {
  std::string name;
  std::string server;
  std::string state_dir;  // The folder above the state folders; empty for that of the configuration.
  std::string source;
  std::vector<std::string> schemas;
  std::vector<std::string> exclude;
  std::string dictionary;
  std::vector<std::string> archive_dirs;
  std::vector<std::string> online_logs;
  std::string password_file;  // The flag's.
  std::string password;
  link::TlsFiles tls;

  void add_source_options(Command& command);
  // Completes `source` and `schemas`. The suggestions count where the command line is silent.
  void settle_source(const Questions& questions, const std::string& suggested_source = "",
                     const std::vector<std::string>& suggested_schemas = {});
  void settle_password(const Questions& questions);
  bool needs_password() const;

  std::string state_path(const std::string& entry) const;
  std::string file_text() const;
  // As far as the URL tells them.
  source::SetupFacts setup_facts(const std::string& target_scheme) const;
};

// The command that starts the "agent" or the "server" with this configuration.
std::string start_command(const std::string& side, const Path& file);
std::string join_instructions(const api::JoinToken& token);

// "A, B" and "A B" are two. Double quotes stay, and hold a name together.
std::vector<std::string> list_in(const std::string& text);
// Only its owner may read it.
void write_setup_file(const Path& path, const std::string& text);

}  // namespace redomirror
