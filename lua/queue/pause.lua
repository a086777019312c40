-- pause: workers stop, or go on, taking a queue's jobs.
-- QUEUE: ready, notify, control
-- ARGV: is_paused:int
-- Returns 1 if that changed anything, else 0.

local ready, notify, control = KEYS.ready, KEYS.notify, KEYS.control

pass_memory_limit(notify)
if ARGV.is_paused == '1' then
    return redis.call('HSET', control, 'paused', '1')
end
wake(notify, redis.call('LLEN', ready))
return redis.call('HDEL', control, 'paused')
