-- lookup: what a queue knows of some ids. Changes nothing.
-- KEYS: ready, delayed, reserved, failed, flows; for each id, if results are wanted: its results
-- ARGV: '1' to look among the unfinished jobs too; id... (1000 at most)
-- Returns for each id a sum of the kinds below. A queue that is too long to search here may have
-- any id among its unfinished jobs.

--#include front

local ready, delayed, reserved, failed, flow_fields = unpack(KEYS, 1, 5)
local FAILED, BATCH, RESULT, UNFINISHED = 1, 2, 4, 8
local MOST_JOBS = 200

-- The unfinished jobs as one text, or nil if that would be too much to search for every id.
local function read_unfinished()
    local places = {
        {'LRANGE', ready, redis.call('LLEN', ready)},
        {'ZRANGE', delayed, redis.call('ZCARD', delayed)},
        {'ZRANGE', reserved, redis.call('ZCARD', reserved)},
    }
    if places[1][3] + places[2][3] + places[3][3] > MOST_JOBS then
        return nil
    end
    local texts = {}
    for i, place in ipairs(places) do
        local jobs = read_front(unpack(place))
        if #jobs < place[3] then
            return nil
        end
        texts[i] = table.concat(jobs)
    end
    local text = table.concat(texts)
    return #text * (#ARGV - 1) <= 1024 * 1024 and text or nil
end

local unfinished = ARGV[1] == '0' and '' or read_unfinished()
local has_failed = redis.call('EXISTS', failed) == 1
local has_flows = redis.call('EXISTS', flow_fields) == 1

local reply = {}
for i = 2, #ARGV do
    local id, results = ARGV[i], KEYS[4 + i]
    local has_result = has_flows and redis.call('HEXISTS', flow_fields, 'r:' .. id) == 1
        or results and redis.call('EXISTS', results) == 1
    reply[i - 1] = (has_failed and redis.call('ZSCORE', failed, id) and FAILED or 0)
        + (has_flows and redis.call('HEXISTS', flow_fields, 'b:' .. id) * BATCH or 0)
        + (has_result and RESULT or 0)
        + ((not unfinished or string.find(unfinished, id, 1, true)) and UNFINISHED or 0)
end
return reply
