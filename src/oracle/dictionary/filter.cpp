#include "oracle/dictionary/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "base/error.h"
#include "base/typed_text.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/dictionary/sql_tokens.h"

namespace redomirror::dictionary {
namespace {

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view problem) {
  throw UsageError(fmt::format("pattern '{}'", pattern), std::string(problem),
                   "write OWNER.TABLE, OWNER.TABLE.COLUMN or KIND:OWNER.NAME; * and ? are wildcards, and a "
                   "name in double quotes is exact");
}

// Takes one part from the front of `rest`, leaving the dot after it, if any.
NamePattern take_name_pattern(std::string_view& rest, std::string_view pattern) {
  rest = without_blanks(rest);
  NamePattern part;
  if (rest.starts_with('"')) {
    const std::size_t closing = rest.find('"', 1);
    if (closing == std::string_view::npos) refuse_pattern(pattern, "a double quote is not closed");
    part = {std::string(rest.substr(1, closing - 1)), true};
    rest = without_blanks(rest.substr(closing + 1));
    if (!rest.empty() && rest.front() != '.') refuse_pattern(pattern, "a dot must follow a quoted name");
  } else {
    const std::string_view word = rest.substr(0, rest.find('.'));
    part.text = ascii_upper(without_blanks(word));
    if (part.text.find_first_of(" \t,;:\"'\\[]()|^+") != std::string::npos) {
      refuse_pattern(pattern,
                     "it is not a list or a regular expression, and an unusual name needs double quotes");
    }
    std::ranges::replace(part.text, '%', '*');
    rest.remove_prefix(word.size());
  }
  if (part.text.empty()) refuse_pattern(pattern, "a name is empty");
  return part;
}

ObjectKind take_kind(std::string_view& rest, std::string_view pattern) {
  const std::size_t colon = rest.find(':');
  if (colon == std::string_view::npos || colon > rest.find('"')) return ObjectKind::table;
  const std::string word = ascii_upper(without_blanks(rest.substr(0, colon)));
  rest.remove_prefix(colon + 1);
  for (std::size_t kind = 0; kind < object_kind_names.size(); ++kind) {
    if (ascii_upper(object_kind_names.at(kind)) == word) return static_cast<ObjectKind>(kind);
  }
  refuse_pattern(pattern, fmt::format("the kind must be one of {}", fmt::join(object_kind_names, ", ")));
}

std::size_t after_character(std::string_view text, std::size_t at) {
  constexpr unsigned continuation_mask = 0xC0;
  constexpr unsigned continuation = 0x80;
  ++at;
  while (at < text.size() && (static_cast<unsigned char>(text[at]) & continuation_mask) == continuation) ++at;
  return at;
}

std::vector<Pattern> parse_patterns(const std::vector<std::string>& texts) {
  std::vector<Pattern> patterns;
  patterns.reserve(texts.size());
  for (const std::string& text : texts) patterns.push_back(Pattern::parse(text));
  return patterns;
}

bool covers_schema(const Pattern& pattern, std::string_view owner) {
  return pattern.kind == ObjectKind::table && !pattern.names_column && pattern.name.matches_all() &&
         pattern.owner.matches(owner);
}

}  // namespace

// On a mismatch only the latest star takes one more character, which keeps this quadratic at worst.
bool NamePattern::matches(std::string_view name) const {
  if (exact) return name == text;
  std::size_t in_text = 0;
  std::size_t in_name = 0;
  std::size_t after_star = std::string::npos;
  std::size_t star_took_until = 0;
  while (in_name < name.size()) {
    const bool more = in_text < text.size();
    if (more && text[in_text] == '*') {
      after_star = ++in_text;
      star_took_until = in_name;
    } else if (more && (text[in_text] == '?' || text[in_text] == name[in_name])) {
      in_name = text[in_text++] == '?' ? after_character(name, in_name) : in_name + 1;
    } else if (after_star != std::string::npos) {
      in_text = after_star;
      in_name = star_took_until = after_character(name, star_took_until);
    } else {
      return false;
    }
  }
  return text.find_first_not_of('*', in_text) == std::string::npos;
}

Pattern Pattern::parse(std::string_view text) {
  Pattern pattern;
  pattern.text = text;
  const std::string plain = with_ascii_punctuation(text);
  std::string_view rest = plain;
  pattern.kind = take_kind(rest, text);
  std::vector<NamePattern> parts{take_name_pattern(rest, text)};
  while (!rest.empty()) {
    rest.remove_prefix(1);
    parts.push_back(take_name_pattern(rest, text));
  }
  if (parts.size() > (pattern.kind == ObjectKind::table ? 3U : 2U))
    refuse_pattern(text, "it has too many dots");
  if (parts.size() == 1) parts.insert(parts.begin(), NamePattern{});
  pattern.owner = parts[0];
  pattern.name = parts[1];
  pattern.names_column = parts.size() == 3;
  if (pattern.names_column) pattern.column = parts[2];
  return pattern;
}

