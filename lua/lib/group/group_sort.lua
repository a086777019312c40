-- How jobs move from the ready list to their groups.

local SORT_BYTES = 192 * 1024
local sorts_left, sort_bytes_left = 150, SORT_BYTES -- for the whole script

-- Beyond this many groups with waiting jobs, new jobs stay in the ready list. It leaves most ranges
-- free, so one is soon found.
local MAX_GROUPS = 1000000

local function has_room_for_groups(set)
    return set.totals.parked < MAX_GROUPS or redis.call('ZCARD', set.heads) < MAX_GROUPS
end

-- A sorted set holds no bytes twice, so a job that has a twin there is parked with a mark.
local function mark_twin(payload, position)
    return add_uncounted_lease(payload, string.format('~%.0f', position))
end

local function unmark_twin(payload)
    local before, mark, after = string.match(payload, '^(%s*{)"lease":"~%d+%?"([,}])()')
    if not before then
        return payload
    end
    return (mark == ',' and before or '') .. string.sub(payload, after)
end

local function unused_range(set)
    local totals = set.totals
    totals.range = totals.parked > 0 and totals.range % (RANGES - 1) + 1 or 1
    while set.new_ranges[totals.range]
        or redis.call('ZCOUNT', set.delayed, range_bounds(totals.range)) > 0 do
        totals.range = (totals.range + 1000003) % (RANGES - 1) + 1
    end
    set.new_ranges[totals.range] = true
    return totals.range
end

-- Sets aside `count` positions ahead of all others, and returns the first.
local function positions_in_front(set, count)
    set.totals.first = math.max(0, set.totals.first - count)
    return set.totals.first
end

local function position_at_back(set)
    set.totals.last = math.min(set.totals.last + 1, POSITIONS - 1)
    return set.totals.last
end

-- A job that has started before goes back where it was. Its lease has expired if it is `started`.
local function old_position(set, job, returning_share)
    if returning_share then
        return redis.call('HEXISTS', set.returning, job) == 1 -- a twin may have taken it
            and drop_share(set, 'returning', job, returning_share)
    end
    local share = string.find(job, '"lease":"', 1, true) and redis.call('HGET', set.started, job)
    return share and drop_share(set, 'started', job, share)
end

-- Nothing in a payload says that it was pushed to the front, so the control hash counts those jobs.
local function note_front(control, count)
    if redis.call('HEXISTS', control, 'by') == 1 then
        redis.call('HINCRBY', control, 'front', count)
    end
end

-- The ready jobs at these indexes are deleted. No other job may inherit a place in front.
local function uncount_front(control, indexes)
    local front, deleted = tonumber(redis.call('HGET', control, 'front')) or 0, 0
    for _, index in ipairs(indexes) do
        deleted = deleted + (index < front and 1 or 0)
    end
    if deleted > 0 and redis.call('HINCRBY', control, 'front', -deleted) == 0 then
        redis.call('HDEL', control, 'front')
    end
end

-- Their positions are set aside at once, as sorting them may take several calls.
local function claim_front(set)
    local totals = set.totals
    if set.front > 0 then
        totals.in_front = (totals.in_front or 0) + set.front
        totals.next_front, set.front = positions_in_front(set, totals.in_front), 0
        redis.call('HDEL', set.control, 'front')
    end
end

local function choose_positions(set, jobs)
    local shares = redis.call('EXISTS', set.returning) == 1
        and redis.call('HMGET', set.returning, unpack(jobs)) or {}
    local positions, totals = {}, set.totals
    claim_front(set)
    for i = 1, #jobs do
        positions[i] = old_position(set, jobs[i], shares[i])
        if not positions[i] and totals.in_front then
            positions[i], totals.next_front = totals.next_front, totals.next_front + 1
            totals.in_front = totals.in_front > 1 and totals.in_front - 1 or nil
        end
        positions[i] = positions[i] or position_at_back(set)
    end
    return positions
end

-- Returns the score to park the job at.
local function join_group(set, group, position)
    if group.waiting == 0 then
        group.range = unused_range(set)
        send_to_back(set, group)
    end
    if not group.head or position < group.head then
        group.head = position
        end_drift(group)
    end
    count_waiting(set, change_group(set, group), 1)
    return parked_score(group.range, position)
end

local function park(set, scored)
    if redis.call('ZADD', set.delayed, 'NX', unpack(scored)) == #scored / 2 then
        return
    end
    for i = 1, #scored, 2 do
        local score, job = scored[i], scored[i + 1]
        if tonumber(redis.call('ZSCORE', set.delayed, job)) ~= score then
            redis.call('ZADD', set.delayed, score, mark_twin(job, position_of(score)))
        end
    end
end

-- The first ready jobs and the names of their groups, as many as this script has time for. A flood
-- in an earlier queue may have used that up. This one still gets a job, unless they are large.
local function read_unsorted(set)
    local others_bytes, read_name, names = bytes_left, group_reader(set.by), {}
    bytes_left = sort_bytes_left > -SORT_BYTES and math.max(sort_bytes_left, 1) or 0
    local jobs = read_front('LRANGE', set.ready, math.min(set.unsorted, math.max(sorts_left, 1)))
    bytes_left = others_bytes

    for i = 1, #jobs do
        sort_bytes_left = sort_bytes_left - #jobs[i]
        names[i] = (i == 1 or php_tokens_read < MAX_PHP_TOKENS) and read_name(jobs[i]) or nil
        jobs[i] = names[i] and jobs[i]
    end
    return jobs, names
end

-- Parks the first of the `set.unsorted` ready jobs, and returns how many.
local function sort_ready(set)
    local jobs, names = read_unsorted(set)
    if not jobs[1] then
        return 0
    end
    load_groups(set, names)

    local positions, scored = choose_positions(set, jobs), {}
    set.new_ranges = {}
    for i = 1, #jobs do
        scored[2 * i - 1] = join_group(set, set.loaded[names[i]], positions[i])
        scored[2 * i] = jobs[i]
    end
    park(set, scored)
    redis.call('LTRIM', set.ready, #jobs, -1)
    redis.call('LTRIM', set.notify, 0, -#jobs - 1)
    sorts_left, set.unsorted = sorts_left - #jobs, set.unsorted - #jobs
    return #jobs
end
