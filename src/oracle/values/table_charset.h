#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "oracle/values/charset.h"

namespace redomirror {

struct CodeMapping {
  std::uint16_t code;  // Of one or two bytes.
  char32_t code_point;
  std::uint16_t count = 1;  // Of codes in a row, whose characters are in a row too.
};

// Codes of two bytes that the main table may lack, and the table that has them.
struct GapFiller {
  std::uint16_t first;
  std::uint16_t last;
  const char* icu_name;
};

// A superset of ASCII whose one- and two-byte codes are looked up in tables copied from ICU. The rare
// longer codes go to ICU itself. The names must live for ever.
std::unique_ptr<Charset> make_table_charset(std::uint32_t id, std::string_view name, const char* icu_name,
                                            std::span<const CodeMapping> departures,
                                            std::span<const GapFiller> fillers);

}  // namespace redomirror
