-- cancel: one delayed, ready or reserved job is deleted.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- ARGV: payload, place:int, index:int, id
-- The first three say how a scan saw the job. If it has just moved on, it is looked for by `id`,
-- which is its own or its chain's.
-- Returns {its place, its payload}, or {} if it has moved on.

local id = ARGV.id

local function remove(payload, place, index)
    if remove_job(place, payload, index) == 0 then
        return nil
    elseif place == PLACE_READY then
        uncount_front(KEYS.control, {index})
    end
    return {place, payload}
end

local function has_id(payload)
    local job = string.find(payload, id, 1, true) and select(2, pcall(cjson.decode, payload))
    return type(job) == 'table'
        and ((job.uuid or job.id) == id or checked_flow(job.flow).root == id)
end

open_flows(server_time())
local deleted = remove(ARGV.payload, tonumber(ARGV.place), tonumber(ARGV.index))
if not deleted then
    visit_moving(function(job, place, index)
        deleted = deleted or has_id(job) and remove(job, place, index)
    end)
end
if not deleted then
    return {}
end

finish_cancelled(deleted[2], read_flow(deleted[2]))
drop_tokens_if_none_ready()
save_flows()
return deleted
