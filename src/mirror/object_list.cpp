#include "mirror/object_list.h"

#include <algorithm>

#include "base/field_codec.h"
#include "journal/checkpoint_file.h"
#include "oracle/dictionary/ddl_text.h"
#include "oracle/dictionary/sql_tokens.h"
#include "source/schema_objects.h"

namespace redomirror {

template <class Codec, Is<SourceObject> T>
void fields(Codec& codec, T& object) {
  codec(object.kind, object.owner, object.name, object.text, object.table);
}

namespace mirror {
namespace {

constexpr std::uint32_t objects_version = 1;
constexpr std::string_view state_change = "\nALTER TRIGGER ";

// After the verb. Empty for a kind that is not kept here.
std::string take_object_kind(dictionary::SqlTokens& tokens) {
  while (tokens.at_any(
      {"OR", "REPLACE", "NO", "FORCE", "NOFORCE", "EDITIONABLE", "NONEDITIONABLE", "EDITIONING", "PUBLIC"}))
    tokens.take();
  for (const char* kind : {"view", "materialized view", "trigger", "function", "procedure", "package body",
                           "package", "type body", "type", "synonym"}) {
    if (tokens.accept(dictionary::ascii_upper(kind))) return tokens.accept("LOG ON") ? "" : kind;
  }
  return {};
}

}  // namespace

void ObjectList::load() {
  if (is_loaded_) return;
  if (const auto file = journal::read_checkpoint_if_intact(disk_, file_, objects_version)) {
    Decoder in(file->content.bytes(), "the list of the source's objects");
    std::vector<SourceObject> all;
    read_fields(in, all, listed_);
    for (const SourceObject& object : all) objects_[{object.owner, object.name, object.kind}] = object;
  }
  is_loaded_ = true;
}

void ObjectList::save() {
  const std::lock_guard lock(mutex_);
  if (!has_changed_) return;
  std::vector<SourceObject> all;
  all.reserve(objects_.size());
  for (const auto& [key, object] : objects_) all.push_back(object);
  ByteBuffer content;
  Encoder out(content);
  write_fields(out, all, listed_);
  journal::write_checkpoint(disk_, file_, objects_version, content.bytes());
  has_changed_ = false;
}

SourceObjects ObjectList::objects() {
  const std::lock_guard lock(mutex_);
  load();
  SourceObjects found;
  for (const auto& [key, object] : objects_) found.all.push_back(object);
  for (const auto& [owner, stream] : listed_) found.listed_owners.insert(owner);
  return found;
}

void ObjectList::note(const SchemaChange& change) {
  if (change.sequence || change.filter_changed) return;
  const std::lock_guard lock(mutex_);
  load();
  if (!change.before) return note_statement(change.owner, change.name, change.text);
  const std::string before = change.before->qualified_name();
  if (change.after && change.after->qualified_name() == before) return;
  // Triggers go with their table.
  for (auto& [key, object] : objects_) {
    if (object.table != before) continue;
    has_changed_ = true;
    if (change.after) object.table = change.after->qualified_name();
  }
  if (!change.after) std::erase_if(objects_, [&](const auto& entry) { return entry.second.table == before; });
}

void ObjectList::note_statement(const std::string& owner, const std::string& name, const std::string& text) {
  dictionary::SqlTokens tokens(text);
  const std::string verb = tokens.take().text;
  if (verb == "GRANT" || verb == "REVOKE") {
    // One entry an owner, with the statements in the order in which they last ran.
    SourceObject& grants =
        objects_.try_emplace({owner, "", "grants"}, SourceObject{"grants", owner, "", ""}).first->second;
    const std::string line = text + ";\n";
    if (const std::size_t at = ('\n' + grants.text).find('\n' + line); at != std::string::npos)
      grants.text.erase(at, line.size());
    grants.text += line;
    has_changed_ = true;
    return;
  }
  const std::string kind = take_object_kind(tokens);
  if (kind.empty()) return;
  const auto known = objects_.find({owner, name, kind});
  if (verb == "CREATE") {
    SourceObject& object = objects_[{owner, name, kind}] = {kind, owner, name, text};
    const dictionary::DdlName table = dictionary::read_ddl_text(text).related;
    if (kind == "trigger") object.table = (table.owner.empty() ? owner : table.owner) + '.' + table.name;
  } else if (verb == "DROP") {
    objects_.erase({owner, name, kind});
    objects_.erase({owner, name, kind + " body"});
  } else if (verb == "ALTER" && kind == "trigger" && known != objects_.end()) {
    while (!tokens.at_end() && !tokens.at_any({"ENABLE", "DISABLE"})) tokens.take();
    if (tokens.at_end()) return;
    std::string& kept = known->second.text;
    kept = kept.substr(0, kept.rfind(state_change)).append(state_change) + '"' + name + "\" " +
           tokens.take().text;
  }
  has_changed_ = true;
}

bool ObjectList::has_listed(const std::string& owner, std::uint64_t stream) {
  const std::lock_guard lock(mutex_);
  load();
  return listed_.contains(owner) && listed_.at(owner) == stream;
}

// A listing has a user for each owner that it covers, and a name of * for a kind that could not be listed.
void ObjectList::take_listing(std::span<const source::SchemaObject> listing, std::uint64_t stream) {
  const std::lock_guard lock(mutex_);
  load();
  std::set<std::string> owners;
  for (const source::SchemaObject& object : listing) {
    if (object.kind == source::user_kind) owners.insert(object.owner);
  }
  for (const source::SchemaObject& object : listing) {
    const bool matters = object.kind == "TRIGGER" || (object.kind == "VIEW" && object.name == "*");
    if (matters && object.statement.empty()) owners.erase(object.owner);
  }
  std::erase_if(objects_, [&](const auto& entry) {
    return owners.contains(entry.second.owner) && entry.second.kind != "materialized view";
  });
  for (const source::SchemaObject& object : listing) {
    if (object.kind != source::user_kind) note_statement(object.owner, object.name, object.statement);
  }
  for (const std::string& owner : owners) listed_[owner] = stream;
  has_changed_ = has_changed_ || !owners.empty();
}

}  // namespace mirror
}  // namespace redomirror
