-- The results that jobs and chains keep for those who wait for them.

-- A `keep` of 0 is for a waiter, who shortens it on reading the result.
local function result_life(keep)
    return keep > 0 and keep or DAY_MS
end

-- Returns a result's keep, ending and text, or nil.
local function parse_result(result)
    if result then
        local keep, ending, text = string.match(result, '^(%d+):(%a+):()')
        return tonumber(keep), ending, string.sub(result, text)
    end
end

local function read_result(id)
    return parse_result(read_field('r:' .. id))
end

local function write_result(id, keep, ending, text, life_ms)
    write_field('r:' .. id, string.format('%.0f:%s:', keep, ending) .. text, life_ms)
end

local function expect_result(id, keep, delay_ms)
    write_result(id, math.max(keep, read_result(id) or 0), 'pending', '', PENDING_MS + delay_ms)
end

-- When a job with a pending result is next due, in Unix ms: the result expires a fixed time after.
local function pending_due(id)
    return field_expiry('r:' .. id) - PENDING_MS
end

-- For a job that has left its queue unreported, as under a stock Laravel worker.
local function lose_result(id)
    local keep, ending = read_result(id)
    if ending == 'pending' then
        write_result(id, keep, 'lost', '', result_life(keep))
    end
end

-- The flows' hash lasts as long as its last field, and only a later script can free an earlier
-- one. So a result with a set life moves on to a key of its job or batch, which Redis frees on
-- time by itself. That key is a hash too, with the same fields.

local function move_result(field, key, expiry)
    local value = read_field(field)
    if value and expiry > flows.now then
        redis.call('HSET', key, field, value)
        redis.call('PEXPIREAT', key, expiry)
    end
    write_field(field, false)
end
