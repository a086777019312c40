-- clear: deletes up to 1000 each of a queue's reserved, delayed and ready jobs.
-- KEYS: delayed, ready, reserved, notify, flows, expiries, batches
-- Their flows count them as cancelled, and their batches push no callbacks.
-- Returns {for each of the three places: {the number deleted, the number left}; remains}.

--#include clock
--#include front
--#include batch_silence
--#include flow_cancel
--#include remains

local delayed, ready, reserved, notify = unpack(KEYS, 1, 4)
local MOST = 1000 -- for each place, so that a producer who fills one cannot shield the others

open_flows(5, server_time())
local has_flows = redis.call('EXISTS', flows.fields) == 1

-- How many to delete from the front of a list or sorted set that holds `size`.
local function condemn(range_command, key, size)
    local jobs = read_front(range_command, key, math.min(size, MOST))
    for _, job in ipairs(jobs) do
        local batch = has_flows and cancel_flow(job)
        if batch then
            silence_batch(batch)
        end
        note_remains(job)
    end
    return #jobs
end

local function clear_set(key)
    local size = redis.call('ZCARD', key)
    local count = condemn('ZRANGE', key, size)
    if count > 0 then
        redis.call('ZREMRANGEBYRANK', key, 0, count - 1)
    end
    return {count, size - count}
end

local function clear_ready()
    local size = redis.call('LLEN', ready)
    local count = condemn('LRANGE', ready, size)
    redis.call('LTRIM', ready, count, -1)
    if count == size then
        redis.call('DEL', notify)
    else
        redis.call('LTRIM', notify, count, -1)
    end
    return {count, size - count}
end

local places = {clear_set(reserved), clear_set(delayed), clear_ready()}
save_flows(ready, notify)
return {places, remains}
