-- A queue's groups. Producers and stock workers know nothing of them: jobs arrive in the ready
-- list, and group_sort.lua parks them in the delayed set, where each group has a range of scores
-- that never fall due. So Laravel counts and clears them like any others.
--
-- The rest is an index, which group_audit.lua corrects when someone else moves a job:
--   groups     hash: a record for each group, and the totals
--   turns      sorted set: the groups that may start a job, by running jobs and then by ticket
--   timers     sorted set: groups, by when their pause or rate ends
--   sizes      sorted set: all groups, by waiting jobs
--   heads      sorted set: the groups with waiting jobs, by a position no later than their first
--   started    hash: a share for each reserved payload; see group_shares.lua
--   returning  hash: the same for jobs that will wait again at their old position
--   ended      list: the shares that their groups have yet to be given back

-- A job's position is its order of arrival in the whole queue. Those put in front count down.
local POSITIONS = 2 ^ 40
local FIRST_POSITION = 2 ^ 36

-- A double has room for 4096 ranges at each power of two. Range 0 belongs to no group.
local RANGES_PER_POWER = 4096
local RANGES = RANGES_PER_POWER * 960

local function parked_score(range, position)
    local index = range % RANGES_PER_POWER
    return (PARKED_SCORE + index * POSITIONS + position) * 2 ^ ((range - index) / RANGES_PER_POWER)
end

local function position_of(score)
    return math.frexp(score) * 2 ^ 53 % POSITIONS
end

local function range_bounds(range)
    return parked_score(range, 0), parked_score(range, POSITIONS - 1)
end

local FOREVER_MS = 2 ^ 52 -- the end of a pause that has none
local TOTALS_FIELD = '\0' -- which no group's name contains

-- The totals have these members, and those after `owed` only while they apply:
--   by           what the parked jobs were grouped by
--   parked       how many they are
--   first, last  the lowest and highest positions given out; likewise `ticket` and `range`
--   audited_ms, cursors, owed   the sweeps of group_audit.lua
--   regrouping   the stage that group_reset.lua has reached
--   in_front     the ready jobs pushed to the front, whose positions start at `next_front`
--   clock_step   the last jump ahead, which each group's starts follow when it is next read
--   expires      whether the keys do
local function new_totals(by)
    return {
        by = by, parked = 0, first = FIRST_POSITION, last = FIRST_POSITION, ticket = 0, range = 0,
        audited_ms = 0, cursors = {}, owed = {reserved = true},
    }
end

-- The group keys of the script's queue whose keys follow KEYS[at].
local function group_keys(at)
    return {
        ready = KEYS[at + KEY_POSITION.ready], notify = KEYS[at + KEY_POSITION.notify],
        delayed = KEYS[at + KEY_POSITION.delayed], reserved = KEYS[at + KEY_POSITION.reserved],
        control = KEYS[at + KEY_POSITION.control], groups = KEYS[at + KEY_POSITION.groups],
        turns = KEYS[at + KEY_POSITION.turns], timers = KEYS[at + KEY_POSITION.timers],
        sizes = KEYS[at + KEY_POSITION.sizes], heads = KEYS[at + KEY_POSITION.heads],
        started = KEYS[at + KEY_POSITION.started], ended = KEYS[at + KEY_POSITION.ended],
        returning = KEYS[at + KEY_POSITION.returning],
    }
end

-- Returns the "set" that all else here works on, or nil if the queue has no groups. `now` is in
-- seconds. Changes take effect in save_groups.
local function open_groups(set, now)
    local control = redis.call('HMGET', set.control, 'by', 'group_concurrency', 'group_rate',
        'group_period', 'ordered', 'front')
    if not control[1] then
        return nil
    end
    local totals = redis.call('HGET', set.groups, TOTALS_FIELD)
    set.by, set.front, set.now_ms = control[1], tonumber(control[6]) or 0, now * 1000
    set.limits = {
        concurrency = tonumber(control[2]), rate = tonumber(control[3]),
        period = tonumber(control[4]), is_ordered = control[5] and true,
    }
    set.totals, set.saved_totals = totals and cmsgpack.unpack(totals) or new_totals(set.by), totals
    set.loaded, set.changed = {}, {}
    if set.totals.clock_step and set.totals.clock_step.to_ms > set.now_ms then
        set.totals.clock_step = nil -- the clock has gone back since
    end
    return set
end

