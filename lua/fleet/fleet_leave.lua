-- fleet_leave: a worker is no longer listed.
-- KEYS: roster, record, bell
-- ARGV: id
-- Returns 1 if it was, else 0.

redis.call('DEL', KEYS.record, KEYS.bell)
return redis.call('ZREM', KEYS.roster, ARGV.id)
