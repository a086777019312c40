-- How new jobs enter a queue.

-- Jobs for one time keep their order by scores that are `step` apart. Returns the last score of
-- the run that starts at `due`, if there is one. The search reaches two steps further for each job
-- that it finds, so it passes a run of any length, but never goes far among jobs for other times.
-- It counts one call's worth ahead, so that the next search covers what this call adds.
local function last_in_run(delayed, due, step)
    local count, reach = 0
    repeat
        local known = count
        reach = due + 2 * count * step
        count = redis.call('ZCOUNT', delayed, due, reach + 1000 * step)
    until count == known

    local rank = count > 0 and redis.call('ZCOUNT', delayed, '-inf', reach) - 1 or -1
    local last = rank >= 0 and tonumber(redis.call('ZRANGE', delayed, rank, rank, 'WITHSCORES')[2])
    return last and last >= due and last
end

local function enqueue_ready(jobs, first, is_to_front)
    redis.call('LLEN', KEYS.notify) -- fails now, not after the write, if the key has another type
    make_ready(this_queue, jobs, first, is_to_front)
    wake(KEYS.notify, #jobs - first + 1)
end

-- Adds the payloads jobs[first..], 1000 at most, in order. `when` is '' for now, 'front' for
-- ahead of those that wait, '+MS' for a delay, or Unix milliseconds. Its first write adds data, so
-- a full Redis refuses it whole.
local function enqueue(when, jobs, first)
    if when == '' then
        return enqueue_ready(jobs, first)
    elseif when == 'front' then
        local reversed = {}
        for i = #jobs, first, -1 do
            reversed[#reversed + 1] = jobs[i]
        end
        enqueue_ready(reversed, 1, true)
        return note_front(KEYS.control, #reversed)
    end
    local delayed, now = KEYS.delayed, server_time()
    local due = tonumber(when) / 1000 + (string.sub(when, 1, 1) == '+' and now or 0)
    local start = math.max(due, now)
    local step = 2 ^ (select(2, math.frexp(start)) - 53) -- the smallest that a score can show
    local last = last_in_run(delayed, start, step)
    if last then
        start = last + step
    elseif due <= now and redis.call('ZCOUNT', delayed, due, now) == 0 then
        -- Its time has come, and it overtakes no job that was pushed for that time.
        return enqueue_ready(jobs, first)
    end

    redis.call('LLEN', KEYS.notify) -- as in enqueue_ready
    local scored = {}
    for i = 0, #jobs - first do
        scored[2 * i + 1] = start + i * step
        scored[2 * i + 2] = jobs[first + i]
    end
    redis.call('ZADD', delayed, unpack(scored))
    wake_if_first_due(KEYS.notify, delayed, start)
end

-- A short way for ready jobs whose flows only keep their results, as most from the API do.
-- Returns false, with nothing written, if the payloads jobs[first..] are not all such.
local function admit_if_only_kept(jobs, first)
    open_flows(server_time())
    for i = first, #jobs do
        local id, keep = split_kept_payload(jobs[i])
        if not id then
            return false
        end
        write_result(id, keep, 'pending', '', PENDING_MS)
    end
    enqueue_ready(jobs, first)
    save_fields()
    return true
end

-- Returns the payload to queue, and the id of the job that it duplicates; nil if that is unknown.
local function admit_one(payload, delay_ms)
    local id, text = split_new_payload(payload)
    local flow, duplicate = parse_flow(text), false
    if flow.unique then
        local key
        key, payload = fill_unique(payload, flow.unique)
        duplicate = find_duplicate(key)
        if duplicate == nil then
            return nil
        elseif not duplicate then
            take_unique_key(key, id, delay_ms)
        else
            -- A pending result tells when its job is due.
            delay_ms = math.max(0, last_seen_ms(key) - flows.now)
        end
    end
    if flow.keep and not flow.batch then
        expect_result(duplicate or id, flow.keep, delay_ms)
    end
    return payload, duplicate
end

local function delay_of(when)
    return math.max(0, (tonumber(when) or 0) - (when:find('^+') and 0 or flows.now))
end

local function is_payload(argument)
    return string.sub(argument, 1, 1) == '{'
end

-- Like enqueue, for payloads given[first..], which all have a flow or all have none. Among those
-- that have one and are of no batch, another `when` may stand, for the payloads that follow it.
-- Returns for each job that was left out as a duplicate, or that took a debounced one's place: its
-- number from 0, and the other job's id.
-- Returns nil, with nothing queued, if the search for a duplicate needs another call.
local function admit(when, given, first)
    local _, text = split_new_payload(given[first])
    if not text then
        enqueue(when, given, first)
        return {}
    end

    open_flows(server_time())
    local flow, duplicates, delay_ms = parse_flow(text), {}, delay_of(when)
    local jobs = {when = when}
    local runs, debounced = {jobs}, {}
    local batch = flow.batch and change_batch(flow.batch, delay_ms)
    if flow.batch and not (batch and batch.input == 'open') then
        error('CLOSED the batch has been cancelled, or has expired', 0)
    end

    local function note_duplicate(number, id)
        duplicates[#duplicates + 1], duplicates[#duplicates + 2] = number, id
    end

    for i = first, #given do
        local payload, duplicate, number = given[i], nil, i - first - (#runs - 1)
        if not is_payload(payload) then
            jobs, delay_ms = {when = payload}, delay_of(payload)
            runs[#runs + 1] = jobs
        elseif delay_ms > 0 and not batch and new_flow(payload).debounce then
            -- It writes at once, so it waits until no other job can need another call.
            debounced[#debounced + 1] = {payload = payload, when = jobs.when, number = number}
        else
            if flow.unique or not batch then
                payload, duplicate = admit_one(payload, delay_ms)
            end
            if not payload then
                flows.changes, flows.change_count = {}, 0
                continue_sweep()
                save_fields()
                return nil
            elseif duplicate then
                note_duplicate(number, duplicate)
            else
                jobs[#jobs + 1] = payload
            end
        end
    end
    for _, job in ipairs(debounced) do
        local id = push_debounced(job.payload, job.when)
        if id then
            note_duplicate(job.number, id)
        end
    end
    for _, run in ipairs(runs) do
        if run[1] then
            enqueue(run.when, run, 1)
        end
    end
    if batch then
        batch.total = batch.total + #jobs
    end
    save_flows()
    return duplicates
end