-- A group has these members, of which those after `ticket` are false unless they apply:
--   waiting, running, returning   how many of its jobs are
--   ticket      its place in line among the groups with as many running jobs
--   range       while it has waiting jobs, like `head`: its score in `heads`
--   paused_ms   when its pause or hold ends
--   starts      its recent ones, as in limit.lua
--   own         its own limits, with the members of a set's `limits`
--   turn, timer its scores in `turns` and `timers`
--   drift       by how many jobs it has changed since `sizes` and `heads` were told
-- Its record has the numbers that every job changes, with -1 for false. The members from
-- `paused_ms` to `own` follow in MessagePack, which is slower, if any of them applies.
local RECORD_FORMAT = '<i4i4i4di4dddi4'
local NEW_RECORD = struct.pack(RECORD_FORMAT, 0, 0, 0, 0, -1, -1, -1, -1, 1)

local function decode_group(name, record)
    local waiting, running, returning, ticket, range, head, turn, timer, drift, rest =
        struct.unpack(RECORD_FORMAT, record or NEW_RECORD)
    local paused_ms, starts, own
    if record and rest <= #record then
        paused_ms, starts, own = cmsgpack.unpack(string.sub(record, rest))
    end
    return {
        name = name, waiting = waiting, running = running, returning = returning, ticket = ticket,
        range = range >= 0 and range, head = head >= 0 and head, paused_ms = paused_ms or false,
        starts = starts and read_starts(starts) or false, own = own or false,
        turn = turn >= 0 and turn, timer = timer >= 0 and timer, drift = drift,
        is_changed = false, next_turn = false,
    }
end

local function encode_group(group)
    local record = struct.pack(RECORD_FORMAT, group.waiting, group.running, group.returning,
        group.ticket, group.range or -1, group.head or -1, group.turn or -1, group.timer or -1,
        group.drift)
    if not (group.paused_ms or group.starts or group.own) then
        return record
    end
    return record .. cmsgpack.pack(group.paused_ms or false,
        group.starts and starts_text(group.starts) or false, group.own or false)
end

-- Puts up to 1000 groups in `set.loaded`, by name.
local function load_groups(set, names)
    local loaded, missing, count = set.loaded, {}, 0
    for i = 1, #names do
        local name = names[i]
        if loaded[name] == nil then
            count = count + 1
            missing[count], loaded[name] = name, false
        end
    end
    local records = count > 0 and redis.call('HMGET', set.groups, unpack(missing))
    for i = 1, count do
        loaded[missing[i]] = decode_group(missing[i], records[i])
    end
end

local function load_group(set, name)
    load_groups(set, {name})
    return set.loaded[name]
end

