-- A reserved job has a share of its group: the group's name, the job's position, and whether the
-- group is ordered, in MessagePack. Whoever ends the reservation only moves the share to the list
-- `ended`, and the next reserve call gives it back. By then that call has seen the groups that
-- arrived meanwhile, so they get their turn first.

local function new_share(name, position, is_in_order)
    return cmsgpack.pack(name, position, is_in_order)
end

-- The job stays reserved, in other bytes.
local function move_share(old, new, share)
    redis.call('HDEL', KEYS.started, old)
    redis.call('HSET', KEYS.started, new, share)
end

local function is_share_ordered(share)
    return select(3, cmsgpack.unpack(share))
end

-- The job keeps its position if `waiting` is given: the payload as it is queued again. Its group
-- starts nothing before `held_ms`, if that is given. `refund_ms` is when the job was reserved, if
-- it never started.
local function end_share(reserved, share, waiting, held_ms, refund_ms)
    local is_returning = waiting and redis.call('HSETNX', KEYS.returning, waiting, share) == 1
    redis.call('HDEL', KEYS.started, reserved)
    redis.call('RPUSH', KEYS.ended,
        share .. cmsgpack.pack(is_returning or false, held_ms or false, refund_ms or false))
end

local MAX_ENDED = 300 -- in one call

-- Returns the groups that got shares back. The caller sends them to the back of the line.
local function collect_ended(set)
    local entries, names = redis.call('LRANGE', set.ended, 0, MAX_ENDED - 1), {}
    for i = 1, #entries do
        entries[i] = {cmsgpack.unpack(entries[i])}
        names[i] = entries[i][1]
    end
    load_groups(set, names)

    for i = 1, #entries do
        local group = change_group(set, set.loaded[names[i]])
        local entry = entries[i]
        local is_returning, held_ms, refund_ms = entry[4], entry[5], entry[6]
        if refund_ms and group.starts then
            remove_start(group.starts, refund_ms)
        end
        if is_returning then
            group.returning = group.returning + 1
        end
        if held_ms then
            group.paused_ms = math.max(held_ms, group.paused_ms or 0)
        end
        group.running = math.max(0, group.running - 1)
        entries[i] = group
    end
    if entries[1] then
        redis.call('LTRIM', set.ended, #entries, -1)
    end
    return entries
end

-- Takes a share out of `started` or `returning`, which is the `state`. Returns the job's position.
local function drop_share(set, state, payload, share)
    local name, position = cmsgpack.unpack(share)
    local group = change_group(set, load_group(set, name))
    local count = state == 'started' and 'running' or 'returning'
    group[count] = math.max(0, group[count] - 1)
    redis.call('HDEL', set[state], payload)
    return position
end
