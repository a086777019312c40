-- The failed store: `failed`, a sorted set of ids by time, and `records`, a hash.
-- A record has three fields there, unless Redis was full. Then it has no history and, as a field
-- costs about as much as a small job, shares a pack with others that failed at about that time.

local function record_fields(id)
    return 's:' .. id, 'h:' .. id, 'p:' .. id
end

-- The fields of the packs for a time: for the 18 hours around it, for an eighth of those, and so on
-- down to 4 ms. A record joins the first with room, so packs fill at any rate of failures.
local function pack_fields(time)
    local fields = {}
    for level = 1, 9 do
        fields[level] = string.format('b%d:%.0f', level, math.floor(time / 2 ^ (19 - 3 * level)))
    end
    return fields
end

-- A pack has the text that its records share only once. It is MessagePack:
-- {{piece of text...}, {id = {summary, payload}}}. A summary or payload is a list of indexes of
-- pieces, in which OWN_ID stands for the record's id.
local OWN_ID = 0

local function decode_pack(bytes)
    local parts = bytes and cmsgpack.unpack(bytes) or {{}, {}}
    return {pieces = parts[1], records = parts[2]}
end
