# Makes each script a whole program, and writes the C that calls it. lua/README.md has the rules.
#
#   awk -v output=FOLDER -f assemble_lua.awk proto/script.h LIBRARY_FILE... lua/SUBJECT/*.lua
#
# A "block" is one top-level Lua statement. Those of the library are definitions.

function fail(message) {
    print "lua: " message > "/dev/stderr"
    has_failed = 1
    exit 1
}

# The library comes first, so this also catches a script that reuses one of its names.
function define(name, block) {
    if (name in definition)
        fail(name " is defined twice")
    if (is_library)
        definition[name] = block
}

# Gives `line` with its keys, arguments and constants as numbers, and emits what else it names.
function resolve(line, block,    done, token, name) {
    while (match(line, /--.*|'([^'\\]|\\.)*'|"([^"\\]|\\.)*"|\.\.|[.:]?[A-Za-z_][A-Za-z0-9_.]*/)) {
        token = substr(line, RSTART, RLENGTH)
        done = done substr(line, 1, RSTART - 1)
        line = substr(line, RSTART + RLENGTH)
        name = token
        sub(/\..*/, "", name)
        if (token ~ /^--/)
            token = ""
        else if ((script, token) in declared)
            token = declared[script, token]
        else if (token ~ /^(KEYS|KEY_POSITION|ARGV)\./)
            fail(script " does not declare " token)
        else if (token in constant)
            token = constant[token]
        else if (name == "repeated_args" && block != repeated_block[script])
            emit(repeated_block[script])
        else if (name in definition && definition[name] != block)
            emit(definition[name])
        done = done token
    }
    done = done line
    sub(/ +$/, "", done)
    return done
}

# Writes a definition once in each script, after those that it uses. The script's own blocks wait
# in `pending`, so that definitions come before them and cannot see their locals.
function emit(block,    lines, count, i, text) {
    if (state[script, block] == "open")
        fail("definitions use each other in a circle: " source[block])
    if (state[script, block])
        return
    state[script, block] = "open"
    count = split(source[block], lines, "\n")
    for (i = 1; i <= count; i++)
        if ((lines[i] = resolve(lines[i], block)) != "")
            text = text lines[i] "\n"
    if (block in is_own)
        pending = pending text
    else
        printf "%s", text > (output "/" script ".lua")
    state[script, block] = is_used[block] = "done"
}

# Writes the macro SCRIPT_add_WHAT(request, .name = value, ...), which adds them in their order.
function write_adder(what, list,    items, count, i, name, members, body) {
    count = split(list, items, /, */)
    for (i = 1; i <= count; i++) {
        name = items[i]
        if (what == "keys") {
            members = members " char *" name ";"
            body = body " store_add_own_key(request, given->" name ");"
        } else if (sub(/:int$/, "", name)) {
            members = members " int64_t " name ";"
            body = body " redis_add_integer(request, given->" name ");"
        } else {
            members = members " struct span " name ";"
            body = body " redis_add(request, given->" name ");"
        }
    }
    name = "script_" script "_" what
    if (count > 0)
        printf "struct %s {%s };\nstatic inline void %s_write(struct redis_request *request, " \
               "const struct %s *given) {%s }\n#define %s_add_%s(request, ...) " \
               "%s_write(request, &(struct %s){__VA_ARGS__})\n",
               name, members, name, name, body, script, what, name, name > header
}

function declare_keys(list, position,    names, count, i) {
    count = split(list, names, /, */)
    for (i = 1; i <= count; i++) {
        declared[script, "KEY_POSITION." names[i]] = ++position
        declared[script, "KEYS." names[i]] = "KEYS[" position "]"
    }
    return position
}

function declare_arguments(    names, fixed, count, i, value, text) {
    fixed = split(list[script, "ARGV"], names, /(:int)?, *|:int$/)
    fixed -= fixed > 0 && names[fixed] == ""
    for (i = 1; i <= fixed; i++)
        declared[script, "ARGV." names[i]] = "ARGV[" i "]"
    declared[script, "FIXED_ARGS"] = fixed

    count = split(list[script, "REPEATED"], names, /, */)
    for (i = 1; i <= count; i++) {
        # tonumber would cost a call, and read the text twice.
        value = "ARGV[at + " i "]" (sub(/:int$/, "", names[i]) ? " + 0" : "")
        text = text "        " names[i] " = " value ",\n"
    }
    declared[script, "REPEATS"] = "(#ARGV - " fixed ") / " count
    source[repeated_block[script] = ++block_count] = "local function repeated_args(number)\n" \
        "    local at = " fixed " + (number - 1) * " count "\n" \
        "    return {\n" text "    }\nend"
}

