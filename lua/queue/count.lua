-- count: how many jobs a queue has in each state. Changes nothing.
-- QUEUE: ready, delayed, reserved, failed, control, batches
-- Returns {ready, delayed, reserved, failed, 1 if paused, unfinished batches, rate, its period,
--          concurrency, the score of the last failure or nil}, where 0 is no limit.

local control = redis.call('HMGET', KEYS.control, 'paused', 'rate', 'period', 'concurrency')
return {
    redis.call('LLEN', KEYS.ready),
    redis.call('ZCARD', KEYS.delayed),
    redis.call('ZCARD', KEYS.reserved),
    redis.call('ZCARD', KEYS.failed),
    control[1] and 1 or 0,
    redis.call('ZCOUNT', KEYS.batches, UNFINISHED, '+inf'),
    tonumber(control[2]) or 0,
    tonumber(control[3]) or 0,
    tonumber(control[4]) or 0,
    redis.call('ZRANGE', KEYS.failed, -1, -1, 'WITHSCORES')[2] or false,
}
