// init on one side, join on the other, and nothing edited in between.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <regex>

#include "agent/config.h"
#include "config/json_files.h"
#include "link/join.h"
#include "server/config.h"
#include "tests/snapshots/baseline_test.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

using Words = std::vector<std::string>;

// The program on a terminal of its own.
class Terminal {
 public:
  explicit Terminal(const Words& arguments) {
    std::array<char, 64> name{};
    if (::unlockpt(master_) != 0 || ::ptsname_r(master_, name.data(), name.size()) != 0)
      throw IoError("a terminal", "open", errno);
    slave_ = ::open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC);
    Words command{
        "setsid", "sh", "-c", R"(exec "$@" <>"$0" >&0 2>&0)", name.data(), program_path("redomirror")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    process_.emplace(command);
  }
  Terminal(Terminal&&) = delete;
  ~Terminal() {
    ::close(slave_);
    ::close(master_);
  }

  void answer(const std::string& question, const std::string& typed) {
    const auto is_asked = [&] { return screen().find(question, seen_) != std::string::npos; };
    ASSERT_TRUE(eventually([&] { return is_asked() || !process_->running(); }) && is_asked()) << screen_;
    seen_ = screen_.size();
    ASSERT_GT(::write(master_, (typed + '\n').data(), typed.size() + 1), 0);
  }
  int status() {
    return eventually([&] { return !screen().empty() && !process_->running(); }) ? process_->wait().status
                                                                                 : -1;
  }
  const std::string& screen() {
    std::array<char, 4096> piece{};
    for (pollfd ready{master_, POLLIN, 0}; ::poll(&ready, 1, 0) > 0;) {
      const ssize_t size = ::read(master_, piece.data(), piece.size());
      if (size <= 0) break;
      screen_.append(piece.data(), static_cast<std::size_t>(size));
    }
    return screen_;
  }

 private:
  int master_ = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  int slave_ = -1;
  std::optional<Process> process_;
  std::string screen_;
  std::size_t seen_ = 0;
};

class JoinTest : public BaselineTest {
 protected:
  JoinTest() {
    fill_tables(10);
    for (const char* part : {"lib", "rdbms"}) std::filesystem::create_directories(home / part);
    std::filesystem::copy(driver_folder() / sim::Flashback::driver_file, home / "lib/libsqora.so.19.1");
    flashback.emplace(source, home / "source.db");
    for (const Path& file : {agent.config(), server.config(), folder / "secret"})
      std::filesystem::remove(file);
    write_text(folder / "password", "s3cret of Oracle\r\n");
  }

  static std::string token_in(const std::string& text) {
    std::smatch found;
    return std::regex_search(text, found, std::regex("rm1-[0-9a-f]+")) ? found.str() : "none in: " + text;
  }

  // Gives the token. The console gets a port of its own, and the schedules do the same on any day and hour.
  std::string init_and_start() {
    const ProcessResult result = run_redomirror(
        {"init", folder.path(), "--source", "jdbc:oracle:thin:@//localhost:1521/orclpdb1.example", "--schema",
         "shop", "--server", address, "--target", target->url()});
    std::string text = read_text(server.config());
    for (const auto& [from, to] :
         {std::pair<std::string, std::string>(":7421", fmt::format(":{}", free_port())),
          {R"(weekdays = ["sun"])", R"(every = "24h")"},
          {"[[plan]]", "[[plan]]\nstart_date = 2100-01-01"}})
      text.replace(text.find(from), from.size(), to);
    write_text(server.config(), text);
    server.start();
    return token_in(result.out + result.err);
  }

  ProcessResult join(const std::string& token, const std::string& host = "db1",
                     const Words& more = {}) const {
    Words command{"env", "ORACLE_HOME=" + home.string(), program_path("redomirror"), "join", token};
    command.insert(command.end(), {"--folder", folder / host, "--source-password-file", folder / "password"});
    command.insert(command.end(), more.begin(), more.end());
    return run_process(command);
  }

  // The agent is not told of the Oracle home.
  ProcessResult mirror_and_verify(const std::string& name) {
    ServiceProcess joined("agent", folder / "db1/agent.toml");
    source.heartbeat();
    const ProcessResult check = joined.run({"check"});
    EXPECT_EQ(check.status, 0) << check.out;
    Process verify({program_path("redomirror"), "verify", "--wait", "--mirror", name, "-c", server.config()});
    joined.start();
    churn(3);
    EXPECT_TRUE(await([&] {
      source.heartbeat();
      return !verify.running();
    }));
    return verify.wait();
  }

  const Path home = folder / "oracle home";
  const std::string address = fmt::format("127.0.0.1:{}", port);
};

