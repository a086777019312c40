-- spelling_merge: jobs move to a queue from its other spelling (see proto/keys.h).
-- QUEUE: ready, notify, delayed, reserved, control, flows
-- KEYS: served, other_ready, other_notify, other_delayed, other_served, bare_reserved,
--       braced_delayed
-- ARGV: served_ms:int
-- Laravel's workers reserve jobs in `bare_reserved`. Unless `served_ms` is 0, this spelling is
-- marked for that long as served by a worker.
-- Returns 1 if it may have left jobs behind: call it again.

local other_ready, markers = KEYS.other_ready, KEYS.braced_delayed
local STEP = 500
local now = server_time()
local moved = 0

-- A dispatch that knows only the spelling with braces frees a unique key if it finds no job with
-- that id there. So a unique job that leaves is replaced by a marker, which is never due.
local function leave_marker(job)
    if markers == KEYS.other_delayed then
        local flow, id = read_flow(job)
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
        local owner = key and redis.call('HGET', KEYS.flows, 'u:' .. cjson.decode(key))
        if id and owner ~= cjson.decode(id) then
            redis.call('ZREM', markers, text)
        end
    end
end

local function move_ready(count)
    local jobs = read_front('LRANGE', other_ready, math.min(count, STEP))
    if jobs[1] then
        make_ready(this_queue, jobs)
        redis.call('LTRIM', other_ready, #jobs, -1)
        redis.call('LTRIM', KEYS.other_notify, #jobs, -1)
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

pass_memory_limit(KEYS.notify)
remove_spent_markers()
if ARGV.served_ms ~= '0' then
    redis.call('SET', KEYS.served, '', 'PX', ARGV.served_ms)
end

-- Laravel never renews a reservation, so one that has expired is over.
move_scored(KEYS.bare_reserved, KEYS.reserved, now)

if redis.call('EXISTS', KEYS.other_served) == 0 then
    move_ready(STEP)
    move_scored(KEYS.other_delayed, KEYS.delayed, '(+inf')
elseif redis.call('EXISTS', KEYS.ready) == 0
    and redis.call('HEXISTS', KEYS.control, 'paused') == 0 then
    -- Workers serve both spellings. They share the jobs, and must not pass them to and fro.
    move_ready(math.floor(redis.call('LLEN', other_ready) / 2))
end

wake(KEYS.notify, moved)
return (moved >= STEP or bytes_left <= 0) and 1 or 0
