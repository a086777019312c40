-- flow_search: one step of a search for a job of a flow. Changes nothing.
-- QUEUE: ready, notify, delayed, reserved
-- ARGV: place:int, cursor, id
-- `place` and `cursor` are those of scan_queue. `id` is a job's, a chain's or a batch's.
-- Returns {place and cursor to go on from, or 0 and 0 at the end; 1 if it is found, else 0}.

local id, is_found = ARGV.id, false
local place, cursor = scan_queue(tonumber(ARGV.place), ARGV.cursor, function(job)
    if not is_found and string.find(job, id, 1, true) then
        -- Another job may only mention the id. One that cjson cannot read counts as found.
        local flow, job_id = read_flow(job)
        is_found = flow and (job_id == id or flow.root == id or flow.batch == id)
            or not pcall(cjson.decode, job)
    end
end)
return {not is_found and place or 0, cursor or '0', is_found and 1 or 0}
