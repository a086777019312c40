-- reserve: due and expired jobs become ready, and ready jobs become reserved.
-- KEYS: for each queue, in the order to serve them: ready, notify, delayed, reserved, control,
--       witness
-- ARGV: holder, call number, jobs wanted (under 1000), lease ms, horizon ms,
--       what the last look suggests ('nothing': all is empty; 'backlog': all but the last queue,
--       which has jobs to spare, a confirmed serial and no need of tending; else '');
--       for each queue: quota, confirmed serial, flags ('t': tend it; 'w': its token woke us),
--       what to reclaim ('' for nothing, or 'TIME LENGTH' in ms: the leases that had expired by
--       that time, and are no longer than that),
--       the latest that the time in ms can be if the clock has not stepped, or 0
-- A queue gives up to its quota first; what is still wanted then comes from any, in order.
-- The call's jobs get the serials CALL000, CALL001 and so on.
-- Returns {} if 'nothing' was right, and {reserved payload...} if 'backlog' was.
-- Else the time in ms, then for each queue an error or
--   {state, jobs left ready, ms until a job is due, ms until a lease ends, {reserved payload...},
--    ms until its rate allows a start or 0, 1 if it has a concurrency limit,
--    the length of the shortest expired lease that was too long to reclaim or 0,
--    and if a large job is to be reclaimed: {its outline, a reference to it} (see outline.lua)}
-- where a time is -1 if beyond the horizon, and -2 if the queue was not tended.
--
-- Lua builds each function anew in every call, so the two usual cases return before most exist.

local KEYS_EACH, ARGS_EACH, FIXED_ARGS = 6, 5, 6
local last_key = #KEYS - KEYS_EACH -- the last queue's keys follow it
local is_backlog = ARGV[6] == 'backlog'

