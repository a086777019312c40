-- failed_read: records of the failed store. Changes nothing.
-- QUEUE: failed, records
-- ARGV: last_part:int
-- Then come the ids.
-- Returns for each id its parts up to that record_part, which are nil if there is no such record.
-- It stops early after a megabyte of payloads and history.

local failed, records = KEYS.failed, KEYS.records
local last_part = tonumber(ARGV.last_part)
local reply, bytes = {}, 0
for i = FIXED_ARGS + 1, #ARGV do
    local id = ARGV[i]
    local parts = {read_record(failed, records, id, 'payload')}
    if last_part >= PART_HISTORY then
        local _, history_field = record_fields(id)
        parts[2] = parts[1] and (redis.call('HGET', records, history_field) or '[]')
    end
    if last_part >= PART_SUMMARY then
        parts[3] = read_record(failed, records, id, 'summary')
    end
    if last_part >= PART_FAILED_AT then
        parts[4] = redis.call('ZSCORE', failed, id)
    end
    reply[i - FIXED_ARGS] = parts
    bytes = bytes + #(parts[1] or '') + #(parts[2] or '')
    if bytes > 1024 * 1024 then
        break
    end
end
return reply
