#include "console/routes.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "base/confidential.h"
#include "console/secrets.h"
#include "console/web_assets.h"
#include "console/wordings.h"
#include "monitor/alarms.h"

namespace redomirror::console {
namespace {

using nlohmann::json;

constexpr std::string_view api_prefix = "/api/v1/";
constexpr std::string_view servers_prefix = "servers/";
constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
constexpr std::string_view bearer_prefix = "Bearer ";
constexpr std::size_t longest_noted_name = 100;
constexpr int deepest_params = 16;

// An error with an HTTP status of its own.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& problem, const std::string& remedy)
      : Error("", problem, remedy), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

std::string percent_decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  const std::unique_ptr<char, void (*)(void*)> decoded(curl_easy_unescape(nullptr, text.c_str(), 0, nullptr),
                                                       curl_free);
  return decoded ? decoded.get() : "";
}

std::string cookie_of(const Request& request, const std::string& name) {
  const std::string cookies = "; " + request.header("cookie");
  const std::string mark = "; " + name + '=';
  const std::size_t found = cookies.find(mark);
  if (found == std::string::npos) return "";
  const std::size_t start = found + mark.size();
  return cookies.substr(start, cookies.find(';', start) - start);
}

json query_params(const std::string& target) {
  json params = json::object();
  const std::size_t mark = target.find('?');
  std::istringstream pairs(mark == std::string::npos ? "" : target.substr(mark + 1));
  for (std::string pair; std::getline(pairs, pair, '&');) {
    const std::size_t equals = pair.find('=');
    const std::string key = percent_decoded(pair.substr(0, equals));
    params[key] = equals == std::string::npos ? json(true) : json(percent_decoded(pair.substr(equals + 1)));
  }
  return params;
}

bool refuse_deep_nesting(int depth, json::parse_event_t /*event*/, json& /*parsed*/) {
  if (depth > deepest_params)
    throw Refusal(http_status::bad_request, "the body is nested too deeply", "send plain parameters");
  return true;
}

// The query of a GET, or else the body: always an object.
json params_of(const Request& request) {
  if (request.method == "GET") return query_params(request.target);
  if (request.body.empty()) return json::object();
  // A form on another site cannot send this type.
  if (!request.header("content-type").starts_with("application/json"))
    throw Refusal(http_status::unsupported_media, "the body is not marked as JSON",
                  "send Content-Type: application/json");
  json params = json::parse(request.body, refuse_deep_nesting, false);
  if (!params.is_object())
    throw Refusal(http_status::bad_request, "the body is not a JSON object",
                  R"(send one like {"mirror": "orders"})");
  return params;
}

std::string csrf_token_of(const std::string& session) { return sha256_hex("csrf " + session); }

json session_answer(const Caller& caller, const std::string& session) {
  return config::write_json(api::Session{caller.name, role_name(caller.role), csrf_token_of(session)});
}

Response json_response(const json& answer, int status = http_status::ok) {
  return {.status = status, .body = config::json_text(answer)};
}

int status_of(const std::exception& fault) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&fault)) return refusal->status();
  if (dynamic_cast<const UsageError*>(&fault) != nullptr) return http_status::bad_request;
  return dynamic_cast<const Error*>(&fault) != nullptr ? http_status::conflict : http_status::internal_error;
}

// Rows are for admins. A viewer's are hidden before anything is made of the texts that quote them.
Response response_for(const Request& request, Role role, json answer, int status = http_status::ok) {
  if (role != Role::admin) rewrite_strings(answer, hide_confidential);
  if (!request.header(wordings_header).empty()) add_wordings(answer);
  if (role == Role::admin) rewrite_strings(answer, show_confidential);
  return json_response(answer, status);
}

Response error_response(const Request& request, Role role, const std::exception& fault) {
  const Error error = monitor::as_error(fault);
  return response_for(
      request, role,
      {{"error", {{"where", error.where()}, {"problem", error.problem()}, {"remedy", error.remedy()}}}},
      status_of(fault));
}

