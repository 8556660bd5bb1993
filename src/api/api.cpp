#include <fmt/format.h>

#include <algorithm>

#include "api/operations.h"
#include "base/error.h"
#include "base/suggestion.h"

namespace redomirror::api {
namespace {

constexpr const char* openapi_frame = R"({
  "openapi": "3.0.3",
  "info": {"title": "redomirror", "version": "1"},
  "servers": [{"url": "/api/v1"}],
  "security": [{"token": []}],
  "components": {
    "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    "responses": {
      "Error": {"description": "400 wrong parameters, 401 not signed in, 403 not allowed, 404 unknown, 409 it failed, 429 too many attempts.",
                "content": {"application/json": {"schema": {"type": "object", "properties": {"error": {
                  "type": "object",
                  "properties": {"where": {"type": "string"}, "problem": {"type": "string"}, "remedy": {"type": "string"}}}}}}}}
    }
  }
})";

struct Described : Signature {
  template <class Request, class Answer>
  Described(const Operation<Request, Answer>& operation)  // NOLINT(*-explicit-constructor)
      : Signature(operation), request(config::schema_of<Request>), answer(config::schema_of<Answer>) {}

  Json (*request)(Json* named);
  Json (*answer)(Json* named);
};

std::vector<Described> server_operations() {
  return {status,          diagnosis,
          history,         metrics,
          conflicts,       pause,
          resume,          skip,
          rejoin,          reload,
          promote_plan,    promote,
          switchover,      snapshot_list,
          snapshot_verify, snapshot_load,
          snapshot_prune,  snapshot_take,
          snapshot_plans,  restore,
          restore_window,  restore_cancel,
          verify_start,    verify_repair,
          verify_cancel,   verify_status,
          verify_history,  verify_differences,
          settings,        configure_agent,
          filter_preview,  configure_mirror,
          add_mirror,      remove_mirror,
          plan_settings,   save_plan,
          remove_plan,     servers,
          add_server,      remove_server,
          accounts,        add_user,
          set_password,    remove_user,
          add_token,       remove_token,
          audit_trail,     job_history,
          events,          operations,
          schema,          promote_drill,
          drill_status,    history_search,
          history_rows,    history_undo,
          add_plan,        ddl_replacements,
          ddl_withdraw,    invite};
}

Json& add_route(Json& description, const std::string& method, const Described& operation) {
  Json answer = operation.answer(&description["components"]["schemas"]);
  Json& route = description["paths"][std::string("/") + operation.name][method];
  route = {{"summary", operation.summary}, {"x-role", operation.role()}};
  route["responses"]["200"]["description"] = "Done.";
  route["responses"]["200"]["content"]["application/json"]["schema"] = std::move(answer);
  route["responses"]["default"]["$ref"] = "#/components/responses/Error";
  const Json request = operation.request(nullptr);
  if (method == "post") {
    route["requestBody"]["content"]["application/json"]["schema"] = request;
    return route;
  }
  for (const auto& parameter : request.at("properties").items())
    route["parameters"].push_back(
        {{"name", parameter.key()}, {"in", "query"}, {"schema", parameter.value()}});
  return route;
}

void add_console_routes(Json& description) {
  add_route(description, "get", Operation<Nothing, Json>{{"openapi.json", reads, "This description"}});
  add_route(description, "get", Operation<Nothing, Session>{{"session", reads, "Who is signed in"}});
  add_route(description, "delete", Operation<Nothing, Message>{{"session", reads, "Sign out"}});
  add_route(description, "post", sign_in)["security"] = Json::array();
  add_route(description, "post", change_password);
  const Operation<Json, Json> forward{
      {"servers/{server}/{operation}", reads,
       "Call an operation of another server; it needs the role that it needs here"}};
  Json& parameters = add_route(description, "post", forward)["parameters"];
  for (const char* name : {"server", "operation"})
    parameters.push_back(
        {{"name", name}, {"in", "path"}, {"required", true}, {"schema", {{"type", "string"}}}});
}

// As `redomirror api` takes it.
std::string parameter_help(const std::string& name, const Json& schema) {
  const std::string type = (schema.contains("allOf") ? schema["allOf"][0] : schema).value("type", "");
  if (type == "string") return name + "=TEXT";
  if (type == "integer") return name + "=N";
  return name + (type == "boolean" ? "=true" : type == "array" ? ":=LIST" : ":=OBJECT");
}

}  // namespace

// Were a misspelt `dry_run` passed over, the change would be made. A flag that is off can do no such harm.
void refuse_unknown_parameters(const Signature& operation, const Json& params, const Json& schema) {
  std::vector<std::string_view> known;
  for (const auto& [name, type] : schema.at("properties").get_ref<const Json::object_t&>())
    known.emplace_back(name);
  if (!params.is_object()) config::refuse_json("params", "an object");
  for (const auto& param : params.items()) {
    if (param.value() == false || std::ranges::count(known, param.key()) > 0) continue;
    throw UsageError("", fmt::format("'{}' takes no '{}', so nothing was done", operation.name, param.key()),
                     known.empty() ? "it takes no parameters" : suggestion(param.key(), known));
  }
}

const Handlers::Entry& Handlers::find(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const Entry& entry : entries_) {
    if (names.emplace_back(entry.name) == name) return entry;
  }
  throw UsageError("", fmt::format("there is no operation '{}'", name), suggestion(name, names));
}

Json Handlers::call(std::string_view name, const Json& params) const {
  jobs::Job job;
  return find(name).run(params, job);
}

Json openapi_description() {
  Json description = Json::parse(openapi_frame);
  add_console_routes(description);
  for (const Described& operation : server_operations()) {
    add_route(description, "post", operation)["operationId"] = operation.name;
    if (operation.access != changes) add_route(description, "get", operation);
  }
  return description;
}

std::string operations_help() {
  std::string help = "Operations:\n";
  for (const Described& operation : server_operations()) {
    const Json request = operation.request(nullptr);
    const Texts required = request.value("required", Texts());
    help += fmt::format("  {}", operation.name);
    for (const auto& parameter : request.at("properties").items()) {
      const std::string text = parameter_help(parameter.key(), parameter.value());
      help += std::ranges::count(required, parameter.key()) > 0 ? ' ' + text : " [" + text + ']';
    }
    help += fmt::format("\n      {}\n", operation.summary);
  }
  return help;
}

}  // namespace redomirror::api
