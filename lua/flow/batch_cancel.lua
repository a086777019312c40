-- batch_cancel: one step in deleting a batch's delayed, ready and reserved jobs.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: place:int, cursor, id
-- One step of a scan: see scan_queue.
-- Returns {place and cursor to go on from, or 0 and 0; the number deleted; jobs_with_keys}.

local id = ARGV.id

open_flows(server_time())
pass_memory_limit(KEYS.notify)

local place, cursor, deleted = cancel_matching(tonumber(ARGV.place), ARGV.cursor, function(job)
    local flow, job_id = read_flow(string.find(job, id, 1, true) and job or '')
    return flow and flow.batch == id, flow, job_id
end)
save_flows()
return {place or 0, cursor or '0', deleted, jobs_with_keys}
