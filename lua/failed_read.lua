-- failed_read: records of the failed store. Changes nothing.
-- KEYS: failed, records
-- ARGV: how many parts to give, id...
-- Returns for each id the first parts of {payload, history, summary, score}, which are nil if there
-- is no such record. It stops early after a megabyte of payloads and history.

--#include failed

local part_count = tonumber(ARGV[1])
local reply, bytes = {}, 0
for i = 2, #ARGV do
    local summary, history, payload = record_fields(ARGV[i])
    local parts = redis.call('HMGET', KEYS[2],
        unpack({payload, history, summary}, 1, math.min(part_count, 3)))
    if part_count > 1 and parts[1] then
        parts[2] = parts[2] or '[]'
    end
    if part_count == 4 then
        parts[4] = redis.call('ZSCORE', KEYS[1], ARGV[i])
    end
    reply[i - 1] = parts
    bytes = bytes + #(parts[1] or '') + #(parts[2] or '')
    if bytes > 1024 * 1024 then
        break
    end
end
return reply
