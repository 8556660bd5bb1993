# Packs programs that are built already; scripts/package runs it.
# Component "system" is the .deb, and "bundle" the tarball and the .rpm, which bring their own libraries.
cmake_minimum_required(VERSION 3.25)
project(redomirror LANGUAGES NONE)

set(PROGRAMS "" CACHE PATH "The folder that holds redomirror and redomirror-sim")
set(root ${PROJECT_SOURCE_DIR}/..)
set(programs redomirror redomirror-sim)

execute_process(COMMAND ${PROGRAMS}/redomirror --version OUTPUT_VARIABLE version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "[0-9][0-9.]*" version ${version})
foreach(program ${programs})
  execute_process(COMMAND ${PROGRAMS}/${program} --man-page COMMAND gzip -9n
                  OUTPUT_FILE ${PROJECT_BINARY_DIR}/${program}.1.gz COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PROGRAMS}/${program} --bash-completion
                  OUTPUT_FILE ${PROJECT_BINARY_DIR}/${program}.bash COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND strip -o ${PROJECT_BINARY_DIR}/${program} ${PROGRAMS}/${program}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()

function(write_unit name SIDE DESCRIPTION CONFIG)
  configure_file(systemd/redomirror.service.in units/${name}.service @ONLY)
endfunction()
write_unit(redomirror-server server "redomirror server" /etc/redomirror/server.toml)
write_unit(redomirror-agent agent "redomirror agent" /etc/redomirror/agent.toml)
write_unit(redomirror-agent@ agent "redomirror agent for %i" /etc/redomirror/%i/agent.toml)

file(GLOB sql_scripts ${root}/scripts/*.sql)
foreach(component system bundle)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${component})
  foreach(program ${programs})
    install(FILES ${PROJECT_BINARY_DIR}/${program}.1.gz DESTINATION share/man/man1)
    install(FILES ${PROJECT_BINARY_DIR}/${program}.bash DESTINATION share/bash-completion/completions
            RENAME ${program})
  endforeach()
  install(FILES ${sql_scripts} DESTINATION share/redomirror)
  install(DIRECTORY monitoring DESTINATION share/redomirror)
  install(PROGRAMS create-account DESTINATION share/redomirror)
  install(FILES ${root}/README.md ${root}/README.zh-CN.md ${root}/CHANGELOG.md ${root}/CONTRIBUTING.md
          DESTINATION share/doc/redomirror)
  install(DIRECTORY ${root}/docs examples DESTINATION share/doc/redomirror)
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME system)
list(TRANSFORM programs PREPEND ${PROJECT_BINARY_DIR}/ OUTPUT_VARIABLE stripped)
install(PROGRAMS ${stripped} DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/units/ DESTINATION lib/systemd/system)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME bundle)
install(PROGRAMS ${stripped} DESTINATION libexec)
foreach(program ${programs})
  install(PROGRAMS bundle/launcher DESTINATION bin RENAME ${program})
endforeach()
install(PROGRAMS bundle/install-services DESTINATION .)
install(DIRECTORY ${PROJECT_BINARY_DIR}/units/ DESTINATION share/redomirror/systemd)
install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/bundle/collect-libraries\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\"
                              COMMAND_ERROR_IS_FATAL ANY)")

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_PACKAGE_VERSION ${version})
set(CPACK_PACKAGE_CONTACT "The redomirror project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Real-time mirroring and disaster recovery for Oracle")
set(CPACK_PACKAGE_DESCRIPTION "An agent on the database host reads redo logs as files and ships the changes.
A server applies whole transactions to Oracle, PostgreSQL, SQLite or Kafka.")
set(CPACK_PACKAGE_FILE_NAME redomirror-${version}-linux-${CMAKE_HOST_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/choose-component.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_GROUP Applications/Databases)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
# The bundle's libraries are neither asked of the host nor offered to it.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_REQUIRES "coreutils, findutils, shadow-utils, util-linux")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /opt)
set(CPACK_RPM_POST_TRANS_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/rpm/posttrans)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/rpm/preun)
# The rpm of Oracle Linux 7 knows no zstd. rpmbuild must leave the files as they are, and add no links by build id.
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define __os_install_post %{nil}\n%define _build_id_links none")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
