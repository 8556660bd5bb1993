// The agent's configuration file. docs/configuration.md describes each key.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "config/section.h"
#include "journal/batch.h"
#include "link/options.h"
#include "monitor/alerts/alert_config.h"
#include "oracle/dictionary/catalog.h"
#include "source/dump_tool.h"
#include "source/log_places.h"

namespace redomirror::agent {

// How logs outside ASM may be read.
enum class ReadLogs : std::uint8_t { automatic, files, bfile };

struct SourceConfig {
  std::vector<Path> archive_dirs;
  std::vector<Path> online_logs;
  std::vector<std::uint16_t> threads;
  Path dictionary;
  std::optional<Scn> dictionary_scn;  // For a dictionary that the agent exports; else the present one.
  Scn read_from_scn = 0;              // 0 leaves it to the dictionary.
  Duration missing_log_alarm = std::chrono::minutes(1);
  std::string url;  // May hold a password. Empty: the agent only reads files.
  Path password_file;
  ReadLogs read_logs = ReadLogs::automatic;
  std::string asm_url;  // May hold a password.
  Path asm_password_file;
  source::LogPlaces found_logs;  // Not a key: what the source said at the start.
  std::vector<std::string> schemas;
  bool capture = true;
  source::DumpSettings dump;
  Path wallet{};  // For encrypted columns; see wallet_file.h.
  Path wallet_password_file{};
};

struct LinkConfig {
  link::Address server;
  Path secret_file;
  link::TlsFiles tls;
  bool accept_settings = true;  // From the console.
  unsigned channels = 4;
  std::uint64_t bytes_per_second = 0;
  std::optional<journal::Compression> compression;  // Unset is "auto": see journal/compression_choice.h.
};

struct JournalConfig {
  std::uint64_t quota = std::uint64_t{10} << 30U;
  Duration keep = std::chrono::hours(1);  // After the server has acknowledged it, while the quota allows.
};

struct Config {
  std::string name;
  Path state_dir;
  SourceConfig source;
  FilterRules filter;
  LinkConfig link;
  JournalConfig journal;
  monitor::AlertConfig alerts;
};

// Looks at no other file. Throws UsageError.
Config read_config(const config::Section& file);

}  // namespace redomirror::agent
