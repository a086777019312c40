add_module(ctl USES core)
add_program(queue-ctl ctl)

file(GLOB page CONFIGURE_DEPENDS serve/page/*)
add_custom_command(
    OUTPUT page_files.c
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/serve/page -DOUTPUT=page_files.c
            -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
    DEPENDS ${page} ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
    COMMENT "Embedding the dashboard's page")
target_sources(ctl PRIVATE page_files.c)
