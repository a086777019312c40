-- request_claim: an idempotency key is tied to the first request that came with it.
-- KEYS: claim
-- ARGV: digest, life_ms:int
-- Returns 1, or 0 if the key belongs to a request with another digest.

local digest = redis.call('GET', KEYS.claim)
if not digest then
    redis.call('SET', KEYS.claim, ARGV.digest, 'PX', ARGV.life_ms)
end
return (not digest or digest == ARGV.digest) and 1 or 0
