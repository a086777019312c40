-- fleet_drop: a worker is no longer listed, unless it has a record.
-- KEYS: roster, record, bell
-- ARGV: worker id
-- Returns 1 if it was dropped, else 0.

return redis.call('EXISTS', KEYS[2]) == 0 and redis.call('ZREM', KEYS[1], ARGV[1]) or 0
