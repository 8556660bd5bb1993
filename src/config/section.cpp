#include "config/section.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <span>
#include <sstream>
#include <utility>

#include "base/suggestion.h"
#include "config/text_file.h"
#include "config/units.h"

namespace redomirror::config {
namespace {

constexpr const char* name_remedy =
    "use up to 64 bytes of letters, digits, '-', '_' and '.', beginning with a letter or digit";

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
Node to_node(const toml::node& parsed, std::string_view key) {
  Node node;
  node.key = key;
  node.line = parsed.source().begin.line;
  if (const auto* table = parsed.as_table()) {
    for (const auto& [name, value] : *table) node.children.push_back(to_node(value, name.str()));
    std::ranges::stable_sort(node.children, {}, &Node::line);
  } else if (const auto* list = parsed.as_array()) {
    node.kind = Node::Kind::list;
    for (const toml::node& member : *list) node.children.push_back(to_node(member, ""));
  } else if (const auto* text = parsed.as_string()) {
    node.kind = Node::Kind::text;
    node.text = text->get();
  } else if (const auto* integer = parsed.as_integer()) {
    node.kind = Node::Kind::integer;
    node.integer = integer->get();
  } else if (const auto* flag = parsed.as_boolean()) {
    node.kind = Node::Kind::flag;
    node.integer = flag->get() ? 1 : 0;
  } else if (const auto* date = parsed.as_date()) {
    node.kind = Node::Kind::text;
    node.text = fmt::format("{:04}-{:02}-{:02}", date->get().year, date->get().month, date->get().day);
  } else {
    node.kind = Node::Kind::other;
  }
  return node;
}

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number)
    text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

std::string_view syntax_remedy(std::string_view description, std::string_view line) {
  const auto says = [&](std::string_view part) { return description.find(part) != std::string_view::npos; };
  const auto holds = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (says("utf-8")) return "save the file as UTF-8";
  if (says("redefine"))
    return "give each key and [section] once; for several mirrors, write [[mirror]] before each";
  if (holds("\u201C") || holds("\u201D") || holds("\u2018") || holds("\u2019"))
    return "use straight quotes, not curly ones";
  if (holds("\u00A0") || holds("\u3000") || holds("\u200B"))
    return "the line holds an unusual kind of space: type it again";
  if (says("escape") || holds("\\")) return "put text that holds backslashes in 'single quotes'";
  return R"(write key = value, with text, sizes and durations in quotes, as in keep_journal = "24h"; comments begin with #)";
}

// Where the string or comment that begins at `at` has its last character.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
  const char mark = text[at];
  if (mark == '#') return std::min(text.find('\n', at), text.size()) - 1;
  const std::string closer(text.substr(at).starts_with(std::string(3, mark)) ? 3 : 1, mark);
  for (at += closer.size(); at < text.size() && !text.substr(at).starts_with(closer); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  return closer.size() == 1 ? at : std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

// The parser bounds the depth of brackets, but recurses once for each part of a dotted key.
void refuse_deep_keys(std::string_view text, const std::filesystem::path& file) {
  constexpr int most_dots = 8;
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'' || letter == '#') at = end_of_quoted(text, at);
    if (letter == '\n' || letter == '=' || letter == ',') dots = 0;
    if (letter != '.' || ++dots <= most_dots) continue;
    throw UsageError(
        fmt::format("{}, line {}", file.string(), std::ranges::count(text.substr(0, at), '\n') + 1),
        "a key has too many dots", "check the key; text belongs in quotes");
  }
}

// The line itself is never quoted, since it may hold a password.
Node parse_document(std::string_view text, const std::filesystem::path& file) {
  refuse_deep_keys(text, file);
  try {
    return to_node(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw UsageError(fmt::format("{}, line {}, column {}", file.string(), at.line, at.column),
                     std::string(error.description()),
                     std::string(syntax_remedy(error.description(), line_of(text, at.line))));
  }
}

}  // namespace

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(std::string(text)),
                              toml::format_flags::allow_unicode_strings);
  return out.str();
}

Section::Section(std::shared_ptr<const Document> document, const Node* node, std::string title)
    : document_(std::move(document)), node_(node), title_(std::move(title)) {}

Section Section::load(const std::filesystem::path& file) {
  return parse(read_text_file(file, "configuration file"), file);
}

Section Section::parse(std::string_view text, const std::filesystem::path& file) {
  const auto document = std::make_shared<const Document>(Document{file, parse_document(text, file)});
  return {document, &document->root, ""};
}

void Section::allow_only(std::initializer_list<std::string_view> known) const {
  const std::span words(known.begin(), known.end());
  for (const std::string& key : keys()) {
    if (std::ranges::find(words, key) != words.end()) continue;
    std::string remedy = suggestion(key, words);
    if (!nearest_word(key, words)) remedy += "; a key belongs to the last [section] above it";
    fail(key, "unknown key", remedy);
  }
}

