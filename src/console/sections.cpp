// Mirrors and plans that are made in the console. Each is a section in a file of its own in the state folder.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>

#include "base/local_time.h"
#include "base/log.h"
#include "console/host.h"
#include "console/invitations.h"
#include "console/secrets.h"
#include "oracle/dictionary/table_choice.h"
#include "server/default_schedules.h"

namespace redomirror::console {
namespace {

using SectionFiles = std::map<Path, std::optional<std::string>>;  // One without a text is absent.

// A section's file sorts after those that it names, so it is written last and removed first.
void store_files(const SectionFiles& files) {
  for (auto file = files.rbegin(); file != files.rend(); ++file) {
    if (file->second) continue;
    real_disk().remove(file->first);
    real_disk().sync_directory(file->first.parent_path());
  }
  for (const auto& [path, text] : files) {
    if (text) replace_file_durably(real_disk(), path, as_bytes(*text));
  }
}

// `file` is as it was at the start: a later edit waits for a restart.
void change_sections(server::Server& server, const config::Section& file, const SectionFiles& files,
                     const std::string& changed_plan = "") {
  SectionFiles before;
  for (const auto& [path, text] : files) {
    real_disk().create_directories(path.parent_path());
    before[path] = std::nullopt;
    if (real_disk().exists(path)) before[path] = read_file(real_disk(), path).text();
  }
  try {
    store_files(files);
    server.reconfigure(server::read_config(file), changed_plan);
  } catch (...) {
    store_files(before);
    throw;
  }
}

std::string enrolment_file(const std::string& agent, const std::string& server_address) {
  return fmt::format(R"(name = "{}"
state_dir = "agent-state"

[source]
archive_dirs = ["archive"]  # Where the database archives its logs.
online_logs = []  # With none, changes arrive only as each log is archived.
dictionary = "dictionary.json"
# url = "oracle://USER@HOST/SERVICE"  # For a baseline or snapshots, with password_file.

[link]
server = {}
secret_file = "secret"
)",
                     agent, config::toml_string(server_address));
}

using Moves = std::map<Path, Path>;

// The orders, journal and snapshots that a removed mirror left must not bind a new one of the same name, nor
// fall under its retention. Snapshots stay on their own disk.
Moves leftovers_of(const server::Config& config, const std::string& name, const std::string& new_agent) {
  std::string stamp = utc_time(real_clock().wall());
  std::erase(stamp, ':');
  const auto vacant = [&](const Path& parent) {
    Path folder = parent / stamp;
    for (int copy = 2; real_disk().exists(folder); ++copy)
      folder = parent / fmt::format("{}-{}", stamp, copy);
    return folder;
  };
  const Path aside = vacant(config.state_dir / "removed" / name);
  Moves moves{{config.state_dir / "mirrors" / name, aside / "mirror"}};
  if (!new_agent.empty()) {
    moves[config.state_dir / "agents" / new_agent] = aside / "agent";
    moves[config.snapshots.directory / new_agent] =
        vacant(config.snapshots.directory / ".removed" / new_agent);
  }
  std::erase_if(moves, [](const auto& move) { return !real_disk().exists(move.first); });
  return moves;
}

void move_folder(const Path& from, const Path& to) {
  real_disk().create_directories(to.parent_path());
  real_disk().rename(from, to);
  for (const Path& changed : {to, from}) real_disk().sync_directory(changed.parent_path());
}

// If `change` throws, the folders come back.
void with_folders_moved(const Moves& moves, const std::function<void()>& change) {
  try {
    for (const auto& [from, to] : moves) move_folder(from, to);
    change();
  } catch (...) {
    for (const auto& [from, to] : moves) {
      if (!real_disk().exists(to)) continue;
      std::filesystem::remove_all(from);  // Only what `change` has just made.
      move_folder(to, from);
    }
    throw;
  }
}

api::Enrolment add_mirror(server::Server& server, const config::Section& file,
                          const api::AddMirrorRequest& request) {
  const auto config = server.config();
  const std::string& name = request.name.value;
  const std::string& agent = request.agent.empty() ? name : request.agent;
  config::require_valid_name(name);
  config::require_valid_name(agent);
  const bool new_agent = std::ranges::count(config->feeds, agent, &server::FeedConfig::name) == 0;
  if (std::ranges::count(config->mirrors, name, &server::MirrorConfig::name) > 0)
    throw UsageError("", fmt::format("there is a mirror '{}' already", name), "choose another name");
  make_target(request.target.value);
  const api::InviteRequest invitation =
      checked_invitation({agent, request.server_address, request.source, request.schemas});

  const Path folder = server::added_sections_folder(config->state_dir, "mirror");
  api::Enrolment answer{fmt::format("mirror {}: added, fed by agent {}", name, agent)};
  SectionFiles files;
  std::string section = fmt::format("[[mirror]]\nname = \"{}\"\nagent = \"{}\"\ntarget = {}\n", name, agent,
                                    config::toml_string(request.target.value));
  const bool has_baseline = request.baseline.value_or(!invitation.source.empty());
  if (has_baseline) section += "baseline = true\n";
  if (new_agent) {
    answer.secret = files[folder / (name + ".secret")].emplace(random_secret());
    answer.agent_config = enrolment_file(
        agent, invitation.server_address.empty() ? to_string(config->listen) : invitation.server_address);
    section += fmt::format("secret_file = \"{}.secret\"\n", name);
  }
  if (!request.password.empty()) {
    files[folder / (name + ".password")] = request.password;
    section += fmt::format("password_file = \"{}.password\"\n", name);
  }
  const std::string plan = name + "-nightly";
  if (new_agent && has_baseline && std::ranges::count(config->plans, plan, &server::PlanConfig::name) == 0) {
    const DefaultSchedules schedules = default_schedules(
        true, request.target.value, fmt::format("name = \"{}\"\nagent = \"{}\"\n", plan, agent));
    section += schedules.mirror_keys + schedules.sections;
    files[server::added_sections_folder(config->state_dir, "plan") / (plan + ".toml")] = schedules.plan;
  }
  files[folder / (name + ".toml")] = section;
  if (new_agent) forget_invitation(config->state_dir, agent);
  const Moves leftovers = leftovers_of(*config, name, new_agent ? agent : "");
  with_folders_moved(leftovers, [&] { change_sections(server, file, files); });
  if (new_agent) {
    Settings::forget_agent(config->state_dir, agent);
    answer.join = invite_agent(*server.config(), invitation);
  }
  publish_invitations(server);
  for (const auto& [from, to] : leftovers)
    answer.message +=
        fmt::format("; what an earlier one left in {} is now in {}", from.string(), to.string());
  log_info(answer.message);
  return answer;
}

api::JoinToken give_new_token(server::Server& server, const config::Section& /*file*/,
                              const api::InviteRequest& request) {
  api::JoinToken token = invite_agent(*server.config(), request);
  publish_invitations(server);
  return token;
}

Path plan_file(const server::Server& server, const std::string& name) {
  config::require_valid_name(name);
  return server::added_sections_folder(server.config()->state_dir, "plan") / (name + ".toml");
}

api::Message remove_mirror(server::Server& server, const config::Section& file,
                           const api::RemoveMirrorRequest& request) {
  const auto config = server.config();
  const std::string& name = request.mirror.value;
  const auto mirror = std::ranges::find(config->mirrors, name, &server::MirrorConfig::name);
  if (mirror == config->mirrors.end() || !mirror->added_in_console) {
    throw UsageError("", fmt::format("the console has added no mirror '{}'", name),
                     "a mirror of the configuration file is removed there");
  }
  const std::string stem = server::added_sections_folder(config->state_dir, "mirror") / name;
  const bool takes_agent_along = real_disk().exists(stem + ".secret");
  if (takes_agent_along &&
      std::ranges::count(config->mirrors, mirror->agent, &server::MirrorConfig::agent) > 1)
    throw UsageError("mirror " + name, "other mirrors use the agent that came with it", "remove those first");
  SectionFiles files{{stem + ".toml", std::nullopt}};
  std::string plans;
  for (const server::PlanConfig& plan : config->plans) {
    if (!takes_agent_along || plan.agent != mirror->agent) continue;
    if (!real_disk().exists(plan_file(server, plan.name))) {
      throw UsageError("mirror " + name, fmt::format("plan '{}' uses the agent that came with it", plan.name),
                       "remove that plan from the configuration file, and restart the server");
    }
    files[plan_file(server, plan.name)] = std::nullopt;
    plans += fmt::format(", and so is its plan {}", plan.name);
  }
  change_sections(server, file, files);
  publish_invitations(server);
  store_files({{stem + ".secret", std::nullopt}, {stem + ".password", std::nullopt}});
  const std::string message =
      fmt::format("mirror {}: removed{}; its target, snapshots and state folders are kept", name, plans);
  log_info(message);
  return {message};
}

api::PlanSettings describe_plans(const server::Server& server, const config::Section& file,
                                 api::Nothing /*request*/) {
  api::PlanSettings settings;
  for (const config::Section& section :
       server::sections_with_added(file, server.config()->state_dir, "plan")) {
    api::Plan plan{.name = {section.text("name")},
                   .agent = section.text("agent"),
                   .engine = section.text("engine"),
                   .start_date = section.text("start_date"),
                   .end_date = section.text("end_date"),
                   .window = section.text("window"),
                   .every = section.text("every"),
                   .overdue_after = section.text("overdue_after"),
                   .keep_for = section.text("keep_for"),
                   .tables = section.texts("tables"),
                   .weekdays = section.texts("weekdays")};
    const auto config = server.config();
    if (const auto running = std::ranges::find(config->plans, plan.name.value, &server::PlanConfig::name);
        running != config->plans.end())
      plan.agent = running->agent;  // The section may leave it out.
    if (const auto count = section.integer("keep_count", 0, INT32_MAX)) plan.keep_count = *count;
    settings.plans.push_back({plan, section.file() == file.file() ? "file" : "console"});
  }
  return settings;
}

// JSON writes a text, a list of texts and a number as TOML does.
std::string plan_section(const api::Plan& plan) {
  std::string section = "[[plan]]\n";
  const api::Json keys = config::write_json(plan);
  for (const auto& item : keys.items()) {
    const std::string value = config::json_text(item.value());
    if (value != R"("")") section += fmt::format("{} = {}\n", item.key(), value);
  }
  return section;
}

// A plan stays with its agent, since its retention deletes the snapshots that bear its name.
api::Plan with_its_agent(const server::Server& server, api::Plan plan) {
  const auto config = server.config();
  const std::string& name = plan.name.value;
  const auto present = std::ranges::find(config->plans, name, &server::PlanConfig::name);
  if (present == config->plans.end()) return plan;
  if (!real_disk().exists(plan_file(server, name))) {
    throw UsageError("", fmt::format("the configuration file has a plan '{}'", name),
                     "change it there, or choose another name");
  }
  if (!plan.agent.empty() && plan.agent != present->agent) {
    throw UsageError("", fmt::format("plan '{}' belongs to agent {}", name, present->agent),
                     "choose another name");
  }
  plan.agent = present->agent;
  return plan;
}

// Its errors name the request's parameters, since the plan has no file yet.
server::PlanConfig checked_plan(const server::Server& server, const api::Plan& request) {
  const auto section = config::Section::parse(plan_section(with_its_agent(server, request)), {});
  server::PlanConfig plan = server::read_plan_for(*server.config(), section.tables("plan").front());
  static_cast<void>(server::feed_named(*server.config(), plan.agent));
  return plan;
}

// The source is asked, as in a run. A warning is all, since the table may be yet to come.
std::string warning_of_tables(const server::Server& server, const server::PlanConfig& plan,
                              const jobs::Job& job) {
  if (plan.tables.empty()) return "";
  dictionary::TableChoice choice(plan.tables);
  try {
    const auto source = server.feed(plan.agent).source(job.stop_token());
    const source::Description found = source->describe(source->current_scn());
    for (const TablePtr& table : found.tables) choice.takes(table->owner, table->name);
  } catch (const Error& error) {
    return fmt::format("its tables could not be looked for: {}", error.problem());
  }
  if (!choice.has_unmatched()) return "";
  return fmt::format("no mirrored table matches {}, and the plan's runs fail until the source has one",
                     choice.unmatched());
}

api::PlanSaved preview_plan(const server::Config& server, const server::PlanConfig& plan) {
  const api::Texts expired =
      store_of(server, plan.agent).expired(plan.name, plan.retention, real_clock().wall());
  if (expired.empty()) return {fmt::format("plan {}: its retention removes no stored snapshot", plan.name)};
  return {fmt::format("plan {}: its retention would remove {}", plan.name, fmt::join(expired, ", ")),
          expired};
}

api::PlanSaved save_plan(server::Server& server, const config::Section& file,
                         const api::PlanRequest& request) {
  const std::string& name = request.name.value;
  const Path path = plan_file(server, name);
  const server::PlanConfig plan = checked_plan(server, request);
  if (request.dry_run) return preview_plan(*server.config(), plan);
  change_sections(server, file, {{path, plan_section(with_its_agent(server, request))}}, name);
  return {fmt::format("plan {}: saved", name)};
}

api::PlanSaved add_plan(server::Server& server, const config::Section& file,
                        const api::PlanRequest& request) {
  const auto config = server.config();
  const std::string& name = request.name.value;
  if (std::ranges::count(config->plans, name, &server::PlanConfig::name) > 0 ||
      real_disk().exists(plan_file(server, name))) {
    throw UsageError("", fmt::format("this server has a plan '{}' already", name),
                     "choose another name, or edit that plan");
  }
  return save_plan(server, file, request);
}

api::Message remove_plan(server::Server& server, const config::Section& file,
                         const api::NameRequest& request) {
  const std::string& name = request.name.value;
  if (!real_disk().exists(plan_file(server, name))) {
    throw UsageError("", fmt::format("the console has made no plan '{}'", name),
                     "a plan of the configuration file is removed there");
  }
  change_sections(server, file, {{plan_file(server, name), std::nullopt}});
  return {fmt::format("plan {}: removed", name)};
}

}  // namespace