Response web_asset(std::string_view path) {
  const auto assets = web_assets();
  const auto found = std::ranges::find(assets, path == "/" ? "/index.html" : path, &WebAsset::path);
  if (found == assets.end()) throw Refusal(http_status::not_found, "there is no such page", "begin at /");
  return {.content_type = std::string(found->content_type), .body = std::string(found->content)};
}

const api::Handlers::Entry& routed_operation(const api::Handlers& operations, const std::string& name) {
  try {
    return operations.find(name);
  } catch (const UsageError& error) {
    throw Refusal(http_status::not_found, error.problem(), error.remedy());
  }
}

}  // namespace

Routes::Routes(const server::ConsoleConfig& config, const api::Handlers& handlers, const Accounts& accounts,
               Activity& activity, const Fleet& fleet)
    : open_metrics_(config.open_metrics),
      secure_(config.speaks_https()),
      cookie_name_(fmt::format("redomirror_{}", config.listen.value_or(link::Address()).port)),
      handlers_(handlers),
      accounts_(accounts),
      activity_(activity),
      fleet_(fleet) {}

Response Routes::answer(const Request& request) {
  Response response;
  try {
    response = route(request);
  } catch (const std::exception& fault) {
    response = error_response(request, Role::viewer, fault);
  }
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", content_security_policy},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Referrer-Policy", "no-referrer"},
                                                   {"Cache-Control", "no-store"}});
  return response;
}

Response Routes::route(const Request& request) {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (path.starts_with(api_prefix)) return route_api(request, path.substr(api_prefix.size()));
  if (request.method != "GET" && request.method != "HEAD")
    throw Refusal(http_status::method_not_allowed, "this is a page", "the API is under /api/v1/");
  // It answers 200 while the process serves, so that a probe does not restart it for a target that is down.
  if (path == "/healthz")
    return json_response(
        {{"running", true}, {"healthy", handlers_.call(api::status.name, json::object()).at("healthy")}});
  if (path != "/metrics") return web_asset(path);
  if (!open_metrics_) identify(request);
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .body = handlers_.call(api::metrics.name, json::object()).at("text")};
}

Response Routes::route_api(const Request& request, const std::string& path) {
  const std::string route = request.method + ' ' + path;
  if (route == "POST session") return sign_in(request);
  const Caller caller = identify(request);
  if (route == "GET session") return json_response(session_answer(caller, cookie_of(request, cookie_name_)));
  if (route == "DELETE session") return sign_out(request, caller);
  if (route == "POST session/password") return change_password(request, caller);
  if (route == "GET openapi.json") return json_response(api::openapi_description());
  const std::size_t slash = path.find('/', servers_prefix.size() + 1);
  if (!path.starts_with(servers_prefix) || slash == std::string::npos) return call(request, caller, "", path);
  return call(request, caller,
              percent_decoded(path.substr(servers_prefix.size(), slash - servers_prefix.size())),
              path.substr(slash + 1));
}

Response Routes::call(const Request& request, const Caller& caller, const std::string& server,
                      const std::string& name) {
  const api::Handlers::Entry& operation = routed_operation(handlers_, name);
  const bool reads = operation.access != api::Access::changes;
  if (request.method != "POST" && !(reads && request.method == "GET"))
    throw Refusal(http_status::method_not_allowed,
                  fmt::format("'{}' is not called by {}", name, request.method), "use POST");
  if (!server.empty() && !config::is_valid_name(server))
    throw Refusal(http_status::not_found, "there is no such server", "the operation 'servers' lists them");
  const std::string action = server.empty() ? name : fmt::format("{} on {}", name, server);
  if (caller.role < role_named(operation.role())) {
    if (noted_refusals_.admit(caller.from, action)) activity_.audit(caller, action, json::object(), false);
    throw Refusal(http_status::forbidden, fmt::format("'{}' needs an admin", name),
                  "sign in as one, or use an admin's token");
  }
  const json params = params_of(request);
  try {
    if (server.empty()) return response_for(request, caller.role, activity_.call(caller, operation, params));
    if (!reads) activity_.audit(caller, action, params);
    return response_for(request, caller.role, fleet_.forward(server, caller, operation, params));
  } catch (const std::exception& fault) {
    return error_response(request, caller.role, fault);
  }
}

