-- cancel: one delayed, ready or reserved job is deleted.
-- KEYS: delayed, ready, reserved, notify, flows, expiries, batches
-- ARGV: the payload, place and index with which it was seen (see take_census); its id or its
--       chain's, by which to catch it if it has just moved on, or '' to let it go
-- Returns {its place, its payload}, or {} if it has moved on.

--#include clock
--#include flow_cancel
--#include moving

local ready, notify, id = KEYS[READY], KEYS[4], ARGV[4]

local function remove(payload, place, index)
    local removed
    if place == READY then
        -- LREM walks the list, so it starts from the nearer end.
        local is_near_front = index < redis.call('LLEN', ready) / 2
        removed = redis.call('LREM', ready, is_near_front and 1 or -1, payload)
    else
        removed = redis.call('ZREM', KEYS[place], payload)
    end
    return removed == 1 and {place, payload} or nil
end

local function has_id(payload)
    local job = string.find(payload, id, 1, true) and select(2, pcall(cjson.decode, payload))
    return type(job) == 'table'
        and ((job.uuid or job.id) == id or checked_flow(job.flow).root == id)
end

open_flows(5, server_time())
local deleted = remove(ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]))
if not deleted and id ~= '' then
    visit_moving(KEYS, function(job, place, index)
        deleted = deleted or has_id(job) and remove(job, place, index)
    end)
end
if not deleted then
    return {}
end

cancel_flow(deleted[2])
if redis.call('EXISTS', ready) == 0 then
    redis.call('DEL', notify)
end
save_flows(ready, notify)
return deleted
