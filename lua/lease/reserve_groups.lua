-- reserve_groups: reserve, for queues of which some have groups (see lib/group/group_store.lua).
-- QUEUE: ready, notify, delayed, reserved, control, last_serial, renewals, groups, turns, timers,
--        sizes, heads, started, returning, ended
-- LIKE: reserve

local is_full = is_redis_full(KEYS.last_serial)

local function inspect(queue)
    local set = open_groups(group_keys(queue.at), call_time)
    check_call(queue.last_serial, queue.options.confirmed_serial)
    set.totals.clock_step = queue.clock_step or set.totals.clock_step
    queue.owed_tokens = queue.owed_tokens + update_groups(set, is_full, jobs_wanted > 0)
    queue.groups, queue.waiting = set, set.is_closed and 0 or math.max(0, set.totals.parked)
end

local function reserve(queue)
    local set = queue.groups
    local taken = take_turns(set, queue.share)
    local jobs, started = {}, {}
    if taken.jobs[1] then
        for i, job in ipairs(taken.jobs) do
            jobs[i] = unmark_twin(job)
        end
        lease_jobs(queue.at, jobs)
        for i, job in ipairs(jobs) do
            started[2 * i - 1], started[2 * i] = job, taken.shares[i]
        end
        redis.call('ZREM', set.delayed, unpack(taken.jobs))
        redis.call('HMSET', set.started, unpack(started))
    end
    queue.group_names = taken.names
    return jobs
end

-- What keeps a queue with waiting jobs from starting any.
local function closed_state(set)
    local paused = redis.call('ZCOUNT', set.timers, FOREVER_MS, '+inf')
    return paused > 0 and paused == redis.call('ZCARD', set.heads) and QUEUE_PAUSED or QUEUE_LIMITED
end

-- The ms until the groups next need a call, if that is before `due`.
local function next_call_ms(set, due)
    if set.is_busy or set.unsorted > 0 and set.may_sort then
        return 0
    end
    local timer = redis.call('ZRANGE', set.timers, '0', '0', 'WITHSCORES')[2]
    local ms = timer and ms_until(timer / 1000)
    return ms and ms <= (due >= 0 and due or tonumber(ARGV.horizon_ms)) and ms or due
end

-- The report counts as ready only about as many jobs as could start, so no handler starts in vain.
local function conclude(queue)
    local set = queue.groups
    save_groups(set)

    local parked = set.is_closed and 0 or math.max(0, set.totals.parked)
    local open, each = redis.call('ZCARD', set.turns), concurrency_of(set, {})
    local left_unsorted = is_full and not set.may_sort and set.unsorted or 0
    queue.waiting = math.min(parked, open * (each or parked)) + left_unsorted
    if queue.waiting == 0 and queue.state ~= QUEUE_PAUSED and queue.state ~= QUEUE_EMPTY then
        queue.state = parked > 0 and closed_state(set) or QUEUE_OPEN
    end
    queue.due = next_call_ms(set, queue.due)
    queue.limits_concurrency = limits_concurrency(set.control)
end

return reserve_from_all({inspect = inspect, reserve = reserve, conclude = conclude})
