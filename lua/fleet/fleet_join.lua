-- fleet_join: a worker's record is written, and the worker is listed for another while.
-- KEYS: roster, record, bell
-- ARGV: id, record, record_ms:int, listed_ms:int
-- The record is kept for `record_ms`, and the worker stays listed for `listed_ms`.
-- Returns 1.

local roster, record, bell = KEYS.roster, KEYS.record, KEYS.bell
local now = server_time()

pass_memory_limit(bell)
redis.call('ZREMRANGEBYSCORE', roster, '-inf', now - ARGV.listed_ms / 1000)
redis.call('ZADD', roster, now, ARGV.id)
redis.call('PEXPIRE', roster, ARGV.listed_ms)
redis.call('SET', record, ARGV.record, 'PX', ARGV.record_ms)
return 1
