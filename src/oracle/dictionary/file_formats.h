// The readers behind `read_dictionary`, and what they share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <istream>
#include <string>
#include <string_view>

#include "oracle/dictionary/dictionary.h"

namespace redomirror::dictionary {

// A longer LONG is written as NULL, which leaves its table's schema unknown.
inline constexpr std::size_t longest_dictionary_text = 32767;
inline constexpr std::size_t longest_dictionary_line = 2 * longest_dictionary_text + 4096;

enum class SysRows : std::uint8_t { kept, let_go };

Dictionary read_checkpoint(std::istream& input, const std::filesystem::path& file, SysRows rows);
Dictionary read_text_dictionary(std::istream& input, const std::filesystem::path& file, SysRows rows);

[[noreturn]] void refuse_dictionary(const std::filesystem::path& file, std::string_view problem);

// Each is false if the text does not suit the fact.
bool assign_fact(std::string& fact, std::string_view text);
bool assign_fact(std::uint64_t& fact, std::string_view text);
bool assign_fact(bool& fact, std::string_view text);
bool assign_fact(std::vector<std::uint32_t>& fact, std::string_view text);  // 1:2:3

// A short, printable form of something found in a file, for a message.
std::string excerpt(std::string_view found);

}  // namespace redomirror::dictionary
