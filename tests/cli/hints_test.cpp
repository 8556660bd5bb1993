// Messages and guides send the reader only to commands, flags and pages that exist.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "tests/support/paths.h"
#include "tests/support/process.h"

namespace redomirror::test {
namespace {

// The string literals of C++ source. Those that stand side by side are one.
std::vector<std::string> literals_in(const std::string& code) {
  std::vector<std::string> literals;
  bool continues = false;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '/' && code[at + 1] == '/') {
      at = std::min(code.find('\n', at), code.size());
    } else if (code[at] == '\'' && (code[at + 1] == '\\' || code[at + 2] == '\'')) {
      at = code.find('\'', at + (code[at + 1] == '\\' ? 3 : 2));
    } else if (code[at] == '"') {
      if (!std::exchange(continues, true)) literals.emplace_back();
      if (at > 0 && code[at - 1] == 'R') {
        const std::size_t start = code.find('(', at) + 1;
        const std::string closer = ')' + code.substr(at + 1, start - at - 2) + '"';
        const std::size_t end = code.find(closer, start);
        literals.back() += code.substr(start, end - start);
        at = end + closer.size() - 1;
        continue;
      }
      for (++at; code.at(at) != '"'; ++at) {
        const bool is_escape = code[at] == '\\';
        if (is_escape) ++at;
        literals.back() += is_escape && code[at] == 'n' ? '\n' : code[at];
      }
    } else if (code[at] != ' ' && code[at] != '\n' && code[at] != 'R') {
      continues = false;
    }
  }
  return literals;
}

class HintChecker {
 public:
  // What is wrong in a text.
  std::vector<std::string> faults_in(const std::string& text) {
    static const std::regex command(R"((?:`|[a-z] '|  |&& |-u redomirror )redomirror ([a-z][^`'&\n]*))");
    static const std::regex flag(R"((?:^|[ `'(])(--[a-z][-a-z]*)(?![-=a-z]))");
    static const std::regex page(R"(docs/[-a-z]+\.md)");
    std::vector<std::string> faults;
    const auto each = [&](const char* mark, const std::regex& form, const auto& exists) {
      if (text.find(mark) == std::string::npos) return;
      for (std::sregex_iterator found(text.begin(), text.end(), form), end; found != end; ++found) {
        if (!exists(*found)) faults.push_back(found->str());
      }
    };
    each("redomirror ", command, [&](const std::smatch& found) { return can_run(found.str(1)); });
    each("--", flag, [&](const std::smatch& found) { return has_word(all_flags_, found.str(1)); });
    each("docs/", page,
         [](const std::smatch& found) { return std::filesystem::exists(source_directory() / found.str()); });
    return faults;
  }

 private:
  static bool has_word(const std::string& text, const std::string& word) {
    for (std::size_t at = 0; (at = text.find(word, at)) != std::string::npos;) {
      at += word.size();
      if (std::isalnum(static_cast<unsigned char>(text[at])) == 0 && text[at] != '-') return true;
    }
    return false;
  }

  // Without the prose, which may name the flags of other commands.
  const std::string& help_of(std::vector<std::string> words) {
    const auto [entry, is_new] = helps_.try_emplace(words);
    words.emplace_back("--help");
    std::istringstream help(is_new ? run_redomirror(words).out : "");
    for (std::string line; std::getline(help, line);) {
      if (line == "Subcommands:") entry->second += line;
      if (line.starts_with("  ") && line.size() > 2)
        entry->second += '\n' + line.substr(0, line.find(' ', 2));
    }
    return entry->second;
  }

  bool can_run(const std::string& line) {
    std::vector<std::string> path;
    bool has_operation = false;
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      const std::string& help = help_of(path);
      if (word.starts_with("--")) {
        if (!has_word(help, word)) return false;
      } else if (help.find("Subcommands:") != std::string::npos) {
        if (!has_word(help, "\n  " + word)) return false;
        path.push_back(word);
      } else if (path.back() == "api" && !std::exchange(has_operation, true) &&
                 !has_word(help, "\n  " + word)) {
        return false;
      }
    }
    return true;
  }

  std::map<std::vector<std::string>, std::string> helps_;
  // The last is systemctl's.
  const std::string all_flags_ =
      std::regex_replace(run_redomirror({"--man-page"}).out, std::regex(R"(\\-)"), "-") + " --help --now";
};

TEST(HintsTest, TheCheckFindsEachKindOfSlip) {
  HintChecker checker;
  for (const char* slip :
       {"run `redomirror stauts`", "see 'redomirror snapshot lsit'", "give --tabel",
        "run `redomirror status --repair`", "`redomirror api nothing`", "see docs/none.md"})
    EXPECT_FALSE(checker.faults_in(slip).empty()) << slip;
  EXPECT_THAT(literals_in("f('\"', \"a \\\"\"  // \"c\"\n R\"x(b)x\", \"d\")"),
              testing::ElementsAre("a \"b", "d"));
}

TEST(HintsTest, EveryMessageNamesCommandsFlagsAndPagesThatExist) {
  HintChecker checker;
  int hints = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_directory() / "src")) {
    const Path& path = file.path();
    if (path.extension() != ".cpp" && path.extension() != ".h") continue;
    for (const std::string& text : literals_in(read_text(path))) {
      if (text.find("`redomirror ") != std::string::npos) ++hints;
      EXPECT_THAT(checker.faults_in(text), testing::IsEmpty()) << path << ": " << text;
    }
  }
  EXPECT_GT(hints, 50);
}

// packaging/checks/two-hosts runs those of the English guide.
TEST(HintsTest, BothGuidesShowTheSameTenCommandsAndAnswers) {
  const auto sessions_in = [](const char* page) {
    std::vector<std::string> lines;
    std::istringstream text(read_text(source_directory() / page));
    bool is_inside = false;
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with("```")) {
        is_inside = line == "```console";
      } else if (is_inside) {
        lines.push_back(line);
      }
    }
    return lines;
  };
  const std::vector<std::string> guide = sessions_in("docs/getting-started.md");
  EXPECT_EQ(sessions_in("docs/getting-started.zh-CN.md"), guide);
  HintChecker checker;
  int commands = 0;
  for (const std::string& line : guide) {
    if (line.starts_with("dr$ ") || line.starts_with("db1$ ")) ++commands;
    EXPECT_THAT(checker.faults_in(line), testing::IsEmpty());
  }
  EXPECT_THAT(commands, testing::AllOf(testing::Gt(0), testing::Le(10)));
  for (const char* readme : {"README.md", "README.zh-CN.md"})
    EXPECT_THAT(sessions_in(readme),
                testing::AllOf(testing::Not(testing::IsEmpty()), testing::IsSubsetOf(guide)));
}

}  // namespace
}  // namespace redomirror::test
