--#include flow_changes
--#include result_parse

local function read_result(id)
    return parse_result(read_field('r:' .. id))
end

local function write_result(id, keep, ending, text, life_ms)
    write_field('r:' .. id, string.format('%.0f:%s:', keep, ending) .. text, life_ms)
end
