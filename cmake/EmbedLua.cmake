# Assembles each script of SOURCE into OUTPUT, and writes them all as C to scripts.c and scripts.h.
cmake_minimum_required(VERSION 3.20)
include(${CMAKE_CURRENT_LIST_DIR}/CString.cmake)

file(GLOB_RECURSE library ${SOURCE}/lib/*.lua)
file(GLOB files ${SOURCE}/*/*.lua)
list(REMOVE_ITEM files ${library})
file(GLOB outdated ${OUTPUT}/*.lua)
file(REMOVE ${OUTPUT}/scripts.txt ${outdated})
execute_process(COMMAND awk -v output=${OUTPUT} -f ${CMAKE_CURRENT_LIST_DIR}/assemble_lua.awk
                        ${SOURCE}/../proto/script.h ${library} ${files}
                COMMAND_ERROR_IS_FATAL ANY)

file(READ ${SOURCE}/anchor_check.lua anchor_check)
c_string("${anchor_check}" literal)
set(source "#include \"proto/script.h\"\n\nstatic const char anchor_check[] = ${literal};\n")

file(STRINGS ${OUTPUT}/scripts.txt scripts)
foreach(line IN LISTS scripts)
    string(REGEX MATCH "(.*):(.*)" line "${line}")
    set(name ${CMAKE_MATCH_1})
    set(keys ${CMAKE_MATCH_2})
    file(READ ${OUTPUT}/${name}.lua text)
    string(SHA1 digest "${text}")
    string(SHA1 anchored_digest "${anchor_check}${text}")
    c_string("${text}" literal)
    string(APPEND source "const struct redis_script script_${name} = {\"${digest}\", ${literal}, "
                         "\"${anchored_digest}\", anchor_check, {${keys}}};\n")
endforeach()
file(WRITE ${OUTPUT}/scripts.c "${source}")
