# The PHP here becomes `laravel_bridge` in the generated "laravel/bridge.h".
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.php)

add_custom_command(
    OUTPUT bridge.c bridge.h
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}
            -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/EmbedBridge.cmake
    DEPENDS ${sources} ${PROJECT_SOURCE_DIR}/cmake/EmbedBridge.cmake
    COMMENT "Embedding the PHP bridge")

add_library(bridge STATIC bridge.c)
target_include_directories(bridge PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(bridge PUBLIC proto)
