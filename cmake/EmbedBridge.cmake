# Writes the PHP of SOURCE as C to bridge.c and bridge.h in OUTPUT: main.php, then the name and the
# text of each class, with a NUL between any two, and ready for `eval`.
cmake_minimum_required(VERSION 3.20)

function(read_code path result)
    file(READ ${path} text)
    string(REGEX REPLACE "^<\\?php" "" text "${text}")
    string(HEX "${text}" hex)
    set(${result} ${hex} PARENT_SCOPE)
endfunction()

read_code(${SOURCE}/main.php bytes)
file(GLOB_RECURSE classes ${SOURCE}/[A-Z]*.php)
foreach(path IN LISTS classes)
    get_filename_component(name ${path} NAME_WE)
    string(HEX "QueueWork\\${name}" name)
    read_code(${path} code)
    string(APPEND bytes "00${name}00${code}")
endforeach()
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")

file(WRITE ${OUTPUT}/bridge.h
     "#pragma once\n\n#include \"base/span.h\"\n\nextern const struct span laravel_bridge;\n")
file(WRITE ${OUTPUT}/bridge.c
     "#include \"laravel/bridge.h\"\n\nstatic const char bytes[] = \"${bytes}\";\n"
     "const struct span laravel_bridge = {bytes, sizeof bytes - 1};\n")
