-- group_update: one step in bringing a queue's groups up to date, as each reserve call does.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- ARGV: begins_audit:int
-- With `begins_audit`, this and the following steps check every group and share.
-- Returns {1 if more than sorting is left to do, the jobs that it sorted, those left to sort}.

local set = open_groups(group_keys(0), server_time())
if not set then
    return {0, 0, 0}
end
if ARGV.begins_audit == '1' then
    begin_audit(set)
end
check_totals(set)

local changes = update_groups(set, is_redis_full(set.control), false)
save_groups(set)
if redis.call('EXISTS', set.turns, set.ready) == 0 then
    redis.call('DEL', set.notify)
elseif changes > 0 then
    wake(set.notify, set.totals.parked + redis.call('LLEN', set.ready))
end
return {set.is_busy and 1 or 0, set.sorted, set.unsorted}
