-- What Redis knows about a queue's flows is in one hash, whose fields each expire:
--   u:KEY      the id of the job that holds a unique key
--   d:KEY      ID SCORE STATE, the debounced job that waits to start: see debounce.lua
--   x:ID       marks a debounced job that a newer one has replaced
--   r:ID       KEEP:ENDING:TEXT, the result of a job or chain; its ending is 'pending' until then
--   b:BATCH    a batch, as JSON
--   m:BATCH:N  a page of marks, one for each of its jobs
--   o:BATCH:N  ENDING:ID:TEXT, the result of one of a batch's jobs, until a waiter has read it
--   'census'   how far the search for the jobs of unique keys has come: see unique.lua
--   census:N   where in place N its jobs were last seen: see ranks.lua
-- A sorted set has each field's expiry in Unix ms, and another lists the batches. Results move on
-- from here: see results.lua.

local flows

-- Call it before anything else that touches a flow. `now` is in seconds.
local function open_flows(now)
    flows = {now = math.floor(now * 1000), changes = {}, change_count = 0, fetched = {}}
    flows.removal = {value = false, expiry = flows.now} -- all removals share it
end

local function read_field(field)
    local change = flows.changes[field]
    if change then
        return change.value
    end
    local value = flows.fetched[field]
    if value == nil then
        return redis.call('HGET', KEYS.flows, field)
    end
    return value
end

-- Reads in one command the fields, 1000 at most, that read_field will be asked for.
local function prefetch_fields(fields)
    local values = fields[1] and redis.call('HMGET', KEYS.flows, unpack(fields))
    for i = 1, #fields do
        flows.fetched[fields[i]] = values[i]
    end
end

local function field_expiry(field)
    local change = flows.changes[field]
    return change and change.expiry or tonumber(redis.call('ZSCORE', KEYS.expiries, field)) or 0
end

local PENDING_MS = 30 * DAY_MS -- how long to remember jobs that show no sign of life

-- Takes effect in save_fields. A value of false removes the field.
local function write_field(field, value, life_ms)
    flows.changes[field] = value and {value = value, expiry = flows.now + (life_ms or 0)}
        or flows.removal
    flows.change_count = flows.change_count + 1
end

-- Removes more expired fields than it adds new ones. The keys expire with their last field.
local function save_fields()
    if flows.change_count == 0 then
        return
    end
    local values, expiries, removed = {}, {}, {}
    for field, change in pairs(flows.changes) do
        if change.value then
            local last = #values
            values[last + 1], values[last + 2] = field, change.value
            expiries[last + 1], expiries[last + 2] = change.expiry, field
        else
            removed[#removed + 1] = field
        end
    end
    call_in_pieces('HMSET', KEYS.flows, values)
    call_in_pieces('ZADD', KEYS.expiries, expiries)

    for _, field in ipairs(redis.call('ZRANGEBYSCORE', KEYS.expiries, '-inf', flows.now,
        'LIMIT', 0, flows.change_count + 100)) do
        removed[#removed + 1] = field
    end
    for _, field in ipairs(removed) do
        if string.sub(field, 1, 2) == 'b:' then
            redis.call('ZREM', KEYS.batches, string.sub(field, 3))
        end
    end
    call_in_pieces('HDEL', KEYS.flows, removed)
    call_in_pieces('ZREM', KEYS.expiries, removed)

    local last_expiry = redis.call('ZRANGE', KEYS.expiries, -1, -1, 'WITHSCORES')[2]
    for _, key in ipairs(last_expiry and {KEYS.flows, KEYS.expiries, KEYS.batches} or {}) do
        redis.call('PEXPIREAT', key, tonumber(last_expiry))
    end
end
