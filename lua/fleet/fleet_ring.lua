-- fleet_ring: some workers are woken, to read their orders.
-- ARGV: kept_ms:int
-- The keys are up to 100 lists that workers wait on. An unread item is kept for `kept_ms`.
-- Returns the number of bells.

for _, bell in ipairs(KEYS) do
    redis.call('DEL', bell)
    redis.call('RPUSH', bell, '1')
    redis.call('PEXPIRE', bell, ARGV.kept_ms)
end
return #KEYS
