find_package(GTest REQUIRED)

# Optimising the tests' own code would double the build and speed up nothing that matters.
add_compile_options(-O0)

redomirror_library(support FOLDER support USES model)
target_link_libraries(rm_support PUBLIC GTest::gmock)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
# Helpers that run the simulator through the product.
redomirror_library(harness FOLDER harness USES support sim cli)

add_library(stalls MODULE stalls.cpp)
set_target_properties(stalls PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

redomirror_test(base USES base)

redomirror_test(model USES model)

redomirror_test(oracle USES oracle)

redomirror_test(journal USES journal)

redomirror_test(transactions USES transactions)

redomirror_test(capture USES agent sim)
add_dependencies(test_capture redomirror-sim-odbc)

redomirror_test(link USES link)

redomirror_test(render USES render)

redomirror_test(apply USES harness)

redomirror_test(sql USES sql)
add_library(wide-odbc-driver MODULE wide_odbc_driver.cpp)
set_target_properties(wide-odbc-driver PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# As with Oracle's, nothing tells the loader where this driver's library lies.
file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
add_library(needed-client SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp)
add_library(needy-driver MODULE ${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp)
target_link_libraries(needy-driver PRIVATE -Wl,--no-as-needed needed-client)
set_target_properties(needy-driver PROPERTIES PREFIX "" SKIP_BUILD_RPATH ON)
set_target_properties(needy-driver needed-client PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_dependencies(test_sql wide-odbc-driver needy-driver)

redomirror_test(targets USES harness PROGRAMS)

redomirror_test(lanes USES harness)

redomirror_test(config USES config)

redomirror_test(wording USES wording)
add_test(NAME texts COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-texts)

redomirror_test(jobs USES jobs)

redomirror_test(api USES api)

redomirror_test(control USES control)

redomirror_test(sim USES sim)

redomirror_test(snapshots USES harness PROGRAMS)

redomirror_test(mirror USES harness PROGRAMS)

redomirror_test(restore USES harness PROGRAMS)

redomirror_test(history USES harness PROGRAMS)

redomirror_test(verify USES harness PROGRAMS)
redomirror_test(rules USES harness PROGRAMS)

redomirror_test(stories USES harness)

redomirror_test(kafka USES harness PROGRAMS)

redomirror_test(monitor USES harness PROGRAMS)

redomirror_test(crash USES harness)
# The simulation is the exception: much of its time goes to its own code and to the fake disk.
target_compile_options(test_crash PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O2>)
target_compile_options(rm_support PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O2>)

redomirror_test(cli USES harness PROGRAMS)

redomirror_test(service USES harness PROGRAMS)

redomirror_test(formats USES harness PROGRAMS)

redomirror_test(failover USES harness PROGRAMS)

redomirror_test(console USES harness PACKAGES libcurl PROGRAMS)
add_test(NAME browser COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-browser ${PROJECT_BINARY_DIR})
add_test(NAME browser_chinese COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-browser ${PROJECT_BINARY_DIR} chinese)
set_tests_properties(browser browser_chinese PROPERTIES TIMEOUT 1500)
