#include "oracle/values/value_error.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/confidential.h"

namespace redomirror {

void throw_bad_value(std::string_view type, Bytes stored, std::string_view why) {
  constexpr std::size_t shown_bytes = 40;
  const Bytes shown = stored.first(std::min(stored.size(), shown_bytes));
  throw ValueError(
      fmt::format("bytes {}{} are not a valid {}: {}", confidential(to_hex(shown)),
                  shown.size() < stored.size() ? "..." : "", type, why),
      "check that the dictionary matches the table at this SCN; if the source really holds these "
      "bytes, fix the row there or exclude the column");
}

}  // namespace redomirror
