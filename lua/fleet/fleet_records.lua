-- fleet_records: what some workers last said. Changes nothing.
-- The keys are up to 100 workers' records.
-- Returns for each {ms until it expires, record}, or {} if it has.

local reply = {}
for i, key in ipairs(KEYS) do
    local record = redis.call('GET', key)
    reply[i] = record and {redis.call('PTTL', key), record} or {}
end
return reply
