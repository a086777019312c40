-- renew: leases start afresh, and reservations that Redis has lost are restored.
-- QUEUE: reserved, last_serial, notify, control, renewals
-- ARGV: owner, lease_ms:int, confirmed_serial:int, fence:int
-- REPEATED: serial:int, reserved
-- The jobs come by rising serial. A `confirmed_serial` of 0 allows restoring. Reserve calls with
-- serials up to `fence` are refused from now on.
-- Returns {1 if the queue has a concurrency limit, {for each job: 1 if it is held, 0 if someone has
-- taken it away}}.

local now = server_time()
local expiry = now + ARGV.lease_ms / 1000
local last_serial = read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
pass_memory_limit(KEYS.notify)

-- `score` is the one that the job has now, if any.
local function renew_bulky(job, score)
    local lease = lease_text(ARGV.owner, job.serial)
    if score and score == far_score_of(KEYS.renewals, lease) and tonumber(score) > expiry then
        redis.call('ZADD', KEYS.renewals, expiry, lease)
    else
        score = start_far_lease(KEYS.reserved, KEYS.renewals, lease, now, ARGV.lease_ms)
        redis.call('ZADD', KEYS.reserved, score, job.reserved)
    end
end

local results = {}
for i = 1, REPEATS do
    local job = repeated_args(i)
    local score = redis.call('ZSCORE', KEYS.reserved, job.reserved)
    local is_held = score or job.serial > last_serial
    if is_held and #job.reserved >= BULKY_JOB_BYTES then
        renew_bulky(job, score)
    elseif is_held then
        redis.call('ZADD', KEYS.reserved, expiry, job.reserved)
    end
    last_serial = math.max(last_serial, job.serial)
    results[i] = is_held and 1 or 0
end
last_serial = math.max(last_serial, tonumber(ARGV.fence))
write_last_serial(KEYS.last_serial, string.format('%.0f', last_serial))
return {limits_concurrency(KEYS.control) and 1 or 0, results}
