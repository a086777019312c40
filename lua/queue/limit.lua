-- limit: sets or lifts a queue's limits (see lib/limit.lua).
-- QUEUE: ready, notify, control
-- ARGV: rate:int, period_ms:int, concurrency:int
-- 0 lifts a limit, and -1 leaves it as it is.
-- Returns 1.

local ready, notify, control = KEYS.ready, KEYS.notify, KEYS.control
local rate, period, concurrency = ARGV.rate, ARGV.period_ms, ARGV.concurrency

pass_memory_limit(notify)
if rate == '0' then
    redis.call('HDEL', control, 'rate', 'period', 'starts')
elseif rate ~= '-1' then
    redis.call('HMSET', control, 'rate', rate, 'period', period)
end
if concurrency == '0' then
    redis.call('HDEL', control, 'concurrency')
elseif concurrency ~= '-1' then
    redis.call('HSET', control, 'concurrency', concurrency)
end
wake(notify, redis.call('LLEN', ready))
return 1
