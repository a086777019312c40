# The layers, lowest first.
add_module(ctl_views USES core)
add_module(ctl_verbs USES ctl_views)
add_module(ctl_doctor USES ctl_verbs)
add_module(ctl_serve USES ctl_verbs)
add_program(queue-ctl ctl_doctor ctl_serve)

file(GLOB_RECURSE page CONFIGURE_DEPENDS serve/page/*)
add_custom_command(
    OUTPUT page_files.c
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/serve/page -DOUTPUT=page_files.c
            -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
    DEPENDS ${page} ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
    COMMENT "Embedding the dashboard's page")
target_sources(ctl_serve PRIVATE page_files.c)
