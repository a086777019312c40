pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/FOLDER/NAME.c is a cmocka program that tests pure logic of the product's FOLDER.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*.c)
foreach(source IN LISTS unit_tests)
    module_of(${source} module)
    get_filename_component(name ${source} NAME_WE)
    set(test unit_${module}_${name})
    add_executable(${test} unit/${source})
    set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${test} PRIVATE unit)
    target_link_libraries(${test} PRIVATE ${module} PkgConfig::cmocka)
    add_test(NAME ${test} COMMAND ${test})
endforeach()

add_subdirectory(fuzz)

# It is preloaded into Redis, which has no sanitizer's runtime.
add_library(stepped_clock MODULE e2e/support/stepped_clock.c)
target_compile_options(stepped_clock PRIVATE -fno-sanitize=all)
target_link_options(stepped_clock PRIVATE -fno-sanitize=all)

# Debian's own Python, which is the one that sees Debian's pytest.
add_test(NAME e2e COMMAND /usr/bin/python3 -m pytest -n 6 -p no:cacheprovider
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(e2e PROPERTIES TIMEOUT 2400 RUN_SERIAL ON ENVIRONMENT
    "QUEUE_WORK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};$<$<BOOL:${QUEUE_WORK_SANITIZE}>:QUEUE_WORK_SANITIZED=1>")

add_executable(lease_in_c lua/lease_in_c.c)
set_target_properties(lease_in_c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lease_in_c PRIVATE proto)
add_test(NAME lua COMMAND /usr/bin/python3 -m pytest -p no:cacheprovider
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/lua)
set_tests_properties(lua PROPERTIES ENVIRONMENT QUEUE_WORK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# What is installed is never a sanitized build, and the test of a fresh clone makes its own.
if(NOT QUEUE_WORK_SANITIZE)
    add_test(NAME install COMMAND /usr/bin/python3 -m pytest -p no:cacheprovider install
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
    set_tests_properties(install PROPERTIES TIMEOUT 1200
                         ENVIRONMENT QUEUE_WORK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
