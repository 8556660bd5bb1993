#include "base/typed_text.h"

#include <algorithm>
#include <array>
#include <utility>

namespace redomirror {

std::string_view without_blanks(std::string_view text) {
  constexpr const char* blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string with_ascii_punctuation(std::string_view text) {
  constexpr auto wide_marks = std::to_array<std::pair<std::string_view, char>>({{"，", ','},
                                                                                {"、", ','},
                                                                                {"；", ';'},
                                                                                {"：", ':'},
                                                                                {"。", '.'},
                                                                                {"．", '.'},
                                                                                {"／", '/'},
                                                                                {"＊", '*'},
                                                                                {"\u3000", ' '}});
  std::string plain;
  for (bool is_quoted = false; !text.empty();) {
    const auto* const wide =
        std::ranges::find_if(wide_marks, [&](const auto& mark) { return text.starts_with(mark.first); });
    const bool is_wide = !is_quoted && wide != wide_marks.end();
    plain += is_wide ? wide->second : text.front();
    is_quoted = is_quoted != (text.front() == '"');
    text.remove_prefix(is_wide ? wide->first.size() : 1);
  }
  return plain;
}

}  // namespace redomirror
