#include "targets/postgresql/postgres_catalog.h"

namespace redomirror {
namespace {

constexpr const char* columns_query = R"(
  SELECT attname, format_type(atttypid, atttypmod), attgenerated <> '', attidentity = 'a', attnotnull FROM pg_attribute
  WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum)";

// A row for each key column of each index.
constexpr const char* indexes_query = R"(
  SELECT coalesce(k.conname, c.relname), i.indisunique, i.indisprimary, k.oid IS NOT NULL,
         CASE WHEN i.indexprs IS NULL AND i.indpred IS NULL THEN a.attname END
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype IN ('p', 'u') AND k.conrelid = i.indrelid
  CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS place
  LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[place]
  WHERE i.indrelid = $1::regclass AND i.indisvalid ORDER BY c.relname, place)";

constexpr const char* digested_columns_query = R"(
  SELECT DISTINCT a.attname FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.refobjid = i.indrelid
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = d.refobjsubid
  WHERE i.indrelid = $1::regclass AND c.relname = $2)";

// $2 lists the modes of triggers and rules that fire in our session. No index of pg_constraint finds the
// foreign keys that refer to a table, so this query and the next go by pg_depend.
constexpr const char* side_effects_query = R"(
  SELECT format('the trigger %I', tgname), tgenabled <> 'O' FROM pg_trigger
  WHERE tgrelid = ANY ($1::regclass || ARRAY(SELECT relid FROM pg_partition_tree($1::regclass))) AND NOT tgisinternal
    AND strpos($2, tgenabled::text) > 0
  UNION ALL SELECT format('the rule %I', rulename), ev_enabled <> 'O' FROM pg_rewrite
  WHERE ev_class = $1::regclass AND ev_type <> '1' AND strpos($2, ev_enabled::text) > 0
  UNION ALL SELECT format('the cascading foreign key %I of %s', conname, conrelid::regclass), false FROM pg_constraint
  WHERE confrelid = $1::regclass AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r')) AND strpos($2, 'O') > 0
    AND oid = ANY (ARRAY(SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass)))";

constexpr const char* foreign_keys_query = R"(
  SELECT confrelid = $1::regclass FROM pg_constraint WHERE contype = 'f' AND $1::regclass IN (conrelid, confrelid)
    AND oid = ANY (ARRAY(SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = $1::regclass)))";

constexpr const char* fingerprints_query = R"(
  SELECT hashtextextended(concat(
    ARRAY(SELECT (attname, atttypid, atttypmod, attgenerated, attidentity) FROM pg_attribute
          WHERE attrelid = t.oid AND attnum > 0 ORDER BY attnum),
    ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = t.oid AND indisvalid ORDER BY 1),
    ARRAY(SELECT (tgname, tgenabled) FROM pg_trigger WHERE tgrelid = t.oid ORDER BY tgname),
    ARRAY(SELECT (rulename, ev_enabled) FROM pg_rewrite WHERE ev_class = t.oid ORDER BY rulename)), 0)
  FROM unnest($1::text[]) WITH ORDINALITY AS given (name, place), to_regclass(name) AS t (oid) ORDER BY place)";

constexpr const char* strong_locks_query = R"(
  SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = to_regclass($1)
    AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))";

// Indexes come first, since dropping the column would take its index along. A unique one is no helper: it
// stands for a key of the source.
constexpr const char* helpers_query = R"(
  SELECT format('%I.%I', n.nspname, t.relname), format('index %I', c.relname), format('DROP INDEX %I.%I', n.nspname, c.relname), 1
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_class t ON t.oid = i.indrelid
  JOIN pg_namespace n ON n.oid = t.relnamespace WHERE starts_with(c.relname, '_rm_') AND NOT i.indisunique AND t.relpersistence <> 't'
  UNION ALL
  SELECT format('%I.%I', n.nspname, t.relname), format('source rowids in the column %I', a.attname),
         format('ALTER TABLE %I.%I DROP COLUMN %I', n.nspname, t.relname, a.attname), 2
  FROM pg_attribute a JOIN pg_class t ON t.oid = a.attrelid JOIN pg_namespace n ON n.oid = t.relnamespace
  WHERE a.attname = $1 AND a.attinhcount = 0 AND t.relkind IN ('r', 'p') AND t.relpersistence <> 't'
  ORDER BY 4, 1, 2)";

