#include "wording/catalog.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace redomirror::wording {
namespace {

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (auto start = text.begin(); (start = std::find_if(start, text.end(), is_letter)) != text.end();) {
    const auto end = std::find_if_not(start, text.end(), is_letter);
    words.emplace_back(start, end);
    start = end;
  }
  return words;
}

// A pattern of few words could fit a database's error by chance, so it takes only values that are ours.
Slot slot_of(const Pattern& pattern, std::size_t index) {
  const std::string& before = pattern.literals[index];
  const std::string& after = pattern.literals[index + 1];
  const auto is_marked = [&](const char* mark) {
    return pattern.chinese.find('{' + std::to_string(index) + mark) != std::string::npos;
  };
  const bool is_quoted = (before.ends_with('\'') && after.starts_with('\'')) ||
                         (before.ends_with('"') && after.starts_with('"'));
  if (is_quoted || is_marked(":raw}")) return Slot::raw;
  if (is_marked(":word}")) return Slot::word;
  const bool ends_clause = after.starts_with("; ") || after.starts_with('\n');
  if (before.ends_with(": ") || before.ends_with('\n') || before == "; ")
    return after.starts_with(' ') ? Slot::ours : Slot::anything;
  if (before.empty())
    return ends_clause || (after.starts_with(", ") && pattern.words > 2) ? Slot::anything : Slot::ours;
  return pattern.words > 3 ? Slot::anything : Slot::ours;
}

Pattern pattern_of(const std::string& kind, const nlohmann::json& entry) {
  Pattern pattern{kind, (entry.is_string() ? entry : entry.at("zh")).get<std::string>()};
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 2) {
    end = kind.find("{}", start);
    pattern.literals.push_back(kind.substr(start, end - start));
  }
  pattern.words = static_cast<int>(words_in(kind).size());
  pattern.letters = static_cast<int>(std::ranges::count_if(kind, is_letter));
  for (std::size_t i = 0; i + 1 < pattern.literals.size(); ++i) pattern.slots.push_back(slot_of(pattern, i));
  return pattern;
}

// A word that touches a value, as in "table{}", is not a whole word of the text.
std::string_view longest_whole_word(std::string_view kind) {
  std::string_view longest;
  for (const std::string_view word : words_in(kind)) {
    const std::size_t start = word.data() - kind.data();
    if (word.size() > longest.size() && !kind.substr(0, start).ends_with("{}") &&
        !kind.substr(start + word.size()).starts_with("{}"))
      longest = word;
  }
  return longest;
}

}  // namespace

Catalog::Catalog() {
  for (const std::string_view file : text_files()) {
    const auto entries = nlohmann::json::parse(file);
    for (const auto& entry : entries.items()) patterns_.push_back(pattern_of(entry.key(), entry.value()));
  }
  for (const Pattern& pattern : patterns_) {
    by_kind_[pattern.kind] = &pattern;
    // A single word may be a name, so it counts only where a pattern expects one.
    if (pattern.kind.find_first_of(" \n") != std::string::npos)
      by_longest_word_[longest_whole_word(pattern.kind)].push_back(&pattern);
  }
}

const Catalog& Catalog::instance() {
  // Never destroyed, since a thread that was abandoned at the exit may still use it.
  static const Catalog* const catalog = new Catalog();
  return *catalog;
}

const Pattern* Catalog::find(std::string_view kind) const {
  const auto found = by_kind_.find(kind);
  return found == by_kind_.end() ? nullptr : found->second;
}

std::vector<const Pattern*> Catalog::candidates(std::string_view text) const {
  std::vector<std::string_view> words = words_in(text);
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  words.emplace_back();
  const auto occurs = [&](const std::string& literal) {
    return text.find(literal) != std::string_view::npos;
  };
  std::vector<const Pattern*> found;
  for (const std::string_view word : words) {
    const auto patterns = by_longest_word_.find(word);
    if (patterns == by_longest_word_.end()) continue;
    for (const Pattern* pattern : patterns->second) {
      if (std::ranges::all_of(pattern->literals, occurs)) found.push_back(pattern);
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Pattern::letters);
  return found;
}

}  // namespace redomirror::wording
