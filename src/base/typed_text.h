// Text as people type it.
#pragma once

#include <string>
#include <string_view>

namespace redomirror {

// At both ends. Tabs and line ends count as blanks.
std::string_view without_blanks(std::string_view text);
// A Chinese keyboard gives full-width commas, colons, dots and blanks. What stands in double quotes is kept.
std::string with_ascii_punctuation(std::string_view text);

}  // namespace redomirror
