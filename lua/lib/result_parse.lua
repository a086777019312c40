-- Returns a result's keep, ending and text, or nil.
local function parse_result(result)
    if result then
        local keep, ending, text = string.match(result, '^(%d+):(%a+):()')
        return tonumber(keep), ending, string.sub(result, text)
    end
end
