-- renew: leases start afresh, and reservations that Redis has lost are restored.
-- KEYS: reserved, witness, notify, control
-- ARGV: lease ms, confirmed serial, fence; for each job, by rising serial: serial, reserved payload
-- Pass 0 as the confirmed serial to allow restoring. Reserve calls with serials up to the fence are
-- refused from now on.
-- Returns {1 if the queue has a concurrency limit, {for each job: 1 if it is held, 0 if someone has
-- taken it away}}.

--#include clock
--#include memory
--#include testify

local reserved, witness, notify = KEYS[1], KEYS[2], KEYS[3]
local expiry = server_time() + ARGV[1] / 1000
local witnessed = read_witness(witness, ARGV[2])
pass_memory_limit(notify)

local results = {}
for i = 4, #ARGV, 2 do
    local serial, member = tonumber(ARGV[i]), ARGV[i + 1]
    local is_held = serial > witnessed or redis.call('ZSCORE', reserved, member)
    if is_held then
        redis.call('ZADD', reserved, expiry, member)
        witnessed = math.max(witnessed, serial)
    end
    results[#results + 1] = is_held and 1 or 0
end
write_witness(witness, string.format('%.0f', math.max(witnessed, tonumber(ARGV[3]))))
return {redis.call('HEXISTS', KEYS[4], 'concurrency'), results}
