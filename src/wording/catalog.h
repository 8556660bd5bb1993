// The patterns in texts/*.json, which the build compiles in.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace redomirror::wording {

std::span<const std::string_view> text_files();

// What a value of a pattern may be.
enum class Slot : std::uint8_t {
  ours,      // A name, a number, or another text of ours.
  word,      // The same, and a single word is translated too: "{0:word}".
  anything,  // Also someone else's words, such as a database's error.
  raw,       // It is never looked into: it stands in quotes, or is marked "{0:raw}".
};

struct Pattern {
  std::string kind;
  std::string chinese;
  std::vector<std::string> literals;  // One more than there are slots.
  std::vector<Slot> slots;
  int words = 0;  // With none, it only joins two texts.
  int letters = 0;
};

class Catalog {
 public:
  static const Catalog& instance();

  const Pattern* find(std::string_view kind) const;
  // Those whose literals all occur in the text, the ones that only join last.
  std::vector<const Pattern*> candidates(std::string_view text) const;
  const std::vector<Pattern>& patterns() const { return patterns_; }

 private:
  Catalog();

  std::vector<Pattern> patterns_;
  std::unordered_map<std::string_view, const Pattern*> by_kind_;
  std::unordered_map<std::string_view, std::vector<const Pattern*>> by_longest_word_;
};

inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

}  // namespace redomirror::wording
