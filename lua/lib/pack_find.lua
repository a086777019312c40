--#include failed

local open_packs = {} -- by field, so that a script decodes each once

-- Gives the pack that has the record and its field, or nothing.
local function find_pack(failed, records, id)
    local time = redis.call('ZSCORE', failed, id)
    for _, field in ipairs(time and pack_fields(time) or {}) do
        open_packs[field] = open_packs[field] or decode_pack(redis.call('HGET', records, field))
        if open_packs[field].records[id] then
            return open_packs[field], field
        end
    end
end
