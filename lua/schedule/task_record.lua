-- task_record: events join the history of all tasks, and of their own.
-- KEYS: history
-- ARGV: is_repeat:int
-- REPEATED: json, is_outcome:int, is_shared:int, instant:int, next:int
-- Each event also has its task's state key and history key. `is_repeat` says that the call may have
-- been sent before. Every scheduler may report an event that `is_shared`, so it is dropped if its
-- instant has been dealt with. An instant of 0 is outside the timetable.
-- Returns the number of events.

local history, is_repeat = KEYS.history, ARGV.is_repeat == '1'
local MAX_IN_ALL, MAX_EACH = 1000, 100

local now = server_time()
pass_memory_limit(history)

local function add(list, event, max_count)
    redis.call('LPUSH', list, event)
    redis.call('LTRIM', list, 0, max_count - 1)
    redis.call('EXPIRE', list, TASK_SECONDS)
end

local function record(state, own_history, event)
    if event.instant > (read_seen(state, now, event.instant) or 0) then
        redis.call('HMSET', state, 'seen', event.instant, 'next', event.next)
    elseif event.is_shared == 1 then
        return
    end
    if is_repeat and redis.call('LREM', own_history, 1, event.json) == 1 then
        redis.call('LREM', history, 1, event.json)
    end
    add(history, event.json, MAX_IN_ALL)
    add(own_history, event.json, MAX_EACH)
    if event.is_outcome == 1 then
        redis.call('HSET', state, 'last', event.json)
    end
    redis.call('EXPIRE', state, TASK_SECONDS)
end

for i = 1, REPEATS do
    record(KEYS[2 * i], KEYS[2 * i + 1], repeated_args(i))
end
return REPEATS
