-- When a queue's `by` changes, all parked jobs go back to the front of the ready list in their
-- order of arrival, and the index is emptied. That takes many calls, and no job starts meanwhile.
-- Each stage takes one step, and returns true once it is done.

local RESET_STEP = 500

-- Up to RESET_STEP of the last parked jobs from this score on, the last first; and their scores.
local function read_last_parked(set, lowest)
    local stop = redis.call('ZCOUNT', set.delayed, '-inf', '(+inf') - 1
    local count = math.min(redis.call('ZCOUNT', set.delayed, lowest, '(+inf'), RESET_STEP)
    local jobs, scores, bytes = {}, {}, 0
    while #jobs < count and bytes < SWEEP_BYTES do
        local last = stop - #jobs
        local step = math.min(#jobs + 1, 32, count - #jobs)
        local page = redis.call('ZRANGE', set.delayed, last - step + 1, last, 'WITHSCORES')
        for i = #page - 1, 1, -2 do
            scores[#jobs + 1], bytes = tonumber(page[i + 1]), bytes + #page[i]
            jobs[#jobs + 1] = page[i]
        end
    end
    return jobs, scores
end

-- In one range, their positions put the jobs of all groups in order.
local function merge_ranges(set)
    local jobs, scores = read_last_parked(set, parked_score(1, 0))
    local scored = {}
    for i = 1, #jobs do
        scored[2 * i - 1], scored[2 * i] = parked_score(0, position_of(scores[i])), jobs[i]
    end
    call_in_pieces('ZADD', set.delayed, scored)
    return not jobs[1]
end

local function unpark_jobs(set)
    local jobs, payloads = read_last_parked(set, PARKED_SCORE), {}
    for i = 1, #jobs do
        payloads[i] = unmark_twin(jobs[i])
    end
    if jobs[1] then
        make_ready(set, payloads, 1, true)
        redis.call('ZREM', set.delayed, unpack(jobs))
    end
    return not jobs[1]
end

local function forget_shares(name)
    return function(set)
        sweep_key(set, name, function(_, job)
            redis.call('HDEL', set[name], job)
        end)
        return redis.call('EXISTS', set[name]) == 0
    end
end

-- A group's pause and own limits outlast a change of `by`, but not its removal.
local function reset_group(set, name, record)
    if name ~= TOTALS_FIELD then
        local group = change_group(set, set.loaded[name] or decode_group(name, record))
        set.loaded[name] = group
        group.waiting, group.running, group.returning = 0, 0, 0
        group.range, group.head, group.starts = false, false, false
        end_drift(group)
        if set.by == BY_NONE then
            group.own, group.paused_ms = false, false
        end
    end
end

local function reset_records(set)
    return sweep_key(set, 'groups', reset_group)
end

local function reset_groups(set)
    local stages = {
        merge_ranges, unpark_jobs, forget_shares('started'), forget_shares('returning'),
        reset_records,
    }
    local totals = set.totals
    if not totals.regrouping or totals.by ~= set.by then
        totals.regrouping, totals.by = 1, set.by
    end
    if totals.regrouping == 1 then
        totals.cursors = {}
    end
    while stages[totals.regrouping] do
        if not stages[totals.regrouping](set) then
            return
        end
        totals.regrouping = totals.regrouping + 1
    end

    set.totals, set.front = new_totals(set.by), 0
    redis.call('DEL', set.ended)
    redis.call('HDEL', set.control, 'front')
    if set.by == BY_NONE then
        redis.call('HDEL', set.control, 'by')
    end
end
