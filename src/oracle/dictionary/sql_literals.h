#pragma once

#include <string>
#include <string_view>

namespace redomirror::dictionary {

// The statement with its strings, numbers and comments marked as confidential. A type's size is no value.
std::string mark_literals(std::string_view sql);
std::string hide_literals(std::string_view sql);  // For good.

}  // namespace redomirror::dictionary
