-- task_read: what is known of some tasks.
-- KEYS: control
-- Each task has a state key and a lock key, and its name as an argument.
-- Returns for each task: description, next instant, last outcome, holder of its lock, since when,
-- 1 if it is paused by name, when the holder's lease ended, if it has, 1 if all are paused, and its
-- last failure. Those two times are in ms.
-- Last come when it last succeeded, in ms too, and its counts from TASK_DONE to TASK_MISSED.

local now = server_time()
local results = {}

for i = 1, (#KEYS - 1) / 2 do
    local about, upcoming, last, failure =
        unpack(redis.call('HMGET', KEYS[2 * i], 'about', 'next', 'last', 'failure'))
    local holder, expiry, since =
        unpack(redis.call('HMGET', KEYS[2 * i + 1], 'holder', 'expiry', 'since'))
    local all, own = unpack(redis.call('HMGET', KEYS.control, 'paused', 'paused:' .. ARGV[i]))
    local has_lapsed = holder and tonumber(expiry) <= now
    local totals = redis.call('HMGET', KEYS[2 * i], 'succeeded', 'count:done', 'count:pushed',
        'count:failed', 'count:skipped', 'count:missed')
    results[i] = {about, tonumber(upcoming) or false, last, holder, tonumber(since) or false,
        own and 1 or 0, has_lapsed and expiry * 1000 or false, all and 1 or 0, failure, totals}
end
return results
