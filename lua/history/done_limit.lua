-- done_limit: sets how long and in how many bytes done jobs are kept, and drops the rest.
-- QUEUE: notify
-- KEYS: done, retention
-- ARGV: keep_ms:int, keep_bytes:int
-- 0 keeps none, and -1 leaves a limit as it is.
-- Returns 1 if it must be called again to drop more, else 0.

local now_ms = math.floor(server_time() * 1000)

-- A default is not stored, so that the key can go.
local function set(field, value, default)
    if tonumber(value) == default then
        redis.call('HDEL', KEYS.retention, field)
    elseif value ~= '-1' then
        redis.call('HSET', KEYS.retention, field, value)
    end
end

pass_memory_limit(KEYS.notify)
set('ms', ARGV.keep_ms, DEFAULT_KEEP_MS)
set('bytes', ARGV.keep_bytes, DEFAULT_KEEP_BYTES)
return trim_chunks(now_ms, read_retention()) and 1 or 0