TEST_F(JoinTest, ATokenLeadsToAVerifiedMirrorOfWhatTheDatabaseHostAllows) {
  const std::string token = init_and_start();
  flashback->fail("CONNECT%", "ORA-01017: invalid username/password; logon denied");
  const ProcessResult joined = join(token, "db1", {"--exclude", "SHOP.TMP_*，SHOP.NOTES"});
  ASSERT_EQ(joined.status, 0) << joined.err;
  EXPECT_THAT(joined.out, HasSubstr("libsqora.so.19.1"));
  const std::string script = read_text(folder / "db1/prepare-source.sql");
  for (const char* statement :
       {"\nALTER DATABASE ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS;", "\n-- SHUTDOWN IMMEDIATE",
        "\nALTER SESSION SET CONTAINER = \"ORCLPDB1\";", "\nCREATE USER \"MIRROR\"",
        "\nGRANT SELECT ON SYS.GV_$TRANSACTION TO \"MIRROR\";", "\nGRANT SELECT, FLASHBACK ON SYS.TAB$ TO"})
    EXPECT_THAT(script, HasSubstr(statement));
  EXPECT_EQ(read_text(folder / "db1/source-password"), "s3cret of Oracle\n");
  EXPECT_THAT(read_text(folder / "db1/environment"), HasSubstr("ORACLE_HOME=" + home.string()));

  flashback->mend();
  const ProcessResult verified = mirror_and_verify("orders");
  EXPECT_EQ(verified.status, 0) << verified.out << verified.err;
  EXPECT_THAT(verified.out, AllOf(HasSubstr("SHOP.STOCK: equal, 10 rows"), Not(HasSubstr("NOTES"))));
  for (const std::string& secret :
       {std::string("s3cret"), link::parse_join_token(token).key, read_text(folder / "secret").substr(0, 32)})
    EXPECT_THAT(script + joined.out + joined.err + server.log(), Not(HasSubstr(secret)));

  const std::string name = store().list().back().name;
  for (const std::string& typed :
       {std::string("latest"), name + '/', (store().folder() / name).string() + '/'})
    EXPECT_EQ(server.run({"snapshot", "verify", typed, "--agent", "orders/"}).out, name + ": whole\n");
  EXPECT_EQ(server.run({"snapshot", "verify", folder / name}).status, 2);
  EXPECT_THAT(
      server.run({"snapshot", "load", "latest", "--target", "jdbc:sqlite:" + (folder / "copy.db").string()})
          .out,
      HasSubstr("loaded 10 rows"));
}

TEST_F(JoinTest, AFailedJoinCanBeRepeatedButNoOtherHostCanUseItsToken) {
  const std::string token = init_and_start();
  server.stop();
  EXPECT_THAT(join(token).err, HasSubstr("start the server"));
  server.start();
  EXPECT_THAT(join(token, "db1", {"--driver", folder.path()}).err, HasSubstr("run this command again"));
  EXPECT_FALSE(std::filesystem::exists(folder / "db1/agent.toml"));
  server.kill();
  server.start();
  EXPECT_THAT(join(token, "db2").err, AllOf(HasSubstr("used already"), HasSubstr("redomirror invite")));
  EXPECT_FALSE(std::filesystem::exists(folder / "db2/secret"));

  const ProcessResult again = join(" '" + token.substr(0, 30) + "\r\n" + token.substr(30) + "' ");
  EXPECT_THAT(again.out, HasSubstr("archives are read as files")) << again.err;
  EXPECT_THAT(read_text(folder / "db1/prepare-source.sql"), Not(HasSubstr("CREATE USER")));
  EXPECT_THAT(join(token).err, HasSubstr("exists already"));
  std::filesystem::remove(folder / "db1/agent.toml");
  EXPECT_THAT(join(token).err, HasSubstr("used already"));
}

TEST_F(JoinTest, ATokenThatIsMistypedReplacedOrExpiredIsRefused) {
  const std::string first = init_and_start();
  EXPECT_THAT(join(first.substr(0, first.size() - 2)).err, HasSubstr("incomplete or mistyped"));
  const std::string second = token_in(server.run({"invite"}).out);
  EXPECT_THAT(join(first).err, HasSubstr("does not know this token"));
  config::JsonFile(folder / "server-state/console/invitations.json").change([](config::Json& tokens) {
    config::Json& expiry = tokens["orders"]["expires_ms"];
    expiry = expiry.get<std::int64_t>() - std::int64_t{24} * 3600 * 1000;
  });
  EXPECT_THAT(join(second).err, HasSubstr("the token expired"));
  EXPECT_FALSE(std::filesystem::exists(folder / "db1/secret"));
  EXPECT_THAT(join(token_in(server.run({"invite"}).out)).out,
              HasSubstr("It will read shop in oracle://mirror@"));
}

