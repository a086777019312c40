-- group_list: a page of a queue's groups, by falling number of waiting jobs. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved, control, groups, turns, timers, sizes, heads, started,
--        returning, ended
-- ARGV: offset:int, count:int
-- A name may follow, for that group alone. The page may be short, and leaves out idle groups.
-- Returns {the time in ms, the number of groups, the offset to go on from, a row for each}. A row:
--   {name, waiting, running, jobs that keep their position while delayed, its first payload or '',
--    ms until its pause ends or 0 or -1 for never, concurrency, rate, period, 1 if ordered,
--    1 if it has limits of its own}, where 0 is no limit.

local set = open_groups(group_keys(0), server_time())
if not set then
    return {0, 0, 0, {}}
end

local function row_of(group, first_job)
    local rate, period = rate_of(set, group)
    local paused_ms = group.paused_ms or set.now_ms
    return {group.name, group.waiting, group.running, group.returning, first_job,
        paused_ms == FOREVER_MS and -1 or math.ceil(paused_ms - set.now_ms),
        concurrency_of(set, group) or 0, rate or 0, period or 0, is_ordered(set, group) and 1 or 0,
        group.own and 1 or 0}
end

local only, offset, rows = ARGV[FIXED_ARGS + 1], tonumber(ARGV.offset), {}
local names = only and {only}
    or redis.call('ZREVRANGE', set.sizes, offset, offset + math.min(ARGV.count + 0, 200) - 1)
load_groups(set, names)
for _, name in ipairs(names) do
    local group = set.loaded[name]
    recount_group(set, group)
    if only or group.waiting + group.running + group.returning > 0 or group.paused_ms or group.own
    then
        local first_job = first_parked(set.delayed, group) or ''
        rows[#rows + 1], bytes_left = row_of(group, first_job), bytes_left - #first_job
    end
    offset = offset + 1
    if bytes_left <= 0 then
        break
    end
end

-- The scores of long groups may be a little behind.
local place_of = {}
for i, row in ipairs(rows) do
    place_of[row] = i
end
table.sort(rows, function(a, b)
    return a[2] > b[2] or a[2] == b[2] and place_of[a] < place_of[b]
end)
return {math.floor(set.now_ms), redis.call('ZCARD', set.sizes), offset, rows}
