#include "monitor/status.h"

#include "monitor/diagnosis.h"
#include "monitor/health.h"

#include <algorithm>
#include <chrono>

namespace redomirror::monitor {
namespace {

void mark_disconnected(LinkStatus& link) {
  link.connected = false;
  link.channels = 0;
  link.bytes.per_second = 0;
}

}  // namespace

UnixMs unix_ms(WallTime time) {
  return std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

WallTime wall_time(UnixMs time) { return WallTime(std::chrono::milliseconds(time)); }

std::int64_t age_ms(SteadyTime since, SteadyTime now) {
  const auto age = std::chrono::ceil<std::chrono::milliseconds>(now - since);
  return age <= std::chrono::seconds(1) ? 0 : age.count();
}

Progress progress_of(const Watermark& watermark) {
  return {watermark.complete.scn, unix_ms(watermark.source_time), unix_ms(watermark.read_at)};
}

bool healthy(const AgentStatus& status) {
  return status.process.running && status.link.connected && status.alarms.empty() &&
         !is_source_in_doubt(status.findings);
}

bool healthy(const ServerStatus& status) {
  return status.process.running &&
         std::ranges::all_of(status.agents, [](const FeedStatus& feed) { return healthy(feed); }) &&
         std::ranges::all_of(status.mirrors, [](const MirrorStatus& mirror) { return healthy(mirror); });
}

void mark_not_running(AgentStatus& status) {
  status.process.running = false;
  status.state = "not_running";
  status.findings = {not_running_finding("agent")};
  status.unread_ms.reset();
  status.redo_bytes.per_second = status.commits.per_second = 0;
  mark_disconnected(status.link);
}

void mark_not_running(ServerStatus& status) {
  status.process.running = false;
  for (FeedStatus& feed : status.agents) {
    mark_disconnected(feed.link);
    feed.unread_ms = feed.unreceived_ms = std::nullopt;
  }
  for (MirrorStatus& mirror : status.mirrors) {
    if (!has_taken_over(mirror)) {
      mirror.state = "not_running";
      mirror.lag_ms.reset();
      doubt_tables(mirror, "the server is not running");
    }
    mirror.diagnosis = {.findings = {not_running_finding("server")}};
    mirror.transactions.per_second = mirror.rows.per_second = 0;
  }
}

}  // namespace redomirror::monitor
