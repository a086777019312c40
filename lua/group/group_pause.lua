-- group_pause: workers stop, or go on, taking one group's jobs.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- ARGV: name, pause_ms:int
-- `pause_ms` is as for pause.
-- Returns 1, or 0 if the queue has no groups.

local set = open_groups(group_keys(0), server_time())
if not set then
    return 0
end

pass_memory_limit(set.notify)
local group, pause_ms = change_group(set, load_group(set, ARGV.name)), tonumber(ARGV.pause_ms)
group.paused_ms = pause_ms == PAUSE_FOREVER and FOREVER_MS
    or pause_ms > 0 and math.ceil(set.now_ms + pause_ms)
save_groups(set)
wake(set.notify, group.waiting)
return 1
