-- Whose turn it is: among the groups that may start a job, the one with the fewest running, and
-- among those the one that has waited longest since a job of its started or ended.

local MAX_TIMERS = 100 -- in one call

local function wake_timed_groups(set)
    local names = redis.call('ZRANGEBYSCORE', set.timers, '-inf', set.now_ms, 'LIMIT', 0,
        MAX_TIMERS)
    load_groups(set, names)
    for _, name in ipairs(names) do
        change_group(set, set.loaded[name]).timer = 0
    end
    return #names
end

-- One step in bringing the groups up to date. Sets `unsorted`, the jobs left in the ready list;
-- `sorted`; `is_busy` if more than sorting is left to do; and `is_closed` if no job may start, as
-- not all are counted yet. Returns how many changes may have let a job start.
-- Parked jobs take more memory, so a full Redis sorts only for want of a job to start.
local function update_groups(set, is_full, wants_jobs)
    pass_memory_limit(set.notify)
    set.sorted, set.unsorted = 0, redis.call('LLEN', set.ready)
    if set.totals.regrouping or set.totals.by ~= set.by or set.by == BY_NONE then
        reset_groups(set)
        set.is_busy, set.is_closed, set.may_sort = true, true, true
        return 1
    end

    local ended = collect_ended(set)
    set.has_more_ended = #ended == MAX_ENDED
    set.may_sort = (not is_full or wants_jobs and redis.call('EXISTS', set.turns) == 0)
        and has_room_for_groups(set)
    if set.unsorted > 0 and set.may_sort and not set.has_more_ended then
        set.sorted = sort_ready(set)
    end
    for _, group in ipairs(ended) do
        send_to_back(set, group)
    end
    local woken = wake_timed_groups(set)
    local is_auditing = audit_groups(set)
    set.is_closed = set.totals.regrouping or set.totals.owed.reserved
    set.is_busy = is_auditing or set.has_more_ended or woken == MAX_TIMERS or set.is_closed
    return set.sorted + #set.changed
end

-- Takes the group's first job, which stays parked until the caller removes it. Returns nil if
-- someone else has removed all of its jobs.
local function take_from_group(set, group)
    local job, position = first_parked(set.delayed, group)
    if not job then
        count_waiting(set, group, -group.waiting)
        return nil
    end

    local rate, period = rate_of(set, group)
    if rate then
        group.starts = add_starts(group.starts or {}, 1, period, set.now_ms)
    end
    group.head, group.running = position + 1, group.running + 1
    count_waiting(set, group, -1)
    send_to_back(set, group)
    return job, new_share(group.name, position, is_ordered(set, group))
end

local turns_left = 125 -- for the whole script

-- Gives turns to the first groups in line, until one that it has not read may be next. Those that
-- have had a turn line up in `again`, which is in order too. Returns whether there may be more.
local function give_turns(set, taken, count)
    local wanted = math.min(count - #taken.jobs, turns_left)
    write_groups(set)
    local names = redis.call('ZRANGE', set.turns, 0, wanted - 1)
    load_groups(set, names)

    local again, next_again, next_name = {}, 1, 1
    while #taken.jobs < count and turns_left > 0 and bytes_left > 0 do
        local group = set.loaded[names[next_name] or false]
        if not group and #names == wanted then
            return true
        elseif again[next_again] and (not group or again[next_again].next_turn < (group.turn or 0))
        then
            group, next_again = again[next_again], next_again + 1
        elseif group then
            group.turn, next_name = group.turn or 0, next_name + 1
        else
            return false
        end

        local job, share
        if schedule_group(set, change_group(set, group)) then -- its limits may have been lowered
            job, share = take_from_group(set, group)
        end
        turns_left = turns_left - 1
        if job then
            local last = #taken.jobs + 1
            taken.jobs[last], taken.shares[last], taken.names[last] = job, share, group.name
            bytes_left, group.next_turn = bytes_left - #job, schedule_group(set, group)
            again[#again + 1] = group.next_turn and group or nil
        end
    end
    return false
end

-- Up to `count` jobs in their turns: the parked `jobs`, their `shares` and their groups' `names`.
local function take_turns(set, count)
    local taken = {jobs = {}, shares = {}, names = {}}
    local has_more = true
    while has_more and #taken.jobs < count and turns_left > 0 do
        has_more = give_turns(set, taken, count)
    end
    return taken
end
