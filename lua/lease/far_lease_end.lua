-- far_lease_end: the far leases of jobs that are no longer reserved end.
-- See lib/lease/renewals.lua.
-- QUEUE: reserved, renewals
-- ARGV: owner, acknowledges:int
-- REPEATED: serial:int
-- If it `acknowledges`, these are plain jobs that are done, and it removes them by their scores.
-- Returns for each job: 1 if it removed it, or 0 if the job is gone or has no far score now.

local function end_lease(lease)
    local score = far_score_of(KEYS.renewals, lease)
    local count = score and redis.call('ZCOUNT', KEYS.reserved, score, score)
    local is_done = count == 1 and ARGV.acknowledges == '1'
    if is_done then
        redis.call('ZREMRANGEBYSCORE', KEYS.reserved, score, score)
    end
    if is_done or count == 0 then
        drop_far_lease(KEYS.renewals, lease)
    end
    return is_done
end

local results = {}
for i = 1, REPEATS do
    results[i] = end_lease(lease_text(ARGV.owner, repeated_args(i).serial)) and 1 or 0
end
return results
