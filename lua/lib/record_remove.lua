--#include pack_find

-- Leaves out the pieces that no record uses any more.
local function encode_pack(pack)
    local pieces, records, renumbered = {}, {}, {[OWN_ID] = OWN_ID}
    local function renumber(indexes)
        local result = {}
        for i, index in ipairs(indexes) do
            if not renumbered[index] then
                pieces[#pieces + 1] = pack.pieces[index]
                renumbered[index] = #pieces
            end
            result[i] = renumbered[index]
        end
        return result
    end
    for id, record in pairs(pack.records) do
        records[id] = {renumber(record[1]), renumber(record[2])}
    end
    return cmsgpack.pack({pieces, records})
end

-- Removes 1 to 1000 records, and the claims on them (see handover.lua). Gives how many there were.
local function remove_records(failed, records, claims, ids)
    local changed = {}
    for _, id in ipairs(ids) do
        if redis.call('HDEL', records, record_fields(id)) == 0 then
            local pack, field = find_pack(failed, records, id)
            if pack then
                pack.records[id], changed[field] = nil, pack
            end
        end
    end
    for field, pack in pairs(changed) do
        if next(pack.records) then
            redis.call('HSET', records, field, encode_pack(pack))
        else
            redis.call('HDEL', records, field)
        end
    end
    redis.call('HDEL', claims, unpack(ids))
    return redis.call('ZREM', failed, unpack(ids))
end