void Section::require(std::string_view key, std::string_view example) const {
  const Node* node = find(key);
  if (node != nullptr && (node->kind != Node::Kind::text || !node->text.empty())) return;
  fail(key, node == nullptr ? "this key is missing" : "it is empty",
       fmt::format("write a line like {} = {} {}", key, example,
                   title_.empty() ? "above the first [section]" : fmt::format("in the {} section", title_)));
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> keys;
  if (node_ == nullptr) return keys;
  for (const Node& child : node_->children) keys.push_back(child.key);
  return keys;
}

Section Section::table(std::string_view key) const {
  const Node* node = find(key);
  if (node != nullptr && node->kind != Node::Kind::table) {
    fail(key, "it must be a section",
         fmt::format("write [{}] on a line of its own, and its keys below", qualified(key)));
  }
  return {document_, node, qualified(key)};
}

std::vector<Section> Section::tables(std::string_view key) const {
  const Node* node = find(key);
  if (node == nullptr) return {};
  if (node->kind == Node::Kind::table) return {table(key)};
  const auto is_table = [](const Node& member) { return member.kind == Node::Kind::table; };
  if (node->kind != Node::Kind::list || !std::ranges::all_of(node->children, is_table)) {
    fail(key, "it must be a section",
         fmt::format("write [[{}]] on a line of its own, and its keys below", qualified(key)));
  }
  std::vector<Section> sections;
  sections.reserve(node->children.size());
  for (const Node& member : node->children) sections.push_back({document_, &member, qualified(key)});
  return sections;
}

std::string Section::text(std::string_view key, std::string_view fallback) const {
  const Node* node = find(key, Node::Kind::text, "text in quotes");
  return node == nullptr ? std::string(fallback) : node->text;
}

std::vector<std::string> Section::texts(std::string_view key) const {
  const Node* node = find(key);
  if (node == nullptr) return {};
  const auto members = node->kind == Node::Kind::list ? std::span(node->children) : std::span(node, 1);
  std::vector<std::string> texts;
  for (const Node& member : members) {
    if (member.kind != Node::Kind::text || member.text.empty()) {
      fail(key, "it must be a list of texts, none of them empty",
           fmt::format(R"(write it like {} = ["a", "b"])", key));
    }
    texts.push_back(member.text);
  }
  return texts;
}

std::vector<std::string> Section::words(std::string_view key) const {
  std::vector<std::string> words;
  for (const std::string& text : texts(key)) {
    std::istringstream list(text);
    for (std::string word; std::getline(list >> std::ws, word, ',');) {
      if (word.empty()) fail(key, "a name is empty", fmt::format(R"(write it like {} = ["a", "b"])", key));
      words.push_back(word.erase(word.find_last_not_of(" \t") + 1));
    }
  }
  return words;
}

std::string Section::name(std::string_view key, std::string_view fallback) const {
  std::string name = text(key, fallback);
  if (!is_valid_name(name)) {
    fail(key, fmt::format("'{}' cannot be a name", name), name_remedy);
  }
  return name;
}

std::string Section::choice(std::string_view key, std::initializer_list<std::string_view> choices) const {
  std::string chosen = text(key, *choices.begin());
  if (std::ranges::find(choices, chosen) == choices.end()) {
    fail(key, fmt::format("'{}' is not a choice here", chosen),
         suggestion(chosen, {choices.begin(), choices.end()}));
  }
  return chosen;
}

bool Section::flag(std::string_view key, bool fallback) const {
  const Node* node = find(key, Node::Kind::flag, "true or false, without quotes");
  return node == nullptr ? fallback : node->integer != 0;
}

std::optional<std::int64_t> Section::integer(std::string_view key, std::int64_t least,
                                             std::int64_t most) const {
  const Node* node = find(key, Node::Kind::integer, "a whole number, without quotes");
  if (node == nullptr) return std::nullopt;
  if (node->integer < least || node->integer > most) {
    fail(key, fmt::format("{} is out of range", node->integer),
         fmt::format("use a number from {} to {}", least, most));
  }
  return node->integer;
}

std::vector<std::uint16_t> Section::small_numbers(std::string_view key) const {
  const Node* node = find(key, Node::Kind::list, "a list of numbers, such as [1, 2]");
  if (node == nullptr) return {};
  std::vector<std::uint16_t> numbers;
  for (const Node& member : node->children) {
    if (member.kind != Node::Kind::integer || member.integer < 1 || member.integer > UINT16_MAX) {
      fail(key, "it must be a list of numbers from 1 to 65535",
           fmt::format("write it like {} = [1, 2]", key));
    }
    numbers.push_back(static_cast<std::uint16_t>(member.integer));
  }
  return numbers;
}