// With a cookie, all but a GET needs the session's CSRF token too.
Caller Routes::identify(const Request& request) const {
  const std::string authorization = request.header("authorization");
  const std::string session = cookie_of(request, cookie_name_);
  const bool by_token = authorization.starts_with(bearer_prefix);
  auto caller = by_token ? accounts_.token_owner(authorization.substr(bearer_prefix.size()))
                         : accounts_.session_owner(session);
  if (!caller) {
    throw Refusal(http_status::unauthorized, by_token ? "the token is not known" : "you are not signed in",
                  "sign in, or send an API token as 'Authorization: Bearer TOKEN'");
  }
  if (!by_token && request.method != "GET" &&
      !same_secret(request.header("x-csrf-token"), csrf_token_of(session)))
    throw Refusal(http_status::forbidden, "the CSRF token is missing or wrong", "load the page again");
  caller->from = request.peer;
  if (const std::string user = request.header(acting_for_header); by_token && !user.empty())
    caller->name += " for " + user.substr(0, longest_noted_name);
  if (request.header(acting_role_header) == role_name(Role::viewer)) caller->role = Role::viewer;
  return *caller;
}

void Routes::admit_attempt(const Caller& caller) {
  if (!attempts_.admit(caller.from, caller.name))
    throw Refusal(http_status::too_many_requests, "there were too many wrong passwords", "wait five minutes");
}

Response Routes::sign_in(const Request& request) {
  const auto given = api::read_request(api::sign_in, params_of(request));
  const Caller claimed{given.name.value.substr(0, longest_noted_name), Role::viewer, request.peer};
  admit_attempt(claimed);
  const auto session = accounts_.sign_in(claimed.name, given.password.value);
  const auto caller = session ? accounts_.session_owner(*session) : std::nullopt;
  // An unknown name may be a password in the wrong field.
  activity_.audit({accounts_.has_user(claimed.name) ? claimed.name : "(unknown)", claimed.role, claimed.from},
                  "sign_in", json::object(), caller.has_value());
  if (!session || !caller) {
    throw Refusal(http_status::unauthorized, "the name or the password is wrong",
                  "`redomirror user` on the server adds a user or sets a password");
  }
  attempts_.succeeded(claimed.from, claimed.name);
  return with_cookie(session_answer(*caller, *session), *session, session_lifetime(caller->role));
}

Response Routes::sign_out(const Request& request, const Caller& caller) {
  accounts_.sign_out(cookie_of(request, cookie_name_));
  activity_.audit(caller, "sign_out", json::object());
  return with_cookie({{"message", "signed out"}}, "", {});
}

Response Routes::change_password(const Request& request, const Caller& caller) {
  const auto given = api::read_request(api::change_password, params_of(request));
  admit_attempt(caller);
  if (!accounts_.has_password(caller.name, given.password)) {
    activity_.audit(caller, "change_password", json::object(), false);
    throw Refusal(http_status::forbidden, "the present password is wrong", "type it again");
  }
  attempts_.succeeded(caller.from, caller.name);
  accounts_.set_password(caller.name, given.new_password.value);
  activity_.audit(caller, "change_password", json::object());
  return with_cookie({{"message", "the password is changed; sign in again"}}, "", {});
}

Response Routes::with_cookie(const json& answer, const std::string& session, Duration lifetime) const {
  return {.body = config::json_text(answer),
          .headers = {{"Set-Cookie",
                       fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name_,
                                   session, lifetime / std::chrono::seconds(1), secure_ ? "; Secure" : "")}}};
}

}  // namespace redomirror::console
