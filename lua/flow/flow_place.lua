-- flow_place: where a job or chain with a pending result is, however long its queue is.
-- Changes nothing.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries
-- ARGV: id
-- Returns {its place, or PLACE_NONE if it is not pending; the id of the job that runs; 1 if too
-- many jobs run to look at them all, else 0}.

local MAX_JOBS = 1000
local id = ARGV.id

open_flows(server_time())
if select(2, read_result(id)) ~= 'pending' then
    return {PLACE_NONE, '', 0}
end

local count = count_jobs(PLACE_RESERVED)
local running = read_front('ZRANGE', KEYS.reserved, math.min(count, MAX_JOBS))
for _, job in ipairs(running) do
    if string.find(job, id, 1, true) then
        local flow, job_id = read_flow(job)
        if flow and (flow.root or job_id) == id then
            return {PLACE_RESERVED, job_id, 0}
        end
    end
end

local is_delayed = pending_due(id) > flows.now
return {is_delayed and PLACE_DELAYED or PLACE_READY, id, #running < count and 1 or 0}
