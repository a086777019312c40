-- renew: leases start afresh, and reservations that Redis has lost are restored.
-- QUEUE: reserved, last_serial, notify, control
-- ARGV: lease_ms:int, confirmed_serial:int, fence:int
-- REPEATED: serial:int, reserved
-- The jobs come by rising serial. A `confirmed_serial` of 0 allows restoring. Reserve calls with
-- serials up to `fence` are refused from now on.
-- Returns {1 if the queue has a concurrency limit, {for each job: 1 if it is held, 0 if someone has
-- taken it away}}.

local expiry = server_time() + ARGV.lease_ms / 1000
local last_serial = read_last_serial(KEYS.last_serial, ARGV.confirmed_serial)
pass_memory_limit(KEYS.notify)

local results = {}
for i = 1, REPEATS do
    local job = repeated_args(i)
    local is_held = job.serial > last_serial or redis.call('ZSCORE', KEYS.reserved, job.reserved)
    if is_held then
        redis.call('ZADD', KEYS.reserved, expiry, job.reserved)
        last_serial = math.max(last_serial, job.serial)
    end
    results[i] = is_held and 1 or 0
end
last_serial = math.max(last_serial, tonumber(ARGV.fence))
write_last_serial(KEYS.last_serial, string.format('%.0f', last_serial))
return {limits_concurrency(KEYS.control) and 1 or 0, results}
