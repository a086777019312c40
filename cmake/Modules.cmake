# add_module(NAME [USES target...] [PRIVATELY target...])
#
# Makes a static library of the current folder's C files, main.c aside. Its headers are included
# by their path from the top ("core/daemon/log.h"), through a tree that holds this folder alone: so a
# module can include only what it USES, and an include that points the wrong way does not compile.
function(add_module name)
    cmake_parse_arguments(PARSE_ARGV 1 module "" "" "USES;PRIVATELY")

    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    set(root ${PROJECT_BINARY_DIR}/include/${name})
    get_filename_component(parent ${root}/${folder} DIRECTORY)
    file(MAKE_DIRECTORY ${parent})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${root})
    target_link_libraries(${name} PUBLIC ${module_USES} PRIVATE ${module_PRIVATELY})
endfunction()

# add_program(NAME MODULE): an installed program, made of the folder's main.c and its module.
function(add_program name module)
    add_executable(${name} main.c)
    target_link_libraries(${name} PRIVATE ${module})
    install(TARGETS ${name})
    set_property(GLOBAL APPEND PROPERTY PROGRAMS ${name})
endfunction()
