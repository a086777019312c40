-- Debounced jobs. Each is an ordinary delayed job with a unique key, so any worker can run it.
-- A key has at most one job that has started, which holds it, and one that waits to start. A push
-- replaces the one that waits. If that has left the delayed set, finding it would take a search, so
-- it is only marked, and is dropped when a worker asks to start it.

local BLOCKED_MS = 5000 -- until a job asks again, unless the end of the one before it comes first

-- The job that waits: its id, its score in the delayed set, and whether it is due but blocked.
local function read_waiting(key)
    local id, score, state = string.match(read_field('d:' .. key) or '', '^(%S+) (%S+) (%a+)$')
    return id and {id = id, score = score, is_blocked = state == 'blocked'}
end

local function write_waiting(key, payload, state, delay_ms)
    local score = redis.call('ZSCORE', KEYS.delayed, payload) or '0'
    write_field('d:' .. key, step_id(payload) .. ' ' .. score .. ' ' .. state,
        PENDING_MS + delay_ms)
end

local function find_delayed(waiting)
    local score = waiting.score
    for _, job in ipairs(redis.call('ZRANGEBYSCORE', KEYS.delayed, score, score, 'LIMIT', 0, 8)) do
        if step_id(job) == waiting.id then
            return job
        end
    end
end

-- Queues a new payload. `when` is '+MS'. Returns the id that it took over, or false.
local function push_debounced(new_payload, when)
    local flow = new_flow(new_payload)
    local key, payload = fill_unique(new_payload, flow.unique)
    local waiting, holder, delay_ms = read_waiting(key), read_field('u:' .. key), tonumber(when)
    local replaced = waiting and find_delayed(waiting)

    payload = replaced and with_id(payload, waiting.id) or payload
    enqueue(when, {payload}, 1)
    if replaced and replaced ~= payload then
        redis.call('ZREM', KEYS.delayed, replaced)
    elseif waiting and not replaced then
        write_field('x:' .. waiting.id, '', PENDING_MS)
    end

    write_waiting(key, payload, 'delayed', delay_ms)
    if not holder or waiting and holder == waiting.id then
        take_unique_key(key, step_id(payload), delay_ms)
    end
    if flow.keep then
        expect_result(step_id(payload), flow.keep, delay_ms)
    end
    return replaced and waiting.id or false
end

-- A worker asks to start a job. Returns 'replaced', 'blocked' by another with its key, or 'started'.
local function start_debounced(key, id)
    if read_field('x:' .. id) then
        return 'replaced'
    end
    if (read_field('u:' .. key) or id) ~= id then
        local holder = find_duplicate(key)
        if holder == nil then
            continue_sweep()
        end
        if holder ~= false then
            return 'blocked'
        end
    end
    take_unique_key(key, id, 0)
    if (read_waiting(key) or {}).id == id then
        write_field('d:' .. key, false)
    end
    return 'started'
end

-- A job that was blocked is in the delayed set again.
local function note_blocked(key, payload)
    local waiting = read_waiting(key)
    if waiting and waiting.id == step_id(payload) then
        write_waiting(key, payload, 'blocked', BLOCKED_MS)
    end
end

-- A job has ended, and has given up the key if it held it. That goes to the job that waits.
local function end_debounced(key, id)
    local waiting = read_waiting(key)
    write_field('x:' .. id, false)
    if waiting and waiting.id == id then
        write_field('d:' .. key, false)
    elseif waiting and not read_field('u:' .. key) then
        take_unique_key(key, waiting.id, field_expiry('d:' .. key) - PENDING_MS - flows.now)
        local payload = waiting.is_blocked and find_delayed(waiting)
        if payload then
            redis.call('ZADD', KEYS.delayed, flows.now / 1000, payload)
            write_waiting(key, payload, 'delayed', 0)
            wake(KEYS.notify, 1)
        end
    end
end
