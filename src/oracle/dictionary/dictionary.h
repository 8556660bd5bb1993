// A dictionary as a file holds it: facts about the database, and rows of its SYS tables at one SCN.
#pragma once

#include <cstdint>
#include <filesystem>
#include <istream>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "oracle/dictionary/sys_store.h"

namespace redomirror::dictionary {

// Zero or empty where the file does not say.
struct DatabaseFacts {
  std::string name;
  std::uint64_t dbid = 0;            // As in the log headers.
  std::uint64_t container_dbid = 0;  // The same as `dbid` unless this is a pluggable database.
  std::uint64_t container_id = 0;
  std::string container_name;
  std::uint64_t resetlogs_id = 0;
  std::uint64_t activation_id = 0;
  std::uint64_t scn = 0;
  std::uint64_t start_scn = 0;  // No transaction that was open at `scn` began before it.
  std::uint64_t highest_object = 0;
  std::string time_zone;
  std::string character_set;
  std::string national_character_set;
  bool logs_primary_keys = false;
  bool logs_all_columns = false;
  // The redo threads that were enabled. A saved catalog leaves them out: the position that goes with it has
  // them.
  std::vector<std::uint32_t> threads{};

  bool operator==(const DatabaseFacts&) const = default;
};

// Calls visit(our name, name in an OpenLogReplicator checkpoint, member) for each fact.
template <class Facts, class Visit>
void for_each_fact(Facts& facts, const Visit& visit) {
  visit("name", "context", facts.name);
  visit("dbid", "", facts.dbid);
  visit("container_dbid", "db-id", facts.container_dbid);
  visit("container_id", "con-id", facts.container_id);
  visit("container_name", "con-name", facts.container_name);
  visit("resetlogs_id", "resetlogs", facts.resetlogs_id);
  visit("activation_id", "activation", facts.activation_id);
  visit("scn", "scn", facts.scn);
  visit("start_scn", "", facts.start_scn);
  visit("highest_object", "", facts.highest_object);
  visit("time_zone", "db-timezone", facts.time_zone);
  visit("character_set", "nls-character-set", facts.character_set);
  visit("national_character_set", "nls-nchar-character-set", facts.national_character_set);
  visit("logs_primary_keys", "supp-log-db-primary", facts.logs_primary_keys);
  visit("logs_all_columns", "supp-log-db-all", facts.logs_all_columns);
  visit("threads", "", facts.threads);
}

struct Dictionary {
  DatabaseFacts database;
  // The schemas that are described whole. Those that the file lists are mirrored by default;
  // those created since then only if a pattern includes them.
  std::set<std::string> schemas;
  std::set<std::string> later_schemas;
  // Those of both whose rows have the schema-only tables and columns too.
  std::set<std::string> detailed_schemas;
  std::map<std::uint16_t, std::string> time_zone_regions;
  SysStore rows;
};

// Reads our own format or an OpenLogReplicator checkpoint, told apart by their content.
Dictionary load_dictionary(const std::filesystem::path& file);
// All but the rows, which are checked for their form and let go.
Dictionary load_dictionary_outline(const std::filesystem::path& file);
// `file` names the input in errors, and is where a checkpoint's `schema-ref-scn` is looked for.
Dictionary read_dictionary(std::istream& input, const std::filesystem::path& file);

// Writes our own format.
void write_dictionary(const Dictionary& dictionary, std::ostream& output);

}  // namespace redomirror::dictionary
