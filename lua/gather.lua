-- gather: jobs move to a queue from its other spelling (see proto/keys.h).
-- KEYS: ready, notify, delayed, served, of this spelling; the same of the other; reserved, control,
--       and the set in which Laravel's workers reserve jobs of the spelling without braces
-- ARGV: for how many ms to mark this spelling as served by a worker, or 0
-- Returns 1 if it may have left jobs behind: call it again.

--#include clock
--#include front
--#include memory
--#include wake

local ready, notify, delayed, served = unpack(KEYS, 1, 4)
local other_ready, other_notify, other_delayed, other_served = unpack(KEYS, 5, 8)
local reserved, control, stock_reserved = unpack(KEYS, 9, 11)

local STEP = 500
local now = server_time()
local moved = 0

local function move_ready(count)
    local jobs = read_front('LRANGE', other_ready, math.min(count, STEP))
    if jobs[1] then
        redis.call('RPUSH', ready, unpack(jobs))
        redis.call('LTRIM', other_ready, #jobs, -1)
        redis.call('LTRIM', other_notify, #jobs, -1)
        moved = moved + #jobs
    end
end

local function move_scored(from, to, latest)
    local count = math.min(redis.call('ZCOUNT', from, '-inf', latest), STEP)
    for _, job in ipairs(read_front('ZRANGE', from, count)) do
        redis.call('ZADD', to, redis.call('ZSCORE', from, job), job)
        redis.call('ZREM', from, job)
        moved = moved + 1
    end
end

pass_memory_limit(notify)
if ARGV[1] ~= '0' then
    redis.call('SET', served, '', 'PX', ARGV[1])
end

-- Laravel never renews a reservation, so one that has expired is over.
move_scored(stock_reserved, reserved, now)

if redis.call('EXISTS', other_served) == 0 then
    move_ready(STEP)
    move_scored(other_delayed, delayed, '+inf')
elseif redis.call('EXISTS', ready) == 0 and redis.call('HEXISTS', control, 'paused') == 0 then
    -- Workers serve both spellings. They share the jobs, and must not pass them to and fro.
    move_ready(math.floor(redis.call('LLEN', other_ready) / 2))
end

wake(notify, moved)
return (moved >= STEP or bytes_left <= 0) and 1 or 0
