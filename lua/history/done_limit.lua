-- done_limit: sets how long and in how many bytes done jobs are kept, and drops the rest.
-- QUEUE: notify
-- KEYS: done, retention
-- ARGV: keep_ms:int, keep_bytes:int
-- 0 keeps none, and -1 leaves a limit as it is.
-- Returns 1 if it must be called again to drop more, else 0.

local now_ms = math.floor(server_time() * 1000)

pass_memory_limit(KEYS.notify)
write_retention(ARGV.keep_ms, ARGV.keep_bytes)
return trim_chunks(now_ms, read_retention()) and 1 or 0
