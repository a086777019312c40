-- The failed store: `failed`, a sorted set of ids by time, and `records`, a hash.
-- A record has three fields there, unless Redis was full. Then it has no attempts and, as a field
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

-- The id must be unused. A record with no attempts is stored in the least space.
local function add_record(failed, records, id, time, summary, payload, attempts)
    local summary_field, attempts_field, payload_field = record_fields(id)
    if attempts then
        redis.call('HMSET', records, summary_field, summary, attempts_field, attempts,
            payload_field, payload)
    elseif not pack_record(records, id, time, summary, payload) then
        redis.call('HMSET', records, summary_field, summary, payload_field, payload)
    end
    redis.call('ZADD', failed, time, id)
end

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

-- Removes 1 to 1000 records, and the claims of failed_export on them. Returns how many it found.
local function remove_records(failed, records, claims, ids)
    local fields, changed = {}, {}
    for i, id in ipairs(ids) do
        fields[3 * i - 2], fields[3 * i - 1], fields[3 * i] = record_fields(id)
    end
    local may_be_packed = redis.call('HDEL', records, unpack(fields)) < #fields
    for _, id in ipairs(may_be_packed and ids or {}) do
        local pack, field = find_pack(failed, records, id)
        if pack then
            pack.records[id], changed[field] = nil, pack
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

-- A job's failed attempts, as a JSON array.
local function read_attempts(key)
    local fields, attempts, lines = redis.call('HGETALL', key), {}, {}
    for i = 1, #fields, 2 do
        local attempt = tonumber(fields[i])
        if attempt then
            attempts[#attempts + 1] = attempt
            lines[attempt] = fields[i + 1]
        end
    end
    table.sort(attempts)
    for i, attempt in ipairs(attempts) do
        attempts[i] = lines[attempt]
    end
    return '[' .. table.concat(attempts, ',') .. ']'
end