TEST_F(JoinTest, ATokenThatWasStoredInVersion1StillWorksOnce) {
  init_and_start();
  server.stop();
  write_text(folder / "server-state/console/invitations.json",
             read_text(source_directory() / "tests/fixtures/invitations-1.json"));
  server.start();
  const std::string token =
      to_string(link::JoinToken{{"127.0.0.1", port}, "7c0989d46798b9d114af45bc8c9dcf7d"});
  EXPECT_THAT(join(token).out,
              HasSubstr("It will read SHOP in oracle://kept@localhost:1521/orclpdb1.example"));
  EXPECT_THAT(join(token, "db2").err, HasSubstr("used already"));
  EXPECT_THAT(server.run({"invite"}).out, HasSubstr("dr.example:7420"));
}

TEST_F(JoinTest, AMirrorThatTheConsoleAddsHasATokenUntilItIsRemoved) {
  init_and_start();
  const auto add = [&](const std::string& url) {
    return server.run({"api", "add_mirror", "name=second", "target=sqlite:second.db", "source=" + url,
                       R"(schemas:=["SHOP"])"});
  };
  EXPECT_THAT(add("mirror/tiger@localhost/orcl").err, HasSubstr("belongs only on the database host"));
  const std::string removed = token_in(add("ORCL").out);
  ASSERT_EQ(server.run({"api", "remove_mirror", "mirror=second"}).status, 0);
  EXPECT_THAT(join(removed).err, HasSubstr("does not know this token"));
  const std::string token = token_in(add("ORCL").out);
  ASSERT_EQ(join(token).status, 0);
  EXPECT_THAT(mirror_and_verify("second").out, HasSubstr("equal; 2 of 2 tables"));
  EXPECT_THAT(mirror("second").alarms, IsEmpty());
  EXPECT_THAT(server.run({"api", "plan_settings"}).out,
              AllOf(HasSubstr(R"("agent": "orders")"), HasSubstr("second-nightly")));
  EXPECT_THAT(server.run({"api", "audit_trail"}).out + server.run({"api", "jobs"}).out,
              AllOf(HasSubstr("add_mirror"), Not(HasSubstr("tiger")), Not(HasSubstr("rm1-"))));
}

TEST_F(JoinTest, OnATerminalInitAsksForWhatItWasNotToldAndShowsNoPassword) {
  Terminal init({"init", folder.path(), "--name", "sales"});
  init.answer("This host, as the database host reaches it [127.0.0.1:7420]: ", "local host");
  init.answer("[127.0.0.1:7420]: ", " localhost ");
  init.answer("ORCLPDB1: ", "ORCL");
  init.answer("user in Oracle [mirror]: ", "");
  init.answer("Schemas to mirror: ", "app, sales");
  for (const char* second : {"hidden slip", "hidden one"}) {
    init.answer("Password of the agent's user in Oracle: ", "hidden one");
    init.answer("again: ", second);
  }
  init.answer("[sqlite:mirror.db]: ", "jdbc:postgresql://localhost:5432/orders");
  init.answer("on the target [mirror]: ", "copier");
  init.answer("Password on the target: ", "hidden two");
  init.answer("again: ", "hidden two");
  init.answer("no user): ", "hidden three, and long");
  init.answer("again: ", "hidden three, and long");
  ASSERT_EQ(init.status(), 0) << init.screen();
  EXPECT_THAT(init.screen(), AllOf(HasSubstr("redomirror join rm1-"), HasSubstr("is not an address"),
                                   Not(HasSubstr("hidden")), Not(HasSubstr("Name of the mirror"))));
  const agent::Config ours = agent::read_config(config::Section::load(agent.config()));
  EXPECT_EQ(ours.source.url, "oracle://mirror@localhost:1521:ORCL");
  EXPECT_THAT(ours.source.schemas, ElementsAre("app", "sales"));
  EXPECT_EQ(read_text(ours.source.password_file), "hidden one\n");
  const server::Config theirs = server::read_config(config::Section::load(server.config()));
  EXPECT_EQ(to_string(theirs.listen), "localhost:7420");
  EXPECT_EQ(theirs.mirrors.at(0).target, "postgresql://copier@localhost:5432/orders");
  EXPECT_EQ(target_password(theirs.mirrors.at(0)), "hidden two");
  EXPECT_THAT(server.run({"user", "list"}).out, HasSubstr("admin   admin"));
  EXPECT_EQ(Terminal({"init", folder / "unasked", "--no-questions"}).status(), 0);
}

}  // namespace
}  // namespace redomirror::test
