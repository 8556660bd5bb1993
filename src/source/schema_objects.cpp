#include "source/schema_objects.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/typed_text.h"
#include "oracle/dictionary/sql_literals.h"
#include "source/advice.h"

namespace redomirror::source {
namespace {

struct ObjectListing {
  std::string_view kind;   // As DBMS_METADATA calls it.
  std::string_view query;  // Gives the names of one owner; empty for all of `type` in DBA_OBJECTS.
  std::string_view type = {};
};

// A unique index on plain columns is a key, and a check of another TYPE# a NOT NULL: the table brings those.
constexpr std::array<ObjectListing, 14> object_listings{{
    {"SEQUENCE", {}, "SEQUENCE"},
    {"TYPE_SPEC", {}, "TYPE"},
    {table_kind, "SELECT TABLE_NAME FROM DBA_TABLES WHERE OWNER = ? AND IOT_NAME IS NULL"},
    {"INDEX",
     "SELECT INDEX_NAME FROM DBA_INDEXES WHERE OWNER = ? AND GENERATED = 'N' AND "
     "(UNIQUENESS = 'NONUNIQUE' OR INDEX_TYPE LIKE 'FUNCTION-BASED%')"},
    {"CONSTRAINT",
     "SELECT c.CONSTRAINT_NAME FROM DBA_CONSTRAINTS c WHERE c.OWNER = ? AND c.CONSTRAINT_TYPE = 'C' AND "
     "c.CONSTRAINT_NAME IN (SELECT n.NAME FROM SYS.CON$ n, SYS.CDEF$ d WHERE d.CON# = n.CON# AND d.TYPE# = "
     "1)"},
    {"REF_CONSTRAINT",
     "SELECT CONSTRAINT_NAME FROM DBA_CONSTRAINTS WHERE OWNER = ? AND CONSTRAINT_TYPE = 'R'"},
    {"SYNONYM", {}, "SYNONYM"},
    {"PACKAGE_SPEC", {}, "PACKAGE"},
    {"FUNCTION", {}, "FUNCTION"},
    {"PROCEDURE", {}, "PROCEDURE"},
    {"VIEW", {}, "VIEW"},
    {"PACKAGE_BODY", {}, "PACKAGE BODY"},
    {"TYPE_BODY", {}, "TYPE BODY"},
    {"TRIGGER", {}, "TRIGGER"},
}};

constexpr std::array<std::string_view, 3> user_rights_queries{
    R"(SELECT 'ALTER USER "' || USERNAME || '" QUOTA ' || CASE WHEN MAX_BYTES < 0 THEN 'UNLIMITED' )"
    R"(ELSE TO_CHAR(MAX_BYTES) END || ' ON "' || TABLESPACE_NAME || '"' FROM DBA_TS_QUOTAS WHERE USERNAME = ?)",
    R"(SELECT 'GRANT ' || PRIVILEGE || ' TO "' || GRANTEE || '"' FROM DBA_SYS_PRIVS WHERE GRANTEE = ?)",
    R"(SELECT 'GRANT "' || GRANTED_ROLE || '" TO "' || GRANTEE || '"' FROM DBA_ROLE_PRIVS WHERE GRANTEE = ?)"};

constexpr std::string_view object_grants_query =
    R"(SELECT 'GRANT ' || PRIVILEGE || ' ON "' || OWNER || '"."' || TABLE_NAME || '" TO "' || GRANTEE || '"' || )"
    R"(CASE GRANTABLE WHEN 'YES' THEN ' WITH GRANT OPTION' ELSE '' END FROM DBA_TAB_PRIVS WHERE OWNER = ? )"
    R"(AND TABLE_NAME NOT LIKE 'BIN$%' AND GRANTEE <> (SELECT USER FROM DUAL))";

// Not OR REPLACE: the name may serve another schema of the target.
constexpr std::string_view public_synonyms_query =
    R"(SELECT 'CREATE PUBLIC SYNONYM "' || SYNONYM_NAME || '" FOR "' || TABLE_OWNER || '"."' || TABLE_NAME || '"' )"
    R"(FROM DBA_SYNONYMS WHERE OWNER = 'PUBLIC' AND DB_LINK IS NULL AND TABLE_OWNER = ?)";

// The roles that a user or role has, and those that have rights to its objects.
constexpr std::string_view roles_query =
    "SELECT ROLE FROM DBA_ROLES WHERE (ROLE IN (SELECT GRANTED_ROLE FROM DBA_ROLE_PRIVS WHERE GRANTEE = ?) "
    "OR "
    "ROLE IN (SELECT GRANTEE FROM DBA_TAB_PRIVS WHERE OWNER = ?))";

constexpr std::string_view role_members_query =
    R"(SELECT 'GRANT "' || GRANTED_ROLE || '" TO "' || GRANTEE || '"' FROM DBA_ROLE_PRIVS WHERE GRANTED_ROLE = ? )"
    R"(AND GRANTEE NOT IN ('SYS', 'SYSTEM', (SELECT USER FROM DUAL)))";

class SchemaExport {
 public:
  explicit SchemaExport(Session& session) : session_(session) {}

