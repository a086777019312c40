pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
# Only OpenSSL's headers: openssl.c loads the library when it is needed.
pkg_check_modules(openssl REQUIRED libssl>=3)

add_module(core USES proto PkgConfig::libevent PkgConfig::hiredis
           PRIVATELY PkgConfig::yaml bridge scripts ${CMAKE_DL_LIBS})
target_include_directories(core SYSTEM PRIVATE ${openssl_INCLUDE_DIRS})
set_property(SOURCE config/options.c PROPERTY COMPILE_DEFINITIONS VERSION="${PROJECT_VERSION}")
