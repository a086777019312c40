-- flow_search: one step of a search for a job of a flow. Changes nothing.
-- KEYS: delayed, ready, reserved, and others as for batch_cancel
-- ARGV: place and cursor (see take_census); the id of a job, chain or batch
-- Returns {place and cursor to go on from, or 0 and 0 at the end; 1 if it is found, else 0}.

--#include census
--#include flow_of

local id, is_found = ARGV[3], false
local place, cursor = take_census(KEYS, tonumber(ARGV[1]), ARGV[2], function(job)
    if not is_found and string.find(job, id, 1, true) then
        -- Another job may only mention the id. One that cjson cannot read gets the benefit.
        local flow, job_id = flow_of(job)
        is_found = flow and (job_id == id or flow.root == id or flow.batch == id)
            or not pcall(cjson.decode, job)
    end
end)
return {not is_found and place or 0, cursor or '0', is_found and 1 or 0}
