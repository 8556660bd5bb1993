#include "targets/postgresql/postgres_dependents.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "targets/postgresql/postgres_catalog.h"
#include "targets/postgresql/postgres_limits.h"

namespace redomirror {
namespace {

// Apply's own settings suit only lookups by key, and refuse row security.
constexpr const char* usual_settings =
    "SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on; SET "
    "LOCAL row_security = on";

// Everything that depends on the table whose OID is $1, or on its columns $2, however indirectly. A view
// depends through its rule, and others on a view also through its row type.
constexpr const char* dependents_query = R"(
  WITH RECURSIVE reached(classid, objid, objsubid, depth, attached) AS (
    SELECT 'pg_class'::regclass::oid, $1::oid, 0, 0, false
    UNION
    SELECT CASE WHEN r.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass::oid END,
           coalesce(r.ev_class, d.objid), d.objsubid, depth + 1, depth = 0 AND d.deptype = 'a'
    FROM reached o
    CROSS JOIN LATERAL (SELECT o.classid, o.objid UNION ALL
                        SELECT 'pg_type'::regclass, unnest(ARRAY[oid, typarray]) FROM pg_type
                        WHERE o.classid = 'pg_class'::regclass AND typrelid = o.objid
                          AND (depth > 0 OR $2::text[] = '{}')) used(classid, objid)
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (used.classid, used.objid) AND d.deptype IN ('n', 'a')
    LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.rulename = '_RETURN'
    WHERE depth < 100 AND o.objsubid = 0 AND r.ev_class IS DISTINCT FROM o.objid
      AND d.classid <> 'pg_attrdef'::regclass
      AND NOT EXISTS (SELECT FROM pg_class WHERE d.classid = 'pg_class'::regclass AND oid = d.objid
                      AND (d.objsubid = 0 AND relkind IN ('r', 'p', 'S', 'f') OR oid = $1::oid))
      AND (depth > 0 OR $2::text[] = '{}' OR d.refobjsubid IN
           (SELECT attnum FROM pg_attribute WHERE attrelid = o.objid AND attname = ANY ($2::text[]))))
  SELECT i.type, i.identity,
    CASE
      WHEN c.relkind IN ('v', 'm') THEN
        concat(format('CREATE %s %s', upper(i.type), i.identity),
               ' WITH (' || array_to_string(c.reloptions, ', ') || ')',
               (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
               E' AS\n', rtrim(pg_get_viewdef(c.oid), ';'), CASE c.relkind WHEN 'm' THEN ' WITH NO DATA' END, ';',
               (SELECT string_agg(format(E'\nALTER VIEW %s ALTER %I SET DEFAULT %s;', i.identity, attname,
                                         pg_get_expr(adbin, adrelid)), '')
                FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid = c.oid),
               (SELECT string_agg(format(E'\nCOMMENT ON COLUMN %s.%I IS %L;', i.identity, attname,
                                         col_description(c.oid, attnum)), '')
                FROM pg_attribute WHERE attrelid = c.oid AND col_description(c.oid, attnum) IS NOT NULL))
      WHEN c.relkind IN ('i', 'I') THEN pg_get_indexdef(c.oid) || ';'
      WHEN k.conrelid <> 0 THEN
        format('ALTER TABLE %s ADD CONSTRAINT %I %s;', k.conrelid::regclass, k.conname, pg_get_constraintdef(k.oid))
      WHEN t.oid IS NOT NULL THEN
        concat(pg_get_triggerdef(t.oid), ';', E'\nALTER TABLE ' || t.tgrelid::regclass ||
               CASE t.tgenabled WHEN 'D' THEN ' DISABLE' WHEN 'R' THEN ' ENABLE REPLICA' WHEN 'A' THEN ' ENABLE ALWAYS' END ||
               format(' TRIGGER %I;', t.tgname))
      WHEN p.oid IS NOT NULL THEN
        concat(format('CREATE POLICY %s AS %s FOR %s TO %s', i.identity, s.permissive, s.cmd,
                      (SELECT string_agg(quote_ident(role), ', ') FROM unnest(s.roles) role)),
               ' USING (' || s.qual || ')', ' WITH CHECK (' || s.with_check || ')', ';')
      WHEN f.prokind IN ('f', 'p') THEN
        concat(pg_get_functiondef(f.oid), format(E';\nALTER ROUTINE %s OWNER TO %s;', i.identity, f.proowner::regrole),
               CASE WHEN f.proacl IS NOT NULL THEN format(E'\nREVOKE ALL ON ROUTINE %s FROM PUBLIC;', i.identity) END,
               (SELECT string_agg(format(E'\nGRANT EXECUTE ON ROUTINE %s TO %s;', i.identity,
                                         CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), '')
                FROM aclexplode(f.proacl)))
      WHEN o.classid = 'pg_rewrite'::regclass THEN pg_get_ruledef(o.objid)
      WHEN o.classid = 'pg_statistic_ext'::regclass THEN pg_get_statisticsobjdef(o.objid) || ';'
    END,
    CASE WHEN k.conrelid <> 0 THEN format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname)
         WHEN o.classid = 'pg_statistic_ext'::regclass THEN 'DROP STATISTICS ' || i.identity
         WHEN i.type IN ('view', 'materialized view', 'index', 'trigger', 'policy', 'rule', 'function', 'procedure')
           THEN format('DROP %s %s', upper(i.type), i.identity) END,
    o.attached, c.relkind = 'm' AND c.relispopulated, NOT p.polpermissive,
    format(E'\nCOMMENT ON %s %s IS ', upper(i.type), i.identity) || quote_literal(obj_description(c.oid, 'pg_class')) || ';',
    -- The one relation that it reads, if it shows all of that one's columns as SELECT * does.
    (SELECT min(refobjid::regclass::text) FROM pg_depend JOIN pg_rewrite r ON r.oid = objid AND r.ev_class = c.oid
     WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid <> c.oid
     HAVING count(DISTINCT refobjid) = 1 AND 1 = (
       SELECT count(DISTINCT names) FROM (
         SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute
         WHERE attrelid IN (c.oid, min(refobjid)) AND attnum > 0 AND NOT attisdropped AND attname <> '_rm_rowid'
         GROUP BY attrelid) lists(names))),
    o.objid,
    -- A key of ours has the name that PostgreSQL chose, but so may a user's.
    (SELECT string_agg(attname, E'\n') FROM pg_attribute
     WHERE o.attached AND k.contype = 'u' AND k.conname ~ '_key\d*$' AND attrelid = k.conrelid AND attnum = ANY (k.conkey))
  FROM (SELECT classid, objid, objsubid, max(depth) AS depth, bool_or(attached) AS attached FROM reached
        WHERE depth > 0 GROUP BY 1, 2, 3) o
  CROSS JOIN pg_identify_object(o.classid, o.objid, o.objsubid) i
  LEFT JOIN pg_class c ON o.classid = 'pg_class'::regclass AND c.oid = o.objid
  LEFT JOIN pg_constraint k ON o.classid = 'pg_constraint'::regclass AND k.oid = o.objid
  LEFT JOIN pg_trigger t ON o.classid = 'pg_trigger'::regclass AND t.oid = o.objid
  LEFT JOIN pg_proc f ON o.classid = 'pg_proc'::regclass AND f.oid = o.objid
  LEFT JOIN pg_policy p ON o.classid = 'pg_policy'::regclass AND p.oid = o.objid
  LEFT JOIN pg_policies s ON s.policyname = p.polname AND format('%I.%I', s.schemaname, s.tablename) = p.polrelid::regclass::text
  -- Helpers, lengths, the primary key and the source's indexes are ours.
  WHERE (o.attached AND (starts_with(coalesce(c.relname, k.conname, t.tgname), '_rm_') OR
                         obj_description(c.oid, 'pg_class') = 'redomirror keeps this index as the source has it' OR k.contype IN ('p', 'n'))) IS NOT TRUE
  ORDER BY o.depth, o.classid, o.objid)";

// For the relation $1, a row with its owner and grants, and one for each column that has grants of its own.
// A new relation gets our user's default privileges, which the old one may not have had.
constexpr const char* grants_query = R"(
  WITH granted(attname, statements) AS (
    SELECT attname, string_agg(format(E'\nGRANT %s%s ON %s TO %s%s;', privilege_type, ' (' || quote_ident(attname) || ')',
                                      $1::oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                                      CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')
    FROM (SELECT NULL::name, relacl FROM pg_class WHERE oid = $1::oid UNION ALL
          SELECT attname, attacl FROM pg_attribute WHERE attrelid = $1::oid AND NOT attisdropped) a(attname, acl),
         aclexplode(acl)
    WHERE grantee <> (SELECT relowner FROM pg_class WHERE oid = $1::oid) GROUP BY attname)
  SELECT c.oid::regclass::text, concat(
    (SELECT string_agg(DISTINCT format(E'\nREVOKE ALL ON %s FROM %s;', c.oid::regclass,
                                       CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END), '')
     FROM pg_default_acl, aclexplode(defaclacl)
     WHERE pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'r' AND grantee <> defaclrole
       AND defaclnamespace IN (0, relnamespace)),
    CASE WHEN pg_get_userbyid(relowner) <> current_user OR relkind IN ('v', 'm')
         THEN format(E'\nALTER TABLE %s OWNER TO %s;', c.oid::regclass, relowner::regrole) END,
    CASE WHEN relrowsecurity THEN format(E'\nALTER TABLE %s ENABLE ROW LEVEL SECURITY;', c.oid::regclass) END,
    CASE WHEN relforcerowsecurity THEN format(E'\nALTER TABLE %s FORCE ROW LEVEL SECURITY;', c.oid::regclass) END,
    (SELECT statements FROM granted WHERE attname IS NULL))
  FROM pg_class c WHERE c.oid = $1::oid
  UNION ALL SELECT format('%s.%I', $1::oid::regclass, attname), statements FROM granted WHERE attname IS NOT NULL)";

constexpr std::string_view refresh_start = "REFRESH ";

// A lost connection, a deadlock, a full disk or a cancellation says nothing about the statement.
bool may_pass(const std::string& sqlstate) {
  constexpr std::array classes{"08", "25", "40", "53", "55P03", "57", "58"};
  return std::ranges::any_of(classes, [&](const char* start) { return sqlstate.starts_with(start); });
}

class PostgresDependents final : public DependentCatalog {
 public:
  PostgresDependents(SqlSession& session, UsePostgres use) : session_(session), use_(std::move(use)) {}

  std::vector<Dependent> list(const TargetName& table, const std::vector<std::string>& columns) override {
    std::vector<Dependent> found;
    for (Listed& listed : read(table, columns)) {
      if (!listed.must_stay) found.push_back(std::move(listed.dependent));
    }
    return found;
  }

  std::vector<Dependent> culprits(const TargetName& table, const DependentInTheWay& /*error*/) override {
    std::vector<Dependent> found = list(table, {});
    std::erase_if(found, [](const Dependent& dependent) { return dependent.attached && dependent.adapts; });
    return found;
  }

  std::optional<std::string> remove(const Dependent& dependent) override {
    return attempt(dependent.removal);
  }

  std::optional<std::string> create(const Dependent& dependent) override {
    std::optional<std::string> refusal = attempt(dependent.definition);
    if (refusal && !dependent.hint.empty() && !attempt(without_missing_columns(dependent)))
      return std::nullopt;
    return refusal;
  }

  bool exists(const Dependent& dependent) override {
    if (!dependent.kind.ends_with("view") && dependent.kind != "index") return false;
    return oid_of(dependent.name,
                  dependent.definition.starts_with(refresh_start) ? " AND relispopulated" : "")
        .has_value();
  }

  // The owner of a table may drop it, or a column, with all that depends on it, whoever owns that.
  void force_drop(const TargetName& table, const std::vector<std::string>& columns) override {
    if (has_what_must_stay(table, columns)) return;
    const std::string name = session_.dialect().table_name(table);
    if (columns.empty()) session_.execute("DROP TABLE " + name + " CASCADE");
    for (const std::string& column : columns)
      session_.execute(
          fmt::format("ALTER TABLE {} DROP COLUMN IF EXISTS {} CASCADE", name, quote_name(column)));
  }

  void force_off(const TargetName& table) override {
    if (has_what_must_stay(table, {})) return;
    use_([&](PostgresConnection& connection) {
      copy_postgres_table(connection, session_.dialect().table_name(table), true);
    });
  }

 private:
  struct Listed {
    Dependent dependent;
    // Without it, data would be lost or more people could read it: a column of the table's row type, or a
    // restrictive policy. So the DDL is left to fail.
    bool must_stay = false;
  };

  // to_regclass() would need the right to use the schema.
  std::optional<std::string> oid_of(const std::string& relation, const std::string& condition = "") {
    const auto found =
        session_
            .query(
                "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                "WHERE nspname = (parse_ident($1))[1]::name AND relname = (parse_ident($1))[2]::name" +
                    condition,
                {relation})
            .rows;
    return found.empty() ? std::nullopt : found[0][0];
  }

  std::vector<Listed> read(const TargetName& table, const std::vector<std::string>& columns) {
    const std::optional<std::string> oid = oid_of(session_.dialect().table_name(table));
    if (!oid) return {};
    // Without a search path, every name is written with its schema.
    session_.execute(
        fmt::format("SAVEPOINT rm_listing; SET LOCAL search_path = pg_catalog; {}", usual_settings));
    std::vector<Listed> found;
    std::string restrictions;
    for (const auto& row : session_.query(dependents_query, {*oid, text_array(columns)}).rows) {
      const auto text = [&](std::size_t at) { return row[at].value_or(""); };
      Dependent dependent{text(0), text(1), text(2) + text(7), text(3), row[4] == "t"};
      dependent.needs_rows = dependent.kind == "index" || dependent.kind == "table constraint";
      dependent.adapts =
          dependent.attached && (dependent.needs_rows || dependent.kind == "statistics object");
      dependent.hint = text(8);
      std::istringstream names(text(10));
      for (std::string name; std::getline(names, name);) dependent.unique_columns.insert(name);
      if (dependent.kind.ends_with("view")) {
        for (const auto& grants : session_.query(grants_query, {text(9)}).rows)
          dependent.definition += grants[1].value_or("");
      }
      const bool restricts = row[6] == "t";
      if (restricts && dependent.attached && columns.empty()) {
        restrictions += '\n' + dependent.definition;
        continue;
      }
      found.push_back({dependent, restricts || dependent.kind.ends_with(" column")});
      if (row[5] != "t") continue;
      // Apart from its creation, so that its query runs with its owner's rights and not with ours.
      found.push_back({{.kind = dependent.kind,
                        .name = dependent.name,
                        .definition = fmt::format("{}MATERIALIZED VIEW {};", refresh_start, dependent.name),
                        .needs_rows = true}});
    }
    if (columns.empty()) add_grants(*oid, restrictions, found);
    session_.execute("ROLLBACK TO rm_listing; RELEASE rm_listing");
    return found;
  }

  // No grant comes back without the policies that restrict it.
  void add_grants(const std::string& oid, const std::string& restrictions, std::vector<Listed>& found) {
    bool is_first = true;
    for (const auto& row : session_.query(grants_query, {oid}).rows) {
      const std::string statements = row[1].value_or("");
      if (std::exchange(is_first, false) || restrictions.empty()) {
        if (statements.empty() && restrictions.empty()) continue;
        found.push_back({{.kind = "grants on",
                          .name = row[0].value_or(""),
                          .definition = (restrictions + statements).substr(1),
                          .attached = true,
                          .adapts = true}});
      } else {
        found.back().dependent.definition += statements;
      }
    }
  }

  bool has_what_must_stay(const TargetName& table, const std::vector<std::string>& columns) {
    return std::ranges::any_of(read(table, columns), &Listed::must_stay);
  }

  // PostgreSQL stores SELECT * as a list of columns, and writes that back with one on each line.
  std::string without_missing_columns(const Dependent& view) {
    constexpr std::string_view list_start = " AS\n SELECT ";
    constexpr std::string_view separator = ",\n    ";
    const std::string& text = view.definition;
    const std::size_t begin = text.find(list_start) + list_start.size();
    const std::size_t end = text.find("\n   FROM ");
    if (begin < list_start.size() || end == std::string::npos || end < begin) return text;
    const auto present = session_
                             .query("SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = $1::oid",
                                    {oid_of(view.hint).value_or("0")})
                             .rows;
    std::vector<std::string> kept;
    for (std::size_t at = begin; at < end;) {
      const std::string item = text.substr(at, std::min(end, text.find(separator, at)) - at);
      at += item.size() + separator.size();
      const bool is_plain = item.find_first_of(" (") == std::string::npos || item.ends_with('"');
      if (!is_plain || item.find(" AS ") != std::string::npos || item.starts_with("DISTINCT ")) return text;
      const auto is_it = [&](const auto& column) {
        return ('.' + item).ends_with('.' + column[0].value_or(""));
      };
      if (std::ranges::any_of(present, is_it)) kept.push_back(item);
    }
    return kept.empty() ? text : text.substr(0, begin) + join_sql(kept, separator) + text.substr(end);
  }

  std::optional<std::string> attempt(const std::string& statements) {
    std::optional<std::string> refusal;
    use_([&](PostgresConnection& connection) {
      try {
        // The settings last until the commit, which is all that follows a refresh.
        connection.execute("SAVEPOINT rm_dependent");
        connection.execute(fmt::format("{};\n{};\nRELEASE rm_dependent",
                                       statements.starts_with(refresh_start) ? usual_settings : "",
                                       statements));
      } catch (const PostgresError& error) {
        if (may_pass(error.sqlstate())) throw;
        connection.execute("ROLLBACK TO rm_dependent; RELEASE rm_dependent");
        // Someone has made it again.
        if (error.sqlstate() != "42710" && error.sqlstate() != "42723") refusal = error.what();
        if (error.sqlstate() == "42501")
          *refusal += "; to keep such objects, grant their owner's role to the mirror's user";
      }
    });
    return refusal;
  }

  SqlSession& session_;
  UsePostgres use_;
};

}  // namespace

std::unique_ptr<DependentCatalog> make_postgres_dependents(SqlSession& session, UsePostgres use) {
  return std::make_unique<PostgresDependents>(session, std::move(use));
}

}  // namespace redomirror
