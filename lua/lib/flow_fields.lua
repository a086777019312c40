-- What Redis knows about a queue's flows is in one hash, whose fields each expire:
--   u:KEY      the id of the job that holds a unique key
--   r:ID       KEEP:ENDING:TEXT, the result of a job or chain; its ending is 'pending' until then
--   b:BATCH    a batch, as JSON
--   m:BATCH:N  a page of marks, one for each of its jobs
--   o:BATCH:N  ENDING:ID:TEXT, what one of a batch's jobs has to tell a waiter
--   census     how far the search for the jobs of unique keys has come: see twin.lua
-- A sorted set has each field's expiry in Unix ms, and another lists the batches. Results move on
-- from here: see result_key.lua.

local flows

-- The three keys start at KEYS[first]. `now` is in seconds.
local function open_flows(first, now)
    flows = {
        fields = KEYS[first], expiries = KEYS[first + 1], batches = KEYS[first + 2],
        now = math.floor(now * 1000), changes = {}, change_count = 0,
    }
end

local function read_field(field)
    local change = flows.changes[field]
    if change then
        return change.value
    end
    return redis.call('HGET', flows.fields, field)
end

local function field_expiry(field)
    local change = flows.changes[field]
    return change and change.expiry or tonumber(redis.call('ZSCORE', flows.expiries, field)) or 0
end
