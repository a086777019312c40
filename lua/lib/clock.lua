local DAY_MS = 86400 * 1000

-- The server's time in Unix seconds. Call it before the first write: Redis 3.2 needs that.
local function server_time()
    redis.replicate_commands()
    local time = redis.call('TIME')
    return time[1] + time[2] / 1e6
end
