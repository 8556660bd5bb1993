// The baseline of the apply benchmarks: prepared statements fed from memory, with every row count checked.
//
// The script has one step a line, in fields parted by tabs. "P", then SQL, prepares the next statement.
// A statement's number, then its parameters, runs it: "i12" is an integer and "tabc" is text. "C" commits.
// It prints the seconds that the steps took.
#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <sstream>

#include "base/command_line.h"
#include "base/error.h"
#include "sql/postgres.h"
#include "sql/sqlite.h"

namespace redomirror {
namespace {

struct Step {
  std::optional<std::size_t> statement;  // None for a commit.
  std::vector<std::string> texts;
  std::vector<std::optional<std::int64_t>> integers;
};

struct Script {
  std::vector<std::string> statements;
  std::vector<Step> steps;
};

Script read_script(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw IoError(path, "read", errno);
  Script script;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("P\t")) {
      script.statements.push_back(line.substr(2));
      continue;
    }
    Step& step = script.steps.emplace_back();
    std::istringstream fields(line);
    std::string field;
    if (std::getline(fields, field, '\t') && field != "C") step.statement = std::stoul(field);
    while (std::getline(fields, field, '\t')) {
      step.texts.push_back(field.substr(1));
      step.integers.push_back(field.starts_with('i') ? std::optional(std::stoll(step.texts.back()))
                                                     : std::nullopt);
    }
  }
  return script;
}

void require_one_row(std::uint64_t rows) {
  if (rows != 1)
    throw Error("", fmt::format("a statement touched {} rows", rows),
                "start from the database that the script was made for");
}

void run_on_sqlite(const Script& script, const std::string& path) {
  SqliteDatabase database(path);
  database.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -262144; PRAGMA "
      "wal_autocheckpoint = 50000; BEGIN");
  std::vector<SqliteStatement> statements;
  statements.reserve(script.statements.size());
  for (const std::string& text : script.statements) statements.push_back(database.prepare(text));
  for (const Step& step : script.steps) {
    if (!step.statement) {
      database.execute("COMMIT; BEGIN");
      continue;
    }
    SqliteStatement& statement = statements[*step.statement];
    for (std::size_t index = 0; index < step.texts.size(); ++index) {
      const int parameter = static_cast<int>(index + 1);
      const std::optional<std::int64_t>& integer = step.integers[index];
      integer ? statement.bind_integer(parameter, *integer)
              : statement.bind_text(parameter, step.texts[index]);
    }
    std::uint64_t selected = 0;
    while (statement.step()) ++selected;
    require_one_row(statement.column_count() > 0 ? selected : database.changed_rows());
  }
}

void run_on_postgres(const Script& script, const std::string& url) {
  PostgresConnection connection(url);
  connection.execute("BEGIN");
  for (const Step& step : script.steps) {
    if (step.statement) {
      require_one_row(connection.query_often(script.statements[*step.statement], step.texts).affected_rows());
    } else {
      connection.execute("COMMIT; BEGIN");
    }
  }
}

}  // namespace
}  // namespace redomirror

int main(int argc, char** argv) {
  using namespace redomirror;
  std::string script_path;
  std::string target;
  const auto run = [&] {
    constexpr std::string_view sqlite_scheme = "sqlite:";
    const Script script = read_script(script_path);
    const auto began = std::chrono::steady_clock::now();
    target.starts_with(sqlite_scheme) ? run_on_sqlite(script, target.substr(sqlite_scheme.size()))
                                      : run_on_postgres(script, target);
    fmt::print("{}\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    return 0;
  };
  const auto add_commands = [&](Command& program) {
    Command command = program.subcommand("run", "Run a script");
    command.option("SCRIPT", script_path, "The steps").required();
    command.option("TARGET", target, "sqlite:PATH or postgresql://...").required();
    command.on_run(run);
  };
  return run_program({"statement-loop", "1", "Runs prepared statements from memory"}, add_commands, argc,
                     argv);
}
