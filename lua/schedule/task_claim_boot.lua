-- task_claim_boot: the run of a task for one boot goes to the first who asks. Asking again is
-- harmless.
-- KEYS: state, history
-- ARGV: boot, owner
-- Returns that run's owner.

local claim = redis.call('HMGET', KEYS.state, 'boot', 'boot_owner')
if claim[1] == ARGV.boot then
    return claim[2]
end
pass_memory_limit(KEYS.history)
redis.call('HMSET', KEYS.state, 'boot', ARGV.boot, 'boot_owner', ARGV.owner)
redis.call('EXPIRE', KEYS.state, TASK_SECONDS)
return ARGV.owner
