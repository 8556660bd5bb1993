# rm_texts: src/wording/texts/*.json as one C++ source, for text_files() in src/wording/catalog.h.
file(GLOB text_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/wording/texts/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${text_files})
set(texts "")
foreach(file ${text_files})
  file(READ ${file} content)
  string(APPEND texts "R\"texts(${content})texts\",\n")
endforeach()
file(CONFIGURE OUTPUT text_files.cpp @ONLY CONTENT [[#include "wording/catalog.h"
std::span<const std::string_view> redomirror::wording::text_files() {
  static constexpr std::string_view files[] = {@texts@};
  return files;
}
]])

add_library(rm_texts STATIC ${CMAKE_CURRENT_BINARY_DIR}/text_files.cpp)
target_include_directories(rm_texts PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(rm_texts PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
