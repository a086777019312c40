# Each NAME.lua here becomes `script_NAME` in the generated "lua/scripts.h".
file(GLOB scripts CONFIGURE_DEPENDS *.lua)
file(GLOB helpers CONFIGURE_DEPENDS lib/*.lua)

add_custom_command(
    OUTPUT scripts.c scripts.h
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}
            -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/EmbedLua.cmake
    DEPENDS ${scripts} ${helpers} ${PROJECT_SOURCE_DIR}/cmake/EmbedLua.cmake
    COMMENT "Embedding the Lua scripts")

add_library(scripts STATIC scripts.c)
target_include_directories(scripts PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(scripts PUBLIC proto)
