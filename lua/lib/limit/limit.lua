-- A queue's limits are in its control hash: `concurrency`, and `rate` starts in any `period` ms.
-- `starts` lists the recent ones as MS:COUNT. Those in one fiftieth of a period are kept together
-- under the latest time, which bounds the list and errs on the safe side.

local function read_starts(text)
    local starts = {}
    for time, count in string.gmatch(text or '', '(%d+):(%d+)') do
        starts[#starts + 1] = {time = tonumber(time), count = tonumber(count)}
    end
    return starts
end

local function starts_text(starts)
    local texts = {}
    for i, start in ipairs(starts) do
        texts[i] = string.format('%.0f:%d', start.time, start.count)
    end
    return table.concat(texts, ' ')
end

local function write_starts(control, starts)
    redis.call('HDEL', control, 'starts') -- a removal first, which a full Redis allows
    redis.call('HSET', control, 'starts', starts_text(starts))
end

-- Those of the last `period`, none of them in the future; and how many jobs they stand for.
local function recent_starts(starts, period, now_ms)
    local recent, count = {}, 0
    for _, start in ipairs(starts) do
        if now_ms - start.time < period then
            start.time = math.min(start.time, math.ceil(now_ms))
            recent[#recent + 1], count = start, count + start.count
        end
    end
    return recent, count
end

local function add_starts(starts, count, period, now_ms)
    local time, slice, last = math.ceil(now_ms), period / 50, starts[#starts]
    if last and math.floor(last.time / slice) >= math.floor(time / slice) then
        last.time, last.count = math.max(last.time, time), last.count + count
    else
        starts[#starts + 1] = {time = time, count = count}
    end
    return starts
end

-- Takes back the start of a job that was reserved at `time_ms`. Returns whether it was listed.
local function remove_start(starts, time_ms)
    for i, start in ipairs(starts) do
        if start.time >= time_ms - 1 then
            start.count = start.count - 1
            if start.count == 0 then
                table.remove(starts, i)
            end
            return true
        end
    end
    return false
end

local function refund_limit(control, time_ms)
    local starts = read_starts(redis.call('HGET', control, 'starts'))
    if remove_start(starts, time_ms) then
        write_starts(control, starts)
    end
end

-- A step of the clock must not age the starts. It showed `step.to_ms` when a worker's own clock
-- made it `step.from_ms`. Each worker may shift them, which errs on the safe side.
local function shift_starts(starts, step)
    for _, start in ipairs(starts) do
        if start.time <= step.from_ms + 1 then
            start.time = start.time + (step.to_ms - step.from_ms)
        end
    end
end

-- Nor must it leave them in the future.
local function follow_clock(control, step)
    local starts = read_starts(redis.call('HGET', control, 'starts'))
    shift_starts(starts, step)
    for _, start in ipairs(starts) do
        start.time = math.min(start.time, math.ceil(step.to_ms))
    end
    if starts[1] then
        write_starts(control, starts)
    end
    return starts
end

-- Its `room` is how many more jobs may start now.
local function read_limit(control, reserved, rate, concurrency, now_ms)
    local limit = {starts_left = math.huge}
    if rate then
        local fields = redis.call('HMGET', control, 'period', 'starts')
        local starts = read_starts(fields[2])
        if starts[1] and starts[#starts].time > now_ms + 1 then
            starts = follow_clock(control, {from_ms = now_ms, to_ms = now_ms})
        end
        local recent, count = recent_starts(starts, tonumber(fields[1]), now_ms)
        limit.period, limit.starts, limit.starts_left = tonumber(fields[1]), recent, rate - count
    end
    local slots = concurrency and concurrency - redis.call('ZCARD', reserved) or math.huge
    limit.room = math.max(0, math.min(limit.starts_left, slots))
    return limit
end

-- Notes that `count` jobs start. Returns nil if there is room for more; else the ms until the rate
-- may allow one, or -1 if it is not the rate that forbids it.
local function spend_limit(limit, control, count, now_ms)
    local starts = limit.starts
    if starts and count > 0 then
        write_starts(control, add_starts(starts, count, limit.period, now_ms))
    end
    if count >= limit.starts_left then
        return math.ceil(starts[1].time + limit.period - now_ms)
    end
    return count >= limit.room and -1 or nil
end

-- The queue starts no job before `until_ms`. It may be held for longer already.
local function hold_queue(control, until_ms)
    until_ms = math.max(until_ms, tonumber(redis.call('HGET', control, 'held_until')) or 0)
    redis.call('HSET', control, 'held_until', string.format('%.0f', math.ceil(until_ms)))
end

-- Whether the queue, or any of its groups, may run only so many jobs at once.
local function limits_concurrency(control)
    local fields = redis.call('HMGET', control, 'concurrency', 'group_concurrency', 'ordered',
        'own_concurrency')
    return fields[1] or fields[2] or fields[3] or fields[4]
end
