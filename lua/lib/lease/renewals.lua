-- To renew a job in the reserved set, a command must name all of its bytes, and so do the
-- append-only file and the replicas. So a job of BULKY_JOB_BYTES or more is reserved with a far
-- score, and the sorted set `renewals` has two small members for it:
--
--   LEASE    when its lease really ends. This is what gets renewed.
--   @LEASE   its far score, negated. No other job has that score, so it stands for the job.
--
-- Once a lease has really ended, the job gets that time as its score, and is taken over like any
-- other. Without these members, or for workers that do not know them, it expires at the far score.

-- The job's far score as text, or nil.
local function far_score_of(renewals, lease)
    local negated = redis.call('ZSCORE', renewals, '@' .. lease)
    return negated and string.sub(negated, 2) or nil
end

local far_scores_tried = 0

-- It lies halfway between two microseconds, where no score that comes straight from TIME does.
local function unused_far_score(reserved, renewals, now, lease_ms)
    local score
    repeat
        score = string.format('%.6f5', now + FAR_LEASES * lease_ms / 1000 + far_scores_tried / 1e6)
        far_scores_tried = far_scores_tried + 1
    until redis.call('ZCOUNT', reserved, score, score) == 0
        and redis.call('ZCOUNT', renewals, '-' .. score, '-' .. score) == 0
    return score
end

-- Starts a lease of a job that the caller then reserves with the score returned.
local function start_far_lease(reserved, renewals, lease, now, lease_ms)
    local score = unused_far_score(reserved, renewals, now, lease_ms)
    local kept_ms = FAR_LEASES * lease_ms
    redis.call('ZADD', renewals, now + lease_ms / 1000, lease, '-' .. score, '@' .. lease)
    if redis.call('PTTL', renewals) < kept_ms then
        redis.call('PEXPIRE', renewals, string.format('%.0f', kept_ms))
    end
    return score
end

local function drop_far_lease(renewals, lease)
    redis.call('ZREM', renewals, lease, '@' .. lease)
end

-- The reserved job that has this lease and a far score, or nil.
local function read_far_job(reserved, renewals, lease)
    local score = far_score_of(renewals, lease)
    return score and redis.call('ZRANGEBYSCORE', reserved, score, score)[1]
end

local pull_bytes_left = 1024 * 1024 -- for the whole script

-- Gives the jobs whose leases have ended their real scores. Returns when the next lease ends, if
-- that is by `horizon`.
local function pull_back_expired(reserved, renewals, now, horizon)
    while true do
        local first = redis.call('ZRANGEBYSCORE', renewals, '0', horizon, 'WITHSCORES',
            'LIMIT', '0', '1')
        local lease, expiry = first[1], tonumber(first[2])
        if not lease or expiry > now or pull_bytes_left <= 0 then
            return expiry
        end

        local job = read_far_job(reserved, renewals, lease)
        drop_far_lease(renewals, lease) -- a removal first, as in pass_memory_limit
        if job then
            redis.call('ZADD', reserved, first[2], job)
        end
        pull_bytes_left = pull_bytes_left - (job and #job or 4096)
    end
end
