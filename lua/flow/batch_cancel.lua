-- batch_cancel: one step in deleting a batch's delayed, ready and reserved jobs.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: place:int, cursor, id
-- One step of a scan: see scan_queue.
-- Returns {place and cursor to go on from, or 0 and 0; the number deleted; jobs_with_keys}.

local id = ARGV.id
local DELETED = 'deleted with ' .. id
local deleted, deleted_ready, deleted_index = 0, 0, 0

open_flows(server_time())
pass_memory_limit(KEYS.notify)

local place, cursor = scan_queue(tonumber(ARGV.place), ARGV.cursor, function(job, place, index)
    local flow, job_id = read_flow(string.find(job, id, 1, true) and job or '')
    if not flow or flow.batch ~= id then
        return
    elseif index then
        redis.call('LSET', KEYS.ready, index, DELETED) -- so that one pass of LREM takes them all
        deleted_ready, deleted_index = deleted_ready + 1, index
    elseif remove_job(place, job) == 0 then
        return
    end
    finish_cancelled(job, flow, job_id)
    note_if_has_keys(job)
    deleted = deleted + 1
end)

if deleted_ready > 0 then
    remove_job(PLACE_READY, DELETED, deleted_index, deleted_ready)
end
drop_tokens_if_none_ready()
save_flows()
return {place or 0, cursor or '0', deleted, jobs_with_keys}
