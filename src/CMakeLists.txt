# A library a folder, lowest first. Each may use only those above it.
redomirror_library(base FOLDER base PACKAGES fmt spdlog)
target_link_libraries(rm_base PUBLIC Threads::Threads)
redomirror_library(model FOLDER model USES base)

redomirror_library(oracle FOLDER oracle USES model PACKAGES icu-uc icu-i18n zlib libcrypto)

redomirror_library(journal FOLDER journal USES model PACKAGES libxxhash liblz4 libzstd)

redomirror_library(transactions FOLDER transactions USES journal oracle)

redomirror_library(capture FOLDER capture USES oracle transactions)

redomirror_library(link FOLDER link USES journal PACKAGES openssl)

redomirror_library(sql FOLDER sql USES base PACKAGES sqlite3 libpq odbc icu-uc)

redomirror_library(render FOLDER render USES oracle)

redomirror_library(audit FOLDER audit USES render)

redomirror_library(apply FOLDER apply USES oracle PACKAGES libxxhash)

redomirror_library(compare FOLDER compare USES oracle PACKAGES libxxhash libcrypto)

redomirror_library(targets FOLDER targets USES apply compare sql render PACKAGES libxxhash rdkafka libcrypto)

redomirror_library(config FOLDER config COLD USES model PACKAGES tomlplusplus icu-uc icu-i18n)

redomirror_library(source FOLDER source USES sql compare journal config)

include(${PROJECT_SOURCE_DIR}/cmake/texts.cmake)
redomirror_library(wording FOLDER wording COLD USES base texts)

redomirror_library(monitor FOLDER monitor COLD USES config journal wording PACKAGES libcurl)

redomirror_library(jobs FOLDER jobs COLD USES monitor)

redomirror_library(api FOLDER api COLD USES jobs)

redomirror_library(control FOLDER control COLD USES api link oracle)

redomirror_library(snapshots FOLDER snapshots USES source PACKAGES libxxhash)

redomirror_library(mirror FOLDER mirror COLD USES snapshots targets transactions control)

redomirror_library(restore FOLDER restore USES mirror)

redomirror_library(history FOLDER history USES restore)

redomirror_library(verify FOLDER verify USES mirror targets)

redomirror_library(failover FOLDER failover COLD USES restore targets)

redomirror_library(agent FOLDER agent COLD USES control monitor capture link source)

redomirror_library(server FOLDER server COLD USES history verify failover)

include(${PROJECT_SOURCE_DIR}/cmake/web.cmake)
redomirror_library(console FOLDER console COLD USES server web PACKAGES openssl libcurl)

redomirror_library(cli FOLDER cli COLD USES console audit agent server capture render targets)
set_source_files_properties(cli/report_command.cpp PROPERTIES COMPILE_DEFINITIONS
  "REDOMIRROR_VERSION=\"${PROJECT_VERSION}\"")

add_executable(redomirror cli/main.cpp)
target_link_libraries(redomirror PRIVATE rm_cli)
target_compile_definitions(redomirror PRIVATE REDOMIRROR_VERSION="${PROJECT_VERSION}")