void add_section_operations(server::Server& server, const config::Section& file, api::Handlers& handlers) {
  const auto one_at_a_time = [&server, file, mutex = std::make_shared<std::mutex>()](auto change) {
    return [&server, file, mutex, change](const auto& request) {
      const std::lock_guard lock(*mutex);
      return change(server, file, request);
    };
  };
  // A slow source must hold up no other change.
  const auto then_look_for_tables = [&server](const auto& save) {
    return [&server, save](const api::PlanRequest& request, const jobs::Job& job) {
      api::PlanSaved saved = save(request);
      if (request.dry_run) saved.warning = warning_of_tables(server, checked_plan(server, request), job);
      return saved;
    };
  };
  handlers.add(api::add_mirror, one_at_a_time(add_mirror));
  handlers.add(api::invite, one_at_a_time(give_new_token));
  handlers.add(api::remove_mirror, one_at_a_time(remove_mirror));
  handlers.add(api::plan_settings, std::bind_front(describe_plans, std::ref(server), file));
  handlers.add(api::add_plan, then_look_for_tables(one_at_a_time(add_plan)));
  handlers.add(api::save_plan, then_look_for_tables(one_at_a_time(save_plan)));
  handlers.add(api::remove_plan, one_at_a_time(remove_plan));
}

}  // namespace redomirror::console
