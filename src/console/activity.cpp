#include "console/activity.h"

#include <array>
#include <utility>

namespace redomirror::console {
namespace {

using nlohmann::json;

constexpr std::uint64_t most_audit_bytes = 64 << 20;
constexpr std::uint64_t most_event_bytes = 8 << 20;
constexpr std::size_t most_unwritten_events = 2000;
constexpr std::size_t longest_noted_text = 4000;

monitor::UnixMs now_ms() { return monitor::unix_ms(real_clock().wall()); }

// A target's URL may hold a password too.
json without_secrets(json params) {
  if (!params.is_structured()) return params;
  for (const auto& item : params.items()) {
    const bool secret = item.key().ends_with("password") || item.key() == "token" || item.key() == "secret" ||
                        item.key().ends_with("target") || item.key() == "url" || item.key() == "source" ||
                        item.key() == "authority";
    item.value() = secret ? json("(hidden)") : without_secrets(item.value());
  }
  return params;
}

std::string subject_of(const json& params) {
  for (const char* key : {"mirror", "agent", "name"}) {
    if (params.contains(key) && params[key].is_string()) return params[key];
  }
  return "";
}

bool is_preview(const json& params) {
  const auto flag = params.find("dry_run");
  return flag != params.end() && (*flag == true || *flag == "true");
}

// A check, a drill or a promotion can come to its end with bad news.
bool tells_of_failure(const json& answer) {
  const std::string state = answer.value("state", "");
  return !answer.value("good", true) || state == "failed" || state == "not_ready" || state == "promoting";
}

// It fails the job, while the caller still gets the answer.
class BadNews : public Error {
 public:
  explicit BadNews(const std::string& message) : Error("", message, "see its report") {}
};

}  // namespace

Activity::Activity(const Path& state_dir, jobs::Runner& jobs)
    : jobs_(jobs),
      audit_(config::console_folder(state_dir) / "audit.jsonl", most_audit_bytes),
      events_(config::console_folder(state_dir) / "events.jsonl", most_event_bytes) {}

void Activity::add_operations(api::Handlers& handlers) {
  handlers.add(api::audit_trail, [this](const api::LimitRequest& limit) {
    return api::AuditTrail{
        config::read_json<std::vector<api::AuditEntry>>(audit_.newest(limit.count()), "entries")};
  });
  handlers.add(api::job_history,
               [this](const api::LimitRequest& limit) { return api::JobList{jobs_.history(limit.count())}; });
  handlers.add(api::events, [this](const api::LimitRequest& limit) {
    flush_events();
    return api::EventList{
        config::read_json<std::vector<api::LogEvent>>(events_.newest(limit.count()), "events")};
  });
}

json Activity::call(const Caller& caller, const api::Handlers::Entry& operation, const json& params) {
  const bool changes = operation.access == api::Access::changes;
  if (changes) audit(caller, operation.name, params);
  const bool is_noted = changes && !is_preview(params);
  json answer;
  try {
    jobs_.run({operation.name, subject_of(params), is_noted ? caller.name : ""}, [&](jobs::Job& job) {
      answer = operation.run(params, job);
      if (is_noted && tells_of_failure(answer)) throw BadNews(answer.value("message", ""));
      return answer.value("message", "");
    });
  } catch (const BadNews& news) {
    log_debug(news.what());
  }
  return answer;
}

void Activity::audit(const Caller& caller, const std::string& action, const json& params, bool allowed) {
  api::AuditEntry entry{
      .at_ms = now_ms(), .user = caller.name, .from = caller.from, .action = action, .allowed = allowed};
  if (allowed) config::read_json(without_secrets(params), entry.params, "params");
  audit_.append_or_warn(config::write_json(entry));
}

void Activity::note_event(LogLevel level, std::string_view message) {
  constexpr std::array level_names{"debug", "info", "warning", "error"};
  const std::lock_guard lock(events_mutex_);
  if (unwritten_.size() == most_unwritten_events) unwritten_.pop_front();
  unwritten_.push_back({.at_ms = now_ms(),
                        .level = level_names.at(static_cast<std::size_t>(level)),
                        .message = std::string(message.substr(0, longest_noted_text))});
}

void Activity::flush_events() {
  std::vector<json> records;
  std::unique_lock lock(events_mutex_);
  for (const api::LogEvent& event : std::exchange(unwritten_, {}))
    records.push_back(config::write_json(event));
  lock.unlock();
  try {
    if (!records.empty()) events_.append(records, false);
  } catch (const IoError&) {
    return;  // They are on standard error too, and a warning would only be one more event.
  }
}

}  // namespace redomirror::console
