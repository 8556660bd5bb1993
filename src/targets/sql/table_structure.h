// Creates a SQL target's tables, and makes them follow the structure of the source's.
#pragma once

#include "targets/sql/sql_session.h"

namespace redomirror {

std::set<std::string> target_names(const Dialect& dialect, const MirrorTable& table,
                                   const std::vector<std::uint16_t>& columns);

// As Target::open_table() and Target::change_structure(). After an UnappliableChange, which puts the table
// out of step, the transaction can go on.
void open_sql_table(SqlSession& session, MirrorTable& table);
void change_sql_table(SqlSession& session, const StructureChange& change, bool adds_keys = true);
bool clear_departed_sql_columns(SqlSession& session, const MirrorTable& table, std::size_t count);

UnappliableChange missing_column(const std::string& where, const std::string& column);

// The table is open.
SqlTableCache& sql_cache(const MirrorTable& table);
// Updates every row, or those of the shape's condition.
void assign_where(SqlSession& session, MirrorTable& table, RowImage values, Shape shape);
// What the rows that were there before have in those new columns.
std::vector<ColumnValue> defaults_of(const MirrorTable& table, const std::vector<std::uint16_t>& added);
const std::vector<std::uint16_t>& lookup_columns(const MirrorTable& table, Lookup lookup);  // Not by rowid.
bool drop_unenforced_sql_keys(SqlSession& session, MirrorTable& table);
std::optional<std::string> missing_sql_index(const Dialect& dialect, const MirrorTable& table, Lookup lookup);

}  // namespace redomirror
