# Writes the files of the folder SOURCE to the C file OUTPUT, as ctl/serve/page_files.h declares them.
cmake_minimum_required(VERSION 3.20)
include(${CMAKE_CURRENT_LIST_DIR}/CString.cmake)

set(source "#include \"ctl/serve/page_files.h\"\n\nconst struct page_file page_files[] = {\n")
file(GLOB_RECURSE names RELATIVE ${SOURCE} ${SOURCE}/*.html ${SOURCE}/*.css ${SOURCE}/*.js ${SOURCE}/*.svg)
foreach(name IN LISTS names)
    file(READ ${SOURCE}/${name} text)
    string(LENGTH "${text}" size)
    c_string("${text}" literal)
    string(APPEND source "    {\"/${name}\", {${literal}, ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    {0},\n};\n")
