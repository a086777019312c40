# What is installed besides the programs and their man pages, and the Debian package of it all.
get_property(programs GLOBAL PROPERTY PROGRAMS)

# bash-completion loads the file that has the command's name.
foreach(program IN LISTS programs)
    install(FILES completion/queue-work.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(FILES completion/_queue-work DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

install(DIRECTORY systemd/ DESTINATION lib/systemd/system)
install(FILES prometheus/queue-work.rules.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/queue-work)

install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC PATTERN man EXCLUDE)
install(DIRECTORY example/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/Conform.cmake)
set(CPACK_PACKAGE_CONTACT "queue-work maintainers <queue-work@packages.invalid>"
    CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"dispatch pushes jobs from a shell. queue-work runs them in child processes,
retries them and enforces limits. queue-schedule runs commands on a timetable,
under locks that die with their holder. queue-ctl inspects and steers it all,
and serves a dashboard. Queues are in Laravel's format, and any program can be
a job.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Besides the libraries that are linked. OpenSSL and libcsv are loaded only when they are used.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcsv3, libssl3, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "php-cli, redis-server")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm)
    list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
include(CPack)
