# Each SUBJECT/NAME.lua becomes `script_NAME` in the generated "lua/scripts.h": see README.md.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.lua)

add_custom_command(
    OUTPUT scripts.c scripts.h
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}
            -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/EmbedLua.cmake
    DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/proto/script.h
            ${PROJECT_SOURCE_DIR}/cmake/EmbedLua.cmake ${PROJECT_SOURCE_DIR}/cmake/assemble_lua.awk
    COMMENT "Embedding the Lua scripts")

add_library(scripts STATIC scripts.c)
target_include_directories(scripts PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(scripts PUBLIC proto)
