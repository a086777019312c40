--#include pack_find

local function join_pieces(pack, id, indexes)
    local pieces = {}
    for i, index in ipairs(indexes) do
        pieces[i] = index == OWN_ID and id or pack.pieces[index]
    end
    return table.concat(pieces)
end

-- Gives a record's 'summary' or 'payload', or false if there is no such record.
local function read_record(failed, records, id, part)
    local summary_field, _, payload_field = record_fields(id)
    local text = redis.call('HGET', records, part == 'summary' and summary_field or payload_field)
    local pack = not text and find_pack(failed, records, id)
    if not pack then
        return text
    end
    return join_pieces(pack, id, pack.records[id][part == 'summary' and 1 or 2])
end
