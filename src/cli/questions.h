// Asking the person at the terminal. Questions go to the standard error.
#pragma once

#include <functional>
#include <string>

#include "base/command_line.h"

namespace redomirror {

class Questions {
 public:
  // Gives the answer in its proper form, or throws UsageError.
  using Check = std::function<std::string(const std::string& answer)>;

  void add_to(Command& command);
  bool can_ask() const;

  // `given` is the value of `flag`. If it is empty, the person is asked until `check` takes the answer. An
  // empty answer means `fallback`, and so does having nobody to ask.
  std::string settle(const char* flag, const std::string& given, const std::string& question,
                     const std::string& fallback, const Check& check) const;
  // The first line of `file` if one is named. Else it is asked for, or is empty.
  std::string password(const std::string& file, const std::string& question) const;

 private:
  bool are_off_ = false;
};

// Twice, and without showing it. An empty answer is taken at once.
std::string ask_password(const std::string& question);

}  // namespace redomirror
