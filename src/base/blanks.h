#pragma once

#include <algorithm>
#include <string_view>

namespace redomirror {

// At both ends. Tabs and line ends count as blanks.
inline std::string_view without_blanks(std::string_view text) {
  constexpr const char* blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace redomirror
