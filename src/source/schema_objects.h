// What an Oracle target needs besides rows, as DBMS_METADATA and the catalog tell it.
#pragma once

#include "oracle/dictionary/withheld.h"
#include "source/session.h"

namespace redomirror::source {

// The kind that must exist before any table does: a user or a role, with its quotas and privileges.
inline constexpr std::string_view user_kind = "USER";
// A table without its constraints, of which NOT NULL is one.
inline constexpr std::string_view table_kind = "TABLE";

// In the order of creation. An ALTER TRIGGER after each trigger tells its state. Throws SourceError if
// DBMS_METADATA would show nothing.
std::vector<SchemaObject> read_schema_objects(
    Session& session, std::span<const std::string> owners,
    const std::function<bool(const std::string& owner)>& with_tables);

// Takes out what the filter excludes, and the literals of each statement that names an excluded column.
void keep_back(std::vector<SchemaObject>& objects, const dictionary::Filter& filter,
               const dictionary::Withheld& withheld);

// How to get the role without which DBMS_METADATA shows only one's own objects; empty if the session has it.
std::string missing_catalog_role(Session& session);

}  // namespace redomirror::source
