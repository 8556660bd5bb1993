#include "server/given_names.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/suggestion.h"
#include "base/typed_text.h"
#include "oracle/dictionary/sql_tokens.h"
#include "oracle/values/text_rule.h"

namespace redomirror::server {
namespace {

using dictionary::ascii_upper;

struct GivenName {
  std::string text;
  bool quoted = false;

  std::string in_sql() const { return quoted ? text : ascii_upper(text); }
};

// Splits at each `separator` that is not within double quotes.
std::vector<GivenName> names_in(std::string_view text, char separator) {
  std::vector<GivenName> names(1);
  bool in_quotes = false;
  for (const char letter : with_ascii_punctuation(text)) {
    in_quotes = in_quotes != (letter == '"');
    if (letter == separator && !in_quotes) {
      names.emplace_back();
    } else {
      names.back().text += letter;
    }
  }
  for (auto& [name, quoted] : names) {
    name = std::string(without_blanks(name));
    quoted = name.size() > 1 && name.front() == '"' && name.back() == '"';
    if (quoted) name = name.substr(1, name.size() - 2);
    if (name.empty() || name.find_first_of(quoted ? "\"" : "\",;=") != std::string::npos) {
      throw UsageError("", fmt::format("a name in '{}' is empty, or is not one name", text),
                       "give each on its own, and put an unusual name in double quotes");
    }
  }
  return names;
}

void refuse_wildcards(const GivenName& name) {
  if (!name.quoted && name.text.find_first_of("*?%") != std::string::npos)
    throw UsageError("", fmt::format("'{}' has a wildcard", name.text), "write the name out in full");
}

GivenName single_name(std::string_view text) {
  const std::vector<GivenName> names = names_in(text, '.');
  if (names.size() > 1)
    throw UsageError("", fmt::format("'{}' is not one name", text),
                     "a table is renamed by a rule of its own");
  refuse_wildcards(names.front());
  return names.front();
}

}  // namespace

void add_mapping(std::map<std::string, std::string>& mapping, std::string_view from, std::string_view to,
                 bool for_oracle) {
  const GivenName source = single_name(from);
  const GivenName target = single_name(to);
  const std::string wanted = for_oracle ? target.in_sql() : target.text;
  // An unquoted name also stands for itself as it is written, as in source.schemas.
  for (const std::string& name : {source.in_sql(), source.text}) {
    if (mapping.emplace(name, wanted).first->second != wanted)
      throw UsageError("", fmt::format("{} is mapped twice", name), "keep one of the two");
  }
}

std::string read_target_table(std::string_view text, bool for_oracle) {
  std::vector<std::string> parts;
  for (const GivenName& name : names_in(text, '.')) {
    refuse_wildcards(name);
    parts.push_back(for_oracle ? name.in_sql() : name.text);
  }
  if (parts.size() > 2)
    throw UsageError("", fmt::format("'{}' has too many dots", text), "write OWNER.TABLE or TABLE");
  return fmt::format("{}", fmt::join(parts, "."));
}

std::string read_table_pattern(std::string_view text) {
  std::vector<GivenName> names = names_in(text, '.');
  if (names.size() != 2) {
    throw UsageError("",
                     fmt::format("'{}' {}", text, names.size() == 1 ? "names no owner" : "has too many dots"),
                     "write OWNER.TABLE; either part may hold * and ?");
  }
  for (GivenName& name : names) {
    if (!name.quoted) std::ranges::replace(name.text, '%', '*');
  }
  return names[0].text + '.' + names[1].text;
}

std::vector<std::string> split_names(const std::vector<std::string>& lists) {
  std::vector<std::string> all;
  for (const std::string& list : lists) {
    for (const GivenName& name : names_in(list, ',')) all.push_back(name.text);
  }
  return all;
}

std::string read_column_name(std::string_view text) {
  const std::vector<GivenName> names = names_in(text, '.');
  if (names.size() > 1)
    throw UsageError("", fmt::format("'{}' is not one name", text), "name the column without its table");
  refuse_wildcards(names.front());
  return names.front().in_sql();
}

std::vector<std::string> read_column_names(const std::vector<std::string>& lists) {
  std::vector<std::string> all;
  for (const std::string& list : lists) {
    for (const GivenName& name : names_in(list, ','))
      all.push_back(read_column_name(name.quoted ? '"' + name.text + '"' : name.text));
  }
  return all;
}

std::optional<Error> unused_settings(const ApplyOptions& options, const std::vector<TargetName>& tables,
                                     bool for_oracle) {
  if (tables.empty()) return std::nullopt;
  std::set<std::string> owners;
  for (const TargetName& table : tables) owners.insert(table.owner);
  std::set<std::string> mapped;
  std::vector<std::string_view> unmapped;
  for (const std::string& owner : owners) {
    if (options.owners.contains(owner)) {
      mapped.insert(ascii_upper(owner));
    } else {
      unmapped.emplace_back(owner);
    }
  }
  std::set<std::string> unused;
  for (const auto& [owner, to] : options.owners) {
    // On Oracle, a user without tables is mapped in DDL too, so only a near miss is a mistake there.
    if (!mapped.contains(ascii_upper(owner)) && (!for_oracle || nearest_word(owner, unmapped)))
      unused.insert("the owner " + ascii_upper(owner));
  }
  const auto fits_a_table = [&](const std::string& pattern) {
    return std::ranges::any_of(tables, [&](const TargetName& table) {
      return fnmatch(pattern.c_str(), (table.owner + '.' + table.name).c_str(),
                     FNM_NOESCAPE | FNM_CASEFOLD) == 0;
    });
  };
  for (const TableRule& rule : options.tables) {
    if (!fits_a_table(rule.pattern)) unused.insert("the rule for " + rule.pattern);
  }
  for (const std::string& text : options.text_rules) {
    const std::string pattern = parse_text_rule(text).pattern;
    if (!fits_a_table(pattern.substr(0, pattern.rfind('.')))) unused.insert("the text rule for " + pattern);
  }
  if (unused.empty()) return std::nullopt;
  return Error("", fmt::format("no mirrored table matches {}", fmt::join(unused, ", or ")),
               "spell the name as the source does, or remove the setting");
}

}  // namespace redomirror::server
