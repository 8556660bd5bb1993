// A text may be read in several ways, since its values are texts too. Each stretch of it is read once, and
// the reading whose patterns account for the most letters wins.
#include "wording/wording.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "base/confidential.h"
#include "wording/catalog.h"

namespace redomirror::wording {
namespace {

// Beyond these, what has not been recognised yet stays in English.
constexpr int most_steps = 10'000;
constexpr int deepest = 200;

constexpr int most_line_breaks = 4;
constexpr int most_parts_in_item = 6;  // Of a list. This keeps the time for a long one linear.

bool is_plain_word(std::string_view text) {
  return text.size() > 1 && is_letter(text[0]) &&
         std::ranges::all_of(text.substr(1), [](char c) { return c >= 'a' && c <= 'z'; });
}

// It has a word with a neighbour, outside quotes. A list of names, with its commas, has none.
bool is_prose(std::string_view text) {
  char quote = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    const char last = text[i - 1];
    if (last == quote) {
      quote = 0;
    } else if (quote == 0 && (last == '"' || last == '\'') && (i == 1 || !is_letter(text[i - 2]))) {
      quote = last;
    }
    if (text[i] != ' ' || quote != 0 || last == ',') continue;
    const std::size_t start = text.rfind(' ', i - 1) + 1;
    const std::size_t end = text.find_first_of(" ,:;", i + 1);
    if (is_plain_word(text.substr(start, i - start)) || is_plain_word(text.substr(i + 1, end - i - 1)))
      return true;
  }
  return false;
}

bool has_clauses(std::string_view text) {
  return text.find(": ") != std::string_view::npos || text.find("; ") != std::string_view::npos;
}

// No pattern can see into a confidential value, or cut one in two.
std::string with_confidential_blanked(std::string_view text) {
  const std::string marks = confidential("");
  std::string blanked(text);
  for (std::size_t start = 0; (start = blanked.find(marks.front(), start)) != std::string::npos;) {
    const std::size_t end = std::min(blanked.find(marks.back(), start), blanked.size());
    blanked.replace(start, end - start, end - start, '#');
  }
  return blanked;
}

class Recogniser {
 public:
  explicit Recogniser(std::string_view text)
      : text_(text), blanked_(with_confidential_blanked(text)), patterns_(catalog_.candidates(blanked_)) {}

  Wording wording() { return wording_of(read(blanked_)); }

 private:
  struct Reading {
    std::string_view stretch;  // Of `blanked_`.
    const Pattern* pattern = nullptr;
    std::vector<const Reading*> values{};
    int score = 0;
    bool is_foreign = false;   // It is someone else's words.
    bool has_foreign = false;  // So is one of its values, at any depth.
  };
  using Stretch = std::pair<const char*, std::size_t>;

  const Reading& read(std::string_view stretch) {
    const auto [entry, is_new] = readings_.try_emplace({stretch.data(), stretch.size()}, Reading{stretch});
    Reading& best = entry->second;
    if (!is_new) return best;
    const bool has_words = is_prose(stretch);
    best.is_foreign = best.has_foreign = has_words;
    if (++depth_ <= deepest) {
      for (const Pattern* pattern : patterns_) {
        if ((pattern->words == 0 && !has_words) || !stretch.starts_with(pattern->literals.front()) ||
            !stretch.ends_with(pattern->literals.back()))
          continue;
        Reading trial{stretch, pattern};
        fill(trial, stretch.substr(pattern->literals.front().size()), best);
      }
    }
    --depth_;
    return best;
  }

  // Tries each way to share out `rest` among the slots that are still empty.
  void fill(Reading& trial, std::string_view rest, Reading& best) {
    const Pattern& pattern = *trial.pattern;
    const std::size_t slot = trial.values.size();
    if (slot == pattern.slots.size()) {
      if (rest.empty()) judge(trial, best);
      return;
    }
    const std::string& next = pattern.literals[slot + 1];
    const bool is_last = slot + 1 == pattern.slots.size();
    if (rest.size() < next.size()) return;
    int parts = 0;
    for (std::size_t end = is_last ? rest.size() - next.size() : rest.find(next);
         end != std::string_view::npos && ++steps_ < most_steps; end = rest.find(next, end + 1)) {
      if (pattern.kind == "{} {}" && slot == 0 && !divides_subject(rest, end)) continue;
      if (const Reading* value = read_value(pattern, slot, rest.substr(0, end))) {
        trial.values.push_back(value);
        fill(trial, rest.substr(end + next.size()), best);
        trial.values.pop_back();
      }
      if (is_last || (pattern.words == 0 && ++parts == most_parts_in_item)) break;
    }
  }

  // Whether the blank stands between a name and what is said of it.
  bool divides_subject(std::string_view text, std::size_t blank) const {
    if (blank == 0 || std::string_view(",:;").find(text[blank - 1]) != std::string_view::npos) return false;
    const std::string_view stretch = text.substr(blank + 1);
    return std::ranges::any_of(patterns_, [&](const Pattern* pattern) {
      return pattern->words > 1 && !pattern->literals.front().empty() &&
             stretch.starts_with(pattern->literals.front());
    });
  }

