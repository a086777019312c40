# add_module(NAME [FOLDER path] [USES target...] [PRIVATELY target...])
#
# Makes a static library of the folder that NAME spells (core_redis is core/redis), without main.c
# and the subfolders that are modules already. Its headers are included by their path from the top
# ("core/daemon/log.h"), through a tree that holds this folder alone. So a module can include only
# what it USES, and an include that points the wrong way does not compile.
function(add_module name)
    cmake_parse_arguments(PARSE_ARGV 1 module "" FOLDER "USES;PRIVATELY")
    if(NOT module_FOLDER)
        string(REPLACE _ / module_FOLDER ${name})
    endif()
    set(folder ${PROJECT_SOURCE_DIR}/${module_FOLDER})

    set(root ${PROJECT_BINARY_DIR}/include/${name})
    get_filename_component(parent ${root}/${module_FOLDER} DIRECTORY)
    file(MAKE_DIRECTORY ${parent})
    file(CREATE_LINK ${folder} ${root}/${module_FOLDER} SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    get_property(taken GLOBAL PROPERTY MODULE_SOURCES)
    list(REMOVE_ITEM sources ${folder}/main.c ${taken})
    set_property(GLOBAL APPEND PROPERTY MODULE_SOURCES ${sources})
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC ${root})
    target_link_libraries(${name} PUBLIC ${module_USES} PRIVATE ${module_PRIVATELY})
endfunction()

# Sets `result` to the module that holds, or would hold, the file at this path from the top.
function(module_of path result)
    string(REPLACE / _ name ${path})
    while(name MATCHES "^(.+)_" AND NOT TARGET ${name})
        set(name ${CMAKE_MATCH_1})
    endwhile()
    set(${result} ${name} PARENT_SCOPE)
endfunction()

# add_program(NAME MODULE...): an installed program, made of the folder's main.c and the modules.
function(add_program name)
    add_executable(${name} main.c)
    target_link_libraries(${name} PRIVATE ${ARGN})
    install(TARGETS ${name})
    set_property(GLOBAL APPEND PROPERTY PROGRAMS ${name})
endfunction()
