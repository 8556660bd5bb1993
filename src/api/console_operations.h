// The operations on settings, other servers, accounts and the past.
#pragma once

#include "api/common_types.h"

namespace redomirror::api {

// Settings, mirrors and plans that are made in the console.

struct Setting {
  Json value;
  std::string origin;  // file or console.
  Omitted<Json> file_value{};
};
JSON_FIELDS(Setting, value, origin, file_value)

struct MirrorSettings {
  std::string name;
  std::string origin;
  std::map<std::string, Setting> settings;
};
JSON_FIELDS(MirrorSettings, name, origin, settings)

struct AgentSettings {
  std::string name;
  bool delivered = false;
  std::string error;
  std::map<std::string, Setting> settings;
};
JSON_FIELDS(AgentSettings, name, delivered, error, settings)

struct Settings {
  MirrorSettings mirror;
  AgentSettings agent;
};
JSON_FIELDS(Settings, mirror, agent)

struct ConfigureAgentRequest {
  std::string agent;
  Required<std::map<std::string, Json>> settings;  // Null hands one back to the file.
};
JSON_FIELDS(ConfigureAgentRequest, agent, settings)

struct FilterPreview {
  std::vector<std::string> joining;  // Tables, as OWNER.TABLE.
  std::vector<std::string> leaving;
  std::vector<std::string> joining_columns;  // Of the tables that stay.
  std::vector<std::string> leaving_columns;
  std::vector<std::string> warnings;  // Of patterns that match nothing.
  std::string problem;                // Why capture would stop, if it would.
};
JSON_FIELDS(FilterPreview, joining, leaving, joining_columns, leaving_columns, warnings, problem)

struct ConfigureMirrorRequest {
  std::string mirror;
  Required<std::map<std::string, Json>> settings;
};
JSON_FIELDS(ConfigureMirrorRequest, mirror, settings)

struct AddMirrorRequest {
  Required<std::string> name;
  std::string agent;
  Required<std::string> target;
  std::string password;
  std::optional<bool> baseline;  // By default, whether a source is named.
  std::string server_address;    // This and the rest are for a new agent, as in InviteRequest.
  std::string source;
  Texts schemas;
};
JSON_FIELDS(AddMirrorRequest, name, agent, target, password, baseline, server_address, source, schemas)

// What is empty stays as in the agent's last token.
struct InviteRequest {
  std::string agent;
  std::string server_address;  // Where the agent reaches the server.
  std::string source;          // `join` suggests this and the schemas to the database host.
  Texts schemas;
};
JSON_FIELDS(InviteRequest, agent, server_address, source, schemas)

struct JoinToken {
  std::string token;
  UnixMs expires_ms = 0;
  std::string server_address;
  bool only_this_host = false;  // The server listens on loopback.
  std::string message;
};
JSON_FIELDS(JoinToken, token, expires_ms, server_address, only_this_host, message)

struct Enrolment {
  std::string message;
  Omitted<std::string> secret{};  // Only for a new agent.
  Omitted<std::string> agent_config{};
  Omitted<JoinToken> join{};  // In place of those two.
};
JSON_FIELDS(Enrolment, message, secret, agent_config, join)

struct RemoveMirrorRequest {
  Required<std::string> mirror;
};
JSON_FIELDS(RemoveMirrorRequest, mirror)

// The keys of a [[plan]]. What is empty has its default.
struct Plan {
  Required<std::string> name;
  std::string agent;
  std::string engine;
  std::string start_date;
  std::string end_date;
  std::string window;
  std::string every;
  std::string overdue_after;
  std::string keep_for;
  Texts tables;
  Omitted<Texts> weekdays;
  Omitted<std::int64_t> keep_count;
};
JSON_FIELDS(Plan, name, agent, engine, start_date, end_date, window, every, overdue_after, keep_for, tables,
            weekdays, keep_count)

struct PlanRequest : Plan {
  bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(PlanRequest, (Plan), (dry_run))

struct PlanSaved {
  std::string message;
  Texts expired{};        // From a dry run: the stored snapshots that its retention lets go.
  std::string warning{};  // From a dry run too.
};
JSON_FIELDS(PlanSaved, message, expired, warning)

struct PlanSetting : Plan {
  std::string origin;
};
BOOST_DESCRIBE_STRUCT(PlanSetting, (Plan), (origin))

struct PlanSettings {
  std::vector<PlanSetting> plans;
};
JSON_FIELDS(PlanSettings, plans)

inline constexpr Operation<MirrorRequest, Settings> settings{
    {"settings", reads, "The settings of a mirror and of its agent, each with its origin"}};
inline constexpr Operation<ConfigureAgentRequest, Message> configure_agent{
    {"configure_agent", changes, "Set include, exclude, channels, bandwidth_limit or bandwidth_timetable"}};
inline constexpr Operation<ConfigureAgentRequest, FilterPreview> filter_preview{
    {"filter.preview", reads_confidential, "The tables and columns that such settings would add and remove"}};
inline constexpr Operation<ConfigureMirrorRequest, Message> configure_mirror{
    {"configure_mirror", changes, "Set delay or on_conflict; null hands a setting back to the file"}};
inline constexpr Operation<AddMirrorRequest, Enrolment> add_mirror{
    {"add_mirror", changes, "Add a mirror; for a new agent, give the token with which it joins"}};
inline constexpr Operation<InviteRequest, JoinToken> invite{
    {"invite", changes, "Make a new token with which an agent's host joins, in place of its last"}};
inline constexpr Operation<RemoveMirrorRequest, Message> remove_mirror{
    {"remove_mirror", changes,
     "Remove a mirror that the console added, and the plans of an agent that goes with it"}};
inline constexpr Operation<Nothing, PlanSettings> plan_settings{
    {"plan_settings", reads, "Each plan's schedule and retention, and its origin"}};
inline constexpr Operation<PlanRequest, PlanSaved> add_plan{
    {"add_plan", changes, "Make a plan, under a name that is not in use"}};
inline constexpr Operation<PlanRequest, PlanSaved> save_plan{
    {"save_plan", changes, "Make a plan, or replace one of the same agent"}};
inline constexpr Operation<NameRequest, Message> remove_plan{
    {"remove_plan", changes, "Remove a plan that the console made"}};

// Other servers.

struct AddServerRequest {
  Required<std::string> name;
  Required<std::string> url;
  Required<std::string> token;
  std::string authority;  // PEM text of the certificate to trust.
};
JSON_FIELDS(AddServerRequest, name, url, token, authority)

struct Server {
  std::string name;
  std::string url;
};
JSON_FIELDS(Server, name, url)

struct ServerList {
  std::vector<Server> servers;
};
JSON_FIELDS(ServerList, servers)

inline constexpr Operation<Nothing, ServerList> servers{
    {"servers", reads, "The other servers that this console manages"}};
inline constexpr Operation<AddServerRequest, Message> add_server{
    {"add_server", changes, "Manage another server, with an API token of its own"}};
inline constexpr Operation<NameRequest, Message> remove_server{
    {"remove_server", changes, "Forget a server, which goes on running"}};

// Accounts.

struct Account {
  std::string name;
  std::string role;
  UnixMs created_ms = 0;
};
JSON_FIELDS(Account, name, role, created_ms)

struct AccountList {
  std::vector<Account> users;
  std::vector<Account> tokens;
};
JSON_FIELDS(AccountList, users, tokens)

struct Credentials {
  Required<std::string> name;
  Required<std::string> password;
};
JSON_FIELDS(Credentials, name, password)

struct AddUserRequest : Credentials {
  std::string role = "viewer";
};
BOOST_DESCRIBE_STRUCT(AddUserRequest, (Credentials), (role))

struct AddTokenRequest {
  Required<std::string> name;
  std::string role = "viewer";
};
JSON_FIELDS(AddTokenRequest, name, role)

struct NewToken {
  std::string token;
  std::string message;
};
JSON_FIELDS(NewToken, token, message)

struct Session {
  std::string name;
  std::string role;
  std::string csrf_token;
};
JSON_FIELDS(Session, name, role, csrf_token)

struct NewPasswordRequest {
  std::string password;
  Required<std::string> new_password;
};
JSON_FIELDS(NewPasswordRequest, password, new_password)

inline constexpr Operation<Nothing, AccountList> accounts{
    {"accounts", reads_confidential, "The users and the API tokens"}};
inline constexpr Operation<AddUserRequest, Message> add_user{{"add_user", changes, "Add a user"}};
inline constexpr Operation<Credentials, Message> set_password{
    {"set_password", changes, "Give a user a new password, and end their sessions"}};
inline constexpr Operation<NameRequest, Message> remove_user{{"remove_user", changes, "Remove a user"}};
inline constexpr Operation<AddTokenRequest, NewToken> add_token{
    {"add_token", changes, "Make an API token, which is shown only once"}};
inline constexpr Operation<NameRequest, Message> remove_token{
    {"remove_token", changes, "Revoke an API token"}};
// These are routes of the console alone.
inline constexpr Operation<Credentials, Session> sign_in{{"session", reads, "Sign in; sets a cookie"}};
inline constexpr Operation<NewPasswordRequest, Message> change_password{
    {"session/password", reads, "Change one's own password"}};

// What has happened.

struct AuditEntry {
  std::int64_t version = 1;
  UnixMs at_ms = 0;
  std::string user;
  std::string from;
  std::string action;
  std::map<std::string, Json> params;
  bool allowed = true;
};
JSON_FIELDS(AuditEntry, version, at_ms, user, from, action, params, allowed)

struct AuditTrail {
  std::vector<AuditEntry> entries;
};
JSON_FIELDS(AuditTrail, entries)

struct JobList {
  std::vector<redomirror::jobs::JobRecord> jobs;
};
JSON_FIELDS(JobList, jobs)

struct LogEvent {
  std::int64_t version = 1;
  UnixMs at_ms = 0;
  std::string level;
  std::string message;
};
JSON_FIELDS(LogEvent, version, at_ms, level, message)

struct EventList {
  std::vector<LogEvent> events;
};
JSON_FIELDS(EventList, events)

struct OperationSummary {
  std::string name;
  std::string role;
  std::string summary;
};
JSON_FIELDS(OperationSummary, name, role, summary)

struct OperationList {
  std::vector<OperationSummary> operations;
};
JSON_FIELDS(OperationList, operations)

inline constexpr Operation<LimitRequest, AuditTrail> audit_trail{
    {"audit_trail", reads_confidential, "Who did what, newest first"}};
inline constexpr Operation<LimitRequest, JobList> job_history{
    {"jobs", reads, "The newest jobs, and how they ended"}};
inline constexpr Operation<LimitRequest, EventList> events{
    {"events", reads, "The newest lines of the server's log"}};
inline constexpr Operation<Nothing, OperationList> operations{
    {"operations", reads, "What can be asked of this server"}};

}  // namespace redomirror::api
