-- task_publish: a scheduler says which tasks it has. A new or retimed one has missed nothing.
-- KEYS: tasks, history
-- ARGV: listed_ms:int
-- REPEATED: scope, about, timing, next:int, start:int
-- Each task also has a state key. `next` is its next instant, and `start` is where a new or retimed
-- task starts.
-- Returns for each task the time up to which its instants have been dealt with.

local tasks, listed_ms = KEYS.tasks, ARGV.listed_ms
local MAX_REMOVED = 1000

local now = server_time()
pass_memory_limit(KEYS.history)

local stale = math.min(redis.call('ZCOUNT', tasks, '-inf', now), MAX_REMOVED)
if stale > 0 then
    redis.call('ZREMRANGEBYRANK', tasks, 0, stale - 1)
end

-- The clock has gone back, which must not keep tasks listed for longer.
local listed_until = now + listed_ms / 1000
local ahead = redis.call('ZRANGEBYSCORE', tasks, listed_until + 1, '+inf', 'LIMIT', 0, MAX_REMOVED)
for _, scope in ipairs(ahead) do
    redis.call('ZADD', tasks, listed_until, scope)
end

local results = {}
for i = 1, REPEATS do
    local state, task = KEYS[FIXED_KEYS + i], repeated_args(i)
    results[i] = redis.call('HGET', state, 'timing') == task.timing
        and read_seen(state, now, task.start) or task.start
    redis.call('HMSET', state, 'about', task.about, 'timing', task.timing, 'next', task.next,
        'seen', results[i])
    redis.call('EXPIRE', state, TASK_SECONDS)
    redis.call('ZADD', tasks, listed_until, task.scope)
end
redis.call('PEXPIRE', tasks, listed_ms)
return results
