pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
# Only OpenSSL's headers: openssl.c loads the library when it is needed.
pkg_check_modules(openssl REQUIRED libssl>=3)

# The layers, lowest first. Each also sees all that those which it USES see.
add_module(core_loop USES base PkgConfig::libevent)
add_module(core_lease USES proto)
add_module(core_cli USES proto)
add_module(core_config USES proto PRIVATELY PkgConfig::yaml)
add_module(core_laravel USES core_config core_loop PRIVATELY bridge)
add_module(core_redis_connection USES core_loop proto PkgConfig::hiredis PRIVATELY ${CMAKE_DL_LIBS})
add_module(core_redis_topology USES core_redis_connection)
add_module(core_redis USES core_redis_topology)
add_module(core_store USES core_redis core_lease PRIVATELY scripts)
add_module(core_daemon USES core_cli core_config core_lease core_redis_connection)
add_module(core_process USES core_daemon)
add_module(core_report USES core_store core_cli core_laravel)
add_module(core_startup USES core_store core_daemon core_laravel)

add_library(core INTERFACE)
target_link_libraries(core INTERFACE core_process core_report core_startup)

target_include_directories(core_redis_connection SYSTEM PRIVATE ${openssl_INCLUDE_DIRS})
set_property(SOURCE config/options.c PROPERTY COMPILE_DEFINITIONS VERSION="${PROJECT_VERSION}")
