#include "oracle/dictionary/dictionary.h"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <fstream>
#include <system_error>

#include "base/error.h"
#include "oracle/dictionary/file_formats.h"

namespace redomirror::dictionary {
namespace {

constexpr int utf8_mark_first = 0xEF;
constexpr int utf16_little_mark_first = 0xFF;
constexpr int utf16_big_mark_first = 0xFE;
constexpr int gzip_first = 0x1F;

Dictionary read_either_format(std::istream& input, const std::filesystem::path& file, SysRows rows) {
  if (input.peek() == utf8_mark_first) input.ignore(3);
  if (input.peek() == gzip_first) refuse_dictionary(file, "the file is compressed; unpack it first");
  if (input.peek() == utf16_little_mark_first || input.peek() == utf16_big_mark_first) {
    refuse_dictionary(file, "the file was saved as UTF-16; save it as UTF-8");
  }
  // Blank lines are left to the reader, which counts them.
  const std::istream::pos_type start = input.tellg();
  input >> std::ws;
  if (input.peek() == std::istream::traits_type::eof()) refuse_dictionary(file, "the file is empty");
  const bool is_json = input.peek() == '{';
  if (start != std::istream::pos_type(-1)) input.seekg(start);
  Dictionary dictionary =
      is_json ? read_checkpoint(input, file, rows) : read_text_dictionary(input, file, rows);
  if (dictionary.database.scn == 0) refuse_dictionary(file, "it does not give its SCN");
  if (dictionary.database.character_set.empty())
    refuse_dictionary(file, "it does not give the database character set");
  return dictionary;
}

std::ifstream open_dictionary(const std::filesystem::path& file) {
  std::error_code unknown;
  if (std::filesystem::is_directory(file, unknown)) refuse_dictionary(file, "this is a folder, not a file");
  std::ifstream input(file, std::ios::binary);
  if (!input) refuse_dictionary(file, "cannot open it: " + std::generic_category().message(errno));
  return input;
}

void require_whole_schemas(const Dictionary& dictionary, const std::filesystem::path& file) {
  for (const std::uint32_t table : dictionary.rows.keys(SysTable::tab)) {
    const SysRow* object = dictionary.rows.first(SysTable::obj, table);
    if (object == nullptr) continue;
    if (dictionary.rows.first(SysTable::user, object->id(sys_obj::owner)) == nullptr) {
      refuse_dictionary(file, fmt::format("the owner of table {} is missing from USER$",
                                          excerpt(object->cell(sys_obj::name))));
    }
    // An overflow table holds columns of its index-organized table, and needs none of its own.
    const bool is_overflow =
        dictionary.rows.first(SysTable::tab, table)->has_bit(sys_tab::property, table_bit::is_overflow);
    if (!is_overflow && dictionary.rows.rows(SysTable::col, table).empty()) {
      refuse_dictionary(file,
                        fmt::format("table {} has no columns in COL$", excerpt(object->cell(sys_obj::name))));
    }
  }
}

}  // namespace

void refuse_dictionary(const std::filesystem::path& file, std::string_view problem) {
  throw Error(
      "dictionary " + file.string(), std::string(problem),
      "give the unedited output of scripts/export-dictionary.sql, or an OpenLogReplicator checkpoint");
}

bool assign_fact(std::string& fact, std::string_view text) {
  fact = text;
  return true;
}

bool assign_fact(std::uint64_t& fact, std::string_view text) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), fact);
  return error == std::errc() && end == text.data() + text.size();
}

bool assign_fact(bool& fact, std::string_view text) {
  fact = text == "1";
  return fact || text == "0";
}

std::string excerpt(std::string_view found) {
  constexpr std::size_t longest = 80;
  std::string shown(found.substr(0, longest));
  for (char& character : shown) {
    if (character < ' ' || character > '~') character = '?';
  }
  return fmt::format("'{}{}'", shown, found.size() > longest ? "..." : "");
}

Dictionary read_dictionary(std::istream& input, const std::filesystem::path& file) {
  Dictionary dictionary = read_either_format(input, file, SysRows::kept);
  require_whole_schemas(dictionary, file);
  return dictionary;
}

Dictionary load_dictionary(const std::filesystem::path& file) {
  std::ifstream input = open_dictionary(file);
  return read_dictionary(input, file);
}

Dictionary load_dictionary_outline(const std::filesystem::path& file) {
  std::ifstream input = open_dictionary(file);
  return read_either_format(input, file, SysRows::let_go);
}

}  // namespace redomirror::dictionary