  std::vector<SchemaObject> run(std::span<const std::string> owners,
                                const std::function<bool(const std::string&)>& with_tables) {
    session_.query(
        "BEGIN DBMS_METADATA.SET_TRANSFORM_PARAM(DBMS_METADATA.SESSION_TRANSFORM, 'SEGMENT_ATTRIBUTES', "
        "FALSE); "
        "DBMS_METADATA.SET_TRANSFORM_PARAM(DBMS_METADATA.SESSION_TRANSFORM, 'CONSTRAINTS', FALSE, 'TABLE'); "
        "DBMS_METADATA.SET_TRANSFORM_PARAM(DBMS_METADATA.SESSION_TRANSFORM, 'REF_CONSTRAINTS', FALSE, "
        "'TABLE'); END;");
    for (const std::string& owner : owners) add_roles_of(owner);
    for (const std::string& owner : owners) {
      add_grantee("USER", owner);
      for (const std::string_view query : user_rights_queries) add_statements(user_kind, query, owner);
    }
    for (const ObjectListing& listing : object_listings) {
      for (const std::string& owner : owners) {
        if (listing.kind != table_kind || with_tables(owner)) add_objects(listing, owner);
      }
    }
    for (const std::string& owner : owners) {
      add_statements("SYNONYM", public_synonyms_query, owner);
      add_statements("GRANT", object_grants_query, owner);
    }
    for (const std::string& role : own_roles_) {
      add_statements("GRANT", user_rights_queries[1], role);
      add_statements("GRANT", role_members_query, role);
    }
    return std::move(objects_);
  }

 private:
  void add_grantee(const std::string& kind, const std::string& name) {
    attempt({std::string(user_kind), name, name, {}, {}}, [&](SchemaObject& grantee) {
      grantee.statement =
          without_blanks(session_.value("SELECT DBMS_METADATA.GET_DDL(?, ?) FROM DUAL", {kind, name}));
      objects_.push_back(grantee);
    });
  }

  // Oracle's own roles must keep the rights that the target's release gave them. Before 12.1 no column tells
  // them apart, but Oracle grants nothing of an application's to them.
  void add_roles_of(const std::string& grantee) {
    attempt({std::string(user_kind), grantee, "*", {}, {}}, [&](const SchemaObject&) {
      TextRows roles;
      try {
        roles = session_.query(std::string(roles_query) + " AND ORACLE_MAINTAINED = 'N'", {grantee, grantee});
      } catch (const SourceError& error) {
        if (error.kind() == SourceError::Kind::unreachable) throw;
        roles = session_.query(std::string(roles_query) +
                                   " AND ROLE IN (SELECT GRANTEE FROM DBA_TAB_PRIVS WHERE OWNER = ?) "
                                   "AND ROLE NOT IN ('CONNECT', 'RESOURCE', 'DBA')",
                               {grantee, grantee, grantee});
      }
      for (const auto& role : roles) {
        if (!own_roles_.insert(role[0]).second) continue;
        add_grantee("ROLE", role[0]);
        add_roles_of(role[0]);
      }
    });
  }

  // What the source refuses is listed with its reason, and the rest goes on.
  template <class Step>
  void attempt(SchemaObject object, const Step& step) {
    try {
      step(object);
    } catch (const SourceError& error) {
      if (error.kind() == SourceError::Kind::unreachable) throw;
      object.problem = error.problem();
      objects_.push_back(std::move(object));
    }
  }

