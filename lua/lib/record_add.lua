--#include failed

-- Gives the pack's bytes with the record added.
local function add_to_pack(bytes, id, summary, payload)
    local pack, index_of = decode_pack(bytes), {}
    for index, piece in ipairs(pack.pieces) do
        index_of[piece] = index
    end

    local function add_piece(indexes, piece)
        if piece == '' then
            return
        end
        if not index_of[piece] then
            pack.pieces[#pack.pieces + 1] = piece
            index_of[piece] = #pack.pieces
        end
        indexes[#indexes + 1] = index_of[piece]
    end

    -- Cuts where jobs tend to differ: around the id, after commas, and around numbers.
    local function cut(text)
        local indexes, start = {}, 1
        repeat
            local id_at = id ~= '' and string.find(text, id, start, true)
            local stretch = string.sub(text, start, id_at and id_at - 1 or -1)
            for words, number in string.gmatch(stretch, '([^,%d]*,?)(%w*)') do
                add_piece(indexes, words)
                add_piece(indexes, number)
            end
            if id_at then
                indexes[#indexes + 1], start = OWN_ID, id_at + #id
            end
        until not id_at
        return indexes
    end

    pack.records[id] = {cut(summary), cut(payload)}
    return cmsgpack.pack({pack.pieces, pack.records})
end

-- Gives whether a pack took the record. A large one gains too little to be worth the time.
local function pack_record(records, id, time, summary, payload)
    local PACK_BYTES, RECORD_BYTES = 3800, 2048
    for _, field in ipairs(#summary + #payload <= RECORD_BYTES and pack_fields(time) or {}) do
        local bytes = redis.call('HGET', records, field)
        if not bytes or #bytes < PACK_BYTES then
            redis.call('HSET', records, field, add_to_pack(bytes, id, summary, payload))
            return true
        end
    end
    return false
end

-- The id must be unused. A record with no history is stored in the least space.
local function add_record(failed, records, id, time, summary, payload, history)
    local summary_field, history_field, payload_field = record_fields(id)
    if history then
        redis.call('HMSET', records, summary_field, summary, history_field, history,
            payload_field, payload)
    elseif not pack_record(records, id, time, summary, payload) then
        redis.call('HMSET', records, summary_field, summary, payload_field, payload)
    end
    redis.call('ZADD', failed, time, id)
end