if ARGV[6] ~= '' then
    local absent = {is_backlog and KEYS[last_key + 5] or nil}
    for first = 1, is_backlog and last_key or #KEYS, KEYS_EACH do
        absent[#absent + 1] = KEYS[first]
        absent[#absent + 1] = KEYS[first + 2]
        absent[#absent + 1] = KEYS[first + 3]
    end
    if redis.call('EXISTS', unpack(absent)) > 0 then
        is_backlog = false
    elseif not is_backlog then
        return {}
    end
end

--#include clock
--#include front
--#include attempts
--#include witness

local now = server_time()
local wanted = tonumber(ARGV[3])
local taken = 0 -- from all queues

-- Reserves the first `count` ready jobs. The caller must witness that.
local function take(ready, notify, reserved, witness, confirmed, count)
    if read_witness(witness, confirmed) >= ARGV[2] * 1000 then
        error('STALE this call was given up before it arrived', 0)
    end
    local jobs = read_front('LRANGE', ready, count)
    if not jobs[1] then
        return jobs
    end

    -- Spelling a number costs as much as patching a job.
    local digits = {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9'}
    local score = string.format('%.3f', now + ARGV[4] / 1000)
    local scored, stem = {score, jobs[1]}, nil
    for i = 1, #jobs do
        local units = taken % 10
        if units == 0 or not stem then
            local tens = (taken - units) / 10
            local hundreds = (tens - tens % 10) / 10
            stem = ARGV[1] .. ':' .. ARGV[2] .. digits[hundreds + 1] .. digits[tens % 10 + 1]
        end
        local payload = add_lease(jobs[i], stem, digits[units + 1])
        jobs[i], scored[2 * i - 1], scored[2 * i] = payload, score, payload
        taken = taken + 1
    end

    -- A removal first, as in pass_memory_limit. Tokens are all alike, and the last ones go fastest.
    redis.call('LTRIM', notify, '0', '-' .. (digits[#jobs + 2] or #jobs + 1))
    redis.call('ZADD', reserved, unpack(scored))
    redis.call('LTRIM', ready, digits[#jobs + 1] or #jobs, '-1')
    return jobs
end

if is_backlog then
    local ready, notify, _, reserved, _, witness = unpack(KEYS, last_key + 1)
    local jobs = take(ready, notify, reserved, witness, ARGV[#ARGV - 3], wanted)
    if jobs[1] then
        -- Serials only grow. SET would renew the expiry, which is slow: calls that tend do that.
        redis.call('SETRANGE', witness, '0', ARGV[2] .. '999')
        return jobs
    end
end

--#include memory
--#include wake
--#include testify
--#include limit
--#include reclaim

local OPEN, PAUSED, EMPTY, LIMITED = 0, 1, 2, 3
local MIN_STEP_MS = 250 -- as in core/lease/lease_watch.c
local moves_left = 256

local function first_score(key)
    if redis.call('ZCOUNT', key, '-inf', now + ARGV[5] / 1000) > 0 then
        return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
    end
end

local function ms_until(score)
    return score and math.max(0, math.ceil((score - now) * 1000)) or -1
end

local function read_scored_up_to(key, cutoff)
    local count = redis.call('ZCOUNT', key, '-inf', cutoff)
    return read_front('ZRANGE', key, math.min(count, moves_left))
end

local function make_ready(queue, push, jobs)
    pass_memory_limit(queue.notify)
    redis.call(push, queue.ready, unpack(jobs))
    moves_left = moves_left - #jobs
    queue.waiting = queue.waiting + #jobs
    queue.owed_tokens = queue.owed_tokens + #jobs
    bytes_left = math.max(bytes_left, 1) -- so that one of them can start
end

-- Returns the ms until the next job is due.
local function promote_due(queue)
    local score = first_score(queue.delayed)
    local jobs = score and score <= now and read_scored_up_to(queue.delayed, now) or {}
    if jobs[1] then
        make_ready(queue, 'RPUSH', jobs)
        redis.call('ZREMRANGEBYRANK', queue.delayed, 0, #jobs - 1)
        score = first_score(queue.delayed)
    end
    return ms_until(score)
end

-- Expired jobs have waited their turn once, so they go to the front.
local function reclaim(queue)
    local before_ms, max_lease_ms = string.match(queue.reclaim, '(%d+) (%d+)')
    local cutoff = math.min(before_ms / 1000, now) -- the clock may have been set back since
    local choice = choose_abandoned(queue.reserved, read_scored_up_to(queue.reserved, cutoff),
        tonumber(max_lease_ms))
    if choice.jobs[1] then
        make_ready(queue, 'LPUSH', choice.jobs)
        redis.call('ZREM', queue.reserved, unpack(choice.jobs))
    end
    queue.passed_over_ms, queue.large = choice.passed_over_ms, choice.large
end

local function obey_control(queue)
    local control = redis.call('HMGET', queue.control, 'paused', 'rate', 'concurrency')
    if control[1] then
        queue.state = PAUSED
    elseif control[2] or control[3] then
        queue.limits_concurrency = control[3]
        queue.limit = read_limit(queue.control, queue.reserved, control[2], control[3], now * 1000)
    end
end

local function survey(queue, flags)
    if queue.expected_ms > 0 and now * 1000 > queue.expected_ms + MIN_STEP_MS then
        follow_clock(queue.control, queue.expected_ms, now * 1000)
    end
    queue.waiting = redis.call('LLEN', queue.ready)
    if queue.waiting < queue.quota or flags ~= '' then
        if queue.reclaim ~= '' then
            reclaim(queue)
        end
        queue.expiry = ms_until(first_score(queue.reserved))
        queue.due = promote_due(queue)
    end
    if queue.waiting == 0 then
        queue.state = redis.call('EXISTS', queue.delayed, queue.reserved) == 0 and EMPTY or OPEN
    else
        obey_control(queue)
    end
end

local function serve(queue)
    local jobs, reopening = {}, nil
    if queue.share > 0 then
        jobs = take(queue.ready, queue.notify, queue.reserved, queue.witness, queue.confirmed,
            queue.share)
    end
    if jobs[1] then
        write_witness(queue.witness, ARGV[2] .. '999')
        queue.waiting = queue.waiting - #jobs
    end
    if queue.limit then
        reopening = spend_limit(queue.limit, queue.control, #jobs, now * 1000)
        queue.state = reopening and queue.waiting > 0 and LIMITED or OPEN
    end
    if queue.waiting == 0 or queue.state ~= OPEN then
        if queue.owed_tokens > 0 or jobs[1] then
            redis.call('DEL', queue.notify)
        end
    elseif queue.owed_tokens > 0 then
        -- What we leave behind must wake another worker.
        pass_memory_limit(queue.notify)
        wake(queue.notify, math.min(queue.owed_tokens, queue.waiting))
    end
    return {queue.state, queue.waiting, queue.due, queue.expiry, jobs, reopening or 0,
        queue.limits_concurrency and 1 or 0, queue.passed_over_ms or 0, queue.large}
end

-- One queue's trouble, such as a key of the wrong type, must not stop the others.
local function guarded(step, queue, flags)
    local is_done, result = pcall(step, queue, flags)
    if is_done then
        return result
    end
    queue.failure = {err = type(result) == 'table' and result.err or result}
end

local function deal(queue, most)
    if queue.state == OPEN and not queue.failure then
        local ready = queue.limit and math.min(queue.limit.room, queue.waiting) or queue.waiting
        local count = math.min(most, wanted, ready - queue.share)
        queue.share, wanted = queue.share + count, wanted - count
    end
end

local queues = {}
for i = 0, #KEYS / KEYS_EACH - 1 do
    local key, argument = i * KEYS_EACH, FIXED_ARGS + i * ARGS_EACH
    local flags = ARGV[argument + 3]
    local queue = {
        ready = KEYS[key + 1], notify = KEYS[key + 2], delayed = KEYS[key + 3],
        reserved = KEYS[key + 4], control = KEYS[key + 5], witness = KEYS[key + 6],
        quota = tonumber(ARGV[argument + 1]), confirmed = ARGV[argument + 2],
        reclaim = ARGV[argument + 4], expected_ms = tonumber(ARGV[argument + 5]),
        owed_tokens = flags == 'w' and 1 or 0,
        state = OPEN, waiting = 0, share = 0, due = -2, expiry = -2,
    }
    guarded(survey, queue, flags)
    deal(queue, queue.quota)
    queues[i + 1] = queue
end

local reply = {math.floor(now * 1000)}
for i, queue in ipairs(queues) do
    if wanted > 0 then
        deal(queue, wanted)
    end
    reply[i + 1] = queue.failure or guarded(serve, queue) or queue.failure
end
return reply
