-- After a failover a job of a chain may end twice. The step that follows has the same id both
-- times, so a sorted set of the latest steps' ids, by when they were pushed, keeps the second out.
local MOST_STEPS, STEPS_SECONDS = 10000, 3600

-- Returns false if the step has been noted before.
local function note_step(steps, id, now)
    if redis.call('ZADD', steps, 'NX', now, id) == 0 then
        return false
    end
    redis.call('ZREMRANGEBYRANK', steps, 0, -MOST_STEPS - 1)
    redis.call('EXPIRE', steps, STEPS_SECONDS)
    return true
end

-- The id of a payload that proto/envelope.c wrote.
local function step_id(payload)
    return string.match(payload, '^{"uuid":"([^"]*)')
end
