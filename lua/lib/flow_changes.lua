--#include flow_fields

local DAY_MS = 86400 * 1000
local PENDING_MS = 30 * DAY_MS -- how long to remember jobs that show no sign of life

-- Takes effect in save_fields. A value of false removes the field.
local function write_field(field, value, life_ms)
    flows.changes[field] = {value = value, expiry = flows.now + (life_ms or 0)}
    flows.change_count = flows.change_count + 1
end

local function call_in_pieces(command, key, items)
    for first = 1, #items, 1000 do
        redis.call(command, key, unpack(items, first, math.min(first + 999, #items)))
    end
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
    call_in_pieces('HMSET', flows.fields, values)
    call_in_pieces('ZADD', flows.expiries, expiries)

    for _, field in ipairs(redis.call('ZRANGEBYSCORE', flows.expiries, '-inf', flows.now,
        'LIMIT', 0, flows.change_count + 100)) do
        removed[#removed + 1] = field
    end
    for _, field in ipairs(removed) do
        if string.sub(field, 1, 2) == 'b:' then
            redis.call('ZREM', flows.batches, string.sub(field, 3))
        end
    end
    call_in_pieces('HDEL', flows.fields, removed)
    call_in_pieces('ZREM', flows.expiries, removed)

    local last_expiry = redis.call('ZRANGE', flows.expiries, -1, -1, 'WITHSCORES')[2]
    for _, key in ipairs(last_expiry and {flows.fields, flows.expiries, flows.batches} or {}) do
        redis.call('PEXPIREAT', key, tonumber(last_expiry))
    end
end
