#include "server/config.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <filesystem>

#include "base/suggestion.h"
#include "config/text_file.h"
#include "control/link_settings.h"
#include "oracle/dictionary/table_choice.h"
#include "server/mirror_section.h"

namespace redomirror::server {
namespace {

using config::Section;

void refuse_clash(const Section& section, const MirrorConfig& mirror,
                  const std::vector<MirrorConfig>& earlier) {
  for (const MirrorConfig& other : earlier) {
    if (other.name == mirror.name) {
      section.fail(
          "name", fmt::format("there are two mirrors called '{}'", mirror.name),
          fmt::format(R"(rename one; to feed it from the same agent, add agent = "{}")", other.agent));
    }
    if (other.target == mirror.target &&
        other.target_options.position_name == mirror.target_options.position_name) {
      section.fail("target", fmt::format("mirror '{}' has the same target", other.name),
                   "give each mirror its own target, or else its own position_name and tables");
    }
  }
}

// The mirrors of one agent share these keys: any of them may give a key, and those that do must agree.
template <class Read>
auto shared_setting(const std::vector<Section>& mirrors, std::string_view key, const Read& read) {
  std::optional<decltype(read(mirrors.front()))> agreed;
  for (const Section& mirror : mirrors) {
    if (!mirror.has(key)) continue;
    if (agreed && *agreed != read(mirror)) {
      mirror.fail(key, "it differs from that of another mirror of the same agent",
                  "give it in only one of them");
    }
    agreed = read(mirror);
  }
  return agreed;
}

FeedConfig read_feed(const std::string& name, std::vector<Section> mirrors) {
  std::erase_if(mirrors,
                [&](const Section& mirror) { return mirror.text("agent", mirror.text("name")) != name; });
  FeedConfig feed;
  feed.name = name;
  feed.secret_file = shared_setting(mirrors, "secret_file", [](const Section& s) {
                       return s.path("secret_file");
                     }).value_or(Path());
  if (feed.secret_file.empty()) mirrors.front().require("secret_file", R"("secret")");
  const auto read_quota = [](const Section& s) {
    return *s.size("journal_quota", control::least_journal_quota);
  };
  feed.journal_quota = shared_setting(mirrors, "journal_quota", read_quota).value_or(feed.journal_quota);
  const auto read_keep = [](const Section& s) { return Duration(*s.duration("keep_journal")); };
  feed.keep_journal = shared_setting(mirrors, "keep_journal", read_keep).value_or(feed.keep_journal);
  return feed;
}

ConsoleConfig read_console(const Section& section) {
  section.allow_only({"listen", "certificate", "private_key", "open_metrics"});
  if (!section.keys().empty()) section.require("listen", R"("127.0.0.1:7421")");
  ConsoleConfig console;
  if (section.has("listen")) console.listen = control::read_address(section, "listen", "127.0.0.1:7421");
  console.tls = control::read_tls_files(section);
  console.open_metrics = section.flag("open_metrics", !console.is_beyond_loopback());
  return console;
}

snapshots::Retention read_retention(const Section& section, snapshots::Retention retention) {
  if (const auto count = section.integer("keep_count", 0, INT32_MAX))
    retention.count = static_cast<std::size_t>(*count);
  if (const auto age = section.duration("keep_for")) {
    retention.age = *age;
    const std::string text = *age == Duration() ? "" : section.text("keep_for");
    const std::size_t unit = text.find_first_not_of("0123456789. ");
    if (unit != std::string::npos && unit == text.find_last_not_of(' ') && text[unit] == 'm') {
      section.fail("keep_for", fmt::format("'{}' could be minutes or months", text),
                   R"(write it like "3 months" or "3min")");
    }
  }
  return retention;
}

SnapshotsConfig read_snapshots(const Section& section, const Path& state_dir) {
  constexpr std::int64_t most_readers = 12;  // The agent answers sixteen calls at once.
  constexpr std::uint64_t least_part_bytes = 8 << 10;
  section.allow_only({"directory", "parallel", "part_size", "keep_count", "keep_for"});
  SnapshotsConfig read{section.has("directory") ? section.path("directory") : state_dir / "snapshots",
                       {},
                       read_retention(section, {})};
  read.limits.parallel =
      static_cast<unsigned>(section.integer("parallel", 1, most_readers).value_or(read.limits.parallel));
  read.limits.part_bytes = section.size("part_size", least_part_bytes).value_or(read.limits.part_bytes);
  return read;
}

MirrorConfig read_plan_target(const Section& section, const Config& server) {
  if (section.text("engine", "native") != "native")
    section.fail("target", "only the native engine loads a target", "leave out target or engine");
  MirrorConfig into;
  read_target(section, server.file, into);
  if (std::ranges::count(server.mirrors, into.target, &MirrorConfig::target) > 0)
    section.fail("target", "a mirror has the same target", "give the plan a target of its own");
  return into;
}

PlanConfig read_plan(const Section& section, const Config& server) {
  section.allow_only({"name",          "agent",      "secret_file",    "tables",      "engine",
                      "start_date",    "end_date",   "weekdays",       "window",      "every",
                      "overdue_after", "keep_count", "keep_for",       "target",      "password_file",
                      "owners",        "table",      "on_unfit_value", "keep_rowids", "text_rules",
                      "mask_key_file"});
  section.require("name", R"("nightly")");
  PlanConfig plan;
  plan.name = section.name("name");
  if (plan.name == "manual" || plan.name.starts_with("baseline_") ||
      std::ranges::count(server.plans, plan.name, &PlanConfig::name) > 0)
    section.fail("name", fmt::format("other snapshots are called '{}' already", plan.name),
                 "choose another name");
  // The file's mirrors come first. Those that the console adds later leave the file's plans with their agent.
  const auto of_first_agent = [&](const MirrorConfig& mirror) {
    return mirror.agent == server.mirrors.front().agent ||
           (mirror.added_in_console && !server.mirrors.front().added_in_console &&
            section.file() == server.file);
  };
  if (server.mirrors.empty() || !std::ranges::all_of(server.mirrors, of_first_agent))
    section.require("agent", R"("orders")");
  plan.agent = section.has("agent") ? section.name("agent") : server.mirrors.front().agent;
  plan.tables = section.texts("tables");
  section.at("tables", [&] { return dictionary::TableChoice(plan.tables); });
  plan.engine =
      snapshots::engine_named(section.choice("engine", {"native", "exp", "expdp"})).value_or(plan.engine);
  plan.schedule = jobs::read_schedule(section);
  plan.retention = read_retention(section, server.snapshots.retention);
  for (const char* key :
       {"password_file", "owners", "table", "on_unfit_value", "keep_rowids", "text_rules", "mask_key_file"}) {
    if (section.has(key) && !section.has("target"))
      section.fail(key, "it is for a plan's target, and there is none", "add a target, or remove it");
  }
  if (section.has("target")) plan.load_into = read_plan_target(section, server);
  return plan;
}

// A plan may name an agent that no mirror has.
void add_plans(const Section& file, Config& server) {
  server.snapshots = read_snapshots(file.table("snapshots"), server.state_dir);
  const std::vector<Section> sections = sections_with_added(file, server.state_dir, "plan");
  for (const Section& section : sections) {
    const PlanConfig& plan = server.plans.emplace_back(read_plan(section, server));
    if (std::ranges::count(server.feeds, plan.agent, &FeedConfig::name) == 0)
      server.feeds.push_back(read_feed(plan.agent, sections));
    if (section.has("secret_file") &&
        section.path("secret_file") != feed_named(server, plan.agent).secret_file)
      section.fail("secret_file", "it differs from that of a mirror of the same agent", "give it only there");
  }
}

template <class Item>
const Item& item_named(const std::vector<Item>& items, const std::string& name, const char* kind) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Item& item : items) names.emplace_back(item.name);
  if (name.empty() && names.size() == 1) return items.front();
  if (names.empty())
    throw UsageError("", fmt::format("this server has no {}", kind), "see its configuration");
  if (name.empty()) {
    throw UsageError("", fmt::format("this server has several {}s", kind),
                     fmt::format("give --{} with one of: {}", kind, fmt::join(names, ", ")));
  }
  // A shell completes the name of its folder with a slash.
  const auto found = std::ranges::find(names, name.substr(0, name.find_last_not_of('/') + 1));
  if (found == names.end())
    throw UsageError("", fmt::format("there is no {} '{}'", kind, name), suggestion(name, names));
  return items[found - names.begin()];
}

}  // namespace

