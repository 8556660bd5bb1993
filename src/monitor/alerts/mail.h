// An alert as a mail, handed to an SMTP server.
#pragma once

#include <stop_token>
#include <string>

#include "monitor/alerts/alert_book.h"
#include "monitor/alerts/alert_config.h"

namespace redomirror::monitor {

// Logs the server's reply, and each recipient that it refuses. Throws Error if it reaches nobody.
void send_mail(const MailConfig& mail, const Alert& alert, const std::string& english,
               const std::stop_token& stop);

}  // namespace redomirror::monitor
