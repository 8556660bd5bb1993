#include "cli/questions.h"

#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "base/typed_text.h"
#include "config/text_file.h"

namespace redomirror {
namespace {

UsageError no_answer() { return {"", "the input ended before the answer", "run the command again"}; }

std::string ask_unseen(const std::string& question) {
  termios shown{};
  tcgetattr(STDIN_FILENO, &shown);
  termios hidden = shown;
  hidden.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
  std::cerr << question + ": ";
  std::string line;
  std::getline(std::cin, line);
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &shown);
  std::cerr << '\n';
  if (!std::cin) throw no_answer();
  return line;
}

std::string ask_line(const std::string& question, const std::string& fallback) {
  std::cerr << question + (fallback.empty() ? "" : " [" + fallback + "]") + ": ";
  std::string line;
  if (!std::getline(std::cin, line)) throw no_answer();
  line = std::string(without_blanks(line));
  return line.empty() ? fallback : line;
}

}  // namespace

std::string ask_password(const std::string& question) {
  for (;;) {
    std::string password = ask_unseen(question);
    if (password.empty() || password == ask_unseen("The same password again")) return password;
    std::cerr << "The two passwords differ.\n";
  }
}

void Questions::add_to(Command& command) {
  command.flag("--no-questions", are_off_, "Ask nothing, even on a terminal, and take the defaults");
}

// A script that redirects the output, or runs us in the background, expects no questions either.
bool Questions::can_ask() const {
  return !are_off_ && ::isatty(STDOUT_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0 &&
         ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

std::string Questions::settle(const char* flag, const std::string& given, const std::string& question,
                              const std::string& fallback, const Check& check) const {
  for (const bool asks = given.empty() && can_ask();;) {
    const std::string answer = asks ? ask_line(question, fallback) : given.empty() ? fallback : given;
    try {
      return check(answer);
    } catch (const UsageError& error) {
      if (!asks) throw UsageError(flag, error.problem(), error.remedy());
      std::cerr << Error("", error.problem(), error.remedy()).what() << '\n';
    }
  }
}

std::string Questions::password(const std::string& file, const std::string& question) const {
  return file.empty() && can_ask() ? ask_password(question) : config::read_password_file(file);
}

}  // namespace redomirror