// What another name resolves to can change, so it counts as beyond.
bool ConsoleConfig::is_beyond_loopback() const {
  if (!listen || ::strcasecmp(listen->host.c_str(), "localhost") == 0) return false;
  if (in_addr four{}; ::inet_pton(AF_INET, listen->host.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET;
  in6_addr six{};
  return ::inet_pton(AF_INET6, listen->host.c_str(), &six) != 1 || !IN6_IS_ADDR_LOOPBACK(&six);
}

Path added_sections_folder(const Path& state_dir, const std::string& kind) {
  return state_dir / "console" / (kind + 's');
}

std::vector<Section> sections_with_added(const Section& file, const Path& state_dir,
                                         const std::string& kind) {
  std::vector<Section> sections = file.tables(kind);
  const Path folder = added_sections_folder(state_dir, kind);
  std::error_code unreadable;  // Whoever may not look there cannot run the server either.
  if (!std::filesystem::is_directory(folder, unreadable)) return sections;
  for (const std::string& name : real_disk().list(folder)) {
    if (!name.ends_with(".toml")) continue;
    for (const Section& section : Section::load(folder / name).tables(kind)) sections.push_back(section);
  }
  return sections;
}

Config read_config(const Section& file) {
  if (file.has("source"))
    file.fail("source", "this is an agent's configuration",
              "give the server's, which has [[mirror]] sections");
  file.allow_only({"state_dir", "link", "console", "mirror", "alerts", "snapshots", "plan"});
  Config server;
  server.file = file.file();
  server.state_dir = file.path("state_dir", "server-state");
  const Section link = file.table("link");
  link.allow_only({"listen", "certificate", "private_key", "authority"});
  server.listen = control::read_address(link, "listen", "127.0.0.1:7420");
  server.tls = control::read_tls_files(link);
  server.console = read_console(file.table("console"));

  const std::vector<Section> sections = sections_with_added(file, server.state_dir, "mirror");
  if (sections.empty() && !file.has("plan"))
    file.fail("mirror", "there is no mirror", "add a [[mirror]] section with name, secret_file and target");
  for (const Section& section : sections) {
    MirrorConfig mirror = read_mirror(section, file.file());
    refuse_clash(section, mirror, server.mirrors);
    server.mirrors.push_back(std::move(mirror));
  }
  for (const MirrorConfig& mirror : server.mirrors) {
    if (std::ranges::find(server.feeds, mirror.agent, &FeedConfig::name) == server.feeds.end()) {
      server.feeds.push_back(read_feed(mirror.agent, sections));
    }
  }
  server.alerts = monitor::read_alert_config(file.table("alerts"));
  add_plans(file, server);
  return server;
}

PlanConfig read_plan_for(Config server, const Section& section) {
  std::erase_if(server.plans, [&](const PlanConfig& plan) { return plan.name == section.text("name"); });
  return read_plan(section, server);
}

const MirrorConfig& mirror_config_named(const Config& config, const std::string& name) {
  return item_named(config.mirrors, name, "mirror");
}

const FeedConfig& feed_named(const Config& config, const std::string& agent) {
  return item_named(config.feeds, agent, "agent");
}

Path folder_of(const Config& config, const MirrorConfig& mirror) {
  return config.state_dir / "mirrors" / mirror.name;
}

snapshots::Store store_of(const Config& config, const std::string& agent) {
  return {real_disk(), config.snapshots.directory / feed_named(config, agent).name};
}

std::string target_password(const MirrorConfig& mirror) {
  return config::read_password_file(mirror.password_file);
}

TargetOptions login_options_of(const MirrorConfig& mirror) {
  TargetOptions options = mirror.target_options;
  options.read_password = [file = mirror.password_file, first = target_password(mirror)] {
    return config::can_be_read_once(file) ? first : config::read_password_file(file);
  };
  return options;
}

std::unique_ptr<Target> make_target_of(const MirrorConfig& mirror) {
  return make_target(mirror.target, login_options_of(mirror));
}

}  // namespace redomirror::server
