-- The work of lease/reserve.lua, which has the contract, and of the scripts that are like it.

local call_time = server_time()
local jobs_wanted = tonumber(ARGV.wanted)
local jobs_taken = 0 -- from all queues

local function check_call(serial_key, confirmed)
    if read_last_serial(serial_key, confirmed) >= ARGV.call_number * SERIALS_PER_CALL then
        error('STALE this call was given up before it arrived', 0)
    end
end

-- Puts far scores in `scored`, the arguments of ZADD, for the bulky among the jobs just taken.
local function start_far_leases(at, jobs, scored)
    local first_serial = ARGV.call_number * SERIALS_PER_CALL + jobs_taken - #jobs
    for i, job in ipairs(jobs) do
        if #job >= BULKY_JOB_BYTES then
            scored[2 * i - 1] = start_far_lease(KEYS[at + KEY_POSITION.reserved],
                KEYS[at + KEY_POSITION.renewals], lease_text(ARGV.owner, first_serial + i - 1),
                call_time, ARGV.lease_ms)
        end
    end
end

-- Gives each of `jobs` a lease, and adds it to the reserved set. The caller must then take them
-- from where they waited, and raise the last serial. The queue's keys follow KEYS[at].
local function lease_jobs(at, jobs)
    local notify, reserved = KEYS[at + KEY_POSITION.notify], KEYS[at + KEY_POSITION.reserved]
    local serial_key = KEYS[at + KEY_POSITION.last_serial]

    -- A removal first, as in pass_memory_limit. Tokens are all alike, and the last ones go fastest.
    redis.call('LTRIM', notify, '0', '-' .. (DIGITS[#jobs + 2] or #jobs + 1))

    local has_large = false
    local score = string.format('%.3f', call_time + ARGV.lease_ms / 1000)
    local scored, stem = {score, jobs[1], nil, nil, nil, nil, nil, nil}, nil -- room saves regrowth
    for i = 1, #jobs do
        local units = jobs_taken % 10
        if units == 0 or not stem then
            local tens = (jobs_taken - units) / 10
            local hundreds = (tens - tens % 10) / 10
            stem = ARGV.owner .. ':' .. ARGV.call_number
                .. DIGITS[hundreds + 1] .. DIGITS[tens % 10 + 1]
        end
        local scratch = #jobs[i] >= SPLICED_JOB_BYTES and serial_key
        local payload = add_lease(jobs[i], stem, DIGITS[units + 1], scratch)
        has_large = has_large or scratch
        jobs[i], scored[2 * i - 1], scored[2 * i] = payload, score, payload
        jobs_taken = jobs_taken + 1
    end
    if has_large then
        write_last_serial(serial_key, ARGV.call_number .. '999') -- its key was the scratch key
        start_far_leases(at, jobs, scored)
    end
    redis.call('ZADD', reserved, unpack(scored))
end

-- Reserves the first `count` ready jobs.
local function reserve_jobs(at, confirmed, count)
    local ready = KEYS[at + KEY_POSITION.ready]
    check_call(KEYS[at + KEY_POSITION.last_serial], confirmed)
    local jobs = read_front('LRANGE', ready, count)
    if jobs[1] then
        lease_jobs(at, jobs)
        redis.call('LTRIM', ready, DIGITS[#jobs + 1] or #jobs, '-1')
    end
    return jobs
end

local moves_left = 256
local call_horizon = string.format('%.6f', call_time + ARGV.horizon_ms / 1000)

local function first_score(key)
    if redis.call('ZCOUNT', key, '-inf', call_horizon) > 0 then
        return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
    end
end

local function ms_until(score)
    return score and math.max(0, math.ceil((score - call_time) * 1000)) or BEYOND_HORIZON
end

local function read_scored_up_to(key, cutoff)
    local count = redis.call('ZCOUNT', key, '-inf', cutoff)
    return read_front('ZRANGE', key, math.min(count, moves_left))
end

local function move_to_ready(queue, jobs, is_to_front)
    pass_memory_limit(queue.notify)
    make_ready(queue, jobs, 1, is_to_front)
    moves_left = moves_left - #jobs
    queue.waiting = queue.waiting + #jobs
    queue.owed_tokens = queue.owed_tokens + #jobs
    bytes_left = math.max(bytes_left, 1) -- so that one of them can start
end

-- Returns the ms until the next job is due.
local function promote_due(queue)
    local score = first_score(queue.delayed)
    local jobs = score and score <= call_time and read_scored_up_to(queue.delayed, call_time) or {}
    if jobs[1] then
        move_to_ready(queue, jobs, false)
        redis.call('ZREMRANGEBYRANK', queue.delayed, 0, #jobs - 1)
        score = first_score(queue.delayed)
    end
    return ms_until(score)
end

-- Expired jobs have waited their turn once, so they go to the front.
local function reclaim_expired(queue)
    -- The clock may have gone back since the caller saw that time.
    local cutoff = math.min(queue.options.reclaim_before_ms / 1000, call_time)
    local choice = choose_abandoned(queue.reserved, read_scored_up_to(queue.reserved, cutoff),
        queue.options.reclaim_max_lease_ms)
    if choice.jobs[1] then
        move_to_ready(queue, choice.jobs, true)
        redis.call('ZREM', queue.reserved, unpack(choice.jobs))
    end
    queue.passed_over_ms, queue.large = choice.passed_over_ms, choice.large
end

local function read_control(queue)
    local control = redis.call('HMGET', queue.control, 'paused', 'rate', 'concurrency',
        'held_until', 'by')
    if queue.options.is_declared == 1 and redis.call('HEXISTS', queue.control, 'declaration') == 0
    then
        queue.state, queue.has_groups = QUEUE_UNDECLARED, false
        return
    end
    queue.has_groups = control[5]
    if control[4] and tonumber(control[4]) <= call_time * 1000 then
        control[4] = redis.call('HDEL', queue.control, 'held_until') and false
    end
    if control[1] then
        queue.state = QUEUE_PAUSED
    elseif control[4] then
        queue.state, queue.reopening = QUEUE_LIMITED, ms_until(control[4] / 1000)
    elseif control[2] or control[3] then
        queue.limits_concurrency = control[3]
        queue.limit = read_limit(queue.control, queue.reserved, control[2], control[3],
            call_time * 1000)
    end
end

local function inspect_queue(queue)
    local expected_ms = queue.options.expected_ms
    if expected_ms > 0 and call_time * 1000 > expected_ms + MIN_CLOCK_STEP_MS then
        queue.clock_step = {from_ms = expected_ms, to_ms = call_time * 1000}
        follow_clock(queue.control, queue.clock_step)
    end
    queue.waiting = redis.call('LLEN', queue.ready)
    if queue.waiting < queue.options.quota or queue.options.should_promote == 1 then
        local far_expiry = pull_back_expired(queue.reserved,
            KEYS[queue.at + KEY_POSITION.renewals], call_time, call_horizon)
        if queue.options.reclaim_before_ms ~= 0 then
            reclaim_expired(queue)
        end
        local expiry = first_score(queue.reserved) or far_expiry
        queue.expiry = ms_until(far_expiry and math.min(expiry, far_expiry) or expiry)
        queue.due = promote_due(queue)
    end
    if queue.waiting > 0 then
        return read_control(queue)
    end

    -- EXISTS counts a key each time that it is named, so one call answers two questions.
    local control = queue.control
    local found = redis.call('EXISTS', queue.delayed, queue.reserved, control, control, control)
    queue.has_groups = found >= 3 and redis.call('HEXISTS', control, 'by') == 1
    if found % 3 == 0 then
        queue.state = QUEUE_EMPTY
    elseif queue.has_groups then
        read_control(queue)
    end
end

local function serve_queue(queue)
    local jobs, source = {}, queue.source
    if queue.share > 0 then
        jobs = source and source.reserve(queue)
            or reserve_jobs(queue.at, queue.options.confirmed_serial, queue.share)
    end
    if jobs[1] then
        write_last_serial(queue.last_serial, ARGV.call_number .. '999')
        queue.waiting = queue.waiting - #jobs
    end
    if queue.limit then
        queue.reopening = spend_limit(queue.limit, queue.control, #jobs, call_time * 1000)
        queue.state = queue.reopening and queue.waiting > 0 and QUEUE_LIMITED or QUEUE_OPEN
    end
    if source then
        source.conclude(queue)
        if queue.waiting == 0 then -- what its groups may not start goes to the queues after it
            jobs_wanted = jobs_wanted + queue.share - #jobs
        end
    end
    if queue.waiting == 0 or queue.state ~= QUEUE_OPEN then
        if queue.owed_tokens > 0 or jobs[1] then
            redis.call('DEL', queue.notify)
        end
    elseif queue.owed_tokens > 0 then
        -- What we leave behind must wake another worker.
        pass_memory_limit(queue.notify)
        wake(queue.notify, math.min(queue.owed_tokens, queue.waiting))
    end
    return {queue.state, queue.waiting, queue.due, queue.expiry, jobs, queue.reopening or 0,
        queue.limits_concurrency and 1 or 0, queue.passed_over_ms or 0,
        queue.has_groups and (queue.group_names or {}) or 0, queue.large}
end

-- One queue's trouble, such as a key of the wrong type, must not stop the others.
local function guarded(step, queue)
    local is_done, result = pcall(step, queue)
    if is_done then
        return result
    end
    queue.failure = {err = type(result) == 'table' and result.err or result}
end

-- Adds up to `max_count` to the number of jobs that the queue will give.
local function allot_jobs(queue, max_count)
    if queue.state == QUEUE_OPEN and not queue.failure then
        local ready = queue.limit and math.min(queue.limit.room, queue.waiting) or queue.waiting
        local count = math.min(max_count, jobs_wanted, ready - queue.share)
        queue.share, jobs_wanted = queue.share + count, jobs_wanted - count
    end
end

-- The arguments and keys of the call's queue with this number, and what we have found out so far.
local function open_queue(number)
    local options, at = repeated_args(number), (number - 1) * FIXED_KEYS
    return {
        ready = KEYS[at + KEY_POSITION.ready], notify = KEYS[at + KEY_POSITION.notify],
        delayed = KEYS[at + KEY_POSITION.delayed], reserved = KEYS[at + KEY_POSITION.reserved],
        control = KEYS[at + KEY_POSITION.control],
        last_serial = KEYS[at + KEY_POSITION.last_serial],
        at = at, options = options, owed_tokens = options.was_woken,
        state = QUEUE_OPEN, waiting = 0, share = 0, due = NOT_CHECKED, expiry = NOT_CHECKED,
    }
end

-- `group_source` serves the queues that have groups. Without it they give no jobs, and the caller
-- must ask again with reserve_groups.
local function reserve_from_all(group_source)
    local queues, reply = {}, {{}, math.floor(call_time * 1000)}
    for i = 1, #KEYS / FIXED_KEYS do
        local queue = open_queue(i)
        queues[i] = queue
        guarded(inspect_queue, queue)
        if queue.has_groups and not group_source then
            queue.state, queue.limit, queue.due = QUEUE_LIMITED, nil, 0
        elseif queue.has_groups and not queue.failure then
            queue.source = group_source
            guarded(group_source.inspect, queue)
        end
        allot_jobs(queue, queue.options.quota)
    end
    for i, queue in ipairs(queues) do
        if jobs_wanted > 0 then
            allot_jobs(queue, jobs_wanted)
        end
        reply[i + 2] = queue.failure or guarded(serve_queue, queue) or queue.failure
    end
    return reply
end

-- Whether the queues whose keys are KEYS[1..last] have no jobs, and the key `also` is absent too.
local function are_queues_empty(last, also)
    local keys = {also}
    for at = 0, last - 1, FIXED_KEYS do
        keys[#keys + 1] = KEYS[at + KEY_POSITION.ready]
        keys[#keys + 1] = KEYS[at + KEY_POSITION.delayed]
        keys[#keys + 1] = KEYS[at + KEY_POSITION.reserved]
    end
    return redis.call('EXISTS', unpack(keys)) == 0
end
