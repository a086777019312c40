-- limit: sets or lifts the limits of a queue (see lib/limit.lua), or of one of its groups.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- ARGV: rate:int, period_ms:int, concurrency:int, by, group_rate:int, group_period_ms:int,
--       group_concurrency:int, is_ordered:int
-- 0 lifts a limit, and -1 leaves it as it is, as '' leaves `by`. A name may follow, of the group
-- that the last four are for. A limit on groups gives groups to a queue that has none.
-- Returns 1 if its groups need bringing up to date, else 0.

local control, name, now = KEYS.control, ARGV[FIXED_ARGS + 1], server_time()
local has_changed_groups = false

-- Returns whether that changes it.
local function set_field(field, value)
    local old = redis.call('HGET', control, field) or '0'
    if value == '0' then
        redis.call('HDEL', control, field)
    elseif value ~= '-1' then
        redis.call('HSET', control, field, value)
    end
    return value ~= '-1' and value ~= old
end

local function set_group_field(field, value)
    has_changed_groups = set_field(field, value) or has_changed_groups
end

local function period_for(rate, period)
    return tonumber(rate) > 0 and period or rate
end

local function set_own_limits(set)
    local group = change_group(set, load_group(set, name))
    local own = group.own or {}
    for member, value in pairs({
        rate = ARGV.group_rate + 0, period = period_for(ARGV.group_rate, ARGV.group_period_ms) + 0,
        concurrency = ARGV.group_concurrency + 0, is_ordered = ARGV.is_ordered + 0,
    }) do
        own[member] = value > 0 and value or value < 0 and own[member] or nil
    end
    group.own = next(own) and own or false
    save_groups(set)
    if own.concurrency or own.is_ordered then
        redis.call('HSET', control, 'own_concurrency', '1')
    end
    wake(set.notify, group.waiting)
end

pass_memory_limit(KEYS.notify)
set_field('rate', ARGV.rate)
set_field('period', period_for(ARGV.rate, ARGV.period_ms))
set_field('starts', ARGV.rate == '0' and '0' or '-1')
set_field('concurrency', ARGV.concurrency)

local old_by = redis.call('HGET', control, 'by') or BY_NONE
local limits_groups = math.max(ARGV.group_rate, ARGV.group_concurrency, ARGV.is_ordered) > 0
local by = ARGV.by ~= '' and ARGV.by or old_by == BY_NONE and limits_groups and BY_GROUP or old_by
if by ~= BY_NONE then
    set_group_field('by', by)
elseif ARGV.by == BY_NONE
    and redis.call('HEXISTS', control, 'by') + count_parked(KEYS.delayed) > 0 then
    redis.call('HSET', control, 'by', by) -- until its jobs are back in the ready list
    redis.call('HDEL', control, 'group_rate', 'group_period', 'group_concurrency', 'ordered',
        'own_concurrency')
    has_changed_groups = true
end

if by ~= BY_NONE and name then
    set_own_limits(open_groups(group_keys(0), now))
elseif by ~= BY_NONE then
    set_group_field('group_rate', ARGV.group_rate)
    set_group_field('group_period', period_for(ARGV.group_rate, ARGV.group_period_ms))
    set_group_field('group_concurrency', ARGV.group_concurrency)
    set_group_field('ordered', ARGV.is_ordered)
end
wake(KEYS.notify, redis.call('LLEN', KEYS.ready) + count_parked(KEYS.delayed))
return has_changed_groups and 1 or 0