constexpr const char* schema_catalog_query = R"(
  WITH columns AS (SELECT * FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped)
  SELECT 'column', attname::text, '' FROM columns
  UNION ALL SELECT 'not null', attname::text, '' FROM columns WHERE attnotnull
  UNION ALL SELECT 'default', attname::text, coalesce(pg_get_expr(adbin, adrelid), 'identity')
  FROM columns LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attgenerated = '' AND (atthasdef OR attidentity <> '')
  UNION ALL SELECT 'comment', coalesce((SELECT attname::text FROM columns WHERE attnum = objsubid), ''), description
  FROM pg_description WHERE objoid = to_regclass($1) AND classoid = 'pg_class'::regclass
  UNION ALL SELECT CASE WHEN contype IN ('p', 'u') THEN 'deferrable' ELSE 'constraint' END, conname::text, pg_get_constraintdef(oid)
  FROM pg_constraint WHERE conrelid = to_regclass($1) AND (contype IN ('c', 'f') OR contype IN ('p', 'u') AND condeferrable)
  UNION ALL SELECT 'index', relname::text, substring(pg_get_indexdef(indexrelid) FROM ' USING .*')
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = to_regclass($1) AND indisvalid
  UNION ALL SELECT 'trigger', tgname::text, '' FROM pg_trigger WHERE tgrelid = to_regclass($1) AND NOT tgisinternal)";

}  // namespace

std::string text_array(const std::vector<std::string>& texts) {
  std::vector<std::string> elements;
  for (const std::string& text : texts) {
    std::string& element = elements.emplace_back("\"");
    for (const char character : text) {
      if (character == '"' || character == '\\') element += '\\';
      element += character;
    }
    element += '"';
  }
  return "{" + join_sql(elements, ",") + "}";
}

std::vector<std::string> postgres_fingerprints(PostgresConnection& connection,
                                               const std::vector<std::string>& tables) {
  std::vector<std::string> fingerprints;
  for (const auto& row : connection.query_often(fingerprints_query, {text_array(tables)}).rows())
    fingerprints.push_back(row[0].value_or(""));
  return fingerprints;
}

bool is_being_altered(PostgresConnection& connection, const std::string& table) {
  return !connection.query(strong_locks_query, {table}).rows().empty();
}

SchemaCatalog read_postgres_schema(PostgresConnection& connection, const std::string& table) {
  SchemaCatalog catalog;
  for (const auto& row : connection.query_often(schema_catalog_query, {table}).rows())
    catalog[{row[0].value_or(""), row[1].value_or("")}] = row[2].value_or("");
  return catalog;
}

std::optional<ExistingTable> inspect_postgres_table(PostgresConnection& connection, const std::string& table,
                                                    bool is_replica) {
  ExistingTable existing;
  existing.fingerprint =
      postgres_fingerprints(connection, {table}).at(0);  // First, so that it is never too new.
  for (const auto& row : connection.query_often(columns_query, {table}).rows()) {
    if (row[0] == rowid_helper) {
      existing.has_rowids = true;
    } else {
      existing.columns.push_back(
          {row[0].value_or(""), row[1].value_or(""), row[2] == "t", row[3] == "t", row[4] == "t"});
    }
  }
  if (existing.columns.empty()) return std::nullopt;
  existing.columns.shrink_to_fit();  // An open table keeps them.
  for (const auto& row : connection.query_often(indexes_query, {table}).rows()) {
    if (existing.indexes.empty() || existing.indexes.back().name != row[0]) {
      existing.indexes.push_back({row[0].value_or(""), row[1] == "t", row[2] == "t", row[3] == "t"});
    }
    if (row[4]) existing.indexes.back().columns.push_back(row[4].value_or(""));
  }
  for (ExistingIndex& index : existing.indexes) {
    index.of_digests = index.name.starts_with("_rm_") && index.name.ends_with(digest_index_suffix);
    if (!index.of_digests) continue;
    index.columns.clear();
    for (const auto& row : connection.query_often(digested_columns_query, {table, index.name}).rows())
      index.columns.push_back(row[0].value_or(""));
  }
  for (const auto& row :
       connection.query_often(side_effects_query, {table, is_replica ? "AR" : "AO"}).rows()) {
    existing.side_effect = row[0].value_or("");
    existing.side_effect_fires_on_replicas = row[1] == "t";
  }
  for (const auto& row : connection.query_often(foreign_keys_query, {table}).rows()) {
    existing.enforces_foreign_keys = !is_replica;
    existing.refuses_truncate = existing.refuses_truncate || row[0] == "t";
  }
  return existing;
}

std::vector<Helper> list_postgres_helpers(PostgresConnection& connection) {
  std::vector<Helper> helpers;
  for (const auto& row : connection.query(helpers_query, {std::string(rowid_helper)}).rows()) {
    helpers.push_back({row[0].value_or(""), row[1].value_or(""), row[2].value_or("")});
  }
  return helpers;
}

}  // namespace redomirror
