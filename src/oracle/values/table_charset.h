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

// A superset of ASCII whose one- and two-byte codes are looked up in tables copied from ICU. The rare
// longer codes go to ICU itself. The names must live for ever.
std::unique_ptr<Charset> make_table_charset(std::uint32_t id, std::string_view name, const char* icu_name,
                                            std::span<const CodeMapping> departures);

}  // namespace redomirror