  // Null if the slot cannot hold it.
  const Reading* read_value(const Pattern& pattern, std::size_t slot, std::string_view stretch) {
    const Slot kind = pattern.slots[slot];
    if (kind == Slot::raw)
      return &raw_.try_emplace({stretch.data(), stretch.size()}, Reading{stretch}).first->second;
    if (const Pattern* word = kind == Slot::word ? catalog_.find(stretch) : nullptr;
        word != nullptr && word->slots.empty())
      return &words_
                  .try_emplace({stretch.data(), stretch.size()},
                               Reading{stretch, word, {}, 4 * word->letters})
                  .first->second;
    // "out of memory" is not "{} of {}".
    const bool is_loose = pattern.words == 1 || pattern.kind == "{} {}";
    const bool is_first = slot == 0 && pattern.literals[0].empty() && pattern.literals[1].starts_with(' ');
    if (is_loose && (is_first || kind == Slot::word) && (is_plain_word(stretch) || has_clauses(stretch)))
      return nullptr;
    // Nor is "mirror m: out of memory" "mirror {} of {}".
    const bool is_amid_words = pattern.literals[slot + 1].starts_with(' ') && !pattern.literals[slot].empty();
    if (kind == Slot::ours && is_amid_words && has_clauses(stretch)) return nullptr;
    // Nor does a hint on the next line make the end of someone else's sentence ours.
    if (is_loose && kind != Slot::anything && stretch.find('\n') != std::string_view::npos) return nullptr;
    const Reading& value = read(stretch);
    if (kind == Slot::anything) return &value;
    // Someone else's words run to the end of their clause, and a name has no clause in it.
    const bool is_at_end = slot + 1 == pattern.slots.size() && pattern.literals.back().empty();
    if (value.is_foreign || (value.has_foreign && !is_at_end)) return nullptr;
    return value.pattern == nullptr && (has_clauses(stretch) || stretch.ends_with(':')) ? nullptr : &value;
  }

  static void judge(const Reading& trial, Reading& best) {
    const Pattern& pattern = *trial.pattern;
    int score = 4 * pattern.letters - 1;
    bool has_foreign = false;
    bool is_foreign = false;
    for (std::size_t i = 0; i < trial.values.size(); ++i) {
      const Reading& value = *trial.values[i];
      const bool follows_colon = pattern.literals[i].ends_with(": ");
      score += value.score;
      has_foreign = has_foreign || value.has_foreign;
      is_foreign = is_foreign || (value.is_foreign && pattern.words == 0 && !follows_colon);
      // Clauses belong side by side, not one inside another.
      if (pattern.words > 0 && !follows_colon && has_clauses(value.stretch)) score -= 2;
    }
    if (score > best.score) best = {trial.stretch, &pattern, trial.values, score, is_foreign, has_foreign};
  }

  Wording wording_of(const Reading& reading) const {
    if (reading.pattern == nullptr)
      return {.text = std::string(
                  text_.substr(reading.stretch.data() - blanked_.data(), reading.stretch.size()))};
    Wording wording{.kind = reading.pattern->kind};
    for (const Reading* value : reading.values) wording.values.push_back(wording_of(*value));
    return wording;
  }

  const Catalog& catalog_ = Catalog::instance();
  const std::string_view text_;
  const std::string blanked_;
  const std::vector<const Pattern*> patterns_;
  std::map<Stretch, Reading> readings_;
  std::map<Stretch, Reading> raw_;
  std::map<Stretch, Reading> words_;
  int steps_ = 0;
  int depth_ = 0;
};

// A blank belongs between Chinese and Latin, and not between two Chinese characters.
void append_spaced(std::string& text, std::string_view more) {
  constexpr std::size_t han_bytes = 3;
  const auto is_han = [](std::string_view rest) { return rest >= "\u4E00" && rest < "\uA000"; };
  const auto ends_in_han = [&](std::size_t end) {
    return end >= han_bytes && is_han(std::string_view(text).substr(end - han_bytes));
  };
  const auto is_latin = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (text.empty() || more.empty()) {
    text += more;
    return;
  }
  if (text.back() == ' ' && ends_in_han(text.size() - 1) && is_han(more)) text.pop_back();
  if (more.front() == ' ' && ends_in_han(text.size()) && is_han(more.substr(1))) more.remove_prefix(1);
  if ((ends_in_han(text.size()) && is_latin(more.front())) || (is_latin(text.back()) && is_han(more)))
    text += ' ';
  text += more;
}

}  // namespace

Wording recognise(std::string_view english) {
  const std::string blanked = with_confidential_blanked(english);
  if (std::ranges::count(blanked, '\n') <= most_line_breaks) return Recogniser(english).wording();
  // A list is halved, so that the time and the depth stay small.
  const std::size_t middle = std::min(blanked.find('\n', blanked.size() / 2), blanked.rfind('\n'));
  return {"{}\n{}", {recognise(english.substr(0, middle)), recognise(english.substr(middle + 1))}};
}

std::string in_chinese(const Wording& wording) {
  const Pattern* pattern = Catalog::instance().find(wording.kind);
  if (pattern == nullptr) return wording.text;
  const std::string& chinese = pattern->chinese;
  std::string text;
  for (std::size_t i = 0; i < chinese.size(); ++i) {
    if (chinese[i] == '{' && chinese[i + 1] >= '0' && chinese[i + 1] <= '9') {
      append_spaced(text, in_chinese(wording.values.at(chinese[i + 1] - '0')));
      i = chinese.find('}', i);
      const std::size_t next = std::min(chinese.find('{', i), chinese.size());
      append_spaced(text, std::string_view(chinese).substr(i + 1, next - i - 1));
      i = next - 1;
    } else {
      text += chinese[i];
    }
  }
  return text;
}

}  // namespace redomirror::wording
