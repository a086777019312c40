-- failed_read: records of the failed store. Changes nothing.
-- QUEUE: failed, records
-- ARGV: parts:int
-- `parts` has a bit for each record_part to read. Then come the ids.
-- Returns {the time in ms, how many ids it has covered, then a list for each record_part}. A list
-- has nil where a record lacks that part. It stops early after 256 KB.

local failed, records, parts = KEYS.failed, KEYS.records, tonumber(ARGV.parts)
local ID_COUNT, MAX_BYTES, MAX_STEP = #ARGV - FIXED_ARGS, 256 * 1024, 32
local PARTS = {
    [PART_PAYLOAD] = {prefix = 'p:', packed = 'payload'},
    [PART_ATTEMPTS] = {prefix = 'h:'},
    [PART_SUMMARY] = {prefix = 's:', packed = 'summary'},
}
local lists, covered, bytes = {{}, {}, {}, {}}, parts == 0 and ID_COUNT or 0, 0

local function read_part(part, ids)
    if part == PART_FAILED_AT then
        local times = {}
        for i, id in ipairs(ids) do
            times[i] = redis.call('ZSCORE', failed, id)
        end
        return times
    end
    local prefix, packed, fields = PARTS[part].prefix, PARTS[part].packed, {}
    for i = 1, #ids do
        fields[i] = prefix .. ids[i]
    end
    local texts = redis.call('HMGET', records, unpack(fields))
    for i = 1, packed and #ids or 0 do
        texts[i] = texts[i] or read_record(failed, records, ids[i], packed)
    end
    return texts
end

-- Sizes are unknown until read, so the steps start small.
while covered < ID_COUNT and bytes <= MAX_BYTES do
    local step = math.min(covered + 1, MAX_STEP, ID_COUNT - covered,
        1 + math.floor((MAX_BYTES - bytes) * covered / (bytes + 1)))
    local ids = {unpack(ARGV, FIXED_ARGS + covered + 1, FIXED_ARGS + covered + step)}
    for part = PART_PAYLOAD, PART_FAILED_AT do
        local list = lists[part + 1]
        local texts = math.floor(parts / 2 ^ part) % 2 == 1 and read_part(part, ids) or {}
        for i = 1, #texts do
            list[covered + i], bytes = texts[i], bytes + #(texts[i] or '')
        end
    end
    covered = covered + step
end
return {math.floor(server_time() * 1000), covered, unpack(lists)}
