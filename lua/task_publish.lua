-- task_publish: a scheduler says which tasks it has. A new or retimed one has missed nothing.
-- KEYS: tasks, history; for each task: state
-- ARGV: ms to stay listed; for each task: scope, description, timing, next instant, where it starts
-- Returns for each task the time up to which its instants have been dealt with.

--#include clock
--#include memory
--#include task_state

local tasks, listed_ms = KEYS[1], ARGV[1]
local ARGS_EACH, MOST_REMOVED = 5, 1000

local now = server_time()
pass_memory_limit(KEYS[2])

local stale = math.min(redis.call('ZCOUNT', tasks, '-inf', now), MOST_REMOVED)
if stale > 0 then
    redis.call('ZREMRANGEBYRANK', tasks, 0, stale - 1)
end

-- The clock has gone back, which must not keep tasks listed for longer.
local listed_until = now + listed_ms / 1000
local ahead = redis.call('ZRANGEBYSCORE', tasks, listed_until + 1, '+inf', 'LIMIT', 0, MOST_REMOVED)
for _, scope in ipairs(ahead) do
    redis.call('ZADD', tasks, listed_until, scope)
end

local results = {}
for i = 1, #KEYS - 2 do
    local state, first = KEYS[i + 2], 2 + (i - 1) * ARGS_EACH
    local scope, about, timing, upcoming, start = unpack(ARGV, first, first + ARGS_EACH - 1)
    results[i] = redis.call('HGET', state, 'timing') == timing and read_seen(state, now, start)
        or tonumber(start)
    redis.call('HMSET', state, 'about', about, 'timing', timing, 'next', upcoming,
        'seen', results[i])
    redis.call('EXPIRE', state, TASK_SECONDS)
    redis.call('ZADD', tasks, listed_until, scope)
end
redis.call('PEXPIRE', tasks, listed_ms)
return results
