#include "console/settings.h"

#include <fmt/format.h>

#include "config/units.h"
#include "control/agent_settings.h"
#include "journal/compression.h"
#include "server/mirror_settings.h"

namespace redomirror::console {
namespace {

using nlohmann::json;

constexpr Duration delivery_patience = std::chrono::seconds(5);
constexpr Duration preview_patience = std::chrono::seconds(15);

std::map<std::string, api::Setting> with_origins(const json& in_file, const json& in_console) {
  std::map<std::string, api::Setting> settings;
  for (const auto& item : in_file.items()) {
    settings[item.key()] = {item.value(), "file"};
    settings[item.key()].file_value.emplace(item.value());
  }
  for (const auto& item : in_console.items()) {
    settings[item.key()].value = item.value();
    settings[item.key()].origin = "console";
  }
  if (in_file.contains("exclude") && in_console.contains("exclude"))
    settings["exclude"].value = control::joined_patterns(in_file.at("exclude"), in_console.at("exclude"));
  return settings;
}

}  // namespace

void Settings::add_operations(api::Handlers& handlers) {
  handlers.add(api::settings, std::bind_front(&Settings::describe, this));
  handlers.add(api::configure_agent, std::bind_front(&Settings::configure_agent, this));
  handlers.add(api::filter_preview, std::bind_front(&Settings::preview_filter, this));
  handlers.add(api::configure_mirror, std::bind_front(&Settings::configure_mirror, this));
}

void Settings::forget_agent(const Path& state_dir, const std::string& agent) {
  for (const char* name : {agents_file, withheld_file}) {
    const config::JsonFile file(config::console_folder(state_dir) / name);
    if (file.read().contains(agent)) file.change([&](json& content) { content.erase(agent); });
  }
}

api::Settings Settings::describe(const api::MirrorRequest& request) const {
  const auto config = server_.config();
  const server::MirrorConfig& mirror = mirror_config_named(*config, request.mirror);
  const json of_mirror = server::load_mirror_settings(real_disk(), folder_of(*config, mirror));
  const json wanted = wanted_for(mirror.agent);
  const std::lock_guard lock(mutex_);
  const Receipt receipt = receipts_.contains(mirror.agent) ? receipts_.at(mirror.agent) : Receipt();
  return {{mirror.name, mirror.added_in_console ? "console" : "file",
           with_origins(settings_of(mirror), of_mirror)},
          {mirror.agent, receipt.taken == wanted.dump(), receipt.error,
           with_origins(json::parse(receipt.in_file), wanted)}};
}

api::Message Settings::configure_agent(const api::ConfigureAgentRequest& request) const {
  const std::string& agent = server_.feed(request.agent).name();
  std::unique_lock lock(mutex_);
  const bool knows_file = receipts_.contains(agent) && receipts_.at(agent).in_file != Receipt().in_file;
  lock.unlock();
  // Only what is new is held to this, since the first release stored limits such as "10Mb".
  const json values = json(request.settings.value).flatten();
  for (const auto& item : values.items()) {
    if (!item.key().ends_with("limit") || !item.value().is_string()) continue;
    const std::string limit = item.value();
    if (config::parse_size(limit) && !config::parse_rate(limit))
      throw UsageError("bandwidth", fmt::format("'{}' could be bits", limit),
                       R"(give bytes a second, like "10MB")");
  }
  file_.change([&](json& content) {
    const bool had_include = content[agent].contains("include");
    content[agent].merge_patch(request.settings.value);
    if (control::agent_settings_from(content[agent]).include && !had_include && !knows_file) {
      throw Error("agent " + agent,
                  "the include list of its file is not known, and this one would replace it",
                  "wait until the agent has connected, or change its file");
    }
  });
  return {fmt::format("agent {}: the settings are stored, and reach it while its link is up", agent)};
}

api::FilterPreview Settings::preview_filter(const api::ConfigureAgentRequest& request,
                                            const jobs::Job& job) const {
  const server::Feed& feed = server_.feed(request.agent);
  json wanted = wanted_for(feed.name());
  wanted.merge_patch(request.settings.value);
  control::agent_settings_from(wanted);
  const std::string answer =
      feed.call_agent(control::filter_preview_method, wanted.dump(), preview_patience, job.stop_token());
  return config::read_json<api::FilterPreview>(json::parse(answer, nullptr, false), "answer");
}

api::Message Settings::configure_mirror(const api::ConfigureMirrorRequest& request) const {
  const auto mirror = server_.mirror(request.mirror);
  const auto changed = [&] {
    json settings = server::load_mirror_settings(real_disk(), mirror->folder());
    settings.merge_patch(request.settings.value);
    server::with_settings(mirror->config(), settings);
    return settings;
  };
  mirror->change_settings(changed);
  return {fmt::format("mirror {}: the settings are in effect", mirror->config().name)};
}

// Sending again and again needs no memory of what an agent has, and shows a change of its file.
void Settings::tick() {
  const auto config = server_.config();
  for (const server::FeedConfig& agent : config->feeds) {
    server_.jobs().start({.operation = "settings", .lane = "settings " + agent.name},
                         [this, name = agent.name](jobs::Job& job) {
                           deliver(server_.feed(name), job);
                           return std::string();
                         });
  }
}

void Settings::compare_copies(const server::Feed& feed, const jobs::Job& job) const {
  const std::string& agent = feed.name();
  const json known = withheld_.read();
  const std::string copy = known.value(agent, "");
  const auto ask = [&](std::optional<std::string> withheld) {
    const control::ServersCopy ours{journal::checksum(as_bytes(copy)), std::move(withheld)};
    const std::string answer = feed.call_agent(control::filter_copies_method, config::write_json(ours).dump(),
                                               delivery_patience, job.stop_token());
    return config::read_json<control::AgentsCopy>(json::parse(answer, nullptr, false), "answer");
  };
  control::AgentsCopy theirs = ask(std::nullopt);
  if (theirs.wants_withheld) theirs = ask(copy);
  // An agent that we have never heard got these from a state folder that is lost.
  if (!known.contains(agent) && (theirs.include || theirs.exclude)) {
    file_.change([&](json& content) {
      json& wanted = content[agent];
      if (theirs.include && !wanted.contains("include")) wanted["include"] = *theirs.include;
      if (!theirs.exclude) return;
      wanted["exclude"] = control::joined_patterns(
          *theirs.exclude, wanted.contains("exclude") ? wanted["exclude"] : json::array());
    });
  }
  if (theirs.withheld || !known.contains(agent))
    withheld_.change([&](json& content) { content[agent] = theirs.withheld.value_or(copy); });
}

void Settings::deliver(const server::Feed& feed, const jobs::Job& job) {
  if (!feed.is_connected()) return;
  try {
    compare_copies(feed, job);
    const std::string wanted = wanted_for(feed.name()).dump();
    const std::string in_file =
        feed.call_agent(control::settings_method, wanted, delivery_patience, job.stop_token());
    const std::lock_guard lock(mutex_);
    receipts_[feed.name()] = {wanted, in_file, ""};
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    receipts_[feed.name()].error = error.where() + ": " + error.problem();
  }
}

}  // namespace redomirror::console
