-- limit: sets or lifts the limits of a queue (see lib/limit/limit.lua), or of one of its groups.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- ARGV: rate:int, period_ms:int, concurrency:int, by, group_rate:int, group_period_ms:int,
--       group_concurrency:int, is_ordered:int
-- 0 lifts a limit, and -1 leaves it as it is, as '' leaves `by`. A name may follow, of the group
-- that the last four are for. A limit on groups gives groups to a queue that has none.
-- Returns 1 if its groups need bringing up to date, else 0.

local name, now = ARGV[FIXED_ARGS + 1], server_time()
local settings = {
    rate = ARGV.rate, period_ms = ARGV.period_ms, concurrency = ARGV.concurrency, by = ARGV.by,
    group_rate = ARGV.group_rate, group_period_ms = ARGV.group_period_ms,
    group_concurrency = ARGV.group_concurrency, is_ordered = ARGV.is_ordered,
}

pass_memory_limit(KEYS.notify)
set_queue_limits(settings)
local has_groups, has_changed_groups = set_grouping(settings)
if has_groups and name then
    local set = open_groups(group_keys(0), now)
    set_own_limits(set, name, settings)
    save_groups(set)
elseif has_groups then
    has_changed_groups = set_group_limits(settings) or has_changed_groups
end
wake_for_new_limits()
return has_changed_groups and 1 or 0
