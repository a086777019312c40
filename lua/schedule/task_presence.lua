-- task_presence: whether a scheduler is running, or should be. Changes nothing.
-- KEYS: tasks, history
-- ARGV: fresh_ms:int
-- A live scheduler's tasks stay listed for at least `fresh_ms` more.
-- Returns 2 if there is one, 1 if there was one in the last week, and else 0.

local now = server_time()
if redis.call('ZCOUNT', KEYS.tasks, now + ARGV.fresh_ms / 1000, '+inf') > 0 then
    return 2
end
local event = redis.call('LRANGE', KEYS.history, 0, 0)[1]
local last_ms = event and tonumber(string.match(event, '"time":(%d+)')) or 0
return (redis.call('EXISTS', KEYS.tasks) == 1 or now * 1000 - last_ms < 7 * DAY_MS) and 1 or 0