Filter::Filter(const std::vector<std::string>& include, const std::vector<std::string>& exclude)
    : include_(parse_patterns(include)), exclude_(parse_patterns(exclude)) {}

Filter::Filter(const FilterRules& rules) : Filter(rules.include, rules.exclude) {
  for (const auto& [pattern, mask] : rules.masks) {
    exclude_.push_back(Pattern::parse(pattern));
    masks_.push_back(mask);
  }
}

// A pattern that spells out its table outranks one with wildcards.
std::string Filter::mask_of(std::string_view owner, std::string_view table, std::string_view column) const {
  const std::size_t first = exclude_.size() - masks_.size();
  std::string mask;
  for (std::size_t at = first; at < exclude_.size(); ++at) {
    const Pattern& pattern = exclude_[at];
    if (pattern.matches(owner, table) && pattern.column.matches(column) &&
        (mask.empty() || pattern.name.is_literal()))
      mask = masks_[at - first];
  }
  return !mask.empty() && passes(std::span(exclude_).first(first), owner, table, column) ? mask : "";
}

bool Filter::takes_table(std::string_view owner, std::string_view table) const {
  return takes_object(ObjectKind::table, owner, table, true);
}

bool Filter::takes_column(std::string_view owner, std::string_view table, std::string_view column) const {
  return passes(exclude_, owner, table, column);
}

bool Filter::passes(std::span<const Pattern> exclusions, std::string_view owner, std::string_view table,
                    std::string_view column) const {
  const auto of_table = [&](const Pattern& pattern) {
    return pattern.kind == ObjectKind::table && pattern.names_column && pattern.matches(owner, table);
  };
  const auto of_column = [&](const Pattern& pattern) {
    return of_table(pattern) && pattern.column.matches(column);
  };
  if (std::ranges::any_of(exclusions, of_column)) return false;
  return std::ranges::none_of(include_, of_table) || std::ranges::any_of(include_, of_column);
}

bool Filter::excludes_table(std::string_view owner, std::string_view table) const {
  return std::ranges::any_of(exclude_, [&](const Pattern& pattern) {
    return pattern.kind == ObjectKind::table && !pattern.names_column && !pattern.name.matches_all() &&
           pattern.matches(owner, table);
  });
}

bool Filter::withholds_data() const {
  return std::ranges::count(exclude_, ObjectKind::table, &Pattern::kind) > 0 ||
         std::ranges::any_of(include_, &Pattern::names_column);
}

bool Filter::chooses_columns_of(std::string_view owner, std::string_view table) const {
  const auto chooses = [&](const Pattern& pattern) {
    return pattern.names_column && pattern.matches(owner, table);
  };
  return std::ranges::any_of(include_, chooses) || std::ranges::any_of(exclude_, chooses);
}

bool Filter::takes_object(ObjectKind kind, std::string_view owner, std::string_view name,
                          bool by_default) const {
  const auto matches = [&](const Pattern& pattern) {
    return pattern.kind == kind && pattern.matches(owner, name);
  };
  const auto excludes = [&](const Pattern& pattern) { return !pattern.names_column && matches(pattern); };
  if (excludes_schema(owner) || std::ranges::any_of(exclude_, excludes)) return false;
  return includes_kind(kind) ? std::ranges::any_of(include_, matches) : by_default;
}

bool Filter::reaches_owner(std::string_view owner) const {
  const auto reaches = [&](const Pattern& pattern) {
    return pattern.kind == ObjectKind::table && pattern.owner.matches(owner);
  };
  return !excludes_schema(owner) && (!includes_tables_by_pattern() || std::ranges::any_of(include_, reaches));
}

bool Filter::takes_schema(std::string_view owner) const {
  const auto covers = [&](const Pattern& pattern) { return covers_schema(pattern, owner); };
  return !excludes_schema(owner) && (!includes_tables_by_pattern() || std::ranges::any_of(include_, covers));
}

bool Filter::includes_kind(ObjectKind kind) const {
  return std::ranges::find(include_, kind, &Pattern::kind) != include_.end();
}

bool Filter::excludes_schema(std::string_view owner) const {
  return std::ranges::any_of(exclude_, [&](const Pattern& pattern) { return covers_schema(pattern, owner); });
}

}  // namespace redomirror::dictionary
