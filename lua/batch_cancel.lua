-- batch_cancel: one step in deleting a batch's delayed, ready and reserved jobs.
-- KEYS: delayed, ready, reserved, notify, flows, expiries, batches
-- ARGV: place and cursor (see take_census), id
-- Returns {place and cursor to go on from, or 0 and 0 at the end; the number deleted; remains}.

--#include clock
--#include memory
--#include flow_of
--#include flow_end
--#include census
--#include remains

local ready, notify, id = KEYS[2], KEYS[4], ARGV[3]
local DELETED = 'deleted with ' .. id
local deleted, deleted_ready, deleted_index = 0, 0, 0

open_flows(5, server_time())
pass_memory_limit(notify)

local place, cursor = take_census(KEYS, tonumber(ARGV[1]), ARGV[2], function(job, place, index)
    local flow, job_id = flow_of(string.find(job, id, 1, true) and job or '')
    if not flow or flow.batch ~= id then
        return
    elseif index then
        redis.call('LSET', ready, index, DELETED) -- so that one pass of LREM takes them all
        deleted_ready, deleted_index = deleted_ready + 1, index
    elseif redis.call('ZREM', KEYS[place], job) == 0 then
        return
    end
    end_flow(flow, job_id, 'cancelled', '')
    note_remains(job)
    deleted = deleted + 1
end)

if deleted_ready > 0 then
    -- LREM walks the list, so it starts from the nearer end.
    local is_near_front = deleted_index < redis.call('LLEN', ready) / 2
    redis.call('LREM', ready, is_near_front and deleted_ready or -deleted_ready, DELETED)
end
if redis.call('EXISTS', ready) == 0 then
    redis.call('DEL', notify)
end
save_flows(ready, notify)
return {place or 0, cursor or '0', deleted, remains}
