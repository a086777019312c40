-- gather: jobs move to a queue from its other spelling (see proto/keys.h).
-- KEYS: ready, notify, delayed, served, of this spelling; the same of the other; reserved, control;
--       reserved without braces, where Laravel's workers hold jobs; delayed with braces; flows
-- ARGV: for how many ms to mark this spelling as served by a worker, or 0
-- Returns 1 if it may have left jobs behind: call it again.

--#include clock
--#include flow_of
--#include front
--#include memory
--#include wake

local ready, notify, delayed, served = unpack(KEYS, 1, 4)
local other_ready, other_notify, other_delayed, other_served = unpack(KEYS, 5, 8)
local reserved, control, stock_reserved, markers, flow_fields = unpack(KEYS, 9, 13)

local STEP = 500
local now = server_time()
local moved = 0

-- A dispatch that knows only the spelling with braces frees a unique key if it finds no job with
-- that id there. So a unique job that leaves is replaced by a marker, which is never due.
local function leave_marker(job)
    if markers == other_delayed then
        local flow, id = flow_of(job)
        if flow and flow.unique then
            redis.call('ZADD', markers, '+inf', string.format('{"uuid":%s,"key":%s}',
                cjson.encode(flow.root or id), cjson.encode(flow.unique)))
        end
    end
end

-- Looks at another page of them each second.
local function remove_spent_markers()
    local count = redis.call('ZCOUNT', markers, '+inf', '+inf')
    if count == 0 then
        return
    end
    local first = math.floor(now) % math.ceil(count / STEP) * STEP
    local page = redis.call('ZRANGEBYSCORE', markers, '+inf', '+inf', 'LIMIT', first, STEP)
    for _, text in ipairs(page) do
        local id, key = string.match(text, '^{"uuid":(".-"),"key":(".*")}$')
        local holder = key and redis.call('HGET', flow_fields, 'u:' .. cjson.decode(key))
        if id and holder ~= cjson.decode(id) then
            redis.call('ZREM', markers, text)
        end
    end
end

local function move_ready(count)
    local jobs = read_front('LRANGE', other_ready, math.min(count, STEP))
    if jobs[1] then
        redis.call('RPUSH', ready, unpack(jobs))
        redis.call('LTRIM', other_ready, #jobs, -1)
        redis.call('LTRIM', other_notify, #jobs, -1)
        moved = moved + #jobs
        for _, job in ipairs(jobs) do
            leave_marker(job)
        end
    end
end

local function move_scored(from, to, latest)
    local count = math.min(redis.call('ZCOUNT', from, '-inf', latest), STEP)
    for _, job in ipairs(read_front('ZRANGE', from, count)) do
        redis.call('ZADD', to, redis.call('ZSCORE', from, job), job)
        redis.call('ZREM', from, job)
        leave_marker(job)
        moved = moved + 1
    end
end

pass_memory_limit(notify)
remove_spent_markers()
if ARGV[1] ~= '0' then
    redis.call('SET', served, '', 'PX', ARGV[1])
end

-- Laravel never renews a reservation, so one that has expired is over.
move_scored(stock_reserved, reserved, now)

if redis.call('EXISTS', other_served) == 0 then
    move_ready(STEP)
    move_scored(other_delayed, delayed, '(+inf')
elseif redis.call('EXISTS', ready) == 0 and redis.call('HEXISTS', control, 'paused') == 0 then
    -- Workers serve both spellings. They share the jobs, and must not pass them to and fro.
    move_ready(math.floor(redis.call('LLEN', other_ready) / 2))
end

wake(notify, moved)
return (moved >= STEP or bytes_left <= 0) and 1 or 0
