-- Redis commands with any number of arguments, of which Lua's unpack takes only a few thousand.

local function call_in_pieces(command, key, items)
    for first = 1, #items, 1000 do
        redis.call(command, key, unpack(items, first, math.min(first + 999, #items)))
    end
end
