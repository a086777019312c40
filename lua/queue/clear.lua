-- clear: deletes up to 1000 each of a queue's reserved, delayed and ready jobs.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- Their flows count them as cancelled, and their batches push no callbacks.
-- Returns {for each place: {the number deleted, the number left, the PHP objects among the
-- deleted}; jobs_with_keys}.

local MAX_JOBS = 1000 -- for each place, so that a producer who fills one cannot shield the others

open_flows(server_time())
local has_flows = redis.call('EXISTS', KEYS.flows) == 1

local function cancel(payload)
    local flow, id = read_flow(has_flows and payload or '')
    finish_cancelled(payload, flow, id)
    local batch = flow and flow.batch and read_batch(flow.batch)
    if batch then
        cancel_without_callbacks(batch)
    end
    note_if_has_keys(payload)
end

local function clear(place)
    local key, size = place_key(place), count_jobs(place)
    local jobs = read_front(PLACES[place].range, key, math.min(size, MAX_JOBS))
    local php_objects = {}
    for _, job in ipairs(jobs) do
        cancel(job)
        if is_php_object(job) then
            php_objects[#php_objects + 1] = job
        end
    end
    if place == PLACE_READY then
        redis.call('LTRIM', key, #jobs, -1)
        redis.call('LTRIM', KEYS.notify, #jobs, -1)
        drop_tokens_if_none_ready()
    elseif jobs[1] then
        redis.call('ZREMRANGEBYRANK', key, 0, #jobs - 1)
    end
    return {#jobs, size - #jobs, php_objects}
end

local counts = {clear(PLACE_RESERVED), clear(PLACE_DELAYED), clear(PLACE_READY)}
save_flows()
return {counts, jobs_with_keys}
