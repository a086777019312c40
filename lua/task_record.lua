-- task_record: events join the history of all tasks, and of their own.
-- KEYS: history; for each event: state, the task's history
-- ARGV: '1' if this may have been sent before; for each event: JSON, marks, instant, next instant
-- The marks are letters: o, it is the task's last outcome; s, every scheduler may report it, so it
-- is dropped if its instant has been dealt with. An instant of 0 is outside the timetable.
-- Returns the number of events.

--#include clock
--#include memory
--#include task_state

local history, is_repeat = KEYS[1], ARGV[1] == '1'
local MOST_IN_ALL, MOST_EACH = 1000, 100

local now = server_time()
pass_memory_limit(history)

local function add(list, event, most)
    redis.call('LPUSH', list, event)
    redis.call('LTRIM', list, 0, most - 1)
    redis.call('EXPIRE', list, TASK_SECONDS)
end

local function record(state, own_history, event, marks, instant, upcoming)
    if tonumber(instant) > (read_seen(state, now, instant) or 0) then
        redis.call('HMSET', state, 'seen', instant, 'next', upcoming)
    elseif string.find(marks, 's') then
        return
    end
    if is_repeat and redis.call('LREM', own_history, 1, event) == 1 then
        redis.call('LREM', history, 1, event)
    end
    add(history, event, MOST_IN_ALL)
    add(own_history, event, MOST_EACH)
    if string.find(marks, 'o') then
        redis.call('HSET', state, 'last', event)
    end
    redis.call('EXPIRE', state, TASK_SECONDS)
end

local count = (#KEYS - 1) / 2
for i = 1, count do
    record(KEYS[2 * i], KEYS[2 * i + 1], unpack(ARGV, 4 * i - 2, 4 * i + 1))
end
return count
