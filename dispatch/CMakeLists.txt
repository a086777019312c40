# Only libcsv's header: csv/libcsv.c loads the library when it is needed.
find_path(LIBCSV_INCLUDE_DIR csv.h REQUIRED)

add_module(dispatch_csv USES proto PRIVATELY ${CMAKE_DL_LIBS})
target_include_directories(dispatch_csv SYSTEM PUBLIC ${LIBCSV_INCLUDE_DIR})
add_module(dispatcher FOLDER dispatch USES dispatch_csv core_report core_startup)
add_program(dispatch dispatcher)

# Loading one more shared library would slow each start, and only --wait and --laravel use jansson.
# So dispatch holds its own copy, where the system has a static one.
find_library(JANSSON_ARCHIVE libjansson.a HINTS ${jansson_LIBDIR})
if(JANSSON_ARCHIVE)
    target_link_options(dispatch PRIVATE LINKER:--whole-archive,${JANSSON_ARCHIVE},--no-whole-archive)
endif()
