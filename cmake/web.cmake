# rm_web: the console's pages, which Vite builds from web/ into one C++ source.
set(web_folder ${PROJECT_SOURCE_DIR}/web)
set(web_output ${PROJECT_BINARY_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web_folder}/src/* ${PROJECT_SOURCE_DIR}/src/wording/texts/*)

add_custom_command(
  OUTPUT ${web_output}/web_assets.cpp
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/install-web-packages build
  COMMAND node node_modules/vite/bin/vite.js build --logLevel warn --outDir ${web_output} --emptyOutDir
  DEPENDS ${web_sources} ${web_folder}/index.html ${web_folder}/vite.config.ts ${web_folder}/package-lock.json
  WORKING_DIRECTORY ${web_folder}
  COMMENT "Building the web console"
  VERBATIM)

# A target of its own, so that the rest compiles meanwhile and clang-tidy does not look for the source.
add_library(rm_web STATIC ${web_output}/web_assets.cpp)
target_include_directories(rm_web PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(rm_web PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
