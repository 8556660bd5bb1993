// The [alerts] section, which both sides have.
#pragma once

#include "base/clock.h"
#include "base/disk.h"
#include "config/section.h"
#include "monitor/diagnosis.h"

namespace redomirror::monitor {

struct MailConfig {
  std::string server;  // smtp://HOST:PORT or smtps://HOST:PORT.
  std::string from;
  std::vector<std::string> to;
  std::string user;
  Path password_file;
  bool is_chinese = false;
};

struct AlertConfig {
  Duration after = std::chrono::seconds(30);  // A condition must last this long, and be over as long.
  Thresholds thresholds;
  std::optional<MailConfig> mail;
  std::vector<std::string> webhooks;  // A URL may hold a secret: show only its place in this list.
};

AlertConfig read_alert_config(const config::Section& section);

}  // namespace redomirror::monitor
