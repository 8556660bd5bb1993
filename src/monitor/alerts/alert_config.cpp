#include "monitor/alerts/alert_config.h"

#include <algorithm>
#include <cctype>

namespace redomirror::monitor {
namespace {

std::string checked_mail_address(const config::Section& section, const char* key,
                                 const std::string& address) {
  if (address.find('@') == std::string::npos || address.find_first_of(" \t\r\n<>,") != std::string::npos) {
    section.fail(key, "it is not a plain mail address", "write it like dba@example.com");
  }
  return address;
}

MailConfig read_mail_config(const config::Section& section) {
  section.allow_only({"server", "from", "to", "user", "password_file", "language"});
  section.require("server", R"("smtp://mail.example.com:25")");
  section.require("from", R"("redomirror@example.com")");
  section.require("to", R"(["dba@example.com"])");
  if (section.has("password_file")) section.require("user", R"("redomirror")");
  MailConfig mail{section.text("server"),
                  checked_mail_address(section, "from", section.text("from")),
                  {},
                  section.text("user"),
                  section.path("password_file")};
  if ((!mail.server.starts_with("smtp://") && !mail.server.starts_with("smtps://")) ||
      mail.server.find('@') != std::string::npos) {
    section.fail("server", "it is not the URL of a mail server",
                 "write smtp://HOST:PORT or smtps://HOST:PORT, and any login in user and password_file");
  }
  for (const std::string& address : section.texts("to"))
    mail.to.push_back(checked_mail_address(section, "to", address));
  if (mail.to.empty()) section.fail("to", "it names nobody", "list at least one address");
  std::string language = section.text("language");
  std::ranges::transform(language, language.begin(),
                         [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); });
  mail.is_chinese = language == "zh-cn" || language == "zh";
  if (!mail.is_chinese && !language.empty() && language != "en" && !language.starts_with("en-"))
    section.fail("language", "mail cannot be written in that language", R"(write "en" or "zh-CN")");
  return mail;
}

}  // namespace

AlertConfig read_alert_config(const config::Section& section) {
  section.allow_only({"lag", "after", "long_transaction", "least_free_disk", "email", "webhooks"});
  AlertConfig alerts;
  if (const auto lag = section.duration("lag")) alerts.thresholds.most_lag_ms = lag->count();
  if (const auto after = section.duration("after")) alerts.after = *after;
  if (const auto age = section.duration("long_transaction"))
    alerts.thresholds.long_transaction_ms = age->count();
  if (const auto free = section.size("least_free_disk")) alerts.thresholds.least_free_disk = *free;
  if (section.has("email")) alerts.mail = read_mail_config(section.table("email"));
  alerts.webhooks = section.texts("webhooks");
  for (const std::string& url : alerts.webhooks) {
    if (!url.starts_with("http://") && !url.starts_with("https://"))
      section.fail("webhooks", "one of them is not a URL", "begin it with https:// or http://");
  }
  return alerts;
}

}  // namespace redomirror::monitor
