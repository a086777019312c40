-- Unique jobs. A worker that knows nothing of flows ends a job without freeing its unique key, and
-- only a scan of the queue shows that the job is gone. One call scans a short queue. A long one is
-- swept over many calls, which renews the key of every job that is still there. The field 'census'
-- has the sweep's position, and when it and the two sweeps before it began.

local TRUSTED_MS = 3600 * 1000 -- in a long queue, a job seen this recently counts as present

local function take_unique_key(key, id, delay_ms)
    write_field('u:' .. key, id, PENDING_MS + delay_ms)
end

-- The ids of all the jobs and chains in a queue, or false if they are too large to tell.
local function ids_in_queue()
    local ids = {}
    return not scan_queue(PLACE_DELAYED, '0', function(job)
        for _, member in ipairs({'"uuid":"([^"]*)', '"root":"([^"]*)'}) do
            for id in string.gmatch(job, member) do
                ids[id] = true
            end
        end
    end) and ids
end

-- When the key's job was last queued, due or seen.
local function last_seen_ms(key)
    return field_expiry('u:' .. key) - PENDING_MS
end

local function renew_unique(key, id, seen_ms)
    take_unique_key(key, id, math.max(seen_ms, last_seen_ms(key)) - flows.now)
end

local function read_sweep()
    local text = read_field('census')
    return text and cjson.decode(text) or {began = {0, 0, 0}}
end

local function continue_sweep()
    local sweep = read_sweep()
    if not sweep.place then
        sweep.place, sweep.cursor, sweep.began[1] = PLACE_DELAYED, '0', flows.now
    end
    sweep.place, sweep.cursor = scan_queue(sweep.place, sweep.cursor,
        function(job)
            local flow, id = read_flow(job)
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
-- The key is always written, so that a wait for replicas covers the job that has it too.
local function find_duplicate(key)
    local duplicate = read_field('u:' .. key)
    if not duplicate or flows.changes['u:' .. key] then
        return duplicate
    end
    if flows.ids == nil and count_jobs(PLACE_READY) + count_jobs(PLACE_DELAYED) > 1000 then
        flows.ids = false
    elseif flows.ids == nil and is_ranked(duplicate) then
        renew_unique(key, duplicate, flows.now)
        return duplicate
    elseif flows.ids == nil then
        flows.ids = ids_in_queue()
    end

    if flows.ids then
        if not flows.ids[duplicate] then
            return false
        end
        renew_unique(key, duplicate, flows.now)
    elseif last_seen_ms(key) > flows.now - TRUSTED_MS then
        renew_unique(key, duplicate, 0)
    elseif read_sweep().began[3] > flows.now - TRUSTED_MS then
        -- Two sweeps have not renewed it. One alone can miss a job whose lease expires meanwhile.
        return false
    else
        return nil
    end
    return duplicate
end
