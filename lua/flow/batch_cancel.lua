-- batch_cancel: one step in deleting a batch's delayed, ready and reserved jobs.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches, control
-- ARGV: place:int, cursor, id
-- One step of a scan: see scan_queue. At PLACE_MOVING it takes the jobs that run now or next, for
-- as long as it finds any: a batch that has begun is there, however many jobs wait behind it.
-- Returns {place and cursor to go on from, or 0 and 0; the number deleted; jobs_with_keys}.

local id = ARGV.id

open_flows(server_time())
pass_memory_limit(KEYS.notify)

-- The jobs of a batch share their flow, so it is decoded once for them all.
local function is_in_batch(job)
    if not string.find(job, id, 1, true) then
        return false
    end
    local job_id, text = split_new_payload(job)
    local flow = text and parse_flow(text)
    if not flow or flow.batch ~= id then
        flow, job_id = read_flow(job)
    end
    return flow and flow.batch == id, flow, job_id
end

local place, cursor, deleted
if tonumber(ARGV.place) == PLACE_MOVING then
    deleted = select(3, cancel_matching(PLACE_READY, FRONT_CURSOR, is_in_batch))
    place = deleted > 0 and PLACE_MOVING or PLACE_DELAYED
else
    place, cursor, deleted = cancel_matching(tonumber(ARGV.place), ARGV.cursor, is_in_batch)
end
local batch = deleted > 0 and read_batch(id)
if batch and pending_in(batch) + batch.lost == 0 then
    place = nil -- the rest of the queue has none of its jobs
end
save_flows()
return {place or 0, cursor or '0', deleted, jobs_with_keys}
