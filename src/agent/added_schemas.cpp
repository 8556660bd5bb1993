#include "agent/added_schemas.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agent/look_back.h"
#include "agent/source_access.h"
#include "agent/withheld_file.h"
#include "base/log.h"
#include "control/new_stream.h"
#include "monitor/alarms.h"
#include "source/dictionary_export.h"
#include "source/inspection.h"

namespace redomirror::agent {
namespace {

using dictionary::Dictionary;
using dictionary::SysTable;

constexpr Duration file_look_interval = std::chrono::seconds(1);
constexpr Duration log_patience = std::chrono::seconds(3);

// A name in source.schemas counts as it is spelt, or else in upper case.
std::string folded_schema(const std::string& name) {
  return dictionary::Pattern::parse(name + ".*").owner.text;
}

bool may_read_schema(const Config& config, const std::string& schema) {
  return config.source.schemas.empty() ||
         std::ranges::any_of(config.source.schemas, [&](const std::string& name) {
           return name == schema || folded_schema(name) == schema;
         });
}

std::string schema_list(const std::set<std::string>& schemas) {
  return fmt::format("schema{} {}", schemas.size() == 1 ? "" : "s", fmt::join(schemas, ", "));
}

std::set<std::string> without(std::set<std::string> schemas, const std::set<std::string>& others) {
  for (const std::string& other : others) schemas.erase(other);
  return schemas;
}

std::string export_remedy(const Config& config, const SchemaNeeds& needs) {
  std::set<std::string> all = needs.taken;
  all.insert(needs.lacking.begin(), needs.lacking.end());
  return fmt::format("export the dictionary again to {}, with the {}; the running agent takes it from there",
                     config.source.dictionary.string(), schema_list(all));
}

template <class Names>
std::set<std::string> schemas_to_add(const Config& config, const SchemaNeeds& needs, const Names& offered) {
  const dictionary::Filter filter(config.filter);
  std::set<std::string> schemas;
  for (const std::string& schema : offered) {
    if (!needs.taken.contains(schema) && filter.reaches_owner(schema) && may_read_schema(config, schema))
      schemas.insert(schema);
  }
  return schemas;
}

void require_addable(const Dictionary& read, const SchemaNeeds& needs, const std::string& origin) {
  const dictionary::DatabaseFacts& facts = read.database;
  const control::Incarnation found{facts.name, facts.container_name, static_cast<std::uint32_t>(facts.dbid),
                                   static_cast<std::uint32_t>(facts.resetlogs_id)};
  if (!found.is_same_as(control::Incarnation::of(needs.database))) {
    throw Error(origin, "it is of another database or incarnation than the logs that are being read",
                "name the database whose logs these are");
  }
  if (!needs.follows_ddl) {
    throw Error(
        "the dictionary", "it does not describe the SYS tables, so no schema can join it",
        "make it with scripts/export-dictionary.sql, and follow 'A lost state folder' in docs/operations.md");
  }
}

void query_schemas(ReadSchemas& read, source::Session& session, const std::set<std::string>& schemas,
                   const SchemaNeeds& needs) {
  read.dictionary = source::query_dictionary(session, {schemas.begin(), schemas.end()}, std::nullopt);
  require_addable(*read.dictionary, needs, session.description());
  read.as_of = CommitPosition::through(read.dictionary->database.scn);
  if (read.as_of < needs.captured) {
    throw Error(session.description(),
                fmt::format("it stands at SCN {}, before the logs that have been read", read.as_of.scn),
                "name the database that writes them, not a standby that lags");
  }
}

ReadSchemas read_from_source(const Config& config, const SchemaNeeds& needs) {
  source::Session session(source_address(config.source));
  const auto existing = source::existing_schemas(session, config.source.schemas, config.filter);
  const std::set<std::string> schemas = schemas_to_add(config, needs, existing);
  ReadSchemas read;
  read.unborn = without(schemas_to_add(config, needs, needs.lacking), schemas);
  if (!schemas.empty()) query_schemas(read, session, schemas, needs);
  return read;
}

// A second capture, which mirrors no table, follows the DDL.
void roll_forward(ReadSchemas& read, const Config& config, const SchemaNeeds& needs,
                  const std::stop_token& stop) {
  auto owned =
      std::make_unique<dictionary::LiveCatalog>(std::move(*read.dictionary), FilterRules{{}, {"*.*"}});
  const dictionary::LiveCatalog& catalog = *owned;
  SourceConfig logs = config.source;
  logs.read_from_scn = 0;
  FollowOptions options = follow_options(logs, catalog);
  if (catalog.database().oldest_open_scn == 0) options.start_scn = look_back(options);
  const auto follower = follow_logs(options, real_clock());
  Capture capture(std::move(owned), CaptureOptions{.start_after = read.as_of});
  SteadyTime read_at = real_clock().steady();
  for (ByteBuffer events; capture.watermark().complete < needs.captured; events.clear()) {
    if (RecordBatch records; !stop.stop_requested() && follower->next(records)) {
      capture.process(records, events);
      read_at = real_clock().steady();
    } else if (stop.stop_requested() || real_clock().steady() - read_at >= log_patience) {
      throw Error(config.source.dictionary,
                  "the logs that were written since its export cannot be read: " + follower->status().reason,
                  export_remedy(config, needs));
    } else {
      follower->wait(std::chrono::milliseconds(200));
    }
  }
  read.as_of = capture.watermark().complete;
  read.dictionary = catalog.dictionary();
}

std::set<std::string> common(const std::set<std::string>& schemas, const std::set<std::string>& others) {
  return without(schemas, without(schemas, others));
}

void take_from_file(ReadSchemas& read, Dictionary file, const Config& config, const SchemaNeeds& needs,
                    const std::stop_token& stop) {
  require_addable(file, needs, config.source.dictionary);
  read.as_of = CommitPosition::through(file.database.scn);
  read.dictionary = std::move(file);
  if (read.as_of < needs.captured) roll_forward(read, config, needs, stop);
  read.dictionary->detailed_schemas = common(read.dictionary->detailed_schemas, read.dictionary->schemas);
}

ReadSchemas details_from_source(const Config& config, const SchemaNeeds& needs) {
  source::Session session(source_address(config.source));
  if (const std::string grants = source::missing_schema_grants(session); !grants.empty())
    throw Error(session.description(), "the login may not read the SYS tables that hold them", grants);
  ReadSchemas read;
  query_schemas(read, session, needs.undetailed, needs);
  return read;
}

ReadSchemas details_from_file(const Config& config, const SchemaNeeds& needs, const std::stop_token& stop) {
  ReadSchemas read;
  if (!real_disk().exists(config.source.dictionary)) return read;
  if (common(dictionary::load_dictionary_outline(config.source.dictionary).detailed_schemas, needs.undetailed)
          .empty())
    return read;
  Dictionary file = dictionary::load_dictionary(config.source.dictionary);
  file.schemas = common(file.detailed_schemas, needs.undetailed);
  if (!file.schemas.empty()) take_from_file(read, std::move(file), config, needs, stop);
  return read;
}

void read_from_file(ReadSchemas& read, const Config& config, const SchemaNeeds& needs,
                    const std::stop_token& stop) {
  Dictionary file;
  try {
    // Mostly it has nothing to add, and its rows would take as much memory as the catalog's.
    if (schemas_to_add(config, needs, dictionary::load_dictionary_outline(config.source.dictionary).schemas)
            .empty())
      return;
    file = dictionary::load_dictionary(config.source.dictionary);
  } catch (const Error&) {
    // It was needed only for the first start.
    if (without(needs.lacking, read.unborn).empty() || !real_disk().exists(config.source.dictionary)) return;
    throw;
  }
  file.schemas = schemas_to_add(config, needs, file.schemas);
  if (!file.schemas.empty()) take_from_file(read, std::move(file), config, needs, stop);
}

Error not_mirrored(const std::set<std::string>& schemas, const std::string& reason,
                   const std::string& remedy) {
  return {schemas.empty() ? "the filter" : schema_list(schemas),
          (schemas.empty() ? "it may reach schemas that are not mirrored: " : "not mirrored yet: ") + reason,
          remedy};
}

Error not_detailed(const std::set<std::string>& schemas, const std::string& reason,
                   const std::string& remedy) {
  return {schema_list(schemas),
          "rows are mirrored, but defaults, constraints, indexes and comments are not known: " + reason,
          remedy};
}

}  // namespace

SchemaNeeds::SchemaNeeds(const Config& config, const dictionary::LiveCatalog& catalog,
                         CommitPosition captured_to, const ReadPosition& reading)
    : database(catalog.database()),
      captured(std::max(captured_to, CommitPosition::through(database.dictionary_scn))),
      follows_ddl(catalog.follows_ddl()) {
  for (const ThreadPosition& thread : reading)
    database.resetlogs_id = std::max(database.resetlogs_id, thread.resetlogs_id);
  const Dictionary& held = catalog.dictionary();
  const dictionary::Filter filter(config.filter);
  taken = held.schemas;
  if (filter.includes_tables_by_pattern()) taken.insert(held.later_schemas.begin(), held.later_schemas.end());
  std::set<std::string> users;
  for (const std::uint32_t number : held.rows.keys(SysTable::user)) {
    const dictionary::SysRow& row = *held.rows.first(SysTable::user, number);
    if (number != 0 && dictionary::is_user(row)) users.insert(row.text(dictionary::sys_user::name));
  }

  for (const std::string& name : config.source.schemas)
    lacking.insert(users.contains(name) || taken.contains(name) ? name : folded_schema(name));
  for (const dictionary::Pattern& pattern : filter.includes()) {
    if (pattern.kind != dictionary::ObjectKind::table) continue;
    if (pattern.owner.is_literal()) {
      lacking.insert(pattern.owner.text);
    } else if (config.source.schemas.empty()) {
      has_wildcards = true;
      // Without a login, a pattern for any owner means those of the dictionary, and not Oracle's own too.
      for (const std::string& user : users) {
        if (!pattern.owner.matches_all() && pattern.owner.matches(user)) lacking.insert(user);
      }
    }
  }
  std::erase_if(lacking, [&](const std::string& schema) {
    return taken.contains(schema) || !filter.reaches_owner(schema);
  });
  for (const auto& entry : catalog.undetailed_objects()) undetailed.insert(entry.second);
  is_from_checkpoint = held.database.highest_object == 0 && !catalog.follows_details();
  // Only our own export tells the highest object, and only it holds all of USER$.
  if (held.database.highest_object != 0 && follows_ddl) unborn = without(lacking, users);
}

ReadSchemas read_added_schemas(const Config& config, const SchemaNeeds& needs, bool tries_file,
                               const std::stop_token& stop) {
  ReadSchemas read;
  read.unborn = needs.unborn;
  std::optional<Error> failure;
  try {
    if (!config.source.url.empty() && (!needs.lacking.empty() || needs.has_wildcards))
      read = read_from_source(config, needs);
  } catch (const Error& error) {
    failure = error;
  }
  try {
    if (!read.dictionary && tries_file) read_from_file(read, config, needs, stop);
  } catch (const Error& error) {
    read.dictionary.reset();
    if (!failure) throw not_mirrored(needs.lacking, error.where() + ": " + error.problem(), error.remedy());
  }
  if (read.dictionary) {
    dictionary::Selection(*read.dictionary, dictionary::Filter(config.filter),
                          load_withheld(real_disk(), config.state_dir))
        .refuse_misspelt_exclusions();
  }
  const std::set<std::string> missing = without(needs.lacking, read.unborn);
  if (read.dictionary || (missing.empty() && !(failure && needs.has_wildcards))) return read;
  if (!std::ranges::all_of(missing,
                           [&](const std::string& schema) { return may_read_schema(config, schema); })) {
    throw not_mirrored(
        missing, "the filter names it, but source.schemas does not",
        "add it to source.schemas in the agent's file and restart the agent, or take it out of the filter");
  }
  if (failure) throw not_mirrored(missing, failure->where() + ": " + failure->problem(), failure->remedy());
  throw not_mirrored(missing, "the dictionary does not describe it, and the agent has no login to the source",
                     "set source.url; or " + export_remedy(config, needs) + "; or take it out of the filter");
}

ReadSchemas read_schema_details(const Config& config, const SchemaNeeds& needs, const std::stop_token& stop) {
  std::optional<Error> failure;
  for (const bool from_source : {true, false}) {
    if (from_source && (config.source.url.empty() || needs.is_from_checkpoint)) continue;
    try {
      ReadSchemas read =
          from_source ? details_from_source(config, needs) : details_from_file(config, needs, stop);
      if (!read.dictionary || read.dictionary->detailed_schemas.empty()) continue;
      read.dictionary->schemas.clear();  // None is added.
      return read;
    } catch (const Error& error) {
      if (!failure) failure = error;
    }
  }
  if (failure)
    throw not_detailed(needs.undetailed, failure->where() + ": " + failure->problem(), failure->remedy());
  throw not_detailed(needs.undetailed, "the dictionary does not tell them", export_remedy(config, needs));
}

void SchemaAdder::start_over() {
  undetailed_in_vain_.clear();
  details_at_ = {};
  details_backoff_.reset();
  is_outdated_ = tries_file_ = true;
  read_.reset();
  retry_at_ = {};
  backoff_.reset();
}

void SchemaAdder::tend(Core& core, const Config& config) {
  if (reading_ && reading_->is_done()) take_result(core);
  if (read_) add(core);
  const SteadyTime now = real_clock().steady();
  if (reading_ || read_ || !core.has_adopted_filter()) return;
  if (now >= file_look_at_) {
    file_look_at_ = now + file_look_interval;
    std::error_code absent;
    const auto time = std::filesystem::last_write_time(config.source.dictionary, absent);
    if (std::exchange(file_time_, time) != time) start_over();
  }
  if (now >= retry_at_) {
    begin_reading(core, config);
  } else if (now >= details_at_) {
    begin_reading_details(core, config);
  }
}

void SchemaAdder::add(Core& core) {
  const std::set<std::string> offered = read_->dictionary->detailed_schemas;
  const bool followed_keys = core.catalog().follows_keys();
  if (!core.add_schemas(*read_->dictionary, read_->as_of)) return;
  if (!reads_details_) return start_over();
  read_.reset();
  // Else the catalog has only begun to follow the details, or has missed a change of them.
  if (!std::ranges::includes(core.catalog().dictionary().detailed_schemas, offered) ||
      followed_keys != core.catalog().follows_keys())
    return;
  details_backoff_.reset();
  details_warning_.clear();
  undetailed_in_vain_ = core.catalog().undetailed_objects();
  for (const auto& [object, owner] : undetailed_in_vain_) {
    if (core.catalog().lacks_key(object)) continue;  // The catalog's warnings say so.
    log_warning(fmt::format(
        "the dictionary does not tell all defaults, constraints and indexes of {}.{}; its rows are mirrored",
        owner, core.catalog().dictionary().rows.object_name(object)));
  }
}

void SchemaAdder::begin_reading_details(Core& core, const Config& config) {
  details_at_ = real_clock().steady() + file_look_interval;
  const std::map<std::uint32_t, std::string> undetailed = core.catalog().undetailed_objects();
  std::erase_if(undetailed_in_vain_, [&](const auto& entry) { return !undetailed.contains(entry.first); });
  if (undetailed.size() == undetailed_in_vain_.size()) return;
  details_at_ = real_clock().steady() + details_backoff_.next();
  SchemaNeeds needs(config, core.catalog(), core.captured(), core.reading());
  asks_source_ = !config.source.url.empty() && !needs.is_from_checkpoint;
  core.catalog().expect_schemas();
  is_outdated_ = false;
  reads_details_ = true;
  reading_.emplace([config, needs = std::move(needs)](const std::stop_token& stop) {
    return read_schema_details(config, needs, stop);
  });
}

void SchemaAdder::take_details(Core& core, std::optional<ReadSchemas> read,
                               const std::optional<Error>& failure) {
  read_ = std::move(read);
  if (!failure) return;
  core.catalog().expect_no_schemas();
  // Otherwise only another file can help, and that starts all over.
  if (!asks_source_) details_at_ = SteadyTime::max();
  if (std::exchange(details_warning_, failure->what()) != failure->what()) log_warning(details_warning_);
}

void SchemaAdder::begin_reading(Core& core, const Config& config) {
  SchemaNeeds needs(config, core.catalog(), core.captured(), core.reading());
  const std::set<std::string> missing = without(without(needs.lacking, needs.unborn), unborn_);
  if (!missing.empty() && !problem_)
    problem_ = not_mirrored(missing, "its definitions are being read", "wait for that");
  core.catalog().expect_schemas();
  is_outdated_ = reads_details_ = false;
  reading_.emplace([config, needs = std::move(needs), tries_file = tries_file_](const std::stop_token& stop) {
    return read_added_schemas(config, needs, tries_file, stop);
  });
}

void SchemaAdder::take_result(Core& core) {
  std::optional<ReadSchemas> read;
  std::optional<Error> failure;
  try {
    read = reading_->take();
  } catch (const std::exception& fault) {
    failure = monitor::as_error(fault);
  }
  reading_.reset();
  if (is_outdated_) return;
  if (reads_details_) return take_details(core, std::move(read), failure);
  if (read && read->dictionary) {
    problem_ = not_mirrored(read->dictionary->schemas,
                            fmt::format("it joins once capture has passed SCN {}", read->as_of.scn),
                            "wait for that");
    read_ = std::move(read);
    return;
  }
  core.catalog().expect_no_schemas();
  problem_ = failure;
  if (read) unborn_ = read->unborn;
  tries_file_ = failure.has_value();
  retry_at_ = failure || !unborn_.empty() ? real_clock().steady() + backoff_.next() : SteadyTime::max();
}

}  // namespace redomirror::agent
