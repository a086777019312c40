-- oldest: the jobs that have waited longest for a worker. Changes nothing.
-- QUEUE: ready, delayed, groups, heads
-- Returns {the time in ms, the first ready payload or '', ms since a delayed job fell due or -1,
-- the parked payload that arrived first or ''}.
-- A job that `artisan queue:retry` pushed does not say when that was. It has waited at least as
-- long as those behind it, so one of them stands in.

local MAX_UNDATED = 100

local function tells_its_wait(job)
    return not string.find(job, '"delayedFor":null', 1, true)
end

local function first_ready()
    local first = redis.call('LINDEX', KEYS.ready, 0) or ''
    if tells_its_wait(first) then
        return first
    end
    for _, job in ipairs(read_front('LRANGE', KEYS.ready, MAX_UNDATED)) do
        if tells_its_wait(job) then
            return job
        end
    end
    return redis.call('LINDEX', KEYS.ready, -1)
end

-- `heads` only says how early each group's first job may be.
local function first_of_groups()
    local heads = redis.call('ZRANGE', KEYS.heads, 0, MAX_UNDATED - 1, 'WITHSCORES')
    local first, first_position = '', math.huge
    for i = 1, #heads, 2 do
        if tonumber(heads[i + 1]) >= first_position or bytes_left <= 0 then
            break
        end
        local group = decode_group(heads[i], redis.call('HGET', KEYS.groups, heads[i]))
        local job, position = first_parked(KEYS.delayed, group)
        bytes_left = bytes_left - #(job or '')
        if job and position < first_position and tells_its_wait(job) then
            first, first_position = job, position
        end
    end
    return first
end

local now = server_time()
local due = redis.call('ZRANGEBYSCORE', KEYS.delayed, '(0', now, 'WITHSCORES', 'LIMIT', 0, 1)[2]
return {
    math.floor(now * 1000),
    first_ready(),
    due and math.floor((now - due) * 1000) or -1,
    first_of_groups(),
}
