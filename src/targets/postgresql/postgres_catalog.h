// What PostgreSQL's catalog says about our tables.
#pragma once

#include "sql/postgres.h"
#include "targets/sql/sql_session.h"

namespace redomirror {

inline constexpr std::string_view digest_index_suffix = "_digests";

// `table` is ready for use in SQL. As a replica, a session sets off no ordinary trigger, rule or foreign key.
std::optional<ExistingTable> inspect_postgres_table(PostgresConnection& connection, const std::string& table,
                                                    bool is_replica);
// As ExistingTable's, in the order given.
std::vector<std::string> postgres_fingerprints(PostgresConnection& connection,
                                               const std::vector<std::string>& tables);
// Whether the open transaction has run DDL on it, as its locks show.
bool is_being_altered(PostgresConnection& connection, const std::string& table);
SchemaCatalog read_postgres_schema(PostgresConnection& connection, const std::string& table);
std::vector<Helper> list_postgres_helpers(PostgresConnection& connection);

std::string text_array(const std::vector<std::string>& texts);

}  // namespace redomirror
