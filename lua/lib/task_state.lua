--#include task

local TASK_SECONDS = 400 * 86400 -- so that a yearly task is remembered

-- Up to when some scheduler has dealt with the task's instants, in Unix seconds; or nil. It is
-- ignored only if it is far ahead of both the server's clock and the caller's `instant`.
local function read_seen(state, now, instant)
    local seen = tonumber(redis.call('HGET', state, 'seen'))
    return seen and seen <= math.max(now, instant) + WRONG_CLOCK_SECONDS and seen or nil
end
