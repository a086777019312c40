-- flow_give_up: a flow whose jobs have left the queue without a word counts them as lost.
-- KEYS: ready, notify, flows, expiries, batches
-- ARGV: the id of a job, chain or batch; its version before they were searched for
-- Changes nothing if the version has changed since. Returns 1.

--#include clock
--#include memory
--#include flow_lose

local id, version = ARGV[1], tonumber(ARGV[2])
open_flows(3, server_time())

if field_expiry('r:' .. id) == version then
    lose_result(id)
elseif field_expiry('b:' .. id) == version then
    lose_jobs_of(id)
end
pass_memory_limit(KEYS[2])
save_flows(KEYS[1], KEYS[2])
return 1
