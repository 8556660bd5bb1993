// Help, the man page, completion, and the documents that must keep up with the commands.
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <iterator>
#include <sstream>

#include "agent/config.h"
#include "server/config.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace redomirror::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

// What bash offers for the last of these words, in a folder that holds the file `completion` and a folder
// `logs`.
std::vector<std::string> completions_of(std::vector<std::string> words) {
  const ScratchDirectory folder;
  write_text(folder / "completion", run_redomirror({"--bash-completion"}).out);
  std::filesystem::create_directory(folder / "logs");
  words.insert(words.begin(), {"bash", "-c", R"(. ./completion
      COMP_WORDS=("$0" "$@") COMP_CWORD=$#
      _redomirror "$0" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
      echo "${COMPREPLY[@]}")",
                               "redomirror"});
  const ProcessResult result = run_process(words, folder.path());
  EXPECT_EQ(result.err, "");
  std::istringstream offered(result.out);
  return {std::istream_iterator<std::string>(offered), {}};
}

TEST(ReferenceTest, BashCompletesCommandsFlagsChoicesAndPaths) {
  EXPECT_THAT(completions_of({"sna"}), ElementsAre("snapshot"));
  EXPECT_THAT(completions_of({"snapshot", "l"}), ElementsAre("list", "load"));
  EXPECT_THAT(completions_of({"snapshot", "take", "--eng"}), ElementsAre("--engine"));
  EXPECT_THAT(completions_of({"snapshot", "take", "--engine", "ex"}), ElementsAre("exp", "expdp"));
  EXPECT_THAT(completions_of({"mine", "--format", "=", "j"}), ElementsAre("json"));
  EXPECT_THAT(completions_of({"status", "-c", "co"}), ElementsAre("completion"));
  EXPECT_THAT(completions_of({"init", "--archive-dir", ""}), ElementsAre("logs"));
  EXPECT_THAT(completions_of({"mine", "lo"}), ElementsAre("logs"));
  EXPECT_THAT(completions_of({"pause", "--mirror", ""}), IsEmpty());
  EXPECT_THAT(completions_of({"status", ""}), IsSupersetOf({"--config", "--json", "--help"}));
}

TEST(ReferenceTest, ManPageAndManualHaveEveryCommand) {
  const std::string page = run_redomirror({"--man-page"}).out;
  EXPECT_THAT(page, AllOf(HasSubstr("\\fBredomirror snapshot load\\fR \\fB\\-\\-config\\fR \\fIFILE\\fR"),
                          HasSubstr("One of: native, exp, expdp."), HasSubstr("Default: viewer")));
  const std::string manual = read_text(source_directory() / "docs/commands.md");
  const std::vector<std::string> commands = completions_of({""});
  ASSERT_THAT(commands, Contains("agent"));
  for (const std::string& command : commands) {
    EXPECT_THAT(page, HasSubstr(".SS " + command + '\n'));
    EXPECT_TRUE(manual.find('`' + command + '`') != std::string::npos)
        << "docs/commands.md lacks " << command;
  }
}

TEST(ReferenceTest, WrongUsageNamesTheSlipAndTheHelpThatFits) {
  const auto refusal = [](const std::vector<std::string>& arguments) {
    const ProcessResult result = run_redomirror(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_EQ(result.out, "");
    return result.err;
  };
  EXPECT_THAT(refusal({}), HasSubstr("doctor"));
  EXPECT_THAT(refusal({"snapshot"}), HasSubstr("prune"));
  EXPECT_EQ(refusal({"stauts"}), "error: unknown command 'stauts'\nhint: run 'redomirror --help'\n");
  EXPECT_EQ(refusal({"snapshot", "lsit"}),
            "error: unknown command 'lsit'\nhint: run 'redomirror snapshot --help'\n");
  EXPECT_EQ(refusal({"snapshot", "list", "--confg", "a"}),
            "error: unknown option '--confg'\nhint: run 'redomirror snapshot list --help'\n");
  EXPECT_THAT(refusal({"status", "server.toml"}), HasSubstr("unexpected argument 'server.toml'"));
  EXPECT_THAT(refusal({"status"}), HasSubstr("--config is required"));
}

TEST(InstallationTest, ExampleConfigurationsAreValid) {
  const Path examples = source_directory() / "packaging/examples";
  const agent::Config agent = agent::read_config(config::Section::load(examples / "agent.toml"));
  const server::Config server = server::read_config(config::Section::load(examples / "server.toml"));
  EXPECT_EQ(server.feeds.at(0).name, agent.name);
}

TEST(InstallationTest, InitKeepsAllThatIsWrittenInTheStateFolder) {
  const ScratchDirectory folder;
  ASSERT_EQ(run_redomirror({"init", "etc", "--state-dir", "var"}, folder.path()).status, 0);
  const server::Config server = server::read_config(config::Section::load(folder / "etc/server.toml"));
  EXPECT_EQ(server.state_dir, folder / "var/server-state");
  EXPECT_EQ(server.mirrors.at(0).target, "sqlite:" + (folder / "var/mirror.db").string());
  EXPECT_EQ(agent::read_config(config::Section::load(folder / "etc/agent.toml")).state_dir,
            folder / "var/agent-state");
}

TEST(InstallationTest, InitBlamesTheFlagAndWritesNothing) {
  const ScratchDirectory folder;
  for (const auto& [flag, value] : std::vector<std::pair<std::string, std::string>>{
           {"--server", "dr:port"}, {"--target", "mysql://dr"}, {"--name", "a b"}, {"--schema", "APP"}}) {
    const ProcessResult result = run_redomirror({"init", flag, value}, folder.path());
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::StartsWith("error: " + flag + ": "));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(InstallationTest, CheckSaysWhyADriverDoesNotLoadAndBlamesNothingThatFollowsFromIt) {
  const ScratchDirectory folder;
  write_text(folder / "libsqora.so", std::string(1000, 'x'));
  const std::string url = "odbc:DRIVER=" + (folder / "libsqora.so").string();
  ASSERT_EQ(run_redomirror({"init", folder.path(), "--source", url, "--schema", "APP", "--server",
                            "127.0.0.1:" + std::to_string(free_port())})
                .status,
            0);
  EXPECT_THAT(run_redomirror({"check", "--config", folder / "agent.toml"}).out,
              AllOf(HasSubstr("libsqora.so: invalid ELF header"),
                    HasSubstr("hint: install Oracle Instant Client"), testing::Not(HasSubstr("dictionary"))));
}

TEST(InstallationTest, RootIsKeptOutOfAServiceAccountsStateFolder) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
  const ScratchDirectory folder;
  const auto run = [&](std::vector<std::string> command) {
    command.insert(command.end(), {"--config", "server.toml"});
    return run_redomirror(command, folder.path());
  };
  ASSERT_EQ(run_redomirror({"init"}, folder.path()).status, 0);
  ASSERT_EQ(run({"user", "token", "first"}).status, 0);
  ASSERT_EQ(::chown((folder / "server-state/label").c_str(), 64123, 64123), 0);
  for (const auto& command : std::vector<std::vector<std::string>>{
           {"server"}, {"check"}, {"user", "token", "second"}, {"snapshot", "verify"}}) {
    const ProcessResult result = run(command);
    EXPECT_EQ(result.status, 2) << command[0];
    EXPECT_THAT(result.err, HasSubstr("sudo -u '#64123' redomirror"));
  }
  EXPECT_EQ(run({"status"}).status, 0);
}

}  // namespace
}  // namespace redomirror::test