local function change_group(set, group)
    if not group.is_changed then
        set.changed[#set.changed + 1], group.is_changed = group, true
    end
    return group
end

local function send_to_back(set, group)
    set.totals.ticket = set.totals.ticket + 1
    group.ticket = set.totals.ticket
end

local function count_waiting(set, group, change)
    group.waiting, set.totals.parked = group.waiting + change, set.totals.parked + change
    group.drift = group.drift + (change < 0 and -change or change)
    if group.waiting == 0 then
        group.range, group.head = false, false
    end
end

local function is_ordered(set, group)
    return set.limits.is_ordered or group.own and group.own.is_ordered or false
end

-- How many of its jobs may run at once; nil for any number.
local function concurrency_of(set, group)
    return is_ordered(set, group) and 1 or group.own and group.own.concurrency
        or set.limits.concurrency
end

-- Its rate and period; nil if it has none.
local function rate_of(set, group)
    local limits = group.own and group.own.rate and group.own or set.limits
    return limits.rate, limits.period
end

-- Forgets a pause that is over, and starts that no longer count. Returns when the group may next
-- start a job and when it has nothing left to remember, as far as time decides; each nil for now.
local function age_group(set, group)
    group.paused_ms = group.paused_ms and group.paused_ms > set.now_ms and group.paused_ms
    local opens_ms, forgets_ms = group.paused_ms, group.paused_ms
    if group.starts then
        if set.totals.clock_step then
            shift_starts(group.starts, set.totals.clock_step)
        end
        local rate, period = rate_of(set, group)
        local starts, count = recent_starts(group.starts, period or 0, set.now_ms)
        group.starts = rate and starts[1] and starts
        if group.starts then
            forgets_ms = math.max(forgets_ms or 0, starts[#starts].time + period)
            opens_ms = count >= rate and math.max(opens_ms or 0, starts[1].time + period)
                or opens_ms
        end
    end
    return opens_ms, forgets_ms
end

-- The scores that the group should have in `turns` and `timers`, each false for none. With no jobs
-- waiting, it has a timer only if it can then be removed.
local function schedule_group(set, group)
    local opens_ms, forgets_ms
    if group.paused_ms or group.starts then
        opens_ms, forgets_ms = age_group(set, group)
    end
    if group.waiting == 0 then
        local is_passing = forgets_ms and forgets_ms < FOREVER_MS and not group.own
        return false, is_passing and forgets_ms or false
    elseif opens_ms then
        return false, math.min(opens_ms, FOREVER_MS)
    end
    local running = group.running
    local is_full = running > 0 and running >= (concurrency_of(set, group) or math.huge)
        or group.returning > 0 and is_ordered(set, group)
    return not is_full and running * POSITIONS + group.ticket, false
end

-- Collects the changes to one sorted set.
local function note_score(index, name, score)
    if score then
        local last = #index
        index[last + 1], index[last + 2] = score, name
    else
        index.removed[#index.removed + 1] = name
    end
end

local function write_scores(key, index)
    call_in_pieces('ZADD', key, index)
    call_in_pieces('ZREM', key, index.removed)
end

-- Only listings read the scores in `sizes` and `heads`, so those of a long group are left until
-- this part of it has changed, or the audit comes by.
local MAX_DRIFT = 1 / 8

local function end_drift(group)
    group.drift = math.huge
end

-- Writes the groups that have changed. One with no jobs and nothing to remember is removed.
local function write_groups(set)
    local records, removed = {}, {}
    local turns, timers, sizes, heads = {removed = {}}, {removed = {}}, {removed = {}},
        {removed = {}}
    for _, group in ipairs(set.changed) do
        local name, waiting, turn, timer = group.name, group.waiting, schedule_group(set, group)
        local size = (waiting > 0 or group.running + group.returning > 0 or group.paused_ms
            or group.starts or group.own) and waiting
        if turn ~= group.turn then
            group.turn = turn
            note_score(turns, name, turn)
        end
        if timer ~= group.timer then
            group.timer = timer
            note_score(timers, name, timer)
        end
        if not size or group.drift > waiting * MAX_DRIFT then
            group.drift = size and 0 or 1
            note_score(sizes, name, size)
            note_score(heads, name, group.head)
        end
        group.is_changed = false
        if size then
            local last = #records
            records[last + 1], records[last + 2] = name, encode_group(group)
        else
            removed[#removed + 1] = name
        end
    end
    call_in_pieces('HMSET', set.groups, records)
    call_in_pieces('HDEL', set.groups, removed)
    write_scores(set.turns, turns)
    write_scores(set.timers, timers)
    write_scores(set.sizes, sizes)
    write_scores(set.heads, heads)
    set.changed, set.has_written = {}, set.has_written or set.changed[1] ~= nil
end

local EXPIRY_MARGIN_MS = 60000 -- so that a step of the clock does not end them at once

-- When all that is left is pauses and starts that run out, the keys expire after the last of them.
local function expire_groups(set, count)
    local is_passing = set.totals.parked == 0 and redis.call('ZCARD', set.timers) == count
        and redis.call('EXISTS', set.started, set.returning, set.ended) == 0
    local last_ms = is_passing and redis.call('ZRANGE', set.timers, -1, -1, 'WITHSCORES')[2]
    for _, key in ipairs((last_ms or set.totals.expires) and {set.groups, set.sizes, set.timers}
        or {}) do
        if last_ms then
            redis.call('PEXPIREAT', key, string.format('%.0f', last_ms + EXPIRY_MARGIN_MS))
        else
            redis.call('PERSIST', key)
        end
    end
    set.totals.expires = last_ms and true or nil
end

local function save_groups(set)
    write_groups(set)
    local totals = set.totals
    if totals.parked <= 0 or totals.expires then
        local count = redis.call('ZCARD', set.sizes)
        if count == 0 and not totals.regrouping then
            redis.call('HDEL', set.groups, TOTALS_FIELD)
            return
        elseif set.has_written then
            expire_groups(set, count)
        end
    end
    local packed = cmsgpack.pack(totals)
    if packed ~= set.saved_totals then
        redis.call('HSET', set.groups, TOTALS_FIELD, packed)
    end
end

-- The first job that the group has parked in `delayed`, and its position; or nil.
local function first_parked(delayed, group)
    local found = group.range and redis.call('ZRANGEBYSCORE', delayed,
        parked_score(group.range, group.head), parked_score(group.range, POSITIONS - 1),
        'WITHSCORES', 'LIMIT', '0', '1')
    if found and found[1] then
        return found[1], position_of(found[2])
    end
end
