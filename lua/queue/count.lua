-- count: how many jobs a queue has in each state. Changes nothing.
-- QUEUE: ready, delayed, reserved, failed, control, batches
-- Returns {ready, delayed, reserved, failed, 1 if paused, unfinished batches, rate, its period,
--          concurrency, the score of the last failure or nil, ms until a pause or hold ends,
--          `by` or nil, and for each group: rate, its period, concurrency, 1 if ordered},
-- where 0 is no limit.

local control = redis.call('HMGET', KEYS.control, 'paused', 'rate', 'period', 'concurrency',
    'held_until', 'by', 'group_rate', 'group_period', 'group_concurrency', 'ordered')
local held_ms = control[5] and math.max(0, math.ceil(control[5] - server_time() * 1000)) or 0
local parked = count_parked(KEYS.delayed)
return {
    redis.call('LLEN', KEYS.ready) + parked,
    redis.call('ZCARD', KEYS.delayed) - parked,
    redis.call('ZCARD', KEYS.reserved),
    redis.call('ZCARD', KEYS.failed),
    (control[1] or held_ms > 0) and 1 or 0,
    redis.call('ZCOUNT', KEYS.batches, UNFINISHED, '+inf'),
    tonumber(control[2]) or 0,
    tonumber(control[3]) or 0,
    tonumber(control[4]) or 0,
    redis.call('ZRANGE', KEYS.failed, -1, -1, 'WITHSCORES')[2] or false,
    control[1] and 0 or held_ms,
    control[6] ~= BY_NONE and control[6],
    tonumber(control[7]) or 0,
    tonumber(control[8]) or 0,
    tonumber(control[9]) or 0,
    control[10] and 1 or 0,
}
