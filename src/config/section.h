// Typed access to one table of a configuration file. Every error is a UsageError with file, line and remedy.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace redomirror::config {

// A parsed TOML file is a plain tree, so that the parser's headers stay in one source file.
struct Node {
  enum class Kind : std::uint8_t { table, list, text, integer, flag, other };

  Kind kind = Kind::table;
  std::string key;  // Empty for a member of a list.
  std::uint32_t line = 0;
  std::string text;
  std::int64_t integer = 0;    // A flag is 0 or 1.
  std::vector<Node> children;  // In the order of the file.
};

class Section {
 public:
  static Section load(const std::filesystem::path& file);
  // With no file, the text was made from a request's parameters, and an error names only the key.
  static Section parse(std::string_view text, const std::filesystem::path& file);

  // Refuses any other key, with a suggestion. Call it first, so that a misspelt key is not reported as a
  // missing one.
  void allow_only(std::initializer_list<std::string_view> known) const;
  // `example` is a value as it would stand in the file.
  void require(std::string_view key, std::string_view example) const;

  bool has(std::string_view key) const { return find(key) != nullptr; }
  std::vector<std::string> keys() const;
  const std::filesystem::path& file() const { return document_->file; }

  // An absent table reads as an empty one.
  Section table(std::string_view key) const;
  std::vector<Section> tables(std::string_view key) const;

  std::string text(std::string_view key, std::string_view fallback = "") const;
  // One text stands for a list of one.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<std::string> words(std::string_view key) const;            // The same, where "a, b" is two.
  std::vector<std::uint16_t> small_numbers(std::string_view key) const;  // Each from 1 to 65535.
  // A name that is safe as a file name; it may be in any script.
  std::string name(std::string_view key, std::string_view fallback = "") const;
  // The first choice is the default.
  std::string choice(std::string_view key, std::initializer_list<std::string_view> choices) const;
  bool flag(std::string_view key, bool fallback) const;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most) const;
  std::optional<std::uint64_t> size(std::string_view key, std::uint64_t least = 0) const;
  // Bytes a second. 0, which is no limit, is never too small.
  std::optional<std::uint64_t> rate(std::string_view key, std::uint64_t least = 0) const;
  std::optional<std::chrono::milliseconds> duration(std::string_view key) const;

  // Relative paths start at the file's folder. An absent key with no fallback gives an empty path.
  std::filesystem::path path(std::string_view key, std::string_view fallback = "") const;
  std::vector<std::filesystem::path> paths(std::string_view key) const;
  std::filesystem::path resolve(std::string_view written) const;

  // Runs `parser`, and gives an error of its own the place of `key`.
  template <class Parser>
  auto at(std::string_view key, const Parser& parser) const {
    try {
      return parser();
    } catch (const Error& error) {
      const bool adds_place = !error.where().empty() && error.where() != key;
      fail(key, adds_place ? error.where() + ": " + error.problem() : error.problem(), error.remedy());
    }
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem, std::string_view remedy) const;

 private:
  struct Document {
    std::filesystem::path file;
    Node root;
  };

  Section(std::shared_ptr<const Document> document, const Node* node, std::string title);

  const Node* find(std::string_view key) const;
  const Node* find(std::string_view key, Node::Kind kind, std::string_view example) const;
  std::string qualified(std::string_view key) const;
  std::optional<std::string> quantity(std::string_view key) const;

  std::shared_ptr<const Document> document_;
  const Node* node_;  // Null for an absent table.
  std::string title_;
};

// `text` as a TOML string, quotes included.
std::string toml_string(std::string_view text);
bool is_valid_name(std::string_view name);
void require_valid_name(const std::string& name);  // Throws UsageError.

}  // namespace redomirror::config
