-- acknowledge: plain jobs of a queue with groups are done. Without groups, a bare ZREM does this.
-- QUEUE: notify, delayed, reserved, started, ended
-- Then come the reserved payloads.
-- Returns how many were still reserved.

local removed = redis.call('ZREM', KEYS.reserved, unpack(ARGV))
local shares = redis.call('HMGET', KEYS.started, unpack(ARGV))

-- A job that has been reclaimed keeps its share until it is back in its group.
if removed == #ARGV then
    local ended = {}
    for _, share in ipairs(shares) do
        ended[#ended + 1] = share or nil
    end
    if ended[1] then
        redis.call('HDEL', KEYS.started, unpack(ARGV))
        redis.call('RPUSH', KEYS.ended, unpack(ended))
    end
end
wake(KEYS.notify, redis.call('EXISTS', KEYS.delayed))
return removed
