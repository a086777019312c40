-- restore: jobs whose reservation a failover undid are reserved again, so no second copy runs.
-- QUEUE: ready, notify, delayed, reserved, last_serial, steps
-- ARGV: lease_ms:int
-- REPEATED: serial:int, reserved, original, step_id, superseded
-- core/store/lease/lease_ops.h explains the arguments. A job is reserved only if its waiting copy
-- or its earlier attempt is found and removed. A step of a chain that Redis has not been given yet
-- is reserved too, and is then not pushed again.
-- Returns the owner's last serial. With no jobs it changes nothing.

local ready, delayed, reserved = KEYS.ready, KEYS.delayed, KEYS.reserved
local MAX_SEARCHED = 2000 -- from each end of the ready list

local last_serial = read_last_serial(KEYS.last_serial, 0)
if REPEATS == 0 then
    return last_serial
end
local now = server_time()
pass_memory_limit(KEYS.notify)

-- By payload and by id: {payload, the end of the list that it is near, as LREM counts}.
local by_payload, by_id = {}, {}

local function note_waiting(payload, direction)
    by_payload[payload] = by_payload[payload] or {payload, direction}
    by_id[step_id(payload) or ''] = by_payload[payload]
end

-- An undone reservation leaves its job at the front. A step that is pushed again is at the back.
for _, payload in ipairs(read_front('LRANGE', ready, MAX_SEARCHED)) do
    note_waiting(payload, 1)
end
local back_bytes = 0
for index = 1, MAX_SEARCHED do
    local payload = back_bytes < 1024 * 1024 and redis.call('LINDEX', ready, -index)
    if not payload then
        break
    end
    back_bytes = back_bytes + #payload
    note_waiting(payload, -1)
end

local function restore(member, original, id, superseded)
    if superseded ~= '' and redis.call('ZSCORE', reserved, superseded) then
        redis.call('ZADD', reserved, now + ARGV.lease_ms / 1000, member)
        redis.call('ZREM', reserved, superseded)
        return
    end

    local copy = by_payload[original] or id ~= '' and by_id[id]
    local is_unknown_step = id ~= '' and note_step(id, now)

    if copy or is_unknown_step or redis.call('ZSCORE', delayed, original) then
        redis.call('ZADD', reserved, now + ARGV.lease_ms / 1000, member)
    end
    if copy then
        redis.call('LREM', ready, copy[2], copy[1])
        by_payload[copy[1]], by_id[id] = nil, nil
    else
        redis.call('ZREM', delayed, original)
    end
end

for i = 1, REPEATS do
    local job = repeated_args(i)
    if job.serial > last_serial and not redis.call('ZSCORE', reserved, job.reserved) then
        restore(job.reserved, job.original, job.step_id, job.superseded)
    end
end
return last_serial
