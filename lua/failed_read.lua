-- failed_read: records of the failed store. Changes nothing.
-- KEYS: failed, records
-- ARGV: how many parts to give, id...
-- Returns for each id the first parts of {payload, history, summary, score}, which are nil if there
-- is no such record. It stops early after a megabyte of payloads and history.

--#include record_read

local failed, records = KEYS[1], KEYS[2]
local part_count = tonumber(ARGV[1])
local reply, bytes = {}, 0
for i = 2, #ARGV do
    local id = ARGV[i]
    local parts = {read_record(failed, records, id, 'payload')}
    if part_count >= 2 then
        local _, history_field = record_fields(id)
        parts[2] = parts[1] and (redis.call('HGET', records, history_field) or '[]')
    end
    if part_count >= 3 then
        parts[3] = read_record(failed, records, id, 'summary')
    end
    if part_count == 4 then
        parts[4] = redis.call('ZSCORE', failed, id)
    end
    reply[i - 1] = parts
    bytes = bytes + #(parts[1] or '') + #(parts[2] or '')
    if bytes > 1024 * 1024 then
        break
    end
end
return reply
