-- flow_give_up: a flow whose jobs have left the queue unreported counts them as lost.
-- QUEUE: ready, notify, delayed, reserved, flows, expiries, batches
-- ARGV: id, version:int
-- `id` is a job's, a chain's or a batch's. Nothing changes unless it still has the `version` from
-- before the search for its jobs.
-- Returns 1.

local id, version = ARGV.id, tonumber(ARGV.version)
open_flows(server_time())

if field_expiry('r:' .. id) == version then
    lose_result(id)
elseif field_expiry('b:' .. id) == version then
    lose_jobs_of(id)
end
pass_memory_limit(KEYS.notify)
save_flows()
return 1
