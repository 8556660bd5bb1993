// Our English texts as a kind with its values, so that pages and mail can say them in another language.
//
// Errors, findings and reasons are plain strings everywhere: in ledgers, on the link, and in what an agent or
// another server of an earlier release sends. So a text is taken apart only where it leaves for a reader, by
// the patterns in texts/. `scripts/check-texts` keeps those equal to the sentences in the sources.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redomirror::wording {

struct Wording {
  std::string kind;  // The English pattern, with {} for each value. Empty for a text that stays as it is.
  std::vector<Wording> values;
  std::string text;  // Only without a kind.
};

// Names, what stands in quotes, a confidential value and a database's own error stay as they are.
Wording recognise(std::string_view english);

std::string in_chinese(const Wording& wording);
inline std::string in_chinese(std::string_view english) { return in_chinese(recognise(english)); }

}  // namespace redomirror::wording
