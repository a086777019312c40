cmake_minimum_required(VERSION 3.20)
project(queue-work VERSION 1.1.0 LANGUAGES C
        DESCRIPTION "Redis job queue worker, dispatcher and scheduler")

option(QUEUE_WORK_TESTS "Build the tests" OFF)
option(QUEUE_WORK_WERROR "Treat warnings as errors" OFF)
option(QUEUE_WORK_SANITIZE "Build with ASan and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
add_link_options(LINKER:--as-needed)
if(QUEUE_WORK_WERROR)
    add_compile_options(-Werror)
endif()
if(QUEUE_WORK_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/Hardening.cmake)
include(cmake/Modules.cmake)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_extra)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(lua)
add_subdirectory(laravel)
add_subdirectory(core)
add_subdirectory(dispatch)
add_subdirectory(worker)
add_subdirectory(schedule)
add_subdirectory(ctl)
add_subdirectory(docs/man)
add_subdirectory(deploy)

add_executable(example-handler deploy/example/handlers/handler.c)

if(QUEUE_WORK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
