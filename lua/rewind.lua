-- rewind: jobs whose reservation a failover undid are reserved again, so that no second copy runs.
-- KEYS: ready, notify, delayed, reserved, witness, steps
-- ARGV: lease ms; for each job: serial, reserved payload, the payload as it had waited, its id
--       if it is a step of a chain, else '', and an earlier attempt's reserved payload, or ''
-- A job is reserved only if its waiting copy or that earlier attempt is found and removed. A step
-- that Redis has not been given yet is reserved too, and is then not pushed again.
-- Returns the witnessed serial. With no jobs it changes nothing.

--#include clock
--#include memory
--#include witness
--#include front
--#include steps

local ready, notify, delayed, reserved, witness, steps = unpack(KEYS)
local MOST_SEARCHED = 2000 -- from each end of the ready list

local witnessed = read_witness(witness, 0)
if #ARGV == 1 then
    return witnessed
end
local now = server_time()
pass_memory_limit(notify)

-- By payload and by id: {payload, the end of the list that it is near, as LREM counts}.
local by_payload, by_id = {}, {}

local function note_waiting(payload, direction)
    by_payload[payload] = by_payload[payload] or {payload, direction}
    by_id[step_id(payload) or ''] = by_payload[payload]
end

-- An undone reservation leaves its job at the front. A step that is pushed again is at the back.
for _, payload in ipairs(read_front('LRANGE', ready, MOST_SEARCHED)) do
    note_waiting(payload, 1)
end
local back_bytes = 0
for index = 1, MOST_SEARCHED do
    local payload = back_bytes < 1024 * 1024 and redis.call('LINDEX', ready, -index)
    if not payload then
        break
    end
    back_bytes = back_bytes + #payload
    note_waiting(payload, -1)
end

local function restore(member, original, id, superseded)
    if superseded ~= '' and redis.call('ZSCORE', reserved, superseded) then
        redis.call('ZADD', reserved, now + ARGV[1] / 1000, member)
        redis.call('ZREM', reserved, superseded)
        return
    end

    local copy = by_payload[original] or id ~= '' and by_id[id]
    local is_unknown_step = id ~= '' and note_step(steps, id, now)

    if copy or is_unknown_step or redis.call('ZSCORE', delayed, original) then
        redis.call('ZADD', reserved, now + ARGV[1] / 1000, member)
    end
    if copy then
        redis.call('LREM', ready, copy[2], copy[1])
        by_payload[copy[1]], by_id[id] = nil, nil
    else
        redis.call('ZREM', delayed, original)
    end
end

for i = 2, #ARGV, 5 do
    local member = ARGV[i + 1]
    if tonumber(ARGV[i]) > witnessed and not redis.call('ZSCORE', reserved, member) then
        restore(member, ARGV[i + 2], ARGV[i + 3], ARGV[i + 4])
    end
end
return witnessed
