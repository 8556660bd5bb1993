// Who gets in, and what they may do.
#include <boost/asio/ip/tcp.hpp>
#include <list>
#include <set>

#include "server/config.h"
#include "tests/console/console_test.h"
#include "tests/support/fake_clock.h"

namespace redomirror::test {
namespace {

using console::Role;

constexpr const char* good_password = "correct horse battery";

class AccessTest : public ConsoleTest {};

TEST_F(AccessTest, EveryRouteButSignInRefusesAStranger) {
  server.start();
  const json paths = fetch("GET", api + "openapi.json", viewer).answer().at("paths");
  ASSERT_GT(paths.size(), call("operations").at("operations").size());
  for (const auto& path : paths.items()) {
    std::string route = path.key().substr(1);
    if (route.starts_with("servers/")) route = "servers/other/status";
    for (const std::string method : {"GET", "POST", "DELETE"}) {
      if (route == "session" && method == "POST") continue;
      for (const Headers& stranger : {Headers(), Headers{"Authorization: Bearer rmt_unknown"}})
        EXPECT_EQ(fetch(method, api + route, stranger).status, 401) << method << ' ' << route;
    }
  }
}

TEST_F(AccessTest, EveryChangeRefusesAViewerHereAndOnOtherServers) {
  server.start();
  const json paths = fetch("GET", api + "openapi.json", viewer).answer().at("paths");
  std::vector<std::string> changes;
  for (const auto& path : paths.items()) {
    if (path.value().contains("get") || !path.value().at("post").contains("operationId")) continue;
    const std::string& name = changes.emplace_back(path.key().substr(1));
    EXPECT_EQ(post(name, json::object(), viewer).status, 403) << name;
    EXPECT_EQ(post("servers/other/" + name, json::object(), viewer).status, 403) << name;
    EXPECT_EQ(fetch("GET", api + name, admin).status, 405) << name;
  }
  EXPECT_THAT(changes, testing::IsSupersetOf({"pause",         "resume",          "skip",
                                              "rejoin",        "configure_agent", "configure_mirror",
                                              "add_mirror",    "remove_mirror",   "add_server",
                                              "remove_server", "add_user",        "set_password",
                                              "remove_user",   "add_token",       "remove_token",
                                              "save_plan",     "remove_plan",     "reload",
                                              "snapshot.load", "restore",         "restore.cancel",
                                              "promote",       "switchover",      "verify.start",
                                              "verify.repair", "verify.cancel",   "verify.differences",
                                              "invite"}));
  EXPECT_THAT(call("jobs").at("jobs"), IsEmpty());
  for (const std::string confidential : {"accounts", "audit_trail", "conflicts", "schema"}) {
    EXPECT_EQ(fetch("GET", api + confidential, viewer).status, 403) << confidential;
    EXPECT_EQ(paths.at('/' + confidential).at("get").at("x-role"), "admin");
  }
  for (const std::string open : {"promote.plan", "restore.window", "verify.status", "verify.history"})
    EXPECT_EQ(fetch("GET", api + open, viewer).status, 200) << open;
  EXPECT_EQ(fetch("GET", api + "settings?mirror=ord%65rs", viewer).answer()["mirror"]["name"], "orders");
}

TEST_F(AccessTest, AViewersRefusalsDoNotCrowdTheAuditTrail) {
  server.start();
  EXPECT_EQ(post("servers/" + std::string(100, 'x') + "/pause", json::object(), viewer).status, 404);
  for (int attempt = 0; attempt < 30; ++attempt) EXPECT_EQ(post("pause", json::object(), viewer).status, 403);
  EXPECT_EQ(call("audit_trail").at("entries").size(), 5U);
}

TEST_F(AccessTest, ASessionNeedsItsCsrfTokenOutlivesARestartAndEndsWithSignOut) {
  write_text(folder / "password", std::string(good_password) + "\n");
  ASSERT_EQ(
      server.run({"user", "add", "mei", "--role", "admin", "--password-file", folder / "password"}).status,
      0);
  server.start();
  const Headers session = sign_in("mei", good_password);
  EXPECT_EQ(post("pause", json::object(), {session.front()}).status, 403);
  server.kill();
  server.start();
  EXPECT_EQ(post("pause", json::object(), session).status, 200);
  EXPECT_EQ(fetch("DELETE", api + "session", session).status, 200);
  EXPECT_EQ(fetch("GET", api + "status", session).status, 401);
  EXPECT_THAT(server.run({"user", "list"}).out, AllOf(HasSubstr("admin   mei"), HasSubstr("viewer  wall")));
}

TEST_F(AccessTest, ANewPasswordEndsSessionsAndARevokedTokenFailsAtOnce) {
  accounts.add_user("mei", Role::viewer, good_password);
  server.start();
  const Headers session = sign_in("mei", good_password);
  EXPECT_EQ(
      post("session/password", {{"password", "wrong"}, {"new_password", "another long one"}}, session).status,
      403);
  EXPECT_EQ(
      post("session/password", {{"password", good_password}, {"new_password", "short"}}, session).status,
      400);
  EXPECT_EQ(
      post("session/password", {{"password", good_password}, {"new_password", "another long one"}}, session)
          .status,
      200);
  EXPECT_EQ(fetch("GET", api + "status", session).status, 401);
  ASSERT_EQ(server.run({"user", "revoke", "wall"}).status, 0);
  EXPECT_EQ(fetch("GET", api + "status", viewer).status, 401);
}

TEST_F(AccessTest, OnlyACommandOnTheHostRemovesTheLastAdmin) {
  for (const char* name : {"mei", "li"}) accounts.add_user(name, Role::admin, good_password);
  accounts.add_user("guest", Role::viewer, good_password);
  server.start();
  call("remove_user", {{"name", "li"}});
  EXPECT_THAT(refusal("remove_user", {{"name", "mei"}}), HasSubstr("last admin"));
  EXPECT_TRUE(accounts.has_user("mei"));
  EXPECT_EQ(server.run({"user", "remove", "mei"}).status, 0);
  call("remove_user", {{"name", "guest"}});
  EXPECT_THAT(accounts.list().users, IsEmpty());
}

TEST_F(AccessTest, AfterFiveWrongPasswordsEvenTheRightOneWaits) {
  accounts.add_user("mei", Role::admin, good_password);
  server.start();
  for (int attempt = 0; attempt < 5; ++attempt)
    EXPECT_EQ(post("session", {{"name", "mei"}, {"password", "a guess"}}, {}).status, 401);
  EXPECT_EQ(post("session", {{"name", "mei"}, {"password", good_password}}, {}).status, 429);
  EXPECT_EQ(call("audit_trail")["entries"][0]["allowed"], false);
}

TEST_F(AccessTest, NoPasswordOrTokenIsStoredOrLogged) {
  server.start();
  call("add_user", {{"name", "mei"}, {"password", good_password}});
  const std::string token = call("add_token", {{"name", "script"}}).at("token");
  server.stop();
  std::string written = server.log();
  for (const char* file : {"accounts.json", "audit.jsonl", "jobs.jsonl", "events.jsonl"})
    written += read_text(folder / "server-state/console" / file);
  EXPECT_THAT(written, AllOf(HasSubstr("add_user"), Not(HasSubstr(good_password)), Not(HasSubstr(token))));
}

TEST_F(AccessTest, BadRequestsGetAnErrorAndThePagesAPolicy) {
  server.start();
  const Headers as_json{admin.front(), "Content-Type: application/json"};
  EXPECT_EQ(fetch("POST", api + "session", {}, R"({"name": "a", "password": "b"})").status, 415);
  for (const std::string& body :
       {std::string("{"), std::string("[]"), std::string(R"({"mirror": 7})"), std::string(5000, '[')})
    EXPECT_EQ(fetch("POST", api + "pause", as_json, body).status, 400) << body.substr(0, 20);
  EXPECT_EQ(fetch("POST", api + "pause", {admin.front(), "Content-Length: 99999999"}).status, 413);
  EXPECT_THAT(fetch("POST", api + "paus", admin).body, HasSubstr("did you mean 'pause'"));
  EXPECT_EQ(fetch("GET", url + "/server.toml").status, 404);
  const Reply page = fetch("GET", url + "/");
  EXPECT_THAT(page.head, HasSubstr("Content-Security-Policy: default-src 'none'"));
  EXPECT_THAT(page.body, HasSubstr("<title>redomirror"));
  EXPECT_EQ(fetch("GET", url + "/healthz").answer().at("running"), true);
}

TEST_F(AccessTest, SilentClientsGiveWayAndHoldUpNoShutdown) {
  server.start();
  std::list<boost::asio::ip::tcp::iostream> silent;
  for (int count = 0; count < 150; ++count)
    silent.emplace_back("127.0.0.1", address.substr(address.find(':') + 1));
  EXPECT_EQ(fetch("GET", url + "/healthz").status, 200);
  EXPECT_EQ(silent.front().get(), EOF);
  EXPECT_EQ(fetch("GET", url + "/healthz", {"X-Long: " + std::string(20'000, 'x')}).status, 400);
  EXPECT_EQ(server.stop().status, 0);
}

TEST_F(AccessTest, OneConnectionCarriesSeveralRequestsAndAHeadHasNoBody) {
  server.start();
  boost::asio::ip::tcp::iostream client("127.0.0.1", address.substr(address.find(':') + 1));
  client << "HEAD / HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n" << std::flush;
  EXPECT_THAT(std::string(std::istreambuf_iterator<char>(client), {}),
              AllOf(HasSubstr("\r\n\r\nHTTP/1.1 200"), Not(HasSubstr("<title>")), HasSubstr("healthy")));
}

TEST_F(AccessTest, TheServerAnswersJustTheOperationsThatAreDescribed) {
  server.start();
  std::set<std::string> answered;
  std::set<std::string> described;
  const json operations = call("operations").at("operations");
  for (const json& operation : operations) answered.insert(operation.at("name"));
  const json paths = fetch("GET", api + "openapi.json", viewer).answer().at("paths");
  for (const json& path : paths) {
    if (path.value("post", json::object()).contains("operationId"))
      described.insert(path["post"]["operationId"]);
  }
  EXPECT_EQ(answered, described);
}

TEST_F(AccessTest, TheCommandLineCallsTheApiOverHttpsOnlyWithATrustedCertificate) {
  ASSERT_EQ(run_process({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=console",
                         "-addext", "subjectAltName=IP:127.0.0.1", "-out", folder / "console.crt", "-keyout",
                         folder / "console.key"})
                .status,
            0);
  configure({.server = listen_section() + "certificate = 'console.crt'\nprivate_key = 'console.key'"});
  write_text(folder / "token", server.run({"user", "token", "cli", "--role", "admin"}).out);
  server.start();
  std::vector<std::string> pause{
      "api", "pause", "mirror=orders", "--url", "https://" + address, "--token-file", folder / "token"};
  EXPECT_THAT(run_redomirror(pause).err, HasSubstr("certificate"));
  pause.insert(pause.end(), {"--authority", folder / "console.crt"});
  EXPECT_THAT(run_redomirror(pause).out, HasSubstr("paused"));
  pause[2] = "mirror=odrers";
  EXPECT_EQ(run_redomirror(pause).status, 2);
  EXPECT_EQ(json::parse(server.run({"api", "jobs", "limit:=1"}).out)["jobs"][0]["state"], "failed");
}

TEST_F(AccessTest, BeyondLoopbackItSpeaksHttpsWithItsOwnCertificateAndItsMetricsNeedAToken) {
  const Path certificate = folder / "server-state/console/certificate.pem";
  const auto get = [&](const std::string& path, const std::string& header = "Accept: */*") {
    const Reply reply = fetch("GET", "https://" + address + path, {header}, "", certificate);
    return reply.head + reply.body;
  };
  configure({.server = "[console]\nlisten = '0.0.0.0" + address.substr(address.find(':')) + "'"});
  server.start();
  EXPECT_THAT(get("/healthz"), HasSubstr("200 OK"));
  EXPECT_THAT(get("/metrics"), HasSubstr("401 Unauthorized"));
  EXPECT_THAT(get("/metrics", viewer.front()), HasSubstr("redomirror_healthy"));
  const Reply plain = fetch("GET", url + "/metrics", viewer);
  EXPECT_EQ(plain.status, 400);
  EXPECT_THAT(plain.body, HasSubstr("only HTTPS"));
  const std::string print =
      run_process({"openssl", "x509", "-in", certificate, "-noout", "-fingerprint", "-sha256"}).out;
  EXPECT_THAT(server.log(), HasSubstr(print.substr(print.find('=') + 1)));
  const Path key = folder / "server-state/console/private-key.pem";
  EXPECT_EQ(std::filesystem::status(key).permissions() & std::filesystem::perms::others_read,
            std::filesystem::perms::none);

  const std::string first = read_text(certificate);
  server.stop();
  server.start();
  EXPECT_EQ(read_text(certificate), first);
  server.stop();
  write_text(key, "damaged");
  server.start();
  EXPECT_THAT(get("/healthz"), HasSubstr("200 OK"));
}

TEST(ConsoleConfigTest, OnlyLoopbackAddressesAndLocalhostAreSparedHttps) {
  const auto speaks_https = [](const char* host) {
    return server::ConsoleConfig{.listen = link::Address{host, 7421}, .tls = {}}.speaks_https();
  };
  for (const char* host : {"127.0.0.1", "127.8.0.1", "::1", "0:0:0:0:0:0:0:1", "localhost", "LocalHost"})
    EXPECT_FALSE(speaks_https(host)) << host;
  for (const char* host : {"0.0.0.0", "::", "192.0.2.1", "dr", "127.example.com"})
    EXPECT_TRUE(speaks_https(host)) << host;
}

TEST(AttemptLimitTest, AnAddressIsHeldBackForAWhileAndLocksNobodyElseOut) {
  FakeClock clock;
  console::AttemptLimit limit(clock);
  for (int name = 0; name < 20; ++name) EXPECT_TRUE(limit.admit("here", std::to_string(name)));
  EXPECT_FALSE(limit.admit("here", "mei"));
  EXPECT_TRUE(limit.admit("there", "mei"));
  clock.advance(console::AttemptLimit::window);
  EXPECT_TRUE(limit.admit("here", "mei"));
}

TEST(AccountsTest, APasswordsLengthIsCountedInCharacters) {
  const ScratchDirectory folder;
  const console::Accounts accounts(folder.path(), real_clock());
  EXPECT_THROW(accounts.add_user("mei", Role::admin, "一二三四五六七八九"), UsageError);
  accounts.add_user("mei", Role::admin, "一二三四五六七八九十");
  EXPECT_TRUE(accounts.has_user("mei"));
}

TEST(AccountsTest, AnAdminsSessionExpiresAfterTwelveHours) {
  const ScratchDirectory folder;
  FakeClock clock;
  const console::Accounts accounts(folder.path(), clock);
  accounts.add_user("mei", Role::admin, good_password);
  const std::string session = accounts.sign_in("mei", good_password).value();
  clock.advance(std::chrono::hours(11));
  EXPECT_EQ(accounts.session_owner(session).value().name, "mei");
  clock.advance(std::chrono::hours(1));
  EXPECT_FALSE(accounts.session_owner(session));
}

}  // namespace
}  // namespace redomirror::test
