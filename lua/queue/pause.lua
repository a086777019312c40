-- pause: workers stop, or go on, taking a queue's jobs.
-- QUEUE: ready, notify, delayed, control
-- ARGV: pause_ms:int
-- `pause_ms` is how long to pause: PAUSE_FOREVER, or 0 to resume. It replaces any pause or hold.
-- Returns 1.

local notify, control, pause_ms = KEYS.notify, KEYS.control, tonumber(ARGV.pause_ms)
local now = server_time()

redis.call('HDEL', control, 'paused', 'held_until') -- a removal first, which a full Redis allows
if pause_ms == PAUSE_FOREVER then
    redis.call('HSET', control, 'paused', '1')
    return 1
elseif pause_ms > 0 then
    hold_queue(control, now * 1000 + pause_ms)
end
wake(notify, redis.call('LLEN', KEYS.ready) + count_parked(KEYS.delayed))
return 1
