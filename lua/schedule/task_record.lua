-- task_record: events join the history of all tasks, and of their own.
-- KEYS: history
-- ARGV: is_repeat:int
-- REPEATED: json, status, is_outcome:int, is_shared:int, instant:int, next:int
-- Each event also has its task's state key and history key. `is_repeat` says that the call may have
-- been sent before. Every scheduler may report an event that `is_shared`, so it is dropped if its
-- instant has been dealt with. An instant of 0 is outside the timetable.
-- Returns for each event 1, or 0 if it was dropped.

local history, is_repeat = KEYS.history, ARGV.is_repeat == '1'
local MAX_IN_ALL, MAX_EACH = 1000, 100

local now = server_time()
pass_memory_limit(history)

local function add(list, event, max_count)
    redis.call('LPUSH', list, event)
    redis.call('LTRIM', list, 0, max_count - 1)
    redis.call('EXPIRE', list, TASK_SECONDS)
end

local function count(state, event)
    redis.call('HINCRBY', state, 'count:' .. event.status, 1)
    if event.status == 'done' or event.status == 'pushed' then
        redis.call('HSET', state, 'succeeded', string.format('%.0f', now * 1000))
    end
end

-- A paused task is skipped at every instant. Only the latest of a run of such skips is kept, or
-- they would push out all that happened before.
local function drop_last_if_same(own_history, skip)
    local last = redis.call('LRANGE', own_history, 0, 0)[1]
    local earlier = last and cjson.decode(last)
    if earlier and earlier.status == skip.status and earlier.reason == skip.reason then
        redis.call('LREM', own_history, 1, last)
        redis.call('LREM', history, 1, last)
    end
end

local function record(state, own_history, event)
    local was_taken = is_repeat and redis.call('LREM', own_history, 1, event.json) == 1
    if event.instant > (read_seen(state, now, event.instant) or 0) then
        redis.call('HMSET', state, 'seen', event.instant, 'next', event.next)
    elseif event.is_shared == 1 and not was_taken then
        return 0
    end
    if was_taken then
        redis.call('LREM', history, 1, event.json)
    elseif event.status ~= 'started' then
        count(state, event)
    end
    if event.status == 'skipped' and event.is_shared == 1 then
        drop_last_if_same(own_history, cjson.decode(event.json))
    elseif event.status == 'failed' then
        redis.call('HSET', state, 'failure', event.json)
    end
    add(history, event.json, MAX_IN_ALL)
    add(own_history, event.json, MAX_EACH)
    if event.is_outcome == 1 then
        redis.call('HSET', state, 'last', event.json)
    end
    redis.call('EXPIRE', state, TASK_SECONDS)
    return 1
end

local taken = {}
for i = 1, REPEATS do
    taken[i] = record(KEYS[2 * i], KEYS[2 * i + 1], repeated_args(i))
end
return taken