function inherit(section) {
    if (script in like && list[script, section] == "")
        list[script, section] = list[like[script], section]
}

function declare(    keys) {
    inherit("QUEUE")
    inherit("ARGV")
    inherit("REPEATED")
    declared[script, "FIXED_KEYS"] = \
        declare_keys(list[script, "KEYS"], declare_keys(list[script, "QUEUE"], 0))
    declare_arguments()
    print "\nextern const struct redis_script script_" script ";" > header
    write_adder("keys", list[script, "KEYS"])
    write_adder("args", list[script, "ARGV"])
    write_adder("repeated", list[script, "REPEATED"])

    keys = toupper(list[script, "QUEUE"])
    gsub(/[A-Z_]+/, "KEY_&", keys)
    print script ":" (keys ? keys : "KEY_NONE") > (output "/scripts.txt")
}

FILENAME ~ /\.h$/ {
    if (/^#define [A-Z_]+ "[a-z]+"/)
        constant[$2] = $3
    if (/^enum/)
        value = -1
    if (/^    [A-Z_]+( = [-A-Z_0-9]+)?,/) {
        gsub(/,/, "")
        constant[$1] = value = $2 != "=" ? value + 1 : $3 in constant ? constant[$3] : $3 + 0
    }
    next
}

FNR == 1 {
    is_library = FILENAME ~ /\/lua\/lib\/([^\/]*\/)?[^\/]*$/
    is_in_contract = !is_library
    if (!is_library) {
        script = FILENAME
        gsub(/.*\/|\.lua$/, "", script)
        scripts[++script_count] = script
    }
}

is_in_contract && /^--/ {
    contract[script] = contract[script] $0 "\n"
    if ($2 ~ /^(QUEUE|KEYS|ARGV|REPEATED):$/) {
        section = substr($2, 1, length($2) - 1)
        list[script, section] = substr($0, index($0, ":") + 2)
    } else if ($2 == "LIKE:") {
        like[script] = $3
    } else if (list[script, section] ~ /,$/) {
        sub(/^-- */, "")
        list[script, section] = list[script, section] $0
    }
    next
}

{ is_in_contract = 0 }

/^--#link$/ { links_after[block_count] = 1 }

/^ *(--.*)?$/ { next }

/^[^ })]/ && $1 !~ /^(end[),]?|else|elseif|until)$/ {
    block_count++
    names = $0
    if (sub(/^local (function )?/, "", names)) {
        sub(/ *[=(].*| *--.*/, "", names)
        for (i = split(names, each_name, /, */); i > 0; i--)
            define(each_name[i], block_count)
    } else if (is_library) {
        fail(FILENAME ":" FNR ": the library may hold only `local` definitions")
    }
    if (!is_library) {
        blocks[script] = blocks[script] " " block_count
        is_own[block_count] = 1
    }
}

{ source[block_count] = source[block_count] $0 "\n" }

END {
    if (has_failed)
        exit 1
    header = output "/scripts.h"
    print "#pragma once\n\n#include \"core/store/store.h\"" > header
    for (s = 1; s <= script_count; s++) {
        script = scripts[s]
        declare()
    }
    for (s = 1; s <= script_count; s++) {
        script = scripts[s]
        printf "%s", contract[script] > (output "/" script ".lua")
        own_count = split(blocks[script], own, " ")
        for (b = 1; b <= own_count; b++) {
            emit(own[b])
            if (b == own_count || own[b] in links_after) {
                printf "%s", pending > (output "/" script ".lua")
                pending = ""
            }
        }
        close(output "/" script ".lua")
    }
    for (name in definition)
        if (!is_used[definition[name]])
            fail("no script uses " name)
}