std::optional<std::uint64_t> Section::size(std::string_view key, std::uint64_t least) const {
  const auto written = quantity(key);
  if (!written) return std::nullopt;
  const auto bytes = parse_size(*written);
  if (!bytes) {
    fail(key, fmt::format("'{}' is not a size", *written),
         R"(write a number and a unit in quotes, like "512MB" or "1.5GB")");
  }
  if (*bytes < least)
    fail(key, fmt::format("'{}' is too small", *written), fmt::format("use at least {}", size_text(least)));
  return bytes;
}

std::optional<std::uint64_t> Section::rate(std::string_view key, std::uint64_t least) const {
  const auto written = quantity(key);
  if (!written) return std::nullopt;
  const auto bytes = parse_rate(*written);
  if (!bytes) {
    fail(key, fmt::format("'{}' is not a size in bytes", *written),
         R"(write bytes a second in quotes, like "10MB", which is about 80 Mbit/s)");
  }
  if (*bytes != 0 && *bytes < least)
    fail(key, fmt::format("'{}' is too small", *written), fmt::format("use at least {}", size_text(least)));
  return bytes;
}

std::optional<std::chrono::milliseconds> Section::duration(std::string_view key) const {
  const auto written = quantity(key);
  if (!written) return std::nullopt;
  const auto duration = parse_duration(*written);
  if (!duration) {
    fail(key, fmt::format("'{}' is not a duration", *written),
         R"(write a number and a unit in quotes, like "90s", "1h30m", "7 days" or "3 months")");
  }
  return duration;
}

std::filesystem::path Section::path(std::string_view key, std::string_view fallback) const {
  const std::string written = text(key, fallback);
  if (written.empty() && !fallback.empty()) fail(key, "it is empty", "name a path, or remove the line");
  return written.empty() ? std::filesystem::path() : at(key, [&] { return resolve(written); });
}

std::vector<std::filesystem::path> Section::paths(std::string_view key) const {
  std::vector<std::filesystem::path> paths;
  for (const std::string& written : texts(key)) paths.push_back(at(key, [&] { return resolve(written); }));
  return paths;
}

std::filesystem::path Section::resolve(std::string_view written) const {
  if (written.starts_with("~/") || written.starts_with('$')) {
    throw UsageError("", fmt::format("'{}' needs a shell to expand it", written),
                     "write the path out in full");
  }
  if (std::ranges::any_of(written, [](unsigned char letter) { return std::iscntrl(letter) != 0; })) {
    throw UsageError("", "the path holds a control character",
                     "separate folders with '/', not with a backslash");
  }
  return std::filesystem::absolute(file()).parent_path() / written;
}

void Section::fail(std::string_view key, std::string_view problem, std::string_view remedy) const {
  if (file().empty()) throw UsageError(std::string(key), std::string(problem), std::string(remedy));
  const Node* node = find(key);
  if (node == nullptr && !title_.empty()) node = node_;
  const std::string line = node == nullptr ? "" : fmt::format(", line {}", node->line);
  throw UsageError(fmt::format("{}{}: {}", file().string(), line, qualified(key)), std::string(problem),
                   std::string(remedy));
}

const Node* Section::find(std::string_view key) const {
  if (node_ == nullptr) return nullptr;
  const auto found = std::ranges::find(node_->children, key, &Node::key);
  return found == node_->children.end() ? nullptr : &*found;
}

const Node* Section::find(std::string_view key, Node::Kind kind, std::string_view example) const {
  const Node* node = find(key);
  if (node != nullptr && node->kind != kind)
    fail(key, "its value is of the wrong kind", fmt::format("write {}", example));
  return node;
}

std::string Section::qualified(std::string_view key) const {
  return title_.empty() ? std::string(key) : fmt::format("{}.{}", title_, key);
}

// A bare number is passed on as text, so that the error asks for its unit.
std::optional<std::string> Section::quantity(std::string_view key) const {
  const Node* node = find(key);
  if (node == nullptr) return std::nullopt;
  return node->kind == Node::Kind::integer ? std::to_string(node->integer) : text(key);
}

void require_valid_name(const std::string& name) {
  if (!is_valid_name(name)) throw UsageError("", fmt::format("'{}' is not a usable name", name), name_remedy);
}

bool is_valid_name(std::string_view name) {
  constexpr std::size_t max_name_length = 64;
  constexpr unsigned char last_ascii = 0x7F;
  const auto alphanumeric = [](unsigned char letter) {
    return letter > last_ascii || std::isalnum(letter) != 0;
  };
  const auto allowed = [&](char letter) {
    return alphanumeric(static_cast<unsigned char>(letter)) || letter == '-' || letter == '_' ||
           letter == '.';
  };
  return !name.empty() && name.size() <= max_name_length &&
         alphanumeric(static_cast<unsigned char>(name.front())) && std::ranges::all_of(name, allowed);
}

}  // namespace redomirror::config
