#include "agent/console_settings.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "agent/new_stream.h"
#include "base/log.h"
#include "config/units.h"
#include "journal/checkpoint_file.h"
#include "journal/compression.h"
#include "monitor/status_json.h"
#include "source/reader.h"

namespace redomirror::agent {
namespace {

constexpr std::uint32_t console_settings_version = 1;
constexpr const char* console_settings_file = "console-settings";
constexpr const char* unconfirmed_file = "filter-unconfirmed";
constexpr Duration confirmation_patience = std::chrono::seconds(5);

Error settings_refused() {
  return {"", "the agent's file says link.accept_settings = false", "change the setting in that file"};
}

}  // namespace

ConsoleSettings::ConsoleSettings(const Config& file) : file_(file) {
  if (!file.link.accept_settings) return;
  const auto saved =
      journal::read_checkpoint(real_disk(), file.state_dir / console_settings_file, console_settings_version,
                               "remove the file and start the agent; its own file holds until the server has "
                               "sent the console's settings again");
  if (saved) text_ = saved->content.text();
  settings_ = control::agent_settings_from(nlohmann::json::parse(text_));
  is_confirmed_ = !real_disk().exists(file.state_dir / unconfirmed_file);
}

void ConsoleSettings::await_server() {
  if (!file_.link.accept_settings) return;
  is_confirmed_ = false;
  real_disk().open(file_.state_dir / unconfirmed_file, OpenMode::replace)->sync();
  real_disk().sync_directory(file_.state_dir);
}

std::string ConsoleSettings::compare_copies(std::string_view request) {
  const auto servers = config::read_json<control::ServersCopy>(nlohmann::json::parse(request), "request");
  const std::lock_guard lock(mutex_);
  control::AgentsCopy ours{false, std::nullopt, settings_.include, settings_.exclude};
  if (!is_confirmed_) {
    ours.wants_withheld = !servers.withheld;
    if (servers.withheld && !servers.withheld->empty())
      servers_copy_ = dictionary::Withheld::decoded(as_text(from_hex(*servers.withheld)));
  } else if (file_.link.accept_settings && real_disk().exists(file_.state_dir / withheld_file)) {
    std::string text = to_hex(as_bytes(load_withheld(real_disk(), file_.state_dir).encoded()));
    if (journal::checksum(as_bytes(text)) != servers.checksum) ours.withheld = std::move(text);
  }
  return config::json_text(config::write_json(ours));
}

bool ConsoleSettings::outdates_stream(const control::AgentSettings& settings) {
  const FilterRules rules = filter_with(settings);
  servers_copy_.keep_only_what(dictionary::Filter(rules));
  return rules != filter_with(settings_) || load_withheld(real_disk(), file_.state_dir).add(servers_copy_);
}

std::string ConsoleSettings::take(std::string_view request, journal::StreamId stream) {
  const std::lock_guard lock(mutex_);
  if (request != text_ && !file_.link.accept_settings) throw settings_refused();
  const control::AgentSettings settings = control::agent_settings_from(nlohmann::json::parse(request));
  const bool is_outdated = !is_confirmed_ && outdates_stream(settings);
  if (is_outdated) {
    log_info("the server knows more of the filter, so what has been captured and not sent is captured again");
    order_capturing_again(file_.state_dir, stream, servers_copy_);
  }
  if (request != text_) {
    journal::write_checkpoint(real_disk(), file_.state_dir / console_settings_file, console_settings_version,
                              as_bytes(request));
    settings_ = settings;
    text_ = request;
    log_info(fmt::format("the console's settings are now {}", text_));
  }
  if (!is_confirmed_) {
    real_disk().remove(file_.state_dir / unconfirmed_file);
    real_disk().sync_directory(file_.state_dir);
    has_outdated_stream_ = has_outdated_stream_ || is_outdated;
    is_confirmed_ = !has_outdated_stream_;
    heard_.notify_all();
  }
  const std::uint64_t limit = file_.link.bytes_per_second;
  return monitor::json_text({{"include", file_.filter.include},
                             {"exclude", file_.filter.exclude},
                             {"channels", file_.link.channels},
                             {"bandwidth_limit", limit == 0 ? "0" : config::size_text(limit)},
                             {"bandwidth_timetable", nlohmann::json::array()}});
}

FilterRules ConsoleSettings::filter_with(const control::AgentSettings& settings) const {
  return {
      settings.include.value_or(file_.filter.include),
      control::joined_patterns(file_.filter.exclude, settings.exclude.value_or(std::vector<std::string>())),
      file_.filter.fetches, file_.filter.masks, file_.filter.mask_key};
}

FilterRules ConsoleSettings::filter_for(std::string_view request) const {
  if (!file_.link.accept_settings) throw settings_refused();
  return filter_with(control::agent_settings_from(nlohmann::json::parse(request)));
}

FilterRules ConsoleSettings::confirmed_filter() const {
  std::unique_lock lock(mutex_);
  heard_.wait_for(lock, confirmation_patience, [&] { return is_confirmed_ || has_outdated_stream_; });
  if (is_confirmed_) return filter_with(settings_);
  throw source::SourceError(source::SourceError::Kind::unreachable, "the agent",
                            "it waits for the server to confirm its filter", "try again");
}

Config ConsoleSettings::in_effect() const {
  const std::lock_guard lock(mutex_);
  Config config = file_;
  config.filter = filter_with(settings_);
  config.link.channels = settings_.channels.value_or(file_.link.channels);
  config.link.bytes_per_second = settings_.bandwidth_at(real_clock().wall(), file_.link.bytes_per_second);
  return config;
}

}  // namespace redomirror::agent
