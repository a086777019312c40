-- What the schedule's scripts share: how far a task has come, and who has claimed its instants.

-- An instant this far ahead was written by a host with a wrong clock, and must block nothing.
local WRONG_CLOCK_SECONDS = 3 * 3600

local TASK_SECONDS = 400 * 86400 -- so that a yearly task is remembered

-- Up to when some scheduler has dealt with the task's instants, in Unix seconds; or nil. It is
-- ignored only if it is far ahead of both the server's clock and the caller's `instant`.
local function read_seen(state, now, instant)
    local seen = tonumber(redis.call('HGET', state, 'seen'))
    return seen and seen <= math.max(now, instant) + WRONG_CLOCK_SECONDS and seen or nil
end

-- A task's claims are a sorted set of "INSTANT OWNER", scored by the instant in Unix seconds. Each
-- instant has its own, so a host whose clock is ahead takes nothing from one that is behind.
local MAX_CLAIMS = 128
local CLAIM_SECONDS = 86400

-- Who has claimed the instant: false for nobody, '' if it is too old to tell.
local function read_claim(claims, instant, now)
    local claim = redis.call('ZRANGEBYSCORE', claims, instant, instant)[1]
    if claim then
        return string.match(claim, ' (.*)')
    end
    local horizon = math.max(now, instant) + WRONG_CLOCK_SECONDS
    return redis.call('ZCOUNT', claims, instant, horizon) >= MAX_CLAIMS and ''
end

local function write_claim(claims, instant, owner, now)
    redis.call('ZREMRANGEBYSCORE', claims, math.max(now, instant) + WRONG_CLOCK_SECONDS, '+inf')
    redis.call('ZADD', claims, instant, instant .. ' ' .. owner)
    redis.call('ZREMRANGEBYRANK', claims, 0, -MAX_CLAIMS - 1)
    redis.call('EXPIRE', claims, CLAIM_SECONDS)
end
