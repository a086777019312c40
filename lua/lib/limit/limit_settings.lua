-- Changing the limits of a queue and of its groups. `settings` has the arguments of
-- queue/limit.lua, as strings: '0' lifts a limit, and '-1' leaves it as it is, as '' leaves `by`.

-- Returns whether that changes it.
local function set_control_field(field, value)
    local old = redis.call('HGET', KEYS.control, field) or '0'
    if value == '0' then
        redis.call('HDEL', KEYS.control, field)
    elseif value ~= '-1' then
        redis.call('HSET', KEYS.control, field, value)
    end
    return value ~= '-1' and value ~= old
end

local function period_for(rate, period)
    return tonumber(rate) > 0 and period or rate
end

local function set_queue_limits(settings)
    set_control_field('rate', settings.rate)
    set_control_field('period', period_for(settings.rate, settings.period_ms))
    set_control_field('starts', settings.rate == '0' and '0' or '-1')
    set_control_field('concurrency', settings.concurrency)
end

-- A limit on groups gives groups to a queue that has none. Returns whether the queue has groups
-- now, and whether they need bringing up to date.
local function set_grouping(settings)
    local control = KEYS.control
    local by = settings.by ~= '' and settings.by or redis.call('HGET', control, 'by') or BY_NONE
    if by == BY_NONE and settings.by == ''
        and math.max(settings.group_rate, settings.group_concurrency, settings.is_ordered) > 0 then
        by = BY_GROUP
    end

    if by ~= BY_NONE then
        return true, set_control_field('by', by)
    elseif settings.by == BY_NONE
        and redis.call('HEXISTS', control, 'by') + count_parked(KEYS.delayed) > 0 then
        redis.call('HSET', control, 'by', by) -- until its jobs are back in the ready list
        redis.call('HDEL', control, 'group_rate', 'group_period', 'group_concurrency', 'ordered',
            'own_concurrency')
        return false, true
    end
    return false, false
end

-- Those that each group has. Returns whether any has changed.
local function set_group_limits(settings)
    local has_changed = false
    for field, value in pairs({
        group_rate = settings.group_rate,
        group_period = period_for(settings.group_rate, settings.group_period_ms),
        group_concurrency = settings.group_concurrency, ordered = settings.is_ordered,
    }) do
        has_changed = set_control_field(field, value) or has_changed
    end
    return has_changed
end

-- Those of one group, which take effect in save_groups.
local function set_own_limits(set, name, settings)
    local group = change_group(set, load_group(set, name))
    local own = group.own or {}
    for member, value in pairs({
        rate = settings.group_rate + 0,
        period = period_for(settings.group_rate, settings.group_period_ms) + 0,
        concurrency = settings.group_concurrency + 0, is_ordered = settings.is_ordered + 0,
    }) do
        own[member] = value > 0 and value or value < 0 and own[member] or nil
    end
    group.own = next(own) and own or false
    if own.concurrency or own.is_ordered then
        redis.call('HSET', set.control, 'own_concurrency', '1')
    end
end

local function wake_for_new_limits()
    wake(KEYS.notify, redis.call('LLEN', KEYS.ready) + count_parked(KEYS.delayed))
end
