#include "monitor/alerts/alerter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/confidential.h"
#include "base/log.h"
#include "config/units.h"
#include "monitor/alerts/mail.h"
#include "monitor/curl_request.h"
#include "monitor/diagnosis.h"
#include "monitor/health.h"
#include "monitor/status_json.h"
#include "monitor/status_text.h"

namespace redomirror::monitor {
namespace {

constexpr std::string_view mail_channel = "mail";
constexpr std::string_view webhook_channel = "webhook ";

std::string alert_title(const Alert& alert) {
  return fmt::format("{}{}: {}", alert.all_clear ? "All clear for " : "", alert.subject,
                     alert.all_clear ? "no longer so: " + alert.headline : alert.headline);
}

std::string alert_body(const Alert& alert) {
  return fmt::format("{}\nat {}\n\n{}", alert_title(alert), iso_time(wall_time(alert.time_ms)),
                     findings_text(alert.findings));
}

void call_webhook(const std::string& url, const Alert& alert, const std::stop_token& stop) {
  const std::string body = json_text({{"version", 1},
                                      {"subject", alert.subject},
                                      {"condition", alert.condition},
                                      {"state", alert.all_clear ? "cleared" : "raised"},
                                      {"time_ms", alert.time_ms},
                                      {"text", alert_body(alert)},
                                      {"findings", config::write_json(alert.findings)}});
  CurlRequest request(url, stop);
  request.set_list(CURLOPT_HTTPHEADER, {"Content-Type: application/json", "Expect:"});
  request.set(CURLOPT_POSTFIELDS, body.c_str());
  request.deliver();
}

std::vector<std::string> alert_channels(const AlertConfig& config) {
  std::vector<std::string> channels;
  if (config.mail) channels.emplace_back(mail_channel);
  for (std::size_t i = 1; i <= config.webhooks.size(); ++i)
    channels.push_back(std::string(webhook_channel) + std::to_string(i));
  return channels;
}

Alert without_values(Alert alert) {
  alert.headline = hide_confidential(alert.headline);
  Json findings = config::write_json(alert.findings);
  rewrite_strings(findings, hide_confidential);
  alert.findings = config::read_json<std::vector<Finding>>(findings, "findings");
  return alert;
}

// Causes of a mere lag are told by the alert on `lag`, once it passes the threshold.
bool deserves_alert(const Finding& finding) {
  return finding.severity == "critical" || finding.cause == "link_down" || finding.cause == "disk_filling" ||
         finding.cause == "table_diverged" || finding.cause == "lock" || is_source_in_doubt({finding});
}

// A condition may merely be out of sight, as while the target or the agent is not heard, or be half mended,
// as while a table is loaded again.
bool is_too_early_for_all_clear(const MirrorStatus& mirror) {
  const Diagnosis& diagnosis = mirror.diagnosis;
  return !has_taken_over(mirror) && (is_target_in_doubt(mirror) || !diagnosis.at_risk_ms ||
                                     std::ranges::count(diagnosis.findings, "loading", &Finding::cause) > 0);
}

}  // namespace

Alerter::Alerter(AlertConfig config, const Path& state_dir)
    : config_(std::move(config)),
      book_(real_disk(), state_dir / "alerts", real_clock(), alert_channels(config_), config_.after) {
  if (!alert_channels(config_).empty())
    thread_ = std::jthread([this](const std::stop_token& stop) { deliver(stop); });
}

void Alerter::observe(const ServerStatus& status) {
  std::vector<Alert> holding;
  std::set<std::string> in_doubt;
  std::set<std::string> subjects{"snapshots"};
  for (const MirrorStatus& mirror : status.mirrors) {
    const Diagnosis& diagnosis = mirror.diagnosis;
    const std::string subject = "mirror " + mirror.name;
    subjects.insert(subject);
    if (is_too_early_for_all_clear(mirror)) in_doubt.insert(subject);
    for (const Finding& finding : diagnosis.findings) {
      if (deserves_alert(finding))
        holding.push_back({subject, finding.cause, finding.summary, diagnosis.findings});
    }
  }
  const std::vector<Finding> others = findings_without_mirror(status);
  for (const Finding& finding : others)
    holding.push_back({"snapshots", finding.cause, finding.summary, others});
  {
    const std::lock_guard lock(mutex_);
    book_.keep_only(subjects);
  }
  observe(holding, in_doubt);
}

// While the link is up the server hears of the agent's troubles, and alerts about them itself.
void Alerter::observe(const AgentStatus& status) {
  std::vector<Alert> holding;
  for (const Finding& finding : status.findings) {
    if (!status.link.connected && deserves_alert(finding)) {
      holding.push_back({"agent " + status.name, finding.cause, finding.summary, status.findings});
    }
  }
  observe(holding);
}

void Alerter::observe(const std::vector<Alert>& holding, const std::set<std::string>& in_doubt) {
  if (!thread_.joinable()) return;
  std::vector<Alert> told;
  std::ranges::transform(holding, std::back_inserter(told), without_values);
  const std::lock_guard lock(mutex_);
  book_.observe(told, in_doubt);
  posted_.notify_one();
}

void Alerter::deliver(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::optional<AlertBook::Letter> letter;
  while (!stop.stop_requested() &&
         posted_.wait(lock, stop, [&] { return (letter = book_.next_letter()).has_value(); })) {
    lock.unlock();
    try {
      if (letter->channel == mail_channel) {
        send_mail(*config_.mail, letter->alert, alert_body(letter->alert), stop);
      } else {
        call_webhook(config_.webhooks.at(std::stoul(letter->channel.substr(webhook_channel.size())) - 1),
                     letter->alert, stop);
      }
      lock.lock();
      book_.delivered(letter->channel);
    } catch (const Error& error) {
      log_warning("an alert by " + letter->channel +
                  " was not delivered, and will be tried again: " + error.problem());
      lock.lock();
      book_.failed(letter->channel);
    }
  }
}

}  // namespace redomirror::monitor
