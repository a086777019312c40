add_module(dispatcher FOLDER dispatch USES core_report core_startup)
add_program(dispatch dispatcher)

# Loading one more shared library would slow each start, and only --wait and --laravel use jansson.
# So dispatch holds its own copy, where the system has a static one.
find_library(JANSSON_ARCHIVE libjansson.a HINTS ${jansson_LIBDIR})
if(JANSSON_ARCHIVE)
    target_link_options(dispatch PRIVATE LINKER:--whole-archive,${JANSSON_ARCHIVE},--no-whole-archive)
endif()
