-- fleet_drop: a worker is no longer listed, unless it has a record.
-- KEYS: roster, record, bell
-- ARGV: id
-- Returns 1 if it was dropped, else 0.

return redis.call('EXISTS', KEYS.record) == 0 and redis.call('ZREM', KEYS.roster, ARGV.id) or 0
