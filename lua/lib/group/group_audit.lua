-- Keeps the index of groups true. Jobs are cancelled, cleared, restored, and moved by workers that
-- know no groups, and none of those tells it. Four sweeps each check one key, a few entries a call.
-- A sweep that is `owed` takes a step in every call until it ends, and the others now and then.

local AUDIT_INTERVAL_MS = 500
local SWEEP_STEP, SWEEP_BYTES = 100, 256 * 1024

-- Passes the next fields and values of the key `set[name]` to `visit`. Returns true at its end.
local function sweep_key(set, name, visit)
    local cursors, seen, bytes, step = set.totals.cursors, 0, 0, 1
    local cursor = cursors[name] or '0'
    repeat
        local page = redis.call(name == 'reserved' and 'ZSCAN' or 'HSCAN', set[name], cursor,
            'COUNT', step)
        for i = 1, #page[2], 2 do
            bytes = bytes + #page[2][i]
            visit(set, page[2][i], page[2][i + 1])
        end
        cursor, seen, step = page[1], seen + step, math.min(2 * step, 32)
    until cursor == '0' or seen >= SWEEP_STEP or bytes >= SWEEP_BYTES
    cursors[name] = cursor ~= '0' and cursor or nil
    if cursor == '0' then
        set.totals.owed[name] = nil
    end
    return cursor == '0'
end

local function owe_sweep(set, name)
    set.totals.owed[name], set.totals.cursors[name] = true, nil
end

local function adopt_reserved(set, job)
    if redis.call('HEXISTS', set.started, job) == 0 then
        local group = change_group(set, load_group(set, group_reader(set.by)(job)))
        group.running = group.running + 1
        local share = new_share(group.name, positions_in_front(set, 1), is_ordered(set, group))
        redis.call('HSET', set.started, job, share)
    end
end

local function check_started(set, job, share)
    if not redis.call('ZSCORE', set.reserved, job) then
        drop_share(set, 'started', job, share)
    end
end

local function check_returning(set, job, share)
    if not redis.call('ZSCORE', set.delayed, job) then
        drop_share(set, 'returning', job, share)
    end
end

local function recount_group(set, group)
    if group.range then
        count_waiting(set, group,
            redis.call('ZCOUNT', set.delayed, range_bounds(group.range)) - group.waiting)
    end
    if set.has_no_shares then
        group.running, group.returning = 0, 0
    end
    local turn, timer = schedule_group(set, group)
    if turn ~= group.turn or timer ~= group.timer or group.drift > 0
        or group.waiting + group.running == 0 then
        end_drift(change_group(set, group))
    end
end

local function check_group(set, name, record)
    if name ~= TOTALS_FIELD then
        set.loaded[name] = set.loaded[name] or decode_group(name, record)
        recount_group(set, set.loaded[name])
    end
end

local function check_totals(set)
    local totals, parked = set.totals, count_parked(set.delayed)
    if parked > totals.parked then
        totals.regrouping = totals.regrouping or 1 -- some belong to no group
    elseif parked == 0 and totals.parked > 0 then
        totals.owed.groups = true
    elseif parked == 0 and redis.call('EXISTS', set.started, set.returning) == 0 then
        totals.first, totals.last, totals.ticket = FIRST_POSITION, FIRST_POSITION, 0
    end
end

-- The next calls check every group and share.
local function begin_audit(set)
    for _, name in ipairs({'reserved', 'started', 'returning', 'groups'}) do
        owe_sweep(set, name)
    end
end

-- Returns whether a sweep that is owed could go on at once.
local function audit_groups(set)
    local owed = set.totals.owed
    local is_due = math.abs(set.now_ms - set.totals.audited_ms) >= AUDIT_INTERVAL_MS
    local surplus = redis.call('HLEN', set.started) - redis.call('ZCARD', set.reserved)
    if is_due then
        check_totals(set)
        set.totals.audited_ms = math.floor(set.now_ms)
    end
    if is_due or owed.reserved or surplus < 0 then
        sweep_key(set, 'reserved', adopt_reserved)
    end

    -- A job that is still in the ready list needs its share to find its position.
    local may_drop = set.unsorted == 0 and not set.has_more_ended
    if may_drop and (is_due or owed.started or surplus ~= 0) then
        sweep_key(set, 'started', check_started)
    end
    if may_drop and (is_due or owed.returning) then
        sweep_key(set, 'returning', check_returning)
    end
    if is_due or owed.groups then
        set.has_no_shares = redis.call('EXISTS', set.started, set.returning, set.ended) == 0
        sweep_key(set, 'groups', check_group)
    end
    return owed.reserved or owed.groups
        or may_drop and (owed.started or owed.returning or surplus > 0) or false
end