  void add_objects(const ObjectListing& listing, const std::string& owner) {
    const std::string query =
        !listing.query.empty()
            ? std::string(listing.query)
            : "SELECT OBJECT_NAME FROM DBA_OBJECTS WHERE OWNER = ? AND GENERATED = 'N' AND "
              "OBJECT_TYPE = " +
                  sql_text(listing.type);
    attempt({std::string(listing.kind), owner, "*", {}, {}}, [&](const SchemaObject& all) {
      for (const auto& row : session_.query(query + " ORDER BY 1", {owner})) {
        if (row[0].starts_with("BIN$")) continue;
        attempt({all.kind, owner, row[0], {}, {}}, [&](SchemaObject& object) { add_object(object); });
      }
    });
  }

  void add_object(SchemaObject& object) {
    const std::string text = session_.value("SELECT DBMS_METADATA.GET_DDL(?, ?, ?) FROM DUAL",
                                            {object.kind, object.name, object.owner});
    const std::size_t second = object.kind == "TRIGGER" ? text.rfind("\nALTER TRIGGER ") : std::string::npos;
    object.statement = without_blanks(text.substr(0, second));
    objects_.push_back(object);
    if (second == std::string::npos) return;
    objects_.push_back(object);
    objects_.back().statement = without_blanks(text.substr(second));
  }

  // The query gives whole statements.
  void add_statements(std::string_view kind, std::string_view query, const std::string& owner) {
    attempt({std::string(kind), owner, "*", {}, {}}, [&](const SchemaObject& all) {
      for (const auto& row : session_.query(std::string(query), {owner}))
        objects_.push_back({all.kind, owner, row[0], row[0], {}});
    });
  }

  Session& session_;
  std::vector<SchemaObject> objects_;
  std::set<std::string> own_roles_;
};

bool passes(const SchemaObject& object, const dictionary::Filter& filter,
            const dictionary::Withheld& withheld) {
  using dictionary::ObjectKind;
  const dictionary::DdlText says = dictionary::read_ddl_text(object.statement);
  const auto owned = [&](dictionary::DdlName name) {
    if (name.owner.empty()) name.owner = object.owner;
    return name;
  };
  const dictionary::DdlName table = owned(says.kind == ObjectKind::table ? says.object : says.related);
  if (!table.name.empty() &&
      (filter.excludes_table(table.owner, table.name) || withheld.holds_table(filter, 0, table)))
    return false;
  const dictionary::DdlName name = owned(says.kind == ObjectKind::grant ? says.related : says.object);
  return says.kind == ObjectKind::table || filter.takes_object(says.kind, name.owner, name.name, true);
}

}  // namespace

void keep_back(std::vector<SchemaObject>& objects, const dictionary::Filter& filter,
               const dictionary::Withheld& withheld) {
  std::vector<SchemaObject> kept;
  std::set<std::pair<std::string, std::string>> gone_triggers;  // A second statement tells each one's state.
  for (SchemaObject& object : objects) {
    const bool is_trigger = object.kind == "TRIGGER";
    if (is_trigger && gone_triggers.contains({object.owner, object.name})) continue;
    if (!object.statement.empty() && !passes(object, filter, withheld)) {
      if (is_trigger) gone_triggers.emplace(object.owner, object.name);
      if (object.kind != user_kind) continue;
      object.statement.clear();  // The entry itself says that the schema was listed.
    }
    if (withheld.is_named_in(object.statement)) {
      std::string masked = dictionary::hide_literals(object.statement);
      if (masked != object.statement)
        object.problem = "it names an excluded column, so its values stayed on the source";
      object.statement = std::move(masked);
    }
    kept.push_back(std::move(object));
  }
  objects = std::move(kept);
}

std::string missing_catalog_role(Session& session) {
  if (!session.query("SELECT 1 FROM SESSION_ROLES WHERE ROLE = 'SELECT_CATALOG_ROLE'").empty()) return {};
  return as_administrator(session) + " GRANT SELECT_CATALOG_ROLE TO " +
         sql_name(session.value("SELECT USER FROM DUAL")) + ";";
}

std::vector<SchemaObject> read_schema_objects(Session& session, std::span<const std::string> owners,
                                              const std::function<bool(const std::string&)>& with_tables) {
  if (const std::string grant = owners.empty() ? "" : missing_catalog_role(session); !grant.empty()) {
    throw SourceError(SourceError::Kind::refused, session.description(),
                      "the agent's user cannot see the views, code and grants that an Oracle target needs",
                      grant);
  }
  return SchemaExport(session).run(owners, with_tables);
}

}  // namespace redomirror::source
