--#include census
--#include flow_hold
--#include flow_of

-- A worker that knows nothing of flows ends a job and frees no key. Only a census shows that. One
-- call takes that of a short queue. A long one is swept over many calls, which renews the key of
-- every job that is still there. The field 'census' holds where it has got to, and when the present
-- sweep and the two before it began.

local BELIEVED_MS = 3600 * 1000 -- how long a key of a long queue needs no sweep

local function places_of(queue)
    return {queue.delayed, queue.ready, queue.reserved}
end

-- The ids of all the jobs and chains in a queue, or false if it has too many to tell.
local function ids_in(queue)
    if redis.call('LLEN', queue.ready) + redis.call('ZCARD', queue.delayed) > 1000 then
        return false
    end
    local ids = {}
    return not take_census(places_of(queue), DELAYED, '0', function(job)
        for _, member in ipairs({'"uuid":"([^"]*)', '"root":"([^"]*)'}) do
            for id in string.gmatch(job, member) do
                ids[id] = true
            end
        end
    end) and ids
end

-- When the key's job was last queued, due or seen.
local function last_sign_of(key)
    return field_expiry('u:' .. key) - PENDING_MS
end

local function renew_unique(key, id, seen_ms)
    hold_unique(key, id, math.max(seen_ms, last_sign_of(key)) - flows.now)
end

local function read_sweep()
    local text = read_field('census')
    return text and cjson.decode(text) or {began = {0, 0, 0}}
end

local function sweep_on(queue)
    local sweep = read_sweep()
    if not sweep.place then
        sweep.place, sweep.cursor, sweep.began[1] = DELAYED, '0', flows.now
    end
    sweep.place, sweep.cursor = take_census(places_of(queue), sweep.place, sweep.cursor,
        function(job)
            local flow, id = flow_of(job)
            if flow and flow.unique and read_field('u:' .. flow.unique) == (flow.root or id) then
                renew_unique(flow.unique, flow.root or id, flows.now)
            end
        end)
    if not sweep.place then
        sweep.began = {0, sweep.began[1], sweep.began[2]}
    end
    write_field('census', cjson.encode(sweep), DAY_MS)
end

-- Returns the id of the job that holds the key, or false; nil if the sweep must go on to tell.
-- A twin's key is always written, so that a wait for replicas covers the twin too.
local function find_twin(queue, key)
    local twin = read_field('u:' .. key)
    if not twin or flows.changes['u:' .. key] then
        return twin
    end
    if queue.ids == nil then
        queue.ids = ids_in(queue)
    end

    if queue.ids then
        if not queue.ids[twin] then
            return false
        end
        renew_unique(key, twin, flows.now)
    elseif last_sign_of(key) > flows.now - BELIEVED_MS then
        renew_unique(key, twin, 0)
    elseif read_sweep().began[3] > flows.now - BELIEVED_MS then
        -- Two sweeps have not renewed it. One alone can miss a job whose lease expires meanwhile.
        return false
    else
        return nil
    end
    return twin
end
